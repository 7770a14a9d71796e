"""Control units, each of which gates a bundle of links: their activity and their development."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from jaxorg.engine import Model, Param, State, Stimulus, count, param, part, static
from jaxorg.errors import InputError
from jaxorg.models.retinotopy.haussler import HausslerDynamics
from jaxorg.parts import Sheet, apply_neighbourhood, unit_length
from jaxorg.parts.rings import apply_ring_filter


class ControlActivity(State):
    """The state of `ControlUnits`.

    Attributes:
        activity: x, the activity of each control unit. Shape (nodes, shifts, patterns).
    """

    activity: Float[Array, "nodes shifts patterns"]


class ControlUnits(Model[ControlActivity]):
    """Each stored node has a column of competing control units, one for each shift.

    A unit is driven by the similarity across its link, and by the units for the same shift at
    nearby nodes.

        I = similarity + c · (neighbours' mean x),    x ← x^ν I, scaled to unit length per column

    Wolfrum, Wolff, Lücke & von der Malsburg 2008, reconstructed: the iteration has the fixed points
    of their column, x' = x^ν I − x Σ I x^(ν+1). The model is smooth.

    Args:
        similarity: The non-negative similarity across each link, shape (nodes, shifts, patterns).
        sheet: The lattice of stored nodes.
        support: c, the strength of the input from neighbouring columns.
        width: The σ of the Gaussian neighbourhood, in lattice steps.
        sharpness: ν. Below 1 a column tends to I^(1/(1−ν)); at 1 it selects the largest input.

    Raises:
        InputError: If `similarity` and `sheet` have different numbers of nodes, or fewer than two.

    Examples:
        >>> import jaxorg as jo, numpy as np
        >>> similarity = np.array([[1, 0.1], [0.4, 0.5], [1, 0.1]])[..., None]
        >>> model = jo.models.ControlUnits(similarity, jo.Sheet(3))
        >>> jo.run(model, steps=10, key=0).state.activity.argmax(1).ravel().tolist()
        [0, 0, 0]
    """

    similarity: Param = param(ndim=3, low=0, scheduled=False)
    sheet: Sheet = part()
    support: Param = param(4.0, low=0)
    width: Param = param(4.0, low=0.3)
    sharpness: Param = param(0.5, low=0, high=1)
    takes_input = False

    def validate(self) -> None:
        """Raise `InputError` if the fields are invalid."""
        if len(self.similarity) != self.sheet.units or self.sheet.units < 2:
            raise InputError(
                f"similarity has {len(self.similarity)} nodes and sheet has {self.sheet.units}; "
                "they must have the same number, and at least two."
            )

    def sum_over_neighbours(
        self, values: Float[Array, "nodes *rest"]
    ) -> Float[Array, "nodes *rest"]:
        """Return the Gaussian-weighted sum of `values` over the other nodes."""
        return apply_neighbourhood(self.sheet, "gaussian", self.width, values) - values

    def init(self, key: PRNGKeyArray, stimulus: None) -> ControlActivity:
        """Return the initial state."""
        return ControlActivity(unit_length(jnp.ones(np.shape(self.similarity)), 1))

    def step(self, state: ControlActivity, x: None, key: PRNGKeyArray) -> ControlActivity:
        """Return the state after one step."""
        support_scale = self.support / self.sum_over_neighbours(jnp.ones((self.sheet.units, 1, 1)))
        drive = self.similarity + support_scale * self.sum_over_neighbours(state.activity)
        # exp and log vectorise, unlike a power. The offset lets an inactive unit recover.
        activity = jnp.exp(self.sharpness * jnp.log(state.activity)) * drive + 1e-6
        return ControlActivity(unit_length(activity, 1))

    def score(self, state: ControlActivity) -> Float[Array, " patterns"]:
        """Return each pattern's mean similarity across the active links."""
        return jnp.sum(state.activity**2 * self.similarity, (0, 1)) / self.sheet.units

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls(np.random.default_rng(0).uniform(0.1, 1, (4, 3, 2)), Sheet((2, 2))), None)]


class SelfOrganisingControlUnits(HausslerDynamics):
    """Häussler's equations for w[k, t, r], the link from r to t that control unit k gates.

    Units compete for links just as cells do, so each develops a map with a different shift.

    After Zhu, Bergmann & von der Malsburg 2010, reconstructed. The model is smooth.

    Args:
        cells: The number of cells in each of the three rings.
        width: The σ of the Gaussian kernel C, in cells.
        units_compete: Whether the competition extends over the control units k.
        units_cooperate: Whether the kernel C extends over the control units k.

    Examples:
        >>> import jaxorg as jo
        >>> jo.run(jo.models.SelfOrganisingControlUnits(), steps=10, key=0).state.weights.shape
        (12, 12, 12)
    """

    cells: int = count(12, low=3)
    width: Param = param(1.0, above=0)
    units_compete: bool = static(True)
    units_cooperate: bool = static(True)

    @property
    def lattice(self) -> Sheet:
        """The concatenated axes of all sheets."""
        return Sheet((self.cells,) * 3, wrap=True)

    @property
    def sheet_axes(self) -> list[tuple[int, ...]]:
        """The axes of `lattice` that belong to each sheet."""
        return [(0,), (1,), (2,)] if self.units_compete else [(1,), (2,)]

    def compute_cooperation(self, weights: Array) -> Array:
        """Return C w, over the control units too if `units_cooperate` is set."""
        if self.units_cooperate:
            return super().compute_cooperation(weights)
        return apply_ring_filter(
            self.couplings[2], apply_ring_filter(self.couplings[1], weights, 1), 2
        )

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls(4, noise=0.3, units_cooperate=False), None)]
