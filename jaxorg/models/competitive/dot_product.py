"""Competitive learning in which the unit with the largest w·x wins."""

from dataclasses import KW_ONLY

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from jaxorg.engine import Model, Param, Stimulus, param, static
from jaxorg.errors import InputError
from jaxorg.models.competitive.feature_map import Input, Update
from jaxorg.models.competitive.initialisation import Start
from jaxorg.models.competitive.kohonen import Kohonen
from jaxorg.parts import Masked, Metric, Sheet, Weights, unit_length
from jaxorg.parts.metrics import apply_mask, get_values
from jaxorg.stimuli import Gaussian, Patterns


class DotProductMap(Kohonen):
    """A map whose weights are synaptic strengths, so it depends on the inputs' origin.

    Args:
        metric: The dissimilarity that selects the winner; by default the largest w·x wins.

    Raises:
        InputError: If `period` is not None.
    """

    _: KW_ONLY
    metric: Metric = static("dot")

    def validate(self) -> None:
        """Raise `InputError` if the fields are invalid."""
        if self.period is not None:
            raise InputError(
                f"{type(self).__name__} normalises its weights, so it does not support periodic "
                "inputs; period must be None."
            )

    @property
    def ignores_origin(self) -> bool:
        """Whether learning is invariant to a translation of the input space."""
        return False


class NormalisedKohonen(DotProductMap):
    """Kohonen's map with Hebbian growth and normalisation instead of weight decay.

        w_r ← (w_r + rate · h(r, s) · x) / |w_r + rate · h(r, s) · x|

    The weights rotate towards the input. With weight decay instead, it is `Kohonen(metric="dot")`.

    Kohonen 1982, Biol Cybern 43:59. Gradients need a `temperature`.

    Raises:
        InputError: If `period` is not None.

    Examples:
        >>> import jaxorg as jo
        >>> model = jo.models.NormalisedKohonen(jo.Sheet(8, wrap=True))
        >>> state = jo.run(model, jo.stimuli.Gaussian([1, 1]), steps=100, key=0).state
        >>> round(float((state.weights**2).sum()), 3)
        8.0
    """

    def state_of(self, prototypes: Array) -> Weights:
        """Return the state whose weights are the rows of `prototypes` at unit length."""
        return super().state_of(unit_length(prototypes))

    def change(self, state: Weights, x: Input, key: PRNGKeyArray) -> Array:
        """Return the update for one input, before the learning rate is applied."""
        return self.neighbourhood(self.scores(state, x))[:, None] * apply_mask(get_values(x), x)

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls(Sheet(5), kernel="exponential", temperature=0.2), Gaussian([1, 2, 1]))]


class RumelhartZipser(DotProductMap):
    """Each unit has a fixed total weight, which the winner shifts to the active inputs.

        Δw_s = rate · (x / Σx − w_s)

    Inputs are activities of 0 or more; an empty one changes nothing. A unit that never wins never
    learns.

    Rumelhart & Zipser 1985, Cogn Sci 9:75. Gradients need a `temperature`.

    Args:
        rate: The fraction of the winner's weight that is redistributed in one step.
        radius: The neighbourhood's width in lattice steps. At the default of 0 only the winner
            learns.
        start: The initialisation, as in `FeatureMap`. Each unit's weights are then scaled to sum to
            1.

    Raises:
        InputError: If `period` is not None or, during a run, an input has missing values.

    Examples:
        >>> import jaxorg as jo
        >>> lines = jo.stimuli.Patterns([[1, 1, 0, 0], [0, 0, 1, 1]])
        >>> state = jo.run(jo.models.RumelhartZipser(jo.Sheet(2)), lines, steps=500, key=0).state
        >>> state.weights.sum(1).round(3).tolist()
        [1.0, 1.0]
    """

    rate: Param = param(0.02, low=0, high=1)
    _: KW_ONLY
    radius: Param = param(0.0, low=0)
    start: Start = static("random")

    def init(self, key: PRNGKeyArray, stimulus: Stimulus) -> Weights:
        """Return the initial state."""
        return Weights(_normalise_sum(super().init(key, stimulus).weights))

    def compute_update(self, state: Weights, x: Input) -> Update:
        """Return the update towards x/Σx, and h; both are zero if `x` is all zeros."""
        if isinstance(x, Masked):
            raise InputError(
                "RumelhartZipser divides each input by its sum, so the stimulus must have no "
                "missing values."
            )
        update, h = super().compute_update(state, _normalise_sum(x))
        return update * x.any(), h * x.any()

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls(Sheet(2), radius=0.3, temperature=0.1), Patterns(np.tri(4, k=-1)))]


def _normalise_sum(activities: Array) -> Array:
    total = abs(activities).sum(-1, keepdims=True)
    return activities / jnp.where(total > 0, total, 1)
