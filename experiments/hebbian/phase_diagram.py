"""Linsker's phase diagram: the receptive field that grows at each (k1, k2).

One sweep develops every cell from random weights. The lines are predictions: where the rule
saturates, where a centred core becomes stable, and where the 2p mode outgrows the round one. The
second line is blurred, because a core that starts nearly centred barely drifts on either side of
it. So a second sweep crosses it with many seeds, and finds where half of the cells end centred.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import jaxorg as jo
from jaxorg.theory import linsker as theory

from .._runner import BaseSettings, Claim, Source, main

K1, K2 = (-2.0, 2.0), (-3.5, 0.375)
ARBOR = jo.parts.GridArbor(41, spacing=0.1)
"""A coarser grid would pin most cores where they first form."""
TRANSECT_K2, BOUNDARY_FRACTIONS = -3.0, np.array([0.2, 0.6, 1.0, 1.4, 1.8])
CHECK_STEPS = 20
MARGIN = 0.05
"""Cells this close to a boundary in k1 are still drifting when the run ends."""


@dataclass(frozen=True)
class Settings(BaseSettings):
    k1_values: int = 33
    k2_values: int = 32
    seeds: int = 4
    steps: int = 2500
    ratio: float = 3**0.5
    """The arbor's radius over that of the layer below."""


QUICK = {"k2_values": 8}


def simulate(settings: Settings) -> xr.Dataset:
    """Weights lie in [−0.5, 0.5]. Their mean is g, and q̄ is the mean covariance of the inputs.

    The 1s mode of the covariance is round, and the 2p mode has two lobes.
    """
    cell = jo.models.Linsker(ratio=settings.ratio, arbor=ARBOR)
    core = np.linalg.norm(cell.arbor.positions, axis=-1) < 0.5
    measure = {
        "weights": lambda cell, state: state.weights,
        "mean_weight": lambda cell, state: jo.measures.mean_weight(state.weights, cell.arbor),
        "dipole": lambda cell, state: jo.measures.compute_shape_index(state.weights, cell.arbor, 1),
        "core": lambda cell, state: state.weights.mean(where=core),
        "saturated": lambda cell, state: abs(state.weights.mean()) > 0.5 - 1e-6,
    }

    def sweep_cells(k2: Any, k1: Any, seeds: int) -> xr.Dataset:
        over, seed_range = {"k2": k2, "k1": k1}, settings.seed_range(seeds)
        options = {
            "measure": measure,
            "stop_when": is_at_rest,
            "every": math.gcd(settings.steps, CHECK_STEPS),
        }
        return jo.sweep(cell, steps=settings.steps, seeds=seed_range, over=over, **options)

    k2, k1 = np.linspace(*K2, settings.k2_values), np.linspace(*K1, settings.k1_values)
    boundary_k1 = theory.centred_k1(TRANSECT_K2, settings.ratio)
    transect = sweep_cells([TRANSECT_K2], boundary_k1 * BOUNDARY_FRACTIONS, 20 * settings.seeds)
    centred_fraction = is_centre_surround(transect).mean(["k2", "seed"]).to_numpy()
    return sweep_cells(k2, k1, settings.seeds).assign(centred=("share_of_line", centred_fraction))


def is_at_rest(cell: Any, state: Any, previous_state: Any) -> Any:
    """Whether no weight has changed by one bit. The rule has no noise, so none ever will."""
    return (state.weights == previous_state.weights).all()


def is_centre_surround(cells: xr.Dataset) -> xr.DataArray:
    """Whether each cell is unsaturated, has no dipole, and has a core of k1's sign."""
    return (cells.dipole < 0.05) & (cells.core * np.sign(cells.k1) > 0.49) & ~cells.saturated


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    k1, k2 = xr.broadcast(data.k1, data.k2)
    saturating, centred = theory.compute_saturating_k1(k2), theory.centred_k1(k2, settings.ratio)
    constrained = k2 <= -1.5

    def compute_masked_mean(values: xr.DataArray, mask: xr.DataArray) -> float:
        return float(values.where(mask).mean())

    # Up to g = 0.4 the grid resolves the core's edge, and the surround is more than its corners.
    between = constrained & (abs(k1) > centred + MARGIN) & (abs(k1) < 0.8 * saturating)
    linear = k1.copy(data=theory.compute_mean_weight(k1, k2, settings.ratio))
    error = abs(data.mean_weight - linear).where((k2 <= -2.5) & (abs(linear) < 0.2))
    source = "MacKay & Miller 1990"
    return [
        Claim(
            "share saturated beyond |k1| = −k2/2",
            Source.derived("this project's theory"),
            1,
            compute_masked_mean(data.saturated, (abs(k1) > saturating + MARGIN)),
            0.99,
            1,
        ),
        Claim(
            "control: share saturated inside that line",
            Source.derived("this project's theory"),
            0,
            compute_masked_mean(data.saturated, constrained & (abs(k1) < saturating - MARGIN)),
            0,
            0.01,
        ),
        Claim(
            "share centre-surround, with k1's sign, where a centred core is stable",
            Source.derived("this project's theory"),
            1,
            compute_masked_mean(is_centre_surround(data), between),
            0.95,
            1,
        ),
        Claim.near(
            "k1 at which half are centre-surround, over that at which it becomes stable",
            Source.derived("this project's theory"),
            1,
            np.interp(0.5, np.maximum.accumulate(data.centred.to_numpy()), BOUNDARY_FRACTIONS),
            0.25,
        ),
        Claim(
            "control: their share at a fifth of that k1",
            Source.derived("this project's theory"),
            0,
            data.centred[0],
            0,
            0.05,
        ),
        Claim.near(
            "dipole index of two halves, 1/π, near k1 = 0",
            Source.derived("two half-planes"),
            1 / np.pi,
            compute_masked_mean(data.dipole, constrained & (abs(k1) == abs(k1).min())),
            0.03,
        ),
        Claim(
            "mean error of g = k1/|k2 + q̄| for small g",
            Source.published(source),
            0,
            error.mean(),
            0,
            0.01,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("ab;ac;ad", (11, 7.8), width_ratios=[2.3, 1])
    half = [np.ptp(bounds) / max(len(data[k]) - 1, 1) / 2 for k, bounds in (("k1", K1), ("k2", K2))]
    extent = K1[0] - half[0], K1[1] + half[0], K2[0] - half[1], K2[1] + half[1]
    # Seeds alternate along k2. The discs hold 94% of the synapses.
    seeds = xr.DataArray(np.arange(len(data.k2)) % len(data.seed), dims="k2")
    fields = data.weights.isel(seed=seeds).to_numpy()
    fields = np.where(np.linalg.norm(ARBOR.positions, axis=-1) < 1.7, fields, np.nan)[
        ..., 3:-3, 3:-3
    ]
    jo.plots.plot_mosaic(
        axes["a"], fields, limit=0.85, extent=extent, origin="lower", aspect="auto"
    )
    axes["b"].pcolormesh(data.k1, data.k2, data.dipole.mean("seed"), cmap="Oranges", vmin=0)
    figure.colorbar(axes["b"].collections[0], label="dipole index $D_1$")

    crossing = theory.compute_crossing_k2(settings.ratio)
    below_zero, below_crossing = np.linspace(extent[2], 0), np.linspace(extent[2], crossing)
    boundaries = [
        ("saturation", "-", theory.compute_saturating_k1(below_zero), below_zero),
        (
            "centred core becomes stable",
            "--",
            theory.centred_k1(below_crossing, settings.ratio),
            below_crossing,
        ),
    ]
    for name, width in (("a", 2), ("b", 1)):
        for label, linestyle, k1, k2 in boundaries:
            jo.plots.plot_prediction(
                axes[name], k1, k2, linewidth=width, linestyle=linestyle, label=label
            )
            jo.plots.plot_prediction(axes[name], -k1, k2, linewidth=width, linestyle=linestyle)
        axes[name].axhline(crossing, c="black", lw=width, ls=":", label="2p outgrows 1s below")
        axes[name].set(xlabel="$k_1$", ylabel="$k_2$", xlim=extent[:2], ylim=extent[2:])
    figure.legend(
        *axes["a"].get_legend_handles_labels(), loc="outside lower left", ncols=3, fontsize=9
    )
    axes["a"].set_title("Mature receptive fields (red excitatory, blue inhibitory)")
    axes["b"].set_title("Two-lobed cells, over all seeds")

    for target_k2, colour in ((-3, "C0"), (-1.5, "C1")):
        row = data.mean_weight.sel(k2=target_k2, method="nearest")
        line = theory.compute_mean_weight(data.k1, row.k2, settings.ratio).clip(-0.5, 0.5)
        jo.plots.plot_measurements(
            axes["c"], data.k1, row.mean("seed"), c=colour, label=f"$k_2$ = {float(row.k2):.3g}"
        )
        jo.plots.plot_prediction(axes["c"], data.k1, line, color=colour)
    axes["c"].set(xlabel="$k_1$", ylabel="mean weight $g$", title=r"Lines: $g = k_1/|k_2+\bar q|$")
    axes["c"].legend()
    jo.plots.plot_measurements(axes["d"], BOUNDARY_FRACTIONS, data.centred, linestyle="-")
    axes["d"].axvline(1, color="black", linestyle="--", linewidth=1)
    axes["d"].set(xlabel="$k_1$ ÷ its value on the dashed line", ylabel="share centre-surround")
    axes["d"].set_title(f"Across that line at $k_2$ = {TRANSECT_K2:g}")
    return figure


if __name__ == "__main__":
    main()
