"""Rows other than those of a training call: their scaling, sums and spread under a fitted map."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from jaxorg.som.assignment import UnitSums, average_rows, find_best_matching_units, summarize_units
from jaxorg.som.column_statistics import compute_means
from jaxorg.som.inputs import read_rows
from jaxorg.som.rows import ChunkedRows
from jaxorg.som.state import FittedState
from jaxorg.som.training_data import reject_infinite_values


def read_features(estimator: Any, X: Any) -> Any:
    """Return the validated, unscaled features of `X` for a fitted `estimator`."""
    check_is_fitted(estimator)
    rows, schema = read_rows(estimator, X, estimator._state.schema)
    reject_infinite_values(rows, schema)
    return rows


def scale_features(state: FittedState, rows: Any) -> Any:
    """Return `rows` in the space in which the map was trained."""
    return rows if state.scaler.preserves(rows) else state.scaler.transform(rows, state.schema)


def sum_rows(state: FittedState, rows: Any) -> UnitSums:
    """Return the sums of the scaled `rows` on each unit."""
    is_masked = isinstance(rows, ChunkedRows) or bool(np.isnan(rows.min()))
    return summarize_units(state.prototypes, rows, None, state.metric, is_masked)[1]


def compute_spread(state: FittedState, rows: Any) -> float:
    """Return the mean distance from the scaled `rows` to their mean, in the unit of `place`."""
    with np.errstate(invalid="ignore"):  # an empty column
        mean = np.nan_to_num(compute_means(rows, None, np.zeros(rows.shape[1]), np.positive))
    units, distances = find_best_matching_units(mean[None].astype(rows.dtype), rows, state.metric)
    return average_rows(distances, units[:, 0] >= 0) * state.scaler.unit


def describe_outlier_majority(outlier_count: Any, row_count: Any) -> str | None:
    """Return a warning if most of the rows that have a unit are outliers."""
    if 2 * outlier_count <= row_count:
        return None
    return (
        f"{outlier_count} of {row_count} rows are far outside the map's training distances, so "
        "their units say little. Check that the columns have the same meaning and units as in "
        "training."
    )
