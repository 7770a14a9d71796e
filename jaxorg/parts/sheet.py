"""Lattices of units: chains, rings, planes, cylinders and tori."""

import math
from typing import Any, Literal

import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int

from jaxorg.engine import Module, static
from jaxorg.errors import InputError
from jaxorg.validation import validate_integer

MAX_UNITS = 2**24
"""Winners are found as float32 indices, which are exact up to this value."""


def _convert_to_tuple(value: Any) -> tuple:
    return tuple(np.atleast_1d(np.asarray(value)).tolist())


class Sheet(Module):
    """Units one lattice step apart, numbered in row-major order.

    Args:
        shape: `(units,)` for a chain, `(rows, columns)` for a sheet.
        lattice: "rectangular" or "hexagonal", on which odd rows are offset half a step to the
            right.
        wrap: Whether the boundary is periodic, for all axes or for each: `(False, True)` is a
            cylinder.

    Raises:
        InputError: If a side is not a positive integer, there are more than 2²⁴ units, `wrap` does
            not match the axes, or a hexagonal sheet is not two-dimensional or wraps an odd number
            of rows.
    """

    shape: Any = static(converter=_convert_to_tuple)
    lattice: Literal["rectangular", "hexagonal"] = static("rectangular")
    wrap: Any = static(False, converter=_convert_to_tuple)

    def validate(self) -> None:
        """Check that `shape`, `lattice` and `wrap` are valid and consistent."""
        if not self.shape:
            raise InputError("Sheet.shape is empty; give (units,) or (rows, columns).")
        for side in self.shape:
            validate_integer("Each side of Sheet.shape", side)
        validate_integer("The number of units", self.units, high=MAX_UNITS)
        if len(self.wrap) not in (1, len(self.shape)) or not set(self.wrap) <= {True, False}:
            raise InputError(f"Sheet.wrap is {self.wrap}; give True, False, or one for each axis.")
        if self.hexagonal and len(self.shape) != 2:
            raise InputError(f"A hexagonal sheet has rows and columns, not shape {self.shape}.")
        if self.hexagonal and self.wrapped[0] and self.shape[0] % 2:
            raise InputError(
                f"A hexagonal torus needs an even number of rows, not {self.shape[0]}."
            )

    @property
    def units(self) -> int:
        """The number of units."""
        return math.prod(self.shape)

    @property
    def hexagonal(self) -> bool:
        """Whether the lattice is hexagonal."""
        return self.lattice == "hexagonal"

    @property
    def wrapped(self) -> tuple[bool, ...]:
        """For each axis, whether it is periodic."""
        return self.wrap * (len(self.shape) // len(self.wrap))

    @property
    def positions(self) -> Float[np.ndarray, "units axes"]:
        """Each unit's coordinates in lattice steps, row coordinate first."""
        steps = np.stack(self._compute_coordinates(np.arange(self.units)), -1)
        return steps * np.sqrt(self.squared_spacing)

    @property
    def squared_spacing(self) -> tuple[float, ...]:
        """The squared distance between consecutive layers of units, along each axis."""
        return (0.75, 1.0) if self.hexagonal else (1.0,) * len(self.shape)

    def compute_squared_axis_distance(self, axis: int, difference: Any) -> Any:
        """Return the squared distance along `axis` for an index `difference`, with wrapping."""
        distance = abs(difference)
        if self.wrapped[axis]:
            half = self.shape[axis] / 2
            distance = half - abs(half - distance)
        return self.squared_spacing[axis] * distance**2

    def compute_squared_distance(self, first: Int[Any, "..."], second: Int[Any, "..."]) -> Any:
        """Return the squared distance between flat indices; exact, as a box kernel requires."""
        pairs = zip(
            self._compute_coordinates(first), self._compute_coordinates(second), strict=True
        )
        return sum(
            self.compute_squared_axis_distance(axis, a - b) for axis, (a, b) in enumerate(pairs)
        )

    def compute_squared_distances_from(self, unit: Int[ArrayLike, ""]) -> Float[Array, " units"]:
        """Return the squared distance from `unit` to every unit."""
        return self.compute_squared_distance(np.arange(self.units), unit)

    def edges(self, diagonal: bool = False) -> Int[np.ndarray, "edges 2"]:
        """Return each pair of units one step apart, once; with `diagonal`, diagonal pairs too."""
        indices = np.indices(self.shape).reshape(len(self.shape), -1, 1)
        offsets = np.indices((3,) * len(self.shape)).reshape(len(self.shape), 1, -1) - 1
        modes: Any = tuple("wrap" if is_periodic else "clip" for is_periodic in self.wrapped)
        neighbours = np.ravel_multi_index(tuple(indices + offsets), self.shape, mode=modes)
        pairs = np.stack(np.broadcast_arrays(np.arange(self.units)[:, None], neighbours), -1)
        pairs = np.unique(pairs[pairs[..., 0] < pairs[..., 1]], axis=0)
        return pairs[self.are_neighbours(pairs[:, 0], pairs[:, 1], diagonal)]

    def are_neighbours(self, first: Any, second: Any, diagonal: bool = False) -> Any:
        """Return whether units are at most 1 step apart; with `diagonal`, at most √2 steps."""
        return self.compute_squared_distance(first, second) <= (2 if diagonal else 1)

    def _compute_coordinates(self, unit: Any) -> list[Any]:
        indices = []
        for side in self.shape[:0:-1]:
            unit, index = unit // side, unit % side
            indices.insert(0, index)
        coordinates = [1.0 * index for index in (unit, *indices)]
        if self.hexagonal:
            coordinates[1] = coordinates[1] + 0.5 * (unit % 2)
        return coordinates
