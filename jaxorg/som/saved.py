"""A fitted map as it stands in a file. It holds no row of the data."""

from typing import Any

import numpy as np

from jaxorg.engine import Module


class SavedSOM(Module):
    """The estimator's settings and fitted attributes; names and labels are lists."""

    settings: dict[str, Any]
    weights: np.ndarray
    offset: np.ndarray
    scale: np.ndarray
    unit: float
    hits: np.ndarray
    clusters: np.ndarray
    feature_names: list[Any] | None
    labels: list[Any] | None
    targets: np.ndarray | None
    progress: list[int]
    fingerprint: int | None
    notes: dict[str, Any]
    has_given_start: bool = False
    centroids: np.ndarray | None = None
    previous_rows: tuple[np.ndarray, np.ndarray] | None = None
    categories: list[tuple[int, list[Any]]] | None = None
    density_clusters: np.ndarray | None = None
    deviations: np.ndarray | None = None
    outlier_distance: float | None = None
    learning_curve: np.ndarray | None = None
    fingerprints: np.ndarray | None = None
    is_stream: bool = False
    reference_distances: np.ndarray | None = None
    supervision: dict[str, Any] | None = None
