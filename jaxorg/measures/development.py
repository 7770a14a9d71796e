"""The map metrics of Stevens, Law, Antolík & Bednar 2013, as their analysis scripts compute them.

Their estimate of the column spacing is biased, so use it only to compare with that paper.
"""

import warnings
from typing import Any

import numpy as np

from jaxorg.errors import InputError
from jaxorg.measures.cortex import compute_windings, map_similarity

INITIAL_FIT = 0.35, 3.8, 1.3, 0.15, -0.003, 0.0
"""The paper's starting values, which suit a map of about four hypercolumns along a side."""


def fit_hypercolumn_count(z: Any) -> float:
    """Estimate the number of hypercolumns along a side of a map, by the paper's method.

    The Fourier amplitude of θ/π − ½ is rescaled to [0, 1] and averaged over the rings [k, k + 1).
    The result is a₁ of the fit a₀ exp(−(k − a₁)²/2a₂²) + a₃ + a₄k + a₅k². Rings are labelled by
    their inner radius, so it is low by up to half a cycle. On a disordered map it can fall to 1.

    Args:
        z: A square complex orientation map, at least 10 pixels wide, without NaN.

    Returns:
        Cycles per side. If the fit fails or a₁ ≤ 0, it is the highest ring other than k = 0.

    Raises:
        InputError: If `z` is not such a map.
    """
    from scipy import optimize

    z = np.asarray(z)
    side = len(z) if z.ndim else 0
    if z.shape != (side, side) or side < 10 or not np.iscomplexobj(z) or not np.isfinite(z).all():
        raise InputError(
            "z must be a finite, square, complex map of at least 10×10 pixels, but it has shape "
            f"{z.shape} and type {z.dtype}."
        )
    amplitude = abs(np.fft.fft2(np.angle(z) / (2 * np.pi) % 1 - 0.5))
    amplitude = (amplitude - amplitude.min()) / (np.ptp(amplitude) or 1)
    cycles = np.rint(np.fft.fftfreq(side) * side)
    rings = np.minimum(np.hypot(cycles[:, None], cycles).astype(int), side // 2).ravel()
    profile = np.bincount(rings, amplitude.ravel()) / np.bincount(rings)

    def compute_profile(k: np.ndarray, *a: float) -> np.ndarray:
        return a[0] * np.exp(-((k - a[1]) ** 2) / (2 * a[2] ** 2)) + a[3] + a[4] * k + a[5] * k**2

    try:
        with warnings.catch_warnings(action="ignore", category=optimize.OptimizeWarning):
            wavenumbers = np.arange(len(profile))
            fit = optimize.curve_fit(
                compute_profile, wavenumbers, profile, INITIAL_FIT, maxfev=10**4
            )
        peak = fit[0][1]
    except RuntimeError:
        peak = 0
    return float(peak if peak > 0 else 1 + profile[1:].argmax())


def fit_pinwheel_density(z: Any) -> float:
    """Return the paper's pinwheel density: their number over `fit_hypercolumn_count` squared.

    The paper intersects the zero contours of Re z and Im z. Those cross in the squares of four
    pixels around which the phase winds, so the count is that of `pinwheels`. For an unbiased
    density, use `pinwheel_density`.

    Args:
        z: A square complex orientation map, at least 10 pixels wide, without NaN.

    Returns:
        Pinwheels per squared hypercolumn spacing.

    Raises:
        InputError: If `z` is not such a map.
    """
    return float(abs(compute_windings(z)).sum() / fit_hypercolumn_count(z) ** 2)


def compute_map_stability(maps: Any) -> float:
    """Return the mean `map_similarity` of a developmental sequence to its last map.

    As in the paper, the mean includes the last map. A map that never develops scores 1, so report
    the selectivity too.

    Args:
        maps: Complex orientation maps of shape (times, rows, columns).

    Returns:
        1 for constant preferences, and about 1/times for unrelated maps.

    Raises:
        InputError: If `maps` is not a non-empty sequence of complex images.
    """
    maps = np.asarray(maps)
    if maps.ndim != 3 or not len(maps):
        raise InputError(f"maps has shape {maps.shape}; it must be (times, rows, columns).")
    return float(np.mean([map_similarity(z, maps[-1]) for z in maps]))
