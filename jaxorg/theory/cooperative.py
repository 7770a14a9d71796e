"""Turing's waves and the Maxselector's equilibria."""

import numpy as np
from numpy.typing import ArrayLike

TURING_JACOBIAN = np.array([[-2, -1.5625], [2, 1.5]])
"""The Jacobian of the reactions in Turing's example, at γ = 0."""


def compute_schnakenberg_jacobian(source: float, feed: float) -> np.ndarray:
    """Return the Jacobian of Schnakenberg's reactions at their uniform steady state.

    Args:
        source: The production rate of the activator.
        feed: The production rate of the substrate.

    Returns:
        Shape (2, 2), with the activator first.
    """
    total = source + feed
    return np.array([[2 * feed / total - 1, total**2], [-2 * feed / total, -(total**2)]])


def compute_dispersion(
    jacobian: np.ndarray, diffusion: ArrayLike, wavenumber: ArrayLike
) -> np.ndarray:
    """Return the growth rate of a wave along a lattice's axis.

    Args:
        jacobian: The Jacobian of the reactions at the uniform steady state, of shape (2, 2).
        diffusion: The two diffusion constants, in squared cells per unit time.
        wavenumber: In radians per cell.

    Returns:
        The largest real part of an eigenvalue, in the shape of `wavenumber`.
    """
    damping = 4 * np.sin(np.asarray(wavenumber) / 2)[..., None, None] ** 2 * np.diag(diffusion)
    return np.linalg.eigvals(jacobian - damping).real.max(-1)


def compute_critical_diffusion(jacobian: np.ndarray) -> float:
    """Return the diffusion ratio at the onset of the Turing instability.

    Args:
        jacobian: The Jacobian of the reactions at the uniform steady state, of shape (2, 2).

    Returns:
        The ratio of the second diffusion constant to the first.
    """
    (a, b), (c, d) = jacobian
    return ((np.sqrt(a * d - b * c) + np.sqrt(-b * c)) / a) ** 2


def compute_selector_potentials(
    inputs: ArrayLike,
    active: ArrayLike,
    excitation: float,
    inhibition: float,
    rest: float,
    inhibitor_rest: float,
) -> np.ndarray:
    """Return the Maxselector's potentials at an equilibrium.

    Args:
        inputs: Shape (cells,).
        active: A mask of the active cells, of shape (cells,).
        excitation: The self-excitation of an active cell.
        inhibition: The weight from the inhibitory cell.
        rest: The constant subtracted from each cell's potential.
        inhibitor_rest: The constant subtracted from the inhibitory cell's potential.

    Returns:
        Shape (cells,).
    """
    return (
        np.asarray(inputs)
        + excitation * np.asarray(active)
        - rest
        - inhibition * max(np.sum(active) - inhibitor_rest, 0)
    )


def compute_selector_takeover(
    inhibition: float, threshold: float, rest: float, inhibitor_rest: float
) -> float:
    """Return the input that activates a second cell while one cell is active.

    Args:
        inhibition: The weight from the inhibitory cell.
        threshold: The potential above which a cell is active.
        rest: The constant subtracted from each cell's potential.
        inhibitor_rest: The constant subtracted from the inhibitory cell's potential.

    Returns:
        The minimum input, which does not depend on the active cell's input.
    """
    return threshold + rest + inhibition * (1 - inhibitor_rest)


def compute_selector_unique_inhibition(
    strongest: float, excitation: float, threshold: float, rest: float, inhibitor_rest: float
) -> float:
    """Return the inhibition above which two cells cannot both remain active.

    Args:
        strongest: The maximum input.
        excitation: The self-excitation of an active cell.
        threshold: The potential above which a cell is active.
        rest: The constant subtracted from each cell's potential.
        inhibitor_rest: The constant subtracted from the inhibitory cell's potential.

    Returns:
        The critical value of the inhibitory weight.
    """
    return (strongest + excitation - threshold - rest) / (2 - inhibitor_rest)
