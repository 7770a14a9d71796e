"""Online Kohonen maps, Linsker's cell and the engine's own overhead, through `run` and `sweep`."""

from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np

import jaxorg as jo
from benchmarks import _online_peers as peers
from benchmarks._harness import Row, Timing, time_call

# side, features, samples, and the targets against the fastest peer and MiniSom
ONLINE = [(10, 4, 20_000, 2, 25), (20, 64, 10_000, 3, 18), (20, 784, 5_000, 6, 25)]


def build_kohonen(job: peers.Job) -> jo.Model:
    rate, radius = jo.Linear(*peers.RATE), jo.Linear(*job.radius)
    return jo.models.Kohonen(jo.Sheet(job.start.shape[:2]), rate=rate, radius=radius)


def compare_quantization_errors(
    rows: np.ndarray, weights: Any, peer_timings: dict[str, Timing | None]
) -> tuple[str, bool]:
    """Check that the error of `weights` is at most 3% above every comparable peer's."""
    error = float(jo.measures.quantization_error(weights, rows))
    peer_errors = [
        float(jo.measures.quantization_error(timing.output, rows))
        for name, timing in peer_timings.items()
        if timing and not name.endswith("*")
    ]
    if not peer_errors:
        return f"error {error:.4g}", True
    min_error, max_error = min(peer_errors), max(peer_errors)
    return f"error {error:.4g}, peers {min_error:.4g} to {max_error:.4g}", error < 1.03 * min_error


def iterate_online_rows(label: str, train: Callable[[peers.Job], Any]) -> Iterator[Row]:
    for side, feature_count, sample_count, fastest_target, minisom_target in ONLINE:
        job = peers.build_online_job(side, feature_count, sample_count)
        jaxorg_timing = time_call(lambda job=job: train(job), sample_count)
        peer_timings = {
            "MiniSom": peers.time_minisom(job),
            "R kohonen": peers.time_r_kohonen(job),
            "somap": peers.time_somap(job),
            "numbasom*": peers.time_numbasom(job),
        }
        targets = {"the fastest": fastest_target, "MiniSom": minisom_target}
        work = f"{label}, {side}×{side}, {feature_count} features"
        yield Row(
            work,
            "µs per sample",
            jaxorg_timing,
            peer_timings,
            targets,
            *compare_quantization_errors(job.rows, jaxorg_timing.output, peer_timings),
        )


def train_with_run(job: peers.Job) -> Any:
    rows, start = jo.stimuli.Dataset(job.rows, shuffle=False), {"weights": job.start}
    return jo.run(build_kohonen(job), rows, steps=len(job.rows), key=0, state=start).state.weights


def time_population() -> Row:
    job, map_count = peers.build_online_job(10, 4, 10_000), 256
    rows, steps = jo.stimuli.Dataset(job.rows), len(job.rows)
    jaxorg_timing = time_call(
        lambda: jo.sweep(build_kohonen(job), rows, steps=steps, seeds=map_count), steps * map_count
    )
    peer_timings = {"a MiniSom loop": peers.time_minisom(job)}
    check = compare_quantization_errors(
        job.rows, jaxorg_timing.output["weights"].to_numpy()[0], peer_timings
    )
    work = f"{map_count} maps of 10×10, 4 features"
    return Row(
        work, "µs per sample and map", jaxorg_timing, peer_timings, {"a MiniSom loop": 80}, *check
    )


def time_linsker() -> Row:
    model, steps = jo.models.Linsker(), 200
    over = {"k1": np.linspace(-2, 2, 32), "k2": np.linspace(-3, 0, 32)}
    jaxorg_timing = time_call(lambda: jo.sweep(model, steps=steps, over=over), steps * 1024)

    sites, arbor_density = np.reshape(model.arbor.positions, (-1, 2)), np.ravel(model.arbor.shares)
    q = np.exp(-(model.ratio**2) * np.sum((sites[:, None] - sites) ** 2, -1) / 2)
    weighted_q = (arbor_density[:, None] * q).astype(np.float32)
    k1, k2 = (
        k.reshape(-1, 1).astype(np.float32) for k in np.meshgrid(*over.values(), indexing="ij")
    )
    start = np.ravel(jo.run(model, steps=0, key=0).state.weights)

    def integrate_numpy() -> np.ndarray:
        w = np.tile(start, (1024, 1))
        for _ in range(steps):
            w += 0.5 * (w @ weighted_q + (k1 + k2 * (w @ arbor_density)[:, None]))
            np.clip(w, -0.5, 0.5, out=w)
        return w

    numpy_timing = time_call(integrate_numpy, steps * 1024)
    difference = abs(
        jaxorg_timing.output["weights"].to_numpy().reshape(1024, -1) - numpy_timing.output
    ).mean()
    work = "Linsker sweep, 1,024 cells of 625 synapses"
    check = f"weights differ by {difference:.0e}", bool(difference < 1e-3)
    return Row(
        work,
        "µs per cell and step",
        jaxorg_timing,
        {"batched NumPy": numpy_timing},
        {"batched NumPy": 3},
        *check,
    )


def time_run_overhead(name: str, model: jo.Model, rows: np.ndarray) -> Row:
    stimulus, key = jo.stimuli.Dataset(rows, shuffle=False), jax.random.key(0)
    start = jo.run(model, stimulus, steps=0, key=key).state

    @jax.jit
    def run_reference_scan(model: jo.Model, state: Any, rows: Any) -> Any:
        return jax.lax.scan(lambda state, x: (model.step(state, x, key), None), state, rows)[0]

    jaxorg_timing = time_call(
        lambda: jo.run(model, stimulus, steps=len(rows), key=key).state, len(rows), 10
    )
    scan_timing = time_call(lambda: run_reference_scan(model, start, rows), len(rows), 10)
    difference = float(abs(jaxorg_timing.output.weights - scan_timing.output.weights).mean())
    check = f"weights differ by {difference:.0e}", difference < 1e-3
    work, peer = f"`run` against a hand-written scan, {name}", "the scan"
    return Row(work, "µs per step", jaxorg_timing, {peer: scan_timing}, {peer: 1 / 1.2}, *check)


def rows() -> Iterator[Row]:
    yield from iterate_online_rows("Online Kohonen", train_with_run)
    yield time_population()
    yield time_linsker()
    narrow_rows = peers.generate_clustered_rows(200_000, 4)
    yield time_run_overhead("Kohonen 10×10×4", jo.models.Kohonen(jo.Sheet((10, 10))), narrow_rows)
    yield time_run_overhead(
        "Oja, 64 inputs", jo.models.Oja(), peers.generate_clustered_rows(200_000, 64) - 0.5
    )
