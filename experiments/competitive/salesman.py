"""An elastic net and a Kohonen ring find short tours of cities.

The baselines go to the nearest unvisited city, and then improve that tour by 2-opt, which is far
cheaper than either ring and often as good. With `--data`, edges are rounded by TSPLIB's rule, and
an optimal tour `NAME.opt.tour` beside the file is the reference.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import jaxorg as jo
from jaxorg.io import tsplib
from jaxorg.validation import validate_integer

from .._runner import BaseSettings, Claim, Source, main
from ._scores import CONTROL, build_score_array, plot_score_bars

MAX_CITY_COUNT = 2500
OPTIMA = {"eil51": 426, "berlin52": 7542, "kroA100": 21282, "pcb442": 50778, "pr1002": 259045}
OPTIMA |= {"att48": 10628, "ulysses22": 7013}
MARGINS = {"berlin52": 0.05, "eil51": 0.06, "kroA100": 0.09, "pcb442": 0.14}
RINGS, TWO_OPT, OPTIMUM = ("elastic net", "Kohonen ring"), "baseline: 2-opt", "baseline: optimum"


@dataclass(frozen=True)
class Settings(BaseSettings):
    data: Path | None = None
    """A TSPLIB file; by default the cities are random."""
    cities: int = 100
    steps: int = 11_500
    """The number of steps of the elastic net."""


QUICK = {"cities": 40}


def _build_greedy_tour(distances: np.ndarray) -> np.ndarray:
    tour, remaining = [0], distances.copy()
    while len(tour) < len(distances):
        remaining[:, tour[-1]] = np.inf
        tour.append(int(remaining[tour[-1]].argmin()))
    return np.array(tour)


def _apply_two_opt(tour: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """Reverse the segment that shortens `tour` most, until no reversal shortens it."""
    tour = tour.copy()
    while True:
        successors = np.roll(tour, -1)
        edges = distances[tour, successors]
        new_lengths = distances[np.ix_(tour, tour)] + distances[np.ix_(successors, successors)]
        saving = np.triu(edges[:, None] + edges - new_lengths, 1)
        if saving.max() <= 1e-9 * edges.max():
            return tour
        first, last = divmod(int(saving.argmax()), len(tour))
        tour[first + 1 : last + 1] = tour[last:first:-1]


def simulate(settings: Settings) -> xr.Dataset:
    rng, reference_lengths = np.random.default_rng(settings.seed), {}
    if settings.data is None:
        validate_integer("--cities", settings.cities, 4, MAX_CITY_COUNT)
        problem = tsplib.Problem("random cities", rng.random((settings.cities, 2)))
    else:
        problem = tsplib.read_problem(settings.data)
        validate_integer("The number of cities", len(problem.coordinates), 4, MAX_CITY_COUNT)
        if (tour_path := settings.data.with_suffix(".opt.tour")).exists():
            reference_lengths = {OPTIMUM: problem.length(tsplib.read_tour(tour_path))}
    cities, indices = problem.plane, np.arange(len(problem.plane))
    distances = problem.distance(indices[:, None], indices)
    greedy = _build_greedy_tour(distances)
    tours = {
        RINGS[0]: jo.models.elastic_tour(cities, steps=settings.steps, key=settings.key),
        RINGS[1]: jo.models.kohonen_tour(cities, key=settings.key),
        "baseline: nearest city": greedy,
        TWO_OPT: _apply_two_opt(greedy, distances),
        CONTROL: rng.permutation(indices),
    }
    return xr.Dataset(
        {
            "length": build_score_array(
                reference_lengths | {name: problem.length(t) for name, t in tours.items()}
            ),
            "route": (("ring", "stop", "axis"), [cities[tours[ring]] for ring in RINGS]),
            "title": problem.name.removesuffix(".tsp"),
        }
    )


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    length, name, source = data.length, data.title.item(), "Durbin & Willshaw 1987"
    claim_list = [
        Claim(
            f"{ring} ÷ {other}",
            Source.qualitative(source),
            None,
            length.loc[ring] / length.loc[other],
            high=max_ratio,
        )
        for ring in RINGS
        for other, max_ratio in ((CONTROL, 0.6), (TWO_OPT, 1.15))
    ]
    if name in OPTIMA and OPTIMUM in data.method:
        claim_list += [
            Claim.near(
                "the optimal tour", Source.published("TSPLIB"), OPTIMA[name], length.loc[OPTIMUM], 0
            )
        ]
    if name in MARGINS:
        excess = length.loc[RINGS[0]] / OPTIMA[name] - 1
        claim_list += [
            Claim(
                "elastic net above the optimum", Source.regression(), None, excess, 0, MARGINS[name]
            )
        ]
    return claim_list


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abc", (12, 3.9), width_ratios=[4, 4, 3])
    for name, ring, route in zip("ab", RINGS, data.route.values, strict=True):
        axes[name].plot(*np.vstack([route, route[:1]]).T, "o-", ms=2.5, mfc="black", mec="black")
        axes[name].set(aspect="equal", xlabel="x", ylabel="y")
        axes[name].set_title(f"{data.title.item()}: {ring}", parse_math=False)
    plot_score_bars(axes["c"], data.length, "tour length", "{:.0f}" if settings.data else "{:.2f}")
    return figure


if __name__ == "__main__":
    main()
