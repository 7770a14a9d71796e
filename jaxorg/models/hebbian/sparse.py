"""Sparse coding: a dictionary in which each input needs only a few atoms."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from jaxorg.engine import Model, Param, Rule, Stimulus, Weighted, averaged, count, param
from jaxorg.parts import Weights, unit_length
from jaxorg.stimuli import Gaussian


class SparseCoding(Rule[Weights]):
    """Cells converge to a sparse code a, then learn from the residual by Hebb's rule.

        a = argmin ½ |x − a D|² + sparsity · |a|₁,    ΔD = rate · aᵀ (x − a D)

    Olshausen & Field 1996, Nature 381:607, who used a smooth penalty and conjugate gradients. Soft
    thresholding is continuous, so gradients are correct.

    Args:
        cells: The number of atoms, the rows of D. Each is normalised to unit length.
        sparsity: The weight of the L1 penalty, in the units of the input.
        rate: The learning rate. The default suits `averaged` over about 100 inputs of unit norm.
        settling: The number of soft-thresholding steps that find a.

    Examples:
        >>> import jaxorg as jo
        >>> source = jo.stimuli.SparseMixture([[0.6, 0.8], [1.0, 0.0]])
        >>> model = jo.averaged(jo.models.SparseCoding(2), batch=100)
        >>> atoms = jo.run(model, source, steps=300, key=0).state.weights
        >>> bool((abs(atoms @ source.atoms.T).max(0) > 0.99).all())
        True
    """

    cells: int = count()
    sparsity: Param = param(0.2, low=0)
    rate: Param = param(2.0, low=0)
    settling: int = count(50)

    def init(self, key: PRNGKeyArray, stimulus: Stimulus) -> Weights:
        """Return the initial state."""
        return Weights(unit_length(jax.random.normal(key, (self.cells, stimulus.features))))

    def respond(self, state: Weights, x: Float[Array, "*batch inputs"]) -> Array:
        """Return the output activity for the input."""
        overlaps = state.weights @ state.weights.T
        # A tight upper bound on the largest eigenvalue, which is cheap and smooth.
        step_size = jnp.sum(jnp.linalg.matrix_power(overlaps, 4) ** 2) ** (-1 / 8)
        drive, feedback = (
            step_size * x @ state.weights.T,
            jnp.eye(self.cells) - step_size * overlaps,
        )
        threshold = step_size * self.sparsity

        def update_code(_: int, code: Array) -> Array:
            potential = drive + code @ feedback
            return potential - jnp.clip(potential, -threshold, threshold)

        return jax.lax.fori_loop(0, self.settling, update_code, jnp.zeros_like(drive))

    def change(self, state: Weights, x: Float[Array, " inputs"], key: PRNGKeyArray) -> Array:
        """Return the update for one input, before the learning rate is applied."""
        code = self.respond(state, x)
        return jnp.outer(code, x - code @ state.weights)

    def apply(self, state: Weights, change: Array) -> Weights:
        """Return the state after the update `change`."""
        return Weights(unit_length(state.weights + self.rate * change))

    def mean_change(self, state: Weights, batch: Weighted, key: PRNGKeyArray) -> Array:
        """Return the probability-weighted mean of `change` over `batch`."""
        x, probabilities = batch
        code = self.respond(state, x)
        return (probabilities * code.T) @ (x - code @ state.weights)

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(averaged(cls(4, rate=0.3, settling=5), batch=6), Gaussian([2.0, 1.0, 0.5]))]
