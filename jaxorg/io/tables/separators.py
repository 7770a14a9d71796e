"""Infer the separator of a text table, and split its lines into cells."""

import csv
import re
from collections.abc import Iterable, Iterator

from jaxorg.errors import InputError
from jaxorg.io.tables import cells
from jaxorg.io.tables.layout import find_modal_width

WHITESPACE, SPACE_RUNS, TAB_RUNS = r"\s+", r"[ \t]{2,}", r"\t+"
SEPARATOR_NAMES = {
    "\t": "tabs",
    ";": "semicolons",
    "|": "bars",
    ",": "commas",
    WHITESPACE: "spaces",
    SPACE_RUNS: "runs of spaces",
    TAB_RUNS: "runs of tabs",
}


def parse_separator(option: str) -> str:
    """Return the separator for a value of `separator`."""
    aliases = {"tab": "\t", "\\t": "\t", "space": WHITESPACE, WHITESPACE: WHITESPACE}
    if option not in aliases and (len(option) != 1 or not option.isascii() or option in '"\r\n'):
        raise InputError(
            f"`separator` is {option!r}; it must be tab, space, or one ASCII character other than "
            "a quote or a line break."
        )
    return aliases.get(option, option)


def collapse_runs(lines: list[str], separator: str) -> tuple[list[str], str]:
    """Return equivalent lines and a separator that pandas' C parser supports."""
    if separator not in (SPACE_RUNS, TAB_RUNS):
        return lines, separator
    pattern = re.compile(separator)
    return [pattern.sub("\t", line.strip()) + "\n" for line in lines], "\t"


def split_lines(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """Yield the cells of each row. A quoted cell can span several lines."""
    if separator == WHITESPACE:
        lines, separator = (line.replace("\t", " ").strip() + "\n" for line in lines), " "
    try:
        yield from csv.reader(lines, delimiter=separator, skipinitialspace=True)
    except csv.Error as error:
        raise InputError(f"The table cannot be split into cells: {error}.") from error


def infer_separator(lines: list[str]) -> str:
    """Return the separator that gives the most rows of equal width and the most numeric text."""
    scores = {name: _score_separator(lines, name) for name in SEPARATOR_NAMES if name != TAB_RUNS}
    best = max(scores, key=scores.__getitem__)
    body = [line.strip() for line in lines[1:]] or [lines[0].strip()]
    has_one_name = "," not in lines[0] or cells.is_number(lines[0])
    if best == "," and has_one_name and all(re.fullmatch(r"-?\d+(,\d+)?", line) for line in body):
        raise InputError(
            f"{body[-1]!r} could be two columns or one decimal number. Pass `separator=','` for "
            "two, or `separator=';'` and `decimal=','` for one."
        )
    if _is_aligned_with_tabs(lines):
        return TAB_RUNS
    if scores[best]:
        return best
    return "," if any("," in line for line in body) else "\t"


def _score_separator(lines: list[str], separator: str) -> float:
    rows = list(split_lines(*collapse_runs(lines, separator)))
    width = find_modal_width(rows)
    even_rows = [row for row in rows if len(row) == width]
    if width < 2 or len(even_rows) < len(rows) / 3:
        return 0
    numeric_length = sum(
        len(cell.strip()) + 1 for row in even_rows for cell in row if cells.is_number(cell)
    )
    # Spaces also split a date or a title into numbers, so they need a clearly higher score.
    penalty = 0.7 if separator in (WHITESPACE, SPACE_RUNS) else 1
    return penalty * numeric_length * len(even_rows) / len(rows)


def _is_aligned_with_tabs(lines: list[str]) -> bool:
    """Return whether all rows have equally many non-empty cells, between varying runs of tabs."""
    tabbed_lines = [line for line in lines if "\t" in line.strip()]
    runs = {tuple(re.findall(TAB_RUNS, line.strip())) for line in tabbed_lines}
    if len(tabbed_lines) <= len(lines) / 2 or len(runs) < 2 or len(set(map(len, runs))) > 1:
        return False
    # Empty cells would explain the runs only in rows of equal width, and not in a header.
    first_cells = tabbed_lines[0].strip().split("\t")
    has_run_in_header = "" in first_cells and not any(map(cells.is_number, first_cells))
    return has_run_in_header or len({line.count("\t") for line in tabbed_lines}) > 1
