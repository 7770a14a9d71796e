"""What a run takes over from the result that it resumes."""

import warnings
from typing import Any

import numpy as np

from jaxorg.backend import is_traced
from jaxorg.engine.modeling.model import Model
from jaxorg.engine.modeling.module import iterate_fields, replace
from jaxorg.engine.modeling.parameters import is_known
from jaxorg.engine.modeling.schedules import Schedule
from jaxorg.engine.modeling.stimulus import Stimulus
from jaxorg.engine.simulation.cost import estimate_run_cost
from jaxorg.engine.simulation.result import Clock, Result
from jaxorg.engine.simulation.saved_population import SavedPopulation, is_instance_of
from jaxorg.engine.simulation.setup import Setup, validate_setup, validate_types
from jaxorg.errors import InputError
from jaxorg.validation import make_key, validate_integer


def resolve_resume(
    model: Model, stimulus: Stimulus | None, resume: Any, new_phase: bool
) -> tuple[Model, Stimulus | None, Result]:
    """Return the model and stimulus that continue `resume`, a result or a sweep's member."""
    validate_types(model, stimulus)
    if is_instance_of(resume, "xarray", "Dataset"):
        setup, resume = read_member(resume, model, stimulus)
        return setup.model, setup.stimulus, resume
    if not isinstance(resume, Result):
        raise InputError(f"resume takes the result of a run, not {type(resume).__name__}.")
    return model if new_phase else _restore_schedules(model, resume), stimulus, resume


def read_initial_state(state: Any, model: Model, stimulus: Stimulus | None) -> Any:
    """Return the final state of a sweep's member, and any other `state` unchanged."""
    if is_instance_of(state, "xarray", "Dataset"):
        return read_member(state, model, stimulus, applies_values=False)[1].state
    return state


def read_member(
    table: Any, model: Model, stimulus: Stimulus | None, applies_values: bool = True
) -> tuple[Setup, Result]:
    """Return the setup with the swept values of the one run in `table`, and that run's result."""
    saved, setup = SavedPopulation(table), validate_types(model, stimulus)
    if dims := [name for name, size in saved.sizes.items() if size != 1]:
        raise InputError(
            f"Expected one member of a sweep, but the table has several along {dims}. Select "
            "one with .sel or .isel, or continue all of them with jo.sweep(resume=table)."
        )
    saved = SavedPopulation(table.squeeze(list(saved.sizes)))
    parameters = saved.read_parameters(setup, {}) if applies_values else {}
    setup = replace(setup, {name: parameter.values[0] for name, parameter in parameters.items()})
    shapes = estimate_run_cost(validate_setup(setup.model, setup.stimulus)).state
    arrays = saved.read_states(shapes)
    if saved.diverged_at >= 0:
        raise InputError(f"This member diverged at step {saved.diverged_at}, so it has no state.")
    counts: Any = saved.step, np.int32(saved.horizon), saved.phase_start
    clock = Clock(make_key(table["seed"].item()), *counts)
    fields: Any = {"recorded_steps": np.zeros(0, np.int32), "diverged_at": saved.diverged_at}
    return setup, Result(None, records={}, clock=clock, **fields | {"remainder": None} | arrays)


def make_clock(
    steps: int, key: Any, horizon: Any, resume: Result | None, new_phase: bool, start_step: int
) -> Clock:
    """Return the clock at the start of a run, from the arguments of `run`."""
    span: Any = np.int32(steps if horizon is None else validate_integer("horizon", horizon))
    step: Any = np.int32(validate_integer("start_step", start_step, low=0))
    if resume is not None:
        if start_step:
            raise InputError("A resumed run continues at its own step; omit start_step.")
        step = resume.step
    elif key is None:
        raise InputError("run needs a key, such as key=jax.random.key(0).")
    elif start_step and horizon is None:
        raise InputError("start_step needs the horizon that the schedules span.")
    if not is_traced(step):
        validate_integer("The total of steps", int(step) + steps, low=0)
    if resume is None:
        return Clock(make_key(key), step, span, step * 0)
    key = resume.key if key is None else make_key(key)
    if new_phase:
        return Clock(key, step, span, step)
    return Clock(key, step, resume.horizon if horizon is None else span, resume.clock.phase_start)


def collect_schedules(model: Model) -> dict[str, Schedule]:
    """Return the schedules of `model` by parameter name."""
    return {name: value for name, _, value in iterate_fields(model) if isinstance(value, Schedule)}


def _restore_schedules(model: Model, resume: Result) -> Model:
    """Return `model` with the schedule of each parameter that was taken from `resume.model`."""
    is_unfinished = not is_traced(resume.clock) and np.any(
        resume.step - resume.clock.phase_start < resume.horizon
    )
    if resume.schedules is None and model is resume.model and is_unfinished:
        message = (
            "This result was saved without its schedules. If it had any, pass its first model."
        )
        warnings.warn(message, stacklevel=4)
    if not resume.schedules:
        return model
    given, reached = ({n: v for n, _, v in iterate_fields(m)} for m in (model, resume.model))
    restored = {}
    for name, schedule in resume.schedules.items():
        value = given.get(name)
        if value is reached[name]:
            restored[name] = schedule
        elif is_unfinished and is_known(value) and np.array_equal(value, reached[name]):  # pyright: ignore
            raise InputError(
                f"{name} equals the value that its schedule has reached. Pass the resumed result's "
                "own model to continue the schedule, or new_phase=True to keep the value."
            )
    return replace(model, restored)
