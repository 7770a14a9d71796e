"""SOM_PAK's data (.dat) and codebook (.cod) files, and SOM Toolbox's variant of the former."""

import dataclasses
import re
import warnings
from typing import Any

import numpy as np

from jaxorg.errors import InputError
from jaxorg.files import PathLike, write_atomically
from jaxorg.io.text import read_text

__all__ = ["Codebook", "read_cod", "read_dat", "write_cod", "write_dat"]

_LATTICES = {"hexa": "hexagonal", "rect": "rectangular"}
_KERNELS = {"bubble": "box", "gaussian": "gaussian"}
_PREAMBLE = re.compile(r"(?:[ \t]*(?:#.*)?\n)*+[ \t]*(\d+)[ \t]*(?: [a-z].*)?\n(?:\s*#.*\n)*+(.*)")
"""Comments, the header line with its feature count, more comments, and the first row."""
_NAMES_LINE = re.compile(r"^#n[ \t]+(.*)", re.MULTILINE)


@dataclasses.dataclass(frozen=True)
class Codebook:
    """The content of a .cod file.

    Attributes:
        weights: An array of shape (rows, columns, features).
        labels: Each unit's label or None; shape (rows, columns).
        lattice: "rectangular" or "hexagonal".
        kernel: "gaussian" or "box".
    """

    weights: np.ndarray
    labels: np.ndarray | None = None
    lattice: str = "rectangular"
    kernel: str = "gaussian"


@dataclasses.dataclass(frozen=True)
class DataFile:
    """The content of a data or codebook file.

    Attributes:
        header: The words of the first line.
        rows: The vectors, with NaN for each `x`.
        labels: Each row's label, or None.
        names: The feature names on SOM Toolbox's `#n` line, if there is one.
        weights: Each row's `weight=`, 1 by default; None if no row has one.
        fixed_count: The number of rows with a `fixed=` qualifier.
    """

    header: list[str]
    rows: np.ndarray
    labels: np.ndarray
    names: list[str]
    weights: np.ndarray | None
    fixed_count: int


def read_dat(path: PathLike, encoding: str = "utf-8") -> tuple[np.ndarray, np.ndarray]:
    """Return the rows, with NaN for each `x`, and each row's label or None.

    It warns if rows have `weight=` or `fixed=`. `jaxorg.io.tables.read_table` returns the weights.

    Args:
        path: The file to read.
        encoding: The text encoding.

    Returns:
        Arrays of shapes (rows, features) and (rows,).

    Raises:
        InputError: If the file is missing or malformed.
    """
    data = parse_data_file(read_text(path, encoding), path)
    if data.weights is not None or data.fixed_count:
        warnings.warn(
            f"read_dat ignores the weight= and fixed= qualifiers in {path}. "
            "jaxorg.io.tables.read_table(path).weights holds the sample weights.",
            stacklevel=2,
        )
    return data.rows, data.labels


def read_cod(path: PathLike, encoding: str = "utf-8") -> Codebook:
    """Return the codebook in a .cod file.

    Args:
        path: The file to read.
        encoding: The text encoding.

    Returns:
        A `Codebook`.

    Raises:
        InputError: If the file is missing or malformed.
    """
    data = parse_data_file(read_text(path, encoding), path)
    try:
        lattice, column_count, row_count, kernel = data.header[1:5]
        shape = int(row_count), int(column_count)
        weights = data.rows.reshape(*shape, data.rows.shape[1])
        return Codebook(weights, data.labels.reshape(shape), _LATTICES[lattice], _KERNELS[kernel])
    except (KeyError, ValueError) as error:
        raise InputError(
            f"{path} has {len(data.rows)} vectors under {' '.join(data.header)!r}, which is not a "
            "codebook. Its first line must be: features hexa|rect columns rows bubble|gaussian."
        ) from error


def write_dat(path: PathLike, rows: Any, labels: Any = None) -> None:
    """Write `rows`, with `x` for each NaN, and one optional label per row.

    Args:
        path: The file to create or replace.
        rows: A table of shape (rows, features).
        labels: A label or None for each row.
    """
    _write_vectors(path, "", np.asarray(rows, float), labels)


def write_cod(path: PathLike, codebook: Codebook) -> None:
    """Write `codebook` as a .cod file.

    Args:
        path: The file to create or replace.
        codebook: The map.

    Raises:
        InputError: If SOM_PAK lacks its kernel.
    """
    row_count, column_count, feature_count = codebook.weights.shape
    keywords = {name: keyword for keyword, name in (_LATTICES | _KERNELS).items()}
    if codebook.kernel not in keywords:
        raise InputError(f"SOM_PAK has no {codebook.kernel} kernel.")
    header = f" {keywords[codebook.lattice]} {column_count} {row_count} {keywords[codebook.kernel]}"
    _write_vectors(path, header, codebook.weights.reshape(-1, feature_count), codebook.labels)


def is_data_file(text: str, suffix: str) -> bool:
    """Return whether `text`, from a file whose name ends in `suffix`, is in SOM_PAK format."""
    preamble = _PREAMBLE.match(text)
    if preamble is None:
        return False
    has_vector = 1 < int(preamble[1][:9]) <= len(preamble[2].split())
    has_names = bool(_NAMES_LINE.search(preamble[0]))
    return suffix == ".dat" or has_names or (suffix == ".data" and has_vector)


def parse_data_file(text: str, path: PathLike) -> DataFile:
    """Parse `text`. `path` appears in error messages."""
    lines = [(number, line.split()) for number, line in enumerate(text.split("\n"), 1)]
    lines = [(number, words) for number, words in lines if words and not words[0].startswith("#")]
    if len(lines) < 2 or not lines[0][1][0].isdecimal():
        raise InputError(f"{path} is not a SOM_PAK file: it must begin with the feature count.")
    header = lines[0][1]
    feature_count, rows, labels, weights, fixed_count = int(header[0]), [], [], [], 0
    for number, words in lines[1:]:
        try:
            rows.append(
                [float("nan" if words[i] == "x" else words[i]) for i in range(feature_count)]
            )
        except (IndexError, ValueError) as error:
            raise InputError(
                f"Line {number} of {path} does not begin with {feature_count} numbers."
            ) from error
        weight, label_words = np.nan, []
        for word in words[feature_count:]:
            if word.startswith("weight="):
                weight = _parse_weight(word, number, path)
            elif word.startswith("fixed="):
                fixed_count += 1
            else:
                label_words.append(word)
        weights.append(weight)
        labels.append(" ".join(label_words) or None)
    names_line = _NAMES_LINE.search(text)
    return DataFile(
        header,
        np.array(rows),
        np.array(labels, object),
        names_line[1].split() if names_line else [],
        None if np.isnan(weights).all() else np.nan_to_num(weights, nan=1),
        fixed_count,
    )


def _parse_weight(word: str, line_number: int, path: PathLike) -> float:
    try:
        weight = float(word.removeprefix("weight="))
    except ValueError:
        weight = np.nan
    if not 0 <= weight < np.inf:
        raise InputError(
            f"Line {line_number} of {path} has {word}; a weight must be a non-negative number."
        )
    return weight


def _write_vectors(path: PathLike, header: str, rows: np.ndarray, labels: Any) -> None:
    lines = [f"{rows.shape[1]}{header}"]
    for row, label in zip(
        rows.tolist(), [None] * len(rows) if labels is None else np.ravel(labels), strict=True
    ):
        words = ["x" if np.isnan(value) else repr(value) for value in row]
        lines.append(" ".join(words + ([] if label is None else str(label).split())))
    with write_atomically(path) as temporary_path:
        temporary_path.write_text("\n".join(lines) + "\n", encoding="utf-8")
