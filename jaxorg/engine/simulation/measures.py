"""Users' measures, traced on every call so that a change to them is always noticed."""

import dataclasses
import inspect
import re
from collections.abc import Callable, Mapping
from typing import Any

import equinox as eqx
import jax

from jaxorg.engine.modeling.schedules import resolve
from jaxorg.engine.simulation.cost import RunCost
from jaxorg.engine.simulation.fingerprints import (
    Fingerprint,
    ImpureProgramError,
    discard_stale_constants,
    hash_python_object,
    trace_program,
)
from jaxorg.engine.simulation.referents import is_jitted
from jaxorg.engine.simulation.result import Result
from jaxorg.engine.simulation.setup import list_user_code
from jaxorg.errors import InputError

Measure = Callable[..., Any]
"""`measure(model, state)`: an array, or a dictionary of them. See `run` for further parameters."""

FINAL_ARGUMENTS = ("stimulus",)
RECORD_ARGUMENTS = (*FINAL_ARGUMENTS, "sample", "next_sample")
STOP_ARGUMENTS = (*RECORD_ARGUMENTS, "previous_state")


@dataclasses.dataclass(frozen=True)
class TracedMeasure:
    """A named measure as a static argument, which is equal to another with the same program.

    Attributes:
        name: Its name in the result.
        fingerprint: Its program, or None if it must run in Python, once for each run.
        function: The measure.
        arguments: Its parameters after `model` and `state`.
        shapes: The shapes of its result, if it was traced.
        model_code: The user's classes whose methods it can call, if it was not traced.
    """

    name: str
    fingerprint: Fingerprint | None
    function: Measure = dataclasses.field(compare=False)
    arguments: tuple[str, ...] = ()
    shapes: Any = dataclasses.field(default=None, compare=False)
    model_code: Any = dataclasses.field(default=None, compare=False)

    def __call__(self, model: Any, state: Any, available: Mapping[str, Any]) -> Any:
        return self.function(model, state, **{name: available[name] for name in self.arguments})

    def compute_digest(self) -> str:
        """Return a hash of the measure's code and constants that is the same in every process."""
        if self.fingerprint:
            return self.fingerprint.digest
        return hash_python_object([self.function, self.model_code])


def validate_measures(argument: str, measures: Any) -> dict[str, Measure]:
    """Return `measures` as a dictionary, or raise an `InputError` that names the `argument`."""
    if measures is None:
        return {}
    if not isinstance(measures, Mapping) or not all(map(callable, measures.values())):
        raise InputError(f"{argument} must map names to functions of (model, state).")
    return dict(measures)


def validate_column_names(names: list[Any], reserved: list[str]) -> None:
    """Raise `InputError` unless each name, its sub-names and its axes are distinct in a table."""
    for index, name in enumerate(names):
        if not isinstance(name, str) or not name:
            raise InputError(f"A measure is named {name!r}; its name must be a non-empty string.")
        for other in reserved + names[:index] + names[index + 1 :]:
            if other == name:
                raise InputError(f"The table would hold {name!r} twice. Rename the measure.")
            if other not in reserved and re.fullmatch(rf"{re.escape(name)}(\..*|_\d+)", str(other)):
                raise InputError(
                    f"The name {other!r} is reserved for a part or an axis of {name!r}. Rename it."
                )


def call_measure(measure: Measure, result: Result, stimulus: Any) -> Any:
    """Return a measure of a final state. It receives `stimulus` if it declares that parameter."""
    arguments = _list_arguments("The measure", measure, FINAL_ARGUMENTS)
    stimulus = resolve(stimulus, *result.clock.get_time(result.step))
    return measure(result.model, result.state, **dict.fromkeys(arguments, stimulus))


def trace_records(records: dict[str, Measure], cost: RunCost) -> tuple[TracedMeasure, ...]:
    """Trace measures that run inside the compiled loop, for the shapes in `cost`."""
    advice = " Record the state's arrays and apply NumPy to them afterwards."
    return tuple(
        _trace_in_loop(name, function, cost, RECORD_ARGUMENTS, "A recorded measure", advice)
        for name, function in records.items()
    )


def trace_stop_condition(function: Measure, cost: RunCost) -> TracedMeasure:
    """Trace `stop_when`, and check that it returns one boolean."""
    if not callable(function):
        raise InputError(f"stop_when is {function!r}; it must be a function of (model, state).")
    advice = " Use & and | in place of `and` and `or`."
    traced = _trace_in_loop("stop_when", function, cost, STOP_ARGUMENTS, "stop_when", advice)
    if (getattr(traced.shapes, "size", 0), getattr(traced.shapes, "dtype", None)) != (1, bool):
        raise InputError(
            f"stop_when must return one boolean, but returns {eqx.tree_pformat(traced.shapes)}. "
            "Compare with a threshold, and reduce with .all() or .any()."
        )
    return traced


def trace_final_measure(name: str, function: Measure, cost: RunCost) -> TracedMeasure:
    """Trace a measure of the final state. One that JAX cannot trace is marked to run in Python."""
    arguments = _list_arguments(f"The measure {name!r}", function, FINAL_ARGUMENTS)
    try:
        return _trace_measure(name, function, cost, arguments)
    except Exception:  # NumPy code fails on tracers in many ways; a real fault recurs in Python
        discard_stale_constants(function)
        return TracedMeasure(name, None, function, arguments, model_code=list_user_code(cost.model))


def _list_arguments(subject: str, function: Measure, allowed: tuple[str, ...]) -> tuple[str, ...]:
    """Return the parameters after the first two. One with a default keeps that value."""
    parameters = list(inspect.signature(function).parameters.values())
    positional = [p for p in parameters if p.kind <= p.VAR_POSITIONAL]
    names = tuple(
        parameter.name
        for parameter in parameters
        if parameter.default is parameter.empty
        and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        and not any(parameter is leading for leading in positional[:2])
    )
    has_two = len(positional) >= 2 or any(p.kind == p.VAR_POSITIONAL for p in positional)
    if not has_two or not {*names} <= {*allowed}:
        raise InputError(
            f"{subject} takes ({', '.join(p.name for p in parameters)}). It must take (model, "
            f"state), and may add a parameter named {' or '.join(allowed)}."
        )
    return names


def _trace_in_loop(
    name: str, function: Measure, cost: RunCost, allowed: tuple[str, ...], subject: str, advice: str
) -> TracedMeasure:
    try:
        return _trace_measure(name, function, cost, _list_arguments(subject, function, allowed))
    except (jax.errors.TracerArrayConversionError, jax.errors.ConcretizationTypeError) as error:
        raise InputError(
            f"{subject} runs inside the compiled loop, so it must be written with jax.numpy."
            + advice
        ) from error
    except ImpureProgramError:
        raise InputError(
            f"{subject} computes something different each time that it is traced. The compiled "
            "loop would reuse one of its random draws for every call."
        ) from None


def _trace_measure(
    name: str, function: Any, cost: RunCost, arguments: tuple[str, ...]
) -> TracedMeasure:
    if is_jitted(function):  # its own cache would hide a changed variable
        function = getattr(function, "__wrapped__", function)
    by_name = {"stimulus": cost.stimulus, "previous_state": cost.state}
    shapes = {argument: by_name.get(argument, cost.sample) for argument in arguments}
    fingerprint, result_shapes = trace_program(
        TracedMeasure(name, None, function, arguments),
        (cost.model, cost.state, shapes),
        [function, *list_user_code([cost.model, shapes.get("stimulus")])],
    )
    return TracedMeasure(name, fingerprint, function, arguments, result_shapes)
