"""Földiák's network: Hebbian inputs, anti-Hebbian lateral links and adaptive thresholds."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxorg.engine import Model, Param, Rule, State, Stimulus, count, hard, param
from jaxorg.parts import unit_length
from jaxorg.stimuli import CrossedBars


class FoldiakState(State):
    """The state of `Foldiak`.

    Attributes:
        weights: Q, the feedforward weights. Shape (cells, inputs).
        lateral: W, the lateral weights. Shape (cells, cells).
        thresholds: t, the threshold of each cell. Shape (cells,).
        age: The number of updates applied.
    """

    weights: Float[Array, "cells inputs"]
    lateral: Float[Array, "cells cells"]
    thresholds: Float[Array, " cells"]
    age: Int[Array, ""]


class Foldiak(Rule[FoldiakState]):
    """Binary cells that learn a sparse code with little redundancy.

        dy/dt = f(Q x + W y − t) − y,   f(u) = 1 / (1 + exp(−gain · u)),   then y is rounded
        ΔQᵢⱼ = rate · yᵢ (xⱼ − Qᵢⱼ)
        ΔWᵢⱼ = −lateral_rate · (yᵢ yⱼ − p²),   W ≤ 0,   Wᵢᵢ = 0
        Δtᵢ = threshold_rate · (yᵢ − p)

    Földiák 1990, Biol Cybern 64:165. Rounding is a hard choice, so gradients are refused.

    Args:
        cells: The number of cells.
        activity: p, the target firing probability of each cell.
        rate: The learning rate of the feedforward weights Q.
        lateral_rate: The learning rate of the lateral weights W.
        threshold_rate: The learning rate of the thresholds t.
        gain: The gain of the sigmoid f.
        settling: The number of Euler steps that compute y for one input.
        dt: The length of each of those steps, in time constants of y.
        warm_up: The number of initial updates in which only the thresholds learn.
        warm_up_rate: The learning rate of the thresholds during those updates.

    Examples:
        >>> import jaxorg as jo
        >>> cells = jo.run(jo.models.Foldiak(), jo.stimuli.CrossedBars(), steps=4000, key=0).state
        >>> int((cells.weights > 0.6).sum())  # 16 bars of 8 pixels
        128
    """

    cells: int = count(16)
    activity: Param = param(1 / 8, above=0, below=1)
    rate: Param = param(0.02, low=0)
    lateral_rate: Param = param(0.1, low=0)
    threshold_rate: Param = param(0.02, low=0)
    gain: Param = param(10.0, above=0)
    settling: int = count(40)
    dt: Param = param(0.25, above=0, high=1)
    warm_up: int = count(100, low=0)
    warm_up_rate: Param = param(0.1, low=0)

    def init(self, key: PRNGKeyArray, stimulus: Stimulus) -> FoldiakState:
        """Return the initial state."""
        weights = unit_length(jax.random.uniform(key, (self.cells, stimulus.features)))
        lateral = jnp.zeros((self.cells, self.cells))
        return FoldiakState(weights, lateral, jnp.zeros(self.cells), jnp.zeros((), jnp.int32))

    def respond(self, state: FoldiakState, x: Float[Array, "*batch inputs"]) -> Array:
        """Return the output activity for the input."""
        drive = x @ state.weights.T - state.thresholds

        def update_activity(_: int, y: Array) -> Array:
            return y + self.dt * (jax.nn.sigmoid(self.gain * (drive + y @ state.lateral)) - y)

        y = jax.lax.fori_loop(0, self.settling, update_activity, jnp.zeros_like(drive))
        return (hard(y, "which cells fire") > 0.5).astype(y.dtype)

    def change(self, state: FoldiakState, x: Array, key: PRNGKeyArray) -> tuple[Array, ...]:
        """Return the update for one input, before the learning rate is applied."""
        y, p = self.respond(state, x), self.activity
        return y[:, None] * (x - state.weights), p**2 - jnp.outer(y, y), y - p

    def apply(self, state: FoldiakState, change: tuple[Array, ...]) -> FoldiakState:
        """Return the state after the update `change`."""
        hebb, anti_hebb, activity_error = change
        is_warmed_up = state.age >= self.warm_up
        lateral = jnp.minimum(state.lateral + is_warmed_up * self.lateral_rate * anti_hebb, 0)
        return FoldiakState(
            state.weights + is_warmed_up * self.rate * hebb,
            lateral * (1 - jnp.eye(self.cells)),
            state.thresholds
            + jnp.where(is_warmed_up, self.threshold_rate, self.warm_up_rate) * activity_error,
            state.age + 1,
        )

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls(4, 0.3, settling=5, warm_up=2), CrossedBars(3, 0.3))]
