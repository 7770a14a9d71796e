"""The quantisation error after each epoch, on a sample of the training rows."""

import dataclasses
from typing import Any

import numpy as np

from jaxorg.parts import Metric
from jaxorg.som.assignment import average_rows, find_best_matching_units
from jaxorg.som.rows import choose_sample, select_rows
from jaxorg.som.training_data import TrainingData

MAX_SAMPLE_ROWS = 1000
MAX_POINTS = 50
"""Of one training call; a longer one is evaluated at an interval of several epochs."""
MAX_SNAPSHOT_SIZE = 2**24
"""Elements of the weights that are recorded before they are evaluated."""


def get_weights(model: Any, state: Any) -> Any:
    """The measure that the engine records."""
    return state.weights


@dataclasses.dataclass(frozen=True)
class ErrorSample:
    """The scaled rows, their weights and the metric on which a curve is evaluated."""

    rows: Any
    weights: np.ndarray | None
    metric: Metric

    @classmethod
    def draw(cls, data: TrainingData, metric: Metric) -> "ErrorSample":
        indices = choose_sample(data.own_row_count, data.weights, MAX_SAMPLE_ROWS)
        weights = None if data.weights is None else data.weights[indices]
        return cls(select_rows(data.rows, indices), weights, metric)

    def compute_error(self, snapshot: np.ndarray) -> float:
        """Return the quantisation error of the weights `snapshot`, without any target layer."""
        prototypes = snapshot.reshape(-1, snapshot.shape[-1])[:, : self.rows.shape[1]]
        units, distances = find_best_matching_units(prototypes, self.rows, self.metric)
        return average_rows(distances, units[:, 0] >= 0, self.weights)


class LearningCurve:
    """Points (epoch, error). The latest are computed on first use, which keeps `fit` fast."""

    def __init__(self, points: np.ndarray | None = None) -> None:
        self._points = np.zeros((0, 2)) if points is None else points
        self._pending: tuple[np.ndarray, Any, ErrorSample] | None = None

    def extend(self, epochs: np.ndarray, snapshots: Any, sample: ErrorSample) -> "LearningCurve":
        """Return a copy with points for `snapshots`, taken `epochs` after the last point."""
        curve = LearningCurve(self.get_points())
        curve._pending = epochs + curve._points[-1:, 0].sum(), snapshots, sample
        return curve

    def get_points(self) -> np.ndarray:
        """Return shape (points, 2), with the errors in the scaled space."""
        if self._pending is not None:
            epochs, snapshots, sample = self._pending
            errors = [sample.compute_error(snapshot) for snapshot in np.asarray(snapshots)]
            self._points, self._pending = np.vstack([self._points, np.c_[epochs, errors]]), None
        return self._points

    def __reduce__(self) -> tuple[Any, ...]:
        return LearningCurve, (self.get_points(),)  # a copy holds no row of the data
