"""Measure a sheet of cells as an experimenter would: present gratings and record responses."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Complex, Float

from jaxorg.backend import use_full_precision
from jaxorg.errors import InputError
from jaxorg.stimuli import make_grating
from jaxorg.validation import validate_integer

Respond = Callable[[Any, Any, Array], Array]


class Tuning(NamedTuple):
    """The orientation tuning curves of a set of cells.

    Attributes:
        orientations: The orientations presented, in radians, of shape (orientations,).
        curves: The responses, of shape (*cells, orientations).
        frequency: Each cell's best spatial frequency among those presented, in cycles per cell.
    """

    orientations: Float[Array, " orientations"]
    curves: Float[Array, "*cells orientations"]
    frequency: Float[Array, "*cells"] | None = None

    @property
    def z(self) -> Complex[Array, "*cells"]:
        """The orientation map: Σ r exp(2iθ) / Σ r, and 0 for a silent cell."""
        total = self.curves.sum(-1)
        return jnp.sum(self.curves * jnp.exp(2j * self.orientations), -1) / jnp.where(
            total > 0, total, 1
        )

    @property
    def preference(self) -> Float[Array, "*cells"]:
        """The preferred orientation, in radians from 0 to π."""
        return jnp.angle(self.z) / 2 % np.pi

    @property
    def selectivity(self) -> Float[Array, "*cells"]:
        """0 if all orientations drive the cell alike, and 1 if only one does."""
        return abs(self.z)

    @property
    def peaks(self) -> Array:
        """The separate runs of effective orientations: 0 if silent, and above 1 if multimodal."""
        is_active = self.curves > 0
        return jnp.maximum(jnp.sum(is_active & ~jnp.roll(is_active, 1, -1), -1), is_active.any(-1))


@use_full_precision()
def orientation_tuning(
    model: Any,
    state: Any,
    shape: tuple[int, int],
    frequencies: float | Sequence[float] = 0.1,
    *,
    orientations: int = 12,
    phases: int = 8,
    contrast: float = 1.0,
    respond: Respond | None = None,
) -> Tuning:
    """Measure each cell's peak response to drifting gratings, at its best spatial frequency.

    The function is pure, so it serves as a measure in `run` and `sweep`, and differentiates.

    Args:
        model: The model, with a `respond` method unless `respond` is given.
        state: Its state.
        shape: The rows and columns of the gratings, whose luminance is ½ (1 + contrast · cos).
        frequencies: One or more spatial frequencies, in cycles per cell.
        orientations: The number of evenly spaced orientations.
        phases: The number of evenly spaced phases.
        contrast: The gratings' Michelson contrast.
        respond: `respond(model, state, image)`, instead of the model's own: to record another
            stage, or to cover an eye.

    Returns:
        The tuning curves, with negative responses set to 0.

    Raises:
        InputError: If a frequency is outside [0, 0.5], or `orientations` or `phases` is invalid.

    Examples:
        >>> import jaxorg as jo
        >>> model = jo.models.MillerSimpleCells(jo.Sheet((12, 12), wrap=True))
        >>> result = jo.run(model, steps=50, key=0)
        >>> jo.analysis.orientation_tuning(model, result.state, (20, 20), 0.14).z.shape
        (12, 12)
    """
    frequency_array = np.atleast_1d(np.asarray(frequencies, float))
    if not frequency_array.size or not np.all((frequency_array >= 0) & (frequency_array <= 0.5)):
        raise InputError(
            f"frequencies is {frequencies}; each must lie in [0, 0.5] cycles per cell."
        )
    angles = np.pi * jnp.arange(validate_integer("orientations", orientations, 2)) / orientations
    shifts = 2 * np.pi * jnp.arange(validate_integer("phases", phases)) / phases

    def compute_peak_response(angle_and_frequency: list[Array]) -> Array:
        angle, frequency = angle_and_frequency

        def present_grating(phase: Array) -> Array:
            image = (1 + contrast * make_grating(shape, angle, frequency, phase)) / 2
            return respond(model, state, image) if respond else model.respond(state, image)

        return jnp.maximum(jax.vmap(present_grating)(shifts).max(0), 0)

    peaks = jax.lax.map(
        compute_peak_response, [grid.ravel() for grid in jnp.meshgrid(angles, frequency_array)]
    )
    peaks = peaks.reshape(len(frequency_array), orientations, *peaks.shape[1:])
    best_index = peaks.max(1).argmax(0)
    curves = jnp.take_along_axis(peaks, best_index[None, None], 0)[0]
    return Tuning(angles, jnp.moveaxis(curves, 0, -1), jnp.asarray(frequency_array)[best_index])


def eye_dominance(
    model: Any, state: Any, shape: tuple[int, int], *frequencies: Any, **options: Any
) -> Float[Array, "*cells"]:
    """Return (right − left) / (right + left) of the peak responses to monocular gratings.

    Args:
        model: A model that takes two stacked images, the left eye's first.
        state: Its state.
        shape: The rows and columns of one eye's image.
        *frequencies: The optional `frequencies` argument of `orientation_tuning`.
        **options: Keyword arguments for `orientation_tuning`.

    Returns:
        Values from −1 to 1, of shape (*cells,); 0 for a cell that does not respond.
    """
    respond = options.pop("respond", None) or (lambda model, state, x: model.respond(state, x))

    def measure_eye(eye: int) -> Array:
        def respond_monocularly(model: Any, state: Any, image: Array) -> Array:
            return respond(model, state, jnp.zeros((2, *shape)).at[eye].set(image))

        tuning = orientation_tuning(
            model, state, shape, *frequencies, respond=respond_monocularly, **options
        )
        return tuning.curves.max(-1)

    left, right = measure_eye(0), measure_eye(1)
    return (right - left) / jnp.where(right + left > 0, right + left, 1)
