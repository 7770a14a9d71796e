"""Where the uniform states of feature maps lose their stability."""

import numpy as np
from scipy import optimize


def compute_conflict_growth(wavenumber: np.ndarray, deviation: float, radius: float) -> np.ndarray:
    """Return a secondary feature's growth rate T²k² exp(−k²σ²/2) − 1 (Ritter & Schulten 1988).

    Args:
        wavenumber: k, in radians per lattice step.
        deviation: The feature's standard deviation T, for a map of unit spacing.
        radius: The σ of the Gaussian neighbourhood, in lattice steps.

    Returns:
        Dimensionless rates, in the shape of `wavenumber`.
    """
    return (deviation * wavenumber) ** 2 * np.exp(-((wavenumber * radius) ** 2) / 2) - 1


def compute_conflict_threshold(radius: float) -> float:
    """Return the threshold at which a secondary feature destabilises a map of unit spacing.

    Args:
        radius: The σ of the Gaussian neighbourhood, in lattice steps.

    Returns:
        The feature's critical standard deviation T.
    """
    return radius * np.sqrt(np.e / 2)


def compute_conflict_wavelength(radius: float) -> float:
    """Return the wavelength of the first unstable mode.

    Args:
        radius: The σ of the Gaussian neighbourhood, in lattice steps.

    Returns:
        The wavelength, in lattice steps.
    """
    return np.sqrt(2) * np.pi * radius


def compute_splitting_temperature(variance: float, units: int, radius: float) -> float:
    """Return 2λμ², below which a ring of soft quantisers splits.

    μ is the second eigenvalue of the normalised Gaussian kernel (Graepel, Burger & Obermayer 1997).

    Args:
        variance: λ, the data's largest principal variance.
        units: The number of units on the ring.
        radius: The σ of the Gaussian neighbourhood, in lattice steps.

    Returns:
        The critical temperature, in squared units of the data.
    """
    indices = np.arange(units)
    kernel = np.exp(-(np.minimum(indices, units - indices) ** 2) / (2 * radius**2))
    return 2 * variance * (kernel @ np.cos(2 * np.pi * indices / units) / kernel.sum()) ** 2


def compute_opening_width(
    variance: float, cities: int, units: int, attraction: float, tension: float
) -> float:
    """Solve α(n/M)(λ/K² − 1) = 4βK sin²(π/M) for the K below which an elastic ring expands.

    Args:
        variance: λ, the data's largest principal variance.
        cities: The number of data points n.
        units: The number of units M on the ring.
        attraction: The weight α of the data term.
        tension: The weight β of the elastic term.

    Returns:
        K, in the unit of the data.
    """

    def compute_growth_rate(width: float) -> float:
        data_term = attraction * cities / units * (variance / width**2 - 1)
        return data_term - 4 * tension * width * np.sin(np.pi / units) ** 2

    return float(
        np.asarray(optimize.brentq(compute_growth_rate, 1e-9 * variance**0.5, 2 * variance**0.5))
    )
