"""Two loops share a module. Each of the note's four mechanisms keeps them apart, within a range.

With different patterns on the shared module, or a threshold that asks for context, only the cued
loop ignites. With global or reciprocal inhibition, a cue on the shared module picks one loop.
Richer wiring links every pair of modules within a loop.
"""

import itertools
from dataclasses import dataclass
from typing import Any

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

A, B, C, D, E, F, G = range(7)
LOOPS, EXCLUSIVE_MODULES = [(A, B, C, D), (B, E, F, G)], [[A, C, D], [E, F, G]]
# The parameter that each mechanism varies, its maximum, and the outcomes allowed after each cue.
MECHANISMS: dict[str, tuple[str, float, dict[tuple[int, ...], set[str]]]] = {
    "different patterns": ("threshold", 1.0, {(A,): {"first"}}),
    "context": ("threshold", 1.0, {(A, C): {"first"}, (A,): {"none"}, (B,): {"none"}}),
    "global inhibition": ("inhibition", 0.2, {(A,): {"first"}, (B,): {"first", "second"}}),
    "reciprocal inhibition": ("rivalry", 1.0, {(A,): {"first"}, (B,): {"first", "second"}}),
}
FRACTIONS = np.arange(41) / 40


@dataclass(frozen=True)
class Settings(BaseSettings):
    seeds: int = 12


QUICK = {"seeds": 3}


def _classify_outcomes(level: np.ndarray) -> np.ndarray:
    is_active, is_silent = (
        [predicate(level[..., modules]).all(-1) for modules in EXCLUSIVE_MODULES]
        for predicate in (lambda m: m > 0.5, lambda m: m < 0.1)
    )
    return np.select(
        [is_active[0] & is_silent[1], is_active[1] & is_silent[0], is_silent[0] & is_silent[1]],
        ["first", "second", "none"],
        "both",
    )


def _measure_success_rate(name: str, is_complete: bool, settings: Settings) -> Any:
    parameter, maximum, expected = MECHANISMS[name]
    wiring, rng = Wiring.loops(7, LOOPS, is_complete), np.random.default_rng(settings.seed)
    first, second = sample_signs(rng, 2, 7, 32)
    second[B] = first[B] * (np.arange(32) % 2 * 2 - 1 if name == "different patterns" else 1)
    state = train_links(wiring, [mask_patterns(first, LOOPS[0]), mask_patterns(second, LOOPS[1])])
    rivals = Wiring(7, list(itertools.product(*EXCLUSIVE_MODULES)))
    network = jo.models.NetworkOfNetworks(
        wiring, threshold=0.15, cue=CUE_SCHEDULE, noise=0.02, rivals=rivals
    )
    tables = [
        jo.sweep(
            network,
            make_cue(first, cued),
            steps=150,
            state=state,
            seeds=settings.seed_range(settings.seeds),
            over={parameter: maximum * FRACTIONS},
            measure={"m": compute_activity_levels},
        )
        for cued in expected
    ]
    is_correct = [
        np.isin(_classify_outcomes(table["m"].to_numpy()), list(allowed))
        for table, allowed in zip(tables, expected.values(), strict=True)
    ]
    return np.all(is_correct, 0).mean(1)


def simulate(settings: Settings) -> xr.Dataset:
    success = [
        [_measure_success_rate(name, is_complete, settings) for is_complete in (False, True)]
        for name in MECHANISMS
    ]
    coordinates = {"mechanism": list(MECHANISMS), "wiring": ["rings", "rich"], "share": FRACTIONS}
    return xr.Dataset({"success": (tuple(coordinates), success)}, coordinates)


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    is_successful = data.success > 0.9
    width = is_successful.sum("share") / 40
    claim_list = [
        Claim(
            f"{name}: width of its working range",
            Source.qualitative(CITATION),
            None,
            maximum * width.sel(mechanism=name)[0],
            low=maximum / 40,
        )
        for name, (_, maximum, _) in MECHANISMS.items()
    ]
    claim_list.append(
        Claim(
            "control: success with one pattern and no mechanism",
            Source.qualitative(CITATION),
            0,
            data.success[2:, :, 0].max(),
            0,
            0,
        )
    )
    for wiring, neighbours in (("rings", 2), ("rich", 3)):
        window = FRACTIONS[is_successful.sel(mechanism="context", wiring=wiring).to_numpy()]
        for end, predicted, measured in zip(
            ("lower", "upper"),
            theory.compute_context_window(0.4, neighbours),
            window[[0, -1]],
            strict=True,
        ):
            claim_list.append(
                Claim.near(
                    f"context, {wiring}: {end} end of the window",
                    Source.derived("this project's theory"),
                    predicted,
                    measured,
                    0.06,
                )
            )
    return claim_list


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abcd", (13, 3.1), sharey=True)
    for panel, (name, (parameter, maximum, _)) in zip(
        axes.values(), MECHANISMS.items(), strict=True
    ):
        for wiring, linestyle in (("rings", "-"), ("rich", "--")):
            panel.plot(
                maximum * FRACTIONS,
                data.success.sel(mechanism=name, wiring=wiring),
                linestyle,
                label=wiring,
            )
        panel.set(xlabel=parameter, title=name.capitalize())
    for neighbours, height in ((2, 1.06), (3, 1.1)):
        jo.plots.plot_prediction(
            axes["b"],
            theory.compute_context_window(0.4, neighbours),
            [height] * 2,
            label="predicted" * (neighbours == 2),
        )
    axes["a"].set_ylabel("share of runs that keep the loops apart")
    axes["b"].legend(loc="center left")
    return figure


if __name__ == "__main__":
    main()
