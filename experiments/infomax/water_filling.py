"""Gradient ascent on information finds Linsker's water-filling filter.

A ring of 64 cells shares one filter, which starts at random and is climbed with Adam. All noise
levels and seeds run as one population.
"""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import jaxorg as jo
from jaxorg.theory import infomax as theory

from .._runner import Ablation, BaseSettings, Claim, Source, main

SPECTRUM = jo.stimuli.compute_ring_spectrum(64, width=6)
PUBLISHED = [5.417, 5.409, 5.378, 5.306, 5.134, 4.689, 3.376]
"""z₀ to z₆ at noise 1: Linsker, NIPS 1, p. 186."""


@dataclass(frozen=True)
class Settings(BaseSettings):
    steps: int = 10_000
    seeds: int = 8


QUICK = {"seeds": 2}
ABLATIONS = [
    Ablation.of_learning(jo.models.InfomaxFilter),
    Ablation.of_parameters(
        "an objective that ignores the noise", jo.models.InfomaxFilter, noise=1e-3
    ),
]


def simulate(settings: Settings) -> xr.Dataset:
    return jo.sweep(
        jo.models.InfomaxFilter(SPECTRUM, rate=jo.Exponential(0.02, 1e-5)),
        steps=settings.steps,
        seeds=settings.seed_range(settings.seeds),
        over={"noise": 10 ** np.linspace(-2, 2, 9)},
        measure={"gains": lambda model, state: model.gains(state.weights)},
        record={"information": lambda model, state: model.objective(state.weights)},
        every=max(1, settings.steps // 2000),
    )


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    gains, noises = data.gains.sel(noise=1).to_numpy(), data.noise.to_numpy()
    optimal_gains = np.array([theory.solve_water_filling(SPECTRUM, noise) for noise in noises])
    bound = np.array([theory.compute_information(SPECTRUM, noise) for noise in noises])
    source = Source.published("Linsker 1989, NIPS 1")
    return [
        *(
            Claim.near(
                f"z{k} at noise 1, worst seed",
                source,
                z,
                gains[abs(gains[:, k] - z).argmax(), k],
                1e-3,
            )
            for k, z in enumerate(PUBLISHED)
        ),
        Claim("largest gain beyond k = 6 at noise 1", source, 0, gains[:, 7:-6].max(), 0, 1e-3),
        Claim(
            "largest error of any gain, at any noise",
            Source.derived("water-filling"),
            0,
            abs(data.gains - optimal_gains[:, None]).max(),
            0,
            1e-3,
        ),
        Claim(
            "largest error of the information, in nats",
            Source.derived("water-filling"),
            0,
            abs(data.information[..., -1] - bound[:, None]).max(),
            0,
            1e-3,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abc", (10.5, 3.4))
    k = np.arange(-12, 13)
    gains, level = data.gains.isel(seed=0), theory.compute_water_level(SPECTRUM, 1)
    floor = 1 / SPECTRUM[k]
    axes["a"].bar(k, floor, 1, color="0.8", label=r"noise/$\lambda_k$")
    axes["a"].bar(k, gains.sel(noise=1)[k], 1, bottom=floor, color="C5", label="learned gain $z_k$")
    axes["a"].axhline(level, color="black", linewidth=1, label="predicted level")
    axes["a"].set(
        xlabel="frequency $k$",
        ylabel="height",
        xlim=(-9.5, 9.5),
        ylim=(0, 9),
        title="The vessel at noise 1",
    )

    for noise, colour in ((0.01, "C2"), (1, "C0"), (100, "C1")):
        learned, curve = (v.sel(noise=noise, method="nearest") for v in (gains, data.information))
        jo.plots.plot_prediction(
            axes["b"], k[12:], theory.solve_water_filling(SPECTRUM, noise)[k[12:]], color=colour
        )
        jo.plots.plot_measurements(
            axes["b"], k[12:], learned[k[12:]], color=colour, label=f"noise {noise}"
        )
        axes["c"].plot(
            data.step, curve.T / theory.compute_information(SPECTRUM, noise), c=colour, lw=0.7
        )
    axes["b"].plot(PUBLISHED, "ks", fillstyle="none", markersize=7, label="published")
    axes["b"].set(
        xlabel="frequency $k$", ylabel="gain $z_k$", title="Learned gains; lines are the optimum"
    )
    axes["c"].axhline(1, color="black", linewidth=1)
    axes["c"].set(
        xscale="log", xlabel="step", ylabel="information / optimum", title="The ascent of each seed"
    )
    axes["a"].legend(loc="upper center")
    axes["b"].legend()
    return figure


if __name__ == "__main__":
    main()
