"""Cooled slowly, a collapsed ring of units opens at a critical value that has a closed form.

That holds for the temperature of soft topographic quantisation and for the width K of the elastic
net. Every run begins as the same tiny cloud at the data's mean, and keeps one value throughout.
"""

from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import jaxorg as jo
from jaxorg.theory import feature_maps as theory

from .._runner import BaseSettings, Claim, Source, main

LEVELS = np.array([0.5, 0.6, 0.7, 0.8, 0.9, 0.94, 0.97, 1.03, 1.06, 1.1, 1.2, 1.3])
POINTS, RADIUS = 30, 1.5
SOURCES = {
    "soft quantisation": "Graepel, Burger & Obermayer 1997",
    "elastic net": "Durbin, Szeliski & Yuille 1989",
}


@dataclass(frozen=True)
class Settings(BaseSettings):
    steps: int = 12_000
    """The number of steps of the elastic net; soft quantisation takes a tenth."""


QUICK = {"steps": 8000}


def simulate(settings: Settings) -> xr.Dataset:
    rng = np.random.default_rng(settings.seed)
    points = rng.random((POINTS, 2))
    variance = np.linalg.eigvalsh(np.cov(points.T, bias=True))[-1]

    def measure_extents(model: Any, name: str, critical: float, steps: int) -> np.ndarray:
        initial_weights = points.mean(0) + 1e-3 * rng.normal(size=(model.sheet.units, 2))
        return jo.sweep(
            model,
            jo.stimuli.Dataset(points),
            steps=steps,
            over={name: critical * LEVELS},
            state={"weights": initial_weights},
            measure={"extent": lambda _, state: jnp.sqrt(state.weights.var(0).sum())},
        ).extent.values[:, 0]

    soft = jo.models.SoftTopographicQuantiser(jo.Sheet(12, wrap=True), radius=RADIUS)
    net = jo.models.ElasticNet(jo.Sheet(75, wrap=True), tension=2, rate=0.5)
    temperature = theory.compute_splitting_temperature(variance, 12, RADIUS)
    width = theory.compute_opening_width(
        variance, POINTS, 75, float(net.attraction), float(net.tension)
    )
    extents = [
        measure_extents(soft, "temperature", temperature, settings.steps // 10),
        measure_extents(net, "width", width, settings.steps),
    ]
    return xr.Dataset(
        {"extent": (("model", "level"), extents)}, {"model": [*SOURCES], "level": LEVELS}
    )


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    return [
        claim
        for name, source in SOURCES.items()
        for claim in (
            Claim(
                f"{name}: size 3% above",
                Source.derived(source),
                0,
                data.extent.loc[name, 1.03],
                high=1e-4,
            ),
            Claim(
                f"{name}: size 3% below",
                Source.derived(source),
                None,
                data.extent.loc[name, 0.97],
                low=0.02,
            ),
        )
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("ab", (8.5, 3.4), sharey=True)
    for panel, name, parameter in zip(
        axes.values(), SOURCES, ("temperature", "width K"), strict=True
    ):
        jo.plots.plot_measurements(panel, LEVELS, data.extent.loc[name], label="measured")
        panel.axvline(1, color="black", linewidth=1, label="predicted transition")
        panel.set(xlabel=f"{parameter} ÷ its critical value", title=name.capitalize())
        panel.legend()
    axes["a"].set_ylabel("units' r.m.s. distance from their mean")
    return figure


if __name__ == "__main__":
    main()
