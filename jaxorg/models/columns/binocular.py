"""Two retinas that project to one cortex, and develop both a map and ocular dominance."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from jaxorg.engine import Model, Param, Stimulus, param, part
from jaxorg.errors import InputError
from jaxorg.parts import MexicanHat, Sheet, Weights, blur, unit_sum


class MalsburgWillshawStripes(Model[Weights]):
    """Hebbian growth of all links from two eyes, each correlated with itself and not the other.

        ΔSᴱ = rate · Sᴱ (1 − Sᴱ/ceiling) · I∗C∗(Sᴱ + between · Sᴱ′)

    Then each fibre's total, and each cell's, is rescaled to its previous value. Memory grows as the
    product of the sheets, because no link is excluded in advance.

    A reconstruction of von der Malsburg & Willshaw 1976, averaged over activity. It is smooth.

    Args:
        cortex: The cortical sheet: rectangular, with two axes.
        retina: The sheet of each retina: rectangular, with two axes.
        interaction: I, the lateral interaction in the cortex.
        correlation: The σ of the Gaussian correlation C within a retina, in retinal cells.
        between: The correlation between the eyes. At 1 they are indistinguishable.
        ceiling: The weight at which links saturate. The mean weight is 1.
        rate: The learning rate.
        polarity: The initial difference between links that join matching corners and links that
            join opposite corners, as a fraction of the mean weight. Growth refines this bias.
        noise: The half-width of the uniform relative noise on the initial weights.

    Raises:
        InputError: If `cortex` or `retina` is hexagonal or does not have two axes.

    Examples:
        >>> import jaxorg as jo
        >>> result = jo.run(jo.models.MalsburgWillshawStripes(), steps=3, key=0)
        >>> result.model.field_centres(result.state).shape
        (32, 32, 2)
    """

    cortex: Sheet = part(Sheet((32, 32)))
    retina: Sheet = part(Sheet((8, 8)))
    interaction: MexicanHat = part(MexicanHat(0.8, 2.0, 0.3))
    correlation: Param = param(0.7, above=0)
    between: Param = param(-0.1, low=-1, high=1)
    ceiling: Param = param(30.0, above=1)
    rate: Param = param(0.3, low=0)
    polarity: Param = param(0.6, low=0, below=1)
    noise: Param = param(0.1, low=0, below=1)
    takes_input = False

    def validate(self) -> None:
        """Raise `InputError` if the fields are invalid."""
        if any(len(sheet.shape) != 2 or sheet.hexagonal for sheet in (self.cortex, self.retina)):
            raise InputError(
                f"cortex and retina must be rectangular, with two axes, but they are {self.cortex} "
                f"and {self.retina}."
            )

    def init(self, key: PRNGKeyArray, stimulus: None) -> Weights:
        """Return the initial state."""
        fibres, cells = (2 * _compute_positions(sheet) - 1 for sheet in (self.retina, self.cortex))
        match = np.tensordot(fibres, cells, (-1, -1)) / 4
        noise = self.noise * jax.random.uniform(key, (2, *match.shape), minval=-1)
        return self._normalise_weights((1 + self.polarity * match) * (1 + noise))

    def step(self, state: Weights, x: None, key: PRNGKeyArray) -> Weights:
        """Return the state after one step."""
        s, interaction = state.weights, self.interaction
        correlated = jnp.moveaxis(s + self.between * s[::-1], (1, 2), (3, 4))
        correlated = jnp.moveaxis(blur(self.retina, self.correlation, correlated), (3, 4), (1, 2))
        excitation, inhibition = (
            blur(self.cortex, interaction.width, correlated),
            blur(self.cortex, interaction.surround, correlated),
        )
        growth = (1 - s / self.ceiling) * (excitation - interaction.inhibition * inhibition)
        # A lower bound, so that no step, however large, changes a link's sign.
        return self._normalise_weights(s * jnp.maximum(1 + self.rate * growth, 0.1))

    def ocularity(self, state: Weights) -> Float[Array, "rows columns"]:
        """Return (right − left) / (right + left) of each cortical cell's total weights."""
        left, right = state.weights.sum((1, 2))
        return (right - left) / (right + left)

    def field_centres(self, state: Weights) -> Float[Array, "rows columns 2"]:
        """Return the centre of each cell's receptive field, in fractions of the retina's sides."""
        fractions = unit_sum(state.weights.sum(0), (0, 1))
        return jnp.tensordot(fractions, _compute_positions(self.retina), ((0, 1), (0, 1)))

    def _normalise_weights(self, s: Array) -> Weights:
        return Weights(2 * self.retina.units * unit_sum(unit_sum(s, (3, 4)), (0, 1, 2)))

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls(Sheet((5, 4)), Sheet((3, 2))), None)]


def _compute_positions(sheet: Sheet) -> Float[np.ndarray, "rows columns 2"]:
    return ((sheet.positions + 0.5) / sheet.shape).reshape(*sheet.shape, 2)
