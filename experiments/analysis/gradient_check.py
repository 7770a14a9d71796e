"""Gradients through learning, against finite differences and closed forms.

They hold for Oja's rule, and for Linsker's cell until its weights saturate; at maturity the tool
withholds the number. For Kohonen's rule the soft winner's gradient approaches the hard model's
finite difference as the temperature falls, while autodiff with the winners held fixed is biased.
"""

import warnings
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import jaxorg as jo
from jaxorg import theory
from jaxorg.analysis.verdicts import compute_standard_error

from .._runner import BaseSettings, Claim, Source, main

VARIANCES, RATE = [4, 2, 1, 0.5, 0.25], 0.001
CELL = jo.models.Linsker(k1=0.2, dt=0.25)
STEP_COUNTS, TEMPERATURES = [12, 2500], [1e-1, 3e-2, 1e-2, 3e-3, 1e-3, 3e-4]


@dataclass(frozen=True)
class Settings(BaseSettings):
    seeds: int = 8192


QUICK = {"seeds": 2048}


def compute_angle_error(model: jo.Model, state: Any) -> jax.Array:
    return 1 - state.weights[0] ** 2 / (state.weights**2).sum()


def compute_mean_weight(cell: jo.models.Linsker, state: Any) -> jax.Array:
    return jo.measures.mean_weight(state.weights, cell.arbor)


def compute_weight_variance(model: jo.Model, state: Any) -> jax.Array:
    return state.weights.var()


def _compute_gradients(
    model: jo.Model, stimulus: Any, measure: Any, name: str, **options: Any
) -> xr.Dataset:
    with warnings.catch_warnings(action="ignore", category=jo.analysis.UnreliableGradientWarning):
        table = jo.analysis.sensitivity(
            model, stimulus, measure={"m": measure}, parameters=name, **options
        )
    return table.squeeze(["measure", "parameter"], drop=True)


def simulate(settings: Settings) -> xr.Dataset:
    seeds = settings.seed_range(settings.seeds)
    on_axis = {"weights": np.eye(5)[0]}  # measure the stationary error, not the transient
    oja = _compute_gradients(
        jo.models.Oja(RATE),
        jo.stimuli.Gaussian(VARIANCES),
        compute_angle_error,
        "rate",
        steps=1500,
        seeds=seeds,
        state=on_axis,
    )
    cells = [
        _compute_gradients(
            CELL, None, compute_mean_weight, "k1", steps=steps, seeds=settings.seed_range(64)
        )
        for steps in STEP_COUNTS
    ]

    def compute_kohonen_gradients(temperature: float | None, **options: Any) -> xr.Dataset:
        chain = jo.models.Kohonen(jo.Sheet(10), rate=0.1, radius=1.5, temperature=temperature)
        ordered = {"weights": np.linspace(0.3, 0.7, 10)[:, None]}
        return _compute_gradients(
            chain,
            jo.stimuli.Uniform(1),
            compute_weight_variance,
            "radius",
            steps=300,
            seeds=seeds,
            state=ordered,
            cross_check=False,
            **options,
        )

    with jo.choices_held():
        fixed_winners = compute_kohonen_gradients(None)
    return xr.Dataset(
        {
            "oja": (("method", "seed"), [oja.autodiff, oja.differences]),
            "linsker": (("age", "method", "cell"), [[c.autodiff, c.differences] for c in cells]),
            "verdict": ("age", [cell.verdict.item() for cell in cells]),
            "soft": (
                ("temperature", "seed"),
                [compute_kohonen_gradients(t).autodiff for t in TEMPERATURES],
            ),
            "hard": ("seed", compute_kohonen_gradients(None).differences.to_numpy()),
            "held": ("seed", fixed_winners.autodiff.to_numpy()),
        },
        {"method": ["autodiff", "differences"], "age": STEP_COUNTS, "temperature": TEMPERATURES},
    )


def _predict_gradients() -> tuple[float, float]:
    oja = theory.oja.compute_stationary_error(1, VARIANCES)
    return float(oja), float(theory.linsker.compute_mean_weight(1, CELL.k2, float(CELL.ratio)))


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    (oja, linsker), differences = _predict_gradients(), "finite differences"
    claim_list = data.oja.mean("seed")
    early_gradients = data.linsker[0].mean("cell")
    hard_gradient = float(data.hard.mean())
    return [
        Claim.relative(
            "Oja: d(stationary error)/d(rate)",
            Source.derived("closed form"),
            oja,
            claim_list[0],
            0.1,
        ),
        Claim.relative(
            "Oja: the same", Source.derived(differences), float(claim_list[1]), claim_list[0], 0.01
        ),
        Claim.relative(
            "Linsker, young: dg/dk1",
            Source.derived("1/|k2 + q̄|"),
            linsker,
            early_gradients[0],
            0.03,
        ),
        Claim.relative(
            "Linsker, young: the same",
            Source.derived(differences),
            float(early_gradients[1]),
            early_gradients[0],
            0.01,
        ),
        Claim(
            "the young cell's gradient is called reliable",
            Source.regression("the tool"),
            1,
            data.verdict[0] == "reliable",
            1,
            1,
        ),
        Claim(
            "the mature cell's gradient is withheld",
            Source.regression("saturation"),
            1,
            data.verdict[1].item() not in ("reliable", "noisy"),
            1,
            1,
        ),
        Claim.relative(
            "Kohonen: coldest soft gradient of spread on radius",
            Source.derived("the hard model's differences"),
            hard_gradient,
            data.soft[-1].mean(),
            0.03,
        ),
        Claim(
            "control: relative error with the winners held",
            Source.regression("the hard model's differences"),
            None,
            abs(data.held.mean() / hard_gradient - 1),
            low=0.03,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abc", (11, 3.5))
    oja, linsker = _predict_gradients()
    jo.plots.plot_measurements(
        axes["a"],
        ["autodiff", "finite differences"],
        data.oja.mean("seed"),
        compute_standard_error(data.oja.to_numpy().T),
        label="mean ± standard error",
    )
    axes["a"].axhline(oja, color="black", linewidth=1, label="closed form")
    axes["a"].set(
        xlim=(-0.5, 1.5),
        ylim=(0, 1.3 * oja),
        ylabel="d(sin² of the angle)/d(rate)",
        title="Oja's stationary error",
    )

    for index, cell in enumerate(data.linsker):
        x_positions = index + np.linspace(-0.3, 0.3, data.sizes["cell"])
        for method, marker, colour in (("autodiff", "o", "C0"), ("differences", "x", "C1")):
            jo.plots.plot_measurements(
                axes["b"],
                x_positions,
                cell.loc[method],
                marker=marker,
                color=colour,
                markersize=3,
                label=method * (index == 0),
            )
    axes["b"].axhline(linsker, color="black", linewidth=1, label=r"$1/|k_2+\bar q|$")
    axes["b"].set_xticks(
        [0, 1],
        [
            f'{steps} steps: "{v}"'
            for steps, v in zip(STEP_COUNTS, data.verdict.to_numpy(), strict=True)
        ],
    )
    axes["b"].set(ylabel="$dg/dk_1$ of each seed", title="Linsker's mean weight")

    jo.plots.plot_measurements(
        axes["c"],
        data.temperature,
        data.soft.mean("seed"),
        compute_standard_error(data.soft.to_numpy().T),
        label="soft winner, autodiff",
    )
    axes["c"].axhline(
        float(data.hard.mean()), color="black", linewidth=1, label="hard winner, finite differences"
    )
    axes["c"].axhline(
        float(data.held.mean()), color="C1", linestyle="--", label="hard winner held, autodiff"
    )
    axes["c"].set(
        xscale="log", xlabel="temperature", ylabel="d(spread)/d(radius)", title="A Kohonen chain"
    )
    for panel in axes.values():
        panel.legend()
    return figure


if __name__ == "__main__":
    main()
