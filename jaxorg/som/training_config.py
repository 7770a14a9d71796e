"""From the estimator's settings to a model on the engine."""

import dataclasses
import math
from typing import Any

import numpy as np

from jaxorg.engine import Exponential, Piecewise, resolve
from jaxorg.errors import InputError
from jaxorg.models import BatchKohonen, Kohonen
from jaxorg.parts import Sheet
from jaxorg.som.clusters import validate_cluster_settings
from jaxorg.som.custom_metric import format_metric
from jaxorg.som.scaling import Scaler
from jaxorg.som.state import FittedState
from jaxorg.som.training_data import TrainingData, deduplicate_rows
from jaxorg.stimuli import Dataset
from jaxorg.validation import validate_integer

MAX_SIDE, MAX_UNITS, MAX_WEIGHTS = 10_000, 2**20, 2**28
MAX_START_ROWS, MAX_START_SIZE = 2**16, 2**24
"""The rows and elements of the sample from which the initial weights are drawn."""
WRAPS = {"plane": False, "cylinder": (False, True), "torus": True}
OPTIONS = {
    "method": ("batch", "online"),
    "topology": tuple(WRAPS),
    "scaling": (None, "standard", "range"),
    "shuffle": (True, False),
}


@dataclasses.dataclass(frozen=True)
class TrainingConfig:
    """The model, the epochs that its schedules span, any initial weights, and the rows' order.

    `max_stage_epochs` limits one call of the engine, which compiles for each number of epochs.
    """

    model: Any
    epochs: int
    initial_weights: np.ndarray | None
    shuffle: bool
    max_stage_epochs: int = 2**31

    @property
    def is_batch(self) -> bool:
        return isinstance(self.model, BatchKohonen)

    @property
    def is_random(self) -> bool:
        """Whether the seed has any effect."""
        is_drawn = self.initial_weights is None and self.model.start != "principal"
        return is_drawn or (self.shuffle and not self.is_batch)

    def build_stimulus(self, data: TrainingData) -> Dataset:
        return data.build_stimulus(self.is_batch, self.shuffle)

    def count_epoch_steps(self, row_count: int) -> int:
        return 1 if self.is_batch else row_count

    def count_steps(self, row_count: int) -> int:
        return self.epochs * self.count_epoch_steps(row_count)

    def scale_initial_weights(self, scaler: Scaler) -> np.ndarray | None:
        if self.initial_weights is None:
            return None
        scaled = scaler.transform(self.initial_weights.reshape(self.model.sheet.units, -1))
        return scaled.reshape(*self.model.sheet.shape, -1)


def validate_settings(settings: dict[str, Any]) -> None:
    """Refuse a setting that is unknown, or that the method would ignore."""
    for name, options in OPTIONS.items():
        if (
            not (settings[name] is None or np.isscalar(settings[name]))
            or settings[name] not in options
        ):
            listed = ", ".join(map(repr, options))
            raise InputError(f"{name} is {settings[name]!r}; it must be one of {listed}.")
    validate_cluster_settings(settings)
    if settings["method"] == "batch" and (settings["rate"] is not None or not settings["shuffle"]):
        name = "rate" if settings["shuffle"] else "shuffle"
        raise InputError(
            f"Batch training has no use for {name}. Leave it out, or set method='online'."
        )


def build_sheet(settings: dict[str, Any], shape: Any) -> Sheet:
    if np.shape(shape) != (2,):
        raise InputError(f"shape is {shape!r}; it must be (rows, columns).")
    sheet = Sheet(shape, settings["lattice"], WRAPS[settings["topology"]])
    validate_integer("The number of units", sheet.units, high=MAX_UNITS)
    validate_integer("The longer side of `shape`", max(sheet.shape), high=MAX_SIDE)
    return sheet


def choose_side(row_count: int) -> int:
    """Return the side of a square of about 5√n units for n rows, which is at most 50."""
    return min(50, math.ceil((5 * row_count**0.5) ** 0.5))


def choose_shape(settings: dict[str, Any], rows: Any, weights: Any) -> Any:
    """Return the shape that the settings give, or else the default for these rows."""
    if settings["shape"] is not None:
        return settings["shape"]
    if np.ndim(settings["init"]) == 3:
        return np.shape(settings["init"])[:2]
    rows, weights = deduplicate_rows(rows, weights)
    side = choose_side(len(rows) if weights is None else int(np.count_nonzero(weights)))
    needs_even_rows = (settings["lattice"], settings["topology"]) == ("hexagonal", "torus")
    return side + (needs_even_rows and side % 2), side


def build_training_config(settings: dict[str, Any], rows: Any, weights: Any) -> TrainingConfig:
    """Return the model that the estimator's settings describe, for these weighted rows."""
    validate_settings(settings)
    sheet = build_sheet(settings, choose_shape(settings, rows, weights))
    (row_count, feature_count), init = rows.shape, settings["init"]
    validate_integer("The number of weights", sheet.units * feature_count, high=MAX_WEIGHTS)
    is_batch, epochs = settings["method"] == "batch", settings["epochs"]
    if epochs is None:
        epochs = 30 if is_batch else math.ceil(500 * sheet.units / row_count)
    epochs = validate_integer("epochs", epochs, low=0)

    initial_weights = None
    if init is not None and not isinstance(init, str):
        initial_weights, expected = np.array(init, float), (*sheet.shape, feature_count)
        if initial_weights.shape not in (expected, (sheet.units, feature_count)):
            raise InputError(f"init has shape {initial_weights.shape}, but the map {expected}.")
    longest, radius = max(sheet.shape), settings["radius"]
    if radius is None:
        # A wrapped sheet is half as wide, and a box must reach a neighbour to order anything.
        widest = longest / (2 if settings["topology"] != "torus" else 4)
        is_box = settings["kernel"] == "box"
        radius = (max(widest, 1), 1) if is_box else (widest, min(0.8, longest / 6))
    parameters = {
        "kernel": settings["kernel"],
        "metric": settings["metric"],
        "start": init if isinstance(init, str) else "principal",
        "start_rows": min(MAX_START_ROWS, max(16, MAX_START_SIZE // feature_count)),
        "radius": _build_schedule("radius", radius, epochs if is_batch else None),
    }
    if is_batch:
        model = BatchKohonen(sheet, **parameters)
    else:
        rate = (0.5, 0.01) if settings["rate"] is None else settings["rate"]
        model = Kohonen(sheet, rate=_build_schedule("rate", rate, None), **parameters)
    return TrainingConfig(model, epochs, initial_weights, settings["shuffle"])


def describe_settings(state: FittedState) -> dict[str, str]:
    """Return the settings of a fitted map in words."""
    settings = state.settings | {"shape": state.sheet.shape, "epochs": state.progress.epochs}
    config = build_training_config(settings, state.weights[0], None)

    factors = state.schema.expand_feature_weights(settings["feature_weights"])
    feature_weights = ", ".join(
        dict.fromkeys(
            f"{state.schema.describe_feature(int(index))} ×{factors[index]:g}"
            for index in np.flatnonzero(factors != 1)
        )
    )

    def format_schedule(value: Any) -> str:
        first, last = (f"{float(resolve(value, progress)):.3g}" for progress in (0.0, 1.0))
        return first if first == last else f"{first} to {last}"

    return {
        "shape": "×".join(map(str, state.sheet.shape)),
        **{n: str(settings[n]) for n in ("lattice", "topology", "method", "epochs", "kernel")},
        "radius": format_schedule(config.model.radius),
        **({} if config.is_batch else {"rate": format_schedule(config.model.rate)}),
        "metric": format_metric(state.metric),
        "scaling": settings["scaling"] or "none",
        **({"feature weights": feature_weights} if feature_weights else {}),
        "start": "given" if np.ndim(settings["init"]) else config.model.start,
        "seed": str(state.progress.seed) if config.is_random else "none needed",
    }


def _build_schedule(name: str, value: Any, batch_epochs: int | None) -> Any:
    """A pair falls by equal factors. In batch, the last epoch uses its second value."""
    if not isinstance(value, tuple | list):
        return value
    if len(value) != 2 or not all(
        isinstance(v, int | float | np.number) and 0 < v < np.inf for v in value
    ):
        raise InputError(
            f"{name} is {value!r}; give a number, a pair of positive numbers (first, last), or a "
            "schedule such as jo.Linear(3, 0)."
        )
    if batch_epochs is None:
        return Exponential(*value)
    if batch_epochs <= 1:
        return value[1]
    return Piecewise([0, 1 - 1 / batch_epochs], value, "exponential")
