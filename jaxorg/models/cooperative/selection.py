"""Didday's winner-take-all network."""

from dataclasses import KW_ONLY

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from jaxorg.engine import Dynamics, Model, OptionalParam, Param, State, Stimulus, hard, param


class Potentials(State):
    """The state of `Maxselector`.

    Attributes:
        competitors: u, the potentials of the competing cells, along the first axis. Shape (units,
            *positions).
        inhibitor: v, the potential of their common inhibitory cell. Shape (*positions).
    """

    competitors: Float[Array, "units *positions"]
    inhibitor: Float[Array, "*positions"]


class Maxselector(Dynamics[Potentials]):
    """Cells excite themselves and a common inhibitor, until only the largest input is active.

        uᵢ′ = −uᵢ + w₁ fᵢ − w₂ max(v, 0) − h₁ + sᵢ,    τ v′ = −v + Σ fᵢ − h₂,    fᵢ = [uᵢ > k]

    Didday 1970; Amari & Arbib 1977. Firing is a hard choice: gradients need a `temperature`.

    Args:
        inputs: s, the input of each cell, shape (units,).
        excitation: w₁, the weight of the self-excitation.
        inhibition: w₂, the weight of the inhibitor on each cell.
        threshold: k, the firing threshold.
        rest: h₁, the constant subtracted from each cell's input.
        inhibitor_rest: h₂, the constant subtracted from the inhibitor's input.
        lag: τ, the inhibitor's time constant, in time constants of u. The textbook's τ = w₂ = 1
            often leaves several winners.
        temperature: The width of the sigmoid that replaces the step f. None is a hard threshold.
        dt: The time step, in time constants of u.

    Examples:
        >>> import jaxorg as jo
        >>> network = jo.models.Maxselector([0.5, 1.0, 0.8])
        >>> network.firing(jo.run(network, steps=2000, key=0).state).tolist()
        [0.0, 1.0, 0.0]
    """

    inputs: Param = param(ndim=1)
    excitation: Param = param(1.0, low=0)
    inhibition: Param = param(1.5, low=0)
    threshold: Param = param(0.1)
    rest: Param = param(0.1)
    inhibitor_rest: Param = param(0.5)
    lag: Param = param(0.1, above=0)
    temperature: OptionalParam = param(None, above=0)
    _: KW_ONLY
    dt: Param = param(0.01, above=0)
    takes_input = False

    def init(self, key: PRNGKeyArray, stimulus: None) -> Potentials:
        """Return the initial state."""
        return Potentials(jnp.zeros(self.inputs.shape), jnp.zeros(self.inputs.shape[1:]))

    def firing(self, state: Potentials) -> Array:
        """Return the firing rate f of each competing cell."""
        margin = state.competitors - self.threshold
        if self.temperature is None:
            return (hard(margin, "whether a cell fires", "a temperature above 0") > 0).astype(float)
        return jax.nn.sigmoid(margin / self.temperature)

    def support(self, firing: Array) -> Array:
        """Return the excitatory input of each cell, which here is its own firing rate."""
        return firing

    def drift(self, state: Potentials, x: None) -> Potentials:
        """Return the time derivative of the state."""
        f, (u, v) = self.firing(state), (state.competitors, state.inhibitor)
        inhibition = self.inhibition * jnp.maximum(v, 0) + self.rest
        return Potentials(
            self.inputs - u + self.excitation * self.support(f) - inhibition,
            (f.sum(0) - v - self.inhibitor_rest) / self.lag,
        )

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls([0.5, 1.0, 0.8], dt=0.05), None), (cls([0.5, 1.0], temperature=0.1), None)]
