"""Connection fields stored by source cell, so that a step takes time only for active cells."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from jaxorg.backend import get_profile, use_full_precision
from jaxorg.parts.connections import (
    SENTINEL,
    TILE,
    ConnectionFields,
    Synapses,
    get_row,
    set_row,
    split_into_tiles,
)

T = TypeVar("T")

TILE_SIZE = math.prod(TILE)
MIN_SPARSE_SIZE = 2**18
MIN_SCALE = 1e-15
"""Below this the scales are multiplied into the values, long before those could overflow."""


class _Layout(NamedTuple):
    """A sender is a source cell or, on a periodic axis, one of its copies beyond the edge.

    Attributes:
        sources: Each sender's index in the flattened source activity.
        positions: Each sender's row and column.
        origins: Where each sender's window starts in an array of `grid_shape`.
        slots: The index of each (tile, source) pair among the tiles of all windows.
        window_shape: The shape of the part of the grid that one sender can reach.
        grid_shape: The target's rows of tiles, and the cells in one such row.
    """

    sources: Int[np.ndarray, " senders"]
    positions: Int[np.ndarray, "senders 2"]
    origins: Int[np.ndarray, "senders 2"]
    slots: Int[np.ndarray, "tiles sources"]
    window_shape: tuple[int, int]
    grid_shape: tuple[int, int]


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class OutgoingWeights:
    """A working copy of the weights of `ConnectionFields`, for sparse activity on a CPU.

    Each source cell's weights are contiguous, so those of an inactive cell are never read. A weight
    is its value times its target cell's scale, so normalisation changes one number for each cell.
    A conversion takes as long as tens of steps. Reverse mode does not support the methods.

    Attributes:
        fields: The connections.
        values: Each sender's unscaled weights to a window of the target's tiles.
        scales: Each target cell's scale, in the order of the tiles.
        totals: The sum of each target cell's weights, in the same order.
    """

    fields: ConnectionFields = dataclasses.field(metadata={"static": True})
    values: Float[Array, "senders window_rows window_cells"]
    scales: Float[Array, "tile_rows row_cells"]
    totals: Float[Array, "tile_rows row_cells"]

    @classmethod
    @use_full_precision()
    def from_synapses(cls, fields: ConnectionFields, weights: Synapses) -> "OutgoingWeights":
        """Return the working copy of `weights`."""
        layout = _build_layout(fields)
        shape = len(layout.sources), *layout.window_shape

        def store_tile(tile: Array, values: Array) -> Array:
            slots = values.at[get_row(layout.slots, tile)]
            return slots.set(get_row(weights, tile).T, mode="drop")

        empty = jnp.zeros((math.prod(shape) // TILE_SIZE, TILE_SIZE), weights.dtype)
        values = jax.lax.fori_loop(0, len(weights), store_tile, empty).reshape(shape)
        totals = fields.sum_weights(weights).reshape(layout.grid_shape)
        return cls(fields, values, jnp.ones_like(totals), totals)

    def to_synapses(self, out: Synapses) -> Synapses:
        """Return the weights in the layout of `fields`. They overwrite `out`, to save memory."""
        slots, values = _build_layout(self.fields).slots, self.values.reshape(-1, TILE_SIZE)
        scales = self.scales.reshape(-1, TILE_SIZE)

        def load_tile(tile: Array, weights: Synapses) -> Synapses:
            tile_values = values.at[get_row(slots, tile)].get(mode="fill", fill_value=0)
            return set_row(weights, tile, (tile_values * get_row(scales, tile)).T)

        return jax.lax.fori_loop(0, len(out), load_tile, out)

    def transmit(self, activity: Array) -> Float[Array, "rows columns"]:
        """Return Σ weight · activity for each target cell, as `ConnectionFields.transmit` does."""
        activity = self._gather_senders(activity)

        def add_sender(sender: Array, sums: Array) -> Array:
            terms = get_row(activity, sender) * get_row(self.values, sender)
            return self._add_to_window(sums, sender, terms)

        sums = _fold_nonzero(add_sender, jnp.zeros_like(self.scales), activity, unroll=4)
        return self.fields.on_sheet((self.scales * sums).reshape(-1, TILE_SIZE))

    def update(self, pre: Array, post: Float[Array, "rows columns"]) -> "OutgoingWeights":
        """Return the weights plus pre · post, normalised to sum to 1 for each target cell."""
        layout, pre = _build_layout(self.fields), self._gather_senders(pre)
        post = split_into_tiles(post, 0.0, jnp.pad).reshape(layout.grid_shape)
        unscaled_post = jax.lax.optimization_barrier(post / self.scales)
        centres = self.fields.layout.centres.reshape(2, *layout.grid_shape).astype(post.dtype)

        def update_sender(sender: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
            values, pre_sums = carry
            position = get_row(layout.positions.astype(post.dtype), sender)
            rows, columns = (self._get_window(centres[a], sender) - position[a] for a in range(2))
            terms = jnp.where(self.fields.is_in_field(rows, columns), get_row(pre, sender), 0)
            grown = get_row(values, sender) + terms * self._get_window(unscaled_post, sender)
            return set_row(values, sender, grown), self._add_to_window(pre_sums, sender, terms)

        carry = self.values, jnp.zeros_like(self.scales)
        values, pre_sums = _fold_nonzero(update_sender, carry, pre)
        totals = self.totals + post * pre_sums
        scales = self.scales / jnp.where(totals > 0, totals, 1)

        def rescale_sender(sender: Array, values: Array) -> Array:
            rescaled = get_row(values, sender) * self._get_window(scales, sender)
            return set_row(values, sender, rescaled)

        is_due = scales.min() < MIN_SCALE
        values = jax.lax.fori_loop(0, jnp.where(is_due, len(values), 0), rescale_sender, values)
        return OutgoingWeights(
            self.fields, values, jnp.where(is_due, 1, scales), jnp.where(totals > 0, 1, totals)
        )

    def _gather_senders(self, activity: Array) -> Float[Array, " n"]:
        """Return each sender's activity, and then a zero for `_fold_nonzero`."""
        sources = _build_layout(self.fields).sources
        return jnp.pad(jnp.ravel(activity).at[sources].get(mode="promise_in_bounds"), (0, 1))

    def _get_window(self, grid: Any, sender: Array) -> Array:
        layout = _build_layout(self.fields)
        origin = tuple(get_row(layout.origins, sender))
        return jax.lax.dynamic_slice(
            grid, origin, layout.window_shape, allow_negative_indices=False
        )

    def _add_to_window(self, grid: Array, sender: Array, terms: Array) -> Array:
        origin = tuple(get_row(_build_layout(self.fields).origins, sender))
        window = self._get_window(grid, sender) + terms
        return jax.lax.dynamic_update_slice(grid, window, origin, allow_negative_indices=False)


def choose_stride(weights: Synapses) -> int:
    """Return the steps to take in one `OutgoingWeights`, or 1 if dense products are faster.

    They are faster for few weights, and on an accelerator, where each iteration of a loop is slow.
    """
    if weights.size < MIN_SPARSE_SIZE or not get_profile().has_fast_while_loops:
        return 1
    return 100 if weights.size < 2**23 else 250


@use_full_precision()
def _fold_nonzero(
    update: Callable[[Array, T], T], carry: T, values: Float[Array, " n"], unroll: int = 1
) -> T:
    """Apply `update(index, carry)` at each index of a non-zero value, in order.

    The last value must be 0. Its index fills the last group of `unroll` updates.
    """
    # A product with a triangular matrix counts several times faster than `jnp.nonzero`.
    width = 32
    rows = jnp.pad(values != 0, (0, -len(values) % width)).reshape(-1, width)
    counts = (rows.astype(jnp.float32) @ np.tri(width, dtype=np.float32).T).astype(jnp.int32)
    starts = jnp.cumulative_sum(counts[:, -1], include_initial=True)
    ranks = jnp.where(rows, starts[:-1, None] + counts - 1, rows.size).ravel()
    indices = jnp.arange(rows.size, dtype=jnp.int32)
    groups = jnp.full_like(indices, len(values) - 1).at[ranks].set(indices, mode="drop")

    def update_group(group: Array, carry: T) -> T:
        for index in get_row(groups.reshape(-1, unroll), group):
            carry = update(index, carry)
        return carry

    return jax.lax.fori_loop(0, (starts[-1] + unroll - 1) // unroll, update_group, carry)


@functools.lru_cache(8)
def _build_layout(fields: ConnectionFields) -> _Layout:
    positions, sources = fields.layout.positions, fields.layout.sources
    tile_counts: Any = -(-np.array(fields.target.shape) // TILE)
    tiles = np.argwhere(np.ones(tile_counts))
    # Every source cell, and every copy within `radius` of an edge, gets a key. Tiles are visited
    # one at a time, because temporary arrays for all of them would take hundreds of megabytes.
    is_used = positions[0] != -SENTINEL
    lowest = positions.min((1, 2), where=is_used, initial=0)[:, None]
    key_shape = fields.channels, *(positions.max((1, 2), initial=0) - lowest[:, 0] + 1)

    def compute_keys(tile: int) -> Any:
        channels = sources[tile, is_used[tile]] // fields.source.units
        return np.ravel_multi_index(
            (channels, *(positions[:, tile, is_used[tile]] - lowest)), key_shape
        )

    key_sources = np.full(math.prod(key_shape), -1, np.int32)
    first, last = np.tile(tile_counts, (len(key_sources), 1)), np.zeros((len(key_sources), 2), int)
    for tile, coordinates in enumerate(tiles):
        keys = compute_keys(tile)
        key_sources[keys] = sources[tile, is_used[tile]]
        first[keys], last[keys] = (
            np.minimum(first[keys], coordinates),
            np.maximum(last[keys], coordinates),
        )
    is_sender, extents = key_sources >= 0, np.maximum((last - first).max(0) + 1, 1)
    origins, senders = np.minimum(first, tile_counts - extents), np.cumsum(is_sender) - 1
    slots = np.full(is_used.shape, is_sender.sum() * extents.prod(), np.int32)
    for tile, coordinates in enumerate(tiles):
        keys = compute_keys(tile)
        rows, columns = (coordinates - origins[keys]).T
        slots[tile, is_used[tile]] = (senders[keys] * extents[0] + rows) * extents[1] + columns
    return _Layout(
        key_sources[is_sender],
        np.argwhere(is_sender.reshape(key_shape))[:, 1:] + lowest.T,
        (origins[is_sender] * (1, TILE_SIZE)).astype(np.int32),
        slots,
        (int(extents[0]), int(extents[1]) * TILE_SIZE),
        (int(tile_counts[0]), int(tile_counts[1]) * TILE_SIZE),
    )
