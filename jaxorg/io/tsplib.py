"""Travelling-salesman problems and tours in the format of TSPLIB (Reinelt 1991)."""

import dataclasses
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from jaxorg.errors import InputError

__all__ = ["Problem", "read_problem", "read_tour"]

MAX_FILE_BYTES = 2**24
"""16 MiB: ten times the library's largest problem with coordinates."""

RULES = ("EUC_2D", "CEIL_2D", "MAN_2D", "MAX_2D", "ATT", "GEO")


@dataclasses.dataclass(frozen=True)
class Problem:
    """Cities, counted from 0, and the rule that gives their distances. None means unrounded.

    Attributes:
        name: The name in the file.
        coordinates: An array of shape (cities, 2).
        rule: The file's EDGE_WEIGHT_TYPE.
    """

    name: str
    coordinates: Float[np.ndarray, "cities 2"]
    rule: str | None = None

    @property
    def plane(self) -> Float[np.ndarray, "cities 2"]:
        """The cities on a flat map. Places on the globe are seen from above their middle."""
        if self.rule != "GEO":
            return self.coordinates
        latitude, longitude = _convert_to_radians(self.coordinates).T
        longitude = np.angle(np.exp(1j * longitude) * np.exp(-1j * longitude).mean())
        return np.degrees(np.stack([longitude * np.cos(latitude.mean()), latitude], 1))

    def distance(self, first: Any, second: Any) -> np.ndarray:
        """Between cities given by number, rounded as TSPLIB prescribes."""
        a, b = self.coordinates[first], self.coordinates[second]
        difference = abs(a - b)
        straight = np.sqrt(np.sum(difference**2, -1))
        match self.rule:
            case None:
                return straight
            case "GEO":
                return _compute_geodesic_distances(_convert_to_radians(a), _convert_to_radians(b))
            case "ATT":
                return np.ceil(np.sqrt(np.sum(difference**2, -1) / 10))
            case "CEIL_2D":
                return np.ceil(straight)
        exact = {"EUC_2D": straight, "MAN_2D": difference.sum(-1), "MAX_2D": difference.max(-1)}[
            self.rule
        ]
        return np.floor(exact + 0.5)

    def length(self, tour: Any) -> float:
        """The length of a round trip that visits each city once."""
        tour = np.asarray(tour)
        if not np.array_equal(np.sort(tour), np.arange(len(self.coordinates))):
            raise InputError(
                f"The tour does not visit each of the {len(self.coordinates)} cities of "
                f"{self.name} once: it has {tour.size} stops."
            )
        return float(self.distance(tour, np.roll(tour, 1)).sum())


def read_problem(path: str | PathLike) -> Problem:
    """A symmetric problem with coordinates, from a `.tsp` file of at most `MAX_FILE_BYTES`.

    Args:
        path: The file to read.

    Returns:
        A `Problem`.

    Raises:
        InputError: If the file is malformed or has no coordinates.
    """
    header, sections = _read_sections(path, "TSP")
    rule = header.get("EDGE_WEIGHT_TYPE", "").upper() or "missing"
    if rule == "EXPLICIT":
        raise InputError(
            f"{path} gives its distances as a table, not by coordinates. A ring of units needs "
            "the cities' coordinates."
        )
    if rule not in RULES:
        raise InputError(f"{path}: EDGE_WEIGHT_TYPE is {rule}; use one of {', '.join(RULES)}.")
    lines = _get_section(path, sections, "NODE_COORD_SECTION")
    for line, numbers in lines:
        if len(numbers) != 3:
            raise InputError(f"{path}, line {line}: a city needs a number and two coordinates.")
    table = np.array([numbers for _, numbers in lines])
    order = np.argsort(_validate_city_numbers(path, header, table[:, 0]))
    return Problem(header.get("NAME") or Path(path).stem, table[order, 1:], rule)


def read_tour(path: str | PathLike) -> Int[np.ndarray, " cities"]:
    """The first tour of a `.tour` file, with cities counted from 0.

    Args:
        path: The file to read.

    Returns:
        City indices; shape (cities,).

    Raises:
        InputError: If the file is missing or malformed.
    """
    header, sections = _read_sections(path, "TOUR")
    stops = [
        stop for _, numbers in _get_section(path, sections, "TOUR_SECTION") for stop in numbers
    ]
    return _validate_city_numbers(path, header, np.array(stops[: [*stops, -1].index(-1)]))


_Lines = list[tuple[int, list[float]]]


def _read_sections(path: str | PathLike, kind: str) -> tuple[dict[str, str], dict[str, _Lines]]:
    with Path(path).open("rb") as file:
        content = file.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise InputError(
            f"{path} is over the limit of {MAX_FILE_BYTES >> 20} MiB for a TSPLIB file."
        )
    if b"\0" in content:
        raise InputError(f"{path} is not plain text. Unpack it, or save it as UTF-8.")
    header, sections, lines = {}, {}, None
    for number, line in enumerate(content.decode("utf-8-sig", "replace").splitlines(), 1):
        word, colon, value = (part.strip() for part in line.partition(":"))
        if word.upper() == "EOF":
            break
        if word.upper().endswith("_SECTION"):
            lines = sections.setdefault(word.upper(), [])
        elif colon:
            header[word.upper()] = value
        elif word:
            try:
                numbers = [float(text) for text in word.split()]
            except ValueError:
                numbers = [np.nan]
            if lines is None or not all(abs(n) < 1e15 for n in numbers):
                expected = "'KEY: value'" if lines is None else "numbers below 10¹⁵"
                raise InputError(
                    f"{path}, line {number}: TSPLIB has {expected}, not {word[:40]!r}."
                )
            lines.append((number, numbers))
    given_kind = (header.get("TYPE") or kind).split()[0].upper()
    if given_kind != kind:
        raise InputError(f"{path} is of TYPE {given_kind}, but a {kind} file is needed.")
    return header, sections


def _get_section(path: str | PathLike, sections: dict[str, _Lines], name: str) -> _Lines:
    if not sections.get(name):
        raise InputError(f"{path} lists no cities: its {name} is missing or empty.")
    return sections[name]


def _validate_city_numbers(
    path: str | PathLike, header: dict[str, str], numbers: np.ndarray
) -> np.ndarray:
    stated = header.get("DIMENSION", str(len(numbers)))
    if stated.lstrip("0") != str(len(numbers)):
        raise InputError(f"{path} lists {len(numbers)} cities, but its DIMENSION is {stated}.")
    absent = np.setdiff1d(np.arange(1, len(numbers) + 1), numbers)
    if absent.size:
        raise InputError(f"{path} lacks city {absent[0]}: number each once, counting from 1.")
    return numbers.astype(int) - 1


def _convert_to_radians(degrees_and_minutes: np.ndarray) -> np.ndarray:
    """38.24 stands for 38° 24′. The published lengths depend on this short value of π."""
    minutes, degrees = np.modf(degrees_and_minutes)
    return 3.141592 * (degrees + 5 * minutes / 3) / 180


def _compute_geodesic_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    east = np.cos(a[..., 1] - b[..., 1])
    cosine = (1 + east) * np.cos(a[..., 0] - b[..., 0]) - (1 - east) * np.cos(a[..., 0] + b[..., 0])
    return np.floor(6378.388 * np.arccos(np.clip(cosine / 2, -1, 1)) + 1)
