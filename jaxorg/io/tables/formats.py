"""Identify a table's file format, and call its reader."""

import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from jaxorg.errors import InputError
from jaxorg.files import PathLike
from jaxorg.io import esom, som_pak
from jaxorg.io.tables.binary import iterate_npy, iterate_parquet
from jaxorg.io.tables.delimited import parse_delimited
from jaxorg.io.tables.layout import format_default_name, validate_names
from jaxorg.io.tables.options import Reading, Selection
from jaxorg.io.tables.raw import RawTable
from jaxorg.io.tables.text_blocks import find_decompressor, iterate_text_blocks
from jaxorg.io.tables.workbook import read_workbook
from jaxorg.io.text import read_text, validate_input_file

_UNSUPPORTED_FORMATS = {
    rb"ARROW1\x00": "an Arrow or Feather file",
    rb"\xd0\xcf\x11\xe0": "an .xls or password-protected workbook",
    rb"\x89HDF": "an HDF5 or netCDF file",
    rb"MATLAB \d\.\d MAT-file": "a MAT file",
    rb"SQLite format 3\x00": "an SQLite database",
    rb"%PDF-": "a PDF document",
}


def iterate_raw_tables(
    path: PathLike, reading: Reading, selection: Selection
) -> Iterator[RawTable]:
    """Yield the blocks of the file at `path`, or raise an InputError that names its format."""
    if not (path := Path(path)).is_file():
        raise InputError(f"There is no file {path}.")
    with path.open("rb") as file:
        prefix = file.read(32)
    for signature, description in _UNSUPPORTED_FORMATS.items():
        if re.match(signature, prefix):
            raise InputError(
                f"{path} is {description}, which is not supported. Save the table as .csv, .xlsx "
                "or .parquet."
            )
    suffix = path.suffix.lower()
    if prefix.startswith(b"PAR1\x15"):
        yield from iterate_parquet(path, selection)
    elif prefix.startswith(b"\x93NUMPY"):
        yield from iterate_npy(path)
    elif suffix in (".xlsx", ".xlsm"):
        yield read_workbook(validate_input_file(path), reading, selection)
    elif suffix == ".lrn":
        frame = esom.read_lrn(path, reading.encoding).reset_index(drop=True)
        validate_names(list(frame))
        yield RawTable(frame, ".", [f"Read {len(frame)} rows in ESOM format."])
    else:
        yield from _iterate_text_tables(path, prefix, reading, selection)


def _iterate_text_tables(
    path: Path, prefix: bytes, reading: Reading, selection: Selection
) -> Iterator[RawTable]:
    decompress = find_decompressor(prefix)
    suffix = Path(path.stem if decompress else path).suffix.lower()
    blocks = iterate_text_blocks(path, decompress, reading.encoding)
    text, is_last = next(blocks)
    is_som_pak = reading.separator is None and som_pak.is_data_file(text, suffix)
    if decompress and (suffix in (".lrn", ".xlsx", ".parquet") or (is_som_pak and not is_last)):
        raise InputError(f"{path} is a compressed {suffix} file. Decompress it first.")
    if is_som_pak:
        data = som_pak.parse_data_file(text if is_last else read_text(path, reading.encoding), path)
        yield _convert_som_pak(data, selection.columns, path)
    else:
        yield from parse_delimited(itertools.chain([(text, is_last)], blocks), reading, selection)


def _convert_som_pak(data: som_pak.DataFile, expected_names: Sequence[str], path: Path) -> RawTable:
    names = [format_default_name(i) for i in range(data.rows.shape[1])]
    if data.names and not (expected_names and set(expected_names) <= set(names)):
        if len(data.names) != len(names):
            raise InputError(
                f"The #n line of {path} has {len(data.names)} names, but the rows have "
                f"{len(names)} features."
            )
        names = data.names
    frame, label = pd.DataFrame(data.rows, columns=pd.Index(names)), None
    if any(data.labels):
        label = "label"
        frame.insert(len(names), label, data.labels, allow_duplicates=True)
    validate_names(list(frame))
    notes = [f"Read {len(frame)} rows in SOM_PAK format."]
    if data.weights is not None:
        notes.append("Read weight= as sample weights; a row without it has weight 1.")
    if data.fixed_count:
        notes.append(f"Ignored fixed= in {data.fixed_count} rows: no row is pinned to a unit.")
    return RawTable(frame, ".", notes, label=label, weights=data.weights)
