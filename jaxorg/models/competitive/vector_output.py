"""A feature map that also learns a function: each unit stores an output for its region."""

from typing import Any, Literal

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray

from jaxorg.engine import Model, Param, Rule, State, Stimulus, count, param, part, static
from jaxorg.errors import InputError
from jaxorg.models.competitive.initialisation import SAMPLE_COUNT
from jaxorg.models.competitive.kohonen import Kohonen
from jaxorg.parts import Sheet, wrap_difference
from jaxorg.parts.competition import compute_win_fractions
from jaxorg.stimuli import Dataset, Uniform


class LocalOutputs(State):
    """The state of `VectorOutputMap`.

    Attributes:
        map: The state of the underlying feature map.
        values: v, each unit's output at its prototype. Shape (units, outputs).
        slopes: A, each unit's Jacobian. Shape (units, outputs, inputs).
        variances: m, each unit's running mean of |x − w|². Shape (units,).
    """

    map: Any
    values: Float[Array, "units outputs"]
    slopes: Float[Array, "units outputs inputs"]
    variances: Float[Array, " units"]


class VectorOutputMap(Rule[LocalOutputs]):
    """A map of the inputs x, whose winner s outputs v_s, or v_s + A_s (x − w_s) if it is linear.

    A sample is an input followed by its target y. With d = x − w_r and the error e of unit r,

        Δv_r = rate · h(r, s) · e · m_r / (m_r + |d|²) + A_r Δw_r
        ΔA_r = rate · h(r, s) · e dᵀ / (m_r + |d|²)

    where m_r is the running mean of |d|². The constant form has Δv_r = rate · h(r, s) · e.

    Ritter, Martinetz & Schulten 1989, Neural Netw 2:159. Dividing by m_r + |d|² is not in the
    paper: it makes the rule stable at any scale of input. Gradients need a `temperature` in the
    map.

    Args:
        map: The model that positions the units: `Kohonen` or an online variant, such as
            `NeuralGas`.
        outputs: The number of trailing features of a sample that are the target.
        rate: The fraction of its error that the winner removes in one step.
        form: Whether the output is constant or linear within a unit's region.

    Raises:
        InputError: If `outputs` leaves no input feature, at initialisation.

    Examples:
        >>> import numpy as np, jaxorg as jo
        >>> x = np.linspace(0, 1, 100)[:, None]
        >>> model = jo.models.VectorOutputMap(jo.models.Kohonen(jo.Sheet(8), rate=0.01, radius=0.3))
        >>> fit = jo.run(model, jo.stimuli.Dataset(np.hstack([x, x**2])), steps=5000, key=0)
        >>> round(float(fit.model.predict(fit.state, [[0.5]])[0, 0]), 2)
        0.25
    """

    map: Kohonen = part()
    outputs: int = count(1)
    rate: Param = param(0.3, low=0, high=1)
    form: Literal["constant", "linear"] = static("linear")

    def init(self, key: PRNGKeyArray, stimulus: Stimulus) -> LocalOutputs:
        """Return the initial state."""
        input_count = stimulus.features - self.outputs
        if input_count < 1:
            raise InputError(
                f"Samples have {stimulus.features} features and outputs is {self.outputs}, which "
                "leaves no input. A sample is an input followed by its target."
            )
        unit_count, (sample_key, key) = self.map.sheet.units, jax.random.split(key)
        x, y = jnp.split(
            stimulus.samples(sample_key, max(SAMPLE_COUNT, unit_count)), [input_count], 1
        )
        return LocalOutputs(
            self.map.init(key, Dataset(x)),
            jnp.tile(y.mean(0), (unit_count, 1)),
            jnp.zeros((unit_count, self.outputs, input_count)),
            jnp.full(unit_count, x.var(0).sum()),
        )

    def compute_unit_outputs(self, state: LocalOutputs, x: Array) -> Float[Array, "units outputs"]:
        """Return each unit's output for the input `x`."""
        return state.values + jnp.sum(state.slopes * self._compute_offsets(state, x)[:, None], -1)

    def respond(self, state: LocalOutputs, x: Array) -> Float[Array, " outputs"]:
        """Return the winner's output for one input."""
        win_fractions = compute_win_fractions(self.map.scores(state.map, x), self.map.temperature)
        return win_fractions @ self.compute_unit_outputs(state, x)

    def predict(self, state: LocalOutputs, rows: ArrayLike | list) -> Float[Array, "rows outputs"]:
        """Return the output for each of `rows`, which has shape (rows, inputs)."""
        inputs, input_count = jnp.asarray(Dataset(rows).rows, float), state.slopes.shape[-1]
        if inputs.shape[1:] != (input_count,):
            raise InputError(
                f"rows has shape {inputs.shape}, but the map has {input_count} inputs."
            )
        return jax.lax.map(lambda x: self.respond(state, x), inputs, batch_size=256)

    def change(self, state: LocalOutputs, x: Array, key: PRNGKeyArray) -> LocalOutputs:
        """Return the update for one input, before the learning rate is applied."""
        x, y = x[: -self.outputs], x[-self.outputs :]
        h = self.map.neighbourhood(self.map.scores(state.map, x))
        d, error = (
            self._compute_offsets(state, x),
            h[:, None] * (y - self.compute_unit_outputs(state, x)),
        )
        squared = jnp.sum(d**2, 1)
        slopes = jnp.zeros_like(state.slopes)
        if self.form == "linear":
            total = state.variances + squared
            error /= jnp.where(total > 0, total, 1)[:, None]
            error, slopes = error * state.variances[:, None], error[..., None] * d[:, None]
        variances = h * (squared - state.variances)
        return LocalOutputs(self.map.change(state.map, x, key), error, slopes, variances)

    def apply(self, state: LocalOutputs, change: LocalOutputs) -> LocalOutputs:
        """Return the state after the update `change`."""
        map_state = self.map.apply(state.map, change.map)
        # A unit that moves follows its own linear function, so its outputs are unchanged.
        values = self.compute_unit_outputs(state, self.map.prototypes(map_state))
        return LocalOutputs(
            map_state,
            values + self.rate * change.values,
            state.slopes + self.rate * change.slopes,
            state.variances + self.rate * change.variances,
        )

    def _compute_offsets(self, state: LocalOutputs, x: Array) -> Float[Array, "units inputs"]:
        return wrap_difference(x - self.map.prototypes(state.map), self.map.period)

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls(Kohonen(Sheet(4), temperature=0.1), outputs=2), Uniform(4))]
