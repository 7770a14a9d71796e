"""An exact search for the nearest unit that scores most rows in a few dimensions.

The prototypes of a smooth map lie close to a subspace: w = P b + e, with orthonormal columns in P.
The neglected part of w·x is then at most |e| times the length of x outside the subspace, which
gives each unit a lower bound on its score. If only one unit's bound is below that unit's own full
score, it is the nearest. Other rows are left undecided, so the subspace affects only the speed.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from jaxorg.backend import (
    find_unique_minimum,
    get_profile,
    map_in_chunks,
    materialize,
    max_over_population,
    sum_last_axis,
)

BLOCK_RANK, MAX_BLOCK_COUNT = 32, 4
PROBE_ROW_COUNT = 32
MAX_UNDECIDED_FRACTION = 0.5
"""If the bounds would leave more rows undecided, they are not computed."""
MIN_SIDE, MIN_ROW_COUNT = 384, 8192
"""With fewer units, features or rows, fitting the subspace costs more than it saves."""
ComputeMargin = Callable[[Array, Array], Array]
"""The rounding error of a score, from the norms of the row and of the unit."""


class Subspace(NamedTuple):
    """The first `block_count` blocks of `basis` and `coordinates`, and the rest of the weights."""

    basis: Float[Array, "features rank"]
    coordinates: Float[Array, "units rank"]
    residuals: Float[Array, "units features"]
    block_count: Int[Array, ""]
    undecided_fraction: Float[Array, ""]


def is_pruning_faster(row_count: int, unit_count: int, feature_count: int) -> bool:
    """Return whether `prune_units` should precede a search by full matrix products."""
    is_large = min(unit_count, feature_count) >= MIN_SIDE and row_count >= MIN_ROW_COUNT
    return is_large and get_profile().has_fast_while_loops


def prune_units(
    weights: Float[Array, "units features"],
    rows: Float[Array, "rows features"],
    compute_margin: ComputeMargin,
    max_rows: int,
) -> Int[Array, " rows"]:
    """Return the nearest unit to each row, or −1 where the bounds do not decide."""
    center = weights.mean(0)
    weights = weights - center
    half_norms = sum_last_axis(weights**2) / 2
    subspace = _fit_subspace(weights, half_norms, rows[:: len(rows) // PROBE_ROW_COUNT] - center)
    residual_norms = jnp.sqrt(sum_last_axis(subspace.residuals**2))
    # The length outside the subspace is raised by as much as the basis fails to be orthonormal.
    gram = subspace.basis.T @ subspace.basis
    skew = jnp.linalg.norm(gram - jnp.diag(jnp.round(jnp.diag(gram)))) + 1e-5
    max_norm = jnp.sqrt(2 * half_norms.max())

    def compute_lower_bounds(rank: int, x: Array, squared_norms: Array) -> Array:
        inside = x @ subspace.basis[:, :rank]
        outside = jnp.sqrt(jnp.maximum((1 + 2 * skew) * squared_norms - jnp.sum(inside**2, 1), 0))
        factors = jnp.c_[-subspace.coordinates[:, :rank], half_norms, -residual_norms]
        return factors @ materialize(jnp.c_[inside, jnp.ones_like(outside), outside].T)

    def search_chunk(chunk: Array) -> Array:
        x = chunk - center
        squared_norms = sum_last_axis(x**2)
        ranks = BLOCK_RANK * np.arange(1, MAX_BLOCK_COUNT + 1)
        branches = [partial(compute_lower_bounds, rank) for rank in ranks.tolist()]
        bounds = jax.lax.switch(subspace.block_count - 1, branches, x, squared_norms)
        candidate = find_unique_minimum(bounds, jnp.zeros_like)
        score = half_norms[candidate] - sum_last_axis(x * weights[candidate])
        # The projection, the bound and the score are each rounded.
        limit = score + 2 * compute_margin(jnp.sqrt(squared_norms), max_norm)
        return find_unique_minimum(bounds, lambda lowest: jnp.maximum(limit - lowest, 0))

    return jax.lax.cond(
        max_over_population(subspace.undecided_fraction) < MAX_UNDECIDED_FRACTION,
        lambda: map_in_chunks(search_chunk, rows, max_rows),
        lambda: jnp.full(len(rows), -1, jnp.int32),
    )


def _fit_subspace(weights: Array, half_norms: Array, probes: Array) -> Subspace:
    """Add blocks of principal axes for as long as they would decide enough more of `probes`."""
    (unit_count, feature_count), max_rank = weights.shape, BLOCK_RANK * MAX_BLOCK_COUNT
    scores = half_norms - probes @ weights.T
    gaps = scores - scores.min(1, keepdims=True)
    sketch = np.random.default_rng(0).choice([-1.0, 1.0], (feature_count, BLOCK_RANK))
    block_cost = BLOCK_RANK * (1 / unit_count + 1 / feature_count)

    def add_block(subspace: Subspace) -> Subspace:
        basis, coordinates, residuals, block_count, _ = subspace
        axes = (jnp.linalg.qr(residuals @ jnp.asarray(sketch, weights.dtype))[0].T @ residuals).T
        axes = jnp.linalg.qr(axes - basis @ (basis.T @ axes))[0]
        projected = residuals @ axes
        residuals -= projected @ axes.T
        write_block = partial(
            jax.lax.dynamic_update_slice_in_dim, start_index=block_count * BLOCK_RANK, axis=1
        )
        basis, coordinates = write_block(basis, axes), write_block(coordinates, projected)
        outside = jnp.linalg.norm(probes - probes @ basis @ basis.T, axis=1, keepdims=True)
        is_candidate = gaps <= outside * jnp.sqrt(sum_last_axis(residuals**2))
        undecided_fraction = jnp.mean(is_candidate.sum(1) > 1, dtype=weights.dtype)
        return Subspace(basis, coordinates, residuals, block_count + 1, undecided_fraction)

    def should_grow(subspace: Subspace) -> Array:
        is_useful = max_over_population(subspace.undecided_fraction) > 1.5 * block_cost
        return (subspace.block_count == 0) | (is_useful & (subspace.block_count < MAX_BLOCK_COUNT))

    basis, coordinates = (jnp.zeros((n, max_rank), weights.dtype) for n in weights.shape[::-1])
    empty = Subspace(basis, coordinates, weights, jnp.int32(0), jnp.ones((), weights.dtype))
    return jax.lax.while_loop(should_grow, add_block, empty)
