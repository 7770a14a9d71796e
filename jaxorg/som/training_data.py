"""A user's table, validated and made ready for training."""

from typing import Any, NamedTuple

import jax
import numpy as np

from jaxorg.backend import get_profile
from jaxorg.errors import InputError
from jaxorg.som.fingerprint import compute_fingerprint
from jaxorg.som.rows import ChunkedRows, SparseRows, concatenate_rows, iterate_chunks
from jaxorg.som.scaling import Scaler
from jaxorg.som.schema import Schema
from jaxorg.som.warning_types import MissingValuesWarning, warn_caller
from jaxorg.stimuli import Dataset, Incomplete
from jaxorg.stimuli.finite import has_finite_floats
from jaxorg.stimuli.padded import PaddedDataset, PaddedIncomplete

SMALL_TABLE_ROWS, PADDED_ROWS = 1000, 512
MAX_PADDED_ONLINE_ROWS, MAX_PADDED_SIZE = 4096, 2**18


class TrainingData(NamedTuple):
    """Scaled rows with any weights and labels.

    Attributes:
        rows: `ChunkedRows`, or an array that is on the accelerator if there is one.
        weights, y: For each row, or None.
        schema, scaler: From the user's columns to `rows`.
        has_missing_values: Whether `rows` hold NaN.
        fingerprint: A checksum by which `partial_fit` recognises the same rows.
        own_row_count: The number of the user's rows; any others summarise earlier chunks.
        target_layer: Further columns that take part in training only, or None.
    """

    rows: Any
    weights: np.ndarray | None
    y: Any
    schema: Schema
    scaler: Scaler
    has_missing_values: bool
    fingerprint: int
    own_row_count: int
    target_layer: np.ndarray | None = None

    @property
    def total_weight(self) -> float:
        return len(self.rows) if self.weights is None else float(self.weights.sum())

    def build_stimulus(self, is_batch: bool, shuffle: bool) -> Dataset:
        """Return the rows as a stimulus. Small tables are padded, to share a compilation."""
        rows, weights = self.rows, self.weights
        if is_batch:
            rows, weights = deduplicate_rows(rows, weights)
        length = max(PADDED_ROWS, 2 ** (len(rows) - 1).bit_length())
        max_rows = SMALL_TABLE_ROWS if is_batch else MAX_PADDED_ONLINE_ROWS
        if len(self.rows) > max_rows or length * rows.shape[1] > MAX_PADDED_SIZE:
            return (Incomplete if self.has_missing_values else Dataset)(rows, shuffle, weights)
        padded_class = PaddedIncomplete if self.has_missing_values else PaddedDataset
        return padded_class.of(rows, shuffle, weights, length)

    def append_rows(self, rows: np.ndarray, weights: np.ndarray) -> "TrainingData":
        """Return the data followed by further complete, weighted rows, which have no labels."""
        own_weights = np.ones(len(self.rows)) if self.weights is None else self.weights
        return self._replace(
            rows=concatenate_rows(self.rows, rows), weights=np.append(own_weights, weights)
        )


def prepare_training_data(
    rows: Any, weights: Any, y: Any, schema: Schema, scaler: Scaler, is_first: bool
) -> TrainingData:
    """Scale, upload and check `rows`."""
    if get_profile().has_own_memory and not isinstance(rows, ChunkedRows):
        scaled = jax.device_put(rows if scaler.preserves(rows) else scaler.transform(rows, schema))
    elif isinstance(rows, ChunkedRows) and scaler.preserves(rows):
        scaled = rows
    else:
        scaled = scaler.transform(rows, schema)
    if isinstance(rows, ChunkedRows):
        is_complete = isinstance(rows, SparseRows) or all(
            has_finite_floats(chunk) for _, chunk in iterate_chunks(rows)
        )
    else:
        is_complete = has_finite_floats(scaled)
    if not is_complete:
        reject_infinite_values(rows, schema)
        _report_missing_values(rows, weights, schema, is_first)
    fingerprint = compute_fingerprint(scaled)
    return TrainingData(scaled, weights, y, schema, scaler, not is_complete, fingerprint, len(rows))


def _report_missing_values(rows: Any, weights: Any, schema: Schema, is_first: bool) -> None:
    first_features = np.unique(schema.feature_columns, return_index=True)[1]
    is_empty, cell_count, row_count = np.ones(schema.column_count, bool), 0, 0
    for chunk, values in iterate_chunks(rows):
        is_missing = np.isnan(values if weights is None else values[weights[chunk] > 0])
        is_missing = is_missing[:, first_features] if schema.categories else is_missing
        is_empty &= is_missing.all(0)
        cell_count, row_count = cell_count + is_missing.sum(), row_count + is_missing.any(1).sum()
    if is_first and is_empty.any():
        raise InputError(f"There is no value in {schema.describe_column(int(is_empty.argmax()))}.")
    message = f"{cell_count} missing values in {row_count} rows are masked."
    warn_caller(message, MissingValuesWarning)


def deduplicate_rows(rows: Any, weights: Any) -> tuple[Any, Any]:
    """Return a small table's distinct rows, sorted, with their total weights; a large one as it is.

    A batch map of them is the same to the last bit however the rows were ordered or repeated.
    """
    if len(rows) > SMALL_TABLE_ROWS or isinstance(rows, ChunkedRows):
        return rows, weights
    rows = np.ascontiguousarray(rows)
    row_bytes = rows.view(f"V{rows[0].nbytes}").ravel()
    _, first, inverse = np.unique(row_bytes, return_index=True, return_inverse=True)
    totals = np.bincount(inverse, weights)
    return rows[first[totals > 0]], totals[totals > 0]


def validate_sample_weight(sample_weight: Any, row_count: int) -> np.ndarray | None:
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, float)
    if weights.shape != (row_count,):
        raise InputError(
            f"sample_weight has shape {weights.shape}, but there are {row_count} rows."
        )
    if not np.isfinite(weights).all() or weights.min() < 0:
        raise InputError("sample_weight must be finite and not negative.")
    if not weights.any():
        raise InputError("Every sample weight is zero.")
    return weights


def reject_infinite_values(rows: Any, schema: Schema) -> None:
    """Raise `InputError` for the first infinite value. `SparseRows` are always finite."""
    for chunk, values in () if isinstance(rows, SparseRows) else iterate_chunks(rows):
        if np.isinf([np.fmin.reduce(values, None), np.fmax.reduce(values, None)]).any():
            row, feature = np.argwhere(np.isinf(values))[0]
            location = f"row {chunk.start + row}, {schema.describe_feature(feature)}"
            raise InputError(f"The data hold an infinite value in {location}.")
