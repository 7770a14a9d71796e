"""Miller's correlation-based rule: two kinds of input compete for a sheet of cortex."""

from typing import Literal

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Complex, Float, PRNGKeyArray

from jaxorg.backend import gather_rows
from jaxorg.engine import Model, Param, Stimulus, count, derived, hard, param, part, static
from jaxorg.errors import InputError
from jaxorg.parts import MexicanHat, Sheet, Weights, fixed_sum, unit_sum, zero_sum
from jaxorg.parts.connections import make_disc_mask

Strengths = Float[Array, "rows columns 2 synapses"]


class CorrelationRule(Model[Weights]):
    """Hebbian growth, averaged over the activity of two input sheets E and E′.

        ΔSᴱ(x, a) = rate · Σ I(x − y) Cᴱᴱ′(a − b) Sᴱ′(y, b),    0 ≤ S ≤ ceiling

    Cell x has synapses from the sites a in its arbor. Its total strength is conserved.

    Args:
        sheet: The lattice of the cortex and of each input: a torus with two axes.
        interaction: I, the lateral interaction in the cortex.
        correlation: C within one input.
        between: C between the inputs, as a multiple of C within one.
        deprivation: The fraction of the first input's correlation that is removed. A schedule
            closes an eye late in development.
        rate: The learning rate.
        ceiling: The upper bound of each strength. The initial mean is 1.
        radius: The radius of the arbor, in lattice steps.
        arbor: The shape of the arbor: "square" or "disc".
        constraint: How each cell's total is conserved: "subtractive" subtracts the same amount from
            each synapse and freezes those at a bound; "multiplicative" scales all synapses.
        noise: The half-width of the uniform initial strengths around S = 1.

    Raises:
        InputError: If `sheet` is not a torus with more than 2 · `radius` cells along each of two
            axes.
    """

    sheet: Sheet = part(Sheet((25, 25), wrap=True))
    interaction: MexicanHat = part(MexicanHat(0.66, 1.98))
    correlation: MexicanHat = part(MexicanHat(1.98, inhibition=0))
    between: Param = param(0.0, low=-1, high=1)
    deprivation: Param = param(0.0, low=0, below=1)
    rate: Param = param(0.37, low=0)
    ceiling: Param = param(8.0, above=1)
    radius: int = count(3)
    arbor: Literal["square", "disc"] = static("square")
    constraint: Literal["subtractive", "multiplicative"] = static("subtractive")
    noise: Param = param(0.2, low=0, below=1)
    takes_input = False

    def validate(self) -> None:
        """Raise `InputError` if the fields are invalid."""
        if self.sheet.wrapped != (True, True) or min(self.sheet.shape) <= 2 * self.radius:
            raise InputError(
                f"{type(self).__name__} needs a torus wider than its arbors of "
                f"radius={self.radius}, but sheet is {self.sheet}."
            )

    @property
    def offsets(self) -> np.ndarray:
        """The displacement from a cell to each site of its arbor, shape (synapses, 2)."""
        return np.argwhere(make_disc_mask(self.radius) | (self.arbor == "square")) - self.radius

    def init(self, key: PRNGKeyArray, stimulus: None) -> Weights:
        """Return the initial state."""
        shape = *self.sheet.shape, 2, len(self.offsets)
        return self._conserve_total(1 + self.noise * jax.random.uniform(key, shape, minval=-1))

    def growth(self, strengths: Strengths) -> Strengths:
        """Return the double sum. It is a convolution over cells, so wavevectors are independent."""
        modes = jnp.fft.rfft2(strengths, axes=(0, 1))
        within = jnp.fft.irfft2(modes @ self._operator, self.sheet.shape, (0, 1))
        first, second = within[:, :, 0], within[:, :, 1]
        remaining_fraction = 1 - self.deprivation
        cross_correlation = self.between * jnp.sqrt(remaining_fraction)
        return jnp.stack(
            [
                remaining_fraction * first + cross_correlation * second,
                second + cross_correlation * first,
            ],
            2,
        )

    def step(self, state: Weights, x: None, key: PRNGKeyArray) -> Weights:
        """Return the state after one step."""
        strengths, change = state.weights, self.rate * self.growth(state.weights)
        if self.constraint == "multiplicative":
            total = 2 * len(self.offsets)
            normalised = total * unit_sum(jnp.maximum(strengths + change, 0), (2, 3))
            return Weights(jnp.minimum(normalised, self.ceiling))
        bound_margin = hard(
            strengths * (self.ceiling - strengths), "freezing", "constraint='multiplicative'"
        )
        return self._conserve_total(
            strengths + zero_sum(change, bound_margin > 0, (2, 3)), bound_margin > 0
        )

    def transmit(self, state: Weights, x: Float[Array, "2 rows columns"]) -> Array:
        """Return Σ S · activity for each cell, before the lateral interaction."""
        rows, columns = np.indices(self.sheet.shape)[..., None] + self.offsets.T[:, None, None]
        arbor_inputs = x[:, rows % x.shape[1], columns % x.shape[2]]
        return jnp.einsum("rces,ercs->rc", state.weights, arbor_inputs)

    def fields(self, state: Weights) -> Float[Array, "rows columns 2 side side"]:
        """Return each cell's strengths from each input, as square images."""
        side = 2 * self.radius + 1
        images = jnp.zeros((*self.sheet.shape, 2, side, side))
        return images.at[..., *(self.offsets + self.radius).T].set(state.weights)

    def _conserve_total(self, strengths: Strengths, is_free: Array | bool = True) -> Weights:
        low, high = jnp.where(is_free, 0, strengths), jnp.where(is_free, self.ceiling, strengths)
        cells = [s.reshape(self.sheet.units, -1) for s in (strengths, low, high)]
        return Weights(fixed_sum(cells[0], 2 * len(self.offsets), *cells[1:]).reshape(low.shape))

    @derived
    def _operator(self) -> Complex[Array, "rows frequencies synapses synapses"]:
        """The transform over d of I(d) C(d + r − s), from the offset s to the offset r."""
        max_offset = 2 * self.radius
        offset_differences = np.indices((2 * max_offset + 1,) * 2).reshape(2, 1, 1, -1) - max_offset
        rows, columns = np.indices(self.sheet.shape)[..., None] + offset_differences
        indices = np.ravel_multi_index((rows, columns), self.sheet.shape, mode="wrap")
        shifted = gather_rows(self.correlation.on(self.sheet).ravel(), indices)
        spectra = jnp.fft.rfft2(self.interaction.on(self.sheet)[..., None] * shifted, axes=(0, 1))
        difference_indices = (self.offsets - self.offsets[:, None] + max_offset) @ (
            2 * max_offset + 1,
            1,
        )
        return gather_rows(spectra.transpose(2, 0, 1), difference_indices).transpose(2, 3, 0, 1)


class MillerOcularDominance(CorrelationRule):
    """The left and the right eye compete. The equation is that of `CorrelationRule`.

    Miller, Keller & Stryker 1989, Science 245:605, without their conservation of each afferent's
    total. Freezing is a hard choice, so only the multiplicative constraint has gradients.

    Examples:
        >>> import jaxorg as jo
        >>> result = jo.run(jo.models.MillerOcularDominance(), steps=150, key=0)
        >>> bool(abs(result.model.ocularity(result.state)).mean() > 0.9)
        True
    """

    def respond(self, state: Weights, x: Float[Array, "2 rows columns"]) -> Array:
        """Return the output activity for the input."""
        return self.transmit(state, x)

    def ocularity(self, state: Weights) -> Float[Array, "rows columns"]:
        """Return (right − left) / (right + left) of each cell's total strengths."""
        left, right = jnp.unstack(state.weights.sum(-1), axis=-1)
        return (right - left) / (right + left)

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls(Sheet((4, 5), wrap=True), radius=1, rate=3, ceiling=2), None)]


class MillerSimpleCells(CorrelationRule):
    """ON and OFF inputs compete. The equation is that of `CorrelationRule`.

    Their difference grows under (1 − between) C. Subregions form if C changes sign in the arbor.

    Miller 1994, J Neurosci 14:409, with a flat arbor. Freezing is a hard choice, so only the
    multiplicative constraint has gradients.

    Args:
        sheet: The lattice of the cortex and of each input: a torus with two axes.
        interaction: I, the lateral interaction in the cortex; by default purely excitatory.
        correlation: C within the ON or the OFF input.
        between: C between ON and OFF inputs, as a multiple of C within one.
        rate: The learning rate.
        ceiling: The upper bound of each strength. The initial mean is 1.
        radius: The radius of the arbor, in lattice steps.
        arbor: The shape of the arbor: "square" or "disc".

    Examples:
        >>> import jaxorg as jo
        >>> result = jo.run(jo.models.MillerSimpleCells(), steps=5, key=0)
        >>> result.model.fields(result.state).shape
        (24, 24, 2, 9, 9)
    """

    sheet: Sheet = part(Sheet((24, 24), wrap=True))
    interaction: MexicanHat = part(MexicanHat(0.92, inhibition=0))
    correlation: MexicanHat = part(MexicanHat(0.85, 2.55))
    between: Param = param(-0.5, low=-1, high=1)
    rate: Param = param(0.18, low=0)
    ceiling: Param = param(4.0, above=1)
    radius: int = count(4)
    arbor: Literal["square", "disc"] = static("disc")

    def respond(self, state: Weights, image: Float[Array, "rows columns"]) -> Array:
        """Return each cell's input when ON cells signal luminance − ½ and OFF cells its negative.

        `image` should be wider than the sheet by `radius` on each side, so that no arbor wraps.
        """
        margin = (len(image) - self.sheet.shape[0]) // 2
        contrast = jnp.roll(image - 0.5, (-margin, -margin), (0, 1))
        return self.transmit(state, jnp.stack([contrast, -contrast]))

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls(Sheet((5, 6), wrap=True), radius=2, constraint="multiplicative"), None)]
