"""The nearest units to many rows at once, exactly and in bounded memory.

Matrix products rank the units quickly, but |w|² − 2 w·x cancels where a row is much nearer to its
unit than to the centre of the map. So they act as a filter: a row whose two best scores differ by
less than their rounding error is searched again with direct differences.
"""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxorg.backend import (
    argmin,
    find_unique_minimum,
    get_profile,
    map_in_chunks,
    materialize,
    max_over_population,
    use_full_precision,
)
from jaxorg.parts.metrics import Masked, Metric, apply_mask, compute_dissimilarity, get_values
from jaxorg.parts.pruning import is_pruning_faster, prune_units

Rows = Float[Array, "rows features"] | Masked

WIDE_ROW_FEATURES = 256
"""From so many features the product dominates, and needs longer chunks to reach its peak."""
MAX_DIRECT_SIZE = 2**17
"""Up to so many differences, the filter would take longer to compile than it saves."""
INDEX_TILE_ROWS = 128


@use_full_precision()
def find_nearest_units(
    weights: Float[Array, "units features"],
    rows: Rows,
    number: int = 1,
    metric: Metric = "euclidean",
) -> Int[Array, "rows number"]:
    """Return the nearest units to each row, nearest first.

    They are those that direct differences rank first, except between scores that float32 cannot
    resolve.

    Args:
        weights: The prototypes; shape (units, features).
        rows: Inputs of shape (rows, features), or their `Masked` form.
        number: How many units to return for each row.
        metric: The dissimilarity.

    Returns:
        Unit indices; shape (rows, number).
    """
    weights, rows = jax.lax.stop_gradient(jax.tree.map(jnp.asarray, (weights, rows)))
    profile, (unit_count, feature_count) = get_profile(), weights.shape
    max_rows = max(8, profile.max_score_count // unit_count)
    max_rows = min(max_rows, profile.search_rows[feature_count >= WIDE_ROW_FEATURES])
    search_directly = partial(_search_directly, weights, number, metric)
    if len(get_values(rows)) * weights.size <= MAX_DIRECT_SIZE:
        return search_directly(rows)
    if metric in ("manhattan", "chebyshev") or callable(metric):
        return map_in_chunks(search_directly, rows, min(max_rows, profile.recheck_rows))
    if metric != "euclidean":
        # Their direct form is a product too, so there is nothing more accurate to recheck with.
        score = partial(_score_by_angle, weights, metric)
        return map_in_chunks(
            lambda chunk: rank_units(score(chunk), number, partial(argmin, axis=0)), rows, max_rows
        )
    filter_rows = _build_filter(weights, number)
    if number > 1 or isinstance(rows, Masked) or not is_pruning_faster(len(rows), *weights.shape):
        units = map_in_chunks(filter_rows, rows, max_rows)
    else:
        compute_margin = partial(compute_score_margin, feature_count=feature_count)
        units = prune_units(weights, rows, compute_margin, max_rows // 2)[:, None]
        units = _recheck_rows(filter_rows, rows, units, max_rows // 2)
    return _recheck_rows(search_directly, rows, units, min(max_rows, profile.recheck_rows))


def compute_score_margin(row_norm: Array, unit_norm: Array, feature_count: int | Array) -> Array:
    """Return the gap below which two scores |w|²/2 − w·x may be out of order through rounding.

    Up to four features this is the worst case. Beyond, it grows as √features, and is about ten
    standard deviations of a sum of independent rounding errors.
    """
    unit_roundoff = jnp.finfo(row_norm.dtype).eps / 2
    return 2 * (4 + 2 * feature_count**0.5) * unit_roundoff * unit_norm * (row_norm + unit_norm / 2)


def rank_decided_units(
    scores: Float[Array, "units rows"],
    number: int,
    margin: Float[Array, " rows"],
    row_norms: Float[Array, " rows"],
    feature_count: int,
) -> Int[Array, "rows number"]:
    """Return the units of the lowest scores |w|²/2 − w·x, or −1 for a tie within `margin`."""

    def compute_margin(lowest: Array) -> Array:
        """It is zero where direct differences would be no more accurate."""
        distances = jnp.sqrt(jnp.maximum(row_norms**2 + 2 * lowest, 0))
        direct_margin = compute_score_margin(jnp.zeros_like(margin), distances, feature_count)
        return jnp.where(margin > direct_margin, margin, 0)

    return rank_units(scores, number, lambda scores: find_unique_minimum(scores, compute_margin))


def _build_filter(weights: Array, number: int) -> Callable[[Rows], Array]:
    """Return a search by matrix products, which gives −1 where it cannot decide."""
    feature_count, center = weights.shape[1], weights.mean(0)
    weights = weights - center
    squared_norms = jnp.sum(weights**2, 1, keepdims=True)
    norms = jnp.sqrt(squared_norms)
    # One more feature carries the norms, and saves a pass. The barrier has it built only once.
    extended, max_norm, min_norm = jax.lax.optimization_barrier(
        (jnp.c_[-weights, squared_norms / 2], norms.max(), norms.min())
    )

    def filter_rows(rows: Rows) -> Array:
        x = apply_mask(get_values(rows) - center, rows).T
        if isinstance(rows, Masked):
            factors, columns = jnp.c_[-weights, weights**2 / 2], jnp.vstack([x, rows.present.T])
        else:
            factors, columns = extended, jnp.vstack([x, jnp.ones_like(x[0])])
        columns = materialize(columns)
        scores, row_norms = factors @ columns, jnp.sqrt(jnp.sum(columns[:feature_count] ** 2, 0))
        # The nearest unit is no further from the row than the most central unit is.
        unit_norms = jnp.minimum(max_norm, 2 * row_norms + min_norm) if number == 1 else max_norm
        margin = compute_score_margin(row_norms, unit_norms, feature_count)
        return rank_decided_units(scores, number, margin, row_norms, feature_count)

    return filter_rows


def _score_by_angle(weights: Array, metric: Metric, rows: Rows) -> Float[Array, "units rows"]:
    products = weights @ apply_mask(get_values(rows), rows).T
    if metric == "dot":
        return -products
    if isinstance(rows, Masked):
        squared_norms = weights**2 @ rows.present.astype(weights.dtype).T
    else:
        squared_norms = jnp.sum(weights**2, 1, keepdims=True)
    return -products * jax.lax.rsqrt(jnp.where(squared_norms > 0, squared_norms, 1))


def _search_directly(weights: Array, number: int, metric: Metric, rows: Rows) -> Array:
    scores = jax.vmap(partial(compute_dissimilarity, metric, weights))(rows)
    return rank_units(scores.T, number, partial(argmin, axis=0))


def rank_units(
    scores: Float[Array, "units rows"], number: int, find_minimum: Callable[[Array], Array]
) -> Int[Array, "rows number"]:
    """Return the units of the `number` lowest scores, by repeated calls of `find_minimum`."""
    units = [find_minimum(scores)]
    for _ in range(number - 1):
        scores = jnp.where(jnp.arange(len(scores))[:, None] == units[-1], jnp.inf, scores)
        units.append(find_minimum(scores))
    return jnp.stack(units, 1)


def _recheck_rows(search: Callable[[Rows], Array], rows: Rows, units: Array, size: int) -> Array:
    """Return `units` with each row that holds −1 replaced by `search`, `size` rows at a time."""
    size = min(size, len(units))
    undecided_count, find_undecided = _index_true_entries(units.min(1) < 0)

    def recheck_chunk(index: Array, units: Array) -> Array:
        indices = find_undecided(index * size + jnp.arange(size, dtype=jnp.int32))
        chunk = jax.tree.map(lambda leaf: leaf.at[indices].get(mode="clip"), rows)
        return units.at[indices].set(search(chunk), mode="drop")

    chunk_count = -(-max_over_population(undecided_count) // size)
    return jax.lax.fori_loop(0, chunk_count, recheck_chunk, units)


def _index_true_entries(mask: Bool[Array, " rows"]) -> tuple[Array, Callable[[Array], Array]]:
    """Return the number of true entries, and a map from their ranks to their indices.

    A rank beyond the last gives an index out of range. Counting by tiles avoids a long `cumsum`.
    """
    tiles = jnp.pad(mask, (0, -len(mask) % INDEX_TILE_ROWS)).reshape(-1, INDEX_TILE_ROWS)
    totals = jnp.cumulative_sum(tiles.sum(1, jnp.int32), include_initial=True)

    def find_indices(ranks: Array) -> Array:
        tile = jnp.searchsorted(totals, ranks, side="right") - 1
        running = totals[tile, None] + jnp.cumsum(tiles.at[tile].get(mode="clip"), 1, jnp.int32)
        return tile * INDEX_TILE_ROWS + jnp.sum(running <= ranks[:, None], 1, jnp.int32)

    return totals[-1], find_indices
