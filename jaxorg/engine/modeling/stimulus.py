"""The input of a model."""

import abc
from typing import Any, Self

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxorg.engine.modeling.module import FullPrecisionModule
from jaxorg.engine.modeling.parameters import count, part
from jaxorg.errors import InputError

Weighted = tuple[Any, Float[Array, " samples"]]
"""Samples stacked along the first axis, and their probabilities."""


class Stimulus(FullPrecisionModule):
    """A source of samples. Its parameters sweep and differentiate like a model's."""

    @property
    @abc.abstractmethod
    def shape(self) -> tuple[int, ...]:
        """The shape of one sample."""

    @abc.abstractmethod
    def sample(self, key: PRNGKeyArray) -> Any:
        """One independent sample."""

    def at(self, stream: PRNGKeyArray, step: Int[Array, ""]) -> Any:
        """The sample presented at this step. Override it when order matters."""
        return self.sample(jax.random.fold_in(stream, step))

    def samples(self, key: PRNGKeyArray, number: int) -> Any:
        """The first `number` samples of a stream, stacked."""
        return jax.vmap(self.at, (None, 0))(key, jnp.arange(number))

    def support(self) -> Weighted:
        """Every sample that a finite stimulus can give, with its probability."""
        raise InputError(
            f"{type(self).__name__} has infinitely many samples, so a mean over all of them cannot "
            "be taken. Give the model a batch size, such as batch=1000."
        )

    def recentred(self) -> tuple[Self, Array | None]:
        """The stimulus moved close to zero before it is rounded to float32, and its old origin."""
        return self, None

    def translate(self, offset: Array) -> Self:
        """Return the stimulus moved by `offset`, which undoes `recentred`."""
        raise NotImplementedError

    @property
    def features(self) -> int:
        """The length of a sample, for models that take vectors."""
        if len(self.shape) != 1:
            raise InputError(
                f"This model takes vectors, but {type(self).__name__} gives samples of shape "
                f"{self.shape}. Flatten them."
            )
        return self.shape[0]


class Batches(Stimulus):
    """Presents `size` samples of `source` at each step or, without a size, all of them."""

    source: Stimulus = part()
    size: int | None = count(None)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.source.shape

    def sample(self, key: PRNGKeyArray) -> Weighted:
        return self.at(key, jnp.zeros((), jnp.int32))

    def at(self, stream: PRNGKeyArray, step: Int[Array, ""]) -> Weighted:
        if self.size is None:
            return self.source.support()
        # Unsigned, so that four billion samples pass before the stream repeats.
        steps = step.astype(jnp.uint32) * self.size + jnp.arange(self.size, dtype=jnp.uint32)
        samples = jax.vmap(self.source.at, (None, 0))(stream, steps)
        return samples, jnp.full(self.size, 1 / self.size, float)
