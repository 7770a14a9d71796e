"""Takeuchi and Amari's learning neural field."""

from dataclasses import KW_ONLY

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from jaxorg.engine import Dynamics, Model, Param, State, Stimulus, count, derived, param
from jaxorg.errors import InputError
from jaxorg.parts import evaluate_kernel
from jaxorg.parts.rings import apply_ring_filter, compute_ring_distances, prepare_ring_filter


class FieldResponses(State):
    """The state of `AmariField`.

    Attributes:
        potential: U, each cell's potential for each stimulus position. Shape (stimuli, cells).
        drive: S, each cell's afferent input for each stimulus position. Shape (stimuli, cells).
    """

    potential: Float[Array, "stimuli cells"]
    drive: Float[Array, "stimuli cells"]


class AmariField(Dynamics[FieldResponses]):
    """A ring of cells responds to each stimulus with a bump of activity, and learns its inputs.

        ∂U/∂t = −U + w ∗ F(U) + S − h,    τ ∂S/∂t = −S + k ∗ (p F(U))

    w = G(`excitation`) − `inhibition` acts across cells, and k = `gain` · (G(`stimulus_width`) −
    `learned_inhibition`) across stimuli. The initial state is the continuous map plus noise: the
    model tests the stability of that map, not its formation.

    Takeuchi & Amari 1979; Amari 1980. Their F is a step, which on a lattice pins the bumps' edges
    and hides the instability. Here F is smooth.

    Args:
        cells: The number of cells, and of stimulus positions.
        stimulus_width: The σ of the Gaussian in k, in stimulus positions.
        frequencies: p, the relative frequency of each stimulus: a scalar for uniform, or shape
            (cells,).
        excitation: The σ of the Gaussian in w, in cells.
        inhibition: The uniform inhibition in w.
        gain: The amplitude of k.
        learned_inhibition: The uniform inhibition in k.
        threshold: h, the firing threshold.
        softness: The scale in F = (1 + tanh(U/softness))/2.
        slowness: τ, the time constant of learning, in time constants of U.
        bump: The width of the initial bumps, in cells.
        noise: The standard deviation of the noise on the initial S.
        dt: The time step, in time constants of U.

    Raises:
        InputError: If `frequencies` is neither a scalar nor of length `cells`.

    Examples:
        >>> import jaxorg as jo
        >>> model = jo.models.AmariField(stimulus_width=6)
        >>> model.terminals(jo.run(model, steps=100, key=0).state).shape
        (96, 1)
    """

    cells: int = count(96, low=3)
    stimulus_width: Param = param(6.0, above=0)
    frequencies: Param = param(1.0, above=0, ndim=(0, 1))
    excitation: Param = param(4.5, above=0)
    inhibition: Param = param(0.5, low=0)
    gain: Param = param(0.5, low=0)
    learned_inhibition: Param = param(0.3, low=0)
    threshold: Param = param(2.0)
    softness: Param = param(1.4, above=0)
    slowness: Param = param(5.0, above=0)
    bump: Param = param(12.0, above=0)
    noise: Param = param(0.05, low=0)
    _: KW_ONLY
    dt: Param = param(0.2, above=0)
    takes_input = False

    def validate(self) -> None:
        """Raise `InputError` if the fields are invalid."""
        if getattr(self.frequencies, "shape", ()) not in ((), (self.cells,)):
            raise InputError(
                f"frequencies has {len(self.frequencies)} entries for {self.cells} cells; it must "
                "be a scalar or have one entry per cell."
            )

    @derived
    def lateral(self) -> Array:
        """w, as a ring filter over cells."""
        w = (
            evaluate_kernel("gaussian", compute_ring_distances(self.cells) ** 2, self.excitation)
            - self.inhibition
        )
        return prepare_ring_filter(w)

    @derived
    def correlation(self) -> Array:
        """k, as a ring filter over stimulus positions."""
        overlap = evaluate_kernel(
            "gaussian", compute_ring_distances(self.cells) ** 2, self.stimulus_width
        )
        return prepare_ring_filter(self.gain * (overlap - self.learned_inhibition))

    def compute_target_drive(
        self, firing: Float[Array, "stimuli cells"]
    ) -> Float[Array, "stimuli cells"]:
        """Return k ∗ (p F), the value to which S relaxes."""
        p = jnp.reshape(self.frequencies / jnp.mean(self.frequencies), (-1, 1))
        return apply_ring_filter(self.correlation, p * firing, 0)

    def firing(self, potential: Array) -> Array:
        """Return the firing rate F(`potential`)."""
        return (1 + jnp.tanh(potential / self.softness)) / 2

    def init(self, key: PRNGKeyArray, stimulus: None) -> FieldResponses:
        """Return the initial state."""
        cells = np.arange(self.cells)
        firing = self.firing(
            self.bump / 2 - compute_ring_distances(self.cells)[cells[:, None] - cells]
        )
        drive = self.compute_target_drive(firing) + self.noise * jax.random.normal(
            key, firing.shape
        )
        return FieldResponses(
            apply_ring_filter(self.lateral, firing, 1) + drive - self.threshold, drive
        )

    def drift(self, state: FieldResponses, x: None) -> FieldResponses:
        """Return the time derivative of the state."""
        firing = self.firing(state.potential)
        return FieldResponses(
            apply_ring_filter(self.lateral, firing, 1)
            + state.drive
            - self.threshold
            - state.potential,
            (self.compute_target_drive(firing) - state.drive) / self.slowness,
        )

    def terminals(self, state: FieldResponses) -> Float[Array, "stimuli 1"]:
        """Return the centre of each stimulus's bump, as a fraction of the ring."""
        phases = jnp.exp(2j * np.pi * (np.arange(self.cells) + 0.5) / self.cells)
        return jnp.angle(self.firing(state.potential) @ phases)[:, None] / (2 * np.pi) % 1

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls(12, 2, np.linspace(1, 2, 12), excitation=1.5, bump=4), None)]
