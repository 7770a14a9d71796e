"""Tables that are read in chunks of rows, because they are on disk or too large when dense."""

from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

from jaxorg.models.competitive.initialisation import choose_sample_indices

Index = slice | np.ndarray

CHUNK_SIZE = 2**21
"""Elements that are read at once."""


class ChunkedRows:
    """A table of which `read(index)` returns the rows at a slice or at ascending indices."""

    def __init__(self, read: Callable[[Index], np.ndarray], row_count: int) -> None:
        first_row = read(slice(0, 1))
        self.read, self.shape, self.dtype = read, (row_count, first_row.shape[1]), first_row.dtype

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Index) -> np.ndarray:
        if isinstance(index, slice) and index.step not in (None, 1):
            index = np.arange(*index.indices(len(self)))
        return self.read(index)

    def map_chunks(self, function: Callable[[np.ndarray], np.ndarray]) -> "ChunkedRows":
        """Return the table with `function` applied to each chunk when it is read."""
        return ChunkedRows(lambda index: function(self.read(index)), len(self))


class SparseRows(ChunkedRows):
    """A CSR matrix of finite values without duplicate entries. Indexing returns dense rows."""

    def __init__(self, matrix: Any) -> None:
        self.matrix: Any = sparse.csr_array(matrix)
        self.shape, self.dtype = matrix.shape, matrix.dtype

    def read(self, index: Index) -> np.ndarray:  # pyright: ignore[reportIncompatibleVariableOverride]
        return self.matrix[index].toarray()

    def iterate_entries(self) -> Iterator[tuple[slice, np.ndarray, np.ndarray, np.ndarray]]:
        """Yield slices of rows, with each entry's row within the slice, column and value."""
        matrix = self.matrix
        for chunk in list_slices(len(self), max(1, matrix.nnz // len(self))):
            bounds = matrix.indptr[chunk.start : chunk.stop + 1]
            row_indices = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
            entries = slice(bounds[0], bounds[-1])
            yield chunk, row_indices, matrix.indices[entries], matrix.data[entries]


def list_slices(row_count: int, width: int, max_size: int = CHUNK_SIZE) -> list[slice]:
    """Return consecutive slices of rows of `width` elements, each with up to `max_size` in all."""
    length = max(1, max_size // width)
    return [slice(start, min(start + length, row_count)) for start in range(0, row_count, length)]


def iterate_chunks(rows: Any) -> Iterator[tuple[slice, np.ndarray]]:
    """Yield each slice of `rows`, with its dense rows."""
    for chunk in list_slices(*rows.shape):
        yield chunk, rows[chunk]


def choose_sample(row_count: int, weights: np.ndarray | None, max_count: int) -> np.ndarray:
    """Return the ascending indices of up to `max_count` rows of positive weight."""
    if weights is None:
        return choose_sample_indices(row_count, max_count)
    candidates = np.flatnonzero(weights[:row_count])
    return candidates[choose_sample_indices(len(candidates), max_count)]


def select_rows(rows: Any, indices: np.ndarray) -> Any:
    """Return the rows at `indices` in host memory. Sparse rows stay sparse."""
    if isinstance(rows, SparseRows):
        return SparseRows(rows.matrix[indices])
    return np.asarray(rows[indices])


def concatenate_rows(rows: Any, extra: np.ndarray) -> Any:
    """Return `rows` followed by the rows `extra`."""
    extra = extra.astype(rows.dtype)
    if isinstance(rows, SparseRows):
        return SparseRows(sparse.vstack([rows.matrix, sparse.csr_array(extra)], "csr"))
    if not isinstance(rows, ChunkedRows):
        return (jnp if isinstance(rows, jax.Array) else np).concatenate([rows, extra])

    def read_rows(index: Index) -> np.ndarray:
        if isinstance(index, slice):
            start, stop, _ = index.indices(len(rows) + len(extra))
            if stop <= len(rows):
                return rows[index]
            index = np.arange(start, stop)
        own, others = np.split(index, [np.searchsorted(index, len(rows))])
        return np.concatenate([*([rows[own]] if len(own) else []), extra[others - len(rows)]])

    return ChunkedRows(read_rows, len(rows) + len(extra))


def concatenate_columns(rows: Any, extra: np.ndarray) -> Any:
    """Return `rows` with the further columns `extra`."""
    extra = extra.astype(rows.dtype, copy=False)
    if isinstance(rows, SparseRows):
        return SparseRows(sparse.hstack([rows.matrix, sparse.csr_array(extra)], "csr"))
    if isinstance(rows, ChunkedRows):
        return ChunkedRows(lambda index: np.hstack([rows[index], extra[index]]), len(rows))
    return (jnp if isinstance(rows, jax.Array) else np).hstack([rows, extra])
