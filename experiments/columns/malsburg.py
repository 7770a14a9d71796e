"""Von der Malsburg 1973: nine bars tune a hexagon of cells, and lateral links cluster them.

The lateral links make neighbours respond alike from the start. Learning carries that likeness into
the afferent weights, and removes the tuning curves' extra peaks.
"""

from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import jaxorg as jo

from .._runner import Ablation, BaseSettings, Claim, Source, main

MODEL = jo.models.MalsburgOrientation()
ANGLES = np.radians(5 + 20 * np.arange(9))
BARS = jo.stimuli.make_hexagonal_bars(ANGLES)


@dataclass(frozen=True)
class Settings(BaseSettings):
    seeds: int = 12


QUICK = {"seeds": 6}
ABLATIONS = [
    Ablation.of_learning(jo.models.MalsburgOrientation),
    Ablation.of_parameters("no lateral excitation", jo.models.MalsburgOrientation, excitation=0),
]


def compute_tuning_curves(model: Any, state: Any) -> jax.Array:
    """Return each cell's settled response to each bar, and then its afferent input."""
    settled = jax.vmap(model.respond, (None, 0), 1)(state, BARS)
    return jax.numpy.stack([settled, state.weights @ BARS.T])


def simulate(settings: Settings) -> xr.Dataset:
    stimulus = jo.stimuli.Dataset(BARS[[0, 5, 1, 6, 2, 7, 3, 8, 4]], shuffle=False)
    seeds, curves = settings.seed_range(settings.seeds), []
    for model in (MODEL, jo.replace(MODEL, {"excitation": 0, "inhibition": 0})):
        initial_curves = jo.sweep(
            model, stimulus, steps=0, seeds=seeds, measure={"r": compute_tuning_curves}
        ).r.data
        recorded_curves = jo.sweep(
            model, stimulus, steps=180, seeds=seeds, record={"r": compute_tuning_curves}, every=9
        ).r.data
        curves.append(np.concatenate([initial_curves[:, None], recorded_curves], 1))
    dims, (settled, afferent) = (
        ("links", "seed", "epoch", "cell", "bar"),
        np.moveaxis(np.array(curves), 3, 0),
    )
    return xr.Dataset({"curves": (dims, settled), "afferent": (dims, afferent)})


def build_tuning(data: xr.Dataset, name: str = "curves") -> jo.analysis.Tuning:
    return jo.analysis.Tuning(jax.numpy.asarray(ANGLES), jax.numpy.asarray(data[name].data))


def count_cell_types(data: xr.Dataset) -> np.ndarray:
    """Silent, unimodal and multimodal cells at each epoch, as means over seeds."""
    peaks = np.minimum(build_tuning(data).peaks[0], 2)
    return np.array([(peaks == kind).sum(-1).mean(0) for kind in range(3)])


def compute_clustering(data: xr.Dataset, name: str = "curves") -> np.ndarray:
    """The mean of cos 2Δθ over neighbours that both respond, with and without lateral links."""
    z = np.asarray(build_tuning(data, name).z)
    pairs = z[..., None, :] * np.insert(z, z.shape[-1], 0, -1)[..., MODEL.ring(1)].conj()
    return np.mean(np.cos(np.angle(pairs)), (1, 3, 4), where=pairs != 0)


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    (_, unimodal, multimodal), (linked, unlinked) = count_cell_types(data), compute_clustering(data)
    afferent, citation = compute_clustering(data, "afferent")[0], "von der Malsburg 1973"
    return [
        Claim(
            "control: multimodal cells before learning",
            Source.qualitative(citation),
            None,
            multimodal[0],
            low=40,
        ),
        Claim(
            "multimodal cells after 20 epochs",
            Source.qualitative(citation),
            None,
            multimodal[-1],
            high=12,
        ),
        Claim(
            "unimodal cells after 20 epochs",
            Source.qualitative(citation),
            None,
            unimodal[-1],
            low=140,
        ),
        Claim(
            "neighbours' mean cos 2Δθ after 20 epochs",
            Source.qualitative(citation),
            None,
            linked[-1],
            low=0.35,
        ),
        Claim.near(
            "control: the same after learning without lateral links",
            Source.derived("symmetry"),
            0,
            unlinked[-1],
            0.1,
        ),
        Claim(
            "neighbours' mean cos 2Δθ of the afferent weights, after learning",
            Source.qualitative(citation),
            None,
            afferent[-1],
            low=0.25,
        ),
        Claim.near(
            "control: the same before learning", Source.derived("symmetry"), 0, afferent[0], 0.1
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abc;def", (10.5, 6.4), height_ratios=[1.3, 1])
    tuned, (rows, columns) = build_tuning(data), MODEL.positions.T
    panels = {
        "Before": (0, 0, 0),
        "After 20 epochs": (0, 0, -1),
        "Without lateral links": (1, 0, -1),
    }
    for name, (title, case) in zip("abc", panels.items(), strict=True):
        angle, peaks = np.asarray(tuned.preference[case]), np.asarray(tuned.peaks[case])
        is_unimodal = peaks == 1
        axes[name].quiver(
            *(
                columns[is_unimodal],
                -rows[is_unimodal],
                np.cos(angle[is_unimodal]),
                np.sin(angle[is_unimodal]),
                angle[is_unimodal],
            ),
            **{"pivot": "mid", "headlength": 0, "headaxislength": 0, "headwidth": 1},
            **{"scale": 19, "width": 0.013, "cmap": "hsv", "clim": (0, np.pi)},
        )
        axes[name].plot(columns[peaks > 1], -rows[peaks > 1], "kx", label="multimodal")
        axes[name].plot(columns[peaks == 0], -rows[peaks == 0], ".", color="0.6", label="silent")
        axes[name].set(aspect="equal", title=title, xlim=(-8, 8), ylim=(-7, 7))
        axes[name].set_axis_off()
    figure.legend(*axes["a"].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    for colour, cell in enumerate(np.flatnonzero(tuned.peaks[0, 0, 0] > 1)[10:40:10]):
        for epoch, line, label in ((0, ":", "before"), (-1, "-", "after")):
            curve, label = data.curves[0, 0, epoch, cell], None if colour else label
            axes["d"].plot(np.degrees(ANGLES), curve, line, color=f"C{colour}", label=label)
    axes["d"].set(xlabel="bar's orientation (°)", ylabel="response", title="Three cells' tuning")
    axes["e"].plot(count_cell_types(data).T, label=["silent", "unimodal", "multimodal"])
    axes["e"].set(xlabel="epoch", ylabel="cells", xticks=range(0, 21, 5))
    axes["f"].plot(compute_clustering(data).T, label=["responses", "without lateral links"])
    axes["f"].plot(compute_clustering(data, "afferent")[0], label="afferent weights")
    axes["f"].set(xlabel="epoch", ylabel="neighbours' mean cos 2Δθ", xticks=range(0, 21, 5))
    for name in "def":
        axes[name].legend()
    return figure


if __name__ == "__main__":
    main()
