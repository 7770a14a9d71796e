"""Fixed interactions that depend only on distance, applied to whole sheets by FFT."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Inexact

from jaxorg.backend import use_full_precision
from jaxorg.engine import Module, Param, param
from jaxorg.errors import InputError
from jaxorg.parts.constraints import unit_sum
from jaxorg.parts.neighbourhood import evaluate_kernel
from jaxorg.parts.sheet import Sheet


class MexicanHat(Module):
    """G(width) − inhibition · G(surround), where each Gaussian sums to 1 over the lattice.

    Args:
        width: The σ of the centre, in lattice steps.
        surround: The σ of the surround, in lattice steps.
        inhibition: The surround's mass. At 1 the kernel sums to zero; at 0 it is a plain Gaussian.
    """

    width: Param = param(2.0, above=0)
    surround: Param = param(4.0, above=0)
    inhibition: Param = param(1.0, low=0)

    def on(self, sheet: Sheet) -> Float[Array, "*displacements"]:
        """Return the kernel at every displacement, ordered as `compute_squared_displacements`."""
        squared = compute_squared_displacements(sheet)
        centre, surround = (
            compute_unit_gaussian(squared, self.width),
            compute_unit_gaussian(squared, self.surround),
        )
        return centre - self.inhibition * surround

    def spectrum(self, sheet: Sheet) -> Float[Array, "*frequencies"]:
        """Return the kernel's transform for `convolve`. Cache it in a `derived` property."""
        return compute_spectrum(self.on(sheet))


def compute_unit_gaussian(squared_distance: ArrayLike, width: ArrayLike) -> Array:
    """Evaluate a Gaussian normalised to sum to 1 over the given distances.

    Args:
        squared_distance: An array of any shape, in squared lattice steps.
        width: The Gaussian's σ, in lattice steps.

    Returns:
        Values in the shape of `squared_distance`.
    """
    values = evaluate_kernel("gaussian", squared_distance, width)
    return values / values.sum()


def compute_squared_displacements(sheet: Sheet) -> Float[np.ndarray, "*displacements"]:
    """Return the squared length of every displacement on a sheet, in FFT order.

    Args:
        sheet: A rectangular sheet.

    Returns:
        Squared lattice steps, with zero first and one axis for each of the sheet's. Open axes are
        at least doubled in length, so that a convolution does not wrap.

    Raises:
        InputError: If `sheet` is hexagonal.
    """
    from scipy.fft import next_fast_len

    if sheet.hexagonal:
        raise InputError("Convolution needs a rectangular sheet, but sheet.lattice is 'hexagonal'.")
    sides: Any = (
        side if is_periodic else next_fast_len(2 * side, real=True)
        for side, is_periodic in zip(sheet.shape, sheet.wrapped, strict=True)
    )
    lines = [np.fft.fftfreq(side, 1 / side) ** 2 for side in sides]
    return np.sum(np.meshgrid(*lines, indexing="ij"), 0)


def compute_spectrum(kernel: Float[Array, "*displacements"]) -> Float[Array, "*frequencies"]:
    """Return the Fourier transform of an even kernel, which is real.

    Args:
        kernel: Values at the displacements of `compute_squared_displacements`.

    Returns:
        The spectrum, in the shape of `kernel`.
    """
    return jnp.fft.fftn(kernel).real


def convolve(sheet: Sheet, spectrum: Array, field: Inexact[Array, "..."]) -> Array:
    """Compute Σ_y w(x − y) field(y) by FFT. The field is 0 beyond an open edge.

    Args:
        sheet: A rectangular sheet.
        spectrum: The transform of w, from `compute_spectrum`.
        field: Real or complex values of shape (..., *sheet.shape).

    Returns:
        The convolution, in the shape of `field`.
    """
    axes = tuple(range(-len(sheet.shape), 0))
    sides = spectrum.shape[axes[0] :]
    if jnp.iscomplexobj(field):
        padded = jnp.fft.ifftn(spectrum * jnp.fft.fftn(field, sides, axes), sides, axes)
    else:
        half_spectrum = spectrum[..., : sides[-1] // 2 + 1]
        padded = jnp.fft.irfftn(half_spectrum * jnp.fft.rfftn(field, sides, axes), sides, axes)
    return padded[(..., *map(slice, sheet.shape))]


@use_full_precision()
def blur(sheet: Sheet, width: ArrayLike, field: Float[Array, "*rest rows columns"]) -> Array:
    """Average each cell's neighbours with Gaussian weights that sum to 1, also at open edges.

    On small sheets this is much faster than `convolve`.

    Args:
        sheet: A two-dimensional rectangular sheet.
        width: The Gaussian's σ, in lattice steps.
        field: Values of shape (..., rows, columns).

    Returns:
        The smoothed values, in the shape of `field`.
    """
    lines = [np.arange(side) for side in sheet.shape]
    row_weights, column_weights = (
        unit_sum(
            evaluate_kernel(
                "gaussian", sheet.compute_squared_axis_distance(axis, line[:, None] - line), width
            )
        )
        for axis, line in enumerate(lines)
    )
    return row_weights @ field @ column_weights.T
