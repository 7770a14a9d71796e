"""Read delimited text."""

import contextlib
import io
import re
import warnings
from collections.abc import Collection, Iterable, Iterator

import numpy as np
import pandas as pd

from jaxorg.errors import InputError
from jaxorg.io.tables import cells, separators
from jaxorg.io.tables.layout import SAMPLE_ROW_COUNT, Layout, infer_layout
from jaxorg.io.tables.options import Reading, Selection
from jaxorg.io.tables.raw import RawTable

_NO_DECIMAL_MARK = "\x01"
"""As pandas' `decimal`, it leaves every number that has a point or a comma as text."""


def parse_delimited(
    blocks: Iterable[tuple[str, bool]], reading: Reading, selection: Selection
) -> Iterator[RawTable]:
    """Parse each block of text, given with whether it is the last. The first sets the layout."""
    layout, separator, decimal = None, "", reading.decimal
    line_count = row_count = empty_count = 0
    for text, is_last in blocks:
        _reject_nul(text, line_count, reading.encoding)
        line_count += text.count("\n")
        if layout is None and (excel_hint := re.match(r'"?sep=(.)"?\n', text)):
            separator, text = excel_hint[1], text[excel_hint.end() :]
        lines, block_empty_count = _split_nonempty_lines(text)
        lines = lines[: max(0, len(lines) - reading.footer * is_last)]
        empty_count += block_empty_count
        if not lines:
            raise InputError(
                "The table is empty." if is_last else "The table has no rows for 16 MB."
            )
        if layout is None:
            option = reading.separator or separator
            separator = (
                separators.parse_separator(option)
                if option
                else separators.infer_separator(lines[:SAMPLE_ROW_COUNT])
            )
        lines, delimiter = separators.collapse_runs(lines, separator)
        sample = list(separators.split_lines(lines[:SAMPLE_ROW_COUNT], delimiter))
        if layout is None:
            layout = infer_layout(sample, reading, selection.expected_names)
            preamble, sample = sample[: layout.data_start], sample[layout.data_start :]
            # A quoted name can span several lines.
            lines = lines[sum(1 + "".join(row).count("\n") for row in preamble) :]
        frame, decimal = _parse_block(
            lines, sample, delimiter, decimal, layout, selection, row_count
        )
        frame.index = pd.RangeIndex(row_count, row_count := row_count + len(frame))
        separator_name = separators.SEPARATOR_NAMES.get(separator, repr(separator))
        summary = f"Read {row_count} rows, separated by {separator_name}"
        notes = layout.format_notes(summary, decimal or ".", empty_count, reading.footer)
        yield RawTable(frame, decimal or ".", notes, layout.has_unnamed_index, is_last=is_last)


def _reject_nul(text: str, line_count: int, encoding: str) -> None:
    if "\0" in text:
        line_number = line_count + text.count("\n", 0, text.index("\0")) + 1
        raise InputError(
            f"Line {line_number} holds a NUL character. Remove it or, if the file is not "
            f"{encoding} text, name its encoding with `encoding`, such as utf-16."
        )


def _parse_block(
    lines: list[str],
    sample: list[list[str]],
    separator: str,
    decimal: str | None,
    layout: Layout,
    selection: Selection,
    first_row: int,
) -> tuple[pd.DataFrame, str | None]:
    """Return the rows in `lines`, and the decimal mark, or None if no cell has decided it yet."""
    # pandas drops the surplus cells of its first rows, if they are empty.
    _validate_widths(enumerate(sample[:2], first_row), 0, len(layout.names), separator)
    prefer_point = separator != ";"
    non_numeric_names = selection.find_text_names(layout.names, with_kept=False)
    indices = {n: i for i, n in enumerate(layout.names) if n not in non_numeric_names}
    if decimal is None:
        columns = {name: {row[i] for row in sample if i < len(row)} for name, i in indices.items()}
        with contextlib.suppress(InputError):  # a later row can resolve the ambiguity
            decimal = cells.infer_decimal_mark(columns, prefer_point)
    text_names = selection.find_text_names(layout.names, with_kept=True)
    frame = _parse_rows(
        lines, separator, decimal or _NO_DECIMAL_MARK, layout.names, text_names, first_row
    )
    _reject_short_rows(frame, lines, separator, layout, first_row)
    if decimal is None:
        columns = {
            name: [str(cell) for cell in frame[name].dropna().unique()]
            for name in indices
            if frame[name].dtype.kind == "O"
        }
        decimal = cells.infer_decimal_mark(columns, prefer_point)
    return frame, decimal


def _split_nonempty_lines(text: str) -> tuple[list[str], int]:
    """Return the lines that have content, and the number of the others."""
    all_lines = text.rstrip("\n\x1a").split("\n")
    # A line with an unpaired quote begins or ends a multi-line cell.
    lines = [line + "\n" for line in all_lines if line.strip(' \t,;|"`') or line.count('"') % 2]
    return lines, len(all_lines) - len(lines)


def _parse_rows(
    lines: list[str],
    separator: str,
    decimal: str,
    names: list[str],
    text_names: Collection[str],
    first_row: int,
) -> pd.DataFrame:
    if not lines:
        raise InputError("The table has a header but no rows.")
    try:
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            return pd.read_csv(
                io.BytesIO("".join(lines).encode()),
                sep=separator,
                header=None,
                names=names,
                index_col=False,
                decimal=decimal,
                skipinitialspace=True,
                keep_default_na=False,
                na_values=[""],
                dtype=dict.fromkeys(text_names, str),
                low_memory=False,
            )
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        rows = enumerate(separators.split_lines(lines, separator), first_row)
        _validate_widths(rows, 0, len(names), separator)
        raise InputError(f"The table cannot be parsed; is a quote left open? {error}") from error


def _reject_short_rows(
    frame: pd.DataFrame, lines: list[str], separator: str, layout: Layout, first_row: int
) -> None:
    """Raise an InputError for a row that pandas padded, as any of its cells could be absent."""
    width = len(layout.names)
    while width > 1 and not layout.header_names[width - 1]:
        if np.any(frame[layout.names[width - 1]].notna()):
            break
        width -= 1  # trailing separators are optional
    indices = np.flatnonzero(frame[layout.names[width - 1]].isna()).tolist()
    if len(lines) == len(frame):
        # Without quotes, counting separators is enough, and much faster than splitting.
        indices = [i for i in indices if '"' in lines[i] or lines[i].count(separator) < width - 1]
        rows = zip(
            indices, separators.split_lines((lines[i] for i in indices), separator), strict=True
        )
    else:
        rows = enumerate(separators.split_lines(lines if indices else [], separator))
    _validate_widths(((first_row + i, row) for i, row in rows), width, len(layout.names), separator)


def _validate_widths(
    rows: Iterable[tuple[int, list[str]]], min_width: int, max_width: int, separator: str
) -> None:
    for index, row in rows:
        if min_width <= len(row) <= max_width:
            continue
        is_short = len(row) < min_width
        if separator == separators.WHITESPACE:
            advice = "Write NA for a missing value, and quote text that contains spaces."
        elif is_short:
            advice = "Write NA for a missing value, or pass `footer=N` for notes at the end."
        else:
            advice = "Quote text that contains the separator, or name the `separator`."
        if separator == "\t":
            advice += " If tabs are repeated for alignment, pass `separator='space'`."
        raise InputError(
            f"Data row {index + 1} has {len(row)} cells, but the table has "
            f"{min_width if is_short else max_width} columns. {advice}"
        )
