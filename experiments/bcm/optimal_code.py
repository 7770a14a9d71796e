"""The code of greatest entropy at a fixed mean activity is exponential, and BCM codes fall short.

Gradient ascent from random distributions reaches it. The paper's equations 4 and 5 have wrong
signs: the entropy is μ·mean + ln Z, and any other code of that mean has less by its divergence.
"""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from scipy.stats import entropy

import jaxorg as jo
from jaxorg.theory import bcm as theory

from .._runner import BaseSettings, Claim, Source, main
from ._cells import CITATION, build_averaged_bcm, compute_responses

LEVELS, MEANS = np.arange(10.0), np.linspace(1.5, 4.5, 7)
P = np.array([0.5, 1 / 4, 1 / 8, 1 / 8])


@dataclass(frozen=True)
class Settings(BaseSettings):
    seeds: int = 8


QUICK = {"seeds": 2}


def simulate(settings: Settings) -> xr.Dataset:
    table = jo.sweep(
        jo.models.MaximumEntropyCode(LEVELS, 2),
        steps=6000,
        seeds=settings.seed_range(settings.seeds),
        over={"mean": MEANS},
        record={"p": lambda _, state: state.weights},
        every=20,
    )
    learned = compute_responses(
        build_averaged_bcm(100, threshold="law-cooper", start_high=4),
        jo.stimuli.Patterns(np.eye(4), P),
        5000,
        settings.key,
    )
    codes = [np.bincount(np.round(cell).astype(int), P, len(LEVELS)) for cell in learned]
    return xr.Dataset({"p": table["p"].rename(p_0="level"), "bcm": (("cell", "level"), codes)})


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    optimal_codes = [theory.compute_optimal_code(LEVELS, mean) for mean in MEANS]
    final, (p, mu, log_z) = data.p.isel(step=-1).to_numpy(), optimal_codes[0]
    final_entropy, q = entropy(final[0, 0]), data.bcm.to_numpy()
    printed = -mu * q @ LEVELS + entropy(q, p[None], axis=1)
    return [
        Claim(
            "largest error of any probability from exp(−μf)/Z",
            Source.published(f"{CITATION}, eq. 3"),
            0,
            abs(final - np.array([b[0] for b in optimal_codes])[:, None]).max(),
            0,
            1e-3,
        ),
        Claim.near(
            "entropy reached at mean 1.5",
            Source.derived("eq. 4, corrected"),
            theory.compute_max_entropy(LEVELS, 1.5),
            final_entropy,
            1e-4,
        ),
        Claim(
            "its distance from eq. 4 as printed",
            Source.derived("the signs are wrong"),
            None,
            abs(final_entropy + mu * 1.5 + np.exp(log_z)),
            low=1,
        ),
        Claim(
            "largest error of eq. 5 as printed",
            Source.derived("the signs are wrong"),
            None,
            abs(printed - entropy(q, axis=1)).max(),
            low=0.1,
        ),
        Claim(
            "greatest entropy of a learned code",
            Source.derived("two levels: at most ln 2"),
            np.log(2),
            entropy(q, axis=1).max(),
            0,
            np.log(2) + 1e-6,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abc", (10.5, 3.3))
    for mean, colour in ((1.5, "C0"), (3.0, "C1")):
        trajectory = data.p.sel(mean=mean)
        jo.plots.plot_prediction(
            axes["a"], LEVELS, theory.compute_optimal_code(LEVELS, mean)[0], color=colour
        )
        jo.plots.plot_measurements(
            axes["a"], LEVELS, trajectory[0, -1], color=colour, label=f"mean {mean}"
        )
        axes["b"].semilogx(
            data.step,
            entropy(trajectory.where(trajectory > 0), axis=-1).T,
            color=colour,
            linewidth=0.7,
        )
        axes["b"].axhline(theory.compute_max_entropy(LEVELS, mean), color="black", linewidth=0.8)
    axes["a"].set(
        yscale="log", xlabel="activity f", ylabel="probability", title="Lines: exp(−μf)/Z"
    )
    axes["b"].set(xlabel="step", ylabel="entropy (nats)", title="The ascent")
    means = np.linspace(0.05, 4.5)
    jo.plots.plot_prediction(
        axes["c"], means, [theory.compute_max_entropy(LEVELS, m) for m in means], label="the bound"
    )
    jo.plots.plot_measurements(
        axes["c"], MEANS, entropy(data.p[:, 0, -1], axis=-1), label="gradient ascent"
    )
    jo.plots.plot_measurements(
        axes["c"],
        data.bcm.to_numpy() @ LEVELS,
        entropy(data.bcm, axis=1),
        marker="s",
        label="BCM cells",
    )
    axes["c"].set(
        xlabel="mean activity", ylabel="entropy (nats)", title="Learned codes lie beneath it"
    )
    axes["a"].legend()
    axes["c"].legend()
    return figure


if __name__ == "__main__":
    main()
