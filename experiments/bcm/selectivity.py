"""A BCM cell becomes orthogonal to all inputs but one: the paper's figure 1, and a ring of bars.

With two noisy clusters its projection is bimodal. The same search finds a clustered direction
among Gaussian ones of larger variance, which the first principal component misses.
"""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from scipy.stats import ortho_group

import jaxorg as jo

from .._runner import BaseSettings, Claim, Source, main
from ._cells import CITATION, build_averaged_bcm, compute_responses

INPUTS = np.array([[1.0, 0.3], [0.3, 1.0]])
BARS = 8


@dataclass(frozen=True)
class Settings(BaseSettings):
    rows: int = 10_000


QUICK = {"rows": 4000}


def simulate(settings: Settings) -> xr.Dataset:
    rng, key = np.random.default_rng(settings.seed), settings.key
    clusters = INPUTS[np.arange(1000) % 2] + rng.normal(0, 0.05, (1000, 2))
    paths = [
        jo.run(
            build_averaged_bcm(24),
            rows,
            steps=2000,
            key=key,
            record={"w": lambda _, s: s.weights},
            every=4,
        ).records["w"]
        for rows in (jo.stimuli.Patterns(INPUTS), jo.stimuli.Dataset(clusters))
    ]
    ring = jo.stimuli.Patterns(jo.stimuli.make_ring_of_bars(BARS))
    tuning = [
        compute_responses(build_averaged_bcm(1), ring, steps, key)[0] for steps in (0, 300, 15_000)
    ]

    axes = ortho_group.rvs(8, random_state=settings.seed)
    hidden = (rng.random(settings.rows) < 0.3) + rng.normal(0, 0.1, settings.rows)
    samples = np.c_[hidden, rng.normal(size=(settings.rows, 7)) * np.linspace(0.8, 1.3, 7)] @ axes
    cell = build_averaged_bcm(1, threshold="law-cooper", start_low=-1)
    learned_weights = np.asarray(
        jo.run(cell, jo.stimuli.Dataset(samples), steps=1500, key=key).state.weights[0]
    )
    directions = np.array(
        [
            learned_weights / np.linalg.norm(learned_weights),
            np.linalg.eigh(np.cov(samples.T))[1][:, -1],
        ]
    )
    return xr.Dataset(
        {
            "paths": (("world", "time", "cell", "input"), paths),
            "clusters": (("row", "input"), clusters),
            "tuning": (("step", "bar"), tuning),
            "alignment": ("method", abs(directions @ axes[0])),
            "projection": (("method", "sample"), directions @ samples.T),
        },
        {"step": [0, 300, 15_000], "method": ["BCM", "first principal component"]},
    )


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    final, ring = data.paths[:, -1].to_numpy(), data.tuning[-1]
    cosines = abs(jo.parts.unit_length(final) @ jo.parts.unit_length(INPUTS).T).min(-1).max(-1)
    projected = data.clusters.to_numpy() @ final[1, 0]
    intermodal_fraction = np.mean(abs(projected - 1) < 0.4)
    return [
        Claim(
            "two inputs: largest |cosine| with the rejected one",
            Source.qualitative(CITATION),
            0,
            cosines[0],
            0,
            1e-3,
        ),
        Claim(
            "two clusters: the same, with its centre",
            Source.qualitative(CITATION),
            0,
            cosines[1],
            0,
            0.05,
        ),
        Claim(
            "share of projections between the modes at 0 and 2",
            Source.qualitative(CITATION),
            0,
            intermodal_fraction,
            0,
            0.01,
        ),
        Claim.near(
            "ring of bars: selectivity 1 − mean/peak",
            Source.derived("(K − 1)/K"),
            (BARS - 1) / BARS,
            1 - ring.mean() / ring.max(),
            1e-3,
        ),
        Claim(
            "|cosine| with the hidden clustered direction",
            Source.qualitative(CITATION),
            1,
            data.alignment[0],
            0.98,
            1,
        ),
        Claim(
            "control: the first principal component's",
            Source.derived("it has less variance"),
            0,
            data.alignment[1],
            0,
            0.1,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abc;dee", (10.5, 6.4))
    for panel, paths, title in zip("ab", data.paths, ("Two inputs", "Two clusters"), strict=True):
        axes[panel].plot(paths[..., 0], paths[..., 1], color="C0", linewidth=0.5)
        axes[panel].plot(*paths[-1].T, "o", color="C0", label="learned weights")
        for x, y in INPUTS:
            axes[panel].axline((0, 0), (-y, x), color="black", linewidth=0.8, linestyle=":")
        axes[panel].set(
            aspect="equal",
            xlabel="input 1",
            ylabel="input 2",
            title=f"{title}; dotted: orthogonal to one",
        )
    axes["a"].plot(*INPUTS.T, "s", color="C1", label="inputs")
    axes["b"].plot(*data.clusters.T, ".", color="C1", markersize=1)
    axes["c"].hist(data.clusters.to_numpy() @ data.paths[1, -1, 0].to_numpy(), 50)
    axes["c"].set(xlabel="response", ylabel="samples", title="The clusters through one cell")
    axes["d"].plot(
        180 * data.bar / BARS, data.tuning.T, "o-", label=[f"step {s}" for s in data.step.values]
    )
    axes["d"].axhline(BARS, color="black", linewidth=1, label="1/P")
    axes["d"].set(xlabel="orientation (degrees)", ylabel="response", title="A ring of bars")
    for name, projection in zip(data.method.values, data.projection, strict=True):
        axes["e"].hist(projection, 80, density=True, histtype="step", label=name)
    axes["e"].set(
        xlabel="projection", ylabel="density", title="Projection pursuit in eight dimensions"
    )
    for panel in "ade":
        axes[panel].legend()
    return figure


if __name__ == "__main__":
    main()
