"""A table of any length, parsed once into a temporary binary file that can be read repeatedly."""

import io
import tempfile
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from jaxorg.errors import InputError
from jaxorg.io.mapped import read_mapped_rows
from jaxorg.io.tables.columns import ParsedTable

MAX_ROWS = 2**31 - 1
MAX_CODES = 2**24
"""Categories of one column. Their codes are stored as floats, which are exact up to this value."""


class DiskTable:
    """The result of `open_table`, which `SOM`'s methods accept as `X`.

    Args:
        iterate_blocks: A function that parses the file, and yields its consecutive blocks of rows.

    Attributes:
        columns: The names of the selected columns.
        labels: The label column as text, if there is one.
        weights: One sample weight per row, if the file has them.
        notes: Every decision made in reading the file, for the user.

    Raises:
        InputError: If there are more than 2³¹ − 1 rows.
    """

    def __init__(self, iterate_blocks: Callable[[], Iterator[ParsedTable]]) -> None:
        blocks = iterate_blocks()
        first = block = next(blocks)
        self.columns, self.weights = list(first.numbers.columns), first.weights
        self._codes: dict[str, dict[str, int]] = {
            name: {} for name in self.columns if first.numbers[name].dtype.kind == "O"
        }
        dtype = np.result_type(np.float32, *first.numbers.drop(columns=list(self._codes)).dtypes)
        label_codes, labels, row_count = {}, [], 0
        with io.BytesIO() if first.is_last else tempfile.TemporaryFile() as file:
            while True:
                encoded = {n: _encode_text(block.numbers[n], c) for n, c in self._codes.items()}
                file.write(np.ascontiguousarray(block.numbers.assign(**encoded), dtype).data)
                if block.labels is not None:
                    labels.append(_encode_text(block.labels, label_codes))
                if (row_count := row_count + len(block.numbers)) > MAX_ROWS:
                    raise InputError(f"The table has more than {MAX_ROWS:,} rows.")
                if block.is_last:
                    break
                block = next(blocks)
            file.flush()
            shape = row_count, len(self.columns)
            if isinstance(file, io.BytesIO):
                self._values = np.frombuffer(file.getvalue(), dtype).reshape(shape)
            else:
                self._values = np.memmap(file, dtype, "r", shape=shape)  # it outlives the handle
        self.notes = block.notes
        self.labels = _decode_text(np.concatenate(labels), label_codes) if labels else None
        self._iterate_blocks = (lambda: iter([first])) if first.is_last else iterate_blocks

    def __len__(self) -> int:
        return len(self._values)

    def read_rows(self, index: slice | np.ndarray) -> pd.DataFrame:
        """Return the rows at a slice or at indices, with a `category` dtype for text."""
        values = read_mapped_rows(self._values, index)
        frame = pd.DataFrame(values, columns=pd.Index(self.columns), copy=False)
        for name, codes in self._codes.items():
            frame[name] = _decode_text(frame[name].to_numpy(), codes)
        return frame

    def iterate_blocks(self) -> Iterator[ParsedTable]:
        """Yield the table's blocks with all their columns. A large file is parsed again."""
        return self._iterate_blocks()


def _encode_text(column: Any, codes: dict[str, int]) -> np.ndarray:
    """Return each cell's code, or −1 if it is missing. New texts are added to `codes`."""
    indices, texts = column.factorize()
    known = [codes.setdefault(text, len(codes)) for text in texts]
    if len(codes) > MAX_CODES:
        raise InputError(f"Column {column.name!r} has more than {MAX_CODES:,} different values.")
    return np.array([*known, -1], np.int32)[indices]


def _decode_text(values: np.ndarray, codes: dict[str, int]) -> pd.Categorical:
    return pd.Categorical.from_codes(values.astype(np.int32), pd.Index(list(codes), object))
