"""Four ways to use redundancy: Uttley's informon, Földiák's bars, Barlow's code, G-maximisation.

The informon cancels its teacher and shows blocking. Földiák's cells find the bars. The reversible
code undoes a scrambling of sparse causes. A G-maximising cell finds four copies of one bit.
"""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import jaxorg as jo
from jaxorg import theory

from .._runner import BaseSettings, Claim, Source, main

BARS = jo.stimuli.CrossedBars()
CAUSES = np.linspace(0.1, 0.2, 6)
"""The probability of each independent cause of Barlow's messages."""
COPIES, INPUTS = 4, 8


@dataclass(frozen=True)
class Settings(BaseSettings):
    seeds: int = 12
    patterns: int = 4000


QUICK = {"seeds": 4}


def simulate_informon(settings: Settings) -> dict[str, Any]:
    single_cue, compound_cue = jo.stimuli.Patterns([[1, 0, 1]]), jo.stimuli.Patterns([[1, 1, 1]])
    options: Any = {"steps": 600, "key": settings.key, "record": {"w": lambda _, s: s.weights}}
    cell = jo.models.Informon()
    first, control = jo.run(cell, single_cue, **options), jo.run(cell, compound_cue, **options)
    second = jo.run(cell, compound_cue, resume=first, **options)
    curves = [result.records["w"] for result in (first, second, control)]
    return {"conditioning": (("phase", "trial", "cue"), np.array(curves))}


def simulate_foldiak(settings: Settings) -> dict[str, Any]:
    images = BARS.samples(settings.key, 5000)
    respond = jax.jit(jo.models.Foldiak.respond)
    runs: dict[str, list[Any]] = {"fields": [], "redundancy": []}
    for lateral_rate in (0.1, 0):
        model = jo.models.Foldiak(lateral_rate=lateral_rate)
        table = jo.sweep(
            model,
            BARS,
            steps=settings.patterns,
            seeds=settings.seed_range(settings.seeds),
            record={"s": lambda _, s: s},
            every=settings.patterns // 20,
        )
        start, first = model.init(settings.key, BARS), table.isel(seed=0)
        states = [
            jo.replace(start, {name: first[f"s.{name}"][t].to_numpy() for name in vars(start)})
            for t in range(first.sizes["step"])
        ]
        runs["fields"].append(table["s.weights"].to_numpy())
        runs["redundancy"].append(
            [jo.measures.compute_total_correlation(respond(model, s, images)) for s in states]
        )
    causes = np.asarray(images @ BARS.bars.T == BARS.side)
    return {
        "fields": (("links", "run", "time", "cell", "pixel"), runs["fields"]),
        "redundancy": (("links", "time"), runs["redundancy"]),
        "redundancy_floor": jo.measures.compute_total_correlation(causes),
    }


def build_messages() -> tuple[np.ndarray, np.ndarray]:
    """Running parities of the causes, with their probabilities."""
    causes = jo.stimuli.list_binary_words(len(CAUSES))
    return causes.cumsum(1) % 2, np.where(causes, CAUSES, 1 - CAUSES).prod(1)


def simulate_barlow(settings: Settings) -> dict[str, Any]:
    words, probabilities = build_messages()
    model, source = jo.models.ReversibleCode(2e-5), jo.stimuli.Patterns(words, probabilities)
    result = jo.run(
        model,
        source,
        steps=20_000,
        key=settings.key,
        record={"code": lambda m, s: m.respond(s, jnp.asarray(words))},
        every=5,
    )
    indices = np.unique(np.geomspace(1, 4000, 25).astype(int)) - 1
    codes = np.concatenate([words[None], np.asarray(result.records["code"])[indices]])
    return {
        "codes": (("stage", "message", "bit"), codes),
        "messages_seen": ("stage", [1, *np.asarray(result.recorded_steps)[indices]]),
        "decoded": (
            ("message", "bit"),
            np.asarray(model.decode(result.state, jnp.asarray(codes[-1]))),
        ),
    }


def simulate_g_maximisation(settings: Settings) -> dict[str, Any]:
    words = jo.stimuli.list_binary_words(INPUTS)
    tables = []
    for probabilities in (np.ptp(words[:, :COPIES], axis=1) == 0, np.ones(len(words))):
        source = jo.stimuli.Patterns(words, probabilities.astype(float))
        record = {"g": lambda model, s, x=source: model.objective(s.weights, x.support())}
        tables.append(
            jo.sweep(
                jo.models.GMaximisation(rate=0.05),
                source,
                steps=1500,
                seeds=settings.seed_range(16),
                record=record,
                every=10,
            )["g"]
        )
    return {"gain": (("source", "start", "update"), np.array(tables))}


def simulate(settings: Settings) -> xr.Dataset:
    return xr.Dataset(
        simulate_informon(settings)
        | simulate_foldiak(settings)
        | simulate_barlow(settings)
        | simulate_g_maximisation(settings)
    )


def count_recovered_bars(fields: np.ndarray) -> np.ndarray:
    """Count the bars that correlate above 0.8 with some cell."""
    cells, bars = (
        np.asarray(jo.parts.unit_length(v - v.mean(-1, keepdims=True))) for v in (fields, BARS.bars)
    )
    return ((cells @ bars.T).max(-2) > 0.8).sum(-1)


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    _, blocked, shared = data.conditioning[:, -1].to_numpy()
    fields, redundancy = data.fields[:, :, -1].to_numpy(), data.redundancy - data.redundancy_floor
    words, probabilities = build_messages()
    entropy = jo.measures.compute_word_entropy(words, probabilities)
    before, after = (
        jo.measures.compute_summed_entropy(code, probabilities) - entropy
        for code in data.codes[[0, -1]]
    )
    off_bar = np.sort(fields[0], -1)[..., : -BARS.side].mean()
    uttley = "Uttley 1970"
    foldiak = "Földiák 1990"
    barlow = "Barlow 1961"
    g = "Pearlmutter & Hinton 1986"
    return [
        Claim.near(
            "informon: output left after training",
            Source.qualitative(uttley),
            0,
            1 + blocked.sum(),
            1e-4,
        ),
        Claim.near(
            "informon: weight of the blocked cue", Source.qualitative(uttley), 0, blocked[1], 1e-4
        ),
        Claim.near(
            "control: the same without first training",
            Source.derived(uttley),
            -0.5,
            shared[1],
            1e-4,
        ),
        Claim(
            "bars found, worst seed",
            Source.qualitative(foldiak),
            16,
            count_recovered_bars(fields[0]).min(),
            16,
            16,
        ),
        Claim(
            "control: mean found without lateral links",
            Source.qualitative(foldiak),
            None,
            count_recovered_bars(fields[1]).mean(),
            0,
            14,
        ),
        Claim.near(
            "weight off the bar", Source.derived("1 − (7/8)²"), 1 - (7 / 8) ** 2, off_bar, 0.03
        ),
        Claim(
            "total correlation above the causes', last over first",
            Source.qualitative(foldiak),
            0,
            redundancy[0, -1] / redundancy[0, 0],
            None,
            0.2,
        ),
        Claim(
            "Barlow: bits decoded wrongly",
            Source.qualitative(barlow),
            0,
            (data.decoded != words).sum(),
            0,
            0,
        ),
        Claim(
            "Barlow: impulses per message, at most the causes'",
            Source.qualitative(barlow),
            CAUSES.sum(),
            probabilities @ data.codes[-1].to_numpy().sum(1),
            0,
            1.01 * CAUSES.sum(),
        ),
        Claim(
            "Barlow: summed entropy above the source's, last over first",
            Source.qualitative(barlow),
            0,
            after / before,
            0,
            0.1,
        ),
        Claim.near(
            "G of the best start",
            Source.derived("an AND of the copies"),
            theory.infomax.compute_copied_bit_gain(COPIES),
            data.gain[0, :, -1].max(),
            0.01,
        ),
        Claim("G of the worst start", Source.qualitative(g), None, data.gain[0, :, -1].min(), 0.3),
        Claim(
            "control: largest G on independent bits",
            Source.qualitative(g),
            0,
            abs(data.gain[1]).max(),
            0,
            1e-5,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abc;def", (11, 6.6))
    first, second, control = data.conditioning.to_numpy()
    axes["a"].plot(np.concatenate([first, second]), label=["cue A", "cue B"])
    axes["a"].plot(
        len(first) + np.arange(len(control)), control[:, 1], "C1--", label="B, A untrained"
    )
    axes["a"].axvline(len(first), color="0.7", linewidth=0.7)
    axes["a"].set(
        xlabel="trial: A alone, then A with B", ylabel="weight", title="Informon: blocking"
    )
    jo.plots.plot_field_gallery(
        axes["b"], data.fields[0, 0, -1].to_numpy().reshape(-1, BARS.side, BARS.side)
    )
    axes["b"].set_title("Földiák's 16 cells")
    patterns = np.arange(1, data.sizes["time"] + 1) * (settings.patterns // 20)
    for links, label in enumerate(("with lateral links", "without")):
        axes["c"].plot(
            patterns, count_recovered_bars(data.fields[links].to_numpy()).mean(0), "o-", label=label
        )
        axes["d"].plot(patterns, data.redundancy[links], "o-", label=label)
    axes["c"].set(xlabel="patterns", ylabel="bars found, mean over seeds", title="Finding the bars")
    axes["d"].axhline(
        float(data.redundancy_floor),
        color="black",
        linewidth=1,
        label="the true causes, same sample",
    )
    axes["d"].set(
        xlabel="patterns",
        ylabel="total correlation, bits",
        ylim=(0, None),
        title="Redundancy of Földiák's outputs",
    )
    words, probabilities = build_messages()
    axes["e"].semilogx(
        data.messages_seen,
        [jo.measures.compute_summed_entropy(c, probabilities) for c in data.codes],
        "o-",
        label="sum over the code's bits",
    )
    axes["e"].axhline(
        jo.measures.compute_word_entropy(words, probabilities),
        color="black",
        linewidth=1,
        label="the source",
    )
    axes["e"].set(xlabel="messages", ylabel="entropy, bits", title="Barlow's reversible code")
    for source, label in enumerate(("four copies of a bit", "independent bits")):
        lines = axes["f"].plot(
            10 * np.arange(1, data.sizes["update"] + 1),
            data.gain[source].T,
            color=f"C{source}",
            linewidth=0.7,
        )
        lines[0].set_label(label)
    axes["f"].axhline(
        theory.infomax.compute_copied_bit_gain(COPIES),
        color="black",
        linewidth=1,
        label="AND of the copies",
    )
    axes["f"].set(xlabel="step", ylabel="$G$, nats", title="G-maximisation")
    axes["a"].legend(loc=(0.53, 0.15))
    axes["f"].legend(loc=(0.4, 0.12))
    for name in "cde":
        axes[name].legend()
    return figure


if __name__ == "__main__":
    main()
