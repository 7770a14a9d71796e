"""Kohonen's self-organising map, online and in batch."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from jaxorg.engine import (
    Batches,
    Block,
    Exponential,
    Model,
    Param,
    Rule,
    Stimulus,
    Weighted,
    averaged,
    count,
    param,
)
from jaxorg.models.competitive import blocked
from jaxorg.models.competitive.feature_map import FeatureMap, Input, make_example_table
from jaxorg.parts import Masked, Sheet, Weights, apply_neighbourhood, evaluate_neighbourhood
from jaxorg.stimuli import Incomplete, Uniform


class Kohonen(FeatureMap, Rule[Weights]):
    """The unit s nearest to each input wins, and it and its neighbours move towards the input.

        Δw_r = rate · h(r, s) · (x − w_r)

    Kohonen 1982, Biol Cybern 43:59. The winner is a hard choice: gradients need a `temperature`.

    Args:
        rate: The learning rate: the fraction of its distance to the input that the winner moves.

    Examples:
        >>> import jaxorg as jo
        >>> model = jo.models.Kohonen(
        ...     jo.Sheet((10, 10)), rate=jo.Exponential(0.5, 0.01), radius=jo.Exponential(5, 1)
        ... )
        >>> net = jo.run(model, jo.stimuli.Uniform(2), steps=5000, key=0).state.weights
        >>> bool(jo.measures.is_fold_free(net))
        True
    """

    rate: Param = param(0.1, low=0, high=1)

    def change(self, state: Weights, x: Input, key: PRNGKeyArray) -> Array:
        """Return the update for one input, before the learning rate is applied."""
        return self.compute_update(state, x)[0]

    def apply(self, state: Weights, change: Array) -> Weights:
        """Return the state after the update `change`."""
        return self.state_of(self.prototypes(state) + self.rate * change)

    def mean_change(self, state: Weights, batch: Weighted, key: PRNGKeyArray) -> Array:
        """Return the probability-weighted mean of `change` over `batch`."""
        return self.compute_mean_update(state, batch, key)[0]

    def get_stride(self, state: Weights, x: Array | Masked) -> int:
        """Return the number of steps that `advance` computes together."""
        is_euclidean = self.metric == "euclidean" and not isinstance(x, Masked)
        is_supported = self.supports_fast_path and is_euclidean
        return blocked.choose_stride(state.weights.shape[-1]) if is_supported else 1

    def advance(self, state: Weights, block: Block) -> Weights:
        """Return the state after all steps of `block`."""
        stride = self.get_stride(state, block.inputs)
        if stride == 1 or len(block) < stride:
            return super().advance(state, block)

        def compute_gain(model: Kohonen, winner: Array) -> Array:
            return model.rate * evaluate_neighbourhood(
                model.sheet, model.kernel, model.radius, winner
            )

        weights = blocked.advance_weights(self.prototypes(state), block, compute_gain)
        return self.state_of(weights)

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        rate, radius = Exponential(0.5, 0.1), Exponential(2, 0.5)
        torus = Sheet((4, 3), "hexagonal", wrap=True)
        return [
            (cls(Sheet((3, 4)), rate=rate, radius=radius), Uniform(2)),
            (cls(torus, rate=Exponential(1, 0.1), kernel="box"), make_example_table(features=20)),
            (cls(torus, rate=rate, radius=radius, temperature=0.1, start="random"), Uniform(2)),
            (cls(Sheet(5, wrap=True), temperature=0.1, period=[1, 0]), Uniform(2)),
            (averaged(cls(torus, rate=rate, radius=radius)), make_example_table(features=3)),
            (
                averaged(cls(torus, metric="cosine")),
                Incomplete([[1, 2, np.nan], [3, 1, 1], [0, 1, 4]]),
            ),
        ]


class BatchKohonen(FeatureMap):
    """Kohonen's batch map: each step sets every unit to the mean of its neighbourhood's inputs.

        w_r ← Σₓ h(r, s(x)) x / Σₓ h(r, s(x))

    A unit with no input in its neighbourhood is unchanged. At radius 0 this is Lloyd's k-means.

    The winner is a hard choice: gradients need a `temperature`.

    Args:
        batch: The number of samples per step. None makes a step one epoch of a finite stimulus.

    Examples:
        >>> import jaxorg as jo
        >>> model = jo.models.BatchKohonen(jo.Sheet(2), radius=0)
        >>> rows = jo.stimuli.Dataset([[0], [1], [10], [11]])
        >>> sorted(jo.run(model, rows, steps=3, key=0).state.weights.ravel().tolist())
        [0.5, 10.5]
    """

    batch: int | None = count(None)

    def view(self, stimulus: Stimulus) -> Stimulus:
        """Return `stimulus` grouped into batches, one for each step."""
        return Batches(stimulus, self.batch)

    def step(self, state: Weights, x: Weighted, key: PRNGKeyArray) -> Weights:
        """Return the state after one step."""
        # A mean of the inputs themselves stays within their range, which w + update/h may not.
        if self.has_linear_update:
            return self._assign_means(state, *self.sum_neighbourhoods(state, x))
        sums, h = self.compute_mean_update(state, x, key)
        return self._assign_means(state, sums, h, self.prototypes(state))

    def apply_winner_totals(self, state: Weights, totals: Array) -> Weights:
        """Return the state after a step whose rows were summed by winner, such as chunk by chunk.

        `totals` has a row for each unit: Σ p·x, and then Σ p, once or for each feature.
        """
        sums = apply_neighbourhood(self.sheet, self.kernel, self.radius, totals)
        return self._assign_means(state, *jnp.split(sums, [state.weights.shape[-1]], 1))

    def _assign_means(
        self, state: Weights, sums: Array, h: Array, origin: Array | None = None
    ) -> Weights:
        # Near underflow the two sums lose their precision, so their ratio is unreliable.
        is_reached = h > jnp.finfo(h.dtype).tiny ** 0.5
        means = sums / jnp.where(is_reached, h, 1)
        means = means if origin is None else origin + means
        return self.state_of(jnp.where(is_reached, means, self.prototypes(state)))

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        sheet, radius = Sheet((3, 4)), Exponential(2, 0.5)
        return [
            (cls(sheet, radius=radius, start="principal"), make_example_table(features=3)),
            (cls(sheet, radius=radius, temperature=0.2, batch=16), Uniform(2)),
        ]
