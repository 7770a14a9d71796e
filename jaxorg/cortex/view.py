"""An imaged map as it is measured, and synthetic fields passed through the same imaging."""

import dataclasses
import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from skimage.measure import block_reduce

from jaxorg.cortex.reading import ImagedMap
from jaxorg.errors import InputError
from jaxorg.measures.cortex import random_field
from jaxorg.measures.window import HIGH_PASS, LOW_PASS, Window

MIN_BINNED_SPACING = 16
"""Binning leaves a spacing at least this many pixels, and fewer than twice as many."""
MAX_LOW_PASS = 0.5
"""In column spacings. A Gaussian with this σ passes under 1% of the columns' amplitude."""
NOISE_FRACTIONS = (0, 0.01, 0.04, 0.15, 0.4, 0.9)
"""The grid on which `View.estimate_noise_fraction` interpolates."""


@dataclasses.dataclass(frozen=True)
class View:
    """A map cropped to its mask and binned, with filter widths in binned pixels.

    Attributes:
        corner: The row and column of `field[0, 0]` in the original map.
        has_selectivity: Whether the original map holds more than an angle or an eye per pixel.
            If not, `field` and every field from `simulate_imaging` have unit magnitude.
        raw_field: After `remove_gain`, the field that still has its magnitudes; otherwise None.
    """

    field: np.ndarray
    window: Window
    um_per_pixel: float
    low_pass: float
    high_pass: float
    corner: np.ndarray
    binning: int
    has_selectivity: bool
    raw_field: np.ndarray | None = None

    @classmethod
    def from_map(
        cls,
        imaged: ImagedMap,
        um_per_pixel: float,
        low_pass_um: float | None = None,
        high_pass_um: float | None = None,
    ) -> "View":
        """Crop and bin `imaged`. A filter width of None is derived from the column spacing."""
        for name, value in {"um_per_pixel": um_per_pixel, "high_pass_um": high_pass_um}.items():
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"{name} is {value}; it must be a finite number above 0.")
        valid_indices = np.argwhere(np.isfinite(imaged.field))
        corner, (bottom, right) = valid_indices.min(0), valid_indices.max(0) + 1
        cropped = imaged.field[corner[0] : bottom, corner[1] : right]
        preview_binning = math.ceil(max(cropped.shape) / 1500)
        preview = bin_pixels(cropped, preview_binning)
        spacing = preview_binning * Window(np.isfinite(preview)).estimate_consistent_spacing(
            preview
        )
        filters_um = _resolve_filters(spacing * um_per_pixel, low_pass_um, high_pass_um)

        binning = max(1, int(spacing / MIN_BINNED_SPACING))
        has_selectivity, binned_um = imaged.has_selectivity, um_per_pixel * binning
        field = (bin_pixels if has_selectivity else _bin_without_selectivity)(cropped, binning)
        low_pass, high_pass = (width / binned_um for width in filters_um)
        window = Window(np.isfinite(field))
        return cls(field, window, binned_um, low_pass, high_pass, corner, binning, has_selectivity)

    def compute_statistics(
        self, field: np.ndarray | None = None, low_pass: float | None = None
    ) -> dict[str, float]:
        """Return `Window.compute_statistics`, by default of this view's field and filters."""
        return self.window.compute_statistics(
            self.field if field is None else field,
            self.low_pass if low_pass is None else low_pass,
            self.high_pass,
        )

    def remove_gain(self) -> "View":
        """Return the view at unit magnitude, which uneven illumination or staining cannot change.

        A slow trend is subtracted first, because it would shift the angles.
        """
        if not self.has_selectivity:
            return self
        view = dataclasses.replace(self, has_selectivity=False, raw_field=self.field)
        return dataclasses.replace(view, field=view._match_selectivity(self.field))

    def compute_test_statistics(self, field: np.ndarray | None = None) -> dict[str, float]:
        """Return the statistics that `compare` tests, of a field with noise, or of the map.

        After `remove_gain`, only `strength_spread` depends on the field's magnitudes, and
        `normalised_spread` is the same statistic of the field at unit magnitude.
        """
        normalised = self.field if field is None else self._match_selectivity(field)
        statistics = self.compute_statistics(normalised)
        if self.raw_field is None or "strength_spread" not in statistics:
            return statistics
        raw = self.raw_field if field is None else field
        magnitudes = abs(self.apply_filters(raw)[self.window.mask])
        return statistics | {
            "normalised_spread": statistics["strength_spread"],
            "strength_spread": float(magnitudes.std() / magnitudes.mean()),
        }

    def apply_filters(self, field: np.ndarray) -> np.ndarray:
        """Return `field` after the high-pass and low-pass filters."""
        return self.window.smooth_field(
            self.window.detrend_field(field, self.high_pass), self.low_pass
        )

    def sample_random_field(self, power: Any, rng: np.random.Generator) -> np.ndarray:
        """Return a Gaussian field of unit mean square, of this map's kind and shape."""
        rows, columns = self.field.shape
        z = random_field(self.window.padded, power, rng)[:rows, :columns]
        return z if np.iscomplexobj(self.field) else np.sqrt(2) * np.real(z)

    def simulate_imaging(
        self, field: np.ndarray, noise_fraction: float, rng: np.random.Generator
    ) -> np.ndarray:
        """Add white noise as `noise_fraction` of the variance, then match `has_selectivity`."""
        return self._match_selectivity(add_noise(field, noise_fraction, rng))

    def estimate_noise_fraction(
        self, fields: Iterable[np.ndarray], rng: np.random.Generator
    ) -> float:
        """Return the `noise_fraction` at which `fields` have the map's high-frequency power.

        That power is not all noise: saturation and unit magnitude add harmonics to it, most of all
        in a coarsely sampled map. Matching it on `fields` avoids counting them twice.
        """
        spacing, fields = self.compute_statistics()["spacing"], list(fields)

        def measure_floor(field: np.ndarray) -> float:
            power = self.window.compute_power(self.window.detrend_field(field, self.high_pass))
            return self.window.estimate_noise(power, spacing) / power.mean()

        floors = [
            np.mean([measure_floor(self.simulate_imaging(f, fraction, rng)) for f in fields])
            for fraction in NOISE_FRACTIONS
        ]
        floors = np.maximum.accumulate(floors)
        return float(np.interp(measure_floor(self.field), floors, NOISE_FRACTIONS))

    def _match_selectivity(self, field: np.ndarray) -> np.ndarray:
        """Remove from `field` what the map's storage or `remove_gain` removed from the map."""
        if self.raw_field is not None:
            field = self.window.detrend_field(field, self.high_pass)
        return field if self.has_selectivity else _remove_selectivity(field)


def add_noise(field: np.ndarray, noise_fraction: float, rng: np.random.Generator) -> np.ndarray:
    """Return `field` plus white noise that makes up `noise_fraction` of the sum's variance."""
    if not noise_fraction:
        return field
    real, imaginary = rng.normal(size=(2, *field.shape))
    noise = (real + 1j * imaginary) / np.sqrt(2) if np.iscomplexobj(field) else real
    return field + noise * field.std() * np.sqrt(noise_fraction / (1 - noise_fraction))


def bin_pixels(field: np.ndarray, factor: int) -> np.ndarray:
    """Average the finite pixels of each square of side `factor`; NaN unless they are a majority."""
    if factor == 1:
        return field
    is_valid = np.isfinite(field)
    counts = block_reduce(is_valid, factor, np.sum)
    sums = block_reduce(np.where(is_valid, field, 0), factor, np.sum)
    return np.where(2 * counts > factor**2, sums / np.maximum(counts, 1), np.nan)


def _resolve_filters(
    spacing_um: float, low_pass_um: float | None, high_pass_um: float | None
) -> tuple[float, float]:
    """Return both widths in µm, validated after the defaults are applied."""
    low_pass_um = LOW_PASS * spacing_um if low_pass_um is None else low_pass_um
    high_pass_um = HIGH_PASS * spacing_um if high_pass_um is None else high_pass_um
    if not 0 <= low_pass_um < min(high_pass_um, MAX_LOW_PASS * spacing_um):
        raise InputError(
            f"low_pass_um is {low_pass_um:.4g}; it must be at least 0, and below both high_pass_um "
            f"({high_pass_um:.4g}) and half the column spacing of {spacing_um:.4g} µm."
        )
    return low_pass_um, high_pass_um


def _bin_without_selectivity(field: np.ndarray, factor: int) -> np.ndarray:
    """Bin angles or two levels, and remove the magnitudes that averaging them creates."""
    if not np.iscomplexobj(field):
        field = field - np.mean(np.nanquantile(field, [0.01, 0.99]))
    field = _remove_selectivity(field)
    # The first pixel of a bin decides it if both eyes have equally many.
    tie_breaker = 1e-6 * np.nan_to_num(field[::factor, ::factor])
    return _remove_selectivity(bin_pixels(field, factor) + tie_breaker)


def _remove_selectivity(field: np.ndarray) -> np.ndarray:
    """Return `field` at unit magnitude."""
    return field * (1 / np.maximum(abs(field), 1e-30))
