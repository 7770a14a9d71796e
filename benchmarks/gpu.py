"""An accelerator beside the CPU and fastersom, and whether its results repeat to the last bit.

Without an accelerator, reduced workloads run under the accelerator's profile on the CPU. That
checks the results, and measures no speed.
"""

import contextlib
import dataclasses
import os
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import jax
import numpy as np

import jaxorg as jo
from benchmarks._harness import Timing, format_significant, import_optional, time_call
from benchmarks.engine import compare_quantization_errors
from jaxorg.backend import count_cores, describe_device, use_profile

HEADER = ["Work", "Device", "Compiling, s", "Reference", "Speed-up", "Repeatable?", "Same result?"]
CPU_CORES, EPOCHS, TIME_BUDGET = 12, 10, 0.5
REDUCTION = 64
"""Without an accelerator, counts of runs, steps and rows are divided by it."""


@dataclasses.dataclass(frozen=True)
class Workload:
    """A population or, if `run_count` is 1, a single run. The CPU gets `cpu_run_count` runs."""

    name: str
    model: jo.Model
    stimulus: Any
    steps: int
    run_count: int
    cpu_run_count: int
    target: float

    def run(self, run_count: int, device: str | None) -> np.ndarray:
        """Return the variance of each run's final state."""
        options = {"steps": self.steps, "device": device}
        if self.run_count == 1:
            state = jo.run(self.model, self.stimulus, key=0, **options).state
            return np.array([np.asarray(jax.tree.leaves(state)[0]).var()])
        measure = {"variance": lambda _, state: jax.tree.leaves(state)[0].real.var()}
        table = jo.sweep(self.model, self.stimulus, seeds=run_count, measure=measure, **options)
        return table["variance"].to_numpy()


@dataclasses.dataclass(frozen=True)
class Comparison:
    """One row of the table. Times are multiplied by `scale`."""

    name: str
    scale: float
    timing: Timing
    reference_name: str
    reference: Timing | None
    target: float
    is_repeatable: bool
    check: str
    is_equal: bool

    def format_cells(self, is_measured: bool) -> list[str]:
        speed_up = self.reference and self.reference.seconds / self.timing.seconds
        verdict = "unmeasured"
        if is_measured and speed_up:
            suffix = "" if speed_up >= self.target else ", **short**"
            verdict = f"{speed_up:.3g}× (target {self.target:g}{suffix})"
        reference = (
            format_significant(self.reference.seconds * self.scale, 3)
            if self.reference
            else "missing"
        )
        return [
            self.name,
            format_significant(self.timing.seconds * self.scale, 3)
            if is_measured
            else "unmeasured",
            f"{self.timing.compilation:.1f}",
            f"{self.reference_name} {reference}",
            verdict,
            "yes" if self.is_repeatable else "**no**",
            self.check + ("" if self.is_equal else " **unequal**"),
        ]


def list_workloads() -> list[Workload]:
    rng, models = np.random.default_rng(0), jo.models

    def build_map(side: int) -> jo.Model:
        rate, radius = jo.Exponential(0.5, 0.01), jo.Exponential(side / 2, 1)
        return models.Kohonen(jo.Sheet((side, side)), rate=rate, radius=radius)

    tables = {n: jo.stimuli.Dataset(rng.random((10_000, n), np.float32)) for n in (4, 64, 784)}
    oja_stimulus = jo.stimuli.Dataset(rng.normal(size=(1000, 64)) / 8)
    ising = models.Ising(jo.Sheet((128, 128), wrap=True))
    return [
        Workload("Kohonen 10×10×4", build_map(10), tables[4], 2048, 16384, 768, 50),
        Workload("Kohonen 20×20×64", build_map(20), tables[64], 2048, 1024, 96, 50),
        Workload("Kohonen 20×20×784", build_map(20), tables[784], 2048, 128, 24, 20),
        Workload("Kohonen 20×20×2", build_map(20), jo.stimuli.Uniform(2), 10_000, 90, 90, 5),
        Workload("Linsker", models.Linsker(), None, 2500, 4096, 768, 50),
        Workload("Oja, 64 inputs", models.Oja(), oja_stimulus, 2048, 65536, 3072, 50),
        Workload("Swindale pinwheels 128²", models.SwindalePinwheels(), None, 300, 1024, 48, 50),
        Workload("Ising 128²", ising, None, 300, 1024, 48, 50),
        Workload(
            "GCAL at density 48", models.GCAL(), jo.stimuli.OrientedGaussians(), 50, 64, 12, 30
        ),
        # A run that stays on the CPU can differ from it by noise; 0.9 allows for that.
        Workload("Kohonen 10×10×4", build_map(10), tables[4], 10_000, 1, 1, 0.9),
        Workload("Kohonen 20×20×64", build_map(20), tables[64], 10_000, 1, 1, 0.9),
        Workload("Kohonen 20×20×784", build_map(20), tables[784], 10_000, 1, 1, 0.9),
        Workload("Kohonen 64×64×784", build_map(64), tables[784], 10_000, 1, 1, 10),
    ]


def time_on_device(call: Callable[[], Any], work: float, has_device: bool) -> tuple[Timing, bool]:
    """Return the timing with the default choice of device, and whether a further call repeats."""
    with contextlib.nullcontext() if has_device else use_profile("accelerator"):
        timing = time_call(call, work, TIME_BUDGET)
        return timing, np.array_equal(timing.output, call())


def compare_workload(workload: Workload, has_device: bool) -> Comparison:
    run_count, cpu_run_count = workload.run_count, workload.cpu_run_count
    if not has_device:
        workload = dataclasses.replace(workload, steps=max(2, workload.steps // REDUCTION))
        run_count = cpu_run_count = min(run_count, max(2, run_count // REDUCTION))
    on_device, on_cpu = (
        partial(workload.run, run_count, None),
        partial(workload.run, cpu_run_count, "cpu"),
    )
    timing, is_repeatable = time_on_device(on_device, workload.steps * run_count, has_device)
    reference = time_call(on_cpu, workload.steps * cpu_run_count, TIME_BUDGET)
    # Single runs of a model with hard choices separate after one rounding, so means are compared.
    difference = abs(timing.output[:cpu_run_count].mean() / reference.output.mean() - 1)
    size = "one run" if run_count == 1 else f"{run_count:,} runs"
    return Comparison(
        f"{workload.name}, {size}, ns per step and run",
        1e9,
        timing,
        "CPU",
        reference,
        workload.target,
        is_repeatable,
        f"variances differ by {difference:.0e}",
        bool(difference < 0.03),
    )


def compare_batch_map(
    side: int, row_count: int, feature_count: int, has_device: bool
) -> Comparison:
    if not has_device:
        side, row_count = min(side, 30), row_count // REDUCTION
    rows = np.random.default_rng(0).random((row_count, feature_count), np.float32)
    start = rows[: side**2].reshape(side, side, -1)
    som = jo.SOM((side, side), epochs=EPOCHS, init=start, radius=jo.Exponential(side / 2, 1))
    timing, is_repeatable = time_on_device(lambda: som.fit(rows).weights_, 1, has_device)
    reference = None
    if library := import_optional("fastersom"):
        device = "cuda" if has_device else "cpu"
        peer = library.SOM(side, side, EPOCHS, side / 2, 1, init=start, device=device)
        reference = time_call(lambda: np.asarray(peer.fit(rows).weights_), 1, TIME_BUDGET)
    return Comparison(
        f"`SOM.fit`, {side}×{side}, {row_count:,}×{feature_count}, {EPOCHS} epochs, ms",
        1e3,
        timing,
        "fastersom",
        reference,
        2,
        is_repeatable,
        *compare_quantization_errors(rows[:20_000], timing.output, {"fastersom": reference}),
    )


def iterate_rows() -> Iterator[tuple[list[str], bool]]:
    """Yield the cells of each row, and whether its results are right and repeatable."""
    if hasattr(os, "sched_setaffinity"):  # before JAX starts its threads
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CPU_CORES])
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # fastersom needs memory too
    has_device = jax.default_backend() != "cpu"
    print(f"{describe_device()} beside {count_cores()} CPU cores; jax {jax.__version__}")
    comparisons = [partial(compare_workload, workload) for workload in list_workloads()]
    shapes = [(10, 10**6, 8), (30, 480_000, 34), (100, 10**6, 60), (30, 60_000, 784)]
    for compare in comparisons + [partial(compare_batch_map, *shape) for shape in shapes]:
        comparison = compare(has_device)
        yield comparison.format_cells(has_device), comparison.is_equal and comparison.is_repeatable
