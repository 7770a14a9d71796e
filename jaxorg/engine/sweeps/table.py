"""The table that a sweep fills, group by group."""

import io
import math
import warnings
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from jaxorg.backend import check_memory, gather_bytes
from jaxorg.engine.simulation.saved_population import CLOCK_COLUMNS
from jaxorg.engine.sweeps.grid import Grid
from jaxorg.errors import DivergenceWarning, InputError

if TYPE_CHECKING:
    import xarray as xr

STATUS_COLUMNS = "diverged_at", "stopped_at", *CLOCK_COLUMNS


class SweepResultTable:
    """An array over the whole grid for each column, and a mask of the runs that are `done`."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.check_memory(bytes_per_run=5)
        self.columns: dict[str, np.ndarray] = {}
        self.done = np.zeros(grid.shape, bool)

    def check_memory(self, bytes_per_run: int) -> None:
        run_count = math.prod(self.grid.shape)
        advice = "Keep smaller measures in place of whole states, record less, or split the sweep."
        check_memory(f"The table of {run_count:,} runs", run_count * bytes_per_run, advice)

    def insert(self, positions: tuple[Any, ...], columns: dict[str, np.ndarray]) -> None:
        """Store the leading rows of `columns` at `positions`; further rows are padding."""
        self.check_memory(sum(v[:1].nbytes for n, v in columns.items() if n not in self.columns))
        for name, values in columns.items():
            if name not in self.columns:
                self.columns[name] = np.zeros(self.grid.shape + values.shape[1:], values.dtype)
                if self.done.any():
                    self._mask(name, self.done)
        # A column is absent where all runs diverged, or where a variant has no such value.
        for name in self.columns.keys() - columns.keys():
            self._mask(name, positions)
        for name, values in columns.items():
            column = self.columns[name]
            if values.shape[1:] != column.shape[self.done.ndim :]:
                raise InputError(
                    f"{name!r} has shape {column.shape[self.done.ndim :]} in one run and "
                    f"{values.shape[1:]} in another, so they do not fit one table. Give a measure "
                    "of fixed shape."
                )
            self.columns[name] = column = column.astype(np.result_type(column, values), copy=False)
            column[positions] = values[: len(positions[0])]
        self.done[positions] = True

    def serialize(self) -> dict[str, Any]:
        """Return the content of a checkpoint."""
        return {"columns": self.columns, "done": self.done}

    def restore(self, saved: dict[str, Any] | None) -> None:
        """Take over the content of a checkpoint."""
        if saved is None:
            return
        if saved["done"].shape != self.grid.shape:
            raise InputError(
                f"The checkpoint holds a table of shape {saved['done'].shape}, but this sweep has "
                f"shape {self.grid.shape}. Delete it, or choose another path."
            )
        self.columns, self.done = saved["columns"], saved["done"]

    def gather(self) -> None:
        """Exchange the finished runs between all hosts."""
        # As bytes, because hosts differ in their rows and may differ in their columns.
        buffer = io.BytesIO()
        names, columns = np.array(list(self.columns), str), self.columns.values()
        np.savez(buffer, names, self.done, *(column[self.done] for column in columns))
        for host, content in enumerate(gather_bytes(buffer.getbuffer())):
            names, done, *columns = np.load(io.BytesIO(content)).values()
            if host != jax.process_index() and done.any():
                self.insert(np.nonzero(done), dict(zip(names.tolist(), columns, strict=True)))

    def to_dataset(
        self, recorded: list[str], steps: np.ndarray, first_step: np.ndarray
    ) -> "xr.Dataset":
        """Return the table. A run's values are missing after it diverges, its records if it stops.

        Args:
            recorded: The names of the recorded measures.
            steps: The number of this sweep's steps before each record.
            first_step: The step at which all runs began, or each of them.
        """
        import xarray as xr

        if not self.done.all():
            raise RuntimeError(f"{np.sum(~self.done)} runs of the sweep were run by no host.")
        coordinates, variables = self.grid.axes.get_coordinates(), {}
        diverged_at, stopped_at = self.columns["diverged_at"], self.columns.get("stopped_at", -1)
        has_diverged = diverged_at >= 0
        last_step = np.where(stopped_at >= 0, stopped_at, np.iinfo(np.int32).max)
        last_step = np.where(has_diverged, diverged_at - 1, last_step) - first_step
        for name in self.columns:
            is_record = any(name == other or name.startswith(f"{other}.") for other in recorded)
            if is_record and (last_step < steps[-1]).any():
                self._mask(name, steps > last_step[..., None])
            elif has_diverged.any() and not is_record and name not in STATUS_COLUMNS:
                self._mask(name, has_diverged)
            dims = [*self.grid.axes.sizes, *["step"] * is_record]
            dims += [f"{name}_{axis}" for axis in range(self.columns[name].ndim - len(dims))]
            variables[name] = dims, self.columns[name]
        if has_diverged.any():
            message = (
                f"{has_diverged.sum():,} of {has_diverged.size:,} runs diverged, so their values "
                "are missing. `diverged_at` holds the step."
            )
            warnings.warn(message, DivergenceWarning, stacklevel=3)
        if recorded:
            coordinates["step"] = "step", steps + (0 if first_step.ndim else first_step.astype(int))
        return xr.Dataset(variables, coordinates)

    def add_missing_columns(self, names: list[str]) -> None:
        """Add NaN for each measure without a column, because every run diverged before it ran."""
        for name in names:
            if not any(column == name or column.startswith(f"{name}.") for column in self.columns):
                self.columns[name] = np.full(self.grid.shape, np.nan)

    def _mask(self, name: str, positions: Any) -> None:
        """Set these entries to NaN, which makes a column of integers or booleans one of floats."""
        column = self.columns[name]
        if column.dtype.kind in "biu":
            self.columns[name] = column = column.astype(np.result_type(column, np.float32))
        column[positions] = "" if column.dtype.kind == "U" else np.nan
