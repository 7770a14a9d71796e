"""Thread-local settings, and their transfer to worker threads."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import jax

_CONTEXTS: list[Any] = [
    jax.enable_x64,
    jax.default_prng_impl,
    jax.threefry_partitionable,
    jax.default_matmul_precision,
    jax.numpy_dtype_promotion,
    jax.numpy_rank_promotion,
    jax.debug_nans,
]


def make_context(default: Any) -> Any:
    """Create a setting that is part of `jit`'s cache key and that worker threads inherit."""
    _CONTEXTS.append(jax.make_user_context(default_value=default))
    return _CONTEXTS[-1]


def capture_contexts() -> Callable[[], contextlib.AbstractContextManager[None]]:
    """Return a context manager that applies this thread's settings in another thread."""
    values = [context.value for context in _CONTEXTS]

    @contextlib.contextmanager
    def restore_contexts() -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            for context, value in zip(_CONTEXTS, values, strict=False):
                if context.value != value:
                    stack.enter_context(context(value))
            yield

    return restore_contexts
