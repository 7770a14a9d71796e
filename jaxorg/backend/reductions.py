"""Minima and their indices, in the form that each platform vectorises."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from jaxorg.backend.profiles import get_profile

LANE_COUNT, MAX_SLICED_SIZE = 16, 1024
MIN_VECTORIZED_ROWS = 33
"""XLA compiles a fused reduction over fewer rows to scalar code."""


def argmin(scores: Array, axis: int = -1) -> Int[Array, "..."]:
    """Return the int32 index of the first minimum along `axis`."""
    axis %= scores.ndim
    if get_profile().has_fast_variadic_reduce:
        return jax.lax.argmin(scores, axis, jnp.int32)
    keys, indices = (
        _to_ordered_integers(scores),
        jax.lax.broadcasted_iota(jnp.int32, scores.shape, axis),
    )
    return jnp.where(keys == keys.min(axis, keepdims=True), indices, scores.shape[axis]).min(axis)


def find_unique_minimum(
    scores: Float[Array, "units rows"], compute_margin: Callable[[Array], Array]
) -> Int[Array, " rows"]:
    """Return the index of each column's minimum, or −1 if it is not unique within a margin.

    `compute_margin` maps the columns' minima to the distance within which another score ties.
    """
    unit_count = len(scores)
    if get_profile().has_fast_variadic_reduce or unit_count > 2**23:  # float32 holds 2²⁴ exactly
        # Along the first axis, XLA would store the indices, which triples the memory traffic.
        index, lowest, second = _reduce_two_lowest(scores.T)
        return jnp.where(second > lowest + compute_margin(lowest), index, -1)
    lowest = _reduce_first_axis(jnp.minimum, scores)
    threshold = jax.lax.optimization_barrier(lowest + compute_margin(lowest))
    # Each candidate adds unit_count + its index, so that one sum both counts and identifies them.
    codes = unit_count + jax.lax.broadcasted_iota(jnp.float32, scores.shape, 0)
    total = _reduce_first_axis(jnp.add, jnp.where(scores <= threshold, codes, 0))
    index = (total - unit_count).astype(jnp.int32)
    return jnp.where((total > 0) & (total < 2 * unit_count), index, -1)


def find_two_lowest(scores: Float[Array, " units"]) -> tuple[Int[Array, ""], Array, Array]:
    """Return the index of the first minimum, its score, and the lowest of the other scores."""
    if get_profile().has_fast_variadic_reduce:
        return _reduce_two_lowest(scores)
    index, keys = argmin(scores), _to_ordered_integers(scores)
    second = jnp.where(jnp.arange(len(scores)) == index, jnp.iinfo(keys.dtype).max, keys).min()
    return index, _to_floats(keys.min(), scores.dtype), _to_floats(second, scores.dtype)


def sum_last_axis(values: Array, min_size: int = 64) -> Array:
    """Return `values.sum(-1)`, from `min_size` on in a form that a CPU fuses with its producer."""
    size = values.shape[-1]
    if get_profile().has_fast_variadic_reduce or not min_size <= size <= MAX_SLICED_SIZE:
        return values.sum(-1)
    whole = size - size % LANE_COUNT
    first, *others = jnp.split(values[..., :whole], size // LANE_COUNT, -1)
    return sum(others, first).sum(-1) + (values[..., whole:].sum(-1) if whole < size else 0)


def _reduce_first_axis(operation: Any, values: Array) -> Array:
    """Reduce with a ufunc, first across a few slices, because only that fuses with `values`."""
    slice_count = min(8, len(values) // MIN_VECTORIZED_ROWS)
    if slice_count < 2:
        return operation.reduce(values)
    length = len(values) // slice_count
    slices = [values[index * length :][:length] for index in range(slice_count)]
    leftover = [values[index] for index in range(slice_count * length, len(values))]
    return reduce(operation, leftover, operation.reduce(reduce(operation, slices)))


def _to_ordered_integers(scores: Array) -> Array:
    """Return integers in the same order. A CPU compares floats slowly, because of NaN."""
    if not jnp.issubdtype(scores.dtype, jnp.floating):
        return scores
    bits = jax.lax.bitcast_convert_type(scores, f"int{8 * scores.dtype.itemsize}")
    return jnp.where(bits < 0, jnp.iinfo(bits.dtype).min - bits, bits)


def _to_floats(keys: Array, dtype: Any) -> Array:
    bits = jnp.where(keys < 0, jnp.iinfo(keys.dtype).min - keys, keys)
    return jax.lax.bitcast_convert_type(bits, dtype)


def _reduce_two_lowest(scores: Array) -> tuple[Array, Array, Array]:
    """`find_two_lowest` along the last axis, in one pass."""

    def merge(left: Any, right: Any) -> tuple[Array, Array, Array]:
        is_left = (left[1] < right[1]) | ((left[1] == right[1]) & (left[0] < right[0]))
        second = jnp.minimum(jnp.maximum(left[1], right[1]), jnp.minimum(left[2], right[2]))
        return jnp.where(is_left, left[0], right[0]), jnp.minimum(left[1], right[1]), second

    axis = scores.ndim - 1
    indices = jax.lax.broadcasted_iota(jnp.int32, scores.shape, axis)
    infinity = jnp.array(jnp.inf, scores.dtype)
    operands = indices, scores, jnp.full_like(scores, jnp.inf)
    return jax.lax.reduce(
        operands, (jnp.int32(scores.shape[-1] - 1), infinity, infinity), merge, (axis,)
    )


@jax.custom_batching.custom_vmap
def max_over_population(value: Array) -> Array:
    """Return `value` or, under `vmap`, its maximum over all members.

    A `cond` or `while_loop` on the result remains a branch, where `vmap` would run both sides.
    """
    return value


@max_over_population.def_vmap
def _reduce_members(axis_size: int, in_batched: list[bool], values: Array) -> tuple[Array, bool]:
    return max_over_population(values.max(0)), False
