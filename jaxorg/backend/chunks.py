"""Loops over chunks of rows, which bound the size of temporary arrays."""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jaxtyping import Array

T = TypeVar("T")

MAX_UNCOMPENSATED_CHUNKS = 64
"""Up to so many subtotals, a sequential float32 sum has a relative error below 10⁻⁶."""


def split_into_chunks(total: int, max_length: int) -> tuple[int, int, int]:
    """Return (chunk_count, length, remainder). A remainder is compiled apart, so it is avoided."""
    longest = max(1, min(total, max_length))
    divisors = (length for length in range(longest, (longest - 1) // 2, -1) if total % length == 0)
    length = next(divisors, longest)
    return total // length, length, total % length


def slice_rows(rows: T, start: Any, length: int) -> T:
    """Return `length` rows of every leaf, from an index `start` that may be traced."""
    return jax.tree.map(lambda leaf: jax.lax.dynamic_slice_in_dim(leaf, start, length), rows)


def scan_in_chunks(function: Callable[[T, Any], T], carry: T, rows: Any, length: int) -> T:
    """Apply `function(carry, chunk)` to chunks of `length` rows, and then to any remainder."""
    chunk_count, remainder = divmod(_count_rows(rows), length)
    if chunk_count == 1 and not remainder:
        return function(carry, rows)
    if chunk_count:
        carry = jax.lax.fori_loop(
            0,
            chunk_count,
            lambda i, carry: function(carry, slice_rows(rows, i * length, length)),
            carry,
        )
    if remainder:
        carry = function(carry, jax.tree.map(lambda leaf: leaf[-remainder:], rows))
    return carry


def sum_in_chunks(function: Callable[..., T], arguments: tuple, max_length: int) -> T:
    """Return the sum of `function(*chunk)` over chunks of the first axis of `arguments`."""
    chunk_count, length, remainder = split_into_chunks(_count_rows(arguments), max_length)
    if chunk_count == 1 and not remainder:
        return function(*arguments)
    shapes = jax.eval_shape(lambda rows: function(*slice_rows(rows, 0, length)), arguments)
    zeros = jax.tree.map(jnp.zeros_like, shapes)

    def add(total: T, chunk: tuple) -> T:
        return jax.tree.map(jnp.add, total, function(*chunk))

    def add_compensated(carry: tuple[T, T], chunk: tuple) -> tuple[T, T]:
        """Kahan summation: `lost` holds the low-order digits that `total` could not take."""
        total, lost = carry
        term = add(lost, chunk)
        new_total = jax.tree.map(jnp.add, total, term)
        return new_total, jax.tree.map(lambda t, new, old: t - (new - old), term, new_total, total)

    if chunk_count <= MAX_UNCOMPENSATED_CHUNKS:
        return scan_in_chunks(add, zeros, arguments, length)
    return scan_in_chunks(add_compensated, (zeros, zeros), arguments, length)[0]


def map_in_chunks(function: Callable[[Any], T], rows: Any, max_length: int) -> T:
    """Return `function(rows)` for a function that treats rows independently.

    The last chunk overlaps its predecessor, so that one compiled body serves all chunks.
    """
    row_count = _count_rows(rows)
    chunk_count = -(-row_count // max(max_length, 1))
    if chunk_count <= 1:
        return function(rows)
    length = min(max(max_length, 1), -(-row_count // chunk_count // 128) * 128)

    def map_chunk(start: Any) -> T:
        return function(slice_rows(rows, start, length))

    def write_chunk(index: Array, outputs: T) -> T:
        start = jnp.minimum(index * length, row_count - length)
        return jax.tree.map(
            lambda output, chunk: jax.lax.dynamic_update_slice_in_dim(output, chunk, start, 0),
            outputs,
            map_chunk(start),
        )

    outputs = jax.tree.map(
        lambda leaf: jnp.zeros((row_count, *leaf.shape[1:]), leaf.dtype),
        jax.eval_shape(map_chunk, 0),
    )
    return jax.lax.fori_loop(0, chunk_count, write_chunk, outputs)


def _count_rows(rows: Any) -> int:
    return len(jax.tree.leaves(rows)[0])
