"""Orientation maps that form before the eyes open."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Complex, Float, PRNGKeyArray

from jaxorg.engine import Model, Param, Rule, State, Stimulus, count, derived, param, part
from jaxorg.errors import InputError
from jaxorg.parts import (
    ConnectionFields,
    MexicanHat,
    Sheet,
    Weights,
    blur,
    convolve,
    draw_uniform_noise,
    unit_sum,
)
from jaxorg.stimuli import RetinalWaves


class FibreShares(State):
    """The state of `MalsburgCowan`.

    Attributes:
        shares: p, the fraction of each point's synapses that belongs to each class of fibres. Shape
            (classes, rows, columns).
    """

    shares: Float[Array, "classes rows columns"]


class MalsburgCowan(Model[FibreShares]):
    """Classes of oriented fibres segregate, and cells that pool them prefer intermediate angles.

        p_c ← p_c exp(rate · w∗p_c) / Σ,    z = G ∗ Σ p_c exp(2iθ_c)

    A reconstruction of von der Malsburg & Cowan 1982, Biol Cybern 45:49. It is smooth.

    Args:
        sheet: The cortical lattice, with two axes.
        interaction: w, the lateral interaction.
        classes: The number of fibre classes, at evenly spaced orientations. Two give no
            intermediate angles.
        rate: The learning rate.
        pooling: The σ of the Gaussian G over which a cell pools fibres, in lattice steps.
        noise: The standard deviation of the logarithms of the initial fractions, before
            normalisation.

    Examples:
        >>> import jaxorg as jo
        >>> shares = jo.run(jo.models.MalsburgCowan(), steps=300, key=0).state.shares
        >>> bool(shares.max(0).mean() > 0.95)
        True
    """

    sheet: Sheet = part(Sheet((64, 64), wrap=True))
    interaction: MexicanHat = part(MexicanHat())
    classes: int = count(3, low=2)
    rate: Param = param(1.0, low=0)
    pooling: Param = param(2.0, above=0)
    noise: Param = param(0.05, low=0)
    takes_input = False

    def init(self, key: PRNGKeyArray, stimulus: None) -> FibreShares:
        """Return the initial state."""
        noise = self.noise * jax.random.normal(key, (self.classes, *self.sheet.shape))
        return FibreShares(jax.nn.softmax(noise, 0))

    def step(self, state: FibreShares, x: None, key: PRNGKeyArray) -> FibreShares:
        """Return the state after one step."""
        # Σ cancels the term common to all classes, so the first class needs no convolution.
        first, others = state.shares[:1], state.shares[1:]
        relative_input = convolve(self.sheet, self._spectrum, others - first)
        unnormalised = jnp.concatenate([first, others * jnp.exp(self.rate * relative_input)])
        return FibreShares(unit_sum(unnormalised, 0))

    def orientation_map(self, state: FibreShares) -> Complex[Array, "rows columns"]:
        """Return z, whose angle is twice each cell's preferred orientation."""
        phasors = jnp.exp(2j * jnp.pi * jnp.arange(self.classes) / self.classes)
        return jnp.tensordot(phasors, blur(self.sheet, self.pooling, state.shares), 1)

    @derived
    def _spectrum(self) -> Array:
        return self.interaction.spectrum(self.sheet)

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls(Sheet((6, 8), wrap=True), MexicanHat(1, 2)), None)]


class WaveOrientation(Rule[Weights]):
    """Retinal waves break into patches of activity, and horizontal links join the patches.

        v = gain · W·wave + noise + patchiness · M∗y,    y = clip(v − ⟨v⟩, 0, 1) within the wave
        W ← (W + rate · y yᵀ) / Σ

    A cell develops a preference for waves aligned with its links.

    A reconstruction of Grabska-Barwinska & von der Malsburg 2008, J Neurosci 28:249. Gradients pass
    to every numeric parameter of the model, but not to the size of the waves.

    Args:
        sheet: The cortical lattice, with two axes.
        interaction: M, the fixed short-range interaction.
        nearest: The minimum length of the plastic links W, in lattice steps.
        furthest: The maximum length of the plastic links W, in lattice steps.
        settling: The number of iterations from zero activity.
        gain: The strength of the input through W.
        patchiness: The strength of the interaction M.
        noise: The standard deviation of the noise in v during learning.
        rate: The learning rate of W.

    Raises:
        InputError: If `nearest` exceeds `furthest`.

    Examples:
        >>> import jaxorg as jo
        >>> result = jo.run(jo.models.WaveOrientation(), jo.stimuli.RetinalWaves(), steps=10, key=0)
        >>> result.model.orientation_map(result.state).shape
        (48, 48)
    """

    sheet: Sheet = part(Sheet((48, 48), wrap=True))
    interaction: MexicanHat = part(MexicanHat(1.5, 3.0))
    nearest: int = count(4)
    furthest: int = count(16)
    settling: int = count(8)
    gain: Param = param(2.0, low=0)
    patchiness: Param = param(3.0, low=0)
    noise: Param = param(0.05, low=0)
    rate: Param = param(0.002, low=0)

    def validate(self) -> None:
        """Raise `InputError` if the fields are invalid."""
        if self.nearest > self.links.radius:
            raise InputError(
                f"No link is at least nearest={self.nearest} and at most furthest={self.furthest} "
                "long."
            )

    @property
    def links(self) -> ConnectionFields:
        """The connection fields of the horizontal links W."""
        return ConnectionFields(self.sheet, self.sheet, self.furthest)

    def init(self, key: PRNGKeyArray, stimulus: Stimulus) -> Weights:
        """Return the initial state."""
        mask = self._mask_short_links(self.links.present)
        return Weights(unit_sum(mask * (1 + 0.2 * draw_uniform_noise(key, mask.shape))))

    def respond(self, state: Weights, wave: Array, noise: Array | float = 0.0) -> Array:
        """Return the settled activity. `wave` is 1 at the cells that it covers, and 0 elsewhere."""
        afferent_input = self.gain * self.links.transmit(state.weights, wave) + noise

        def update_activity(_: int, y: Array) -> Array:
            v = afferent_input + self.patchiness * convolve(self.sheet, self._spectrum, y)
            return wave * jnp.clip(v - jnp.sum(v * unit_sum(wave, (0, 1))), 0, 1)

        return jax.lax.fori_loop(0, self.settling, update_activity, jnp.zeros_like(afferent_input))

    def change(self, state: Weights, x: Array, key: PRNGKeyArray) -> Array:
        """Return the update for one input, before the learning rate is applied."""
        y = self.respond(state, x, self.noise * jax.random.normal(key, x.shape))
        return self._mask_short_links(self.links.hebbian(y, y))

    def apply(self, state: Weights, change: Array) -> Weights:
        """Return the state after the update `change`."""
        return Weights(unit_sum(state.weights + self.rate * change))

    def orientation_map(self, state: Weights) -> Complex[Array, "rows columns"]:
        """Return Σ W exp(2iφ), where φ is the direction of a link."""
        rows, columns = self.links.offsets
        phasors = (columns - 1j * rows) ** 2 / jnp.maximum(self.links.squared_distances, 1)
        return self.links.on_sheet(jnp.sum(state.weights * phasors, -1))

    def _mask_short_links(self, synapses: Array) -> Array:
        return jnp.where(self.links.squared_distances >= self.nearest**2, synapses, 0)

    @derived
    def _spectrum(self) -> Array:
        return self.interaction.spectrum(self.sheet)

    @classmethod
    def usual(cls) -> tuple[Model, Stimulus | None]:
        """Return the default model and stimulus."""
        return cls(), RetinalWaves()

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        model = cls(Sheet((8, 8), wrap=True), MexicanHat(1, 2), 2, 3, settling=2)
        return [(model, RetinalWaves(8, 6, 3))]
