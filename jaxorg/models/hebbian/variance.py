"""Hebb's rule bounded by a hard constraint, or by a quartic energy."""

from typing import Literal

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from jaxorg.engine import Dynamics, Model, Param, Rule, Stimulus, is_known, param, static
from jaxorg.errors import InputError
from jaxorg.parts import Weights, fixed_sum, unit_length
from jaxorg.stimuli import Gaussian


class ConstrainedHebb(Rule[Weights]):
    """A linear cell that maximises its variance under a fixed sum, or a fixed sum of squares.

        w ← the projection of w + rate · y x onto the constraint

    Miller & MacKay 1994, Neural Comput 6:100. Weights at their bounds pass no gradient.

    Args:
        constraint: "squares" keeps |w| = 1 and gives the graded first eigenvector. "sum" keeps each
            weight in [0, 1] and their mean fixed, and drives all but one to a bound.
        mean: The mean weight under "sum".
        rate: The step size.

    Examples:
        >>> import jaxorg as jo
        >>> stimulus = jo.stimuli.Gaussian([9.0, 4.0, 1.0]).sigma_points()
        >>> cell = jo.averaged(jo.models.ConstrainedHebb("sum", mean=0.5))
        >>> jo.run(cell, stimulus, steps=500, key=0).state.weights.round(3).tolist()
        [1.0, 0.5, 0.0]
    """

    constraint: Literal["sum", "squares"] = static("squares")
    mean: Param = param(0.5, above=0, below=1)
    rate: Param = param(0.01, low=0)

    def init(self, key: PRNGKeyArray, stimulus: Stimulus) -> Weights:
        """Return the initial state."""
        return self._project_weights(
            jax.random.uniform(key, (stimulus.features,), minval=0.4, maxval=0.6)
        )

    def respond(self, state: Weights, x: Float[Array, "*batch inputs"]) -> Float[Array, "*batch"]:
        """Return the output activity for the input."""
        return x @ state.weights

    def change(self, state: Weights, x: Float[Array, " inputs"], key: PRNGKeyArray) -> Array:
        """Return the update for one input, before the learning rate is applied."""
        return self.respond(state, x) * x

    def apply(self, state: Weights, change: Array) -> Weights:
        """Return the state after the update `change`."""
        return self._project_weights(state.weights + self.rate * change)

    def _project_weights(self, weights: Array) -> Weights:
        if self.constraint == "squares":
            return Weights(unit_length(weights))
        return Weights(fixed_sum(weights, self.mean * len(weights), 0.0, 1.0))

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        stimulus = Gaussian([4.0, 2.0, 1.0, 0.5])
        return [(cls("sum", 0.4, 0.05), stimulus), (cls("squares"), stimulus)]


class QuarticHebb(Dynamics[Weights]):
    """Descent on an energy whose minima are the leading eigenvectors of C, of length √λ₁.

        dw/dt = C w − |w|² w,    E = −½ wᵀC w + ¼ |w|⁴

    If the leading eigenvalue is degenerate, the minima form a ring and the initial state selects
    one. Keep `dt` below 1 / max |λ|.

    Yuille, Kammen & Cohen 1989, Biol Cybern 61:183. It is smooth in all its parameters.

    Args:
        operator: C, any symmetric matrix of shape (inputs, inputs), such as a covariance with
            lateral inhibition.

    Raises:
        InputError: If `operator` is not a symmetric matrix.

    Examples:
        >>> import jaxorg as jo
        >>> cell = jo.run(jo.models.QuarticHebb([[4, 0], [0, 1]]), steps=200, key=0).state
        >>> abs(cell.weights).round(3).tolist()
        [2.0, 0.0]
    """

    operator: Param = param(ndim=2, scheduled=False)
    takes_input = False

    def validate(self) -> None:
        """Raise `InputError` if the fields are invalid."""
        c = self.operator
        if c.shape[0] != c.shape[1] or (is_known(c) and abs(c - c.T).max() > 1e-5 * abs(c).max()):
            raise InputError(
                "QuarticHebb.operator must be a symmetric matrix, but the given array of shape "
                f"{c.shape} is not."
            )

    def init(self, key: PRNGKeyArray, stimulus: None) -> Weights:
        """Return the initial state."""
        return Weights(0.01 * unit_length(jax.random.normal(key, (len(self.operator),))))

    def drift(self, state: Weights, x: None) -> Weights:
        """Return the time derivative of the state."""
        w = state.weights
        return Weights(w @ self.operator - jnp.sum(w**2) * w)

    def energy(self, state: Weights) -> Float[Array, ""]:
        """Return the energy E of `state`."""
        w = state.weights
        return jnp.sum(w**2) ** 2 / 4 - w @ self.operator @ w / 2

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls([[4, 1], [1, 2]]), None)]
