"""The runs of a sweep that share one compiled function, divided into groups."""

import contextlib
import dataclasses
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxorg.backend import (
    DeviceLike,
    check_memory,
    choose_group_size,
    count_concurrent_calls,
    get_profile,
    is_out_of_memory,
    list_workers,
    map_batches,
    release_arrays,
    select_devices,
    split_into_batches,
    use_device,
)
from jaxorg.engine.modeling.module import Module, flatten_with_names, replace
from jaxorg.engine.modeling.networks import make_leaves_static
from jaxorg.engine.modeling.schedules import resolve, validate_step_functions
from jaxorg.engine.simulation.checkpoints import CheckpointStore
from jaxorg.engine.simulation.config import InitialConditions, LoopConfig, build_loop_config
from jaxorg.engine.simulation.cost import count_bytes, estimate_run_cost
from jaxorg.engine.simulation.measures import Measure, TracedMeasure, trace_final_measure
from jaxorg.engine.simulation.segments import run_in_segments
from jaxorg.engine.simulation.setup import center_setup, validate_setup
from jaxorg.engine.sweeps.grid import Grid, Variant
from jaxorg.engine.sweeps.group import Group, measure_members
from jaxorg.engine.sweeps.start import SweepStart
from jaxorg.engine.sweeps.table import SweepResultTable


class SweepRequest(NamedTuple):
    """The arguments of `sweep` that apply to every population."""

    steps: int
    record: dict[str, Measure]
    every: int
    record_at: Any
    stop_when: Measure | None
    measure: dict[str, Measure]
    stores_states: bool
    start: SweepStart
    device: DeviceLike
    group_size: int | None


class Population:
    """The runs that have the same structural values.

    Args:
        grid: The sweep's runs.
        variant: Those that share this setup.
        request: The other arguments.
    """

    def __init__(self, grid: Grid, variant: Variant, request: SweepRequest) -> None:
        self.grid, self.variant, self.request = grid, variant, request
        first_values = grid.get_numbers(self.get_positions(np.zeros(1, int)))
        first_values = {name: values[0] for name, values in first_values.items()}
        example = replace(variant.setup, first_values)
        example = validate_setup(example.model, example.stimulus)
        validate_step_functions(example, request.start.count_phase_steps() + request.steps)
        setup = make_leaves_static(variant.setup, Module) if example.fingerprint else variant.setup
        setup = dataclasses.replace(setup, fingerprint=example.fingerprint)
        # Swept rows replace the centred ones, so those sweeps stay in the data's own frame.
        sweeps_rows = any(n.startswith("stimulus.") and v.ndim > 1 for n, v in first_values.items())
        self.setup, origin = (setup, None) if sweeps_rows else center_setup(setup)
        self.stores_remainders = origin is not None and bool(np.any(origin))

        self.cost = cost = estimate_run_cost(replace(self.setup, first_values))
        self.config = build_loop_config(
            cost, request.steps, request.record, request.every, request.record_at, request.stop_when
        )
        self.measures = tuple(trace_final_measure(*item, cost) for item in request.measure.items())
        self.saved_arrays = request.start.read_saved_arrays(cost.state)
        # The leading fields of every `Group`, which are uploaded once to each device.
        start = request.start.get_shared_conditions()
        stopped_at = request.stop_when and np.int32(-1)
        self.shared = self.setup, start._replace(origin=origin, stopped_at=stopped_at)

        # Hosts take turns over the runs of all variants, so they need not agree on a group size.
        first_run = (jax.process_index() - variant.earlier_run_count) % jax.process_count()
        self.runs = np.arange(first_run, len(variant.members), jax.process_count())
        work = cost.parallel_work * len(self.runs)
        self.devices = select_devices(request.device, work, self.shared)
        required_bytes = cost.estimate_bytes(self.config.record_bytes)
        advice = "Use a smaller model, or record less."
        check_memory("Each run of this sweep", required_bytes, advice, self.devices[0])

    def get_positions(self, runs: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return the indices in the table of these runs of the variant."""
        return np.unravel_index(self.variant.members[runs], self.grid.shape)

    @property
    def state_names(self) -> list[str]:
        """The columns that hold the final state."""
        return list(_name_state_arrays(self.cost.state)) if self.request.stores_states else []

    @property
    def result_bytes(self) -> int:
        """The size of one run in the table, as far as it is known before running."""
        shapes = [
            self.cost.state if self.request.stores_states else None,
            *(m.shapes for m in self.measures),
        ]
        return count_bytes(shapes) + self.config.record_bytes

    def fill_table(
        self, table: SweepResultTable, store: CheckpointStore, report: Callable[[int], Any]
    ) -> None:
        """Run what `table` lacks. After an out-of-memory error, continue with smaller groups."""
        if table.done[self.get_positions(self.runs)].all():
            return None
        size = min(len(self.runs), self.request.group_size or self._choose_group_size())
        while True:
            try:
                size, workers = self._shrink_group_to_memory(size, store)
                return self._run_groups(size, workers, table, store, report)
            except Exception as error:
                if size == 1 or not is_out_of_memory(error):
                    raise
            size = (size + 1) // 2

    def _choose_group_size(self, max_size: int | None = None) -> int:
        # A stopping condition keeps a second state, and smaller groups end sooner.
        state_bytes = count_bytes(self.cost.state) * (2 if self.config.stop_when else 1)
        return choose_group_size(len(self.runs), state_bytes, self.devices, max_size)

    def _shrink_group_to_memory(self, size: int, store: CheckpointStore) -> tuple[int, list[Any]]:
        """Return the largest size up to `size` that fits on a device, and the workers for it."""
        device, workers = self.devices[0], list_workers(self.devices)
        while True:
            with use_device(device):
                group = self._make_group(release_arrays(self.shared, device), self.runs[:size])
                config = dataclasses.replace(self.config, group_size=size)
                usage = group.analyse_memory(config, self.cost, self._is_segmented(size, store))
            capacity = count_concurrent_calls(usage, self.devices)
            if capacity >= 1 or size == 1:
                return size, workers[: len(self.devices) * max(1, int(capacity))]
            size = min(size - 1, self._choose_group_size(max(1, int(size * capacity))))

    def _make_group(self, shared: Any, runs: np.ndarray) -> Group:
        positions = self.get_positions(runs)
        seeds = self.grid.get_values("seed", positions)
        starts = self.request.start.get_member_conditions(positions, self.saved_arrays)
        return Group._make((*shared, self.grid.get_numbers(positions), seeds, starts))

    def _is_segmented(self, size: int, store: CheckpointStore) -> bool:
        profile = get_profile()
        limit = profile.max_unsegmented_work if store.path is None else profile.max_block_work
        return self.cost.get_group_work(size) * self.config.steps > limit

    def _run_groups(
        self,
        size: int,
        workers: list[Any],
        table: SweepResultTable,
        store: CheckpointStore,
        report: Callable[[int], Any],
    ) -> None:
        config, stop_event = dataclasses.replace(self.config, group_size=size), threading.Event()

        def get_group_store(runs: np.ndarray) -> CheckpointStore:
            """A long group's progress is stored apart until the table holds its results."""
            hosts = f"+{jax.process_count()}" if jax.process_count() > 1 else ""
            return store.get_part(f"part{self.variant.index}.{runs[0]}+{size}{hosts}")

        def run_group(shared: Any, runs: np.ndarray) -> dict[str, Any]:
            group = self._make_group(shared, runs)
            if self._is_segmented(size, store):
                final, records = run_in_segments(
                    group.evolve, None, config, self.cost, get_group_store(runs), stop_event
                )
                records = _pad_records(records, config)
            else:
                outcome = group.evolve(None, config, None)
                final, records = outcome.get_conditions(), outcome.result.records
            status = {"diverged_at": final.diverged_at, "stopped_at": final.stopped_at}
            columns = flatten_with_names(status) | flatten_with_names(records)
            return jax.device_get(columns | self._get_states(final) | self._measure(group, final))

        def count_pending(runs: np.ndarray) -> int:
            return np.sum(~table.done[self.get_positions(runs)])

        batches = filter(count_pending, split_into_batches(self.runs, size))
        results = map_batches(run_group, self.shared, batches, size, workers, stop_event)
        with contextlib.closing(results):
            for runs, columns in results:
                report(count_pending(runs))
                table.insert(self.get_positions(runs), columns)
                store.save(table.serialize, force=get_group_store(runs).exists())
                get_group_store(runs).delete()

    def _get_states(self, final: InitialConditions) -> dict[str, Any]:
        if not self.request.stores_states:
            return {}
        remainders = _name_state_arrays(final.remainder if self.stores_remainders else None)
        return _name_state_arrays(final.state) | {
            f"remainder.{n}": v for n, v in remainders.items()
        }

    def _measure(self, group: Group, final: InitialConditions) -> dict[str, Any]:
        traced = tuple(measure for measure in self.measures if measure.fingerprint)
        values = measure_members(group, final.state, final.clock, traced) if traced else {}
        if untraced := [measure for measure in self.measures if measure.fingerprint is None]:
            values |= self._measure_in_python(untraced, group, final)
        return flatten_with_names({measure.name: values[measure.name] for measure in self.measures})

    def _measure_in_python(
        self, measures: list[TracedMeasure], group: Group, final: InitialConditions
    ) -> dict[str, Any]:
        """Apply `measures` to each member that is finite. The table masks the other rows."""
        models = measure_members(group, final.state, final.clock, None)
        members = jax.device_get((models, final.state, group.values, final.clock.step))
        rows = {}
        for index in np.flatnonzero(np.asarray(final.diverged_at) < 0).tolist():
            model, state, numbers, step = jax.tree.map(lambda leaf, i=index: leaf[i], members)
            arguments = {}
            if any(measure.arguments for measure in measures):
                clock = jax.tree.map(lambda leaf, i=index: leaf[i], final.clock)
                stimulus = replace(self.variant.setup, numbers).stimulus
                arguments["stimulus"] = resolve(stimulus, *clock.get_time(step))
            rows[index] = {measure.name: measure(model, state, arguments) for measure in measures}
        if not rows:
            return dict.fromkeys(measure.name for measure in measures)
        placeholder = next(iter(rows.values()))
        padded = [rows.get(index, placeholder) for index in range(len(group.seeds))]
        return jax.tree.map(lambda *leaves: np.stack(leaves), *padded)


def _name_state_arrays(state: Any) -> dict[str, Any]:
    return {name or "state": leaf for name, leaf in flatten_with_names(state).items()}


def _pad_records(records: Any, config: LoopConfig) -> Any:
    """Add zeros for the records after every member has stopped or diverged."""

    def pad(shape: Any, taken: np.ndarray | None = None) -> np.ndarray:
        if taken is not None and taken.shape[1] == config.record_count:
            return taken
        padded = np.zeros((config.group_size, config.record_count, *shape.shape), shape.dtype)
        if taken is not None:
            padded[:, : taken.shape[1]] = taken
        return padded

    return jax.tree.map(pad, config.record_shapes, *[records] * bool(records))
