"""A map of the hand reorganises after a finger is lost, or used more than the others.

Each unit is labelled by the patch of skin nearest to its weights. The same adult maps go on
learning from three hands: an unchanged one is the control.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

import jaxorg as jo

from .._runner import BaseSettings, Claim, Source, main

SHEET, OVERUSE = jo.Sheet((24, 24)), 5.0
PARTS, MIDDLE = ("thumb", "index", "middle", "ring", "little", "palm"), 2
STIMULATION_RATES = {
    "unchanged": 1.0,
    "middle finger lost": 0.0,
    "middle finger over-used": OVERUSE,
}


@dataclass(frozen=True)
class Settings(BaseSettings):
    steps: int = 20_000
    """The number of steps of development, and of reorganisation."""
    seeds: int = 10


QUICK = {"seeds": 3}


def _build_hand() -> tuple[np.ndarray, np.ndarray]:
    """Evenly spaced receptors, and the part that each lies on."""
    x, y = np.indices((30, 32)).reshape(2, -1)
    finger = x // 6
    is_on_skin = (x < 29) & ((y < 12) | (x % 6 < 5) & (y < np.array([22, 30, 32, 30, 26])[finger]))
    return np.stack([x, y], 1)[is_on_skin], np.where(y < 12, 5, finger)[is_on_skin]


def simulate(settings: Settings) -> xr.Dataset:
    skin, parts = _build_hand()
    initial_model = jo.models.Kohonen(
        SHEET, rate=jo.Exponential(0.5, 0.05), radius=jo.Exponential(12, 1)
    )
    adult_model = jo.replace(initial_model, {"rate.start": 0.1, "radius.start": 1.5})
    hands = [
        jo.stimuli.Patterns(skin, np.where(parts == MIDDLE, stimulation_rate, 1))
        for stimulation_rate in STIMULATION_RATES.values()
    ]

    def simulate_reorganisation(seed: int) -> list[np.ndarray]:
        developed = jo.run(initial_model, hands[0], steps=settings.steps, key=seed)
        retrained = [
            jo.run(adult_model, h, steps=settings.steps, resume=developed, new_phase=True)
            for h in hands
        ]
        units = [result.state.weights.reshape(-1, 2) for result in (developed, *retrained)]
        return [parts[np.asarray(jo.measures.find_winners(skin.astype(float), w))] for w in units]

    labels = [simulate_reorganisation(seed) for seed in settings.seed_range(settings.seeds)]
    return xr.Dataset(
        {"part": (("run", "case", "unit"), labels)}, {"case": ["adult", *STIMULATION_RATES]}
    )


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    before, unchanged, amputated, overused = data.part.values.swapaxes(0, 1)
    territory, source = before == MIDDLE, "Merzenich et al. 1984"
    control_ratio, amputation_ratio, overuse_ratio = (
        np.sum(after == MIDDLE) / territory.sum() for after in (unchanged, amputated, overused)
    )
    reassigned_labels = amputated[territory & (amputated != MIDDLE)]
    adjacent = np.isin(reassigned_labels, [1, 3, 5]).mean()
    return [
        Claim.near(
            "control: the finger's territory after ÷ before: unchanged",
            Source.derived("symmetry"),
            1,
            control_ratio,
            0.15,
        ),
        Claim("after amputation", Source.qualitative(source), None, amputation_ratio, high=0.5),
        Claim(
            "share of its lost units now on adjacent skin",
            Source.qualitative(source),
            1,
            adjacent,
            low=0.95,
        ),
        Claim(
            "after fivefold use",
            Source.qualitative("Jenkins et al. 1990"),
            None,
            overuse_ratio,
            low=1.5,
            high=OVERUSE,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abc;def", (10.5, 6.8))
    style: Any = {
        "cmap": ListedColormap(["C0", "C2", "C1", "C5", "C3", "0.8"]),
        "clim": (-0.5, 5.5),
    }
    skin, parts = _build_hand()
    axes["a"].scatter(*skin.T, c=parts, s=14, **style)
    axes["a"].set(aspect="equal", title="Receptors of the hand")
    axes["a"].set_axis_off()
    for name, case in zip("bdef", data.case.values, strict=True):
        jo.plots.plot_unit_values(axes[name], SHEET, data.part.sel(case=case)[0], **style)
        axes[name].set_title(case.capitalize())
    for index, case in enumerate(STIMULATION_RATES):
        sizes = [(data.part.sel(case=case) == part).mean() for part in range(5)]
        axes["c"].bar(
            np.arange(5) + (index - 1) / 4, sizes, 0.25, color=str(0.35 * index), label=case
        )
    axes["c"].set_xticks(range(5), PARTS[:5])
    axes["c"].set(ylabel="share of the map", title=f"Mean of {settings.seeds} maps", ymargin=0.4)
    axes["c"].legend(loc="upper left")
    return figure


if __name__ == "__main__":
    main()
