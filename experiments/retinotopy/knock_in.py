"""The Isl2-EphA3 knock-in: which gradient-reading models give the double map, and its collapse.

Every other ganglion cell carries extra EphA. With two alleles the mouse has two maps throughout;
with one, they merge in the temporal quarter of the retina (Brown et al. 2000; Reber, Burrola &
Lemke 2004). No parameter is fitted. Points are means over seeds.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import jaxorg as jo
from jaxorg.io.injections import read_injections

from .._runner import BaseSettings, Claim, Source, main
from ._animals import compute_terminal_positions, develop_population
from .surgeries import MODELS

ACTIVITY_MODEL = "Whitelaw & Cowan"
GRADIENT_MODELS = {
    name: MODELS[name] for name in ("Sperry", "arrow", "branch-arrow", "Fraser", ACTIVITY_MODEL)
}
GRADIENT_MODELS["… cells fire alone"] = (
    jo.replace(MODELS[ACTIVITY_MODEL][0], {"spot": 0}),
    MODELS[ACTIVITY_MODEL][1],
)
GENOTYPES = {"wild type": (0, "wt"), "one allele": (0.93, "ki.+"), "two alleles": (1.86, "ki.ki")}
RETINA = (np.arange(40) + 0.5) / 40
MIN_SEPARATION, MAX_MERGED_SEPARATION = 0.1, 0.05
"""Thresholds for a double and a single map, as fractions of the tectum."""


@dataclass(frozen=True)
class Settings(BaseSettings):
    seeds: int = 10
    data: Path | None = None
    """A directory with wt.csv, ki.+.csv and ki.ki.csv: measured tracer injections to overlay."""


QUICK = {"seeds": 2}


def simulate(settings: Settings) -> xr.Dataset:
    injection_data = {}
    for _, name in GENOTYPES.values() if settings.data else ():
        injections = read_injections(Path(str(settings.data)) / f"{name}.csv")
        injection_data[name] = ((f"{name} injection", "retina and two ends"), injections)
    seeds = settings.seed_range(settings.seeds)
    caudal = [
        [
            1
            - compute_terminal_positions(
                develop_population(model, model.anatomy.knock_in(extra), steps, seeds)
            )
            for extra, _ in GENOTYPES.values()
        ]
        for model, steps in GRADIENT_MODELS.values()
    ]
    return xr.Dataset(
        {"caudal": (("model", "genotype", "seed", "fibre"), np.array(caudal))} | injection_data,
        {"model": list(GRADIENT_MODELS), "genotype": list(GENOTYPES)},
    )


def interpolate_maps(
    data: xr.Dataset, model: str, genotype: str, retinal_positions: np.ndarray
) -> np.ndarray:
    """Return the terminals of Isl2+ and Isl2− fibres from `retinal_positions`."""
    mean = data.caudal.sel(model=model, genotype=genotype).mean("seed").to_numpy()
    return np.array(
        [np.interp(retinal_positions, RETINA[offset::2], mean[offset::2]) for offset in (1, 0)]
    )


def compute_map_separation(
    data: xr.Dataset, model: str, genotype: str, start: float, end: float
) -> float:
    return float(
        np.diff(interpolate_maps(data, model, genotype, np.linspace(start, end)), axis=0).mean()
    )


def classify_map(data: xr.Dataset, model: str, genotype: str) -> str:
    nasal, temporal = (
        compute_map_separation(data, model, genotype, 0, 0.5),
        compute_map_separation(data, model, genotype, 0.8, 1),
    )
    if nasal <= MIN_SEPARATION:
        return "single map"
    if abs(temporal) < MAX_MERGED_SEPARATION:
        return "double, collapses"
    return "double map" if temporal > MIN_SEPARATION else "double, narrows"


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    source = "Brown et al. 2000"
    claim_list = [
        Claim(
            f"{m}: gap in the nasal half, two alleles",
            Source.qualitative(source),
            None,
            g,
            low=MIN_SEPARATION,
        )
        for m in GRADIENT_MODELS
        if m != ACTIVITY_MODEL
        for g in [compute_map_separation(data, m, "two alleles", 0, 0.5)]
    ]
    wild_type_separation = max(
        abs(compute_map_separation(data, model, "wild type", 0, 1)) for model in GRADIENT_MODELS
    )
    activity_separation = abs(compute_map_separation(data, ACTIVITY_MODEL, "two alleles", 0, 0.5))
    claim_list.append(
        Claim(
            f"{ACTIVITY_MODEL}: shared activity leaves one map",
            Source.regression("unlike the mouse"),
            None,
            activity_separation,
            high=MAX_MERGED_SEPARATION,
        )
    )
    return [
        *claim_list,
        Claim(
            "control: largest gap in the wild type",
            Source.derived("symmetry"),
            0,
            wild_type_separation,
            high=MAX_MERGED_SEPARATION,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    layout = [[f"{model}/{genotype}" for model in GRADIENT_MODELS] for genotype in GENOTYPES]
    figure, axes = jo.plots.create_figure(layout, (14, 7.8), sharex=True, sharey=True)
    for row, (genotype, (_, name)) in zip(layout, GENOTYPES.items(), strict=True):
        for cell, model in zip(row, GRADIENT_MODELS, strict=True):
            panel, title = axes[cell], f"{model}\n{classify_map(data, model, genotype)}"
            mean = data.caudal.sel(model=model, genotype=genotype).mean("seed")
            for offset, label in enumerate(["Isl2−", "Isl2+"]):
                jo.plots.plot_measurements(panel, RETINA[offset::2], mean[offset::2], label=label)
            if name in data:
                retina, *tectum = data[name].to_numpy().T
                panel.plot(np.tile(retina, 2), np.ravel(tectum), "kx", label="mouse", zorder=4)
                error = interpolate_maps(data, model, genotype, retina) - tectum
                title += f"; error {np.sqrt(np.mean(error**2)):.0%}"
            panel.set(title=title, xlim=(0, 1), xticks=[0, 0.5, 1], ylim=(-0.03, 1.03))
        axes[row[0]].set_ylabel(genotype)
    axes[layout[0][0]].legend()
    figure.supxlabel("retina, nasal to temporal")
    figure.supylabel("colliculus, rostral to caudal")
    return figure


if __name__ == "__main__":
    main()
