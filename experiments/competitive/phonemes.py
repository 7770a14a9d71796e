"""A phoneme map, as in Kohonen's neural typewriter: it names the vowels of speakers it never heard.

Inputs are the logarithms of the pitch and three formants. Each unit takes the commonest label of
its inputs. A quarter of the speakers are held out in turn. A vote of nine neighbours does better.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure
from sklearn.neighbors import KNeighborsClassifier

import jaxorg as jo
from jaxorg.io.tables import read_table

from .._runner import BaseSettings, Claim, Source, main
from ._scores import CONTROL, build_score_array, plot_score_bars

SHEET, FEATURES, FOLDS = jo.Sheet((15, 15)), ["f0", "f1", "f2", "f3"], 4
MAX_VOWEL_COUNT = 200
TYPICAL_FORMANTS = {
    "heed": (270, 2290, 3010),
    "hid": (390, 1990, 2550),
    "head": (530, 1840, 2480),
    "had": (660, 1720, 2410),
    "hod": (730, 1090, 2440),
    "hawed": (570, 840, 2410),
    "hood": (440, 1020, 2240),
    "who'd": (300, 870, 2240),
    "hud": (640, 1190, 2390),
    "heard": (490, 1350, 1690),
}
"""Formants of a man's vowels in hertz, after Peterson & Barney 1952."""


@dataclass(frozen=True)
class Settings(BaseSettings):
    data: Path | None = None
    """A table with the columns speaker, vowel, f0, f1, f2 and f3; by default, synthetic."""
    steps: int = 20_000


QUICK = {"steps": 10_000}


def _generate_vowels(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Eighty speakers, whose pitch and formants rise together as the vocal tract shortens."""
    speaker, vowel, _ = np.indices((80, len(TYPICAL_FORMANTS), 2)).reshape(3, -1)
    typical = np.log([(130, *formants) for formants in TYPICAL_FORMANTS.values()])[vowel]
    log_frequencies = typical + np.outer(rng.uniform(0, 0.3, 80)[speaker], [2.5, 1, 1, 1])
    return (
        log_frequencies + 0.06 * rng.normal(size=log_frequencies.shape),
        np.array([*TYPICAL_FORMANTS])[vowel],
        speaker,
    )


def _read_vowels(path: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    table = read_table(path, label="vowel", columns=FEATURES)
    if "speaker" not in table.others or table.labels is None:
        raise jo.InputError(f"{path} needs a column 'speaker'.")
    frequencies, speakers = table.numbers.to_numpy(), pd.factorize(table.others["speaker"])[0]
    is_invalid = ~np.all(frequencies > 0, 1) | table.labels.isna().to_numpy() | (speakers < 0)
    if is_invalid.any():
        raise jo.InputError(
            f"{path}, data row {is_invalid.argmax() + 1}: it needs a speaker, a vowel and four "
            "frequencies above 0."
        )
    if (
        speakers.max() + 1 < FOLDS
        or len(frequencies) < 40
        or table.labels.nunique() > MAX_VOWEL_COUNT
    ):
        raise jo.InputError(
            f"{path} has {len(frequencies)} rows, {speakers.max() + 1} speakers and "
            f"{table.labels.nunique()} vowels; it needs 40 rows, {FOLDS} speakers and at most "
            f"{MAX_VOWEL_COUNT} vowels."
        )
    return np.log(frequencies), table.labels.to_numpy(str), speakers


def _label_units(units: np.ndarray, rows: np.ndarray, labels: np.ndarray) -> tuple[Any, Any]:
    """The units that win a row, and their commonest labels."""
    votes = pd.crosstab(np.asarray(jo.measures.find_winners(units, rows)), labels)
    return votes.index.to_numpy(), votes.idxmax(axis=1).to_numpy(str)


def simulate(settings: Settings) -> xr.Dataset:
    rng = np.random.default_rng(settings.seed)
    rows, vowels, speakers = _read_vowels(settings.data) if settings.data else _generate_vowels(rng)
    model = jo.models.Kohonen(
        SHEET, rate=jo.Exponential(0.5, 0.01), radius=jo.Exponential(7.5, 0.5)
    )
    scores, maps = [], []
    for fold in range(FOLDS):
        is_held_out = speakers % FOLDS == fold
        x, y, test_inputs = rows[~is_held_out], vowels[~is_held_out], rows[is_held_out]
        fit = jo.run(model, jo.stimuli.Dataset(x), steps=settings.steps, key=settings.key)
        units = np.asarray(model.prototypes(fit.state))
        (winning_units, labels), (_, shuffled_labels) = (
            _label_units(units, x, v) for v in (y, rng.permutation(y))
        )
        nearest = np.asarray(jo.measures.find_winners(units[winning_units], test_inputs))
        predictions = {"map": labels[nearest]}
        for k in (1, 9):
            predictions[f"baseline: {k}-NN"] = (
                KNeighborsClassifier(k).fit(x, y).predict(test_inputs)
            )
        predictions[CONTROL] = shuffled_labels[nearest]
        scores.append(
            build_score_array(
                {name: np.sum(g == vowels[is_held_out]) for name, g in predictions.items()}
            )
        )
        maps.append({"unit": ("used", winning_units), "label": ("used", labels)})
    return xr.Dataset(maps[0] | {"accuracy": sum(scores) / len(rows)})


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    score = data.accuracy
    return [
        Claim(
            "vowels of new speakers named right",
            Source.regression(),
            None,
            score.loc["map"],
            low=0.77,
        ),
        Claim(
            "control: the same with shuffled labels",
            Source.regression(),
            None,
            score.loc[CONTROL],
            high=0.2,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("ab", (10.5, 6), width_ratios=[5, 2])
    kinds = np.full(SHEET.units, np.nan)
    kinds[data.unit] = np.unique(data.label, return_inverse=True)[1]
    jo.plots.plot_unit_values(axes["a"], SHEET, kinds, cmap="Set3")
    for (row, column), label in zip(SHEET.positions[data.unit], data.label.values, strict=True):
        axes["a"].text(column, row, label, ha="center", va="center", size=7, parse_math=False)
    axes["a"].set_title(
        f"{'Recorded' if settings.data else 'Synthetic'} vowels; blank units win none"
    )
    plot_score_bars(axes["b"], data.accuracy, "held-out vowels named right", "{:.1%}")
    axes["b"].set_box_aspect(1)
    return figure


if __name__ == "__main__":
    main()
