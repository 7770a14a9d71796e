"""Under Häussler's equations twelve control units grow the twelve shifts of one map.

Without competition or without cooperation among the units, they do not share the shifts out. The
cooperation must be narrow: at a width of one cell, a sixth of the runs end in a stable mixture of
both polarities.
"""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import jaxorg as jo

from .._runner import BaseSettings, Claim, Source, main

CELLS, WIDTH = 12, 0.7
CRITICAL = jo.theory.retinotopy.compute_ring_coefficients(CELLS, WIDTH)[1] ** 3
CASES = {
    "the model": {},
    "no competition": {"units_compete": False},
    "no cooperation": {"units_cooperate": False},
}


@dataclass(frozen=True)
class Settings(BaseSettings):
    seeds: int = 40


QUICK = {"seeds": 20}


def train_weights(seed: int, options: dict) -> np.ndarray:
    model = jo.models.SelfOrganisingControlUnits(
        cells=CELLS, width=WIDTH, alpha=0.95 * CRITICAL, dt=0.25, **options
    )
    early = jo.run(model, steps=2000, key=seed)
    sharpening = jo.replace(
        model, {"alpha": jo.Linear(0.95 * CRITICAL, 0.1 * CRITICAL), "dt": 0.05}
    )
    return np.asarray(jo.run(sharpening, steps=1000, key=seed, state=early.state).state.weights)


def count_shifts(weights: np.ndarray) -> int:
    """Count the distinct shifts that the units hold as exact diagonals of one polarity."""
    offsets = ((weights.argmax(1) + sign * np.arange(CELLS)) % CELLS for sign in (1, -1))
    return max(len({row[0] for row in offset if np.ptp(row) == 0}) for offset in offsets)


def simulate(settings: Settings) -> xr.Dataset:
    runs = [
        [train_weights(s, case) for s in settings.seed_range(settings.seeds)]
        for case in CASES.values()
    ]
    return xr.Dataset(
        {
            "shifts": (("case", "seed"), [[count_shifts(w) for w in case] for case in runs]),
            "weights": (("case", "unit", "to", "from"), [case[0] for case in runs]),
        }
    )


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    complete_fraction, source = (data.shifts == CELLS).mean("seed"), "Zhu et al. 2010"
    return [
        Claim(
            "share of runs with all twelve shifts",
            Source.qualitative(source),
            1,
            complete_fraction[0],
            0.8,
        ),
        Claim(
            "control: the same without competition",
            Source.qualitative(source),
            0,
            complete_fraction[1],
            high=0.1,
        ),
        Claim(
            "control: the same without cooperation",
            Source.qualitative(source),
            0,
            complete_fraction[2],
            high=0.1,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("a;b;c", (11, 4.4))
    for panel, name, weights in zip(axes.values(), CASES, data.weights.to_numpy(), strict=True):
        padded = np.pad(weights, [(0, 0), (0, 0), (0, 2)], constant_values=np.nan)
        panel.imshow(np.hstack(list(padded)), cmap="magma")
        panel.set_xticks(5.5 + (CELLS + 2) * np.arange(CELLS), [str(k + 1) for k in range(CELLS)])
        panel.set(title=name.capitalize(), yticks=[], ylabel="to cell")
    axes["c"].set_xlabel("control unit; within each, from cell")
    return figure


if __name__ == "__main__":
    main()
