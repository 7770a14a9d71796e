"""Conscience learning: frequent winners are penalised, so that all units win equally often."""

from dataclasses import KW_ONLY
from typing import Any

import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from jaxorg.engine import Model, Param, Stimulus, param
from jaxorg.models.competitive.feature_map import Input
from jaxorg.models.competitive.kohonen import Kohonen
from jaxorg.parts import Sheet, Weights
from jaxorg.parts.competition import compute_win_fractions
from jaxorg.stimuli import Uniform


class WeightsAndWins(Weights):
    """The state of `Conscience`: the prototypes in `weights`, and the win frequencies.

    Attributes:
        wins: p, the running fraction of inputs that each unit wins. Shape (units,).
    """

    wins: Float[Array, " units"]


class Conscience(Kohonen):
    """Kohonen's rule with a penalty for units whose win frequency exceeds 1/N.

        s = argmin |x − w_r|² − bias · (1/N − p_r),    Δp_r = win_rate · ([r = s] − p_r)

    The density of units then follows that of the inputs.

    DeSieno 1988, IEEE ICNN 1:117. Here p counts the wins after the penalty is applied, because
    those are the ones to equalise. Gradients need a `temperature`.

    Args:
        radius: The neighbourhood's width in lattice steps. At the default of 0 only the winner
            learns.
        bias: The paper's C, the penalty's scale, in units of squared distance.
        win_rate: The paper's B, the update rate of the win frequencies p, per step.

    Examples:
        >>> import jaxorg as jo
        >>> model = jo.models.Conscience(jo.Sheet(4), rate=0.01)
        >>> state = jo.run(model, jo.stimuli.Graded([1, 9]), steps=50_000, key=0).state
        >>> bool(abs(state.wins - 0.25).max() < 0.01)
        True
    """

    _: KW_ONLY
    radius: Param = param(0.0, low=0)
    bias: Param = param(10.0, low=0)
    win_rate: Param = param(1e-4, low=0, high=1)

    def init(self, key: PRNGKeyArray, stimulus: Stimulus) -> WeightsAndWins:
        """Return the initial state."""
        uniform_wins = jnp.full(self.sheet.units, 1 / self.sheet.units, float)
        return WeightsAndWins(super().init(key, stimulus).weights, uniform_wins)

    def scores(self, state: Any, x: Input) -> Float[Array, " units"]:
        """Return each unit's dissimilarity to `x` plus its conscience penalty."""
        return super().scores(state, x) - self.bias * (1 / self.sheet.units - state.wins)

    def change(self, state: Any, x: Input, key: PRNGKeyArray) -> Any:
        """Return the update for one input, before the learning rate is applied."""
        win_fractions = compute_win_fractions(self.scores(state, x), self.temperature)
        return super().change(state, x, key), win_fractions - state.wins

    def apply(self, state: Any, change: Any) -> WeightsAndWins:
        """Return the state after the update `change`."""
        weight_change, win_change = change
        weights = super().apply(state, weight_change).weights
        return WeightsAndWins(weights, state.wins + self.win_rate * win_change)

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls(Sheet(4), radius=0.5, bias=1, win_rate=0.1, temperature=0.1), Uniform(2))]
