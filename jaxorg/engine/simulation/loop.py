"""The compiled loop over intervals. `run` and `sweep` validate their arguments and then call it.

An interval can end inside a stride. The run then stops at the stride's start, `lag` steps before
the record, and a copy of the state, the preview, takes those steps one at a time.

Under `vmap` all members take the same steps. One that meets its stopping condition keeps a copy of
that state, and the loop ends when no member is running.
"""

import dataclasses
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int

from jaxorg.backend import call_if, is_traced, max_over_population
from jaxorg.engine.modeling.schedules import resolve
from jaxorg.engine.simulation.config import InitialConditions, LoopConfig, Segment
from jaxorg.engine.simulation.result import Result
from jaxorg.engine.simulation.setup import Setup, cast_state, draw_initial_state, uncenter_setup
from jaxorg.engine.simulation.stepper import Carry, Stepper, is_finite, select_tree


class DivergenceBracket(NamedTuple):
    """The last state known to be finite and its step, the final step, and whether one failed."""

    state: Any
    step: Int[Array, ""]
    end: Int[Array, ""]
    has_failed: Bool[Array, ""]


class Outcome(NamedTuple):
    """What one compiled call returns. See `InitialConditions` for `checked_state`."""

    result: Result
    bracket: DivergenceBracket
    checked_state: Any

    def get_conditions(self) -> InitialConditions:
        """Return the conditions from which the run continues."""
        result = self.result
        arrays = result.clock, result.state, result.remainder, result.diverged_at
        return InitialConditions(*arrays, None, result.stopped_at, self.checked_state)


class _Preview(NamedTuple):
    """A copy of the state, `offset` single steps ahead, for a record that is `lag` steps ahead."""

    state: Any
    offset: Any
    lag: Any


class _Stop(NamedTuple):
    """The step at which the stopping condition held, or -1, and the state at its last check."""

    step: Int[Array, ""]
    state: Any


class _Position(NamedTuple):
    """What the loop carries from one interval to the next."""

    carry: Carry
    preview: _Preview | None
    stop: _Stop | None
    interval_index: Int[Array, ""]


def evolve(
    setup: Setup, start: InitialConditions, config: LoopConfig, segment: Segment | None = None
) -> Outcome:
    """Take `config.steps` steps, or those that `segment` says.

    A divergence is located only to within a block; see `locate_divergence_step`.
    """
    return _Loop(setup, start, config).compute_outcome(segment)


def replay_steps(
    setup: Setup, start: InitialConditions, bracket: DivergenceBracket
) -> Int[Array, ""]:
    """Return the first step in `bracket` at which the state is not finite."""
    setup, start, bracket = jax.lax.stop_gradient((setup, start, bracket))
    stepper = Stepper(setup, start.clock, LoopConfig(0))

    def should_continue(carry: tuple[Array, Any]) -> Array:
        return bracket.has_failed & (carry[0] < bracket.end) & is_finite(carry[1])

    def run_step(carry: tuple[Array, Any]) -> tuple[Array, Any]:
        return carry[0] + 1, stepper.run_step(*carry)

    return jax.lax.while_loop(should_continue, run_step, (bracket.step, bracket.state))[0]


def locate_divergence_step(
    outcome: Outcome, replay: Callable[[DivergenceBracket], Array]
) -> Outcome:
    """Return `outcome` with the exact step of a divergence. Most runs never compile `replay`."""
    result, bracket, _ = outcome
    has_failed = bracket.has_failed
    if bracket.state is None or not (is_traced(has_failed) or np.asarray(has_failed).any()):
        return outcome
    step = jnp.where(has_failed, replay(bracket), result.diverged_at)
    return outcome._replace(result=dataclasses.replace(result, diverged_at=step))


class _Loop:
    """One run while it is traced. Its state is relative to the stimulus's origin."""

    def __init__(self, setup: Setup, start: InitialConditions, config: LoopConfig) -> None:
        self.setup, self.start, self.config, self.clock = setup, start, config, start.clock
        self.stepper = Stepper(setup, start.clock, config)
        self.initial_state = self.get_initial_state()
        self.earlier_divergence = jnp.asarray(start.diverged_at, jnp.int32)
        measures = (*config.record, *filter(None, [config.stop_when]))
        self.argument_names = {name for measure in measures for name in measure.arguments}
        if self.argument_names - {"previous_state"}:
            self.data_stepper  # noqa: B018  # its constants are computed outside the loop

    @cached_property
    def data_stepper(self) -> Stepper:
        """Draws the samples that measures receive, which are not centred."""
        return Stepper(uncenter_setup(self.setup, self.start.origin), self.clock, self.config)

    def compute_outcome(self, segment: Segment | None) -> Outcome:
        position = self.get_initial_position(0 if segment is None else segment.lag)
        position, records = (
            self.run_whole(position) if segment is None else self.run_segment(position, segment)
        )
        carry, _, stop, _ = position
        final_state, step = carry.state, carry.step
        has_failed = (self.earlier_divergence < 0) & carry.has_failed
        recorded_steps = self.clock.step + self.config.list_record_steps()
        if stop is not None:
            has_stopped = stop.step >= 0
            step, final_state = select_tree(has_stopped, stop, _Stop(step, final_state))
            has_failed &= ~has_stopped
            recorded_steps = jnp.minimum(recorded_steps, step)

        state, remainder = self.shift_origin(final_state, +1), None
        if self.start.origin is not None:
            remainder = jax.tree.map(jnp.subtract, final_state, self.shift_origin(state, -1))
        result = Result(
            model=resolve(self.setup.model, *self.clock.get_time(step)),
            state=state,
            records=records,
            recorded_steps=recorded_steps,
            diverged_at=jnp.where(has_failed, carry.last_finite_step + 1, self.earlier_divergence),
            clock=dataclasses.replace(self.clock, step=step),
            remainder=remainder,
            stopped_at=stop and stop.step,
        )
        bracket = carry.last_finite, carry.last_finite_step, carry.step, has_failed
        return Outcome(result, DivergenceBracket(*bracket), stop and stop.state)

    def run_whole(self, position: _Position) -> tuple[_Position, dict[str, Any]]:
        config, records = self.config, {}
        count = config.interval_count
        completed = config.count_steps(count)
        if count:
            position, records = self.scan_intervals(position)
            if position.preview is not None:
                completed -= completed % self.stepper.stride
        if completed < config.steps:
            position = self.finish(position, config.steps - completed)
        return position, records

    def scan_intervals(self, position: _Position) -> tuple[_Position, dict[str, Any]]:
        config = self.config

        def run_next(position: _Position) -> tuple[_Position, dict[str, Any]]:
            if config.record_at is None:
                return self.run_interval(position, config.every)
            lengths = jnp.asarray(np.diff((0, *config.record_at)), jnp.int32)
            run_interval = jax.checkpoint(self.run_interval, prevent_cse=False)
            return run_interval(position, lengths[position.interval_index])

        def run_or_repeat_record(previous: tuple[_Position, Any]) -> tuple[_Position, Any]:
            position, record = run_next(previous[0])
            return position, select_tree(self.has_stopped(previous[0]), previous[1], record)

        def run_unless_stopped(previous: tuple[_Position, Any]) -> Any:
            position, record = call_if(self.is_running(previous[0]), run_or_repeat_record, previous)
            return (position, record), record

        scan = partial(
            self.stepper.scan_with_remat, count=config.interval_count, steps=config.every
        )
        if position.stop is None:
            return scan(run_next, position)
        (position, _), records = scan(run_unless_stopped, (position, self.allocate_records()))
        return position, records

    def run_segment(self, position: _Position, segment: Segment) -> tuple[_Position, Any]:
        def should_continue(loop_state: tuple[_Position, Any]) -> Array:
            position = loop_state[0]
            return (position.interval_index < segment.interval_count) & self.is_running(position)

        def run_and_store(loop_state: tuple[_Position, Any]) -> tuple[_Position, Any]:
            index, records = loop_state[0].interval_index, loop_state[1]
            position, record = self.run_interval(loop_state[0], steps)
            return position, jax.tree.map(
                lambda rows, new: rows.at[index].set(new), records, record
            )

        records = self.allocate_records(self.config.record_capacity)
        steps = self.config.steps if segment.interval_steps is None else segment.interval_steps
        if segment.interval_count is not None:
            position, records = jax.lax.while_loop(
                should_continue, run_and_store, (position, records)
            )
        if segment.trailing_steps is not None:
            lag = 0 if position.preview is None else position.preview.lag
            position = self.finish(position, segment.trailing_steps + lag)
        return position, records

    def finish(self, position: _Position, steps: Any) -> _Position:
        """Take the steps after the last interval."""
        advance = partial(self.stepper.advance, steps=steps)
        if position.stop is None:
            return position._replace(carry=advance(position.carry))
        return position._replace(carry=call_if(self.is_running(position), advance, position.carry))

    def run_interval(self, position: _Position, steps: Any) -> tuple[_Position, dict[str, Any]]:
        """Go on by `steps` steps, record, and check the stopping condition."""
        carry, preview, stop, index = position
        if preview is None:
            carry = self.stepper.advance(carry, steps)
            state, step = carry.state, carry.step
        else:
            carry, preview = self.advance_with_preview(carry, preview, steps)
            state, step = preview.state, carry.step + preview.lag
        inputs = self.stepper.get_model(step), self.shift_origin(state, +1)
        arguments = {name: self.get_argument(name, step, stop) for name in self.argument_names}
        record = {measure.name: measure(*inputs, arguments) for measure in self.config.record}
        if stop is not None and self.config.stop_when is not None:
            is_met = jnp.all(self.config.stop_when(*jax.lax.stop_gradient((*inputs, arguments))))
            is_met &= is_finite(state) & ~carry.has_failed & (self.earlier_divergence < 0)
            stop = select_tree(stop.step >= 0, stop, _Stop(jnp.where(is_met, step, -1), state))
            if self.config.is_differentiable:
                # A stopped member's further steps are discarded, but 0·∞ would reach its gradient.
                restarted = jax.lax.stop_gradient(self.initial_state)
                carry = carry._replace(state=select_tree(stop.step >= 0, restarted, carry.state))
        return _Position(carry, preview, stop, index + 1), record

    def advance_with_preview(
        self, carry: Carry, preview: _Preview, steps: Any
    ) -> tuple[Carry, _Preview]:
        """Advance the run by whole strides only, and a copy of it to the recorded step."""
        stepper, stride = self.stepper, self.stepper.stride
        lag = preview.lag + steps
        if is_traced(steps):
            carry = stepper.advance_strides(carry, lag - lag % stride)
        else:
            carry = stepper.advance_strides(carry, steps - steps % stride)
            if steps % stride:
                is_due = preview.lag + steps % stride >= stride
                carry = call_if(is_due, partial(stepper.run_block, length=stride), carry)
        state, offset = select_tree(lag >= stride, (carry.state, 0), preview[:2])
        lag %= stride
        state = stepper.run_single_steps(state, carry.step + offset, lag - offset)
        return carry, _Preview(state, lag, lag)

    def get_argument(self, name: str, step: Array, stop: _Stop | None) -> Any:
        """Return the value of a measure's optional parameter after `step` steps."""
        if name == "previous_state":
            return stop and self.shift_origin(stop.state, +1)
        if name == "stimulus":
            return resolve(self.data_stepper.setup.stimulus, *self.clock.get_time(step))
        return self.data_stepper.draw_step_inputs(step - (name == "sample"))[0]

    def has_stopped(self, position: _Position) -> Bool[Array, ""]:
        return jnp.array(False) if position.stop is None else position.stop.step >= 0

    def is_running(self, position: _Position) -> Bool[Array, ""]:
        """Return whether any member needs further steps. Without `stop_when`, all do."""
        if position.stop is None:
            return jnp.array(True)
        has_diverged = position.carry.has_failed | (self.earlier_divergence >= 0)
        return max_over_population(~self.has_stopped(position) & ~has_diverged)

    def allocate_records(self, *count: int) -> dict[str, Any]:
        return jax.tree.map(
            lambda leaf: jnp.zeros((*count, *leaf.shape), leaf.dtype), self.config.record_shapes
        )

    def get_initial_position(self, lag: Any) -> _Position:
        start, state, preview, stop = self.start, self.initial_state, None, None
        if self.config.splits_strides(self.stepper.stride):
            preview = _Preview(state, jnp.int32(0), jnp.int32(lag))
        if start.stopped_at is not None:
            checked_state = state if start.checked_state is None else start.checked_state
            stop = _Stop(jnp.asarray(start.stopped_at, jnp.int32), checked_state)
        return _Position(self.stepper.make_carry(state), preview, stop, jnp.int32(0))

    def get_initial_state(self) -> Any:
        start, shapes = self.start, self.stepper.cost.state
        if start.state is None:
            return draw_initial_state(self.setup, self.clock)
        state = self.shift_origin(cast_state(start.state, shapes), -1)
        if start.remainder is None:
            return state
        return jax.tree.map(jnp.add, state, cast_state(start.remainder, shapes))

    def shift_origin(self, state: Any, sign: int) -> Any:
        origin = self.start.origin
        return state if origin is None else self.setup.model.translated(state, sign * origin)
