"""Statistics of a cortical map within a mask. Lengths are in pixels.

Simulations and random fields pass through the same `Window` as the imaged map, so that they share
its biases.
"""

import functools
from typing import Any

import numpy as np
from scipy import fft, spatial, special

from jaxorg.errors import InputError
from jaxorg.measures.cortex import Pinwheels, compute_wavenumbers, compute_windings

LOW_PASS, HIGH_PASS = 1 / 15, 0.6
"""The default filters' σ, in column spacings."""
FIRST_ZERO = float(special.jn_zeros(0, 1)[0])


class Window:
    """A mask with the precomputed transforms for filtering and measuring maps within it."""

    def __init__(self, mask: np.ndarray) -> None:
        self.mask = mask
        # The padding prevents wrap-around at every lag and filter width in use.
        self.padded: Any = tuple(fft.next_fast_len(side + side // 2) for side in mask.shape)
        self.k, self.transform = compute_wavenumbers(self.padded), self._compute_transform(1.0)
        lags = np.hypot(*np.meshgrid(*(fft.fftfreq(n, 1 / n) for n in self.padded), indexing="ij"))
        # For each lag, the number of pixel pairs that lie inside the mask.
        self.pair_counts = np.real(_invert_transform(abs(self.transform) ** 2))
        self._rings = np.rint(lags).astype(int).ravel()
        self._pairs = self._sum_by_ring(self.pair_counts)
        self._lags = self._sum_by_ring(lags * self.pair_counts)
        self._get_gaussian_filter = functools.lru_cache(3)(self._compute_gaussian_filter)

    def smooth_field(self, field: np.ndarray, sigma: float) -> np.ndarray:
        """Return the Gaussian mean over the pixels inside the mask; NaN outside it."""
        if sigma == 0:
            return np.where(self.mask, field, np.nan)
        (kernel, normaliser), (rows, columns) = self._get_gaussian_filter(sigma), self.mask.shape
        blurred = _invert_transform(self._compute_transform(field) * kernel)[:rows, :columns]
        return (blurred if np.iscomplexobj(field) else np.real(blurred)) * normaliser

    def detrend_field(self, field: np.ndarray, sigma: float) -> np.ndarray:
        """Return `field` minus its Gaussian mean at `sigma`."""
        return field - self.smooth_field(field, sigma)

    def compute_power(self, field: np.ndarray) -> np.ndarray:
        """Return the power at each of `k`. White noise of unit variance has power 1."""
        transform = self._compute_transform(field - field[self.mask].mean())
        return (np.real(transform) ** 2 + np.imag(transform) ** 2) / int(self.mask.sum())

    def estimate_spacing(self, power: np.ndarray) -> float:
        """Return the spacing from the autocorrelation's first zero, as J₀'s; robust to noise."""
        total, lag, pairs = (
            self._sum_by_ring(np.real(_invert_transform(power))),
            self._lags,
            self._pairs,
        )
        first_negative = int(np.argmax(total < 0))
        if first_negative == 0 or pairs[first_negative] < 1:
            return np.nan
        mean, lag = (
            a[first_negative - 1 : first_negative + 1]
            / pairs[first_negative - 1 : first_negative + 1]
            for a in (total, lag)
        )
        return float(2 * np.pi / FIRST_ZERO * np.interp(0, -mean, lag))

    def estimate_consistent_spacing(self, field: np.ndarray) -> float:
        """Return the spacing under the high-pass filter that this same spacing implies.

        The iteration starts from the finest scale, so that it cannot converge to a slow trend.
        """
        spacing = 8.0
        for _ in range(30):
            previous_spacing = spacing
            spacing = self.estimate_spacing(
                self.compute_power(self.detrend_field(field, HIGH_PASS * spacing))
            )
            if np.isnan(spacing) and previous_spacing < min(self.mask.shape) / 2:
                spacing = 2 * previous_spacing
            elif not abs(spacing / previous_spacing - 1) > 0.005:
                break
        if not 4 <= spacing <= 0.8 * np.sqrt(self.mask.sum()):
            raise InputError(
                f"Cannot estimate the column spacing in a map of shape {self.mask.shape}: the map "
                "must be wider than one spacing, and a spacing must span four pixels or more."
            )
        return spacing

    def estimate_noise(self, power: np.ndarray, spacing: float) -> float:
        """Return the variance of white pixel noise, from the power far above the columns' band."""
        return float(np.median(power[self.k > min(8 * np.pi / spacing, np.pi)]) / np.log(2))

    def compute_spectral_width(self, power: np.ndarray, spacing: float) -> float:
        """Return the spectrum's standard deviation over its mean, up to twice the columns' k."""
        is_in_band = self.k < 4 * np.pi / spacing
        k, signal = self.k[is_in_band], power[is_in_band] - self.estimate_noise(power, spacing)
        mean = np.average(k, weights=signal)
        return float(np.sqrt(max(np.average((k - mean) ** 2, weights=signal), 0)) / mean)

    def compute_statistics(self, field: np.ndarray, low: float, high: float) -> dict[str, float]:
        """Return the statistics under filters with σ `low` and `high`. Only `spacing` has units."""
        # Thousands of surrogates pass through here, and single precision halves their cost.
        inside, dtype = field[self.mask], np.complex64 if np.iscomplexobj(field) else np.float32
        standard = ((field - inside.mean()) / (inside.std() or 1)).astype(dtype)
        detrended = self.detrend_field(standard, high)
        power, filtered = self.compute_power(detrended), self.smooth_field(detrended, low)
        spacing, magnitudes = self.estimate_spacing(power), abs(filtered[self.mask])
        if np.isnan(spacing):
            return {"spacing": spacing}
        statistics = {
            "spacing": spacing,
            "spectral_width": self.compute_spectral_width(power, spacing),
            "strength_spread": float(magnitudes.std() / magnitudes.mean()),
        }
        if not np.iscomplexobj(field):
            centred = filtered[self.mask] - filtered[self.mask].mean()
            return statistics | {"imbalance": float(abs(np.mean(centred**3)) / centred.std() ** 3)}
        windings = compute_windings(filtered)
        distances = compute_neighbour_distances(Pinwheels.at(windings))
        with np.errstate(all="ignore"):
            mean = {name: np.sum(values) / np.size(values) for name, values in distances.items()}
            variance = np.sum((distances["any"] - mean["any"]) ** 2) / distances["any"].size
        return statistics | {
            "density": float(np.nanmean(abs(windings)) * spacing**2),
            "neighbour_spread": np.sqrt(variance) / mean["any"],
            "same_over_opposite": mean["same"] / mean["opposite"],
        }

    def _compute_gaussian_filter(self, sigma: float) -> tuple[np.ndarray, np.ndarray]:
        """Return a Gaussian's transform, and the reciprocal of its mass within the mask."""
        kernel, (rows, columns) = np.exp(-0.5 * (sigma * self.k) ** 2), self.mask.shape
        kernel = np.where(kernel > 1e-12, kernel, 0)  # subnormal numbers are slow
        coverage = np.real(_invert_transform(self.transform * kernel))[:rows, :columns]
        return kernel.astype("float32"), 1 / np.where(self.mask, coverage, np.nan).astype("float32")

    def _sum_by_ring(self, values: np.ndarray) -> np.ndarray:
        """Sum `values` over the lags of each integer length, from 1 to half of the mask's side."""
        return np.bincount(self._rings, values.ravel())[1 : max(self.mask.shape) // 2]

    def _compute_transform(self, field: Any) -> np.ndarray:
        return np.asarray(fft.fft2(np.where(self.mask, field, 0), self.padded))


def _invert_transform(transform: np.ndarray) -> np.ndarray:
    return np.asarray(fft.ifft2(transform))


def compute_neighbour_distances(pinwheels: Pinwheels) -> dict[str, np.ndarray]:
    """Return each pinwheel's distance to the nearest of any, the same and the opposite charge."""
    positions_by_charge = [pinwheels.positions[pinwheels.charges * sign > 0] for sign in (1, -1)]
    trees: list[Any] = [spatial.KDTree(positions) for positions in positions_by_charge]
    same, opposite = (
        np.concatenate(
            [
                np.ravel(tree.query(positions, [rank])[0])
                for tree, positions in zip(order, positions_by_charge, strict=True)
            ]
        )
        for order, rank in ((trees, 2), (trees[::-1], 1))
    )
    distances = {"any": np.minimum(same, opposite), "same": same, "opposite": opposite}
    return {name: values[np.isfinite(values)] for name, values in distances.items()}
