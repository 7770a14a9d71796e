"""Measures of topographic order."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float

from jaxorg.parts import Sheet


def is_monotonic(chain: Float[ArrayLike, "units 1"]) -> Bool[Array, ""]:
    """Return whether a chain's weights are strictly increasing or strictly decreasing.

    Args:
        chain: Weights of shape (units, 1).

    Returns:
        A boolean scalar.
    """
    differences = jnp.diff(jnp.ravel(chain))
    return jnp.all(differences > 0) | jnp.all(differences < 0)


def count_regions(members: Any, sheet: Sheet) -> int:
    """Count the connected components of a set of units, joined by sides or corners.

    Args:
        members: A mask with one entry for each unit.
        sheet: The lattice of units.

    Returns:
        The number of components.
    """
    from scipy.sparse import coo_array, csgraph

    members, edges = np.ravel(members).astype(bool), sheet.edges(diagonal=True)
    member_edges = edges[members[edges].all(1)]
    graph = coo_array(
        (np.ones(len(member_edges)), tuple(member_edges.T)), (sheet.units, sheet.units)
    )
    return len(set(csgraph.connected_components(graph, directed=False)[1][members]))
