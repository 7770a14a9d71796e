"""Rearing experiments on one binocular BCM cell (after Clothiaux, Bear & Cooper 1991).

Each eye sees a ring of bars with noise of its own, and a closed eye sends only the noise. Closing
one eye disconnects it faster than closing both, because the open eye keeps the threshold high.
"""

from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import jaxorg as jo
from jaxorg.theory import bcm as theory

from .._runner import BaseSettings, Claim, Source, main

BARS = jo.stimuli.make_ring_of_bars(8)
NORMAL = jo.stimuli.Binocular(jo.stimuli.Patterns(BARS), noise=0.1)
CELLS = jo.models.BCM(12, 0.002, 100, start_high=0.3)
# Each phase: the one that it follows, and what changes.
PHASES: dict[str, tuple[Any, dict[str, Any]]] = {
    "normal": (None, {}),
    "right closed": ("normal", {"right": 0}),
    "reverse suture": ("right closed", {"left": 0}),
    "both closed": ("normal", {"left": 0, "right": 0}),
    "squint": ("normal", {"squint": True}),
}


@dataclass(frozen=True)
class Settings(BaseSettings):
    steps: int = 300_000
    """The number of steps per phase."""


QUICK: dict[str, Any] = {}


def compute_peak_responses(model: jo.Model, state: Any) -> jax.Array:
    """Each cell's largest response through each eye."""
    return (state.weights.reshape(-1, 2, len(BARS)) @ BARS.T).max(-1)


def simulate(settings: Settings) -> xr.Dataset:
    results: dict[Any, Any] = {None: None}
    recorders = {"peaks": compute_peak_responses, "state": lambda _, state: state}
    for name, (previous_phase, changes) in PHASES.items():
        results[name] = jo.run(
            CELLS,
            jo.replace(NORMAL, changes),
            steps=settings.steps,
            key=settings.key,
            resume=results[previous_phase],
            record=recorders,
            every=max(1, settings.steps // 300),
        )

    # After convergence, add a tenth of the normal weights to the closed eye. Two runs on
    # the same noise, with and without them, separate the decay from the weights' random walk.
    closed, one_eye = results["right closed"], jo.replace(NORMAL, {"right": 0})
    perturbation = 0.1 * results["normal"].state.weights.at[:, :8].set(0)
    decay, reference = (
        jo.run(
            CELLS, one_eye, steps=10_000, resume=closed, state=state, record=recorders, every=100
        ).records["state"]
        for state in (
            jo.replace(closed.state, {"weights": closed.state.weights + perturbation}),
            None,
        )
    )
    projection = np.sum((decay.weights - reference.weights) * perturbation, -1) / np.sum(
        perturbation**2, -1
    )
    return xr.Dataset(
        {
            "peak": (
                ("phase", "time", "cell", "eye"),
                [results[name].records["peaks"] for name in PHASES],
            ),
            "remaining": ("later", projection.mean(1)),
            "theta": float(decay.moment.mean()),
            "mean_response": float(np.mean(decay.weights[..., :8] @ BARS.T)),
        },
        {
            "phase": list(PHASES),
            "time": np.asarray(results["normal"].recorded_steps),
            "later": 100 * np.arange(1, 101),
        },
    )


def _predict_decay(data: xr.Dataset) -> float:
    return theory.compute_closed_eye_decay(
        float(CELLS.rate), 0.1, float(data.theta), float(data.mean_response)
    )


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    final, source = data.peak[:, -30:].mean("time"), "Clothiaux, Bear & Cooper 1991"
    normal, closed, reverse, both_closed, _ = final
    eye_ratio = (final.min("eye") / final.max("eye")).median("cell")
    return [
        Claim(
            "normal: the weaker eye's peak over the stronger's",
            Source.qualitative(source),
            1,
            eye_ratio[0],
            0.8,
            1,
        ),
        Claim(
            "right closed: right over left",
            Source.qualitative(source),
            0,
            (closed[:, 1] / closed[:, 0]).median(),
            high=0.1,
        ),
        Claim(
            "right closed: the left eye's peak over its normal one",
            Source.qualitative(source),
            2,
            (closed[:, 0] / normal[:, 0]).median(),
            1.5,
            2.5,
        ),
        Claim(
            "reverse suture: left over right",
            Source.qualitative(source),
            0,
            (reverse[:, 0] / reverse[:, 1]).median(),
            high=0.1,
        ),
        Claim(
            "both closed: share of the normal peak that is kept",
            Source.qualitative(source),
            None,
            (both_closed / normal).median(),
            0.2,
            0.8,
        ),
        Claim(
            "squint: the weaker eye over the stronger",
            Source.qualitative(source),
            0,
            eye_ratio[4],
            high=0.25,
        ),
        Claim.relative(
            "decay of the closed eye per step",
            Source.derived("η σ² (θ − 2⟨c⟩)"),
            _predict_decay(data),
            -np.polyfit(data.later, np.log(data.remaining), 1)[0],
            0.1,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abc;def", (10.5, 5.6))
    for panel, (name, (previous_phase, _)) in zip("abcde", PHASES.items(), strict=True):
        axes[panel].plot(
            data.time / 1000,
            data.peak.sel(phase=name)[:, 0],
            linewidth=0.9,
            label=["left eye", "right eye"],
        )
        axes[panel].set(
            xlabel="thousands of steps",
            ylabel="peak response",
            ylim=(-0.2, 8),
            title=name.capitalize() + f", after {previous_phase}" * bool(previous_phase),
        )
    jo.plots.plot_measurements(axes["f"], data.later[::5], data.remaining[::5], label="measured")
    jo.plots.plot_prediction(
        axes["f"], data.later, np.exp(-_predict_decay(data) * data.later), label="theory"
    )
    axes["f"].set(xlabel="step", ylabel="share of the weights left", title="The closed eye's decay")
    axes["a"].legend()
    axes["f"].legend()
    return figure


if __name__ == "__main__":
    main()
