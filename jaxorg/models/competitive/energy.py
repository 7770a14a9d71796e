"""Maps that minimise an energy, because the winner's score includes its neighbours' errors."""

from dataclasses import KW_ONLY

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxorg.engine import Model, OptionalParam, Stimulus, derived, param
from jaxorg.models.competitive.feature_map import FeatureMap, Input, make_example_table
from jaxorg.models.competitive.kohonen import BatchKohonen, Kohonen
from jaxorg.parts import (
    Sheet,
    Weights,
    apply_neighbourhood,
    compute_soft_winners,
    evaluate_neighbourhood,
    winner,
)
from jaxorg.stimuli import Uniform


class EnergyMap(FeatureMap):
    """Unit s scores e_s = Σ_r H(s, r) |x − w_r|², where each row of the kernel H sums to 1."""

    @derived
    def kernel_sums(self) -> Float[Array, " units"]:
        """The sum of each row of the unnormalised kernel."""
        return apply_neighbourhood(self.sheet, self.kernel, self.radius, jnp.ones(self.sheet.units))

    def scores(self, state: Weights, x: Input) -> Float[Array, " units"]:
        """Return e_s for each unit s."""
        errors = super().scores(state, x)
        return apply_neighbourhood(self.sheet, self.kernel, self.radius, errors) / self.kernel_sums

    def neighbourhood(self, scores: Float[Array, " units"]) -> Float[Array, " units"]:
        """Return H(s, r) for the winner s, or its mean over the soft winners."""
        if self.temperature is None:
            unit = winner(scores)
            return (
                evaluate_neighbourhood(self.sheet, self.kernel, self.radius, unit)
                / self.kernel_sums[unit]
            )
        win_fractions = compute_soft_winners(scores, self.temperature)
        return apply_neighbourhood(
            self.sheet, self.kernel, self.radius, win_fractions / self.kernel_sums
        )

    def energy(self, state: Weights, x: Input) -> Float[Array, ""]:
        """Return ½ min e_s, or the free energy. The Euclidean update is minus its gradient."""
        scores = self.scores(state, x)
        if self.temperature is None:
            return scores.min() / 2
        return -self.temperature * jax.nn.logsumexp(-scores / self.temperature) / 2


class Heskes(EnergyMap, Kohonen):
    """Kohonen's rule with the winner that makes it gradient descent.

        s = argmin Σ_r H(s, r) |x − w_r|²,    Δw_r = rate · H(s, r) · (x − w_r)

    H is the kernel with each row scaled to sum 1, so a wide kernel needs a higher rate.

    Heskes 1999, in Kohonen Maps, p. 303. Gradients through a run need a `temperature`.

    Args:
        rate: The learning rate, which multiplies the normalised kernel H.

    Examples:
        >>> import jaxorg as jo
        >>> model = jo.models.Heskes(jo.Sheet(6), rate=0.5, radius=jo.Exponential(3, 0.5))
        >>> chain = jo.run(model, jo.stimuli.Uniform(1), steps=2000, key=0).state.weights
        >>> bool(jo.measures.is_monotonic(chain))
        True
    """

    inherits_fast_paths = True

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls(Sheet((2, 3))), Uniform(2))]


class SoftTopographicQuantiser(EnergyMap, BatchKohonen):
    """Expectation-maximisation on Heskes' energy. The free energy never increases.

        p_s ∝ exp(−e_s / temperature),    g_r = Σ_s p_s H(s, r),    w_r ← ⟨g_r x⟩ / ⟨g_r⟩

    At a high temperature all units lie at the mean; they separate at a critical temperature.

    Graepel, Burger & Obermayer 1997, Phys Rev E 56:3876. The model is smooth.

    Args:
        temperature: 2/β of the paper, in units of squared distance.
        batch: The number of samples per step. None makes a step one epoch of a finite stimulus.

    Examples:
        >>> import jaxorg as jo
        >>> model = jo.models.SoftTopographicQuantiser(jo.Sheet(3), temperature=100)
        >>> state = jo.run(model, jo.stimuli.Dataset([[0], [4]]), steps=20, key=0).state
        >>> state.weights.round(3).ravel().tolist()
        [2.0, 2.0, 2.0]
    """

    _: KW_ONLY
    temperature: OptionalParam = param(0.01, above=0)

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls(Sheet(4), temperature=0.05, batch=8), make_example_table(features=2))]
