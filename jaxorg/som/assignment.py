"""Rows assigned to the units of a map, in bounded memory and on every core."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxorg.backend import DeviceLike, get_profile, jit_for_platform, sum_segments
from jaxorg.parts import Masked, Metric, compute_dissimilarity, distance, find_nearest_units
from jaxorg.parts.metrics import apply_mask, get_values, mask_missing_values
from jaxorg.som import sparse_products
from jaxorg.som.chunk_map import concatenate_chunks, map_chunks
from jaxorg.som.custom_metric import identify_metric
from jaxorg.som.rows import ChunkedRows


class Assignment(NamedTuple):
    """Each row's nearest units and its distance from the first; −1 and NaN if it has no value."""

    units: np.ndarray
    distances: np.ndarray


class UnitSums(NamedTuple):
    """Weighted sums over each unit's rows: of 1, |x − w|², x, and the mask of present values."""

    hits: np.ndarray
    squares: np.ndarray
    values: np.ndarray
    counts: np.ndarray

    def compute_means(self, prototypes: np.ndarray, hides_rows: bool) -> np.ndarray:
        """Return each unit's mean row, or its prototype where it has no value.

        With `hides_rows`, a unit whose rows are all equal also gets its prototype.
        """
        with np.errstate(invalid="ignore"):
            means = np.where(self.counts > 0, self.values / self.counts, prototypes)
        # Σ |x − w|² exceeds n·|mean − w|² by the variance of the rows.
        offsets = abs(means - prototypes) + 4 * np.finfo(prototypes.dtype).eps * abs(means)
        is_varied = self.squares[:, 0] > (1 + 1e-5) * np.sum(self.counts * offsets**2, 1)
        return np.where(is_varied[:, None] | (not hides_rows), means, prototypes).astype(
            prototypes.dtype
        )

    def compute_variances(self, prototypes: np.ndarray) -> np.ndarray:
        """Return the mean squared distance of each unit's rows from their mean; 0 without rows."""
        offsets = self.compute_means(prototypes, hides_rows=False) - prototypes
        squares = self.squares[:, 0] - np.sum(self.counts * offsets**2, 1)
        return squares.clip(0) / np.where(self.hits[:, 0] > 0, self.hits[:, 0], 1)


def find_best_matching_units(
    prototypes: np.ndarray,
    rows: Any,
    metric: Metric,
    count: int = 1,
    device: DeviceLike = None,
    deviations: np.ndarray | None = None,
) -> Assignment:
    """Return the `count` nearest units to each row, by the features that are present.

    In the distance, a missing feature differs from the unit by its entry of `deviations`, if given.
    """
    if sparse_products.supports_products(rows, metric):
        units = sparse_products.find_sparse_units(prototypes, rows, metric, count, device)
        distances = sparse_products.compute_winner_distances(prototypes, rows, units[:, 0], metric)
        return Assignment(units, distances)
    assign = _bind_options(assign_chunk, prototypes, rows, metric, deviations, count=count)
    chunks = map_chunks(assign, prototypes, (rows,), rows.shape[1], device)
    return Assignment(*concatenate_chunks(chunks, len(rows)))


def compute_all_distances(
    prototypes: np.ndarray,
    rows: Any,
    metric: Metric,
    device: DeviceLike = None,
    deviations: np.ndarray | None = None,
) -> np.ndarray:
    """Return the distance from each row to each unit; see `find_best_matching_units`."""
    if sparse_products.supports_products(rows, metric):
        return sparse_products.compute_pair_distances(prototypes, rows, metric)
    measure = _bind_options(_measure_chunk, prototypes, rows, metric, deviations)
    chunks = map_chunks(measure, prototypes, (rows,), len(prototypes) + rows.shape[1], device)
    return concatenate_chunks(chunks, len(rows))[0]


def summarize_units(
    prototypes: np.ndarray, rows: Any, weights: np.ndarray | None, metric: Metric, is_masked: bool
) -> tuple[Assignment, UnitSums]:
    """Return each row's unit and distance, and the sums of each unit."""
    if weights is None and not isinstance(rows, jax.Array):
        weights = np.ones(len(rows), rows.dtype)  # the padding of the last chunk gets weight 0
    if sparse_products.supports_products(rows, metric):
        return _summarize_sparse_rows(prototypes, rows, weights, metric)
    metric, totals = identify_metric(metric, prototypes), np.zeros(())

    def summarize_chunk(prototypes: Any, chunk: Any, weights: Any) -> tuple[Any, ...]:
        # Two calls, so that training and prediction share the compiled search.
        units, distances = assign_chunk(prototypes, chunk, metric, 1, is_masked)
        return units, distances, _sum_unit_rows(prototypes, chunk, weights, units, is_masked)

    def iterate_assignments() -> Iterator[Any]:
        nonlocal totals
        for *assigned, sums in map_chunks(
            summarize_chunk, prototypes, (rows, weights), rows.shape[1]
        ):
            totals = totals + np.asarray(sums, float)
            yield assigned

    assignment = Assignment(*concatenate_chunks(iterate_assignments(), len(rows)))
    return assignment, UnitSums(*np.split(totals, [1, 2, 2 + rows.shape[1]], axis=1))


def average_rows(values: np.ndarray, is_included: np.ndarray, weights: Any = None) -> float:
    """Return the weighted mean of the included values, or NaN if there is none."""
    if weights is not None:
        values, weights = values * weights, weights.sum(where=is_included)
    count = np.count_nonzero(is_included) if weights is None else weights
    return float(values.sum(dtype=float, where=is_included) / count) if count else np.nan


def assign_chunk(
    prototypes: Any, rows: Any, metric: Metric, count: int, is_masked: bool, deviations: Any = None
) -> tuple[Any, Any]:
    """Return the nearest units and the first one's distance, for rows that fit on the device."""
    return _assign_rows(prototypes, rows, metric, count, is_masked, deviations)


def _bind_options(
    function: Any,
    prototypes: np.ndarray,
    rows: Any,
    metric: Metric,
    deviations: Any,
    **options: Any,
) -> Any:
    """Return `function` of the prototypes and a chunk, with masking if the rows need it."""
    options["metric"] = identify_metric(metric, prototypes)
    is_table_masked = None if isinstance(rows, ChunkedRows) else bool(np.isnan(rows.min()))
    # Angles are normalised over the features that are present, so they need no deviations.
    has_deviations = deviations is not None and metric not in ("cosine", "dot")

    def call_function(prototypes: Any, chunk: Any) -> Any:
        is_masked = bool(np.isnan(chunk.min())) if is_table_masked is None else is_table_masked
        offsets = np.asarray(deviations, chunk.dtype) if has_deviations and is_masked else None
        return function(prototypes, chunk, is_masked=is_masked, deviations=offsets, **options)

    return call_function


def _summarize_sparse_rows(
    prototypes: np.ndarray, rows: Any, weights: Any, metric: Metric
) -> tuple[Assignment, UnitSums]:
    assignment, unit_count = find_best_matching_units(prototypes, rows, metric), len(prototypes)
    winners, distances = assignment.units[:, 0], assignment.distances
    if metric != "euclidean":
        distances = sparse_products.compute_winner_distances(prototypes, rows, winners, "euclidean")
    hits = np.bincount(winners, weights, unit_count)[:, None]
    squares = np.bincount(winners, weights * distances**2, unit_count)[:, None]
    values = sparse_products.sum_rows_by_unit(rows, winners, weights, unit_count)
    return assignment, UnitSums(hits, squares, values, hits)


def _replace_empty_rows(values: Any, rows: Any, replacement: float) -> Any:
    if not isinstance(rows, Masked):
        return values
    return jnp.where(rows.present.any(1), values.T, replacement).T


def _measure_distance(metric: Metric, deviations: Any, weights: Any, x: Any) -> Any:
    if deviations is not None:
        x = jnp.where(x.present, x.values, weights + deviations)
    return distance(metric, weights, x)


@jit_for_platform("metric", "count", "is_masked")
def _assign_rows(
    prototypes: Any, rows: Any, metric: Metric, count: int, is_masked: bool, deviations: Any = None
) -> Any:
    rows = mask_missing_values(rows) if is_masked else rows
    units = find_nearest_units(prototypes, rows, count, metric)
    distances = _measure_distance(metric, deviations, prototypes[units[:, 0]], rows)
    return _replace_empty_rows(units, rows, -1), _replace_empty_rows(distances, rows, jnp.nan)


@jit_for_platform("metric", "is_masked")
def _measure_chunk(
    prototypes: Any, rows: Any, metric: Metric, is_masked: bool, deviations: Any
) -> Any:
    rows = mask_missing_values(rows) if is_masked else rows
    measure = partial(_measure_distance, metric, deviations, prototypes)
    distances = jax.lax.map(measure, rows, batch_size=get_profile().recheck_rows)
    return (_replace_empty_rows(distances, rows, jnp.nan),)


@jit_for_platform("is_masked")
def _sum_unit_rows(prototypes: Any, rows: Any, weights: Any, units: Any, is_masked: bool) -> Any:
    rows, winners = mask_missing_values(rows) if is_masked else rows, units[:, 0]
    squares = compute_dissimilarity("euclidean", prototypes[winners], rows)[:, None]
    ones = jnp.ones_like(squares)
    terms = [ones, squares, get_values(rows), apply_mask(ones, rows)]
    return sum_segments(terms, winners, len(prototypes), weights)
