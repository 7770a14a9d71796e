"""Populations of Hebbian and infomax runs through `sweep`, beside batched float32 NumPy.

Both sides sweep the rate, from the same start and over the same rows in the same order.
"""

from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np

import jaxorg as jo
from benchmarks._harness import Row, Timing, time_call

PEER, PEAK = "batched NumPy", "the matrix-product peak"


def compare_with_numpy(
    work: str,
    model: Any,
    data: np.ndarray,
    steps: int,
    rates: np.ndarray,
    peer: Callable[..., np.ndarray],
    multiply_add_count: float = 0,
) -> Row:
    """`multiply_add_count` is per step; it is given where matrix products should dominate."""
    data, total_steps = data.astype(np.float32), steps * len(rates)
    stimulus = jo.stimuli.Dataset(data, shuffle=False)
    start = np.asarray(jo.run(model, stimulus, steps=0, key=0).state.weights)
    jaxorg_timing = time_call(
        lambda: jo.sweep(model, stimulus, steps=steps, over={"rate": rates}), total_steps
    )
    rate = rates.astype(np.float32).reshape(-1, *start.ndim * [1])
    numpy_timing = time_call(lambda: peer(np.stack(len(rates) * [start]), data, rate), total_steps)
    difference = np.median(
        abs(jaxorg_timing.output["weights"].to_numpy()[:, 0] - numpy_timing.output)
    )
    peers: dict[str, Timing | None] = {PEER: numpy_timing}
    if multiply_add_count:
        peers[PEAK] = Timing(multiply_add_count * measure_multiply_add_time())
    check = f"weights differ by {difference:.0e}", bool(difference < 1e-3)
    return Row(
        work,
        "µs per run and step",
        jaxorg_timing,
        peers,
        {PEAK: 0.7} if multiply_add_count else {PEER: 3},
        *check,
    )


def measure_multiply_add_time() -> float:
    """Seconds for each multiply-add of a large product, in the faster of NumPy and JAX."""
    a = np.random.default_rng(0).random((1536, 1536), np.float32)
    return min(time_call(lambda m=m: m @ m, len(a) ** 3).seconds for m in (a, jax.device_put(a)))


def train_oja(w: np.ndarray, data: np.ndarray, rate: np.ndarray) -> np.ndarray:
    for x in data:
        y = (w @ x)[:, None]
        step = rate * y
        w *= 1 - step * y
        w += step * x
    return w


def train_foldiak(q: np.ndarray, data: np.ndarray, rate: np.ndarray) -> np.ndarray:
    runs, cells, _ = q.shape
    w, t = np.zeros((runs, cells, cells), np.float32), np.zeros((runs, cells, 1), np.float32)
    off_diagonal = 1 - np.eye(cells, dtype=np.float32)
    for step_index, x in enumerate(data):
        drive, y = (q.reshape(runs * cells, -1) @ x).reshape(t.shape) - t, np.zeros_like(t)
        for _ in range(40):
            y = 0.75 * y + 0.125 + 0.125 * np.tanh(5 * (drive + w @ y))
        y = (y > 0.5).astype(np.float32)
        t += (0.02 if step_index >= 100 else 0.1) * (y - 0.125)
        if step_index >= 100:
            q += rate * y * (x - q)
            w = np.minimum(w - 0.1 * (y * y.mT - 0.125**2), 0) * off_diagonal
    return q


def train_sparse_coding(d: np.ndarray, data: np.ndarray, rate: np.ndarray) -> np.ndarray:
    for x in data.reshape(-1, 100, data.shape[1]):
        overlaps = d @ d.mT
        step = np.sum(np.linalg.matrix_power(overlaps, 4) ** 2, (1, 2), keepdims=True) ** -0.125
        drive, feedback = step * (x @ d.mT), np.eye(d.shape[1], dtype=np.float32) - step * overlaps
        code = np.zeros_like(drive)
        for _ in range(50):
            code = code @ feedback
            code += drive
            code -= np.clip(code, -0.2 * step, 0.2 * step)
        d += rate / 100 * (code.mT @ (x - code @ d))
        d /= np.linalg.norm(d, axis=2, keepdims=True)
    return d


def train_bell_sejnowski(w: np.ndarray, data: np.ndarray, rate: np.ndarray) -> np.ndarray:
    for x in data.reshape(-1, 100, data.shape[1]):
        u = (w.reshape(-1, x.shape[1]) @ x.T).reshape(*w.shape[:2], -1)
        w += rate * (w - np.tanh(u / 2) @ u.mT @ w / 100)
    return w


def rows() -> Iterator[Row]:
    rng, models = np.random.default_rng(0), jo.models
    gaussian_rows = rng.normal(size=(20_000, 64)) / np.arange(1, 65) ** 0.5
    yield compare_with_numpy(
        "Oja, 1,024 cells of 64 inputs",
        models.Oja(),
        gaussian_rows,
        20_000,
        np.geomspace(1e-4, 1e-2, 1024),
        train_oja,
    )
    bars = np.asarray(jo.stimuli.CrossedBars().samples(jax.random.key(0), 1000))
    yield compare_with_numpy(
        "Földiák, 256 networks of 16 cells",
        models.Foldiak(),
        bars,
        1000,
        np.linspace(0.01, 0.04, 256),
        train_foldiak,
    )
    yield compare_with_numpy(
        "Sparse coding, 16 dictionaries of 128×64, batches of 100",
        jo.averaged(models.SparseCoding(128), 100),
        gaussian_rows[:3000],
        30,
        np.linspace(0.5, 2, 16),
        train_sparse_coding,
        multiply_add_count=128**2 * (50 * 100 + 2 * 128 + 64) + 3 * 100 * 128 * 64,
    )
    mixed = rng.laplace(size=(100_000, 8)) @ (np.eye(8) + rng.uniform(-0.3, 0.3, (8, 8)))
    yield compare_with_numpy(
        "Bell & Sejnowski, 256 runs of 8 sources, batches of 100",
        jo.averaged(models.BellSejnowski(), 100),
        mixed,
        1000,
        np.linspace(0.005, 0.05, 256),
        train_bell_sejnowski,
    )
