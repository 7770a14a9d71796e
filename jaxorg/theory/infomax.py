"""The optima of Linsker's linear infomax problems."""

import numpy as np
from numpy.typing import ArrayLike


def compute_water_level(spectrum: np.ndarray, noise: float) -> float:
    """Return the water level of the optimal filter.

    Args:
        spectrum: The input power λ at each frequency.
        noise: The variance of the output noise.

    Returns:
        μ, such that the gains max(μ − noise/λ, 0) have mean 1.
    """
    noise_ratios = np.sort(noise / spectrum[spectrum > 0])
    return float(
        np.min((spectrum.size + np.cumsum(noise_ratios)) / np.arange(1, len(noise_ratios) + 1))
    )


def solve_water_filling(spectrum: np.ndarray, noise: float) -> np.ndarray:
    """Return the optimal power gain at each frequency (Linsker 1989).

    Args:
        spectrum: The input power λ at each frequency.
        noise: The variance of the output noise.

    Returns:
        Gains with mean 1, in the shape of `spectrum`.
    """
    noise_ratios = noise / np.maximum(spectrum, 1e-300)
    return np.maximum(compute_water_level(spectrum, noise) - noise_ratios, 0)


def compute_information(spectrum: np.ndarray, noise: float) -> float:
    """Return the information that the optimal filter transmits.

    Args:
        spectrum: The input power λ at each frequency.
        noise: The variance of the output noise.

    Returns:
        The sum over frequencies, in nats.
    """
    return float(np.log1p(spectrum * solve_water_filling(spectrum, noise) / noise).sum() / 2)


def compute_two_cell_cosine(correlation: float, noise: ArrayLike) -> np.ndarray:
    """Return |cos| between the optimal weights of two cells with two inputs.

    Args:
        correlation: The correlation of the two unit-variance inputs.
        noise: The variance of the output noise.

    Returns:
        Values in the shape of `noise`. At 1 the cells are redundant.
    """
    return np.minimum(1, np.asarray(noise) / compute_redundant_noise(correlation))


def compute_redundant_noise(correlation: float) -> float:
    """Return the noise above which the two optimal cells are redundant.

    Args:
        correlation: The correlation of the two unit-variance inputs.

    Returns:
        The critical variance of the output noise.
    """
    return (1 - correlation**2) / abs(correlation)


def compute_copied_bit_gain(copies: int) -> float:
    """Return G for a cell that fires only when all copies of one fair bit are 1.

    Args:
        copies: The number of identical inputs.

    Returns:
        G, in nats.
    """
    probability = 2.0**-copies
    return float(-np.log(4 * probability * (1 - probability)) / 2)


def compute_ring_map_bound(nodes: int, radius: float) -> float:
    """Return ln N − H(g), the maximum information that a ring of nodes can transmit.

    Args:
        nodes: The number of nodes N.
        radius: The σ of the Gaussian lateral kernel g, in nodes.

    Returns:
        The bound, in nats.
    """
    g = np.exp(-(np.fft.fftfreq(nodes, 1 / nodes) ** 2) / (2 * radius**2))
    g = g[g > 0] / g.sum()
    return float(np.log(nodes) + g @ np.log(g))
