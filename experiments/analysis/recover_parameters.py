"""A stimulus's range and a rule's radius, recovered from the learned weights alone.

The observed chain grows under the hard rule from random numbers that the fit never sees. The fit
descends through the development of a soft chain, from starts spread over wide bounds.
"""

from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
import optax
import xarray as xr
from matplotlib.figure import Figure

import jaxorg as jo

from .._runner import BaseSettings, Claim, Source, main

TRUE_PARAMETERS = {"radius": 2.0, "stimulus.low": 2.0, "stimulus.high": 5.0}
BOUNDS = {"radius": (0.7, 3.5), "stimulus.low": (0.5, 3), "stimulus.high": (3.5, 8)}


@dataclass(frozen=True)
class Settings(BaseSettings):
    starts: int = 4
    iterations: int = 40
    batch: int = 200_000
    """The samples in each step of the observed chain."""


QUICK = {"starts": 2, "iterations": 35}


class Interval(jo.stimuli.Uniform):
    """Averaged on a grid: the radius has so small an effect that sampling noise would bias it."""

    def support(self) -> Any:
        grid = (np.arange(400)[:, None] + 0.5) / 400
        return self.low + (self.high - self.low) * grid, np.full(400, 1 / 400)


def get_weight_profile(model: jo.Model, state: Any) -> jax.Array:
    return state.weights[:, 0]


def simulate(settings: Settings) -> xr.Dataset:
    rule = jo.models.Kohonen(jo.Sheet(24), radius=TRUE_PARAMETERS["radius"], rate=1)
    start = {"weights": np.linspace(3, 3.5, 24)[:, None]}  # ordered, and far from either end
    stimulus = jo.stimuli.Uniform(
        1, TRUE_PARAMETERS["stimulus.low"], TRUE_PARAMETERS["stimulus.high"]
    )
    held_out_key = jax.random.fold_in(settings.key, 99)
    observed = get_weight_profile(
        rule,
        jo.run(
            jo.averaged(rule, settings.batch), stimulus, steps=60, key=held_out_key, state=start
        ).state,
    )
    initial_model = jo.averaged(jo.replace(rule, {"radius": 3, "temperature": 2e-3}))
    fitted = jo.analysis.calibrate(
        initial_model,
        Interval(1, 1, 7),
        steps=60,
        measure=get_weight_profile,
        target=observed,
        state=start,
        fit=BOUNDS,
        starts=settings.starts,
        iterations=settings.iterations,
        optimiser=optax.lbfgs(),
        key=settings.key,
    )
    refit = jo.run(fitted.model, fitted.stimulus, steps=60, key=settings.key, state=start).state
    return fitted.table.assign(
        observed=("unit", observed), refit=("unit", get_weight_profile(rule, refit))
    )


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    best_fit = data.fitted[int(data.final_loss.to_numpy().argmin())]
    return [
        Claim.relative(name, Source.derived("planted"), value, best_fit.sel(parameter=name), 0.02)
        for name, value in TRUE_PARAMETERS.items()
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abc", (10.5, 3.3))
    axes["a"].semilogy(data.loss.T, color="C0", linewidth=0.8)
    axes["a"].set(xlabel="iteration", ylabel="mean squared error", title="Each start's descent")
    for name, marker, shift in (("initial", "x", -0.1), ("fitted", "o", 0.1)):
        ratios = data[name].to_numpy() / list(TRUE_PARAMETERS.values())
        jo.plots.plot_measurements(
            axes["b"],
            np.tile(np.arange(3) + shift, len(ratios)),
            ratios.ravel(),
            marker=marker,
            label=name,
        )
    axes["b"].axhline(1, color="black", linewidth=1)
    axes["b"].set(
        xticks=range(3),
        xticklabels=list(TRUE_PARAMETERS),
        xlim=(-0.5, 2.5),
        ylabel="value / planted value",
        title="Starts and fits",
    )
    jo.plots.plot_measurements(axes["c"], data.unit, data.observed, label="observed")
    jo.plots.plot_prediction(axes["c"], data.unit, data.refit, label="best fit")
    axes["c"].set(xlabel="unit", ylabel="weight", title="The learned chain")
    axes["b"].margins(y=0.2)
    axes["b"].legend(loc="upper center", ncols=2)
    axes["c"].legend()
    return figure


if __name__ == "__main__":
    main()
