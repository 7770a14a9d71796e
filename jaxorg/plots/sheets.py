"""Sheets of units: values on their cells, and their nets in input space."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection

from jaxorg.parts import Sheet


def compute_cell_outlines(sheet: Sheet) -> np.ndarray:
    """Return each unit's square or hexagon in x and y, of shape (units, corners, 2)."""
    corners, radius, rotation = (
        (6, 3**-0.5, np.pi / 6) if sheet.hexagonal else (4, 2**-0.5, np.pi / 4)
    )
    angles = rotation + 2 * np.pi * np.arange(corners) / corners
    centres = np.pad(sheet.positions, [(0, 0), (2 - len(sheet.shape), 0)])[:, ::-1]
    return centres[:, None] + radius * np.stack([np.cos(angles), np.sin(angles)], -1)


def compute_group_borders(sheet: Sheet, groups: Any) -> np.ndarray:
    """Return the cell sides between units of different `groups`; shape (sides, ends, x and y)."""
    pairs, groups = Sheet(sheet.shape, sheet.lattice).edges(), np.ravel(groups)
    centres = compute_cell_outlines(sheet).mean(1)[
        pairs[groups[pairs[:, 0]] != groups[pairs[:, 1]]]
    ]
    side_length = 3**-0.5 if sheet.hexagonal else 1
    half_sides = (centres[:, 1] - centres[:, 0])[:, ::-1] * [side_length / 2, -side_length / 2]
    return centres.mean(1, keepdims=True) + np.stack([half_sides, -half_sides], 1)


def plot_group_borders(axes: Axes, sheet: Sheet, groups: Any) -> Axes:
    """Draw the sides between cells of different `groups`, in black on a white outline."""
    borders = list(compute_group_borders(sheet, groups))
    for colour, width in (("white", 2.6), ("black", 1.3)):
        axes.add_collection(LineCollection(borders, color=colour, lw=width, capstyle="round"))
    return axes


def plot_unit_values(axes: Axes, sheet: Sheet, values: Any, **style: Any) -> Axes:
    """Draw one coloured cell for each unit, with row 0 at the top.

    Args:
        axes: The axes to draw on.
        sheet: The lattice of units.
        values: One value for each unit.
        **style: Keyword arguments for `PolyCollection`.

    Returns:
        `axes`. The cells are `axes.collections[-1]`.
    """
    style = {"edgecolor": "face", "linewidth": 0.2} | style
    axes.add_collection(
        PolyCollection(list(compute_cell_outlines(sheet)), array=np.ravel(values), **style)
    )
    axes.set(aspect="equal", xticks=[], yticks=[], xmargin=0, ymargin=0)
    axes.autoscale_view()
    axes.yaxis.set_inverted(True)
    axes.spines[:].set_visible(False)
    return axes


def plot_net(axes: Axes, sheet: Sheet, weights: Any, **style: Any) -> Axes:
    """Draw the units' first two weights as points in the plane, with neighbours joined.

    Args:
        axes: The axes to draw on.
        sheet: The lattice of units.
        weights: Prototypes of shape (*sheet, features).
        **style: Keyword arguments for `LineCollection`.

    Returns:
        `axes`.
    """
    points = np.reshape(weights, (sheet.units, -1))[:, :2]
    axes.add_collection(LineCollection(list(points[sheet.edges()]), **{"linewidth": 0.7} | style))
    axes.set_aspect("equal")
    axes.autoscale_view()
    return axes
