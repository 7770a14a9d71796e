"""A table written in any supported dialect is read back as its values, or refused by cause."""

import csv
import dataclasses
import io
import re
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxorg as jo
from jaxorg.io.tables import Reading, read_table

NAMES = ["mass", "body length", "age, est.", "größe"]
LABELS = ["ant", "NA", "red deer", "a, b; c", 'the "big" one', "two\nlines"]
ALIGNED_SEPARATORS = {" ": "space", "   ": "space", "\t\t": "space"}


@dataclasses.dataclass
class Dialect:
    decimal: str
    thousands: str
    missing_marker: str

    def format_number(self, value):
        if value is None:
            return self.missing_marker
        return f"{value:,f}".translate({ord(","): self.thousands, ord("."): self.decimal})


@st.composite
def draw_dialect(draw):
    decimal, other_mark = draw(st.permutations(".,"))
    thousands = draw(st.sampled_from(["", other_mark, other_mark, "'", " ", "\u00a0"]))
    return Dialect(decimal, thousands, draw(st.sampled_from(["", "NA", "NaN", "?", "#N/A"])))


@st.composite
def draw_table(draw):
    """Return rows of Decimal or None, and a label for each. The first row is complete."""
    row_count, columns = draw(st.integers(2, 8)), []
    for _ in range(draw(st.integers(1, len(NAMES)))):
        # Three decimal places, and integers of four to six digits, are the ambiguous cases.
        decimal_digits, limit = (
            draw(st.sampled_from([0, 0, 1, 3, 3])),
            draw(st.sampled_from([9000, 10**8])),
        )
        number = st.integers(-limit, limit).map(
            lambda n, decimal_digits=decimal_digits: Decimal(n).scaleb(-decimal_digits)
        )
        cell = st.one_of(number, number.map(Decimal.normalize), st.none())
        columns.append([draw(number), *(draw(cell) for _ in range(row_count - 1))])
    labels = [draw(st.sampled_from(LABELS)) for _ in range(row_count)]
    return list(zip(*columns, strict=True)), labels


def insert_labels(rows, labels, index):
    header = NAMES[: len(rows[0])]
    return [
        [*row[:index], label, *row[index:]]
        for row, label in zip([header, *rows], ["kind", *labels], strict=True)
    ]


def assert_round_trip(path, rows, labels, explicit_reading, may_take_point=False):
    """Check the default reading, and the reading with the options that describe the dialect."""
    expected = pd.DataFrame(np.array(rows, float), columns=NAMES[: len(rows[0])])
    # Missing-value codes and identifiers depend on the values, not on the dialect.
    real, options = tuple(expected.to_numpy().flat), {"label": "kind", "columns": list(expected)}
    tables = [read_table(path, Reading(real=real, **explicit_reading), **options)]
    try:
        table = read_table(path, Reading(real=real), **options)
    except jo.InputError as error:
        assert re.search("`decimal|`separator", str(error))
    else:
        tables += [] if may_take_point else [table]
    for table in tables:
        pd.testing.assert_frame_equal(table.numbers, expected, rtol=1e-14, atol=0)
        assert table.labels.tolist() == labels


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("dialects")


@settings(max_examples=300)
@given(
    table=draw_table(),
    dialect=draw_dialect(),
    separator=st.sampled_from([",", ";", "\t", "|", *ALIGNED_SEPARATORS]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    line_ending=st.sampled_from(["\n", "\r\n"]),
    label_index=st.integers(0, len(NAMES)),
)
def test_delimited_text(directory, table, dialect, separator, quoting, line_ending, label_index):
    rows, labels = table
    is_aligned = separator in ALIGNED_SEPARATORS
    if is_aligned:
        dialect.missing_marker = dialect.missing_marker or "NA"
    texts = [list(map(dialect.format_number, row)) for row in rows]
    writer = csv.writer(
        buffer := io.StringIO(), delimiter=" " if is_aligned else separator, quoting=quoting
    )
    writer.writerows(insert_labels(texts, labels, label_index))
    text = buffer.getvalue().replace("\r\n", "\n")
    if is_aligned:
        text = re.sub(r'("[^"]*")| ', lambda match: match[1] or separator, text)
    (directory / "t.csv").write_text(text, "utf-8", newline=line_ending)

    # The documented default: columns that hold only cells such as 1.416 are decimals.
    marked_columns = [column for column in zip(*texts, strict=True) if "." in "".join(column)]
    may_take_point = (
        (dialect.decimal, dialect.thousands) == (",", ".")
        and separator != ";"
        and "," not in "".join(np.ravel(texts))
        and all(
            re.fullmatch(r"-?\d+\.\d{3}|0|\D*", cell)
            for column in marked_columns
            for cell in column
        )
    )
    reading = {
        "separator": ALIGNED_SEPARATORS.get(separator, separator),
        "decimal": dialect.decimal,
    }
    assert_round_trip(directory / "t.csv", rows, labels, reading, may_take_point)


@settings(max_examples=80)
@given(table=draw_table(), dialect=draw_dialect(), data=st.data())
def test_workbooks_with_typed_and_text_cells(directory, table, dialect, data):
    rows, labels = table
    cells = [
        [
            float(value)
            if value is not None and data.draw(st.booleans())
            else dialect.format_number(value)
            for value in row
        ]
        for row in rows
    ]
    workbook = openpyxl.Workbook()
    for row in insert_labels(cells, labels, 0):
        workbook.active.append(row)
    workbook.save(directory / "t.xlsx")
    assert_round_trip(directory / "t.xlsx", rows, labels, {"decimal": dialect.decimal})
