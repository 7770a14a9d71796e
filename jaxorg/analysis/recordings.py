"""Recordings of activity or weights during learning, and a rule's prediction of them."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from jaxorg.engine import replace, run
from jaxorg.errors import InputError
from jaxorg.models.hebbian.rule_families import LocalRule, LocalRuleState
from jaxorg.stimuli import Dataset


class Recording(NamedTuple):
    """What a rule's cells did in each trajectory.

    Attributes:
        activity: The response to each input, before it changes the weights. Shape (trajectories,
            steps, cells).
        weights: The weights after each step. Shape (trajectories, steps, cells, inputs).
    """

    activity: Any
    weights: Any


class CellData(NamedTuple):
    """The data of each recorded cell in each trajectory, stacked. Cells learn independently.

    Attributes:
        inputs: Shape (steps, inputs).
        initial_weights: Shape (inputs,); zeros if they are unknown.
        observed, is_observed: Shape (steps,) for activity, or (steps, inputs) for weights.
    """

    inputs: Any
    initial_weights: Any
    observed: Any
    is_observed: Any


def simulate_recording(rule: LocalRule, inputs: Any, initial_weights: Any) -> Recording:
    """Run a local rule on given inputs, and return what an experiment could record.

    Args:
        rule: A `PolynomialRule`, a `NetworkRule` or another `LocalRule`.
        inputs: Shape (trajectories, steps, inputs).
        initial_weights: Shape (trajectories, cells, inputs), or (cells, inputs) for all.

    Returns:
        The activity and the weights at every step, without noise.

    Raises:
        InputError: If `rule` is no `LocalRule`, or the shapes do not match.
    """
    validate_rule(rule)
    inputs = _validate_array("inputs", inputs, (None, None, None), "trajectories, steps, inputs")
    weights = _validate_initial_weights(initial_weights, inputs, None)
    return jax.vmap(_simulate_trajectory, (None, 0, 0))(rule, inputs, weights)


def validate_rule(rule: Any) -> None:
    """Raise `InputError` unless `rule` is a `LocalRule`."""
    if not isinstance(rule, LocalRule):
        raise InputError(
            f"The rule is {rule.__name__ if isinstance(rule, type) else type(rule).__name__}. "
            "Pass an instance of PolynomialRule, NetworkRule or your own subclass of "
            "jo.models.LocalRule, or fit another model with jo.analysis.fit_measurements."
        )


def split_into_cells(inputs: Any, activity: Any, weights: Any, initial_weights: Any) -> CellData:
    """Check the arguments of `fit_rule`, and return the data of each cell that was recorded."""
    if (activity is None) == (weights is None):
        raise InputError("Pass either activity or weights.")
    inputs = _validate_array("inputs", inputs, (None, None, None), "trajectories, steps, inputs")
    shape, axes = (*inputs.shape[:2], None), "trajectories, steps, cells"
    if weights is None:
        observed = _validate_array("activity", activity, shape, axes, allows_nan=True)
    else:
        shape, axes = (*shape, inputs.shape[2]), f"{axes}, inputs"
        observed = _validate_array("weights", weights, shape, axes, allows_nan=True)
    if initial_weights is None:
        initial_weights = np.zeros((observed.shape[2], inputs.shape[2]))
    initial_weights = _validate_initial_weights(initial_weights, inputs, observed.shape[2])
    observed = np.moveaxis(observed, 2, 1)
    is_observed = ~np.isnan(observed)
    trajectory, cell = np.nonzero(is_observed.reshape(*observed.shape[:2], -1).any(-1))
    if not len(cell):
        raise InputError("Every recorded value is NaN.")
    by_cell = initial_weights, np.nan_to_num(observed), is_observed
    return CellData(inputs[trajectory], *(array[trajectory, cell] for array in by_cell))


def compute_residuals(rule: LocalRule, initial_weights: Array, data: CellData) -> Array:
    """Return one cell's predicted minus observed values, and zero where none was observed."""
    recording = _simulate_trajectory(rule, data.inputs, initial_weights[None])
    predicted = recording.activity if data.observed.ndim == 1 else recording.weights
    return jnp.where(data.is_observed, predicted[:, 0] - data.observed, 0).ravel()


def _simulate_trajectory(rule: LocalRule, inputs: Array, initial_weights: Array) -> Recording:
    cell_count = len(initial_weights)
    state = LocalRuleState(initial_weights, jnp.full(cell_count, rule.initial_threshold))
    rule, stimulus = replace(rule, {"cells": cell_count}), Dataset(inputs, shuffle=False)
    record = {"weights": _get_weights}
    weights = run(rule, stimulus, steps=len(inputs), key=0, state=state, record=record).records
    before = jnp.concatenate([initial_weights[None], weights["weights"][:-1]])
    activity = jax.vmap(lambda w, x: rule.respond(LocalRuleState(w, state.threshold), x))
    return Recording(activity(before, inputs), weights["weights"])


def _get_weights(rule: LocalRule, state: LocalRuleState) -> Array:
    return state.weights


def _validate_initial_weights(weights: Any, inputs: np.ndarray, cell_count: int | None) -> Any:
    shape = len(inputs), cell_count, inputs.shape[2]
    if np.ndim(weights) == 2:
        weights = np.broadcast_to(weights, (len(inputs), *np.shape(weights)))
    return _validate_array("initial_weights", weights, shape, "trajectories, cells, inputs")


def _validate_array(
    name: str, values: Any, shape: tuple[int | None, ...], axes: str, allows_nan: bool = False
) -> np.ndarray:
    array = np.ma.filled(np.ma.asarray(values, float), np.nan)
    matches = (size in (None, actual) for size, actual in zip(shape, array.shape, strict=False))
    if array.ndim != len(shape) or not all(matches) or not array.size:
        sizes = ", ".join("any" if size is None else str(size) for size in shape)
        raise InputError(f"{name} has shape {array.shape}; it must be ({axes}) = ({sizes}).")
    if np.isinf(array).any() or (np.isnan(array).any() and not allows_nan):
        raise InputError(f"{name} holds {'infinite' if allows_nan else 'NaN or infinite'} values.")
    return array
