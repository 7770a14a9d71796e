"""A symmetric kernel applied along one axis: as a matrix if that is short, and else by FFT."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxorg.backend import gather_rows, use_full_precision

MAX_MATRIX_LENGTH = 256
"""Up to this length a matrix product is the faster."""


def compute_ring_distances(length: int) -> Float[np.ndarray, " length"]:
    """Return the distance from cell 0 of a ring to each cell."""
    return abs(np.fft.fftfreq(length, 1 / length)).round()


def prepare_ring_filter(kernel: Float[Array, " length"], mirrored: bool = False) -> Array:
    """Return the matrix or spectrum for `apply_ring_filter`. Cache it in a `derived` property.

    `kernel` holds the values at `compute_ring_distances`. If `mirrored`, the filter is for a chain
    of half that length, with reflecting ends.
    """
    side = len(kernel) // (1 + mirrored)
    if side > MAX_MATRIX_LENGTH:
        return jnp.fft.fft(kernel).real
    matrix = gather_rows(kernel, (np.arange(side)[:, None] - np.arange(len(kernel))) % len(kernel))
    return matrix[:, :side] + matrix[:, side:][:, ::-1] if mirrored else matrix


@use_full_precision()
def apply_ring_filter(prepared: Array, field: Array, axis: int) -> Array:
    """Compute Σ_y kernel(x − y) field(y) along `axis`."""
    if prepared.ndim == 2:
        # The matrix is symmetric, so multiply on the side that needs no transposed copy.
        if axis == field.ndim - 1:
            return field @ prepared
        return jnp.moveaxis(jnp.tensordot(prepared, field, (1, axis)), 0, axis)
    lines, length = jnp.moveaxis(field, axis, -1), len(prepared)
    rings = lines if lines.shape[-1] == length else jnp.concatenate([lines, lines[..., ::-1]], -1)
    filtered = jnp.fft.irfft(prepared[: length // 2 + 1] * jnp.fft.rfft(rings), length)
    return jnp.moveaxis(filtered[..., : lines.shape[-1]], -1, axis)
