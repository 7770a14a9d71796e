"""Paths between single units: few pairs are joined, and a shared link cannot be selective.

These are Networks of Networks with one unit to a module. In a feedforward path the target teaches
only the last link. A wider middle layer joins more pairs, so more associations can be learned.
"""

from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import jaxorg as jo
from jaxorg.parts import Wiring
from jaxorg.theory import assemblies as theory

from .._runner import BaseSettings, Claim, Source, main
from ._modules import CITATION, mask_patterns

UNITS, FAN_OUT, DEPTH = 200, 3, 6
TERMINAL_COUNT, DEGREE, HIDDEN, PAIRS = 20, 3, [10, 20, 50, 100, 200], 4


@dataclass(frozen=True)
class Settings(BaseSettings):
    graphs: int = 100


QUICK = {"graphs": 50}


def _build_network(wiring: Wiring, settling: int, **parameters: Any) -> jo.models.NetworkOfNetworks:
    return jo.models.NetworkOfNetworks(
        wiring,
        gain=1,
        leak=0,
        feedback=0,
        clamp=True,
        transfer="linear",
        settling=settling,
        **parameters,
    )


def _make_uniform_state(network: Any, strength: float) -> Any:
    """The state in which every link equals `strength`."""
    zero_state = network.init(
        jax.random.key(0), jo.stimuli.Dataset(np.zeros((1, network.wiring.nodes, 1)))
    )
    return jo.replace(zero_state, {"links": zero_state.links + strength})


@jax.jit
def _compute_responses(network: Any, state: Any, sources: Any) -> jax.Array:
    """Every unit's activity when each of `sources` is clamped alone."""
    return jax.vmap(network.respond, (None, 0))(
        state, jax.nn.one_hot(sources, network.wiring.nodes)[..., None]
    )[..., 0]


def _sample_indices(
    rng: np.random.Generator, row_count: int, population_size: int, sample_size: int
) -> np.ndarray:
    return rng.random((row_count, population_size)).argsort(1)[:, :sample_size].ravel()


def _measure_reachable_fraction(rng: np.random.Generator) -> np.ndarray:
    sources = np.arange(DEPTH * UNITS).repeat(FAN_OUT)
    targets = (sources // UNITS + 1) * UNITS + _sample_indices(rng, DEPTH * UNITS, UNITS, FAN_OUT)
    network = _build_network(
        Wiring((DEPTH + 1) * UNITS, np.c_[sources, targets]), DEPTH, reciprocal=False
    )
    responses = _compute_responses(network, _make_uniform_state(network, 1), np.arange(32))
    return np.mean(responses.reshape(32, -1, UNITS) > 0, (0, 2))[1:]


def _train_network(network: Any, training_patterns: Any, strength: float, steps: int) -> Any:
    return jo.run(
        network,
        jo.stimuli.Dataset(training_patterns),
        steps=steps,
        key=0,
        state=_make_uniform_state(network, strength),
    ).state


def _measure_recall(rng: np.random.Generator, hidden: int) -> float:
    middle = 2 * TERMINAL_COUNT + np.arange(hidden).repeat(DEGREE)
    links = np.r_[
        np.c_[_sample_indices(rng, hidden, TERMINAL_COUNT, DEGREE), middle],
        np.c_[middle, TERMINAL_COUNT + _sample_indices(rng, hidden, TERMINAL_COUNT, DEGREE)],
    ]
    # Only a hidden unit with input from both terminals exceeds the threshold, and so learns.
    network = _build_network(Wiring(2 * TERMINAL_COUNT + hidden, links), 1, threshold=0.15, rate=20)
    training_patterns = [
        mask_patterns(np.ones((network.wiring.nodes, 1)), [i, TERMINAL_COUNT + i])
        for i in range(PAIRS)
    ]
    state = _train_network(network, training_patterns, 0.1, PAIRS)
    outputs = _compute_responses(jo.replace(network, {"settling": 2}), state, np.arange(PAIRS))[
        :, TERMINAL_COUNT : 2 * TERMINAL_COUNT
    ]
    return float(np.mean((outputs.argmax(1) == np.arange(PAIRS)) & (outputs.max(1) > 0)))


def simulate(settings: Settings) -> xr.Dataset:
    rng, ones = np.random.default_rng(settings.seed), np.ones((6, 1))
    path, effects = Wiring(4, [(0, 1), (1, 2), (2, 3)]), []
    for reciprocal in (False, True):
        network = _build_network(path, 3, reciprocal=reciprocal, rate=0.02)
        high_target_links, low_target_links = (
            _train_network(network, [[[1], [0], [0], [target]]], 0.2, 10).links
            for target in (1, 0.5)
        )
        effects.append(abs(high_target_links - low_target_links).ravel())
    shared = _build_network(Wiring(6, [(0, 1), (1, 2), (2, 3), (4, 1), (2, 5)]), 3, rate=0.02)
    state = _train_network(
        shared, [mask_patterns(ones, [0, 3]), mask_patterns(ones, [4, 5])], 0.2, 40
    )
    gains = _compute_responses(jo.replace(shared, {"reciprocal": False}), state, np.array([0, 4]))[
        :, [3, 5]
    ]
    return xr.Dataset(
        {
            "reached": (
                "depth",
                np.mean([_measure_reachable_fraction(rng) for _ in range(settings.graphs)], 0),
            ),
            "effect": (("wiring", "link"), effects),
            "gains": (("input", "output"), np.asarray(gains)),
            "recalled": (
                "hidden",
                [
                    np.mean([_measure_recall(rng, h) for _ in range(settings.graphs)])
                    for h in HIDDEN
                ],
            ),
        },
        {"depth": np.arange(1, DEPTH + 1), "hidden": HIDDEN},
    )


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    expected_fractions, g = (
        [theory.compute_reachable_fraction(UNITS, FAN_OUT, d) for d in range(1, 5)],
        data.gains.to_numpy(),
    )
    return [
        Claim(
            "largest error of the share reached over one to four links",
            Source.derived("this project's theory"),
            0,
            abs(data.reached[:4] - expected_fractions).max(),
            0,
            0.005,
        ),
        Claim(
            "feedforward: the target's effect on the first two links over the last",
            Source.qualitative(CITATION),
            0,
            data.effect[0, :2].max() / data.effect[0, 2],
            0,
            1e-6,
        ),
        Claim(
            "control: the same with downward links",
            Source.qualitative(CITATION),
            None,
            data.effect[1, :2].max() / data.effect[1, 2],
            low=0.1,
        ),
        Claim.near(
            "shared link: product of the wrong gains over the right ones",
            Source.derived("the map has rank one"),
            1,
            g[0, 1] * g[1, 0] / (g[0, 0] * g[1, 1]),
            1e-4,
        ),
        Claim(
            "largest gap between recall and the chance of a path",
            Source.derived("this project's theory"),
            0,
            abs(
                data.recalled
                - theory.compute_connection_probability(TERMINAL_COUNT, DEGREE, HIDDEN)
            ).max(),
            0,
            0.12,
        ),
        Claim(
            "recall with ten times as many middle units as inputs",
            Source.derived(CITATION),
            theory.compute_connection_probability(TERMINAL_COUNT, DEGREE, 200),
            data.recalled[-1],
            0.9,
            1,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abcd", (13, 3.2))
    jo.plots.plot_prediction(
        axes["a"],
        data.depth,
        [theory.compute_reachable_fraction(UNITS, FAN_OUT, d) for d in range(1, DEPTH + 1)],
        label="formula",
    )
    jo.plots.plot_measurements(axes["a"], data.depth, data.reached)
    axes["a"].set(
        xlabel="links",
        ylabel="share of a layer reached",
        title=f"{UNITS} units, {FAN_OUT} links each",
    )
    for shift, effect, name in zip(
        (-0.2, 0.2), data.effect, ("feedforward", "both ways"), strict=True
    ):
        axes["b"].bar(np.arange(3) + shift, effect / effect.max(), 0.4, label=name)
    axes["b"].set(
        xticks=range(3),
        xticklabels=["a–b", "b–c", "c–d"],
        xlabel="link",
        ylabel="the target's effect (relative)",
        title="What the target teaches",
    )
    axes["c"].bar(
        ["a→d", "a→f", "e→d", "e→f"],
        data.gains.to_numpy().ravel(),
        color=["C0", "0.6", "0.6", "C0"],
    )
    axes["c"].set(xlabel="path (blue: trained)", ylabel="gain", title="Two paths through one link")
    hidden = np.linspace(5, 200)
    jo.plots.plot_prediction(
        axes["d"],
        hidden,
        theory.compute_connection_probability(TERMINAL_COUNT, DEGREE, hidden),
        label="chance of a path",
    )
    jo.plots.plot_measurements(axes["d"], HIDDEN, data.recalled)
    axes["d"].set(
        xlabel="middle units",
        ylabel="share recalled",
        title=f"Expansion, with {TERMINAL_COUNT} inputs",
    )
    for panel in "abd":
        axes[panel].legend()
    return figure


if __name__ == "__main__":
    main()
