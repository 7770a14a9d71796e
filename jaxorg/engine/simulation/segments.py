"""A long run as short compiled segments, between which the host can save or stop.

Segments end only at multiples of the stride, so their lengths do not affect the result.
"""

import dataclasses
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxorg.backend import get_profile, split_into_chunks
from jaxorg.engine.simulation.checkpoints import CheckpointStore
from jaxorg.engine.simulation.config import InitialConditions, LoopConfig, Segment
from jaxorg.engine.simulation.cost import RunCost, compute_record_capacity, count_elements
from jaxorg.engine.simulation.loop import Outcome

SEGMENT_SECONDS = 0.25
MIN_PADDED_RECORD_BYTES, MAX_PADDED_RECORD_BYTES = 2**20, 2**24
"""Up to the second size, a whole run's records are padded to the first size or a power of two."""
SHORT_RUN_STEPS = 64
MAX_VARIABLE_INTERVAL = 4096
"""Aligned intervals up to this length, such as a small table's epochs, share a compilation."""


class SegmentPlan(NamedTuple):
    """The next segment of a run.

    Attributes:
        config: What is compiled.
        unit_steps, max_unit_count: The steps that the segment repeats, and how often at most.
        lag: See `Segment`.
        ends_interval: Whether each unit ends an interval.
    """

    config: LoopConfig
    unit_steps: int
    max_unit_count: int
    lag: int = 0
    ends_interval: bool = False

    def make_segment(self, unit_count: int) -> Segment:
        if self.config.steps == self.unit_steps:
            return Segment(np.int32(unit_count), np.int32(self.lag))
        return Segment(None, np.int32(0), np.int32(unit_count * self.unit_steps))


class _Progress(NamedTuple):
    conditions: InitialConditions
    step_count: int
    interval_count: int
    records: list[Any]

    def concatenate_records(self) -> list[Any]:
        axis = np.ndim(self.conditions.diverged_at)  # a group's records have its runs first
        if not self.records:
            return []
        return [jax.tree.map(lambda *parts: np.concatenate(parts, axis), *self.records)]

    def serialize(self) -> dict[str, Any]:
        """Return the content of a checkpoint, under the keys of format 1."""
        return {
            "done": self.step_count,
            "taken": self.interval_count,
            "records": self.concatenate_records(),
            "now": jax.tree.leaves(self.conditions),
        }


def run_in_segments(
    run_segment: Callable[[Any, LoopConfig, Segment | None], Outcome],
    start: InitialConditions | None,
    config: LoopConfig,
    cost: RunCost,
    store: CheckpointStore,
    stop_event: threading.Event | None = None,
) -> tuple[InitialConditions, Any]:
    """Call `run_segment` until `config.steps` steps are complete, with checkpoints in between.

    Args:
        run_segment: `evolve` for one run or for a group.
        start: The initial conditions of one run; None for a group.
        config, cost: Those of the whole run.
        store: Where progress is loaded from and saved.
        stop_event: Raises `CancelledError` when it is set.

    Returns:
        The final conditions, and the concatenated records. If every run stops or diverges early,
        the later records are absent.
    """
    conditions = run_segment(start, get_empty_config(config), None).get_conditions()
    progress, axis = _Progress(conditions, 0, 0, []), np.ndim(conditions.diverged_at)
    if (saved := store.load()) is not None:
        conditions = jax.tree.structure(conditions).unflatten(saved["now"])
        progress = _Progress(conditions, saved["done"], saved["taken"], saved["records"])
    del conditions, saved  # a large state must not outlive the segment that replaces it
    steps_per_segment = 1.0
    try:
        while progress.step_count < config.steps or progress.interval_count < config.interval_count:
            if not _is_running(progress.conditions):
                break
            if stop_event is not None and stop_event.is_set():
                raise CancelledError
            plan = plan_segment(config, cost, progress.step_count, progress.interval_count)
            steps, start_time = plan.unit_steps, time.monotonic()
            count = int(np.clip(steps_per_segment // max(steps, 1), 1, plan.max_unit_count))
            outcome = run_segment(progress.conditions, plan.config, plan.make_segment(count))
            result = jax.block_until_ready(outcome.result)
            if steps:
                growth = min(16, SEGMENT_SECONDS / (time.monotonic() - start_time + 1e-6))
                steps_per_segment = count * steps * growth
            records = jax.tree.map(
                lambda leaf, n=count: np.asarray(leaf).take(np.arange(n), axis), result.records
            )
            steps_taken = np.max(np.subtract(result.step, progress.conditions.clock.step))
            # One assignment, so that an interrupt cannot leave the fields inconsistent.
            progress = _Progress(
                outcome.get_conditions(),
                progress.step_count + int(steps_taken),
                progress.interval_count + (count if plan.ends_interval else 0),
                progress.records + ([records] if plan.config.record else []),
            )
            del outcome, result
            store.save(progress.serialize)
    except (KeyboardInterrupt, CancelledError):
        store.save(progress.serialize, force=True)
        raise
    # A group's results go straight into its sweep's checkpoint.
    store.save(progress.serialize, force=start is not None)
    return progress.conditions, next(iter(progress.concatenate_records()), {})


def plan_segment(
    config: LoopConfig, cost: RunCost, step_count: int, interval_count: int
) -> SegmentPlan:
    """Return the segment that follows `step_count` steps and `interval_count` intervals."""
    stride, profile = cost.stride, get_profile()
    first, last = config.count_steps(interval_count), config.steps
    if interval_count < config.interval_count:
        size = count_elements(config.record_shapes) * config.group_size
        capacity, every = compute_record_capacity(size), config.every
        is_short = cost.get_group_work(config.group_size) * every <= profile.max_block_work
        if config.record_at is None and is_short and step_count <= first:
            max_count = min(capacity, config.interval_count - interval_count)
            interval_config = dataclasses.replace(config, steps=every, record_capacity=capacity)
            return SegmentPlan(interval_config, every, max_count, first - step_count, True)
        last = config.count_steps(interval_count + 1)
        lag = (last - step_count) % stride if config.splits_strides(stride) else 0
        if step_count + lag == last:
            end_config = dataclasses.replace(config, steps=0, record_capacity=1)
            return SegmentPlan(end_config, 0, 1, lag, True)
    remaining, length = last - step_count, cost.choose_block_length(config.group_size)
    has_static_steps = config.record_at is None and not profile.has_fast_while_loops
    if has_static_steps:
        length = stride * split_into_chunks((last - first) // stride, length // stride)[1]
    if length > remaining:
        length = remaining - remaining % stride or remaining
    block_config = dataclasses.replace(get_empty_config(config), steps=length * has_static_steps)
    return SegmentPlan(block_config, length, remaining // length)


def plan_whole_run(config: LoopConfig, cost: RunCost) -> tuple[LoopConfig, Segment | None]:
    """Return one segment for a whole run, so that another step count needs no compilation."""
    if config.record_at is not None or not config.steps or not get_profile().has_fast_while_loops:
        return config, None
    count, capacity = config.interval_count, config.record_count
    if 0 < config.record_bytes <= MAX_PADDED_RECORD_BYTES:
        size = max(1, config.record_bytes // capacity)
        capacity = max(MIN_PADDED_RECORD_BYTES // size, 2 ** (capacity - 1).bit_length())
    trailing_steps = config.steps - config.count_steps(count)
    has_trailing_steps = trailing_steps or config.splits_strides(cost.stride)
    # A block draws all of its samples, also those beyond the last step.
    is_wasteful = count_elements(cost.sample) > 64 and config.steps <= SHORT_RUN_STEPS
    segment_config = dataclasses.replace(
        config,
        steps=config.every if count else 0,
        record_capacity=capacity,
        max_block_length=SHORT_RUN_STEPS // 4 if is_wasteful else None,
    )
    segment = Segment(
        np.int32(count) if count else None,
        np.int32(0),
        np.int32(trailing_steps) if has_trailing_steps else None,
    )
    if config.align and config.every <= MAX_VARIABLE_INTERVAL:
        variable = {"steps": 0, "every": 1, "max_block_length": 2 * SHORT_RUN_STEPS}
        segment_config = dataclasses.replace(segment_config, **variable)
        segment = segment._replace(interval_steps=np.int32(config.every))
    return segment_config, segment


def get_empty_config(config: LoopConfig) -> LoopConfig:
    """Return the configuration that takes no step, and so only builds the initial conditions."""
    return LoopConfig(0, group_size=config.group_size)


def _is_running(conditions: InitialConditions) -> bool:
    """Return whether any run has neither diverged nor stopped."""
    stopped_at = -1 if conditions.stopped_at is None else conditions.stopped_at
    return bool(np.any((np.asarray(conditions.diverged_at) < 0) & (np.asarray(stopped_at) < 0)))
