"""The shapes of receptive fields."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from jaxorg.parts import Arbor


def mean_weight(weights: Float[ArrayLike, "*synapses"], arbor: Arbor) -> Float[Array, ""]:
    """Return the mean weight g = Σ aᵢ wᵢ.

    Args:
        weights: One cell's weights, in the shape of `arbor.shares`.
        arbor: The synapses' positions, at polar angles φᵢ, and their input fractions aᵢ.

    Returns:
        A scalar.
    """
    return jnp.sum(arbor.shares * weights)


def compute_shape_index(
    weights: Float[ArrayLike, "*synapses"], arbor: Arbor, order: int
) -> Float[Array, ""]:
    """Return D_m = |Σ aᵢ (wᵢ − g) exp(i m φᵢ)|, where g is `mean_weight`.

    Args:
        weights: One cell's weights, in the shape of `arbor.shares`.
        arbor: The synapses' positions, at polar angles φᵢ, and their input fractions aᵢ.
        order: The angular order m.

    Returns:
        A scalar, which is large at order 1 for a bilobed field and at order 2 for a bar.
    """
    return jnp.abs(compute_angular_moment(weights, arbor, order))


def compute_angular_moment(
    weights: Float[ArrayLike, "*synapses"], arbor: Arbor, order: int
) -> Array:
    """Return Σ aᵢ (wᵢ − g) exp(i m φᵢ), whose modulus is `compute_shape_index`.

    Args:
        weights: One cell's weights, in the shape of `arbor.shares`.
        arbor: The synapses' positions, at polar angles φᵢ, and their input fractions aᵢ.
        order: The angular order m.

    Returns:
        A complex scalar. Its phase divided by `order` is the field's angle.
    """
    y, x = jnp.moveaxis(arbor.positions, -1, 0)
    harmonic = jnp.exp(1j * order * jnp.arctan2(y, x)) * ((x != 0) | (y != 0))
    return jnp.sum(arbor.shares * (weights - mean_weight(weights, arbor)) * harmonic)


class GaborFit(NamedTuple):
    """The parameters of a Gabor function: a grating under a Gaussian envelope.

    Attributes:
        x: The centre's column, in pixels.
        y: The centre's row, in pixels.
        angle: The direction in which the grating varies, in radians from the x axis towards y.
        frequency: In cycles per pixel.
        width: The envelope's σ across the stripes, in pixels.
        length: The envelope's σ along the stripes, in pixels.
        explained: The fraction of the field's sum of squares that the fit explains.
        fitted: The fitted image, in the shape of the field.
    """

    x: float
    y: float
    angle: float
    frequency: float
    width: float
    length: float
    explained: float
    fitted: np.ndarray


def fit_gabor(field: Any) -> GaborFit:
    """Fit a Gabor function by least squares, starting at the field's centre and peak frequency.

    Args:
        field: A receptive field of shape (rows, columns).

    Returns:
        The fit. For an all-zero field its parameters are NaN and `explained` is 0.
    """
    from scipy import optimize

    field = np.asarray(field, float)
    (y, x), size, energy = np.indices(field.shape), max(field.shape), field**2
    if not energy.any():
        return GaborFit(*6 * [np.nan], 0.0, field)  # pyright: ignore[reportCallIssue, reportArgumentType]

    def evaluate_gabor(parameters: np.ndarray) -> np.ndarray:
        x0, y0, angle, frequency, width, length = parameters
        position = (x - x0 + 1j * (y - y0)).ravel() * np.exp(-1j * angle)
        envelope = np.exp(-((position.real / width) ** 2 + (position.imag / length) ** 2) / 2)
        wave = envelope * np.exp(2j * np.pi * frequency * position.real)
        # Amplitude and phase are linear, so they are solved directly, not optimised.
        basis = np.stack([wave.real, wave.imag], 1)
        return basis @ np.linalg.lstsq(basis, field.ravel())[0]

    peak = np.unravel_index(
        abs(np.fft.rfft2(field, (4 * size, 4 * size))).argmax(), (4 * size, 2 * size + 1)
    )
    wave = (peak[1] / (4 * size)) + 1j * np.fft.fftfreq(4 * size)[peak[0]]
    centre = [np.average(axis, weights=energy**2) for axis in (x, y)]
    start = [*centre, np.angle(wave), max(abs(wave), 0.02), 0.5 + size / 10, 0.5 + size / 5]
    low, high = [-1, -1, -np.inf, 0.01, 0.3, 0.3], [size, size, np.inf, 0.75, 2 * size, 2 * size]
    solution = optimize.least_squares(
        lambda shape: evaluate_gabor(shape) - field.ravel(),
        start,
        bounds=(low, high),
        max_nfev=60,
        ftol=1e-5,
    )
    x0, y0, angle, frequency, width, length = solution.x
    explained, fitted = (
        1 - 2 * solution.cost / energy.sum(),
        evaluate_gabor(solution.x).reshape(field.shape),
    )
    return GaborFit(x0, y0, angle % np.pi, frequency, width, length, explained, fitted)
