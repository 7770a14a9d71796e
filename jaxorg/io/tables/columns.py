"""Select a table's measurement columns, and convert their cells to numbers."""

import dataclasses
import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from jaxorg.errors import InputError, suggest_alternatives
from jaxorg.io.tables import cells
from jaxorg.io.tables.identifiers import classify_identifier
from jaxorg.io.tables.missing_codes import check_missing_codes
from jaxorg.io.tables.options import Reading, Selection, parse_missing_option, select_markers
from jaxorg.io.tables.raw import RawTable

_TOTAL = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)
_EMPTY = "it is empty"
_SWAP_MARKS = str.maketrans(".,", ",.")


@dataclasses.dataclass(frozen=True)
class ParsedTable:
    """The result of `read_table`, or one block of a table's rows.

    Attributes:
        numbers: The measurements, with NaN for a missing value. Categorical columns are text.
        labels: The label column as text, if there is one.
        notes: Every decision made in reading the file, for the user.
        others: The excluded columns.
        weights: One sample weight per row, if the file has them.
        kept: The columns that were asked for as they are written.
        is_last: Whether no further block follows. Each block's notes cover the earlier ones too.
    """

    numbers: pd.DataFrame
    labels: pd.Series | None
    notes: list[str]
    others: pd.DataFrame
    weights: np.ndarray | None
    kept: pd.DataFrame
    is_last: bool = True


class ColumnSelector:
    """Converts the blocks of one table. The first decides which columns are used by default."""

    def __init__(self, reading: Reading, selection: Selection) -> None:
        self.reading, self.selection = reading, selection
        self.used_names: list[str] = []
        self.exclusions: dict[str, str] = {}
        self.missing_counts, self.row_counts = Counter(), Counter()
        self.code_notes: list[str] = []

    def parse_block(self, raw_table: RawTable) -> ParsedTable:
        """Return the features, labels and kept columns of the next block."""
        selection, missing = self.selection, self.reading.missing
        label = raw_table.label if selection.label is None else selection.label
        frame = raw_table.frame.rename(columns=selection.match_letter_case(list(raw_table.frame)))
        self._validate_names(frame, label)
        if raw_table.is_last:
            _reject_total_row(frame)
        columns = self._parse_columns(frame, raw_table, label)
        table = pd.DataFrame(columns, frame.index)
        numbers = {n: values for n, values in columns.items() if n not in selection.categorical}
        code_notes = check_missing_codes(numbers, self.reading.real)
        if not raw_table.is_last or frame.index[0]:
            code_notes = [
                f"In data rows {frame.index[0] + 1} to {frame.index[-1] + 1}: {n}"
                for n in code_notes
            ]
        self.code_notes = self.code_notes or code_notes
        self.row_counts["empty"] += int(table.isna().to_numpy().all(1).sum())
        labels = None
        if label is not None:
            labels = _parse_labels(frame[label], select_markers(missing, label))
            self.row_counts.update(unlabelled=labels.isna().sum(), na=(labels == "NA").sum())
        others, kept = frame.filter(list(self.exclusions)), frame.filter(selection.kept_names)
        notes = [*raw_table.notes, *self._format_notes()]
        return ParsedTable(table, labels, notes, others, raw_table.weights, kept, raw_table.is_last)

    def _validate_names(self, frame: pd.DataFrame, label: str | None) -> None:
        selection = self.selection
        scopes = [parse_missing_option(option)[0] for option in self.reading.missing]
        names = [
            *selection.expected_names,
            *selection.ignore,
            *selection.kept_names,
            label,
            *scopes,
        ]
        for name in names:
            if name is not None and name not in frame:
                raise InputError(
                    f"The table has no column {name!r}. {suggest_alternatives(name, frame)}"
                )

    def _parse_columns(self, frame: Any, raw_table: RawTable, label: str | None) -> dict[str, Any]:
        selection, is_first = self.selection, not self.used_names
        names = self.used_names or list(dict.fromkeys(selection.expected_names))
        if is_first and not selection.columns:
            names = [name for name in frame if name != label or name in selection.categorical]
        is_required = not is_first or bool(selection.columns)
        columns = {}
        for name in names:
            values = self._parse_column(frame[name], raw_table, is_required)
            if isinstance(values, str):
                self.exclusions[name] = values
            else:
                columns[name] = values
        if is_first and selection.columns:
            unselected = [name for name in frame if name not in columns and name != label]
            self.exclusions = dict.fromkeys(unselected, "it was not requested") | self.exclusions
        if not columns:
            reasons = "; ".join(f"{name}: {reason}" for name, reason in self.exclusions.items())
            raise InputError(f"No column of measurements is left ({reasons}).")
        for name in [] if is_first else [n for n, why in self.exclusions.items() if why == _EMPTY]:
            if not isinstance(self._parse_column(frame[name], raw_table, False), str):
                raise InputError(
                    f"Column {name!r} is empty in the first {frame.index[0]} rows, from which the "
                    "columns were chosen, but has numbers later. Name it in `columns` or `ignore`."
                )
        self.used_names = list(columns)
        return columns

    def _parse_column(self, column: Any, raw_table: RawTable, is_required: bool) -> Any:
        """Return the column's values, or the reason for which it is left out."""
        name, selection = column.name, self.selection
        markers = select_markers(self.reading.missing, name)
        if name in selection.ignore:
            return "it is named in `ignore`"
        if name in selection.categorical:
            return _parse_categories(column, markers, self.missing_counts)
        if name == selection.identifier and not is_required:
            return "it identifies the rows"
        unmasked, counts = _parse_numbers(column, raw_table.decimal, markers, is_required)
        if unmasked is None:
            return _describe_text_column(column)
        values = _mask_codes(name, unmasked, markers, raw_table.decimal, counts)
        if not is_required and (
            reason := _find_exclusion_reason(name, values, unmasked, raw_table)
        ):
            return reason
        _reject_infinity(name, values, column.index[0])
        self.missing_counts += counts
        return values

    def _format_notes(self) -> list[str]:
        missing = ", ".join(f"{n} × {marker}" for marker, n in (+self.missing_counts).items())
        templates = {
            "empty": "{} rows have no value in these columns; their unit is -1.",
            "unlabelled": "{} rows have no label.",
            "na": "Kept the label NA in {} rows. If it means no label, pass `missing=['NA']`.",
        }
        return [
            f"Columns used: {', '.join(self.used_names)}.",
            *(f"Left out {name}: {reason}." for name, reason in self.exclusions.items()),
            f"Taken as missing: {missing or 'nothing'}.",
            *self.code_notes,
            *(text.format(n) for key, text in templates.items() if (n := self.row_counts[key])),
        ]


def _reject_total_row(frame: pd.DataFrame) -> None:
    if len(frame) > 2 and any(
        _TOTAL.fullmatch(str(cell).strip()) and (frame[name] == cell).sum() == 1
        for name, cell in frame.iloc[-1].items()
    ):
        raise InputError("The last row looks like a total. Pass `footer=1` to leave it out.")


def _reject_infinity(name: str, values: np.ndarray, first_row: int) -> None:
    if np.isinf(values).any():
        index = np.isinf(values).argmax()
        raise InputError(
            f"Column {name!r} is infinite in data row {first_row + index + 1}. Correct it, or pass "
            f"`missing=['{values[index]}']`."
        )


def _parse_numbers(
    column: Any, decimal: str, markers: Sequence[str], is_required: bool
) -> tuple[np.ndarray | None, Counter]:
    """Return the values, or None for a text column, and the count of each missing-value marker."""
    missing_counts = Counter({"empty cell": int(column.isna().sum())})
    if column.dtype.kind in "iuf":
        return column.to_numpy(np.float32 if column.dtype == np.float32 else float), missing_counts

    # Each distinct cell is parsed once.
    codes, distinct_cells = column.factorize()
    distinct_cells = distinct_cells.to_numpy(object)
    counts = np.bincount(codes[codes >= 0], minlength=len(distinct_cells))
    texts = list(map(str, distinct_cells))
    values = _parse_plain_numbers(texts, decimal)
    is_typed = np.array([type(cell) in (int, float) for cell in distinct_cells], bool)
    values[is_typed] = distinct_cells[is_typed]
    unparsed_indices, invalid_indices, invalid_count = np.flatnonzero(np.isnan(values)), [], 0
    for index in unparsed_indices:
        if cells.is_missing(texts[index], markers):
            missing_counts[texts[index].strip() or "empty cell"] += int(counts[index])
            continue
        values[index] = cells.parse_number(texts[index], decimal)
        if np.isnan(values[index]):
            invalid_indices.append(index)
            invalid_count += counts[index]
            if invalid_count > len(column) / 2:
                break  # the column is mostly text, whatever its other cells hold

    if invalid_indices:
        invalid_text = texts[invalid_indices[0]]
        is_mostly_text = counts[~np.isnan(values)].sum() < invalid_count
        if is_mostly_text and not is_required and not cells.is_number(invalid_text):
            return None, missing_counts
        row = column.index[np.argmax(codes == invalid_indices[0])]
        raise InputError(
            f"Column {column.name!r} holds {invalid_text!r} in data row "
            f"{row + 1}, which is not a number with the decimal "
            f"mark '{decimal}'. Correct it, or pass `missing=[{invalid_text!r}]`, "
            f"`ignore=[{column.name!r}]`, `decimal` or, for notes at the end, `footer`."
        )
    if len(unparsed_indices):
        symbols = cells.find_symbols(texts[i] for i in np.flatnonzero(np.nan_to_num(values)))
        if len(symbols) > 1:
            listed = " and ".join(sorted(symbol or "plain numbers" for symbol in symbols))
            raise InputError(
                f"Column {column.name!r} mixes {listed}. Use one unit, or name it in `ignore`."
            )
    return np.append(values, np.nan)[codes], missing_counts


def _parse_plain_numbers(texts: list[str], decimal: str) -> np.ndarray:
    """Parse, in one pandas call, the numbers that have no symbol or thousands mark."""
    if decimal == ",":
        texts = [text.translate(_SWAP_MARKS) for text in texts]
    return np.array(pd.to_numeric(np.array(texts, object), errors="coerce"), float)


def _mask_codes(
    name: str, values: np.ndarray, markers: Sequence[str], decimal: str, missing_counts: Counter
) -> np.ndarray:
    """Return `values` with NaN for each numeric marker, and add these to `missing_counts`."""
    for marker in markers:
        # A marker is written either as in the file or, with a point, as in an error message.
        code = cells.parse_number(marker, decimal if "," in marker else ".")
        is_code = values == (cells.parse_number(marker, ",") if np.isnan(code) else code)
        missing_counts[f"{marker} in {name}"] += int(is_code.sum())
        values = np.where(is_code, np.nan, values)
    return values


def _find_exclusion_reason(
    name: str, values: np.ndarray, unmasked: np.ndarray, raw_table: RawTable
) -> str | None:
    if np.isnan(values).all():
        return _EMPTY
    if raw_table.frame.shape[1] == 1:
        return None
    is_unnamed_index = raw_table.has_unnamed_index and name == raw_table.frame.columns[0]
    # `missing=['0']` removes a value from a row index, and is needed to recognise dates beside a 0.
    reason = classify_identifier(name, unmasked, is_unnamed_index)
    if reason is None and values is not unmasked:
        reason = classify_identifier(name, values, is_unnamed_index)
    return reason and f"{reason} (name it in `columns` to use it)"


def _describe_text_column(column: Any) -> str:
    sample = [str(cell) for cell in column.dropna().head(20)]
    if all(map(cells.is_quantity, sample)):
        return f"its cells include a unit, as in {sample[0]!r} (remove the unit to use it)"
    return "it holds text"


def _convert_to_text(column: Any, is_missing: Callable[[str], bool]) -> pd.Series:
    """Return the cells as stripped text, with NaN for those that are empty or `is_missing`."""
    codes, distinct_cells = column.factorize()
    texts = [str(cell).strip() for cell in distinct_cells]
    values = [np.nan if not text or is_missing(text) else text for text in texts]
    return pd.Series(np.array([*values, np.nan], object)[codes], column.index, object, column.name)


def _parse_categories(column: Any, markers: Sequence[str], missing_counts: Counter) -> pd.Series:
    """Return the cells as text, and count the missing ones. The word none is a category."""
    values = _convert_to_text(
        column, lambda text: text in markers or (cells.is_missing(text) and text.lower() != "none")
    )
    for cell, count in column[values.isna()].astype(object).fillna("").value_counts().items():
        missing_counts[str(cell).strip() or "empty cell"] += count
    return values


def _parse_labels(column: Any, markers: Sequence[str]) -> pd.Series:
    """Return the labels as text. NA is a missing label only among numeric labels."""
    labels = _convert_to_text(column, lambda text: text in markers)
    distinct_labels = set(labels.dropna().unique())
    standard_markers = set(filter(cells.is_missing, distinct_labels))
    other_labels = distinct_labels - standard_markers
    if other_labels and all(map(cells.is_number, other_labels)):
        labels = labels.where(~labels.isin(standard_markers))
    return labels
