"""Read an .xlsx workbook. Numeric cells keep their stored values; only text cells are parsed."""

import warnings
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from jaxorg.errors import InputError, suggest_alternatives
from jaxorg.io.tables import cells
from jaxorg.io.tables.layout import SAMPLE_ROW_COUNT, infer_layout
from jaxorg.io.tables.options import Reading, Selection
from jaxorg.io.tables.raw import RawTable
from jaxorg.io.text import MAX_FILE_BYTES


def read_workbook(path: Path, reading: Reading, selection: Selection) -> RawTable:
    """Read the sheet `reading.sheet`, or else the only sheet that contains numbers."""
    sheets = _load_sheets(path)
    sheet_name = _select_sheet(path, sheets, reading.sheet)
    all_rows = sheets[sheet_name].map(_convert_cell, na_action="ignore").to_numpy(object)
    rows = all_rows[pd.notna(all_rows).any(axis=1)]
    empty_count = len(all_rows) - len(rows)
    rows = rows[: max(0, len(rows) - reading.footer)]
    if not len(rows):
        raise InputError(f"Sheet {sheet_name!r} of {path} is empty.")

    sample = [list(map(_format_cell, row)) for row in rows[:SAMPLE_ROW_COUNT]]
    layout = infer_layout(sample, reading, selection.expected_names)
    frame = pd.DataFrame(rows[layout.data_start :], columns=pd.Index(layout.names), dtype=object)
    non_numeric_names = selection.find_text_names(layout.names, with_kept=False)
    for name in non_numeric_names:
        frame[name] = frame[name].map(_format_cell)
    text_cells = {
        name: dict.fromkeys(cell for cell in frame[name] if isinstance(cell, str))
        for name in layout.names
        if name not in non_numeric_names
    }
    decimal = reading.decimal or cells.infer_decimal_mark(text_cells, prefer_point=False) or "."
    summary = f"Read {len(frame)} rows from sheet {sheet_name!r}"
    notes = layout.format_notes(summary, decimal, empty_count, reading.footer)
    return RawTable(frame.infer_objects(), decimal, notes, layout.has_unnamed_index)


def _load_sheets(path: Path) -> dict[Any, pd.DataFrame]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
                raise InputError(f"{path} unpacks to more than {MAX_FILE_BYTES // 2**30} GiB.")
        with warnings.catch_warnings(action="ignore"):  # openpyxl warns about unsupported styles
            return pd.read_excel(
                path, None, header=None, dtype=object, na_filter=False, engine="openpyxl"
            )
    except (zipfile.BadZipFile, zlib.error, KeyError, SyntaxError) as error:
        raise InputError(f"{path} is not an .xlsx workbook, or it is damaged.") from error


def _select_sheet(path: Path, sheets: dict[str, pd.DataFrame], requested: str | None) -> str:
    if requested is not None:
        if requested not in sheets:
            raise InputError(
                f"{path} has no `sheet={requested!r}`. {suggest_alternatives(requested, sheets)}"
            )
        return requested
    names = [
        name
        for name, sheet in sheets.items()
        if any(cells.is_number(str(cell)) for cell in sheet.to_numpy().flat)
    ]
    if not names:
        raise InputError(f"{path} has no sheet that contains numbers.")
    if len(names) > 1:
        listed = ", ".join(map(repr, names))
        raise InputError(f"{path} has numbers in the sheets {listed}. Choose one with `sheet`.")
    return names[0]


def _convert_cell(cell: Any) -> Any:
    """Return a number unchanged, NaN for a blank cell, and anything else as text."""
    return cell if type(cell) in (int, float) else str(cell).strip() or np.nan


def _format_cell(cell: Any) -> str:
    return "" if pd.isna(cell) else str(cell).removesuffix(".0" * isinstance(cell, float))
