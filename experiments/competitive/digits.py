"""A Kohonen map of handwritten digits.

The map sees the 64 pixels of scikit-learn's digits (Alpaydin & Kaynak), never their labels, and is
scored on a held-out quarter. The control has no neighbourhood: it has no order, and many of its
units never win.
"""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from sklearn.datasets import load_digits

import jaxorg as jo

from .._runner import BaseSettings, Claim, Source, main


@dataclass(frozen=True)
class Settings(BaseSettings):
    side: int = 20
    epochs: int = 100


QUICK = {"side": 16, "epochs": 20}


def simulate(settings: Settings) -> xr.Dataset:
    pixels, labels = map(np.asarray, load_digits(return_X_y=True))
    order = np.random.default_rng(settings.seed).permutation(len(pixels))
    test, train = np.split(order, [len(order) // 4])
    sheet = jo.Sheet((settings.side, settings.side))
    model = jo.models.Kohonen(
        sheet,
        rate=jo.Exponential(0.5, 0.01),
        radius=jo.Exponential(settings.side / 2, 1),
        start="random",
    )
    errors = {
        "quantisation": lambda _, state: jo.measures.quantization_error(
            state.weights, pixels[test]
        ),
        "topographic": lambda _, state: jo.measures.topographic_error(
            state.weights, pixels[test], sheet
        ),
    }
    ordered, control = (
        jo.run(
            m,
            jo.stimuli.Dataset(pixels[train]),
            steps=settings.epochs * len(train),
            key=settings.key,
            record=errors,
            every=len(train),
        )
        for m in (model, jo.replace(model, {"radius": 0}))
    )
    weights = np.asarray(ordered.state.weights)
    # Each unit takes the label of the training digit nearest to it.
    unit_labels = labels[train][jo.measures.find_winners(pixels[train], weights.reshape(-1, 64))]
    predictions = unit_labels[jo.measures.find_winners(weights, pixels[test])]
    nearest_digit = labels[train][jo.measures.find_winners(pixels[train], pixels[test])]
    return xr.Dataset(
        {
            "prototypes": (("row", "column", "y", "x"), weights.reshape(*sheet.shape, 8, 8)),
            "label": (("row", "column"), unit_labels.reshape(sheet.shape)),
            "accuracy": np.mean(predictions == labels[test]),
            "nearest_digit_accuracy": np.mean(nearest_digit == labels[test]),
            "spread": np.linalg.norm(pixels[test] - pixels[train].mean(0), axis=1).mean(),
            **{
                name: (("map", "epoch"), [ordered.records[name], control.records[name]])
                for name in errors
            },
        },
        {"map": ["Kohonen", "no neighbourhood"], "epoch": np.arange(1, settings.epochs + 1)},
    )


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    final = data.isel(epoch=-1)
    return [
        Claim(
            "held-out topographic error",
            Source.regression("an ordered map"),
            0,
            final.topographic[0],
            0,
            0.1,
        ),
        Claim(
            "control: the same without a neighbourhood",
            Source.derived("units in random order"),
            1 - 8 / settings.side**2,
            final.topographic[1],
            0.8,
            1,
        ),
        Claim(
            "quantisation error over that of one mean digit",
            Source.regression("beats a single prototype"),
            None,
            final.quantisation[0] / data.spread,
            0,
            0.7,
        ),
        Claim(
            "held-out accuracy of the units' labels",
            Source.regression("bounded by the nearest training digit"),
            data.nearest_digit_accuracy,
            data.accuracy,
            0.9,
            1,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abc;abd", (12, 4.7), width_ratios=[1.5, 1.5, 1])
    jo.plots.plot_mosaic(axes["a"], data.prototypes, cmap="Greys", vmin=0, vmax=16)
    axes["a"].set_title("Each unit's prototype")
    jo.plots.plot_field(axes["b"], data.label, cmap="tab10", vmin=-0.5, vmax=9.5, alpha=0.55)
    for (row, column), label in np.ndenumerate(data.label.to_numpy()):
        axes["b"].text(column, row, str(label), ha="center", va="center", fontsize=7)
    axes["b"].set_title(
        f"Its nearest training digit ({float(data.accuracy):.1%} right on held-out digits)"
    )
    for panel, name in (("c", "quantisation"), ("d", "topographic")):
        axes[panel].plot(data.epoch, data[name].T, label=list(data["map"].to_numpy()))
        axes[panel].set(xlabel="epoch", ylabel=f"{name} error", ylim=(0, None))
    axes["c"].set_title("Held-out errors")
    axes["c"].legend()
    return figure


if __name__ == "__main__":
    main()
