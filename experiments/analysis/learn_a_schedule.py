"""A Kohonen schedule tuned by gradient beats the usual one when the hard rule runs it.

The usual schedule takes the rate from 0.5 to 0.01 and the radius from half the side to 1. Its four
ends descend through a soft map's one pass over handwritten digits (Alpaydin & Kaynak). The cost
is the distortion under a neighbourhood of fixed width, which rewards both fit and order.
"""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
import xarray as xr
from jaxtyping import Array, PRNGKeyArray
from matplotlib.figure import Figure
from sklearn.datasets import load_digits

import jaxorg as jo

from .._runner import BaseSettings, Claim, Source, main

SHEET, STEPS = jo.Sheet((8, 8)), 600
BASELINE_MODEL = jo.models.Kohonen(
    SHEET, rate=jo.Exponential(0.5, 0.01), radius=jo.Exponential(4, 1)
)
ENDPOINT_PARAMETERS = ["rate.start", "rate.end", "radius.start", "radius.end"]


@dataclass(frozen=True)
class Settings(BaseSettings):
    iterations: int = 150
    seeds: int = 64


QUICK = {"iterations": 60, "seeds": 32}


def compute_distortion(weights: Array, rows: Any) -> Array:
    """Return Heskes' energy: the mean of the minimum neighbourhood-averaged squared distance."""
    w = weights.reshape(SHEET.units, -1)
    squared_distances = jnp.sum(w**2, 1)[:, None] - 2 * w @ rows.T + jnp.sum(rows**2, 1)
    total = jo.parts.apply_neighbourhood(SHEET, "gaussian", 0.7, jnp.ones((SHEET.units, 1)))
    return (
        (jo.parts.apply_neighbourhood(SHEET, "gaussian", 0.7, squared_distances) / total)
        .min(0)
        .mean()
    )


def simulate(settings: Settings) -> xr.Dataset:
    pixels = np.random.default_rng(settings.seed).permutation(
        np.asarray(load_digits(return_X_y=True)[0]) / 16
    )
    train, validation, test = np.array_split(pixels, 3)

    def compute_loss(model: jo.Model, rows: jo.Stimulus, key: PRNGKeyArray) -> Array:
        return compute_distortion(
            jo.run(model, rows, steps=STEPS, key=key).state.weights, validation
        )

    optimiser = optax.chain(
        optax.clip_by_global_norm(0.3),
        optax.adam(optax.cosine_decay_schedule(0.1, settings.iterations)),
    )
    fitted = jo.analysis.minimise(
        compute_loss,
        jo.replace(BASELINE_MODEL, {"temperature": 0.2}),
        jo.stimuli.Dataset(train),
        fit=ENDPOINT_PARAMETERS,
        starts=2,
        iterations=settings.iterations,
        optimiser=optimiser,
        key=settings.key,
        fresh_keys=True,
    )
    errors = {
        "distortion": lambda _, state: compute_distortion(state.weights, test),
        "quantization": lambda _, state: jo.measures.quantization_error(state.weights, test),
        "topographic": lambda _, state: jo.measures.topographic_error(state.weights, test, SHEET),
    }
    hard_models = [BASELINE_MODEL, jo.replace(BASELINE_MODEL, fitted.values)]
    tables = [
        jo.sweep(
            m,
            jo.stimuli.Dataset(train),
            steps=STEPS,
            seeds=settings.seed_range(settings.seeds),
            measure=errors,
        )
        for m in hard_models
    ]
    progress = np.linspace(0, 1, 50)
    trajectories = jax.vmap(lambda p: [[m.rate, m.radius] for m in jo.resolve(hard_models, p)])(
        progress
    )
    return (
        xr.concat(tables, xr.DataArray(["usual", "tuned"], dims="schedule"))
        .assign(
            loss=fitted.table.loss,
            course=(("schedule", "quantity", "progress"), np.array(trajectories)),
        )
        .assign_coords(progress=progress)
    )


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    baseline, tuned, source = data.isel(schedule=0), data.isel(schedule=1), "tuning should help"
    return [
        Claim(
            "held-out distortion, tuned over usual",
            Source.regression(source),
            None,
            tuned.distortion.mean() / baseline.distortion.mean(),
            0,
            0.99,
        ),
        Claim(
            "share of seeds in which the tuned schedule wins",
            Source.regression(source),
            None,
            (tuned.distortion < baseline.distortion).mean(),
            0.8,
            1,
        ),
        Claim(
            "held-out quantisation error, tuned over usual",
            Source.regression(source),
            None,
            tuned.quantization.mean() / baseline.quantization.mean(),
            0,
            0.99,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abcd", (12.5, 3.2))
    axes["a"].plot(data.loss.T, linewidth=0.8, color="C2")
    axes["a"].set(xlabel="iteration", ylabel="validation distortion", title="Tuning the soft map")
    for name, colour in (("usual", "C0"), ("tuned", "C1")):
        subset = data.sel(schedule=name)
        axes["b"].semilogy(data.progress, subset.course[0], color=colour, label=f"{name} rate")
        axes["b"].semilogy(
            data.progress, subset.course[1], "--", color=colour, label=f"{name} radius"
        )
        axes["c"].hist(subset.distortion, 12, color=colour, alpha=0.7, label=name)
        jo.plots.plot_measurements(
            axes["d"],
            subset.quantization,
            subset.topographic,
            color=colour,
            markersize=3,
            label=name,
        )
    axes["b"].set(xlabel="share of the run", ylabel="value", title="The schedules")
    axes["c"].set(xlabel="held-out distortion", ylabel="seeds", title="The hard map")
    axes["d"].set(
        xlabel="quantisation error",
        ylabel="topographic error",
        title="What the gain costs in order",
    )
    for panel in "bcd":
        axes[panel].legend()
    return figure


if __name__ == "__main__":
    main()
