"""What each ingredient does in the marker, arrow and adhesion models.

Each panel sets a model beside a control that lacks the ingredient, or has it reversed.
"""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from scipy.spatial import KDTree

import jaxorg as jo
from jaxorg import models

from .._runner import BaseSettings, Claim, Source, main
from ._animals import (
    CHAINS,
    compute_polarity,
    compute_terminal_positions,
    develop_population,
    plot_chain,
)

EQUAL = models.Anatomy.intact(40, 40)
SWAPPED = CHAINS.translocated_graft()
PANELS = {
    "Marker induction": ["sketch", "no sketch"],
    "Arrow model": ["arrows", "arrows, rotated graft", "arrows, swapped grafts"],
    "Branch-arrow, swapped grafts": ["labels", "no labels"],
    "Whitelaw & Cowan": ["graded", "reversed", "flat"],
    "Fraser": ["gradient", "gradient reversed", "no gradient"],
}
SEED_MULTIPLIERS = {"no sketch": 12, "flat": 50}
"""These two sometimes find order by chance, so their fractions need many runs."""


@dataclass(frozen=True)
class Settings(BaseSettings):
    seeds: int = 10


QUICK = {"seeds": 8}


def simulate(settings: Settings) -> xr.Dataset:
    arrows = models.ArrowModel(EQUAL)
    adhesion, fraser = models.WhitelawCowan(EQUAL), models.FraserAdhesion(CHAINS)
    cases = {
        "sketch": (models.MarkerInduction(CHAINS), CHAINS, 1000),
        "no sketch": (models.MarkerInduction(CHAINS, window=1), CHAINS, 1000),
        "arrows": (arrows, EQUAL, 1000),
        "arrows, rotated graft": (arrows, EQUAL.rotated_graft(), 1000),
        "arrows, swapped grafts": (arrows, EQUAL.translocated_graft(), 1000),
        "labels": (models.BranchArrow(CHAINS), SWAPPED, 1000),
        "no labels": (models.BranchArrow(CHAINS, pull=0), SWAPPED, 1000),
        "half, labels": (models.BranchArrow(CHAINS), CHAINS.half_retina(), 1000),
        "half, no labels": (models.BranchArrow(CHAINS, pull=0), CHAINS.half_retina(), 1000),
        "graded": (adhesion, EQUAL, 2000),
        "reversed": (adhesion, EQUAL.rotated_graft(0, 1), 2000),
        "flat": (jo.replace(adhesion, {"gradient": 0}), EQUAL, 2000),
        "gradient": (fraser, CHAINS, 1000),
        "gradient reversed": (fraser, CHAINS.rotated_graft(0, 1), 1000),
        "no gradient": (jo.replace(fraser, {"gradient": 0}), CHAINS, 1000),
    }
    terminals = {}
    for name, (model, anatomy, steps) in cases.items():
        seeds = settings.seed_range(SEED_MULTIPLIERS.get(name, 1) * settings.seeds)
        terminals[name] = (
            (f"seed, {name}", f"fibre, {name}"),
            compute_terminal_positions(develop_population(model, anatomy, steps, seeds)),
        )

    planes = models.MarkerInduction(models.Anatomy.intact((12, 12), (16, 16)))
    adult = jo.run(planes, steps=1000, key=settings.key).state
    half = models.regenerate(
        planes, planes.anatomy.half_retina(), steps=3000, key=settings.key, before=adult
    )
    square = models.Anatomy.intact((14, 14), (14, 14))
    eyes = [
        jo.run(models.FraserAdhesion(square, affinity, eyes=2), steps=1000, key=settings.key)
        for affinity in (0.5, 0)
    ]
    return xr.Dataset(
        terminals
        | {
            "whole": (("row", "column", "axis"), np.asarray(planes.net(adult))),
            "half": (("half row", "column", "axis"), np.asarray(half.model.net(half.state))),
            "eyes": (
                ("affinity", "arbor", "axis"),
                np.array([result.state.places for result in eyes]),
            ),
        }
    )


def compute_same_eye_fraction(positions: np.ndarray) -> float:
    """The fraction of each arbor's six nearest neighbours that come from its own eye."""
    eye = np.arange(len(positions)) >= len(positions) / 2
    return float(
        np.mean(eye[np.asarray(KDTree(positions).query(positions, 7)[1])[:, 1:]] == eye[:, None])
    )


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    rank = {name: compute_polarity(data[name]) for names in PANELS.values() for name in names}
    shift = {
        n: (data[n].values[:, 6:14] - data[n].values[:, 26:34]).mean() / 2 + 0.25
        for n in ("labels", "no labels")
    }
    labelled_span, unlabelled_span = (
        np.ptp(data[f"half, {n}"].to_numpy(), axis=1).mean() for n in shift
    )
    order, (same_eye_fraction, control_fraction) = (
        jo.measures.map_order,
        map(compute_same_eye_fraction, data.eyes.to_numpy()),
    )
    spread = np.ptp(data.half.to_numpy()[..., 0]) / np.ptp(data.whole.to_numpy()[..., 0])
    fibre_order = np.argsort(data["arrows, rotated graft"].values)
    inside = compute_polarity(fibre_order[:, 13:28]).max()
    plane = jo.measures.map_polarity(data.eyes[0, :196].to_numpy().reshape(14, 14, 2)).min()
    marker_citation, arrow_citation = (
        "Willshaw & von der Malsburg 1979",
        "Hope, Hammond & Gaze 1976",
    )
    whitelaw, fraser = "Whitelaw & Cowan 1981", "Fraser 1985"
    return [
        Claim(
            "markers: least rank correlation",
            Source.qualitative(marker_citation),
            1,
            rank["sketch"].min(),
            low=0.98,
        ),
        Claim(
            "control: … share ordered without a sketch",
            Source.regression(),
            0,
            np.mean(abs(rank["no sketch"]) > 0.98),
            high=0.34,
        ),
        Claim(
            "… order between planes",
            Source.qualitative(marker_citation),
            1,
            order(data.whole),
            low=0.9,
        ),
        Claim(
            "… order of half a plane",
            Source.qualitative(marker_citation),
            1,
            jo.measures.map_polarity(data.half).min(),
            low=0.9,
        ),
        Claim(
            "… its span against the whole retina's",
            Source.qualitative(marker_citation),
            1,
            spread,
            low=0.8,
        ),
        Claim.near(
            "arrows: least rank correlation",
            Source.qualitative(arrow_citation),
            1,
            rank["arrows"].min(),
            1e-9,
        ),
        Claim.near(
            "… within a rotated graft", Source.qualitative(arrow_citation), -1, inside, 1e-9
        ),
        Claim.near(
            "… with swapped grafts, which it ignores",
            Source.qualitative(arrow_citation),
            1,
            rank["arrows, swapped grafts"].min(),
            1e-9,
        ),
        Claim(
            "branch-arrow: shift of a graft moved by 0.5",
            Source.qualitative("Overton & Arbib 1982"),
            0.5,
            shift["labels"],
            0.33,
            0.5,
        ),
        Claim.near(
            "control: … without labels", Source.derived("symmetry"), 0, shift["no labels"], 0.05
        ),
        Claim(
            "… span of a half retina without labels",
            Source.qualitative("Overton & Arbib 1982"),
            1,
            unlabelled_span,
            low=0.95,
        ),
        Claim(
            "… with labels, which hold it back",
            Source.regression("a trade-off"),
            None,
            labelled_span,
            0.6,
            0.9,
        ),
        Claim(
            "Whitelaw & Cowan: least rank correlation",
            Source.qualitative(whitelaw),
            1,
            rank["graded"].min(),
            low=0.98,
        ),
        Claim(
            "… greatest with a reversed gradient",
            Source.qualitative(whitelaw),
            -1,
            rank["reversed"].max(),
            high=-0.98,
        ),
        Claim(
            "control: … share ordered with flat adhesion",
            Source.regression(),
            None,
            np.mean(abs(rank["flat"]) > 0.98),
            high=0.34,
        ),
        Claim(
            "Fraser: mean rank correlation",
            Source.qualitative(fraser),
            1,
            rank["gradient"].mean(),
            low=0.85,
        ),
        Claim(
            "… with a reversed gradient",
            Source.qualitative(fraser),
            -1,
            rank["gradient reversed"].mean(),
            high=-0.85,
        ),
        Claim("… between planes, with two eyes", Source.qualitative(fraser), 1, plane, low=0.85),
        Claim(
            "… neighbours from the same eye",
            Source.qualitative(fraser),
            None,
            same_eye_fraction,
            low=0.85,
        ),
        Claim.near(
            "control: … without the affinity",
            Source.derived("symmetry"),
            0.5,
            control_fraction,
            0.1,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abc;def;ghi", (10.5, 11))
    for panel, (title, names) in zip("adefg", PANELS.items(), strict=True):
        for name, size in zip(names, (8, 5, 3), strict=False):
            plot_chain(
                axes[panel], data[name][0], label=name.removeprefix("arrows, "), markersize=size
            )
        axes[panel].set_title(title, pad=20)
        axes[panel].legend(
            loc="lower center",
            bbox_to_anchor=(0.5, 0.98),
            ncols=3,
            handletextpad=0,
            columnspacing=0.3,
        )
    for panel, name in (("b", "whole"), ("c", "half")):
        jo.plots.plot_net(axes[panel], jo.Sheet(data[name].shape[:2]), data[name].to_numpy())
        axes[panel].set_title(f"Marker induction, {name} retina")
    for panel, positions, title in zip(
        "hi", data.eyes.to_numpy(), ["with", "without"], strict=True
    ):
        for eye in np.split(positions, 2):
            axes[panel].plot(*eye.T, "o", alpha=0.7)
        axes[panel].set_title(f"Fraser, two eyes {title} affinity")
    for panel in "bchi":
        axes[panel].set(
            xlim=(0, 1), ylim=(0, 1), xlabel="tectal x", ylabel="tectal y", aspect="equal"
        )
    return figure


if __name__ == "__main__":
    main()
