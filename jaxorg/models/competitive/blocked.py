"""Online competitive learning at the speed of matrix products, without approximation.

Each step moves unit r a fraction g_r of the way to the sample. So within a stride of steps every
weight is a mixture of its initial value and the stride's samples, and its product with a later
sample follows from two matrix products: samples with initial weights, and samples with each other.
The loop then works on one number for each unit and sample, not one for each unit and feature.
"""

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from jaxorg.backend import (
    find_two_lowest,
    materialize,
    max_over_population,
    scan_in_chunks,
    sum_last_axis,
)
from jaxorg.engine import Block, hard
from jaxorg.parts import compute_dissimilarity, winner
from jaxorg.parts.competition import SMOOTH_WINNER
from jaxorg.parts.search import compute_score_margin

Prototypes = Float[Array, "units features"]
Mixture = Float[Array, "terms units"]
"""Row i holds w·xᵢ until step i, and then the fraction of w that is xᵢ. Both follow the same
linear update as w. The last row holds the fraction that is the initial weight."""
ComputeGain = Callable[[Any, Int[Array, ""]], Float[Array, " units"]]
"""g from the model at that step and the winning unit."""

MIN_FEATURES = 12
"""With fewer, the matrix products save less than their bookkeeping costs."""
MAX_ERROR_RATIO = 64
"""Scores whose error is within this factor of that of direct differences need no recheck. The
weights themselves carry as much rounding error after a few thousand steps."""


def choose_stride(feature_count: int) -> int:
    """Return the number of steps to compute together; 1 if the blocked update would be slower."""
    return 1 if feature_count < MIN_FEATURES else 16 if feature_count < 256 else 32


def advance_weights(weights: Prototypes, block: Block, compute_gain: ComputeGain) -> Prototypes:
    """Return the weights after `w += compute_gain(model, winner) * (x − w)` for each step."""
    advance_stride = partial(_advance_stride, compute_gain)
    return scan_in_chunks(advance_stride, weights, block, choose_stride(weights.shape[1]))


def _advance_stride(compute_gain: ComputeGain, weights: Prototypes, block: Block) -> Prototypes:
    mixture, is_undecided = _mix_by_products(compute_gain, weights, block)
    mixture = jax.lax.cond(
        max_over_population(is_undecided),
        lambda: jnp.where(is_undecided, _mix_directly(compute_gain, weights, block), mixture),
        lambda: mixture,
    )
    return mixture[-1][:, None] * weights + mixture[:-1].T @ block.inputs


def _mix_by_products(
    compute_gain: ComputeGain, weights: Prototypes, block: Block
) -> tuple[Mixture, Bool[Array, ""]]:
    """Return the mixture, and whether rounding may have changed the winner of any step."""

    def run_step(model: Any, carry: Any, inputs: Any, key: Array) -> Any:
        mixture, w_dot_x, norms, is_undecided = carry
        index, targets, x_dot_x, margin, min_safe = inputs
        scores = hard(norms / 2 - w_dot_x, "the winning unit", SMOOTH_WINNER)
        unit, lowest, second = find_two_lowest(jax.lax.stop_gradient(scores))
        is_undecided |= (second <= lowest + margin) & (lowest < min_safe)
        g = compute_gain(model, unit)
        norms = (1 - g) ** 2 * norms + 2 * g * (1 - g) * w_dot_x + g**2 * x_dot_x
        mixture = _update_mixture(mixture, index, targets, g)
        # Read after the update, the next row needs no copy of the mixture from before it.
        w_dot_x = jax.lax.dynamic_index_in_dim(mixture, index + 1, keepdims=False)
        return mixture, w_dot_x, norms, is_undecided

    center = block.inputs.mean(0)  # squared norms lose their digits far from zero
    w, x = weights - center, block.inputs - center
    norms, products = sum_last_axis(w**2), x @ x.T
    w_dot_x = materialize(w @ x.T).T  # or XLA would compute x @ w.T, which is slower on a CPU
    x_dot_x = jnp.sum(x**2, 1)
    max_norm = jnp.sqrt(jnp.maximum(norms.max(), x_dot_x.max()))
    margins = compute_score_margin(jnp.sqrt(x_dot_x), max_norm, x.shape[1])
    # The margin of direct differences is proportional to |x − w|², which is |x|² + 2·score.
    direct_margin = compute_score_margin(jnp.zeros_like(max_norm), jnp.ones(()), x.shape[1])
    min_safe_scores = (margins / (MAX_ERROR_RATIO * direct_margin) - x_dot_x) / 2
    targets = jnp.pad(jnp.triu(products, 1), [(0, 0), (0, 1)]) + np.eye(len(x), len(x) + 1)
    inputs = jnp.arange(len(x)), targets, x_dot_x, margins, min_safe_scores
    carry = jnp.vstack([w_dot_x, jnp.ones_like(norms)]), w_dot_x[0], norms, jnp.array(False)
    mixture, _, _, is_undecided = block.scan(run_step, carry, inputs)
    return mixture, is_undecided


def _mix_directly(compute_gain: ComputeGain, weights: Prototypes, block: Block) -> Mixture:
    def run_step(model: Any, carry: Any, inputs: Any, key: Array) -> Any:
        (mixture, weights), (index, targets, x) = carry, inputs
        g = compute_gain(model, winner(compute_dissimilarity("euclidean", weights, x)))
        return _update_mixture(mixture, index, targets, g), weights + g[:, None] * (x - weights)

    length = len(block)
    inputs = jnp.arange(length), jnp.eye(length, length + 1, dtype=weights.dtype), block.inputs
    carry = jnp.ones((length + 1, len(weights)), weights.dtype), weights
    # This branch is rare. Marked as differentiable, it is neither fused nor unrolled.
    return dataclasses.replace(block, is_differentiable=True).scan(run_step, carry, inputs)[0]


def _update_mixture(mixture: Mixture, index: Array, targets: Array, g: Array) -> Mixture:
    """Move each row by `g` towards its target. Row `index` becomes a fraction, starting at 0."""
    is_current = jnp.arange(len(mixture))[:, None] == index
    return jnp.where(is_current, 0, mixture) * (1 - g) + g * targets[:, None]
