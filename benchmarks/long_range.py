"""The long-range interaction model beside the same method on SciPy's FFT, in complex64."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.fft

import jaxorg as jo
from benchmarks._harness import Row, time_call

fft: Any = scipy.fft


def integrate_reference(z: Any, steps: int) -> np.ndarray:
    """Return `z` after `steps` steps of the default model. The state stays in Fourier space."""
    side = z.shape[-1]
    squared = (jo.measures.compute_wavenumbers((side, side)) * 8 / (2 * np.pi)) ** 2
    growth = 0.1 - (1 - squared) ** 2
    kernel = np.exp(-0.5 * squared * (1.7 * 2 * np.pi) ** 2)
    propagator, gain, kernel = (
        np.where(factor > 1e-20, factor, 0).astype(np.float32)  # subnormal numbers are slow
        for factor in (np.exp(growth), np.expm1(growth) / growth, kernel)
    )
    half_kernel, modes = kernel[:, : side // 2 + 1].copy(), fft.fft2(z)
    for _ in range(steps):
        power = z.real**2 + z.imag**2
        cubic = z * (0.02 * power - 1.02 * fft.irfft2(half_kernel * fft.rfft2(power)))
        cubic -= 0.51 * z.conj() * fft.ifft2(kernel * fft.fft2(z * z))
        modes = propagator * modes + gain * fft.fft2(cubic)
        z = fft.ifft2(modes)
    return z


def time_long_range_model(side: int, run_count: int, steps: int) -> Row:
    model = jo.models.LongRangeInteraction(jo.Sheet((side, side), wrap=True))

    def simulate_maps(steps: int) -> np.ndarray:
        if run_count == 1:
            return np.asarray(jo.run(model, steps=steps, key=0).state.z)[None]
        return jo.sweep(model, steps=steps, seeds=run_count)["z"].to_numpy()

    initial_maps, work = simulate_maps(0), steps * run_count
    timing = time_call(lambda: simulate_maps(steps), work)
    peer = time_call(lambda: [integrate_reference(z, steps) for z in initial_maps], work)
    error = abs(peer.output - timing.output).max()
    return Row(
        f"Long-range model, {side}×{side}, {run_count} run{'s' * (run_count > 1)}",
        "µs per step and run",
        timing,
        {"SciPy FFT": peer},
        {"SciPy FFT": 3},
        f"fields differ by {error:.0e}",
        error < 1e-3,
    )


def rows() -> Iterator[Row]:
    for side, run_count, steps in [(128, 1, 1000), (128, 8, 500), (256, 1, 300)]:
        yield time_long_range_model(side, run_count, steps)
