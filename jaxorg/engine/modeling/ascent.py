"""Models that maximise an objective with an optax optimiser."""

import abc
from dataclasses import KW_ONLY
from typing import Any, Literal

import jax
from jaxtyping import Array, Float, PRNGKeyArray

from jaxorg.engine.modeling.model import Model
from jaxorg.engine.modeling.module import State
from jaxorg.engine.modeling.parameters import Param, param, static


class AscentState(State):
    """The weights, and the optimiser's arrays as a flat tuple, which keeps optax out of files."""

    weights: Array
    memory: tuple[Array, ...]


class Ascent(Model[AscentState]):
    """Gradient ascent. The optimiser is named rather than passed, so that it can be saved.

    Args:
        rate: The factor by which each of the optimiser's updates is multiplied.
        optimiser: "adam", "sgd", or "momentum" with a decay of 0.9.
    """

    _: KW_ONLY
    rate: Param = param(0.01, low=0)
    optimiser: Literal["adam", "sgd", "momentum"] = static("adam")

    @abc.abstractmethod
    def start(self, key: PRNGKeyArray, stimulus: Any) -> Array:
        """The first weights."""

    @abc.abstractmethod
    def objective(self, weights: Array, x: Any = None) -> Float[Array, ""]:
        """What is maximised."""

    def constrain(self, weights: Array) -> Array:
        """The weights brought back to their allowed set after a step."""
        return weights

    def init(self, key: PRNGKeyArray, stimulus: Any) -> AscentState:
        return self.state_at(self.constrain(self.start(key, stimulus)))

    def state_at(self, weights: Array) -> AscentState:
        """A state with these weights and a fresh optimiser."""
        return AscentState(weights, tuple(jax.tree.leaves(self._build_optimiser().init(weights))))

    def step(self, state: AscentState, x: Any, key: PRNGKeyArray) -> AscentState:
        optimiser = self._build_optimiser()
        memory = jax.tree.structure(optimiser.init(state.weights)).unflatten(state.memory)
        update, memory = optimiser.update(jax.grad(self.objective)(state.weights, x), memory)
        weights = self.constrain(state.weights + self.rate * update)
        return AscentState(weights, tuple(jax.tree.leaves(memory)))

    def _build_optimiser(self) -> Any:
        import optax  # slow to import, and most models do without it

        return {
            # eps_root keeps the derivative of Adam's square root finite where a gradient is zero.
            "adam": optax.scale_by_adam(eps_root=1e-16),
            "sgd": optax.identity(),
            "momentum": optax.trace(decay=0.9),
        }[self.optimiser]
