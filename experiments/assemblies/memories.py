"""Associative memories descend an energy, and hold more patterns when those are sparse.

Brain-State-in-a-Box loses its guarantee when its feedback is too strong for an indefinite matrix.
Hopfield's network of 2,000 units fails a little above the capacity of an infinite one.
"""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import jaxorg as jo
from jaxorg.theory import assemblies as theory

from .._runner import BaseSettings, Claim, Source, main
from ._modules import sample_signs

UNITS = 2000
LOADS = {0.5: [0.12, 0.14, 0.16, 0.18], 0.05: [0.3, 0.6]}


@dataclass(frozen=True)
class Settings(BaseSettings):
    cues: int = 64
    sweeps: int = 40


QUICK = {"cues": 32, "sweeps": 25}


def simulate(settings: Settings) -> xr.Dataset:
    rng = np.random.default_rng(settings.seed)
    energy = {"energy": lambda model, state: model.energy(state)}
    noise = rng.normal(size=(30, 30))
    matrix = (noise + noise.T) / np.sqrt(60)
    memories = {
        "box": jo.models.BrainStateInABox(matrix, 0.2, 100),
        "box, too strong": jo.models.BrainStateInABox(matrix, 5, 100),
        "BAM": jo.models.BidirectionalMemory(
            sample_signs(rng, 100, 500), sample_signs(rng, 100, 500), 100, 0.25
        ),
    }
    energies = [
        jo.run(model, steps=60, key=settings.key, record=energy).records["energy"]
        for model in memories.values()
    ]
    cases, retrieval_rates = [(a, load) for a, loads in LOADS.items() for load in loads], []
    for sparseness, load in cases:
        memory = jo.models.Hopfield(
            rng.random((round(load * UNITS), UNITS)) < sparseness, sparseness, settings.cues
        )
        steps = settings.sweeps if load < 0.2 else settings.sweeps // 4
        retrieval_rates.append(
            np.mean(memory.overlap(jo.run(memory, steps=steps, key=settings.key).state) > 0.9)
        )
    sparseness, load = np.array(cases).T
    return xr.Dataset(
        {"energy": (("memory", "step", "cue"), energies), "retrieved": ("case", retrieval_rates)},
        {"memory": list(memories), "sparseness": ("case", sparseness), "load": ("case", load)},
    )


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    increase_fractions = (
        (data.energy.diff("step") > 1e-5 * abs(data.energy).max(["step", "cue"]))
        .any("step")
        .mean("cue")
    )

    def get_retrieval_rate(sparseness: float, load: float) -> float:
        return data.retrieved[(data.sparseness == sparseness) & (data["load"] == load)].item()

    capacity = f"capacity {theory.compute_hopfield_capacity():.3f}"
    return [
        Claim(
            "Brain-State-in-a-Box: share of runs whose energy ever rises",
            Source.qualitative("Golden 1986"),
            0,
            increase_fractions[0],
            0,
            0,
        ),
        Claim(
            "control: with feedback beyond 2/|λ_min|",
            Source.qualitative("Golden 1986"),
            None,
            increase_fractions[1],
            0.2,
            1,
        ),
        Claim(
            "BAM: share of runs whose energy ever rises",
            Source.qualitative("Kosko 1988"),
            0,
            increase_fractions[2],
            0,
            0,
        ),
        Claim(
            "Hopfield: share retrieved at load 0.12",
            Source.derived(capacity),
            1,
            get_retrieval_rate(0.5, 0.12),
            0.9,
            1,
        ),
        Claim(
            "the same at load 0.18",
            Source.derived(capacity),
            0,
            get_retrieval_rate(0.5, 0.18),
            0,
            0.2,
        ),
        Claim(
            "patterns with 5% ones: share retrieved at load 0.3",
            Source.qualitative("Tsodyks & Feigel'man 1988"),
            1,
            get_retrieval_rate(0.05, 0.3),
            0.9,
            1,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abcd", (13, 3.2), width_ratios=[1, 1, 1, 1.5])
    for panel, name, title in zip(
        "abc",
        data.memory.values,
        ("Brain-State-in-a-Box", "The same, feedback too strong", "BAM"),
        strict=True,
    ):
        axes[panel].plot(
            np.arange(1, 31), data.energy.sel(memory=name)[:30, :12], color="C0", linewidth=0.6
        )
        axes[panel].set(xlabel="step", ylabel="energy", title=title)
    for sparseness in LOADS:
        subset = data.sel(case=data.sparseness == sparseness)
        jo.plots.plot_measurements(
            axes["d"],
            subset["load"],
            subset.retrieved,
            linestyle="-",
            label=f"{sparseness:.0%} ones",
        )
    axes["d"].axvline(
        theory.compute_hopfield_capacity(),
        color="black",
        linewidth=1,
        label="capacity of an infinite network",
    )
    axes["d"].set(
        xlabel="patterns per unit",
        ylabel="share retrieved",
        title=f"Hopfield's network, {UNITS} units",
    )
    axes["d"].legend(loc="lower right")
    return figure


if __name__ == "__main__":
    main()
