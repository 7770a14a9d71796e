"""Swindale's fields: stripes at the predicted period, islands, borders, and pinwheels.

The outline is an image in which cortex is light on a dark ground: give your own with `--data`.
Band-passed noise has as many pinwheels as the model, so their density is no test of it.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from scipy import ndimage

import jaxorg as jo
from jaxorg import measures
from jaxorg.io.images import read_image
from jaxorg.measures.cortex import compute_angle_between, compute_gradients
from jaxorg.theory import columns as theory

from .._runner import BaseSettings, Claim, Source, main

PERIOD = theory.compute_wavelength(2, 4)
BANDWIDTHS = [0.05, 0.2, 0.4]
TORUS = jo.Sheet((128, 128), wrap=True)


@dataclass(frozen=True)
class Settings(BaseSettings):
    seeds: int = 8
    data: Path | None = None
    """An image of the outline, one pixel for each point of cortex."""


QUICK = {"seeds": 4}


def load_outline(path: Path | None) -> np.ndarray:
    if path is not None:
        image = read_image(path)
        return image > (image.max() + image.min()) / 2
    y, x = np.indices((128, 128)) - 63.5
    return (np.hypot(x, 1.15 * y) < 62) & (np.hypot(x - 62, y) > 34)


def compute_border_angle(ocularity: np.ndarray, inside: np.ndarray) -> float:
    """The mean angle between the outline and the eyes' borders that lie 2 to 4 cells within it."""
    depth = np.asarray(ndimage.distance_transform_edt(np.pad(inside, 1)))[1:-1, 1:-1]
    angles = compute_angle_between(
        compute_gradients(ndimage.gaussian_filter(depth, 2)), compute_gradients(ocularity)
    )
    return float(np.nanmean(angles[measures.eye_borders(ocularity) & (abs(depth - 3) <= 1)]))


def measure_random_densities(bandwidth: float, seeds: range) -> tuple[float, float]:
    k = measures.compute_wavenumbers((256, 256))
    power = measures.make_band_pass_spectrum(16, bandwidth)(k)
    spacing = float(2 * np.pi / np.average(k, weights=power))
    fields = (measures.random_field((256, 256), power, seed) for seed in seeds)
    density = np.mean([measures.pinwheel_density(z, True, spacing) for z in fields])
    return float(density), theory.random_pinwheel_density(k, power)


def simulate(settings: Settings) -> xr.Dataset:
    seeds, inside = settings.seed_range(settings.seeds), load_outline(settings.data)
    biases = {"bias": [0, 0.05, 0.1, 0.15, 0.2]}
    data = jo.sweep(jo.models.SwindaleStripes(), steps=800, seeds=seeds, over=biases)
    # Smaller initial noise gives the outline's modes more time to dominate.
    bounded = jo.models.SwindaleStripes(jo.Sheet(inside.shape), noise=1e-8, outline=inside)
    data["bounded"] = ("seed", "y", "x"), jo.sweep(bounded, steps=1400, seeds=seeds).ocularity.data
    data["inside"] = ("y", "x"), inside
    maps = [
        jo.sweep(model, steps=2000, seeds=seeds, record={"z": lambda _, s: s.z}, every=200).z.data
        for model in (
            jo.models.SwindalePinwheels(),
            jo.models.SwindalePinwheels(saturation="cubic"),
        )
    ]
    densities = np.vectorize(lambda z: measures.pinwheel_density(z, True), signature="(r,c)->()")
    data["density"] = ("rule", "seed", "time"), densities(np.stack(maps))
    data["z"] = ("seed", "row", "column"), maps[0][:, 2]
    noise = [
        measure_random_densities(bandwidth, settings.seed_range(24)) for bandwidth in BANDWIDTHS
    ]
    data["noise"] = ("bandwidth", "kind"), noise
    return data.assign_coords(time=50 * np.arange(1, 11), bandwidth=BANDWIDTHS)


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    unbiased, biased, strongly_biased = (
        data.ocularity.sel(bias=bias).data for bias in (0, 0.1, 0.2)
    )
    inside, bounded, density = data.inside.data, data.bounded.data, data.density.mean("seed")
    spacing, z_spacing = (
        np.mean([*map(measures.column_spacing, m)]) for m in (unbiased, data.z.data)
    )
    favoured_region_counts, weaker_region_counts = (
        [measures.count_regions(s * n > 0, TORUS) for n in biased] for s in (1, -1)
    )
    mean_angle = np.mean([compute_border_angle(n, inside) for n in bounded])
    shifted_maps = [np.roll(n, shift, (0, 1)) for n in unbiased for shift in range(0, 128, 9)]
    control_angle = np.mean([compute_border_angle(n, load_outline(None)) for n in shifted_maps])
    citation = "Swindale 1980"
    return [
        Claim.relative("period of the stripes", Source.derived("peak of ŵ"), PERIOD, spacing, 0.08),
        Claim.near(
            "right eye's territory without bias",
            Source.derived(citation),
            0.5,
            (unbiased > 0).mean(),
            0.03,
        ),
        Claim(
            "seas of the favoured eye at bias 0.1",
            Source.qualitative(citation),
            1,
            max(favoured_region_counts),
            1,
            1,
        ),
        Claim(
            "islands of the other eye at bias 0.1",
            Source.qualitative(citation),
            None,
            min(weaker_region_counts),
            low=30,
        ),
        Claim(
            "weaker eye's territory at bias 0.2",
            Source.regression("no islands"),
            0,
            (strongly_biased < 0).mean(),
            high=0.01,
        ),
        Claim(
            "mean angle of stripes to the outline, °",
            Source.qualitative(citation),
            90,
            mean_angle,
            low=60,
        ),
        Claim.near(
            "control: the same for an outline cut out afterwards",
            Source.derived("symmetry"),
            45,
            control_angle,
            5,
        ),
        Claim(
            "ocularity inside the outline",
            Source.qualitative(citation),
            1,
            abs(bounded[:, inside]).mean(),
            low=0.9,
        ),
        Claim.relative(
            "spacing of orientation columns", Source.derived("peak of ŵ"), PERIOD, z_spacing, 0.08
        ),
        Claim("pinwheel density at t = 150", Source.regression(), None, density[0, 2], 2.6, 3.4),
        Claim(
            "control: the same at t = 500, with cubic saturation",
            Source.regression(),
            None,
            density[1, -1],
            high=2,
        ),
        Claim(
            "largest error of the density in random fields",
            Source.derived("π⟨k²⟩/⟨k⟩²"),
            0,
            abs(data.noise.diff("kind")).max(),
            high=0.1,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abcd;efgh", (12.5, 6.2))
    first = data.isel(seed=0)
    for name, bias in zip("ab", (0, 0.1), strict=True):
        jo.plots.plot_ocular_dominance(axes[name], first.ocularity.sel(bias=bias))
        axes[name].set_title(f"Bias {bias}")
    jo.plots.plot_ocular_dominance(axes["c"], first.bounded.where(data.inside))
    axes["c"].set_title("Grown inside an outline")
    jo.plots.plot_orientation_map(axes["d"], first.z[:64, :64])
    jo.plots.plot_pinwheels(axes["d"], first.z.data[:64, :64]).set_title("Pinwheels (a quarter)")
    jo.plots.plot_orientation_key(axes["d"])

    k, power = np.mean([*map(measures.compute_ring_power, data.ocularity.sel(bias=0).data)], 0)
    rate = theory.compute_growth_rate(k, 2, 4)
    jo.plots.plot_prediction(axes["e"], k, rate / rate.max(), label="growth rate ŵ")
    jo.plots.plot_measurements(axes["e"], k, power / power.max(), label="stripes' power")
    axes["e"].set(xlim=(0, 3), xlabel="wavenumber (rad per cell)", ylabel="share of the peak")
    fractions = (data.ocularity.data > 0).mean((1, 2, 3))
    jo.plots.plot_measurements(axes["f"], data.bias, fractions, linestyle="-")
    axes["f"].set(xlabel="bias", ylabel="favoured eye's territory")
    for curves, label in zip(data.density, ("Swindale's saturation", "cubic"), strict=True):
        jo.plots.plot_measurements(
            axes["g"], data.time, curves.mean("seed"), label=label, linestyle="-"
        )
    axes["g"].axhline(np.pi, color="black", linewidth=1, linestyle=":", label="π")
    axes["g"].set(xlabel="time", ylabel="pinwheel density", ylim=(0, 3.6))
    jo.plots.plot_prediction(axes["h"], data.bandwidth, data.noise[:, 1], label="π⟨k²⟩/⟨k⟩²")
    jo.plots.plot_measurements(axes["h"], data.bandwidth, data.noise[:, 0], label="filtered noise")
    axes["h"].set(xlabel="relative bandwidth", ylabel="pinwheel density", ylim=(2.8, 3.8))
    for name in "egh":
        axes[name].legend()
    return figure


if __name__ == "__main__":
    main()
