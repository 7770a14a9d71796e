"""`jaxorg som fit` and `jaxorg som project`."""

import contextlib
import dataclasses
import io
import sys
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, Literal, TextIO

import numpy as np
from tqdm.auto import tqdm
from tyro.conf import Positional, UseAppendAction

from jaxorg.cli.parsing import run_command, translate_arguments
from jaxorg.cli.reading import DEFAULT_READING, ReadingOptions
from jaxorg.cli.som_units import UnitsWriter
from jaxorg.cli.support import check_targets, prepare_backend
from jaxorg.errors import InputError
from jaxorg.files import write_all_atomically, write_atomically
from jaxorg.io.tables import DiskTable, iterate_table
from jaxorg.io.tables.options import Selection, parse_missing_option
from jaxorg.som import SOM, MissingValuesWarning, UnknownCategoryWarning
from jaxorg.som.csv_output import write_csv
from jaxorg.som.report import choose_report_rows, render_report
from jaxorg.som.scoring import describe_outlier_majority

OUTPUT_NAMES = "map.nc", "units.csv", "codebook.csv", "clusters.csv", "report.html"


def fit(
    table: Positional[Path],
    out: Path,
    label: str | None = None,
    id: str | None = None,
    keep: UseAppendAction[tuple[str, ...]] = (),
    columns: tuple[str, ...] = (),
    ignore: UseAppendAction[tuple[str, ...]] = (),
    categorical: UseAppendAction[tuple[str, ...]] = (),
    weight: UseAppendAction[tuple[str, ...]] = (),
    clusters: int | None = None,
    min_cluster_size: float | None = None,
    shape: tuple[int, int] | None = None,
    lattice: Literal["hexagonal", "rectangular"] = "hexagonal",
    topology: Literal["plane", "cylinder", "torus"] = "plane",
    method: Literal["batch", "online"] = "batch",
    metric: Literal["euclidean", "cosine", "manhattan", "chebyshev"] = "euclidean",
    scaling: Literal["standard", "range", "none"] = "standard",
    init: Literal["principal", "sample", "random"] | None = None,
    epochs: int | None = None,
    seed: int = 0,
    seeds: int = 1,
    overwrite: bool = False,
    device: str | None = None,
    reading: ReadingOptions = DEFAULT_READING,
) -> None:
    """Train a map on a table, and write map.nc, three tables and report.html.

    Args:
        table: A text table, which may be compressed; an .xlsx workbook; or a Parquet, .npy,
            SOM_PAK, SOM Toolbox or ESOM data file.
        out: The output directory.
        label: A column that labels the units, and takes no part in training.
        id: A column that names the rows in units.csv and the report. It takes no part in training.
        keep: A further column to copy into units.csv.
        columns: The columns to use. By default, all that hold measurements.
        ignore: A column to leave out.
        categorical: A column of categories, or of yes and no, to use as well.
        weight: COLUMN=FACTOR multiplies a scaled column. At 0 it is shown, but has no effect.
        clusters: The number of clusters. By default, as many as regions with few rows separate.
        min_cluster_size: The fewest rows of a cluster or, below 1, their fraction. By default 0.02,
            or none with --clusters.
        shape: Rows and columns of units. By default it follows from the number of rows.
        init: The initial weights. By default the principal axes, or samples with several seeds.
        seed: Seeds random initial weights and online training. The defaults use no random numbers.
        seeds: The number of maps to train; the best is saved.
        overwrite: Replace the files of an earlier run.
        device: cpu, gpu, tpu, or one such as gpu:1. By default small jobs use the CPU.
    """
    targets = [out / name for name in OUTPUT_NAMES]
    check_targets(targets, overwrite, table)
    prepare_backend(device)
    feature_weights = dict(map(_parse_weight, weight))
    selection = Selection(label, columns, ignore, categorical, id, keep)
    data = DiskTable(partial(iterate_table, table, reading, selection))
    notes = list(map(translate_arguments, data.notes))
    print(*notes, sep="\n")
    for name in feature_weights.keys() - set(data.columns):
        raise InputError(f"--weight names {name!r}, which is not among the columns used.")
    som = SOM(
        shape,
        method=method,
        epochs=epochs,
        lattice=lattice,
        topology=topology,
        metric=metric,
        init=init,
        scaling=None if scaling == "none" else scaling,
        feature_weights=feature_weights or None,
        n_clusters=clusters,
        min_cluster_size=min_cluster_size,
        random_state=seed,
        device=device,
    )
    with warnings.catch_warnings(action="ignore", category=MissingValuesWarning):
        if seeds == 1:
            som.fit(data, data.labels, data.weights)
        else:
            som.search(data, data.labels, data.weights, seeds=seeds)
    # `project` requires only the feature columns, so markers for other columns are not stored.
    missing = tuple(
        option
        for option in reading.missing
        if parse_missing_option(option)[0] in (None, *data.columns)
    )
    som.notes_ = {"missing": missing, "real": reading.real}

    out.mkdir(parents=True, exist_ok=True)
    with write_all_atomically(targets) as paths:
        map_path, units_path, codebook_path, clusters_path, report_path = paths
        som.save(map_path)
        som.save(codebook_path)
        write_csv(som.profile_clusters().reset_index(), clusters_path)
        sample = choose_report_rows(len(data))
        with units_path.open("w", encoding="utf-8") as file:
            writer = UnitsWriter(som, file)
            row_names = _write_units(writer, data, sample, id)
        rows, state = som._read_scaled(data), som._state
        html = render_report(
            state, state.compute_sums(), rows, row_names, f"A map of {table.name}", notes
        )
        # A file name that is not valid in the locale's encoding holds surrogates.
        report_path.write_text(html, encoding="utf-8", errors="replace")
    cluster_count = som.clusters().max() + 1
    settings = ", ".join(f"{name} {value}" for name, value in som.describe().items())
    print(f"{settings[0].upper()}{settings[1:]}.")
    print(
        f"Quantisation error {writer.distance_sum / writer.assigned_count:.4g}, topographic error "
        f"{som.topographic_error(data.read_rows(sample)):.3f}; "
        f"{cluster_count if cluster_count > 1 else 'no'} clusters."
    )
    print(f"Wrote {', '.join(map(str, targets))}.")


def project(
    map: Positional[Path],
    table: Positional[Path],
    out: Path | None = None,
    id: str | None = None,
    keep: UseAppendAction[tuple[str, ...]] = (),
    columns: tuple[str, ...] = (),
    overwrite: bool = False,
    device: str | None = None,
    reading: ReadingOptions = DEFAULT_READING,
) -> None:
    """Assign new rows to the units of a map, with its scaling and missing-value markers.

    Args:
        map: A map.nc, or a SOM_PAK .cod or ESOM .wts file.
        table: The rows. Its columns are matched by name.
        out: A .csv file, or a directory for units.csv. By default the result is printed.
        id: A column that names the rows, to copy into the result.
        keep: A further column to copy into the result.
        columns: The columns to use, in order, if the map has no column names.
        overwrite: Replace an earlier file.
        device: cpu, gpu, tpu, or one such as gpu:1. By default small jobs use the CPU.
    """
    if out is not None:
        out = out if out.suffix.lower() == ".csv" else out / "units.csv"
        check_targets([out], overwrite, table)
    prepare_backend(device)
    som = SOM.load(map).set_params(device=device)
    stored = {
        name: (*getattr(reading, name), *som.notes_.get(name, ())) for name in ("missing", "real")
    }
    names = tuple(getattr(som, "feature_names_in_", ()))
    if names and columns:
        raise InputError(f"--columns cannot be used: the map names its own ({', '.join(names)}).")
    names = names or columns
    categorical = [names[index] for index in som._state.schema.categories if index < len(names)]
    selection = Selection(None, names, (), categorical, id, keep)
    with _open_output(out) as file, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UnknownCategoryWarning)
        writer = UnitsWriter(som, file)
        for block in iterate_table(table, dataclasses.replace(reading, **stored), selection):
            if block.numbers.shape[1] != som.n_features_in_:
                raise InputError(
                    f"The map has {som.n_features_in_} features, but the table has "
                    f"{block.numbers.shape[1]} ({', '.join(block.numbers)}). Select the features "
                    "with --columns."
                )
            if block.is_last:
                print(translate_arguments("\n".join(block.notes)), file=sys.stderr)
            writer.write_block(block)
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        print(f"warning: {message}", file=sys.stderr)
    if message := describe_outlier_majority(writer.outlier_count, writer.assigned_count):
        print(f"warning: {message}", file=sys.stderr)
    elif writer.outlier_count:
        print(
            f"Flagged {writer.outlier_count} of {writer.row_count} rows as outliers.",
            file=sys.stderr,
        )


def _parse_weight(option: str) -> tuple[str, float]:
    column, _, factor = option.rpartition("=")
    with contextlib.suppress(ValueError):
        if column:
            return column.strip(), float(factor)
    raise InputError(f"--weight is {option!r}; it must be COLUMN=FACTOR, such as age=2.")


def _write_units(
    writer: UnitsWriter, data: DiskTable, sample: np.ndarray, identifier: str | None
) -> list[str]:
    """Write every row, and return the names of the rows at the indices `sample`."""
    names = [] if identifier is not None else [f"row {index + 1}" for index in sample]
    options: dict[str, Any] = {"unit": "row", "unit_scale": True, "leave": False, "disable": None}
    with tqdm(total=len(data), desc="units.csv", delay=1, **options) as progress_bar:
        for block in data.iterate_blocks():
            writer.write_block(block)
            progress_bar.update(len(block.numbers))
            if identifier is not None:
                cells: Any = block.kept[identifier]
                names += map(str, cells[cells.index.isin(sample)].fillna(""))
    return names


@contextlib.contextmanager
def _open_output(path: Path | None) -> Iterator[TextIO]:
    """Yield a text file that replaces `path` on success, or standard output for None."""
    if path is None:
        if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
            sys.stdout.reconfigure(encoding="utf-8")
        yield sys.stdout
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with (
        write_atomically(path) as temporary_path,
        temporary_path.open("w", encoding="utf-8") as file,
    ):
        yield file


def main(arguments: list[str]) -> int:
    return run_command({"fit": fit, "project": project}, "jaxorg som", arguments)
