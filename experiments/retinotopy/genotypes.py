"""Koulakov's and Gierer's models on five mouse genotypes (Hjorth et al. 2015).

With one Isl2-EphA3 allele, tracer injections show a double map that collapses between 71% and 76%
of the nasotemporal axis. Only Koulakov's model merges the two maps, and only with its activity
term. One noisy bin can set a collapse point, so the claims also test the distance between the maps
in the retina's fourth quintile. No parameter is fitted. Pictures show the first seed, and numbers
are means over seeds, or for collapse points medians. A knock-in's lattice is that of its
Isl2-negative cells.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

import jaxorg as jo
from jaxorg.io.injections import read_injections
from jaxorg.measures.projections import find_strongest_targets
from jaxorg.models import GENOTYPES, Gierer, Koulakov, MouseAnatomy

from .._runner import BaseSettings, Claim, Source, main
from .knock_in import MAX_MERGED_SEPARATION, MIN_SEPARATION

WILD_TYPE, ONE_ALLELE, TWO_ALLELES, NO_EPHRIN, NO_MATH5 = GENOTYPES
MODELS, CONTROL = ("Koulakov", "Gierer"), "control"
CONTROL_TITLES = {"Koulakov": "ki/+ without activity", "Gierer": "ki/+ without decay"}
INJECTION_FILES = {WILD_TYPE: "wt", ONE_ALLELE: "ki.+", TWO_ALLELES: "ki.ki"}
TRACER_BRACKET = (0.71, 0.76)
"""The last double and first single injection in ki/+ mice: Lemke lab, in Hjorth et al. 2015."""
MAX_EDGE_COUNT = 300


@dataclass(frozen=True)
class Settings(BaseSettings):
    seeds: int = 3
    cell_count: int = 2000
    epochs: int = 10_000
    """A multiple of 1,000. An epoch of Koulakov's model has `cell_count` iterations."""
    skip_math5: bool = False
    """Omit the genotype whose smaller retina needs its own compilation."""
    data: Path | None = None
    """A directory with wt.csv, ki.+.csv and ki.ki.csv: measured tracer injections to overlay."""


QUICK = {"seeds": 1, "cell_count": 200, "epochs": 1000, "skip_math5": True}


def _build_model(name: str, condition: str, settings: Settings) -> tuple[Any, int]:
    """Return the model and its number of steps."""
    is_control = condition == CONTROL
    mouse = MouseAnatomy.from_genotype(ONE_ALLELE if is_control else condition, settings.cell_count)
    if name == "Gierer":
        return Gierer(mouse, decay_rate=0) if is_control else Gierer(mouse), settings.epochs
    model = Koulakov(mouse, iteration_count=1000 * settings.cell_count)
    steps = settings.epochs // 1000
    return jo.replace(model, {"activity_strength": 0}) if is_control else model, steps


def _pad_rows(values: np.ndarray, row_count: int) -> np.ndarray:
    padded = np.full((row_count, *values.shape[1:]), np.nan)
    padded[: len(values)] = values
    return padded


def _measure_run(model: Any, steps: int, seed: int) -> xr.Dataset:
    state = jo.run(model, steps=steps, key=seed).state
    weights, is_isl2 = np.asarray(model.count_synapses(state)), np.asarray(state.is_isl2)
    retina, colliculus = model.anatomy.retina.positions, model.anatomy.colliculus.positions
    totals, quintiles = weights.sum(1), (5 * retina[:, 0]).astype(int)

    def compute_mean_target(is_selected: np.ndarray) -> float:
        return np.average(colliculus[:, 0], weights=weights[is_selected].sum(0))

    separations = [
        compute_mean_target(is_in & ~is_isl2) - compute_mean_target(is_in & is_isl2)
        for is_in in quintiles == np.arange(5)[:, None]
    ]
    is_measured = ~is_isl2 | (model.anatomy.extra_epha == 0)
    lattice = jo.measures.measure_lattice_order(
        weights[is_measured], retina[is_measured], colliculus
    )
    points = np.stack([retina[:, 0], colliculus[find_strongest_targets(weights), 0], is_isl2], 1)[
        totals > 0
    ]
    segments = lattice.target_nodes[lattice.edges]
    return xr.Dataset(
        {
            "collapse": jo.measures.find_collapse_point(weights, retina[:, 0], colliculus[:, 0]),
            "separation": ("quintile", separations),
            "synapses_per_axon": totals.mean(),
            "mean_target": compute_mean_target(totals > 0),
            "node_fraction": lattice.node_fraction,
            "edge_fraction": lattice.edge_fraction,
            "polarity": ("axis", lattice.polarity),
            "points": (("axon", "column"), _pad_rows(points, len(colliculus))),
            "segments": (("edge", "end", "axis"), _pad_rows(segments, MAX_EDGE_COUNT)),
            "is_retained": ("edge", _pad_rows(lattice.is_retained, MAX_EDGE_COUNT)),
        }
    )


def simulate(settings: Settings) -> xr.Dataset:
    if settings.epochs % 1000 or settings.cell_count < (200 if settings.skip_math5 else 1000):
        raise jo.InputError(
            f"--epochs is {settings.epochs} and --cell-count {settings.cell_count}; they must be "
            "a multiple of 1000, and at least 1000 (200 with --skip-math5)."
        )
    injections = {
        name: (
            (f"{name} injection", "retina and two ends"),
            read_injections(Path(str(settings.data)) / f"{name}.csv"),
        )
        for name in (INJECTION_FILES.values() if settings.data else ())
    }
    conditions = [g for g in [*GENOTYPES, CONTROL] if not (g == NO_MATH5 and settings.skip_math5)]
    seeds = settings.seed_range(settings.seeds)
    runs: Any = [
        [[_measure_run(*_build_model(m, c, settings), seed) for seed in seeds] for c in conditions]
        for m in MODELS
    ]
    data: Any = xr.combine_nested(runs, ["model", "condition", "seed"], data_vars="all")
    return data.assign_coords(model=list(MODELS), condition=conditions).assign(injections)


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    means, symmetry = data.mean("seed"), Source.derived("symmetry")
    paper, mice = map(Source.qualitative, ("Hjorth et al. 2015", "Brown et al. 2000"))

    def get_mean(name: str, model: str, condition: str) -> Any:
        return means[name].sel(model=model, condition=condition).to_numpy()

    claim_list = [
        Claim.relative(
            "Koulakov: synapses per axon, wild type",
            Source.regression("a sequential implementation"),
            25,
            get_mean("synapses_per_axon", "Koulakov", WILD_TYPE),
            0.1,
        )
    ]
    for model in MODELS:
        polarity = get_mean("polarity", model, WILD_TYPE).max()
        gap = abs(get_mean("separation", model, WILD_TYPE).mean())
        claim_list += [
            Claim(f"{model}: weaker polarity, wild type", paper, -1, polarity, high=-0.5),
            Claim(
                f"control: {model}'s gap, wild type", symmetry, 0, gap, high=MAX_MERGED_SEPARATION
            ),
        ]
    double_maps = [
        ("ki/ki", "Koulakov", TWO_ALLELES, mice),
        ("ki/ki", "Gierer", TWO_ALLELES, mice),
        ("ki/+", "Gierer", ONE_ALLELE, paper),
        (CONTROL_TITLES["Koulakov"], "Koulakov", CONTROL, paper),
    ]
    claim_list += [
        Claim(
            f"{'control: ' * (condition == CONTROL)}{model}: gap in the fourth quintile, {label}",
            source,
            None,
            get_mean("separation", model, condition)[3],
            low=MIN_SEPARATION,
        )
        for label, model, condition, source in double_maps
    ]
    # Sparser mosaics and shorter runs have coarser maps, to which the paper's values do not apply.
    if settings.cell_count < Settings.cell_count or settings.epochs < Settings.epochs:
        return claim_list
    gap = get_mean("separation", "Koulakov", ONE_ALLELE)[3]
    collapse = data.collapse.sel(model="Koulakov", condition=ONE_ALLELE).median()
    claim_list += [
        Claim(
            "Koulakov: gap in the fourth quintile, ki/+", mice, 0, gap, high=MAX_MERGED_SEPARATION
        ),
        Claim.near(
            "Koulakov: collapse point, ki/+", "Hjorth et al. 2015, recalled", 0.7, collapse, 0.09
        ),
        Claim(
            "Koulakov: the same is in the mice's range",
            Source.published("tracer injections, Lemke lab"),
            None,
            collapse,
            *TRACER_BRACKET,
            is_reproducible=False,
        ),
    ]
    for model in MODELS:
        nodes = get_mean("node_fraction", model, WILD_TYPE)
        polarity = abs(get_mean("polarity", model, NO_EPHRIN)[0])
        claim_list += [
            Claim(f"{model}: lattice nodes retained, wild type", paper, None, nodes, low=0.9),
            Claim(f"{model}: ∣AP polarity∣ without ephrin-A", symmetry, 0, polarity, high=0.5),
        ]
        if not settings.skip_math5:
            position = get_mean("mean_target", model, NO_MATH5)
            statement = f"{model}: mean AP position without Math5"
            claim_list.append(Claim(statement, paper, None, position, high=0.4))
    return claim_list


def _draw_projection(axes: Axes, runs: xr.Dataset, condition: str, data: xr.Dataset) -> None:
    retina, colliculus, is_isl2 = runs.points[0].to_numpy().T
    for value, label in enumerate(["Isl2−", "Isl2+"]):
        axes.plot(*(x[is_isl2 == value] for x in (retina, colliculus)), ".", ms=2, label=label)
    if INJECTION_FILES.get(condition, "") in data:
        sites, *zones = data[INJECTION_FILES[condition]].to_numpy().T
        axes.plot(np.tile(sites, 2), np.ravel(zones), "kx", label="mouse")
    if condition in (ONE_ALLELE, CONTROL):
        axes.axvspan(*TRACER_BRACKET, color="0.85", label="collapse in mice")
    if condition in (ONE_ALLELE, TWO_ALLELES, CONTROL):
        collapse, gap = float(runs.collapse.median()), float(runs.separation[:, 3].mean())
        text = f"first single bin {collapse:.0%}" if np.isfinite(collapse) else "no single bin"
        axes.text(0.02, -0.12, f"{text}; gap {gap:.2f}", fontsize=8)
    axes.set(xlim=(0, 1), ylim=(-0.15, 1), xticks=[0, 1], yticks=[0, 1], xlabel="nasal to temporal")


def _draw_lattice(axes: Axes, runs: xr.Dataset) -> None:
    for value, colour in enumerate(["C3", "0.2"]):
        segments = runs.segments[0].to_numpy()[runs.is_retained[0] == value]
        axes.add_collection(LineCollection(list(segments), colors=colour, linewidths=0.6))
    nodes, edges = float(runs.node_fraction.mean()), float(runs.edge_fraction.mean())
    axes.set(xlim=(0, 1), ylim=(0, 0.74), aspect=1, xticks=[], yticks=[])
    axes.set(xlabel="anterior to posterior", title=f"nodes {nodes:.0%}, edges {edges:.0%}")


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    conditions = data.condition.to_numpy().tolist()
    rows = [f"{model} {kind}" for model in MODELS for kind in ("map", "lattice")]
    layout = [[f"{row} {condition}" for condition in conditions] for row in rows]
    figure, axes = jo.plots.create_figure(layout, (14, 9.6), height_ratios=[1.3, 1] * 2)
    for model in MODELS:
        for condition in conditions:
            runs = data.sel(model=model, condition=condition)
            panel = axes[f"{model} map {condition}"]
            _draw_projection(panel, runs, condition, data)
            panel.set_title(CONTROL_TITLES[model] if condition == CONTROL else condition)
            _draw_lattice(axes[f"{model} lattice {condition}"], runs)
        axes[f"{model} map {WILD_TYPE}"].set_ylabel(f"{model}\nanterior to posterior")
        axes[f"{model} lattice {WILD_TYPE}"].set_ylabel("lattice; removed\nedges in colour")
    handles = axes[f"Koulakov map {ONE_ALLELE}"].get_legend_handles_labels()
    figure.legend(*handles, loc="outside upper center", ncols=4, markerscale=2)
    return figure


if __name__ == "__main__":
    main()
