"""Long-range interactions keep the pinwheel density near π (Wolf 2005; Kaschube et al. 2010).

Every condition starts near π, as filtered noise does, so the test is whether the density persists.
In the controls the interaction is local or short, and pinwheels annihilate. The last row compares
the six common-design statistics of the final maps with the animals' 95% intervals, which are
recalled from Schottdorf et al. 2015. The model misses both charge-specific distances, and
both statistics of variability.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import jaxorg as jo
from jaxorg.measures import CommonDesign, measure_common_design
from jaxorg.measures.common_design import interpolate_periodic_map

from .._runner import BaseSettings, Claim, Source, main

LONG_RANGE, RANDOM_FIELD = "long range", "random field"
CONDITIONS = {
    LONG_RANGE: {},
    "local, g = 2": {"locality": 2},
    "short range, σ = 0.1Λ": {"interaction_range": 0.1},
}
ANIMAL_INTERVALS = CommonDesign(
    *np.array(
        [(3.09, 3.19), (0.344, 0.357), (0.506, 0.522), (0.387, 0.399), (0.37, 0.42), (0.76, 1.04)]
    )
)._asdict()
STEPS_PER_TAU, TEST_TIME, SPACING = 10, 100, 8
TIMES = (1, 3, 10, 30, TEST_TIME, 300, 1000)
"""In units of τ."""
MIN_DESIGN_SEEDS = 16
"""One map's γ varies by about 0.1, so fewer seeds support no claim on the common design."""


@dataclass(frozen=True)
class Settings(BaseSettings):
    seeds: int = 32
    duration: int = 300
    """The last time that may be measured, in units of τ; at least 100."""


QUICK = {"seeds": 2, "duration": TEST_TIME}


def _get_map(model: Any, state: Any) -> Any:
    return state.z


def simulate(settings: Settings) -> xr.Dataset:
    if settings.duration < TEST_TIME:
        raise jo.InputError(f"--duration is {settings.duration}; it must be at least {TEST_TIME}.")
    times = [time for time in TIMES if time <= settings.duration]
    seeds = settings.seed_range(settings.seeds)

    def develop_maps(parameters: dict[str, Any], seed: int) -> np.ndarray:
        model = jo.models.LongRangeInteraction(spacing=SPACING, **parameters)
        record, steps = {"z": _get_map}, STEPS_PER_TAU * times[-1]
        result = jo.run(model, steps=steps, key=seed, record=record, every=STEPS_PER_TAU)
        return np.asarray(result.records["z"])[np.subtract(times, 1)]

    maps = np.array([[develop_maps(p, seed) for seed in seeds] for p in CONDITIONS.values()])
    densities = [
        jo.measures.pinwheel_density(
            interpolate_periodic_map(z, 4), wrap=True, spacing=4 * jo.measures.column_spacing(z)
        )
        for z in maps.reshape(-1, 128, 128)
    ]
    spectrum = jo.measures.make_band_pass_spectrum(SPACING, 0.05)
    random_fields = [jo.measures.random_field((128, 128), spectrum, seed) for seed in seeds]
    statistics = [list(map(measure_common_design, z)) for z in (maps[0, :, -1], random_fields)]
    return xr.Dataset(
        {
            "density": (("condition", "seed", "time"), np.reshape(densities, maps.shape[:3])),
            "example": (("condition", "y", "x"), maps[:, 0, times.index(TEST_TIME)]),
            "design": (("source", "seed", "statistic"), np.array(statistics)),
        },
        {
            "condition": list(CONDITIONS),
            "time": times,
            "source": [LONG_RANGE, RANDOM_FIELD],
            "statistic": list(CommonDesign._fields),
        },
    )


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    density, design = data.density.mean("seed"), data.design.sel(source=LONG_RANGE).mean("seed")
    paper, final_density = Source.qualitative("Kaschube et al. 2010"), density.sel(time=TEST_TIME)
    noise, initial_density = Source.derived("filtered noise"), density.sel(time=1).min()
    claim_list = [
        Claim("density at 100τ", paper, np.pi, final_density[0], 2.8, 3.5),
        *(
            Claim(f"control: the same, {name}", paper, None, value, high=1)
            for name, value in zip(list(CONDITIONS)[1:], final_density[1:], strict=True)
        ),
        Claim("control: lowest density of any condition at 1τ", noise, np.pi, initial_density, 2.8),
    ]
    if settings.seeds < MIN_DESIGN_SEEDS:
        return claim_list
    exponent = design.sel(statistic="variability_exponent")
    claim_list.append(Claim("γ is below a Poisson process's", paper, None, exponent, high=0.5))
    # Four miss. The other two are within one standard error of a bound, so they depend on --seed.
    return claim_list + [
        Claim(
            f"{name.replace('_', ' ')} is in the animals' interval",
            "Schottdorf et al. 2015, recalled",
            None,
            design.sel(statistic=name),
            *interval,
            is_reproducible=False,
        )
        for name, interval in ANIMAL_INTERVALS.items()
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    names = list(ANIMAL_INTERVALS)
    figure, axes = jo.plots.create_figure([[*CONDITIONS, *["time"] * 3], names], (14, 6))
    for name in CONDITIONS:
        example = data.example.sel(condition=name).to_numpy()
        example = interpolate_periodic_map(example, 4)[:256, :256]
        jo.plots.plot_orientation_map(axes[name], example)
        axes[name].set_title(f"{name}\n8Λ × 8Λ at 100τ")
        density = data.density.sel(condition=name)
        axes["time"].errorbar(data.time, density.mean("seed"), density.std("seed"), label=name)
    jo.plots.plot_orientation_key(axes[LONG_RANGE])
    axes["time"].axhline(np.pi, color="black", linewidth=1)
    axes["time"].set(xscale="log", xlabel="time (τ)", ylabel="pinwheels per Λ², mean and s.d.")
    axes["time"].legend()
    for name, (low, high) in ANIMAL_INTERVALS.items():
        values = data.design.sel(statistic=name)
        means, errors = values.mean("seed"), 2 * values.std("seed") / np.sqrt(values.sizes["seed"])
        axes[name].axhspan(low, high, color="0.88")
        axes[name].errorbar([0, 1], means, errors, fmt="o")
        verdict = "within" if low <= means[0] <= high else "misses"
        axes[name].set_title(f"{name.replace('_', ' ')}\nmodel {float(means[0]):.3f}: {verdict}")
        axes[name].set_xticks([0, 1], [f"model,\n{data.time[-1].item()}τ", "random\nfield"])
        axes[name].set_xlim(-0.5, 1.5)
    axes[names[0]].set_ylabel("mean ± 2 s.e.; grey: animals")
    return figure


if __name__ == "__main__":
    main()
