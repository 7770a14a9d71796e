"""What the report and the figure show of a map."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.colors import to_hex

from jaxorg import measures
from jaxorg.som.assignment import UnitSums
from jaxorg.som.clusters import find_clusters
from jaxorg.som.state import FittedState

MAX_LEGEND_ENTRIES = 20
EMPTY_COLOUR = "#f2f2f2"


@dataclasses.dataclass(frozen=True)
class Panel:
    """One value for each unit: a number if there is a `colormap`, and otherwise a category."""

    name: str
    values: np.ndarray
    colormap: str | None = None
    caption: str = ""

    @property
    def texts(self) -> list[str]:
        return ["" if value is None else str(value) for value in self.values.flat]

    def assign_colours(self) -> dict[str, str]:
        """Return a colour for each category, in order. Beyond twenty they repeat."""
        names = sorted(set(self.texts) - {""}, key=lambda text: (len(text) * text.isdigit(), text))
        palette = [to_hex(tuple(c)) for c in matplotlib.colormaps["tab20"](np.r_[0:20:2, 1:20:2])]
        return {name: palette[i % len(palette)] for i, name in enumerate(names)}


def list_overview_panels(state: FittedState, hits: np.ndarray) -> list[Panel]:
    """Return the U-matrix and, as far as the map has them, `hits`, the clusters and the labels."""
    distances = measures.u_matrix(state.prototypes, state.sheet, state.metric) * state.scaler.unit
    caption = "Mean distance to adjacent units. Dark ridges separate groups."
    panels = [Panel("U-matrix", distances, "Greys", caption)]
    if hits.any():
        panels.append(Panel("Hits", hits, "Blues", "Rows on each unit."))
    if state.hits.any():
        clusters = find_clusters(state)
        panels.append(Panel("Clusters", clusters, None, _describe_clusters(state, clusters)))
    if state.labels is not None:
        panels.append(Panel("Labels", state.labels, None, "The commonest label on each unit."))
    return panels


def list_component_planes(state: FittedState, features: Sequence[Any]) -> list[Panel]:
    """Return the weights of each of `features`, in the data's units."""
    names = state.schema.feature_names
    is_share = np.isin(state.schema.feature_columns, list(state.schema.categories))
    planes = [(names[i], state.weights[..., i], is_share[i]) for i in features]
    return [Panel(n, v.round(4).clip(0, 1) + 0.0 if s else v, "viridis") for n, v, s in planes]


def _describe_clusters(state: FittedState, clusters: np.ndarray) -> str:
    if state.settings["n_clusters"]:
        return f"{clusters.max() + 1} clusters, as requested."
    if clusters.any():
        return f"{clusters.max() + 1} clusters, separated by regions with few rows."
    return "No clusters: no region with few rows separates the others."


def standardize_profiles(
    state: FittedState, sums: UnitSums, means: np.ndarray, features: Sequence[Any]
) -> np.ndarray:
    """Return the clusters' `means` of `features` in standard deviations of the units' means."""
    values, counts = (a[:, features] for a in np.broadcast_arrays(sums.values, sums.counts))
    scaled = (means - state.scaler.offset[features]) / state.scaler.scale[features]
    with np.errstate(invalid="ignore", divide="ignore"):
        center = values.sum(0) / counts.sum(0)
        squares = np.nansum(counts * (values / counts - center) ** 2, 0) / counts.sum(0)
        spread = np.where(np.sqrt(squares) > 1e-6 * abs(center), np.sqrt(squares), np.inf)
        return np.nan_to_num((scaled - center) / spread)
