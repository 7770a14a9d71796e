"""Compressed, binary and long tables give what the plain file gives."""

import bz2
import gzip
import lzma
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxorg import InputError
from jaxorg.io.tables import Reading, binary, iterate_table, open_table, read_table, text_blocks
from jaxorg.io.tables.options import Selection

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "x": np.where(np.arange(90) % 11 == 3, np.nan, RNG.normal(size=90).round(2)),
        "count": RNG.integers(50, size=90),
        "kind": RNG.choice(["a", "b,c", 'two\n"lines"'], 90),
    }
)
TEXT = FRAME.to_csv(index=False, lineterminator="\n")


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(text_blocks, "BLOCK_CHARACTERS", 200)
    monkeypatch.setattr(binary, "BLOCK_CELLS", 60)


def write_zip(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("table.csv", TEXT)


WRITERS = {
    "t.csv.gz": lambda path: path.write_bytes(gzip.compress(TEXT.encode())),
    "t.csv.bz2": lambda path: path.write_bytes(bz2.compress(TEXT.encode())),
    "t.csv.xz": lambda path: path.write_bytes(lzma.compress(TEXT.encode())),
    "t.csv.zst": lambda path: path.write_bytes(pa.compress(TEXT.encode(), "zstd", asbytes=True)),
    "t.zip": write_zip,
    "t.parquet": lambda path: FRAME.set_axis(RNG.permutation(90)).to_parquet(path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_gives_the_table(tmp_path, small_blocks, name):
    WRITERS[name](tmp_path / name)
    table = open_table(tmp_path / name, label="kind", categorical=["kind"])
    rows = table.read_rows(slice(None))
    np.testing.assert_array_equal(rows[["x", "count"]], FRAME[["x", "count"]])
    assert list(rows["kind"]) == list(table.labels) == list(FRAME["kind"])
    assert len(list(table.iterate_blocks())) > 3
    assert table.notes[0].startswith("Read 90 rows")
    assert "Taken as missing: 8 × empty cell." in table.notes


def test_a_npy_file_gives_its_rows(tmp_path, small_blocks):
    np.save(tmp_path / "t.npy", array := np.asfortranarray(RNG.random((90, 3), np.float32)))
    indices = np.arange(10, 90)
    np.testing.assert_array_equal(open_table(tmp_path / "t.npy").read_rows(indices), array[indices])


@given(st.integers(120, 900))
def test_the_block_size_changes_nothing(tmp_path, monkeypatch, size):
    text = FRAME.to_csv(index=False, sep=";", decimal=",")
    (tmp_path / "t.csv").write_text(f"A title\n\n{text}Total;1;\n", newline="")
    tables = []
    for block_characters in (10**6, size):
        monkeypatch.setattr(text_blocks, "BLOCK_CHARACTERS", block_characters)
        tables.append(read_table(tmp_path / "t.csv", Reading(footer=1), label="kind"))
    pd.testing.assert_frame_equal(tables[0].numbers, tables[1].numbers)
    assert (list(tables[0].labels), tables[0].notes) == (list(tables[1].labels), tables[1].notes)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1.5,oops,", "'y' holds 'oops' in data row 101"),
        ("1.5,inf,", "'y' is infinite in data row 101"),
        ("1.5,2,,4", "Data row 101 has 4 cells"),
        ("1.5,2", "Data row 101 has 2 cells"),
        ("1.5,2,3", "'z' is empty in the first .* has numbers later"),
    ],
)
def test_an_error_in_a_later_block_names_its_row(tmp_path, small_blocks, row, message):
    (tmp_path / "t.csv").write_text("x,y,z\n" + "0.5,2.5,\n" * 100 + row + "\n0.5,2.5,\n")
    with pytest.raises(InputError, match=message):
        read_table(tmp_path / "t.csv")


def test_kept_columns_stay_as_written(tmp_path):
    identifiers = pa.array([2**60 + 1, None, 7])
    pq.write_table(pa.table({"n": identifiers, "x": [0.5, 1, 2]}), tmp_path / "t.parquet")
    (tmp_path / "t.csv").write_text(f"N,x\n{2**60 + 1},0.5\n,1\n7,2\n")
    for name in ("t.parquet", "t.csv"):
        (block,) = iterate_table(tmp_path / name, None, Selection(identifier="n"))
        assert list(block.kept["n"].fillna("")) == [str(2**60 + 1), "", "7"]
        assert list(block.numbers) == ["x"]


def test_a_table_of_only_categories(tmp_path):
    (tmp_path / "t.csv").write_text("cap,odour\nbell,none\nflat,?\n")
    rows = open_table(tmp_path / "t.csv", categorical=["cap", "odour"]).read_rows(slice(None))
    assert rows.astype(object).fillna("").to_numpy().tolist() == [["bell", "none"], ["flat", ""]]
