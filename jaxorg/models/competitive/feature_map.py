"""The base class of the feature maps: a sheet of prototypes, a winner and its neighbourhood."""

from dataclasses import KW_ONLY, replace
from typing import get_args

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from jaxorg.backend import get_profile, sum_in_chunks, sum_segments
from jaxorg.engine import (
    Model,
    OptionalParam,
    Param,
    Stimulus,
    Weighted,
    compute_weighted_mean,
    count,
    hard,
    param,
    part,
    static,
)
from jaxorg.errors import InputError
from jaxorg.models.competitive.initialisation import Start, draw_initial_weights, sample_dataset
from jaxorg.parts import (
    Kernel,
    Sheet,
    Weights,
    apply_neighbourhood,
    compute_soft_winners,
    evaluate_neighbourhood,
    find_nearest_units,
    winner,
    wrap_difference,
    wrap_difference_softly,
)
from jaxorg.parts.competition import SMOOTH_WINNER
from jaxorg.parts.metrics import (
    TRANSLATION_INVARIANT,
    Masked,
    Metric,
    MetricName,
    apply_mask,
    compute_dissimilarity,
    get_values,
)
from jaxorg.stimuli import Dataset, Incomplete

Input = Float[Array, " features"] | Masked
Update = tuple[Float[Array, "units features"], Float[Array, "units #features"]]
"""For each unit r: h(r, s)·(x − w_r), and h(r, s); both are zero where x has a missing value."""


class FeatureMap(Model[Weights]):
    """Prototypes on a sheet. Subclasses define the learning rule.

    Args:
        sheet: The lattice of units.
        radius: The neighbourhood's width in lattice steps: σ of exp(−d²/2σ²) or exp(−d/σ), or the
            radius of a box. At 0 only the winner learns.
        kernel: The shape of the neighbourhood function.
        metric: The dissimilarity that selects the winner: "euclidean", "manhattan", "chebyshev",
            "cosine", "dot", or a JAX function of a prototype and an input. Units move straight
            towards the input under every metric.
        temperature: None for a hard winner. Otherwise each unit wins the fraction softmax(−|x − w|²
            / temperature), and the model is smooth.
        period: For periodic inputs, such as angles: a scalar or shape (features,), in the units of
            the inputs, with 0 for a non-periodic feature.
        start: The initial prototypes: samples of the stimulus ("sample"), uniform points in their
            bounding box ("random"), or a regular grid on their principal axes ("principal").
        start_rows: The most rows of a `Dataset` from which `start` is drawn; by default all.

    Raises:
        InputError: If `period` is combined with a `metric` that is not one of differences or, at
            initialisation, its shape does not match the stimulus.
    """

    sheet: Sheet = part()
    _: KW_ONLY
    radius: Param = param(1.0, low=0)
    kernel: Kernel = static("gaussian")
    metric: Metric = static("euclidean")
    temperature: OptionalParam = param(None, above=0)
    period: OptionalParam = param(None, low=0, ndim=(0, 1), scheduled=False)
    start: Start = static("sample")
    start_rows: int | None = count(None)

    def validate(self) -> None:
        """Raise `InputError` if the fields are invalid."""
        names = get_args(MetricName)
        if not callable(self.metric) and not (np.isscalar(self.metric) and self.metric in names):
            raise InputError(
                f"{type(self).__name__}.metric is {self.metric!r}; it must be one of "
                f"{', '.join(map(repr, names))}, or a function."
            )
        if self.period is not None and self.metric not in TRANSLATION_INVARIANT:
            raise InputError(
                f"metric={self.metric!r} is undefined for periodic inputs; period must be None."
            )

    def init(self, key: PRNGKeyArray, stimulus: Stimulus) -> Weights:
        """Return the initial state."""
        if self.start_rows is not None and isinstance(stimulus, Dataset):
            stimulus = sample_dataset(stimulus, self.start_rows)
        if isinstance(stimulus, Incomplete):
            stimulus = stimulus.filled()
        if self.period is not None and self.period.shape not in ((), (stimulus.features,)):
            raise InputError(
                f"The stimulus has {stimulus.features} features, but period has {len(self.period)} "
                "entries: the stimulus is of the wrong width."
            )
        return self.state_of(draw_initial_weights(self.start, self.sheet, stimulus, key))

    def prototypes(self, state: Weights) -> Float[Array, "units features"]:
        """Return the weights with one row for each unit."""
        return state.weights.reshape(self.sheet.units, -1)

    def state_of(self, prototypes: Float[Array, "units features"]) -> Weights:
        """Return the state with weights `prototypes`, reduced modulo `period` if it is set."""
        if self.period is not None:
            prototypes = (
                wrap_difference(prototypes - self.period / 2, self.period) + self.period / 2
            )
        return Weights(prototypes.reshape(*self.sheet.shape, -1))

    def scores(self, state: Weights, x: Input) -> Float[Array, " units"]:
        """Return each unit's dissimilarity to `x`, by default |x − w|². The lowest wins."""
        return compute_dissimilarity(self.metric, self.prototypes(state), x, self.period)

    def neighbourhood(self, scores: Float[Array, " units"]) -> Float[Array, " units"]:
        """Return h(r, s) around the winner s, or its mean over the soft winners."""
        if self.temperature is None:
            return evaluate_neighbourhood(self.sheet, self.kernel, self.radius, winner(scores))
        return apply_neighbourhood(
            self.sheet, self.kernel, self.radius, compute_soft_winners(scores, self.temperature)
        )

    def respond(self, state: Weights, x: Input) -> Float[Array, "*sheet"]:
        """Return the neighbourhood function of the winner for `x`, in the sheet's shape."""
        return self.neighbourhood(self.scores(state, x)).reshape(self.sheet.shape)

    def compute_update(self, state: Weights, x: Input) -> Update:
        """Return h·(x − w) and h for each unit, for one input."""
        h = apply_mask(self.neighbourhood(self.scores(state, x))[:, None], x)
        differences = get_values(x) - self.prototypes(state)
        if self.period is not None and self.temperature is not None:
            return h * wrap_difference_softly(differences, self.period, self.temperature), h
        return h * wrap_difference(differences, self.period), h

    def compute_mean_update(self, state: Weights, batch: Weighted, key: PRNGKeyArray) -> Update:
        """Return the probability-weighted mean of `compute_update` over `batch`."""
        if not self.has_linear_update:
            return compute_weighted_mean(lambda x, _: self.compute_update(state, x), batch, key)
        sums, h = self.sum_neighbourhoods(state, batch)
        return sums - h * self.prototypes(state), h

    def sum_neighbourhoods(self, state: Weights, batch: Weighted) -> Update:
        """Return Σ p·h·x and Σ p·h for each unit, over the rows x with probabilities p."""
        (rows, probabilities), w = batch, self.prototypes(state)
        values = apply_mask(get_values(rows), rows)
        counts = apply_mask(jnp.ones_like(values[:, :1]), rows)
        if self.supports_fast_path:  # sum the rows of each winner, then apply the kernel
            units, inputs = hard((w, rows), "the winning unit", SMOOTH_WINNER)
            winners = find_nearest_units(units, inputs, metric=self.metric)[:, 0]
            totals = sum_segments([values, counts], winners, len(w), probabilities)
            sums = apply_neighbourhood(self.sheet, self.kernel, self.radius, totals)
        else:

            @jax.checkpoint
            def compute_subtotal(rows: Array | Masked, terms: Array) -> Array:
                return jax.vmap(lambda x: self.neighbourhood(self.scores(state, x)))(rows).T @ terms

            profile, terms = get_profile(), probabilities[:, None] * jnp.hstack([values, counts])
            max_rows = min(profile.max_pair_count // len(w), profile.max_sum_rows)
            sums = sum_in_chunks(compute_subtotal, (rows, terms), max_rows)
        return sums[:, : w.shape[1]], sums[:, w.shape[1] :]

    @property
    def has_linear_update(self) -> bool:
        """Whether the update is h·(x − w) without a period, so that two sums give its mean."""
        return self.period is None and type(self).compute_update is FeatureMap.compute_update

    @property
    def supports_fast_path(self) -> bool:
        """Whether the nearest unit is the hard winner, without a period, as fast paths assume."""
        names = "scores", "neighbourhood"
        is_inherited = all(getattr(type(self), name) is getattr(FeatureMap, name) for name in names)
        return is_inherited and self.has_linear_update and self.temperature is None

    @property
    def ignores_origin(self) -> bool:
        """Whether learning is invariant to a translation of the input space."""
        return self.period is None and self.metric in TRANSLATION_INVARIANT

    def translated(self, state: Weights, offset: Array) -> Weights:
        """Return the state with `offset` added to every prototype."""
        return replace(state, weights=state.weights + offset)


def make_example_table(features: int) -> Dataset:
    """Return a dataset of 30 fixed random rows with `features` columns."""
    return Dataset(np.random.default_rng(0).random((30, features)))
