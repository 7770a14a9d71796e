"""A topographic map that maximises the information between the input and the firing node."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from jaxorg.engine import (
    Model,
    OptionalParam,
    Param,
    Rule,
    State,
    Stimulus,
    Weighted,
    derived,
    param,
    part,
)
from jaxorg.parts import Sheet, apply_neighbourhood, compute_soft_winners, wrap_difference
from jaxorg.stimuli import Uniform

LOG_OFFSET = 1e-15
"""Added to probabilities under a logarithm."""


class InfomaxMapState(State):
    """The state of `InfomaxMap`.

    Attributes:
        weights: Each node's position in the input space. Shape (*sheet, features).
        usage: P(n), the running estimate of each node's firing probability. Shape (units,).
    """

    weights: Float[Array, "*sheet features"]
    usage: Float[Array, " units"]


class InfomaxMap(Rule[InfomaxMapState]):
    """Nodes compete for an input L, the winner's activity spreads laterally, and one node fires.

        P₁(m|L) ∝ exp(−|L − xₘ|² / 2·tuning²),    P(n|L) = Σₘ P₁(m|L) g(m, n)
        Δxₘ = rate · (L − xₘ) P₁(m|L) Σₙ [g(m, n) − P(n|L)] ln(P(n|L) / P(n))

    The mean change is tuning² times the gradient of the information between L and n.

    Linsker 1989, Neural Comput 1:402, reconstructed. It refines a coarse order, and seldom orders a
    random initial state. It is smooth in all its parameters.

    Args:
        sheet: The lattice of nodes.
        tuning: The width of a node's tuning, in the units of the input.
        radius: σ of the lateral Gaussian g, in lattice steps.
        rate: The step size. Under `averaged` it can reach about four times the node count.
        usage_rate: The update rate of the estimate P(n). Under `averaged` it can be 1.
        bias: The initial weights interpolate between random samples (0) and a regular lattice over
            the range of the inputs (1).
        period: The circumference of the input space, if it is a ring or torus that starts at 0;
            otherwise None.

    Examples:
        >>> import jaxorg as jo
        >>> model = jo.models.InfomaxMap(jo.Sheet((6,)), 0.05, radius=1, rate=1, bias=0.7)
        >>> nodes = jo.run(jo.averaged(model, 99), jo.stimuli.Uniform(1), steps=300, key=0).state
        >>> bool(nodes.weights[1, 0] < nodes.weights[2, 0] < nodes.weights[4, 0])
        True
    """

    sheet: Sheet = part()
    tuning: Param = param(0.07, above=0)
    radius: Param = param(2.0, low=0)
    rate: Param = param(0.05, low=0)
    usage_rate: Param = param(0.05, low=0, high=1)
    bias: Param = param(0.5, low=0, high=1)
    period: OptionalParam = param(None, above=0, scheduled=False)

    def init(self, key: PRNGKeyArray, stimulus: Stimulus) -> InfomaxMapState:
        """Return the initial state."""
        unit_count, shape = self.sheet.units, self.sheet.shape
        samples = stimulus.samples(key, unit_count).reshape(unit_count, stimulus.features)
        low, high = (samples.min(0), samples.max(0)) if self.period is None else (0, self.period)
        lattice = (np.indices(shape).reshape(len(shape), -1).T + 0.5) / shape
        lattice = np.pad(lattice, [(0, 0), (0, stimulus.features)], constant_values=0.5)
        lattice_weights = low + (high - low) * jnp.asarray(lattice[:, : stimulus.features])
        weights = samples + self.bias * (lattice_weights - samples)
        return InfomaxMapState(weights.reshape(*shape, -1), jnp.full(unit_count, 1 / unit_count))

    def respond(self, state: InfomaxMapState, x: Float[Array, " features"]) -> Array:
        """Return P(n|L) for every node, shape (units,)."""
        return self._apply_lateral_kernel(
            self._compute_competition(state, x)[1] / self._kernel_sums
        )

    def change(self, state: InfomaxMapState, x: Array, key: PRNGKeyArray) -> tuple[Array, Array]:
        """Return the update for one input, before the learning rate is applied."""
        (offsets, win_fractions), firing = (
            self._compute_competition(state, x),
            self.respond(state, x),
        )
        surprise = jnp.log((firing + LOG_OFFSET) / (state.usage + LOG_OFFSET))
        advantage = self._apply_lateral_kernel(surprise) / self._kernel_sums - firing @ surprise
        return offsets * (win_fractions * advantage)[:, None], firing

    def apply(self, state: InfomaxMapState, change: tuple[Array, Array]) -> InfomaxMapState:
        """Return the state after the update `change`."""
        displacement, firing = change
        return InfomaxMapState(
            state.weights + self.rate * displacement.reshape(state.weights.shape),
            state.usage + self.usage_rate * (firing - state.usage),
        )

    def information(self, state: InfomaxMapState, batch: Weighted) -> Float[Array, ""]:
        """Return I(L; n) in nats, over a batch such as `stimulus.support()`."""
        x, probabilities = batch
        firing = jax.vmap(self.respond, (None, 0))(state, x)
        surprise = jnp.log((firing + LOG_OFFSET) / (probabilities @ firing + LOG_OFFSET))
        return probabilities @ jnp.sum(firing * surprise, 1)

    def _compute_competition(self, state: InfomaxMapState, x: Array) -> tuple[Array, Array]:
        """Return L − xₘ and P₁(m|L)."""
        offsets = wrap_difference(x - state.weights.reshape(self.sheet.units, -1), self.period)
        return offsets, compute_soft_winners(jnp.sum(offsets**2, -1), 2 * self.tuning**2)

    def _apply_lateral_kernel(self, values: Float[Array, " units"]) -> Float[Array, " units"]:
        return apply_neighbourhood(self.sheet, "gaussian", self.radius, values)

    @derived
    def _kernel_sums(self) -> Float[Array, " units"]:
        """The row sums that normalise g."""
        return self._apply_lateral_kernel(jnp.ones(self.sheet.units))

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls(Sheet((3, 2)), tuning=0.3, radius=1), Uniform(2))]
