"""Exact batch training on rows that are read in chunks, once for each epoch."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import sparse
from tqdm.auto import tqdm

from jaxorg.backend import jit_for_platform
from jaxorg.engine import resolve, run
from jaxorg.models import BatchKohonen
from jaxorg.models.competitive.initialisation import choose_sample_indices
from jaxorg.parts import Weights
from jaxorg.som import sparse_products
from jaxorg.som.assignment import assign_chunk
from jaxorg.som.chunk_map import map_chunks
from jaxorg.som.custom_metric import identify_metric
from jaxorg.som.state import Progress
from jaxorg.som.training_data import TrainingData
from jaxorg.stimuli import Dataset, Incomplete


def draw_initial_weights(model: BatchKohonen, data: TrainingData, seed: int) -> np.ndarray:
    """Return the weights that `model` would draw from the whole table, from the same sample."""
    indices = choose_sample_indices(len(data.rows), model.start_rows or len(data.rows))
    weights = None if data.weights is None else data.weights[indices]
    weights = weights if weights is None or weights.any() else np.ones_like(weights)
    stimulus = (Incomplete if data.has_missing_values else Dataset)(
        data.rows[indices], True, weights
    )
    return np.asarray(run(model, stimulus, steps=0, key=seed).state.weights)


def stream_epochs(
    model: BatchKohonen, data: TrainingData, weights: np.ndarray, progress: Progress, epochs: int
) -> Iterator[np.ndarray]:
    """Yield the weights after each epoch, and show a progress bar on a terminal."""
    row_count, dtype = len(data.rows), data.rows.dtype
    if data.weights is None:
        probabilities = np.broadcast_to(np.asarray(1 / row_count, dtype), row_count)
    else:
        probabilities = (data.weights / data.weights.sum()).astype(dtype)
    options: dict[str, Any] = {"unit": "row", "unit_scale": True, "leave": False, "disable": None}
    with tqdm(total=epochs * row_count, **options) as progress_bar:
        for epoch in range(epochs):
            progress_bar.set_description(f"Epoch {epoch + 1}/{epochs}")
            prototypes = weights.reshape(model.sheet.units, -1)
            totals = _sum_winner_rows(model, prototypes, data, probabilities, progress_bar.update)
            clock = np.array([progress.step + epoch, max(progress.horizon, 1)], np.int32)
            weights = np.asarray(_update_weights(model, weights, totals.astype(dtype), clock))
            yield weights


@jit_for_platform()
def _update_weights(model: BatchKohonen, weights: Any, totals: Any, clock: Any) -> Any:
    step, horizon = clock.astype(float)
    model = resolve(model, step.clip(max=horizon) / horizon)
    return model.apply_winner_totals(Weights(weights), totals).weights


def _sum_winner_rows(
    model: BatchKohonen,
    prototypes: np.ndarray,
    data: TrainingData,
    probabilities: np.ndarray,
    report_rows: Callable[[int], Any],
) -> np.ndarray:
    """Return Σ p·x and Σ p over each unit's rows, side by side.

    The terms are rounded as in memory, and added in float64, so the chunks leave no trace.
    """
    rows, unit_count, is_masked = data.rows, len(prototypes), data.has_missing_values
    if sparse_products.supports_products(rows, model.metric):
        winners = sparse_products.find_sparse_units(prototypes, rows, model.metric, 1, None)[:, 0]
        sums = sparse_products.sum_rows_by_unit(rows, winners, probabilities, unit_count)
        report_rows(len(rows))
        return np.c_[sums, np.bincount(winners, probabilities, unit_count)]
    metric = identify_metric(model.metric, prototypes)

    def sum_chunk(prototypes: Any, chunk: np.ndarray, factors: np.ndarray) -> tuple[Any, int]:
        units, _ = assign_chunk(prototypes, chunk, metric, 1, is_masked)
        winners, factors = np.asarray(units)[:, 0].clip(0), factors[:, None]
        members = sparse.csc_array(
            (np.ones(len(chunk)), winners, np.arange(len(chunk) + 1)), (unit_count, len(chunk))
        )
        if is_masked:
            factors, chunk = factors * ~np.isnan(chunk), np.nan_to_num(chunk)
        return np.hstack([members @ (chunk * factors), members @ factors]), len(chunk)

    totals, remaining = 0, len(rows)
    for sums, length in map_chunks(sum_chunk, prototypes, (rows, probabilities), rows.shape[1]):
        totals += sums
        report_rows(min(length, remaining))
        remaining -= length
    return np.asarray(totals)
