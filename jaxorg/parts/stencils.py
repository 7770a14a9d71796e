"""Sums over a rectangular lattice's near neighbours, on the last axes of an array."""

from collections.abc import Iterable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from jaxorg.backend import materialize
from jaxorg.parts.sheet import Sheet


def sum_stencil(
    values: Array, offsets: Iterable[Any], wrapped: Iterable[bool], edge: str = "constant"
) -> Array:
    """Sum `values` at `offsets`. Open borders are padded in mode `edge`, by default with 0."""
    offsets, padded = np.array(list(offsets)), values
    max_offsets, first_axis = abs(offsets).max(0), values.ndim - offsets.shape[1]
    for axis, is_periodic in enumerate(wrapped):
        padding = [
            (int(max_offsets[axis]) * (other == first_axis + axis),) * 2
            for other in range(values.ndim)
        ]
        padded = jnp.pad(padded, padding, "wrap" if is_periodic else edge)
    # Fused into the sum, the padding would keep a CPU from vectorising it.
    padded = materialize(padded)
    corners = np.pad(max_offsets + offsets, [(0, 0), (first_axis, 0)])
    shifted = [jax.lax.slice(padded, list(c), list(c + values.shape)) for c in corners]
    return sum(shifted[1:], shifted[0])


def sum_neighbours(sheet: Sheet, values: Array, edge: str = "constant") -> Array:
    """Sum `values` over the sites one step away."""
    steps = np.eye(len(sheet.shape), dtype=int)
    return sum_stencil(values, [*steps, *-steps], sheet.wrapped, edge)


def compute_laplacian(sheet: Sheet, values: Array) -> Array:
    """Return the discrete Laplacian, with zero flux across open borders."""
    return sum_neighbours(sheet, values, "edge") - 2 * len(sheet.shape) * values


def list_offsets_within(radius: float, axes: int = 2) -> np.ndarray:
    """Return the offsets of the lattice sites within `radius`, excluding the centre."""
    box = np.indices((2 * int(radius) + 1,) * axes).reshape(axes, -1).T - int(radius)
    return box[box.any(1) & (np.sum(box**2, 1) <= radius**2)]
