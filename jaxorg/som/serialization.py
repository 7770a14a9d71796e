"""A fitted state, to the form in which it is saved and back."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from jaxorg.engine import load_file
from jaxorg.errors import InputError
from jaxorg.files import PathLike
from jaxorg.som import exchange, labels
from jaxorg.som.clusters import find_clusters, find_modes
from jaxorg.som.custom_metric import compute_reference_distances, format_metric
from jaxorg.som.learning_curve import LearningCurve
from jaxorg.som.residuals import Residuals
from jaxorg.som.saved import SavedSOM
from jaxorg.som.scaling import Scaler
from jaxorg.som.schema import Schema
from jaxorg.som.state import FittedState, Progress
from jaxorg.som.training_config import build_sheet

FORMAT_3_SETTINGS = dict.fromkeys(
    ["categorical", "feature_weights", "n_clusters", "min_cluster_size"]
)


def serialize_state(state: FittedState) -> SavedSOM:
    schema, has_rows, is_custom = state.schema, state.hits.any(), callable(state.metric)
    points = state.learning_curve.get_points()
    return SavedSOM(
        settings=_serialize_settings(state),
        weights=state.weights,
        offset=state.scaler.offset,
        scale=state.scaler.scale,
        unit=state.scaler.unit,
        hits=state.hits,
        clusters=find_clusters(state) if has_rows else np.zeros(state.sheet.shape, int),
        feature_names=schema.column_labels and labels.convert_for_json(schema.column_labels),
        labels=None if state.labels is None else labels.convert_for_json(state.labels.flat),
        targets=state.targets,
        progress=list(state.progress),
        fingerprint=state.format_2_fingerprint,
        notes=state.notes,
        has_given_start=bool(np.ndim(state.settings["init"])),
        centroids=state.compute_centroids(),
        previous_rows=state.previous_rows,
        categories=[
            (i, labels.convert_for_json(values)) for i, values in schema.categories.items()
        ],
        density_clusters=find_modes(state) if has_rows else None,
        deviations=state.deviations,
        outlier_distance=None if state.residuals is None else state.residuals.outlier_distance,
        learning_curve=points if len(points) else None,
        fingerprints=np.array(state.fingerprints, np.int64) if state.fingerprints else None,
        is_stream=state.is_stream,
        reference_distances=(
            compute_reference_distances(state.metric, state.prototypes) if is_custom else None
        ),
    )


def load_saved_map(path: PathLike) -> SavedSOM:
    """Read the netCDF file of a map."""
    if exchange.is_text_table(path):
        raise InputError(f"{path} is a table, not a saved map. Save and load the map as .nc.")
    saved = load_file(path)
    if not isinstance(saved, SavedSOM):
        raise InputError(f"{path} holds a {type(saved).__name__}, not a map of a table.")
    return saved


def deserialize_state(saved: SavedSOM, metric: Any = None) -> FittedState:
    """Return the state in `saved`. A map that was fitted with a function needs it as `metric`."""
    sheet = build_sheet(saved.settings, saved.weights.shape[:2])
    scaler = Scaler(saved.offset, saved.scale, saved.unit)
    prototypes = scaler.transform(saved.weights.reshape(sheet.units, -1))
    settings = FORMAT_3_SETTINGS | saved.settings
    settings["metric"] = _restore_metric(saved, metric, prototypes)
    categories = dict(saved.categories or ())
    groups = Schema(0, None, categories).indicator_groups.values()
    column_count = prototypes.shape[1] - sum(group.stop - group.start - 1 for group in groups)
    residuals = None
    if saved.deviations is not None and saved.outlier_distance is not None:
        residuals = Residuals(saved.deviations, saved.outlier_distance)
    unit_labels = None if saved.labels is None else np.array(saved.labels, object)
    return FittedState(
        settings | ({"init": saved.weights} if saved.has_given_start else {}),
        sheet,
        Schema(column_count, saved.feature_names, categories),
        scaler,
        saved.weights,
        saved.hits,
        prototypes if saved.centroids is None else saved.centroids,  # format 1 has no centroids
        Progress(*saved.progress),
        labels=None if unit_labels is None else unit_labels.reshape(sheet.shape),
        targets=saved.targets,
        clusters=saved.clusters,
        density_clusters=saved.clusters
        if saved.density_clusters is None
        else saved.density_clusters,
        residuals=residuals,
        learning_curve=LearningCurve(saved.learning_curve),
        fingerprints=() if saved.fingerprints is None else tuple(saved.fingerprints.tolist()),
        format_2_fingerprint=saved.fingerprint,
        is_stream=saved.is_stream,
        previous_rows=saved.previous_rows,
        notes=saved.notes,
    )


def _serialize_settings(state: FittedState) -> dict[str, Any]:
    # The device belongs to this machine, not to the map.
    settings = {name: value for name, value in state.settings.items() if name != "device"}
    settings["metric"] = format_metric(state.metric)
    if not isinstance(settings["random_state"], int | None):
        settings["random_state"] = state.progress.seed
    if np.ndim(settings["init"]):
        settings["init"] = None  # given initial weights are often rows of the data
    if settings["categorical"] is not None:
        settings["categorical"] = labels.convert_for_json(settings["categorical"])
    weights = settings["feature_weights"]
    if isinstance(weights, Mapping | pd.Series) and all(isinstance(k, str) for k in dict(weights)):
        settings["feature_weights"] = {label: float(weight) for label, weight in weights.items()}
    elif weights is not None:  # JSON has only string keys
        first_features = np.unique(state.schema.feature_columns, return_index=True)[1]
        by_column = state.schema.expand_feature_weights(weights)[first_features]
        settings["feature_weights"] = by_column.tolist()
    return {name: labels.convert_scalars(value) for name, value in settings.items()}


def _restore_metric(saved: SavedSOM, metric: Any, prototypes: np.ndarray) -> Any:
    name, expected = saved.settings["metric"], saved.reference_distances
    if expected is None:
        if metric is not None and metric != name:
            raise InputError(f"The map was fitted with metric={name!r}; omit `metric`.")
        return name
    if not callable(metric):
        raise InputError(
            f"The map's metric is {name}, and a file holds no code. Load it in Python with "
            "SOM.load(path, metric=function)."
        )
    distances = compute_reference_distances(metric, prototypes)
    if not np.allclose(distances, expected, 1e-3, 1e-3 * np.nanmax(abs(expected)), equal_nan=True):
        raise InputError(f"`metric` gives other distances than the map's own, which was {name}.")
    return metric
