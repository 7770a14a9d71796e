"""Swindale's fields: one number for each point of cortex, and a Mexican hat between points."""

from dataclasses import KW_ONLY
from typing import Literal

import jax
import jax.numpy as jnp
from jaxtyping import Array, Complex, Float, PRNGKeyArray

from jaxorg.engine import (
    Dynamics,
    Model,
    OptionalParam,
    Param,
    State,
    Stimulus,
    derived,
    param,
    part,
    static,
)
from jaxorg.errors import InputError
from jaxorg.parts import MexicanHat, Sheet, convolve


class OcularityField(State):
    """The state of `SwindaleStripes`.

    Attributes:
        ocularity: n, from −1 where all synapses are from the left eye to 1 where all are from the
            right. Shape (rows, columns).
    """

    ocularity: Float[Array, "rows columns"]


class OrientationField(State):
    """The state of `SwindalePinwheels`.

    Attributes:
        z: The field whose angle is twice the preferred orientation and whose modulus is the
            selectivity. Shape (rows, columns).
    """

    z: Complex[Array, "rows columns"]


class SwindaleStripes(Dynamics[OcularityField]):
    """Ocular dominance stripes: synapses support the same eye nearby and the other at a distance.

        dn/dt = (w∗n + b)(1 − n²)

    Swindale 1980, Proc R Soc B 208:243, with one kernel for both eyes. Saturated points pass no
    gradient, so differentiate while the stripes are still growing.

    Args:
        sheet: A torus, or a sheet with open edges.
        interaction: w. `theory.columns.compute_wavelength` gives the period that it selects.
        bias: b, the right eye's advantage.
        noise: The standard deviation of the initial n.
        outline: 1 where there is cortex and 0 elsewhere, in the sheet's shape. Outside, n stays 0.
        dt: The time step, in the model's units of time.

    Raises:
        InputError: If `outline` does not have the shape of `sheet`.

    Examples:
        >>> import jaxorg as jo
        >>> stripes = jo.run(jo.models.SwindaleStripes(), steps=800, key=0).state.ocularity
        >>> round(jo.measures.column_spacing(stripes))
        13
    """

    sheet: Sheet = part(Sheet((128, 128), wrap=True))
    interaction: MexicanHat = part(MexicanHat())
    bias: Param = param(0.0)
    noise: Param = param(0.05, low=0)
    outline: OptionalParam = param(None, low=0, ndim=2, scheduled=False)
    _: KW_ONLY
    dt: Param = param(0.2, above=0)
    takes_input = False

    def validate(self) -> None:
        """Raise `InputError` if the fields are invalid."""
        if self.outline is not None and self.outline.shape != self.sheet.shape:
            raise InputError(
                f"outline has shape {self.outline.shape}, but sheet has shape {self.sheet.shape}; "
                "they must be equal."
            )

    def init(self, key: PRNGKeyArray, stimulus: None) -> OcularityField:
        """Return the initial state."""
        noise = self.noise * jax.random.normal(key, self.sheet.shape)
        return self.constrain(OcularityField(self._apply_outline(noise)))

    def drift(self, state: OcularityField, x: None) -> OcularityField:
        """Return the time derivative of the state."""
        n = state.ocularity
        growth = convolve(self.sheet, self._spectrum, n) + self.bias
        return OcularityField(self._apply_outline(growth * (1 - n**2)))

    def constrain(self, state: OcularityField) -> OcularityField:
        """Return the state with n clipped to [−1, 1]."""
        return OcularityField(jnp.clip(state.ocularity, -1, 1))

    def _apply_outline(self, field: Array) -> Array:
        return field if self.outline is None else jnp.where(self.outline > 0, field, 0)

    @derived
    def _spectrum(self) -> Array:
        return self.interaction.spectrum(self.sheet)

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        outline = [[float(row <= column) for column in range(6)] for row in range(5)]
        interaction = MexicanHat(1, 2)
        return [(cls(Sheet((5, 6), wrap=(False, True)), interaction, 0.1, outline=outline), None)]


class SwindalePinwheels(Dynamics[OrientationField]):
    """An orientation map: similar preferences cooperate nearby and compete at a distance.

        dz/dt = (w∗z)(1 − |z|)    or, if the saturation is cubic,    w∗z − (decay + |z|²) z

    Swindale 1982, Proc R Soc B 215:211. The cubic form is the usual amplitude equation, and is not
    in the paper. Gradients are smooth, but fade as points saturate.

    Args:
        sheet: A torus, or a sheet with open edges.
        interaction: w. `theory.columns.compute_wavelength` gives the period that it selects.
        noise: The root mean square of the initial z.
        saturation: "swindale" freezes the map; under "cubic", pinwheels continue to annihilate.
        decay: The loss of selectivity under cubic saturation.
        dt: The time step, in the model's units of time.

    Examples:
        >>> import jaxorg as jo
        >>> z = jo.run(jo.models.SwindalePinwheels(), steps=600, key=0).state.z
        >>> round(jo.measures.pinwheel_density(z, wrap=True))
        3
    """

    sheet: Sheet = part(Sheet((128, 128), wrap=True))
    interaction: MexicanHat = part(MexicanHat())
    noise: Param = param(0.001, above=0)
    saturation: Literal["swindale", "cubic"] = static("swindale")
    decay: Param = param(0.3, low=0)
    _: KW_ONLY
    dt: Param = param(0.25, above=0)
    takes_input = False

    def init(self, key: PRNGKeyArray, stimulus: None) -> OrientationField:
        """Return the initial state."""
        return OrientationField(self.noise * jax.random.normal(key, self.sheet.shape, complex))

    def drift(self, state: OrientationField, x: None) -> OrientationField:
        """Return the time derivative of the state."""
        z = state.z
        growth, squared = convolve(self.sheet, self._spectrum, z), z.real**2 + z.imag**2
        if self.saturation == "cubic":
            return OrientationField(growth - (self.decay + squared) * z)
        magnitude = jnp.sqrt(jnp.maximum(squared, jnp.finfo(squared.dtype).tiny))
        return OrientationField(growth * (1 - magnitude))

    @derived
    def _spectrum(self) -> Array:
        return self.interaction.spectrum(self.sheet)

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls(Sheet((6, 8), wrap=True), MexicanHat(1, 2), noise=0.2), None)]
