"""One run of one model."""

import dataclasses
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import PRNGKeyArray

from jaxorg.backend import (
    DeviceLike,
    check_memory,
    get_profile,
    is_eager,
    is_traced,
    jit_for_platform,
    release_arrays,
    select_devices,
    use_device,
)
from jaxorg.engine.modeling.model import Model
from jaxorg.engine.modeling.module import copy_unchecked, iterate_fields, unwrap_model
from jaxorg.engine.modeling.schedules import validate_step_functions
from jaxorg.engine.modeling.stimulus import Stimulus
from jaxorg.engine.simulation.checkpoints import open_checkpoint_store, serialize_settings
from jaxorg.engine.simulation.config import (
    InitialConditions,
    LoopConfig,
    Segment,
    build_loop_config,
)
from jaxorg.engine.simulation.cost import RunCost, estimate_run_cost
from jaxorg.engine.simulation.loop import Outcome, evolve, locate_divergence_step, replay_steps
from jaxorg.engine.simulation.measures import Measure
from jaxorg.engine.simulation.result import Result
from jaxorg.engine.simulation.resuming import (
    collect_schedules,
    make_clock,
    read_initial_state,
    resolve_resume,
)
from jaxorg.engine.simulation.segments import plan_whole_run, run_in_segments
from jaxorg.engine.simulation.setup import (
    Setup,
    center_setup,
    validate_setup,
    validate_state,
)
from jaxorg.engine.simulation.stepper import select_tree
from jaxorg.errors import DivergenceError, InputError
from jaxorg.files import PathLike

if TYPE_CHECKING:
    import xarray as xr

FORMAT_1_CONDITIONS = "clock", "state", "remainder", "diverged_at", "origin"
"""The fields of `InitialConditions` that every checkpoint lists among its settings."""

_compiled_evolve = jit_for_platform("config")(evolve)
_compiled_replay = jit_for_platform()(replay_steps)


def run(
    model: Model,
    stimulus: Stimulus | None = None,
    *,
    steps: int,
    key: PRNGKeyArray | int | None = None,
    state: Any = None,
    record: Mapping[str, Measure] | None = None,
    every: int = 1,
    record_at: Sequence[float] | np.ndarray | None = None,
    stop_when: Measure | None = None,
    horizon: int | None = None,
    resume: "Result | xr.Dataset | None" = None,
    new_phase: bool = False,
    start_step: int = 0,
    align: bool = False,
    exclude_diverged: bool = False,
    checkpoint: PathLike | None = None,
    device: DeviceLike = None,
) -> Result:
    """Develop a model. The function is pure: it works under `jit`, `vmap`, `grad` and `jvp`.

    Args:
        model: What develops.
        stimulus: Its input, unless it takes none.
        steps: How many steps to take.
        key: The source of all randomness, or a seed for one. A resumed run keeps its own.
        state: A state to start from, in place of the drawn or resumed one. It may be a dictionary
            of its arrays, its only array, or one member of a sweep's table.
        record: Measures, `measure(model, state)`, to take after each `every` steps. One may also
            declare the parameters `stimulus`, `sample` (the input of the step just taken) and
            `next_sample`, without defaults.
        every: The interval between records and between checks of `stop_when`, in steps.
        record_at: In place of `every`, the numbers of this call's steps after which to record.
            They are rounded, sorted and made distinct.
        stop_when: A measure that returns whether to stop. It may also declare `previous_state`,
            the state at the last check. The result's `stopped_at` holds the step. Under a
            transformation, later records repeat the last one, and so do their `recorded_steps`.
        horizon: The number of steps that schedules span; by default `steps`.
        resume: A result to continue, as an uninterrupted run would. Its own `model` may be the
            first argument, and then follows the schedules that it was run with. One member of a
            sweep's table continues with its own swept values.
        new_phase: With `resume`, start the schedules afresh. The random streams keep counting.
        start_step: Without `resume`, the step at which the schedules and random streams begin.
        align: Restart the model's strides after each `every` steps, so that a run that is resumed
            at such a step equals the uninterrupted one to the last bit.
        exclude_diverged: If the run diverges, return its initial state and zeros as records, with
            zero derivatives, so that a loss can leave it out by `result.diverged`. Under a
            transformation this takes one more forward pass.
        checkpoint: A file in which progress is saved. The same call continues from it, and returns
            what an uninterrupted one returns.
        device: "cpu", "gpu", "tpu", one with an index such as "gpu:1", or a `jax.Device`. By
            default a small run uses the CPU, and any other JAX's default device.

    Returns:
        The final state and model, the records, and the clock.

    Raises:
        InputError: If an argument is invalid, or the run cannot fit in memory.
        DivergenceError: If the state stops being finite. Under a transformation the result's
            `diverged_at` is set instead.

    Examples:
        >>> import jax, jaxorg as jo
        >>> model = jo.models.Kohonen(jo.Sheet((5, 5)), radius=jo.Exponential(3, 0.5))
        >>> result = jo.run(model, jo.stimuli.Uniform(2), steps=500, key=jax.random.key(0))
        >>> result.state.weights.shape
        (5, 5, 2)
    """
    if resume is not None:
        model, stimulus, resume = resolve_resume(model, stimulus, resume, new_phase)
    state = validate_state(read_initial_state(state, model, stimulus))
    setup, origin = center_setup(validate_setup(model, stimulus))
    cost = estimate_run_cost(setup)
    config = build_loop_config(cost, steps, record, every, record_at, stop_when)
    has_tracers = is_traced(setup, key, state, resume) or any(
        owner.fingerprint.has_tracers
        for owner in (setup, *config.record, config.stop_when)
        if owner and owner.fingerprint
    )
    config = dataclasses.replace(config, align=bool(align), is_differentiable=has_tracers)
    is_transformed = has_tracers or not is_eager()
    if checkpoint is not None and is_transformed:
        raise InputError("A run under jit, vmap or grad cannot write a checkpoint.")
    if device is not None and is_transformed:
        raise InputError("Under jit, vmap or grad, select the device with jax.default_device.")
    if align and record_at is not None:
        raise InputError("align restarts the strides after each `every` steps; omit record_at.")

    inputs = setup, key, state, resume
    device = None if is_transformed else select_devices(device, cost.parallel_work, inputs)[0]
    advice = "Use a smaller model, record less, or raise `every`."
    check_memory("This run", cost.estimate_bytes(config.record_bytes), advice, device)
    with use_device(device):
        setup, key, state, resume = release_arrays(inputs, device)
        clock = make_clock(config.steps, key, horizon, resume, new_phase, start_step)
        if setup.fingerprint and not is_traced(clock.step, clock.phase_start):
            validate_step_functions(setup, int(clock.step - clock.phase_start) + config.steps)
        stopped_at = config.stop_when and np.int32(-1)
        start = InitialConditions(clock, state, None, np.int32(-1), origin, stopped_at)
        if resume is not None and state is None:
            start = start._replace(
                state=resume.state, remainder=resume.remainder, diverged_at=resume.diverged_at
            )
        if is_transformed:
            result = _run_transformed(setup, start, config, exclude_diverged)
        else:
            result = _run_eagerly(setup, start, config, cost, checkpoint)
            if int(result.diverged_at) >= 0 and exclude_diverged:
                result = _hide_divergence(result, _run_segment(setup, start, LoopConfig(0)).result)
    is_raised = not (has_tracers or exclude_diverged or is_traced(result.diverged_at))
    if is_raised and int(result.diverged_at) >= 0:
        raise DivergenceError(_format_divergence(model, int(result.diverged_at)))
    return copy_unchecked(result, schedules=collect_schedules(model))


def _run_segment(
    setup: Setup, start: InitialConditions, config: LoopConfig, segment: Segment | None = None
) -> Outcome:
    # A measure's closure can hold tracers, which the compiled function cannot see in advance.
    compiled, replay = (
        function.get_variant(is_outermost=False) if config.is_differentiable else function
        for function in (_compiled_evolve, _compiled_replay)
    )
    outcome = compiled(setup, start, config, segment)
    return locate_divergence_step(outcome, partial(replay, setup, start))


def _run_transformed(
    setup: Setup, start: InitialConditions, config: LoopConfig, exclude_diverged: bool
) -> Result:
    if not exclude_diverged:
        return _run_segment(setup, start, config).result
    # A zero cotangent times an infinite state is NaN, so a diverged run's derivatives are cut off
    # at its inputs. That needs its divergence in advance, from a pass that is not differentiated.
    fixed_setup, fixed_start = jax.lax.stop_gradient((setup, start))
    unrecorded = config if config.stop_when else dataclasses.replace(config, record=())
    has_diverged = _run_segment(fixed_setup, fixed_start, unrecorded).result.diverged

    def cut_derivative(leaf: Any) -> Any:
        if not (is_traced(leaf) and eqx.is_inexact_array(leaf)):
            return leaf
        return jnp.where(has_diverged, jax.lax.stop_gradient(leaf), leaf)

    setup, start = jax.tree.map(cut_derivative, (setup, start))
    result = _run_segment(setup, start, config).result
    return _hide_divergence(result, _run_segment(fixed_setup, fixed_start, LoopConfig(0)).result)


def _hide_divergence(result: Result, initial: Result) -> Result:
    """Return `result` with the initial state and zeros as records, if it has diverged."""
    finite = initial.state, initial.remainder, jax.tree.map(jnp.zeros_like, result.records)
    given = result.state, result.remainder, result.records
    state, remainder, records = select_tree(result.diverged, finite, given)
    return copy_unchecked(result, state=state, remainder=remainder, records=records)


def _run_eagerly(
    setup: Setup, start: InitialConditions, config: LoopConfig, cost: RunCost, checkpoint: Any
) -> Result:
    # A single run uses one core of several, and segments cost it further compilations.
    is_long = cost.get_group_work(1) * config.steps > 4 * get_profile().max_unsegmented_work
    if checkpoint is not None or is_long:
        result = _run_long(setup, start, config, cost, checkpoint)
    else:
        result = _run_segment(setup, start, *plan_whole_run(config, cost)).result
    if not config.record:
        return result
    steps = int(start.clock.step) + config.list_record_steps()
    steps = steps[steps <= int(result.step)]

    def trim(leaf: Any) -> Any:
        return leaf if len(leaf) == len(steps) else np.asarray(leaf)[: len(steps)]

    records, steps = jax.device_put((jax.tree.map(trim, result.records), steps))
    return copy_unchecked(result, records=records, recorded_steps=steps)


def _run_long(
    setup: Setup, start: InitialConditions, config: LoopConfig, cost: RunCost, path: Any
) -> Result:
    def get_settings() -> dict[str, str]:
        arguments = {"steps": config.steps, "record": config.record, "every": config.every}
        conditions = dict(zip(FORMAT_1_CONDITIONS, start, strict=False))
        return serialize_settings(setup, arguments | conditions | config.get_options()) | (
            {"align": "True"} if config.align else {}
        )

    def run_segment(conditions: InitialConditions, config: LoopConfig, segment: Any) -> Outcome:
        return _run_segment(uploaded, conditions._replace(origin=start.origin), config, segment)

    uploaded = jax.device_put(setup)
    with open_checkpoint_store(path, get_settings) as store:
        conditions, records = run_in_segments(run_segment, start, config, cost, store)
    return dataclasses.replace(run_segment(conditions, LoopConfig(0), None).result, records=records)


def _format_divergence(model: Model, step: int) -> str:
    rates = [f"{n} ({value})" for n, _, value in iterate_fields(model) if n in ("rate", "dt")]
    advice = f" Try a lower {' or '.join(rates)}, or smaller inputs." if rates else ""
    name = type(unwrap_model(model)).__name__
    return f"{name} diverged at step {step}: its state is no longer finite.{advice}"
