"""What BCM cells signal: a capped response, a log code, and every event under inhibition.

Saturation caps the response at min(1/P, S). It limits the probability that a cell can report, not
what it can learn: cells still tune to rarer events, with weights that never stop growing. In
Barlow's pandemonium the log codes of two senses add up to the surprise of independent events.
Inhibition spreads cells over the events, but exclusive events stay anticorrelated, not factorial.
"""

from dataclasses import dataclass

import jax
import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import jaxorg as jo
from jaxorg.theory import bcm as theory

from .._runner import BaseSettings, Claim, Source, main
from ._cells import CITATION, build_averaged_bcm

RARE, SATURATION = np.array([0.4, 0.3, 0.15, 0.1, 0.03, 0.02]), 8.0
P = np.array([0.4, 0.3, 0.2, 0.1])
PRESENCE = np.linspace(0, 1, 21)


@dataclass(frozen=True)
class Settings(BaseSettings):
    networks: int = 400


QUICK = {"networks": 200}


def simulate(settings: Settings) -> xr.Dataset:
    rare, events = jo.stimuli.Patterns(np.eye(6), RARE), jo.stimuli.Patterns(np.eye(4), P)
    capped = build_averaged_bcm(400, 0.15, saturation=SATURATION, start_high=6)
    growth = jo.run(
        capped,
        rare,
        steps=24_000,
        key=settings.key,
        record={"w": lambda _, s: s.weights},
        every=400,
    )
    responses = SATURATION * np.tanh(np.asarray(growth.state.weights) / SATURATION)
    is_selective = (responses > 0.5) & (np.sum(responses > 0.5, 1, keepdims=True) == 1)
    cells_by_event = [np.flatnonzero(is_selective[:, event]) for event in range(6)]

    rule = build_averaged_bcm(200, threshold="law-cooper", start_high=4)
    state = jo.run(rule, events, steps=5000, key=settings.key).state
    detector_indices = np.argmax(rule.respond(state, events.rows), 1)
    codes = [
        np.asarray(rule.surprise(state, level * events.rows))[range(4), detector_indices]
        for level in PRESENCE
    ]
    joint_probabilities = np.outer([0.6, 0.3, 0.1], P)
    summed_codes = jo.models.detect_coincidences(
        joint_probabilities, steps=1, key=jax.random.fold_in(settings.key, 1)
    ).expected

    networks = jo.sweep(
        build_averaged_bcm(4),
        events,
        steps=3000,
        seeds=settings.seed_range(settings.networks),
        over={"inhibition": np.linspace(0, 0.25, 6)},
        measure={"c": lambda m, s: m.respond(s, events.rows)},
    )
    return xr.Dataset(
        {
            "response": (
                "rare",
                [np.median(responses[cells, e]) for e, cells in enumerate(cells_by_event)],
            ),
            "weight": (
                ("rare", "step"),
                [
                    np.median(growth.records["w"][:, cells, e], 1)
                    for e, cells in enumerate(cells_by_event)
                ],
            ),
            "code": (("presence", "event"), codes),
            "chorus": ("pair", summed_codes.ravel()),
            "joint": ("pair", joint_probabilities.ravel()),
            "network": networks["c"].rename(c_0="event", c_1="cell"),
        },
        {"rare": RARE, "step": np.asarray(growth.recorded_steps), "presence": PRESENCE},
    )


def _covers_all_events(data: xr.Dataset) -> xr.DataArray:
    return (data.network > 0.5 / P[:, None]).any("cell").all("event")


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    covered, rare_event_weights = _covers_all_events(data).mean("seed"), data.weight.sel(rare=0.03)
    complete = data.network.sel(inhibition=0.2, method="nearest")
    complete = complete[_covers_all_events(data).sel(inhibition=0.2, method="nearest")].to_numpy()
    correlation = np.mean([np.triu(_compute_correlations(c), 1).sum() / 6 for c in complete])
    exclusive = np.triu(-np.sqrt(np.outer(P / (1 - P), P / (1 - P))), 1).sum() / 6
    log_code = np.log(np.maximum(PRESENCE[:, None] / P, 1))
    return [
        Claim(
            "largest relative error from min(1/P, S), for P ≥ 0.03",
            Source.derived("this project's theory"),
            0,
            abs(data.response / theory.compute_response(RARE, SATURATION) - 1)[:5].max(
                skipna=False
            ),
            0,
            0.01,
        ),
        Claim(
            "a cell tuned to P = 0.03 < 1/S: weight gained in the run's second half",
            Source.derived("derived; corrects the paper"),
            None,
            rare_event_weights[-1] - rare_event_weights[len(rare_event_weights) // 2],
            low=1,
        ),
        Claim(
            "largest error of the log code from −ln P",
            Source.published(CITATION),
            0,
            abs(data.code[-1] + np.log(P)).max(),
            0,
            0.01,
        ),
        Claim(
            "the same for partly present events, from ln(presence/P)",
            Source.derived(CITATION),
            0,
            abs(data.code - log_code).max(),
            0,
            0.01,
        ),
        Claim(
            "pandemonium: largest error of the summed code from −ln P(both)",
            Source.derived("Barlow"),
            0,
            abs(data.chorus + np.log(data.joint)).max(),
            0,
            0.01,
        ),
        Claim(
            "share of networks that cover all events at inhibition 0.2",
            Source.qualitative(CITATION),
            1,
            covered.sel(inhibition=0.2, method="nearest"),
            0.9,
            1,
        ),
        Claim(
            "control: without inhibition",
            Source.derived("at most 4!/4⁴"),
            None,
            covered[0],
            0,
            24 / 256,
        ),
        Claim.near(
            "mean correlation between their cells",
            Source.derived("exclusive events; corrects the paper's 0"),
            exclusive,
            correlation,
            0.01,
        ),
    ]


def _compute_correlations(activity: np.ndarray) -> np.ndarray:
    covariance = np.cov(activity.T, aweights=P)
    return covariance / np.sqrt(np.outer(np.diag(covariance), np.diag(covariance)))


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abc;dee", (10.5, 6))
    p = np.geomspace(0.018, 0.45, 200)
    jo.plots.plot_prediction(
        axes["a"], 1 / p, theory.compute_response(p, SATURATION), label="min(1/P, S)"
    )
    jo.plots.plot_measurements(axes["a"], 1 / RARE, data.response, label="learned")
    axes["a"].set(xlabel="1/P", ylabel="response", title=f"Saturation at S = {SATURATION:g}")
    axes["b"].semilogx(data.step, data.weight.T, label=[f"P = {value}" for value in RARE])
    axes["b"].set(
        xlabel="step",
        ylabel="weight on the cell's event",
        title="Below 1/S the weight never settles",
    )
    for event, probability in enumerate(P):
        jo.plots.plot_prediction(axes["c"], PRESENCE, np.log(np.maximum(PRESENCE / probability, 1)))
        jo.plots.plot_measurements(
            axes["c"], PRESENCE, data.code[:, event], markersize=3, label=f"P = {probability}"
        )
    axes["c"].set(
        xlabel="presence of the event", ylabel="log code", title="Lines: ln max(presence/P, 1)"
    )
    jo.plots.plot_measurements(axes["d"], -np.log(data.joint), data.chorus)
    axes["d"].axline((2, 2), slope=1, color="black", linewidth=1)
    axes["d"].set(
        xlabel="−ln P of a pair of independent events",
        ylabel="summed activity",
        title="The probabilistic pandemonium",
    )
    jo.plots.plot_measurements(
        axes["e"], data.inhibition, _covers_all_events(data).mean("seed"), linestyle="-"
    )
    axes["e"].set(
        xlabel="lateral inhibition μ",
        ylabel="share covering every event",
        title="Four cells, four events",
    )
    for panel in "abc":
        axes[panel].legend()
    return figure


if __name__ == "__main__":
    main()
