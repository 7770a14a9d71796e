"""Each model through `run`, `sweep` and `grad`, in a new process on one core."""

import multiprocessing
import os
import queue
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import jaxorg as jo
from benchmarks._harness import Timing, format_significant, read_peak_memory_gb, time_call
from benchmarks.survey.cases import CASES, Case
from jaxorg.engine import Setup, estimate_run_cost, iterate_fields

HEADER = ["Model", "Work", "`run`, µs", "`sweep`, µs", "`grad`, µs", "Growth", "Compiling, s", "GB"]
SIZES, RUN_COUNT = (0.1, 1, 10), 8


def compute_squared_norm(model: Any, state: Any) -> jax.Array:
    return jnp.array(
        [jnp.sum(abs(leaf) ** 2, dtype=float) for leaf in jax.tree.leaves(state)]
    ).sum()


def time_gradient(case: Case, steps: int) -> Timing | None:
    """Time the gradient for all scalar parameters, with unset temperatures set to 0.1."""
    unset_temperatures = [
        n
        for n, _, value in iterate_fields(case.model)
        if n.endswith("temperature") and value is None
    ]
    model = jo.replace(case.model, dict.fromkeys(unset_temperatures, 0.1))
    scalars = {
        name: value
        for name, field, value in iterate_fields(model)
        if "range" in field.metadata and isinstance(value, float)
    }

    def compute_loss(values: dict[str, Any], model: Any, stimulus: Any) -> jax.Array:
        return compute_squared_norm(
            model, jo.run(jo.replace(model, values), stimulus, steps=steps, key=0).state
        )

    compiled = jax.jit(jax.grad(compute_loss))
    try:
        return time_call(lambda: compiled(scalars, model, case.stimulus), steps, 0.05)
    except jo.HardChoiceError:
        return None


def time_interfaces(case: Case, steps: int) -> tuple[Timing, Timing, Timing | None]:
    setup, measure = (case.model, case.stimulus), {"total": compute_squared_norm}
    return (
        time_call(lambda: jo.run(*setup, steps=steps, key=0), steps, 0.05),
        time_call(
            lambda: jo.sweep(*setup, steps=steps, seeds=RUN_COUNT, measure=measure),
            RUN_COUNT * steps,
            0.05,
        ),
        time_gradient(case, steps),
    )


def build_row(name: str, core: int) -> list[str]:
    os.sched_setaffinity(0, {core})
    jo.sweep(jo.models.QuarticHebb([[1]]), steps=0)  # warm up the imports of a first call
    cases, timings_by_size, peaks = [CASES[name](n) for n in SIZES], [], []
    work = max(estimate_run_cost(Setup(*cases[1][:2])).work, 5 * cases[1].work)
    steps = int(np.clip(round(1e7 / work, -1), 20, 1000))
    for case in cases:
        timings_by_size.append(time_interfaces(case, steps))
        peaks.append(read_peak_memory_gb())
    timings_by_interface = list(zip(*timings_by_size, strict=True))
    growth = max(
        timings[2].seconds / timings[1].seconds
        for timings in timings_by_interface[::2]
        if timings[1]
    )
    return [
        f"`{name}`",
        f"{' / '.join(f'{case.work:,}' for case in cases)} {cases[0].unit}",
        *(
            " / ".join(format_significant(1e6 * t.seconds, 2) for t in w) if w[0] else "refused"
            for w in timings_by_interface
        ),
        f"{growth * cases[1].work / cases[2].work:.1f}",
        " / ".join(f"{timing.compilation:.1f}" for timing in timings_by_size[1] if timing),
        " / ".join(f"{peak:.1f}" for peak in peaks),
    ]


def rows(names: list[str]) -> Iterator[list[str]]:
    context: Any = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, "xarray"])
    idle_cores: queue.Queue[int] = queue.Queue()
    for core in os.sched_getaffinity(0):
        idle_cores.put(core)

    def build_row_on_idle_core(name: str) -> list[str]:
        core = idle_cores.get()
        try:
            with ProcessPoolExecutor(1, context) as process:
                return process.submit(build_row, name, core).result()
        finally:
            idle_cores.put(core)

    with ThreadPoolExecutor(idle_cores.qsize()) as threads:
        yield from threads.map(build_row_on_idle_core, names)
