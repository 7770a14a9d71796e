"""The candidate models of `compare`, each with one parameter that shapes its maps."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from jaxorg import analysis, models, stimuli
from jaxorg.engine import Exponential, sweep
from jaxorg.parts import MexicanHat, Sheet
from jaxorg.theory.feature_maps import compute_conflict_threshold

TORUS, WIDTH = Sheet((128, 128), wrap=True), 2.0
LONG_RANGE = models.LongRangeInteraction()


@dataclasses.dataclass(frozen=True)
class Contestant:
    """A family of simulated maps.

    Attributes:
        name: The label in results and figures.
        is_orientation: Whether its maps are complex orientation maps, rather than ocular dominance
            maps.
        parameter: The name of the parameter that is varied.
        values: The values of that parameter to test.
        grow: A function from one value and a range of seeds to maps of shape (seeds, side, side).
        width: The model's interaction width in lattice steps, which `compare` reports in µm.
        spacings: The approximate side of its smallest map, in column spacings.
        wraps: Whether its maps are periodic.
        slow: Whether it is excluded from the default comparison.
    """

    name: str
    is_orientation: bool
    parameter: str
    values: tuple[float, ...]
    grow: Callable[[Any, range], np.ndarray]
    width: float
    spacings: float
    wraps: bool = True
    slow: bool = False

    def population(self, seeds: range) -> "Population":
        """Simulate its maps once, for reuse in several comparisons."""
        return Population(self, [self.grow(value, seeds) for value in self.values])


@dataclasses.dataclass(frozen=True)
class Population:
    """A contestant with its simulated maps for each of its values."""

    contestant: Contestant
    maps: list[np.ndarray]


def _simulate_swindale(surround: float, seeds: range) -> np.ndarray:
    model = models.SwindalePinwheels(TORUS, MexicanHat(WIDTH, surround * WIDTH))
    return sweep(model, steps=600, seeds=seeds, progress=False)["z"].to_numpy()


def _simulate_cubic(time: float, seeds: range) -> np.ndarray:
    model = models.SwindalePinwheels(
        TORUS, MexicanHat(WIDTH, 2 * WIDTH), saturation="cubic", dt=0.5
    )
    return sweep(model, steps=int(2 * time), seeds=seeds, progress=False)["z"].to_numpy()


def _simulate_long_range(time: float, seeds: range) -> np.ndarray:
    """Return the maps at `time`, in units of τ."""
    steps = round(time / float(LONG_RANGE.growth_rate * LONG_RANGE.dt))
    return sweep(LONG_RANGE, steps=steps, seeds=seeds, progress=False)["z"].to_numpy()


def _simulate_stripes(bias: float, seeds: range) -> np.ndarray:
    model = models.SwindaleStripes(TORUS, MexicanHat(WIDTH, 2 * WIDTH), bias)
    return sweep(model, steps=800, seeds=seeds, progress=False)["ocularity"].to_numpy()


def _simulate_kohonen(selectivity: float, ocularity: float, seeds: range) -> np.ndarray:
    """Return final weights. Each feature's strength is in units of its instability threshold."""
    sheet, radius = Sheet((64, 64), wrap=True), 1.5
    threshold = compute_conflict_threshold(radius)
    features = stimuli.VisualFeatures(
        64, selectivity * np.sqrt(2) * threshold, ocularity * threshold
    )
    model = models.Kohonen(
        sheet, radius=radius, rate=Exponential(0.05, 0.01), period=[64, 64, 0, 0, 0]
    )
    initial_state = {"weights": features.retinotopic(sheet)}
    return sweep(model, features, steps=60_000, seeds=seeds, state=initial_state, progress=False)[
        "weights"
    ].to_numpy()


def _simulate_kohonen_orientation(strength: float, seeds: range) -> np.ndarray:
    return _simulate_kohonen(strength, 0, seeds)[..., 2:4] @ [1, 1j]


def _simulate_kohonen_ocularity(strength: float, seeds: range) -> np.ndarray:
    return _simulate_kohonen(0, strength, seeds)[..., 4]


def _measure_orientation_map(model: Any, state: Any) -> Any:
    afferent = type(model).feedforward
    return analysis.orientation_tuning(model, state, model.retina.shape, respond=afferent).z


def _simulate_gcal(steps: float, seeds: range) -> np.ndarray:
    options: dict[str, Any] = {
        "steps": int(steps),
        "seeds": seeds,
        "measure": {"z": _measure_orientation_map},
    }
    model = models.GCAL(wrap=True)  # an open border would have low selectivity
    return sweep(model, model.make_gaussians(), **options)["z"].to_numpy()


CONTESTANTS = {
    contestant.name: contestant
    for contestant in [
        Contestant(
            "swindale", True, "surround/width", (1.3, 2, 3, 4.5), _simulate_swindale, WIDTH, 8
        ),
        Contestant(
            "swindale-cubic", True, "time", (25, 50, 100, 200, 400), _simulate_cubic, WIDTH, 8
        ),
        Contestant(
            "kohonen", True, "strength", (1.2, 1.6, 2.2), _simulate_kohonen_orientation, 1.5, 6
        ),
        Contestant(
            "long-range",
            True,
            "time/τ",
            (3, 10, 100),
            _simulate_long_range,
            float(LONG_RANGE.interaction_range * LONG_RANGE.spacing),
            12,
        ),
        Contestant("gcal", True, "steps", (10_000,), _simulate_gcal, 1.2, 4, slow=True),
        Contestant(
            "swindale-stripes",
            False,
            "bias",
            (0, 0.025, 0.05, 0.075, 0.1),
            _simulate_stripes,
            WIDTH,
            10,
        ),
        Contestant(
            "kohonen-eyes", False, "strength", (1.2, 1.6, 2.2), _simulate_kohonen_ocularity, 1.5, 6
        ),
    ]
}
