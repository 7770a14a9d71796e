"""Exact results for the Ising model without a field, per spin and in units of the coupling."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

CRITICAL_TEMPERATURE = 2 / np.log(1 + np.sqrt(2))


def compute_magnetisation(temperature: ArrayLike) -> np.ndarray:
    """Return the spontaneous magnetisation on the square lattice (Yang 1952).

    Args:
        temperature: In units of the coupling; a scalar or an array.

    Returns:
        The magnetisation per spin, in the shape of `temperature`.
    """
    return np.maximum(1 - np.sinh(2 / np.asarray(temperature)) ** -4.0, 0) ** (1 / 8)


def compute_energy(temperature: ArrayLike) -> np.ndarray:
    """Return the mean energy on the square lattice (Onsager 1944).

    Args:
        temperature: In units of the coupling; a scalar or an array.

    Returns:
        The energy per spin, in the shape of `temperature`.
    """
    k = 2 / np.asarray(temperature)
    modulus = 2 * np.sinh(k) / np.cosh(k) ** 2
    # The integral diverges at the critical point, where its factor vanishes faster.
    integral = special.ellipk(np.minimum(modulus**2, 1 - 1e-16))
    return -(1 + 2 / np.pi * (2 * np.tanh(k) ** 2 - 1) * integral) / np.tanh(k)


def compute_chain_energy(temperature: ArrayLike) -> np.ndarray:
    """Return the mean energy of a long chain (Ising 1925).

    Args:
        temperature: In units of the coupling; a scalar or an array.

    Returns:
        The energy per spin, in the shape of `temperature`.
    """
    return -np.tanh(1 / np.asarray(temperature))


def compute_chain_susceptibility(temperature: ArrayLike) -> np.ndarray:
    """Return N⟨m²⟩ for a long chain. It is finite at every temperature, so m vanishes.

    Args:
        temperature: In units of the coupling; a scalar or an array.

    Returns:
        Values in the shape of `temperature`.
    """
    return np.exp(2 / np.asarray(temperature))
