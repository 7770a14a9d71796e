"""Locate the header and the first data row among the first rows of a table."""

import dataclasses
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from jaxorg.errors import InputError
from jaxorg.io.tables import cells
from jaxorg.io.tables.options import Reading, select_markers

SAMPLE_ROW_COUNT = 300
Rows = list[list[str]]


@dataclasses.dataclass(frozen=True)
class Layout:
    """The structure of a table.

    Attributes:
        header_names: One name per column; "" where the header has none.
        has_header: Whether a row holds the names.
        data_start: The index of the first data row.
        skipped_rows: The titles, units and other rows above the data, except the header.
    """

    header_names: list[str]
    has_header: bool
    data_start: int
    skipped_rows: Rows

    @property
    def names(self) -> list[str]:
        return [name or format_default_name(i) for i, name in enumerate(self.header_names)]

    @property
    def has_unnamed_index(self) -> bool:
        return self.has_header and not self.header_names[0]

    def format_notes(self, summary: str, decimal: str, empty_count: int, footer: int) -> list[str]:
        """Return `summary`, completed, and a note on each kind of skipped row."""
        summary += ", with decimal commas" * (decimal == ",")
        summary += ", without a header" * (not self.has_header)
        return [
            f"{summary}.",
            *(f"Skipped above the data: {' '.join(row).strip()[:80]}" for row in self.skipped_rows),
            *[f"Skipped {empty_count} empty lines."] * bool(empty_count),
            *[f"Skipped the last {footer} rows."] * bool(footer),
        ]


def format_default_name(index: int) -> str:
    """Return the name of a column that has none in the file."""
    return f"column {index + 1}"


def validate_names(names: Sequence[str]) -> None:
    """Raise an InputError if a column name is repeated."""
    if duplicates := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"Several columns are named {duplicates[0]!r}. Give each its own name.")


def find_modal_width(rows: Rows) -> int:
    """Return the most frequent number of cells in a row."""
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width], width))


def infer_layout(rows: Rows, reading: Reading, expected_names: Sequence[str]) -> Layout:
    """Return the layout of the non-empty `rows`.

    If several rows could be the header, one that holds all `expected_names` is chosen.
    """
    width, markers = find_modal_width(rows), select_markers(reading.missing)
    numeric_columns = [i for i in range(width) if _is_numeric_column(rows, i, markers)]
    if not numeric_columns:
        for index, row in enumerate(rows if expected_names else ()):  # a table of categories
            if set(expected_names) <= set(names := [cell.strip() for cell in row]):
                validate_names((layout := Layout(names, True, index + 1, rows[:index])).names)
                return layout
        raise InputError(
            "The table has no column of numbers. If it has, name its `separator` or `decimal` mark."
        )
    numeric_cells = [
        [row[i] for i in numeric_columns if i < len(row) and row[i].strip()] for row in rows
    ]
    data_start = next(
        (i for i, row in enumerate(rows) if _is_data_row(row, numeric_cells[i], width, markers)), 0
    )

    header_index = reading.header - 1 if reading.header else None
    if reading.header is None:
        candidates = [i for i in range(data_start) if numeric_cells[i]]
        header_index = _find_header(rows, candidates, data_start, width, expected_names)
        if header_index is None and _could_be_header(rows[data_start:], numeric_columns):
            if rows[data_start][0].strip():
                raise InputError(
                    f"The row that begins {', '.join(rows[data_start][:4])} could be data or column"
                    f" names. Pass `header={data_start + 1}` for names, or `header=0` for data."
                )
            header_index = data_start

    names = [""] * width
    if header_index is not None:
        below = range(header_index + 1, len(rows))
        if not below:
            raise InputError(f"The header is row {header_index + 1}, and no data follow it.")
        data_start = next(
            (i for i in below if not _is_annotation_row(rows[i], numeric_cells[i], markers)),
            below[0],
        )
        names = _align_names(rows[header_index], rows[data_start:], width)
    elif reading.header == 0:
        # Only titles are skipped: a malformed first data row must raise an error, not vanish.
        data_start = next((i for i in range(data_start) if _count_filled(rows[i]) > 1), data_start)
    skipped_rows = [row for i, row in enumerate(rows[:data_start]) if i != header_index]
    layout = Layout(names, header_index is not None, data_start, skipped_rows)
    validate_names(layout.names)
    return layout


def _count_filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _is_horizontal_rule(row: list[str]) -> bool:
    return not "".join(row).strip(" -=_")


def _is_units_row(row: list[str]) -> bool:
    symbols = [cell for cell in row if cell.strip() not in ("", "-", "1")]
    return sum(map(cells.is_unit, symbols)) > len(symbols) / 2


def _is_numeric_column(rows: Rows, index: int, markers: Collection[str]) -> bool:
    """Return whether most cells are numbers, not counting a few text cells above the first."""
    column = [row[index] for row in rows if index < len(row)]
    is_number = [cells.is_number(cell) for cell in column if not cells.is_missing(cell, markers)]
    body = is_number[is_number.index(True) :] if any(is_number) else []
    return sum(body) > len(body) / 2 and len(body) >= min(len(is_number) / 2, len(is_number) - 6)


def _is_annotation_row(row: list[str], numeric_cells: list[str], markers: Collection[str]) -> bool:
    """Return whether `row` is a rule, or has text and no number in the numeric columns."""
    values = [cell for cell in numeric_cells if not cells.is_missing(cell, markers)]
    return _is_horizontal_rule(row) or (bool(values) and not any(map(cells.is_number, values)))


def _is_data_row(
    row: list[str], numeric_cells: list[str], width: int, markers: Collection[str]
) -> bool:
    valid_count = sum(cells.is_number(c) or cells.is_missing(c, markers) for c in numeric_cells)
    return (
        len(row) > width / 2
        and valid_count > len(numeric_cells) / 2
        and not _is_annotation_row(row, numeric_cells, markers)
    )


def _find_header(
    rows: Rows, candidates: list[int], data_start: int, width: int, expected_names: Sequence[str]
) -> int | None:
    """Return the index of the fullest row among `candidates` that is not a title or units."""
    body = rows[data_start:]
    used_width = sum(any(i < len(row) and row[i].strip() for row in body) for i in range(width))

    def is_wide_enough(index: int) -> bool:
        row, filled_count = rows[index], _count_filled(rows[index])
        is_series_header = index == data_start - 1 and len(row) == width and not row[0].strip()
        return (
            len(row) >= width - 1
            and filled_count >= used_width / 2
            and (filled_count > 1 or used_width == 1 or is_series_header)
        )

    candidates = [i for i in candidates if is_wide_enough(i) and not _is_horizontal_rule(rows[i])]
    if not candidates:
        if data_start and _count_filled(rows[data_start - 1]) > max(2, used_width / 2):
            name_count = len(rows[data_start - 1])
            raise InputError(f"The header has {name_count} names, but the rows have {width} cells.")
        return None
    matches = [i for i in candidates if set(expected_names) <= set(map(str.strip, rows[i]))]
    if expected_names and matches:
        return matches[-1]

    candidates = [i for i in candidates if not (i - 1 in candidates and _is_units_row(rows[i]))]
    fill = {i: min(_count_filled(rows[i]), used_width) for i in candidates}
    fullest = [i for i in candidates if fill[i] == max(fill.values())]
    fullest = [i for i in fullest if len(rows[i]) <= width] or fullest
    if len(fullest) > 1 and used_width > 1:
        choices = " or ".join(
            f"`header={i + 1}` ({', '.join(rows[i][:2])}, …)" for i in fullest[:3]
        )
        raise InputError(f"Several rows could be the header. Pass {choices}.")
    return fullest[-1]


def _align_names(header: list[str], body: Rows, width: int) -> list[str]:
    """Return at least `width` names, each above its column."""
    names = [cell.strip() for cell in header]
    if names[0] == "#n" or (names[0] in ("#", "%") and len(names) == width + 1):
        del names[0]  # the comment prefix of SOM Toolbox, NumPy or MATLAB
    elif len(names) == width - 1 and any(row[width - 1 :] not in ([], [""]) for row in body):
        names.insert(0, "")  # R writes no name above its row names
    return names + [""] * (width - len(names))


def _could_be_header(rows: Rows, numeric_columns: list[int]) -> bool:
    """Return whether a first row of numbers looks like names: years, wavelengths, or 0, 1, 2."""
    indices = [i for i in numeric_columns if i < len(rows[0]) and rows[0][i].strip()]
    if any(not cells.is_number(rows[0][i]) and not cells.is_missing(rows[0][i]) for i in indices):
        return True
    if len(indices) < 2 or len(rows) < 3:
        return False
    values = np.array(
        [
            [cells.parse_number("".join(row[i : i + 1]).replace(",", "."), ".") for i in indices]
            for row in rows
        ]
    )
    values[np.isinf(values)] = np.nan
    first_row, body = values[0], values[1:]
    strides = np.diff(first_row)
    if not ((strides > 0).all() or (strides < 0).all()):
        return False
    is_consecutive = (strides == 1).all() and (first_row % 1 == 0).all()
    if is_consecutive and (len(first_row) > 2 or first_row[0] == 0):
        return True
    low, high = np.fmin.reduce(body), np.fmax.reduce(body)
    is_outlier = (first_row < 2 * low - high) | (first_row > 2 * high - low)
    return bool(is_outlier.mean() > 0.5 and len(body) > 4)
