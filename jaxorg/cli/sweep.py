"""`jaxorg sweep`."""

import contextlib
import json
import re
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import jax
import numpy as np
import tyro
from tyro.conf import Positional

import jaxorg as jo
from jaxorg.cli.models import build_default_setup
from jaxorg.cli.parsing import run_command
from jaxorg.cli.reading import DEFAULT_READING, ReadingOptions, read_table_with_flags
from jaxorg.cli.support import check_targets, prepare_backend
from jaxorg.engine import Setup, find_first_difference, get_field, serialize_settings
from jaxorg.errors import InputError, suggest_alternatives
from jaxorg.files import lock_output_file, resolve_output_path
from jaxorg.io.tables import Reading, read_cells

FLAG_VALUE_COUNTS = {"--overwrite": 0, "--distributed": 0, "--columns": np.inf, "--keep-state": 0}


def parse_values(text: str) -> Any:
    if re.fullmatch(r"[^:,]+:[^:,]+:\d+", text):
        low, high, number = map(_parse_value, text.split(":"))
        if isinstance(low, int | float) and isinstance(high, int | float) and number <= 10**7:
            return np.linspace(low, high, number)
        raise InputError(f"{text!r} is no range; write first:last:count.")
    return [_parse_value(word) for word in text.split(",")]


def _parse_value(word: str) -> Any:
    if re.fullmatch(r"[-\d.e]+(x[-\d.e]+)+", word):
        return tuple(map(_parse_value, word.split("x")))
    for kind in (int, float):
        try:
            return kind(word)
        except ValueError:
            continue
    return {"true": True, "false": False, "none": None}.get(word.lower(), word)


def apply_assignments(setup: Setup, assignments: list[str]) -> tuple[Setup, dict[str, Any]]:
    """The setup with the single values in place, and the lists to sweep over."""
    given = {}
    for assignment in assignments:
        name, equals, text = assignment.partition("=")
        if not equals or not text or name in given:
            raise InputError(f"Write each parameter once, as name=values; got {assignment!r}.")
        given[name] = parse_values(text)
    setup = _add_schedules(setup, given)
    fixed = {name: values[0] for name, values in given.items() if len(values) == 1}
    return jo.replace(setup, fixed), {name: v for name, v in given.items() if name not in fixed}


def _add_schedules(setup: Setup, names: Iterable[str]) -> Setup:
    """Return the setup with a schedule for each constant whose `start` or `end` is named."""
    for name in names:
        owner, _, end = name.rpartition(".")
        value = get_field(setup, owner)[1] if owner and end in ("start", "end") else None
        if isinstance(value, float):
            setup = jo.replace(
                setup, {owner: (jo.Exponential if value > 0 else jo.Linear)(value, value)}
            )
    return setup


def sweep(
    model: Positional[str],
    assignments: Annotated[Positional[tuple[str, ...]], tyro.conf.arg(metavar="NAME=VALUES")] = (),
    *,
    out: Path,
    seeds: int = 1,
    steps: int = 1000,
    samples: Path | None = None,
    measure: Annotated[tuple[str, ...], tyro.conf.UseAppendAction] = (),
    keep_state: bool = False,
    table: Path | None = None,
    columns: tuple[str, ...] = (),
    overwrite: bool = False,
    distributed: bool = False,
    device: str | None = None,
    group_size: int | None = None,
    reading: ReadingOptions = DEFAULT_READING,
) -> None:
    """Save the final state, or measures of it, for every combination of values and seeds.

    If it is stopped, the same command continues. `jaxorg models` lists the parameters and measures.

    Args:
        model: The name of a model.
        assignments: k1=0.3 is a setting; k1=0,0.3,0.6 and k1=0:1:11 (first:last:count) are axes;
            sheet.shape=20x20 is a shape or vector; radius.start=1,10 makes radius a schedule.
        out: A netCDF file.
        seeds: The number of seeds.
        steps: The number of steps in each run.
        samples: A table with a column for each parameter and a row for each sample.
        measure: Built-in measures, separated by commas, or all. They replace the final states.
        keep_state: Save the final states beside the measures.
        table: Rows to use as the stimulus.
        columns: The columns of the table to use. By default, all that hold measurements.
        overwrite: Replace an earlier file.
        distributed: Join the hosts of a Slurm or MPI job.
        device: cpu, gpu, tpu, or one such as gpu:1. By default small jobs use the CPU.
        group_size: The most runs to vectorise together on one device.
    """
    out = resolve_output_path(out)
    checkpoint = out.with_name(f"{out.name}.checkpoint")
    for source in filter(None, (table, samples)):
        check_targets([out, checkpoint], True, source)
    if distributed:
        _join_hosts()
    prepare_backend(device)
    setup = build_default_setup(model)
    if table is not None:
        setup = Setup(setup.model, _read_stimulus(table, reading, columns))
    setup, over = apply_assignments(setup, list(assignments))
    sampled = {}
    if samples is not None:
        assigned = [assignment.partition("=")[0] for assignment in assignments]
        sampled = _read_samples(samples, DEFAULT_READING if table else reading, assigned)
        setup, over = _add_schedules(setup, sampled), sampled | over
    measures = _select_measures(setup, measure)
    size: dict[str, Any] = {
        "steps": steps,
        "seeds": None if "seed" in over and seeds == 1 else seeds,
    }
    outputs = {"measure": list(measures), "keep_state": keep_state} if measures else {}
    axes = {
        f"over {name}": values.to_numpy() if name in sampled else values
        for name, values in over.items()
    }
    request = serialize_settings(setup, size | axes | outputs)
    is_first_host = jax.process_index() == 0
    with lock_output_file(out) if is_first_host else contextlib.nullcontext():
        if overwrite or not _is_done(out, request):
            options = {"checkpoint": checkpoint, "device": device, "group_size": group_size}
            options |= {"measure": measures, "keep_state": keep_state}
            with warnings.catch_warnings(action="ignore", category=jo.DivergenceWarning):
                results = jo.sweep(setup.model, setup.stimulus, over=over, **options, **size)
            if is_first_host:
                jo.save(out, results.assign_attrs(request=json.dumps(request)))
            diverged_count = int((results["diverged_at"] >= 0).sum())
            print(f"{results['diverged_at'].size} runs of {model}; {diverged_count} diverged.")
        for path in out.parent.iterdir() if is_first_host else ():
            if re.fullmatch(rf"{re.escape(checkpoint.name)}(\.(host|part)\d.*)?", path.name):
                path.unlink()
    print(f"The table is in {out}.")


def main(arguments: list[str]) -> int:
    # tyro takes positional arguments only together, but an assignment may follow any flag.
    positional, flags, value_count = [], [], 0
    for word in arguments:
        is_flag = word.startswith("--") or word == "-h"
        (flags if is_flag or value_count else positional).append(word)
        if is_flag:
            value_count = 0 if "=" in word else FLAG_VALUE_COUNTS.get(word, 1)
        else:
            value_count = max(value_count - 1, 0)
    return run_command(sweep, "jaxorg sweep", positional + flags)


def _join_hosts() -> None:
    try:
        jax.distributed.initialize()
    except (ValueError, RuntimeError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"--distributed found no Slurm or MPI job to join: {cause}") from error


def _read_stimulus(path: Path, reading: Reading, columns: tuple[str, ...]) -> jo.Stimulus:
    table = read_table_with_flags(path, reading, columns=columns)
    print(*table.notes, sep="\n")
    for name, count in table.numbers.isna().sum().items():
        if count:
            raise InputError(
                f"Column {name!r} has {count} missing values, and a sweep accepts none. Delete "
                "those rows, or leave the column out with --columns."
            )
    return jo.stimuli.Dataset(table.numbers, weights=table.weights)


def _read_samples(path: Path, reading: Reading, assigned_names: list[str]) -> dict[str, Any]:
    """Return each column as a DataArray along `sample`. A first column may label the samples."""
    import xarray as xr

    cells = read_cells(path, reading, index_name="sample")
    for name in cells:
        if name in assigned_names:
            raise InputError(f"{name} is a column of {path} and an assignment. Remove one of them.")
        for row in np.flatnonzero(cells[name].isna()) + 1:
            raise InputError(f"Column {name!r} of {path} has no value in data row {row}.")
    if not cells.index.is_unique:
        raise InputError(f"The labels in the first column of {path} are not distinct.")
    columns = {}
    for name, column in cells.items():
        values = column.to_numpy()
        if values.dtype == object:
            values = np.fromiter(
                (_parse_value(v) if isinstance(v, str) else v for v in values), object
            )
        columns[name] = xr.DataArray(values, {"sample": cells.index.to_numpy()})
    return columns


def _select_measures(setup: Setup, requested: tuple[str, ...]) -> dict[str, Any]:
    names = [name.strip() for text in requested for name in text.split(",")]
    available = jo.analysis.list_measures(setup.model, setup.stimulus) if names else {}
    for name in names:
        if name != "all" and name not in available:
            raise InputError(
                f"This model has no measure {name!r}. {suggest_alternatives(name, available)}"
            )
    return available if "all" in names else {name: available[name] for name in names}


def _is_done(out: Path, request: dict[str, str]) -> bool:
    """Whether `out` already holds this very sweep. Anything else in its place is an error."""
    if not out.exists():
        return False
    try:
        difference = find_first_difference(json.loads(jo.load(out).attrs["request"]), request)
    except (InputError, AttributeError, KeyError):
        difference = "it is no earlier sweep"
    if difference:
        raise InputError(f"{out} exists ({difference}). Choose another --out, or pass --overwrite.")
    return True
