"""Short tours of cities in the plane, extracted from a ring of units trained on them."""

from typing import Any

import numpy as np
from jaxtyping import Float, Int

from jaxorg.engine import Exponential, replace, run
from jaxorg.errors import InputError
from jaxorg.measures import find_winners
from jaxorg.models.competitive.elastic import ElasticNet
from jaxorg.models.competitive.kohonen import Kohonen
from jaxorg.parts import Sheet
from jaxorg.stimuli import Dataset

UNITS_PER_CITY = 2.5


def elastic_tour(cities: Any, *, steps: int = 11_500, key: Any = 0, **changes: Any) -> np.ndarray:
    """Find a short tour of `cities` with an `ElasticNet`.

    Lengths such as `width` are fractions of the longer side of the cities' bounding box. The time
    grows as the square of the number of cities.

    Args:
        cities: The coordinates, shape (cities, 2), in any unit.
        steps: The number of training steps.
        key: A JAX random key or an integer seed.
        **changes: Parameters of the `ElasticNet` to override.

    Returns:
        The indices of the cities in tour order, shape (cities,).

    Raises:
        InputError: If `cities` is not a table with two columns, or an entry of `changes` is
            invalid.

    Examples:
        >>> import jaxorg as jo
        >>> tour = jo.models.elastic_tour([[0, 0], [5, 5], [5, 0], [0, 5]]).tolist()
        >>> abs(tour.index(0) - tour.index(1))
        2
    """
    cities = _normalise_cities(cities)
    sheet = _build_ring(cities)
    net = replace(ElasticNet(sheet, width=Exponential(0.2, 0.002)), changes)
    angles = 2 * np.pi * np.arange(sheet.units) / sheet.units
    circle = 0.1 * np.stack([np.cos(angles), np.sin(angles)], 1)
    result = run(net, Dataset(cities), steps=steps, key=key, state={"weights": circle})
    return extract_tour(result.state.weights, cities)


def kohonen_tour(cities: Any, *, epochs: int = 200, key: Any = 0, **changes: Any) -> np.ndarray:
    """Find a short tour of `cities` with a `Kohonen` ring.

    Args:
        cities: The coordinates, shape (cities, 2), in any unit.
        epochs: The number of training steps per city.
        key: A JAX random key or an integer seed.
        **changes: Parameters of the `Kohonen` model to override.

    Returns:
        The indices of the cities in tour order, shape (cities,).

    Raises:
        InputError: If `cities` is not a table with two columns, or an entry of `changes` is
            invalid.
    """
    cities = _normalise_cities(cities)
    sheet = _build_ring(cities)
    ring = Kohonen(sheet, Exponential(0.8, 0.1), radius=Exponential(sheet.units / 8, 0.5))
    result = run(replace(ring, changes), Dataset(cities), steps=epochs * len(cities), key=key)
    return extract_tour(result.state.weights, cities)


def extract_tour(ring: Any, cities: Any) -> Int[np.ndarray, " cities"]:
    """Return the city indices sorted by nearest unit, with ties ordered along the ring."""
    ring, units = np.asarray(ring), np.asarray(find_winners(np.asarray(ring), cities))
    tangents = np.roll(ring, -1, 0) - np.roll(ring, 1, 0)
    return np.lexsort((np.sum(np.asarray(cities) * tangents[units], 1), units))


def _build_ring(cities: np.ndarray) -> Sheet:
    return Sheet(max(3, round(UNITS_PER_CITY * len(cities))), wrap=True)


def _normalise_cities(cities: Any) -> Float[np.ndarray, "cities 2"]:
    cities = np.asarray(Dataset(cities).rows, float)
    if cities.shape[1:] != (2,):
        raise InputError(f"cities has shape {cities.shape}; each city needs two coordinates.")
    return (cities - cities.mean(0)) / (np.ptp(cities, axis=0).max() or 1)
