"""Odours in a mixture take turns, and a figure fires apart from its ground.

Fifty oscillators store eight odours and smell three at once. In the visual network a figure differs
from the ground in each of three modalities, which only the links between cells at one position tie
together.
"""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import jaxorg as jo

from .._runner import BaseSettings, Claim, Source, main

FIGURE = np.pad(np.ones((5, 6), int), [(1, 2), (1, 1)]).ravel()
ODOUR = np.repeat([0, 1, 2], 8)
RECORD = {"activity": lambda _, state: state.activity}


@dataclass(frozen=True)
class Settings(BaseSettings):
    seeds: int = 20


QUICK = {"seeds": 6}


def simulate_olfaction(seed: int, is_stored: bool) -> np.ndarray:
    """The activity of the 24 units of three odours, stored or else replaced by others."""
    odours = np.random.default_rng(seed).permuted(np.tile(np.arange(50) < 8, (8, 1)), axis=1)
    if is_stored:
        odours[:3] = np.arange(50) // 8 == np.arange(3)[:, None]
    model = jo.models.OlfactorySegmentation.storing(odours, np.arange(50) < 24)
    return np.asarray(
        jo.run(model, steps=30_000, key=seed, record=RECORD, every=20).records["activity"]
    )[:, :24]


def simulate_vision(seed: int, is_linked: bool) -> np.ndarray:
    links = (0.15 / 32, 0.025) if is_linked else (0.2 / 32, 0.0)
    model = jo.models.VisualSegmentation(np.tile(FIGURE[:, None], 3), *links)
    onsets = jo.stimuli.Onsets(np.random.default_rng(seed).integers(0, 15, 192))
    return np.asarray(
        jo.run(model, onsets, steps=1000, key=seed, record=RECORD).records["activity"]
    )


def simulate(settings: Settings) -> xr.Dataset:
    data = xr.Dataset()
    for name, simulate_modality, groups in (
        ("smell", simulate_olfaction, ODOUR),
        ("sight", simulate_vision, FIGURE.repeat(3)),
    ):
        runs = [
            [simulate_modality(s, is_intact) for s in settings.seed_range(settings.seeds)]
            for is_intact in (True, False)
        ]
        scores = [
            [jo.measures.compute_block_synchrony(a[len(a) // 2 :], groups) for a in r] for r in runs
        ]
        data[name] = ("case", "seed", "kind"), scores
        data[f"{name}_raster"] = ("case", f"{name}_step", f"{name}_cell"), [r[0] for r in runs]
    return data


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    (known, unknown), sight = data.smell.mean("seed"), data.sight
    split_fractions = ((sight[..., 0] > 0.8) & (sight[..., 1] < -0.2)).mean("seed")
    wang, buhmann = "Wang et al. 1990", "von der Malsburg & Buhmann 1992"
    return [
        Claim("correlation within stored odours", Source.qualitative(wang), None, known[0], 0.8),
        Claim("correlation between them", Source.qualitative(wang), None, known[1], high=-0.15),
        Claim(
            "control: within less between, for unknown odours",
            Source.qualitative(wang),
            0,
            unknown[0] - unknown[1],
            -0.2,
            0.2,
        ),
        Claim(
            "share of scenes split into figure and ground",
            Source.qualitative(buhmann),
            1,
            split_fractions[0],
            0.8,
        ),
        Claim(
            "control: the same without position links",
            Source.qualitative(buhmann),
            0,
            split_fractions[1],
            high=0.2,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("ab;cd;ee", (10.5, 6.6), height_ratios=[1, 1, 0.6])
    for case, title in enumerate(["Three stored odours", "Three unknown odours"]):
        panel = axes["ab"[case]]
        panel.imshow(
            data.smell_raster[case, -500:].T, cmap="Greys", aspect="auto", extent=(200, 300, 24, 0)
        )
        panel.set(xlabel="time", ylabel="unit", yticks=[0, 8, 16, 24], title=title)
    order = np.lexsort((np.arange(192) % 3, 1 - FIGURE.repeat(3)))
    for case, title in enumerate(["With position links", "Without position links"]):
        panel = axes["cd"[case]]
        panel.imshow(
            data.sight_raster[case, -100:, order].T,
            cmap="Greys",
            aspect="auto",
            extent=(900, 1000, 192, 0),
        )
        panel.set(
            xlabel="step", ylabel="cell: figure, then ground", yticks=[0, 90, 192], title=title
        )
    frames = data.sight_raster[0, -24::2].to_numpy().reshape(-1, 8, 8, 3).mean(-1)
    axes["e"].imshow(
        np.hstack(list(np.pad(frames, [(0, 0), (0, 0), (0, 1)], constant_values=np.nan))),
        cmap="magma",
    )
    axes["e"].set_title("The scene at every second step, with position links")
    axes["e"].axis("off")
    return figure


if __name__ == "__main__":
    main()
