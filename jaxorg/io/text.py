"""Read users' files, within a size limit."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from jaxorg.errors import InputError
from jaxorg.files import PathLike

MAX_FILE_BYTES = 2**31


def validate_input_file(path: PathLike) -> Path:
    """Return `path` if it is a file of at most MAX_FILE_BYTES; else raise an InputError."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES // 2**30} GiB.")
    return path


def read_text(path: PathLike, encoding: str = "utf-8") -> str:
    """Return the text, with every line ending as a newline and without a byte-order mark."""
    with translate_decoding_errors(path, encoding):
        return validate_input_file(path).read_text(encoding).removeprefix("\ufeff")


@contextlib.contextmanager
def translate_decoding_errors(path: PathLike, encoding: str) -> Iterator[None]:
    """Raise an InputError if the block fails to decode `path`, or `encoding` is unknown."""
    try:
        yield
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding} text. Name its encoding with `encoding`, such as cp1252 or "
            "utf-16."
        ) from error
    except LookupError as error:
        raise InputError(f"There is no encoding {encoding!r}.") from error
