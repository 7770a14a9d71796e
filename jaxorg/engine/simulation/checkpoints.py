"""Progress stored on disk, with the settings that it belongs to."""

import contextlib
import glob
import hashlib
import re
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxorg.engine.modeling.module import (
    Module,
    get_field_values,
    get_registered_name,
    iterate_fields,
)
from jaxorg.engine.simulation.measures import TracedMeasure
from jaxorg.engine.simulation.setup import Setup
from jaxorg.engine.storage import load_file, save_file
from jaxorg.errors import InputError
from jaxorg.files import PathLike, lock_output_file, remove_temporary_files

MIN_INTERVAL_SECONDS = 2.0
"""Between writes. Slow writes are spaced further, so that they take a twentieth of the time."""
CODE_KEY = "the code of the model and stimulus"
DEFAULTS_KEY = "the fields that have their defaults"
WHOLE_STATE = ", _whole_state"
"""The setting "measure" of a sweep that stores whole states."""


class Checkpoint(Module):
    """The content of a checkpoint file."""

    settings: dict[str, str]
    progress: Any


class CheckpointStore:
    """The checkpoint file of one job. Without a path it stores nothing."""

    def __init__(self, path: Path | None, settings: dict[str, str]) -> None:
        self.path, self.settings = path, settings
        self.next_save_time = time.monotonic() + MIN_INTERVAL_SECONDS

    def get_part(self, name: str) -> "CheckpointStore":
        """Return the store for a further file beside this one."""
        path = self.path and self.path.with_name(f"{self.path.name}.{name}")
        return CheckpointStore(path, self.settings)

    def list_parts(self) -> list[Path]:
        """Return the files that hold the unfinished groups of a sweep."""
        if self.path is None:
            return []
        paths = self.path.parent.glob(f"{glob.escape(self.path.name)}.part*")
        return [path for path in paths if re.search(r"\.part\d+\.[\d+]+$", path.name)]

    def load(self) -> Any:
        """Return the last saved progress, or None. Raise `InputError` if its settings differ."""
        if self.path is None:
            return None
        remove_temporary_files(self.path)
        if not self.exists():
            # The main file is written after the first group finishes. Until then, check a part.
            for path in self.list_parts()[:1]:
                CheckpointStore(path, self.settings).load()
            return None
        checkpoint = load_file(self.path)
        if not isinstance(checkpoint, Checkpoint):
            raise InputError(
                f"{self.path} is no checkpoint, and would be overwritten. Choose another path."
            )
        if difference := find_first_difference(checkpoint.settings, self.settings):
            raise InputError(
                f"The checkpoint {self.path} was made with other settings: {difference}. Delete "
                "it, or choose another path."
            )
        return checkpoint.progress

    def save(self, get_progress: Callable[[], Any], force: bool = False) -> None:
        """Write `get_progress()` if the interval has passed, or with `force`."""
        start_time = time.monotonic()
        if self.path is not None and (force or start_time >= self.next_save_time):
            save_file(self.path, Checkpoint(self.settings, get_progress()))
            duration = time.monotonic() - start_time
            self.next_save_time = time.monotonic() + max(MIN_INTERVAL_SECONDS, 20 * duration)

    def exists(self) -> bool:
        return self.path is not None and self.path.exists()

    def delete(self) -> None:
        if self.path is not None:
            self.path.unlink(missing_ok=True)


@contextlib.contextmanager
def open_checkpoint_store(
    path: PathLike | None, get_settings: Callable[[], dict[str, str]]
) -> Iterator[CheckpointStore]:
    """Yield the store for `path`, locked against other jobs."""
    if path is None:
        yield CheckpointStore(None, {})
        return
    with lock_output_file(path):
        yield CheckpointStore(Path(path), get_settings())


def serialize_settings(
    setup: Setup, arguments: dict[str, Any], variants: Iterable[Setup] = ()
) -> dict[str, str]:
    """Return everything that determines a job's result, as text.

    Args:
        setup: The model and stimulus.
        arguments: The other arguments by name. Measures are tuples of `TracedMeasure`.
        variants: The setups that a sweep derives from `setup`.
    """
    general = {"model": type(setup.model).__name__, "x64": jax.config.read("jax_enable_x64")}
    fields = {
        name: type(value).__name__ if isinstance(value, Module) else value
        for name, _, value in iterate_fields(setup)
    }
    settings = {
        name: _format_leaves(value) for name, value in (general | arguments | fields).items()
    }
    for name, value in ({"the model and stimulus": setup} | arguments).items():
        settings[f"the structure of {name}"] = _format_structure(value)
        for leaf in jax.tree.leaves(value):
            if isinstance(leaf, TracedMeasure):
                settings[f"the code of {name} {leaf.name!r}"] = leaf.compute_digest()
    fingerprints = [variant.fingerprint for variant in (setup, *variants)]
    digests = sorted({fingerprint.digest for fingerprint in fingerprints if fingerprint})
    settings[DEFAULTS_KEY] = " ".join(
        name
        for name, field, _ in iterate_fields(setup)
        if isinstance(field.default, int | float | str | None)
        and _format_leaves(field.default) == settings[name]
    )
    return settings | {CODE_KEY: ", ".join(digests) or "jaxorg's"}


def find_first_difference(earlier: dict[str, str], current: dict[str, str]) -> str | None:
    """Return a description of the first setting that differs, or None."""
    if CODE_KEY not in earlier:
        earlier = _migrate_format_1(earlier, current)
    # A field that was added since the checkpoint was written had its default.
    earlier = {name: current[name] for name in current.get(DEFAULTS_KEY, "").split()} | earlier
    for name in current | earlier:
        before, after = earlier.get(name, "not set"), current.get(name, "not set")
        if before != after and name != DEFAULTS_KEY:
            return f"{name} was {before}, and is now {after}"
    return None


def format_setting(value: Any) -> str:
    """Return a short text that differs for different values of a field."""
    return _hash_bytes(f"{_format_structure(value)} {_format_leaves(value)}".encode())


def _migrate_format_1(earlier: dict[str, str], current: dict[str, str]) -> dict[str, str]:
    """Format 1 has no digests of programs or structures, so they are assumed to be equal."""
    migrated = {name: text for name, text in current.items() if name.startswith("the ")} | earlier
    if migrated.get("measure", "").startswith(WHOLE_STATE):
        migrated["measure"] = WHOLE_STATE
    return migrated


def _format_structure(value: Any) -> str:
    """Describe what `_format_leaves` omits: classes, keys, static fields and None."""
    if isinstance(value, Module):
        fields = {k: v for k, v in get_field_values(value).items() if k != "fingerprint"}
        return get_registered_name(type(value)) + _format_structure(fields)
    if isinstance(value, dict):
        items = sorted(f"{key}={_format_structure(item)}" for key, item in value.items())
        return f"({', '.join(items)})"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_format_structure, value))}]"
    return repr(value) if value is None or isinstance(value, str | int) else "…"


def _format_leaves(value: Any) -> str:
    return ", ".join(map(_format_leaf, jax.tree.leaves(value))) or "None"


def _format_leaf(leaf: Any) -> str:
    if isinstance(leaf, TracedMeasure):
        return f"{leaf.name}, {_format_leaf(leaf.function)}"
    if callable(leaf):
        code = getattr(leaf, "__code__", None)
        numbers = [c for c in code.co_consts if isinstance(c, int | float)] if code else None
        digest = _hash_bytes(repr(code and (code.co_code, code.co_names, numbers)).encode())
        return f"{getattr(leaf, '__name__', type(leaf).__name__)} (code {digest})"
    if not hasattr(leaf, "shape"):
        return str(leaf)
    is_key = jax.numpy.issubdtype(leaf.dtype, jax.dtypes.prng_key)
    array = np.asarray(jax.random.key_data(leaf) if is_key else leaf, order="C")
    if array.size <= 8:
        return str(array.tolist())
    return f"{array.shape} values ({_hash_bytes(array.data)})"


def _hash_bytes(content: Any) -> str:
    return hashlib.sha256(content).hexdigest()[:12]
