"""The filter of the winner search for sparse rows, at a cost linear in their entries."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from jaxorg.backend import argmin, get_profile, map_in_chunks, materialize
from jaxorg.parts.constraints import unit_length
from jaxorg.parts.metrics import Metric
from jaxorg.parts.search import compute_score_margin, rank_decided_units, rank_units

PRODUCT_METRICS = ("euclidean", "cosine", "dot")
UNROLLED_TERMS = 8
"""Stored values that one pass over a chunk's scores adds to each row."""


class SparseBatch(NamedTuple):
    """Rows in compressed sparse row form. Rows of similar length should be adjacent.

    Attributes:
        starts: The index of each row's first entry in `columns` and `values`; shape (rows,).
        lengths: The number of entries of each row; shape (rows,).
        columns: The feature index of each entry; shape (entries,).
        values: The value of each entry; shape (entries,).
    """

    starts: Any
    lengths: Any
    columns: Any
    values: Any


class ScoreTable(NamedTuple):
    """The affine form `x @ factors + constants` of the units' scores, and its error bounds.

    Attributes:
        factors: Shape (features, units).
        constants: Shape (units,).
        unit_norm: The largest norm of a centred prototype.
        center_norm: The norm of the prototypes' mean.
    """

    factors: Array
    constants: Array
    unit_norm: Array
    center_norm: Array


def build_score_table(weights: Float[Array, "units features"], metric: Metric) -> ScoreTable:
    """Return the scores of one of `PRODUCT_METRICS`, up to a term that is equal for all units."""
    if metric != "euclidean":
        factors = -(unit_length(weights) if metric == "cosine" else weights).T
        return ScoreTable(factors, jnp.zeros_like(factors[0]), jnp.zeros(()), jnp.zeros(()))
    # The prototypes are centred and the rows are not, which would make them dense.
    center = weights.mean(0)
    centred = weights - center
    squared_norms = jnp.sum(centred**2, 1)
    constants = squared_norms / 2 + jnp.sum(centred * center, 1)
    return ScoreTable(-centred.T, constants, jnp.sqrt(squared_norms.max()), jnp.linalg.norm(center))


def filter_sparse_rows(
    table: ScoreTable, batch: SparseBatch, number: int, metric: Metric
) -> Int[Array, "rows number"]:
    """Return the `number` nearest units to each row, with −1 where rounding could decide."""
    feature_count, unit_count = table.factors.shape

    def filter_chunk(bounds: tuple[Array, Array]) -> Array:
        products, squares = _multiply_rows(table.factors, SparseBatch(*bounds, *batch[2:]))
        scores = (products + table.constants).T
        if metric != "euclidean":
            return rank_units(scores, number, lambda scores: argmin(scores, axis=0))
        row_norms = jnp.sqrt(squares)
        # A product has as many terms as the row, and a constant as many as there are features.
        margin = compute_score_margin(row_norms, table.unit_norm, bounds[1])
        margin += compute_score_margin(table.center_norm, table.unit_norm, feature_count)
        min_centred_norms = abs(row_norms - table.center_norm)
        return rank_decided_units(scores, number, margin, min_centred_norms, feature_count)

    profile = get_profile()
    max_rows = min(profile.search_rows[0] // 2, max(8, profile.max_score_count // unit_count))
    return map_in_chunks(filter_chunk, (batch.starts, batch.lengths), max_rows)


def _multiply_rows(factors: Array, batch: SparseBatch) -> tuple[Array, Array]:
    """Return `rows @ factors` and the rows' squared norms."""

    def add_terms(index: Array, sums: tuple[Array, Array]) -> tuple[Array, Array]:
        products, squares = sums
        offsets = index * UNROLLED_TERMS + jnp.arange(UNROLLED_TERMS)[:, None]
        columns, values = (a.at[batch.starts + offsets].get(mode="clip") for a in batch[2:])
        columns, values = materialize((columns, jnp.where(offsets < batch.lengths, values, 0)))
        for column, value in zip(columns, values, strict=True):
            terms = factors.at[column].get(mode="promise_in_bounds", wrap_negative_indices=False)
            products += value[:, None] * terms
        return products, squares + jnp.sum(values**2, 0)

    products = jnp.zeros((len(batch.starts), factors.shape[1]), factors.dtype)
    pass_count = -(-batch.lengths.max() // UNROLLED_TERMS)
    return jax.lax.fori_loop(0, pass_count, add_terms, (products, products[:, 0]))
