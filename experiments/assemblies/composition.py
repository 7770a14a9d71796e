"""Rings and strings, and whether larger assemblies are more stable.

Rings in three layers are bound by sparse links learned when they were active together, and a cue in
the first layer recalls the right patterns in the third. Small assemblies that co-occur bind into a
larger one. That is more stable mainly because each module gains input: size alone gives little.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import jaxorg as jo
from jaxorg.parts import Wiring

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

RINGS = [range(4 * i, 4 * i + 4) for i in range(3)]
STRINGS = [0, 2, 1, 3]
"""The order in which a layer's modules get a link to the next layer."""
SIZES, MAX_LIFETIME = [4, 8, 16], 1000


@dataclass(frozen=True)
class Settings(BaseSettings):
    seeds: int = 200


QUICK = {"seeds": 64}


def _build_layered_wiring(layer_pairs: list[tuple[int, int]]) -> Wiring:
    strings = [(4 * low + m, 4 * high + m) for m in STRINGS for low, high in layer_pairs]
    return Wiring(12, np.r_[Wiring.loops(12, RINGS).links, strings])


def _measure_recall(
    wiring: Wiring, training_patterns: Any, concept: np.ndarray, string_count: int, seed: int
) -> Any:
    """The final activity's overlap with the concept, in each ring, after the first is cued."""
    interlayer_link_count = len(wiring.links) - 12
    gain = np.r_[
        np.full(12, 0.4),
        0.75 * (np.arange(interlayer_link_count) < string_count * interlayer_link_count // 4),
    ]
    network = jo.models.NetworkOfNetworks(
        wiring, gain=gain, threshold=0.5, cue=CUE_SCHEDULE, noise=0.02
    )
    state = jo.run(
        network,
        make_cue(concept, RINGS[0]),
        steps=200,
        key=seed,
        state=train_links(wiring, training_patterns),
    ).state
    return np.mean(np.reshape(state.activity * concept, (3, -1)), 1)


def _measure_lifetime(wiring: Wiring, gain: Any, settings: Settings) -> float:
    """The median steps until every module is silent, under random failures."""
    patterns = sample_signs(np.random.default_rng(settings.seed), wiring.nodes, 2)
    table = jo.sweep(
        jo.models.NetworkOfNetworks(wiring, gain=gain, threshold=0.5, failure=0.02),
        make_cue(patterns, []),
        steps=MAX_LIFETIME,
        seeds=settings.seed_range(settings.seeds),
        record={"alive": lambda m, s: compute_activity_levels(m, s).max() > 0},
        state=jo.replace(train_links(wiring, [patterns]), {"activity": patterns}),
    )
    return float(table["alive"].sum("step").median())


def simulate(settings: Settings) -> xr.Dataset:
    concepts = sample_signs(np.random.default_rng(settings.seed), 2, 12, 32)
    separate_patterns = [mask_patterns(concept, ring) for concept in concepts for ring in RINGS]
    stack, triangle = (
        _build_layered_wiring([(0, 1), (1, 2)]),
        _build_layered_wiring([(0, 1), (1, 2), (0, 2)]),
    )
    recall = [
        [
            [_measure_recall(stack, training_patterns, c, n, settings.seed) for c in concepts]
            for n in range(5)
        ]
        for training_patterns in (concepts, separate_patterns)
    ]
    bound_recall = _measure_recall(
        triangle,
        [mask_patterns(concepts[0], range(8)), mask_patterns(concepts[0], RINGS[2])],
        concepts[0],
        4,
        settings.seed,
    )

    rings, complete_graphs = (
        [Wiring.loops(n, [range(n)], is_complete) for n in SIZES] for is_complete in (False, True)
    )
    lifetimes = [
        [_measure_lifetime(w, 0.4, settings) for w in rings],
        [_measure_lifetime(w, 0.4, settings) for w in complete_graphs],
        [_measure_lifetime(w, 0.8 / (w.nodes - 1), settings) for w in complete_graphs],
    ]
    two_rings = Wiring(8, np.r_[Wiring.loops(8, RINGS[:2]).links, [(m, 4 + m) for m in STRINGS]])
    linked_lifetimes = [
        _measure_lifetime(two_rings, 0.4 * (np.arange(12) < 8 + n), settings) for n in range(5)
    ]
    return xr.Dataset(
        {
            "recall": (("lessons", "strings", "concept", "layer"), recall),
            "bound": ("ring", bound_recall),
            "lifetime": (("wiring", "size"), lifetimes),
            "crossed": ("strings", linked_lifetimes),
        },
        {
            "wiring": ["a ring", "all to all", "all to all, same total input"],
            "size": SIZES,
            "lessons": ["together", "apart"],
        },
    )


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    top_recall, lifetimes = data.recall[..., 2], data.lifetime
    return [
        Claim(
            "overlap in the third layer with the cued concept, over four strings",
            Source.qualitative(CITATION),
            1,
            top_recall[0, 4].min(),
            0.9,
            1,
        ),
        Claim(
            "the same over two opposite strings",
            Source.regression("two neighbours give context"),
            1,
            top_recall[0, 2].min(),
            0.9,
            1,
        ),
        Claim.near(
            "over one string, only the module on it answers",
            Source.derived("no context"),
            0.25,
            top_recall[0, 1].max(),
            0.05,
        ),
        Claim(
            "control: layers that were never active together",
            Source.qualitative(CITATION),
            0,
            abs(top_recall[1]).max(),
            0,
            0.1,
        ),
        Claim(
            "recall of an assembly that co-occurred with the cued one",
            Source.qualitative(CITATION),
            1,
            data.bound[1],
            0.9,
            1,
        ),
        Claim(
            "control: one that is wired alike, but did not",
            Source.qualitative(CITATION),
            0,
            abs(data.bound[2]),
            0,
            0.1,
        ),
        Claim(
            "lifetime of two bound rings over two unbound ones",
            Source.qualitative(f"{CITATION}, conjecture"),
            None,
            data.crossed[4] / data.crossed[0],
            low=10,
        ),
        Claim(
            "control: a ring of 16 over a ring of 4",
            Source.regression("size alone"),
            None,
            lifetimes[0, 2] / lifetimes[0, 0],
            high=3,
        ),
        Claim(
            "control: 16 over 4, all to all at the same total input",
            Source.regression("size alone"),
            None,
            lifetimes[2, 2] / lifetimes[2, 0],
            high=5,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abcd", (13, 3.2))
    axes["a"].plot(
        data.strings,
        data.recall[..., 2].mean("concept").T,
        "o-",
        label=[f"learned {n}" for n in data.lessons.values],
    )
    axes["a"].set(
        xticks=range(5),
        xlabel="strings between layers",
        ylabel="overlap in the third layer",
        title="Recall across layers",
    )
    axes["b"].bar(["cued", "co-occurred", "did not"], data.bound)
    axes["b"].set(xlabel="assembly", ylabel="overlap", title="Binding by co-occurrence")
    axes["c"].semilogy(data.strings, data.crossed, "o-")
    axes["c"].set(
        xticks=range(5), xlabel="links between two rings", title="Binding makes them last"
    )
    axes["d"].semilogy(SIZES, data.lifetime.T, "o-", label=list(data.wiring.values))
    axes["d"].set(xticks=SIZES, xlabel="modules", title="Size alone does little")
    for panel in "cd":
        axes[panel].set_ylabel(f"median lifetime (at most {MAX_LIFETIME})")
    axes["a"].legend()
    axes["d"].legend()
    return figure


if __name__ == "__main__":
    main()
