"""Maps from activity alone: growth from polarity markers, and continuous against columnar maps.

Above, Willshaw and von der Malsburg's receptive-field centres, drawn in the eye as it lies in the
head. Below, Takeuchi and Amari's field.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import jaxorg as jo
from jaxorg.theory.retinotopy import AmariBump

from .._runner import BaseSettings, Claim, Source, main

SQUARES = jo.models.Anatomy.intact((6, 6), (6, 6))
CASES = {
    "markers": {},
    "markers reversed": {"anatomy": SQUARES.rotated_eye()},
    "no markers": {"markers": 1},
}
WIDTHS = [5, 6, 7, 9, 10, 11]
RING = (np.arange(96) + 0.5) / 96
EDGE_CORRELATIONS = [AmariBump(width).edge_correlation for width in WIDTHS]
NONUNIFORM_WIDTHS = [3, 3.5, 4, 4.5, 5]
"""The stimulus widths at which frequencies vary."""
FREQUENCIES = 1 + 0.05 * np.cos(2 * np.pi * RING)
CENTRE = np.pad(np.ones((2, 2), bool), 2).ravel()


@dataclass(frozen=True)
class Settings(BaseSettings):
    seeds: int = 8


QUICK = {"seeds": 2}


def compute_field_centres(model: Any, state: Any) -> Any:
    return jo.measures.centroids(state.weights, model.anatomy.places).reshape(6, 6, 2)


def compute_field_sizes(model: Any, state: Any) -> Any:
    return jo.measures.receptive_field_size(state.weights, model.anatomy.places)


def compute_bump_positions(model: Any, state: Any) -> Any:
    return model.terminals(state)


def simulate(settings: Settings) -> xr.Dataset:
    model, seeds = jo.models.WillshawMalsburg(SQUARES), settings.seed_range(settings.seeds)
    record = {"fields": compute_field_centres, "field_size": compute_field_sizes}
    runs = [
        jo.sweep(jo.replace(model, case), steps=15_000, seeds=seeds, record=record, every=500)
        for case in CASES.values()
    ]
    field, key = jo.models.AmariField(), settings.key
    variants = [{"stimulus_width": width} for width in WIDTHS]
    variants += [
        {"stimulus_width": width, "frequencies": FREQUENCIES} for width in NONUNIFORM_WIDTHS
    ]
    maps = [jo.run(jo.replace(field, change), steps=6000, key=key) for change in variants]
    maps = np.array([compute_bump_positions(result.model, result.state) for result in maps])
    return xr.concat(runs, "case").assign(bumps=(("variant", "stimulus", "one"), maps))


def compute_slopes(data: xr.Dataset) -> np.ndarray:
    return np.array([jo.measures.map_magnification(centres, wrap=True) for centres in data.bumps])


def estimate_exponents(data: xr.Dataset) -> np.ndarray:
    return np.polyfit(np.log(FREQUENCIES), np.log(compute_slopes(data)[len(WIDTHS) :].T), 1)[0]


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    last = data.fields.isel(step=-1).to_numpy()
    polarity = np.array([[jo.measures.map_polarity(centres) for centres in case] for case in last])
    order = max(map(jo.measures.map_order, last[2]))
    sizes = data.field_size.to_numpy()[0].mean(0)
    halfway = (sizes < (sizes[0] + sizes[-1]) / 2).argmax(0)
    lag = (halfway[~CENTRE].mean() - halfway[CENTRE].mean()) * 500
    slope_deviations, is_columnar = (
        compute_slopes(data)[: len(WIDTHS)].std(1),
        np.array(EDGE_CORRELATIONS) > 0,
    )
    gain = np.corrcoef(FREQUENCIES, compute_slopes(data)[len(WIDTHS)])[0, 1]
    narrow, broad = (AmariBump(NONUNIFORM_WIDTHS[end]).magnification_exponent for end in (0, -1))
    source, amari = "Willshaw & von der Malsburg 1976", "Takeuchi & Amari 1979"
    return [
        Claim(
            "least polarity with markers", Source.qualitative(source), 1, polarity[0].min(), low=0.9
        ),
        Claim(
            "greatest polarity with reversed markers",
            Source.qualitative(source),
            -1,
            polarity[1].max(),
            high=-0.9,
        ),
        Claim(
            "trials by which outer fields sharpen after marked ones",
            Source.qualitative(source),
            None,
            lag,
            low=500,
        ),
        Claim("control: greatest order without markers", Source.regression(), 0, order, high=0.3),
        Claim(
            "largest s.d. of the slope where k(r) < 0",
            Source.derived(amari),
            0,
            slope_deviations[~is_columnar].max(),
            high=0.01,
        ),
        Claim(
            "least s.d. of the slope where k(r) > 0",
            Source.derived(amari),
            None,
            slope_deviations[is_columnar].min(),
            low=1,
        ),
        Claim(
            "narrow stimuli: correlation of magnification with frequency",
            Source.qualitative("Amari 1980"),
            None,
            gain,
            low=0.9,
        ),
        Claim.near(
            "… its exponent",
            Source.derived("edge balance"),
            narrow,
            estimate_exponents(data)[0],
            0.15,
        ),
        Claim(
            "… for broad stimuli, which lose territory",
            Source.derived("edge balance"),
            broad,
            estimate_exponents(data)[-1],
            high=0,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("aaabbbcccddd;eeeeffffgggg", (11, 6.2))
    for panel, case, step in zip("abcd", [0, 0, 1, 2], [3000, 15_000, 15_000, 15_000], strict=True):
        net = data.fields.sel(step=step).to_numpy()[case, 0]
        jo.plots.plot_net(axes[panel], SQUARES.tectum, net)
        axes[panel].plot(*net[0, 0], "o", color="C1", label="first tectal cell")
        title = f"{list(CASES)[case].capitalize()}, {step:,} trials"
        axes[panel].set(
            xlim=(0, 1), ylim=(0, 1), xlabel="retinal x", ylabel="retinal y", title=title
        )
    axes["a"].legend(loc="upper left")
    for width in (6, 10):
        position = np.unwrap(data.bumps[WIDTHS.index(width), :, 0], period=1)
        axes["e"].plot(
            RING, position - np.round(np.mean(position - RING)), label=f"stimulus width {width}"
        )
    axes["e"].set(xlabel="stimulus position", ylabel="bump position", title="Line or staircase")
    jo.plots.plot_measurements(
        axes["f"], EDGE_CORRELATIONS, compute_slopes(data)[: len(WIDTHS)].std(1)
    )
    axes["f"].locator_params(axis="x", nbins=4)
    axes["f"].axvline(0, color="black", linewidth=1, label="predicted onset")
    axes["f"].set(xlabel="$k(r)$", ylabel="s.d. of the map's slope", title="The condition")
    dense_grid = np.linspace(3, 5)
    balance = [AmariBump(width).magnification_exponent for width in dense_grid]
    jo.plots.plot_prediction(axes["g"], dense_grid, balance, label="edge balance")
    jo.plots.plot_measurements(
        axes["g"], NONUNIFORM_WIDTHS, estimate_exponents(data), label="measured"
    )
    axes["g"].axhline(0, color="0.7", linewidth=0.7)
    axes["g"].set(
        xlabel="stimulus width",
        ylabel="exponent of magnification",
        title="Frequent stimuli gain, if narrow",
    )
    for panel in "efg":
        axes[panel].legend()
    return figure


if __name__ == "__main__":
    main()
