"""Didday's winner-take-all network: its equilibria, its hysteresis, and when it has one winner.

An incumbent keeps its place against a stronger challenger up to a fixed input. The textbook's
parameters often leave several winners; stronger and faster inhibition leaves one, which is the
winner that Kohonen's algorithm takes for granted.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import jaxorg as jo
from jaxorg.theory import cooperative as theory

from .._runner import BaseSettings, Claim, Source, main

INPUTS = np.array([0, 0.5, 0, 1.0])
TEXTBOOK = jo.models.Maxselector(INPUTS, inhibition=1, lag=1)
FIRING: dict[str, Any] = {"firing": jo.models.Maxselector.firing}


@dataclass(frozen=True)
class Settings(BaseSettings):
    draws: int = 400


QUICK = {"draws": 150}


def simulate(settings: Settings) -> xr.Dataset:
    rng = np.random.default_rng(settings.seed)
    trajectory = jo.run(
        TEXTBOOK, steps=2000, key=0, record={"u": lambda _, state: state.competitors}, every=10
    )
    rising = jo.replace(TEXTBOOK, {"inputs": jo.Linear([0.6, 0], [0.6, 1])})
    rising_run = jo.run(rising, steps=100_000, key=0, record=FIRING, every=200)
    falling = jo.replace(TEXTBOOK, {"inputs": jo.Linear([0.6, 1], [0.6, 0])})
    falling_run = jo.run(
        falling, steps=100_000, resume=rising_run, new_phase=True, record=FIRING, every=200
    )

    over = {
        "inhibition": np.linspace(0.5, 2.5, 9),
        "lag": [0.05, 0.1, 0.3, 1.0],
        "inputs": rng.random((settings.draws, 10)),
    }
    region = jo.sweep(jo.models.Maxselector(np.zeros(10)), steps=2000, over=over, measure=FIRING)[
        "firing"
    ]

    square = jo.stimuli.Uniform(2)
    weights = jo.run(
        jo.models.Kohonen(jo.Sheet((3, 3)), radius=0.5), square, steps=2000, key=settings.key
    ).state.weights
    points = rng.random((settings.draws, 2))
    similarity = 1 - np.linalg.norm(points[:, None] - np.reshape(weights, (9, 2)), axis=-1) * 2
    firing = jo.sweep(
        jo.models.Maxselector(np.zeros(9)), steps=2000, over={"inputs": similarity}, measure=FIRING
    )["firing"][:, 0]
    return xr.Dataset(
        {
            "potential": (("time", "cell"), trajectory.records["u"]),
            "challenger": (
                ("direction", "input"),
                [rising_run.records["firing"][:, 1], falling_run.records["firing"][::-1, 1]],
            ),
            "single": (region.sum("firing_0") == 1).mean(["inputs", "seed"]),
            "kohonen": np.mean(
                np.all(firing.to_numpy() == np.eye(9)[jo.measures.find_winners(weights, points)], 1)
            ),
        },
        {"time": np.asarray(trajectory.recorded_steps) * 0.01, "input": np.linspace(0, 1, 500)},
    )


def _predict_equilibrium() -> np.ndarray:
    return theory.compute_selector_potentials(INPUTS, INPUTS == 1, 1, 1, 0.1, 0.5)


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    takeover_input, release_input = (
        float(data.input[int(direction.to_numpy().argmax())]) for direction in data.challenger
    )
    return [
        Claim(
            "largest error of the final potentials",
            Source.derived("closed form"),
            0,
            abs(data.potential[-1] - _predict_equilibrium()).max(),
            0,
            1e-3,
        ),
        Claim.near(
            "input at which a challenger displaces an incumbent of 0.6",
            Source.derived("closed form"),
            theory.compute_selector_takeover(1, 0.1, 0.1, 0.5),
            takeover_input,
            0.01,
        ),
        Claim(
            "hysteresis: the input below which it gives way again",
            Source.derived("it never does"),
            0,
            release_input,
            0,
            0.01,
        ),
        Claim(
            "share with a single winner: inhibition 1.5, lag 0.1",
            Source.derived("two cannot coexist"),
            1,
            data.single.sel(inhibition=1.5, lag=0.1),
            0.9,
            1,
        ),
        Claim(
            "the same with the textbook's parameters",
            Source.derived("two can coexist"),
            None,
            data.single.sel(inhibition=1, lag=1),
            0,
            0.4,
        ),
        Claim(
            "share of inputs for which its only winner is Kohonen's",
            Source.qualitative("Arbib 2001"),
            1,
            data.kohonen,
            0.9,
            1,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abc", (10.5, 3.3))
    axes["a"].plot(data.time, data.potential[:, 1:], label=[f"input {s}" for s in INPUTS[1:]])
    axes["a"].plot([20] * 3, _predict_equilibrium()[1:], "k<", label="equilibrium")
    axes["a"].set(xlabel="time", ylabel="potential", ylim=(-2, 1.6), title="One winner")
    axes["b"].plot(data.input, data.challenger[0], label="input rising")
    axes["b"].plot(data.input, data.challenger[1], "--", label="input falling")
    axes["b"].axvline(
        theory.compute_selector_takeover(1, 0.1, 0.1, 0.5),
        color="black",
        linewidth=0.8,
        linestyle=":",
        label="predicted",
    )
    axes["b"].set(
        xlabel="the challenger's input (the other's is 0.6)",
        ylabel="the challenger's firing",
        title="Hysteresis",
    )
    axes["c"].plot(
        data.inhibition, data.single, "o-", label=[f"lag {lag}" for lag in data.lag.values]
    )
    axes["c"].axvline(
        theory.compute_selector_unique_inhibition(1, 1, 0.1, 0.1, 0.5),
        color="black",
        linewidth=1,
        label="two cannot last",
    )
    axes["c"].set(
        xlabel="inhibition", ylabel="share with a single winner", title="Ten random inputs"
    )
    for panel in axes.values():
        panel.legend()
    return figure


if __name__ == "__main__":
    main()
