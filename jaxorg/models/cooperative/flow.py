"""Optic flow by relaxation between candidate matches."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxorg.backend import gather_rows, map_in_chunks
from jaxorg.engine import Model, Param, State, Stimulus, count, derived, hard, param
from jaxorg.errors import InputError
from jaxorg.parts import compute_squared_length, evaluate_kernel, unit_sum


class Beliefs(State):
    """The state of `CooperativeFlow`.

    Attributes:
        weights: w, each feature's confidence in each of its candidates. Each row sums to 1. Shape
            (features, candidates).
    """

    weights: Float[Array, "features candidates"]


class CooperativeFlow(Model[Beliefs]):
    """A match gains weight when nearby features favour the same displacement.

        w ← w · (0.001 + Σ_others w′ · G_reach(Δposition) · G_tolerance(Δdisplacement))

    A reconstruction in the spirit of Prager & Arbib's MATCH (1983). It is smooth in the widths; the
    positions choose the candidates, so their gradient is refused.

    Args:
        before: The positions of the features in the first frame, shape (features, axes).
        after: The positions in the second frame, in any order, shape (second-frame features, axes).
        candidates: The number of nearest features in `after` that each feature can match.
        reach: The σ of the Gaussian over position, in the units of the positions.
        tolerance: The σ of the Gaussian over displacement, in the units of the positions.
        neighbours: The number of nearest other features that support each feature.

    Raises:
        InputError: If the frames differ in their number of axes, or `after` has fewer than
            `candidates` rows.

    Examples:
        >>> import numpy as np, jaxorg as jo
        >>> dots = np.random.default_rng(0).uniform(0, 20, (60, 2))
        >>> network = jo.models.CooperativeFlow(dots, dots + [1.5, 0.5])
        >>> float((network.matches(jo.run(network, steps=15, key=0).state) == np.arange(60)).mean())
        1.0
    """

    before: Param = param(ndim=2, scheduled=False)
    after: Param = param(ndim=2, scheduled=False)
    candidates: int = count(8)
    reach: Param = param(4.0, above=0)
    tolerance: Param = param(0.3, above=0)
    neighbours: int = count(48)
    takes_input = False

    def validate(self) -> None:
        """Raise `InputError` if the fields are invalid."""
        if self.before.shape[1] != self.after.shape[1] or len(self.after) < self.candidates:
            raise InputError(
                f"before has shape {self.before.shape} and after {self.after.shape}; the frames "
                "need the same number of axes, and after needs at least "
                f"candidates={self.candidates} features."
            )

    @derived
    def nearest(self) -> Int[Array, "features candidates"]:
        """The rows of `after` that are nearest to each feature."""
        return _find_nearest_indices(self.after, self.before, self.candidates)

    @derived
    def neighbour_indices(self) -> Int[Array, "features neighbours"]:
        """The indices of each feature's neighbours, including the feature itself."""
        return _find_nearest_indices(
            self.before, self.before, min(self.neighbours + 1, len(self.before))
        )

    @derived
    def agreement(self) -> Float[Array, "features candidates matches"]:
        """The compatibility of each candidate with each candidate of each neighbour."""
        before, others = jnp.asarray(self.before), self.neighbour_indices
        displacements = gather_rows(self.after, self.nearest) - before[:, None]
        proximity = _evaluate_gaussian(before[:, None] - gather_rows(before, others), self.reach)
        proximity = unit_sum(proximity * (others != jnp.arange(len(before))[:, None]))
        similarity = _evaluate_gaussian(
            displacements[:, :, None, None] - gather_rows(displacements, others)[:, None],
            self.tolerance,
        )
        return (proximity[:, None, :, None] * similarity).reshape(*self.nearest.shape, -1)

    def init(self, key: PRNGKeyArray, stimulus: None) -> Beliefs:
        """Return the initial state."""
        return Beliefs(jnp.full((len(self.before), self.candidates), 1 / self.candidates))

    def step(self, state: Beliefs, x: None, key: PRNGKeyArray) -> Beliefs:
        """Return the state after one step."""
        neighbour_weights = gather_rows(state.weights, self.neighbour_indices).reshape(
            len(self.neighbour_indices), -1
        )
        support = jnp.einsum("fcm,fm->fc", self.agreement, neighbour_weights)
        return Beliefs(unit_sum(state.weights * (0.001 + support)))

    def matches(self, state: Beliefs) -> Int[Array, " features"]:
        """Return, for each feature, the row of `after` with the highest weight."""
        return self.nearest[jnp.arange(len(self.before)), state.weights.argmax(1)]

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        before, after = np.random.default_rng(0).random((2, 8, 2))
        return [(cls(before, after, 3, tolerance=1), None)]


def _find_nearest_indices(
    points: Array, queries: Array, neighbour_count: int
) -> Int[Array, "queries neighbours"]:
    points, queries = hard((jnp.asarray(points), jnp.asarray(queries)), "a feature's candidates")

    def search_chunk(query_chunk: Array) -> Array:
        return jax.lax.top_k(
            -compute_squared_length(query_chunk[:, None] - points), neighbour_count
        )[1]

    return map_in_chunks(search_chunk, queries, 128)


def _evaluate_gaussian(difference: Array, width: Array) -> Array:
    return evaluate_kernel("gaussian", compute_squared_length(difference / width), 1.0)
