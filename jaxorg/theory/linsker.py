"""Linsker's cell with Gaussian covariance, after MacKay & Miller 1990.

Lengths are in arbor radii, so the synaptic density has variance A = ½ along each axis, and the
covariance C = 1/ratio².
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike
from scipy import integrate, optimize, special

A = 0.5


def _compute_decay(ratio: float) -> tuple[float, float]:
    """Return the ratio l of successive eigenvalues, and the variance R of the 1s mode."""
    c = ratio**-2
    r = c / 2 * (1 + np.sqrt(1 + 4 * A / c))
    return 1 - c / r, r


def compute_eigenvalue(level: ArrayLike, ratio: float) -> np.ndarray:
    """Return the eigenvalue of a level at k2 = 0.

    Args:
        level: 0 is 1s, 1 is the two 2p modes, 2 is 2s with the two 3d modes, and so on.
        ratio: The arbor radius divided by the σ of the input covariance.

    Returns:
        Eigenvalues in the shape of `level`.
    """
    return ratio**-2 / A * _compute_decay(ratio)[0] ** (np.asarray(level) + 1)


def compute_eigenvalues(count: int, ratio: float) -> np.ndarray:
    """Return the leading eigenvalues at k2 = 0, repeated by multiplicity.

    Args:
        count: The number of eigenvalues.
        ratio: The arbor radius divided by the σ of the input covariance.

    Returns:
        Shape (count,), in descending order.
    """
    return compute_eigenvalue(np.repeat(np.arange(count), np.arange(count) + 1)[:count], ratio)


def compute_eigenfunctions(y: np.ndarray, x: np.ndarray, ratio: float) -> dict[str, np.ndarray]:
    """Evaluate the 1s mode, one 2p mode and the 2s mode at k2 = 0, not normalised.

    Args:
        y: Row coordinates, in arbor radii.
        x: Column coordinates that broadcast against `y`. The 2p mode is odd in x.
        ratio: The arbor radius divided by the σ of the input covariance.

    Returns:
        The values under the keys "1s", "2p" and "2s".
    """
    squared = x**2 + y**2
    envelope = np.exp(-squared / (2 * _compute_decay(ratio)[1]))
    node = 2 * A / np.sqrt(1 + 4 * A * ratio**2)
    return {"1s": envelope, "2p": x * envelope, "2s": (1 - squared / node) * envelope}


def _compute_secular_sum(value: float, ratio: float) -> float:
    """Return the secular sum, which equals 1/k2 when `value` is an s-mode's eigenvalue."""
    decay, m = _compute_decay(ratio)[0], np.arange(60)
    return np.sum((1 - decay**2) * decay ** (2 * m) / (value - compute_eigenvalue(2 * m, ratio)))


def compute_leading_round_eigenvalue(k2: float, ratio: float) -> float:
    """Return the largest eigenvalue among the s-modes, which alone depend on k2.

    Args:
        k2: The constant added to the covariance in the learning rule.
        ratio: The arbor radius divided by the σ of the input covariance.

    Returns:
        The eigenvalue.
    """
    first, second = compute_eigenvalue([0, 2], ratio)
    if k2 == 0:
        return first
    low, high = (first, first + 2 * k2) if k2 > 0 else (second, first)
    bracket = low + 1e-13, high - 1e-13
    return optimize.root_scalar(
        lambda v: _compute_secular_sum(v, ratio) - 1 / k2, bracket=bracket
    ).root


def compute_crossing_k2(ratio: float) -> float:
    """Return the k2 below which the 2p modes grow faster than any s-mode.

    Args:
        ratio: The arbor radius divided by the σ of the input covariance.

    Returns:
        The critical k2.
    """
    return 1 / _compute_secular_sum(float(compute_eigenvalue(1, ratio)), ratio)


def compute_mean_covariance(ratio: float) -> float:
    """Return q̄, the mean of the covariance Q over pairs of synapses.

    Args:
        ratio: The arbor radius divided by the σ of the input covariance.

    Returns:
        A value from 0 to 1.
    """
    return 1 / (1 + 2 * A * ratio**2)


def compute_mean_weight(k1: ArrayLike, k2: ArrayLike, ratio: float) -> np.ndarray:
    """Return g ≈ k1 / |k2 + q̄|, valid for k2 well below zero and |g| well below its bound.

    Args:
        k1: The constant drift of every weight.
        k2: The constant added to the covariance in the learning rule.
        ratio: The arbor radius divided by the σ of the input covariance.

    Returns:
        The mean weight g, in the broadcast shape of `k1` and `k2`.
    """
    return np.asarray(k1) / abs(np.asarray(k2) + compute_mean_covariance(ratio))


def compute_saturating_k1(k2: ArrayLike, excitatory: float = 0.5) -> np.ndarray:
    """Return the k1 above which even a distant, uncorrelated synapse stays at its upper bound.

    Args:
        k2: The constant added to the covariance in the learning rule.
        excitatory: n_E, the upper bound of a weight.

    Returns:
        The critical k1, in the shape of `k2`.
    """
    return -np.asarray(k2) * excitatory


def centred_k1(k2: ArrayLike, ratio: float) -> np.ndarray:
    """Return the k1 above which a centred ON core is stable against translation, for n_E = ½.

    The core's edge lies where the drift is zero. Shifting it by δ cos φ changes the drift there by
    δ cos φ times the slope of the Hebbian term, which is stabilising, plus the contribution of the
    synapses that changed sign, which is destabilising. The boundary is the core radius at which the
    two balance.

    Args:
        k2: The constant added to the covariance in the learning rule.
        ratio: The arbor radius divided by the σ of the input covariance.

    Returns:
        The critical k1, in the shape of `k2`.
    """
    c = ratio**-2

    def compute_ring_term(r: float, s: float, order: int) -> float:
        """Return the Hebbian term at radius r from weights cos(order φ) at radius s."""
        return 2 * s * np.exp(-(s**2) - (r - s) ** 2 / (2 * c)) * special.ive(order, r * s / c)

    def compute_hebbian_term(r: float, core: float) -> float:
        uniform_term = np.exp(-(r**2) / (2 * (c + A))) * c / (c + A)
        return integrate.quad(lambda s: compute_ring_term(r, s, 0), 0, core)[0] - uniform_term / 2

    def compute_growth_rate(core: float) -> float:
        slope = (
            compute_hebbian_term(core + 1e-5, core) - compute_hebbian_term(core - 1e-5, core)
        ) / 2e-5
        return slope + compute_ring_term(core, core, 1)

    core = optimize.root_scalar(compute_growth_rate, bracket=(0.3, 2.5)).root
    return -np.asarray(k2) * (0.5 - np.exp(-(core**2))) - compute_hebbian_term(core, core)


def ideal_layers(
    constants: Iterable[tuple[float, float]], distances: ArrayLike, k2: float = -3.0
) -> list[tuple[float, np.ndarray]]:
    """Predict successive layers of identical, circular ON-centre cells above layer B.

    The core ends where the drift is zero, and a layer's power spectrum is its input's times the
    squared transform of the cell.

    Args:
        constants: Each layer's (ratio, k1), with n_E = ½.
        distances: The distances at which to evaluate the covariance, in that layer's arbor radii.
        k2: The constant added to the covariance in the learning rule.

    Returns:
        For each layer, the mean weight g and the normalised covariance Q at `distances`.
    """
    k = np.linspace(0, 12, 1201)
    nodes, quadrature_weights = special.roots_legendre(40)

    def compute_transform(core: float) -> np.ndarray:
        r = core * (nodes + 1) / 2
        inside = special.j0(np.outer(k, r)) @ (r * np.exp(-(r**2)) * quadrature_weights * core)
        return inside - np.exp(-(k**2) / 4) / 2

    def compute_filtered_covariance(
        power: np.ndarray, gain: np.ndarray | float, s: ArrayLike
    ) -> np.ndarray:
        return special.j0(np.multiply.outer(s, k)) @ (k * power * gain) / (k @ power)

    def compute_drift(core: float, k1: float, power: np.ndarray) -> float:
        return (
            k1
            + k2 * (0.5 - np.exp(-(core**2)))
            + float(compute_filtered_covariance(power, compute_transform(core), core))
        )

    power, layers = np.exp(-(k**2) / 2), []
    for ratio, k1 in constants:
        power = np.interp(k / ratio, k, power)
        core = optimize.root_scalar(compute_drift, (k1, power), bracket=(0.3, 2.5)).root
        power = power * compute_transform(core) ** 2
        layers.append((0.5 - np.exp(-(core**2)), compute_filtered_covariance(power, 1, distances)))
    return layers
