"""The associative memories on which Anderson's modules and links are based."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from jaxorg.backend import gather_rows
from jaxorg.engine import Model, Param, State, Stimulus, count, hard, param
from jaxorg.errors import InputError
from jaxorg.parts import unit_length


class Recall(State):
    """The state of an autoassociative memory.

    Attributes:
        activity: One row for each cue. In `Hopfield`, row i starts from stored pattern i. Shape
            (cues, units).
    """

    activity: Float[Array, "cues units"]


class PairRecall(State):
    """The state of `BidirectionalMemory`.

    Attributes:
        first: a, the activity of the first layer for each cue. Shape (cues, units).
        second: b, the activity of the second layer for each cue. Shape (cues, second_units).
    """

    first: Float[Array, "cues units"]
    second: Float[Array, "cues second_units"]


def _draw_flip_mask(key: PRNGKeyArray, patterns: Array, cues: int, corruption: Array) -> Array:
    if cues > len(patterns):
        raise InputError(f"cues={cues} exceeds the {len(patterns)} stored patterns.")
    return jax.random.uniform(key, patterns[:cues].shape) < hard(
        corruption, "which units a cue flips"
    )


class BrainStateInABox(Model[Recall]):
    """Positive feedback drives the state into a corner of a box.

        x ← clip(x + feedback · A x, −1, 1),    E = −½ xᵀA x

    E cannot rise if A is symmetric and feedback < 2/|λ_min|, or A is positive semidefinite.

    Anderson, Silverstein, Ritz & Jones 1977. Gradients vanish once the state is in a corner.

    Args:
        matrix: A, shape (units, units), such as a sum of outer products of stored patterns.
        feedback: The gain of the feedback through A.
        cues: The number of small random initial states, which evolve independently.

    Raises:
        InputError: If `matrix` is not square.

    Examples:
        >>> import jaxorg as jo
        >>> model = jo.models.BrainStateInABox([[1.0, 0.5], [0.5, 1.0]])
        >>> abs(jo.run(model, steps=100, key=0).state.activity).tolist()
        [[1.0, 1.0]]
    """

    matrix: Param = param(ndim=2, scheduled=False)
    feedback: Param = param(0.2, low=0)
    cues: int = count(1)
    takes_input = False

    def validate(self) -> None:
        """Raise `InputError` if the fields are invalid."""
        if self.matrix.shape[0] != self.matrix.shape[1]:
            raise InputError(
                f"BrainStateInABox.matrix has shape {self.matrix.shape}; it must be square."
            )

    def init(self, key: PRNGKeyArray, stimulus: None) -> Recall:
        """Return the initial state."""
        return Recall(0.1 * jax.random.normal(key, (self.cues, len(self.matrix))))

    def step(self, state: Recall, x: None, key: PRNGKeyArray) -> Recall:
        """Return the state after one step."""
        return Recall(
            jnp.clip(state.activity + self.feedback * state.activity @ self.matrix.T, -1, 1)
        )

    def energy(self, state: Recall) -> Float[Array, " cues"]:
        """Return the energy E of `state`."""
        return -jnp.sum(state.activity * (state.activity @ self.matrix.T), 1) / 2

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls([[1.0, 0.5], [0.5, 1.0]], 0.05), None)]


class BidirectionalMemory(Model[PairRecall]):
    """Two layers of ±1 units recall each other through one matrix, W = Σ b aᵀ.

        b ← sign(W a),    a ← sign(Wᵀb),    E = −bᵀW a

    Kosko 1988. A sign is a hard choice, so gradients are refused.

    Args:
        first: The patterns a of the stored pairs, ±1, shape (pairs, first-layer units).
        second: The patterns b of the stored pairs, ±1, shape (pairs, second-layer units).
        cues: The number of leading pairs to recall, each from its pattern a.
        corruption: The probability that each unit of a cue is flipped.

    Raises:
        InputError: If `first` and `second` have different numbers of rows or, at initialisation,
            `cues` exceeds that number.

    Examples:
        >>> import jaxorg as jo
        >>> memory = jo.models.BidirectionalMemory([[1, 1, -1], [1, -1, 1]], [[1, -1], [1, 1]])
        >>> jo.run(memory, steps=2, key=0).state.second.tolist()
        [[1.0, -1.0]]
    """

    first: Param = param(low=-1, high=1, ndim=2, scheduled=False)
    second: Param = param(low=-1, high=1, ndim=2, scheduled=False)
    cues: int = count(1)
    corruption: Param = param(0.0, low=0, high=1)
    takes_input = False

    def validate(self) -> None:
        """Raise `InputError` if the fields are invalid."""
        if len(self.first) != len(self.second):
            raise InputError(
                f"first has {len(self.first)} patterns but second has {len(self.second)}; the "
                "counts must be equal."
            )

    def init(self, key: PRNGKeyArray, stimulus: None) -> PairRecall:
        """Return the initial state."""
        is_flipped = _draw_flip_mask(key, self.first, self.cues, self.corruption)
        cue = jnp.where(is_flipped, -1, 1) * self.first[: self.cues]
        return PairRecall(cue, jnp.zeros((self.cues, self.second.shape[1])))

    def step(self, state: PairRecall, x: None, key: PRNGKeyArray) -> PairRecall:
        """Return the state after one step."""

        def compute_signs(field: Array, previous: Array) -> Array:
            return jnp.where(field == 0, previous, jnp.sign(hard(field, "a unit's sign")))

        second = compute_signs(state.first @ self.first.T @ self.second, state.second)
        return PairRecall(compute_signs(second @ self.second.T @ self.first, state.first), second)

    def energy(self, state: PairRecall) -> Float[Array, " cues"]:
        """Return the energy E of `state`."""
        return -jnp.sum((state.first @ self.first.T) * (state.second @ self.second.T), 1)

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        first, second = np.random.default_rng(0).choice([-1, 1], (2, 3, 9))
        return [(cls(first, second, 2, 0.2), None)]


class Hopfield(Model[Recall]):
    """Binary units, updated one at a time, under Wᵢⱼ ∝ Σ (ξᵢ − a)(ξⱼ − a) without self-links.

        sᵢ ← 1 if Σⱼ Wᵢⱼ (sⱼ − a) > ½ − a, else 0

    At a = ½ this is Hopfield's network; a lower `sparseness` a is Tsodyks & Feigel'man's. One step
    updates every unit once, in random order.

    Hopfield 1982. A unit's state is a hard choice, so gradients are refused.

    Args:
        patterns: ξ, the stored patterns of 0 and 1, shape (patterns, units).
        sparseness: a, the fraction of ones in the patterns.
        cues: The number of leading patterns to recall.
        corruption: The probability that each unit of a cue is flipped.

    Raises:
        InputError: If `cues` exceeds the number of patterns, at initialisation.

    Examples:
        >>> import numpy as np, jaxorg as jo
        >>> patterns = np.random.default_rng(0).integers(2, size=(5, 200))
        >>> memory = jo.models.Hopfield(patterns, corruption=0.2)
        >>> bool((jo.run(memory, steps=3, key=0).state.activity == patterns[0]).all())
        True
    """

    patterns: Param = param(low=0, high=1, ndim=2, scheduled=False)
    sparseness: Param = param(0.5, above=0, below=1)
    cues: int = count(1)
    corruption: Param = param(0.0, low=0, high=1)
    takes_input = False

    def init(self, key: PRNGKeyArray, stimulus: None) -> Recall:
        """Return the initial state."""
        is_flipped = _draw_flip_mask(key, self.patterns, self.cues, self.corruption)
        return Recall(abs(is_flipped - self.patterns[: self.cues]))

    def step(self, state: Recall, x: None, key: PRNGKeyArray) -> Recall:
        """Return the state after one step."""
        a = self.sparseness
        columns = jnp.asarray(self.patterns - a).T
        scale = 1 / (a * (1 - a) * len(columns))

        # The field is read from the overlaps with the patterns, so W is never built.
        def update_unit(overlaps: Array, unit: tuple[Array, Array]) -> tuple[Array, Array]:
            stored, previous_value = unit
            field = scale * (stored @ overlaps - stored @ stored * (previous_value - a))
            new_value = (hard(field + a, "a unit's state") > 0.5).astype(previous_value.dtype)
            return overlaps + jnp.outer(stored, new_value - previous_value), new_value

        order = jax.random.permutation(key, len(columns))
        shuffled = gather_rows(columns, order), gather_rows(state.activity.T, order)
        _, new_value = jax.lax.scan(update_unit, columns.T @ (state.activity - a).T, shuffled)
        return Recall(state.activity.at[:, order].set(new_value.T, unique_indices=True))

    def overlap(self, state: Recall) -> Float[Array, " cues"]:
        """Return the correlation of each row of the state with its stored pattern."""
        pattern, activity = (
            rows - rows.mean(1, keepdims=True)
            for rows in (self.patterns[: self.cues], state.activity)
        )
        return jnp.sum(unit_length(pattern) * unit_length(activity), 1)

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls(np.random.default_rng(0).integers(2, size=(3, 12)), 0.45, 2, 0.2), None)]
