"""Linsker's layers A to G: from white noise to oriented cells, each layer grown on the last.

Every layer matures on the covariance of the cells that the layer below really learned. Lines are
for idealised round cells. The same rules are also given the covariance of photographs.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import jaxorg as jo
from jaxorg import theory
from jaxorg.models.hebbian.linsker_online import build_input_stimulus

from .._photographs import load_photographs
from .._runner import BaseSettings, Claim, Source, main

RULES = jo.models.linsker_layers()
ARBOR: Any = RULES["G"].arbor
DISTANCES = np.arange(32) * ARBOR.spacing
VARIANTS = {"ratio 1": {"ratio": 1}, "excitatory only": {"excitatory": 1, "k1": 2.1}}
"""Changes to layer G."""
SCATTERED_K1 = [2.1, 0.9]
"""For excitatory-only cells with 600 single synapses, as in Linsker's own simulations."""
SMALL_ARBOR = jo.parts.GridArbor(21, 0.19)
PIXELS = 2.0
"""Layer B's radius on the photographs."""


@dataclass(frozen=True)
class Settings(BaseSettings):
    cells: int = 48
    steps: int = 2500
    samples: int = 60_000
    """The number of samples for the online rule."""
    data: Path | None = None
    """Your own photographs: a file or a directory."""


QUICK = {"cells": 24}


def simulate(settings: Settings) -> xr.Dataset:
    images = jo.fields.prepare(load_photographs(settings.data), 33, "standardise")
    sizes: Any = {"key": settings.key, "cells": settings.cells, "steps": settings.steps}
    network = jo.models.develop_layers(RULES, **sizes)
    variant_rules = {name: jo.replace(RULES["G"], change) for name, change in VARIANTS.items()}
    variants = [
        jo.models.develop_layers({name: rule}, network["F"].covariance, **sizes)[name]
        for name, rule in variant_rules.items()
    ]
    rules = RULES | {"B": jo.replace(RULES["B"], {"ratio": PIXELS})}
    image_network = jo.models.develop_layers(rules, jo.stimuli.image_covariance(images), **sizes)

    weights = np.stack([layer.weights for layer in [*network.values(), *variants]])
    moments = jax.vmap(jax.vmap(lambda w: jo.measures.compute_angular_moment(w, ARBOR, 2)))(weights)
    offsets = jnp.stack([0 * DISTANCES, DISTANCES], -1)
    return xr.Dataset(
        {
            "weights": (("layer", "cell", "y", "x"), weights),
            "mean_weight": ("layer", np.sum(weights.mean(1) * ARBOR.shares, (1, 2))),
            "elongation": (("layer", "cell"), np.abs(moments)),
            "angle": (("layer", "cell"), np.angle(moments) / 2 % np.pi),
            "covariance": (
                ("below", "s"),
                [network[name].covariance.at(offsets) for name in "BCDEF"],
            ),
            "from_images": (
                ("stage", "cell", "y", "x"),
                [layer.weights for layer in image_network.values()],
            ),
            "by_rule": (("rule", "run", "row", "column"), simulate_both_rules(settings)),
        }
        | simulate_scattered_cells(network["G"].model, settings),
        {"layer": [*network, *VARIANTS], "below": list("BCDEF")},
    )


def simulate_scattered_cells(rule: jo.models.Linsker, settings: Settings) -> dict[str, Any]:
    """Excitatory-only cells of layer G, each with synapses of its own."""

    def simulate_cell(key: jax.Array) -> tuple[jax.Array, ...]:
        arbor = jo.parts.ScatteredArbor.drawn(600, jax.random.fold_in(key, 1))

        def train_weights(k1: jax.Array) -> jax.Array:
            model = jo.replace(rule, {"arbor": arbor, "excitatory": 1, "k1": k1})
            return jo.run(model, steps=settings.steps // 2, key=key).state.weights

        weights = jax.vmap(train_weights)(jnp.array(SCATTERED_K1))
        return (
            arbor.positions,
            weights,
            jax.vmap(lambda w: jo.measures.compute_angular_moment(w, arbor, 2))(weights),
        )

    sites, weights, moments = jax.lax.map(
        simulate_cell, jax.random.split(settings.key, settings.cells // 2 + 1)
    )
    return {
        "sites": (("own", "synapse", "axis"), np.asarray(sites)),
        "scattered": (("own", "k1", "synapse"), np.asarray(weights)),
        "scattered_elongation": (("own", "k1"), np.abs(moments)),
        "scattered_angle": (("own", "k1"), np.angle(moments) / 2 % np.pi),
    }


def simulate_both_rules(settings: Settings) -> list[xr.DataArray]:
    """A layer-C cell under both rules, from the same starts."""
    cell = jo.models.Linsker(arbor=SMALL_ARBOR)
    online = jo.models.LinskerOnline(arbor=SMALL_ARBOR, rate=jo.Exponential(0.03, 1e-4))
    seeds = settings.seed_range(10)
    return [
        jo.sweep(online, build_input_stimulus(cell), steps=settings.samples, seeds=seeds)[
            "weights"
        ],
        jo.sweep(cell, steps=settings.steps, seeds=seeds)["weights"],
    ]


def compute_ideal_layers() -> dict[str, tuple[float, np.ndarray]]:
    constants = [(float(RULES[name].ratio), float(RULES[name].k1)) for name in "CDEF"]
    return dict(zip("CDEF", theory.linsker.ideal_layers(constants, DISTANCES), strict=True))


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    d2, min_covariance = data.elongation.mean("cell"), data.covariance.min("s")
    agreement = abs(np.exp(2j * data.angle.loc["G"].to_numpy()).mean())
    scattered_d2 = data.scattered_elongation.mean("own")
    online, averaged = data.by_rule.to_numpy()
    arbor_density, citation, cells = (
        np.asarray(SMALL_ARBOR.shares),
        "Linsker 1986",
        "idealised cells",
    )
    g = [np.sum(arbor_density * weights.mean(0)) for weights in (averaged, online)]
    return [
        Claim.near(
            "B: the least weight",
            Source.qualitative(citation),
            0.5,
            data.weights.loc["B"].min(),
            1e-6,
        ),
        *(
            claim
            for name, (mean, q) in compute_ideal_layers().items()
            for claim in (
                Claim.near(
                    f"{name}: mean weight",
                    Source.regression(cells),
                    mean,
                    data.mean_weight.loc[name],
                    0.003,
                ),
                Claim.near(
                    f"{name}: lowest covariance",
                    Source.regression(cells),
                    q.min(),
                    min_covariance.loc[name],
                    0.02,
                ),
            )
        ),
        Claim(
            "least deepening from layer to layer",
            Source.qualitative(citation),
            None,
            -min_covariance.diff("below").max(),
            0.01,
        ),
        Claim("G: orientation index D2", Source.qualitative(citation), None, d2.loc["G"], 0.12),
        Claim(
            "control: D2 at radius ratio 1",
            Source.qualitative(citation),
            0,
            d2.loc["ratio 1"],
            0,
            0.05,
        ),
        Claim(
            "G: alignment of the angles",
            Source.derived("Rayleigh, p = 0.001"),
            0,
            agreement,
            0,
            (7 / settings.cells) ** 0.5,
        ),
        Claim(
            "excitatory only, scattered synapses: D2, below G's",
            Source.qualitative("Linsker 1990"),
            None,
            scattered_d2[0],
            0.06,
            d2.loc["G"],
        ),
        Claim(
            "control: the same at k1 = 0.9",
            Source.derived("this project's theory"),
            0,
            scattered_d2[1],
            0,
            0.05,
        ),
        Claim(
            "excitatory only, on the regular grid: D2 stays low",
            Source.regression(),
            None,
            d2.loc["excitatory only"],
            0,
            0.05,
        ),
        Claim.near(
            "sample by sample: mean weight", Source.derived("the averaged rule"), g[0], g[1], 0.003
        ),
        Claim(
            "sample by sample: share of synapses of the same sign",
            Source.derived("the averaged rule"),
            1,
            np.sum(arbor_density * (online * averaged > 0).mean(0)),
            0.9,
            1,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure(
        "aabbcc;dddeee;ffhhgg", (11.5, 9.5), height_ratios=[1.6, 1.2, 0.7]
    )
    inside = np.linalg.norm(ARBOR.positions, axis=-1) < 2

    def plot_weights(name: str, weights: Any, rows: Any, title: str) -> None:
        fields = np.where(inside, weights, np.nan)[..., 2:-2, 2:-2]
        jo.plots.plot_mosaic(axes[name], fields, limit=0.7)
        axes[name].set_yticks((np.arange(len(rows)) + 0.5) * (ARBOR.side - 2), rows)
        axes[name].tick_params(length=0)
        axes[name].set_title(title)

    plot_weights("a", data.weights[:6, :5], list(RULES), "From white noise (red +, blue −)")
    plot_weights(
        "b", np.resize(data.weights.loc["G"], (5, 4, *inside.shape)), [], "More cells of layer G"
    )
    plot_weights("c", data.from_images[:, :5], list(RULES), "From photographs")
    variants = data.weights[6:, :4] - np.array([0, 0.5])[:, None, None, None]
    plot_weights("f", variants, ["ratio 1", "excitatory"], "Variants of G on the grid")
    positions = data.sites[:4].to_numpy()[:, None] + 4.5 * np.indices((2, 4)).T[:, :, None]
    is_inside = np.broadcast_to(
        np.linalg.norm(data.sites[:4], axis=-1)[:, None] < 2, positions.shape[:-1]
    )
    y, x = positions[is_inside].T
    axes["h"].scatter(
        x, y, 2, data.scattered[:4].to_numpy()[is_inside], cmap="RdBu_r", vmin=-0.2, vmax=1.2
    )
    axes["h"].set(
        aspect="equal", xticks=[], title="Excitatory only, scattered (blue is 0)", ylim=(6.7, -2.2)
    )
    axes["h"].set_yticks([0, 4.5], [f"$k_1$ = {k1}" for k1 in SCATTERED_K1])
    axes["h"].spines[:].set_visible(False)
    online = np.where(
        np.linalg.norm(SMALL_ARBOR.positions, axis=-1) < 2, data.by_rule[:, :4], np.nan
    )
    jo.plots.plot_mosaic(axes["g"], online, limit=0.7)
    axes["g"].set_yticks([11, 34], ["by sample", "averaged"])
    axes["g"].set_title("A layer-C cell from the same starts")

    curves = {"B": np.exp(-(DISTANCES**2) / 2)} | {
        name: q for name, (_, q) in compute_ideal_layers().items()
    }
    for index, (name, q) in enumerate(curves.items()):
        jo.plots.plot_prediction(axes["d"], DISTANCES, q, color=f"C{index}")
        jo.plots.plot_measurements(
            axes["d"], DISTANCES, data.covariance.loc[name], c=f"C{index}", ms=3, label=name
        )
    axes["d"].axhline(0, color="0.7", linewidth=0.7)
    axes["d"].set(
        xlabel="distance, in arbor radii",
        ylabel="covariance $Q$",
        title="Learned cells; lines are idealised ones",
    )
    axes["d"].legend()
    for name in ("G", *VARIANTS):
        jo.plots.plot_measurements(
            axes["e"], np.degrees(data.angle.loc[name]), data.elongation.loc[name], label=name
        )
    angles = np.degrees(data.scattered_angle[:, 0])
    jo.plots.plot_measurements(
        axes["e"], angles, data.scattered_elongation[:, 0], label="the same, scattered"
    )
    axes["e"].set(
        xlabel="angle, degrees",
        ylabel="orientation index $D_2$",
        ylim=(0, 0.25),
        title="Each cell of layer G and its variants",
    )
    axes["e"].legend(ncols=4, loc="upper center", columnspacing=0.5, handletextpad=0)
    return figure


if __name__ == "__main__":
    main()
