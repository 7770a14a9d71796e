"""Maps to and from SOM_PAK's .cod and ESOM's .wts files, and to tables."""

from pathlib import Path
from typing import Any

import pandas as pd

from jaxorg.errors import InputError
from jaxorg.files import PathLike, write_atomically
from jaxorg.io import esom, som_pak
from jaxorg.som.csv_output import write_csv
from jaxorg.som.state import FittedState
from jaxorg.som.summaries import build_codebook

SUFFIXES = (".cod", ".wts")
TABLE_SEPARATORS = {".csv": ",", ".tsv": "\t"}
UNSUPPORTED_SUFFIXES = (".xlsx", ".xls", ".parquet", ".json", ".html", ".txt", ".npy", ".gz")
"""Names under which a netCDF file would mislead."""


def has_foreign_suffix(path: PathLike) -> bool:
    """Return whether the suffix of `path` names a format other than netCDF."""
    return Path(path).suffix.lower() in (*SUFFIXES, *TABLE_SEPARATORS, *UNSUPPORTED_SUFFIXES)


def is_text_table(path: PathLike) -> bool:
    """Return whether `path` is a .csv or .tsv file. Format 1 wrote HDF5 under those names too."""
    if Path(path).suffix.lower() not in TABLE_SEPARATORS or not Path(path).is_file():
        return False
    with Path(path).open("rb") as file:
        return file.read(4) != b"\x89HDF"


def is_codebook_path(path: PathLike) -> bool:
    return Path(path).suffix.lower() in SUFFIXES


def read_codebook(path: PathLike) -> dict[str, Any]:
    """The arguments of `SOM.from_weights`."""
    if Path(path).suffix.lower() == ".wts":
        return {"weights": esom.read_wts(path)}
    arguments = vars(som_pak.read_cod(path))
    return arguments | {"labels": None} if pd.isna(arguments["labels"]).all() else arguments


def write_codebook(path: PathLike, state: FittedState) -> None:
    """Write the format that the suffix names, or raise `InputError` if it cannot hold the map."""
    suffix, schema = Path(path).suffix.lower(), state.schema
    if suffix in UNSUPPORTED_SUFFIXES:
        raise InputError(
            f"A map cannot be saved as {suffix}. Use .nc for the map, .csv or .tsv for its "
            "codebook, or save_report for a page."
        )
    if suffix in TABLE_SEPARATORS:
        with write_atomically(path) as temporary_path:
            table = build_codebook(state).reset_index()
            return write_csv(table, temporary_path, sep=TABLE_SEPARATORS[suffix])
    is_weighted = (schema.expand_feature_weights(state.settings["feature_weights"]) != 1).any()
    is_scaled = state.settings["scaling"] or is_weighted or schema.indicator_groups
    if is_scaled or state.metric != "euclidean":
        raise InputError(
            f"{suffix} files hold no scaling, metric, feature weights or categories, so this map "
            "would pick other units there. Fit it on a table that you have scaled, or save it as "
            ".nc."
        )
    if suffix == ".wts":
        return esom.write_wts(path, state.weights)
    return som_pak.write_cod(
        path,
        som_pak.Codebook(
            state.weights, state.labels, state.sheet.lattice, state.settings["kernel"]
        ),
    )
