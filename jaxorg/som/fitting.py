"""The steps of `fit`, `partial_fit` and `search`, from an estimator's arguments to a state."""

import contextlib
import numbers
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from jaxorg.backend import select_devices, use_device
from jaxorg.engine import estimate_batch_work
from jaxorg.errors import InputError
from jaxorg.som import labels, training_config
from jaxorg.som.custom_metric import identify_metric
from jaxorg.som.inputs import read_rows
from jaxorg.som.scaling import Scaler, get_float_dtype
from jaxorg.som.schema import Schema
from jaxorg.som.state import FittedState, Progress
from jaxorg.som.training_data import TrainingData, prepare_training_data, validate_sample_weight
from jaxorg.validation import validate_integer


@contextlib.contextmanager
def load_training_data(
    estimator: Any,
    X: Any,
    y: Any,
    sample_weight: Any,
    state: FittedState | None,
    map_count: int = 1,
) -> Iterator[tuple[TrainingData, list[Any]]]:
    """Yield the validated data and the devices for `map_count` maps, with the first selected.

    An earlier `state` supplies the columns and the scaling.
    """
    settings = estimator.get_params()
    training_config.validate_settings(settings)
    rows, schema = read_rows(estimator, X, state and state.schema)
    weights = validate_sample_weight(sample_weight, len(rows))
    y = None if y is None else labels.validate_labels(y, len(rows))
    shape = state.sheet.shape if state else training_config.choose_shape(settings, rows, None)
    size = training_config.build_sheet(settings, shape).units * rows.shape[1]
    work = estimate_batch_work(size, len(rows) if settings["method"] == "batch" else 1)
    devices = select_devices(settings["device"], map_count * work)
    with use_device(devices[0]):
        scaler = state.scaler if state else Scaler.fit(rows, weights, settings, schema)
        if callable(settings["metric"]):  # an invalid function fails here, with a clear error
            identify_metric(settings["metric"], np.zeros((1, rows.shape[1]), get_float_dtype()))
        yield prepare_training_data(rows, weights, y, schema, scaler, state is None), devices


def build_untrained_state(settings: dict[str, Any], weights: Any) -> FittedState:
    """Return the state of a map that has these `weights`, and has seen no rows."""
    weights = np.array(weights, float)
    if weights.ndim != 3 or not weights.size or not np.isfinite(weights).all():
        raise InputError("The weights must be finite, of shape (rows, columns, features).")
    if settings["scaling"] or settings["categorical"] is not None:
        raise InputError(
            "A map made from weights has no data from which to take a scaling or categories."
        )
    settings, rows = settings | {"shape": weights.shape[:2]}, weights.reshape(-1, weights.shape[2])
    config, schema = (
        training_config.build_training_config(settings, rows, None),
        Schema(rows.shape[1]),
    )
    scaler = Scaler.fit(rows, None, settings, schema)
    # Set step = horizon, so that `partial_fit` uses the final radius and preserves the order.
    progress = Progress(choose_seed(settings["random_state"]), 1, 1, config.epochs)
    arrays = weights, np.zeros(weights.shape[:2]), scaler.transform(rows)
    return FittedState(settings, config.model.sheet, schema, scaler, *arrays, progress)


def choose_seed(random_state: Any) -> int:
    """Return the engine's seed for scikit-learn's `random_state`."""
    if isinstance(random_state, numbers.Integral):
        return validate_integer("random_state", random_state, 0, 2**32 - 1) % (2**31 - 2**20)
    return int(check_random_state(random_state).randint(2**30))
