"""The codebook and the cluster profiles, as tables in the data's units."""

from typing import Any

import numpy as np
import pandas as pd

from jaxorg.som.assignment import UnitSums
from jaxorg.som.clusters import find_clusters
from jaxorg.som.state import FittedState


def build_codebook(state: FittedState) -> pd.DataFrame:
    """Return one row for each unit: its position, hits, cluster and label, and then its weights."""
    units = pd.RangeIndex(state.sheet.units, name="unit")
    row, column = np.divmod(np.asarray(units), state.sheet.shape[1])
    columns: dict[str, Any] = {"map_row": row, "map_column": column}
    if state.hits.any():
        columns |= {"hits": _convert_counts(state.hits), "cluster": find_clusters(state).ravel()}
    if state.labels is not None:
        columns["unit_label"] = state.labels.ravel()
    weights = state.weights.reshape(len(units), -1)
    return join_columns(pd.DataFrame(columns, units), _name_features(state, weights, units))


def build_cluster_profiles(
    state: FittedState, sums: UnitSums, clusters: np.ndarray
) -> pd.DataFrame:
    """Return one row for each cluster: its rows, their share, its units, and the rows' means."""
    index = pd.RangeIndex(clusters.max() + 1, name="cluster")
    members = (clusters.ravel() == np.asarray(index)[:, None]).astype(float)
    sizes = members @ sums.hits[:, 0]
    with np.errstate(invalid="ignore"):
        means = state.scaler.inverse_transform(members @ sums.values / (members @ sums.counts))
        columns = {"rows": _convert_counts(sizes), "share": sizes / sizes.sum()}
    table = pd.DataFrame(columns | {"units": members.sum(1).astype(int)}, index)
    return join_columns(table, _name_features(state, means, index))


def join_columns(own: pd.DataFrame, user: pd.DataFrame) -> pd.DataFrame:
    """Return both tables side by side. A user's column whose name is taken gets a suffix."""
    taken, names = {own.index.name, *own.columns}, []
    for name in user.columns:
        new_name = name
        while new_name in taken or (new_name != name and new_name in user.columns):
            new_name = f"{new_name}_input"
        names.append(new_name)
    return pd.concat([own, user.set_axis(names, axis=1)], axis=1)


def _name_features(state: FittedState, values: np.ndarray, index: pd.Index) -> pd.DataFrame:
    schema, values = state.schema, values.copy()
    is_share = np.isin(schema.feature_columns, list(schema.categories))
    values[:, is_share] = values[:, is_share].round(6).clip(0, 1) + 0.0  # scaling left 10⁻⁸ for 0
    return pd.DataFrame(values, index, pd.Index(schema.feature_names))


def _convert_counts(hits: np.ndarray) -> np.ndarray:
    """Return `hits` as integers, unless sample weights have made them fractional."""
    return hits.ravel().astype(int) if (hits % 1 == 0).all() else hits.ravel()
