"""One cell of Linsker's layered network."""

from dataclasses import KW_ONLY

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from jaxorg.engine import Dynamics, Model, Param, Stimulus, derived, param, part
from jaxorg.parts import Arbor, Covariance, GaussianCovariance, GridArbor, ScatteredArbor, Weights


class Linsker(Dynamics[Weights]):
    """A linear cell whose bounded weights follow Hebb's rule, averaged over its inputs.

        dwᵢ/dt = k1 + Σⱼ aⱼ (Qᵢⱼ + k2) wⱼ,    n_E − 1 ≤ wᵢ ≤ n_E

    Q is the covariance of the inputs and a the fraction of synapses at each site.

    Linsker 1986, PNAS 83:7508, in the form of MacKay & Miller 1990. Weights at their bounds pass no
    gradient, so differentiate before the cell matures.

    Args:
        k1: The constant growth term. The mean weight stays near k1/|k2| when `k2` is negative.
        k2: The constant added to every entry of Q.
        ratio: The arbor's radius divided by that of the layer below.
        excitatory: n_E, the fraction of excitatory synapses.
        arbor: The positions and density of the synapses.
        covariance: Q, as a function of displacement in radii of the layer below.
        dt: The time step. Keep it below 2/|k2|.

    Examples:
        >>> import jaxorg as jo
        >>> cell = jo.run(jo.models.Linsker(k1=0.45), steps=2500, key=0).state
        >>> float(cell.weights[12, 12]), float(cell.weights[12, 2])  # an ON-centre cell
        (0.5, -0.5)
    """

    k1: Param = param(0.45)
    k2: Param = param(-3.0)
    ratio: Param = param(3**0.5, above=0)
    excitatory: Param = param(0.5, low=0, high=1)
    arbor: Arbor = part(GridArbor())
    covariance: Covariance = part(GaussianCovariance())
    _: KW_ONLY
    dt: Param = param(0.5, above=0)
    takes_input = False

    def init(self, key: PRNGKeyArray, stimulus: None) -> Weights:
        """Return the initial state."""
        return Weights(self.excitatory - jax.random.uniform(key, self.arbor.shares.shape))

    def drift(self, state: Weights, x: None) -> Weights:
        """Return the time derivative of the state."""
        # k2 stays outside Q, so that a sweep over it shares one Q.
        weighted = self.arbor.shares * state.weights
        return Weights(self.k1 + self.k2 * weighted.sum() + self.correlate(weighted))

    def constrain(self, state: Weights) -> Weights:
        """Return the state with the weights clipped to [n_E − 1, n_E]."""
        return Weights(jnp.clip(state.weights, self.excitatory - 1, self.excitatory))

    def respond(self, state: Weights, x: Float[Array, "*synapses"]) -> Float[Array, ""]:
        """Return the cell's output for the activity `x` at each of its sites."""
        return jnp.sum(self.arbor.shares * state.weights * x)

    def correlate(self, values: Float[Array, "*synapses"]) -> Float[Array, "*synapses"]:
        """Return Σⱼ Qᵢⱼ valuesⱼ."""
        if self._is_separable:
            return self._q @ values @ self._q
        return (values.ravel() @ self._q).reshape(values.shape)

    @property
    def _is_separable(self) -> bool:
        return isinstance(self.arbor, GridArbor) and isinstance(self.covariance, GaussianCovariance)

    @derived
    def _q(self) -> Array:
        """Q between all sites or, where it is a product over the two axes, along one of them."""
        sites = self.arbor.positions
        sites = sites[:, 0, :1] if self._is_separable else sites.reshape(-1, 2)
        return self.covariance.at(self.ratio * (sites[:, None] - sites))

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        scattered_arbor = ScatteredArbor.drawn(20, jax.random.key(0))
        return [
            (cls(arbor=GridArbor(7, 0.5), dt=0.1), None),
            (cls(arbor=scattered_arbor, dt=0.1, integrator="rk4"), None),
        ]
