"""Atomic writes, and locks on output files."""

import contextlib
import glob
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from jaxorg.errors import InputError

PathLike = str | os.PathLike[str]


def resolve_output_path(path: PathLike) -> Path:
    """Follow symbolic links, and raise `InputError` unless a file can be created at `path`."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no directory {target.parent}.")
    if target.is_dir():
        raise InputError(f"Cannot write {path}: it is a directory.")
    return target


@contextlib.contextmanager
def write_atomically(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` if the block succeeds.

    An existing file keeps its permissions, and a symbolic link keeps its target.
    """
    target = resolve_output_path(path)
    # It ends in the name as given, because writers choose the format by the suffix.
    temporary_path = target.with_name(f".{secrets.token_hex(4)}.{Path(path).name}")
    try:
        temporary_path.touch(0o600 if target.exists() else 0o666)
        yield temporary_path
        with temporary_path.open("r+b") as file:
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, temporary_path)
        temporary_path.replace(target)
    finally:
        temporary_path.unlink(missing_ok=True)


@contextlib.contextmanager
def write_all_atomically(targets: list[Path]) -> Iterator[list[Path]]:
    """Yield one temporary path per target, then replace either all targets or none."""
    replaced: list[Path] = []

    @contextlib.contextmanager
    def replace_and_record(target: Path) -> Iterator[Path]:
        with write_atomically(target) as temporary_path:
            yield temporary_path
        replaced.append(target)

    with tempfile.TemporaryDirectory(prefix=".backup", dir=targets[0].parent) as directory:
        backups = {path: shutil.copy2(path, directory) for path in targets if path.is_file()}
        try:
            with contextlib.ExitStack() as stack:
                yield [stack.enter_context(replace_and_record(target)) for target in targets]
        except BaseException:
            for target in replaced:
                if target in backups:
                    shutil.move(backups[target], target.resolve())
                else:
                    target.resolve().unlink()
            raise


def remove_temporary_files(path: Path) -> None:
    """Delete what `write_atomically(path)` left in a process that was killed."""
    for temporary_path in path.resolve().parent.glob(f".{'?' * 8}.{glob.escape(path.name)}"):
        temporary_path.unlink()


@contextlib.contextmanager
def lock_output_file(path: PathLike) -> Iterator[None]:
    """Raise `InputError` if another job holds this lock. It is released if the process dies."""
    import filelock

    target = resolve_output_path(path)
    lock_path = target.with_name(f".{target.name}.lock")
    try:
        lock = filelock.FileLock(lock_path).acquire(blocking=False)
    except filelock.Timeout as error:
        raise InputError(
            f"Another job is writing {path}. Wait for it, or choose another path."
        ) from error
    with lock:
        try:
            yield
        finally:
            with contextlib.suppress(OSError):  # Windows cannot delete an open file
                lock_path.unlink()
