"""Two morphogens that react within cells and diffuse between them."""

import abc
from dataclasses import KW_ONLY

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from jaxorg.engine import Dynamics, Model, Param, State, Stimulus, param, part
from jaxorg.errors import InputError
from jaxorg.parts import Sheet
from jaxorg.parts.stencils import compute_laplacian


class Morphogens(State):
    """The state of a reaction-diffusion model.

    Attributes:
        first: The concentration of the first morphogen, X or u. Shape (*sheet).
        second: The concentration of the second morphogen, Y or v. Shape (*sheet).
    """

    first: Float[Array, "*sheet"]
    second: Float[Array, "*sheet"]


class ReactionDiffusion(Dynamics[Morphogens]):
    """Two morphogens that start at the reactions' equilibrium, with the first one perturbed.

    Args:
        sheet: The rectangular lattice of cells.
        noise: The standard deviation of the initial perturbation of the first morphogen.

    Raises:
        InputError: If `sheet` is hexagonal.
    """

    sheet: Sheet = part()
    noise: Param = param(0.01, low=0)
    takes_input = False

    def validate(self) -> None:
        """Raise `InputError` if the fields are invalid."""
        if self.sheet.hexagonal:
            raise InputError(
                f"{type(self).__name__} needs a rectangular sheet, but sheet is {self.sheet}."
            )

    @abc.abstractmethod
    def equilibrium(self) -> tuple[Array, Array]:
        """Return the two concentrations at the spatially uniform fixed point."""

    def init(self, key: PRNGKeyArray, stimulus: None) -> Morphogens:
        """Return the initial state."""
        first, second = self.equilibrium()
        perturbation = self.noise * jax.random.normal(key, self.sheet.shape)
        return Morphogens(first + perturbation, jnp.full(self.sheet.shape, second))


class Turing(ReactionDiffusion):
    """Turing's own example, which he computed for a ring of twenty cells.

        X′ = (2 − 7X² − 50XY)/32 + c + ΔX/2,    Y′ = (7X² + 50XY − 2Y)/32 − c + ΔY/4

    c = 55(1 + γ)/32 converts Y into X, limited by the available Y.

    Turing 1952. It is smooth wherever Y is not exhausted.

    Args:
        catalyst: γ, the catalyst's level. At 0 the uniform state is marginally stable.
        diffusion: The diffusion coefficients of X and of Y, shape (2,), in squared cell spacings
            per unit time.
        dt: The time step, in the model's units of time.

    Examples:
        >>> import numpy as np, jaxorg as jo
        >>> ring = jo.models.Turing(jo.Sheet(20, wrap=True), catalyst=0.01)
        >>> x = jo.run(ring, steps=100_000, key=0).state.first
        >>> int(abs(np.fft.rfft(x - x.mean())).argmax())  # lobes
        3
    """

    catalyst: Param = param(1 / 16, above=-1)
    diffusion: Param = param((0.5, 0.25), low=0, ndim=1, scheduled=False)
    _: KW_ONLY
    dt: Param = param(0.02, above=0)

    def equilibrium(self) -> tuple[Array, Array]:
        """Return X and Y at the spatially uniform fixed point."""
        return (jnp.sqrt(25**2 + 7 * (2 + 55 * (1 + self.catalyst))) - 25) / 7, jnp.ones(())

    def drift(self, state: Morphogens, x: None) -> Morphogens:
        """Return the time derivative of the state."""
        concentration_x, concentration_y = state.first, state.second
        production = (7 * concentration_x**2 + 50 * concentration_x * concentration_y) / 32
        supply = (
            production
            - concentration_y / 16
            + self.diffusion[1] * compute_laplacian(self.sheet, concentration_y)
        )
        # Clipping Y at zero instead would create matter.
        conversion = jnp.minimum(55 * (1 + self.catalyst) / 32, supply + concentration_y / self.dt)
        return Morphogens(
            1 / 16
            - production
            + conversion
            + self.diffusion[0] * compute_laplacian(self.sheet, concentration_x),
            supply - conversion,
        )

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls(Sheet(20, wrap=True)), None)]


class Schnakenberg(ReactionDiffusion):
    """The simplest reaction that makes Turing patterns on a sheet: spots, or near onset stripes.

        u′ = a − u + u²v + Δu,    v′ = b − u²v + d Δv

    Schnakenberg 1979. It is smooth in all its parameters.

    Args:
        source: a, the production rate of u.
        feed: b, the production rate of v.
        diffusion: d, the diffusion coefficient of v relative to that of u.
        dt: The time step. Keep it below 1/(4d).

    Examples:
        >>> import jaxorg as jo
        >>> sheet = jo.models.Schnakenberg(jo.Sheet((32, 32), wrap=True))
        >>> bool(jo.run(sheet, steps=10_000, key=0).state.first.std() > 0.5)
        True
    """

    source: Param = param(0.1, low=0)
    feed: Param = param(0.9, above=0)
    diffusion: Param = param(40.0, low=0)
    _: KW_ONLY
    dt: Param = param(0.005, above=0)

    def equilibrium(self) -> tuple[Array, Array]:
        """Return u and v at the spatially uniform fixed point."""
        return self.source + self.feed, self.feed / (self.source + self.feed) ** 2

    def drift(self, state: Morphogens, x: None) -> Morphogens:
        """Return the time derivative of the state."""
        u, v = state.first, state.second
        return Morphogens(
            self.source - u + u**2 * v + compute_laplacian(self.sheet, u),
            self.feed - u**2 * v + self.diffusion * compute_laplacian(self.sheet, v),
        )

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls(Sheet((5, 4), wrap=(True, False))), None)]
