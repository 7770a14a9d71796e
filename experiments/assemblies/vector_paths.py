"""Paths between modules: can two associations share a link, as the note hopes?

Under its linear Hebbian rule the weights diverge. With normalised activity the shared link draws
both associations to one hidden pattern. Saturating modules stop that, but keep the crosstalk that
the initial links planted. A local delta rule, which also learns silence, removes it.
"""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import jaxorg as jo
from jaxorg.parts import Wiring, unit_length
from jaxorg.theory import assemblies as theory

from .._runner import BaseSettings, Claim, Source, main
from ._modules import CITATION, mask_patterns, sample_signs

UNITS, RATES, STORED = 64, np.geomspace(0.05, 0.8, 5), [1, 2, 4, 8, 16, 32, 64]
SHARED = Wiring(6, [(0, 1), (1, 2), (2, 3), (4, 1), (2, 5)])
RULES = [
    ("linear", "hebb"),
    ("normalise", "hebb"),
    ("sign", "hebb"),
    ("normalise", "delta"),
    ("sign", "delta"),
]
NAMES = ["linear", "normalised", "saturating", "normalised, delta rule", "saturating, delta rule"]


@dataclass(frozen=True)
class Settings(BaseSettings):
    seeds: int = 30
    epochs: int = 100


QUICK = {"seeds": 12, "epochs": 70}


def _build_network(wiring: Wiring, **parameters: Any) -> Any:
    defaults = {
        "gain": 1,
        "leak": 0,
        "feedback": 0,
        "clamp": True,
        "transfer": "linear",
        "settling": 10,
        "rate": 0.1,
    }
    return jo.models.NetworkOfNetworks(wiring, **defaults | parameters)


def _propagate_forward(model: Any, state: Any, x: Any) -> jax.Array:
    """Return the response to `x` with linear, feedforward links."""
    return jo.replace(
        model, {"transfer": "linear", "reciprocal": False, "settling": 3, "terminals": ()}
    ).respond(state, x)


def simulate(settings: Settings) -> xr.Dataset:
    rng = np.random.default_rng(settings.seed)
    patterns = sample_signs(rng, 6, UNITS)
    path = _build_network(Wiring(4, [(0, 1), (1, 2), (2, 3)]))
    gain = jo.sweep(
        path,
        jo.stimuli.Dataset([patterns[:4]]),
        steps=1,
        over={"rate": RATES},
        measure={
            "gain": lambda m, s: (
                _propagate_forward(m, s, mask_patterns(patterns[:4], [0]))[3] @ patterns[3] / UNITS
            )
        },
    )["gain"][:, 0]

    link, cosines = _build_network(Wiring(2, [(0, 1)]), settling=1, rate=1), []
    for pair_count in STORED:
        for pairs in sample_signs(rng, 128 // pair_count, pair_count, 2, UNITS):
            state = jo.run(link, jo.stimuli.Dataset(pairs), steps=pair_count, key=0).state
            cosines.append(
                (
                    pair_count,
                    np.mean(
                        np.sum(
                            unit_length(pairs[:, 0] @ np.asarray(state.links[0]).T) * pairs[:, 1], 1
                        )
                    )
                    / UNITS**0.5,
                )
            )

    training_patterns = [mask_patterns(patterns, [0, 3]), mask_patterns(patterns, [4, 5])]

    def compute_crosstalk(model: Any, state: Any) -> jax.Array:
        from_a, from_e = (
            _propagate_forward(model, state, mask_patterns(patterns, [m])) for m in (0, 4)
        )
        target_overlaps, cross_overlaps = (
            [x[3] @ patterns[3], y[5] @ patterns[5]]
            for x, y in ((from_a, from_e), (from_e, from_a))
        )
        return jnp.mean(abs(jnp.array(cross_overlaps) / jnp.array(target_overlaps)))

    record = {
        "crosstalk": compute_crosstalk,
        "hidden": lambda model, state: unit_length(model.respond(state, training_patterns[0])[1]),
    }
    tables = [
        jo.sweep(
            _build_network(SHARED, transfer=transfer, rule=rule, start=0.1, terminals=(0, 3, 4, 5)),
            jo.stimuli.Dataset(training_patterns, shuffle=False),
            steps=2 * settings.epochs,
            seeds=settings.seed_range(settings.seeds),
            record=record,
            every=2,
        )
        for transfer, rule in RULES
    ]
    runs = xr.concat(tables, xr.DataArray(NAMES, dims="rule"))
    stored, cosine = np.array(cosines).T
    return xr.Dataset(
        {
            "gain": gain.drop_vars("seed"),
            "cosine": ("stored", [cosine[stored == pair_count].mean() for pair_count in STORED]),
            "crosstalk": runs.crosstalk,
            "diverged": runs.diverged_at >= 0,
            "trace": abs((runs.hidden * runs.hidden.isel(step=0)).sum("hidden_0")),
        },
        {"stored": STORED},
    )


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    final, corrected = data.crosstalk.isel(step=-1).median("seed"), "corrects the note"
    return [
        Claim(
            "largest relative error of the path's gain from η³",
            Source.derived(CITATION),
            0,
            abs(data.gain / data.rate**3 - 1).max(),
            0,
            1e-4,
        ),
        Claim(
            "associations on one link: largest error of the recall's cosine",
            Source.derived("this project's theory"),
            0,
            abs(data.cosine - theory.compute_recall_cosine(STORED, UNITS)).max(),
            0,
            0.02,
        ),
        Claim(
            "share of runs that diverge under the note's linear rule",
            Source.regression(corrected),
            None,
            data.diverged[0].mean(),
            0.95,
            1,
        ),
        Claim(
            "crosstalk with normalised activity: the associations merge",
            Source.regression(corrected),
            1,
            final[1],
            0.9,
            1.1,
        ),
        Claim(
            "crosstalk in saturating modules under Hebb's rule",
            Source.regression(corrected),
            None,
            final[2],
            0.1,
            0.7,
        ),
        Claim(
            "likeness of their final hidden pattern to the first",
            Source.regression(),
            None,
            data.trace[2, :, -1].median(),
            0.7,
            1.001,
        ),
        Claim(
            "crosstalk in saturating modules under the delta rule",
            Source.derived("a link that predicts exactly"),
            0,
            final[4],
            0,
            0.1,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abcd", (13, 3.4), width_ratios=[1, 1, 1.5, 1.5])
    jo.plots.plot_prediction(axes["a"], RATES, RATES**3, label="η³")
    jo.plots.plot_measurements(axes["a"], RATES, data.gain)
    axes["a"].set(
        xscale="log", yscale="log", xlabel="rate η", ylabel="gain", title="A path after one lesson"
    )
    axes["a"].set_xticks(RATES, [f"{rate:.2g}" for rate in RATES])
    axes["a"].minorticks_off()
    jo.plots.plot_prediction(
        axes["b"], range(1, 65), theory.compute_recall_cosine(range(1, 65), UNITS), label="theory"
    )
    jo.plots.plot_measurements(axes["b"], STORED, data.cosine)
    axes["b"].set(
        xlabel="associations stored",
        ylabel="cosine of the recall",
        title=f"One link, {UNITS} units",
    )
    for panel, name, label, title in (
        ("c", "crosstalk", "median crosstalk", "Two associations, one shared link"),
        ("d", "trace", "likeness to the first epoch's", "The hidden pattern"),
    ):
        axes[panel].semilogx(data.step / 2, data[name][1:].median("seed").T, label=NAMES[1:])
        axes[panel].set(xlabel="epoch", ylabel=label, title=title, ylim=(0, 1.05))
    for panel in "abd":
        axes[panel].legend()
    return figure


if __name__ == "__main__":
    main()
