"""Measures of a projection from one sheet to another.

`centroids` and `receptive_field_size` use JAX; the others use NumPy.
"""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxorg.backend import use_full_precision
from jaxorg.errors import InputError
from jaxorg.parts import Sheet


@use_full_precision()
def centroids(weights: Float[Any, "cells others"], positions: Float[Any, "others axes"]) -> Array:
    """Return the centroid of each row of weights: a receptive field or, transposed, a terminal.

    Args:
        weights: Non-negative weights of shape (cells, others).
        positions: The coordinates of the other sheet's cells, of shape (others, axes).

    Returns:
        Coordinates of shape (cells, axes).
    """
    return jnp.asarray(weights) @ positions / jnp.sum(weights, -1, keepdims=True)


def receptive_field_size(weights: Float[Any, "cells others"], positions: Any) -> Array:
    """Return each row's weighted root-mean-square distance from its centroid.

    Args:
        weights: Non-negative weights of shape (cells, others).
        positions: The coordinates of the other sheet's cells, of shape (others, axes).

    Returns:
        Shape (cells,), in the unit of `positions`.
    """
    squared = jnp.sum((positions - centroids(weights, positions)[:, None]) ** 2, -1)
    return jnp.sqrt(jnp.sum(weights * squared, -1) / jnp.sum(weights, -1))


def map_order(terminals: Any, wrap: bool = False) -> float:
    """Return the correlation of pairwise distances on the retina with those on the tectum.

    Args:
        terminals: Each fibre's tectal position as a fraction of the tectum's sides, of shape
            (cells, 1) or (rows, columns, 2).
        wrap: Whether both sheets are rings or tori.

    Returns:
        A value from −1 to 1 that does not depend on the map's orientation.

    Raises:
        InputError: If `terminals` has the wrong shape.
    """
    shape, positions = _validate_terminals(terminals)
    first, second = np.triu_indices(len(positions), 1)
    if len(first) > 10**6:
        first, second = np.random.default_rng(0).integers(len(positions), size=(2, 10**6))
    sheets = Sheet(shape).positions / shape, positions
    return _compute_correlation(
        *(np.linalg.norm(_wrap_difference(p[first] - p[second], wrap), axis=1) for p in sheets)
    )


def map_polarity(terminals: Any) -> np.ndarray:
    """Return the rank correlation of retinal with tectal position along each axis.

    Args:
        terminals: Each fibre's tectal position as a fraction of the tectum's sides, of shape
            (cells, 1) or (rows, columns, 2).

    Returns:
        Shape (axes,); −1 is a reversed axis.

    Raises:
        InputError: If `terminals` has the wrong shape.
    """
    shape, positions = _validate_terminals(terminals)
    return np.array(list(map(_compute_rank_correlation, Sheet(shape).positions.T, positions.T)))


def map_coverage(terminals: Any, extent: Any = 1.0) -> float:
    """Return the fraction of the tectum inside the bounding box of the terminals.

    Args:
        terminals: Each fibre's tectal position as a fraction of the tectum's sides, of shape
            (cells, 1) or (rows, columns, 2).
        extent: The tectum's sides in the unit of `terminals`: a scalar, or one for each axis.

    Returns:
        The fraction of its length or area.

    Raises:
        InputError: If `terminals` has the wrong shape.
    """
    return float(np.prod(np.ptp(_validate_terminals(terminals)[1], axis=0) / extent))


def map_magnification(terminals: Any, wrap: bool = False) -> np.ndarray:
    """Return the tectal length or area per retinal length or area between neighbouring fibres.

    Args:
        terminals: Each fibre's tectal position as a fraction of the tectum's sides, of shape
            (cells, 1) or (rows, columns, 2).
        wrap: Whether both sheets are rings or tori.

    Returns:
        An array in the retina's shape, with each side one shorter unless `wrap`; negative where the
        map is mirrored.

    Raises:
        InputError: If `terminals` has the wrong shape.
    """
    shape, positions = _validate_terminals(terminals)
    positions, inner = (
        positions.reshape(*shape, -1),
        tuple(slice(None if wrap else -1) for _ in shape),
    )
    slopes = [
        _wrap_difference(np.roll(positions, -1, a) - positions, wrap)[inner] * n
        for a, n in enumerate(shape)
    ]
    return np.linalg.det(np.stack(slopes, -1))


def map_folds(terminals: Any, wrap: bool = False) -> float:
    """Return the fraction of the map that is collapsed or mirrored relative to the majority.

    Args:
        terminals: Each fibre's tectal position as a fraction of the tectum's sides, of shape
            (cells, 1) or (rows, columns, 2).
        wrap: Whether both sheets are rings or tori.

    Returns:
        A value from 0 to 1.

    Raises:
        InputError: If `terminals` has the wrong shape.
    """
    signs = np.sign(map_magnification(terminals, wrap))
    return float(1 - np.maximum(np.maximum(signs, 0).mean(), np.maximum(-signs, 0).mean()))


def is_map_as_expected(
    terminals: Any, expected: Any, extent: float = 1.0, groups: Any = None
) -> bool:
    """Return whether positions along one axis match `expected` within each group of fibres.

    Args:
        terminals: The measured positions, of shape (fibres,).
        expected: The expected positions, of shape (fibres,).
        extent: The tectum's length, in the unit of the positions.
        groups: Each fibre's group label; by default there is one group.

    Returns:
        True if every group has a mean error below 15% of `extent` and a rank correlation above 0.7.
    """
    terminals, expected = np.asarray(terminals), np.asarray(expected)
    groups = np.zeros(len(expected)) if groups is None else np.asarray(groups)
    return all(
        abs(terminals - expected)[members].mean() < 0.15 * extent
        and _compute_rank_correlation(terminals[members], expected[members]) > 0.7
        for members in groups == np.unique(groups)[:, None]
    )


def compute_diagonal_amplitudes(weights: Float[Any, "*batch ring ring"]) -> np.ndarray:
    """Return the Fourier amplitudes of the two diagonal modes between two rings.

    Args:
        weights: Shape (*batch, ring, ring).

    Returns:
        Shape (*batch, 2): the rising diagonal, then the falling one.
    """
    return abs(np.fft.fft2(weights, norm="forward")[..., 1, [-1, 1]])


def _validate_terminals(terminals: Any) -> tuple[tuple[int, ...], np.ndarray]:
    positions = np.asarray(terminals, float)
    if positions.ndim < 2 or positions.shape[-1] != positions.ndim - 1:
        raise InputError(
            f"The terminals have shape {positions.shape}; give (cells, 1) or (rows, columns, 2)."
        )
    return positions.shape[:-1], positions.reshape(-1, positions.shape[-1])


def _wrap_difference(difference: np.ndarray, wrap: bool) -> np.ndarray:
    return difference - np.round(difference) if wrap else difference


def _compute_correlation(first: np.ndarray, second: np.ndarray) -> float:
    return 0.0 if 0 in (np.ptp(first), np.ptp(second)) else float(np.corrcoef(first, second)[0, 1])


def _compute_rank_correlation(first: np.ndarray, second: np.ndarray) -> float:
    from scipy.stats import rankdata

    return _compute_correlation(rankdata(first), rankdata(second))
