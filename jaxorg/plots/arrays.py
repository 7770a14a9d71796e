"""A figure of several panels, and the drawing of an array about which nothing else is known."""

import math
from collections.abc import Callable
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxorg.parts import Sheet
from jaxorg.plots.cortex import plot_orientation_map
from jaxorg.plots.fields import plot_field, plot_field_gallery, plot_mosaic
from jaxorg.plots.sheets import plot_net
from jaxorg.plots.style import STYLE

Panel = tuple[str, Callable[[Axes], Any]]
"""A title, and the function that draws under it."""

MAX_TILE_COUNT, MAX_LINE_COUNT, MIN_IMAGE_SIDE = 64, 8, 6


def draw_panels(
    title: str, panels: list[Panel], column_count: int = 3, size: float = 3.8
) -> Figure:
    """Return a pyplot figure with the panels in rows, each `size` inches wide."""
    from matplotlib import pyplot

    column_count = min(column_count, len(panels))
    row_count = math.ceil(len(panels) / column_count)
    style: Any = STYLE | {"text.parse_math": False}
    with matplotlib.rc_context(style):
        figure_size = max(size * column_count, 4.5), 0.85 * size * row_count + 0.4
        figure = pyplot.figure(figsize=figure_size, layout="constrained")
        figure.suptitle(title)
        for index, (panel_title, draw) in enumerate(panels):
            draw(figure.add_subplot(row_count, column_count, index + 1, title=panel_title))
    return figure


def draw_array(axes: Axes, values: Any, has_key: bool = True) -> None:
    """Draw `values` as its shape suggests: a curve, a net, an image or a gallery of images."""
    values = np.squeeze(values)
    if not np.isfinite(values).any():
        draw_text(axes, "not finite")
    elif np.iscomplexobj(values) and values.ndim == 2:
        plot_orientation_map(axes, values)
    elif np.iscomplexobj(values):
        draw_array(axes, abs(values), has_key)
    elif values.ndim == 0:
        draw_text(axes, f"{values:.6g}")
    elif values.ndim == 1 and find_image_side(len(values)) is None:
        axes.plot(values, ".-")
        axes.set_xlabel("index" * has_key)
    elif values.ndim == 3 and values.shape[2] == 2 and _is_squarish(values.shape[:2]):
        plot_net(axes, Sheet(values.shape[:2]), values)
    elif values.ndim == 2 and _is_squarish(values.shape):
        _draw_images(axes, values.astype(float), has_key)
    elif values.ndim == 2 and values.shape[1] <= 3 < len(values):
        axes.plot(values, ".-")
        axes.set_xlabel("index" * has_key)
    elif (
        values.ndim == 2 and len(values) <= MAX_LINE_COUNT and not find_image_side(values.shape[1])
    ):
        axes.plot(values.T, ".-")
        axes.set_xlabel("index" * has_key)
    else:
        _draw_images(axes, values.astype(float), has_key)


def draw_text(axes: Axes, text: str) -> None:
    """Fill `axes` with `text`."""
    axes.text(0.5, 0.5, text, ha="center", va="center", transform=axes.transAxes)
    axes.set_axis_off()


def add_colour_bar(axes: Axes, mappable: Any) -> None:
    """Put the key of `mappable` beside `axes`."""
    axes.figure.colorbar(mappable, ax=axes, shrink=0.8)


def find_image_side(length: int) -> int | None:
    """Return the side of the square image that a vector of this length probably is, or None."""
    side = math.isqrt(length)
    return side if side**2 == length and side >= MIN_IMAGE_SIDE else None


def _is_squarish(shape: tuple[int, ...]) -> bool:
    return max(shape) <= 3 * min(shape) and min(shape) > 2


def _draw_images(axes: Axes, values: np.ndarray, has_key: bool) -> None:
    side = find_image_side(values.shape[-1])
    if side and (values.ndim == 1 or values.shape[-2] != values.shape[-1]):
        values = values.reshape(*values.shape[:-1], side, side)
    if values.ndim == 2:
        is_signed = np.nanmin(values) < 0 < np.nanmax(values)
        style: Any = {} if is_signed else {"cmap": "viridis", "vmin": None}
        plot_field(axes, values, aspect=None if _is_squarish(values.shape) else "auto", **style)
        if has_key:
            add_colour_bar(axes, axes.images[0])
    elif values.ndim == 4:
        rows, columns = (math.ceil(size / math.isqrt(MAX_TILE_COUNT)) for size in values.shape[:2])
        plot_mosaic(axes, values[::rows, ::columns])
    else:
        images = values.reshape(-1, *values.shape[-2:])
        plot_field_gallery(axes, images[:: math.ceil(len(images) / MAX_TILE_COUNT)])
