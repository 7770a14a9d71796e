"""`partial_fit` on a fitted map: further epochs on the same rows, or the next chunk of a stream."""

import dataclasses
import math
from typing import Any

import numpy as np

from jaxorg.errors import InputError
from jaxorg.som import labels
from jaxorg.som.assignment import find_best_matching_units, summarize_units
from jaxorg.som.fingerprint import compute_format_2_fingerprint
from jaxorg.som.state import FittedState, Progress
from jaxorg.som.training import build_state, run_epochs
from jaxorg.som.training_config import build_training_config
from jaxorg.som.training_data import TrainingData


def continue_training(
    state: FittedState, settings: dict[str, Any], data: TrainingData, epochs: int | None
) -> FittedState:
    """Return the state after training on `data` and a summary of all other rows seen so far."""
    _reject_changed_space(state, settings)
    fixed = {"shape": state.sheet.shape, "epochs": state.progress.epochs, "init": state.weights}
    config = build_training_config(settings | fixed, data.rows, data.weights)
    is_last_chunk = data.fingerprint in state.fingerprints[-1:] or (
        state.format_2_fingerprint is not None
        and state.format_2_fingerprint == compute_format_2_fingerprint(data.rows)
    )
    other_rows = state.compute_centroids(), _count_other_hits(state, data, is_last_chunk)
    previous_rows = state.previous_rows if is_last_chunk else other_rows
    all_data = data if previous_rows is None else data.append_rows(*previous_rows)
    chunk_fraction = data.total_weight / all_data.total_weight

    is_annealing = state.is_stream and epochs is None and not is_last_chunk
    training_data = all_data if config.is_batch or is_annealing else data
    progress = state.progress
    if is_annealing:
        epoch_steps = config.count_epoch_steps(len(training_data.rows))
        progress, epochs = _rewind_schedules(progress, chunk_fraction, epoch_steps)
        config = dataclasses.replace(config, max_stage_epochs=1)
    weights, progress, curve = run_epochs(
        config, training_data, progress, epochs or 1, state.learning_curve
    )
    new_state, winners = build_state(settings, config, weights, progress, curve, all_data)
    unit_values = _update_unit_values(state, new_state, data, winners, other_rows)
    if not is_annealing:  # units keep their regions, so one without rows keeps its values
        unit_values = map(labels.merge_unit_values, unit_values, (state.labels, state.targets))
    new_state.labels, new_state.targets = unit_values
    residuals = new_state.residuals or state.residuals
    return dataclasses.replace(
        new_state,
        residuals=state.residuals.pool(residuals, chunk_fraction, state.metric)
        if state.residuals and residuals
        else residuals,
        fingerprints=(*(f for f in state.fingerprints if f != data.fingerprint), data.fingerprint),
        previous_rows=previous_rows,
        is_stream=state.is_stream,
        notes=state.notes,
    )


def _reject_changed_space(state: FittedState, settings: dict[str, Any]) -> None:
    for name in ("metric", "scaling"):
        if settings[name] != state.settings[name]:
            raise InputError(
                f"{name} is {settings[name]!r}, but the map was fitted with "
                f"{state.settings[name]!r}. partial_fit cannot change it; call fit."
            )
    new, old = (
        np.append(
            state.schema.expand_feature_weights(values["feature_weights"]),
            sorted(state.schema.find_column("categorical", label) for label in categorical),
        )
        for values in (settings, state.settings)
        for categorical in [() if values["categorical"] is None else values["categorical"]]
    )
    if not np.array_equal(new, old):
        raise InputError("partial_fit cannot change feature_weights or categorical; call fit.")


def _count_other_hits(state: FittedState, data: TrainingData, is_last_chunk: bool) -> np.ndarray:
    """Return each unit's hits without those of `data`, if the map has seen these rows."""
    hits = state.hits.ravel()
    if is_last_chunk and state.previous_rows is None:
        return np.zeros_like(hits)
    if not is_last_chunk and data.fingerprint not in state.fingerprints:
        return hits
    _, sums = summarize_units(
        state.prototypes, data.rows, data.weights, state.metric, data.has_missing_values
    )
    # The units have moved since the rows were counted, so only the total is exact.
    remainder = np.maximum(hits - sums.hits.ravel(), 0)
    return remainder * max(hits.sum() - sums.hits.sum(), 0) / (remainder.sum() or 1)


def _rewind_schedules(
    progress: Progress, chunk_fraction: float, epoch_steps: int
) -> tuple[Progress, int]:
    """Return the start and the epochs of the last √chunk_fraction of the schedules.

    A chunk with this fraction of the rows can occupy as much of the map, so its neighbourhood
    must start about √chunk_fraction as wide as the first one.
    """
    epochs = max(1, math.ceil(progress.horizon * chunk_fraction**0.5 / epoch_steps))
    horizon = max(progress.horizon, epochs * epoch_steps)
    return progress._replace(step=horizon - epochs * epoch_steps, horizon=horizon), epochs


def _update_unit_values(
    state: FittedState,
    new_state: FittedState,
    data: TrainingData,
    winners: np.ndarray,
    other_rows: tuple[np.ndarray, np.ndarray],
) -> Any:
    """Return the labels and targets of `data`'s rows and of the earlier units' other rows."""
    if data.y is None and state.labels is None and state.targets is None:
        return None, None
    centroids, hits = other_rows
    units = find_best_matching_units(new_state.prototypes, centroids, state.metric).units[:, 0]
    row_labels, row_targets = labels.split_labels(data.y)
    return labels.summarize_labels(
        state.sheet.shape,
        labels.LabelledRows(winners, data.weights, row_labels, row_targets),
        labels.LabelledRows(
            units,
            hits,
            None if state.labels is None else state.labels.ravel(),
            None if state.targets is None else state.targets.reshape(-1, *state.targets.shape[2:]),
        ),
    )
