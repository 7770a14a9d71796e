"""The fastest-growing patterns in a cortical sheet, and the pinwheel density of random fields."""

from typing import Any

import numpy as np


def compute_growth_rate(k: Any, width: float, surround: float, inhibition: float = 1.0) -> Any:
    """Return a weak mode's growth rate: the transform of a difference of unit-mass Gaussians.

    Args:
        k: Wavenumbers, in radians per lattice step.
        width: The σ of the excitatory centre, in lattice steps.
        surround: The σ of the inhibitory surround, in lattice steps.
        inhibition: The surround's mass, relative to the centre's.

    Returns:
        Rates per unit time, in the shape of `k`.
    """
    return np.exp(-((k * width) ** 2) / 2) - inhibition * np.exp(-((k * surround) ** 2) / 2)


def compute_wavelength(width: float, surround: float, inhibition: float = 1.0) -> float:
    """Return the period at the peak of `compute_growth_rate`.

    Args:
        width: The σ of the excitatory centre, in lattice steps.
        surround: The σ of the inhibitory surround, in lattice steps.
        inhibition: The surround's mass, relative to the centre's.

    Returns:
        The period in lattice steps; infinite if the uniform mode grows fastest.
    """
    gain = inhibition * (surround / width) ** 2
    if gain <= 1 or surround <= width:
        return np.inf
    return float(2 * np.pi / np.sqrt(2 * np.log(gain) / (surround**2 - width**2)))


def random_pinwheel_density(k: np.ndarray, power: np.ndarray) -> float:
    """Return the pinwheel density π⟨k²⟩/⟨k⟩² of a Gaussian random field.

    Args:
        k: The wavenumber of each mode.
        power: The power of each mode, in the shape of `k`.

    Returns:
        Pinwheels per squared spacing, for a spacing of 2π/⟨k⟩.
    """
    return float(np.pi * np.average(k**2, weights=power) / np.average(k, weights=power) ** 2)
