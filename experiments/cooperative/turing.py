"""Turing's ring of twenty cells, and spots and stripes on a sheet.

The growth of each wave comes from the generic stability analysis. Patterns need unequal diffusion
and suitable reactions: with equal diffusion, or without Turing's catalyst, every wave decays.
"""

from dataclasses import dataclass

import jax
import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from scipy import stats

import jaxorg as jo
from jaxorg.theory import cooperative as theory

from .._runner import BaseSettings, Claim, Source, main

RING = jo.models.Turing(jo.Sheet(20, wrap=True), catalyst=0)
WAVES = np.arange(1, 11)
SHEETS = {"spots": (1.8, 60), "stripes": (3.0, 60), "equal diffusion": (1.8, 1)}
"""The feed and the ratio of diffusion."""


@dataclass(frozen=True)
class Settings(BaseSettings):
    rings: int = 200
    side: int = 96


QUICK = {"rings": 64, "side": 48}


def simulate(settings: Settings) -> xr.Dataset:
    with jax.enable_x64(True):
        spectrum = jo.analysis.stability(
            RING, at={"first": np.ones(20), "second": np.ones(20)}, modes=40
        )
        waves = abs(np.fft.fft(spectrum.vectors[:, :20]))[:, :11].round(9).argmax(1)
        growth = [np.real(spectrum.eigenvalues)[waves == s].max() for s in WAVES]
    line = jo.models.Schnakenberg(jo.Sheet(100, wrap=True))
    onset = jo.analysis.critical_value(
        line,
        parameter="diffusion",
        between=(1, 20),
        near={"first": np.ones(100), "second": np.full(100, 0.9)},
    )
    rings = jo.sweep(
        RING,
        steps=40_000,
        seeds=settings.seed_range(settings.rings),
        over={"catalyst": [0, 0.01, 1 / 16]},
    )
    sheet = jo.models.Schnakenberg(jo.Sheet((settings.side,) * 2, wrap=True), source=0, dt=0.004)
    fields = [
        jo.run(
            jo.replace(sheet, {"feed": b, "diffusion": d}), steps=200_000, key=settings.key
        ).state.first
        for b, d in SHEETS.values()
    ]
    return xr.Dataset(
        {
            "growth": ("wave", growth),
            "onset": onset.value,
            "x": rings["first"].rename(first_0="cell"),
            "y": rings["second"].rename(second_0="cell"),
            "sheet": (("kind", "row", "column"), fields),
        },
        {"wave": WAVES, "kind": list(SHEETS)},
    )


def _predict_growth(waves: np.ndarray) -> np.ndarray:
    return theory.compute_dispersion(theory.TURING_JACOBIAN, [0.5, 0.25], 2 * np.pi * waves / 20)


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    lobes = abs(np.fft.rfft(data.x - data.x.mean("cell"))).argmax(-1)
    skew = stats.skew(data.sheet[:2].to_numpy().reshape(2, -1), 1)
    contrast = data.sheet.std(["row", "column"])
    return [
        Claim(
            "largest error of the dispersion relation",
            Source.derived("closed form"),
            0,
            abs(data.growth - _predict_growth(WAVES)).max(),
            0,
            1e-8,
        ),
        Claim.near(
            "lead of three lobes over four",
            Source.qualitative("Turing 1952, at second hand"),
            0.0084,
            data.growth[2] - data.growth[3],
            2e-4,
        ),
        Claim(
            "share of rings with three lobes at γ = 0.01",
            Source.derived("the fastest wave"),
            1,
            np.mean(lobes[1] == 3),
            0.9,
            1,
        ),
        Claim(
            "share with three or four at γ = 1/16",
            Source.qualitative("Turing 1952"),
            1,
            np.isin(lobes[2], [3, 4]).mean(),
            0.99,
            1,
        ),
        Claim(
            "control: contrast at γ = 0, over the initial noise",
            Source.derived("every wave decays"),
            0,
            data.x[0].std("cell").max() / 0.01,
            0,
            0.2,
        ),
        Claim.relative(
            "ratio of diffusion at which Schnakenberg's waves grow",
            Source.derived("closed form"),
            theory.compute_critical_diffusion(theory.compute_schnakenberg_jacobian(0.1, 0.9)),
            data.onset,
            0.01,
        ),
        Claim(
            "spots: skewness of the pattern",
            Source.regression("peaks on a flat ground"),
            None,
            skew[0],
            low=0.8,
        ),
        Claim(
            "stripes: the same",
            Source.regression("ridges as wide as valleys"),
            0,
            skew[1],
            -0.6,
            0.6,
        ),
        Claim(
            "the fainter pattern's contrast",
            Source.derived("unequal diffusion"),
            None,
            contrast[:2].min(),
            low=0.3,
        ),
        Claim(
            "control: contrast with equal diffusion",
            Source.derived("Turing 1952"),
            0,
            contrast[2],
            0,
            1e-3,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("aaabbb;ccddee", (10, 6.4))
    waves = np.linspace(0.9, 10, 200)
    jo.plots.plot_prediction(axes["a"], waves, _predict_growth(waves), label="closed form")
    jo.plots.plot_measurements(axes["a"], WAVES, data.growth, label="the model's Jacobian")
    axes["a"].set(
        xlabel="lobes round the ring", ylabel="growth rate", title="Turing's ring at γ = 0"
    )
    for name in "xy":
        axes["b"].plot(data.cell, data[name][2, 0], "o-", label=name.upper())
    axes["b"].set(
        xticks=range(0, 20, 5),
        xlabel="cell",
        ylabel="concentration",
        title="Its final pattern at γ = 1/16",
    )
    for panel, (name, (feed, ratio)) in zip("cde", SHEETS.items(), strict=True):
        jo.plots.plot_field(axes[panel], data.sheet.sel(kind=name), cmap="viridis", vmin=0, vmax=6)
        axes[panel].set_title(f"{name.capitalize()}: b = {feed}, d = {ratio}")
    figure.colorbar(axes["e"].images[0], label="activator")
    axes["a"].legend()
    axes["b"].set_ylim(-0.1, 2.1)
    axes["b"].legend(loc="upper center", ncols=2)
    return figure


if __name__ == "__main__":
    main()
