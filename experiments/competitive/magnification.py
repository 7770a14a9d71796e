"""Frequent stimuli get more units, but less than their share: density ∝ P^α with α < 1.

Without a neighbourhood α = d/(d+2); a chain with a box neighbourhood follows Ritter's law. Every
case runs from an even start (α = 0) and from one in proportion to P (α = 1), so the result is
not the start's. The lecture's statement that a map matches the density holds only for its support.
"""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import jaxorg as jo
from jaxorg.theory import magnification as theory

from .._runner import BaseSettings, Claim, Source, main
from . import _magnification as exponents

UNITS = {1: 24, 2: 144, 3: 600}
"""A ring relaxes in about units³ samples, while in three dimensions few units bias α upwards."""
STARTS, REACHES, CHAIN, RECORD_COUNT = (0, 1), (1, 2, 3), 50, 200


@dataclass(frozen=True)
class Settings(BaseSettings):
    samples: int = 1_000_000
    """Two dimensions relax fastest, and take half as many."""
    seeds: int = 4


QUICK = {"samples": 600_000, "seeds": 2}


def _simulate_without_neighbourhood(dimensions: int, start: int, settings: Settings) -> np.ndarray:
    units, every = (
        UNITS[dimensions],
        max(1, settings.samples // (1 + (dimensions == 2)) // RECORD_COUNT),
    )
    initial_weights = exponents.make_bump_stimulus(dimensions, start).samples(settings.key, units)
    if dimensions == 1:
        initial_weights = exponents.make_ordered_chain(
            exponents.make_bump_stimulus(1, start), units
        )
    table = jo.sweep(
        jo.models.Kohonen(jo.Sheet(units), rate=jo.Exponential(0.3, 0.02), radius=0, period=1),
        exponents.make_bump_stimulus(dimensions),
        steps=every * RECORD_COUNT,
        seeds=settings.seed_range(settings.seeds),
        state={"weights": initial_weights},
        record={"cosine": exponents.compute_mean_cosine},
        every=every,
    )
    return np.append(np.cos(2 * np.pi * initial_weights[:, 0]).mean(), table.cosine.mean("seed"))


def _simulate_chains(start: int, settings: Settings) -> xr.DataArray:
    every = max(1, settings.samples // 1000)
    table = jo.sweep(
        jo.models.Kohonen(jo.Sheet(CHAIN), rate=jo.Exponential(0.1, 0.01), kernel="box"),
        exponents.make_ramp_stimulus(),
        steps=every * 1000,
        seeds=settings.seed_range(settings.seeds),
        over={"radius": REACHES},
        state={"weights": exponents.make_ordered_chain(exponents.make_ramp_stimulus(start), CHAIN)},
        record={"chain": lambda _, state: state.weights[:, 0]},
        every=every,
    )
    return table.chain.isel(step=slice(-300, None)).mean(["step", "seed"])


def simulate(settings: Settings) -> xr.Dataset:
    cosines = [
        [_simulate_without_neighbourhood(d, start, settings) for start in STARTS] for d in UNITS
    ]
    return xr.Dataset(
        {
            "cosine": (("dimensions", "start", "progress"), cosines),
            "chain": (
                ("start", "reach", "unit"),
                [_simulate_chains(start, settings) for start in STARTS],
            ),
        },
        {
            "dimensions": [*UNITS],
            "start": [*STARTS],
            "reach": [*REACHES],
            "progress": np.linspace(0, 1, RECORD_COUNT + 1),
        },
    )


def _estimate_final_exponent(data: xr.Dataset, dimensions: int, start: int) -> float:
    final_cosines = data.cosine.sel(dimensions=dimensions, start=start, progress=slice(0.8, None))
    return float(exponents.estimate_bump_exponent(float(final_cosines.mean())))


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    return [
        Claim.near(
            f"exponent for d={d}, from α={start}",
            Source.derived("Zador 1982"),
            theory.compute_zador_exponent(d),
            _estimate_final_exponent(data, d, start),
            0.03,
        )
        for d in UNITS
        for start in STARTS
    ] + [
        Claim.near(
            f"chain with reach {n}, from α={start}",
            Source.derived("Ritter 1991"),
            theory.compute_ritter_exponent(n),
            exponents.estimate_ramp_exponent(data.chain.sel(reach=n, start=start)),
            0.03,
        )
        for n in REACHES
        for start in STARTS
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abc", (10.5, 3.4))
    for d, colour in zip(UNITS, ("C0", "C1", "C2"), strict=True):
        paths = exponents.estimate_bump_exponent(data.cosine.sel(dimensions=d).to_numpy())
        axes["a"].plot(data.progress, paths.T, color=colour, linewidth=1, label=[f"d = {d}", "_"])
        axes["a"].axhline(theory.compute_zador_exponent(d), color="black", linewidth=0.8)
    axes["a"].set(
        xlabel="share of the run", ylabel="exponent α", title="No neighbourhood; lines are d/(d+2)"
    )

    chain = data.chain.sel(reach=1, start=0).to_numpy()
    density = exponents.DENSITY_RATIO ** ((chain[1:] + chain[:-1]) / 2)
    units, middle = 1 / np.diff(chain), CHAIN // 2
    jo.plots.plot_measurements(axes["b"], density, units, label="chain, reach 1")
    for exponent, linestyle, label in (
        (theory.compute_ritter_exponent(1), "-", "Ritter: α = 0.6"),
        (1, ":", "proportional"),
    ):
        line = units[middle] * (density / density[middle]) ** exponent
        jo.plots.plot_prediction(axes["b"], density, line, linestyle=linestyle, label=label)
    axes["b"].set(
        xscale="log",
        yscale="log",
        xlabel="stimulus density (relative)",
        ylabel="units per length",
        title="The power law; the ends deviate",
    )

    axes["b"].set_xticks([1, 2, 5, 10, 20], ["1", "2", "5", "10", "20"])
    axes["b"].minorticks_off()

    reaches = [0, *REACHES]
    jo.plots.plot_prediction(
        axes["c"],
        reaches,
        [theory.compute_ritter_exponent(n) for n in reaches],
        label="Ritter 1991",
    )
    for start, marker in zip(STARTS, "^v", strict=True):
        estimates = [
            exponents.estimate_ramp_exponent(chain) for chain in data.chain.sel(start=start)
        ]
        jo.plots.plot_measurements(
            axes["c"],
            reaches,
            [_estimate_final_exponent(data, 1, start), *estimates],
            marker=marker,
            label=f"from α = {start}",
        )
    axes["c"].set(
        xticks=reaches,
        xlabel="neighbours on each side",
        ylabel="exponent α",
        title="Chains with a box neighbourhood",
    )
    for panel in axes.values():
        panel.legend()
    return figure


if __name__ == "__main__":
    main()
