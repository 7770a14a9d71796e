"""A model with its stimulus, and the state that they begin with."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from jaxorg.backend import is_traced
from jaxorg.engine.modeling.block import Block
from jaxorg.engine.modeling.model import Model
from jaxorg.engine.modeling.module import (
    Module,
    copy_unchecked,
    flatten_with_names,
    get_field_values,
)
from jaxorg.engine.modeling.networks import make_leaves_static
from jaxorg.engine.modeling.schedules import resolve
from jaxorg.engine.modeling.stimulus import Stimulus
from jaxorg.engine.simulation.fingerprints import Fingerprint, ImpureProgramError, trace_program
from jaxorg.engine.simulation.result import Clock, Result
from jaxorg.errors import InputError

_ENGINE_BASES = frozenset(Module.__mro__ + Model.__mro__[1:])


class Setup(Module):
    """A model and its stimulus, whose parameters are named `stimulus.…`.

    Attributes:
        model: What develops.
        stimulus: Its input, or None.
        fingerprint: Identifies any code of the user's in both. It is static, so it is part of the
            cache key of every function that is compiled for the setup.
    """

    model: Model
    stimulus: Stimulus | None
    fingerprint: Fingerprint | None = eqx.field(
        default=None, static=True, metadata={"internal": True}
    )
    wraps = "model"


def validate_types(model: Model, stimulus: Stimulus | None) -> Setup:
    """Return the pair, or raise `InputError` if they are not a model and a stimulus or None."""
    for argument in (model, stimulus):
        if isinstance(argument, type):
            name = argument.__name__
            raise InputError(f"{name} is a class. Pass an instance of it: {name}(…).")
    if not isinstance(model, Model):
        raise InputError(f"The first argument must be a model, not {type(model).__name__}.")
    if stimulus is not None and not isinstance(stimulus, Stimulus):
        raise InputError(
            f"The stimulus is a {type(stimulus).__name__}. Wrap rows in jo.stimuli.Dataset(rows)."
        )
    return Setup(model, stimulus)


def validate_setup(model: Model, stimulus: Stimulus | None) -> Setup:
    """Return the pair with its fingerprint, or raise `InputError` if they do not go together."""
    setup, name = validate_types(model, stimulus), type(model).__name__
    if model.takes_input and stimulus is None:
        raise InputError(f"{name} needs a stimulus.")
    if not model.takes_input and stimulus is not None:
        raise InputError(f"{name} takes no stimulus.")
    if not (code := list_user_code(setup)):
        return setup
    # `equinox.tree_at` inserts a network without calling the constructor.
    setup = make_leaves_static(setup, Module)
    try:
        return Setup(
            setup.model, setup.stimulus, trace_program(_run_every_method, (setup,), code)[0]
        )
    except ImpureProgramError:
        raise InputError(
            f"{name} or its stimulus computes something different each time that it is traced. "
            "Draw random numbers from `key` with jax.random, not with NumPy: a compiled run would "
            "reuse one draw for every step and seed."
        ) from None


def center_setup(setup: Setup) -> tuple[Setup, Array | None]:
    """Return the setup about the origin of its data, and that origin, if the model allows it."""
    if setup.stimulus is None or not setup.model.ignores_origin:
        return setup, None
    stimulus, origin = setup.stimulus.recentred()
    return copy_unchecked(setup, stimulus=stimulus), origin


def uncenter_setup(setup: Setup, origin: Array | None) -> Setup:
    """Return the setup in the frame of its data again, which measures expect."""
    if setup.stimulus is None or origin is None:
        return setup
    return copy_unchecked(setup, stimulus=setup.stimulus.translate(origin))


def draw_initial_state(setup: Setup, clock: Clock) -> Any:
    """Return the state that the model draws for itself."""
    resolved = resolve(setup, *clock.get_time(clock.step))
    state = resolved.model.init(jax.random.split(clock.key, 3)[0], resolved.stimulus)
    return jax.tree.map(lambda leaf: jnp.asarray(leaf, jnp.result_type(leaf)), state)


def draw_example(setup: Setup) -> tuple[Any, Any, Any]:
    """Return a model without schedules, a state and a sample, for tracing."""
    key, zero = jax.random.key(0), jnp.zeros((), "int32")
    clock = Clock(key, zero, zero, zero)
    resolved = resolve(setup, *clock.get_time(zero))
    stimulus = None if resolved.stimulus is None else resolved.model.view(resolved.stimulus)
    draw = _draw_sample if list_user_code(stimulus) else _draw_sample_cached
    return resolved.model, draw_initial_state(setup, clock), draw(stimulus, key, zero)


def validate_state(state: Any) -> Any:
    """Return a given initial state, or raise `InputError` if it is not finite."""
    if isinstance(state, Result):
        raise InputError(
            "state is a whole result. Pass state=result.state or, to run, resume=result."
        )
    if isinstance(state, list) and all(np.isscalar(leaf) for leaf in jax.tree.leaves(state)):
        state = np.asarray(state)
    for leaf in jax.tree.leaves(state):
        if (
            eqx.is_array_like(leaf)
            and not is_traced(leaf)
            and not np.isfinite(np.asarray(leaf)).all()
        ):
            raise InputError("The given state holds NaN or infinite values.")
    return state


def cast_state(state: Any, expected: Any) -> Any:
    """Return a user's state in the structure and types of `expected`, matched by name."""
    given_leaves, expected_leaves = flatten_with_names(state), flatten_with_names(expected)
    if list(given_leaves) == [""] and len(expected_leaves) == 1:
        given_leaves = {next(iter(expected_leaves)): given_leaves[""]}
    if given_leaves.keys() != expected_leaves.keys():
        raise InputError(
            f"The state holds {list(given_leaves)}, but this model's state holds "
            f"{list(expected_leaves)}. Pass a dictionary with those keys."
        )
    for name, leaf in expected_leaves.items():
        if jnp.shape(given_leaves[name]) != leaf.shape:
            raise InputError(
                f"The state's {name!r} has shape {jnp.shape(given_leaves[name])}, but this model "
                f"and stimulus need {leaf.shape}. Is the stimulus of the wrong width?"
            )
    leaves = [jnp.asarray(given_leaves[name], leaf.dtype) for name, leaf in expected_leaves.items()]
    return jax.tree.structure(expected).unflatten(leaves)


def _draw_sample(stimulus: Stimulus | None, key: Array, step: Array) -> Any:
    return None if stimulus is None else stimulus.at(key, step)


_draw_sample_cached = jax.jit(_draw_sample)


def _run_every_method(setup: Setup) -> list[Any]:
    """Call each method that the loop calls."""
    model, state, x = draw_example(setup)
    key = jax.random.key(0)
    outputs = [model.step(state, x, key)]
    if type(model).advance is not Model.advance:
        stride = model.get_stride(state, x)
        inputs, keys = jax.tree.map(lambda leaf: jnp.stack([leaf] * max(stride, 2)), (x, key))
        outputs.append(model.advance(state, Block(inputs, keys, [], lambda _: model)))
    if model.ignores_origin and setup.stimulus is not None:
        outputs.append(model.translated(state, jnp.zeros(setup.stimulus.shape)))
    return outputs


def list_user_code(value: Any) -> list[Any]:
    """Return the classes and functions in `value` from outside jaxorg, and any patched into it."""
    if isinstance(value, int | float | str | np.ndarray | None):
        return []
    if isinstance(value, tuple | list | dict):
        items = value.values() if isinstance(value, dict) else value
        return [code for item in items for code in list_user_code(item)]
    if not isinstance(value, Module):
        return [value] if callable(value) or isinstance(value, eqx.Module) else []
    classes = [cls for cls in type(value).__mro__ if cls not in _ENGINE_BASES]
    members = [m for cls in classes for name, m in vars(cls).items() if not name.startswith("__")]
    candidates = classes + [member for member in members if callable(member)]
    foreign = [c for c in candidates if not str(getattr(c, "__module__", "")).startswith("jaxorg.")]
    return foreign + list_user_code(get_field_values(value))
