"""Tables of settings or protocols, in which every column counts and may hold words."""

from typing import Any

import numpy as np
import pandas as pd

from jaxorg.files import PathLike
from jaxorg.io.tables import cells
from jaxorg.io.tables.formats import iterate_raw_tables
from jaxorg.io.tables.layout import format_default_name
from jaxorg.io.tables.options import Reading, Selection
from jaxorg.io.text import validate_input_file


def read_cells(
    path: PathLike, reading: Reading | None = None, index_name: str | None = None
) -> pd.DataFrame:
    """Return every column of a table, with each cell as a number if it is one, and else as text.

    Args:
        path: A file, as for `read_table`.
        reading: Settings that cannot be inferred from the file.
        index_name: A first column with this name, or without a name, becomes the index.

    Returns:
        The cells, with NaN for an empty one. A column of whole numbers has an integer type.

    Raises:
        InputError: The file is malformed or ambiguous. The message names the cause.
    """
    blocks = list(iterate_raw_tables(validate_input_file(path), reading or Reading(), Selection()))
    raw_table = blocks[-1]  # its decimal mark holds for all blocks

    def parse_cell(cell: Any) -> Any:
        if isinstance(cell, str):
            number = cells.parse_number(cell, raw_table.decimal)
            if np.isnan(number):
                return cell.strip() or np.nan
            cell = number / 100 if "%" in cell else number
        return (
            int(cell)
            if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53
            else cell
        )

    frame = pd.concat([block.frame for block in blocks]).map(parse_cell).infer_objects()
    # A separator at the end of each line leaves a column without a name or a value.
    frame = frame.loc[
        :, [n != format_default_name(i) or frame[n].notna().any() for i, n in enumerate(frame)]
    ]
    if index_name and (raw_table.has_unnamed_index or frame.columns[0] == index_name):
        frame = frame.set_index(frame.columns[0])
    return frame
