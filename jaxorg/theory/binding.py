"""Closed forms for competitive layers and control units."""

from typing import Any

import numpy as np


def compute_group_amplitude(
    size: Any, compatibility: float, competition: float = 1.0
) -> np.ndarray:
    """Return x/h = 1/(1 − k f/J) for a group of features that occupies one layer alone.

    Args:
        size: The number of features k.
        compatibility: The lateral coupling f within the group.
        competition: The coupling J between layers.

    Returns:
        The ratio of activity to input, in the shape of `size`.
    """
    return 1 / (1 - np.asarray(size) * compatibility / competition)


def compute_resting_activity(inputs: Any, sharpness: float) -> np.ndarray:
    """Return the equilibrium I^(1/(1−ν)) of a column of control units.

    Args:
        inputs: The inputs I, of shape (units,).
        sharpness: ν, below 1.

    Returns:
        Activities of shape (units,), at unit length.
    """
    activity = np.asarray(inputs) ** (1 / (1 - sharpness))
    return activity / np.linalg.norm(activity)


def compute_control_growth_rates(alpha: float, coefficients: np.ndarray) -> np.ndarray:
    """Return the growth rate of each mode of three rings about w = 1.

    With coefficient γ and m indices that are zero, it is −α + γ − m (1 + γ)/3. The first mode to
    grow is (1, 1, 1), below α = γ₁³.

    Args:
        alpha: The unspecific growth rate α.
        coefficients: One ring's kernel as Fourier coefficients, of shape (cells,).

    Returns:
        Rates per unit time, of shape (cells, cells, cells).
    """
    modes = np.indices((len(coefficients),) * 3)
    gamma = coefficients[modes].prod(0)
    return -alpha + gamma - (modes == 0).sum(0) * (1 + gamma) / 3
