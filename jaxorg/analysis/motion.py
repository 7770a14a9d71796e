"""Direction maps of models that take short clips."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Complex

from jaxorg.analysis.probing import Respond, Tuning
from jaxorg.backend import use_full_precision
from jaxorg.errors import InputError
from jaxorg.stimuli import make_grating
from jaxorg.validation import validate_integer


class MotionMaps(NamedTuple):
    """Vector means of r(φ), the peak response to motion in the direction φ.

    φ runs anticlockwise from rightward, with row 0 on top. The magnitudes are selectivities.

    Attributes:
        direction: Σ r exp(iφ) / Σ r, of shape (*cells,).
        orientation: Σ r exp(2iθ) / Σ r, for the orientation θ = φ + 90° of the stripes.
    """

    direction: Complex[Array, "*cells"]
    orientation: Complex[Array, "*cells"]


@use_full_precision()
def measure_motion_maps(
    model: Any,
    state: Any,
    shape: tuple[int, ...],
    frequency: float = 0.1,
    speed: float = 2.0,
    *,
    directions: int = 16,
    phases: int = 24,
    respond: Respond | None = None,
) -> MotionMaps:
    """Measure each cell's preferred direction of motion with clips of drifting gratings.

    The function is pure, so it serves as a measure in `run` and `sweep`.

    Args:
        model: The model, with a `respond` method unless `respond` is given.
        state: Its state.
        shape: The shape of one input: (…, frames, rows, columns), with the frames in the order of
            time. Leading axes, such as the eyes, receive copies.
        frequency: The gratings' spatial frequency, in cycles per cell.
        speed: Their displacement between two frames, in cells.
        directions: The number of evenly spaced directions.
        phases: The number of evenly spaced initial phases. With too few, the peak response depends
            on a cell's position.
        respond: `respond(model, state, clip)`, instead of the model's own.

    Returns:
        The direction map, and the orientation map for the same moving gratings.

    Raises:
        InputError: If `shape` has fewer than three axes, a count is invalid, or the gratings alias
            in space or time.

    Examples:
        >>> import jaxorg as jo
        >>> model = jo.models.GCAL(density=8, frames=2)
        >>> state = jo.run(model, model.make_gaussians(), steps=0, key=0).state
        >>> jo.analysis.measure_motion_maps(model, state, model.input_shape).direction.shape
        (8, 8)
    """
    if len(shape) < 3:
        raise InputError(f"shape is {shape}; it must end with frames, rows and columns.")
    if not (0 < frequency <= 0.5 and 0 <= speed * frequency < 0.5):
        raise InputError(
            f"frequency is {frequency} and speed is {speed}; frequency must lie in (0, 0.5] cycles "
            "per cell, and their product in [0, 0.5) cycles per frame."
        )
    angles = 2 * np.pi * jnp.arange(validate_integer("directions", directions, 3)) / directions
    initial_phases = 2 * np.pi * jnp.arange(validate_integer("phases", phases)) / phases
    advances = 2 * np.pi * frequency * speed * np.arange(shape[-3])[:, None, None]

    def compute_peak_response(angle: Array) -> Array:
        def present_clip(phase: Array) -> Array:
            grating = make_grating(shape[-2:], angle + np.pi / 2, frequency, phase - advances)
            clip = jnp.broadcast_to((1 + grating) / 2, shape)
            return respond(model, state, clip) if respond else model.respond(state, clip)

        return jnp.maximum(jax.vmap(present_clip)(initial_phases).max(0), 0)

    peaks = jnp.moveaxis(jax.lax.map(compute_peak_response, angles), 0, -1)
    return MotionMaps(Tuning(angles / 2, peaks).z, Tuning(angles + np.pi / 2, peaks).z)
