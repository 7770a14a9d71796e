"""Elastic graph matching, the algorithmic form of dynamic links."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxorg.engine import Model, Param, State, Stimulus, count, hard, param, part
from jaxorg.errors import InputError
from jaxorg.parts import Sheet
from jaxorg.parts.stencils import sum_neighbours


class Placement(State):
    """The state of `ElasticGraph`.

    Attributes:
        shift: Each node's (row, column) displacement. Shape (patterns, nodes, 2).
        rigid: The best rigid displacement of each pattern. Shape (patterns, 2).
        turn: The checkerboard colour, 0 or 1, of the nodes that move in the next step.
    """

    shift: Float[Array, "patterns nodes 2"]
    rigid: Float[Array, "patterns 2"]
    turn: Int[Array, ""]


class ElasticGraph(Model[Placement]):
    """Stored grids are matched to an image, first rigidly and then node by node, to maximise

        Σ_nodes similarity − λ Σ_edges |the change of the edge|²

    The initial state is the best rigid shift. A step moves the nodes of one checkerboard colour,
    each to its best position, so the score never decreases.

    Lades et al. 1993, with exhaustive moves in place of random ones. Gradients are refused.

    Args:
        similarity: The similarity at each shift, shape (patterns, nodes, row shifts, column
            shifts). The central index is the zero shift.
        sheet: The grid of nodes: rectangular, with open edges.
        stiffness: λ, the cost of distortion, with lengths in shift steps.
        search: The maximum rigid shift along each axis, in shift steps.
        reach: The maximum displacement of a node from the rigid shift along each axis, in shift
            steps.

    Raises:
        InputError: If `sheet` is hexagonal or wrapped, or differs from `similarity` in its number
            of nodes.

    Examples:
        >>> import jaxorg as jo, numpy as np
        >>> similarity = np.zeros((1, 4, 3, 3))
        >>> similarity[0, :3, 1, 1] = similarity[0, 3, 2, 1] = 1
        >>> model = jo.models.ElasticGraph(similarity, jo.Sheet((2, 2)))
        >>> jo.run(model, steps=2, key=0).state.shift[0, :, 0].tolist()
        [0.0, 0.0, 0.0, 1.0]
    """

    similarity: Param = param(ndim=4, scheduled=False)
    sheet: Sheet = part()
    stiffness: Param = param(0.0048, low=0)
    search: int = count(3, low=0)
    reach: int = count(2, low=0)
    takes_input = False

    def validate(self) -> None:
        """Raise `InputError` if the fields are invalid."""
        if self.sheet.hexagonal or any(self.sheet.wrapped):
            raise InputError(f"ElasticGraph needs an open rectangular sheet, not {self.sheet}.")
        if np.shape(self.similarity)[1] != self.sheet.units:
            raise InputError(
                f"similarity has {np.shape(self.similarity)[1]} nodes, but the sheet has "
                f"{self.sheet.units}."
            )

    @property
    def shifts(self) -> Float[Array, "shifts 2"]:
        """The (row, column) displacement of each flattened shift index."""
        shape = np.shape(self.similarity)[2:]
        return jnp.asarray(np.indices(shape).reshape(2, -1).T - np.array(shape) // 2, float)

    def _sum_over_neighbours(self, values: Float[Array, "patterns nodes k"]) -> Array:
        """Return the sum of `values` over the nodes one edge away."""
        grids = values.mT.reshape(len(values), -1, *self.sheet.shape)
        return sum_neighbours(self.sheet, grids).reshape(values.mT.shape).mT

    @property
    def _flat_similarity(self) -> Float[Array, "patterns nodes shifts"]:
        return jnp.reshape(self.similarity, (*np.shape(self.similarity)[:2], -1))

    def _select_best_shifts(self, gains: Array, is_allowed: Array) -> Array:
        return self.shifts[
            jnp.where(is_allowed, hard(gains, "a node's position"), -jnp.inf).argmax(-1)
        ]

    def init(self, key: PRNGKeyArray, stimulus: None) -> Placement:
        """Return the initial state."""
        rigid = self._select_best_shifts(
            self._flat_similarity.sum(1), abs(self.shifts).max(1) <= self.search
        )
        return Placement(jnp.repeat(rigid[:, None], self.sheet.units, 1), rigid, jnp.int32(0))

    def step(self, state: Placement, x: None, key: PRNGKeyArray) -> Placement:
        """Return the state after one step."""
        # Σ |shift − neighbour|², without the term that is independent of the shift.
        degree = np.bincount(self.sheet.edges().ravel(), minlength=self.sheet.units)
        distortion = degree[:, None] * (self.shifts**2).sum(1)
        distortion = distortion - 2 * self._sum_over_neighbours(state.shift) @ self.shifts.T
        is_allowed = abs(self.shifts - state.rigid[:, None]).max(-1) <= self.reach
        best_shifts = self._select_best_shifts(
            self._flat_similarity - self.stiffness * distortion, is_allowed[:, None]
        )
        is_moving = self.sheet.positions.sum(1, keepdims=True).astype(int) % 2 == state.turn
        return Placement(
            jnp.where(is_moving, best_shifts, state.shift), state.rigid, 1 - state.turn
        )

    def score(self, state: Placement) -> Float[Array, " patterns"]:
        """Return each pattern's objective, divided by the number of nodes."""
        shape = np.shape(self.similarity)[2:]
        row, column = (state.shift[..., axis].astype(int) + shape[axis] // 2 for axis in (0, 1))
        similarities = jnp.take_along_axis(
            self._flat_similarity, (row * shape[1] + column)[..., None], 2
        )
        first, second = self.sheet.edges().T
        distortion = jnp.sum((state.shift[:, first] - state.shift[:, second]) ** 2, (1, 2))
        return (similarities.sum((1, 2)) - self.stiffness * distortion) / self.sheet.units

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls(np.random.default_rng(0).uniform(size=(2, 6, 3, 3)), Sheet((2, 3))), None)]
