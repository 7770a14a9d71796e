"""Read users' tables. pandas parses the file; this package decides what its cells mean."""

from collections.abc import Iterator, Sequence
from functools import partial

import pandas as pd

from jaxorg.errors import InputError
from jaxorg.files import PathLike
from jaxorg.io.tables.columns import ColumnSelector, ParsedTable
from jaxorg.io.tables.disk import DiskTable
from jaxorg.io.tables.formats import iterate_raw_tables
from jaxorg.io.tables.mixed import read_cells
from jaxorg.io.tables.options import Reading, Selection
from jaxorg.io.text import validate_input_file

__all__ = ["DiskTable", "ParsedTable", "Reading", "open_table", "read_cells", "read_table"]

MAX_LOADED_CELLS = 2**30


def read_table(
    path: PathLike,
    reading: Reading | None = None,
    label: str | None = None,
    columns: Sequence[str] = (),
    ignore: Sequence[str] = (),
) -> ParsedTable:
    """Return the numeric columns of a table of up to 2 GiB, with a note on every decision.

    Args:
        path: Delimited text, which may be compressed; an .xlsx workbook; or a Parquet, .npy,
            SOM_PAK, SOM Toolbox or ESOM data file.
        reading: Settings that cannot be inferred from the file.
        label: A column to return separately, as text.
        columns: The columns to use, in this order. By default, all that hold measurements.
        ignore: Columns to exclude.

    Returns:
        The measurements, any labels and weights, and the notes.

    Raises:
        InputError: The file is malformed or ambiguous. The message names the cause.
    """
    blocks, cell_count = [], 0
    for block in iterate_table(
        validate_input_file(path), reading, Selection(label, columns, ignore)
    ):
        blocks.append(block)
        if (cell_count := cell_count + block.numbers.size + block.others.size) > MAX_LOADED_CELLS:
            raise InputError(f"{path} has more than {MAX_LOADED_CELLS:,} cells.")
    if len(blocks) == 1:
        return blocks[0]
    numbers, others, kept = (
        pd.concat([getattr(block, name) for block in blocks])
        for name in ("numbers", "others", "kept")
    )
    labels = None if label is None else pd.concat([pd.Series(block.labels) for block in blocks])
    return ParsedTable(numbers, labels, blocks[-1].notes, others, None, kept)  # pyright: ignore


def open_table(
    path: PathLike,
    reading: Reading | None = None,
    label: str | None = None,
    columns: Sequence[str] = (),
    ignore: Sequence[str] = (),
    categorical: Sequence[str] = (),
) -> DiskTable:
    """Parse a table of any size in blocks, into a temporary file of 4 or 8 bytes for each cell.

    Args:
        path: A file, as for `read_table`.
        reading: Settings that cannot be inferred from the file.
        label: A column to return separately, as text.
        columns: The columns to use, in this order. By default, all that hold measurements.
        ignore: Columns to exclude.
        categorical: Further columns to use, as categories.

    Returns:
        The table, which `SOM`'s methods accept as `X`.
    """
    selection = Selection(label, columns, ignore, categorical)
    return DiskTable(partial(iterate_table, path, reading, selection))


def iterate_table(
    path: PathLike, reading: Reading | None, selection: Selection
) -> Iterator[ParsedTable]:
    """Yield consecutive blocks of rows. The first decides the layout and the default columns."""
    reading = reading or Reading()
    selector = ColumnSelector(reading, selection)
    return map(selector.parse_block, iterate_raw_tables(path, reading, selection))
