"""Depth from two images, by cooperation within a disparity and competition between them.

Arrays are (disparities, rows, columns): a left pixel at x meets the right one at x − d.
"""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from jaxorg.engine import Model, OptionalParam, Param, State, Stimulus, count, hard, param
from jaxorg.errors import InputError
from jaxorg.models.cooperative.selection import Maxselector
from jaxorg.parts.stencils import list_offsets_within, sum_stencil

WRAPPED = (True, True)


def _validate_image_pair(left: Any, right: Any) -> tuple[np.ndarray, np.ndarray]:
    left, right = np.asarray(left, float), np.asarray(right, float)
    if left.ndim != 2 or left.shape != right.shape:
        raise InputError(
            "left and right must be grey images with two axes and of one size, but their shapes "
            f"are {left.shape} and {right.shape}."
        )
    return left, right


def dot_matches(left: Any, right: Any, disparities: Sequence[int]) -> np.ndarray:
    """Compute the matching evidence for a pair of random-dot images.

    Args:
        left: The left image of 0 and 1, shape (rows, columns).
        right: The right image, with the same shape.
        disparities: The candidate disparities in pixels, increasing in steps of one.

    Returns:
        1 where both images have a dot and 0 elsewhere, shape (disparities, rows, columns).

    Raises:
        InputError: If the images are not 2-D arrays of the same shape.
    """
    left, right = _validate_image_pair(left, right)
    return np.array([left * np.roll(right, d, 1) for d in disparities])


def patch_matches(left: Any, right: Any, disparities: Sequence[int]) -> np.ndarray:
    """Compute the matching evidence for a pair of photographs, by the census transform.

    Args:
        left: The left greyscale image, shape (rows, columns).
        right: The right image, with the same shape.
        disparities: The candidate disparities in pixels, increasing in steps of one.

    Returns:
        The fraction of nearby pixels whose comparison with the central pixel is the same in both
        images, shape (disparities, rows, columns).

    Raises:
        InputError: If the images are not 2-D arrays of the same shape.
    """

    def compute_census(image: np.ndarray) -> np.ndarray:
        return np.array(
            [np.roll(image, offset, (0, 1)) > image for offset in list_offsets_within(2.9)]
        )

    left, right = map(compute_census, _validate_image_pair(left, right))
    return np.array([np.mean(left == np.roll(right, d, 2), 0) for d in disparities])


class Matches(State):
    """The state of `MarrPoggio`.

    Attributes:
        active: C, the activity of each candidate match. Shape (disparities, rows, columns).
    """

    active: Float[Array, "disparities rows columns"]


class MarrPoggio(Model[Matches]):
    """Neighbouring matches of equal disparity cooperate; matches on a line of sight compete.

        C ← [Σ_neighbours C − ε Σ_both lines of sight C + C₀ ≥ θ]

    Marr & Poggio 1976. Firing is a hard choice: gradients need a `temperature`.

    Args:
        evidence: C₀, from `dot_matches`, shape (disparities, rows, columns). The images are
            periodic.
        inhibition: ε, the weight of the competing matches.
        threshold: θ, the firing threshold.
        temperature: The width of the sigmoid that replaces the step. None is a hard threshold.

    Examples:
        >>> import jaxorg as jo
        >>> left, right, depth = jo.stimuli.make_random_dot_pair(64, seed=0)
        >>> network = jo.models.MarrPoggio(jo.models.dot_matches(left, right, range(-3, 4)))
        >>> estimate = jo.run(network, steps=14, key=0).state.active.argmax(0) - 3
        >>> bool((estimate == depth).mean() > 0.95)
        True
    """

    evidence: Param = param(ndim=3, scheduled=False)
    inhibition: Param = param(2.0, low=0)
    threshold: Param = param(4.0)
    temperature: OptionalParam = param(None, above=0)
    takes_input = False

    def init(self, key: PRNGKeyArray, stimulus: None) -> Matches:
        """Return the initial state."""
        return Matches(jnp.asarray(self.evidence))

    def step(self, state: Matches, x: None, key: PRNGKeyArray) -> Matches:
        """Return the state after one step."""
        c = state.active
        on_right_pixel = sum(jnp.roll(layer, -d, 1) for d, layer in enumerate(c))
        competition = (
            c.sum(0) + jnp.stack([jnp.roll(on_right_pixel, d, 1) for d in range(len(c))]) - 2 * c
        )
        margin = (
            sum_stencil(c, list_offsets_within(2), WRAPPED)
            - self.inhibition * competition
            + self.evidence
            - self.threshold
        )
        if self.temperature is None:
            return Matches(
                (hard(margin, "whether a match fires", "a temperature above 0") >= 0).astype(float)
            )
        return Matches(jax.nn.sigmoid(margin / self.temperature))

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls(np.random.default_rng(0).random((3, 5, 6)), temperature=3), None)]


class DevStereopsis(Maxselector):
    """A `Maxselector` over disparities at each pixel, with local excitation within a disparity.

    A reconstruction of Dev 1975, with graded firing. It is smooth at its default `temperature`.

    Args:
        inputs: The evidence from `dot_matches` or `patch_matches`, shape (disparities, rows,
            columns). The images are periodic.
        excitation: w₁, the weight of the mean firing rate within `reach`.
        inhibition: w₂, the weight of each pixel's inhibitor on its cells.
        lag: τ, the inhibitors' time constant, in time constants of u.
        temperature: The width of the sigmoid f. None is a hard threshold.
        reach: The radius within which cells of one disparity excite each other, in pixels.
        dt: The time step, in time constants of u.

    Examples:
        >>> import jaxorg as jo
        >>> left, right, depth = jo.stimuli.make_random_dot_pair(64, seed=0)
        >>> network = jo.models.DevStereopsis(jo.models.dot_matches(left, right, range(-3, 4)))
        >>> estimate = jo.run(network, steps=100, key=0).state.competitors.argmax(0) - 3
        >>> bool((estimate == depth).mean() > 0.95)
        True
    """

    inputs: Param = param(ndim=3, scheduled=False)
    excitation: Param = param(2.0, low=0)
    inhibition: Param = param(1.0, low=0)
    lag: Param = param(0.5, above=0)
    temperature: OptionalParam = param(0.1, above=0, optional=True)
    reach: int = count(3)
    dt: Param = param(0.1, above=0)

    def support(self, firing: Array) -> Array:
        """Return the mean firing rate of the neighbours within `reach` at the same disparity."""
        offsets = list_offsets_within(self.reach)
        return sum_stencil(firing, offsets, WRAPPED) / len(offsets)

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls(np.random.default_rng(0).random((3, 5, 6)), reach=1), None)]
