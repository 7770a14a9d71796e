"""Direct maximisation of sparseness, for comparison with BCM."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from jaxorg.engine import Ascent, Batches, Model, Stimulus, Weighted, count
from jaxorg.parts import unit_length
from jaxorg.stimuli import Uniform


class KurtosisAscent(Ascent):
    """Independent linear cells of unit length that maximise ln(⟨y⁴⟩/⟨y²⟩²) on zero-mean inputs.

    The goal is Field's (1994). The model is smooth in its parameters.

    Args:
        cells: The number of cells. They do not interact, so several may learn the same feature.
        batch: The number of samples per step.

    Examples:
        >>> import jaxorg as jo
        >>> source = jo.stimuli.SparseMixture([[1.0, 0.0], [0.0, 1.0]])
        >>> cell = jo.run(jo.models.KurtosisAscent(), source, steps=300, key=0).state
        >>> bool(abs(cell.weights).max() > 0.98)
        True
    """

    cells: int = count(1)
    batch: int = count(500)

    def view(self, stimulus: Stimulus) -> Stimulus:
        """Return `stimulus` grouped into batches, one for each step."""
        return Batches(stimulus, self.batch)

    def start(self, key: PRNGKeyArray, stimulus: Stimulus) -> Float[Array, "cells inputs"]:
        """Return the initial weights."""
        return jax.random.normal(key, (self.cells, stimulus.features))

    def constrain(self, weights: Array) -> Array:
        """Return `weights` with each row at unit length."""
        return unit_length(weights)

    def objective(self, weights: Array, x: Weighted | None = None) -> Float[Array, ""]:
        """Return the objective that is maximised."""
        assert x is not None
        squares = (x[0] @ weights.T) ** 2
        return jnp.sum(jnp.log(x[1] @ squares**2) - 2 * jnp.log(x[1] @ squares))

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls(2, 16, optimiser="sgd"), Uniform(3, low=-1))]
