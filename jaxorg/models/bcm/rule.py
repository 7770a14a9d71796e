"""The rule of Bienenstock, Cooper and Munro."""

from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from jaxorg.backend import scan_in_chunks
from jaxorg.engine import (
    Block,
    Model,
    OptionalParam,
    Param,
    Rule,
    State,
    Stimulus,
    Weighted,
    averaged,
    count,
    param,
    static,
)
from jaxorg.errors import InputError
from jaxorg.stimuli import Patterns, Uniform

Activity = Float[Array, "*batch cells"]
Change = tuple[Array, Array, Array]
"""c² σ′ x, c σ′ x and the moment, separate so that θ can be computed from the same batch."""


class BCMState(State):
    """The state of `BCM`.

    Attributes:
        weights: The synaptic weights. Shape (cells, inputs).
        moment: Each cell's mean of c², or of c under the 1982 rule. Shape (cells,).
    """

    weights: Float[Array, "cells inputs"]
    moment: Float[Array, " cells"]


class BCM(Rule[BCMState]):
    """Synapses grow when a cell's activity exceeds a threshold that slides with that activity.

        c = σ(w·x − μ Σ others' w·x),    Δw = rate · c (c − θ) σ′ x,    Δθ = (c² − θ) / memory

    Among linearly independent patterns, a cell converges to a response of 1/P to one and 0 to the
    rest. Do not centre the inputs: that makes them dependent.

    Bienenstock, Cooper & Munro 1982; Intrator & Cooper 1992. It is smooth in its parameters.

    Args:
        cells: The number of cells. They have the same inputs, and are independent unless
            `inhibition` is set.
        rate: The learning rate. Keep rate × memory × |x|² well below 1, where the cell begins to
            oscillate.
        memory: The time constant of θ, in steps. With None, θ is the mean over each batch, so the
            rule must be `averaged`.
        threshold: "intrator-cooper" for θ = ⟨c²⟩; "1982" for θ = ⟨c⟩², which gives a response of
            1/P²; or "law-cooper" for θ = ⟨c²⟩ with the update divided by θ.
        saturation: S in σ(u) = S tanh(u/S). None is no saturation.
        rectified: Whether σ(u) is zero for u < 0.
        inhibition: μ, the lateral inhibition, or None. Keep it below 1/(cells − 1).
        largest_step: The maximum absolute change of a weight in one step. None is no limit.
        start_low: The lower bound of the uniform initial weights: a scalar or shape (inputs,).
        start_high: The upper bound of the uniform initial weights: a scalar or shape (inputs,).

    Raises:
        InputError: If during a run `start_low` or `start_high` does not match the stimulus, or
            `memory` is None and the rule is not `averaged`.

    Examples:
        >>> import numpy as np, jaxorg as jo
        >>> events = jo.stimuli.Patterns(np.eye(2), [0.8, 0.2])
        >>> rule = jo.averaged(jo.models.BCM(rate=0.1, memory=None))
        >>> weights = jo.run(rule, events, steps=2000, key=0).state.weights
        >>> round(float((weights * events.probabilities).max()), 2)  # the response times P
        1.0
    """

    cells: int = count(1)
    rate: Param = param(0.001, low=0)
    memory: OptionalParam = param(50.0, low=1, optional=True)
    threshold: Literal["intrator-cooper", "1982", "law-cooper"] = static("intrator-cooper")
    saturation: OptionalParam = param(None, above=0)
    rectified: bool = static(False)
    inhibition: OptionalParam = param(None, low=0, below=1)
    largest_step: OptionalParam = param(None, above=0)
    start_low: Param = param(0.0, ndim=(0, 1), scheduled=False)
    start_high: Param = param(1.0, ndim=(0, 1), scheduled=False)

    def init(self, key: PRNGKeyArray, stimulus: Stimulus) -> BCMState:
        """Return the initial state."""
        weight_key, sample_key = jax.random.split(key)
        if {self.start_low.shape, self.start_high.shape} - {(), (stimulus.features,)}:
            raise InputError(
                f"BCM.start_low has shape {self.start_low.shape} and start_high "
                f"{self.start_high.shape}, but the stimulus has width {stimulus.features}; each "
                "must be a scalar or have one entry per feature."
            )
        fractions = jax.random.uniform(weight_key, (self.cells, stimulus.features))
        weights = self.start_low + fractions * (self.start_high - self.start_low)
        if self.memory is None:
            return BCMState(weights, jnp.zeros(self.cells))
        # A threshold initialised to zero would let the first steps diverge.
        c, _ = self._apply_transfer(stimulus.samples(sample_key, 64) @ weights.T)
        return BCMState(weights, self._compute_power(c).mean(0))

    def respond(self, state: BCMState, x: Any) -> Activity:
        """Return the output activity for the input."""
        return self._apply_transfer(x @ state.weights.T)[0]

    def surprise(self, state: BCMState, x: Any) -> Activity:
        """Return the log code ln max(c, 1): −ln P for a cell's own event, and 0 for the others."""
        return jnp.log(jnp.maximum(self.respond(state, x), 1))

    def compute_threshold(self, moment: Array) -> Array:
        """Return the threshold θ for the state's `moment`."""
        return moment**2 if self.threshold == "1982" else moment

    def change(self, state: BCMState, x: Float[Array, " inputs"], key: PRNGKeyArray) -> Change:
        """Return the update for one input, before the learning rate is applied."""
        c, slope = self._apply_transfer(state.weights @ x)
        return jnp.outer(c**2 * slope, x), jnp.outer(c * slope, x), self._compute_power(c)

    def mean_change(self, state: BCMState, batch: Weighted, key: PRNGKeyArray) -> Change:
        """Return the probability-weighted mean of `change` over `batch`."""
        x, probabilities = batch
        c, slope = self._apply_transfer(x @ state.weights.T)
        weighted = probabilities * (c * slope).T
        return (weighted * c.T) @ x, weighted @ x, probabilities @ self._compute_power(c)

    def apply(self, state: BCMState, change: Change) -> BCMState:
        """Return the state after the update `change`."""
        potentiation, depression, power = change
        moment = power if self.memory is None else state.moment
        step = self._compute_gain(potentiation.T, depression.T, moment).T
        if self.largest_step is not None:
            step = jnp.clip(step, -self.largest_step, self.largest_step)
        return BCMState(state.weights + step, self._update_moment(moment, power))

    def step(self, state: BCMState, x: Array, key: PRNGKeyArray) -> BCMState:
        """Return the state after one step."""
        if self.memory is None:
            raise InputError("BCM with memory=None computes θ from a batch: use jo.averaged(rule).")
        return super().step(state, x, key)

    def get_stride(self, state: BCMState, x: Array) -> int:
        """Return the number of steps that `advance` computes together."""
        is_linear = self.memory is not None and self.largest_step is None
        return 32 if is_linear and min(state.weights.shape) >= 16 else 1

    def advance(self, state: BCMState, block: Block) -> BCMState:
        """Each step adds a multiple of x to w, so later drives follow from the products x·x′."""
        stride = self.get_stride(state, block.inputs)
        if not 1 < stride <= len(block):
            return super().advance(state, block)

        def run_step(model: BCM, carry: tuple, step_inputs: tuple, key: Array) -> tuple:
            (gains, moment), (index, drive, products) = carry, step_inputs
            c, slope = model._apply_transfer(
                drive + products @ gains
            )  # later steps' gains are still 0
            gain = model._compute_gain(c**2 * slope, c * slope, moment)
            gains = jax.lax.dynamic_update_index_in_dim(gains, gain, index, 0)
            return gains, model._update_moment(moment, model._compute_power(c))

        def advance_stride(carry: tuple[Array, Array], stride_block: Block) -> tuple[Array, Array]:
            (columns, moment), x = carry, stride_block.inputs
            drives = x @ columns
            inputs = jnp.arange(len(x)), drives, x @ x.T
            gains, moment = stride_block.scan(run_step, (jnp.zeros_like(drives), moment), inputs)
            return columns + x.T @ gains, moment

        columns, moment = scan_in_chunks(
            advance_stride, (state.weights.T, state.moment), block, stride
        )
        return BCMState(columns.T, moment)

    def _apply_inhibition(self, values: Activity) -> Activity:
        if self.inhibition is None:
            return values
        return values - self.inhibition * (values.sum(-1, keepdims=True) - values)

    def _apply_transfer(self, drive: Activity) -> tuple[Activity, Array]:
        """Return c and σ′. Rectification does not enter σ′: where its slope is zero, so is c."""
        drive = self._apply_inhibition(drive)
        drive = jnp.maximum(drive, 0) if self.rectified else drive
        if self.saturation is None:
            return drive, jnp.ones(())
        relative_activity = jnp.tanh(drive / self.saturation)
        return self.saturation * relative_activity, 1 - relative_activity**2

    def _compute_gain(
        self, potentiation: Activity, depression: Activity, moment: Array
    ) -> Activity:
        theta = self.compute_threshold(moment)
        phi = potentiation - theta * depression
        if self.threshold == "law-cooper":
            phi /= theta + 0.01
        return self.rate * self._apply_inhibition(phi)

    def _compute_power(self, c: Activity) -> Activity:
        return c if self.threshold == "1982" else c**2

    def _update_moment(self, moment: Array, power: Array) -> Array:
        return power if self.memory is None else moment + (power - moment) / self.memory

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        events = Patterns(np.eye(3), [0.5, 0.3, 0.2])
        return [
            (averaged(cls(2, 0.05, None, "1982", largest_step=1.0)), events),
            (cls(16, 0.01, 5, "law-cooper", 4.0, True, 0.02), Uniform(16, high=0.3)),
        ]
