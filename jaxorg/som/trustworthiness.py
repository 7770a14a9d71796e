"""Whether rows that lie together on a map are also alike."""

from typing import Any

import numpy as np
from sklearn.manifold import trustworthiness

from jaxorg.parts import Sheet
from jaxorg.som.assignment import compute_all_distances, find_best_matching_units
from jaxorg.som.state import FittedState
from jaxorg.validation import validate_integer

MAX_ROWS = 2000


def compute_trustworthiness(state: FittedState, scaled_rows: Any, neighbours: int) -> float:
    rows, prototypes = scaled_rows[:: -(-len(scaled_rows) // MAX_ROWS)], state.prototypes
    units = find_best_matching_units(prototypes, rows, state.metric).units[:, 0]
    rows = np.where(np.isnan(rows), prototypes[units], rows)[units >= 0]
    validate_integer("neighbours", neighbours, high=(len(rows) - 1) // 2)
    positions = _embed_sheet(state.sheet)[units[units >= 0]]
    metric = "cosine" if state.metric == "dot" else state.metric
    if not isinstance(metric, str):
        rows, metric = np.maximum(compute_all_distances(rows, rows, state.metric), 0), "precomputed"
    return float(trustworthiness(rows, positions, n_neighbors=neighbours, metric=metric))


def _embed_sheet(sheet: Sheet) -> np.ndarray:
    """Return the units' positions, with each wrapped axis bent into a circle."""
    columns = []
    for axis, coordinates in enumerate(sheet.positions.T):
        radius = sheet.shape[axis] * sheet.squared_spacing[axis] ** 0.5 / (2 * np.pi)
        circle = [radius * np.cos(coordinates / radius), radius * np.sin(coordinates / radius)]
        columns += circle if sheet.wrapped[axis] else [coordinates]
    return np.stack(columns, 1)
