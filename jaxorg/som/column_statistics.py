"""Ranges and moments of columns, over the values that are present in rows of positive weight."""

from collections.abc import Callable
from typing import Any

import numpy as np

from jaxorg.som.rows import SparseRows, iterate_chunks, list_slices

CHUNK_SIZE = 2**16
"""Elements whose temporaries stay in the host's cache."""


def compute_ranges(rows: Any, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's minimum and maximum."""
    if isinstance(rows, SparseRows):
        matrix = rows.matrix if weights is None else rows.matrix[weights > 0]
        low, high = (e.toarray().ravel().astype(float) for e in (matrix.min(0), matrix.max(0)))
        return low, high
    low, high = np.full(rows.shape[1], np.inf), np.full(rows.shape[1], -np.inf)
    for chunk, values in iterate_chunks(rows):
        is_used = True if weights is None else weights[chunk, None] > 0
        low = np.fmin(low, np.fmin.reduce(values, 0, initial=np.inf, where=is_used))
        high = np.fmax(high, np.fmax.reduce(values, 0, initial=-np.inf, where=is_used))
    return low, high


def compute_moments(
    rows: Any, weights: np.ndarray | None, origin: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's mean and variance. The mean is summed about `origin`."""
    mean = origin + compute_means(rows, weights, origin, lambda offsets: offsets)
    return mean, compute_means(rows, weights, mean, np.square)


def compute_means(
    rows: Any, weights: np.ndarray | None, origin: np.ndarray, function: Callable
) -> np.ndarray:
    """Return each column's weighted mean of the elementwise `function(rows - origin)`."""
    total, count = np.zeros((2, rows.shape[1]))
    weights = np.broadcast_to(1.0, len(rows)) if weights is None else weights
    if isinstance(rows, SparseRows):
        for chunk, row_indices, columns, values in rows.iterate_entries():
            factors = weights[chunk][row_indices]
            total += np.bincount(columns, factors * function(values - origin[columns]), len(total))
            count += np.bincount(columns, factors, len(total))
        return (total + (weights.sum() - count) * function(-origin)) / weights.sum()
    for chunk, block in iterate_chunks(rows):
        for part in list_slices(*block.shape, max_size=CHUNK_SIZE):
            values, factors = function(block[part] - origin), np.array(weights[chunk][part])
            is_present = ~np.isnan(values) & (factors[:, None] > 0)
            total += factors @ np.where(is_present, values, 0)
            count += factors @ is_present
    return total / count
