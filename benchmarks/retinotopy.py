"""The field models of retinotopy beside float32 NumPy and SciPy."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import fft

import jaxorg as jo
from benchmarks._harness import Row, Timing, time_call

RUN_COUNT = 16


def build_convolutions(kernel: Any, axis: int) -> dict[str, Callable]:
    """Return two functions that apply the symmetric circulant `kernel` along `axis` (-1 or -2)."""
    matrix = np.asarray(kernel, np.float32)
    gains = np.real(np.fft.rfft(matrix[0])).reshape(-1, *[1] * (-1 - axis))
    return {
        "SciPy FFT": lambda x: fft.irfft(gains * fft.rfft(x, axis=axis), len(matrix), axis),
        "NumPy matrices": (lambda x: x @ matrix) if axis == -1 else (lambda x: matrix @ x),
    }


def compare_with_peers(
    work: str, model: Any, steps: int, leaf: str, peers: dict[str, Callable]
) -> Row:
    start = jo.sweep(model, steps=0, seeds=RUN_COUNT)
    jaxorg_timing = time_call(
        lambda: jo.sweep(model, steps=steps, seeds=RUN_COUNT)[leaf].to_numpy(), steps
    )
    peer_timings: dict[str, Any] = {
        name: time_call(lambda peer=peer: peer(start), steps) for name, peer in peers.items()
    }
    error = max(abs(peer.output - jaxorg_timing.output).max() for peer in peer_timings.values())
    check = f"states differ by {error:.0e}"
    return Row(
        work, "µs per step", jaxorg_timing, peer_timings, {"SciPy FFT": 3}, check, error < 1e-2
    )


def time_haussler_rings(side: int = 128, steps: int = 500) -> Row:
    model = jo.models.Haussler(jo.Sheet((side, side), wrap=True), width=side / 10, alpha=0.55)
    matrix = np.asarray(model.couplings[0])
    gains: Any = np.outer(np.fft.fft(matrix[0]).real, np.fft.rfft(matrix[0]).real).astype(
        np.float32
    )

    def integrate_reference(start: Any, cooperation: Callable) -> np.ndarray:
        w = start.weights.to_numpy().copy()
        for _ in range(steps):
            f = 0.55 + w * cooperation(w)
            w += 0.1 * (f - w * (f.mean(1, keepdims=True) / 2 + f.mean(2, keepdims=True) / 2))
        return w

    peers = {
        "SciPy FFT": lambda start: integrate_reference(
            start, lambda w: fft.irfft2(gains * fft.rfft2(w))
        ),
        "NumPy matrices": lambda start: integrate_reference(start, lambda w: matrix @ w @ matrix),
    }
    return compare_with_peers(
        f"{RUN_COUNT} pairs of Häussler rings of {side}", model, steps, "weights", peers
    )


def time_amari_fields(steps: int = 1000) -> Row:
    model = jo.models.AmariField()
    lateral, learned = (
        build_convolutions(model.lateral, -1),
        build_convolutions(model.correlation, -2),
    )

    def integrate_reference(start: Any, method: str) -> np.ndarray:
        u, s = start.potential.to_numpy().copy(), start.drive.to_numpy().copy()
        for _ in range(steps):
            firing = 0.5 + 0.5 * np.tanh(u / 1.4)
            u += 0.2 * (lateral[method](firing) + s - 2 - u)
            s += 0.04 * (learned[method](firing) - s)
        return u

    peers = {
        method: lambda start, method=method: integrate_reference(start, method)
        for method in lateral
    }
    return compare_with_peers(f"{RUN_COUNT} Amari fields of 96", model, steps, "potential", peers)


def time_haussler_planes() -> Row:
    square = jo.models.Anatomy.intact((32, 32), (32, 32))
    model = jo.models.HausslerProjection(square, sketch=0, alpha=0.8, width=4)
    jaxorg_timing = time_call(lambda: model.net(jo.run(model, steps=3000, key=0).state))
    order, folds = (
        jo.measures.map_order(jaxorg_timing.output),
        jo.measures.map_folds(jaxorg_timing.output),
    )
    check, is_ordered = f"order {order:.2f}, folds {folds:.0%}", order > 0.9 and folds < 0.01
    work = "Häussler, 32×32 onto 32×32, from noise to order"
    return Row(
        work, "s", jaxorg_timing, {"a minute": Timing(60)}, {"a minute": 1}, check, is_ordered
    )


def rows() -> Iterator[Row]:
    for build_row in (time_haussler_rings, time_amari_fields, time_haussler_planes):
        yield build_row()
