"""The elastic net: a sheet of units under tension, attracted by the stimuli."""

from dataclasses import KW_ONLY
from functools import partial, reduce

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from jaxorg.backend import gather_rows, get_profile, sum_in_chunks, sum_segments
from jaxorg.engine import (
    Batches,
    Model,
    OptionalParam,
    Param,
    Stimulus,
    Weighted,
    count,
    param,
    part,
    static,
)
from jaxorg.errors import InputError
from jaxorg.models.competitive.feature_map import make_example_table
from jaxorg.models.competitive.initialisation import Start, draw_initial_weights
from jaxorg.parts import Sheet, Weights, compute_soft_winners, wrap_difference


class ElasticNet(Model[Weights]):
    """Each stimulus attracts the units within about K of it, and neighbours attract each other.

        p_ij ∝ exp(−|x_i − w_j|² / 2K²), summing to 1 over units j
        Δw_j = rate · [attraction · Σ_i p_ij (x_i − w_j) + tension · K · Σ_neighbours (w_k − w_j)]

    As K falls, a ring becomes a short tour of the stimuli and a plane becomes a cortical map. It is
    meant for a few features: the time to compile grows with their number.

    Durbin & Willshaw 1987, Nature 326:689; Durbin & Mitchison 1990, Nature 343:644. The model is
    smooth, except where inputs wrap.

    Args:
        sheet: The lattice of units, of any kind. Units one lattice step apart are connected.
        width: K, the range of the attraction, in the units of the inputs.
        attraction: The paper's α, the strength of the attraction to the stimuli.
        tension: The paper's β, the strength of the attraction between neighbours.
        rate: The step size. It is reduced for a unit that would overshoot, so no run diverges.
        batch: The number of samples per step. None uses all rows of a finite stimulus.
        period: For periodic inputs: a scalar or shape (features,), with 0 for a non-periodic
            feature. The weights are not reduced modulo the period.
        start: The initialisation: "sample", "random" or "principal", as in `FeatureMap`.

    Raises:
        InputError: If the shape of `period` does not match the stimulus, at initialisation.

    Examples:
        >>> import jaxorg as jo
        >>> net = jo.models.ElasticNet(jo.Sheet(10, wrap=True), width=jo.Exponential(0.3, 0.001))
        >>> corners = [[0, 0], [1, 0], [1, 1], [0, 1]]
        >>> ring = jo.run(net, jo.stimuli.Dataset(corners), steps=2000, key=0).state.weights
        >>> bool(jo.measures.quantization_error(ring, corners) < 0.02)
        True
    """

    sheet: Sheet = part()
    _: KW_ONLY
    width: Param = param(0.1, above=0)
    attraction: Param = param(0.2, low=0)
    tension: Param = param(4.0, low=0)
    rate: Param = param(0.25, above=0)
    batch: int | None = count(None)
    period: OptionalParam = param(None, low=0, ndim=(0, 1), scheduled=False)
    start: Start = static("random")

    def init(self, key: PRNGKeyArray, stimulus: Stimulus) -> Weights:
        """Return the initial state."""
        if self.period is not None and self.period.shape not in ((), (stimulus.features,)):
            raise InputError(
                f"period has shape {self.period.shape}, but the stimulus has {stimulus.features} "
                "features; period must be a scalar or have one entry per feature."
            )
        weights = draw_initial_weights(self.start, self.sheet, stimulus, key)
        return Weights(weights.reshape(*self.sheet.shape, -1))

    def view(self, stimulus: Stimulus) -> Stimulus:
        """Return `stimulus` grouped into batches, one for each step."""
        return Batches(stimulus, self.batch)

    def respond(self, state: Weights, x: Array) -> Float[Array, "*sheet"]:
        """Return each unit's responsibility p for the stimulus `x`."""
        squared = self._compute_squared_distances(state, x[None])[:, 0]
        return compute_soft_winners(squared, 2 * self.width**2).reshape(self.sheet.shape)

    def step(self, state: Weights, x: Weighted, key: PRNGKeyArray) -> Weights:
        """Return the state after one step."""
        unit_count, stimulus_count = self.sheet.units, len(x[1])
        profile = get_profile()
        max_rows = min(profile.max_pair_count // unit_count, profile.max_sum_rows)
        sums = sum_in_chunks(partial(self._sum_attractions, state), tuple(x), max_rows)
        attractions, responsibilities = sums[:, :-1], sums[:, -1]
        edges, edge_vectors = self.sheet.edges(), self._compute_edge_vectors(state)
        forces = jnp.concatenate([edge_vectors, -edge_vectors])
        tension_forces = sum_segments(forces, edges.T.ravel(), unit_count, has_short_segments=True)
        a, b = self.attraction * stimulus_count, self.tension * self.width
        stiffness = a * responsibilities + b * np.bincount(edges.ravel(), minlength=unit_count)
        displacement = (a * attractions + b * tension_forces) / jnp.maximum(
            1 / self.rate, stiffness
        )[:, None]
        return Weights(state.weights + displacement.reshape(state.weights.shape))

    def energy(self, state: Weights, rows: Float[Array, "rows features"]) -> Float[Array, ""]:
        """−αK Σ_i ln Σ_j exp(−|x_i − w_j|²/2K²) + ½β Σ|w_k − w_j|². The force is −K∇E."""
        log_likelihoods = jax.nn.logsumexp(
            -self._compute_squared_distances(state, rows) / (2 * self.width**2), 0
        )
        squared_length = jnp.sum(self._compute_edge_vectors(state) ** 2)
        return (
            self.tension * squared_length / 2 - self.attraction * self.width * log_likelihoods.sum()
        )

    def _sum_attractions(self, state: Weights, rows: Array, probabilities: Array) -> Array:
        """Return, for each unit, Σ p (x − w) over the weighted rows, followed by Σ p."""
        squared = self._compute_squared_distances(state, rows)
        # A softmax over the units, with its division moved to the smaller factor of the product.
        min_squared = jax.lax.stop_gradient(squared.min(0))
        affinities = jnp.exp((min_squared - squared) * (0.5 / self.width**2))
        scale, ones = probabilities / affinities.sum(0), jnp.ones((len(rows), 1))
        if self.period is not None:
            return jnp.stack(
                [(affinities * g) @ scale for g in (*self._compute_differences(state, rows), 1)], 1
            )
        sums = affinities @ (jnp.hstack([rows, ones]) * scale[:, None])
        return sums.at[:, :-1].add(-sums[:, -1:] * state.weights.reshape(len(sums), -1))

    def _compute_squared_distances(self, state: Weights, rows: Array) -> Float[Array, "units rows"]:
        return reduce(
            jnp.add, [difference**2 for difference in self._compute_differences(state, rows)]
        )

    def _compute_differences(self, state: Weights, rows: Array) -> list[Float[Array, "units rows"]]:
        """Return x − w for each feature separately: a CPU does not vectorise a sum this short."""
        weight_columns = state.weights.reshape(self.sheet.units, -1).T
        differences = [x - w[:, None] for x, w in zip(rows.T, weight_columns, strict=True)]
        if self.period is None:
            return differences
        return list(
            map(wrap_difference, differences, jnp.broadcast_to(self.period, len(differences)))
        )

    def _compute_edge_vectors(self, state: Weights) -> Float[Array, "edges features"]:
        ends = gather_rows(state.weights.reshape(self.sheet.units, -1), self.sheet.edges())
        return wrap_difference(ends[:, 1] - ends[:, 0], self.period)

    @property
    def ignores_origin(self) -> bool:
        """Whether learning is invariant to a translation of the input space."""
        return self.period is None

    def translated(self, state: Weights, offset: Array) -> Weights:
        """Return the state with `offset` added to every prototype."""
        return Weights(state.weights + offset)

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls(Sheet((3, 4)), width=0.2, batch=8), make_example_table(features=3))]
