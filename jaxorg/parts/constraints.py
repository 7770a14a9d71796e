"""Constraints on synaptic weights."""

from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array


def unit_length(weights: Any, axis: int | None = -1) -> Array:
    """Scale weights to unit Euclidean norm. A zero vector is unchanged.

    Args:
        weights: An array of any shape.
        axis: The axis over one cell's synapses, or None for the whole array.

    Returns:
        The normalised weights, in the same shape.
    """
    squared = jnp.sum(weights**2, axis, keepdims=True)
    return weights / jnp.sqrt(jnp.where(squared > 0, squared, 1))


def fixed_sum(
    weights: Array, total: Array | float, low: Array | float, high: Array | float
) -> Array:
    """Project weights on to those within the bounds that sum to `total` along the last axis.

    All weights receive one shift. Subtracting the excess and then clipping would change the sum.

    Args:
        weights: Shape (..., synapses).
        total: The required sum for each cell.
        low: The lower bound of each weight.
        high: The upper bound of each weight.

    Returns:
        The nearest feasible weights, in the same shape.
    """
    shift = _find_common_shift(*jax.lax.stop_gradient((weights, total, low, high)))
    # The shift identifies the free weights. Distributing the residual gives the correct gradient.
    shifted = jnp.clip(weights + shift, low, high)
    is_free = (shifted > low) & (shifted < high)
    residual = total - shifted.sum(-1, keepdims=True)
    return shifted + is_free * residual / jnp.maximum(is_free.sum(-1, keepdims=True), 1)


def _find_common_shift(weights: Array, total: Any, low: Any, high: Any) -> Array:
    """Return the shift by Newton's method, with bisection where a step leaves the bracket."""
    precision = jnp.finfo(weights.dtype)
    tolerance = 8 * precision.eps * (abs(weights).sum(-1, keepdims=True) + abs(total))

    def refine_shift(carry: tuple) -> tuple:
        iteration, _, shift, lower, upper = carry
        shifted = weights + shift
        residual = total - jnp.clip(shifted, low, high).sum(-1, keepdims=True)
        slope = jnp.sum((shifted > low) & (shifted < high), -1, weights.dtype, keepdims=True)
        lower, upper = jnp.where(residual > 0, shift, lower), jnp.where(residual > 0, upper, shift)
        newton, is_unconverged = shift + residual / slope, abs(residual) > tolerance
        next_shift = jnp.where((lower < newton) & (newton < upper), newton, (lower + upper) / 2)
        return (
            iteration + 1,
            is_unconverged.any(),
            jnp.where(is_unconverged, next_shift, shift),
            lower,
            upper,
        )

    def should_continue(carry: tuple) -> Array:
        iteration, has_unconverged, *_ = carry
        return has_unconverged & (iteration < 2 * precision.nmant)

    lower, upper = (low - weights).min(-1, keepdims=True), (high - weights).max(-1, keepdims=True)
    initial = 0, True, jnp.clip(0, lower, upper), lower, upper
    _, _, shift, _, _ = jax.lax.while_loop(should_continue, refine_shift, initial)
    return shift


def unit_sum(weights: Array, axis: int | tuple[int, ...] = -1) -> Array:
    """Scale weights so that they sum to 1. A zero vector is unchanged.

    Args:
        weights: A non-negative array of any shape.
        axis: The axis or axes over one cell's synapses.

    Returns:
        The normalised weights, in the same shape.
    """
    total = jnp.sum(weights, axis, keepdims=True)
    return weights * (1 / jnp.where(total > 0, total, 1))


def zero_sum(change: Array, free: Array, axis: int | tuple[int, ...] = -1) -> Array:
    """Subtract from a weight change its mean over the free synapses.

    Args:
        change: The change of each weight.
        free: A mask, in the same shape, of the synapses that may change.
        axis: The axis or axes over one cell's synapses.

    Returns:
        A change that sums to zero along `axis`, and is zero outside `free`.
    """
    mean = jnp.sum(change * free, axis, keepdims=True)
    return free * (change - mean / jnp.maximum(jnp.sum(free, axis, keepdims=True), 1))
