"""The runs of a sweep, divided by their structural values and checked before anything runs."""

import contextlib
import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from jaxorg.engine.modeling.module import get_field, replace
from jaxorg.engine.simulation.setup import Setup
from jaxorg.engine.sweeps.axes import Axes
from jaxorg.errors import InputError

Positions = tuple[np.ndarray, ...]
"""The indices of some runs along each dimension of the table."""


class Variant(NamedTuple):
    """The runs with one combination of structural values.

    Attributes:
        index: Its position among the variants.
        setup: The model and stimulus with those values.
        members: The flat indices of its runs in the table.
        earlier_run_count: The number of runs in the variants before it.
    """

    index: int  # pyright: ignore[reportIncompatibleMethodOverride]
    setup: Setup
    members: np.ndarray
    earlier_run_count: int


class Grid:
    """Every combination of positions along the dimensions of a sweep.

    Numbers are mapped over inside one compiled function. Anything else (a kernel's name, a sheet,
    a schedule, None) is structural, and gives a population of its own.
    """

    def __init__(self, setup: Setup, axes: Axes) -> None:
        self.setup, self.axes, self.shape = setup, axes, tuple(axes.sizes.values())
        self.numeric: dict[str, np.ndarray] = {}
        self.structural: list[str] = []
        # Shallow names go first: they may bring in the module that a deeper name refers to.
        for name in sorted(axes.parameters, key=lambda name: str(name).count(".")):
            if name in ("seed", "state"):
                continue
            values = axes.parameters[name].values
            if (numbers := _convert_to_numbers(setup, name, values)) is not None:
                self.numeric[name] = numbers
            else:
                self.structural.append(name)
                setup = replace(setup, {name: values[0]})
        self.structural.sort(key=list(axes.parameters).index)

    def iterate_variants(self) -> Iterator[Variant]:
        """Yield each combination of structural values, after checking its swept numbers."""
        codes = np.zeros((1,) * len(self.shape), np.int64)
        for name in self.structural:
            own_codes = self._encode_values(name)[self.get_indices(name, self._get_mesh())]
            combined = codes * (own_codes.max() + 1) + own_codes
            codes = np.unique(combined, return_inverse=True)[1].reshape(combined.shape)
        if self.structural:
            codes = np.broadcast_to(codes, self.shape).ravel()
            members, ends = np.argsort(codes, stable=True), np.bincount(codes).cumsum()
        else:
            members, ends = np.arange(math.prod(self.shape)), [math.prod(self.shape)]
        for index, (start, end) in enumerate(itertools.pairwise([0, *ends])):
            first = np.unravel_index(members[start], self.shape)
            values = {
                name: self.axes.parameters[name].values[self.get_indices(name, first)]
                for name in self.structural
            }
            variant = Variant(index, replace(self.setup, values), members[start:end], int(start))
            self._validate_numbers(variant)
            yield variant

    def get_indices(self, name: str, positions: Any) -> Any:
        """Return the index of the parameter's value at each of `positions`."""
        by_dim, dims = (
            dict(zip(self.axes.sizes, positions, strict=True)),
            self.axes.parameters[name].dims,
        )
        indices = np.zeros(() if dims else np.shape(positions[0]), int)
        for dim in dims:
            indices = indices * self.axes.sizes[dim] + by_dim[dim]
        return indices

    def get_values(self, name: str, positions: Positions) -> np.ndarray:
        """Return the values at `positions` of a parameter that holds an array."""
        values: Any = self.numeric.get(name, self.axes.parameters[name].values)
        return values[self.get_indices(name, positions)]

    def get_numbers(self, positions: Positions) -> dict[str, np.ndarray]:
        """Return the swept numbers of the runs at `positions`."""
        return {name: self.get_values(name, positions) for name in self.numeric}

    def _get_mesh(self) -> Positions:
        return tuple(np.indices(self.shape, sparse=True))

    def _encode_values(self, name: str) -> np.ndarray:
        """Return a number for each value. In a column of samples, equal values get the same."""
        dims, values, _ = self.axes.parameters[name]
        if dims == (name,):
            return np.arange(len(values))
        keys = [repr(v) if np.isscalar(v) or type(v) is tuple else id(v) for v in list(values)]
        numbers: dict[Any, int] = {}
        return np.array([numbers.setdefault(key, len(numbers)) for key in keys])

    def _validate_numbers(self, variant: Variant) -> None:
        """Ranges are intervals, so scalars need checking only at the corners of their box."""
        extremes = [
            [values.min(), values.max()] if values.ndim == 1 else values
            for values in self.numeric.values()
        ]
        is_paired = any(p.dims != (name,) for name, p in self.axes.parameters.items())
        corner_count = math.prod(map(len, extremes))
        if not is_paired or corner_count < len(variant.members):
            # Paired values need not reach a corner, so there a failure decides nothing.
            with contextlib.suppress(*[InputError] * is_paired):
                for corner in itertools.product(*extremes):
                    replace(variant.setup, dict(zip(self.numeric, corner, strict=True)))
                return
        positions = np.unravel_index(variant.members, self.shape)
        indices = [self.get_indices(name, positions) for name in self.numeric]
        for row in np.unique(indices, axis=1).T if indices else ():
            numbers = zip(self.numeric.items(), row, strict=True)
            replace(variant.setup, {name: values[index] for (name, values), index in numbers})


def _convert_to_numbers(setup: Setup, name: str, values: Any) -> np.ndarray | None:
    if "range" not in get_field(setup, name)[0].metadata:
        return None
    try:
        return np.asarray(values).astype(np.float64, casting="safe")
    except (TypeError, ValueError):
        return None
