"""The steps of one run: their inputs, their blocks, and the check that the state is finite."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Int

from jaxorg.backend import call_if, get_profile, is_traced, scan_steps, split_into_chunks
from jaxorg.engine.modeling.block import Block
from jaxorg.engine.modeling.derived import precompute_derived_values
from jaxorg.engine.modeling.model import Model
from jaxorg.engine.modeling.schedules import evaluate_schedules
from jaxorg.engine.simulation.config import LoopConfig
from jaxorg.engine.simulation.cost import estimate_run_cost
from jaxorg.engine.simulation.result import Clock
from jaxorg.engine.simulation.setup import Setup


class Carry(NamedTuple):
    """The state and its step, and the last ones that are known to be finite."""

    state: Any
    step: Int[Array, ""]
    last_finite: Any
    last_finite_step: Int[Array, ""]

    @property
    def has_failed(self) -> Bool[Array, ""]:
        return self.last_finite_step < self.step


class Stepper:
    """Takes the steps of one run while it is traced."""

    def __init__(self, setup: Setup, clock: Clock, config: LoopConfig) -> None:
        self.setup, self.clock, self.config = setup, clock, config
        self.resolve_model = precompute_derived_values(setup.model)
        self.stimulus = None if setup.stimulus is None else setup.model.view(setup.stimulus)
        self.resolve_stimulus = self.stimulus and precompute_derived_values(self.stimulus)
        _, self.stimulus_stream, self.model_stream = jax.random.split(clock.key, 3)
        self.cost = estimate_run_cost(setup)
        self.stride = self.cost.stride
        # Reverse mode keeps one state for each span and the inside of one span: √steps of each.
        span = max(math.isqrt(config.steps), 16, self.stride)
        self.span = span if config.is_differentiable else math.inf
        self.block_length = int(min(self.cost.choose_block_length(config.group_size), self.span))

    def make_carry(self, state: Any) -> Carry:
        return Carry(state, self.clock.step, self.copy_for_replay(state), self.clock.step)

    def advance(self, carry: Carry, steps: Any) -> Carry:
        """Take `steps` steps, whole strides first. The count may be traced."""
        single_count = steps % self.stride if self.stride > 1 else 0
        carry = self.advance_strides(carry, steps - single_count)
        if is_traced(single_count) or single_count:
            state = self.run_single_steps(carry.state, carry.step, single_count)
            carry = self.check_state(carry, state, single_count)
        return carry

    def advance_strides(self, carry: Carry, steps: Any) -> Carry:
        """Take `steps` steps, which are whole strides. The count may be traced."""
        stride = self.stride
        if is_traced(steps):
            return self.advance_traced_strides(carry, steps)
        count, length, leftover = split_into_chunks(steps // stride, self.block_length // stride)
        length, leftover = length * stride, leftover * stride
        if count:
            carry, _ = self.scan_with_remat(
                lambda carry: (self.run_block(carry, length), None), carry, count, length
            )
        return self.run_block(carry, leftover) if leftover else carry

    def advance_traced_strides(self, carry: Carry, steps: Array) -> Carry:
        length = min(self.block_length, self.config.max_block_length or self.block_length)
        length = max(1, length // self.stride) * self.stride

        def run_next_block(loop_state: tuple[Carry, Array]) -> tuple[Carry, Array]:
            carry, remaining = loop_state
            if length == self.stride:
                return self.run_block(carry, length), remaining - length
            count = jnp.minimum(remaining, length)
            return self.run_block(carry, length, count), remaining - count

        if self.config.is_differentiable:  # reverse mode needs a fixed count
            return self.scan_with_remat(
                lambda loop_state: (call_if(loop_state[1] > 0, run_next_block, loop_state), None),
                (carry, steps),
                math.ceil(self.config.steps / length),
                length,
            )[0][0]
        if not get_profile().has_fast_while_loops and length > self.stride:
            carry = jax.lax.fori_loop(
                0, steps // length, lambda _, carry: self.run_block(carry, length), carry
            )
            steps %= length
        return jax.lax.while_loop(lambda pair: pair[1] > 0, run_next_block, (carry, steps))[0]

    def run_block(self, carry: Carry, length: int, count: Array | None = None) -> Carry:
        """Draw the inputs of `length` steps, and take all or the first `count` of them."""
        steps = carry.step + jnp.arange(length, dtype=jnp.int32)
        inputs = jax.vmap(self.draw_step_inputs)(steps)
        is_differentiable, stride = self.config.is_differentiable, self.stride
        block = Block(*inputs, self.resolve_model, is_differentiable)
        advance = self.get_model(carry.step).advance
        if count is None:
            return self.check_state(carry, advance(carry.state, block), length)
        strides = jax.tree.map(
            lambda leaf: leaf.reshape(length // stride, stride, *leaf.shape[1:]), block
        )
        state = scan_steps(advance, carry.state, strides, is_differentiable, count // stride)
        return self.check_state(carry, state, count)

    def run_single_steps(self, state: Any, first_step: Array, count: Any) -> Any:
        """Take `count` steps, fewer than one stride, without the model's fast path."""

        def run_step(index: Array, state: Any) -> Any:
            return self.run_step(first_step + jnp.int32(index), state)

        def run_step_if_due(index: Array, state: Any) -> Any:
            return call_if(index < count, partial(run_step, index), state)

        if self.config.is_differentiable and is_traced(count):  # reverse mode needs a fixed count
            return jax.lax.fori_loop(0, self.stride - 1, run_step_if_due, state)
        return jax.lax.fori_loop(0, count, run_step, state)

    def run_step(self, step: Array, state: Any) -> Any:
        x, key, scheduled = self.draw_step_inputs(step)
        return self.resolve_model(scheduled).step(state, x, key)

    def check_state(self, carry: Carry, state: Any, steps: Any) -> Carry:
        """Return the carry with `state`, which is `steps` later, and note whether it is finite."""
        step = carry.step + steps
        last_finite = select_tree(
            is_finite(state) & ~carry.has_failed,
            (self.copy_for_replay(state), step),
            (carry.last_finite, carry.last_finite_step),
        )
        return Carry(state, step, *last_finite)

    def scan_with_remat(self, body: Callable, carry: Any, count: int, steps: int) -> Any:
        """Scan a `body` of `steps` steps `count` times, storing one state for each span."""

        def scan(carry: Any, count: int) -> Any:
            return jax.lax.scan(lambda carry, _: body(carry), carry, length=count)

        if not steps <= self.span < count * steps:
            return scan(carry, count)
        span_count, length, leftover = split_into_chunks(count, int(self.span // steps))
        run_span = jax.checkpoint(lambda carry, _: scan(carry, length), prevent_cse=False)
        carry, outputs = jax.lax.scan(run_span, carry, length=span_count)
        outputs = jax.tree.map(
            lambda leaf: leaf.reshape(span_count * length, *leaf.shape[2:]), outputs
        )
        if leftover:
            carry, last = scan(carry, leftover)
            outputs = jax.tree.map(lambda *parts: jnp.concatenate(parts), outputs, last)
        return carry, outputs

    def draw_step_inputs(self, step: Int[Array, ""]) -> tuple[Any, Array, list[Array]]:
        """Return a step's sample, key and scheduled values, which depend on its number alone."""
        time, x = self.clock.get_time(step), None
        if self.resolve_stimulus:
            stimulus = self.resolve_stimulus(evaluate_schedules(self.stimulus, *time))
            x = stimulus.at(self.stimulus_stream, step)
        key = jax.random.fold_in(self.model_stream, step)
        return x, key, evaluate_schedules(self.setup.model, *time)

    def get_model(self, step: Int[Array, ""]) -> Model:
        return self.resolve_model(evaluate_schedules(self.setup.model, *self.clock.get_time(step)))

    def copy_for_replay(self, state: Any) -> Any:
        return jax.lax.stop_gradient(state) if self.block_length > 1 else None


def select_tree(condition: Array, if_true: Any, if_false: Any) -> Any:
    """Return one of two trees of the same structure."""
    return jax.tree.map(partial(jnp.where, condition), if_true, if_false)


def is_finite(state: Any) -> Bool[Array, ""]:
    """Return whether every number in `state` is finite."""
    return jnp.array([jnp.isfinite(leaf).all() for leaf in jax.tree.leaves(state)]).all()
