"""Sparse coding recovers a planted dictionary, and grows Gabor-like fields from photographs.

Each field is fitted with a Gabor function. The control learns from the same photographs with
their Fourier phases shuffled, which keeps the spectrum and removes the edges.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax.numpy as jnp
import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import jaxorg as jo

from .._photographs import load_photographs
from .._runner import BaseSettings, Claim, Source, main

SIDE = 12


@dataclass(frozen=True)
class Settings(BaseSettings):
    cells: int = 144
    steps: int = 6000
    data: Path | None = None
    """Your own photographs: a file or a directory."""


QUICK = {"cells": 64, "steps": 2000}


def randomise_phases(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    phases = np.exp(1j * np.angle(np.fft.rfft2(rng.normal(size=image.shape))))
    return np.fft.irfft2(abs(np.fft.rfft2(image)) * phases, image.shape)


def simulate(settings: Settings) -> xr.Dataset:
    rng = np.random.default_rng(settings.seed)
    images = jo.fields.prepare(load_photographs(settings.data), SIDE)
    atoms = np.asarray(jo.parts.unit_length(jnp.asarray(rng.normal(size=(24, 16)))))
    planted = jo.sweep(
        jo.averaged(jo.models.SparseCoding(24), 100),
        jo.stimuli.SparseMixture(atoms),
        steps=1000,
        seeds=settings.seed_range(4),
        over={"sparsity": [0.2, 0]},
        every=20,
        record={"match": lambda _, state: abs(state.weights @ atoms.T).max(0)},
    )
    sizes: Any = {
        "cells": settings.cells,
        "side": SIDE,
        "steps": settings.steps,
        "seed": settings.seed,
    }
    fields = [
        jo.fields.grow(source, "sparse", preparation="standardise", **sizes).fields
        for source in (images, [randomise_phases(image, rng) for image in images])
    ]
    fits = [[jo.measures.fit_gabor(field) for field in group] for group in fields]
    fitted = {
        name: (
            ("source", "cell", "y", "x")[: 2 + np.ndim(value)],
            [[getattr(fit, name) for fit in group] for group in fits],
        )
        for name, value in fits[0][0]._asdict().items()
        if name not in "xy"
    }
    return planted.assign(fitted | {"fields": (("source", "cell", "y", "x"), fields)})


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    recovered_counts = (data.match.isel(step=-1) > 0.95).sum("match_0")
    power = data.fields**2
    # The participation ratio: the number of pixels over which a field is spread.
    area = (power.sum(["y", "x"]) ** 2 / (power**2).sum(["y", "x"])) / SIDE**2
    is_gabor = (
        (data.explained > 0.7) & (data.length > data.width) & (data.frequency * data.length > 0.25)
    )
    is_gabor &= area < 0.25
    citation = "Olshausen & Field 1996"
    return [
        Claim(
            "planted atoms recovered, worst seed",
            Source.derived("the planted dictionary"),
            24,
            recovered_counts[0].min(),
            22,
            24,
        ),
        Claim(
            "control: most recovered without the sparse cost",
            Source.qualitative(citation),
            0,
            recovered_counts[1].max(),
            0,
            2,
        ),
        Claim(
            "median share of a field that a Gabor explains",
            Source.qualitative(citation),
            None,
            data.explained[0].median(),
            0.75,
        ),
        Claim(
            "share of fields that are oriented, localised Gabors",
            Source.qualitative(citation),
            None,
            is_gabor[0].mean(),
            0.6,
        ),
        Claim(
            "control: the same with shuffled phases",
            Source.qualitative(citation),
            0,
            is_gabor[1].mean(),
            0,
            0.2,
        ),
        Claim(
            "localised: median area, as a share of the patch (noise: 1/3)",
            Source.qualitative(citation),
            None,
            area[0].median(),
            0,
            0.25,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abc;def", (11, 7.2), height_ratios=[1.35, 1])
    for name, fields, title in (
        ("a", data.fields[0], "Learned from photographs"),
        ("b", data.fitted[0], "Their Gabor fits"),
        ("c", data.fields[1], "Control: shuffled phases"),
    ):
        jo.plots.plot_field_gallery(axes[name], fields).set_title(title)
    for index, label in enumerate(("sparse cost", "none")):
        recovered_counts = (data.match[index] > 0.95).sum("match_0")
        axes["d"].plot(data.step, recovered_counts.T, color=f"C{index}", linewidth=0.9)[
            0
        ].set_label(label)
    axes["d"].axhline(24, color="black", linewidth=1, label="planted")
    axes["d"].set(
        xlabel="batch", ylabel="atoms with cosine above 0.95", title="A planted dictionary"
    )
    for index, label in enumerate(("photographs", "shuffled phases")):
        axes["e"].hist(data.explained[index], 20, range=(0, 1), alpha=0.7, label=label)
    axes["e"].set(xlabel="share explained by a Gabor", ylabel="fields", title="Quality of the fits")
    jo.plots.plot_measurements(axes["f"], np.degrees(data.angle[0]), data.frequency[0])
    axes["f"].set(
        xlabel="angle, degrees",
        ylabel="cycles per pixel",
        xticks=[0, 45, 90, 135, 180],
        ylim=(0, None),
        title="What the fields cover",
    )
    axes["d"].legend()
    axes["e"].legend(loc="upper left")
    return figure


if __name__ == "__main__":
    main()
