"""A first look at the result of one run."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxorg import measures, models, stimuli
from jaxorg.analysis.readouts import MAP_CLASSES, read_ocularity, read_orientation_map
from jaxorg.engine import Result, flatten_with_names, unwrap_model
from jaxorg.errors import InputError
from jaxorg.models.retinotopy.projection import RetinotectalModel
from jaxorg.parts import Sheet
from jaxorg.plots.arrays import (
    MAX_LINE_COUNT,
    Panel,
    add_colour_bar,
    draw_array,
    draw_panels,
    draw_text,
    find_image_side,
)
from jaxorg.plots.cortex import (
    ORIENTATION_COLOUR_MAP,
    plot_ocular_dominance,
    plot_orientation_key,
    plot_orientation_map,
)
from jaxorg.plots.sheets import plot_net, plot_unit_values

MAX_STATE_PANELS, MAX_COMPONENT_PLANES = 6, 5


def plot_result(result: Result) -> Figure:
    """Draw a run's final state in the way that suits its model, and the course of each record.

    Feature maps appear as nets or U-matrices, projections as their terminals, and cortical models
    as orientation and ocular dominance maps. Any other state is drawn by the shapes of its arrays.

    Args:
        result: What `run` returned, for one run.

    Returns:
        A pyplot figure.

    Raises:
        InputError: If `result` is not the result of one run.
    """
    if not isinstance(result, Result):
        raise InputError(
            f"plot_result takes the result of a run, not {type(result).__name__}. For a sweep's "
            "table, use plot_sweep."
        )
    if np.ndim(result.step):
        raise InputError(
            f"The result holds {np.size(result.step)} runs. Select one with "
            "jax.tree.map(lambda leaf: leaf[0], result)."
        )
    panels = [] if result.diverged else _list_model_panels(unwrap_model(result.model), result.state)
    panels = panels or _list_array_panels(result.state)
    steps = np.asarray(result.recorded_steps)
    for name, values in flatten_with_names(result.records).items():
        panels.append((name, partial(draw_time_course, steps=steps, values=values)))
    return draw_panels(
        repr(result).splitlines()[0].removeprefix("Result of "),
        panels,
        4 if len(panels) in (4, 7, 8) else 3,
    )


def draw_time_course(axes: Axes, steps: np.ndarray, values: Any) -> None:
    """Draw a record of shape (records, ...) as curves or, if it has many entries, as an image."""
    values = np.reshape(abs(values) if np.iscomplexobj(values) else values, (len(steps), -1))
    if values.shape[1] <= 2 * MAX_LINE_COUNT:
        axes.plot(steps, values, marker="." * (len(steps) < 50))
    else:
        image = axes.pcolormesh(steps, np.arange(values.shape[1]), values.T, rasterized=True)
        add_colour_bar(axes, image)
        axes.set_ylabel("flat index")
    axes.set_xlabel("step")
    if is_log_spaced(steps):
        axes.set_xscale("log")


def is_log_spaced(values: np.ndarray) -> bool:
    """Return whether positive `values` are more evenly spread on a logarithmic axis."""
    if values.dtype.kind not in "iuf" or len(values) < 3 or values.min() <= 0:
        return False
    linear, logarithmic = np.diff(np.unique(values)), np.diff(np.log(np.unique(values)))
    is_wide = values.max() >= 30 * values.min()
    return bool(is_wide and logarithmic.max() / logarithmic.sum() < linear.max() / linear.sum())


def _list_model_panels(model: Any, state: Any) -> list[Panel]:
    if isinstance(model, models.VectorOutputMap):
        return _list_map_panels(model.map, np.asarray(state.map.weights))
    if isinstance(model, MAP_CLASSES):
        return _list_map_panels(model, np.asarray(state.weights))
    if isinstance(model, models.MarrPoggio | models.DevStereopsis):
        activity = np.asarray(next(iter(flatten_with_names(state).values())))
        return [
            ("index of the most active disparity", partial(draw_array, values=activity.argmax(0)))
        ]
    if isinstance(model, models.InfomaxFilter):
        gains = np.asarray(model.gains(state.weights))
        return [("gain at each frequency", lambda axes: axes.plot(gains.ravel(), ".-"))]
    if isinstance(model, models.MalsburgOrientation) and state.weights.shape[1] == 19:
        return [("preferred bar", partial(_draw_preferred_bars, model=model, state=state))]
    if isinstance(model, models.CooperativeFlow):
        start, end = np.asarray(model.before), np.asarray(model.after)[model.matches(state)]
        if start.shape[1] == 2:
            return [("matches", lambda axes: axes.quiver(*start.T, *(end - start).T, angles="xy"))]
    panels: list[Panel] = []
    if isinstance(model, RetinotectalModel):
        panels.append(("terminals on the tectum", partial(_draw_terminals, net=model.net(state))))
    if np.ndim(z := read_orientation_map(model, state)) == 2:
        panels.append(("orientation map", partial(_draw_orientation_map, z=z)))
    if np.ndim(ocularity := read_ocularity(model, state)) == 2:
        panels.append(("ocular dominance", partial(plot_ocular_dominance, ocularity=ocularity)))
    return panels


def _list_map_panels(model: Any, weights: np.ndarray) -> list[Panel]:
    sheet, feature_count = model.sheet, weights.shape[-1]
    has_lattice = not isinstance(model, models.NeuralGas | models.RumelhartZipser)
    if feature_count == 2:
        return [
            (
                "prototypes in input space",
                partial(_draw_net, sheet=sheet, weights=weights, has_lattice=has_lattice),
            )
        ]
    if len(sheet.shape) != 2 or not has_lattice:
        return [("prototypes", partial(draw_array, values=weights.reshape(-1, feature_count)))]
    distances = measures.u_matrix(weights, sheet)
    panels: list[Panel] = [("U-matrix", partial(_draw_unit_values, sheet=sheet, values=distances))]
    if find_image_side(feature_count):
        return [*panels, ("prototypes", partial(draw_array, values=weights))]
    return panels + [
        (f"feature {index}", partial(_draw_unit_values, sheet=sheet, values=weights[..., index]))
        for index in range(min(feature_count, MAX_COMPONENT_PLANES))
    ]


def _list_array_panels(state: Any) -> list[Panel]:
    arrays = {
        name or "state": np.asarray(leaf)
        for name, leaf in flatten_with_names(state).items()
        if not name.startswith("memory.")  # an optimiser's
    }
    panels: list[Panel] = [
        (f"{name} {values.shape}", partial(draw_array, values=values))
        for name, values in arrays.items()
        if values.size > 1
    ]
    lines = [f"{name} = {values.item():.6g}" for name, values in arrays.items() if values.size == 1]
    return panels[:MAX_STATE_PANELS] + [("", partial(draw_text, text="\n".join(lines)))] * bool(
        lines
    )


def _draw_net(axes: Axes, sheet: Sheet, weights: np.ndarray, has_lattice: bool) -> None:
    if has_lattice:
        plot_net(axes, sheet, weights)
    axes.plot(*weights.reshape(-1, 2).T, ".", markersize=2 if has_lattice else 5)
    axes.set(xlabel="feature 0", ylabel="feature 1")


def _draw_unit_values(axes: Axes, sheet: Sheet, values: Any) -> None:
    add_colour_bar(axes, plot_unit_values(axes, sheet, values).collections[-1])


def _draw_terminals(axes: Axes, net: Any) -> None:
    if net.ndim == 2:
        axes.plot(net[:, 0], ".-")
        axes.set(xlabel="fibre", ylabel="position on the tectum")
    else:
        plot_net(axes, Sheet(net.shape[:-1]), net)


def _draw_preferred_bars(axes: Axes, model: Any, state: Any) -> None:
    orientations = np.arange(9) * np.pi / 9
    drives = state.weights @ stimuli.make_hexagonal_bars(orientations).T
    degrees = np.degrees(orientations[drives.argmax(1)])
    axes.scatter(
        *model.positions.T,
        s=90,
        c=degrees,
        marker="h",
        cmap=ORIENTATION_COLOUR_MAP,
        vmin=0,
        vmax=180,
    )
    axes.set(aspect="equal", xticks=[], yticks=[])
    plot_orientation_key(axes)


def _draw_orientation_map(axes: Axes, z: Any) -> None:
    plot_orientation_key(plot_orientation_map(axes, z))
