"""The figures of a measurement and of a comparison."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxorg import measures, plots
from jaxorg.cortex.view import View


def plot_overlay(view: View, statistics: dict[str, Any]) -> Figure:
    """Plot the filtered map with its pinwheels, its spectrum, and density against filter width."""
    is_orientation = "density" in statistics
    layout = "abb;acd" if is_orientation else "abb"
    figure, axes = plots.create_figure(layout, (11.5, 5.4), width_ratios=[1.5, 0.9, 0.6])
    filtered, mm_per_pixel, spacing = (
        view.apply_filters(view.field),
        view.um_per_pixel / 1000,
        statistics["spacing_mm"],
    )
    if is_orientation:
        plots.plot_pinwheels(plots.plot_orientation_map(axes["a"], filtered), filtered, s=22)
        plots.plot_orientation_key(axes["a"])
        _plot_filter_dependence(axes["c"], statistics)
        axes["d"].sharey(axes["c"])
        _plot_species(axes["d"], statistics)
    else:
        plots.plot_ocular_dominance(axes["a"], filtered)
    scale_bar_y = [1.02 * len(filtered)] * 2
    axes["a"].plot(
        [0, spacing / mm_per_pixel], scale_bar_y, color="black", linewidth=3, clip_on=False
    )
    count_label = (
        f", {statistics['pinwheels']} pinwheels (white +, black −)" if is_orientation else ""
    )
    axes["a"].set_title(f"Spacing {spacing:.3g} mm (bar){count_label}")

    k, power = measures.compute_ring_power(view.window.detrend_field(view.field, view.high_pass))
    axes["b"].plot(k / (2 * np.pi * mm_per_pixel), power / power.max())
    axes["b"].axvline(1 / spacing, color="black", linewidth=1)
    axes["b"].set(xlabel="cycles per mm", ylabel="power", xlim=(0, 3 / spacing))
    return figure


def _plot_filter_dependence(axes: Axes, statistics: dict[str, Any]) -> None:
    table = pd.DataFrame(statistics["filter_dependence"], dtype=float)
    plots.plot_measurements(axes, table["low_pass_um"], table["density"], linestyle="-")
    axes.axhspan(*statistics["density_interval"], color="0.9", label="95% interval")
    axes.axhline(np.pi, color="black", linewidth=1, label="π, as in filtered noise")
    axes.set(xlabel="low-pass σ (µm)", ylabel="pinwheels per spacing²")
    axes.legend()


def _plot_species(axes: Axes, statistics: dict[str, Any]) -> None:
    table = pd.DataFrame(statistics["species"]).T
    names = [name.replace(" ", "\n") for name in table.index]
    axes.errorbar(names, table["mean"], table["standard_deviation"], fmt="o", color="C1")
    axes.axhspan(*statistics["density_interval"], color="0.9")
    axes.axhline(statistics["density"], color="C0", label="this map")
    axes.set(xlim=(-0.5, len(names) - 0.5), xlabel="published mean ± s.d.")
    axes.tick_params(labelleft=False)
    axes.legend(loc="lower center")


def plot_null_distributions(
    settings: pd.DataFrame, simulated: pd.DataFrame, observed: dict[str, float], level: float
) -> Figure:
    """Plot each setting's 95% range of each statistic beside the map's value, and its p-value."""
    names = [name for name in observed if name != "spacing"]
    models, labels = list(dict.fromkeys(settings["model"])), []
    size = 2.1 * len(names) + 4, 1.5 + 0.25 * len(settings)
    figure, axes = plots.create_figure([[*names, "p"]], size, sharey=True)
    for row, setting in enumerate(settings.to_dict("records")):
        null_samples, colour = (
            simulated[simulated["setting"] == row],
            f"C{models.index(setting['model'])}",
        )
        for name in names:
            low, median, high = np.nanquantile(null_samples[name], [0.025, 0.5, 0.975])
            axes[name].plot([low, median, high], [row] * 3, "o-", color=colour, markevery=[1])
        axes["p"].plot(max(np.nan_to_num(setting["p"]), 1e-5), row, "o", color=colour)
        labels.append(setting["model"])
        if isinstance(setting.get("parameter"), str):
            labels[-1] += f", {setting['parameter']} {setting['value']:g}"
    for name in names:
        axes[name].axvline(observed[name], color="black", linewidth=1)
        axes[name].set_xlabel(name.replace("_", " "))
    axes["p"].axvline(level, color="0.5", linestyle=":")
    axes["p"].set_yticks(range(len(labels)), labels)
    axes["p"].set(xscale="log", xlabel="p (at least 10⁻⁵)", ylim=(len(labels) - 0.5, -0.5))
    return figure
