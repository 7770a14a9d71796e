"""The paper's figure 2: a second layer of BCM cells singles out suspicious coincidences.

Both layers learn from random weights. Each random table hides one pair that occurs more often than
its parts predict. The paper's linear second layer isolates no pair; ours adds a rectifier, a bias
and a logarithm. Even rare pairs are found here: their parts are rare too, so strongly signalled.
"""

from dataclasses import dataclass

import jax
import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import jaxorg as jo

from .._runner import BaseSettings, Claim, Source, main
from ._cells import CITATION

PLANTED = [0.005, 0.02, 0.04, 0.07, 0.1, 0.15, 0.2, 0.3]


@dataclass(frozen=True)
class Settings(BaseSettings):
    tables: int = 10
    """The number of tables for each probability of the planted pair."""


QUICK = {"tables": 5}


def _sample_joint_table(rng: np.random.Generator, planted: float | None) -> np.ndarray:
    """Sample a joint distribution with entry (0, 0) equal to `planted`; independent if None."""
    max_probability = min(0.15, np.sqrt((planted or 1) / 2.5))
    marginals = [
        np.append(rare, (1 - rare) * np.array([a, 1 - a]))
        for rare, a in rng.uniform([0.3 * max_probability, 0.3], [max_probability, 0.7], (2, 2))
    ]
    if planted is None:
        return np.outer(*rng.dirichlet([8] * 3, 2))
    joint = np.outer(*marginals)
    joint *= (1 - planted) / (1 - joint[0, 0])
    joint[0, 0] = planted
    return joint


def simulate(settings: Settings) -> xr.Dataset:
    rng = np.random.default_rng(settings.seed)
    tables = np.array(
        [[_sample_joint_table(rng, p) for _ in range(settings.tables)] for p in [*PLANTED, None]]
    )
    keys = iter(jax.random.split(settings.key, tables.size))
    results = [
        [jo.models.detect_coincidences(table, key=next(keys)) for table in row] for row in tables
    ]
    linear = [
        jo.models.detect_coincidences(table, linear=True, key=next(keys)).cells
        for table in tables[-3]
    ]
    dims = "planted", "table", "first", "second"
    learned = {
        name: (dims, [[getattr(result, name) for result in row] for row in results])
        for name in ("surprise", "suspicion", "cells")
    }
    return xr.Dataset(
        {"joint": (dims, tables), "linear": (dims[1:], linear), **learned},
        {"planted": [*PLANTED, 0]},
    )


def _is_detected(data: xr.Dataset) -> xr.DataArray:
    """Whether the planted pair was learned, and is the most suspicious."""
    return (data.suspicion[..., 0, 0] == data.suspicion.max(["first", "second"]))[:-1]


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    common, independent = data.isel(planted=slice(4, -1)), data.isel(planted=-1)
    error = abs(common.surprise + np.log(common.joint))[..., 0, 0]
    return [
        Claim(
            f"share of {error.size} tables whose planted pair (P ≥ 0.1) is singled out",
            Source.qualitative(CITATION),
            1,
            _is_detected(data)[4:].mean(),
            0.95,
            1,
        ),
        Claim(
            "largest error of its signal from −ln P(B)",
            Source.published(CITATION),
            0,
            error.max(),
            0,
            0.01,
        ),
        Claim(
            "control: largest |suspicion| when the senses are independent",
            Source.derived("independence"),
            0,
            abs(independent.suspicion).max(),
            0,
            0.05,
        ),
        Claim(
            "pairs learned in each of those tables, on average",
            Source.regression("so that the control can fail"),
            None,
            independent.suspicion.count() / settings.tables,
            2,
            9,
        ),
        Claim(
            "cells of a linear second layer that isolate a pair",
            Source.derived("derived; corrects the paper"),
            0,
            data.linear.sum(),
            0,
            0,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abcd", (13, 3.3))
    example = data.sel(planted=0.15).isel(table=0)
    for panel, values, title in (
        ("a", example.joint, "A table's probabilities"),
        ("b", example.suspicion, "Learned suspicion (blank: no cell)"),
    ):
        jo.plots.plot_field(axes[panel], values, 2 * float(abs(values).max()))
        for (row, column), value in np.ndenumerate(values.to_numpy()):
            axes[panel].text(
                column, row, "" if np.isnan(value) else f"{value:.2f}", ha="center", va="center"
            )
        axes[panel].set(
            title=title, xlabel="event of the second sense", ylabel="event of the first sense"
        )
    jo.plots.plot_measurements(
        axes["c"], -np.log(data.joint).values.ravel(), data.surprise.values.ravel(), markersize=2.5
    )
    axes["c"].axline((1, 1), slope=1, color="black", linewidth=1)
    axes["c"].set(
        xlabel="−ln P of a pair",
        ylabel="the second layer's signal",
        title="Every pair that was learned",
    )
    jo.plots.plot_measurements(
        axes["d"],
        PLANTED,
        _is_detected(data).mean("table"),
        linestyle="-",
        label="rectified, with a bias",
    )
    jo.plots.plot_measurements(
        axes["d"],
        [PLANTED[-2]],
        [(data.linear[:, 0, 0] > 0).mean()],
        marker="s",
        label="linear, as in the paper",
    )
    axes["d"].set(
        xlabel="probability of the planted pair",
        ylabel="share of tables",
        title="Planted pair singled out",
    )
    axes["d"].legend(loc="center")
    return figure


if __name__ == "__main__":
    main()
