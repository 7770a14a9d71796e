"""Read a text file, plain or compressed, in blocks of whole rows."""

import bz2
import contextlib
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from jaxorg.errors import InputError
from jaxorg.io.text import translate_decoding_errors

T = TypeVar("T")

BLOCK_CHARACTERS = 2**24
MAX_LINE_CHARACTERS = 2**26
MAX_CELL_LINES = 1000
"""A quote that is open for more lines is taken as a literal one, when a block is cut."""
TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".data")


def _open_zstandard(path: Path) -> Any:
    import pyarrow as pa

    return pa.CompressedInputStream(pa.PythonFile(path.open("rb")), "zstd")


def _open_zip_member(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        names = [n for n in archive.namelist() if not (n.endswith("/") or n.startswith("__MACOSX"))]
        if len(names) != 1 or not names[0].lower().endswith(TEXT_SUFFIXES):
            raise InputError(
                f"{path} is a ZIP container, such as .zip, .ods or .npz, that does not hold "
                "exactly one text table. Extract the table, or save it as .csv or .xlsx."
            )
        try:
            return archive.open(names[0])
        except RuntimeError as error:  # encrypted, or an unsupported method
            raise InputError(f"{path} cannot be decompressed. Extract the table first.") from error


_DECOMPRESSORS: dict[bytes, Any] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd": _open_zstandard,
    rb"PK\x03\x04": _open_zip_member,
}


def find_decompressor(prefix: bytes) -> Any:
    """Return the function that opens a file with these first bytes, or None for a plain file."""
    return next((f for signature, f in _DECOMPRESSORS.items() if re.match(signature, prefix)), None)


def iterate_text_blocks(path: Path, decompress: Any, encoding: str) -> Iterator[tuple[str, bool]]:
    """Yield each block, with newlines as line endings, and whether it is the last.

    A short final block is joined to its predecessor, so that it holds any footer whole.
    """
    with contextlib.ExitStack() as stack, translate_decoding_errors(path, encoding):
        try:
            binary = stack.enter_context(decompress(path) if decompress else path.open("rb"))
            stream = stack.enter_context(io.TextIOWrapper(binary, encoding))
            block = _read_block(stream, path).removeprefix("\ufeff")
            while len(following := _read_block(stream, path)) >= BLOCK_CHARACTERS:
                yield block, False
                block = following
        except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
            if decompress is None:
                raise
            raise InputError(f"The compressed file {path} is damaged: {error}.") from error
        yield block + following, True


def mark_last(items: Iterable[T]) -> Iterator[tuple[T, bool]]:
    """Yield each item, and whether it is the last."""
    previous: list[T] = []
    for item in items:
        yield from ((earlier, False) for earlier in previous)
        previous = [item]
    yield from ((last, True) for last in previous)


def _read_block(stream: io.TextIOWrapper, path: Path) -> str:
    """Return about BLOCK_CHARACTERS, up to a line ending that is outside quotes."""
    parts = [stream.read(BLOCK_CHARACTERS)]
    quote_count, remaining = parts[0].count('"'), MAX_LINE_CHARACTERS
    while len(parts) <= MAX_CELL_LINES and (line := stream.readline(remaining)):
        parts.append(line)
        quote_count, remaining = quote_count + line.count('"'), remaining - len(line)
        if not remaining:
            raise InputError(f"{path} has a row of more than {MAX_LINE_CHARACTERS:,} characters.")
        if quote_count % 2 == 0:
            break
    return "".join(parts)
