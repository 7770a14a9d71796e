"""The space in which a map is trained: the data scaled, near zero, and in JAX's precision."""

import dataclasses
from typing import Any

import jax
import numpy as np
from scipy import sparse

from jaxorg.errors import InputError
from jaxorg.parts.metrics import TRANSLATION_INVARIANT
from jaxorg.som.column_statistics import CHUNK_SIZE, compute_moments, compute_ranges
from jaxorg.som.rows import ChunkedRows, SparseRows, list_slices
from jaxorg.som.schema import Schema
from jaxorg.stimuli.finite import allocate_read_only_rows, estimate_origin, sample_rows

MAX_OFFSET_RATIO = 100
"""In interquartile ranges from the median."""
MIN_FEATURE_WEIGHT = 2.0**-40
"""It stands for zero: the feature is still averaged, but is below the rounding of any distance."""


def get_float_dtype() -> np.dtype:
    return jax.dtypes.canonicalize_dtype(float)


@dataclasses.dataclass(frozen=True)
class Scaler:
    """x ↦ (x − offset) / scale. Distances in the scaled space are reported times `unit`.

    Without scaling, the offset and scale only protect float32 from data that lie far from zero, or
    whose squares it cannot hold; `unit` then undoes the scale.
    """

    offset: np.ndarray
    scale: np.ndarray
    unit: float = 1.0

    @classmethod
    def fit(cls, rows: Any, weights: Any, settings: dict[str, Any], schema: Schema) -> "Scaler":
        """Return the scaler for the `scaling`, `metric` and `feature_weights` in `settings`."""
        scaling, metric = settings["scaling"], settings["metric"]
        feature_weights = schema.expand_feature_weights(settings["feature_weights"])
        sampled = sample_rows(rows)
        sampled = np.where(np.isinf(sampled), np.nan, sampled)  # the caller reports infinities
        with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
            if scaling is None:
                offset, scale, unit = _choose_protective_scale(sampled, metric)
            else:
                (offset, scale), unit = _compute_scale(rows, weights, scaling, schema), 1.0
            if metric in TRANSLATION_INVARIANT:
                # Distances do not depend on the offset, and that of sparse columns must be zero.
                offset = estimate_origin(sampled) if isinstance(rows, SparseRows) else offset
                offset = _replace_far_offsets(offset, sampled)
        if scaling != "standard":
            for group in schema.indicator_groups.values():  # two categories are at distance 1
                scale[group] *= {"euclidean": 2**0.5, "manhattan": 2}.get(str(metric), 1)
        return cls(offset, scale / np.maximum(feature_weights, MIN_FEATURE_WEIGHT), unit)

    def preserves(self, rows: Any) -> bool:
        """Whether `transform(rows)` would only copy them."""
        return rows.dtype == get_float_dtype() and self._is_identity

    def transform(self, rows: Any, schema: Schema | None = None) -> Any:
        """Return a read-only scaled copy of an array, or `ChunkedRows` that are scaled when read.

        `schema` names the column in an error.
        """
        if isinstance(rows, SparseRows):
            # Subtracting an offset fills its column.
            filled_count = np.count_nonzero(self.offset) * len(rows)
            if filled_count <= rows.matrix.nnz and (scaled := self._transform_sparse(rows)):
                return scaled
        if isinstance(rows, ChunkedRows):
            return rows.map_chunks(lambda chunk: self.transform(chunk, schema))

        def write_rows(scaled: np.ndarray) -> None:
            if self._is_identity:
                scaled[...] = rows
                return
            for chunk in list_slices(*rows.shape, max_size=CHUNK_SIZE):
                scaled[chunk] = (rows[chunk] - self.offset) / self.scale

        try:
            with np.errstate(over="raise", invalid="ignore"):
                return allocate_read_only_rows(rows.shape, get_float_dtype(), write_rows)
        except FloatingPointError as error:
            with np.errstate(all="ignore"):
                sizes = np.fmax.reduce(abs(rows - self.offset)) / self.scale
            column = (schema or Schema(len(sizes))).describe_feature(int(np.nanargmax(sizes)))
            raise InputError(
                f"There are values too large for {get_float_dtype()} in {column}."
            ) from error

    def _transform_sparse(self, rows: SparseRows) -> SparseRows | None:
        """Return None if a value overflows; the dense path then names its column."""
        matrix = rows.matrix
        if self.offset.any():
            ones = sparse.csr_array(np.ones((len(rows), 1)))
            matrix = matrix - ones @ sparse.csr_array(self.offset[None])
        values = np.empty(matrix.nnz, get_float_dtype())
        with np.errstate(over="ignore"):
            for chunk in list_slices(matrix.nnz, 1, CHUNK_SIZE):
                values[chunk] = matrix.data[chunk] / self.scale[matrix.indices[chunk]]
        scaled = sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)
        return SparseRows(scaled) if np.isfinite(values).all() else None

    def inverse_transform(self, scaled: Any) -> np.ndarray:
        """Return scaled rows in the data's own units."""
        rows = np.array(scaled, float)
        return rows if self._is_identity else rows * self.scale + self.offset

    @property
    def _is_identity(self) -> bool:
        return not self.offset.any() and bool(np.all(self.scale == 1))


def _choose_protective_scale(sampled: np.ndarray, metric: Any) -> tuple[Any, np.ndarray, float]:
    """Return an offset, scale and unit that keep the data within float32 and change no distance."""
    offset = estimate_origin(sampled) * (metric in TRANSLATION_INVARIANT)
    size = np.nan_to_num(abs(sampled - offset)).max()
    is_safe = size == 0 or 1e-9 < size < 1e9 or callable(metric)
    scale = 1.0 if is_safe else 2.0 ** np.round(np.log2(size))
    power = {"cosine": 0, "dot": 2}.get(str(metric), 1)
    return offset, np.full(len(offset), scale), float(scale**power)


def _compute_scale(rows: Any, weights: Any, scaling: str, schema: Schema) -> tuple[Any, np.ndarray]:
    low, high = compute_ranges(rows, weights)
    if scaling == "range":
        return low, np.where(high > low, high - low, 1)
    mean, variance = compute_moments(rows, weights, low)
    variance = np.where(high > low, variance, 0)
    for group in schema.indicator_groups.values():  # together they weigh as much as one column
        variance[group] = variance[group].sum()
    for index in np.flatnonzero(np.isinf(variance) & np.isfinite(high - low)):
        raise InputError(
            f"There are values too large to square in {schema.describe_feature(int(index))}."
        )
    return mean, np.where(variance > 0, np.sqrt(variance), 1)


def _replace_far_offsets(offset: np.ndarray, sampled: np.ndarray) -> np.ndarray:
    """An outlier can move the offset so far that float32 merges the other rows; use the median."""
    ordered, counts = np.sort(sampled, 0), np.sum(~np.isnan(sampled), 0)
    low, median, high = np.take_along_axis(ordered, np.outer([1, 2, 3], counts) // 4, 0)
    is_far = (high > low) & (abs(offset - median) > MAX_OFFSET_RATIO * (high - low))
    return np.where(is_far, median, offset)
