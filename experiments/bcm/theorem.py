"""The theorem: a stable cell responds 1/P to one cluster. Which one depends on where it starts.

The update is minus the gradient of an objective, and the fixed point starts to oscillate when the
threshold is too slow. The paper says that solution i occurs with probability Pᵢ; it does not. From
small weights the winner is the largest Pᵢcᵢ(0), and large weights favour the rarest event.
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
from ._cells import CITATION, build_averaged_bcm, compute_responses

P = np.array([0.5, 0.3, 0.2])
EVENTS = jo.stimuli.Patterns(np.eye(3), P)
SKEWED = jo.stimuli.Patterns(np.eye(3) + 0.2, P)
STARTS = {"0 to 0.01": (0, 0.01), "0 to 1": (0, 1), "0.45 to 0.55": (0.45, 0.55), "0 to 4": (0, 4)}
VARIANTS = {"averaged": 1, "online": 1, "Law-Cooper": 1, "1982": 2}
"""The power of 1/P that each gives."""


@dataclass(frozen=True)
class Settings(BaseSettings):
    starts: int = 4000


QUICK = {"starts": 1500}


def _average_peaks_by_event(responses: np.ndarray) -> list[float]:
    return [np.mean(responses.max(1)[responses.argmax(1) == event]) for event in range(len(P))]


def _compute_gradient_error(key: Any) -> float:
    rule = jo.models.BCM(5, 1, None, saturation=3, inhibition=0.1)
    state, (x, p) = rule.init(key, SKEWED), SKEWED.support()

    def compute_risk(weights: jax.Array) -> jax.Array:
        c = rule.respond(jo.replace(state, {"weights": weights}), x)
        return (-(p @ c**3) / 3 + (p @ c**2) ** 2 / 4).sum()

    update = jo.averaged(rule).step(state, (x, p), key).weights - state.weights
    return float(abs(update + jax.grad(compute_risk)(state.weights)).max())


def simulate(settings: Settings) -> xr.Dataset:
    key = settings.key
    initialisation: dict[str, Any] = {"start_high": 3}
    online = jo.models.BCM(
        200, jo.Exponential(1e-3, 2e-5), jo.Exponential(50, 2000), **initialisation
    )
    trace = jo.run(
        online, SKEWED, steps=1_000_000, key=key, record={"w": lambda _, s: s.weights}, every=10_000
    )
    peaks = [
        compute_responses(build_averaged_bcm(200, 0.05, **initialisation), SKEWED, 8000, key),
        np.asarray(trace.records["w"][-50:].mean(0)) @ SKEWED.rows.T,
        compute_responses(
            build_averaged_bcm(200, threshold="law-cooper", **initialisation), SKEWED, 4000, key
        ),
        compute_responses(
            build_averaged_bcm(200, 0.01, threshold="1982", **initialisation), SKEWED, 20_000, key
        ),
    ]
    slow_threshold_model = jo.models.BCM(rate=0.02, memory=10)
    onset = jo.analysis.critical_value(
        slow_threshold_model, EVENTS, parameter="memory", between=(10, 100), steps=5000, key=key
    )
    branch = jo.analysis.follow(
        slow_threshold_model,
        EVENTS,
        parameter="memory",
        values=np.linspace(10, 100, 19),
        near=onset.state,
        modes=4,
    )

    cells = [
        build_averaged_bcm(settings.starts, start_low=low, start_high=high, largest_step=0.2)
        for low, high in STARTS.values()
    ]
    initial = [compute_responses(model, EVENTS, 0, key) for model in cells]
    final = [compute_responses(model, EVENTS, 20_000, key) for model in cells]
    return xr.Dataset(
        {
            "peak": (("variant", "event"), list(map(_average_peaks_by_event, peaks))),
            "gradient_gap": _compute_gradient_error(key),
            "onset": 0.02 * onset.value,
            "growth": ("lag", branch.growth.where(branch.frequency != 0).max("mode").to_numpy()),
            "first": (("start", "cell", "event"), initial),
            "winner": (("start", "cell"), np.argmax(final, -1)),
        },
        {"variant": list(VARIANTS), "start": list(STARTS), "lag": 0.02 * branch.memory.to_numpy()},
    )


def _compute_win_frequencies(data: xr.Dataset) -> np.ndarray:
    return np.mean(data.winner.to_numpy()[..., None] == np.arange(len(P)), 1)


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    fractions, corrected = _compute_win_frequencies(data), "derived; corrects the paper's Pᵢ"
    return [
        *(
            Claim(
                f"{name}: largest relative error from 1/P{'²' * (power - 1)}",
                Source.derived(CITATION if power == 1 else "derived"),
                0,
                abs(data.peak.sel(variant=name) * P**power - 1).max(skipna=False),
                0,
                0.01,
            )
            for name, power in VARIANTS.items()
        ),
        Claim(
            "largest gap between the update and minus the gradient",
            Source.derived("Intrator & Cooper 1992"),
            0,
            data.gradient_gap,
            0,
            1e-5,
        ),
        Claim.relative(
            "rate × memory at which stability is lost",
            Source.derived("this project's theory"),
            1,
            data.onset,
            0.01,
        ),
        Claim(
            "from small weights, share won by the largest Pᵢcᵢ(0)",
            Source.derived(corrected),
            1,
            np.mean(theory.predict_winner(P, data["first"][0].to_numpy()) == data.winner[0]),
            0.98,
            1,
        ),
        Claim(
            "from near-equal weights, share of the event with P = 0.5",
            Source.derived(corrected),
            1,
            fractions[2, 0],
            0.9,
            1,
        ),
        Claim(
            "from large weights, the rarest event's share less the commonest's",
            Source.regression("the paper would give −0.3"),
            None,
            fractions[3, 2] - fractions[3, 0],
            0.1,
            1,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abcd", (13, 3.4))
    p = np.linspace(0.18, 0.55)
    for power, linestyle in ((1, "-"), (2, "--")):
        jo.plots.plot_prediction(
            axes["a"], p, p**-power, linestyle=linestyle, label=f"1/P{'²' * (power - 1)}"
        )
    for name, marker in zip(VARIANTS, "ox+s", strict=True):
        jo.plots.plot_measurements(
            axes["a"], P, data.peak.sel(variant=name), marker=marker, markersize=6, label=name
        )
    axes["a"].set(xlabel="probability of the event", ylabel="response", title="What a cell learns")
    jo.plots.plot_measurements(axes["b"], data.lag, data.growth)
    axes["b"].axhline(0, color="0.6", linewidth=0.8)
    axes["b"].axvline(1, color="black", linewidth=1, label="predicted onset")
    axes["b"].set(
        xlabel="rate × memory",
        ylabel="growth of the oscillation per step",
        title="A slow threshold",
    )
    ratios = data["first"][0] / data["first"][0].sum("event")
    for event, fractions in enumerate(_compute_win_frequencies(data).T):
        axes["c"].plot(
            *ratios[data.winner[0] == event][:, :2].T, ".", markersize=1.5, color=f"C{event}"
        )
        axes["d"].bar(np.arange(4) + 0.27 * (event - 1), fractions, 0.25, label=f"P = {P[event]}")
        axes["d"].plot(
            np.arange(4) + 0.27 * (event - 1),
            [P[event]] * 4,
            "k_",
            markersize=9,
            label="the paper" * (event == 2),
        )
    tie = (1 / P) / np.sum(1 / P)
    for end in (tie * (np.arange(3) != excluded) for excluded in range(3)):
        jo.plots.plot_prediction(axes["c"], *np.array([tie, end / end.sum()]).T[:2])
    axes["c"].set(
        xlabel="share of the first weights on event 1",
        ylabel="on event 2",
        title="Basins; lines are equal $P_i c_i(0)$",
    )
    axes["d"].set(
        xticks=range(4),
        xticklabels=[s.replace(" to ", "–") for s in STARTS],
        xlabel="range of the first weights",
        ylabel="share of cells",
        title="Which event wins",
    )
    for panel in "abd":
        axes[panel].legend()
    return figure


if __name__ == "__main__":
    main()
