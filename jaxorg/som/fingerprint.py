"""Checksums by which `partial_fit` recognises rows that the map has already seen."""

import zlib
from typing import Any

import jax
import numpy as np

from jaxorg.backend import jit_for_platform
from jaxorg.som.chunk_map import map_chunks
from jaxorg.som.rows import SparseRows

MAX_UNCOMPILED_SIZE = 2**18


def compute_fingerprint(rows: Any) -> int:
    """Return a checksum of all scaled `rows` that does not depend on their order."""
    word_count = rows.dtype.itemsize // 4
    multipliers = _mix_bits(np.arange(1, 1 + rows.shape[1] * word_count, dtype=np.uint32)) | 1
    if isinstance(rows, SparseRows):
        checksums = []
        for chunk, row_indices, columns, values in rows.iterate_entries():
            words = _mix_bits(values.view(np.uint32).reshape(-1, word_count))
            terms = words * multipliers.reshape(-1, word_count)[columns]
            row_hashes = np.zeros(chunk.stop - chunk.start, np.uint32)
            np.add.at(row_hashes, row_indices, terms.sum(1, np.uint32))
            checksums.append(_mix_bits(row_hashes).sum())
    elif isinstance(rows, np.ndarray) and rows.size <= MAX_UNCOMPILED_SIZE:
        checksums = [_hash_rows(multipliers, np.ascontiguousarray(rows))]
    else:
        checksums = map_chunks(_hash_rows_compiled, multipliers, (rows,), rows.shape[1])
    return len(rows) << 32 | sum(map(int, checksums)) % 2**32


def compute_format_2_fingerprint(rows: Any) -> int:
    """Return the checksum that files of formats 1 and 2 hold: that of about 256 scaled rows."""
    return zlib.crc32(np.asarray(rows[:: max(1, len(rows) // 256)]).tobytes(), len(rows))


def _hash_rows(multipliers: Any, rows: np.ndarray | jax.Array) -> Any:
    """A row of zeros adds nothing, so neither padding nor sparse storage changes the result."""
    row_hashes = (_mix_bits(rows.view(np.uint32)) * multipliers).sum(1, np.uint32)
    return _mix_bits(row_hashes).sum(dtype=np.uint32)


_hash_rows_compiled = jit_for_platform()(_hash_rows)


def _mix_bits(words: Any) -> Any:
    words = (words ^ (words >> 16)) * np.uint32(0x85EBCA6B)
    return words ^ (words >> 13)
