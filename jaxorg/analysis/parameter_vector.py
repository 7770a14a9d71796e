"""Named parameters of a model and its stimulus, as one vector."""

import dataclasses
from collections.abc import Iterable
from typing import Any

import numpy as np

from jaxorg.engine import Exponential, Range, Schedule, Setup, get_field, iterate_fields, replace
from jaxorg.errors import InputError


class ParameterVector:
    """The entries of the named parameters, in order."""

    def __init__(self, setup: Setup, names: str | Iterable[str]) -> None:
        self.setup = setup
        self.values = {
            name: _get_parameter_value(setup, name)
            for name in ([names] if isinstance(names, str) else names)
        }
        if not self.values:
            raise InputError("The list of parameter names is empty; give at least one.")
        self.vector = np.concatenate([value.ravel() for value in self.values.values()])
        self.labels = list_labels(self.values)

    def split_vector(self, vector: Any) -> dict[str, Any]:
        """Split `vector` into the parameters' values, by name."""
        ends = np.cumsum([value.size for value in self.values.values()])
        pieces = zip(self.values.items(), ends, strict=True)
        return {n: vector[end - v.size : end].reshape(v.shape) for (n, v), end in pieces}

    def build_setup(self, vector: Any) -> Setup:
        """Return the setup with its parameters replaced by `vector`."""
        return replace(self.setup, self.split_vector(vector))

    def get_range(self, name: str) -> Range:
        """Return a parameter's range. A schedule's values have that of the scheduled parameter."""
        owner, _, last = name.rpartition(".")
        field, schedule = get_field(self.setup, owner or name)
        if not isinstance(schedule, Schedule) or last == "times":
            return get_field(self.setup, name)[0].metadata["range"]
        valid_range = field.metadata["range"]
        if isinstance(schedule, Exponential) or getattr(schedule, "between", "") == "exponential":
            bound = (
                {"low": max(valid_range.low, 0)}
                if self.values[name].min() > 0
                else {"high": min(valid_range.high, 0)}
            )
            return dataclasses.replace(valid_range, **bound)
        return valid_range


def list_labels(arrays: dict[str, Any]) -> list[str]:
    """Return a label for each entry, such as `rate` or `variances[0]`."""
    return [
        f"{name}[{', '.join(map(str, index))}]" if index else name
        for name, array in arrays.items()
        for index in np.ndindex(array.shape)
    ]


def _get_parameter_value(setup: Setup, name: str) -> np.ndarray:
    field, value = get_field(setup, name)
    if isinstance(value, Schedule):
        schedule_parameters = [
            f"{name}.{path}" for path, f, _ in iterate_fields(value) if "range" in f.metadata
        ]
        raise InputError(f"{name} follows a schedule; name {' or '.join(schedule_parameters)}.")
    if "range" not in field.metadata or value is None:
        raise InputError(f"{name} is {value!r}, a structural choice that cannot vary smoothly.")
    return np.asarray(value, float)
