"""Miller's rule: ocular dominance, its critical period and constraints, and simple cells.

One rule serves both. Eye dominance and orientation are measured with gratings.
"""

from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import jaxorg as jo
from jaxorg import measures
from jaxorg.theory import columns as theory

from .._runner import BaseSettings, Claim, Source, main

OCULARITY_MODEL, SIMPLE_CELL_MODEL = (
    jo.models.MillerOcularDominance(),
    jo.models.MillerSimpleCells(),
)
OCULARITY = {"ocularity": jo.models.MillerOcularDominance.ocularity}
STEPS = 150


@dataclass(frozen=True)
class Settings(BaseSettings):
    seeds: int = 6
    points: int = 7
    """The number of deprivation onsets, and of correlations."""


QUICK = {"seeds": 3, "points": 3}


def find_fastest_mode(key: jax.Array) -> np.ndarray:
    """The pattern of ocularity that the linear rule amplifies most, by power iteration."""

    def apply_growth(_: int, strengths: jax.Array) -> jax.Array:
        return jo.parts.unit_length(OCULARITY_MODEL.growth(strengths), None)

    start = jax.random.normal(key, (*OCULARITY_MODEL.sheet.shape, 2, len(OCULARITY_MODEL.offsets)))
    return np.diff(jax.lax.fori_loop(0, 300, apply_growth, start).sum(-1))[..., 0]


def simulate(settings: Settings) -> xr.Dataset:
    def measure_dominance(model: Any, state: Any) -> Any:
        return jo.analysis.eye_dominance(model, state, (25, 25), 0.04, orientations=2)

    def simulate_ocularity(model: Any, **over: Any) -> np.ndarray:
        single_seed = settings.seed_range(1)
        return jo.sweep(
            model, steps=STEPS, seeds=single_seed, over=over, measure=OCULARITY
        ).ocularity.data

    seeds = settings.seed_range(settings.seeds)
    data = jo.sweep(
        OCULARITY_MODEL,
        steps=STEPS,
        seeds=seeds,
        measure=OCULARITY | {"dominance": measure_dominance},
    )
    data["fastest"] = ("site_row", "site_column"), find_fastest_mode(settings.key)

    onsets = np.linspace(0, 0.6, settings.points)
    closing = jo.replace(OCULARITY_MODEL, {"deprivation": jo.Piecewise([0, 1], [0, 0.3], "hold")})
    deprived = simulate_ocularity(
        closing, **{"deprivation.times": [[0, max(t, 1e-6)] for t in onsets]}
    )
    data["open_eye"] = "onset", (deprived > 0).mean((1, 2, 3))
    between = np.linspace(-0.5, 1, settings.points) if settings.points > 3 else [-0.5, 0, 1]
    for name in ("subtractive", "multiplicative"):
        for hat, mass in (("hat", 1), ("excitatory", 0)):
            model = jo.replace(
                OCULARITY_MODEL, {"constraint": name, "interaction.inhibition": mass}
            )
            data[f"{name}_{hat}"] = (
                "between",
                abs(simulate_ocularity(model, between=between)).mean((1, 2, 3)),
            )

    fields, tunings = [], []
    for mass in (1, 0):
        cells = jo.run(
            jo.replace(SIMPLE_CELL_MODEL, {"correlation.inhibition": mass}),
            steps=100,
            key=settings.key,
        )
        fields.append(-np.diff(SIMPLE_CELL_MODEL.fields(cells.state), axis=2)[:, :, 0])
        frequencies = np.linspace(0, 0.3, 16).tolist()
        tunings.append(
            jo.analysis.orientation_tuning(SIMPLE_CELL_MODEL, cells.state, (32, 32), frequencies)
        )
    data["fields"] = ("kernel", "row", "column", "y", "x"), np.array(fields)
    data["frequency"] = ("kernel", "row", "column"), np.array([t.frequency for t in tunings])
    data["z"] = ("row", "column"), np.asarray(tunings[0].z)
    return data.assign_coords(onset=STEPS * onsets, between=between)


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    period, frequency = (
        theory.compute_wavelength(0.66, 1.98),
        1 / theory.compute_wavelength(0.85, 2.55),
    )
    fastest = measures.column_spacing(data.fastest)
    final_spacing = np.mean([*map(measures.column_spacing, data.ocularity)])
    strength, independent = abs(data.ocularity).mean(), data.sel(between=0)
    agreement = np.corrcoef(data.ocularity.data.ravel(), data.dominance.data.ravel())[0, 1]
    identical, anticorrelated = data.isel(between=-1), data.isel(between=0)
    median_frequencies = np.median(data.frequency, (1, 2))
    citation, simple_cell_citation = "Miller, Keller & Stryker 1989", "Miller 1994"
    constraint_citation = "Miller & MacKay 1994"
    return [
        Claim.relative(
            "wavelength of the fastest mode", Source.derived("peak of Î"), period, fastest, 0.08
        ),
        Claim.relative(
            "wavelength once saturated", Source.derived("peak of Î"), period, final_spacing, 0.15
        ),
        Claim("mean absolute ocularity", Source.qualitative(citation), 1, strength, low=0.9),
        Claim(
            "correlation of ocularity with dominance to gratings",
            Source.qualitative(citation),
            1,
            agreement,
            low=0.95,
        ),
        Claim(
            "open eye's territory after early closure",
            Source.qualitative(citation),
            None,
            data.open_eye[0],
            low=0.75,
        ),
        Claim.near(
            "the same after late closure",
            Source.qualitative(citation),
            0.5,
            data.open_eye[-1],
            0.07,
        ),
        Claim(
            "control: ocularity with identical eyes",
            Source.derived("symmetry"),
            0,
            identical.subtractive_hat,
            high=0.1,
        ),
        Claim(
            "multiplicative, excitatory I, independent eyes: ocularity",
            Source.qualitative(constraint_citation),
            0,
            independent.multiplicative_excitatory,
            high=0.1,
        ),
        Claim(
            "the same, subtractive",
            Source.qualitative(constraint_citation),
            1,
            independent.subtractive_excitatory,
            low=0.9,
        ),
        Claim(
            "multiplicative, anticorrelated",
            Source.qualitative(constraint_citation),
            1,
            anticorrelated.multiplicative_excitatory,
            low=0.8,
        ),
        Claim(
            "multiplicative, independent eyes, but I a balanced hat",
            Source.derived("Î(k) > Î(0)"),
            None,
            independent.multiplicative_hat,
            low=0.5,
        ),
        Claim.near(
            "simple cells' median best frequency",
            Source.derived("peak of Ĉ"),
            frequency,
            median_frequencies[0],
            0.03,
        ),
        Claim(
            "the same if C keeps its sign",
            Source.qualitative(simple_cell_citation),
            0,
            median_frequencies[1],
            high=0.03,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abcd;efgh", (12.5, 6.2))
    jo.plots.plot_ocular_dominance(axes["a"], data.dominance[0]).set_title(
        "Eye dominance to gratings"
    )
    for maps, label in (([data.fastest], "fastest mode"), (data.ocularity, "final maps")):
        k, power = np.mean([*map(measures.compute_ring_power, maps)], 0)
        jo.plots.plot_measurements(axes["b"], k, power / power.max(), label=label)
    k = np.linspace(0, np.pi)
    rate = theory.compute_growth_rate(k, 0.66, 1.98)
    jo.plots.plot_prediction(axes["b"], k, rate / rate.max(), label="Î")
    axes["b"].set(xlabel="wavenumber (rad per cell)", ylabel="power / peak", title="Spectrum")
    jo.plots.plot_measurements(axes["c"], data.onset, data.open_eye, linestyle="-")
    axes["c"].axhline(0.5, color="black", linewidth=1, linestyle=":")
    axes["c"].set(xlabel="step of closure", ylabel="open eye's territory", title="Critical period")
    for name in sorted(str(name) for name in data if data[name].dims == ("between",)):
        label = name.replace("_", ", ") + " I"
        jo.plots.plot_measurements(axes["d"], data.between, data[name], linestyle="-", label=label)
    axes["d"].set(xlabel="correlation between eyes", ylabel="mean |ocularity|", ylim=(-0.03, 1.5))
    axes["d"].set(yticks=[0, 0.5, 1], title="Constraints")
    for kernel, (name, label) in enumerate((("e", "C changes sign"), ("f", "C keeps its sign"))):
        jo.plots.plot_mosaic(axes[name], data.fields[kernel, :8, :8]).set_title(
            f"ON − OFF: {label}"
        )
        axes["g"].hist(
            data.frequency[kernel].data.ravel(),
            np.arange(-0.01, 0.3, 0.02).tolist(),
            label=label,
            alpha=0.7,
        )
    axes["g"].axvline(
        1 / theory.compute_wavelength(0.85, 2.55), 0, 0.75, c="black", lw=1, label="peak of Ĉ"
    )
    axes["g"].set(xlabel="best frequency (cycles per cell)", ylabel="cells")
    jo.plots.plot_orientation_map(axes["h"], data.z).set_title("Simple cells' preferences")
    jo.plots.plot_orientation_key(axes["h"])
    for name in "bdg":
        axes[name].legend(loc="upper right")
    return figure


if __name__ == "__main__":
    main()
