"""The lecture's Figure 3: a net unfolds on z = xy, a chain fills it, and a net is left twisted.

The defect is the first of several runs with a narrow kernel that has one. A chain also follows a
curve that the first principal axis misses, which makes it a non-linear principal component.
"""

from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from mpl_toolkits.mplot3d.art3d import Line3DCollection

import jaxorg as jo

from .._runner import BaseSettings, Claim, Source, main

NET, CHAIN, SHORT_CHAIN = jo.Sheet((20, 20)), jo.Sheet(400), jo.Sheet(30)
RATE, NOISE = jo.Exponential(0.5, 0.01), 0.08


@dataclass(frozen=True)
class Settings(BaseSettings):
    steps: int = 40_000
    seeds: int = 20


QUICK = {"steps": 20_000, "seeds": 10}


def simulate(settings: Settings) -> xr.Dataset:
    saddle, rng = jo.stimuli.Saddle(), np.random.default_rng(settings.seed)
    net = jo.models.Kohonen(NET, rate=RATE, radius=jo.Exponential(10, 0.8), start="random")
    chain = jo.models.Kohonen(
        CHAIN, rate=jo.Exponential(0.5, 0.05), radius=jo.Exponential(50, 0.3), start="random"
    )
    seeds, over = settings.seed_range(settings.seeds), {"radius.start": [10, 1.5]}
    wide, narrow = jo.sweep(
        net, saddle, steps=settings.steps, seeds=seeds, over=over
    ).weights.values
    angles = rng.uniform(0, 1.5 * np.pi, 2000)
    arc = np.stack([np.cos(angles), np.sin(angles)], 1) + NOISE * rng.normal(size=(2000, 2))
    curve = jo.models.Kohonen(SHORT_CHAIN, rate=RATE, radius=jo.Exponential(10, 1))

    def train_weights(
        model: jo.Model, stimulus: jo.Stimulus, steps: int = settings.steps
    ) -> np.ndarray:
        return np.asarray(jo.run(model, stimulus, steps=steps, key=seeds[0]).state.weights)

    return xr.Dataset(
        {
            "start": (("row", "column", "axis"), train_weights(net, saddle, 0)),
            "wide": (("run", "row", "column", "axis"), wide),
            "narrow": (("run", "row", "column", "axis"), narrow),
            "chain": (("link", "axis"), train_weights(chain, saddle)),
            "probes": (("point", "axis"), np.asarray(saddle.samples(settings.key, 2000))),
            "arc": (("point", "plane"), arc),
            "angle": ("point", angles),
            "curve": (("unit", "plane"), train_weights(curve, jo.stimuli.Dataset(arc))),
        }
    )


def _is_fold_free(nets: xr.DataArray) -> np.ndarray:
    return np.asarray(jax.vmap(jo.measures.is_fold_free)(nets.values[..., :2]))


def _compute_surface_distance(weights: xr.DataArray) -> float:
    x, y, z = np.moveaxis(weights.values, -1, 0)
    return np.sqrt(np.mean((z - x * y) ** 2))


def _project_on_first_axis(arc: np.ndarray) -> np.ndarray:
    """Each point's projection on the first principal axis."""
    axis = np.linalg.eigh(np.cov(arc.T))[1][:, -1]
    return arc.mean(0) + np.outer((arc - arc.mean(0)) @ axis, axis)


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    error, arc, curve = jo.measures.quantization_error, data.arc.values, data.curve.values
    error_ratio = error(data.chain.values, data.probes) / error(data.wide.values[0], data.probes)
    order = abs(np.corrcoef(jo.measures.find_winners(curve, arc), data.angle)[0, 1])
    axis_error = np.linalg.norm(arc - _project_on_first_axis(arc), axis=1).mean()
    wide, narrow, source = _is_fold_free(data.wide), _is_fold_free(data.narrow), "Arbib 2001"
    return [
        Claim(
            "nets without a fold, from a wide kernel",
            Source.qualitative(source),
            1,
            wide.mean(),
            low=0.9,
        ),
        Claim(
            "their distance from z = xy",
            Source.qualitative(source),
            0,
            _compute_surface_distance(data.wide),
            high=0.03,
        ),
        Claim(
            "control: the same at the start",
            Source.regression(),
            None,
            _compute_surface_distance(data.start),
            low=0.3,
        ),
        Claim(
            "the chain's distance from z = xy",
            Source.qualitative(source),
            0,
            _compute_surface_distance(data.chain),
            high=0.03,
        ),
        Claim(
            "the chain's quantisation error ÷ the net's",
            Source.qualitative(source),
            None,
            error_ratio,
            high=1.2,
        ),
        Claim(
            "nets with a defect, from a narrow kernel",
            Source.qualitative(source),
            None,
            1 - narrow.mean(),
            low=0.5,
        ),
        Claim(
            "place on the chain correlates with place on the arc",
            Source.qualitative(source),
            1,
            order,
            low=0.99,
        ),
        Claim(
            "its error ÷ the first axis's",
            Source.qualitative(source),
            None,
            error(curve, arc) / axis_error,
            high=0.25,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure(
        "abc;def", (11, 7.2), per_subplot_kw={"abcd": {"projection": "3d"}}
    )
    figure.set_layout_engine("constrained", w_pad=0.15)
    twisted = data.narrow[_is_fold_free(data.narrow).argmin()]
    for name, sheet, weights, title in [
        ("a", NET, data.start, "(a) A 20 × 20 net at the start"),
        ("b", NET, data.wide[0], "(b) Unfolded on z = xy"),
        ("c", CHAIN, data.chain, "(c) A chain of 400 fills the surface"),
        ("d", NET, twisted, "(d) A topological defect"),
    ]:
        panel: Any = axes[name]
        lines = weights.values.reshape(-1, 3)[sheet.edges()]
        panel.add_collection(Line3DCollection(lines, linewidth=0.3 if name == "a" else 0.7))
        for axis in "xyz":
            panel.set(**{f"{axis}lim": (-1, 1), f"{axis}ticks": [-1, 0, 1], f"{axis}label": axis})
        panel.set_title(title)
        panel.zaxis.labelpad = -4
        panel.view_init(45, -60)
        panel.set_box_aspect(None, zoom=0.85)
    jo.plots.plot_net(axes["e"], NET, twisted.values)
    axes["e"].set(
        xticks=[-1, 0, 1], yticks=[-1, 0, 1], xlabel="x", ylabel="y", title="The defect from above"
    )
    axes["f"].scatter(*data.arc.values.T, s=2, color="0.75")
    axes["f"].plot(*data.curve.values.T, "o-", label="chain")
    line = _project_on_first_axis(data.arc.values)
    axes["f"].plot(*line[np.argsort(line[:, 0])].T, label="first principal axis")
    axes["f"].set(aspect="equal", xlabel="x", ylabel="y", title="A non-linear principal component")
    axes["f"].legend(loc=(0.5, 0.3))
    return figure


if __name__ == "__main__":
    main()
