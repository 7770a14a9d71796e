"""Each variant of competitive learning magnifies frequent stimuli by its own exponent.

All learn one density on a ring, from an even start (α = 0) and from one in proportion to it
(α = 1). Only a conscience, or infomax with lateral spread far wider than its tuning, gives every
unit an equal share. Heskes' winner undoes the effect that Kohonen's neighbourhood has.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import jaxorg as jo
from jaxorg.theory import magnification as theory

from .._runner import BaseSettings, Claim, Source, main
from . import _magnification as exponents

STARTS, RECORD_COUNT = (0, 1), 100
LAWS = {
    "Kohonen, no neighbours": (theory.compute_zador_exponent(1), "Zador 1982", 0.03),
    "Kohonen, one each side": (theory.compute_ritter_exponent(1), "Ritter 1991", 0.03),
    "neural gas": (theory.compute_zador_exponent(1), "Martinetz, Berkovich & Schulten 1993", 0.03),
    "Heskes": (theory.compute_heskes_exponent(), "Heskes 1999", 0.03),
    "conscience": (theory.compute_equiprobable_exponent(), "DeSieno 1988", 0.03),
    "infomax": (theory.compute_equiprobable_exponent(), "Linsker 1989", 0.08),
}
"""The exponent, its source and the tolerance; infomax reaches its exponent only in a limit."""


@dataclass(frozen=True)
class Settings(BaseSettings):
    samples: int = 1_000_000
    """The infomax map takes one averaged step for each 400."""
    seeds: int = 4


QUICK = {"samples": 500_000, "seeds": 2}


def _record_cosines(
    model: Any, stimulus: jo.Stimulus, steps: int, seeds: range
) -> list[np.ndarray]:
    """The mean cosine over time, from each start."""
    every, histories = max(1, steps // RECORD_COUNT), []
    for start in STARTS:
        initial_weights = exponents.make_ordered_chain(
            exponents.make_bump_stimulus(1, start), model.sheet.units
        )
        table = jo.sweep(
            model,
            stimulus,
            steps=every * RECORD_COUNT,
            seeds=seeds,
            state=jo.replace(
                jo.run(model, stimulus, steps=0, key=0).state, {"weights": initial_weights}
            ),
            record={"cosine": exponents.compute_mean_cosine},
            every=every,
        )
        histories.append(
            np.append(np.cos(2 * np.pi * initial_weights).mean(), table.cosine.mean("seed"))
        )
    return histories


def simulate(settings: Settings) -> xr.Dataset:
    small_ring, large_ring, bump = (
        jo.Sheet(24, wrap=True),
        jo.Sheet(40, wrap=True),
        exponents.make_bump_stimulus(1),
    )
    fast, slow = jo.Exponential(0.3, 0.02), jo.Exponential(0.1, 0.01)
    online = [
        jo.models.Kohonen(small_ring, rate=fast, radius=0, period=1),
        jo.models.Kohonen(large_ring, rate=slow, radius=1, kernel="box", period=1),
        jo.models.NeuralGas(small_ring, rate=fast, radius=0.3, period=1),
        jo.models.Heskes(large_ring, rate=fast, radius=1, period=1),
        jo.models.Conscience(small_ring, rate=jo.Exponential(0.02, 0.002), period=1),
    ]
    seeds = settings.seed_range(settings.seeds)
    cosines = [_record_cosines(model, bump, settings.samples, seeds) for model in online]
    infomax = jo.models.InfomaxMap(
        large_ring,
        0.25 / large_ring.units,
        radius=2,
        rate=jo.Linear(1000, 100),
        usage_rate=1,
        period=1,
    )
    # Inputs as sparse as the tuning is narrow would pin the nodes.
    density = np.repeat(bump.density, 4)
    inputs = jo.stimuli.Patterns((np.arange(len(density))[:, None] + 0.5) / len(density), density)
    cosines.append(
        _record_cosines(jo.averaged(infomax), inputs, settings.samples // 400, seeds[:1])
    )
    return xr.Dataset(
        {"cosine": (("model", "start", "progress"), cosines)},
        {"model": [*LAWS], "start": [*STARTS], "progress": np.linspace(0, 1, RECORD_COUNT + 1)},
    )


def _estimate_final_exponents(data: xr.Dataset) -> np.ndarray:
    return exponents.estimate_bump_exponent(
        data.cosine.sel(progress=slice(0.8, None)).mean("progress").values
    )


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    return [
        Claim.near(
            f"{name}, from α={start}",
            Source.derived(source),
            exponent,
            claim_list[start],
            tolerance,
        )
        for (name, (exponent, source, tolerance)), claim_list in zip(
            LAWS.items(), _estimate_final_exponents(data), strict=True
        )
        for start in STARTS
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("ab", (12, 4), sharey=True)
    for index, name in enumerate(LAWS):
        paths = exponents.estimate_bump_exponent(data.cosine.loc[name].values)
        axes["a"].plot(data.progress, paths.T, color=f"C{index}", linewidth=1, label=[name, "_"])
    axes["a"].set(xlabel="share of the run", ylabel="exponent α", title="From both starts")
    axes["a"].legend(loc="lower right", ncols=3)
    positions, laws = np.arange(len(LAWS)), [law[0] for law in LAWS.values()]
    axes["b"].hlines(laws, positions - 0.35, positions + 0.35, "black", linewidth=1, label="theory")
    for start, marker in zip(STARTS, "^v", strict=True):
        x, label = positions + 0.24 * start - 0.12, f"from α = {start}"
        jo.plots.plot_measurements(
            axes["b"], x, _estimate_final_exponents(data)[:, start], marker=marker, label=label
        )
    axes["b"].set_xticks(positions, [name.replace(", ", ",\n") for name in LAWS], size=8)
    axes["b"].set_title("Density of units ∝ (density of stimuli)^α")
    axes["b"].legend(loc="upper left")
    return figure


if __name__ == "__main__":
    main()
