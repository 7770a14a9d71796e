"""Online rules that maximise information one sample at a time."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from jaxorg.engine import Model, Param, Rule, State, Stimulus, Weighted, averaged, count, param
from jaxorg.parts import Weights, unit_length
from jaxorg.stimuli import Gaussian


class LocalInfomaxState(State):
    """The state of `LocalInfomax`.

    Attributes:
        weights: W, the feedforward weights. Shape (cells, inputs).
        lateral: F, for the phase with the signal and for the phase without it. Shape (2, cells,
            cells).
    """

    weights: Float[Array, "cells inputs"]
    lateral: Float[Array, "2 cells cells"]


class LocalInfomax(Rule[LocalInfomaxState]):
    """Gradient ascent on the objective of `InfomaxCells`, using only signals local to each synapse.

        y = W x + noise,    v ← y + F v,    ΔF = lateral_rate · (1 − a y yᵀ − F)
        ΔW = rate · a v xᵀ

    F learns 1 − aQ, where Q is the covariance of y, so a·v converges to Q⁻¹y. W learns while the
    noisy input is presented, and unlearns while the input is noise alone.

    Linsker 1992, Neural Comput 4:691, with rows kept at unit length. It is smooth in all its
    parameters.

    Args:
        cells: The number of rows of W.
        noise: The variance of each cell's output noise.
        input_noise: The variance of the noise on each input, which is common to all cells.
        scale: a. It must be below 2 / (the largest eigenvalue of Q).
        rate: The learning rate of W. The default suits `averaged` over 100 samples.
        lateral_rate: The learning rate of F, which must learn faster than W.
        settling: The number of iterations for v. It should be about the condition number of Q.

    Examples:
        >>> import jaxorg as jo
        >>> model = jo.averaged(jo.models.LocalInfomax(1), batch=100)
        >>> cell = jo.run(model, jo.stimuli.Gaussian([4.0, 1.0]), steps=500, key=0).state
        >>> bool(abs(cell.weights[0, 0]) > 0.99)
        True
    """

    cells: int = count(2)
    noise: Param = param(1.0, above=0)
    input_noise: Param = param(0.1, above=0)
    scale: Param = param(0.1, above=0)
    rate: Param = param(0.02, low=0)
    lateral_rate: Param = param(0.2, low=0, high=1)
    settling: int = count(30)

    def init(self, key: PRNGKeyArray, stimulus: Stimulus) -> LocalInfomaxState:
        """Return the initial state."""
        weights = unit_length(jax.random.normal(key, (self.cells, stimulus.features)))
        return LocalInfomaxState(weights, jnp.zeros((2, self.cells, self.cells)))

    def respond(self, state: LocalInfomaxState, x: Float[Array, "*batch inputs"]) -> Array:
        """Return the output activity for the input."""
        return x @ state.weights.T

    def change(self, state: LocalInfomaxState, x: Array, key: PRNGKeyArray) -> tuple[Array, Array]:
        """Return the update for one input, before the learning rate is applied."""
        return self.change_under(state, (x[None], jnp.ones(1)), self._draw_noise(state, key)[None])

    def mean_change(
        self, state: LocalInfomaxState, batch: Weighted, key: PRNGKeyArray
    ) -> tuple[Array, Array]:
        """Return the probability-weighted mean of `change` over `batch`."""
        keys = jax.random.split(key, len(batch[1]))
        return self.change_under(state, batch, jax.vmap(self._draw_noise, (None, 0))(state, keys))

    def change_under(
        self, state: LocalInfomaxState, batch: Weighted, draws: Float[Array, "samples noises"]
    ) -> tuple[Array, Array]:
        """Return the mean update for standard normal `draws`: input noise, then output noise."""
        x, probabilities = batch
        input_draws, output_draws = jnp.split(draws, [x.shape[1]], 1)
        inputs = jnp.stack([x, 0 * x]) + jnp.sqrt(self.input_noise) * input_draws
        y = self.respond(state, inputs) + jnp.sqrt(self.noise) * output_draws
        v = jax.lax.fori_loop(0, self.settling, lambda _, v: y + v @ state.lateral, y)
        learning, unlearning = self.scale * (probabilities * v.mT) @ inputs
        anti_hebb = jnp.eye(self.cells) - self.scale * (probabilities * y.mT) @ y
        return learning - unlearning, anti_hebb - state.lateral

    def _draw_noise(self, state: LocalInfomaxState, key: PRNGKeyArray) -> Float[Array, " noises"]:
        return jax.random.normal(key, (sum(state.weights.shape),))

    def apply(self, state: LocalInfomaxState, change: tuple[Array, Array]) -> LocalInfomaxState:
        """Return the state after the update `change`."""
        return LocalInfomaxState(
            unit_length(state.weights + self.rate * change[0]),
            state.lateral + self.lateral_rate * change[1],
        )

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(averaged(cls(settling=4), batch=5), Gaussian([2.0, 1.0, 0.5]))]


class BellSejnowski(Rule[Weights]):
    """Logistic cells that maximise their joint entropy, and so separate heavy-tailed sources.

        u = W x,    ΔW = rate · (1 − tanh(u/2) uᵀ) W

    Bell & Sejnowski 1995, Neural Comput 7:1129, in the natural-gradient form of Amari, Cichocki &
    Yang 1996. It fails on light-tailed sources. It is smooth in all its parameters.

    Args:
        rate: The learning rate. The default suits `averaged`; online, use a hundredth of it. The
            inputs must have zero mean.

    Examples:
        >>> import jaxorg as jo, numpy as np
        >>> mixing = np.array([[1, 0.6], [0.4, 1]])
        >>> rows = jo.stimuli.Dataset(np.random.default_rng(0).laplace(size=(5000, 2)) @ mixing.T)
        >>> w = jo.run(jo.averaged(jo.models.BellSejnowski()), rows, steps=500, key=0).state.weights
        >>> bool(jo.measures.compute_amari_error(w @ mixing) < 0.05)
        True
    """

    rate: Param = param(0.1, low=0)

    def init(self, key: PRNGKeyArray, stimulus: Stimulus) -> Weights:
        """Return the initial state."""
        feature_count = stimulus.features
        return Weights(
            jnp.eye(feature_count)
            + 0.1 * unit_length(jax.random.normal(key, (feature_count, feature_count)))
        )

    def respond(self, state: Weights, x: Float[Array, "*batch inputs"]) -> Array:
        """Return the output activity for the input."""
        return x @ state.weights.T

    def change(self, state: Weights, x: Float[Array, " inputs"], key: PRNGKeyArray) -> Array:
        """Return the update for one input, before the learning rate is applied."""
        u = self.respond(state, x)
        return state.weights - jnp.outer(jnp.tanh(u / 2), u @ state.weights)

    def apply(self, state: Weights, change: Array) -> Weights:
        """Return the state after the update `change`."""
        return Weights(state.weights + self.rate * change)

    def mean_change(self, state: Weights, batch: Weighted, key: PRNGKeyArray) -> Array:
        """Return the probability-weighted mean of `change` over `batch`."""
        x, probabilities = batch
        # Both large products have x on the left, so that a population does each as one product.
        w = state.weights
        return w - ((probabilities * x.T) @ jnp.tanh(x @ (w.T / 2))).T @ w.T @ w

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(averaged(cls(), batch=8), Gaussian([2.0, 1.0, 0.5]))]
