"""Statistics of cortical maps, simulated or imaged. Lengths are in pixels.

An orientation map is a complex image z = selectivity · exp(2iθ), and an ocular dominance map a
real one. NaN marks pixels outside the map. `wrap` says that the image is a torus.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Complex, Float, Int

from jaxorg.errors import InputError


class Pinwheels(NamedTuple):
    """The pinwheels of an orientation map.

    Attributes:
        positions: (row, column) in pixels, of shape (pinwheels, 2).
        charges: The signed winding numbers, of shape (pinwheels,).
    """

    positions: Float[np.ndarray, "pinwheels 2"]
    charges: Int[np.ndarray, " pinwheels"]

    @classmethod
    def at(cls, windings: np.ndarray) -> "Pinwheels":
        """Return the pinwheels at the non-zero entries of `compute_windings`."""
        counts = np.nan_to_num(windings)
        return cls(np.argwhere(counts) + 0.5, counts[counts != 0].astype(int))


def compute_windings(z: Any, wrap: bool = False) -> Float[np.ndarray, "rows columns"]:
    """Return the winding number of z's phase around each square of four pixels.

    Args:
        z: A complex orientation map of shape (rows, columns), with NaN outside the map.
        wrap: Whether the image is a torus.

    Returns:
        Shape (rows − 1, columns − 1), or (rows, columns) with `wrap`; NaN where a pixel is outside
        the map.

    Raises:
        InputError: If `z` is not a complex image.
    """
    z = _validate_orientation_map(z)
    if wrap:
        z = np.pad(z, [(0, 1), (0, 1)], "wrap")
    # Each edge is measured once, so that its two squares cancel even at a jump of exactly π.
    row_steps, column_steps = np.angle(z[:, 1:] * z[:, :-1].conj()), np.angle(z[1:] * z[:-1].conj())
    return np.round(
        (row_steps[:-1] + column_steps[:, 1:] - row_steps[1:] - column_steps[:, :-1]) / (2 * np.pi)
    )


def pinwheels(z: Any, wrap: bool = False) -> Pinwheels:
    """Find the centres of the squares of four pixels around which all orientations appear.

    The charge is 1 if the phase rises from the direction of columns towards that of rows.

    Args:
        z: A complex orientation map of shape (rows, columns), with NaN outside the map.
        wrap: Whether the image is a torus.

    Returns:
        Their positions and charges.

    Raises:
        InputError: If `z` is not a complex image.
    """
    return Pinwheels.at(compute_windings(z, wrap))


def pinwheel_density(z: Any, wrap: bool = False, spacing: float | None = None) -> float:
    """Return the density of pinwheels.

    Filtered noise scores about π, as animals do, so that value alone is no evidence for a model.

    Args:
        z: A complex orientation map of shape (rows, columns), with NaN outside the map.
        wrap: Whether the image is a torus.
        spacing: The column spacing in pixels; by default `column_spacing(z)`.

    Returns:
        Pinwheels per squared spacing.

    Raises:
        InputError: If `z` is not a complex image.
    """
    spacing = column_spacing(z) if spacing is None else spacing
    return float(np.nanmean(abs(compute_windings(z, wrap))) * spacing**2)


def compute_wavenumbers(shape: tuple[int, ...]) -> Float[np.ndarray, "rows columns"]:
    """Return |k| for each Fourier mode of an image, in the order of `numpy.fft.fft2`.

    Args:
        shape: The image's rows and columns.

    Returns:
        Radians per pixel, of shape (rows, columns).
    """
    return 2 * np.pi * np.hypot(np.fft.fftfreq(shape[0])[:, None], np.fft.fftfreq(shape[1]))


def compute_power_spectrum(field: Any) -> Float[np.ndarray, "rows columns"]:
    """Return the power spectrum of a map after subtracting its mean.

    Args:
        field: A real or complex map of shape (rows, columns), with NaN outside the map.

    Returns:
        The power at each of `compute_wavenumbers`, of shape (rows, columns).

    Raises:
        InputError: If `field` is not an image of at least 2×2 pixels.
    """
    field = _validate_image(field)
    return abs(np.fft.fft2(np.nan_to_num(field - np.nanmean(field)))) ** 2 / field.size


def compute_ring_power(
    field: Any,
) -> tuple[Float[np.ndarray, " rings"], Float[np.ndarray, " rings"]]:
    """Return the radially averaged power spectrum of a map.

    Args:
        field: A real or complex map of shape (rows, columns), with NaN outside the map.

    Returns:
        Wavenumbers in radians per pixel, from the lowest above 0 up to π, and the mean power at
        each. Both have shape (rings,).
    """
    power = compute_power_spectrum(field)
    side = min(power.shape)
    rings = np.rint(compute_wavenumbers(power.shape) * side / (2 * np.pi)).astype(int).ravel()
    ring_indices = np.arange(1, side // 2 + 1)
    ring_power = np.bincount(rings, power.ravel())[ring_indices] / np.bincount(rings)[ring_indices]
    return 2 * np.pi * ring_indices / side, ring_power


def column_spacing(field: Any, longest: float = np.inf) -> float:
    """Return 2π over the power-weighted mean wavenumber within 50% of the spectral peak.

    The peak is that of `compute_ring_power`. The band excludes the harmonics of a saturated map.

    Args:
        field: A real or complex map of shape (rows, columns), with NaN outside the map.
        longest: The maximum period of the peak, in pixels, which excludes a slow trend.

    Returns:
        The spacing in pixels, or NaN for a uniform map.
    """
    rings, ring_power = compute_ring_power(field)
    ring_power = ring_power * (rings >= 2 * np.pi / longest)
    power, peak = compute_power_spectrum(field), rings[ring_power.argmax()]
    k = compute_wavenumbers(power.shape)
    is_in_band = abs(k - peak) <= peak / 2 + 1e-12
    return (
        float(2 * np.pi / np.average(k[is_in_band], weights=power[is_in_band]))
        if ring_power.any()
        else np.nan
    )


def crossing_angles(
    z: Any, ocularity: Any, wrap: bool = False
) -> Float[np.ndarray, "rows columns"]:
    """Return the angle between the contours of orientation and ocular dominance at each pixel.

    Args:
        z: A complex orientation map of shape (rows, columns), with NaN outside the map.
        ocularity: A signed ocular dominance map of shape (rows, columns).
        wrap: Whether the image is a torus.

    Returns:
        Degrees from 0 to 90, of shape (rows, columns); 45 on average for independent maps, and NaN
        where a gradient vanishes.

    Raises:
        InputError: If `z` is not complex, or the maps have different shapes.
    """
    z, ocularity = _validate_orientation_map(z), _validate_image(ocularity)
    if z.shape != ocularity.shape:
        raise InputError(f"z and ocularity have different shapes: {z.shape} and {ocularity.shape}.")
    return compute_angle_between(
        np.imag(z.conj() * compute_gradients(z, wrap)), compute_gradients(ocularity, wrap)
    )


def compute_gradients(field: Any, wrap: bool = False) -> np.ndarray:
    """Return the gradients along rows and along columns, stacked on the first axis."""
    if wrap:
        return np.array(np.gradient(np.pad(field, 1, "wrap")))[:, 1:-1, 1:-1]
    return np.array(np.gradient(np.asarray(field)))


def compute_angle_between(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the degrees between lines with components on axis 0; NaN where either vanishes."""
    cross, dot = first[0] * second[1] - first[1] * second[0], np.sum(first * second, 0)
    return np.where((cross == 0) & (dot == 0), np.nan, np.degrees(np.arctan2(abs(cross), abs(dot))))


def eye_borders(ocularity: Any, wrap: bool = False) -> np.ndarray:
    """Find the pixels adjacent to one that is dominated by the other eye.

    Args:
        ocularity: A signed ocular dominance map of shape (rows, columns).
        wrap: Whether the image is a torus.

    Returns:
        A mask of shape (rows, columns).
    """
    n = np.pad(_validate_image(ocularity), 1, "wrap" if wrap else "edge")
    neighbours = np.stack([n[:-2, 1:-1], n[2:, 1:-1], n[1:-1, :-2], n[1:-1, 2:]])
    return np.asarray((neighbours * n[1:-1, 1:-1] < 0).any(0))


def compute_map_quality(density: Any) -> Any:
    """Return the map quality score of Stevens et al. 2013.

    Args:
        density: Pinwheels per squared spacing; a scalar or an array.

    Returns:
        1 at a density of π, and less on either side.
    """
    ratio = density / np.pi
    return ratio**0.8 * np.exp(-0.8 * (ratio - 1))


def map_similarity(z: Any, other: Any) -> float:
    """Return 1 − (4/π)·mean |Δθ| between two orientation maps.

    Args:
        z: A complex orientation map of shape (rows, columns), with NaN outside the map.
        other: A second map of the same shape.

    Returns:
        1 for equal preferences, and 0 for unrelated ones.

    Raises:
        InputError: If either map is not a complex image.
    """
    doubled = np.angle(_validate_orientation_map(z) * _validate_orientation_map(other).conj())
    return float(1 - 2 / np.pi * np.nanmean(abs(doubled)))


def random_field(
    shape: tuple[int, int], power: Callable[[np.ndarray], Any] | np.ndarray, seed: Any = 0
) -> Complex[np.ndarray, "rows columns"]:
    """Sample a Gaussian orientation map on a torus. Its real part is an ocular dominance map.

    Args:
        shape: Rows and columns.
        power: The spectrum: a function of |k|, or its values at `compute_wavenumbers(shape)`.
        seed: An integer or a NumPy generator.

    Returns:
        A complex map of unit mean square, of shape (rows, columns).

    Raises:
        InputError: If `power` is negative, not finite, or zero everywhere.
    """
    amplitude = np.sqrt(power(compute_wavenumbers(shape)) if callable(power) else power)
    if not np.all(np.isfinite(amplitude)) or not np.any(amplitude):
        raise InputError("power must be finite, non-negative, and not zero everywhere.")
    real, imaginary = np.random.default_rng(seed).normal(size=(2, *shape))
    z = np.fft.ifft2(amplitude * (real + 1j * imaginary))
    return z / np.sqrt(np.mean(abs(z) ** 2))


def make_band_pass_spectrum(spacing: float, bandwidth: float) -> Callable[[np.ndarray], np.ndarray]:
    """Return a power spectrum that is a Gaussian ring at the wavenumber 2π/spacing.

    Args:
        spacing: The period at the peak, in pixels.
        bandwidth: The ring's σ, as a fraction of its wavenumber.

    Returns:
        A function from |k|, in radians per pixel, to power.
    """
    return lambda k: np.exp(-0.5 * ((k * spacing / (2 * np.pi) - 1) / bandwidth) ** 2)


def _validate_image(field: Any) -> np.ndarray:
    field = np.asarray(field)
    if field.ndim != 2 or min(field.shape) < 2:
        raise InputError(f"A map needs at least two rows and two columns, not shape {field.shape}.")
    return field.astype(np.result_type(field, float))


def _validate_orientation_map(z: Any) -> np.ndarray:
    if not np.iscomplexobj(z):
        raise InputError(
            f"An orientation map must be complex, not {np.asarray(z).dtype}. For angles θ in "
            "radians, give exp(2j·θ)."
        )
    return _validate_image(z)
