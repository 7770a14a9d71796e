"""Render a map as one self-contained HTML page."""

import base64
import hashlib
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

import jinja2
import matplotlib
import numpy as np
from matplotlib.colors import to_hex

from jaxorg.measures.maps import are_separated
from jaxorg.plots.sheets import compute_cell_outlines, compute_group_borders
from jaxorg.som import scoring, views
from jaxorg.som.assignment import UnitSums, average_rows
from jaxorg.som.clusters import find_clusters
from jaxorg.som.rows import choose_sample, select_rows
from jaxorg.som.state import FittedState
from jaxorg.som.summaries import build_cluster_profiles
from jaxorg.som.training_config import describe_settings
from jaxorg.som.trustworthiness import compute_trustworthiness

MAX_PLANE_CELLS, MAX_PLANES = 150_000, 200
"""Beyond these, further component planes would make the page unusable."""
MAX_SAMPLE_ROWS = 100_000
"""The rows from which the errors are computed and the units' rows are listed."""
MAX_LISTED_ROWS = 50
SVG_SCALE = 100
CURVE_SIZE = np.array([300, 180])


def choose_report_rows(row_count: int) -> np.ndarray:
    """Return the indices of the rows that a report evaluates and can list."""
    return choose_sample(row_count, None, MAX_SAMPLE_ROWS)


def render_report(
    state: FittedState,
    sums: UnitSums,
    rows: Any = None,
    row_names: Sequence[Any] = (),
    title: str = "Self-organising map",
    notes: Sequence[str] = (),
) -> str:
    """Return the HTML of a map. It loads nothing, and runs only its own script.

    Args:
        state: The map.
        sums: Those of the rows on each unit, for the hits and the cluster profiles.
        rows: The scaled rows, or None to omit the errors and the lists of rows.
        row_names: The name of each row that `choose_report_rows` selects.
        title: The heading.
        notes: How the table was read.
    """
    sheet, hits = state.sheet, sums.hits.reshape(state.sheet.shape)
    feature_count = len(state.schema.feature_columns)
    features = list(range(min(feature_count, MAX_PLANES, max(1, MAX_PLANE_CELLS // sheet.units))))
    panels = views.list_overview_panels(state, hits)
    planes = views.list_component_planes(state, features)
    clusters = find_clusters(state) if state.hits.any() else np.zeros(sheet.shape, int)
    errors, unit_rows, sample_count = {}, None, 0
    if rows is not None:
        sample = select_rows(rows, choose_report_rows(len(rows)))
        errors, unit_rows = _evaluate_rows(state, sample, row_names)
        errors["Share of units without a row"], sample_count = np.mean(hits == 0), len(sample)
    script = files("jaxorg.som").joinpath("report.js").read_text("utf-8")
    template = files("jaxorg.som").joinpath("report.html").read_text("utf-8")
    return jinja2.Template(template, autoescape=True).render(
        title=title,
        row_count=_format_number(hits.sum(), 12) if rows is None else f"{len(rows):,}",
        sample_count=sample_count if rows is not None and sample_count < len(rows) else None,
        notes=notes,
        errors={name: f"{value:.4g}" for name, value in errors.items()},
        settings=describe_settings(state),
        panels=list(map(_style_panel, panels)),
        planes=list(map(_style_panel, planes)),
        planes_left_out=feature_count - len(features),
        profiles=_tabulate_profiles(state, sums, clusters, features) if hits.any() else None,
        curve=_trace_curve(state),
        units={
            "values": [[panel.name, _format_values(panel)] for panel in [*panels, *planes]],
            "columnCount": sheet.shape[1],
            "rows": unit_rows,
        },
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        **_compute_geometry(state, clusters),
    )


def _evaluate_rows(state: FittedState, rows: Any, names: Sequence[Any]) -> tuple[dict, list[Any]]:
    """Return the errors, and for each unit the number of its rows and the nearest ones' names."""
    units, distances = state.assign_rows(rows, count=2)
    is_assigned = units[:, 0] >= 0
    error, spread = average_rows(distances, is_assigned), scoring.compute_spread(state, rows)
    errors = {
        "Quantisation error": error,
        "The same, relative to the data's spread": error / spread if spread else 0.0,
        "Topographic error": average_rows(are_separated(state.sheet, units), is_assigned),
    }
    if not state.sheet.hexagonal:
        is_separated = are_separated(state.sheet, units, neighbours=4)
        errors["The same, with 4 neighbours"] = average_rows(is_separated, is_assigned)
    if is_assigned.sum() > 20:
        errors["Trustworthiness"] = compute_trustworthiness(state, rows, 5)
    order = np.lexsort([distances, units[:, 0]])
    bounds = np.searchsorted(units[order, 0], np.arange(state.sheet.units + 1))
    members = np.split(order, bounds)[1:-1]
    return errors, [[len(m), [str(names[i]) for i in m[:MAX_LISTED_ROWS]]] for m in members]


def _compute_geometry(state: FittedState, clusters: np.ndarray) -> dict[str, Any]:
    outlines = np.round(SVG_SCALE * compute_cell_outlines(state.sheet)).astype(int)
    borders = np.round(SVG_SCALE * compute_group_borders(state.sheet, clusters)).astype(int)
    low, high = outlines.min((0, 1)), outlines.max((0, 1))
    return {
        "view": " ".join(map(str, [*low, *(high - low)])),
        "outlines": [" ".join(f"{x},{y}" for x, y in corners) for corners in outlines.tolist()],
        "borders": "".join("M{},{}L{},{}".format(*ends) for ends in borders.reshape(-1, 4)),
    }


def _style_panel(panel: views.Panel) -> dict[str, Any]:
    style: dict[str, Any] = {"name": panel.name, "caption": panel.caption}
    if panel.colormap is None:
        colours = panel.assign_colours()
        if len(colours) > views.MAX_LEGEND_ENTRIES:
            style["caption"] += " Colours repeat; point at a unit to read it."
        else:
            style["legend"] = colours
        return style | {"fills": [colours.get(text, views.EMPTY_COLOUR) for text in panel.texts]}
    colormap = matplotlib.colormaps[panel.colormap]
    ramp = [to_hex(tuple(colour)) for colour in colormap(np.linspace(0.03, 0.97, 101))]
    values, low, high = panel.values.ravel(), panel.values.min(), panel.values.max()
    shades = np.round(100 * (values - low) / (high - low or 1)).astype(int)
    return style | {
        "fills": [ramp[shade] for shade in shades],
        "ramp": ", ".join(ramp[::10]),
        "ends": [_format_number(end, _count_digits(values)) for end in (low, high)],
    }


def _tabulate_profiles(
    state: FittedState, sums: UnitSums, clusters: np.ndarray, features: list[int]
) -> dict[str, Any]:
    table = build_cluster_profiles(state, sums, clusters)
    means = table.to_numpy()[:, 3:][:, features]
    scores = views.standardize_profiles(state, sums, means, features)
    shades = matplotlib.colormaps["RdBu_r"](0.5 + 0.15 * scores.T.clip(-2, 2))
    names = state.schema.feature_names
    return {
        "colours": views.Panel("", clusters).assign_colours(),
        "sizes": [_format_number(size, 9) for size in table["rows"]],
        "shares": [f"{share:.1%}" for share in table["share"]],
        "features": [
            (names[i], [(_format_number(mean, digits), to_hex(shade)) for mean, shade in cells])
            for i, column, colours in zip(features, means.T, shades, strict=True)
            for digits in [_count_digits(state.weights[..., i])]
            for cells in [zip(column, colours, strict=True)]
        ],
    }


def _trace_curve(state: FittedState) -> dict[str, Any] | None:
    points = state.learning_curve.get_points() * [1, state.scaler.unit]
    points = points[np.isfinite(points[:, 1])]
    if not len(points):
        return None
    low, high = np.array([0, min(0, points[:, 1].min())]), points.max(0)
    fractions = (points - low) / np.where(high > low, high - low, 1)
    return {
        "points": (CURVE_SIZE * np.c_[fractions[:, 0], 1 - fractions[:, 1]]).round(1).tolist(),
        "epochs": f"{high[0]:.0f}",
        "ends": [f"{value:.3g}" for value in (low[1], high[1])],
        "last": f"{points[-1, 1]:.4g}",
    }


def _format_values(panel: views.Panel) -> list[str]:
    if panel.colormap is None:
        return panel.texts
    digits = 9 if panel.name == "Hits" else _count_digits(panel.values)
    return [_format_number(value, digits) for value in panel.values.flat]


def _count_digits(values: np.ndarray) -> int:
    """Return the significant digits that resolve a thousandth of the range of `values`."""
    size, extent = abs(values).max(), np.ptp(values)
    return 4 + int(np.log10(size / extent)) if extent > 1e-12 * size else 4


def _format_number(value: float, digits: int) -> str:
    return "" if np.isnan(value) else f"{float(f'{value:.{digits}g}'):,.15g}"
