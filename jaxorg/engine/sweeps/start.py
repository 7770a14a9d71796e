"""Where the runs of a sweep begin: afresh, in given states, or where a resumed table ended."""

from typing import Any

import jax
import numpy as np

from jaxorg.engine.modeling.module import flatten_with_names
from jaxorg.engine.simulation.config import InitialConditions
from jaxorg.engine.simulation.result import Clock
from jaxorg.engine.simulation.saved_population import CLOCK_COLUMNS, SavedPopulation
from jaxorg.engine.simulation.setup import validate_state
from jaxorg.engine.sweeps.grid import Grid, Positions
from jaxorg.errors import InputError
from jaxorg.validation import validate_integer


class SweepStart:
    """The initial conditions of every run, from the arguments of `sweep`.

    Attributes:
        step, phase_start: A number for all runs, or an array in the shape of the table.
        horizon: The steps that schedules span.
        state: The state of every run, or None.
    """

    def __init__(
        self,
        grid: Grid,
        steps: int,
        horizon: int | None,
        state: Any,
        saved: SavedPopulation | None,
        new_phase: bool,
    ) -> None:
        self.grid, self.steps, self.saved, self.state = grid, steps, saved, validate_state(state)
        self.step = self.phase_start = np.zeros((), np.int32)
        self.horizon = steps
        if saved is not None:
            self.step = self.phase_start = self._expand_counts(saved.step)
            if not new_phase:
                self.phase_start = self._expand_counts(saved.phase_start)
                self.horizon = saved.horizon
        if horizon is not None:
            self.horizon = validate_integer("horizon", horizon)
        validate_integer("The total of steps", int(self.step.max()) + steps, low=0)
        self.swept_states = None
        if "state" in grid.axes.parameters:
            if state is not None:
                raise InputError("over already holds the initial states; omit state.")
            self.swept_states = _stack_states(grid.axes.parameters["state"].values)

    def count_phase_steps(self) -> int:
        """Return the most steps that any run's schedules have already seen."""
        return int(np.max(self.step - self.phase_start))

    def read_saved_arrays(self, state_shapes: Any) -> dict[str, Any]:
        """Return the resumed runs' own fields of `InitialConditions`, in the shape of the table."""
        if self.saved is None or self.state is not None or self.swept_states is not None:
            return {}
        arrays = self.saved.read_states(state_shapes) | {"diverged_at": self.saved.diverged_at}
        return jax.tree.map(self._expand, arrays)

    def get_shared_conditions(self) -> InitialConditions:
        """Return the conditions that `get_member_conditions` does not override."""
        counts: Any = None, self.step.max(), np.int32(self.horizon), self.phase_start.max()
        return InitialConditions(Clock(*counts), self.state, diverged_at=np.int32(-1))

    def get_member_conditions(self, positions: Positions, saved_arrays: Any) -> dict[str, Any]:
        """Return the fields of `InitialConditions` and `Clock` in which these runs differ."""
        counts = {"step": self.step, "phase_start": self.phase_start}
        varying = saved_arrays | {name: count for name, count in counts.items() if count.ndim}
        conditions = jax.tree.map(lambda array: array[positions], varying)
        if self.swept_states is not None:
            indices = self.grid.get_indices("state", positions)
            conditions["state"] = jax.tree.map(lambda array: array[indices], self.swept_states)
        return conditions

    def write_final_clock(self, columns: dict[str, np.ndarray], is_resumable: bool) -> None:
        """Add each run's clock to a table that is resumable or in which the clocks differ."""
        final_step = self.step + np.int32(self.steps)
        if (stopped_at := columns.get("stopped_at")) is not None:
            final_step = np.where(stopped_at >= 0, stopped_at, final_step)
        counts = final_step, self.phase_start, np.int32(self.horizon)
        for name, count in zip(CLOCK_COLUMNS, counts, strict=True):
            if is_resumable or count.ndim:
                columns[name] = np.full(self.grid.shape, count, np.int32)

    def _expand_counts(self, counts: np.ndarray) -> np.ndarray:
        return self._expand(counts) if counts.ndim else counts

    def _expand(self, array: np.ndarray) -> np.ndarray:
        """Return a view of a resumed table's array with the dimensions of the new table."""
        saved_dims, dims = list(self.saved.sizes if self.saved else ()), list(self.grid.axes.sizes)
        added_dims = [dim for dim in dims if dim not in saved_dims]
        array = np.expand_dims(array, tuple(range(len(added_dims))))
        array = np.moveaxis(array, range(len(dims)), [*map(dims.index, added_dims + saved_dims)])
        return np.broadcast_to(array, self.grid.shape + array.shape[len(dims) :])


def _stack_states(states: Any) -> Any:
    """Return the arrays of the swept states by name, stacked along a first axis."""
    if isinstance(states, np.ndarray):
        return validate_state(states)
    named = [flatten_with_names(validate_state(state)) for state in states]
    try:
        return jax.tree.map(lambda *leaves: np.stack(leaves), *named)
    except ValueError as error:
        raise InputError("The states in over['state'] differ in their arrays or shapes.") from error
