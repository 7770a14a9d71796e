"""Parse the text of a cell: numbers, missing-value markers and units."""

import functools
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from jaxorg.errors import InputError

MISSING_MARKERS = frozenset(
    ["", "na", "n/a", "n.a.", "nan", "-nan", "null", "none", "missing", "<na>", "\\n", "?", "."]
    + ["-", "--", "–", "—", "#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#null!", "#name?"]
)
"""In lower case."""

_SYMBOLS = "$€£¥%"
# Unicode's NFKC normalisation would also turn 10² into 102.
_TO_ASCII = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    "−’￥\u00a0\u2009\u202f", "-'¥   "
)
_OTHER_MARK = {".": ",", ",": "."}
_NUMBER = {
    decimal: re.compile(
        rf"[-+]?(?:(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{thousands} '][0-9]{{3}})+)"
        rf"(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?|[iI]nf(?:inity)?)"
    )
    for decimal, thousands in _OTHER_MARK.items()
}
_UNIT_FACTOR = (
    r"(?:[pnuµμmcdhkMG]?(?:[mgslLAVWJNB]|Hz|Pa|mol|bar|Wh|cal)|°?[CFK]|°|deg ?[CF]?|rad|[%‰$€£¥]"
    r"|sec|min|h|hr|d|days?|yrs?|years?|pp[mb]|dB|rpm|psi|mmHg|ft|in|mi|lbs?|oz|ha|mph|USD|EUR|GBP)"
    r"(?:\^?-?[123]|[²³])?"
)
_UNIT = rf"(?:1/)?{_UNIT_FACTOR}(?:[/·* ]{_UNIT_FACTOR})*"


def _normalize_number(cell: str) -> str:
    """Remove currency and per cent signs, and write a negative number with a leading minus."""
    # A leading apostrophe marks text in a spreadsheet, and a leading = marks a tied rank.
    text = re.sub(f"[{_SYMBOLS}]|^['=]", "", cell.translate(_TO_ASCII).strip()).strip()
    return re.sub(r"^\((.+)\)$|^([0-9][0-9., ']*)-$", r"-\1\2", text)


@functools.lru_cache(maxsize=2**16)
def _find_valid_marks(cell: str) -> str:
    """Return the decimal marks under which `cell` is a number."""
    text = _normalize_number(cell)
    return "".join(mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(text))


def is_number(cell: str) -> bool:
    """Return whether `cell` is a number under either decimal mark."""
    return bool(_find_valid_marks(cell))


def is_missing(cell: str, markers: Collection[str] = ()) -> bool:
    """Return whether `cell` is a standard missing-value marker or one of `markers`."""
    text = cell.strip()
    # Replacing -200 by NaN throughout a file leaves cells such as NaN,0.
    is_corrupted_nan = bool(re.fullmatch(r"[-\d.,]*nan[\d.,]*", text.lower()))
    return text.lower() in MISSING_MARKERS or text in markers or is_corrupted_nan


def is_unit(cell: str) -> bool:
    """Return whether `cell` is a common unit symbol, or any text in brackets."""
    return bool(re.fullmatch(rf"{_UNIT}|\(\D.*\)|\[.*\]", cell.strip()))


def is_quantity(cell: str) -> bool:
    """Return whether `cell` is a number followed by a unit, such as 12.5 kg."""
    match = re.fullmatch(rf"(.*?\d)\s?{_UNIT}", cell.strip())
    return match is not None and is_number(match[1])


def parse_number(cell: str, decimal: str) -> float:
    """Return the number in `cell` under the mark `decimal`, or NaN."""
    if decimal not in _find_valid_marks(cell):
        return float("nan")
    digits = re.sub(f"[ '{_OTHER_MARK[decimal]}]", "", _normalize_number(cell))
    return float(digits.replace(",", "."))


def find_symbols(cells: Iterable[str]) -> set[str]:
    """Return the currency and per cent signs in `cells`, with "" for a cell that has none."""
    return {"".join(symbol for symbol in _SYMBOLS if symbol in cell) for cell in cells}


def infer_decimal_mark(columns: Mapping[str, Collection[str]], prefer_point: bool) -> str | None:
    """Return the decimal mark that the cells imply, or None if no number contains a mark.

    Args:
        columns: The text cells of each column.
        prefer_point: Whether to read a column such as 1.416, 2.500 as decimals when no cell
            decides. A column such as 1.416, 950 is ambiguous in either case.

    Raises:
        InputError: Every mark could be a decimal or a thousands mark.
    """
    votes, ambiguous_cells = Counter(), {}
    for name, column in columns.items():
        for cell in column:
            marks = _find_valid_marks(cell) if "." in cell or "," in cell else ""
            if len(marks) == 1:
                votes[marks] += 1
            elif marks:
                ambiguous_cells.setdefault((name, "," in cell), cell)
    if votes:
        return max(".,", key=votes.__getitem__)
    for (name, has_comma), cell in ambiguous_cells.items():
        has_integer = any(
            re.fullmatch(r"[-+]?[1-9]\d{0,2}", _normalize_number(other)) for other in columns[name]
        )
        if has_comma or has_integer or not prefer_point:
            raise InputError(
                f"{cell.strip()!r} in column {name!r} could have a decimal or a thousands mark. "
                "Name the decimal mark: `decimal='.'` or `decimal=','`"
            )
    return "." if ambiguous_cells else None
