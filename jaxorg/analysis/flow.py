"""Any model as a flow: a velocity on one real vector."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, Float

from jaxorg.engine import (
    Ascent,
    Dynamics,
    Model,
    Rule,
    Setup,
    Stimulus,
    averaged,
    cast_state,
    resolve,
    validate_setup,
)

Vector = Float[Array, " variables"]


def build_steady_setup(model: Model, stimulus: Stimulus | None) -> Setup:
    """Return the setup with schedules at their final values, and a `Rule` averaged."""
    return resolve(
        validate_setup(averaged(model) if isinstance(model, Rule) else model, stimulus), 1.0
    )


class Flow:
    """The velocity is a `Dynamics`' drift, an `Ascent`'s gradient, or else the change in a step.

    Any random numbers, such as a batch of samples, are drawn once and then fixed.
    """

    def __init__(self, setup: Setup, state: Any) -> None:
        self.model, self.key = setup.model, jax.random.key(0)
        state = cast_state(state, jax.eval_shape(self.model.init, self.key, setup.stimulus))
        self.x = None
        if setup.stimulus is not None:
            self.x = self.model.view(setup.stimulus).at(self.key, jnp.zeros((), "int32"))
        self.fixed = eqx.filter(state, eqx.is_inexact_array, inverse=True)
        variables = self.get_variables(state)
        _, self.unravel = ravel_pytree(jax.tree.map(_convert_to_real, variables))
        self.is_complex = jax.tree.map(jnp.iscomplexobj, variables)
        self.start = self.ravel_variables(variables)

    def get_variables(self, state: Any) -> Any:
        """Return the dynamic variables: the state's floats or, for an `Ascent`, its weights."""
        if isinstance(self.model, Ascent):
            return state.weights
        return eqx.filter(state, eqx.is_inexact_array)

    def ravel_variables(self, variables: Any) -> Vector:
        """Flatten `variables` to one real vector."""
        return ravel_pytree(jax.tree.map(_convert_to_real, variables))[0]

    def build_state(self, vector: Vector) -> Any:
        """Return the state that `vector` represents."""
        variables = jax.tree.map(
            lambda real, is_complex: jax.lax.complex(*real) if is_complex else real,
            self.unravel(vector),
            self.is_complex,
        )
        if isinstance(self.model, Ascent):
            return self.model.state_at(variables)
        return eqx.combine(variables, self.fixed)

    def compute_velocity(self, vector: Vector) -> Vector:
        """Return the velocity at `vector`."""
        model, state = self.model, self.build_state(vector)
        if isinstance(model, Ascent):
            # The projection term prevents directions off the constraint from appearing neutral.
            gradient = jax.grad(lambda w: model.objective(model.constrain(w), self.x))(
                state.weights
            )
            return self.ravel_variables(gradient + model.constrain(state.weights) - state.weights)
        if isinstance(model, Dynamics):
            # Inside the bounds this is the drift itself; on one, the state is clamped.
            drift = self.ravel_variables(self.get_variables(model.drift(state, self.x)))
            stepped = vector + model.dt * drift
            bounded = self.ravel_variables(
                self.get_variables(model.constrain(self.build_state(stepped)))
            )
            return drift + (bounded - stepped) / model.dt
        return (
            self.ravel_variables(self.get_variables(model.step(state, self.x, self.key))) - vector
        )


def _convert_to_real(array: Array) -> Array:
    return jnp.stack([array.real, array.imag]) if jnp.iscomplexobj(array) else array
