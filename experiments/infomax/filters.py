"""What noise does to the best linear code: two cells, local filters, and filters for photographs.

Two cells turn from diverse to redundant. Filters whose long lines are noisy become centre-surround
in space and biphasic in time. For photographs, the surround fades as the noise rises.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import jaxorg as jo
from jaxorg import theory

from .._photographs import load_photographs
from .._runner import BaseSettings, Claim, Source, main

SIDE, CORRELATION = 32, 0.5
LINE = np.fft.fftfreq(SIDE, 1 / SIDE)
SPECTRUM = jo.stimuli.compute_ring_spectrum(SIDE, 4)
COST = np.exp((LINE / 6) ** 2)
CASES = {
    "spatial": (COST, 0, 20.849, -0.131),
    "with gain control": (COST, 0.4, 9.771, -0.357),
    "temporal": (np.exp(np.arange(SIDE) / 6), 0.4, 9.468, -0.476),
}
"""The cost and gain control, then I and min c / max c from an independent optimisation."""
NOISES = [0.01, 0.1, 1, 10, 100, 1000]
RATE = jo.Exponential(0.03, 1e-4)


@dataclass(frozen=True)
class Settings(BaseSettings):
    steps: int = 4000
    seeds: int = 24
    """Random starts, of which the best is used; a sixth as many in two dimensions."""
    data: Path | None = None
    """Your own photographs: a file or a directory."""


QUICK = {"steps": 2500, "seeds": 18}
MEASURES = {
    "information": lambda model, state: model.objective(state.weights),
    "filter": lambda model, state: model.filter(state.weights),
}


def optimise_filter(
    spectrum: Any, cost: Any, gain_control: float, noises: list[float], settings: Settings
) -> xr.Dataset:
    model = jo.models.InfomaxLocalFilter(spectrum, cost=cost, gain_control=gain_control, rate=RATE)
    seeds = settings.seed_range(settings.seeds if cost.ndim == 1 else max(settings.seeds // 6, 1))
    table = jo.sweep(
        model, steps=settings.steps, seeds=seeds, over={"noise": noises}, measure=MEASURES
    )
    return table.isel(seed=table["information"].argmax("seed"))


def simulate(settings: Settings) -> xr.Dataset:
    images = jo.fields.prepare(load_photographs(settings.data), SIDE, "standardise")
    pair = jo.sweep(
        jo.models.InfomaxCells([[1, CORRELATION], [CORRELATION, 1]], rate=RATE),
        steps=8 * settings.steps,  # the optimum is nearly flat where the cells merge
        seeds=settings.seed_range(4),
        over={"noise": np.arange(0.1, 2.6, 0.25)},
        measure={"cosine": lambda _, state: abs(state.weights[0] @ state.weights[1])},
    )
    rings = [
        optimise_filter(SPECTRUM, cost, gain, [0.1], settings) for cost, gain, *_ in CASES.values()
    ]
    plane = optimise_filter(
        np.outer(SPECTRUM, SPECTRUM), np.outer(COST, COST), 0.4, [0.1], settings
    )
    natural = optimise_filter(
        jo.stimuli.compute_image_spectrum(images, SIDE),
        np.outer(COST, COST) ** 2,
        0.4,
        NOISES,
        settings,
    )
    return pair.assign(
        ring=(("case", "s"), [table["filter"][0] for table in rings]),
        information=("case", [table["information"][0] for table in rings]),
        plane=(("y", "x"), np.fft.fftshift(plane["filter"][0])),
        natural=(("level", "y", "x"), np.fft.fftshift(natural["filter"], (1, 2))),
    )


def compute_surround_ratio(filters: Any) -> np.ndarray:
    """The summed negative weights over the summed positive ones."""
    c = np.asarray(filters)
    return -c.clip(None, 0).sum((-2, -1)) / c.clip(0).sum((-2, -1))


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    expected = theory.infomax.compute_two_cell_cosine(CORRELATION, data.noise)[:, None]
    plane, natural = data.plane.to_numpy(), compute_surround_ratio(data.natural)
    reference, citation = "an independent optimisation", "Linsker 1989, NIPS 1"
    core = np.fft.fftshift(np.hypot(*np.ix_(LINE, LINE))) <= 2
    return [
        Claim(
            "two cells: largest error of the cosine",
            Source.derived("min(1, Bq/(1 − q²))"),
            0,
            abs(data.cosine - expected).max(),
            0,
            1e-3,
        ),
        *(
            claim
            for (name, (*_, information, depth)), c, measured in zip(
                CASES.items(), data.ring, data.information, strict=True
            )
            for claim in (
                Claim.near(
                    f"{name}: information",
                    Source.regression(reference),
                    information,
                    measured,
                    0.01,
                ),
                Claim.near(
                    f"{name}: min c / max c",
                    Source.regression(reference),
                    depth,
                    c.min() / c.max(),
                    0.01,
                ),
            )
        ),
        Claim(
            "two dimensions: least weight of the centre, over the peak",
            Source.qualitative(citation),
            None,
            plane[core].min() / plane.max(),
            0,
        ),
        Claim(
            "two dimensions: surround over centre",
            Source.qualitative(citation),
            None,
            compute_surround_ratio(plane),
            0.3,
        ),
        Claim(
            "two dimensions: change under a quarter turn",
            Source.qualitative(citation),
            0,
            np.linalg.norm(plane[1:, 1:] - np.rot90(plane[1:, 1:])),
            0,
            0.05,
        ),
        Claim(
            "photographs: surround over centre at the least noise",
            Source.qualitative("Atick & Redlich 1990"),
            None,
            natural[0],
            0.5,
        ),
        Claim(
            "photographs: the same at the most noise",
            Source.qualitative("Atick & Redlich 1990"),
            0,
            natural[-1],
            0,
            0.1,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abcd;eeef", (12, 5.8))
    noise = np.linspace(0, 2.5, 101)
    jo.plots.plot_prediction(
        axes["a"],
        noise,
        theory.infomax.compute_two_cell_cosine(CORRELATION, noise),
        label="closed form",
    )
    jo.plots.plot_measurements(axes["a"], data.noise, data.cosine.mean("seed"), label="learned")
    axes["a"].set(
        xlabel="noise", ylabel="|cosine| between the cells", title="Two cells become redundant"
    )
    for c, label in zip(data.ring[:2], ("line noise alone", "with gain control"), strict=True):
        axes["b"].plot(np.fft.fftshift(LINE), np.fft.fftshift(c), "o-", markersize=3, label=label)
    axes["b"].set(
        xlabel="displacement", ylabel="weight", ylim=(None, 0.95), title="Spatial filters"
    )
    axes["c"].plot(data.ring[2, :16], "o-", markersize=3)
    axes["c"].set(xlabel="delay", ylabel="weight", title="The temporal filter")
    jo.plots.plot_field(axes["d"], data.plane[6:-5, 6:-5]).set_title(
        "Two dimensions (red +, blue −)"
    )
    jo.plots.plot_field_gallery(
        axes["e"], data.natural[:, 10:-9, 10:-9], len(NOISES), vmin=-0.5, vmax=0.5
    )
    axes["e"].set_xticks(7 + 15 * np.arange(len(NOISES)), [f"noise {n}" for n in NOISES])
    axes["e"].set_title(
        "Filters for the spectrum of photographs; colours saturate at half the peak"
    )
    axes["f"].semilogx(NOISES, compute_surround_ratio(data.natural), "o-")
    axes["f"].set(xlabel="noise", ylabel="surround / centre", title="The surround fades")
    axes["a"].legend()
    axes["b"].legend(loc="upper left")
    return figure


if __name__ == "__main__":
    main()
