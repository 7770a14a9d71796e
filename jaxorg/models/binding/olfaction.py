"""An associative memory of oscillators, in which the components of a mixture alternate."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from jaxorg.engine import Dynamics, Model, Param, State, Stimulus, param
from jaxorg.errors import InputError
from jaxorg.parts import draw_uniform_noise

MEAN_ACTIVITY = 0.2


class Oscillations(State):
    """The state of `OlfactorySegmentation`.

    Attributes:
        activity: x, the activity of each excitatory group. Shape (units,).
        inhibition: y, the activity of each inhibitory group. Shape (units,).
        fatigue: H, the adaptation of each unit. Shape (units,).
    """

    activity: Float[Array, " units"]
    inhibition: Float[Array, " units"]
    fatigue: Float[Array, " units"]


class OlfactorySegmentation(Dynamics[Oscillations]):
    """Each unit is an excitatory and an inhibitory group, and adapts while it fires.

        0.9 x' = −x + g(x/0.2 − 1.9 F(y/0.2) + W x + I − H − 0.4),    F(v) = 0.6 v + 0.4 v²
        y' = −y + g(1.3 x/0.2 − T_yy y/0.2 − 0.6),    H' = α x − β H,    g(v) = 1/(1 + e^(−v/0.05))

    Wang, Buhmann & von der Malsburg 1990, reconstructed. The model is smooth.

    Args:
        weights: W, shape (units, units). `storing` builds it from patterns.
        odour: I, the input of each unit, shape (units,).
        self_inhibition: T_yy, the self-inhibition of the inhibitory groups.
        tiring: α, the rate at which activity increases the adaptation H.
        recovery: β, the decay rate of H.
        noise: The half-width of the uniform noise added to each input in each step.
        dt: The time step, in time constants of y.

    Raises:
        InputError: If the shapes of `weights` and `odour` do not match, at initialisation.

    Examples:
        >>> import jaxorg as jo
        >>> model = jo.models.OlfactorySegmentation([[0, 2.5], [2.5, 0]], [0.2, 0.2])
        >>> jo.run(model, steps=100, key=0).state.activity.shape
        (2,)
    """

    weights: Param = param(ndim=2, scheduled=False)
    odour: Param = param(ndim=1)
    self_inhibition: Param = param(1.0, low=0)
    tiring: Param = param(0.17, low=0)
    recovery: Param = param(0.1, low=0)
    noise: Param = param(0.003, low=0)
    dt: Param = param(0.01, above=0)
    takes_input = False

    @classmethod
    def storing(cls, odours: np.ndarray, mixture: np.ndarray) -> "OlfactorySegmentation":
        """Return a network that stores the binary rows `odours` and receives 0.2 · `mixture`."""
        active_fraction = np.mean(odours)
        if not 0 < active_fraction < 1:
            raise InputError(
                "odours must be rows of 0 and 1 that contain both values, but their mean is "
                f"{active_fraction}."
            )
        centred = np.asarray(odours) - active_fraction
        weights = 2 / (active_fraction * centred.shape[1]) * centred.T @ centred
        np.fill_diagonal(weights, 0)
        return cls(weights, 0.2 * np.asarray(mixture))

    def init(self, key: PRNGKeyArray, stimulus: None) -> Oscillations:
        """Return the initial state."""
        (unit_count,) = np.shape(self.odour)
        if np.shape(self.weights) != (unit_count, unit_count):
            raise InputError(
                f"weights has shape {np.shape(self.weights)}, but odour has {unit_count} units; "
                f"expected {(unit_count, unit_count)}."
            )
        return Oscillations(
            0.2 * draw_uniform_noise(key, (unit_count,)),
            jnp.zeros(unit_count),
            jnp.zeros(unit_count),
        )

    def step(self, state: Oscillations, x: None, key: PRNGKeyArray) -> Oscillations:
        """Return the state after one step."""
        input_noise = self.noise * (2 * draw_uniform_noise(key, state.activity.shape) - 1)
        return super().step(state, input_noise, key)

    def drift(self, state: Oscillations, x: Array | None) -> Oscillations:
        """Return the time derivative of the state."""
        excitatory, inhibitory = state.activity / MEAN_ACTIVITY, state.inhibition / MEAN_ACTIVITY
        local_input = (
            excitatory - 1.9 * (0.6 * inhibitory + 0.4 * inhibitory**2) - state.fatigue - 0.4
        )
        external_input = self.weights @ state.activity + self.odour + (0 if x is None else x)
        feedback = 1.3 * excitatory - self.self_inhibition * inhibitory - 0.6
        return Oscillations(
            (jax.nn.sigmoid((local_input + external_input) / 0.05) - state.activity) / 0.9,
            jax.nn.sigmoid(feedback / 0.05) - state.inhibition,
            self.tiring * state.activity - self.recovery * state.fatigue,
        )

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls.storing(np.eye(2).repeat(2, 1), np.ones(4)), None)]
