"""Draw a map as a matplotlib figure."""

import math
import textwrap
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from jaxorg.plots import STYLE, plot_unit_values
from jaxorg.plots.sheets import plot_group_borders
from jaxorg.som import views
from jaxorg.som.clusters import find_clusters
from jaxorg.som.state import FittedState
from jaxorg.som.summaries import build_cluster_profiles

MAX_DEFAULT_PLANES = 24
COLUMN_COUNT = 4
PANEL_INCHES = 3.2, 2.6


def draw_map(state: FittedState, columns: Any = None, figure: Figure | None = None) -> Figure:
    """Return the overview, the learning curve, the profiles, and the planes of `columns`."""
    schema = state.schema
    features = list(range(len(schema.feature_columns)))[:MAX_DEFAULT_PLANES]
    if columns is not None:
        labels = [columns] if isinstance(columns, str) else columns
        indices = [schema.find_column("columns", label) for label in labels]
        features = [int(f) for i in indices for f in np.flatnonzero(schema.feature_columns == i)]
    clusters = find_clusters(state) if state.hits.any() else np.zeros(state.sheet.shape, int)
    overview = views.list_overview_panels(state, state.hits)
    planes, points = views.list_component_planes(state, features), state.learning_curve.get_points()
    count = len(overview) + bool(len(points)) + bool(clusters.any()) + len(planes)
    shape = math.ceil(count / COLUMN_COUNT), min(count, COLUMN_COUNT)
    # Users' text must not be parsed as mathematics or TeX.
    style: Any = STYLE | {"text.parse_math": False, "text.usetex": False}
    with matplotlib.rc_context(style):
        figure = Figure() if figure is None else figure
        figure.set_size_inches(PANEL_INCHES[0] * shape[1], PANEL_INCHES[1] * shape[0])
        figure.set_layout_engine("constrained")
        all_axes = (figure.add_subplot(*shape, index + 1) for index in range(count))
        for panel in overview:
            _draw_panel(next(all_axes), state, panel, clusters)
        if len(points):
            axes = next(all_axes)
            axes.plot(points[:, 0], points[:, 1] * state.scaler.unit, marker=".")
            axes.set(title="Learning curve", xlabel="Epoch", ylabel="Quantisation error")
            axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
        if clusters.any():
            _draw_profiles(next(all_axes), state, clusters, features)
        for panel in planes:
            _draw_panel(next(all_axes), state, panel, clusters)
        if columns is None and len(schema.feature_columns) > len(features):
            figure.supxlabel(f"The first {len(features)} of {len(schema.feature_columns)} features")
    return figure


def _draw_panel(axes: Axes, state: FittedState, panel: views.Panel, clusters: np.ndarray) -> None:
    if panel.colormap:
        plot_unit_values(axes, state.sheet, panel.values, cmap=panel.colormap)
        axes.figure.colorbar(axes.collections[-1], cax=axes.inset_axes((1.04, 0, 0.05, 1)))
    else:
        colours = panel.assign_colours()
        plot_unit_values(axes, state.sheet, np.zeros(state.sheet.units))
        fills = [colours.get(text, views.EMPTY_COLOUR) for text in panel.texts]
        axes.collections[-1].set(array=None, facecolor=fills)
        if len(colours) <= views.MAX_LEGEND_ENTRIES:
            names = [_shorten_text(text) for text in colours]
            if panel.name == "Clusters":
                sizes = np.bincount(clusters.ravel(), state.hits.ravel())
                names = [f"{index}: {size:,.6g} rows" for index, size in enumerate(sizes)]
            handles = [Patch(color=colour) for colour in colours.values()]
            axes.legend(handles, names, loc="center left", bbox_to_anchor=(1, 0.5), handlelength=1)
    plot_group_borders(axes, state.sheet, clusters)
    axes.set_title(textwrap.fill(_shorten_text(panel.name, 60), 30))


def _draw_profiles(
    axes: Axes, state: FittedState, clusters: np.ndarray, features: list[int]
) -> None:
    """Draw each cluster's means, standardised by the mean and spread of the units' rows."""
    sums = state.compute_sums()
    means = build_cluster_profiles(state, sums, clusters).to_numpy()[:, 3:][:, features]
    scores = views.standardize_profiles(state, sums, means, features)
    colours = views.Panel("", clusters).assign_colours().values()
    for row, colour in zip(scores, colours, strict=True):
        axes.plot(row, range(len(features)), marker="o", color=colour, linewidth=0.7)
    names = [_shorten_text(name) for name in np.array(state.schema.feature_names)[features]]
    axes.set_yticks(range(len(features)), names, fontsize=min(8, 130 / max(len(features), 1)))
    axes.set(title="Cluster profiles", xlabel="Standardised mean")
    axes.invert_yaxis()


def _shorten_text(text: str, length: int = 18) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
