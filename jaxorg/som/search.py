"""Many maps of one table, over settings and seeds."""

import itertools
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from jaxorg.backend import DeviceLike
from jaxorg.engine import sweep
from jaxorg.errors import InputError, suggest_alternatives
from jaxorg.measures.maps import are_separated
from jaxorg.som.assignment import average_rows
from jaxorg.som.learning_curve import (
    MAX_POINTS,
    MAX_SNAPSHOT_SIZE,
    ErrorSample,
    LearningCurve,
    get_weights,
)
from jaxorg.som.rows import ChunkedRows
from jaxorg.som.state import FittedState, Progress
from jaxorg.som.training import build_state, label_units, train_new_map
from jaxorg.som.training_config import TrainingConfig, build_training_config
from jaxorg.som.training_data import TrainingData

SEARCHABLE = "shape method epochs radius rate kernel lattice topology init".split()  # noqa: SIM905


def list_combinations(over: Mapping[str, Any]) -> list[dict[str, Any]]:
    for name, values in over.items():
        if name not in SEARCHABLE:
            raise InputError(
                f"{name!r} cannot be searched. {suggest_alternatives(name, SEARCHABLE)}"
            )
        if isinstance(values, str) or not isinstance(values, Collection) or not len(values):
            raise InputError(f"over[{name!r}] must be a list of values.")
    return [dict(zip(over, values, strict=True)) for values in itertools.product(*over.values())]


def select_best_map(
    settings: dict[str, Any],
    combinations: list[dict[str, Any]],
    data: TrainingData,
    seeds: range,
    device: DeviceLike,
) -> tuple[FittedState, pd.DataFrame]:
    """Return the state of the map with the lowest loss, and a table of all runs."""
    if settings["init"] is None and len(seeds) > 1:
        settings = settings | {"init": "sample"}
    configs = [build_training_config(settings | c, data.rows, data.weights) for c in combinations]
    summaries, best_state, best_loss, best_index = [], None, np.inf, 0
    for combination, config in zip(combinations, configs, strict=True):
        for state in _train_maps(settings | combination, config, data, seeds, device):
            units, distances = state.assign_rows(data.rows, count=2)
            error, disorder = (
                average_rows(values, units[:, 0] >= 0, data.weights)
                for values in (distances, are_separated(state.sheet, units))
            )
            if best_state is None or error * (1 + disorder) < best_loss:
                best_state, best_loss, best_index = state, error * (1 + disorder), len(summaries)
            errors = {"quantization_error": error, "topographic_error": disorder}
            summaries.append(combination | {"seed": state.progress.seed} | errors)
    assert best_state is not None
    best_state.settings = best_state.settings | {"random_state": best_state.progress.seed}
    return best_state, pd.DataFrame(summaries).assign(best=np.arange(len(summaries)) == best_index)


def _train_maps(
    settings: dict[str, Any],
    config: TrainingConfig,
    data: TrainingData,
    seeds: range,
    device: DeviceLike,
) -> Iterator[FittedState]:
    """Yield a map for each seed, or for the first if the seed has no effect."""
    seeds = seeds if config.is_random else seeds[:1]
    if isinstance(data.rows, ChunkedRows) or not config.epochs:
        yield from (train_new_map(settings, data, seed)[0] for seed in seeds)
        return
    size = len(seeds) * config.model.sheet.units * data.rows.shape[1]
    max_points = max(1, min(MAX_POINTS, MAX_SNAPSHOT_SIZE // size))
    point_count = max(n for n in range(1, max_points + 1) if config.epochs % n == 0)
    steps = config.count_steps(len(data.rows))
    maps = sweep(
        config.model,
        config.build_stimulus(data),
        steps=steps,
        state=config.scale_initial_weights(data.scaler),
        seeds=seeds,
        record={"weights": get_weights},
        every=steps // point_count,
        device=device,
    )
    epochs = np.arange(1, point_count + 1) * (config.epochs // point_count)
    sample = ErrorSample.draw(data, config.model.metric)
    for seed, snapshots in zip(seeds, maps["weights"].to_numpy(), strict=True):
        progress = Progress(seed, steps, steps, config.epochs)
        curve = LearningCurve().extend(epochs, snapshots.copy(), sample)
        yield label_units(
            *build_state(settings, config, snapshots[-1], progress, curve, data), data
        )
