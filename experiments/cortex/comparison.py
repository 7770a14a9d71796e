"""`jaxorg compare` on planted cases: what a map of a given area can and cannot tell.

Maps grown from seeds that the comparison never uses are cut to several areas and given pixel
noise. The generating parameter is recovered, by population and by gradient. By angles alone, the
confusion between models falls as the area grows, and small maps often cannot tell them apart. The
strength of tuning separates them even on the smallest, but only if the illumination is known to be
even. The last matrix adds the long-range model and GCAL, under the default test on maps as small as
GCAL's. Each planted GCAL map is compared with those of the other seeds.
"""

import dataclasses
import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import jaxorg as jo
from jaxorg.cortex import CONTESTANTS
from jaxorg.cortex.comparison import RANDOM
from jaxorg.cortex.contestants import WIDTH, Population
from jaxorg.theory.columns import compute_wavelength

from .._runner import BaseSettings, Claim, Source, main
from ._storage import resample_map

PLANTED = {"swindale": 2, "swindale-cubic": 100, "kohonen": 1.6}
MODELS, SIDES, UM = [RANDOM, *PLANTED], [32, 52, 80], 100
ALL_MODELS = [*MODELS, "long-range", "gcal"]
GCAL_RESOLUTION, GCAL_SIDE = 12, 46
"""Pixels per spacing and per side, in the comparison of all models."""


@dataclass(frozen=True)
class Settings(BaseSettings):
    cases: int = 8
    """The number of maps for each model and area."""
    seeds: int = 16
    iterations: int = 60
    skip_gcal: bool = False
    """Omit the comparison of all six models. GCAL takes most of the time."""


QUICK = {"cases": 2, "seeds": 8, "iterations": 25, "skip_gcal": True}


def _simulate_imaging(z: np.ndarray, side: int, rng: np.random.Generator) -> np.ndarray:
    z = z[:side, :side] / z.std()
    return z + 0.1 * (rng.normal(size=z.shape) + 1j * rng.normal(size=z.shape))


def _compare_all_models(
    populations: list[Population], cases: list[Any], settings: Settings, rng: np.random.Generator
) -> dict[str, Any]:
    """Add two models to `populations` and to the planted `cases`, and compare each with all."""
    long_range = dataclasses.replace(CONTESTANTS["long-range"], values=(100,))
    gcal, seeds = CONTESTANTS["gcal"], settings.seed_range(100)
    populations = [*populations, long_range.population(seeds[: settings.seeds])]
    gcal_maps = gcal.grow(gcal.values[0], seeds[: max(settings.seeds + 1, settings.cases)])
    cases = [*cases, long_range.grow(100, seeds[-settings.cases :]), gcal_maps]
    survives, likeliest = [], []
    for maps, case in itertools.product(cases, range(settings.cases)):
        stride = jo.measures.column_spacing(maps[case]) / GCAL_RESOLUTION
        z = _simulate_imaging(resample_map(maps[case], stride, GCAL_SIDE), GCAL_SIDE, rng)
        candidates = [*populations, Population(gcal, [np.delete(gcal_maps, case, 0)])]
        seed = int(rng.integers(1000))
        comparison = jo.cortex.compare(z, UM, candidates, seed=seed, progress=False)
        survives.append(np.isin(ALL_MODELS, comparison.survivors))
        likeliest.append(comparison.settings["log_likelihood"].to_numpy().argmax())
    shape = len(ALL_MODELS), settings.cases
    return {
        "all_survive": (("planted", "case", "model"), np.reshape(survives, (*shape, -1))),
        "likeliest": (("planted", "case"), np.reshape(likeliest, shape)),
    }


def simulate(settings: Settings) -> xr.Dataset:
    rng, seeds = np.random.default_rng(settings.seed), settings.seed_range(100)
    training_seeds, held_out_seeds = seeds[: settings.seeds], seeds[-settings.cases :]
    candidates = [
        dataclasses.replace(CONTESTANTS[name], values=(value,)) for name, value in PLANTED.items()
    ]
    populations = [candidate.population(training_seeds) for candidate in candidates]
    noise = [
        jo.measures.random_field((128, 128), jo.measures.make_band_pass_spectrum(13, 0.15), rng)
        for _ in held_out_seeds
    ]
    cases = [noise, *(candidate.population(held_out_seeds).maps[0] for candidate in candidates)]

    def find_survivors(z: np.ndarray, side: int, has_strength: bool = False) -> Any:
        imaged = jo.cortex.read_map(_simulate_imaging(z, side, rng))
        imaged, seed = imaged if has_strength else imaged.angles_only(), int(rng.integers(1000))
        comparison = jo.cortex.compare(
            imaged, UM, populations, seed=seed, even_illumination=True, progress=False
        )
        return np.isin(MODELS, comparison.survivors)

    survives = [[[find_survivors(z, side) for z in maps] for maps in cases] for side in SIDES]
    with_strength = [[find_survivors(z, SIDES[0], True) for z in maps] for maps in cases]
    times = CONTESTANTS["swindale-cubic"].population(training_seeds)
    recoveries = [
        jo.cortex.compare(_simulate_imaging(z, 96, rng), UM, [times], progress=False).settings[1:]
        for z in cases[2]
    ]
    widths, _ = jo.cortex.fit_spectrum(
        _simulate_imaging(cases[1][0], 96, rng),
        UM,
        starts=2,
        iterations=settings.iterations,
        seed=settings.seed,
    )
    return xr.Dataset(
        {
            "survives": (("side", "true", "case", "candidate"), survives),
            "with_strength": (("true", "case", "candidate"), with_strength),
            "likelihood": (("case", "time"), [table["log_likelihood"] for table in recoveries]),
            "width": (
                ("case", "time", "end"),
                [table[["width_low_um", "width_high_um"]] for table in recoveries],
            ),
            "fitted": compute_wavelength(widths["width_um"], widths["surround_um"]),
        }
        | ({} if settings.skip_gcal else _compare_all_models(populations, cases, settings, rng)),
        {"side": SIDES, "true": MODELS, "candidate": MODELS, "time": list(times.contestant.values)},
    )


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    fraction, is_true_model = data.survives.mean("case").to_numpy(), np.eye(len(MODELS), dtype=bool)
    wrong_fractions, planted = fraction[:, ~is_true_model].mean(1), PLANTED["swindale-cubic"]
    return [
        Claim(
            "share of maps whose true model survives",
            Source.derived("a test at 1%"),
            0.99,
            fraction[:, is_true_model].mean(),
            0.85,
            1,
        ),
        Claim(
            "wrong models that survive the smallest area, less the largest",
            Source.regression("more area, more power"),
            None,
            wrong_fractions[0] - wrong_fractions[-1],
            0.1,
            1,
        ),
        Claim(
            "share of the smallest maps that leave several models",
            Source.regression("they cannot be told apart"),
            None,
            (data.survives[0].sum("candidate") > 1).mean(),
            0.3,
            1,
        ),
        Claim(
            "wrong models that survive the smallest area if tuning strength is known",
            Source.regression("the models saturate differently"),
            None,
            data.with_strength.mean("case").to_numpy()[~is_true_model].mean(),
            high=0.1,
        ),
        Claim.relative(
            "likeliest development time, over all planted maps",
            Source.derived("planted"),
            planted,
            data.likelihood.sum("case").idxmax(),
            0.01,
        ),
        Claim.relative(
            "interaction width in µm, at the middle of its range",
            Source.derived("planted"),
            WIDTH * UM,
            data.width.sel(time=planted).mean(),
            0.05,
        ),
        Claim.relative(
            "wavelength of the widths fitted by gradient, in µm",
            Source.derived("planted"),
            UM * compute_wavelength(WIDTH, 2 * WIDTH),
            data.fitted,
            0.1,
        ),
        *([] if settings.skip_gcal else _list_recovery_claims(data)),
    ]


def _list_recovery_claims(data: xr.Dataset) -> list[Claim]:
    fraction, claim_list = data.all_survive.mean("case").to_numpy(), []
    for name in ALL_MODELS[-2:]:
        index = ALL_MODELS.index(name)
        is_likeliest, others = data.likeliest[index] == index, np.delete(fraction[:, index], index)
        claim_list += [
            Claim(
                f"{name} survives when planted",
                Source.derived("a test at 1%"),
                0.99,
                fraction[index, index],
                0.85,
            ),
            Claim(
                f"{name} is then the likeliest of six",
                Source.regression("planted"),
                None,
                is_likeliest.mean(),
                0.5,
            ),
            Claim(
                f"control: {name} survives other maps",
                Source.regression("not planted"),
                None,
                others.mean(),
                high=0.5,
            ),
        ]
    return claim_list


def _draw_confusion(axes: Axes, fraction: np.ndarray, names: list[str], title: str) -> None:
    axes.imshow(fraction, cmap="Blues", vmin=0, vmax=1.6, aspect="auto")
    for (row, column), value in np.ndenumerate(fraction):
        axes.text(column, row, f"{value:.0%}", ha="center", va="center")
    axes.set_xticks(range(len(names)), names, rotation=30, ha="right")
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="candidate that survives", ylabel="true model", title=title)


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abc;ddd" if settings.skip_gcal else "abc;dee", (13.5, 8))
    for panel, side in zip("abc", SIDES, strict=True):
        fraction = data.survives.sel(side=side).mean("case").to_numpy()
        title = f"Angles alone\nabout {(side / 13) ** 2:.0f} squared spacings"
        _draw_confusion(axes[panel], fraction, MODELS, title)
    if not settings.skip_gcal:
        title = f"The default test, about {(GCAL_SIDE / GCAL_RESOLUTION) ** 2:.0f} squared spacings"
        _draw_confusion(axes["e"], data.all_survive.mean("case").to_numpy(), ALL_MODELS, title)
    axes["d"].plot(
        data.time, (data.likelihood - data.likelihood.max("time")).T, color="C0", linewidth=0.7
    )
    axes["d"].axvline(PLANTED["swindale-cubic"], color="black", linewidth=1, label="planted")
    axes["d"].set(
        xscale="log",
        ylim=(-40, 2),
        xlabel="development time",
        ylabel="log-likelihood of each map",
        title="Recovering a parameter",
    )
    axes["d"].set_xticks(data.time, data.time.to_numpy())
    axes["d"].minorticks_off()
    axes["d"].legend()
    return figure


if __name__ == "__main__":
    main()
