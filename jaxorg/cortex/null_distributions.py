"""The statistics of synthetic fields imaged like one map, and the test of the map against them."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import fft, ndimage, special, stats

from jaxorg.cortex.view import View, add_noise
from jaxorg.errors import InputError
from jaxorg.measures import column_spacing

LATTICE_ERROR = 0.02
"""The relative error that a simulation's lattice and its resampling may cause in any statistic."""
SAMPLE_COUNT = 64
"""Fields per setting. They are cropped from its simulations at random positions and rotations."""
SPLINE_ORDER = 5
"""Cubic splines blur pinwheel cores enough to bias `strength_spread` on coarsely sampled maps."""


def sample_random_field_statistics(view: View, rng: np.random.Generator) -> pd.DataFrame:
    """Return statistics of Gaussian fields whose spectrum, after imaging, matches the map's."""
    window = view.window
    ring_indices = np.rint(window.k * min(view.field.shape) / (2 * np.pi)).astype(int)
    ring_sizes = np.bincount(ring_indices.ravel())[ring_indices]

    def average_rings(power: np.ndarray) -> np.ndarray:
        sums = np.bincount(ring_indices.ravel(), power.ravel() / power.sum())
        return np.maximum(sums[ring_indices], 1e-30) / ring_sizes

    def compute_spectrum(field: np.ndarray) -> np.ndarray:
        return average_rings(window.compute_power(window.detrend_field(field, view.high_pass)))

    def sample_fields(spectrum: np.ndarray, count: int) -> Iterator[np.ndarray]:
        return (view.sample_random_field(spectrum, rng) for _ in range(count))

    target = compute_spectrum(view.field)
    spectrum = target if view.has_selectivity else average_rings(_estimate_gaussian_power(view))
    for _ in range(6):
        trials = [view.simulate_imaging(field, 0, rng) for field in sample_fields(spectrum, 8)]
        spectrum = spectrum * target / np.mean([compute_spectrum(field) for field in trials], 0)
    return _tabulate_statistics(view, sample_fields(spectrum, 2 * SAMPLE_COUNT), 0, rng)


def sample_model_statistics(
    view: View, maps: np.ndarray, wraps: bool, rng: np.random.Generator
) -> tuple[pd.DataFrame, float]:
    """Return statistics of `maps` rescaled to the map's spacing, and lattice steps per pixel."""
    spacing, shape = view.compute_statistics()["spacing"], view.field.shape
    mode: Any = "grid-wrap" if wraps else "mirror"
    splines = [
        ndimage.spline_filter(m, SPLINE_ORDER, np.result_type(m, float).type, mode) for m in maps
    ]
    pixels = np.indices(shape).reshape(2, -1) - np.reshape(shape, (2, 1)) / 2

    def sample_crops(stride: float, count: int) -> Iterator[np.ndarray]:
        for index in range(count):
            spline = splines[index % len(splines)]
            angle = rng.uniform(0, 2 * np.pi) if wraps else rng.integers(4) * np.pi / 2
            cos, sin = stride * np.cos(angle), stride * np.sin(angle)
            rotated, centre = np.array([[cos, -sin], [sin, cos]]) @ pixels, len(spline) / 2
            max_offset = centre if wraps else max(centre - abs(rotated).max(), 0)
            coordinates = rotated + centre + rng.uniform(-max_offset, max_offset, (2, 1))
            crop = ndimage.map_coordinates(
                spline, coordinates, None, SPLINE_ORDER, mode, prefilter=False
            )
            yield crop.reshape(shape)

    stride = np.nanmedian([column_spacing(m) for m in maps]) / spacing
    if not np.isfinite(stride):
        raise InputError("A model's simulations are uniform, so they have no spacing to match.")
    noise_fraction = view.estimate_noise_fraction(sample_crops(stride, 4), rng)
    pilot = _tabulate_statistics(view, sample_crops(stride, 16), noise_fraction, rng)
    stride *= np.nanmean(pilot["spacing"]) / spacing
    crops = sample_crops(stride, SAMPLE_COUNT)
    return _tabulate_statistics(view, crops, noise_fraction, rng), float(stride)


def run_hotelling_test(
    simulated: pd.DataFrame,
    observed: dict[str, float],
    one_sided: str | None = None,
    independent_count: float = np.inf,
) -> dict[str, float]:
    """Return the p-value of `observed` as a new row of `simulated`, and its log-likelihood.

    The statistic named `one_sided` may have been raised by an unknown amount. The distance is
    minimised over that amount, which removes one degree of freedom in half of the samples.
    Rows that are overlapping crops count as `independent_count` samples, if that is fewer.
    """
    # Every statistic is positive, and its logarithm is nearer to normal. Imbalance can be zero.
    offset = np.array([0.1 if name == "imbalance" else 1e-3 for name in observed])
    samples = np.log(simulated.reindex(columns=list(observed)).dropna().to_numpy(float) + offset)
    row_count, d = samples.shape
    if row_count < 2 * d + 2:
        return {"p": np.nan, "log_likelihood": -np.inf}
    n = np.clip(independent_count, d + 1, row_count)
    covariance = np.cov(samples.T, bias=True) * (n + 1) / (n - 1) + LATTICE_ERROR**2 * np.eye(d)
    residual = np.log(list(observed.values()) + offset) - samples.mean(0)
    precision, ranks = np.linalg.inv(covariance), np.array([d])
    squared_distance = residual @ precision @ residual
    if one_sided in observed and d > 1:
        index, ranks = list(observed).index(one_sided), np.array([d - 1, d])
        squared_distance -= max(precision[index] @ residual, 0) ** 2 / precision[index, index]
    p = stats.f.sf(squared_distance * (n - ranks) / (ranks * (n - 1)), ranks, n - ranks).mean()
    log_likelihood = -(squared_distance + np.linalg.slogdet(covariance)[1]) / 2
    return {"p": float(p), "log_likelihood": log_likelihood}


def _estimate_gaussian_power(view: View) -> np.ndarray:
    """Return the power of the Gaussian field that gives `view.field` at unit magnitude.

    Normalising a field adds harmonics, which would add pinwheels to fields sampled with its own
    spectrum. It maps each correlation ρ to (2/π) arcsin ρ for a real field, and to
    (π/4) ρ ₂F₁(½, ½; 2; ρ²) for a complex one; this inverts that function at every lag.
    """
    gaussian = np.sin(np.linspace(-np.pi / 2, np.pi / 2, 2001))
    if np.iscomplexobj(view.field):
        normalised = np.pi / 4 * gaussian * special.hyp2f1(0.5, 0.5, 2, gaussian**2)
    else:
        normalised = 2 / np.pi * np.arcsin(gaussian)
    pair_counts = np.maximum(view.window.pair_counts, 1)
    covariance = np.real(np.asarray(fft.ifft2(view.window.compute_power(view.field)))) / pair_counts
    correlation = np.interp(covariance / covariance[0, 0], normalised, gaussian)
    return np.real(np.asarray(fft.fft2(correlation * pair_counts)))


def _tabulate_statistics(
    view: View, fields: Iterable[np.ndarray], noise_fraction: float, rng: np.random.Generator
) -> pd.DataFrame:
    noisy_fields = (add_noise(field, noise_fraction, rng) for field in fields)
    return pd.DataFrame([view.compute_test_statistics(field) for field in noisy_fields])
