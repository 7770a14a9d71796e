"""The quantization error and topology preservation of a feature map."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from jaxorg.backend import gather_rows, jit_for_platform
from jaxorg.engine import is_known
from jaxorg.errors import InputError
from jaxorg.parts import Metric, Sheet, distance, find_nearest_units
from jaxorg.parts.metrics import TRANSLATION_INVARIANT
from jaxorg.stimuli.finite import validate_rows

Net = Float[ArrayLike, "*sheet features"]

_find_nearest_units_compiled = jit_for_platform("number", "metric")(find_nearest_units)


def find_winners(weights: Net, rows: Any, metric: Metric = "euclidean") -> Int[Array, " rows"]:
    """Find the best matching unit of each row.

    Args:
        weights: Prototypes of shape (*sheet, features).
        rows: Finite data of shape (rows, features).
        metric: The dissimilarity; see `parts.compute_dissimilarity`.

    Returns:
        Flat indices of shape (rows,).

    Raises:
        InputError: If `rows` is invalid or has the wrong number of features.
    """
    return _find_nearest_units(*_centre_inputs(weights, rows, metric), metric=metric)[:, 0]


def quantization_error(weights: Net, rows: Any, metric: Metric = "euclidean") -> Float[Array, ""]:
    """Return the mean distance from a row to its best matching unit.

    Args:
        weights: Prototypes of shape (*sheet, features).
        rows: Finite data of shape (rows, features).
        metric: The dissimilarity; see `parts.compute_dissimilarity`.

    Returns:
        A scalar; for the Euclidean metric, in the unit of the data.

    Raises:
        InputError: If `rows` is invalid or has the wrong number of features.
    """
    prototypes, rows = _centre_inputs(weights, rows, metric)
    winners = _find_nearest_units(*jax.lax.stop_gradient((prototypes, rows)), metric=metric)[:, 0]
    return distance(metric, gather_rows(prototypes, winners), rows).mean()


def topographic_error(
    weights: Net, rows: Any, sheet: Sheet, metric: Metric = "euclidean", neighbours: int = 8
) -> Float[Array, ""]:
    """Return the fraction of rows whose two nearest units are not neighbours.

    Args:
        weights: Prototypes of shape (*sheet, features).
        rows: Finite data of shape (rows, features).
        sheet: The lattice of units.
        metric: The dissimilarity; see `parts.compute_dissimilarity`.
        neighbours: 8 if units that share a corner are neighbours, or 4 if they must share a side.
            On a hexagonal lattice both mean the six adjacent units.

    Returns:
        A scalar from 0 to 1.

    Raises:
        InputError: If `rows` is invalid or has the wrong number of features.
    """
    units = _find_nearest_units(*_centre_inputs(weights, rows, metric), number=2, metric=metric)
    return jnp.mean(are_separated(sheet, units, neighbours))


def are_separated(sheet: Sheet, pairs: Int[Any, "rows 2"], neighbours: int = 8) -> Any:
    """Return whether the units of each pair are not among each other's 4 or 8 `neighbours`."""
    if neighbours not in (4, 8) and not (sheet.hexagonal and neighbours == 6):
        raise InputError(f"`neighbours` is {neighbours!r}; it must be 4 or 8.")
    return ~sheet.are_neighbours(pairs[:, 0], pairs[:, 1], diagonal=neighbours == 8)


def u_matrix(
    weights: Net, sheet: Sheet, metric: Metric = "euclidean", full: bool = False
) -> Float[np.ndarray, "*sheet"]:
    """Return each unit's mean distance to the units one step away, also across periodic edges.

    Args:
        weights: Prototypes of shape (*sheet, features).
        sheet: The lattice of units.
        metric: The dissimilarity; see `parts.compute_dissimilarity`.
        full: Whether to insert a cell between each pair of units for their distance, so that a 6×4
            map gives 11×7 cells. A cell between four units is the mean of both diagonals over √2.

    Returns:
        Distances of shape `sheet.shape` or, with `full`, 2·side − 1 along each axis.
    """
    prototypes = jnp.reshape(jnp.asarray(weights), (sheet.units, -1))

    def average_distances(pairs: np.ndarray, cells: Any, size: int) -> np.ndarray:
        per_step = np.asarray(distance(metric, *prototypes[pairs.T])) / np.sqrt(
            sheet.compute_squared_distance(*pairs.T)
        )
        return np.bincount(cells, per_step, size) / np.maximum(np.bincount(cells, None, size), 1)

    directed_edges = np.concatenate([sheet.edges(), sheet.edges()[:, ::-1]])
    per_unit = average_distances(directed_edges, directed_edges[:, 0], sheet.units).reshape(
        sheet.shape
    )
    if not full:
        return per_unit
    pairs = Sheet(sheet.shape, sheet.lattice).edges(diagonal=True)
    shape = 2 * np.array(sheet.shape) - 1
    cell_indices = np.ravel_multi_index(
        tuple(np.sum(np.unravel_index(pairs, sheet.shape), -1)), shape
    )
    cells = average_distances(pairs, cell_indices, shape.prod()).reshape(shape)
    cells[(slice(None, None, 2),) * len(shape)] = per_unit
    return cells


def is_fold_free(net: Float[ArrayLike, "rows columns 2"]) -> Bool[Array, ""]:
    """Return whether every cell of a net in the plane has the same orientation.

    Args:
        net: Prototypes in the plane, of shape (rows, columns, 2).

    Returns:
        A boolean scalar.
    """
    areas = compute_cell_areas(net)
    return jnp.all(areas > 0) | jnp.all(areas < 0)


def compute_cell_areas(net: Float[ArrayLike, "rows columns 2"]) -> Float[Array, "rows-1 columns-1"]:
    """Return the signed area of each quadrilateral cell of a net in the plane.

    Args:
        net: Prototypes in the plane, of shape (rows, columns, 2).

    Returns:
        Shape (rows − 1, columns − 1).
    """
    net = jnp.asarray(net)
    rising, falling = net[1:, 1:] - net[:-1, :-1], net[1:, :-1] - net[:-1, 1:]
    return (rising[..., 0] * falling[..., 1] - rising[..., 1] * falling[..., 0]) / 2


def _centre_inputs(weights: Any, rows: Any, metric: Metric) -> tuple[Array, Array]:
    """Subtract the prototypes' mean from both arrays before float64 data are rounded."""
    rows, prototypes = validate_rows(rows), weights.reshape(-1, weights.shape[-1])
    if rows.shape[1:] != prototypes.shape[1:]:
        raise InputError(
            f"The rows have shape {rows.shape}, but the map has {prototypes.shape[1]} features."
        )
    prototypes = jax.device_get(prototypes) if is_known(prototypes) else prototypes
    centre = prototypes.mean(0) if metric in TRANSLATION_INVARIANT else 0
    return jnp.asarray(prototypes - centre, float), jnp.asarray(rows - centre, float)


def _find_nearest_units(prototypes: Array, rows: Array, metric: Any, number: int = 1) -> Array:
    """A user's function is traced at each call, because `jit` would freeze its variables."""
    search: Any = _find_nearest_units_compiled if isinstance(metric, str) else find_nearest_units
    return search(prototypes, rows, number, metric)
