"""The protocol that every model follows, and its common forms."""

import abc
import math
from dataclasses import KW_ONLY, MISSING, fields
from typing import Any, ClassVar, Generic, Literal, TypeVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from jaxorg.backend import get_profile, sum_in_chunks
from jaxorg.engine.modeling.block import Block
from jaxorg.engine.modeling.module import FullPrecisionModule
from jaxorg.engine.modeling.parameters import Param, count, param, part, static
from jaxorg.engine.modeling.stimulus import Batches, Stimulus, Weighted

S = TypeVar("S")

DEFAULT_BATCH_SIZE = 100


class Model(FullPrecisionModule, Generic[S]):
    """A pure step. Its fields are its parameters; what it learns lives in its state."""

    takes_input: ClassVar[bool] = True
    """If not, the model runs without a stimulus and `x` is None."""

    inherits_fast_paths: ClassVar[bool] = False
    """Set it in a subclass for which `advance`, `mean_change` and `ignores_origin` still hold."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        _reset_fast_paths(cls, Model, "advance", "get_stride")
        if not cls.__module__.startswith("jaxorg.models."):  # a new rule may depend on the origin
            _reset_fast_paths(cls, Model, "ignores_origin")

    @abc.abstractmethod
    def init(self, key: PRNGKeyArray, stimulus: Any) -> S:
        """The state before the first step."""

    @abc.abstractmethod
    def step(self, state: S, x: Any, key: PRNGKeyArray) -> S:
        """The state after seeing `x`."""

    def advance(self, state: S, block: Block) -> S:
        """A block of steps. Override it only with a faster form that is algebraically equal."""
        return block.scan(type(self).step, state)

    def get_stride(self, state: S, x: Any) -> int:
        """The number of steps that `advance` computes together, given the shapes of its inputs.

        `run` passes `advance` whole strides only, counted from the first step, so that neither
        recording nor grouping changes how the result is rounded.
        """
        return 1

    def view(self, stimulus: Stimulus) -> Stimulus:
        """The stimulus as `step` receives it."""
        return stimulus

    @property
    def ignores_origin(self) -> bool:
        """Whether moving every input only moves the state, as `translated` says.

        Such a model is run on centred data, where float32 keeps all its digits.
        """
        return False

    def translated(self, state: S, offset: Array) -> S:
        """The state that inputs moved by `offset` would have led to."""
        raise NotImplementedError

    @classmethod
    def examples(cls) -> list[tuple["Model", Stimulus | None]]:
        """Small instances with their stimuli, one for each path through the code.

        The contract test runs them, and fails for an exported model that has none.
        """
        return []

    @classmethod
    def usual(cls) -> tuple["Model", Stimulus | None]:
        """What the commands start from: the model with its defaults, and a stimulus.

        What has no default comes from the first example. Override this if that does not suit them.
        """
        example, stimulus = cls.examples()[0]
        source = example.rule if isinstance(example, Averaged) else example
        model = cls(
            **{f.name: getattr(source, f.name) for f in fields(cls) if f.default is MISSING}
        )
        if isinstance(example, Averaged) and isinstance(model, Rule):
            return averaged(model, example.batch and DEFAULT_BATCH_SIZE), stimulus
        return model, stimulus


def _reset_fast_paths(cls: type, base: type, *names: str) -> None:
    """Restore the general methods of `base`; an inherited fast path computes the parent's rule."""
    if not vars(cls).get("inherits_fast_paths"):
        for name in set(names) - vars(cls).keys():
            setattr(cls, name, vars(base)[name])


class Rule(Model[S]):
    """A model that learns from samples. It runs online, or on means through `averaged`."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        _reset_fast_paths(cls, Rule, "mean_change")

    @abc.abstractmethod
    def change(self, state: S, x: Any, key: PRNGKeyArray) -> Any:
        """The update for one sample: an array or a tree of them."""

    @abc.abstractmethod
    def apply(self, state: S, change: Any) -> S:
        """The state after a change, with the rate, bounds and normalisation."""

    def step(self, state: S, x: Any, key: PRNGKeyArray) -> S:
        return self.apply(state, self.change(state, x, key))

    def mean_change(self, state: S, batch: Weighted, key: PRNGKeyArray) -> Any:
        """The mean of `change` over a batch. Override it with its matrix form for speed."""
        return compute_weighted_mean(lambda x, key: self.change(state, x, key), batch, key)


def compute_weighted_mean(function: Any, batch: Weighted, key: PRNGKeyArray) -> Any:
    """The mean of `function(x, key)` over a batch, in bounded memory."""
    samples, probabilities = batch
    keys = jax.random.split(key, len(probabilities))
    shapes = jax.eval_shape(function, jax.tree.map(lambda leaf: leaf[0], samples), key)
    size = sum(math.prod(leaf.shape) for leaf in jax.tree.leaves(shapes))

    def compute_subtotal(x: Any, probability: Array, keys: Array) -> Any:
        values = jax.vmap(function)(x, keys)
        return jax.tree.map(lambda leaf: jnp.tensordot(probability, leaf, 1), values)

    profile = get_profile()
    max_rows = min(profile.max_chunk_size // size, profile.max_sum_rows)
    return sum_in_chunks(compute_subtotal, (samples, probabilities, keys), max_rows)


class Averaged(Model[S]):
    """A rule that applies its mean change at each step; see `averaged`."""

    rule: Rule = part()
    batch: int | None = count(None)
    wraps = "rule"

    def init(self, key: PRNGKeyArray, stimulus: Stimulus) -> S:
        return self.rule.init(key, stimulus)

    def view(self, stimulus: Stimulus) -> Stimulus:
        return Batches(self.rule.view(stimulus), self.batch)

    def step(self, state: S, x: Weighted, key: PRNGKeyArray) -> S:
        row_count, max_rows = len(x[1]), get_profile().max_sum_rows
        if row_count <= max_rows:
            return self.rule.apply(state, self.rule.mean_change(state, x, key))

        def compute_subtotal(samples: Any, probabilities: Array, indices: Array) -> Any:
            mass = probabilities.sum()
            nonzero = jnp.where(mass > 0, probabilities, 1)
            batch = samples, nonzero / nonzero.sum()
            change = self.rule.mean_change(state, batch, jax.random.fold_in(key, indices[0]))
            return jax.tree.map(lambda leaf: mass * leaf, change)

        # One matrix product over a million rows would have a relative error of 10⁻³.
        arguments = *x, jnp.arange(row_count)
        return self.rule.apply(state, sum_in_chunks(compute_subtotal, arguments, max_rows))

    @property
    def ignores_origin(self) -> bool:
        return self.rule.ignores_origin

    def translated(self, state: S, offset: Array) -> S:
        return self.rule.translated(state, offset)

    def __getattr__(self, name: str) -> Any:
        # One measure then serves the online rule and the averaged one.
        if name.startswith("_") or name in ("rule", "batch"):
            raise AttributeError(name)
        return getattr(self.rule, name)


def averaged(rule: Rule[S], batch: int | None = None) -> Averaged[S]:
    """The rule with each step's change averaged over `batch` samples.

    Without a batch size the mean is exact, over all that a finite stimulus can show. The rule's
    parameters keep their names, and its bounds apply once, after the mean is taken.

    Args:
        rule: A learning rule.
        batch: The number of samples in each step, or None for all.

    Returns:
        A model whose step applies the mean change.
    """
    return Averaged(rule, batch)


class Dynamics(Model[S]):
    """A model in continuous time. It gives its drift, and each step integrates it for `dt`.

    Args:
        dt: The time step, in the model's units of time.
        integrator: "euler", or "rk4" for the classical fourth-order Runge-Kutta method.
    """

    _: KW_ONLY
    dt: Param = param(0.1, above=0)
    integrator: Literal["euler", "rk4"] = static("euler")

    @abc.abstractmethod
    def drift(self, state: S, x: Any) -> S:
        """The rate of change of each part of the state."""

    def constrain(self, state: S) -> S:
        """The state brought back within its bounds after a step."""
        return state

    def step(self, state: S, x: Any, key: PRNGKeyArray) -> S:
        def extrapolate(slope: S, time: Array) -> S:
            return jax.tree.map(lambda value, rate: value + time * rate, state, slope)

        slope = self.drift(state, x)
        if self.integrator == "rk4":
            second = self.drift(self.constrain(extrapolate(slope, self.dt / 2)), x)
            third = self.drift(self.constrain(extrapolate(second, self.dt / 2)), x)
            fourth = self.drift(self.constrain(extrapolate(third, self.dt)), x)
            slope = jax.tree.map(
                lambda a, b, c, d: (a + 2 * b + 2 * c + d) / 6, slope, second, third, fourth
            )
        return self.constrain(extrapolate(slope, self.dt))
