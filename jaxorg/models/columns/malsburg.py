"""Von der Malsburg's cortex of 1973, the first model of orientation columns."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxorg.backend import gather_rows
from jaxorg.engine import Model, Param, Rule, Stimulus, count, param
from jaxorg.parts import Weights, unit_sum
from jaxorg.stimuli import Dataset, make_hexagon, make_hexagonal_bars


class MalsburgOrientation(Rule[Weights]):
    """A hexagon of excitatory and inhibitory cells, whose afferents follow Hebb's rule.

        i = [recruitment · Σ₀,₁ e − threshold]₊
        e = [s·x + excitation · Σ₁ e − inhibition · Σ₂ i − threshold]₊
        s ← total · (s + rate · e x) / Σ

    Σₙ runs over the cells n steps away. Every cell receives input from the whole retina.

    Von der Malsburg 1973, Kybernetik 14:85, with the constants of J. Goh's reimplementation.
    Gradients pass through the unrolled settling, which does not reach a fixed point.

    Args:
        radius: The radius of the hexagon, in lattice steps; 7 gives 169 cells of each type, located
            at `positions`.
        settling: The number of iterations from zero activity. Each computes i before e, because
            activity would otherwise oscillate.
        excitation: The weight between adjacent excitatory cells.
        recruitment: The weight from excitatory to inhibitory cells.
        inhibition: The weight from inhibitory to excitatory cells.
        threshold: The firing threshold of all cells.
        rate: The learning rate of the afferent weights s.
        total: The sum of each cell's afferent weights.

    Examples:
        >>> import numpy as np, jaxorg as jo
        >>> bars = jo.stimuli.make_hexagonal_bars(np.radians(5 + 20 * np.arange(9)))
        >>> model = jo.models.MalsburgOrientation()
        >>> result = jo.run(model, jo.stimuli.Dataset(bars), steps=180, key=0)
        >>> result.model.respond(result.state, bars[0]).shape
        (169,)
    """

    radius: int = count(7)
    settling: int = count(20)
    excitation: Param = param(0.4, low=0)
    recruitment: Param = param(0.286, low=0)
    inhibition: Param = param(0.3, low=0)
    threshold: Param = param(1.0)
    rate: Param = param(0.05, low=0)
    total: Param = param(2.375, above=0)

    @property
    def positions(self) -> Float[np.ndarray, "cells 2"]:
        """The coordinates of each cell, in lattice steps."""
        return make_hexagon(self.radius)

    def ring(self, steps: int) -> Int[np.ndarray, "neighbours cells"]:
        """Return the indices at distance `steps` from each cell; outside, the cell count."""
        from scipy.spatial import KDTree

        offsets = make_hexagon(steps)
        offsets = offsets[KDTree(make_hexagon(steps - 1)).query(offsets)[0] > 0.1]
        positions = self.positions + offsets[:, None]
        return np.asarray(KDTree(self.positions).query(positions, distance_upper_bound=0.1)[1])

    def init(self, key: PRNGKeyArray, stimulus: Stimulus) -> Weights:
        """Return the initial state."""
        shape = len(self.positions), stimulus.features
        return Weights(self.total * unit_sum(jax.random.uniform(key, shape)))

    def respond(self, state: Weights, x: Float[Array, " retina"]) -> Float[Array, " cells"]:
        """Return the output activity for the input."""
        afferent_input, first_ring, second_ring = (
            state.weights @ x - self.threshold,
            self.ring(1),
            self.ring(2),
        )

        def update_activity(_: int, e: Array) -> Array:
            neighbour_sum = gather_rows(jnp.append(e, 0), first_ring).sum(0)
            i = jax.nn.relu(self.recruitment * (e + neighbour_sum) - self.threshold)
            inhibitory_sum = gather_rows(jnp.append(i, 0), second_ring).sum(0)
            lateral = self.excitation * neighbour_sum - self.inhibition * inhibitory_sum
            return jax.nn.relu(afferent_input + lateral)

        return jax.lax.fori_loop(0, self.settling, update_activity, jnp.zeros_like(afferent_input))

    def change(self, state: Weights, x: Array, key: PRNGKeyArray) -> Array:
        """Return the update for one input, before the learning rate is applied."""
        return jnp.outer(self.respond(state, x), x)

    def apply(self, state: Weights, change: Array) -> Weights:
        """Return the state after the update `change`."""
        return Weights(self.total * unit_sum(state.weights + self.rate * change))

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        bars = Dataset(0.01 + make_hexagonal_bars(np.radians([5, 65, 125])))
        return [(cls(2, settling=4), bars)]
