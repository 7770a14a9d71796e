"""The data (.lrn) and weight (.wts) files of the Databionic ESOM tools."""

import io
from typing import Any

import numpy as np
import pandas as pd

from jaxorg.errors import InputError
from jaxorg.files import PathLike, write_atomically
from jaxorg.io.text import read_text

__all__ = ["read_lrn", "read_wts", "write_lrn", "write_wts"]

DATA_COLUMN, KEY_COLUMN = "1", "9"


def read_lrn(path: PathLike, encoding: str = "utf-8") -> pd.DataFrame:
    """Return the columns marked as data, indexed by the key.

    Args:
        path: The file to read.
        encoding: The text encoding.

    Returns:
        A DataFrame of floats.

    Raises:
        InputError: If the file is missing or malformed.
    """
    header, body = _read_sections(path, encoding)
    try:
        (row_count,) = header[0].split()
        (column_count,) = header[1].split()
        column_types = header[2].split()
        names = header[3]
        frame = body.set_axis(
            [name.strip() for name in names.split("\t" if "\t" in names else None)], axis=1
        )
        if frame.shape != (int(row_count), int(column_count)):
            raise ValueError(
                f"its header declares {row_count}×{column_count} cells, but it has {frame.shape}"
            )
        data = frame.loc[:, np.array(column_types) == DATA_COLUMN].astype(float)
    except (IndexError, ValueError) as error:
        raise InputError(f"{path} is not a valid .lrn file: {error}.") from error
    if KEY_COLUMN not in column_types:
        return data
    return data.set_axis(pd.Index(frame.iloc[:, column_types.index(KEY_COLUMN)]))


def read_wts(path: PathLike, encoding: str = "utf-8") -> np.ndarray:
    """Return weights of shape (rows, columns, features).

    Args:
        path: The file to read.
        encoding: The text encoding.

    Returns:
        An array of floats.

    Raises:
        InputError: If the file is missing or malformed.
    """
    header, body = _read_sections(path, encoding)
    try:
        rows, columns = map(int, header[0].split()[:2])
        return body.to_numpy(float).reshape(rows, columns, int(header[1]))
    except (IndexError, ValueError) as error:
        raise InputError(f"{path} is not a valid .wts file: {error}.") from error


def write_lrn(path: PathLike, rows: Any) -> None:
    """Write an array or a DataFrame, with keys counted from 1.

    Args:
        path: The file to create or replace.
        rows: A table of shape (rows, features).
    """
    frame = pd.DataFrame(rows, dtype=float).set_axis(pd.RangeIndex(1, len(rows) + 1))
    names = [" ".join(n.split()) if isinstance(n, str) else f"C{n + 1}" for n in frame]
    header = [
        len(frame),
        len(names) + 1,
        "\t".join([KEY_COLUMN] + [DATA_COLUMN] * len(names)),
        "\t".join(["Key", *names]),
    ]
    _write_sections(path, header, frame, write_keys=True)


def write_wts(path: PathLike, weights: np.ndarray) -> None:
    """Write a map's weights.

    Args:
        path: The file to create or replace.
        weights: An array of shape (rows, columns, features).
    """
    rows, columns, features = weights.shape
    header = [f"{rows} {columns}", features, "\t".join([DATA_COLUMN] * features)]
    _write_sections(path, header, pd.DataFrame(weights.reshape(-1, features)), write_keys=False)


def _read_sections(path: PathLike, encoding: str) -> tuple[list[str], pd.DataFrame]:
    lines = [line.strip() for line in read_text(path, encoding).split("\n")]
    body = "\n".join(line for line in lines if not line.startswith(("%", "#")))
    try:
        frame = pd.read_csv(io.StringIO(body), sep="\t" if "\t" in body else r"\s+", header=None)
    except ValueError as error:
        raise InputError(f"{path} does not hold rows of equal length: {error}") from error
    return [line[1:].strip() for line in lines if line.startswith("%")], frame


def _write_sections(
    path: PathLike, header: list[Any], frame: pd.DataFrame, write_keys: bool
) -> None:
    body = frame.to_csv(sep="\t", header=False, index=write_keys, na_rep="NaN", lineterminator="\n")
    comments = "".join(f"% {line}\n" for line in header)
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(comments + body, encoding="utf-8")
