"""The Ising magnet."""

from typing import Literal

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from jaxorg.engine import Model, Param, State, Stimulus, hard, param, part, static
from jaxorg.errors import InputError
from jaxorg.parts import Sheet, draw_uniform_noise
from jaxorg.parts.stencils import sum_neighbours


class Spins(State):
    """The state of `Ising`.

    Attributes:
        spins: +1 or −1 at each site; in the mean-field model, any value in between. Shape (*sheet).
    """

    spins: Float[Array, "*sheet"]


class Ising(Model[Spins]):
    """Spins that tend to agree with their neighbours, against thermal noise.

        E = −Σ sᵢ sⱼ − field · Σ sᵢ,    P(sᵢ = +1) = 1 / (1 + exp(−2 (Σⱼ sⱼ + field) / T))

    One step is one sweep of this heat-bath rule: the black sites of a checkerboard, then the white.

    Ising 1925; Onsager 1944. A spin is a hard choice, so gradients need `mean_field`.

    Args:
        sheet: A rectangular lattice of any dimension. Wrapped sides must be even.
        temperature: T, in units of the coupling.
        field: The external field.
        start: The initial spins: "random", or "up" for all +1.
        mean_field: Replace each draw by its mean. That model is smooth, and overestimates the
            critical temperature.

    Raises:
        InputError: If `sheet` is hexagonal or has a wrapped side of odd length.

    Examples:
        >>> import jaxorg as jo
        >>> model = jo.models.Ising(jo.Sheet((32, 32), wrap=True), temperature=1.5, start="up")
        >>> bool(jo.run(model, steps=100, key=0).state.spins.mean() > 0.95)
        True
    """

    sheet: Sheet = part()
    temperature: Param = param(2.0, above=0)
    field: Param = param(0.0)
    start: Literal["random", "up"] = static("random")
    mean_field: bool = static(False)
    takes_input = False

    def validate(self) -> None:
        """Raise `InputError` if the fields are invalid."""
        sides = zip(self.sheet.shape, self.sheet.wrapped, strict=True)
        if self.sheet.hexagonal or any(is_wrapped and side % 2 for side, is_wrapped in sides):
            raise InputError(
                "Ising updates a checkerboard, so its sheet must be rectangular and each wrapped "
                f"side even; {self.sheet} is not."
            )

    def init(self, key: PRNGKeyArray, stimulus: None) -> Spins:
        """Return the initial state."""
        if self.start == "up":
            return Spins(jnp.ones(self.sheet.shape))
        return Spins(jax.random.rademacher(key, self.sheet.shape, float))

    def step(self, state: Spins, x: None, key: PRNGKeyArray) -> Spins:
        """Return the state after one step."""
        spins, random_values = state.spins, 2 * draw_uniform_noise(key, self.sheet.shape) - 1
        is_black = np.indices(self.sheet.shape).sum(0) % 2 == 0
        for colour in (is_black, ~is_black):
            mean = jnp.tanh((sum_neighbours(self.sheet, spins) + self.field) / self.temperature)
            if not self.mean_field:
                mean = jnp.where(random_values < hard(mean, "a spin", "mean_field=True"), 1.0, -1.0)
            spins = jnp.where(colour, mean, spins)
        return Spins(spins)

    def energy(self, state: Spins) -> Float[Array, ""]:
        """Return E per spin."""
        return -jnp.mean(state.spins * (sum_neighbours(self.sheet, state.spins) / 2 + self.field))

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [
            (cls(Sheet((6, 6), wrap=True)), None),
            (cls(Sheet(7), temperature=3, field=0.1, mean_field=True), None),
        ]
