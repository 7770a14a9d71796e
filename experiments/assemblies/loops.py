"""Module assemblies: a loop learned by co-activation sustains itself, and does not spread.

A positive gain round the loop is not enough; activity grows only if 0.8 + 2g > 1. Stronger links
ignite it sooner, and its modules arrive together. In a chain of loops that share modules, scalar
cells ignite the whole chain, while modules with a pattern for each loop keep it to one.
"""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import jaxorg as jo
from jaxorg.parts import Wiring
from jaxorg.theory import assemblies as theory

from .._runner import BaseSettings, Claim, Source, main
from ._modules import (
    CITATION,
    CUE_SCHEDULE,
    compute_activity_levels,
    make_cue,
    mask_patterns,
    sample_signs,
    train_links,
)

GAINS, CUE_AMPLITUDE = np.linspace(0.02, 0.3, 15), 1e-3
CHAIN = [range(3 * i, 3 * i + 4) for i in range(5)]


@dataclass(frozen=True)
class Settings(BaseSettings):
    chains: int = 40


QUICK = {"chains": 20}


def simulate(settings: Settings) -> xr.Dataset:
    rng, ring = np.random.default_rng(settings.seed), Wiring.loops(4, [range(4)])
    patterns = sample_signs(rng, 4, 32)
    cued_network = jo.models.NetworkOfNetworks(
        ring, cue=jo.Piecewise([0, 1e-3], [CUE_AMPLITUDE, 0], "hold")
    )
    states = (
        train_links(ring, [patterns]),
        train_links(ring, [mask_patterns(patterns, [m]) for m in range(4)]),
    )
    growth = [
        jo.sweep(
            cued_network,
            make_cue(patterns, [0]),
            steps=400,
            state=s,
            over={"gain": GAINS},
            record={"m": compute_activity_levels},
        )["m"][:, 0]
        for s in states
    ]

    wiring, spread = Wiring.loops(16, CHAIN), []
    network = jo.models.NetworkOfNetworks(wiring, threshold=0.15, cue=CUE_SCHEDULE, noise=0.02)
    for units in (1, 32):
        for seed in settings.seed_range(settings.chains):
            # A cell is only active or not; a module has a pattern for each loop.
            loop_patterns = sample_signs(rng, 5, 16, units) if units > 1 else np.ones((5, 16, 1))
            state = train_links(
                wiring,
                [mask_patterns(p, loop) for p, loop in zip(loop_patterns, CHAIN, strict=True)],
            )
            spread.append(
                compute_activity_levels(
                    network,
                    jo.run(
                        network, make_cue(loop_patterns[0], [0]), steps=150, key=seed, state=state
                    ).state,
                )
            )
    return xr.Dataset(
        {
            "level": (("lesson", "gain", "step", "member"), growth),
            "spread": (("kind", "chain", "module"), np.reshape(spread, (2, -1, 16))),
        },
        {"gain": GAINS, "step": np.arange(1, 401), "kind": ["scalar cells", "modules"]},
    )


def _compute_growth(data: xr.Dataset) -> xr.DataArray:
    total = data.level[0].sum("member")
    return (total[:, 10] / total[:, 0]) ** (1 / 10)


def _compute_ignition_times(data: xr.Dataset) -> tuple[np.ndarray, np.ndarray]:
    """Return the step at which each module exceeds 0.9 at high gains, and its prediction."""
    high_gain_levels = data.level[0].sel(gain=slice(0.13, None))
    return (high_gain_levels > 0.9).to_numpy().argmax(1) + 1, 1 + np.log(
        0.9 / (CUE_AMPLITUDE / 4)
    ) / np.log(theory.compute_loop_growth(high_gain_levels.gain))


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    is_sustained, (ignition_times, expected) = (
        (data.level[:, :, -1] > 0.9).all("member"),
        _compute_ignition_times(data),
    )
    uncued_fractions = (data.spread[..., 4:] > 0.5).mean(["chain", "module"])
    return [
        Claim(
            "largest error of the growth per step from 0.8 + 2g",
            Source.derived("this project's theory"),
            0,
            abs(_compute_growth(data) - theory.compute_loop_growth(GAINS)).max(),
            0,
            1e-3,
        ),
        Claim(
            "least gain that sustains the loop, on a grid of 0.02",
            Source.derived("just above 0.1"),
            0.12,
            GAINS[is_sustained[0].to_numpy()].min(),
            0.101,
            0.121,
        ),
        Claim(
            "control: loops sustained when modules were never active together",
            Source.qualitative(CITATION),
            0,
            is_sustained[1].sum(),
            0,
            0,
        ),
        Claim(
            "largest error of the time to ignite, in steps",
            Source.derived("this project's theory"),
            0,
            abs(ignition_times.mean(1) - expected).max(),
            0,
            1.5,
        ),
        Claim(
            "largest gap between its modules' arrivals, in steps",
            Source.qualitative(CITATION),
            0,
            np.ptp(ignition_times, 1).max(),
            0,
            1,
        ),
        Claim(
            "scalar cells: share of the other loops' cells that ignite",
            Source.qualitative(CITATION),
            1,
            uncued_fractions[0],
            0.95,
            1,
        ),
        Claim("modules: the same", Source.qualitative(CITATION), 0, uncued_fractions[1], 0, 0.15),
        Claim(
            "modules: share of the cued loop that stays active",
            Source.qualitative(CITATION),
            1,
            (data.spread[1, :, :4] > 0.5).mean(),
            0.95,
            1,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abcd", (13, 3.2))
    for gain, colour in ((0.06, "C0"), (0.14, "C1"), (0.3, "C2")):
        axes["a"].semilogy(
            data.step[:120],
            data.level[0].sel(gain=gain, method="nearest")[:120],
            color=colour,
            label=[f"g = {gain}"] + 3 * ["_"],
        )
    axes["a"].set(
        xlabel="step",
        ylabel="each module's activity",
        ylim=(1e-6, 2),
        title="A spark in a learned loop",
    )
    jo.plots.plot_prediction(axes["b"], GAINS, theory.compute_loop_growth(GAINS), label="0.8 + 2g")
    jo.plots.plot_measurements(axes["b"], GAINS, _compute_growth(data))
    axes["b"].set(xlabel="link gain g", ylabel="growth per step", title="The loop's gain")
    ignition_times, expected = _compute_ignition_times(data)
    jo.plots.plot_prediction(axes["c"], GAINS[-len(expected) :], expected, label="theory")
    jo.plots.plot_measurements(axes["c"], GAINS[-len(expected) :], ignition_times.mean(1))
    axes["c"].set(xlabel="link gain g", ylabel="steps to ignite", title="Its timing")
    axes["d"].plot(data.module, data.spread.mean("chain").T, "o-", label=list(data.kind.values))
    axes["d"].set(
        xticks=range(0, 16, 3),
        xlabel="place along a chain of five loops",
        ylabel="mean final activity",
        title="The first loop is cued",
    )
    for panel in axes.values():
        panel.legend()
    return figure


if __name__ == "__main__":
    main()
