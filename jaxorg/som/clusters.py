"""Clusters of units: those that the density of the rows separates, or a given number."""

import numbers
from typing import Any

import numpy as np
from sklearn.cluster import KMeans

from jaxorg.errors import InputError
from jaxorg.som.density_clusters import find_density_clusters
from jaxorg.som.labels import find_nearest_known
from jaxorg.som.state import FittedState
from jaxorg.validation import validate_integer

DEFAULT_MIN_CLUSTER_SIZE = 0.02


def find_clusters(state: FittedState, number: int | None = None) -> np.ndarray:
    """Return a cluster for each unit, the largest first. By default the settings give `number`."""
    if not state.hits.any():
        raise InputError("The map has seen no rows, so it has no clusters.")
    if number is not None:
        return _find_given_number(state, validate_integer("The number of clusters", number))
    if state.clusters is None:
        number = state.settings["n_clusters"]
        state.clusters = _find_given_number(state, number) if number else find_modes(state)
    return state.clusters.copy()


def find_modes(state: FittedState) -> np.ndarray:
    """Return the clusters that valleys of the rows' density separate."""
    if state.density_clusters is None:
        hits = state.hits.ravel()
        is_occupied = hits > 0
        centroids, variances = state.compute_centroids(hides_rows=False), state.compute_variances()
        if state.metric == "cosine":
            centroids, variances = _normalize_rows(centroids), np.zeros_like(variances)
        min_size = _count_min_rows(state, DEFAULT_MIN_CLUSTER_SIZE)
        counts = hits[is_occupied] / state.row_weight
        groups = find_density_clusters(
            centroids[is_occupied], variances[is_occupied], counts, min_size / state.row_weight
        )
        state.density_clusters = _label_all_units(state, groups)
    return state.density_clusters.copy()


def validate_cluster_settings(settings: dict[str, Any]) -> None:
    """Raise `InputError` if `n_clusters` or `min_cluster_size` is invalid."""
    if settings["n_clusters"] is not None:
        validate_integer("The number of clusters", settings["n_clusters"])
    size = settings["min_cluster_size"]
    is_number = isinstance(size, numbers.Real) and not isinstance(size, bool)
    if size is not None and not (is_number and 0 <= float(size) < np.inf):
        raise InputError(
            f"`min_cluster_size` is {size!r}; it must be a number of rows or, below 1, a fraction."
        )


def _count_min_rows(state: FittedState, default: float) -> float:
    size = state.settings["min_cluster_size"]
    size = default if size is None else size
    return size * state.hits.sum() if size < 1 else size


def _find_given_number(state: FittedState, number: int) -> np.ndarray:
    """Return the density's modes if there are `number` of them, and else clusters by k-means."""
    if (modes := find_modes(state)).max() + 1 == number:
        return modes
    is_occupied, min_size = state.hits.ravel() > 0, _count_min_rows(state, 0)
    hits, centroids = state.hits.ravel()[is_occupied], state.compute_centroids()[is_occupied]
    centroids = _normalize_rows(centroids) if state.metric == "cosine" else centroids.astype(float)
    if number > len(hits):
        raise InputError(f"Only {len(hits)} units hold rows, so there cannot be {number} clusters.")
    is_fitted = np.ones(len(hits), bool)
    while is_fitted.sum() >= number and number * min_size <= hits.sum():
        model = KMeans(number, n_init=10, random_state=0)  # pyright: ignore[reportArgumentType]
        groups: Any = model.fit(centroids[is_fitted], None, hits[is_fitted]).predict(centroids)
        sizes = np.bincount(groups, hits, number)
        if sizes.min() >= min_size:
            return _label_all_units(state, groups)
        # The units of the smallest cluster no longer attract a centre, and join the nearest.
        is_excluded = is_fitted & (groups == sizes.argmin())
        if not is_excluded.any():
            break
        is_fitted &= ~is_excluded
    raise InputError(
        f"No {number} clusters of at least {min_size:g} rows were found. Ask for fewer, or lower "
        "`min_cluster_size`."
    )


def _normalize_rows(rows: np.ndarray) -> np.ndarray:
    norms = np.linalg.norm(rows.astype(float), axis=1, keepdims=True)
    return rows / np.where(norms > 0, norms, 1)


def _label_all_units(state: FittedState, groups: np.ndarray) -> np.ndarray:
    """Number the occupied units' `groups` by size, and give an empty unit that of the nearest."""
    hits = state.hits.ravel()
    groups = np.unique(groups, return_inverse=True)[1]
    ranks = np.argsort(np.argsort(-np.bincount(groups, hits[hits > 0]), kind="stable"))
    clusters = np.zeros(len(hits), int)
    clusters[hits > 0] = ranks[groups]
    if clusters.any():
        clusters = clusters[find_nearest_known(state.prototypes, hits > 0, state.metric)]
    return clusters.reshape(state.sheet.shape)
