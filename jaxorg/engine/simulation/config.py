"""The arguments of the compiled loop: what is fixed when it is compiled, and what is not.

Steps are grouped in five ways:

- A stride is what a model's fast path computes together. It is 1 for most models.
- A block is whole strides whose inputs are drawn together, and after which the state is checked.
- An interval is the steps between two records, or two checks of the stopping condition.
- A span is the steps that reverse mode recomputes from one stored state.
- A segment is one compiled call whose numbers of intervals and steps are arguments.
"""

import dataclasses
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Array

from jaxorg.engine.simulation.cost import RunCost, count_bytes
from jaxorg.engine.simulation.measures import (
    Measure,
    TracedMeasure,
    trace_records,
    trace_stop_condition,
    validate_measures,
)
from jaxorg.engine.simulation.result import Clock
from jaxorg.errors import InputError
from jaxorg.validation import validate_integer


@dataclasses.dataclass(frozen=True)
class LoopConfig:
    """Everything that is fixed when a run is compiled.

    Attributes:
        steps, record, every, record_at, stop_when, align: As for `run`. In a segment, `steps` is
            the length of each interval.
        is_differentiable: Whether an input is traced, so that a gradient may be taken.
        group_size: The number of runs that are vectorised together.
        record_capacity: The number of records that a segment can return.
        max_block_length: A further limit on blocks whose number of steps is an argument.
    """

    steps: int
    record: tuple[TracedMeasure, ...] = ()
    every: int = 1
    record_at: tuple[int, ...] | None = None
    stop_when: TracedMeasure | None = None
    align: bool = False
    is_differentiable: bool = False
    group_size: int = 1
    record_capacity: int = 0
    max_block_length: int | None = None

    @property
    def is_observed(self) -> bool:
        """Whether the state is read at the end of each interval."""
        return bool(self.record or self.stop_when)

    @property
    def interval_count(self) -> int:
        """The number of whole intervals that the loop distinguishes."""
        if self.record_at is not None:
            return len(self.record_at)
        return self.steps // self.every if self.is_observed or self.align else 0

    @property
    def record_count(self) -> int:
        """The number of records."""
        return self.interval_count if self.record else 0

    @property
    def record_shapes(self) -> dict[str, Any]:
        """The shapes of one record, by the name of each measure."""
        return {measure.name: measure.shapes for measure in self.record}

    @property
    def record_bytes(self) -> int:
        """The size of all records of one run."""
        return self.record_count * count_bytes(self.record_shapes)

    def get_options(self) -> dict[str, Any]:
        """Return the optional arguments that are set, for the settings of a checkpoint."""
        options = {
            "record_at": self.record_at and np.array(self.record_at),
            "stop_when": self.stop_when,
        }
        return {name: value for name, value in options.items() if value is not None}

    def count_steps(self, interval_count: int) -> int:
        """Return the number of steps in the first `interval_count` intervals."""
        if self.record_at is None or not interval_count:
            return interval_count * self.every
        return self.record_at[interval_count - 1]

    def list_record_steps(self) -> np.ndarray:
        """Return the number of steps before each record."""
        if self.record_at is None:
            return self.every * np.arange(1, 1 + self.record_count, dtype=np.int32)
        return np.array(self.record_at[: self.record_count], np.int32)

    def splits_strides(self, stride: int) -> bool:
        """Whether an interval can end inside a stride."""
        if self.record_at is not None:
            return stride > 1
        return self.is_observed and not self.align and self.every % stride > 0


class InitialConditions(NamedTuple):
    """Where a run begins. Without a state, the model draws one. Checkpoints store these fields.

    `stopped_at` is None without a stopping condition. `checked_state` is the state at its last
    check, relative to `origin`.
    """

    clock: Clock
    state: Any = None
    remainder: Any = None
    diverged_at: Any = -1
    origin: Array | None = None
    stopped_at: Any = None
    checked_state: Any = None


class Segment(NamedTuple):
    """The counts of one compiled call, which need not be known when compiling.

    Attributes:
        interval_count: How often to take `LoopConfig.steps` steps and then record, or None to
            compile no interval.
        lag: The steps by which the state trails the last record; less than one stride.
        trailing_steps: The steps to take after those intervals, or None to compile none.
        interval_steps: The length of each interval in place of `LoopConfig.steps`, or None.
    """

    interval_count: Any
    lag: Any
    trailing_steps: Any = None
    interval_steps: Any = None


def build_loop_config(
    cost: RunCost,
    steps: int,
    record: Mapping[str, Measure] | None,
    every: int,
    record_at: Any,
    stop_when: Measure | None,
) -> LoopConfig:
    """Validate the static arguments of a run, and trace the functions that its loop calls."""
    steps, every = validate_integer("steps", steps, low=0), validate_integer("every", every)
    records = validate_measures("record", record)
    if record_at is not None:
        if not records:
            raise InputError("record_at needs the measures to take: pass record={name: measure}.")
        if every != 1:
            raise InputError(f"record_at replaces every, but every is {every}. Pass one of them.")
        record_at = _validate_record_steps(record_at, steps)
    elif every > steps and (records or stop_when):
        action = "recorded" if records else "checked"
        raise InputError(f"Nothing would be {action}: every is {every}, but steps is {steps}.")
    stop = None if stop_when is None else trace_stop_condition(stop_when, cost)
    config = LoopConfig(steps, trace_records(records, cost), every, record_at, stop)
    for measure in (*config.record, *filter(None, [stop])):
        if record_at and record_at[0] == 0 and {"sample", "previous_state"} & {*measure.arguments}:
            raise InputError(
                f"{measure.name} reads the last step's sample or state, so record_at cannot hold 0."
            )
    return config


def _validate_record_steps(record_at: Any, steps: int) -> tuple[int, ...]:
    """Return the distinct steps in order. Those of `numpy.geomspace` are rounded."""
    values = np.asarray(record_at)
    if values.ndim != 1 or not values.size or values.dtype.kind not in "iuf":
        raise InputError(f"record_at is {record_at!r}; it must be a list of step counts.")
    if values.dtype.kind == "f" and steps > 1 and np.any((values > 0) & (values < 0.5)):
        raise InputError("record_at counts steps, but it holds a fraction below one half.")
    values = np.unique(np.round(values))
    for value in values[~((values >= 0) & (values <= steps))]:
        raise InputError(f"record_at holds {value:g}; it must lie between 0 and steps={steps}.")
    return tuple(values.astype(int).tolist())
