"""The code of maximum entropy for a given mean activity."""

from dataclasses import KW_ONLY
from typing import Literal

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from jaxorg.engine import Ascent, Model, Param, Stimulus, is_known, param, static
from jaxorg.errors import InputError

MIN_PROBABILITY = 1e-4


class MaximumEntropyCode(Ascent):
    """The probabilities p of a cell's activity levels f maximise −Σ p ln p, with Σ p f fixed.

    The problem of section 6 of Intrator's "Neuronal goals". It is smooth in its parameters.

    Args:
        levels: f, the activity levels, shape (levels,).
        mean: Σ p f, strictly between the minimum and the maximum level.
        rate: The step size. Keep it below twice the smallest probability.
        optimiser: "sgd", "adam", or "momentum" with a decay of 0.9.

    Raises:
        InputError: If `mean` is not strictly between the minimum and the maximum of `levels`.

    Examples:
        >>> import jaxorg as jo
        >>> code = jo.models.MaximumEntropyCode([0, 1, 2], mean=1.0)
        >>> p = jo.run(code, steps=2000, key=0).state.weights
        >>> round(float(p.max()), 3)
        0.333
    """

    levels: Param = param(ndim=1, scheduled=False)
    mean: Param = param(1.0)
    _: KW_ONLY
    rate: Param = param(0.002, low=0)
    optimiser: Literal["adam", "sgd", "momentum"] = static("sgd")
    takes_input = False

    def validate(self) -> None:
        """Raise `InputError` if the fields are invalid."""
        if (
            is_known(self.levels, self.mean)
            and not self.levels.min() < self.mean < self.levels.max()
        ):
            raise InputError(
                f"mean={self.mean} must lie between the levels, {self.levels.min()} and "
                f"{self.levels.max()}."
            )

    def start(self, key: PRNGKeyArray, stimulus: None) -> Float[Array, " levels"]:
        """Return the initial weights."""
        return jax.nn.softmax(jax.random.normal(key, self.levels.shape))

    def constrain(self, weights: Array) -> Array:
        """Return the nearest vector with sum 1 and mean activity `mean`."""
        p, centred = weights + (1 - weights.sum()) / len(weights), self.levels - self.levels.mean()
        return p + centred * (self.mean - p @ self.levels) / jnp.sum(centred**2)

    def objective(self, weights: Array, x: None = None) -> Float[Array, ""]:
        """Return the objective that is maximised."""
        # Below MIN_PROBABILITY the entropy is extended linearly, so its gradient raises p.
        clipped = jnp.maximum(weights, MIN_PROBABILITY)
        return -jnp.sum(weights * jnp.log(clipped) + weights - clipped)

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls([0.5, 1.5, 2.5, 3.5], 1.9), None)]
