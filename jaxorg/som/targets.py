"""The targets of a supervised map: their layer in training, and the units' predictions."""

import numbers
from typing import Any

import numpy as np

from jaxorg.backend import jit_for_platform
from jaxorg.errors import InputError
from jaxorg.parts import apply_neighbourhood
from jaxorg.parts.metrics import TRANSLATION_INVARIANT
from jaxorg.som.column_statistics import compute_moments
from jaxorg.som.labels import look_up_values
from jaxorg.som.rows import ChunkedRows
from jaxorg.som.state import FittedState
from jaxorg.som.training_data import TrainingData

PRIOR_RADIUS = 1.0
"""σ of the neighbourhood from which a unit's prior class distribution comes, in lattice steps."""

_apply_neighbourhood = jit_for_platform("kernel")(apply_neighbourhood)


def validate_target_weight(target_weight: Any, metric: Any) -> float:
    """Return `target_weight` as a float, or raise `InputError`."""
    if not isinstance(target_weight, numbers.Real) or not 0 <= float(target_weight) < np.inf:
        raise InputError(f"target_weight is {target_weight!r}; it must be a number from 0.")
    if target_weight and metric not in TRANSLATION_INVARIANT:
        raise InputError(
            f"target_weight needs one of the metrics {', '.join(TRANSLATION_INVARIANT)}."
        )
    return float(target_weight)


def standardize_targets(y: np.ndarray, sample_weight: Any) -> np.ndarray:
    """Return `y` with shape (rows, targets), and each target divided by its standard deviation."""
    columns = y.reshape(len(y), -1)
    weights = None if sample_weight is None else np.asarray(sample_weight, float)
    variances = compute_moments(columns, weights, columns[0])[1]
    return columns / np.sqrt(np.where(variances > 0, variances, 1))


def build_target_layer(data: TrainingData, targets: np.ndarray, target_weight: float) -> np.ndarray:
    """Return `targets` centred, with `target_weight` times the total spread of the features."""
    rows = data.rows if isinstance(data.rows, ChunkedRows) else np.asarray(data.rows)
    feature_variances = compute_moments(rows, data.weights, np.zeros(rows.shape[1]))[1]
    mean, variances = compute_moments(targets, data.weights, np.zeros(targets.shape[1]))
    factor = target_weight * np.sqrt(feature_variances.sum() / (variances.sum() or 1))
    return ((targets - mean) * factor).astype(rows.dtype)


def estimate_class_probabilities(
    state: FittedState, winners: np.ndarray, codes: np.ndarray, weights: Any, class_count: int
) -> np.ndarray:
    """Return each unit's class counts plus one row of its neighbourhood's, normalised."""
    sheet, counts = state.sheet, np.zeros((state.sheet.units, class_count))
    np.add.at(counts, (winners, codes), (winners >= 0) * (1.0 if weights is None else weights))
    prior = np.array(
        _apply_neighbourhood(sheet, "gaussian", PRIOR_RADIUS, counts / counts.max()), float
    )
    with np.errstate(invalid="ignore"):
        prior /= prior.sum(1, keepdims=True)
    # A row's worth is at most 1, as integer weights are repetitions, and less for small weights.
    posterior = counts + min(1, state.row_weight) * prior
    return (posterior / posterior.sum(1, keepdims=True)).reshape(*sheet.shape, class_count)


def look_up_predictions(
    state: FittedState, unit_values: np.ndarray, units: np.ndarray
) -> np.ndarray:
    """Return the values of `units`, or of the nearest that have any; for −1 the overall mean."""
    is_known = ~np.isnan(unit_values).reshape(*state.sheet.shape, -1).any(-1)
    mean = np.average(unit_values[is_known], 0, state.hits[is_known])
    return look_up_values(unit_values, units, state.prototypes, state.metric, mean)
