"""Compares one step of a model with its equation, written out in NumPy with dense sums."""

from types import SimpleNamespace

import jax
import numpy as np
import pytest

import jaxorg as jo
from jaxorg.engine import cast_state, flatten_with_names

KEY_SEED, INITIAL = 5, object()


def draw(*shape, low=0.1, high=0.9):
    return np.random.default_rng(shape).uniform(low, high, shape)


def transcribes(model, x=None, batch=False, **given_state):
    """Turn `equation(model, state, x)`, which returns the next state's arrays, into a test.

    The state is random in (0.1, 0.9), except for the arrays that are given, or that are `INITIAL`.
    With `batch`, the rows of `x` are one equally weighted batch. In place of an array, the equation
    may give a function from the model's array to (actual, expected), to change its layout.
    """

    def build_test(equation):
        def test():
            with jax.enable_x64(True):
                _compare_step(model, x, batch, given_state, equation)

        test.model_class = type(model)
        return pytest.mark.slow(test)

    return build_test


def _compare_step(model, x, batch, given_state, equation):
    key = jax.random.key(KEY_SEED)
    stimulus = None if x is None else jo.stimuli.Dataset(x if batch else [x])
    initialise = jax.jit(lambda: model.init(key, stimulus))
    initial = (
        initialise() if any(v is INITIAL for v in given_state.values()) else initialise.eval_shape()
    )
    rng, arrays = np.random.default_rng(0), {}
    for name, leaf in flatten_with_names(initial).items():
        given = given_state.get(name.replace(".", "_"))
        if given is None:
            given = (
                rng.uniform(0.1, 0.9, leaf.shape)
                * (leaf.dtype.kind in "fc")
                * ("memory" not in name)
            )
        arrays[name] = np.array(
            np.broadcast_to(leaf if given is INITIAL else given, leaf.shape), leaf.dtype
        )
    inputs = (x, np.full(len(x), 1 / len(x))) if batch else x
    actual = flatten_with_names(
        jax.jit(type(model).step)(model, cast_state(arrays, initial), inputs, key)
    )
    state = SimpleNamespace(**{name.replace(".", "_"): array for name, array in arrays.items()})
    expected = equation(model, state, x)
    expected = expected if isinstance(expected, dict) else {next(iter(actual)): expected}
    assert any(not np.allclose(actual[name], arrays[name]) for name in expected)
    for name, value in expected.items():
        pair = value(actual[name]) if callable(value) else (actual[name], value)
        np.testing.assert_allclose(
            pair[0], np.reshape(pair[1], pair[0].shape), 1e-6, 1e-8, err_msg=name
        )


def sigmoid(values):
    return (1 + np.tanh(values / 2)) / 2


def relu(values):
    return np.maximum(values, 0)


def normalise_length(values, axis=-1):
    return values / np.linalg.norm(values, axis=axis, keepdims=True)


def normalise_sum(values, axis=-1):
    return values / values.sum(axis, keepdims=True)


def compute_squared_distances(*shape, wrap=False):
    """Between all cells of a rectangular sheet."""
    cells = np.indices(shape).reshape(len(shape), -1).T
    steps = abs(cells[:, None] - cells)
    return np.sum((np.minimum(steps, shape - steps) if wrap else steps) ** 2, -1)


def compute_gaussian(width, *shape, wrap=False):
    return np.exp(-compute_squared_distances(*shape, wrap=wrap) / (2 * width**2))


def compute_mexican_hat(hat, *shape):
    centre, surround = (
        normalise_sum(compute_gaussian(w, *shape, wrap=True)) for w in (hat.width, hat.surround)
    )
    return centre - hat.inhibition * surround


def compute_laplacian(*shape, wrap=False):
    adjacency = 1.0 * (compute_squared_distances(*shape, wrap=wrap) == 1)
    return adjacency - np.diag(adjacency.sum(1))


def compute_gradient(function, point):
    """By central differences."""
    steps = 1e-5 * np.eye(point.size).reshape(-1, *point.shape)
    return (
        np.reshape([function(point + h) - function(point - h) for h in steps], point.shape) / 2e-5
    )


def shift_to_sum(values, total, low, high):
    """Add the constant that gives the clipped values this sum, found by bisection."""
    bounds = [-100.0, 100.0]
    for _ in range(60):
        bounds[int(np.clip(values + np.mean(bounds), low, high).sum() > total)] = np.mean(bounds)
    return np.clip(values + bounds[0], low, high)
