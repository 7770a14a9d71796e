"""GCAL's maps are good and stable at any contrast; without gain control or adaptation they are not.

GC stands for gain control, A for adaptation and L for lateral connections. Stability is the mean
similarity of the earlier maps to the last, so a map that never grows is stable too. Quality is
lenient: pure noise can score well. `--published` runs the 840 simulations of the paper's figures 6
to 9 at their size, scores them by the paper's method and compares them with its curves.
"""

import dataclasses
import functools
import itertools
import math
import time
from pathlib import Path

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from tqdm.auto import tqdm

import jaxorg as jo
from jaxorg import measures

from .._runner import BaseSettings, Claim, Source, main
from ._gcal import CITATION, NO_GAIN_CONTROL, measure_central_map

SOURCE = Source.qualitative(CITATION)
FIGURES = Source.published(f"{CITATION}, figures 6 to 9, digitised")
NO_ADAPTATION = {"adaptation": 0}
MODELS = {
    "GCAL": {},
    "AL": NO_GAIN_CONTROL,
    "GCL": NO_ADAPTATION,
    "L": NO_GAIN_CONTROL | NO_ADAPTATION,
}
SCORES = "quality", "stability", "selectivity"
PUBLISHED_SCORES = {
    100: {
        "GCAL": (1, 0.72, 0.19),
        "AL": (0.82, 0.21, 0.29),
        "GCL": (0.92, 0.63, 0.19),
        "L": (0.12, 0.06, 0.21),
    },
    25: {
        "GCAL": (1, 0.71, 0.18),
        "AL": (0.96, 0.51, 0.18),
        "GCL": (0.92, 0.66, 0.2),
        "L": (0.75, 0.26, 0.12),
    },
    10: {
        "GCAL": (1, 0.69, 0.18),
        "AL": (0.98, 0.61, 0.12),
        "GCL": (0, 0.44, 0.07),
        "L": (0, 0.98, 0.03),
    },
}
"""`SCORES` by contrast in percent, digitised to ±0.03 from the authors' rerun of figures 6 to 9."""


@dataclasses.dataclass(frozen=True)
class Settings(BaseSettings):
    density: int = 32
    steps: int = 10_000
    contrasts: int = 4
    """The number of contrasts, from 10% to 100%."""
    published: bool = False
    """Replace those three by the paper's: density 98, area 1.5, 20,000 steps and 21 contrasts."""
    percents: tuple[int, ...] = ()
    """The contrasts to run instead, in percent, in this order."""
    seeds: int | None = None
    """The number of seeds; by default 1, or 10 with --published."""
    checkpoint: Path | None = None
    """A directory with a file for each simulation. The same command continues from it."""
    minutes: float | None = None
    """Start no simulation after this time, and report those that are complete."""


QUICK = {"density": 24, "steps": 5000, "contrasts": 2}


def list_percents(settings: Settings) -> list[float]:
    """Return the contrasts in the order of simulation, which starts with the tabulated ones."""
    if settings.percents:
        return list(dict.fromkeys(settings.percents))
    if settings.published:
        return list(dict.fromkeys([*PUBLISHED_SCORES, *range(0, 101, 5)]))
    return list(np.geomspace(10, 100, settings.contrasts))


def score_maps(maps: np.ndarray, is_published: bool) -> xr.Dataset:
    """Score the maps of one simulation, from the initial one to the last."""
    z = maps[-1]
    spacing = measures.column_spacing(z, longest=len(z) / 2)
    density = measures.pinwheel_density(z, spacing=spacing)
    fitted_density = measures.fit_pinwheel_density(z)
    similarities = [measures.map_similarity(earlier, z) for earlier in maps]
    stability = (
        measures.compute_map_stability(maps) if is_published else np.mean(similarities[1:-1])
    )
    return xr.Dataset(
        {
            "z": (("row", "column"), z),
            "density": density,
            "fitted_density": fitted_density,
            "quality": measures.compute_map_quality(fitted_density if is_published else density),
            "stability": stability,
            # The paper's scripts double the selectivity.
            "selectivity": (2 if is_published else 1) * abs(z).mean(),
            "similarity": ("step", similarities),
        }
    )


def simulate(settings: Settings) -> xr.Dataset:
    if settings.published:
        base_model, steps, every, seed_count = jo.models.GCAL(98, 1.5), 20_000, 1000, 10
    else:
        base_model, steps, seed_count = jo.models.GCAL(settings.density), settings.steps, 1
        every = max(1, steps // 5)
    models = {name: jo.replace(base_model, changes) for name, changes in MODELS.items()}
    stimuli = {p: base_model.make_gaussians(p / 100) for p in list_percents(settings)}
    seeds = settings.seed_range(settings.seeds or seed_count)
    deadline = time.monotonic() + 60 * (math.inf if settings.minutes is None else settings.minutes)
    if settings.checkpoint:
        settings.checkpoint.mkdir(parents=True, exist_ok=True)

    @functools.cache
    def measure_initial_map(name: str, seed: int) -> np.ndarray:
        stimulus, measure = base_model.make_gaussians(), {"z": measure_central_map}
        return jo.sweep(models[name], stimulus, steps=0, seeds=[seed], measure=measure).z.data

    rows = []
    for seed, percent, name in tqdm([*itertools.product(seeds, stimuli, models)], disable=None):
        path = settings.checkpoint and settings.checkpoint / f"{name}-{percent:g}-{seed}.nc"
        if time.monotonic() > deadline and not (path and path.exists()):
            continue
        table = jo.sweep(
            models[name],
            stimuli[percent],
            steps=steps,
            seeds=[seed],
            record={"z": measure_central_map},
            every=every,
            checkpoint=path,
            progress=False,
        )
        maps = np.concatenate([measure_initial_map(name, seed), table.z.data[0]])
        row = score_maps(maps, settings.published).assign_coords(step=every * np.arange(len(maps)))
        rows.append(row.expand_dims(model=[name], contrast=[percent], seed=[seed]))
    if not rows:
        raise jo.InputError(f"No simulation started within `minutes={settings.minutes}`.")
    return combine_rows(rows)


def combine_rows(rows: list[xr.Dataset]) -> xr.Dataset:
    """Return one table, with NaN for the simulations that were not run."""
    dimensions = "model", "contrast", "seed"
    runs = xr.concat([row.squeeze(dimensions) for row in rows], "run", coords=list(dimensions))
    table = runs.set_index(run=dimensions).unstack("run").transpose(*dimensions, ...)
    return table.reindex(model=list(MODELS)).sortby("contrast")


def compare_with_paper(data: xr.Dataset) -> list[Claim]:
    """Return claims for the tabulated cells that were run."""
    results = []
    for percent in (percent for percent in PUBLISHED_SCORES if percent in data.contrast):
        for name, expected_scores in PUBLISHED_SCORES[percent].items():
            cell = data.sel(model=name, contrast=percent)
            if seed_count := int(cell.stability.count()):
                label = f"{name} at {percent}%, {seed_count} of 10 seeds"
                results += [
                    Claim.near(f"{label}: {score}", FIGURES, expected, cell[score].mean(), 0.1)
                    for score, expected in zip(SCORES, expected_scores, strict=True)
                ]
    for name in ("GCAL", "L") if 100 in data.contrast else ():
        cell = data.sel(model=name, contrast=100).mean("seed")
        for estimator, density in (("the paper's", cell.fitted_density), ("our", cell.density)):
            # 0.64 is two standard deviations of the densities of ferrets.
            label = f"{name} at 100%: distance of pinwheel density from π, by {estimator} estimator"
            bounds = (None, 0.64) if name == "GCAL" else (0.64, None)
            if density.notnull():
                results.append(Claim(label, SOURCE, None, abs(density - np.pi), *bounds))
    return results


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    if settings.published:
        return compare_with_paper(data)
    min_scores = data[list(SCORES)].mean("seed").min("contrast")
    gcal, al, gcl, lateral_only = (min_scores.sel(model=name) for name in MODELS)
    similarities = [measures.map_similarity(maps[0, 0], maps[-1, 0]) for maps in data.z]
    return [
        Claim("GCAL: least quality at any contrast", SOURCE, 1, gcal.quality, low=0.85),
        Claim("GCAL: least stability", SOURCE, None, gcal.stability, low=0.55),
        Claim(
            "GCAL: similarity of the maps at 10% and 100%", SOURCE, None, similarities[0], low=0.5
        ),
        Claim(
            "control: the same for the best of the others",
            SOURCE,
            None,
            max(similarities[1:]),
            high=0.3,
        ),
        Claim("without gain control: least stability", SOURCE, None, al.stability, high=0.5),
        Claim("without adaptation: least quality", SOURCE, None, gcl.quality, high=0.7),
        Claim("without either: least stability", SOURCE, None, lateral_only.stability, high=0.5),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("aaabbbcccddd;eeefffggghhh;iiiijjjjkkkk", (10.5, 8))
    low_percent = data.contrast.sel(contrast=10, method="nearest")
    for panels, percent in (("abcd", float(low_percent)), ("efgh", float(data.contrast[-1]))):
        for panel, name in zip(panels, MODELS, strict=True):
            z = data.z.sel(model=name, contrast=percent)[0]
            if z.notnull().all():
                jo.plots.plot_orientation_map(axes[panel], z).set_title(f"{name}, {percent:.0f}%")
            else:
                axes[panel].set_axis_off()
    jo.plots.plot_orientation_key([axes["d"], axes["h"]], shrink=0.5)
    for index, (panel, score) in enumerate(zip("ijk", SCORES, strict=True)):
        for name in MODELS:
            means = data[score].sel(model=name).mean("seed").dropna("contrast")
            (line,) = axes[panel].plot(means.contrast, means, "o-", label=name)
            if settings.published:
                expected = [cells[name][index] for cells in PUBLISHED_SCORES.values()]
                style = {"color": line.get_color(), "fillstyle": "none", "ms": 8}
                axes[panel].plot(list(PUBLISHED_SCORES), expected, "s", **style)
        axes[panel].set(xlabel="contrast (%)", ylabel=score, xlim=(-3, 103))
    axes["k"].legend(ncols=2, title="squares: the paper" if settings.published else None)
    return figure


if __name__ == "__main__":
    main()
