"""The time and memory of a reverse-mode gradient through a long run."""

import multiprocessing
from collections.abc import Iterator

import jax

import jaxorg as jo
from benchmarks._harness import Row, Timing, read_peak_memory_gb, time_call

STEPS = 100_000


def compute_weight_variance(rate: float) -> jax.Array:
    gaussian_stimulus = jo.stimuli.Gaussian(1 / (1.0 + jax.numpy.arange(256)))
    layer = jo.models.Subspace(cells=64, rate=rate)
    return jo.run(layer, gaussian_stimulus, steps=STEPS, key=0).state.weights[:, :8].var()


def measure_cost(should_differentiate: bool) -> tuple[Timing, float]:
    """The timing, and the process's peak resident memory in MB, compiler included."""
    compiled = jax.jit(
        jax.grad(compute_weight_variance) if should_differentiate else compute_weight_variance
    )
    timing = time_call(lambda: float(compiled(1e-3)))
    return timing, 1024 * read_peak_memory_gb()


def rows() -> Iterator[Row]:
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        (forward, forward_mb), (reverse, reverse_mb) = pool.map(measure_cost, [False, True], 1)
    extra_mb = reverse_mb - forward_mb
    check = f"peak memory {extra_mb:.0f} MB above the run's (target 100)"
    work = "Reverse gradient, 100,000 steps of a 64×256 Hebbian layer"
    yield Row(work, "s", reverse, {"the run": forward}, {"the run": 1 / 5}, check, extra_mb < 100)
