"""The dimensions of a sweep, from its `over`, its `seeds` and the table that it resumes."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from jaxorg.engine.modeling.module import iterate_fields
from jaxorg.engine.simulation.saved_population import (
    SavedPopulation,
    SweptParameter,
    describe_override,
    is_instance_of,
)
from jaxorg.engine.simulation.setup import Setup
from jaxorg.errors import InputError
from jaxorg.validation import MAX_SEED, validate_integer

PADDING_DIMENSION = "_member"
"""A dimension of length 1, for a sweep that resumes one run and would otherwise have none."""


@dataclasses.dataclass
class Axes:
    """The dimensions of a sweep, and what varies along them.

    Attributes:
        sizes: The length of each dimension, in the table's order.
        parameters: The swept values by parameter name, `seed` included.
        labels: The coordinates that set no parameter, as (dims, values).
    """

    sizes: dict[str, int] = dataclasses.field(default_factory=dict)
    parameters: dict[str, SweptParameter] = dataclasses.field(default_factory=dict)
    labels: dict[str, tuple[tuple[str, ...], np.ndarray]] = dataclasses.field(default_factory=dict)

    def get_coordinates(self) -> dict[str, Any]:
        """Return every coordinate of the table, as (dims, values)."""
        return self.labels | {
            name: (p.dims, p.get_labels().reshape([self.sizes[dim] for dim in p.dims]))
            for name, p in self.parameters.items()
        }

    def add_parameter(self, name: str, parameter: SweptParameter, shape: tuple[int, ...]) -> None:
        """Add a parameter. One that the resumed table has must have the table's labels."""
        if name in self.labels:
            parameter = self._match_saved_labels(name, parameter)
            del self.labels[name]
        else:
            for dim, size in zip(parameter.dims, shape, strict=True):
                if self.sizes.setdefault(dim, size) != size:
                    raise InputError(
                        f"over[{name!r}] has {size} values along {dim!r}, but that dimension has "
                        f"{self.sizes[dim]}. Values that share a dimension are paired."
                    )
        self.parameters[name] = parameter

    def add_label(self, name: str, dims: tuple[str, ...], values: np.ndarray) -> None:
        """Add a coordinate of a DataArray, which must agree with any of the same name."""
        known = self.get_coordinates().get(name)
        if known is None:
            self.labels[name] = dims, values
        elif name in dims and name not in self.parameters and not np.array_equal(known[1], values):
            raise InputError(
                f"Values along {name!r} are paired, but their labels differ. To cross them, rename "
                f"one dimension, as in resume=table.rename({name}='earlier_{name}')."
            )

    def _match_saved_labels(self, name: str, given: SweptParameter) -> SweptParameter:
        """Return the `given` values at the positions that their labels have in the table."""
        dims, labels = self.labels[name]
        indices = {label: index for index, label in enumerate(given.get_labels().tolist())}
        if indices.keys() != {*labels.ravel().tolist()}:
            raise InputError(
                f"The resumed table has a coordinate {name!r}, and over[{name!r}] has other "
                f"values. Select those runs with .sel or, {describe_override(name)}"
            )
        values = [given.values[indices[label]] for label in labels.ravel().tolist()]
        return SweptParameter(dims, values, None if given.labels is None else labels.ravel())


def build_axes(setup: Setup, over: Any, seeds: Any, saved: SavedPopulation | None) -> Axes:
    """Return the dimensions of a sweep: the resumed ones, those of `over`, and then `seed`."""
    over, axes = _convert_to_mapping(over), Axes()
    if saved is not None:
        axes = Axes(dict(saved.sizes), {}, dict(saved.coordinates))
        for name, parameter in saved.read_parameters(setup, over).items():
            axes.parameters[name] = parameter
            del axes.labels[name]
    ranks = {name: np.ndim(v) for name, _, v in iterate_fields(setup) if hasattr(v, "ndim")}
    for name, values in over.items():
        if name == "state" and name in axes.labels:
            continue  # the resumed runs have left their initial states behind
        if is_instance_of(values, "xarray", "DataArray"):
            _add_data_array(axes, name, values, ranks.get(name))
        else:
            parameter = _read_list(name, values)
            axes.add_parameter(name, parameter, (len(parameter.values),))
    _add_seeds(axes, seeds)
    if "seed" in axes.sizes:
        axes.sizes["seed"] = axes.sizes.pop("seed")
    axes.sizes = axes.sizes or {PADDING_DIMENSION: 1}
    if "step" in axes.sizes or "step" in axes.labels:
        raise InputError("over has a dimension or coordinate 'step', which records use. Rename it.")
    return axes


def validate_seeds(seeds: int | Iterable[int]) -> np.ndarray:
    """0, 1, … up to a number of seeds, or the seeds listed."""
    if not isinstance(seeds, Iterable):
        return np.arange(validate_integer("seeds", seeds, high=10**8), dtype=np.int32)
    listed = np.asarray(seeds if hasattr(seeds, "shape") else list(seeds))
    if listed.ndim != 1 or not listed.size:
        raise InputError("seeds must be a count, or a list of at least one seed.")
    for extreme in (listed.min(), listed.max()):
        validate_integer("A seed", extreme, 0, MAX_SEED)
    return listed.astype(np.int32 if listed.max() < 2**31 else np.uint32)


def _add_seeds(axes: Axes, seeds: Any) -> None:
    if "seed" in axes.parameters and seeds is not None:
        raise InputError("over already holds the seeds; omit seeds.")
    if "seed" in axes.parameters:
        dims, values, _ = axes.parameters["seed"]
    elif "seed" in axes.labels:
        dims, values = axes.labels.pop("seed")
        if seeds is not None and not np.array_equal(validate_seeds(seeds), values.ravel()):
            raise InputError(
                "The resumed table or a DataArray in over has other seeds than `seeds`. Omit it, "
                "or select from the table with .sel(seed=…)."
            )
    else:
        dims, values = (
            ("seed",),
            validate_seeds(axes.sizes.get("seed", 1) if seeds is None else seeds),
        )
        axes.add_parameter("seed", SweptParameter(dims, values), values.shape)
    axes.parameters["seed"] = SweptParameter(dims, validate_seeds(np.ravel(values)))


def _convert_to_mapping(over: Any) -> Mapping[str, Any]:
    if is_instance_of(over, "pandas", "DataFrame"):
        import xarray as xr

        if over.empty or not over.columns.is_unique:
            raise InputError("over must have at least one row, and one column for each parameter.")
        is_index_kept = over.index.is_unique and over.index.nlevels == 1
        samples = {"sample": over.index.to_numpy() if is_index_kept else np.arange(len(over))}
        return {name: xr.DataArray(over[name].to_numpy(), samples) for name in over}
    if over is not None and not isinstance(over, Mapping):
        raise InputError("over must map parameter names to their values, or be a DataFrame.")
    return {} if over is None else over


def _add_data_array(axes: Axes, name: str, array: Any, value_rank: int | None) -> None:
    """Add a DataArray. Its last `value_rank` dimensions are those of one value."""
    dims = tuple(array.dims[: 1 if name == "state" else max(1, array.ndim - (value_rank or 0))])
    if not array.ndim or not array.size:
        raise InputError(f"over[{name!r}] must be a list of values, not of shape {array.shape}.")
    values = array.to_numpy().reshape(-1, *array.shape[len(dims) :])
    _, values, labels = _read_list(name, values.tolist() if values.dtype == object else values)
    axes.add_parameter(name, SweptParameter(dims, values, labels), array.shape[: len(dims)])
    for label, coordinate in array.coords.items():
        if coordinate.dims and {*coordinate.dims} <= {*dims} and label != name:
            axes.add_label(label, coordinate.dims, coordinate.to_numpy())


def _read_list(name: str, values: Any) -> SweptParameter:
    labels = None
    if isinstance(values, Mapping):
        labels, values = np.asarray([*map(str, values)]), list(values.values())
    elif hasattr(values, "__array__"):
        values = np.asarray(values)
    elif isinstance(values, Iterable) and not isinstance(values, str):
        values = list(values)
    if not isinstance(values, list | np.ndarray) or getattr(values, "ndim", 1) == 0:
        raise InputError(f"over[{name!r}] must be a list of values, not {values!r}.")
    if len(values) == 0:
        raise InputError(f"over[{name!r}] is empty.")
    return SweptParameter((name,), values, _make_labels(name, values) if labels is None else labels)


def _make_labels(name: str, values: Any) -> np.ndarray | None:
    """Return None if each value is its own label, or else distinct descriptions or indices."""
    if isinstance(values, np.ndarray) and values.dtype != object:
        return None if values.ndim == 1 else np.arange(len(values))
    if all(map(np.isscalar, values)) and len({isinstance(value, str) for value in values}) == 1:
        return None
    if name == "state" or any(map(callable, values)):
        return np.arange(len(values))
    descriptions = [str(value) for value in values]
    are_distinct = len(set(descriptions)) == len({*map(id, values)})
    return np.asarray(descriptions) if are_distinct else np.arange(len(values))
