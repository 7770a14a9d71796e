"""Timing, and the rows of the table."""

import dataclasses
import importlib
import re
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import jax


@dataclasses.dataclass(frozen=True)
class Timing:
    """The minimum seconds per unit of work, and the first call's additional seconds."""

    seconds: float
    compilation: float = 0.0
    output: Any = None


def time_call(call: Callable[[], Any], work: float = 1, time_budget: float = 3) -> Timing:
    """Call once to warm up, then repeat until `time_budget` seconds have elapsed."""
    durations, output = [], None
    while sum(durations[1:]) < time_budget:
        start_time = time.perf_counter()
        output = jax.block_until_ready(call())
        durations.append(time.perf_counter() - start_time)
    min_duration = min(durations[1:])
    return Timing(min_duration / work, max(durations[0] - min_duration, 0), output)


def read_peak_memory_gb(process: int | str = "self") -> float:
    """Return the peak resident memory of `process`. `getrusage` would include its parent's."""
    match = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    return int(match[1]) / 2**20 if match else 0.0


def format_significant(value: float, digits: int) -> str:
    """Format `value` to `digits` significant digits, without an exponent."""
    return f"{float(f'{value:.{digits}g}'):,.10g}"


def import_optional(name: str) -> Any:
    """Return the module `name`, or None if it is not installed."""
    try:
        return importlib.import_module(name)
    except ImportError:
        return None


@dataclasses.dataclass(frozen=True)
class Row:
    """One workload. `targets` give the minimum speed-up over a peer, or over "the fastest".

    A peer whose name ends in * does different work, and is listed but not compared.
    """

    work: str
    unit: str
    jaxorg_timing: Timing
    peers: dict[str, Timing | None]
    targets: Mapping[str, float]
    check: str = ""
    equal: bool = True

    def compute_speed_ups(self) -> dict[str, float | None]:
        times = {n: t.seconds for n, t in self.peers.items() if t and not n.endswith("*")}
        if times:
            times["the fastest"] = min(times.values())
        return {
            n: times[n] / self.jaxorg_timing.seconds if n in times else None for n in self.targets
        }

    def cells(self) -> list[str]:
        scale = {"s": 1, "ms": 1e3, "µs": 1e6, "ns": 1e9}[self.unit.split()[0]]

        def format_timing(timing: Timing | None) -> str:
            return format_significant(timing.seconds * scale, 3) if timing else "missing"

        def format_speed_up(name: str, ratio: float | None) -> str:
            if ratio is None:
                return f"{name}: unmeasured"
            suffix = "" if ratio >= self.targets[name] else ", **short**"
            return f"{ratio:.3g}× {name} (target {self.targets[name]:.3g}{suffix})"

        return [
            f"{self.work}, {self.unit}",
            format_timing(self.jaxorg_timing),
            f"{self.jaxorg_timing.compilation:.1f}",
            ", ".join(f"{name} {format_timing(timing)}" for name, timing in self.peers.items()),
            "; ".join(
                format_speed_up(name, ratio) for name, ratio in self.compute_speed_ups().items()
            ),
            self.check + ("" if self.equal else " **unequal**"),
        ]
