"""Functions that draw arrays on matplotlib axes, and figures of whole results and sweeps."""

from jaxorg.plots.cortex import (
    plot_ocular_dominance,
    plot_orientation_key,
    plot_orientation_map,
    plot_pinwheels,
)
from jaxorg.plots.fields import plot_field, plot_field_gallery, plot_mosaic
from jaxorg.plots.results import plot_result
from jaxorg.plots.sheets import plot_net, plot_unit_values
from jaxorg.plots.style import STYLE, create_figure, plot_measurements, plot_prediction
from jaxorg.plots.sweeps import plot_sweep

__all__ = [
    "STYLE",
    "plot_field",
    "create_figure",
    "plot_field_gallery",
    "plot_measurements",
    "plot_mosaic",
    "plot_net",
    "plot_ocular_dominance",
    "plot_orientation_key",
    "plot_orientation_map",
    "plot_pinwheels",
    "plot_prediction",
    "plot_result",
    "plot_sweep",
    "plot_unit_values",
]
