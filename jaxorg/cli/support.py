"""What every command and experiment does around its work."""

import io
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from jaxorg.errors import InputError, JaxorgError


def run_with_error_handling(work: Callable[[], int]) -> int:
    """The exit status of `work`; a user's mistake gives one line and status 2, not a traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may lack signs such as × and π
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return work()
    except BrokenPipeError:  # the reader, such as `head`, has what it needs
        return 141
    except (JaxorgError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except (MemoryError, RuntimeError) as error:
        from jaxorg.backend import is_out_of_memory

        if not is_out_of_memory(error):
            raise
        print("error: The job does not fit in memory. Use a smaller one.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130


def check_targets(targets: list[Path], overwrite: bool, source: Path) -> None:
    """Refuse, before any work, to replace the input or, unasked, an earlier output."""
    for target in targets:
        if target.parent.is_file():
            raise InputError(f"{target.parent} is a file, not a directory.")
        if target.exists() and source.exists() and target.samefile(source):
            raise InputError(f"{target} is the input itself. Choose another --out.")
        if target.exists() and not overwrite:
            raise InputError(f"{target} exists. Choose another --out, or pass --overwrite.")


def prepare_backend(device: str | None) -> Any:
    """Return the `jax.Device` that --device names, or None; and report a GPU that JAX ignores."""
    from jaxorg import backend

    enable_compilation_cache()
    if device is not None:
        return backend.find_devices(device)[0]
    if advice := backend.describe_unused_gpu():
        print(advice, file=sys.stderr)
    return None


def enable_compilation_cache() -> None:
    """Keep compiled functions between calls, in JAX_COMPILATION_CACHE_DIR or the user's cache."""
    import jax
    import platformdirs

    if jax.config.jax_compilation_cache_dir is None:  # pyright: ignore[reportAttributeAccessIssue]
        jax.config.update("jax_compilation_cache_dir", platformdirs.user_cache_dir("jaxorg"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)
    # jaxlib 0.10 logs a page of false alarms about processor features for each cached function.
    if jax.config.jax_logging_level in (None, "NOTSET"):  # pyright: ignore
        jax.config.update("jax_logging_level", "CRITICAL")
