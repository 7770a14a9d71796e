"""A first look at the table of a sweep."""

import itertools
import math
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxorg.engine import STATUS_COLUMNS
from jaxorg.errors import InputError, suggest_alternatives
from jaxorg.plots.arrays import MAX_LINE_COUNT, Panel, add_colour_bar, draw_array, draw_panels
from jaxorg.plots.results import draw_time_course, is_log_spaced

MAX_THUMBNAILS_PER_SIDE = 6


def plot_sweep(table: xr.Dataset, variables: str | Iterable[str] | None = None) -> Figure:
    """Draw each measure of a sweep against the swept parameters.

    A number appears as a curve with its seeds, as an image over two parameters, or as a scatter
    over each parameter of a sample table. A record appears as time courses. A table with only
    arrays, such as final states, appears as a grid of the first one.

    Args:
        table: What `sweep` returned, or a selection from it.
        variables: The names to draw; by default all.

    Returns:
        A pyplot figure.

    Raises:
        InputError: If `table` is not a sweep's, or lacks one of `variables`.
    """
    if not isinstance(table, xr.Dataset) or "diverged_at" not in table:
        raise InputError(
            "plot_sweep takes a sweep's table with its diverged_at. To draw some of its variables, "
            "name them in `variables`. For one run, use plot_result."
        )
    table = table.squeeze([dim for dim in table["diverged_at"].dims if table.sizes[dim] == 1])
    names = [variables] if isinstance(variables, str) else list(variables or ())
    for name in names:
        if name not in table:
            raise InputError(
                f"The table has no {name!r}. {suggest_alternatives(name, map(str, table))}"
            )
    has_diverged, dims = table["diverged_at"] >= 0, [str(dim) for dim in table["diverged_at"].dims]
    title = f"{has_diverged.size:,} runs, {int(has_diverged.sum()):,} diverged"
    hidden = {*STATUS_COLUMNS} - ({"final_step"} if "stopped_at" in table else set())
    columns = [table[name] for name in names or table if names or name not in hidden]
    panels: list[Panel] = []
    for column in columns:
        if "step" in column.dims:
            panels.append((str(column.name), partial(_draw_records, column=column, dims=dims)))
        elif column.ndim == len(dims):
            panels += _list_number_panels(abs(column) if column.dtype.kind == "c" else column)
    if not panels:
        return _draw_thumbnails(columns[0], dims, title)
    if has_diverged.any():
        panels += _list_number_panels(has_diverged.rename("fraction diverged"))
    return draw_panels(title, panels)


def _list_number_panels(column: xr.DataArray) -> list[Panel]:
    name, dims = str(column.name), [str(dim) for dim in column.dims if dim != "seed"]
    if not dims:
        return [(name, partial(_draw_against, column=column, x=column.coords.get("seed")))]
    parameters = [
        coordinate
        for label, coordinate in column.coords.items()
        if coordinate.dims == (dims[0],) and label not in (dims[0], "seed")
    ]
    if len(dims) == 1:
        return [
            (name, partial(_draw_against, column=column, x=x))
            for x in parameters or [column[dims[0]]]
        ]
    dims.sort(key=lambda dim: -column.sizes[dim])
    title = name + f", mean over {', '.join(dims[2:])}" * (len(dims) > 2)
    mean = column.mean([dim for dim in column.dims if dim not in dims[:2]]).transpose(*dims[1::-1])
    return [(title, partial(_draw_plane, mean=mean))]


def _draw_against(axes: Axes, column: xr.DataArray, x: xr.DataArray | None) -> None:
    """Draw every run as a dot, and the mean over seeds along a parameter's own dimension."""
    if x is None:
        return draw_array(axes, column.to_numpy())
    positions, values = (a.to_numpy().ravel() for a in xr.broadcast(x, column.astype(float)))
    has_mean = "seed" in column.dims and x.name != "seed"
    axes.plot(positions, values, ".", alpha=0.3 if has_mean else 1, color="C0", rasterized=True)
    if x.name in column.dims and x.name != "seed":
        mean = (column.mean("seed") if has_mean else column).sortby(x)
        is_numeric = x.dtype.kind in "iuf"
        axes.plot(mean[x.name], mean, "o-" if is_numeric else "o", color="C0")
    return _label_axis(axes, "x", x)


def _draw_plane(axes: Axes, mean: xr.DataArray) -> None:
    y, x = (mean[dim] for dim in mean.dims)
    if y.size <= 4:
        for row in mean.sortby(x):
            axes.plot(row[x.name], row, "o-", label=_format_label(row[y.name].item()))
        axes.legend(title=str(y.name))
    else:
        mean = mean.sortby([x, y])
        add_colour_bar(axes, axes.pcolormesh(mean[x.name].values, mean[y.name].values, mean.values))
        _label_axis(axes, "y", y)
    _label_axis(axes, "x", x)


def _draw_records(axes: Axes, column: xr.DataArray, dims: list[str]) -> None:
    steps, conditions = column["step"].to_numpy(), [dim for dim in dims if dim != "seed"]
    if column.ndim > len(dims) + 1:
        axes.set_title(f"{column.name}, first run")
        return draw_time_course(axes, steps, column.isel(dict.fromkeys(dims, 0)).to_numpy())
    mean = column.mean("seed") if "seed" in dims else column
    indices = list(np.ndindex(*(column.sizes[dim] for dim in conditions)))
    for index in indices[:: math.ceil(len(indices) / MAX_LINE_COUNT)]:
        curve = mean.isel(dict(zip(conditions, index, strict=True)))
        axes.plot(steps, curve, label=", ".join(_format_label(curve[d].item()) for d in conditions))
    if conditions:
        axes.legend(title=", ".join(conditions))
    return _label_axis(axes, "x", column["step"])


def _draw_thumbnails(column: xr.DataArray, dims: list[str], title: str) -> Figure:
    """Draw one run for evenly spaced values along the first two dimensions."""
    shown, fixed = dims[:2], dict.fromkeys(dims[2:], 0)
    counts = [min(column.sizes[dim], MAX_THUMBNAILS_PER_SIDE) for dim in shown]
    indices = [
        np.linspace(0, column.sizes[d] - 1, n).round().astype(int)
        for d, n in zip(shown, counts, strict=True)
    ]
    panels: list[Panel] = []
    for position in itertools.product(*indices):
        member = column.isel(fixed | dict(zip(shown, position, strict=True)))
        label = "\n".join(f"{dim} = {_format_label(member[dim].item())}" for dim in shown)
        panels.append((label, partial(draw_array, values=member.to_numpy(), has_key=False)))
    others = "".join(f", {dim} = {_format_label(column[dim].values[0])}" for dim in fixed)
    return draw_panels(f"{column.name}{others}: {title}", panels, (counts or [1])[-1], 2.2)


def _label_axis(axes: Axes, axis: str, coordinate: xr.DataArray) -> None:
    axes.set(**{f"{axis}label": str(coordinate.name)})
    if is_log_spaced(coordinate.to_numpy().ravel()):
        axes.set(**{f"{axis}scale": "log"})


def _format_label(value: Any) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)[:30]
