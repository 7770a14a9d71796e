"""Which feature matches which? Cooperative stereopsis and optic flow.

Both stereo networks solve random-dot stereograms. Once fused, a stereogram survives decorrelation
that defeats a fresh start; unlike human fusion, it never breaks. Dev's is also scored on the
Middlebury motorcycle pair (Scharstein et al. 2014, from scikit-image), beside block matching.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import skimage
import xarray as xr
from matplotlib.figure import Figure
from scipy import ndimage

import jaxorg as jo

from .._runner import BaseSettings, Claim, Source, main

DISPARITIES, REDRAWN = range(-3, 4), np.linspace(0, 1, 11)


@dataclass(frozen=True)
class Settings(BaseSettings):
    stereograms: int = 10
    shrink: int = 3
    """The factor by which the photographs are reduced."""


QUICK = {"stereograms": 4, "shrink": 5}


def _compute_solved_fraction(state: Any, depth: np.ndarray) -> float:
    """The fraction of pixels whose only active match is the true one."""
    return float(
        np.mean(np.all(state.active == (np.array(DISPARITIES)[:, None, None] == depth), 0))
    )


def _simulate_stereograms(settings: Settings) -> dict[str, Any]:
    scores, dev, images = [], [], []
    for seed in settings.seed_range(settings.stereograms):
        pairs = [
            jo.stimuli.make_random_dot_pair(64, redrawn=fraction, seed=seed) for fraction in REDRAWN
        ]
        evidence = [jo.models.dot_matches(a, b, DISPARITIES) for a, b, _ in pairs]
        depth = pairs[0][2]
        fused = jo.run(jo.models.MarrPoggio(evidence[0]), steps=14, key=0)
        scores.append(
            [
                [
                    _compute_solved_fraction(
                        jo.run(jo.models.MarrPoggio(e), steps=14, key=0, resume=r).state, depth
                    )
                    for e in evidence
                ]
                for r in (None, fused)
            ]
        )
        graded = jo.run(jo.models.DevStereopsis(evidence[0]), steps=100, key=0).state.competitors
        dev.append(np.mean(graded.argmax(0) + DISPARITIES[0] == depth))
        images = [pairs[0][0], evidence[0].argmax(0), fused.state.active.argmax(0)]
    return {
        "solved": (("start", "redrawn"), np.mean(scores, 0)),
        "dev": np.mean(dev),
        "dots": (("picture", "y", "x"), images),
    }


def _simulate_photographs(shrink: int) -> dict[str, Any]:
    *images, truth = skimage.data.stereo_motorcycle()
    left, right = (
        skimage.transform.downscale_local_mean(skimage.color.rgb2gray(i), shrink)[:-1, :-1]
        for i in images
    )
    truth = (
        truth[shrink // 2 :: shrink, shrink // 2 :: shrink][: left.shape[0], : left.shape[1]]
        / shrink
    )
    disparities = range(64 // shrink + 1)
    evidence = jo.models.patch_matches(left, right, disparities)
    network = jo.run(jo.models.DevStereopsis(evidence), steps=100, key=0).state.competitors
    blocks = [ndimage.uniform_filter(abs(left - np.roll(right, d, 1)), 7) for d in disparities]
    pooled = ndimage.uniform_filter(evidence, 7, axes=(1, 2))
    maps = np.array([evidence.argmax(0), network.argmax(0), np.argmin(blocks, 0), pooled.argmax(0)])
    return {
        "depth": (("method", "row", "column"), maps),
        "truth": (("row", "column"), np.where(np.isfinite(truth), truth, np.nan)),
        "right": ("method", np.mean(abs(maps - truth)[:, np.isfinite(truth)] <= 1, 1)),
    }


def _simulate_flow(settings: Settings) -> dict[str, Any]:
    rng, accuracies, arrows = np.random.default_rng(settings.seed), [], None
    for _ in range(settings.stereograms):
        before = rng.uniform(0, 20, (60, 2))
        network = jo.models.CooperativeFlow(
            before, before + [1.5, 0.5] + rng.normal(0, 0.05, (60, 2))
        )
        matches = np.array(
            [network.matches(jo.run(network, steps=15, key=0).state), network.nearest[:, 0]]
        )
        accuracies.append(np.mean(matches == np.arange(60), 1))
        arrows = [np.c_[before, network.after[rows] - before] for rows in matches]
    return {
        "flow": ("matcher", np.mean(accuracies, 0)),
        "arrows": (("matcher", "dot", "part"), arrows),
    }


def simulate(settings: Settings) -> xr.Dataset:
    methods = ["evidence alone", "Dev's network", "block matching", "blocks of the same evidence"]
    return xr.Dataset(
        _simulate_stereograms(settings)
        | _simulate_photographs(settings.shrink)
        | _simulate_flow(settings),
        {"redrawn": REDRAWN, "method": methods},
    )


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    unfused, fused = data.solved
    return [
        Claim(
            "Marr & Poggio: share of a stereogram solved",
            Source.qualitative("Marr & Poggio 1976"),
            1,
            unfused[0],
            0.95,
            1,
        ),
        Claim("Dev: the same", Source.qualitative("Dev 1975"), 1, data.dev, 0.95, 1),
        Claim(
            "hysteresis: share kept when 90% of one image is redrawn",
            Source.qualitative("Julesz"),
            1,
            fused[9],
            0.95,
            1,
        ),
        Claim(
            "control: the same from a fresh start",
            Source.qualitative("Julesz"),
            None,
            unfused[9],
            0,
            0.7,
        ),
        Claim(
            "motorcycle: pixels within one step, less the evidence's alone",
            Source.regression("cooperation helps"),
            None,
            data.right[1] - data.right[0],
            0.1,
            1,
        ),
        Claim(
            "optic flow: share of right matches",
            Source.qualitative("Prager & Arbib 1983"),
            1,
            data.flow[0],
            0.95,
            1,
        ),
        Claim(
            "control: nearest neighbours",
            Source.derived("the shift exceeds the spacing"),
            None,
            data.flow[1],
            0,
            0.5,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abcd;efgh;iijj", (12, 9), height_ratios=[1, 0.8, 1.1])
    for panel, image, title in zip(
        "abc",
        data.dots,
        ("The left image", "Each pixel's first match", "After 14 steps"),
        strict=True,
    ):
        jo.plots.plot_field(
            axes[panel],
            image,
            cmap="gray" if panel == "a" else "viridis",
            vmin=0,
            vmax=1 if panel == "a" else 6,
        ).set_title(title)
    figure.colorbar(axes["c"].images[0], shrink=0.7, label="disparity + 3 (pixels)")
    axes["d"].plot(REDRAWN, data.solved.T, "o-", label=["fresh start", "already fused"])
    axes["d"].set(xlabel="share of one image redrawn", ylabel="share solved", title="Hysteresis")
    axes["d"].legend()
    for panel, name in zip("efgh", data.method.values, strict=True):
        jo.plots.plot_field(
            axes[panel],
            data.depth.loc[name],
            cmap="viridis",
            vmin=0,
            vmax=float(data.truth.max()),
        )
        axes[panel].set_title(
            f"{name[0].upper()}{name[1:]}: {float(data.right.loc[name]):.0%} right"
        )
    figure.colorbar(axes["h"].images[0], shrink=0.7, label="disparity (pixels)")
    for panel, arrows, fraction, name in zip(
        "ij", data.arrows, data.flow.values, ("Cooperative flow", "Nearest neighbours"), strict=True
    ):
        axes[panel].quiver(
            *arrows.T, angles="xy", scale_units="xy", scale=1, width=0.005, color="C0"
        )
        axes[panel].set(
            aspect="equal",
            xlim=(-1, 22),
            ylim=(-1, 22),
            xlabel="x",
            ylabel="y",
            title=f"{name}: {fraction:.0%} right",
        )
    return figure


if __name__ == "__main__":
    main()
