"""Tests of which models are compatible with a map.

Each setting of each model gives a null distribution of statistics, from simulations imaged like the
map. The setting is compatible unless Hotelling's test rejects it at 5%.

Uneven illumination or staining multiplies a map by an unknown positive gain. The statistics are
therefore taken at unit magnitude, except for the spread of tuning strength. A gain raises that
spread, so only a value below a model's counts against the model.
"""

import dataclasses
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import ndimage
from tqdm.auto import tqdm

from jaxorg.cortex import figures
from jaxorg.cortex.contestants import CONTESTANTS, Contestant, Population
from jaxorg.cortex.null_distributions import (
    run_hotelling_test,
    sample_model_statistics,
    sample_random_field_statistics,
)
from jaxorg.cortex.reading import ImagedMap, read_map, threshold_blurred_levels
from jaxorg.cortex.species import compare_with_species
from jaxorg.cortex.view import View
from jaxorg.errors import InputError, suggest_alternatives
from jaxorg.measures.window import Window
from jaxorg.validation import MAX_SEED, make_seed_range, validate_integer

RANDOM = "random-field"
LEVEL, EXCLUSION_LEVEL = 0.05, 0.01
"""A compatible setting has p above the first; a model is excluded if no p exceeds the second."""


@dataclasses.dataclass(frozen=True)
class Comparison:
    """The result of `compare`.

    Attributes:
        settings: For each model and value of its parameter: `p`, `p_without_density`, the
            `log_likelihood`, and the range of its interaction's width in µm that fits the spacing.
        observed: The map's statistics.
        simulated: The statistics of every simulated field, with its row of `settings` in `setting`.
        notes: Messages on how the map was read and cropped.
    """

    settings: pd.DataFrame
    observed: dict[str, float]
    simulated: pd.DataFrame
    notes: tuple[str, ...]

    @property
    def survivors(self) -> list[str]:
        """The models not ruled out. Pinwheel density alone rules out none."""
        selected: Any = self.settings[
            np.fmax(self.settings["p"], self.settings["p_without_density"]) > EXCLUSION_LEVEL
        ]
        return list(dict.fromkeys(selected["model"]))

    @property
    def verdict(self) -> str:
        """A sentence that summarises `survivors`."""
        if len(self.survivors) == 1:
            return f"The map rules out each of these models except {self.survivors[0]}."
        if self.survivors:
            return f"The map cannot tell these apart: {', '.join(self.survivors)}."
        return "The map rules out all of these models."

    @property
    def species(self) -> dict[str, dict[str, float]]:
        """The compared pinwheel density beside each species' published ones, if there is one."""
        return compare_with_species(self.observed["density"]) if "density" in self.observed else {}

    def ranges(self) -> dict[str, Any]:
        """Return each model's compatible values and interaction widths, or None if it has none."""
        ranges = {}
        for model, rows in self.settings.groupby("model", sort=False):
            selected: Any = rows[rows["p"] > LEVEL]
            ranges[model] = {} if len(selected) else None
            if len(selected) and model != RANDOM:
                ranges[model] = {
                    selected["parameter"].iloc[0]: selected["value"].tolist(),
                    "width_um": [
                        float(selected["width_low_um"].min()),
                        float(selected["width_high_um"].max()),
                    ],
                }
        return ranges

    def figure(self) -> Figure:
        """Plot each setting's null distributions and p-value."""
        figure = figures.plot_null_distributions(
            self.settings, self.simulated, self.observed, LEVEL
        )
        figure.suptitle(
            f"{self.verdict}\nBars hold 95% of the simulations; the black line is the map.",
            fontsize=10,
        )
        return figure


def compare(
    source: Any,
    um_per_pixel: float,
    models: Iterable[str | Contestant | Population] | None = None,
    *,
    seeds: int = 16,
    seed: int = 0,
    even_illumination: bool = False,
    progress: bool | None = None,
) -> Comparison:
    """Test a map against simulations of models, and against a random field with its spectrum.

    Args:
        source: A complex map, a file, or an `ImagedMap` from `read_map`.
        um_per_pixel: The side of a pixel, in µm.
        models: Names in `CONTESTANTS`, your own `Contestant`s, or their precomputed populations. By
            default, all that produce this kind of map and are not slow.
        seeds: The number of simulations for each setting, from 8 to 1000.
        seed: The random seed, from 0 to 2³² − 1.
        even_illumination: Whether the imaging is known to preserve tuning strength. The test then
            has more power, but uneven illumination or staining can rule out the true model.
        progress: Whether to show a progress bar; by default only on a terminal.

    Returns:
        The test of each setting, with the observed and simulated statistics.

    Raises:
        InputError: If the map cannot be read or has no column spacing, or an argument is invalid.
    """
    imaged = threshold_blurred_levels(read_map(source))
    rng = np.random.default_rng(validate_integer("seed", seed, 0, MAX_SEED))
    candidates = _select_candidates(models, imaged.is_orientation)
    contestants = [e.contestant if isinstance(e, Population) else e for e in candidates]
    view, notes = _crop_view(
        imaged, um_per_pixel, min((c.spacings for c in contestants), default=12)
    )
    view = view if even_illumination else view.remove_gain()
    observed = {
        name: value for name, value in view.compute_test_statistics().items() if np.isfinite(value)
    }
    seeds = validate_integer("seeds", seeds, low=8, high=1000)
    rows: list[dict[str, Any]] = [{"model": RANDOM}]
    simulated, independent_counts = [sample_random_field_statistics(view, rng)], [np.inf]

    total = sum(len(contestant.values) for contestant in contestants)
    is_disabled = None if progress is None else not progress
    with tqdm(total=total, unit="setting", disable=is_disabled, leave=False) as bar:
        for candidate, contestant in zip(candidates, contestants, strict=True):
            for value, maps in _iterate_simulations(candidate, make_seed_range(seed, seeds)):
                null_samples, stride = sample_model_statistics(view, maps, contestant.wraps, rng)
                # The spacing is proportional to the model's width, which therefore needs no grid.
                ratios = observed["spacing"] / np.nanquantile(
                    null_samples["spacing"], [0.975, 0.025]
                )
                low, high = contestant.width * view.um_per_pixel / stride * ratios
                row = {"model": contestant.name, "parameter": contestant.parameter, "value": value}
                rows.append(row | {"width_low_um": low, "width_high_um": high})
                simulated.append(null_samples)
                crops_per_map = np.size(maps[0]) / (view.window.mask.sum() * stride**2)
                independent_counts.append(len(maps) * max(crops_per_map, 1))
                bar.update()

    shape_statistics = {name: value for name, value in observed.items() if name != "spacing"}
    without_density = {name: value for name, value in shape_statistics.items() if name != "density"}
    one_sided = None if view.raw_field is None else "strength_spread"
    for row, null_samples, count in zip(rows, simulated, independent_counts, strict=True):
        test = partial(
            run_hotelling_test, null_samples, one_sided=one_sided, independent_count=count
        )
        row |= test(shape_statistics) | {"p_without_density": test(without_density)["p"]}
    indexed = [null_samples.assign(setting=index) for index, null_samples in enumerate(simulated)]
    views = pd.concat(indexed, ignore_index=True)
    return Comparison(pd.DataFrame(rows), observed, views, (*imaged.notes, *notes))


def _iterate_simulations(
    candidate: Contestant | Population, seeds: range
) -> Iterator[tuple[float, np.ndarray]]:
    if isinstance(candidate, Population):
        return zip(candidate.contestant.values, candidate.maps, strict=True)
    return ((value, candidate.grow(value, seeds)) for value in candidate.values)


def _select_candidates(models: Any, is_orientation: bool) -> list[Any]:
    applicable = {n: c for n, c in CONTESTANTS.items() if c.is_orientation == is_orientation}
    if models is None:
        return [contestant for contestant in applicable.values() if not contestant.slow]
    models = [m for m in ([models] if isinstance(models, str) else models) if m != RANDOM]
    for name in models:
        if isinstance(name, str) and name not in applicable:
            raise InputError(
                f"No model {name!r} makes this kind of map. "
                f"{suggest_alternatives(name, applicable)}"
            )
    return [applicable[m] if isinstance(m, str) else m for m in models]


def _crop_view(imaged: ImagedMap, um_per_pixel: float, spacings: float) -> tuple[View, list[str]]:
    """Return a view no wider than the simulations, which would otherwise repeat within it."""
    view = View.from_map(imaged, um_per_pixel)
    side = int(spacings * view.compute_statistics()["spacing"] * view.binning)
    if max(view.field.shape) * view.binning <= side:
        return view, []
    coverage = ndimage.uniform_filter(
        np.isfinite(imaged.field).astype(float), side, mode="constant"
    )
    best = np.argwhere(coverage > coverage.max() - 1e-6)
    corners = np.maximum(best[np.linspace(0, len(best) - 1, 25).astype(int)] - side // 2, 0)
    crops = [imaged.field[top : top + side, left : left + side] for top, left in corners]
    # Select the most typical crop, since the centre may contain a blind spot or a blood vessel.
    low, high = view.low_pass * view.binning, view.high_pass * view.binning
    statistics = pd.DataFrame(
        [Window(np.isfinite(crop)).compute_statistics(crop, low, high) for crop in crops]
    )
    typical_index = int(np.argmin(abs(statistics.rank(pct=True).fillna(2) - 0.5).sum(axis=1)))
    top, left = corners[typical_index]
    note = (
        f"Only {side}×{side} pixels from row {top}, column {left} are compared: "
        f"the simulations are {spacings:g} spacings wide."
    )
    return View.from_map(ImagedMap(crops[typical_index]), um_per_pixel), [note]
