"""Plotting of a grid of mapped nodes."""

import numpy as np
from matplotlib.axes import Axes


def draw_grid(panel: Axes, nodes: np.ndarray, colour: str) -> None:
    """`nodes` is (rows, columns, 2), and holds each node's row and column in the image."""
    for lines in (nodes, nodes.swapaxes(0, 1)):
        panel.plot(lines[..., 1], lines[..., 0], color=colour, linewidth=0.7)
