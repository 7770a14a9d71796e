"""Hebb's rule with a decay that normalises the weights: principal components."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from jaxorg.engine import Model, Param, Rule, Stimulus, Weighted, averaged, param
from jaxorg.parts import Weights, unit_length
from jaxorg.stimuli import Gaussian


class Oja(Rule[Weights]):
    """A linear cell that finds the first principal component of inputs with zero mean.

        y = w·x,    Δw = rate · y (x − y w)

    Oja 1982, J Math Biol 15:267. It is smooth in all its parameters.

    Args:
        rate: The learning rate. Keep it well below 1 / (total input variance).

    Examples:
        >>> import jaxorg as jo
        >>> ellipse = jo.stimuli.Gaussian([4.0, 1.0]).sigma_points()
        >>> cell = jo.run(jo.averaged(jo.models.Oja(0.02)), ellipse, steps=500, key=0).state
        >>> abs(cell.weights).round(3).tolist()
        [1.0, 0.0]
    """

    rate: Param = param(0.002, low=0)

    def init(self, key: PRNGKeyArray, stimulus: Stimulus) -> Weights:
        """Return the initial state."""
        return Weights(unit_length(jax.random.normal(key, (stimulus.features,))))

    def respond(self, state: Weights, x: Float[Array, "*batch inputs"]) -> Float[Array, "*batch"]:
        """Return the output activity for the input."""
        return x @ state.weights

    def change(self, state: Weights, x: Float[Array, " inputs"], key: PRNGKeyArray) -> Array:
        """Return the update for one input, before the learning rate is applied."""
        y = self.respond(state, x)
        return y * (x - y * state.weights)

    def apply(self, state: Weights, change: Array) -> Weights:
        """Return the state after the update `change`."""
        return Weights(state.weights + self.rate * change)

    def mean_change(self, state: Weights, batch: Weighted, key: PRNGKeyArray) -> Array:
        """Return the probability-weighted mean of `change` over `batch`."""
        x, probabilities = batch
        y = self.respond(state, x)
        return (probabilities * y) @ x - jnp.sum(probabilities * y**2) * state.weights

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        stimulus = Gaussian([2.0, 1.0, 0.5])
        return [(cls(0.02), stimulus), (averaged(cls(0.05), batch=8), stimulus)]
