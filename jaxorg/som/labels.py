"""What the rows of each unit have in common."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from jaxorg.errors import InputError
from jaxorg.som.assignment import find_best_matching_units
from jaxorg.som.rows import list_slices


class LabelledRows(NamedTuple):
    """For each row its unit or −1, and its weight, label and targets, each of which may be None."""

    units: np.ndarray
    weights: np.ndarray | None
    labels: Any
    targets: np.ndarray | None

    def get_weights(self, chunk: slice) -> np.ndarray:
        """Return the weights of a slice of rows, with 0 for a row that has no unit."""
        return (self.units[chunk] >= 0) * (1.0 if self.weights is None else self.weights[chunk])


def validate_labels(y: Any, row_count: int) -> Any:
    """One label or one vector of targets for each row."""
    dtype = getattr(y, "dtype", None)
    if isinstance(dtype, pd.CategoricalDtype) and dtype.categories.dtype.kind == "O":
        y = pd.Categorical(y)  # its codes take less memory than objects
    else:
        y = np.asarray(y) if hasattr(y, "__array__") else pd.DataFrame(y).to_numpy()
    y = y[:, 0] if y.shape[1:] == (1,) else y
    if y.ndim not in (1, 2) or len(y) != row_count:
        raise InputError(f"y has shape {y.shape}, but there are {row_count} rows.")
    if y.ndim == 2 and y.dtype.kind not in "biuf":
        raise InputError("y has several columns, so it must hold numbers.")
    return y


def split_labels(y: Any) -> tuple[Any, np.ndarray | None]:
    """Return `y` as labels, unless it is continuous, and as targets, if it is numeric."""
    if y is None:
        return None, None
    is_continuous = y.ndim == 2 or (
        y.dtype.kind == "f" and bool((y != np.floor(y)).any(where=y == y))
    )
    return None if is_continuous else y, y if y.dtype.kind in "biuf" else None


def summarize_labels(
    shape: tuple[int, int], *tables: LabelledRows
) -> tuple[np.ndarray | None, np.ndarray | None]:
    """Return each unit's commonest label and mean target; None if no unit has one."""
    labels = _vote_labels(shape, [table for table in tables if table.labels is not None])
    targets = _average_targets(shape, [table for table in tables if table.targets is not None])
    return merge_unit_values(labels, None), merge_unit_values(targets, None)


def merge_unit_values(new: np.ndarray | None, earlier: np.ndarray | None) -> np.ndarray | None:
    """The new values where there are any, and elsewhere the earlier ones."""
    if new is None or pd.isna(new).all():
        return earlier
    return new if earlier is None else np.where(pd.isna(new), earlier, new)


def convert_scalars(value: Any) -> Any:
    """NumPy's scalars as Python's, also inside a pair."""
    if isinstance(value, tuple | list):
        return type(value)(map(convert_scalars, value))
    return value.item() if isinstance(value, np.generic) else value


def convert_for_json(labels: Iterable[Any]) -> list[Any]:
    """Labels that JSON can hold; any other kind, such as a date, becomes its text."""
    return [
        v if isinstance(v, str | int | float | None) else str(v)
        for v in map(convert_scalars, labels)
    ]


def find_nearest_known(prototypes: np.ndarray, known: np.ndarray, metric: Any) -> np.ndarray:
    """For each unit, itself if it is `known`, or else the known unit with the nearest weights."""
    sources = np.flatnonzero(known)
    # Unknown units repeat a known one, so that the search keeps one shape and one compilation.
    candidates = np.where(known, np.arange(len(known)), sources[0])
    nearest = find_best_matching_units(prototypes[candidates], prototypes, metric).units[:, 0]
    return np.where(known, np.arange(len(known)), candidates[nearest])


def look_up_values(
    unit_values: np.ndarray, units: np.ndarray, prototypes: np.ndarray, metric: Any, default: Any
) -> np.ndarray:
    """Return the value of each of `units`, or of the nearest that has one; `default` for −1."""
    values = unit_values.reshape(len(prototypes), *unit_values.shape[2:])
    is_known: Any = ~pd.isna(values).reshape(len(values), -1).any(1)
    row_values = values[find_nearest_known(prototypes, is_known, metric)][units]
    row_values[units < 0] = default
    return row_values


def _vote_labels(shape: tuple[int, int], tables: list[LabelledRows]) -> np.ndarray | None:
    def sum_votes(votes: Any) -> pd.DataFrame:
        groups = votes[votes["weight"] > 0].groupby(["unit", "label"], sort=False, observed=True)
        return groups["weight"].sum().reset_index().astype({"label": object})

    subtotals = [
        sum_votes(
            pd.DataFrame(
                {"unit": t.units[chunk], "label": t.labels[chunk], "weight": t.get_weights(chunk)}
            )
        )
        for t in tables
        for chunk in list_slices(len(t.labels), 1)
    ]
    if not subtotals:
        return None
    totals = sum_votes(pd.concat(subtotals)) if len(subtotals) > 1 else subtotals[0]
    # Of equal labels, the first seen wins.
    top = totals.sort_values("weight", ascending=False, kind="stable").drop_duplicates("unit")
    labels = np.full(shape, None, object)
    labels.flat[top["unit"].to_numpy()] = top["label"].to_numpy(object)
    return labels


def _average_targets(shape: tuple[int, int], tables: list[Any]) -> np.ndarray | None:
    """Return the weighted mean of each unit's targets, in float64; NaN where it has none."""
    if not tables:
        return None
    shapes = [table.targets.shape[1:] for table in tables]
    if len(set(shapes)) > 1:
        raise InputError(f"Each target has shape {shapes[0]}, but the map's have {shapes[1]}.")
    sums = counts = np.zeros(())
    for table in tables:
        for chunk in list_slices(len(table.targets), table.targets[0].size):
            y = table.targets[chunk].astype(float)
            entries = table.get_weights(chunk), table.units[chunk].clip(0), np.arange(len(y) + 1)
            members = sparse.csc_array(entries, (shape[0] * shape[1], len(y)))
            sums, counts = sums + members @ np.nan_to_num(y), counts + members @ ~np.isnan(y)
    with np.errstate(invalid="ignore"):
        return (sums / counts).reshape(*shape, *shapes[0])
