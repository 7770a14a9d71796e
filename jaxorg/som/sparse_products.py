"""Winners, distances and sums of sparse rows, at a cost proportional to their stored values."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from jaxorg.backend import (
    DeviceLike,
    jit_for_platform,
    list_workers,
    map_batches,
    select_devices,
    use_device,
)
from jaxorg.engine import estimate_batch_work
from jaxorg.parts import Metric
from jaxorg.parts.sparse_search import (
    PRODUCT_METRICS,
    SparseBatch,
    build_score_table,
    filter_sparse_rows,
)
from jaxorg.som.chunk_map import concatenate_chunks, pad_rows
from jaxorg.som.rows import SparseRows, list_slices

BATCH_ROWS = 4096

_build_score_table = jit_for_platform("metric")(build_score_table)
_filter_sparse_rows = jit_for_platform("number", "metric")(filter_sparse_rows)


def supports_products(rows: Any, metric: Metric) -> bool:
    """Return whether `rows` are sparse, and `metric` follows from their products with weights."""
    return isinstance(rows, SparseRows) and metric in PRODUCT_METRICS


def find_sparse_units(
    prototypes: np.ndarray, rows: SparseRows, metric: Metric, count: int, device: DeviceLike
) -> np.ndarray:
    """Return the `count` nearest units to each row. float64 decides what the filter cannot."""
    units = _filter_units(prototypes, rows, metric, count, device)
    undecided = np.flatnonzero(units.min(1) < 0)
    if len(undecided):
        blocks = _iterate_pair_distances(prototypes, rows.matrix[undecided], metric)
        for chunk, distances in blocks:
            for rank in range(count):
                units[undecided[chunk], rank] = nearest = distances.argmin(1)
                distances[np.arange(len(nearest)), nearest] = np.inf
    return units


def _filter_units(
    prototypes: np.ndarray, rows: SparseRows, metric: Metric, count: int, device: DeviceLike
) -> np.ndarray:
    """Return the `count` nearest units to each row, with −1 where rounding could decide."""
    matrix, starts = rows.matrix, np.arange(0, len(rows), BATCH_ROWS)
    devices = select_devices(device, estimate_batch_work(len(prototypes), matrix.nnz))
    entry_counts = np.diff(matrix.indptr[np.append(starts, len(rows))])
    entry_capacity = 2 ** int(entry_counts.max()).bit_length()

    def filter_batch(table: Any, start: np.ndarray) -> tuple[np.ndarray]:
        bounds = matrix.indptr[start[0] : start[0] + BATCH_ROWS + 1]
        entries = slice(bounds[0], bounds[-1])
        offsets, lengths = (
            pad_rows(array.astype(np.int32), BATCH_ROWS)
            for array in (bounds[:-1] - bounds[0], np.diff(bounds))
        )
        order = np.argsort(lengths)
        columns = pad_rows(matrix.indices[entries].astype(np.int32, copy=False), entry_capacity)
        values = pad_rows(matrix.data[entries], entry_capacity)
        batch = SparseBatch(offsets[order], lengths[order], columns, values)
        return (np.asarray(_filter_sparse_rows(table, batch, count, metric))[np.argsort(order)],)

    with use_device(devices[0]):
        table = _build_score_table(prototypes, metric)
    batches = map_batches(filter_batch, table, starts[:, None], 1, list_workers(devices))
    return concatenate_chunks((units for _, units in batches), len(rows))[0]


def compute_winner_distances(
    prototypes: np.ndarray, rows: SparseRows, winners: np.ndarray, metric: Metric
) -> np.ndarray:
    """Return each row's distance from its winner."""
    products = np.empty(len(rows))
    for chunk, row_indices, columns, values in rows.iterate_entries():
        terms = values.astype(float) * prototypes[winners[chunk][row_indices], columns]
        products[chunk] = np.bincount(row_indices, terms, chunk.stop - chunk.start)
    unit_squares = _compute_unit_squares(prototypes)[winners]
    return _convert_products(products, _compute_row_squares(rows), unit_squares, metric)


def compute_pair_distances(prototypes: np.ndarray, rows: SparseRows, metric: Metric) -> np.ndarray:
    """Return the distance from each row to each unit."""
    distances = np.empty((len(rows), len(prototypes)), prototypes.dtype)
    for chunk, block in _iterate_pair_distances(prototypes, rows.matrix, metric):
        distances[chunk] = block
    return distances


def _iterate_pair_distances(
    prototypes: np.ndarray, matrix: Any, metric: Metric
) -> Iterator[tuple[slice, np.ndarray]]:
    """Yield slices of the rows of `matrix`, with their float64 distances to each unit."""
    is_used = np.bincount(matrix.indices, minlength=matrix.shape[1]) > 0
    factors = np.array(prototypes[:, is_used].T, float, order="C")
    unit_squares = _compute_unit_squares(prototypes)
    for chunk in list_slices(matrix.shape[0], len(prototypes)):
        block = matrix[chunk][:, is_used].astype(float)
        yield (
            chunk,
            _convert_products(
                block @ factors, block.power(2).sum(1)[:, None], unit_squares, metric
            ),
        )


def sum_rows_by_unit(
    rows: SparseRows, winners: np.ndarray, factors: np.ndarray, unit_count: int
) -> np.ndarray:
    """Return the sum of each unit's rows times their `factors`, in float64."""
    sums = np.zeros(unit_count * rows.shape[1])
    for chunk, row_indices, columns, values in rows.iterate_entries():
        cells = (winners[chunk].astype(np.intp) * rows.shape[1])[row_indices] + columns
        np.add.at(sums, cells, (values * factors[chunk][row_indices]).astype(float))
    return sums.reshape(unit_count, -1)


def _compute_row_squares(rows: SparseRows) -> np.ndarray:
    squares = np.empty(len(rows))
    for chunk, row_indices, _, values in rows.iterate_entries():
        squares[chunk] = np.bincount(row_indices, values.astype(float) ** 2, len(squares[chunk]))
    return squares


def _compute_unit_squares(prototypes: np.ndarray) -> np.ndarray:
    return np.einsum("uf,uf->u", prototypes, prototypes, dtype=float)


def _convert_products(products: Any, row_squares: Any, unit_squares: Any, metric: Metric) -> Any:
    """Return distances from x·w, |x|² and |w|². They are in float64, so little cancels."""
    if metric == "dot":
        return -products
    if metric == "cosine":
        norms = np.sqrt(row_squares * unit_squares)
        return np.maximum(1 - products / np.where(norms > 0, norms, 1), 0)
    return np.sqrt(np.maximum(row_squares - 2 * products + unit_squares, 0))
