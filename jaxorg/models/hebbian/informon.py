"""Uttley's informon: a cell that learns to cancel its teacher."""

import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from jaxorg.engine import Model, Param, Rule, Stimulus, param
from jaxorg.parts import Weights
from jaxorg.stimuli import Gaussian


class Informon(Rule[Weights]):
    """Anti-Hebbian synapses beside a fixed one, the teacher d, which is a sample's last value.

        y = w·x + d,    Δw = −rate · y x

    Uttley 1970, in the least-mean-squares form that Linsker 1990 describes; Uttley's own weights
    are logarithms of probability ratios. It is smooth in all its parameters.

    Args:
        rate: The learning rate. Keep it well below 1 / mean(|x|²).

    Examples:
        >>> import jaxorg as jo
        >>> cues = jo.stimuli.Patterns([[1, 1, 1]])
        >>> jo.run(jo.models.Informon(), cues, steps=500, key=0).state.weights.round(3).tolist()
        [-0.5, -0.5]
    """

    rate: Param = param(0.02, low=0)

    def init(self, key: PRNGKeyArray, stimulus: Stimulus) -> Weights:
        """Return the initial state."""
        return Weights(jnp.zeros(stimulus.features - 1))

    def respond(self, state: Weights, x: Float[Array, "*batch inputs"]) -> Float[Array, "*batch"]:
        """Return the output activity for the input."""
        return x[..., :-1] @ state.weights + x[..., -1]

    def change(self, state: Weights, x: Float[Array, " inputs"], key: PRNGKeyArray) -> Array:
        """Return the update for one input, before the learning rate is applied."""
        return -self.respond(state, x) * x[:-1]

    def apply(self, state: Weights, change: Array) -> Weights:
        """Return the state after the update `change`."""
        return Weights(state.weights + self.rate * change)

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls(), Gaussian([2.0, 1.0, 0.5], mean=1.0))]
