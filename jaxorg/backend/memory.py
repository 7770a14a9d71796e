"""How much memory a device has, and how much a compiled function needs."""

from typing import Any

import jax

from jaxorg.errors import InputError

MIN_CHECKED_BYTES = 2**28
USABLE_FRACTION = 0.75
"""The rest is left for fragmentation, measures and the results of earlier calls."""


def get_memory_limit(device: Any = None, is_free: bool = False) -> int:
    """Return the bytes of one `device`, or of the host; with `is_free`, the host's unused ones."""
    import psutil

    statistics = None if device is None else device.memory_stats()
    host = psutil.virtual_memory()
    return (statistics or {}).get("bytes_limit") or (host.available if is_free else host.total)


def check_memory(subject: str, required_bytes: float, advice: str, device: Any = None) -> None:
    """Raise `InputError` if `required_bytes` exceed the memory of `device`, or of the host."""
    if required_bytes < MIN_CHECKED_BYTES:
        return
    limit = get_memory_limit(device, is_free=True)
    if required_bytes > limit:
        raise InputError(
            f"{subject} needs about {required_bytes / 1e9:,.1f} GB of memory, but "
            f"{limit / 1e9:,.1f} GB are free. {advice}"
        )


def count_concurrent_calls(usage: Any, devices: list[Any]) -> float:
    """Return how many calls with this memory `usage` fit on each device at once, or a fraction."""
    # Virtual CPU devices share the host's memory.
    limit = get_memory_limit(devices[0]) / (len(devices) if devices[0].platform == "cpu" else 1)
    available = USABLE_FRACTION * limit - usage.argument_size_in_bytes
    return available / max(usage.output_size_in_bytes + usage.temp_size_in_bytes, 1)


def is_out_of_memory(error: BaseException) -> bool:
    """Whether `error` reports a failed allocation."""
    message = str(error).lower()
    is_from_runtime = isinstance(error, jax.errors.JaxRuntimeError | ValueError)
    return (
        isinstance(error, MemoryError)
        or is_from_runtime
        and ("resource_exhausted" in message or "out of memory" in message)
    )
