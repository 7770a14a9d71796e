"""The p-values of `jaxorg compare` are calibrated at every resolution and in every storage form.

Gaussian random fields, and Swindale maps from seeds that the comparison never uses, are sampled at
8 to 100 pixels per spacing with up to 30% pixel noise. Each is saved as a complex array, a stack of
responses, an angle image or a palette image, read back, and compared with both models. The true
model is rarely rejected. In the control the other model is, though less often by angles alone.
The illumination is even, and the test assumes so; `cortex.illumination` checks the default.
"""

import dataclasses
import itertools
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from scipy import stats

import jaxorg as jo
from jaxorg.cortex import CONTESTANTS
from jaxorg.cortex.comparison import LEVEL, RANDOM

from .._runner import BaseSettings, Claim, Source, main
from ._storage import FORMS, resample_map, save_and_read_map

MODELS = [RANDOM, "swindale"]
SPACINGS_PER_SIDE, MAX_NOISE, MAX_RATE = 4, 0.3, 0.1


@dataclass(frozen=True)
class Settings(BaseSettings):
    resolutions: tuple[int, ...] = (8, 16, 24, 36, 64, 100)
    """In pixels per column spacing."""
    repeats: int = 5
    """Maps for each resolution, form and model."""
    seeds: int = 16


QUICK = {"resolutions": (8, 36, 100), "repeats": 1, "seeds": 8}


def simulate(settings: Settings) -> xr.Dataset:
    rng = np.random.default_rng(settings.seed)
    coordinates = {
        "resolution": list(settings.resolutions),
        "form": list(FORMS),
        "model": MODELS,
        "repeat": list(range(settings.repeats)),
    }
    swindale = dataclasses.replace(CONTESTANTS["swindale"], values=(2,))
    seeds = settings.seed_range(2 * settings.seeds)
    population = swindale.population(seeds[: settings.seeds])
    held_out_maps = swindale.grow(2, seeds[settings.seeds :])

    def sample_map(model: str, resolution: int) -> np.ndarray:
        if model == RANDOM:
            power = jo.measures.make_band_pass_spectrum(13, rng.uniform(0.1, 0.3))
            periodic_map = jo.measures.random_field((128, 128), power, rng)
        else:
            periodic_map = np.roll(rng.choice(held_out_maps), rng.integers(128, size=2), (0, 1))
        stride = jo.measures.column_spacing(periodic_map) / resolution
        z = resample_map(periodic_map, stride, SPACINGS_PER_SIDE * resolution)
        noise = rng.normal(size=(*z.shape, 2)) @ [1, 1j] / np.sqrt(2)
        return z / z.std() + rng.uniform(0, MAX_NOISE) * noise

    p_values = []
    with tempfile.TemporaryDirectory() as directory:
        for resolution, form, model, _ in itertools.product(*coordinates.values()):
            imaged = save_and_read_map(sample_map(model, resolution), form, Path(directory))
            comparison = jo.cortex.compare(
                imaged,
                800 / resolution,
                [population],
                seed=int(rng.integers(1000)),
                even_illumination=True,
                progress=False,
            )
            p = comparison.settings["p"].to_numpy()
            p_values.append(p if model == RANDOM else p[::-1])
    shape = [len(values) for values in coordinates.values()]
    true_p, wrong_p = np.transpose(p_values).reshape(2, *shape)
    dimensions = list(coordinates)
    return xr.Dataset(
        {"true_p": (dimensions, true_p), "wrong_p": (dimensions, wrong_p)}, coordinates
    )


def _compute_rate(is_rejected: xr.DataArray, dimension: str) -> xr.DataArray:
    return is_rejected.mean([name for name in is_rejected.dims if name != dimension])


def _compute_rate_limit(map_count: int) -> float:
    """Return `MAX_RATE`, or the 99.9% binomial quantile at `LEVEL` if too few maps resolve it."""
    if map_count >= 200:
        return MAX_RATE
    return float(stats.binom.ppf(0.999, map_count, LEVEL)) / map_count


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    # A missing p-value counts against each claim.
    is_true_rejected, is_wrong_rejected = ~(data.true_p >= LEVEL), data.wrong_p < LEVEL
    return [
        Claim(
            "share of maps with p < 0.05 under the true model",
            Source.derived("a test at 5%"),
            LEVEL,
            is_true_rejected.mean(),
            high=_compute_rate_limit(data.true_p.size),
        ),
        *(
            Claim(
                f"the same for the worst {dimension}",
                Source.derived("a test at 5%"),
                LEVEL,
                _compute_rate(is_true_rejected, dimension).max(),
                high=_compute_rate_limit(data.true_p.size // data.sizes[dimension]),
            )
            for dimension in ("resolution", "form", "model")
        ),
        Claim(
            "control: share with p < 0.05 under the wrong model, with selectivity",
            Source.regression("only Swindale's maps saturate"),
            None,
            is_wrong_rejected.sel(form=list(FORMS[:2])).mean(),
            low=0.9,
        ),
        Claim(
            "control: the same by angles alone",
            Source.regression("the models' spectra and pinwheels differ"),
            None,
            is_wrong_rejected.sel(form=list(FORMS[2:])).mean(),
            low=0.4,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abc", (12, 3.8))
    for form in FORMS:
        axes["a"].ecdf(data.true_p.sel(form=form).fillna(0).to_numpy().ravel(), label=form)
    axes["a"].axline((0, 0), slope=1, color="black", linewidth=1, label="uniform")
    axes["a"].set(xlabel="p", ylabel="cumulative share of maps", title="Under the true model")
    axes["a"].set(xlim=(0, 1), ylim=(0, 1))
    axes["a"].legend()
    for panel, dimension, label in [
        ("b", "resolution", "pixels per spacing"),
        ("c", "form", "storage form"),
    ]:
        positions = np.arange(data.sizes[dimension])
        for offset, name, colour in [(-0.2, "true", "0.25"), (0.2, "wrong", "0.75")]:
            rates = _compute_rate(data[f"{name}_p"] < LEVEL, dimension)
            bars = axes[panel].bar(positions + offset, rates, 0.4, color=colour, label=name)
            axes[panel].bar_label(bars, fmt="{:.0%}", fontsize=8)
        axes[panel].set_xticks(positions, data[dimension].to_numpy())
        axes[panel].set(xlabel=label, ylabel="share with p < 0.05", title=f"By {dimension}")
        axes[panel].set(ylim=(0, 1.25), yticks=np.linspace(0, 1, 6))
        axes[panel].legend(["true model", "wrong model (control)"], ncols=2, loc="upper center")
    return figure


if __name__ == "__main__":
    main()
