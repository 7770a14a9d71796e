"""The runs in a sweep's table, read back so that `sweep` or `run` can continue them."""

import json
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from jaxorg.engine.encoding import decode_from_json, encode_as_json
from jaxorg.engine.modeling.module import flatten_with_names, iterate_fields
from jaxorg.engine.simulation.checkpoints import format_setting
from jaxorg.engine.simulation.setup import Setup
from jaxorg.errors import InputError

ATTRIBUTE = "resume"
"""The attribute of a table that holds, as JSON, what its variables and coordinates do not."""
CLOCK_COLUMNS = "final_step", "phase_start", "schedule_horizon"
"""Variables of a table with states. Unlike attributes, they stay valid under `xarray.concat`."""
MAX_STORED_ELEMENTS = 2**16
"""Swept values that are not their own labels are stored in that attribute up to this size."""


class SweptParameter(NamedTuple):
    """The values of one parameter over some dimensions of a table.

    Attributes:
        dims: The names of those dimensions.
        values: The value at each of their positions, flattened in C order.
        labels: The coordinate, flattened likewise, or None if the values are their own labels.
    """

    dims: tuple[str, ...]
    values: Any
    labels: np.ndarray | None = None

    def get_labels(self) -> np.ndarray:
        return np.asarray(self.values) if self.labels is None else self.labels


def is_instance_of(value: Any, package: str, class_name: str) -> bool:
    """Return `isinstance` for a class of a package that is slow to import, without importing it."""
    return package in sys.modules and isinstance(value, getattr(sys.modules[package], class_name))


def describe_parameters(
    setup: Setup, parameters: Mapping[str, SweptParameter]
) -> dict[str, dict[str, Any]]:
    """Return what `SavedPopulation` needs to restore each swept field of `setup`."""
    fields = {name: value for name, _, value in iterate_fields(setup)}
    descriptions = {}
    for name in filter(lambda name: name not in ("seed", "state"), parameters):
        _, values, labels = parameters[name]
        descriptions[name] = {"base": format_setting(fields.get(name))}
        if labels is not None:
            by_label = dict(zip(map(str, labels.tolist()), values, strict=True))
            descriptions[name]["values"] = encode_as_json(by_label, MAX_STORED_ELEMENTS)
    return descriptions


class SavedPopulation:
    """A table from `sweep`, or a selection from one. Its arrays have the dimensions `dims` first.

    Attributes:
        sizes: The length of each dimension that counts runs.
        coordinates: Every coordinate over those dimensions, as (dims, values).
        step, phase_start, horizon, diverged_at: The clock and the divergence of each run. The
            first two are numbers if all runs share them.
    """

    def __init__(self, table: Any) -> None:
        if not is_instance_of(table, "xarray", "Dataset"):
            raise InputError(f"resume takes the table of a sweep, not {type(table).__name__}.")
        missing = [name for name in ("diverged_at", "seed") if name not in table.variables]
        missing += [] if "settings" in table.attrs else ["its attributes"]
        if missing:
            raise InputError(
                f"The table lacks {' and '.join(missing)}. Pass the table that sweep returned, or "
                "a selection from it made with .sel or .isel."
            )
        self.table, self.sizes = table, dict(table["diverged_at"].sizes)
        self.coordinates = {
            str(name): (coordinate.dims, coordinate.to_numpy())
            for name, coordinate in table.coords.items()
            if {*coordinate.dims} <= {*self.sizes} and name != "step"
        }
        settings = json.loads(table.attrs["settings"])
        clock = dict(zip(CLOCK_COLUMNS, (settings["steps"], 0, settings["horizon"]), strict=True))
        format_2 = clock | {"state": list(table)}
        self.metadata = format_2 | json.loads(table.attrs.get(ATTRIBUTE, "{}"))
        self.diverged_at = self._read_counts("diverged_at")
        self.step, self.phase_start, horizon = map(self._read_counts, CLOCK_COLUMNS)
        if horizon.ndim:
            raise InputError(
                f"The table joins sweeps with the horizons {np.unique(horizon).tolist()}. Resume "
                "each separately, or give all sweeps the same horizon=."
            )
        self.horizon = int(horizon)

    def read_states(self, shapes: Any) -> dict[str, dict[str, np.ndarray]]:
        """Return the arrays of the "state" and of any "remainder", by the names in `shapes`."""
        names = {name: name or "state" for name in flatten_with_names(shapes)}
        stored = [name for name in self.metadata["state"] if name in self.table]
        if not {*names.values()} <= {*stored}:
            advice = "" if stored else " Pass keep_state=True to a sweep with measures or records."
            raise InputError(
                f"The table holds the state arrays {stored}, but this model needs "
                f"{list(names.values())}.{advice}"
            )
        return {
            kind: {name: self._read_finite(prefix + column) for name, column in names.items()}
            for kind, prefix in {"state": "", "remainder": "remainder."}.items()
            if all(prefix + column in self.table for column in names.values())
        }

    def read_parameters(self, setup: Setup, given: Mapping[str, Any]) -> dict[str, SweptParameter]:
        """Return the swept values that still apply to `setup`, other than those `given` again.

        Raises:
            InputError: If `setup` sets a swept parameter anew, or the table lacks its values.
        """
        fields = {name: value for name, _, value in iterate_fields(setup)}
        described = self.metadata.get("parameters") or {}
        if "parameters" not in self.metadata:
            described = {name: {} for name in self.coordinates if name in fields}
        parameters = {}
        for name, description in described.items():
            if name in given:
                continue
            owners = [other for other in parameters | dict(given) if name.startswith(f"{other}.")]
            if name in fields or owners:
                is_changed = format_setting(fields.get(name)) != description.get("base")
                if name == "stimulus" and setup.stimulus is not None and is_changed:
                    continue
                if name not in self.coordinates:
                    if is_changed or f"earlier_{name}" in self.coordinates:
                        continue
                    raise InputError(
                        f"The table was swept over {name!r} but lacks that coordinate. Select "
                        f"without drop=True or, {describe_override(name)}"
                    )
                if setup.stimulus is not None if name == "stimulus" else is_changed and description:
                    raise InputError(_describe_conflict(name))
                parameters[name] = self._read_parameter(name, description)
        return parameters

    def _read_parameter(self, name: str, description: dict[str, Any]) -> SweptParameter:
        dims, labels = self.coordinates[name]
        labels = labels.ravel()
        if "values" not in description:
            return SweptParameter(dims, labels)
        by_label = description["values"] and decode_from_json(description["values"])
        if not by_label or not {*map(str, labels.tolist())} <= by_label.keys():
            raise InputError(
                f"The table holds only labels for {name!r}, because the values are large or hold "
                f"functions. Repeat over[{name!r}] or, {describe_override(name)}"
            )
        return SweptParameter(dims, [by_label[str(label)] for label in labels.tolist()], labels)

    def _read_counts(self, name: str) -> np.ndarray:
        if name not in self.table:
            return np.asarray(self.metadata[name], np.int32)
        counts = self._read_variable(name)
        if np.isnan(counts).any():
            raise InputError(f"The table's {name} holds NaN. Select runs with .sel, not .where.")
        is_shared = name != "diverged_at" and np.ptp(counts) == 0
        return np.asarray(counts.flat[0] if is_shared else counts, np.int32)

    def _read_finite(self, name: str) -> np.ndarray:
        values = self._read_variable(name)
        if (has_diverged := self.diverged_at >= 0).any():
            values = values.copy()
            values[has_diverged] = 0
        if not np.isfinite(values).all():
            raise InputError(f"The table's {name!r} holds NaN or infinite values.")
        return values

    def _read_variable(self, name: str) -> np.ndarray:
        return self.table[name].transpose(*self.sizes, ...).to_numpy()


def describe_override(name: str) -> str:
    """Return the end of a message: how to discard the table's values of parameter `name`."""
    return (
        "to use this call's value in every run, "
        f"pass resume=table.rename({{{name!r}: 'earlier_{name}'}})."
    )


def _describe_conflict(name: str) -> str:
    keep = "no stimulus" if name == "stimulus" else "the value that the first sweep was given"
    return (
        f"Each run in the table has its own {name!r}, and this call sets it too. To keep each "
        f"run's own, pass {keep}, or repeat over[{name!r}]; {describe_override(name)}"
    )
