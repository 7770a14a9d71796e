"""How well `jaxorg measure` does on maps whose spacing and pinwheel density are known.

Gaussian random fields of several spacings and bandwidths get 20% pixel noise and an irregular mask.
The spacing is 2π over the mean wavenumber, and the true density is π⟨k²⟩/⟨k⟩². Without the
smoothing, noise inflates the count.
"""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from scipy import ndimage

import jaxorg as jo
from jaxorg.measures.cortex import compute_wavenumbers

from .._runner import BaseSettings, Claim, Source, main

SIDE = 80


@dataclass(frozen=True)
class Settings(BaseSettings):
    maps: int = 300
    surrogates: int = 100


QUICK = {"maps": 30, "surrogates": 40}


def _generate_map(rng: np.random.Generator) -> tuple[np.ndarray, float, float]:
    k = compute_wavenumbers((3 * SIDE,) * 2)
    power = jo.measures.make_band_pass_spectrum(rng.uniform(12, 20), rng.uniform(0.1, 0.3))(k)
    mean, mean_square = (np.average(k**n, weights=power) for n in (1, 2))
    z = jo.measures.random_field(k.shape, power, rng)[:SIDE, :SIDE]
    z += 0.2 / np.sqrt(2) * (rng.normal(size=z.shape) + 1j * rng.normal(size=z.shape))
    outline = ndimage.gaussian_filter(rng.normal(size=z.shape), SIDE / 8)
    return (
        np.where(outline > np.quantile(outline, 0.3), z, np.nan),
        2 * np.pi / mean,
        np.pi * mean_square / mean**2,
    )


def simulate(settings: Settings) -> xr.Dataset:
    rng = np.random.default_rng(settings.seed)
    maps, spacing, density = zip(*(_generate_map(rng) for _ in range(settings.maps)), strict=True)
    results = [
        jo.cortex.measure(z, 1000, surrogates=settings.surrogates, seed=i).measures
        for i, z in enumerate(maps)
    ]
    return xr.Dataset(
        {
            "example": (("y", "x"), maps[0]),
            "true_spacing": ("map", list(spacing)),
            "true_density": ("map", list(density)),
            "spacing": ("map", [result["spacing_mm"] for result in results]),
            "density": ("map", [result["density"] for result in results]),
            "unsmoothed": (
                "map",
                [result["filter_dependence"][0]["density"] for result in results],
            ),
            "interval": (("map", "end"), [result["density_interval"] for result in results]),
        }
    )


def _is_covered(data: xr.Dataset) -> xr.DataArray:
    return (data.interval[:, 0] <= data.true_density) & (data.true_density <= data.interval[:, 1])


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    source = "Gaussian random fields"
    # Fewer maps cannot resolve a rate between 90% and 99%, so they get its 99.9% binomial range.
    low, high = (
        (0.9, 0.99) if settings.maps >= 200 else (0.95 - 3.3 * np.sqrt(0.0475 / settings.maps), 1)
    )
    return [
        Claim.near(
            "mean spacing over the true one",
            Source.derived(source),
            1,
            (data.spacing / data.true_spacing).mean(),
            0.05,
        ),
        Claim.near(
            "mean density over the true one",
            Source.derived(source),
            1,
            (data.density / data.true_density).mean(),
            0.1,
        ),
        Claim(
            "control: the same without smoothing",
            Source.regression("noise makes pinwheels"),
            None,
            (data.unsmoothed / data.true_density).mean(),
            low=1.2,
        ),
        Claim(
            "share of 95% intervals that cover the truth",
            Source.derived(source),
            0.95,
            _is_covered(data).mean(),
            low,
            high,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abc", (11, 3.4), width_ratios=[1.2, 1, 1.6])
    jo.plots.plot_orientation_map(axes["a"], data.example.to_numpy()).set_title("One of the maps")
    jo.plots.plot_orientation_key(axes["a"])
    jo.plots.plot_measurements(axes["b"], data.true_spacing, data.spacing, markersize=2)
    axes["b"].axline((14, 14), slope=1, color="black", linewidth=1)
    axes["b"].set(xlabel="true spacing (pixels)", ylabel="measured spacing", title="Spacing")
    subset = data.isel(map=slice(60))
    axes["c"].vlines(
        subset["map"],
        *(subset.interval / subset.true_density).T,
        color=np.where(_is_covered(subset), "C0", "C1"),
    )
    axes["c"].axhline(1, color="black", linewidth=1)
    axes["c"].set(
        xlabel="map",
        ylabel="density over the true one",
        title=f"95% intervals; {float(_is_covered(data).mean()):.0%} of all cover the truth",
    )
    return figure


if __name__ == "__main__":
    main()
