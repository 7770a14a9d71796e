"""Induction protocols of spike-timing-dependent plasticity, and tables of their results."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import jaxorg as jo

RESULT_COLUMNS = ["weight_change", "standard_error"]
PAIRING_COLUMNS = ["frequency_hz", "post_minus_pre_ms", "pair_count"]
MULTIPLET_COLUMNS = ["frequency_hz", "pre_times_ms", "post_times_ms", "repetition_count"]
MAX_SPIKES = 10**5


def list_pairing_protocols() -> pd.DataFrame:
    """Return 60 pairs at five frequencies, in both orders."""
    rows = [(f, delay, 60) for delay in (10, -10) for f in (0.1, 10, 20, 40, 50)]
    return pd.DataFrame(rows, columns=PAIRING_COLUMNS)


def list_multiplet_protocols() -> pd.DataFrame:
    """Return two pairs and eight triplets, each repeated 60 times at 1 Hz."""
    trains = [("0", "10"), ("10", "0")]
    for outer, inner in (("0 10", "5"), ("0 20", "10"), ("0 20", "15"), ("0 20", "5")):
        trains += [(outer, inner), (inner, outer)]
    return pd.DataFrame([(1, *pair, 60) for pair in trains], columns=MULTIPLET_COLUMNS)


def read_measurements(path: Path) -> dict[str, pd.DataFrame]:
    """Return the "pairing" and "multiplet" tables in a file, or in a directory's CSV files."""
    tables = {}
    for file in sorted(path.glob("*.csv")) if path.is_dir() else [path]:
        cells = jo.io.tables.read_cells(file)
        kind, columns = ("pairing", PAIRING_COLUMNS)
        if "pre_times_ms" in cells:
            kind, columns = "multiplet", MULTIPLET_COLUMNS
        if missing := [name for name in columns + RESULT_COLUMNS if name not in cells]:
            raise jo.InputError(f"{file} lacks the columns {', '.join(missing)}.")
        if kind in tables:
            raise jo.InputError(f"{path} holds more than one {kind} table. Pass one file.")
        for name in columns + RESULT_COLUMNS:
            is_list = name.endswith("times_ms")
            if cells[name].isna().any() or not (is_list or cells[name].dtype.kind in "if"):
                raise jo.InputError(f"Every row of {file} needs a number in {name}.")
        tables[kind] = cells
    if not tables:
        raise jo.InputError(f"{path} holds no CSV file.")
    return tables


def stack_spikes(table: pd.DataFrame) -> np.ndarray:
    """Return the spikes of each protocol, of shape (protocols, spikes, 3)."""
    trains = [_list_spike_times(row) for row in table.to_dict("records")]
    length = max(len(pre) + len(post) for pre, post in trains)
    return np.stack([jo.stimuli.merge_spike_trains(*pair, length).rows for pair in trains])


def _list_spike_times(row: Any) -> tuple[np.ndarray, np.ndarray]:
    repetitions = row.get("pair_count", row.get("repetition_count"))
    if not (row["frequency_hz"] > 0 and 1 <= repetitions <= MAX_SPIKES):
        raise jo.InputError(
            f"A protocol has {repetitions} repetitions at {row['frequency_hz']} Hz. Both must be "
            f"positive, and the repetitions at most {MAX_SPIKES:,}."
        )
    onsets = np.arange(repetitions) * 1000 / row["frequency_hz"]
    if "post_minus_pre_ms" in row:
        return onsets, onsets + row["post_minus_pre_ms"]
    try:
        pre, post = (np.array(str(row[name]).split(), float) for name in MULTIPLET_COLUMNS[1:3])
    except ValueError as error:
        raise jo.InputError(f"Spike times must be numbers separated by spaces: {error}.") from error
    return np.add.outer(onsets, pre).ravel(), np.add.outer(onsets, post).ravel()
