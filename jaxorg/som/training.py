"""From training data to a fitted state, through the engine."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from jaxorg.engine import run
from jaxorg.errors import InputError
from jaxorg.som import labels, streaming
from jaxorg.som.assignment import summarize_units
from jaxorg.som.learning_curve import (
    MAX_POINTS,
    MAX_SNAPSHOT_SIZE,
    ErrorSample,
    LearningCurve,
    get_weights,
)
from jaxorg.som.residuals import estimate_residuals
from jaxorg.som.rows import ChunkedRows, SparseRows, concatenate_columns
from jaxorg.som.state import FittedState, Progress
from jaxorg.som.training_config import TrainingConfig, build_training_config
from jaxorg.som.training_data import TrainingData


def train_new_map(
    settings: dict[str, Any], data: TrainingData, seed: int, epochs: int | None = None
) -> tuple[FittedState, np.ndarray]:
    """Return the state after `epochs`, by default all of the schedules, and each row's unit."""
    config = build_training_config(settings, data.rows, data.weights)
    progress = Progress(seed, 0, config.count_steps(len(data.rows)), config.epochs)
    epochs = config.epochs if epochs is None else epochs
    trained = run_epochs(config, data, progress, epochs, LearningCurve())
    state, winners = build_state(settings, config, *trained, data)
    return label_units(state, winners, data), winners


def run_epochs(
    config: TrainingConfig,
    data: TrainingData,
    progress: Progress,
    epochs: int,
    curve: LearningCurve,
) -> tuple[np.ndarray, Progress, LearningCurve]:
    """Return the scaled weights, the progress and the learning curve after further `epochs`."""
    sample, feature_count = ErrorSample.draw(data, config.model.metric), data.rows.shape[1]
    weights = config.scale_initial_weights(data.scaler)
    if (layer := data.target_layer) is not None:
        data = data._replace(rows=concatenate_columns(data.rows, layer))
        if weights is not None:
            weights = np.pad(weights, [(0, 0), (0, 0), (0, layer.shape[1])])
    if isinstance(data.rows, ChunkedRows) and not config.is_batch:
        if isinstance(data.rows, SparseRows):
            raise InputError("A large sparse matrix needs method='batch'.")
        data = data._replace(rows=data.rows[:])  # online training reads rows in random order
    train = _stream_stages if isinstance(data.rows, ChunkedRows) else _run_stages
    interval, epoch, last_point = max(1, -(-epochs // MAX_POINTS)), 0, 0
    for stage_weights, snapshots in train(config, data, weights, progress, epochs):
        weights, stage_epochs = stage_weights, epoch + 1 + np.arange(len(snapshots))
        is_point = (stage_epochs % interval == 0) | (stage_epochs == epochs)
        if is_point.any():
            snapshots = snapshots if is_point.all() else np.asarray(snapshots)[is_point]
            curve = curve.extend(stage_epochs[is_point] - last_point, snapshots, sample)
            last_point = stage_epochs[is_point][-1]
        epoch += len(stage_epochs)
    steps = epochs * config.count_epoch_steps(len(data.rows))
    progress = progress._replace(step=progress.step + steps)
    return np.asarray(weights)[..., :feature_count], progress, curve


def build_state(
    settings: dict[str, Any],
    config: TrainingConfig,
    scaled_weights: Any,
    progress: Progress,
    curve: LearningCurve,
    data: TrainingData,
) -> tuple[FittedState, np.ndarray]:
    """Return the state of a map with these weights, without labels, and each row's unit."""
    sheet, scaler, metric = config.model.sheet, data.scaler, settings["metric"]
    weights = scaler.inverse_transform(scaled_weights)
    if not np.isfinite(weights).all():
        column = data.schema.describe_feature(int(np.argwhere(~np.isfinite(weights))[0, -1]))
        raise InputError(
            f"Training overflowed: there are values too large for float32 in {column}."
        )
    prototypes = scaler.transform(weights.reshape(sheet.units, -1))
    assignment, sums = summarize_units(
        prototypes, data.rows, data.weights, metric, data.has_missing_values
    )
    hits = sums.hits.reshape(sheet.shape).copy()
    state = FittedState(settings, sheet, data.schema, scaler, weights, hits, sums, progress)
    state.residuals = estimate_residuals(prototypes, data, assignment, metric)
    state.learning_curve, state.fingerprints = curve, (data.fingerprint,)
    if data.weights is not None:
        own_weights = data.weights[: data.own_row_count]
        state.row_weight = float(own_weights @ own_weights / own_weights.sum())
    return state, assignment.units[: data.own_row_count, 0]


def label_units(state: FittedState, winners: np.ndarray, data: TrainingData) -> FittedState:
    """Set the labels and targets of a new `state` from those of the rows, and return it."""
    rows = labels.LabelledRows(winners, data.weights, *labels.split_labels(data.y))
    state.labels, state.targets = labels.summarize_labels(state.sheet.shape, rows)
    return state


def _run_stages(
    config: TrainingConfig, data: TrainingData, weights: Any, progress: Progress, epochs: int
) -> Iterator[tuple[Any, Any]]:
    """Yield the final weights and those of each epoch, for as many epochs as memory allows."""
    stimulus = config.build_stimulus(data)
    epoch_steps = config.count_epoch_steps(len(data.rows))
    max_epochs = max(1, MAX_SNAPSHOT_SIZE // (config.model.sheet.units * data.rows.shape[1]))
    max_epochs = min(max_epochs, config.max_stage_epochs)
    for epoch in range(0, max(epochs, 1), max_epochs):
        result = run(
            config.model,
            stimulus,
            steps=epoch_steps * min(max_epochs, epochs - epoch),
            key=progress.seed,
            state=weights,
            record={"weights": get_weights} if epochs else None,
            horizon=max(progress.horizon, 1),
            start_step=progress.step + epoch * epoch_steps,
            # Stopping after any epoch and continuing then rounds exactly as one run does.
            every=epoch_steps,
            align=not config.is_batch,
        )
        weights = result.state.weights
        yield weights, result.records.get("weights", ())


def _stream_stages(
    config: TrainingConfig, data: TrainingData, weights: Any, progress: Progress, epochs: int
) -> Iterator[tuple[Any, Any]]:
    if weights is None:
        weights = streaming.draw_initial_weights(config.model, data, progress.seed)
    yield weights, ()
    for snapshot in streaming.stream_epochs(config.model, data, weights, progress, epochs):
        yield snapshot, snapshot[None]
