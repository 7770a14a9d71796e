"""Receptive fields and other signed images."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes


def plot_field(axes: Axes, values: Any, limit: float | None = None, **style: Any) -> Axes:
    """Draw an image with zero white, positive red and negative blue. NaN is left blank.

    Args:
        axes: The axes to draw on.
        values: Shape (rows, columns).
        limit: The magnitude at both ends of the colour scale; by default the maximum magnitude.
        **style: Keyword arguments for `Axes.imshow`. `vmin` or `vmax` overrides `limit`.

    Returns:
        `axes`.
    """
    limit = limit or float(np.nanmax(np.abs(values))) or 1.0
    if not style.keys() & {"vmin", "vmax"}:
        style |= {"vmin": -limit, "vmax": limit}
    style.setdefault("cmap", "RdBu_r")
    axes.imshow(values, **style)
    if "extent" not in style:
        axes.set(xticks=[], yticks=[])
        axes.spines[:].set_visible(False)
    return axes


def plot_mosaic(axes: Axes, fields: Any, margin: int = 1, **style: Any) -> Axes:
    """Draw a grid of fields on one colour scale.

    Args:
        axes: The axes to draw on.
        fields: Shape (rows, columns, height, width).
        margin: The blank margin around each field, in pixels.
        **style: Keyword arguments for `plot_field`.

    Returns:
        `axes`.
    """
    padding = [(0, 0), (0, 0), (margin, margin), (margin, margin)]
    padded = np.pad(np.asarray(fields, float), padding, constant_values=np.nan)
    rows, columns, height, width = padded.shape
    return plot_field(axes, padded.swapaxes(1, 2).reshape(rows * height, columns * width), **style)


def plot_field_gallery(axes: Axes, fields: Any, columns: int | None = None, **style: Any) -> Axes:
    """Draw a list of fields as a mosaic, each scaled to its own maximum magnitude.

    Args:
        axes: The axes to draw on.
        fields: Shape (number, height, width).
        columns: The number of fields per row; by default the mosaic is about square.
        **style: Keyword arguments for `plot_mosaic`.

    Returns:
        `axes`.
    """
    fields = np.asarray(fields, float)
    peaks = np.nanmax(np.abs(fields), (1, 2), keepdims=True)
    columns = columns or int(np.ceil(np.sqrt(len(fields))))
    padding = [(0, -len(fields) % columns), (0, 0), (0, 0)]
    scaled = np.pad(fields / np.where(peaks > 0, peaks, 1), padding, constant_values=np.nan)
    return plot_mosaic(axes, scaled.reshape(-1, columns, *fields.shape[1:]), **style)
