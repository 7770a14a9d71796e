"""Competitive learning is clustering: k-means, leader clustering and a graph's smallest cut.

The batch map without a neighbourhood is Lloyd's algorithm. ART-1 opens more categories as its
vigilance rises, as leader clustering does with the same test but templates that never change.
Noise wears ART-1's templates down, so it opens more categories than there are sources.
Rumelhart and Zipser's two units, shown adjacent pairs of a grid, cut it in two.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from sklearn.cluster import KMeans

import jaxorg as jo

from .._runner import BaseSettings, Claim, Source, main

VIGILANCES, PROTOTYPES, GRID = np.arange(1, 11) / 10, 6, jo.Sheet((4, 4))


@dataclass(frozen=True)
class Settings(BaseSettings):
    seeds: int = 200
    """Runs of Rumelhart and Zipser's rule."""


QUICK = {"seeds": 100}


def _count_leaders(rows: np.ndarray, vigilance: float) -> int:
    """Hartigan's algorithm: a row that no leader covers well enough becomes one."""
    leaders = []
    for row in rows:
        if not any((row & leader).sum() / row.sum() >= vigilance for leader in leaders):
            leaders.append(row)
    return len(leaders)


def _simulate_k_means(rng: np.random.Generator) -> dict[str, Any]:
    points = rng.normal(size=(600, 2)) + 3 * rng.normal(size=(5, 2))[rng.integers(5, size=600)]
    initial_centres, stimulus = points[:8], jo.stimuli.Dataset(points)
    maps = [jo.models.BatchKohonen(jo.Sheet(8), radius=radius) for radius in (0, 1)]
    runs = [
        jo.run(model, stimulus, steps=100, key=0, state={"weights": initial_centres})
        for model in maps
    ]
    peer: Any = KMeans(8, n_init=1, max_iter=100, tol=0).set_params(init=initial_centres)  # pyright: ignore
    return {
        "points": (("point", "axis"), points),
        "units": (("radius", "unit", "axis"), [run.state.weights for run in runs]),
        "centres": (("unit", "axis"), peer.fit(points).cluster_centers_),
    }


def _simulate_art(rng: np.random.Generator) -> dict[str, Any]:
    """Noisy copies of six patterns, each with 20 bits on: none then contains another."""
    prototypes = rng.permuted(np.tile(np.arange(100) < 20, (PROTOTYPES, 1)), axis=1)
    strength = prototypes[rng.integers(PROTOTYPES, size=60)] + 0.28 * rng.normal(size=(60, 100))
    rows = strength.argsort(1).argsort(1) >= 80
    stimulus, over = jo.stimuli.Dataset(rows, shuffle=False), {"vigilance": VIGILANCES}
    table = jo.sweep(jo.models.ART1(), stimulus, steps=5 * len(rows), over=over)
    return {
        "categories": ("vigilance", table.opened.values[:, 0]),
        "leaders": ("vigilance", [_count_leaders(rows, vigilance) for vigilance in VIGILANCES]),
        "distinct": len(np.unique(rows, axis=0)),
    }


def simulate(settings: Settings) -> xr.Dataset:
    rng, seeds = np.random.default_rng(settings.seed), settings.seed_range(settings.seeds)
    all_pairs = np.stack(np.triu_indices(GRID.units, 1), 1)

    def find_winning_units(pairs: np.ndarray) -> np.ndarray:
        dipoles = jo.stimuli.Patterns(np.eye(GRID.units)[pairs].sum(1))
        table = jo.sweep(jo.models.RumelhartZipser(jo.Sheet(2)), dipoles, steps=10_000, seeds=seeds)
        return table.weights.values.argmax(1)

    grid = {
        "owner": (
            ("shown", "run", "cell"),
            [find_winning_units(GRID.edges()), find_winning_units(all_pairs)],
        )
    }
    return xr.Dataset(_simulate_k_means(rng) | _simulate_art(rng) | grid, {"vigilance": VIGILANCES})


def _count_cut_edges(data: xr.Dataset) -> np.ndarray:
    return np.sum(np.diff(data.owner.values[..., GRID.edges()]) != 0, (-1, -2))


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    error, control_error = abs(data.units - data.centres).max(["unit", "axis"])
    cuts = _count_cut_edges(data)
    compact_fraction, control_fraction = np.mean((cuts > 0) & (cuts <= 6), 1)
    counts, art = data.categories.values, "Carpenter & Grossberg 1987"
    count_difference = counts[6] - data.leaders[6]
    correlation = np.corrcoef(counts, data.leaders)[0, 1]
    return [
        Claim(
            "largest gap from scikit-learn's k-means",
            Source.derived("Lloyd 1982"),
            0,
            error,
            high=1e-4,
        ),
        Claim("control: the same at radius 1", Source.regression(), None, control_error, low=0.1),
        Claim.near(
            "ART-1's categories at vigilance 1",
            Source.derived(art),
            int(data.distinct),
            counts[-1],
            0,
        ),
        Claim(
            "at vigilance 0.7 they outnumber leaders by",
            Source.qualitative("Moore 1989"),
            None,
            count_difference,
            low=1,
        ),
        Claim(
            "categories correlate with leaders across vigilance",
            Source.qualitative(art),
            None,
            correlation,
            low=0.9,
        ),
        Claim(
            "runs that cut 1 to 6 edges",
            Source.qualitative("Rumelhart & Zipser 1985"),
            None,
            compact_fraction,
            low=0.9,
        ),
        Claim(
            "control: the same when any two cells are shown",
            Source.regression(),
            None,
            control_fraction,
            high=0.1,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abc", (11.5, 3.7))
    axes["a"].scatter(*data.points.values.T, s=3, color="0.75")
    axes["a"].plot(*data.centres.values.T, "ko", ms=10, mfc="none", label="k-means")
    jo.plots.plot_measurements(axes["a"], *data.units.values[0].T, label="batch map, radius 0")
    axes["a"].set(xlabel="x", ylabel="y", title="From the same start")
    axes["b"].plot(VIGILANCES, data.categories, "o-", label="ART-1")
    axes["b"].plot(VIGILANCES, data.leaders, "s--", label="leader clustering")
    axes["b"].axhline(PROTOTYPES, color="black", linewidth=1, label="sources")
    axes["b"].set(xlabel="vigilance", ylabel="categories", title="Sixty noisy patterns")
    splits = 2.0 * data.owner.values[0][np.arange(16) % settings.seeds] - 1
    jo.plots.plot_mosaic(axes["c"], splits.reshape(4, 4, 4, 4), limit=1.5)
    axes["c"].set_title("Two units share a 4 × 4 grid: 16 runs")
    for name in "ab":
        axes[name].legend()
    return figure


if __name__ == "__main__":
    main()
