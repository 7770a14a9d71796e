"""GCAL's map survives eye opening, adapts to goggles, and is tuned alike from 20% contrast up.

These are figures 10 to 12 of the paper. Noisy discs are followed at step 6,000 by rotated
photographs, or by upright ones that are blurred vertically. The photographs are scikit-image's,
unless `--data` names yours. Maps are measured from settled responses, as in the paper. Their
selectivity does not rise after eye opening as the paper's does; that of the afferent weights does.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from scipy import ndimage

import jaxorg as jo
from jaxorg import measures

from .._runner import BaseSettings, Claim, Source, main
from ._gcal import (
    CITATION,
    EYE_OPENING_STEP,
    GRATING_FREQUENCY,
    NO_GAIN_CONTROL,
    compute_smoothness,
    load_scenes,
    measure_orientation_map,
)

SOURCE = Source.qualitative(CITATION)
RECORD_INTERVAL, ORIENTATION_COUNT = 2000, 20
PERCENTS = 5, 10, 20, 40, 60, 80, 100
GOGGLE_WIDTHS = 6.0, 0.6
"""The blur's vertical and horizontal σ in pixels: 0.25 and 0.025 units of visual space."""


@dataclass(frozen=True)
class Settings(BaseSettings):
    density: int = 48
    area: float = 1.0
    patches: int = 14_000
    """Presentations of photographs, at least 4,000."""
    data: Path | None = None
    """A photograph, or a directory of them."""


QUICK = {"density": 24, "patches": 4000}


measure_afferents = jax.jit(measure_orientation_map)


@jax.jit
def measure_tuning(model: Any, state: Any, contrast: float) -> jo.analysis.Tuning:
    frequency = GRATING_FREQUENCY / model.retinal_density
    return jo.analysis.orientation_tuning(
        model,
        state,
        model.retina.shape,
        frequency,
        orientations=ORIENTATION_COUNT,
        contrast=contrast,
    )


def simulate(settings: Settings) -> xr.Dataset:
    if settings.patches < 2 * RECORD_INTERVAL:
        raise jo.InputError(f"`patches` is {settings.patches}; it must be at least 4000.")
    model, scenes = jo.models.GCAL(settings.density, settings.area), load_scenes(settings.data)
    side = model.retina.shape[0]
    blurred = [ndimage.gaussian_filter(scene, GOGGLE_WIDTHS) for scene in scenes]

    def train(start: jo.Result, stimulus: jo.Stimulus, steps: int) -> tuple[jo.Result, list[Any]]:
        result, records = start, []
        for _ in range(steps // RECORD_INTERVAL):
            result = jo.run(model, stimulus, steps=RECORD_INTERVAL, resume=result)
            records.append(measure_state(result.state))
        return result, records

    def measure_state(state: Any) -> tuple[jax.Array, jax.Array]:
        return measure_tuning(model, state, 1.0).z, abs(measure_afferents(model, state)).mean()

    discs = jo.stimuli.NoisyDiscs(side)
    untrained = jo.run(model, discs, steps=0, key=settings.key)
    young, prenatal = train(untrained, discs, EYE_OPENING_STEP)
    prenatal.insert(0, measure_state(untrained.state))
    adult, normal = train(young, jo.stimuli.RotatedPatches.of(scenes, side), settings.patches)
    _, goggles = train(young, jo.stimuli.ImagePatches.of(blurred, side), settings.patches)
    curves = [
        [measure_tuning(probed, adult.state, percent / 100).curves for percent in PERCENTS]
        for probed in (model, jo.replace(model, NO_GAIN_CONTROL))
    ]
    maps = [[z for z, _ in prenatal + postnatal] for postnatal in (normal, goggles)]
    return xr.Dataset(
        {
            "z": (("rearing", "step", "row", "column"), np.array(maps)),
            "afferent": ("step", [float(selectivity) for _, selectivity in prenatal + normal]),
            "curves": (("lgn", "contrast", "row", "column", "angle"), np.array(curves)),
        },
        {
            "rearing": ["normal", "goggles"],
            "lgn": ["gain control", "no gain control"],
            "step": RECORD_INTERVAL * np.arange(len(prenatal + normal)),
            "contrast": list(PERCENTS),
            "angle": np.linspace(0, 180, ORIENTATION_COUNT, endpoint=False),
        },
    )


def compute_development(data: xr.Dataset) -> tuple[np.ndarray, np.ndarray]:
    """Return the similarity to the map at step 10,000, and the selectivity, up to that step."""
    maps = data.z.sel(rearing="normal", step=slice(10_000)).data
    return np.array([measures.map_similarity(z, maps[-1]) for z in maps]), abs(maps).mean((1, 2))


def compute_vertical_fraction(z: Any) -> float:
    """Return the fraction of the selective cells that prefer an angle within 15° of vertical."""
    z = np.asarray(z)
    return float(np.mean(abs(np.angle(-z[z != 0])) < np.pi / 6))


def compute_tuning_widths(data: xr.Dataset) -> xr.DataArray:
    """Return each curve's area over its peak, in degrees; NaN for a silent cell."""
    peaks = data.curves.max("angle")
    return 180 * data.curves.mean("angle") / peaks.where(peaks > 0)


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    similarity, selectivity = compute_development(data)
    opening = EYE_OPENING_STEP // RECORD_INTERVAL
    normal, goggles = data.z[:, -1].data
    afferent_ratio = data.afferent.sel(step=10_000) / data.afferent.sel(step=EYE_OPENING_STEP)
    widths = compute_tuning_widths(data).sel(lgn="gain control")
    ratios = (widths / widths.sel(contrast=100)).median(("row", "column"))
    return [
        Claim(
            "similarity of neighbours' preferences",
            SOURCE,
            None,
            compute_smoothness(normal),
            low=1 - 16 / settings.density,
        ),
        Claim(
            "similarity of the maps at steps 6,000 and 10,000",
            SOURCE,
            None,
            similarity[opening],
            low=0.3,
        ),
        Claim.near(
            "control: the same for the transposed map",
            SOURCE,
            0,
            measures.map_similarity(data.z[0, opening].T, data.z.sel(step=10_000)[0]),
            0.15,
        ),
        Claim(
            "least rise of that similarity in 2,000 steps",
            SOURCE,
            None,
            np.diff(similarity).min(),
            low=0,
        ),
        Claim(
            "afferent selectivity at step 10,000 over that at 6,000",
            SOURCE,
            None,
            afferent_ratio,
            low=1,
        ),
        Claim(
            "the same for settled responses",
            SOURCE,
            None,
            selectivity[-1] / selectivity[opening],
            low=1,
            is_reproducible=False,
        ),
        Claim(
            "goggles: cells within 15° of vertical",
            SOURCE,
            None,
            compute_vertical_fraction(goggles),
            low=0.3,
        ),
        Claim.near(
            "control: the same without goggles",
            SOURCE,
            1 / 6,
            compute_vertical_fraction(normal),
            0.07,
        ),
        Claim.near(
            "tuning width at 20% over that at 100%", SOURCE, 1, ratios.sel(contrast=20), 0.2
        ),
        Claim(
            "control: the same at 5%, near the threshold",
            SOURCE,
            None,
            ratios.sel(contrast=5),
            high=0.8,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abcd;efgh", (13, 6))
    last_step = int(data.step[-1])
    panels = {
        "a": ("Discs", "normal", EYE_OPENING_STEP),
        "b": ("Photographs", "normal", 10_000),
        "c": ("Photographs", "normal", last_step),
        "d": ("Goggles", "goggles", last_step),
    }
    for panel, (title, rearing, step) in panels.items():
        z = data.z.sel(rearing=rearing, step=step)
        jo.plots.plot_orientation_map(axes[panel], z).set_title(f"{title}, step {step:,}")
    jo.plots.plot_orientation_key(axes["d"])
    for values, label in zip(
        compute_development(data), ("similarity", "settled selectivity"), strict=True
    ):
        axes["e"].plot(data.step[: len(values)], values, "o-", label=label)
    axes["e"].plot(data.step, 10 * data.afferent, "o-", label="10 × afferent selectivity")
    axes["e"].axvline(EYE_OPENING_STEP, color="grey", linestyle=":")
    axes["e"].set(xlabel="step", ylim=(0, 1.45), yticks=np.arange(0, 1.1, 0.2))
    for z in data.z[:, -1]:
        angles, bins = np.degrees(np.angle(z.data[z.data != 0])) / 2 % 180, range(0, 181, 15)
        axes["f"].hist(angles, bins, histtype="step", linewidth=1.5, label=z.rearing.item())
    axes["f"].set(xlabel="preference (°)", ylabel="cells", xticks=range(0, 181, 45))
    curves = data.curves[0].data.reshape(len(PERCENTS), -1, len(data.angle))
    middle = len(data.angle) // 2
    aligned = (np.arange(len(data.angle)) + curves[-1].argmax(-1)[:, None] - middle) % len(
        data.angle
    )
    for percent, cells in zip(PERCENTS, curves, strict=True):
        mean_curve = np.take_along_axis(cells, aligned, -1).mean(0)
        axes["g"].plot(data.angle - 90, mean_curve, label=f"{percent}%")
    axes["g"].set(xlabel="angle from preference (°)", ylabel="mean response")
    for widths in compute_tuning_widths(data).median(("row", "column")):
        axes["h"].plot(data.contrast, widths, "o-", label=widths.lgn.item())
    axes["h"].set(xlabel="contrast (%)", ylabel="median tuning width (°)", ylim=(0, None))
    for panel in "efgh":
        axes[panel].legend()
    return figure


if __name__ == "__main__":
    main()
