"""Convolution with a Gaussian so wide that only its lowest Fourier modes matter."""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from jaxorg.backend import use_full_precision

RETAINED_FRACTION = 1 / 14
"""The highest retained frequency, in cycles per lattice step."""


@use_full_precision()
def convolve_wide_gaussian(
    fields: Float[Array, "fields rows columns"], width: ArrayLike
) -> Float[Array, "fields rows columns"]:
    """Convolve periodic fields with a Gaussian of unit integral.

    If the Gaussian's gain is below the rounding error at every frequency above
    `RETAINED_FRACTION`, two thin matrix products per axis replace the FFT. In float32 that holds
    from a `width` of about 12 lattice steps.

    Args:
        fields: Real values on a torus, of shape (fields, rows, columns).
        width: The Gaussian's σ, in lattice steps.

    Returns:
        The convolutions, in the shape of `fields`.
    """
    _, row_count, column_count = fields.shape

    def compute_gains(frequencies: np.ndarray) -> Array:
        return jnp.exp(-0.5 * (2 * np.pi * frequencies) ** 2 * jnp.square(width))

    def convolve_low_modes(fields: Array) -> Array:
        row_basis, row_frequencies = _build_fourier_basis(row_count)
        column_basis, column_frequencies = _build_fourier_basis(column_count)
        gains = compute_gains(row_frequencies)[:, None] * compute_gains(column_frequencies)
        modes = gains * (row_basis @ (fields @ column_basis.T))
        return jnp.matmul(row_basis.T, modes) @ column_basis

    def convolve_all_modes(fields: Array) -> Array:
        row_gains = compute_gains(np.fft.fftfreq(row_count))[:, None]
        gains = row_gains * compute_gains(np.fft.rfftfreq(column_count))
        return jnp.fft.irfft2(gains * jnp.fft.rfft2(fields), (row_count, column_count))

    lowest_omitted = min(_count_harmonics(side) / side for side in (row_count, column_count))
    is_wide = compute_gains(np.array(lowest_omitted)) < jnp.finfo(fields.dtype).eps
    return jax.lax.cond(is_wide, convolve_low_modes, convolve_all_modes, fields)


def _count_harmonics(side: int) -> int:
    """Return the number of retained non-negative frequencies, 0 included."""
    return math.ceil(side * RETAINED_FRACTION)


def _build_fourier_basis(side: int) -> tuple[np.ndarray, np.ndarray]:
    """Return orthonormal rows of shape (modes, side), and each row's frequency."""
    count = _count_harmonics(side)
    frequencies = np.arange(1 - count, count) / side
    phases = 2 * np.pi * np.outer(frequencies, np.arange(side))
    return (np.cos(phases) + np.sin(phases)) / np.sqrt(side), frequencies
