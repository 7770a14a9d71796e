"""Oja's rule for several cells: the leading principal components, or the space that they span."""

from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from jaxorg.engine import Block, Model, Param, Rule, Stimulus, Weighted, averaged, count, param
from jaxorg.errors import InputError
from jaxorg.parts import Weights, unit_length
from jaxorg.stimuli import Gaussian


class Subspace(Rule[Weights]):
    """Linear cells whose weights become an orthonormal basis of the principal subspace.

        y = W x,    ΔW = rate · (y xᵀ − y yᵀ W)

    Oja 1989, Int J Neural Syst 1:61. It is smooth in all its parameters.

    Args:
        cells: The number of rows of W, at most the number of inputs.
        rate: The learning rate. Keep it well below 1 / (total input variance). The inputs must have
            zero mean.

    Raises:
        InputError: If `cells` exceeds the number of inputs, at initialisation.

    Examples:
        >>> import jaxorg as jo
        >>> stimulus = jo.stimuli.Gaussian([4.0, 2.0, 1.0]).sigma_points()
        >>> w = jo.run(jo.averaged(jo.models.Subspace(2, 0.02)), stimulus, steps=999, key=0).state
        >>> (w.weights**2).sum(0).round(3).tolist()
        [1.0, 1.0, 0.0]
    """

    cells: int = count(2)
    rate: Param = param(0.002, low=0)

    def init(self, key: PRNGKeyArray, stimulus: Stimulus) -> Weights:
        """Return the initial state."""
        if self.cells > stimulus.features:
            raise InputError(
                f"{type(self).__name__}.cells is {self.cells}, but {stimulus.features} inputs have "
                f"only {stimulus.features} components."
            )
        return Weights(unit_length(jax.random.normal(key, (self.cells, stimulus.features))))

    def respond(self, state: Weights, x: Float[Array, "*batch inputs"]) -> Array:
        """Return the output activity for the input."""
        return x @ state.weights.T

    def feedback(self, products: Float[Array, "cells cells"]) -> Float[Array, "cells cells"]:
        """Return the part of y yᵀ through which the cells subtract their reconstruction."""
        return products

    def compute_update(self, state: Weights, x: Float[Array, " inputs"], rate: Any) -> Array:
        """Return ΔW for one input. Scaling y instead of the matrix makes gradients cheaper."""
        y = self.respond(state, x)
        return jax.lax.dot_general(rate * y, x - y @ state.weights, (((), ()), ((), ())))

    def advance(self, state: Weights, block: Block) -> Weights:
        """Return the state after all steps of `block`."""

        def run_step(model: Subspace, state: Weights, x: Array, key: PRNGKeyArray) -> Weights:
            return Weights(state.weights + model.compute_update(state, x, model.rate))

        return block.scan(run_step, state)

    def change(self, state: Weights, x: Float[Array, " inputs"], key: PRNGKeyArray) -> Array:
        """Return the update for one input, before the learning rate is applied."""
        return self.compute_update(state, x, 1)

    def apply(self, state: Weights, change: Array) -> Weights:
        """Return the state after the update `change`."""
        return Weights(state.weights + self.rate * change)

    def mean_change(self, state: Weights, batch: Weighted, key: PRNGKeyArray) -> Array:
        """Return the probability-weighted mean of `change` over `batch`."""
        x, probabilities = batch
        hebb = (probabilities * self.respond(state, x).T) @ x
        return hebb - self.feedback(hebb @ state.weights.T) @ state.weights

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(averaged(cls(2, 0.05), batch=8), Gaussian([2.0, 1.0, 0.5]))]


class Sanger(Subspace):
    """Linear cells that find the principal components in order: the generalised Hebbian algorithm.

        y = W x,    ΔW = rate · (y xᵀ − lower(y yᵀ) W)

    Sanger 1989, Neural Networks 2:459. It is smooth in all its parameters.

    Examples:
        >>> import jaxorg as jo
        >>> stimulus = jo.stimuli.Gaussian([4.0, 2.0, 1.0]).sigma_points()
        >>> w = jo.run(jo.averaged(jo.models.Sanger(2, 0.02)), stimulus, steps=999, key=0).state
        >>> abs(w.weights).round(3).tolist()
        [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0]]
    """

    inherits_fast_paths = True

    def feedback(self, products: Float[Array, "cells cells"]) -> Float[Array, "cells cells"]:
        """Return the lower triangle of y yᵀ."""
        return jnp.tril(products)

    def compute_update(self, state: Weights, x: Float[Array, " inputs"], rate: Any) -> Array:
        """Return ΔW for one input at the learning rate `rate`."""
        y = self.respond(state, x)
        return jnp.outer(rate * y, x) - self.feedback(jnp.outer(rate * y, y)) @ state.weights
