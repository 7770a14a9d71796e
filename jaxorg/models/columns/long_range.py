"""Wolf's long-range interaction model of the orientation map."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from jaxorg.engine import Block, Model, Param, Stimulus, derived, hard, is_known, param, part
from jaxorg.errors import InputError
from jaxorg.measures import compute_wavenumbers
from jaxorg.models.columns.swindale import OrientationField
from jaxorg.parts import Sheet, convolve_wide_gaussian

STRIDE = 10
"""The number of steps for which `advance` keeps the field's Fourier transform."""


class LongRangeInteraction(Model[OrientationField]):
    """A Swift-Hohenberg field whose long-range suppression keeps pinwheels from annihilating.

        ∂z/∂t = r z − (1 + ∇²)² z + (1 − g)|z|² z − (2 − g)(z K∗|z|² + ½ z̄ K∗z²)

    K is a Gaussian of unit integral, and the column spacing Λ is 2π. The pattern develops in a time
    τ = 1/r. Each step is one of the exponential Euler method, which is exact for the linear terms.
    The initial field is noise with wavenumbers from 0.5 to 1.5.

    Wolf 2005, Phys Rev Lett 95:208701; Kaschube et al. 2010, Science 330:1113. The equation and
    the defaults are recalled from them. Gradients are smooth, except that of `spacing`, which
    selects the initial modes and is refused.

    Args:
        sheet: A two-dimensional rectangular torus, several times wider than K.
        spacing: Λ, in lattice steps.
        growth_rate: r, the distance from the instability threshold.
        locality: g. At 2 the interaction is local, and the attractor has no pinwheels. Below 1,
            with a wide K, the attractors are quasiperiodic.
        interaction_range: The σ of K, in column spacings.
        initial_power: The initial mean of |z|², as a fraction of r.
        dt: The time step, in the model's units of time.

    Raises:
        InputError: If `sheet` is not a two-dimensional rectangular torus, or is narrower than
            `spacing`.

    Examples:
        >>> import jaxorg as jo
        >>> z = jo.run(jo.models.LongRangeInteraction(), steps=1000, key=0).state.z
        >>> round(jo.measures.pinwheel_density(z, wrap=True))
        3
    """

    sheet: Sheet = part(Sheet((128, 128), wrap=True))
    growth_rate: Param = param(0.1, above=0)
    locality: Param = param(0.98, low=0, high=2)
    interaction_range: Param = param(1.7, low=0)
    spacing: Param = param(8.0, low=4, scheduled=False)
    initial_power: Param = param(0.1, above=0, scheduled=False)
    dt: Param = param(1.0, above=0)
    takes_input = False

    def validate(self) -> None:
        """Raise `InputError` if the fields are invalid."""
        if self.sheet.wrapped != (True, True) or self.sheet.hexagonal:
            raise InputError(
                f"sheet has shape {self.sheet.shape}, wrap {self.sheet.wrapped} and a "
                f"{self.sheet.lattice} lattice; it must be Sheet((rows, columns), wrap=True)."
            )
        if is_known(self.spacing) and self.spacing > min(self.sheet.shape):
            raise InputError(
                f"spacing is {self.spacing:g}; it must be at most the shorter side of sheet, "
                f"{min(self.sheet.shape)}."
            )

    def init(self, key: PRNGKeyArray, stimulus: None) -> OrientationField:
        """Return the initial state."""
        squared = hard(self._compute_squared_wavenumbers(), "the band of the initial noise")
        is_in_band = (squared > 0.5**2) & (squared < 1.5**2)
        z = jnp.fft.ifft2(is_in_band * jax.random.normal(key, self.sheet.shape, complex))
        power = self.initial_power * self.growth_rate
        return OrientationField(z * jnp.sqrt(power / jnp.mean(z.real**2 + z.imag**2)))

    def step(self, state: OrientationField, x: None, key: PRNGKeyArray) -> OrientationField:
        """Return the state after one step."""
        return OrientationField(jnp.fft.ifft2(self._update_modes(jnp.fft.fft2(state.z), state.z)))

    def advance(self, state: OrientationField, block: Block) -> OrientationField:
        """Return the state after a block. Each step of a stride needs two transforms, not three."""

        def run_step(model: LongRangeInteraction, carry: tuple, *_: object) -> tuple[Array, Array]:
            modes = model._update_modes(*carry)
            return modes, jnp.fft.ifft2(modes)

        def run_stride(z: Array, stride: Block) -> tuple[Array, None]:
            return stride.scan(run_step, (jnp.fft.fft2(z), z))[1], None

        length = len(block) - len(block) % STRIDE
        strides = jax.tree.map(lambda x: x.reshape(-1, STRIDE, *x.shape[1:]), block[:length])
        z = jax.lax.scan(run_stride, state.z, strides)[0]
        return OrientationField(z if length == len(block) else run_stride(z, block[length:])[0])

    def get_stride(self, state: OrientationField, x: None) -> int:
        """Return the number of steps that `advance` computes together."""
        return STRIDE

    def _update_modes(self, modes: Array, z: Array) -> Array:
        """Return the transform of the next field, from the field `z` and its transform `modes`."""
        u, v = z.real, z.imag
        power = u * u + v * v
        # z K∗|z|² + ½ z̄ K∗z² is a symmetric 2×2 matrix of blurred products, applied to (u, v).
        products = jnp.stack([power / 2 + u * u, u * v, power / 2 + v * v])
        uu, uv, vv = convolve_wide_gaussian(products, self.interaction_range * self.spacing)
        local, distant = (1 - self.locality) * power, 2 - self.locality
        cubic = jax.lax.complex(
            local * u - distant * (uu * u + uv * v), local * v - distant * (uv * u + vv * v)
        )
        propagator, cubic_gain = self._integration_factors
        return propagator * modes + cubic_gain * jnp.fft.fft2(cubic)

    def _compute_squared_wavenumbers(self) -> Float[Array, "rows columns"]:
        """Return k² for each Fourier mode, in units of the critical wavenumber."""
        return jnp.square(compute_wavenumbers(self.sheet.shape) * self.spacing / (2 * np.pi))

    @derived
    def _integration_factors(self) -> tuple[Array, Array]:
        """exp(λ dt) and (exp(λ dt) − 1)/λ, where λ is each mode's linear growth rate."""
        exponent = self.dt * (self.growth_rate - (1 - self._compute_squared_wavenumbers()) ** 2)
        is_small = abs(exponent) < 1e-4
        nonzero = jnp.where(is_small, 1, exponent)
        ratio = jnp.where(
            is_small, 1 + exponent / 2 + exponent**2 / 6, jnp.expm1(nonzero) / nonzero
        )
        return jnp.exp(exponent), self.dt * ratio

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls(Sheet((16, 10), wrap=True), interaction_range=0.4, spacing=4.3), None)]
