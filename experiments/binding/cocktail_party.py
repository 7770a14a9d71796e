"""The cocktail-party processor splits two voices by their onsets, and remembers the split.

Two voices of ten harmonics each drive twenty bursting cells. The fast synapses are not needed for
the voices to alternate, but they restore the split after a silence, and let a higher unit follow
one voice. The split needs a longer lag than the paper's.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import jaxorg as jo

from .._runner import BaseSettings, Claim, Source, main

VOICE = np.repeat([0, 1], 10)
LAGS, RATES, PAUSES = [0, 1, 2, 3, 5, 7, 9], [0, 0.0005, 0.002, 0.01], [0, 50]
RECORD = {"activity": lambda _, state: state.activity}
SOURCE = "von der Malsburg & Schneider 1986"


@dataclass(frozen=True)
class Settings(BaseSettings):
    seeds: int = 60


QUICK = {"seeds": 16}


def measure_separation_rate(settings: Settings, over: dict, lag: int = 3) -> np.ndarray:
    """The fraction of runs that end correlated above 0.9 within voices and below −0.2 across."""
    runs = jo.sweep(
        jo.models.CocktailParty(),
        jo.stimuli.Onsets(VOICE, lag),
        steps=1000,
        seeds=settings.seed_range(settings.seeds),
        over=over,
        record=RECORD,
    )["activity"].to_numpy()[..., -300:, :]
    scores = np.array(
        [jo.measures.compute_block_synchrony(a, VOICE) for a in runs.reshape(-1, 300, 20)]
    )
    return ((scores[:, 0] > 0.9) & (scores[:, 1] < -0.2)).reshape(runs.shape[:3]).mean(-1)


def simulate(settings: Settings) -> xr.Dataset:
    voices = jo.stimuli.Onsets(VOICE, lag=3, pause=50)
    record = RECORD | {"inhibition": lambda _, state: state.inhibition}
    fast, fixed = (
        jo.run(jo.models.CocktailParty(q), voices, steps=1000, key=settings.key, record=record)
        for q in (0.002, 0.0)
    )
    listener_runs = jo.sweep(
        jo.models.CocktailParty(listeners=1),
        jo.stimuli.Onsets([*3 * VOICE, 200]),
        steps=1000,
        seeds=settings.seed_range(settings.seeds),
        record=RECORD,
        measure={"links": lambda _, state: state.weights[-1, :-1]},
    )
    late_activity = listener_runs["activity"].to_numpy()[:, -300:]
    correlations = [
        jo.measures.compute_correlations(a)[-1, :-1].reshape(2, -1).mean(1) for a in late_activity
    ]
    return xr.Dataset(
        {
            "success": (
                ("rate", "lag"),
                measure_separation_rate(settings, {"modulation": RATES, "stimulus.lag": LAGS}),
            ),
            "memory": (
                ("rate", "pause"),
                measure_separation_rate(settings, {"modulation": RATES, "stimulus.pause": PAUSES}),
            ),
            "fast": (("step", "cell"), np.asarray(fast.records["activity"])),
            "fixed": (("step", "cell"), np.asarray(fixed.records["activity"])),
            "inhibition": ("step", np.asarray(fast.records["inhibition"])),
            "weights": (("cell", "source"), np.asarray(fast.state.weights) / 0.012),
            "following": (("seed", "voice"), correlations),
            "links": (
                ("seed", "voice"),
                listener_runs["links"].to_numpy().reshape(-1, 2, 10).mean(2),
            ),
            "listener": (("late", "unit"), late_activity[0]),
        },
        {"rate": RATES, "lag": LAGS, "pause": PAUSES},
    )


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    first, second, pool = (
        np.fft.rfft((x - x.mean()).to_numpy()[-500:], 8192)
        for x in (data.fast[:, :10].mean("cell"), data.fast[:, 10:].mean("cell"), data.inhibition)
    )
    peak_index = abs(first).argmax()
    phase = np.angle(first[peak_index] / second[peak_index]) / (2 * np.pi) % 1
    correlations, links = (np.sort(data[name], 1) for name in ("following", "links"))
    success, memory = data.success.sel(rate=0.002), data.memory.sel(pause=50)
    return [
        Claim(
            "share split at the paper's lag of 1 and rate of 0.01",
            Source.qualitative(f"{SOURCE}, in a third party's transcription"),
            1,
            data.success.sel(rate=0.01, lag=1),
            0.9,
            is_reproducible=False,
        ),
        Claim("share split at a lag of 3", Source.regression(), 1, success.sel(lag=3), 0.9),
        Claim(
            "control: share split without a lag",
            Source.qualitative(SOURCE),
            0,
            success.sel(lag=0),
            high=0.1,
        ),
        Claim.near(
            "phase between the voices, in cycles", Source.qualitative(SOURCE), 0.5, phase, 0.02
        ),
        Claim.near(
            "frequency of H over a voice's",
            Source.qualitative(SOURCE),
            2,
            abs(pool).argmax() / peak_index,
            0.05,
        ),
        Claim(
            "share split after a silence",
            Source.qualitative(SOURCE),
            1,
            memory.sel(rate=0.002),
            0.85,
        ),
        Claim(
            "control: the same with fixed synapses",
            Source.qualitative(SOURCE),
            0,
            memory.sel(rate=0),
            high=0.1,
        ),
        Claim(
            "a higher unit's mean correlation with its voice",
            Source.qualitative(SOURCE),
            1,
            correlations[:, 1].mean(),
            0.8,
        ),
        Claim(
            "with the other voice, at most",
            Source.qualitative(SOURCE),
            None,
            correlations[:, 0].max(),
            high=-0.2,
        ),
        Claim(
            "its links to the one over those to the other",
            Source.regression(),
            9,
            np.median(links[:, 1] / links[:, 0]),
            4,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("aaa;bbb;cde", (10.5, 7), height_ratios=[1, 1, 1.7])
    for name, kind in zip("ab", ("fast", "fixed"), strict=True):
        axes[name].imshow(data[kind][:560].T, cmap="Greys", aspect="auto")
        title = f"{kind.capitalize()} synapses: onsets 3 steps apart, a silence, a joint restart"
        axes[name].set(xlabel="step", ylabel="cell", title=title)
    figure.colorbar(axes["c"].imshow(data.weights, cmap="RdBu_r", vmin=0, vmax=2), label="$s/s_0$")
    axes["c"].set(xlabel="from cell", ylabel="to cell", title="The fast synapses")
    axes["c"].set_yticks(range(0, 20, 5))
    image: Any = axes["d"].imshow(data.success, origin="lower", vmin=0, vmax=1, aspect="auto")
    figure.colorbar(image, label="share of runs that split")
    axes["d"].set_xticks(range(len(LAGS)), list(map(str, LAGS)))
    axes["d"].set_yticks(range(len(RATES)), list(map(str, RATES)))
    axes["d"].set(xlabel="onset lag (steps)", ylabel="modulation $q_0$", title="Success")
    for unit, style, label in (
        (0, "C0", "voice 1"),
        (10, "C1", "voice 2"),
        (20, "k--", "higher unit"),
    ):
        axes["e"].plot(np.arange(950, 1000), data.listener[-50:, unit], style, label=label)
    axes["e"].set(xlabel="step", ylabel="activity", ylim=(0, 1), title="A higher unit listens")
    axes["e"].legend(ncols=2)
    return figure


if __name__ == "__main__":
    main()
