"""Everything that a fitted map knows."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from jaxorg.backend import DeviceLike
from jaxorg.parts import Sheet
from jaxorg.som.assignment import Assignment, UnitSums, find_best_matching_units
from jaxorg.som.learning_curve import LearningCurve
from jaxorg.som.residuals import Residuals
from jaxorg.som.scaling import Scaler
from jaxorg.som.schema import Schema


class Progress(NamedTuple):
    """The seed, the steps taken, and the steps and epochs that the schedules span."""

    seed: int
    step: int
    horizon: int
    epochs: int


@dataclasses.dataclass
class FittedState:
    """The state of a fitted `SOM`. Arrays over units have the sheet's shape, or one row for each.

    Attributes:
        settings: The estimator's parameters when it was trained.
        sheet: The lattice.
        schema: From the table's columns to features.
        scaler: From the data's units to the space of training.
        weights: (rows, columns, features), in the data's units.
        hits: The weight of the training rows on each unit.
        unit_rows: The sums of each unit's scaled rows or, in a loaded map, their centroids.
        progress: Where `partial_fit` continues.
        labels, targets: Each unit's commonest label and mean target.
        clusters, density_clusters: The clusters that the settings ask for, and the modes of the
            rows' density, once they have been computed.
        row_weight: The weight that is worth one independent row: Σw² / Σw.
        residuals: How far the training rows lie from their units; None if that is unknown.
        learning_curve: The quantisation error by epoch.
        fingerprints: Those of all tables that `hits` counts, the latest last.
        format_2_fingerprint: That of the latest table, in a map from an earlier format.
        is_stream: Whether `partial_fit` began the map, and chooses the epochs for each new chunk.
        previous_rows: The centroids and hits from before the latest table, in a stream of chunks.
        notes: What a command stores with the map.
    """

    settings: dict[str, Any]
    sheet: Sheet
    schema: Schema
    scaler: Scaler
    weights: np.ndarray
    hits: np.ndarray
    unit_rows: UnitSums | np.ndarray
    progress: Progress
    labels: np.ndarray | None = None
    targets: np.ndarray | None = None
    clusters: np.ndarray | None = None
    density_clusters: np.ndarray | None = None
    row_weight: float = 1.0
    residuals: Residuals | None = None
    learning_curve: LearningCurve = dataclasses.field(default_factory=LearningCurve)
    fingerprints: tuple[int, ...] = ()
    format_2_fingerprint: int | None = None
    is_stream: bool = False
    previous_rows: tuple[np.ndarray, np.ndarray] | None = None
    notes: dict[str, Any] = dataclasses.field(default_factory=dict)

    @property
    def metric(self) -> Any:
        return self.settings["metric"]

    @property
    def prototypes(self) -> np.ndarray:
        """The scaled weights, with one row for each unit."""
        return self.scaler.transform(self.weights.reshape(self.sheet.units, -1))

    def compute_centroids(self, hides_rows: bool = True) -> np.ndarray:
        """Return the scaled mean of each unit's rows; by default none that equals a row."""
        if isinstance(self.unit_rows, UnitSums):
            return self.unit_rows.compute_means(self.prototypes, hides_rows)
        return self.unit_rows

    def compute_sums(self) -> UnitSums:
        """Return the sums of each unit's scaled rows; in a loaded map, those of its centroids."""
        if isinstance(self.unit_rows, UnitSums):
            return self.unit_rows
        hits = self.hits.reshape(-1, 1)
        return UnitSums(hits, np.zeros_like(hits), hits * self.unit_rows, hits)

    def compute_variances(self) -> np.ndarray:
        """Return the scaled variance of each unit's rows, or zeros in a loaded map."""
        if isinstance(self.unit_rows, UnitSums):
            return self.unit_rows.compute_variances(self.prototypes)
        return np.zeros(self.sheet.units)

    @property
    def deviations(self) -> np.ndarray | None:
        """What each missing feature contributes to a distance; see `Residuals`."""
        return None if self.residuals is None else self.residuals.deviations

    def assign_rows(self, rows: Any, count: int = 1, device: DeviceLike = None) -> Assignment:
        """Return the `count` nearest units to scaled `rows`, and the distances that users see."""
        units, distances = find_best_matching_units(
            self.prototypes, rows, self.metric, count, device, self.deviations
        )
        return Assignment(units, np.multiply(distances, self.scaler.unit, dtype=float))


class StateAttribute:
    """Exposes a field of the estimator's `FittedState` as a fitted attribute."""

    def __init__(self, field: str) -> None:
        self.field = field

    def __get__(self, estimator: Any, owner: type | None = None) -> Any:
        return getattr(estimator._state, self.field)

    def __set__(self, estimator: Any, value: Any) -> None:
        setattr(estimator._state, self.field, value)
