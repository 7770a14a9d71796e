"""Uneven illumination or staining does not make `jaxorg compare` rule out the true model.

Maps from seeds that the comparison never uses are multiplied by a gain: a vignette that falls to a
fifth in the corners, or log-normal patches about one spacing wide. Pixel noise of 10% is added
afterwards, so dim regions are noisier. In the control the test assumes even illumination, and then
rejects the models that saturate. The default keeps some power, because a gain cannot make tuning
strength more uniform than it is.
"""

import dataclasses
import itertools
from dataclasses import dataclass

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from scipy import stats

import jaxorg as jo
from jaxorg.cortex import CONTESTANTS
from jaxorg.cortex.comparison import EXCLUSION_LEVEL, RANDOM
from jaxorg.cortex.contestants import Population

from .._runner import BaseSettings, Claim, Source, main
from ._storage import resample_map

PLANTED = {"swindale": 2, "kohonen": 1.6, "long-range": 100}
GAINS, TESTS = ["even", "vignette", "patches"], ["default", "even illumination assumed"]
RESOLUTION, SIDE = 12, 60
"""Pixels per spacing, and per side of a map."""


@dataclass(frozen=True)
class Settings(BaseSettings):
    models: tuple[str, ...] = (RANDOM, *PLANTED)
    """The true models. The random field is always a candidate."""
    cases: int = 3
    """The number of maps for each model and gain."""
    seeds: int = 16


QUICK = {"models": ("swindale",), "cases": 1, "seeds": 8}


def sample_gain(kind: str, rng: np.random.Generator) -> np.ndarray:
    if kind == "vignette":
        return 0.2 ** np.mean(np.square(np.indices((SIDE, SIDE)) * 2 / (SIDE - 1) - 1), 0)
    patches = jo.measures.random_field(
        (SIDE, SIDE), lambda k: np.exp(-((k * RESOLUTION / 3) ** 2)), rng
    )
    patches = np.real(patches)
    return np.exp(0.5 * (kind == "patches") * patches / patches.std())


def simulate(settings: Settings) -> xr.Dataset:
    if not settings.models or not set(settings.models) <= {RANDOM, *PLANTED}:
        raise jo.InputError(f"--models must be among {RANDOM}, {', '.join(PLANTED)}.")
    rng = np.random.default_rng(settings.seed)
    seeds = settings.seed_range(settings.seeds + settings.cases)
    populations, held_out_maps = [], {}
    for name in (name for name in PLANTED if name in settings.models):
        contestant = dataclasses.replace(CONTESTANTS[name], values=(PLANTED[name],))
        maps = contestant.grow(PLANTED[name], seeds)
        populations.append(Population(contestant, [maps[: settings.seeds]]))
        held_out_maps[name] = maps[settings.seeds :]
    spectrum = jo.measures.make_band_pass_spectrum(13, 0.15)
    held_out_maps[RANDOM] = [
        jo.measures.random_field((128, 128), spectrum, rng) for _ in range(settings.cases)
    ]
    candidates = [RANDOM, *(population.contestant.name for population in populations)]

    survives, examples = [], {}
    for gain, model, case in itertools.product(GAINS, settings.models, range(settings.cases)):
        periodic_map = held_out_maps[model][case]
        z = resample_map(periodic_map, jo.measures.column_spacing(periodic_map) / RESOLUTION, SIDE)
        z *= sample_gain(gain, rng)
        z = z / z.std() + 0.1 * rng.normal(size=(SIDE, SIDE, 2)) @ [1, 1j] / np.sqrt(2)
        examples[gain], seed = z, int(rng.integers(1000))
        for is_even in (False, True):
            comparison = jo.cortex.compare(
                z, 70, populations, seed=seed, even_illumination=is_even, progress=False
            )
            survives.append(np.isin(candidates, comparison.survivors))
    shape = len(GAINS), len(settings.models), settings.cases, len(TESTS), len(candidates)
    return xr.Dataset(
        {
            "survives": (
                ("gain", "true", "case", "test", "candidate"),
                np.reshape(survives, shape),
            ),
            "example": (("gain", "y", "x"), list(examples.values())),
        },
        {"gain": GAINS, "true": list(settings.models), "test": TESTS, "candidate": candidates},
    )


def _compute_rejection_rates(data: xr.Dataset) -> tuple[xr.DataArray, xr.DataArray]:
    """Return how often the true model, and the wrong ones, are ruled out."""
    is_rejected, is_true = 1 - data.survives, data.true == data.candidate
    true_rate, wrong_rate = (
        is_rejected.where(mask).mean(["case", "candidate"]) for mask in (is_true, ~is_true)
    )
    return true_rate, wrong_rate


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    true_rate, wrong_rate = _compute_rejection_rates(data)
    map_count = settings.cases * len(settings.models)
    # The 99.9% binomial quantile, but never so wide that the claim cannot fail.
    limit = min(stats.binom.ppf(0.999, map_count, EXCLUSION_LEVEL), map_count - 1) / map_count
    default, assumed_even = (true_rate.sel(test=test) for test in TESTS)
    claim_list = [
        Claim(
            f"fraction of true models ruled out: {gain}",
            Source.derived("a test at 1%"),
            EXCLUSION_LEVEL,
            default.sel(gain=gain).mean(),
            high=limit,
        )
        for gain in GAINS
    ]
    claim_list.append(
        Claim(
            "fraction of wrong models ruled out, over all gains",
            Source.regression("the test keeps some power"),
            None,
            wrong_rate.sel(test=TESTS[0]).mean(),
            low=0.3,
        )
    )
    if "swindale" in settings.models:
        rate = assumed_even.sel(true="swindale", gain=GAINS[1:]).mean()
        statement = "control: uneven Swindale maps that rule out their model if assumed even"
        claim_list.append(
            Claim(statement, Source.derived("a gain hides saturation"), None, rate, low=0.9)
        )
    return claim_list


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure([GAINS + ["true", "wrong"]], (14, 3.4))
    for gain in GAINS:
        image = axes[gain].imshow(abs(data.example.sel(gain=gain)), cmap="gray", vmin=0, vmax=3)
        axes[gain].set(title=f"{settings.models[-1]}, {gain}", xticks=[], yticks=[])
        if gain == GAINS[-1]:
            figure.colorbar(image, label="tuning strength", shrink=0.7)
    for name, rates in zip(("true", "wrong"), _compute_rejection_rates(data), strict=True):
        for offset, test, colour in zip((-0.2, 0.2), TESTS, ("0.25", "0.75"), strict=True):
            heights = rates.sel(test=test).mean("true")
            bars = axes[name].bar(np.arange(3) + offset, heights, 0.4, color=colour, label=test)
            axes[name].bar_label(bars, fmt="{:.0%}", fontsize=8)
        axes[name].set_xticks(range(3), GAINS)
        axes[name].set(ylim=(0, 1.1), ylabel=f"fraction of {name} models ruled out")
    figure.legend(*axes["true"].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    return figure


if __name__ == "__main__":
    main()
