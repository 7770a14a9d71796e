"""Read memory-mapped arrays without keeping their pages resident."""

import mmap
from typing import Any

import numpy as np

MAX_SCATTERED_ROWS = 64
"""Rows read by index between two releases. The kernel can map megabytes around each."""


def find_shared_mapping(array: Any) -> mmap.mmap | None:
    """Return the file mapping behind `array`, or None if it has none or is copy-on-write."""
    while isinstance(array, np.ndarray):
        if isinstance(array, np.memmap) and isinstance(array.base, mmap.mmap):
            return None if array.mode == "c" else array.base
        array = array.base
    return None


def read_mapped_rows(array: np.ndarray, index: slice | np.ndarray) -> np.ndarray:
    """Return a copy of `array[index]`, and release the mapped pages, which the file still holds."""
    if isinstance(index, np.ndarray) and len(index) > MAX_SCATTERED_ROWS:
        batches = np.array_split(index, -(-len(index) // MAX_SCATTERED_ROWS))
        return np.concatenate([read_mapped_rows(array, batch) for batch in batches])
    rows, mapping = np.array(array[index], order="C"), find_shared_mapping(array)
    if mapping is not None and hasattr(mmap, "MADV_DONTNEED"):
        mapping.madvise(mmap.MADV_DONTNEED)
    return rows
