"""Every model of retinotopy under every surgery, against what fish and frogs do.

Each cell shows the first seed's terminals along the operated axis, over the idealised animal result
in grey, and the share of seeds that agree with it. The compound eye is made in the embryo; the
other surgeries are done on adults, whose nerve regrows. Each model keeps one set of parameters,
except that slow markers are an adult's: their intact and compound-eye cells show the fast model.
The markers' initial sketch already matches the intact and rotated-eye animals, so those are no
claims.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import jaxorg as jo
from jaxorg import models

from .._runner import BaseSettings, Claim, Source, main
from ._animals import CHAINS, compute_terminal_positions, develop_population

MARKER_MODEL = models.MarkerInduction(CHAINS)
MODELS: dict[str, tuple[Any, int]] = {
    "Sperry": (models.SperryAddresses(CHAINS), 200),
    "arrow": (models.ArrowModel(CHAINS), 10_000),
    "branch-arrow": (models.BranchArrow(CHAINS), 1000),
    "Whitelaw & Cowan": (models.WhitelawCowan(models.Anatomy.intact(40, 40)), 2000),
    "Fraser": (models.FraserAdhesion(CHAINS), 1000),
    "markers, fast": (MARKER_MODEL, 10_000),
    "markers, slow": (jo.replace(MARKER_MODEL, {"renewal": 0.01}), 300),
    "activity (1976)": (
        models.WillshawMalsburg(models.Anatomy.intact((8, 6), (8, 6)), marker_place=0.25),
        15_000,
    ),
    "Häussler": (models.HausslerProjection(models.Anatomy.intact(40, 40)), 2000),
}
SURGERIES = {"intact": lambda anatomy: anatomy} | models.SURGERIES


@dataclass(frozen=True)
class Settings(BaseSettings):
    seeds: int = 10


QUICK = {"seeds": 2}


def compute_fibre_masks(anatomy: Any, expected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return masks of the fibres expected over half an arbor from graft edges, and on grafts."""
    side = anatomy.tectum.shape[0]
    rows = np.unravel_index(anatomy.sites, anatomy.tectum.shape)[0].reshape(len(anatomy.sites), -1)[
        :, 0
    ]
    cuts = (np.flatnonzero(abs(np.diff(rows)) != 1) + 1) / side
    is_moved = rows != np.arange(len(rows))
    return np.all(abs(expected[:, None] - cuts) > 0.05, 1), is_moved[(expected * side).astype(int)]


def simulate(settings: Settings) -> xr.Dataset:
    seeds, shape = settings.seed_range(settings.seeds), (len(MODELS), len(SURGERIES))
    agrees, points = np.zeros((*shape, len(seeds))), np.full((*shape, 3, 48), np.nan)
    for row, (model, steps) in enumerate(MODELS.values()):
        # Slow markers are an adult's: the embryo lays them down at the full rate.
        embryonic = (
            (MARKER_MODEL, 3000) if isinstance(model, models.MarkerInduction) else (model, steps)
        )
        adults = develop_population(embryonic[0], model.anatomy, embryonic[1], seeds)
        for column, (name, surgery) in enumerate(SURGERIES.items()):
            anatomy = surgery(model.anatomy)
            if name == "intact":
                result = adults
            elif name == "compound eye":
                result = develop_population(embryonic[0], anatomy, embryonic[1], seeds)
            else:
                # Only markers outlast a cut nerve; omitting other states saves compilation.
                adult_states = adults.state if embryonic[0] is MARKER_MODEL else None
                result = develop_population(model, anatomy, steps, seeds, adult_states)
            terminals, target = compute_terminal_positions(result), anatomy.animal_map()
            expected = np.asarray(target)[:, 0]
            is_scored, is_grafted = compute_fibre_masks(anatomy, expected)
            agrees[row, column] = [
                jo.measures.is_map_as_expected(
                    positions[is_scored],
                    expected[is_scored],
                    anatomy.extent[0],
                    is_grafted[is_scored],
                )
                for positions in terminals
            ]
            position = jo.Sheet(anatomy.fibres.shape).positions[:, 0] + 0.5
            points[row, column, :, : len(position)] = (
                position / anatomy.retina.shape[0],
                terminals[0],
                expected,
            )
    return xr.Dataset(
        {
            "agrees": (("model", "surgery", "seed"), agrees),
            "points": (("model", "surgery", "quantity", "fibre"), points),
        },
        {"model": list(MODELS), "surgery": list(SURGERIES)},
    )


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    def build_agreement_claim(model: Any, surgery: Any, should_match: bool, source: str) -> Claim:
        cells = data.agrees.mean("seed").sel(model=model, surgery=surgery)
        statement = f"{model}: share that match the animal after {' and '.join(surgery)}"
        if should_match:
            return Claim(statement, Source.qualitative(source), 1, cells.min(), low=0.8)
        return Claim(statement, Source.qualitative(source), 0, cells.max(), high=0.2)

    halves, grafts = ["half retina", "half tectum"], ["rotated graft", "translocated graft"]
    marker_citation = "Willshaw & von der Malsburg 1979"
    return [
        build_agreement_claim("Sperry", ["rotated eye", *grafts], True, "Sperry 1963"),
        build_agreement_claim(
            "Sperry", [*halves, "compound eye"], False, "control: fixed addresses"
        ),
        build_agreement_claim("arrow", ["rotated eye", *halves], True, "Hope, Hammond & Gaze 1976"),
        build_agreement_claim("arrow", grafts[1:], False, "Hope, Hammond & Gaze 1976"),
        build_agreement_claim(
            "branch-arrow", ["half tectum", *grafts], True, "Overton & Arbib 1982"
        ),
        build_agreement_claim(
            "Whitelaw & Cowan", ["rotated eye", *halves], True, "Whitelaw & Cowan 1981"
        ),
        build_agreement_claim("markers, fast", [*halves, "compound eye"], True, marker_citation),
        build_agreement_claim("markers, slow", grafts, True, marker_citation),
        build_agreement_claim(
            "markers, fast", grafts, False, "control: fibres overwrite the graft"
        ),
        build_agreement_claim(
            "Häussler", ["rotated eye", *halves], True, "Häussler & von der Malsburg 1983"
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    layout = [[f"{model}/{surgery}" for surgery in SURGERIES] for model in MODELS]
    figure, axes = jo.plots.create_figure(layout, (10.5, 13), sharex=True, sharey=True)
    for row, model in enumerate(MODELS):
        for column, surgery in enumerate(SURGERIES):
            cell, panel = data.isel(model=row, surgery=column), axes[layout[row][column]]
            (position, terminals, expected), fraction = (
                cell.points.to_numpy(),
                float(cell.agrees.mean()),
            )
            colour = "C0" if fraction >= 0.8 else "C1" if fraction <= 0.2 else "C4"
            panel.plot(position, expected, "o", color="0.83", markersize=5)
            panel.plot(position, terminals, ".", color=colour, markersize=3.5)
            panel.set(xlim=(0, 1), ylim=(-0.03, 1.03), xticks=[0, 1], yticks=[0, 1])
            panel.set_title(f"{surgery}\n{fraction:.0%}" if row == 0 else f"{fraction:.0%}", pad=2)
        axes[layout[row][0]].set_ylabel(model)
    figure.supxlabel("place in the retina (grey: the animal; percentages: seeds that match it)")
    figure.supylabel("place on the tectum")
    return figure


if __name__ == "__main__":
    main()
