"""Sums of rows by index that are accurate and reproducible, and the matching gather.

A float32 scatter-add is neither. A CPU adds its terms in sequence, so that the error grows with
their number, and a GPU adds them atomically, in an order that differs between calls.
"""

import math
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int

from jaxorg.backend.chunks import scan_in_chunks
from jaxorg.backend.profiles import get_profile

Terms = list[Array]

TILE_ROWS = 32
MAX_MASKED_SIZE = 2**22
"""Up to so many (segment, element) pairs, one masked reduction is faster than a sort."""
SCATTER_CHUNK_SIZE = 2**15
MAX_FLOAT32_TERMS = 256


def sum_segments(
    values: Float[Array, "rows *rest"] | list[Float[Array, "rows columns"]],
    indices: Int[ArrayLike, " rows"],
    segment_count: int,
    weights: Float[Array, " rows"] | None = None,
    has_short_segments: bool = False,
) -> Float[Array, "segments *rest"]:
    """Return the sum of the rows that have each index. Rows with index −1 are ignored.

    Args:
        values: The rows, or a list of tables that stand side by side; it is never copied whole.
        indices: The segment of each row.
        segment_count: The number of segments.
        weights: A factor for each row.
        has_short_segments: Whether no segment has more than a few hundred rows.

    Returns:
        The sums, of shape (segment_count, …).
    """
    shape = (-1,) if isinstance(values, list) else values.shape[1:]
    terms = values if isinstance(values, list) else [values.reshape(len(values), math.prod(shape))]
    arguments = terms, jnp.asarray(indices, jnp.int32), weights, segment_count
    if get_profile().segment_sum == "sorted":
        is_small = sum(table.size for table in terms) * segment_count <= MAX_MASKED_SIZE
        sums = _sum_masked(*arguments) if is_small else _sum_sorted(*arguments)
    elif has_short_segments or len(terms[0]) <= MAX_FLOAT32_TERMS:
        sums = _sum_scattered(*arguments)
    else:
        sums = _sum_in_float64(*arguments)
    return sums.reshape(segment_count, *shape)


def gather_rows(table: Array, indices: Int[ArrayLike, "..."]) -> Array:
    """Return `table[indices]` for indices in range, with a reproducible reverse-mode gradient.

    Args:
        table: An array of shape (rows, …).
        indices: Integers from 0 to rows − 1, of any shape.

    Returns:
        An array of shape (*indices.shape, …).
    """
    if get_profile().segment_sum == "sorted":
        return _gather_rows(table, indices)
    return _take(table, indices)


def _take(table: Array, indices: Any) -> Array:
    return jnp.asarray(table).at[indices].get(mode="promise_in_bounds")


_gather_rows = jax.custom_jvp(_take)


@_gather_rows.defjvp
def _differentiate_gather(primals: Any, tangents: Any) -> tuple[Array, Array]:
    """Express the tangent as the transpose of `sum_segments`, which reverse mode then recovers."""
    table, indices = primals
    rows = _gather_rows(table, indices)
    if not jnp.issubdtype(rows.dtype, jnp.inexact):
        return rows, np.zeros(rows.shape, jax.dtypes.float0)  # pyright: ignore[reportReturnType]

    def sum_rows(rows: Array) -> Array:
        return sum_segments(rows.reshape(-1, *table.shape[1:]), jnp.ravel(indices), len(table))

    return rows, jax.linear_transpose(sum_rows, rows)(tangents[0])[0]


def _apply_weights(terms: Terms, weights: Array | None) -> Array:
    joined = jnp.concatenate(terms, -1)
    return joined if weights is None else joined * weights[..., None]


def _sum_scattered(terms: Terms, indices: Array, weights: Any, segment_count: int) -> Array:
    return jax.ops.segment_sum(_apply_weights(terms, weights), indices, segment_count)


@partial(jax.custom_jvp, nondiff_argnums=(3,))
def _sum_in_float64(terms: Terms, indices: Array, weights: Any, segment_count: int) -> Array:
    def add_chunk(sums: Array, chunk: tuple) -> Array:
        terms, indices, weights = chunk
        terms = _apply_weights(terms, weights).astype(sums.dtype)
        return sums.at[indices].add(terms, mode="drop", wrap_negative_indices=False)

    width, dtype = sum(table.shape[1] for table in terms), jnp.result_type(*terms)
    with jax.enable_x64(True):
        sums = jnp.zeros((segment_count, width), jnp.result_type(dtype, np.float64))
        length = max(1, SCATTER_CHUNK_SIZE // width)
        sums = scan_in_chunks(add_chunk, sums, (terms, indices, weights), length)
        return sums.astype(dtype)


@_sum_in_float64.defjvp
def _differentiate_sum(segment_count: int, primals: Any, tangents: Any) -> tuple[Array, Array]:
    """Tangents stay in the caller's precision, because they are transposed outside x64 mode."""
    tangent = jax.jvp(partial(_sum_scattered, segment_count=segment_count), primals, tangents)[1]
    return _sum_in_float64(*primals, segment_count), tangent


def _sum_masked(terms: Terms, indices: Array, weights: Any, segment_count: int) -> Array:
    is_member = indices == jnp.arange(segment_count)[:, None]
    return jnp.where(is_member[..., None], _apply_weights(terms, weights), 0).sum(1)


def _sum_sorted(terms: Terms, indices: Array, weights: Any, segment_count: int) -> Array:
    """Sort the rows by segment, sum tiles of one segment each, and then scan the tiles' sums."""
    row_count = len(indices)
    sorted_indices, order = jax.lax.sort_key_val(indices, jnp.arange(row_count, dtype=jnp.int32))
    search = partial(jnp.searchsorted, method="scan_unrolled")
    row_bounds = search(sorted_indices, jnp.arange(segment_count + 1, dtype=jnp.int32))
    tile_counts = -(-jnp.diff(row_bounds) // TILE_ROWS)
    tile_ends = jnp.cumsum(tile_counts)
    tiles = jnp.arange(row_count // TILE_ROWS + segment_count, dtype=tile_ends.dtype)
    segments = search(tile_ends, tiles, side="right").clip(max=segment_count - 1)
    ranks = tiles - (tile_ends - tile_counts)[segments]
    positions = (row_bounds[segments] + ranks * TILE_ROWS)[:, None] + jnp.arange(TILE_ROWS)
    is_row = positions < row_bounds[segments + 1][:, None]
    rows = jnp.where(is_row, order[positions.clip(max=row_count - 1)], row_count)
    tile_weights = None if weights is None else _take_unique(weights, rows)
    tile_sums = jnp.hstack(
        [_apply_weights([_take_unique(table, rows)], tile_weights).sum(1) for table in terms]
    )

    # Each pass doubles the number of earlier tiles, of the same segment, that a tile includes.
    for shift in (2**power for power in range((row_count // TILE_ROWS).bit_length())):
        earlier = jnp.pad(tile_sums[:-shift], [(shift, 0), (0, 0)])
        tile_sums += jnp.where((ranks >= shift)[:, None], earlier, 0)
    return _take_unique(tile_sums, jnp.where(tile_counts > 0, tile_ends - 1, len(tiles)))


def _take_unique(table: Array, indices: Array) -> Array:
    """Return `table[indices]`, with zeros for indices out of range, which alone may repeat."""
    return table.at[indices].get(mode="fill", fill_value=0, unique_indices=True)
