"""Orientation and ocular dominance maps. Row 0 is at the top, and NaN is left blank."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize

from jaxorg.measures import pinwheels
from jaxorg.plots.fields import plot_field

ORIENTATION_COLOUR_MAP = "hsv"
"""The conventional cyclic colour map for orientations."""


def convert_to_degrees(z: Any) -> np.ndarray:
    """Return the preferred orientation, from 0° to 180°."""
    return np.degrees(np.angle(z)) / 2 % 180


def plot_orientation_map(axes: Axes, z: Any, selectivity: bool = False, **style: Any) -> Axes:
    """Draw the preferred orientation as hue.

    Args:
        axes: The axes to draw on.
        z: A complex orientation map of shape (rows, columns).
        selectivity: Whether to draw |z| as brightness, saturating at its 90th percentile.
        **style: Keyword arguments for `plot_field`.

    Returns:
        `axes`.
    """
    z = np.asarray(z)
    colours = ScalarMappable(Normalize(0, 180), ORIENTATION_COLOUR_MAP).to_rgba(
        convert_to_degrees(z)
    )
    if selectivity:
        magnitudes = np.nan_to_num(abs(z))
        colours[..., :3] *= np.minimum(magnitudes / (np.nanquantile(abs(z), 0.9) or 1), 1)[
            ..., None
        ]
    return plot_field(axes, colours, **style)


def plot_orientation_key(axes: Axes | list[Axes], **style: Any) -> None:
    """Add a colour bar for `plot_orientation_map`.

    Args:
        axes: The axes, or a list of them, beside which to put it.
        **style: Keyword arguments for `Figure.colorbar`.
    """
    figure = np.ravel(np.asarray(axes))[0].figure
    style = {
        "label": "preferred orientation (°)",
        "ticks": range(0, 181, 45),
        "shrink": 0.8,
    } | style
    figure.colorbar(ScalarMappable(Normalize(0, 180), ORIENTATION_COLOUR_MAP), ax=axes, **style)


def plot_pinwheels(axes: Axes, z: Any, **style: Any) -> Axes:
    """Draw positive pinwheels as white dots and negative ones as black, in pixel coordinates.

    Args:
        axes: The axes to draw on.
        z: A complex orientation map of shape (rows, columns).
        **style: Keyword arguments for `Axes.scatter`.

    Returns:
        `axes`.
    """
    positions, charges = pinwheels(z)
    colours = np.where(charges > 0, "white", "black")
    style = {"s": 9, "c": colours, "edgecolors": "black", "linewidths": 0.4, "zorder": 3} | style
    axes.scatter(positions[:, 1], positions[:, 0], **style)
    return axes


def plot_ocular_dominance(axes: Axes, ocularity: Any, **style: Any) -> Axes:
    """Draw an ocular dominance map, with one eye dark and the other light.

    Args:
        axes: The axes to draw on.
        ocularity: Signed values of shape (rows, columns).
        **style: Keyword arguments for `plot_field`.

    Returns:
        `axes`.
    """
    style.setdefault("cmap", "cividis")
    return plot_field(axes, np.asarray(ocularity), **style)
