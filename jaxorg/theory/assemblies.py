"""Sparse paths, associative memories and loops of modules."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, special


def compute_reachable_fraction(units: int, fan_out: int, links: int) -> float:
    """Return the expected fraction of a layer that one unit reaches over random links.

    Args:
        units: The number of units in each layer or module.
        fan_out: The number of outgoing links per unit.
        links: The path length.

    Returns:
        A value from 0 to 1.
    """
    fraction = 1 / units
    for _ in range(links):
        fraction = 1 - (1 - fan_out / units) ** (units * fraction)
    return fraction


def compute_connection_probability(units: int, degree: int, hidden: ArrayLike) -> np.ndarray:
    """Return the probability that at least one hidden unit connects a given pair of units.

    Args:
        units: The number of units in each layer or module.
        degree: The number of links of a hidden unit in each direction.
        hidden: The number of hidden units.

    Returns:
        Probabilities in the shape of `hidden`.
    """
    return 1 - (1 - (degree / units) ** 2) ** np.asarray(hidden)


def compute_recall_cosine(associations: ArrayLike, units: int) -> np.ndarray:
    """Return the cosine between a linear associator's output and the correct output.

    Args:
        associations: The number of stored random pairs.
        units: The number of units in each layer or module.

    Returns:
        Cosines in the shape of `associations`.
    """
    return 1 / np.sqrt(1 + (np.asarray(associations) - 1) / units)


def compute_hopfield_capacity() -> float:
    """Return the capacity of a Hopfield network (Amit, Gutfreund & Sompolinsky 1985).

    Returns:
        Patterns per unit.
    """

    def compute_load(y: float) -> float:
        return (special.erf(y) / y - 2 * np.exp(-(y**2)) / np.sqrt(np.pi)) ** 2 / 2

    return compute_load(optimize.fmin(lambda y: -compute_load(y[0]), [1.5], disp=False)[0])


def compute_loop_growth(gain: ArrayLike, retained: float = 0.8) -> np.ndarray:
    """Return the growth of activity in a bidirectional ring of any number of modules.

    Args:
        gain: The gain of each link between modules.
        retained: The fraction of its activity that an isolated module retains per step.

    Returns:
        The factor per step, in the shape of `gain`.
    """
    return retained + 2 * np.asarray(gain)


def compute_context_window(
    gain: float, neighbours: int, retained: float = 0.8
) -> tuple[float, float]:
    """Return the thresholds that two active neighbours exceed, but one does not.

    A fully active loop also remains above these thresholds.

    Args:
        gain: The gain of each link between modules.
        neighbours: The number of neighbours of a module within its loop.
        retained: The fraction of its activity that an isolated module retains per step.

    Returns:
        The lower and upper limits of the interval.
    """
    return gain, min(2 * gain, neighbours * gain - (1 - retained))
