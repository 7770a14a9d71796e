"""How far the training rows lie from their units: the scale by which other rows are judged."""

from typing import Any, NamedTuple, get_args

import numpy as np

from jaxorg.errors import InputError
from jaxorg.parts.metrics import MetricName
from jaxorg.som.assignment import Assignment, find_best_matching_units
from jaxorg.som.rows import choose_sample, select_rows
from jaxorg.som.training_data import TrainingData

OUTLIER_QUANTILE, OUTLIER_FACTOR = 0.99, 1.5
"""A row is an outlier beyond this multiple of this quantile of the training distances."""
QUANTILE_GRID_SIZE = 256
MAX_DISTANCE_ROWS = 2**13
MAX_DEVIATION_SIZE = 2**18
"""Elements of the rows from which the deviations are estimated."""


class Residuals(NamedTuple):
    """Statistics of the scaled training rows about their units.

    Attributes:
        deviations: The typical |x − w| of each feature, which replaces that of a missing value.
        outlier_distance: The distance beyond which a row is an outlier.
    """

    deviations: np.ndarray
    outlier_distance: float

    def pool(self, other: "Residuals", fraction: float, metric: Any) -> "Residuals":
        """Return the statistics of both sets of rows, of which `other` has `fraction`.

        The distances are not stored, so each set's tail is taken to be Gaussian: a fraction
        (1 − OUTLIER_QUANTILE)^((t / outlier_distance)²) of its rows has a threshold beyond t.
        """
        weights, tail = np.array([1 - fraction, fraction]), 1 - OUTLIER_QUANTILE
        deviations = np.stack([self.deviations, other.deviations])
        limits = np.array([self.outlier_distance, other.outlier_distance])
        distance = limits[weights > 0].max()
        if limits.min() > 0:
            candidates = np.geomspace(limits.max(), limits.min(), QUANTILE_GRID_SIZE)
            tails = tail ** ((candidates[:, None] / limits) ** 2) @ weights
            distance = np.interp(tail, tails, candidates)
        return Residuals(_average_magnitudes(deviations, weights, metric), float(distance))


def estimate_residuals(
    prototypes: np.ndarray, data: TrainingData, assignment: Assignment, metric: Any
) -> Residuals | None:
    """Return the residuals of a sample of `data`'s own rows, or None if those have no values."""
    indices = choose_sample(data.own_row_count, data.weights, MAX_DISTANCE_ROWS)
    winners, distances = (np.asarray(array)[indices] for array in assignment)
    is_assigned = winners[:, 0] >= 0
    indices, winners, distances = (array[is_assigned] for array in (indices, winners, distances))
    if not len(indices):
        return None
    if not np.isfinite(distances).all() and metric not in get_args(MetricName):
        raise InputError(f"`metric` is not finite for row {indices[~np.isfinite(distances)][0]}.")
    weights = np.ones(len(indices)) if data.weights is None else data.weights[indices]
    subset = choose_sample(len(indices), None, max(64, MAX_DEVIATION_SIZE // prototypes.shape[1]))
    differences = np.asarray(data.rows[indices[subset]]) - prototypes[winners[subset, 0]]
    deviations = _average_magnitudes(differences, weights[subset], metric)
    if data.has_missing_values:
        sample = select_rows(data.rows, indices)
        distances = find_best_matching_units(
            prototypes, sample, metric, deviations=deviations
        ).distances
    order = np.argsort(distances)
    rank = np.searchsorted(np.cumsum(weights[order]), OUTLIER_QUANTILE * weights.sum())
    quantile = float(distances[order[rank]])
    return Residuals(deviations, quantile + (OUTLIER_FACTOR - 1) * abs(quantile))


def _average_magnitudes(differences: np.ndarray, weights: Any, metric: Any) -> np.ndarray:
    """Return each column's weighted power mean of |differences|, without its NaN entries."""
    power = 1 if metric == "manhattan" else 2
    is_present = ~np.isnan(differences)
    totals = weights @ np.where(is_present, abs(differences), 0).astype(float) ** power
    return (totals / np.maximum(weights @ is_present, np.finfo(float).tiny)) ** (1 / power)
