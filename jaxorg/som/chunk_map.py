"""Compiled functions applied to the chunks of a table, in bounded memory and on every core."""

from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np

from jaxorg.backend import (
    DeviceLike,
    get_profile,
    list_workers,
    map_batches,
    select_devices,
    use_device,
)
from jaxorg.engine import estimate_batch_work

MIN_CHUNK_ROWS = 4
"""So few rows, as in an online prediction, are not padded to the usual chunk."""


def map_chunks(
    function: Callable[..., Any],
    prototypes: np.ndarray,
    tables: tuple,
    width: int,
    device: DeviceLike = None,
) -> Iterator[Any]:
    """Yield `function(prototypes, *chunk)` for chunks of `tables`, padded with zeros.

    `width` is the number of elements that a row needs.
    """
    row_count = len(tables[0])
    if isinstance(tables[0], jax.Array):  # it was uploaded, so it fits
        with use_device(next(iter(tables[0].devices()))):
            outputs = function(prototypes, *tables)
        yield outputs
        return
    devices = select_devices(device, estimate_batch_work(prototypes.size, row_count))
    with use_device(devices[0]):
        max_rows = max(get_profile().max_transfer_size // width, 256)
    # Sizes are powers of two, so that tables of any length share a few compilations.
    size = min(2 ** max_rows.bit_length() // 2, 2 ** max(row_count // 8, 128).bit_length())
    size = MIN_CHUNK_ROWS if row_count <= MIN_CHUNK_ROWS else size

    def run_chunk(prototypes: Any, starts: np.ndarray) -> Any:
        chunk = slice(int(starts[0]), int(starts[0]) + size)
        return function(prototypes, *(pad_rows(table[chunk], size) for table in tables))

    starts = np.arange(0, row_count, size)[:, None]
    if len(starts) == 1:
        with use_device(devices[0]):
            outputs = run_chunk(prototypes, starts[0])
        yield outputs
        return
    for _, outputs in map_batches(run_chunk, prototypes, starts, 1, list_workers(devices)):
        yield outputs


def pad_rows(rows: np.ndarray, size: int) -> np.ndarray:
    """Return `rows` followed by rows of zeros, `size` in all."""
    if len(rows) == size:
        return rows
    padded = np.zeros((size, *rows.shape[1:]), rows.dtype)
    padded[: len(rows)] = rows
    return padded


def concatenate_chunks(chunks: Iterator[Any], row_count: int) -> list[np.ndarray]:
    """Return each array of the chunks' results concatenated, without the padding."""
    outputs, start = [], 0
    for arrays in chunks:
        outputs = outputs or [np.empty((row_count, *a.shape[1:]), a.dtype) for a in arrays]
        for output, array in zip(outputs, arrays, strict=True):
            output[start : start + len(array)] = np.asarray(array)[: row_count - start]
        start += len(arrays[0])
    return outputs
