"""Neighbourhood kernels: the coupling between units as a function of distance on a sheet."""

from typing import Literal

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int

from jaxorg.backend import get_profile, use_full_precision
from jaxorg.engine import hard
from jaxorg.parts.sheet import Sheet

Kernel = Literal["gaussian", "box", "exponential"]


def evaluate_kernel(kernel: Kernel, squared_distance: ArrayLike, radius: ArrayLike) -> Array:
    """Evaluate exp(−d²/2σ²), a box of 1 for d ≤ σ, or exp(−d/σ).

    At radius 0 each is 1 at the centre and 0 elsewhere.

    Args:
        kernel: "gaussian", "box" or "exponential".
        squared_distance: d², of any shape, in squared lattice steps.
        radius: The kernel's σ, in lattice steps.

    Returns:
        Values in the shape of `squared_distance`.

    Raises:
        HardChoiceError: If the radius of a box kernel is differentiated.
    """
    squared_distance = jnp.asarray(squared_distance, float)
    if kernel == "box":
        radius = hard(jnp.asarray(radius), "the edge of a box kernel", "kernel='gaussian'")
        # The tolerance includes the diagonal at a radius of √2, whichever way it is rounded.
        return (squared_distance <= radius**2 * (1 + 1e-6)).astype(float)
    if kernel == "exponential":
        is_nonzero = squared_distance > 0
        distance = jnp.sqrt(jnp.where(is_nonzero, squared_distance, 1)) * is_nonzero
        return jnp.exp(distance * (-1 / jnp.maximum(radius, 0.001)))
    # Below a hundredth of a step every neighbour's weight has underflowed to zero anyway.
    return jnp.exp(squared_distance * (-0.5 / jnp.maximum(radius, 0.01) ** 2))


def evaluate_neighbourhood(
    sheet: Sheet, kernel: Kernel, radius: ArrayLike, unit: Int[ArrayLike, ""]
) -> Float[Array, " units"]:
    """Evaluate the kernel centred on one unit.

    Args:
        sheet: The lattice of units.
        kernel: "gaussian", "box" or "exponential".
        radius: The kernel's σ, in lattice steps.
        unit: The flat index of the central unit.

    Returns:
        Shape (units,).
    """
    return evaluate_kernel(kernel, sheet.compute_squared_distances_from(unit), radius)


@use_full_precision()
def apply_neighbourhood(
    sheet: Sheet, kernel: Kernel, radius: ArrayLike, values: Float[Array, "units *rest"]
) -> Float[Array, "units *rest"]:
    """Compute Σₛ h(r, s) values[s] for every unit r, where h is the kernel.

    Args:
        sheet: The lattice of units.
        kernel: "gaussian", "box" or "exponential".
        radius: The kernel's σ, in lattice steps.
        values: Shape (units, ...).

    Returns:
        The weighted sums, in the shape of `values`.
    """
    max_size = get_profile().max_chunk_size
    # A separable kernel needs a matrix for each axis, which is too large for a very long chain.
    if kernel != "gaussian" or max(sheet.shape) ** 2 > 4 * max_size:
        return jax.lax.map(
            lambda unit: jnp.tensordot(
                evaluate_neighbourhood(sheet, kernel, radius, unit), values, 1
            ),
            jnp.arange(sheet.units),
            batch_size=max(1, min(sheet.units, max_size // sheet.units)),
        )

    def build_axis_matrix(axis: int, shift: float = 0.0) -> Float[Array, "side side"]:
        line = jnp.arange(sheet.shape[axis], dtype=float)
        return evaluate_kernel(
            kernel, sheet.compute_squared_axis_distance(axis, line[:, None] - line + shift), radius
        )

    # A Gaussian is a product over axes, so it can be applied one axis at a time.
    field = values.reshape(*sheet.shape, -1)
    if sheet.hexagonal:
        source = [field[0::2], field[1::2]]
        rows, field = build_axis_matrix(0), jnp.zeros_like(field)
        for target_parity, source_parity in np.ndindex(2, 2):
            column_sums = jnp.einsum(
                "cd,sdk->sck",
                build_axis_matrix(1, (target_parity - source_parity) / 2),
                source[source_parity],
            )
            term = jnp.tensordot(rows[target_parity::2, source_parity::2], column_sums, 1)
            field = field.at[target_parity::2].add(term, unique_indices=True)
    else:
        for axis in range(len(sheet.shape)):
            field = jnp.moveaxis(jnp.tensordot(build_axis_matrix(axis), field, (1, axis)), 0, axis)
    return field.reshape(values.shape)
