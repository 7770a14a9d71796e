"""A sparse matrix of synapse counts, with the sums that `Koulakov` reads for each proposal."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from jaxorg.parts.mosaic import TILE_SIZE

TILES_PER_PANEL = 4
"""CW is stored in panels of columns, so that neither a column nor a row spans many memory pages."""
PANEL_WIDTH = TILES_PER_PANEL * TILE_SIZE


class SynapseTable(NamedTuple):
    """The counts W in several forms, which `apply_change` keeps consistent.

    Attributes:
        weights: W.
        correlated_input: The product CW, in panels of columns.
        axon_totals: The sums of W's rows.
        target_totals: The sums of W's columns.
        pairs: The flat index into `weights` of each synapse, in the first `length` entries.
        length: The number of synapses.
        max_length: The highest `length` so far. Above the capacity, the table is invalid.
    """

    weights: Float[Array, "axons targets"]
    correlated_input: Float[Array, "panels axons width"]
    axon_totals: Float[Array, " axons"]
    target_totals: Float[Array, " targets"]
    pairs: Int[Array, " capacity"]
    length: Int[Array, ""]
    max_length: Int[Array, ""]

    @classmethod
    def from_weights(cls, weights: Array, correlation: Array, capacity: int) -> "SynapseTable":
        """Return the table of `weights`, with its synapses in row-major order."""
        # XLA would take minutes to fold the sums of initial zeros into constants.
        weights, (axon_count, target_count) = jax.lax.optimization_barrier(weights), weights.shape
        ends = jnp.cumsum(weights.ravel().astype(jnp.int32), dtype=jnp.int32)
        pairs = jnp.searchsorted(ends, jnp.arange(capacity, dtype=jnp.int32), "right")
        pairs, length = jnp.minimum(pairs, weights.size - 1), ends[-1]
        axons, targets = jnp.divmod(pairs, target_count)

        def add_synapse(slot: Array, transposed: Array) -> Array:
            return transposed.at[targets[slot]].add(correlation[axons[slot]])

        # W is about 1% dense, so this loop is several times faster than the matrix product.
        zeros = jnp.zeros((target_count + -target_count % PANEL_WIDTH, axon_count), weights.dtype)
        transposed = jax.lax.fori_loop(0, jnp.minimum(length, capacity), add_synapse, zeros)
        panels = transposed.reshape(-1, PANEL_WIDTH, axon_count).transpose(0, 2, 1)
        return cls(weights, panels, weights.sum(1), weights.sum(0), pairs, length, length)

    def apply_change(
        self, axon: Array, target: Array, sign: Array, slot: Array, correlation: Array
    ) -> "SynapseTable":
        """Append a synapse if `sign` is 1; if it is −1, move the last one to its `slot`.

        `correlation` is the row of C that belongs to `axon`.
        """
        is_added, length = sign > 0, self.length + sign.astype(jnp.int32)
        pair = jnp.where(is_added, axon * len(self.target_totals) + target, self.pairs[length])
        corner = jax.lax.div(target, jnp.int32(PANEL_WIDTH)), jnp.int32(0), target % PANEL_WIDTH
        column = jax.lax.dynamic_slice(self.correlated_input, corner, (1, len(correlation), 1))
        column += sign * correlation[None, :, None]
        return SynapseTable(
            self.weights.at[axon, target].add(sign),
            jax.lax.dynamic_update_slice(self.correlated_input, column, corner),
            self.axon_totals.at[axon].add(sign),
            self.target_totals.at[target].add(sign),
            self.pairs.at[jnp.where(is_added, self.length, slot)].set(pair),
            length,
            jnp.maximum(self.max_length, length),
        )

    def sum_correlated_input(
        self,
        axons: Int[Array, " proposals"],
        targets: Int[Array, " proposals"],
        tiles: Int[np.ndarray, "targets tiles"],
        coupling: Float[Array, "targets tiles lanes"],
    ) -> Float[Array, " proposals"]:
        """Return Σ_k coupling_jk (CW)_ik for each axon i and target j, over k in j's `tiles`."""
        axon_count, tile_count = len(self.axon_totals), tiles.shape[1]
        offsets = tiles // TILES_PER_PANEL * axon_count * TILES_PER_PANEL + tiles % TILES_PER_PANEL
        inputs, coupling = (x.reshape(-1, TILE_SIZE) for x in (self.correlated_input, coupling))
        lanes = sum(
            _take_rows(inputs, axons * TILES_PER_PANEL + _take_rows(offsets.ravel(), indices))
            * _take_rows(coupling, indices)
            for indices in (targets * tile_count + tile for tile in range(tile_count))
        )
        # A sum would fuse with the code that follows it, and then lose its vectorisation.
        return lanes @ jnp.ones(TILE_SIZE, inputs.dtype)


def _take_rows(table: Array | np.ndarray, indices: Array) -> Array:
    return jnp.asarray(table).at[indices].get(mode="promise_in_bounds", wrap_negative_indices=False)
