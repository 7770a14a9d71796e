"""Linsker's rule in its online form, one input at a time."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from jaxorg.engine import Model, Param, Rule, Stimulus, param, part
from jaxorg.errors import InputError
from jaxorg.models.hebbian.linsker import Linsker
from jaxorg.parts import Arbor, GridArbor, Weights
from jaxorg.stimuli import Gaussian


class LinskerOnline(Rule[Weights]):
    """Hebb's rule with offsets. For inputs of zero mean its average is the drift of `Linsker`.

        y = Σⱼ aⱼ wⱼ (1 + xⱼ),    Δwᵢ = rate · (k1 + y (xᵢ + k2)),    n_E − 1 ≤ wᵢ ≤ n_E

    Linsker 1986, PNAS 83:7508. Weights at their bounds pass no gradient.

    Args:
        k1: The constant growth term. The mean weight stays near k1/|k2| when `k2` is negative.
        k2: The offset added to each presynaptic activity.
        excitatory: n_E, the fraction of excitatory synapses.
        arbor: The positions and density of the synapses. A sample has shape (sites,).
        rate: The learning rate: the time in `Linsker`'s equation that one sample represents.

    Raises:
        InputError: If the stimulus does not have one feature per site, at initialisation.

    Examples:
        >>> import jaxorg as jo
        >>> cell = jo.models.LinskerOnline(k1=3, arbor=jo.parts.GridArbor(3, 0.5))
        >>> float(jo.run(cell, jo.stimuli.Gaussian([1] * 9), steps=999, key=0).state.weights.max())
        0.5
    """

    k1: Param = param(0.45)
    k2: Param = param(-3.0)
    excitatory: Param = param(0.5, low=0, high=1)
    arbor: Arbor = part(GridArbor())
    rate: Param = param(0.02, low=0)

    def init(self, key: PRNGKeyArray, stimulus: Stimulus) -> Weights:
        """Return the initial state."""
        densities = self.arbor.shares
        if stimulus.features != densities.size:
            raise InputError(
                f"arbor has {densities.size} sites, but the stimulus has {stimulus.features} "
                "features; the counts must be equal."
            )
        return Weights(self.excitatory - jax.random.uniform(key, densities.shape))

    def respond(self, state: Weights, x: Float[Array, "*batch sites"]) -> Float[Array, "*batch"]:
        """Return the output activity for the input."""
        return (1 + x) @ jnp.ravel(self.arbor.shares * state.weights)

    def change(self, state: Weights, x: Float[Array, " sites"], key: PRNGKeyArray) -> Array:
        """Return the update for one input, before the learning rate is applied."""
        return self.k1 + self.respond(state, x) * (x.reshape(state.weights.shape) + self.k2)

    def apply(self, state: Weights, change: Array) -> Weights:
        """Return the state after the update `change`."""
        weights = state.weights + self.rate * change
        return Weights(jnp.clip(weights, self.excitatory - 1, self.excitatory))

    @classmethod
    def usual(cls) -> tuple[Model, Stimulus | None]:
        """Return the default model and stimulus."""
        return cls(), build_input_stimulus(Linsker())

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls(arbor=GridArbor(2, 0.5)), Gaussian([1.0, 2.0, 1.0, 0.5]))]


def build_input_stimulus(cell: Linsker) -> Gaussian:
    """Return a stimulus at the cell's synapses, with the covariance that `cell` assumes."""
    sites = np.reshape(cell.arbor.positions, (-1, 2))
    variances, axes = np.linalg.eigh(cell.covariance.at(cell.ratio * (sites[:, None] - sites)))
    return Gaussian(variances.clip(0), axes=axes)
