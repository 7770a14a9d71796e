"""The Ising magnet: a phase transition in two dimensions, and none in one.

Energy and magnetisation follow Onsager's and Yang's exact results, and the Binder cumulants of
two sizes cross at the Curie point. Below it domains grow, the magnet shows hysteresis, and it
keeps its magnetisation when the field is taken away.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import jaxorg as jo
from jaxorg.theory import ising as theory

from .._runner import BaseSettings, Claim, Source, main

CURIE = theory.CRITICAL_TEMPERATURE
COLD, HOT = 1.5, 3.0
TEMPERATURES = [1.25, COLD, 1.75, 2.0, 2.1, 2.2, 2.3, 2.4, 2.5, 2.75, HOT, 3.5]
CHAIN_LENGTH = 1024


@dataclass(frozen=True)
class Settings(BaseSettings):
    side: int = 64
    sweeps: int = 20_000
    binder_sweeps: int = 200_000


QUICK = {"sweeps": 8_000, "binder_sweeps": 60_000}

OBSERVED = {"m": lambda _, state: state.spins.mean(), "energy": jo.models.Ising.energy}


def _build_ising(*shape: int, **parameters: Any) -> jo.models.Ising:
    return jo.models.Ising(jo.Sheet(shape, wrap=True), **parameters)


def _sample_equilibrium(
    shape: tuple[int, ...], temperatures: Any, sweeps: int, seeds: range
) -> xr.Dataset:
    """Every second sweep, after the first tenth of the run."""
    over = {"temperature": temperatures}
    table = jo.sweep(
        _build_ising(*shape, start="up"),
        steps=sweeps,
        seeds=seeds,
        over=over,
        record=OBSERVED,
        every=2,
    )
    return table.sel(step=slice(sweeps // 10, None))


def simulate(settings: Settings) -> xr.Dataset:
    single_seed, side, samples = settings.seed_range(1), settings.side, ["seed", "step"]
    sheet = _sample_equilibrium((side, side), TEMPERATURES, settings.sweeps, single_seed)
    chain = _sample_equilibrium((CHAIN_LENGTH,), TEMPERATURES, settings.sweeps, single_seed)
    near_critical = np.linspace(2.15, 2.4, 6)
    small = [
        _sample_equilibrium((n, n), near_critical, settings.binder_sweeps, settings.seed_range(2)).m
        for n in (8, 16)
    ]
    binder = [1 - (m**4).mean(samples) / (3 * (m**2).mean(samples) ** 2) for m in small]

    two_phases = {"temperature": [COLD, HOT]}
    quench = jo.sweep(_build_ising(256, 256), steps=80, seeds=single_seed, over=two_phases)
    cycle = _build_ising(side, side, start="up", field=jo.Piecewise([0, 0.5, 1], [1, -1, 1]))
    loop = jo.sweep(
        cycle,
        steps=4000,
        seeds=single_seed,
        over=two_phases,
        record={"m": OBSERVED["m"], "h": lambda m, _: m.field},
        every=10,
    )
    # From random spins, a field is on for a tenth of the run and then off.
    pulse = _build_ising(side, side, field=jo.Piecewise([0, 0.1], [1, 0], "hold"))
    pulse_runs = jo.sweep(
        pulse,
        steps=2000,
        seeds=single_seed,
        over={"temperature": TEMPERATURES},
        record=OBSERVED,
        every=10,
    )
    return xr.Dataset(
        {
            "magnetisation": abs(sheet.m).mean(samples),
            "energy": sheet.energy.mean(samples),
            "chain_magnetisation": abs(chain.m).mean(samples),
            "chain_susceptibility": CHAIN_LENGTH * (chain.m**2).mean(samples),
            "chain_energy": chain.energy.mean(samples),
            "binder": (("size", "near"), binder),
            "domains": (("phase", "y", "x"), quench.spins.to_numpy()[:, 0]),
            "loop": (("phase", "time"), loop.m.to_numpy()[:, 0]),
            "field": ("time", loop.h.to_numpy()[0, 0]),
            "remanence": pulse_runs.m.sel(step=slice(1000, None)).mean(samples),
        },
        {"size": [8, 16], "near": near_critical, "phase": [COLD, HOT]},
    )


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    def get_value(name: str, temperature: float) -> float:
        return float(data[name].sel(temperature=temperature))

    crossing = np.polynomial.Polynomial.fit(data.near, data.binder[1] - data.binder[0], 2).roots()
    areas = abs(np.trapezoid(data.loop, data.field))
    agreement = (data.domains * data.domains.roll(x=6)).mean(["y", "x"])
    return [
        Claim.near(
            "magnetisation at T = 2",
            Source.derived("Yang 1952"),
            theory.compute_magnetisation(2),
            get_value("magnetisation", 2),
            0.003,
        ),
        *(
            Claim.near(
                f"energy at T = {t}",
                Source.derived("Onsager 1944"),
                theory.compute_energy(t),
                get_value("energy", t),
                0.003,
            )
            for t in (2, 3)
        ),
        Claim.near(
            "Binder cumulants of sides 8 and 16 cross",
            Source.derived("Onsager 1944"),
            CURIE,
            crossing[abs(crossing - data.near.mean().item()).argmin()].real,
            0.04,
        ),
        Claim(
            "chain: largest error of the energy",
            Source.derived("Ising 1925"),
            0,
            abs(data.chain_energy - theory.compute_chain_energy(data.temperature)).max(),
            0,
            0.002,
        ),
        Claim.relative(
            f"chain: N⟨m²⟩ stays finite at T = {COLD}, so there is no order",
            Source.derived("Ising 1925"),
            theory.compute_chain_susceptibility(COLD),
            get_value("chain_susceptibility", COLD),
            0.15,
        ),
        Claim(
            "domains: correlation over six sites after a cold quench",
            Source.qualitative("Arbib 2001"),
            None,
            agreement[0],
            0.4,
            1,
        ),
        Claim(
            "control: the same when hot",
            Source.qualitative("Arbib 2001"),
            0,
            agreement[1],
            -0.1,
            0.1,
        ),
        Claim(
            "area of the cold hysteresis loop",
            Source.qualitative("Arbib 2001"),
            None,
            areas[0],
            1,
            4,
        ),
        Claim(
            "control: area of the hot loop", Source.qualitative("Arbib 2001"), 0, areas[1], 0, 0.1
        ),
        Claim.near(
            "magnetisation kept at T = 2 after the field is gone",
            Source.derived("Curie; Yang 1952"),
            theory.compute_magnetisation(2),
            get_value("remanence", 2),
            0.02,
        ),
        Claim.near(
            "magnetisation kept at T = 3",
            Source.derived("Curie"),
            0,
            get_value("remanence", 3),
            0.05,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abcd;efgh", (12.5, 6.2))
    t = np.linspace(1.2, 3.6, 600)
    for panel, name in (("a", "magnetisation"), ("b", "energy")):
        jo.plots.plot_measurements(
            axes[panel], data.temperature, data[name], label=f"{settings.side}×{settings.side}"
        )
        jo.plots.plot_measurements(
            axes[panel],
            data.temperature,
            data[f"chain_{name}"],
            marker="s",
            label=f"chain of {CHAIN_LENGTH}",
        )
    jo.plots.plot_prediction(axes["a"], t, theory.compute_magnetisation(t), label="exact")
    jo.plots.plot_prediction(axes["b"], t, theory.compute_energy(t), label="exact")
    jo.plots.plot_prediction(axes["b"], t, theory.compute_chain_energy(t))
    for size, curve in zip(data["size"].to_numpy(), data.binder, strict=True):
        jo.plots.plot_measurements(
            axes["c"], data.near, curve, linestyle="-", label=f"{size}×{size}"
        )
    jo.plots.plot_measurements(axes["d"], data.temperature, data.remanence, label="field gone")
    jo.plots.plot_prediction(axes["d"], t, theory.compute_magnetisation(t), label="exact")
    labels = [
        ("⟨|m|⟩", "Magnetisation"),
        ("energy per spin", "Energy"),
        ("Binder cumulant", "Sizes cross at the Curie point"),
        ("⟨m⟩", "Kept after a pulse of field"),
    ]
    for panel, (ylabel, title) in zip("abcd", labels, strict=True):
        axes[panel].axvline(CURIE, color="0.6", linestyle=":", label="Curie point" * (panel == "c"))
        axes[panel].set(xlabel="temperature", ylabel=ylabel, title=title)
        axes[panel].legend()
    for image_panel, panel, temperature in (("e", "g", COLD), ("f", "h", HOT)):
        jo.plots.plot_field(axes[image_panel], data.domains.sel(phase=temperature), limit=1.4)
        axes[image_panel].set_title(f"80 sweeps after a quench to T = {temperature}")
        axes[panel].plot(data.field, data.loop.sel(phase=temperature))
        axes[panel].set(
            xlabel="field", ylabel="m", title=f"One cycle of the field at T = {temperature}"
        )
    return figure


if __name__ == "__main__":
    main()
