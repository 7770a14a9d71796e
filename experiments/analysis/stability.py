"""Critical values found by the generic tools, which know neither model.

Linsker's cell is followed at zero weights until its 2p mode overtakes the round one. Two redundant
infomax cells are followed down in noise until they do better by differing.
"""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import jaxorg as jo
from jaxorg import theory

from .._runner import BaseSettings, Claim, Source, main

RATIO = 3**0.5


@dataclass(frozen=True)
class Settings(BaseSettings):
    correlation: float = 0.5
    """Between the infomax cells' two inputs."""
    side: int = 21


QUICK = {"side": 15}


def simulate(settings: Settings) -> xr.Dataset:
    cell = jo.models.Linsker(
        k1=0, ratio=RATIO, arbor=jo.parts.GridArbor(settings.side, 6 / settings.side)
    )
    zero_state = {"weights": np.zeros((settings.side,) * 2)}
    crossing = jo.analysis.critical_value(
        cell, parameter="k2", between=(0, -2), event="crossing", near=zero_state
    )
    modes = jo.analysis.follow(
        cell, parameter="k2", values=np.linspace(0, -1.5, 16), near=zero_state, modes=3
    )

    cells = jo.models.InfomaxCells([[1, settings.correlation], [settings.correlation, 1]])
    noise = np.linspace(3, 0.2, 15)
    onset = jo.analysis.critical_value(
        cells, parameter="noise", between=(10, 0.05), key=settings.key
    )
    redundant = jo.analysis.follow(
        cells, parameter="noise", values=noise, key=settings.key, modes=1
    )
    diverse = jo.analysis.follow(cells, parameter="noise", values=noise[::-1], key=settings.key)
    return xr.Dataset(
        {
            "crossing": crossing.value,
            "growth": modes.growth,
            "onset": onset.value,
            "splitting": redundant.growth[:, 0],
            "cosine": abs(diverse.weights.prod("weights_0").sum("weights_1")),
        }
    )


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    cosine = theory.infomax.compute_two_cell_cosine(settings.correlation, data.noise)
    return [
        Claim.relative(
            "k2 at which 2p overtakes the round mode",
            Source.derived("secular equation"),
            theory.linsker.compute_crossing_k2(RATIO),
            data.crossing,
            0.01,
        ),
        Claim.relative(
            "noise at which two cells become redundant",
            Source.derived("(1 − q²)/q"),
            theory.infomax.compute_redundant_noise(settings.correlation),
            data.onset,
            0.01,
        ),
        Claim(
            "largest error of the cells' cosine along the branch",
            Source.derived("closed form"),
            0,
            abs(data.cosine - cosine).max(skipna=False),
            0,
            1e-3,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abc", (10.5, 3.3))
    k2, noise = np.linspace(-1.5, 0, 100), np.linspace(0.2, 3, 200)
    jo.plots.plot_prediction(
        axes["a"],
        k2,
        [theory.linsker.compute_leading_round_eigenvalue(k, RATIO) for k in k2],
        label="closed forms",
    )
    jo.plots.plot_prediction(axes["a"], k2, 0 * k2 + theory.linsker.compute_eigenvalue(1, RATIO))
    axes["a"].plot(data.k2, data.growth, "o", color="C0", label=["three leading modes", "_", "_"])
    axes["a"].set(xlabel="$k_2$", ylabel="eigenvalue", title="Linsker's cell")
    jo.plots.plot_measurements(axes["b"], data.noise, data.splitting, label="leading mode")
    axes["b"].axhline(0, color="0.6", linewidth=0.8)
    axes["b"].set(xlabel="noise", ylabel="eigenvalue", title="Two identical infomax cells")
    jo.plots.plot_prediction(
        axes["c"],
        noise,
        theory.infomax.compute_two_cell_cosine(settings.correlation, noise),
        label="closed form",
    )
    jo.plots.plot_measurements(axes["c"], data.noise, data.cosine, label="fixed point")
    axes["c"].set(xlabel="noise", ylabel="|cosine| between the cells", title="The stable branch")
    for panel, value in zip("abc", (data.crossing, data.onset, data.onset), strict=True):
        axes[panel].axvline(
            float(value), color="C1", linestyle="--", label=f"found: {float(value):.4f}"
        )
        axes[panel].legend()
    return figure


if __name__ == "__main__":
    main()
