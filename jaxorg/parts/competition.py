"""Hard and soft selection of the unit nearest to an input."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from jaxorg.backend import argmin
from jaxorg.engine import hard

SMOOTH_WINNER = "a temperature above 0"

MAX_PAIRWISE_UNITS = 256
"""Up to this many units, comparing every pair is faster than a sort."""


def winner(
    scores: Float[Array, "*batch units"], smooth: str | None = SMOOTH_WINNER
) -> Int[Array, "*batch"]:
    """Return the index of the unit with the lowest score; the first one if several tie.

    Args:
        scores: Shape (*batch, units). Lower is better.
        smooth: The differentiable alternative that the error message recommends, if there is one.

    Returns:
        Indices of shape (*batch,).

    Raises:
        HardChoiceError: If `scores` is differentiated.
    """
    return argmin(hard(scores, "the winning unit", smooth))


def compute_soft_winners(
    scores: Float[Array, "*batch units"], temperature: Array
) -> Float[Array, "*batch units"]:
    """Return softmax(−scores / temperature) along the last axis.

    Args:
        scores: Shape (*batch, units). Lower is better.
        temperature: The softmax temperature, above 0, in the unit of the scores.

    Returns:
        Each unit's probability of winning, in the shape of `scores`.
    """
    min_score = jax.lax.stop_gradient(scores.min(-1, keepdims=True))
    return jax.nn.softmax((min_score - scores) / temperature)


def compute_win_fractions(scores: Float[Array, " units"], temperature: Array | None) -> Array:
    """Return a one-hot vector of the winner or, with a temperature, `compute_soft_winners`."""
    if temperature is None:
        return (jnp.arange(len(scores)) == winner(scores)).astype(scores.dtype)
    return compute_soft_winners(scores, temperature)


def compute_ranks(
    scores: Float[Array, " units"], temperature: Array | None
) -> Float[Array, " units"]:
    """Return each unit's rank from 0. Ties favour the lower index, or are averaged if soft."""
    if temperature is not None:
        return _compute_soft_ranks(scores, temperature)
    scores, indices = hard(scores, "the ranking of units", SMOOTH_WINNER), jnp.arange(len(scores))
    if len(scores) > MAX_PAIRWISE_UNITS:
        order = jax.lax.top_k(-scores, len(scores))[1]  # faster than `argsort` on a CPU
        return (
            jnp.zeros_like(scores).at[order].set(indices.astype(scores.dtype), unique_indices=True)
        )
    other = scores[:, None]
    is_ranked_before = jnp.where(indices[:, None] < indices, other <= scores, other < scores)
    return is_ranked_before.astype(scores.dtype).sum(0)


@jax.checkpoint  # otherwise a gradient would store every pair of every step
def _compute_soft_ranks(
    scores: Float[Array, " units"], temperature: Array
) -> Float[Array, " units"]:
    return jax.nn.sigmoid((scores[:, None] - scores) / temperature).sum(1) - 0.5


def wrap_difference(difference: Array, period: Array | None) -> Array:
    """Wrap differences of periodic features into [−period/2, period/2].

    Args:
        difference: Differences of shape (..., features).
        period: Each feature's period, or 0 if it is not periodic. None disables wrapping.

    Returns:
        The wrapped differences, in the shape of `difference`.
    """
    if period is None:
        return difference
    return difference - period * jnp.round(difference / jnp.where(period > 0, period, jnp.inf))


def wrap_difference_softly(difference: Array, period: Array, temperature: Array) -> Array:
    """Return `wrap_difference` without its discontinuity at half of the period.

    The result is a softmax-weighted mean of the three nearest periodic images.

    Args:
        difference: Differences of shape (..., features).
        period: Each feature's period, or 0 if it is not periodic; shape (features,).
        temperature: The softmax temperature, above 0, in squared units of `difference`.

    Returns:
        The wrapped differences, in the shape of `difference`.
    """
    images = wrap_difference(difference, period)[..., None] + period[..., None] * jnp.arange(
        -1.0, 2.0
    )
    return jnp.sum(compute_soft_winners(images**2, temperature) * images, -1)
