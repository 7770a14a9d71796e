"""Cells for binary messages: a reversible minimum-impulse code, and a detector of regularities."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxorg.engine import (
    Ascent,
    Batches,
    Model,
    Param,
    Rule,
    State,
    Stimulus,
    Weighted,
    count,
    hard,
    is_known,
    param,
)
from jaxorg.errors import InputError
from jaxorg.stimuli import Patterns, list_binary_words


def _count_bits(stimulus: Stimulus) -> int:
    rows = getattr(stimulus, "rows", None)
    if rows is not None and is_known(rows) and not np.isin(rows, (0, 1)).all():
        raise InputError(
            "This model takes messages of 0s and 1s only, but the rows of the stimulus contain "
            f"{np.setdiff1d(rows, (0, 1))[0]}."
        )
    return list_binary_words(stimulus.features).shape[1]


class ReversibleCodeState(State):
    """The state of `ReversibleCode`.

    Attributes:
        frequencies: The running frequency of each message, in the order of
            `stimuli.list_binary_words`. Shape (messages,).
    """

    frequencies: Float[Array, " messages"]


class ReversibleCode(Rule[ReversibleCodeState]):
    """A lossless code in which the most frequent messages have the fewest impulses.

    It starts as the identity, and is one-to-one at every step. Messages have up to 16 bits.

    The principle is Barlow's (1959, 1961); the counting rule is a reconstruction. Ranking is a hard
    choice, so gradients through the code are refused.

    Args:
        rate: The update rate of the message frequencies. Keep it below the smallest probability
            that must be resolved.

    Raises:
        InputError: If the rows of the stimulus are not binary, at initialisation.

    Examples:
        >>> import jaxorg as jo, numpy as np
        >>> model = jo.models.ReversibleCode()
        >>> code = jo.run(model, jo.stimuli.Patterns([[1, 1, 1]]), steps=9, key=0).state
        >>> model.respond(code, np.ones(3)).tolist()
        [0.0, 0.0, 0.0]
    """

    rate: Param = param(0.001, low=0, high=1)

    def init(self, key: PRNGKeyArray, stimulus: Stimulus) -> ReversibleCodeState:
        """Return the initial state."""
        return ReversibleCodeState(jnp.zeros(2 ** _count_bits(stimulus)))

    def respond(self, state: ReversibleCodeState, x: Float[Array, "*batch bits"]) -> Array:
        """Return the code words of the messages `x`."""
        return jnp.asarray(list_binary_words(x.shape[-1]))[
            self._compute_code_table(state)[_compute_word_index(x)]
        ]

    def decode(self, state: ReversibleCodeState, y: Float[Array, "*batch bits"]) -> Array:
        """Return the messages that the code words `y` encode."""
        return jnp.asarray(list_binary_words(y.shape[-1]))[
            jnp.argsort(self._compute_code_table(state))[_compute_word_index(y)]
        ]

    def change(self, state: ReversibleCodeState, x: Array, key: PRNGKeyArray) -> Array:
        """Return the update for one input, before the learning rate is applied."""
        return jax.nn.one_hot(_compute_word_index(x), len(state.frequencies)) - state.frequencies

    def apply(self, state: ReversibleCodeState, change: Array) -> ReversibleCodeState:
        """Return the state after the update `change`."""
        return ReversibleCodeState(state.frequencies + self.rate * change)

    def _compute_code_table(self, state: ReversibleCodeState) -> Int[Array, " messages"]:
        impulses = np.bitwise_count(np.arange(len(state.frequencies)))
        words_by_cost = jnp.asarray(np.argsort(impulses, kind="stable"))
        frequencies = hard(state.frequencies, "the ranking of messages")
        messages_by_frequency = words_by_cost[jnp.argsort(-frequencies[words_by_cost], stable=True)]
        return jnp.zeros_like(words_by_cost).at[messages_by_frequency].set(words_by_cost)

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls(0.1), Patterns([[1, 1, 0], [0, 1, 1], [1, 1, 1]]))]


def _compute_word_index(word: Float[Array, "*batch bits"]) -> Int[Array, "*batch"]:
    return jnp.sum((word > 0.5) * 2 ** jnp.arange(word.shape[-1]), -1)


class GMaximisation(Ascent):
    """A stochastic cell that maximises the divergence of its outputs on real and shuffled data.

        G = P ln(P/Q) + (1 − P) ln((1 − P)/(1 − Q))

    P is its firing probability on the data, and Q that on independent bits with the same means. The
    last weight is the bias. Q is an exact sum, so there may be up to 16 inputs.

    Pearlmutter & Hinton 1986, who sampled Q. Weights at their bounds pass no gradient.

    Args:
        bound: The maximum absolute value of each weight, which would otherwise grow without limit.
            The bias is unbounded.
        batch: The number of samples per step. None uses all rows of a finite stimulus.

    Raises:
        InputError: If the rows of the stimulus are not binary, at initialisation.

    Examples:
        >>> import jaxorg as jo
        >>> model = jo.models.GMaximisation(rate=0.1)
        >>> stimulus = jo.stimuli.Patterns([[0, 0], [1, 1]])
        >>> weights = jo.run(model, stimulus, steps=500, key=0).state.weights
        >>> bool(model.objective(weights, stimulus.support()) > 0.13)
        True
    """

    bound: Param = param(20.0, above=0)
    batch: int | None = count(None)

    def view(self, stimulus: Stimulus) -> Stimulus:
        """Return `stimulus` grouped into batches, one for each step."""
        return Batches(stimulus, self.batch)

    def start(self, key: PRNGKeyArray, stimulus: Stimulus) -> Array:
        """Return the initial weights."""
        return 0.5 * jax.random.normal(key, (_count_bits(stimulus) + 1,))

    def constrain(self, weights: Array) -> Array:
        """Return `weights` clipped to ±`bound`, except for the bias."""
        return weights.at[:-1].set(jnp.clip(weights[:-1], -self.bound, self.bound))

    def objective(self, weights: Array, x: Any = None) -> Float[Array, ""]:
        """Return the objective that is maximised."""
        rows, probabilities = x
        words, means = list_binary_words(rows.shape[1]), probabilities @ rows
        word_probabilities = jnp.prod(jnp.where(words == 1, means, 1 - means), 1)
        p, q = (
            _compute_firing_probabilities(weights, x),
            _compute_firing_probabilities(weights, (words, word_probabilities)),
        )
        return jnp.sum(p * jnp.log(p / q))

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls(rate=0.05), Patterns([[0, 0, 1], [1, 1, 0], [1, 1, 1]], [2, 1, 1]))]


def _compute_firing_probabilities(weights: Array, batch: Weighted) -> Float[Array, " 2"]:
    """Return P(firing) and P(not firing), summed separately so that neither rounds to zero."""
    rows, probabilities = batch
    drive = (2 * rows - 1) @ weights[:-1] + weights[-1]
    return jax.nn.sigmoid(jnp.stack([drive, -drive])) @ probabilities + 1e-15
