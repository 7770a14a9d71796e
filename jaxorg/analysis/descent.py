"""Gradient descent with an optax optimiser, which survives steps to a non-finite loss."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array


def run_descent(
    evaluate_loss: Callable[[Array, Array], Array],
    point: Array,
    optimiser: optax.GradientTransformation,
    iterations: int,
    is_stochastic: bool = False,
) -> tuple[Array, Array, Array]:
    """Return the best point, its loss, and the loss at each iteration.

    Args:
        evaluate_loss: Maps a point and the number of the iteration to the loss.
        point: The first point.
        optimiser: Any from optax.
        iterations: The number of its steps.
        is_stochastic: Whether the loss differs between iterations. Its values cannot then be
            compared, so the latest point counts as the best.
    """
    transformation = optax.with_extra_args_support(optimiser)

    def run_iteration(carry: Any, iteration: Array) -> tuple[Any, Array]:
        point, optimiser_state, best_point, best_loss = carry
        loss, gradient = jax.value_and_grad(evaluate_loss)(point, iteration)
        update, next_state = transformation.update(
            gradient,
            optimiser_state,
            point,
            value=loss,
            grad=gradient,
            value_fn=lambda point: evaluate_loss(point, iteration),
        )
        is_finite = jnp.isfinite(loss) & jnp.isfinite(gradient).all()
        is_best = is_finite & (is_stochastic | (loss < best_loss))
        best_point = jnp.where(is_best, point, best_point)
        return (
            jnp.where(is_finite, point + update, (point + best_point) / 2),
            jax.tree.map(lambda *pair: jnp.where(is_finite, *pair), next_state, optimiser_state),
            best_point,
            jnp.where(is_best, loss, best_loss),
        ), loss

    carry = point, transformation.init(point), point, jnp.array(jnp.inf, point.dtype)
    (_, _, best_point, best_loss), losses = jax.lax.scan(
        run_iteration, carry, jnp.arange(iterations)
    )
    return best_point, best_loss, losses
