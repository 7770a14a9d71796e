"""The user's settings for reading a table."""

import dataclasses
from collections.abc import Collection, Iterable, Sequence

from jaxorg.errors import InputError


@dataclasses.dataclass(frozen=True)
class Reading:
    """Settings that cannot always be inferred from a table.

    Args:
        separator: One character, "tab", or "space" for any run of spaces and tabs. Inferred
            by default.
        decimal: The decimal mark, a point or a comma. Inferred by default.
        header: The non-empty row that holds the column names, counted from 1; 0 if there is
            none.
        footer: The number of final rows, such as totals, that are not data.
        missing: Further missing-value markers: -200 for every column, or glucose=0 for one
            column.
        real: Values that look like missing-value codes, but are measurements.
        encoding: The encoding of a text file.
        sheet: The sheet to read from a workbook.
    """

    separator: str | None = None
    decimal: str | None = None
    header: int | None = None
    footer: int = 0
    missing: tuple[str, ...] = ()
    real: tuple[float, ...] = ()
    encoding: str = "utf-8"
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"`decimal` is {self.decimal!r}; it must be '.' or ','.")
        for name, value in (("header", self.header or 0), ("footer", self.footer)):
            if value < 0:
                raise InputError(f"`{name}` is {value}; it must not be negative.")


@dataclasses.dataclass(frozen=True)
class Selection:
    """The roles of a table's columns, by name.

    Attributes:
        label: A column to return separately, as text.
        columns: The columns to use, in this order. By default, all that hold measurements.
        ignore: Columns to exclude.
        categorical: Columns to use as categories, whether or not `columns` lists them.
        identifier: A column that is kept as text, and is not used by default.
        keep: Further columns to keep as text, whether or not they are used.
    """

    label: str | None = None
    columns: Sequence[str] = ()
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    identifier: str | None = None
    keep: Sequence[str] = ()

    @property
    def expected_names(self) -> list[str]:
        """The names by which the header can be recognised."""
        return [*self.columns, *self.categorical]

    @property
    def kept_names(self) -> list[str]:
        return [name for name in dict.fromkeys([self.identifier, *self.keep]) if name is not None]

    def match_letter_case(self, names: Collection[str]) -> dict[str, str]:
        """Return the absent requested name of which each of `names` is the only case variant."""
        requested_names, renames = [*self.expected_names, *self.kept_names], {}
        for requested in (name for name in requested_names if name not in names):
            matches = [name for name in names if name.casefold() == requested.casefold()]
            if len(matches) == 1 and matches[0] not in requested_names:
                renames[matches[0]] = requested
        return renames

    def find_text_names(self, names: Collection[str], with_kept: bool) -> list[str]:
        """Return those of a table's `names` whose cells stay as written, such as 007.

        The columns in `keep`, which `with_kept` adds, can be measurements too.
        """
        requested = {
            self.label,
            self.identifier,
            *self.categorical,
            *(self.keep if with_kept else ()),
        }
        renames = self.match_letter_case(names)
        return [name for name in names if renames.get(name, name) in requested]


def parse_missing_option(option: str) -> tuple[str | None, str]:
    """Split `COLUMN=MARKER`. The column is None for a bare marker, such as -200 or <=0.1."""
    column, _, marker = option.rpartition("=")
    return (column.strip(), marker.strip()) if column.strip(" <>=") else (None, option)


def select_markers(options: Iterable[str], column: str | None = None) -> list[str]:
    """Return the missing-value markers that apply to `column`, or all of them for None."""
    return [
        marker
        for scope, marker in map(parse_missing_option, options)
        if column is None or scope in (None, column)
    ]
