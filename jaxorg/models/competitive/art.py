"""Adaptive resonance: categories that are allocated on demand."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxorg.engine import Model, Param, State, Stimulus, count, hard, param
from jaxorg.parts import winner
from jaxorg.stimuli import Dataset


class Categories(State):
    """The state of `ART1`.

    Attributes:
        templates: The binary template of each category. Shape (capacity, features).
        opened: The number of categories in use, which are the first rows of `templates`.
        overflow: The number of novel inputs that were discarded because all categories were in use.
    """

    templates: Float[Array, "capacity features"]
    opened: Int[Array, ""]
    overflow: Int[Array, ""]


class ART1(Model[Categories]):
    """Categories of binary patterns, with a granularity set by `vigilance`.

    Among the templates w with |x ∧ w| ≥ vigilance · |x|, the largest |x ∧ w| / (choice + |w|) wins
    and learns w ← x ∧ w. If there is none, x is assigned a new category. A feature is active above
    ½, and an empty input is ignored. The outcome depends on the order of the inputs.

    Carpenter & Grossberg 1987, Comput Vis Graph Image Process 37:54, in the limit of fast learning.
    A new category is allocated only when every existing one fails the vigilance test. There are no
    gradients.

    Args:
        capacity: The maximum number of categories. Increase it if the state's `overflow` is not 0.
        vigilance: The minimum fraction of an input's active features that its template must
            contain.
        choice: The constant in the choice function. Larger values favour larger templates.

    Examples:
        >>> import jaxorg as jo
        >>> rows = jo.stimuli.Dataset([[1, 1, 0, 0], [1, 1, 1, 0], [0, 0, 0, 1]], shuffle=False)
        >>> int(jo.run(jo.models.ART1(vigilance=0.5), rows, steps=3, key=0).state.opened)
        2
    """

    capacity: int = count(256)
    vigilance: Param = param(0.7, low=0, high=1)
    choice: Param = param(1.0, above=0)

    def init(self, key: PRNGKeyArray, stimulus: Stimulus) -> Categories:
        """Return the initial state."""
        return Categories(jnp.ones((self.capacity, stimulus.features)), jnp.int32(0), jnp.int32(0))

    def find_category(self, state: Categories, x: Array) -> Int[Array, ""]:
        """Return the index of the category that resonates with `x`, or −1 if there is none."""
        x, vigilance, choice = hard((x, self.vigilance, self.choice), "the resonant category")
        is_active = x > 0.5
        overlap = jnp.sum(state.templates * is_active, 1)
        # The tolerance lets 7 of 10 pass a vigilance of 0.7, however that is rounded.
        is_resonant = overlap >= vigilance * is_active.sum() * (1 - 1e-6)
        is_resonant &= (jnp.arange(self.capacity) < state.opened) & is_active.any()
        best_index = winner(
            jnp.where(is_resonant, -overlap / (choice + state.templates.sum(1)), 1), None
        )
        return jnp.where(is_resonant.any(), best_index, -1)

    def respond(self, state: Categories, x: Array) -> Float[Array, " capacity"]:
        """Return the one-hot code of the resonant category; all zeros if there is none."""
        return (jnp.arange(self.capacity) == self.find_category(state, x)).astype(float)

    def step(self, state: Categories, x: Array, key: PRNGKeyArray) -> Categories:
        """Return the state after one step."""
        is_active, category_index = x > 0.5, self.find_category(state, x)
        is_novel, has_capacity = (
            (category_index < 0) & is_active.any(),
            state.opened < self.capacity,
        )
        is_updated = jnp.arange(self.capacity) == jnp.where(is_novel, state.opened, category_index)
        templates = state.templates * (is_active | ~is_updated[:, None])
        return Categories(
            templates,
            state.opened + (is_novel & has_capacity),
            state.overflow + (is_novel & ~has_capacity),
        )

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls(4), Dataset(np.random.default_rng(0).integers(2, size=(8, 6))))]
