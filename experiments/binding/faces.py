"""Three matchers recognise by correspondence, beside raw pixels and a shifted rigid grid.

--data takes a folder with a subfolder of portraits for each person. Gallery k holds each person's
k-th image, and all other images are probes. Without it the "people" are rearrangements of one
portrait, each shown shifted, warped and noisy.
"""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import skimage
import xarray as xr
from matplotlib.figure import Figure
from scipy import ndimage
from sklearn.metrics import pairwise_distances_argmin

import jaxorg as jo
from jaxorg.binding import Faces, jets

from .._runner import BaseSettings, Claim, Source, main
from ._grids import draw_grid

MATCHERS = ("elastic graph", "control units", "dynamic links")
BOUNDS = (0.8, 0.79, 0.74)


@dataclasses.dataclass(frozen=True)
class Settings(BaseSettings):
    data: Path | None = None
    """A directory with one subdirectory for each person."""
    galleries: int = 10
    """The maximum number of galleries to average over. The controls use the first."""


QUICK = {"galleries": 1}


def generate_distorted_faces(seed: int) -> Faces:
    rng, images, people = np.random.default_rng(seed), [], []
    # Like faces, these are made of the same parts and differ in their arrangement. Different
    # photographs would be distinguished by texture alone, even when scrambled.
    tiles = skimage.color.rgb2gray(skimage.data.astronaut())[54:182, 160:288].reshape(4, 32, 4, 32)
    tiles = tiles.swapaxes(1, 2).reshape(16, 32, 32)
    orders = [np.arange(16), *(rng.permutation(16) for _ in range(15))]
    parts = [
        tiles[order].reshape(4, 4, 32, 32).swapaxes(1, 2).reshape(128, 128) for order in orders
    ]
    for person, photo in enumerate(parts):
        for _ in range(3):
            warp = np.asarray(ndimage.zoom(rng.normal(0, 1.5, (2, 3, 3)), (1, 112 / 3, 92 / 3)))
            positions = np.indices(jets.SIZE) + warp + rng.uniform((3, 13), (13, 23))[:, None, None]
            images.append(
                ndimage.map_coordinates(photo, positions, order=1, mode="mirror")
                + rng.normal(0, 0.05, jets.SIZE)
            )
            people.append(str(person))
    return Faces.of(images, people)


def scramble_jets(gallery: Faces, seed: int) -> Faces:
    """Return `gallery` with each face's jets permuted among its nodes."""
    shuffled, nodes = gallery.jets.copy(), slice(jets.MARGIN, -jets.MARGIN, jets.SPACING)
    for face in shuffled[:, nodes, nodes]:
        face[:] = np.random.default_rng(seed).permutation(face.reshape(-1, 40)).reshape(face.shape)
    return dataclasses.replace(gallery, jets=shuffled)


def compute_shift_agreement(recognition: jo.binding.Recognition) -> float:
    """The fraction of neighbouring nodes that have the same shift."""
    shifts = recognition.mapping - jets.NODES.reshape(*jets.GRID, 2)
    return np.concatenate([~np.diff(shifts, axis=a).any(-1).ravel() for a in (1, 2)]).mean()


def simulate(settings: Settings) -> xr.Dataset:
    faces = Faces.read(settings.data) if settings.data else generate_distorted_faces(settings.seed)
    by_person = pd.Series(faces.people).groupby(faces.people)
    image_index = by_person.cumcount().to_numpy()
    if by_person.ngroups < 2 or not image_index.any():
        raise jo.InputError(
            f"--data has {len(faces)} images of {by_person.ngroups} people; it needs a "
            "subdirectory for each of two or more people, one with a second image."
        )
    scores, data = [], xr.Dataset()
    for k in range(min(settings.galleries, int(np.min(by_person.size())))):
        gallery, probes = faces[image_index == k], faces[image_index != k]
        pixels = (f.portraits.reshape(len(f), -1) for f in (probes, gallery))
        predictions = {"raw pixels": gallery.people[pairwise_distances_argmin(*pixels)]}
        recognitions = {
            m: jo.binding.recognise(gallery, probes, m) for m in ("rigid grid", *MATCHERS)
        }
        predictions |= {name: result.people for name, result in recognitions.items()}
        predictions["links, no learning"] = jo.binding.recognise(
            gallery, probes, "dynamic links", rate=0.0
        ).people
        scores.append({name: np.mean(a == probes.people) for name, a in predictions.items()})
        if k == 0:
            data = run_controls(gallery, probes, recognitions, settings.seed)
    table = pd.DataFrame(scores)
    print(f"Percent correct:\n{(100 * table.mean()).round(1).to_string()}\n")
    data["correct"] = xr.DataArray(table.to_numpy(), {"method": list(table)}, ("gallery", "method"))
    return data


def run_controls(
    gallery: Faces, probes: Faces, recognitions: dict[Any, Any], seed: int
) -> xr.Dataset:
    """Return the control scores and, for the figure, the first probe's mappings and matches."""
    scrambled_predictions = [
        jo.binding.recognise(scramble_jets(gallery, seed), probes, m).people for m in MATCHERS
    ]
    unsupported = jo.binding.recognise(gallery, probes, "control units", support=0.0)
    winners = [recognitions[m].scores[0].argmax() for m in MATCHERS]
    return xr.Dataset(
        {
            "scrambled": ("matcher", np.mean(scrambled_predictions == probes.people, 1)),
            "agreement": (
                "support",
                [
                    compute_shift_agreement(recognitions["control units"]),
                    compute_shift_agreement(unsupported),
                ],
            ),
            "probe": (("y", "x"), probes.portraits[0]),
            "winner": (("matcher", "y", "x"), gallery.portraits[winners]),
            "mapping": (
                ("matcher", "row", "column", "axis"),
                [recognitions[m].mapping[0] for m in MATCHERS],
            ),
        }
    )


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    accuracy, source = data.correct.mean("gallery"), "Wolfrum et al. 2008"
    rates = [
        Claim(
            f"share recognised by {name}",
            Source.regression("the level on ORL"),
            None,
            accuracy.sel({"method": name}),
            low,
        )
        for name, low in zip(MATCHERS, BOUNDS, strict=True)
    ]
    if settings.data:
        max_accuracy = data.scrambled.max()
        scrambling = Claim(
            "control: the best when scrambled",
            Source.regression("the level on ORL"),
            None,
            max_accuracy,
            high=0.55,
        )
    else:
        # A near copy retains so many jets that they often identify it in any order.
        loss = accuracy.sel({"method": list(MATCHERS)}).mean() - data.scrambled.mean()
        scrambling = Claim(
            "control: mean loss from scrambling", Source.qualitative(source), None, loss, 0.2
        )
    return [
        *rates,
        scrambling,
        Claim(
            "agreement of neighbouring control units",
            Source.qualitative(source),
            1,
            data.agreement[0],
            0.95,
        ),
        Claim(
            "control: the same without support",
            Source.qualitative(source),
            None,
            data.agreement[1],
            high=0.4,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abcg;defg", (11, 5.6), width_ratios=[1, 1, 1, 1.6])
    for k, name in enumerate(MATCHERS):
        pairs = (
            ("abc"[k], data.winner[k], jets.NODES.reshape(*jets.GRID, 2), f"Chosen by {name}"),
            ("def"[k], data.probe, data.mapping[k].to_numpy(), "Its map on to the probe"),
        )
        for panel, image, nodes, title in pairs:
            axes[panel].imshow(image, cmap="gray")
            draw_grid(axes[panel], nodes, "C4")
            axes[panel].set(title=title, xticks=[], yticks=[])
    names = [*data.method.to_numpy(), *(f"{name}, scrambled" for name in MATCHERS)]
    percentages = 100 * np.concatenate([data.correct.mean("gallery"), data.scrambled])
    bars = axes["g"].barh(names, percentages, color=2 * ["C6"] + 4 * ["C0"] + 3 * ["C1"])
    axes["g"].bar_label(bars, fmt="%.1f", padding=2)
    axes["g"].set(xlabel="percent recognised", xlim=(0, 115), ylim=(8.6, -0.6))
    return figure


if __name__ == "__main__":
    main()
