"""Read Parquet files and NumPy arrays in blocks of rows."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from jaxorg.errors import InputError
from jaxorg.io.mapped import read_mapped_rows
from jaxorg.io.tables.layout import format_default_name, validate_names
from jaxorg.io.tables.options import Selection
from jaxorg.io.tables.raw import RawTable
from jaxorg.io.tables.text_blocks import mark_last

BLOCK_CELLS = 2**22


def iterate_parquet(path: Path, selection: Selection) -> Iterator[RawTable]:
    """Yield the blocks of a Parquet file."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    def convert_column(column: Any, is_text: bool) -> Any:
        if pa.types.is_nested(column.type):
            return pd.Series(["(nested values)"] * len(column))
        return (column.cast(pa.string()) if is_text else column).to_pandas()

    try:
        with path.open("rb") as source:
            file = pq.ParquetFile(source, buffer_size=2**20, pre_buffer=False)
            # pandas stores an unnamed index under such a name.
            names = [n for n in file.schema_arrow.names if not re.match(r"__index_level_\d+__", n)]
            validate_names(names)
            text_names = selection.find_text_names(names, with_kept=True)
            batches = file.iter_batches(max(1, BLOCK_CELLS // max(len(names), 1)), columns=names)
            frames = (
                pd.DataFrame({n: convert_column(b[n], n in text_names) for n in names})
                for b in batches
            )
            yield from _number_blocks(frames, "Parquet")
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"The Parquet file {path} cannot be read: {error}") from error


def iterate_npy(path: Path) -> Iterator[RawTable]:
    """Yield the blocks of a two-dimensional array in a .npy file."""
    try:
        array = np.load(path, mmap_mode="r", allow_pickle=False)
    except (ValueError, EOFError) as error:
        raise InputError(f"The NumPy file {path} cannot be read: {error}") from error
    if array.ndim != 2 or array.dtype.kind not in "biuf" or not array.size:
        raise InputError(
            f"The NumPy file {path} holds {array.dtype} of shape {array.shape}, not real numbers "
            "of shape (rows, columns)."
        )
    names = pd.Index([format_default_name(i) for i in range(array.shape[1])])
    length, dtype = max(1, BLOCK_CELLS // len(names)), np.result_type(array.dtype, np.float32)
    blocks = (read_mapped_rows(array, slice(i, i + length)) for i in range(0, len(array), length))
    return _number_blocks((pd.DataFrame(b.astype(dtype), columns=names) for b in blocks), "NumPy")


def _number_blocks(frames: Iterable[pd.DataFrame], format_name: str) -> Iterator[RawTable]:
    row_count = 0
    for frame, is_last in mark_last(frame for frame in frames if len(frame)):
        frame.index = pd.RangeIndex(row_count, row_count := row_count + len(frame))
        notes = [f"Read {row_count} rows in {format_name} format."]
        yield RawTable(frame, ".", notes, is_last=is_last)
    if not row_count:
        raise InputError("The table is empty.")
