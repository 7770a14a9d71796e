"""Measurement of a simulation's time and memory."""

import contextlib
import threading
import time
from collections.abc import Iterator
from typing import Any

import jax
import psutil

COMPILE_EVENTS = ("jaxpr_to_mlir_module_duration", "backend_compile_duration")


@contextlib.contextmanager
def measure_cost() -> Iterator[dict[str, float]]:
    """Yield a dictionary that holds, on exit, the elapsed seconds and the process's peak memory."""
    cost: dict[str, float] = {"seconds": 0, "compiling_seconds": 0, "peak_gb": 0}
    stop_event, start_time = threading.Event(), time.perf_counter()

    def record_compile_time(event: str, duration_secs: float, **details: Any) -> None:
        cost["compiling_seconds"] += duration_secs * event.endswith(COMPILE_EVENTS)

    def poll_peak_memory() -> None:
        while not stop_event.wait(0.1):
            cost["peak_gb"] = max(cost["peak_gb"], psutil.Process().memory_info().rss / 1e9)

    jax.monitoring.register_event_duration_secs_listener(record_compile_time)
    threading.Thread(target=poll_peak_memory, daemon=True).start()
    try:
        yield cost
    finally:
        stop_event.set()
        jax.monitoring.unregister_event_duration_listener(record_compile_time)
    cost["seconds"] = time.perf_counter() - start_time
    cost |= {name: round(value, 1) for name, value in cost.items()}
