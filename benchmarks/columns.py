"""Field models beside SciPy's float32 FFT. Both sides start from the same state."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import fft

import jaxorg as jo
from benchmarks._harness import Row, time_call

SCIPY = "SciPy FFT"
SHEET_COUNT = 16


def apply_filter(spectrum: np.ndarray, field: np.ndarray) -> np.ndarray:
    if np.iscomplexobj(field):
        return np.asarray(fft.ifft2(spectrum * fft.fft2(field), overwrite_x=True))
    half = spectrum[:, : field.shape[-1] // 2 + 1]
    return np.asarray(fft.irfft2(half * fft.rfft2(field), overwrite_x=True))


def update_stripes(n: np.ndarray, growth: np.ndarray) -> np.ndarray:
    return np.clip(n + 0.2 * growth * (1 - n * n), -1, 1)


def update_pinwheels(z: np.ndarray, growth: np.ndarray) -> np.ndarray:
    return z + growth * (0.25 * (1 - abs(z)))


def update_classes(fractions: np.ndarray, growth: np.ndarray) -> np.ndarray:
    unnormalised = fractions * np.exp(growth)
    return unnormalised / unnormalised.sum(0)


def time_field_model(work: str, model: Any, update: Callable[..., np.ndarray], steps: int) -> Row:
    (initial_fields,) = (
        v.data for n, v in jo.sweep(model, steps=0, seeds=SHEET_COUNT).items() if n != "diverged_at"
    )
    spectrum = np.asarray(model.interaction.spectrum(model.sheet))

    def run_reference(field: np.ndarray) -> np.ndarray:
        for _ in range(steps):
            field = update(field, apply_filter(spectrum, field))
        return field

    jaxorg_timing = time_call(
        lambda: jo.sweep(model, steps=steps, seeds=SHEET_COUNT), SHEET_COUNT * steps
    )
    # One sheet at a time stays in the cache, and is faster than all at once.
    peer = time_call(lambda: np.array([*map(run_reference, initial_fields)]), SHEET_COUNT * steps)
    (final_fields,) = (v.data for n, v in jaxorg_timing.output.items() if n != "diverged_at")
    difference = np.median(abs(final_fields - peer.output))
    check = f"fields differ by {difference:.0e}", bool(difference < 1e-3)
    return Row(
        f"16 {work}", "µs per sheet and step", jaxorg_timing, {SCIPY: peer}, {SCIPY: 3}, *check
    )


def rows() -> Iterator[Row]:
    torus = jo.Sheet((128, 128), wrap=True)
    yield time_field_model(
        "Swindale eye maps of 128²", jo.models.SwindaleStripes(), update_stripes, 600
    )
    yield time_field_model(
        "Swindale orientation maps of 128²", jo.models.SwindalePinwheels(), update_pinwheels, 300
    )
    yield time_field_model(
        "maps of three fibre classes, 128²", jo.models.MalsburgCowan(torus), update_classes, 150
    )
