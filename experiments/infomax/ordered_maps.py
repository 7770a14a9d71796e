"""Linsker's infomax map refines a coarse order, and magnifies in proportion only in a limit.

A 10×10 sheet starts with more or less topographic bias. On a ring, the exponent that links the
density of nodes to that of inputs nears 1 only when lateral spread far exceeds the tuning width.
"""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import jaxorg as jo
from jaxorg import theory

from .._runner import BaseSettings, Claim, Source, main

SHEET, BIASES = jo.Sheet((10, 10)), [0, 0.1, 0.2, 0.3, 0.4, 0.5]
NODES, CONTRAST = 40, 0.8
RADII, TUNINGS = [0, 1, 2, 4], np.array([0.25, 0.5, 1])
"""In lattice steps, and in mean spacings of the nodes."""


@dataclass(frozen=True)
class Settings(BaseSettings):
    seeds: int = 6
    steps: int = 2000
    """The number of steps on the ring, at the sharpest tuning."""


QUICK = {"seeds": 2, "steps": 1000}


def simulate(settings: Settings) -> xr.Dataset:
    square = jo.stimuli.Patterns((np.indices((20, 20)).reshape(2, -1).T + 0.5) / 20)
    sheet = jo.models.InfomaxMap(SHEET, rate=20, usage_rate=1)
    options: Any = {"seeds": settings.seed_range(settings.seeds), "over": {"bias": BIASES}}
    nets = [jo.sweep(jo.averaged(sheet), square, steps=steps, **options) for steps in (0, 500)]

    tables = [simulate_ring_maps(tuning, settings) for tuning in TUNINGS]
    rings = xr.concat(tables, "tuning").transpose("radius", "tuning", ...)
    return rings.isel(seed=0, drop=True).assign(
        nets=(("time", "bias", "run", "row", "column", "axis"), [net["weights"] for net in nets]),
        gradient_error=compute_gradient_error(sheet, square, settings),
    )


def simulate_ring_maps(tuning: float, settings: Settings) -> xr.Dataset:
    """Broad tuning needs fewer inputs to represent the density, but many more steps."""
    positions = np.arange(0.5, 150 / tuning) * tuning / 150
    inputs = jo.stimuli.Patterns(
        positions[:, None], np.exp(CONTRAST * np.cos(2 * np.pi * positions))
    )
    sheet = jo.Sheet((NODES,), wrap=True)
    ring = jo.models.InfomaxMap(sheet, tuning / NODES, rate=180, usage_rate=1, bias=1, period=1)
    measures = {
        "nodes": lambda _, state: state.weights[:, 0],
        "information": lambda model, state: model.information(state, inputs.support()),
    }
    steps = int(settings.steps * (4 * tuning) ** 2)
    return jo.sweep(
        jo.averaged(ring), inputs, steps=steps, over={"radius": RADII}, measure=measures
    )


def compute_gradient_error(
    model: jo.models.InfomaxMap, inputs: jo.Stimulus, settings: Settings
) -> float:
    """The local rule's mean change against the automatic gradient, relative to its size."""

    @jax.jit
    def compute_relative_error(key: jax.Array) -> jax.Array:
        start, batch = model.init(key, inputs), inputs.support()
        state = jo.replace(start, {"usage": model.mean_change(start, batch, key)[1]})
        local = model.mean_change(state, batch, key)[0].ravel() / model.tuning**2
        automatic = jax.grad(model.information)(state, batch).weights.ravel()
        return jnp.linalg.norm(local - automatic) / jnp.linalg.norm(automatic)

    return float(compute_relative_error(settings.key))


def compute_order(data: xr.Dataset) -> np.ndarray:
    """The fraction of the net's cells that have the majority orientation."""
    areas = jax.vmap(jo.measures.compute_cell_areas)(
        data.nets.to_numpy().reshape(-1, *SHEET.shape, 2)
    )
    return 0.5 + abs(np.mean(np.asarray(areas) > 0, (1, 2)) - 0.5).reshape(data.nets.shape[:3])


def compute_densities(nodes: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the densities of inputs and of nodes between each pair of neighbours."""
    positions = np.sort(np.asarray(nodes) % 1)
    spacings = np.diff(positions, append=positions[0] + 1)
    return np.exp(CONTRAST * np.cos(2 * np.pi * (positions + spacings / 2))) / np.i0(
        CONTRAST
    ), 1 / (NODES * spacings)


def estimate_exponents(data: xr.Dataset) -> np.ndarray:
    """NaN where the ring is out of order, as when broadly tuned nodes merge or cross."""

    def fit_exponent(nodes: np.ndarray) -> float:
        spacings = (np.roll(nodes, -1) - nodes) % 1
        is_ordered = spacings.min() > 1e-3 and spacings.sum() < 1.5
        if not is_ordered:
            return np.nan
        x, y = np.log(compute_densities(nodes))
        return np.polyfit(x, y, 1)[0]

    return np.apply_along_axis(fit_exponent, -1, data.nodes.to_numpy())


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    (before, after), exponent = compute_order(data).mean(-1), estimate_exponents(data)
    bound, citation = theory.infomax.compute_ring_map_bound(NODES, 2), "Linsker 1989"
    return [
        Claim(
            "the local rule against the automatic gradient",
            Source.derived(citation),
            0,
            data.gradient_error,
            0,
            1e-4,
        ),
        Claim("order reached from bias 0.4", Source.qualitative(citation), 1, after[4], 0.89, 1),
        Claim("control: order of that start", Source.derived("chance"), 0.5, before[4], 0.5, 0.7),
        Claim(
            "order reached from random starts stays partial",
            Source.regression(),
            None,
            after[0],
            0.5,
            0.85,
        ),
        Claim(
            "rings out of order where spread exceeds tuning",
            Source.qualitative(citation),
            0,
            np.isnan(exponent[np.c_[RADII] > TUNINGS]).sum(),
            0,
            0,
        ),
        Claim(
            "exponent at spread 2, tuning 0.25",
            Source.qualitative(citation),
            1,
            exponent[2, 0],
            0.92,
            1.02,
        ),
        Claim(
            "information there, in nats",
            Source.derived("ln N − H(g)"),
            bound,
            data.information[2, 0],
            bound - 0.02,
            bound,
        ),
        Claim(
            "exponent at spread 1, tuning 0.5 falls short",
            Source.regression(),
            None,
            exponent[1, 1],
            None,
            0.8,
        ),
        Claim(
            "exponent without spread falls short",
            Source.regression(),
            None,
            exponent[0, 0],
            None,
            0.5,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abc;def", (11, 7))
    for name, net, title in (
        ("a", data.nets[0, 4, 0], "A start with bias 0.4"),
        ("b", data.nets[1, 4, 0], "The map that it becomes"),
        ("c", data.nets[1, 0, 0], "The map from a random start"),
    ):
        jo.plots.plot_net(axes[name], SHEET, net.to_numpy())
        axes[name].fill([0, 1, 1, 0], [0, 0, 1, 1], color="0.92", zorder=0)
        axes[name].set(
            xlabel="$L_1$", ylabel="$L_2$", xlim=(-0.45, 1.45), ylim=(-0.45, 1.45), title=title
        )
    for fractions, label in zip(compute_order(data), ("start", "end"), strict=True):
        jo.plots.plot_measurements(
            axes["d"], BIASES, fractions.mean(1), fractions.std(1), linestyle="-", label=label
        )
    axes["d"].set(
        xlabel="bias of the start",
        ylabel="share of cells oriented alike",
        title="Order, with its spread over seeds",
    )
    for radius, tuning in ((2, 0), (1, 1), (0, 0)):
        label = f"spread {RADII[radius]}, tuning {TUNINGS[tuning]:g}"
        jo.plots.plot_measurements(
            axes["e"], *compute_densities(data.nodes[radius, tuning]), label=label
        )
    jo.plots.plot_prediction(axes["e"], [0.35, 1.95], [0.35, 1.95], label="proportional")
    axes["e"].set(xlabel="density of inputs", ylabel="density of nodes", title="A ring of 40 nodes")
    for column, tuning in zip(estimate_exponents(data).T, TUNINGS, strict=True):
        axes["f"].plot(RADII, column, "o-", label=f"tuning {tuning:g}")
    axes["f"].axhline(1, color="black", linewidth=1)
    axes["f"].set(
        xlabel="lateral spread, in nodes",
        ylabel="magnification exponent",
        title="Exponent 1 is a limit",
    )
    for name in "def":
        axes[name].legend()
    return figure


if __name__ == "__main__":
    main()
