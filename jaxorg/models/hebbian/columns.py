"""Linsker's orientation columns: weak lateral connections set the angles of mature cells."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Complex, Float, PRNGKeyArray

from jaxorg.engine import Exponential, Model, Param, State, Stimulus, count, derived, param, part
from jaxorg.errors import InputError
from jaxorg.models.hebbian.linsker import Linsker
from jaxorg.parts import GridArbor
from jaxorg.parts.arbors import interpolate_table


class LinskerColumnsState(State):
    """The state of `LinskerColumns`.

    Attributes:
        chances: The probability of each rotation of the field at each site. Shape (angles, side,
            side).
        own_angle: The rotation that each site prefers without lateral input, in radians. Shape
            (side, side).
    """

    chances: Float[Array, "angles side side"]
    own_angle: Float[Array, "side side"]


class LinskerColumns(Model[LinskerColumnsState]):
    """A torus of copies of one cell, each free to rotate, annealed in the mean field.

        E = −coupling · Σ f(x − x′) Q(θₓ, θₓ′, x − x′),    f(d) = exp(−d²/reach²),  f(0) = 0

    Q is the covariance of two rotated copies driven by the layer below. Each cell also has a weak
    bias towards a random angle, which alone acts without the lateral connections.

    Linsker 1986, PNAS 83:8779, reconstructed: he annealed by sampling. Only the part of the field
    that a rotation by 180° leaves unchanged is used. It is smooth in all its parameters.

    Args:
        cell: The rule that produced `field`; it gives the arbor, ratio and input covariance.
        field: The mature weights, shape (arbor.side, arbor.side).
        side: The number of cells along each axis of the torus.
        spacing: The distance between adjacent cells, in arbor radii.
        angles: The number of evenly spaced rotations in 180°.
        reach: The range of the lateral connections, in arbor radii.
        coupling: The strength of the lateral connections. At 1, the critical temperature is 1.
        temperature: The annealing temperature, usually a decreasing schedule.
        leaning: The strength of each cell's bias towards its own random angle.
        rate: The fraction of the mean-field update that is applied in one step.

    Raises:
        InputError: If `cell.arbor` is not a `GridArbor` with the shape of `field`.

    Examples:
        >>> import jaxorg as jo
        >>> cell = jo.models.Linsker()
        >>> bar = (abs(cell.arbor.positions[..., 0]) < 0.7) - 0.5
        >>> model = jo.models.LinskerColumns(cell, bar, side=32, spacing=0.3)
        >>> model.orientation(jo.run(model, steps=100, key=0).state).shape
        (32, 32)
    """

    cell: Linsker = part()
    field: Param = param(ndim=2, scheduled=False)
    side: int = count(64)
    spacing: Param = param(0.149, above=0, scheduled=False)
    angles: int = count(10, low=2)
    reach: Param = param(1.194, above=0)
    coupling: Param = param(1.0, low=0)
    temperature: Param = param(Exponential(1.0, 1 / 30), above=0)
    leaning: Param = param(0.01, low=0)
    rate: Param = param(0.5, low=0, high=1)
    takes_input = False

    def validate(self) -> None:
        """Raise `InputError` if the fields are invalid."""
        arbor = self.cell.arbor
        if not isinstance(arbor, GridArbor) or self.field.shape != (arbor.side, arbor.side):
            raise InputError(
                "LinskerColumns.field must be the weights of a cell on a GridArbor, but field has "
                f"shape {self.field.shape} and cell.arbor is {arbor}."
            )

    def init(self, key: PRNGKeyArray, stimulus: None) -> LinskerColumnsState:
        """Return the initial state."""
        own_angle = jnp.pi * jax.random.uniform(key, (self.side, self.side))
        uniform = jnp.full((self.angles, self.side, self.side), 1 / self.angles)
        return LinskerColumnsState(uniform, own_angle)

    def step(self, state: LinskerColumnsState, x: None, key: PRNGKeyArray) -> LinskerColumnsState:
        """Return the state after one step."""
        lateral_spectrum = jnp.sum(self._coupling_spectrum * jnp.fft.rfft2(state.chances), 1)
        lateral = jnp.fft.irfft2(lateral_spectrum, state.own_angle.shape)
        preference = jnp.cos(2 * (self._rotation_angles - state.own_angle))
        drive = self.coupling * lateral + self.leaning * preference
        target = jax.nn.softmax(drive / self.temperature, 0)
        probabilities = state.chances + self.rate * (target - state.chances)
        return LinskerColumnsState(probabilities, state.own_angle)

    def orientation(self, state: LinskerColumnsState) -> Complex[Array, "side side"]:
        """Return the mean of exp(2iθ) at each site, where θ is the rotation of `field`."""
        return jnp.sum(state.chances * jnp.exp(2j * self._rotation_angles), 0)

    @property
    def _rotation_angles(self) -> Float[Array, "angles 1 1"]:
        return (jnp.pi / self.angles * jnp.arange(self.angles))[:, None, None]

    @derived
    def _coupling_spectrum(self) -> Float[Array, "angles angles side half"]:
        """The Fourier transform of f·Q, in units of the critical temperature."""
        arbor = self.cell.arbor
        assert isinstance(arbor, GridArbor)
        coordinates = self.spacing * self.side * jnp.fft.fftfreq(self.side)
        y, x = jnp.meshgrid(coordinates, coordinates, indexing="ij")
        rotated_positions = (x + 1j * y) * jnp.exp(-1j * self._rotation_angles) / arbor.spacing
        rotated_fields = interpolate_table(
            arbor.shares * self.field,
            jnp.stack([rotated_positions.imag, rotated_positions.real], -1),
        )
        fields = jnp.fft.rfft2(rotated_fields).real
        power = jnp.fft.rfft2(self.cell.covariance.at(self.cell.ratio * jnp.stack([y, x], -1))).real
        covariance = jnp.fft.irfft2(fields[:, None] * fields * power, x.shape)
        strength = jnp.exp(-(x**2 + y**2) / self.reach**2).at[0, 0].set(0)
        links = jnp.fft.rfft2(strength * covariance).real
        # Probabilities sum to 1, so only deviations from the mean over angles can grow.
        centred_links = links - links.mean(0)
        growth = (
            jnp.linalg.eigvalsh((centred_links - centred_links.mean(1, keepdims=True)).T).max()
            / self.angles
        )
        return centred_links / jnp.where(growth > 0, growth, 1)

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        cell = Linsker(arbor=GridArbor(3, 0.8))
        bar = [[-0.5, -0.4, -0.5], [0.5, 0.5, 0.3], [-0.2, -0.5, -0.5]]
        return [(cls(cell, bar, 5, 0.45, angles=3, temperature=0.9, leaning=0.1), None)]
