"""Plastic connections from a disc of one sheet to each cell of another."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from jaxorg.backend import gather_rows, materialize, use_full_precision
from jaxorg.engine import Module, count, part, static
from jaxorg.errors import InputError
from jaxorg.parts.constraints import unit_sum
from jaxorg.parts.neighbourhood import evaluate_kernel
from jaxorg.parts.noise import draw_uniform_noise
from jaxorg.parts.sheet import Sheet

TILE = 4, 4
"""Neighbouring cells use one list of sources, so that transmission is a matrix product."""

SENTINEL = 2**26
"""The coordinate of a padding cell. That of a padding source is its negative."""

Synapses = Float[Array, "tiles cells sources"]


class Layout(NamedTuple):
    """The index tables of `ConnectionFields`.

    Attributes:
        centres: The row and column of each field's centre on the source sheet.
        positions: The row and column of each source, which can lie beyond a periodic edge.
        sources: Each source's index in the flattened activity.
    """

    centres: Int[np.ndarray, "2 tiles cells"]
    positions: Int[np.ndarray, "2 tiles sources"]
    sources: Int[np.ndarray, "tiles sources"]


class ConnectionFields(Module):
    """Connections to each `target` cell from the `source` cells within `radius` + ½ of its centre.

    It stores no weights: they belong to a model's state, with each cell's along the last axis, so
    that any constraint applies to them. Memory grows with the number of connections.

    Args:
        source: The rectangular presynaptic sheet. Fields are truncated at its open edges.
        target: The rectangular postsynaptic sheet, centred on `source`. For lateral connections it
            is the same sheet.
        radius: The radius of a field, in source cells.
        scale: Source cells per step in the target. By default the sheets have the same extent.
        channels: The number of stacked source sheets, such as two eyes or ON and OFF.

    Raises:
        InputError: If a sheet is not two-dimensional and rectangular, `scale` is not positive and
            finite, or a field overlaps itself on a periodic axis.

    Examples:
        >>> import jax, jax.numpy as jnp, jaxorg as jo
        >>> fields = jo.parts.ConnectionFields(jo.Sheet((12, 12)), jo.Sheet((24, 24)), radius=2)
        >>> weights = fields.random(jax.random.key(0))
        >>> fields.transmit(weights, jnp.ones((12, 12))).shape, fields.unfold(weights).shape
        ((24, 24), (24, 24, 1, 5, 5))
    """

    source: Sheet = part()
    target: Sheet = part()
    radius: int = count(low=0)
    scale: float | None = static(None)
    channels: int = count(1)

    def validate(self) -> None:
        """Check the sheets, `scale` and `radius`."""
        if any(len(sheet.shape) != 2 or sheet.hexagonal for sheet in (self.source, self.target)):
            raise InputError(
                "ConnectionFields.source and target must be two-dimensional and rectangular; "
                f"they are {self.source} and {self.target}."
            )
        if self.scale is not None and not 0 < self.scale < math.inf:
            raise InputError(f"ConnectionFields.scale is {self.scale}; it must be above 0.")
        for side, is_periodic in zip(self.source.shape, self.source.wrapped, strict=True):
            if is_periodic and 2 * self.radius >= side:
                raise InputError(
                    f"ConnectionFields.radius is {self.radius}, so a field overlaps itself on a "
                    f"periodic axis of {side} cells."
                )

    @use_full_precision()
    def transmit(self, weights: Synapses, activity: Array) -> Float[Array, "rows columns"]:
        """Return Σ weight · activity per cell, for `activity` in (channels, *source.shape)."""
        return self.on_sheet(jnp.einsum("tcs,ts->tc", weights, self._gather_sources(activity)))

    def hebbian(self, pre: Array, post: Float[Array, "rows columns"]) -> Synapses:
        """Return pre · post at every synapse."""
        products = self._tile_values(post)[..., None] * self._gather_sources(pre)[:, None]
        return jnp.where(self.present, products, 0)

    @use_full_precision()
    def sum_weights(self, weights: Float[Array, "*cells sources"]) -> Float[Array, "*cells"]:
        """Return each cell's total. A product with ones halves the sum's time on a CPU."""
        return weights @ materialize(jnp.ones(weights.shape[-1], weights.dtype))

    def normalised(self, weights: Float[Array, "*cells sources"]) -> Float[Array, "*cells sources"]:
        """Return `unit_sum` for each cell."""
        totals = self.sum_weights(weights)
        return weights * materialize(1 / jnp.where(totals > 0, totals, 1))[..., None]

    def update_cells(
        self,
        weights: Synapses,
        pre: Array,
        post: Float[Array, "rows columns"],
        where: Bool[Array, "rows columns"],
    ) -> Synapses:
        """Return `normalised(weights + hebbian(pre, post))`, computed only for some cells.

        Its time is proportional to their number. Reverse mode does not support it.

        Args:
            weights: The weights, as from `random`.
            pre: The source cells' values, of shape (channels, *source.shape) or flattened.
            post: The target cells' values, multiplied by the learning rate.
            where: The cells to update. The others may keep their weights, which is exact if those
                sum to 1 and `post` is 0.

        Returns:
            The new weights.
        """
        post, is_selected = self._tile_values(post), split_into_tiles(where, False, jnp.pad).any(-1)
        (tiles,) = jnp.nonzero(is_selected, size=len(is_selected))

        def update_tile(rank: Array, weights: Synapses) -> Synapses:
            tile = get_row(tiles, rank)
            products = get_row(post, tile)[:, None] * self._gather_sources(pre, tile)
            growth = jnp.where(self.is_in_field(*self._compute_offsets(tile)), products, 0)
            grown = materialize(get_row(weights, tile) + growth)
            return set_row(weights, tile, self.normalised(grown))

        return jax.lax.fori_loop(0, is_selected.sum(), update_tile, weights)

    def is_in_field(self, rows: Array, columns: Array) -> Bool[Array, "..."]:
        """Return whether a source at these offsets from a field's centre belongs to the field."""
        return rows**2 + columns**2 <= (self.radius + 0.5) ** 2

    def random(self, key: PRNGKeyArray, width: ArrayLike = math.inf) -> Synapses:
        """Return uniform noise under a Gaussian with σ = `width`, with unit sum for each cell."""
        envelope = evaluate_kernel("gaussian", self.squared_distances, width) * self.present
        return unit_sum(envelope * (1 - draw_uniform_noise(key, envelope.shape)))

    def on_sheet(self, values: Array) -> Array:
        """Rearrange per-cell `values`, such as `weights.sum(-1)`, into the target's shape."""
        (rows, columns), trailing_shape = self.target.shape, values.shape[2:]
        tiles = values.reshape(-1, -(-columns // TILE[1]), *TILE, *trailing_shape).swapaxes(1, 2)
        return tiles.reshape(len(tiles) * TILE[0], -1, *trailing_shape)[:rows, :columns]

    def unfold(self, weights: Synapses) -> Float[Array, "rows columns channels side side"]:
        """Return each cell's field as a square image for each channel."""
        side, radius = 2 * self.radius + 1, self.radius
        tile, cell, source = jnp.indices(weights.shape, sparse=True)
        channel = source // (weights.shape[-1] // self.channels)
        row, column = (
            jnp.clip(offset, -radius, radius).astype(int) + radius for offset in self.offsets
        )
        images = jnp.zeros((*weights.shape[:2], self.channels, side, side), weights.dtype)
        synapses = images.at[tile, cell, channel, jnp.where(self.present, row, side), column]
        return self.on_sheet(synapses.set(weights, mode="drop", unique_indices=True))

    @property
    def offsets(self) -> tuple[Synapses, Synapses]:
        """From each field's centre to each of its sources, along rows and along columns."""
        return self._compute_offsets()

    @property
    def squared_distances(self) -> Synapses:
        """The squared distance from each field's centre to each of its sources."""
        rows, columns = self.offsets
        return rows**2 + columns**2

    @property
    def present(self) -> Bool[Array, "tiles cells sources"]:
        """Which entries of the weights are synapses. The others must stay at zero."""
        return self.is_in_field(*self.offsets)

    @property
    def size(self) -> int:
        """The number of synapses from one channel in an untruncated field."""
        return int(make_disc_mask(self.radius).sum())

    @property
    def layout(self) -> Layout:
        """The index tables that say which cells each entry of the weights connects."""
        return _build_layout(self)

    def _compute_offsets(self, tile: Array | None = None) -> tuple[Array, Array]:
        rows, columns = (
            get_row(jnp.asarray(positions, float), tile)[..., None, :]
            - get_row(jnp.asarray(centres, float), tile)[..., None]
            for centres, positions in zip(*self.layout[:2], strict=True)
        )
        return rows, columns

    def _gather_sources(self, activity: Array, tile: Array | None = None) -> Array:
        if activity.size != self.channels * self.source.units:
            raise InputError(
                f"activity has shape {activity.shape}, but these connections take "
                f"{self.channels} × {self.source.shape} values."
            )
        values = gather_rows(jnp.ravel(activity), get_row(self.layout.sources, tile))
        # Fused with its consumer, the gather would be repeated for every cell of a tile.
        return jax.lax.optimization_barrier(values)

    def _tile_values(self, values: Array) -> Float[Array, "tiles cells"]:
        return jax.lax.optimization_barrier(split_into_tiles(values, 0.0, jnp.pad))


def make_disc_mask(radius: int) -> Bool[np.ndarray, "side side"]:
    """Return a square mask of the cells within `radius` + ½ of its centre."""
    return np.hypot(*np.indices((2 * radius + 1,) * 2) - radius) <= radius + 0.5


def get_row(array: Any, index: Array | None) -> Any:
    """Return `array[index]` for a non-negative `index`, or the whole array if it is None."""
    if index is None:
        return array
    return jax.lax.dynamic_index_in_dim(array, index, keepdims=False, allow_negative_indices=False)


def set_row(array: Array, index: Array, row: Array) -> Array:
    """Return `array` with `row` at the non-negative `index`."""
    return jax.lax.dynamic_update_index_in_dim(array, row, index, 0, allow_negative_indices=False)


def split_into_tiles(values: Any, fill_value: float, pad: Callable[..., Any]) -> Any:
    """Return a sheet's `values` in the shape (tiles, cells), padded by NumPy's or JAX's `pad`."""
    padding = [(0, -side % tile) for side, tile in zip(values.shape, TILE, strict=True)]
    padded = pad(values, padding, constant_values=fill_value)
    tiles = padded.reshape(len(padded) // TILE[0], TILE[0], -1, TILE[1]).swapaxes(1, 2)
    return tiles.reshape(-1, math.prod(TILE))


@functools.lru_cache(32)
def _build_layout(fields: ConnectionFields) -> Layout:
    source = fields.source
    sides, cells = (np.reshape(sheet.shape, (2, 1, 1)) for sheet in (source, fields.target))
    steps = (np.indices(fields.target.shape) + 0.5 - cells / 2) * (fields.scale or sides / cells)
    centres = np.stack(
        [split_into_tiles(c, SENTINEL, np.pad) for c in np.floor(sides / 2 + steps).astype(int)]
    )
    offsets = np.argwhere(make_disc_mask(fields.radius)).T - fields.radius
    tile_sources = []
    for tile in centres.swapaxes(0, 1):
        rows, columns = (tile[:, tile[0] != SENTINEL, None] + offsets[:, None]).reshape(2, -1)
        distinct = np.unique(rows + 1j * columns)
        coordinates = np.stack([np.real(distinct), np.imag(distinct)]).astype(np.int32)
        is_inside = (coordinates >= 0) & (coordinates < sides[..., 0]) | np.array(source.wrapped)[
            :, None
        ]
        tile_sources.append(coordinates[:, is_inside.all(0)])
    # Padding to a multiple of 16 keeps the rows of the weights aligned.
    positions = np.full(
        (2, len(tile_sources), 16 * (max(r.shape[1] for r in tile_sources) // 16 + 1)),
        -SENTINEL,
        np.int32,
    )
    for tile, coordinates in enumerate(tile_sources):
        positions[:, tile, : coordinates.shape[1]] = coordinates
    sources = np.ravel_multi_index(tuple(positions), source.shape, mode="wrap").astype(np.int32)
    stacked = np.hstack([sources + channel * source.units for channel in range(fields.channels)])
    return Layout(centres, np.tile(positions, fields.channels), stacked)
