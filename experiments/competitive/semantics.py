"""A semantic map: words that keep the same company come to lie together.

The text is random three-word sentences, after Ritter and Kohonen 1989. The map sees only what
stands before and after each word. A word is well placed if the nearest other is of its class.
"""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from sklearn.decomposition import PCA

import jaxorg as jo

from .._runner import BaseSettings, Claim, Source, main
from ._scores import CONTROL, build_score_array, plot_score_bars

SHEET = jo.Sheet((10, 15))
CLASSES = {
    "people": ["Bob", "Jim", "Mary"],
    "animals": ["horse", "dog", "cat"],
    "drinks": ["beer", "water", "milk"],
    "foods": ["meat", "bread", "fish"],
    "moving": ["runs", "walks", "swims"],
    "working": ["works", "speaks", "writes"],
    "meeting": ["visits", "phones", "thanks"],
    "trading": ["buys", "sells", "cooks"],
    "liking": ["likes", "hates", "wants"],
    "speed": ["fast", "slowly", "steadily"],
    "frequency": ["often", "seldom", "daily"],
}
GRAMMAR = [
    ("people animals", "moving", "speed frequency"),
    ("people", "working", "speed frequency"),
    ("people", "meeting", "people frequency"),
    ("people", "trading", "foods"),
    ("people animals", "liking", "people animals drinks foods"),
]
"""For each kind of sentence, the classes that are allowed at each position."""
CLASS_OF = {word: index for index, words in enumerate(CLASSES.values()) for word in words}


@dataclass(frozen=True)
class Settings(BaseSettings):
    sentences: int = 5000
    steps: int = 4000


QUICK = {"sentences": 2000}


def _map_to_positions(rows: np.ndarray, settings: Settings) -> np.ndarray:
    model = jo.models.Kohonen(SHEET, rate=jo.Exponential(0.5, 0.02), radius=jo.Exponential(7, 0.7))
    fit = jo.run(model, jo.stimuli.Dataset(rows), steps=settings.steps, key=settings.key)
    return SHEET.positions[np.asarray(jo.measures.find_winners(fit.state.weights, rows))]


def _compute_neighbour_accuracy(positions: np.ndarray, classes: np.ndarray) -> float:
    """Return the fraction of nearest neighbours in the same class, averaging over ties."""
    distances = np.linalg.norm(positions[:, None] - positions, axis=-1)
    np.fill_diagonal(distances, np.inf)
    nearest = distances == distances.min(1, keepdims=True)
    return np.mean(np.sum(nearest & (classes[:, None] == classes), 1) / nearest.sum(1))


def simulate(settings: Settings) -> xr.Dataset:
    rng = np.random.default_rng(settings.seed)
    kinds = rng.integers(len(GRAMMAR), size=settings.sentences)
    text = [rng.choice(CLASSES[rng.choice(slot.split())]) for k in kinds for slot in GRAMMAR[k]]
    words, rows = jo.stimuli.make_word_contexts(text)
    positions = {
        "map": _map_to_positions(rows, settings),
        "baseline: two principal axes": PCA(2).fit_transform(rows),
        CONTROL: _map_to_positions(
            jo.stimuli.make_word_contexts(list(rng.permutation(text)))[1], settings
        ),
    }
    classes = np.array([CLASS_OF[word] for word in words])
    score = build_score_array(
        {
            name: _compute_neighbour_accuracy(coordinates, classes)
            for name, coordinates in positions.items()
        }
    )
    return xr.Dataset(
        {"place": (("word", "axis"), positions["map"]), "score": score}, {"word": words}
    )


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    source = "Ritter & Kohonen 1989"
    return [
        Claim(
            "words next to one of their class",
            Source.qualitative(source),
            None,
            data.score.loc["map"],
            low=0.9,
        ),
        Claim(
            "control: the same from shuffled text",
            Source.regression(),
            None,
            data.score.loc[CONTROL],
            high=0.4,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("ab", (11, 5), width_ratios=[7, 2])
    jo.plots.plot_unit_values(
        axes["a"], SHEET, np.zeros(SHEET.units), cmap="Greys", edgecolor="0.85"
    )
    for row, column in np.unique(data.place, axis=0):
        words = data.word.values[np.all(data.place.values == (row, column), 1)]
        colour = f"C{np.digitize(CLASS_OF[words[0]], [4, 9])}"
        axes["a"].text(
            column, row, "\n".join(words), ha="center", va="center", size=8, color=colour
        )
    axes["a"].set_title("Each word at its winner: nouns blue, verbs orange, adverbs green")
    plot_score_bars(axes["b"], data.score, "words next to one of their class", "{:.0%}")
    axes["b"].set_box_aspect(1)
    return figure


if __name__ == "__main__":
    main()
