"""Willshaw and von der Malsburg's map from correlated activity."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from jaxorg.backend import gather_rows
from jaxorg.engine import Model, Param, Stimulus, derived, hard, param
from jaxorg.models.retinotopy.anatomy import Anatomy
from jaxorg.models.retinotopy.projection import SynapticProjection
from jaxorg.parts import Sheet, Weights

MEAN_WEIGHT = 2.5
MAX_ITERATIONS = 40


class WillshawMalsburg(SynapticProjection[Weights]):
    """Neighbouring retinal cells fire together, and neighbouring tectal cells excite each other.

        H ← H/2 + s A + L [H − θ]₊ until it settles;    Δs = rate · y A where y = H − θ > gate

    Each step activates a random pair A of adjacent retinal cells. A cell's mean weight stays 2.5.

    Willshaw & von der Malsburg 1976. The gate is a hard choice, so gradients are refused.

    Args:
        markers: The factor on the initial synapses between matching cells in a small block of each
            sheet. These polarity markers seed and orient the map; 1 disables them.
        marker_place: The position of that block along the first axis, as a fraction of the intact
            sheets.
        lateral: L at city-block distances 1, 2, 3, …, shape (distances,).
        threshold: θ, the firing threshold of the tectal cells.
        gate: The value that y must exceed for a cell to learn.
        rate: The learning rate.
        noise: The standard deviation of the initial weights.

    Examples:
        >>> import jaxorg as jo
        >>> model = jo.models.WillshawMalsburg(jo.models.Anatomy.intact((6, 6), (6, 6)))
        >>> model.terminals(jo.run(model, steps=100, key=0).state).shape
        (36, 2)
    """

    markers: Param = param(5.0, above=0)
    marker_place: Param = param(0.5, low=0, high=1)
    lateral: Param = param((0.05, 0.025, -0.06), ndim=1)
    threshold: Param = param(10.0)
    gate: Param = param(2.0, low=0)
    rate: Param = param(0.016, low=0)
    noise: Param = param(0.14, low=0)

    @derived
    def coupling(self) -> Float[Array, "sites sites"]:
        """L, the lateral weight between each pair of tectal sites."""
        cells = Sheet(self.anatomy.sites.shape).positions
        distances = abs(cells[:, None] - cells).sum(-1).astype(int)
        return gather_rows(jnp.pad(self.lateral, 1), np.minimum(distances, len(self.lateral) + 1))

    def init(self, key: PRNGKeyArray, stimulus: None) -> Weights:
        """Return the initial state."""
        anatomy = self.anatomy
        marker_position = hard(self.marker_place, "the marked cells")
        centre = jnp.full(anatomy.sites.ndim, 0.5).at[0].set(marker_position)
        fibre = (anatomy.origins - centre) * np.array(anatomy.retina.shape)
        site = (anatomy.labels[:, None] - centre) * np.array(anatomy.tectum.shape)
        is_marked = jnp.all((abs(fibre) < 1.25) & (abs(site - fibre - 0.25) < 0.5), -1)
        weights = MEAN_WEIGHT + self.noise * jax.random.normal(key, is_marked.shape)
        return _normalise_weights(weights * jnp.where(is_marked, self.markers, 1))

    def respond(self, state: Weights, x: Float[Array, " fibres"]) -> Float[Array, " sites"]:
        """Return y once the mean of H changes by less than 0.5%, or after `MAX_ITERATIONS`."""
        drive = state.weights @ x

        def update_potential(_: int, carry: tuple[Array, Array]) -> tuple[Array, Array]:
            previous, is_converged = carry
            potential = (
                previous / 2 + drive + self.coupling @ jax.nn.relu(previous - self.threshold)
            )
            is_stationary = abs(potential.sum() - previous.sum()) < 0.005 * abs(previous.sum())
            return jnp.where(is_converged, previous, potential), is_converged | is_stationary

        initial_carry = jnp.zeros_like(drive), jnp.array(False)
        return jax.nn.relu(
            jax.lax.fori_loop(0, MAX_ITERATIONS, update_potential, initial_carry)[0]
            - self.threshold
        )

    def step(self, state: Weights, x: None, key: PRNGKeyArray) -> Weights:
        """Return the state after one step."""
        pair = jax.random.choice(key, Sheet(self.anatomy.fibres.shape).edges())
        active = jax.nn.one_hot(pair, self.anatomy.fibres.size, dtype=float).sum(0)
        y = self.respond(state, active)
        learning = jnp.where(hard(y - self.gate, "the learning gate") > 0, y, 0)
        return _normalise_weights(state.weights + self.rate * jnp.outer(learning, active))

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls(Anatomy.intact((4, 4), (4, 4))), None)]


def _normalise_weights(weights: Array) -> Weights:
    return Weights(weights * (MEAN_WEIGHT / weights.mean(1, keepdims=True)))
