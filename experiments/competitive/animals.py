"""The lecture's Figure 2: sixteen animals, each 13 attributes, sort themselves on a sheet.

Each unit is labelled by the animal that excites it most. Birds, hunters and hoofed animals form
connected regions, though the dot product with forgetting splits the hunters in about one run of
ten. Without a neighbourhood there is no order.
"""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import jaxorg as jo

from .._runner import BaseSettings, Claim, Source, main

SHEET = jo.Sheet((10, 10))
NAMES, ROWS = jo.stimuli.animals()
GROUPS = {"birds": ROWS[:, 8] > 0, "hunters": ROWS[:, 9] > 0, "hoofed animals": ROWS[:, 6] > 0}
RULES = ("nearest unit", "dot product, forgetting", "dot product, normalisation")
CONTROL = "control: no neighbourhood"
EXCEPTION_CASE = RULES[1], "hunters"


@dataclass(frozen=True)
class Settings(BaseSettings):
    steps: int = 2000
    seeds: int = 200


QUICK = {"seeds": 60}


def _find_preferred_inputs(model: jo.Model, state: Any) -> jax.Array:
    return jnp.argmax(state.weights @ ROWS.T, -1)


def simulate(settings: Settings) -> xr.Dataset:
    nearest = jo.models.Kohonen(
        SHEET, rate=jo.Exponential(0.5, 0.02), radius=jo.Exponential(5, 0.5)
    )
    models = [
        nearest,
        jo.replace(nearest, {"metric": "dot"}),
        jo.models.NormalisedKohonen(SHEET, rate=nearest.rate, radius=nearest.radius),
        jo.replace(nearest, {"radius": jo.Linear(0, 0)}),
    ]
    labels = [
        jo.sweep(
            model,
            jo.stimuli.Dataset(ROWS),
            steps=settings.steps,
            seeds=settings.seed_range(settings.seeds),
            measure={"label": _find_preferred_inputs},
        ).label.to_numpy()
        for model in models
    ]
    region_counts = [
        [
            [jo.measures.count_regions(g[label_map], SHEET) for label_map in maps]
            for g in GROUPS.values()
        ]
        for maps in labels
    ]
    return xr.Dataset(
        {
            "label": (("rule", "row", "column"), [maps[0] for maps in labels]),
            "connected": (("rule", "group"), np.mean(np.equal(region_counts, 1), -1)),
            "all_connected": ("rule", np.equal(region_counts, 1).all(1).mean(-1)),
        },
        {"rule": [*RULES, CONTROL], "group": [*GROUPS]},
    )


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    fraction, source = data.connected, "Ritter & Kohonen 1989"
    return [
        Claim(
            f"{rule}: {group} connected",
            Source.qualitative(source),
            None,
            fraction.loc[rule, group],
            low=0.9,
        )
        for rule in RULES
        for group in GROUPS
        if (rule, group) != EXCEPTION_CASE
    ] + [
        Claim(
            "with forgetting, hunters are connected in most runs",
            Source.regression(),
            None,
            fraction.loc[EXCEPTION_CASE],
            low=0.5,
        ),
        Claim(
            f"{CONTROL}: all three",
            Source.regression(),
            0,
            data.all_connected.loc[CONTROL],
            high=0.1,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("ab;cd", (10, 10.4))
    birds, hunters, hoofed = GROUPS.values()
    for panel, rule in zip(axes.values(), data.rule.values, strict=True):
        labels = data.label.loc[rule].to_numpy()
        kinds = np.select([birds, hoofed], [1, 2], 4)[labels]
        jo.plots.plot_unit_values(panel, SHEET, kinds, cmap="Pastel1", clim=(-0.5, 8.5))
        for (row, column), animal in np.ndenumerate(labels):
            weight = "bold" if hunters[animal] else "normal"
            panel.text(column, row, NAMES[animal], ha="center", va="center", size=8, weight=weight)
        summary = ", ".join(f"{g} {float(data.connected.loc[rule, g]):.0%}" for g in GROUPS)
        panel.set(title=rule.capitalize(), xlabel=f"connected in {settings.seeds} runs: {summary}")
    figure.suptitle("Birds blue, hoofed animals green, other mammals orange; hunters in bold")
    return figure


if __name__ == "__main__":
    main()
