"""The style of every figure: measurements are points, predictions are lines."""

from typing import Any

from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay distinct for colour-blind readers.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555", "#F0E442"]

STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=COLOURS),
    # Without a frame, the markers of a legend are mistaken for data.
    "legend.edgecolor": "0.85",
    "legend.fancybox": False,
    "legend.fontsize": 8,
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "image.interpolation": "nearest",
    "savefig.dpi": 150,
}
"""For `matplotlib.rc_context`."""


def create_figure(
    layout: Any, size: tuple[float, float], **options: Any
) -> tuple[Figure, dict[Any, Axes]]:
    """Create a figure with named axes and constrained layout.

    Args:
        layout: The mosaic for `Figure.subplot_mosaic`, such as "ab;cd".
        size: The width and height, in inches.
        **options: Keyword arguments for `Figure.subplot_mosaic`.

    Returns:
        The figure, and its axes by name.
    """
    figure = Figure(size, layout="constrained")
    return figure, figure.subplot_mosaic(layout, **options)


def plot_measurements(axes: Axes, x: Any, y: Any, error: Any = None, **style: Any) -> Axes:
    """Draw values from a simulation as points.

    Args:
        axes: The axes to draw on.
        x: Horizontal coordinates, of shape (points,).
        y: Vertical coordinates, of shape (points,).
        error: The half-length of each vertical error bar, if any.
        **style: Keyword arguments for `Axes.errorbar`.

    Returns:
        `axes`.
    """
    axes.errorbar(x, y, error, **{"marker": "o", "linestyle": "none", "zorder": 3} | style)
    return axes


def plot_prediction(axes: Axes, x: Any, y: Any, **style: Any) -> Axes:
    """Draw values from theory as a thin line.

    Args:
        axes: The axes to draw on.
        x: Horizontal coordinates, of shape (points,).
        y: Vertical coordinates, of shape (points,).
        **style: Keyword arguments for `Axes.plot`.

    Returns:
        `axes`.
    """
    axes.plot(x, y, **{"color": "black", "linewidth": 1} | style)
    return axes
