"""Measures of a projection between cells at irregular positions, from Hjorth et al. 2015."""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxorg.errors import InputError
from jaxorg.validation import validate_integer

MAX_TRIANGLE_ANGLE = np.radians(120)
"""A flatter triangle, as lines the convex hull, would invert under any smooth distortion."""
MIN_SEPARATION, MIN_CLUSTER_RATIO = 1.5, 0.05
"""Two clusters' distance over their summed standard deviations, and their ratio of sizes."""


class LatticeOrder(NamedTuple):
    """The result of `measure_lattice_order`.

    Attributes:
        node_fraction: The fraction of nodes in the largest submap without crossing edges.
        edge_fraction: The fraction of edges in that submap.
        polarity: For each axis, the mean over that submap's edges of 1 where the projection keeps
            their direction, and −1 where it reverses it. Shape (2,).
        source_nodes: The nodes' positions in the source, of shape (nodes, 2).
        target_nodes: Their projected positions, of shape (nodes, 2).
        edges: Pairs of node indices, of shape (edges, 2).
        is_retained: Whether each edge is in the submap, of shape (edges,).
    """

    node_fraction: float
    edge_fraction: float
    polarity: Float[np.ndarray, " 2"]
    source_nodes: Float[np.ndarray, "nodes 2"]
    target_nodes: Float[np.ndarray, "nodes 2"]
    edges: Int[np.ndarray, "edges 2"]
    is_retained: Bool[np.ndarray, " edges"]


def measure_lattice_order(
    weights: Any, sources: Any, targets: Any, node_count: int = 100, radius: float = 0.07
) -> LatticeOrder:
    """Project a triangular lattice through a map, and find its largest part without folds.

    This reconstructs the lattice method of Willshaw, Sterratt & Teriakidis 2014. Nodes are evenly
    spread groups of source cells, and a node projects to the mean of its cells' strongest targets.
    The node with the most crossing edges is removed until none cross, and the largest connected
    part is kept. Cells without connections are ignored. Measure each population of a double map
    separately.

    Args:
        weights: Non-negative connection strengths, of shape (sources, targets).
        sources: The positions of the source cells, of shape (sources, 2).
        targets: The positions of the target cells, of shape (targets, 2).
        node_count: The number of nodes, from 4 to 1,000. Groups of the same cells count once.
        radius: A group's radius, in the unit of `sources`.

    Returns:
        The retained fractions and the polarity, with the lattice for plotting.

    Raises:
        InputError: If the arrays are not finite or their shapes disagree, an argument is out of
            range, or the nodes form no triangle.
    """
    from scipy.sparse import coo_array, csgraph

    weights, sources, targets = _validate_projection(weights, sources, targets, (2,))
    validate_integer("node_count", node_count, 4, 1000)
    if not 0 <= radius < np.inf:
        raise InputError(f"radius is {radius}; it must be a finite number of at least 0.")
    is_connected = weights.any(1)
    sources, projected = (
        sources[is_connected],
        targets[find_strongest_targets(weights[is_connected])],
    )
    groups = _group_sources(sources, node_count, radius)
    source_nodes, target_nodes = (groups @ x / groups.sum(1)[:, None] for x in (sources, projected))
    edges = _triangulate_nodes(source_nodes)

    crossings, is_retained = _find_crossings(target_nodes, edges), np.ones(len(edges), bool)
    while (counts := is_retained * crossings[is_retained].sum(0)).any():
        worst_node = np.bincount(edges.ravel(), np.repeat(counts, 2)).argmax()
        is_retained &= (edges != worst_node).all(1)
    graph = coo_array((np.ones(is_retained.sum()), tuple(edges[is_retained].T)), (len(groups),) * 2)
    labels = csgraph.connected_components(graph, directed=False)[1]
    is_in_submap = labels == np.bincount(labels).argmax()
    is_retained &= is_in_submap[edges[:, 0]]
    first, second = edges[is_retained].T
    signs = np.sign(
        (source_nodes[first] - source_nodes[second]) * (target_nodes[first] - target_nodes[second])
    )
    fractions = float(is_in_submap.mean()), float(is_retained.mean())
    polarity = signs.sum(0) / max(len(signs), 1)
    return LatticeOrder(*fractions, polarity, source_nodes, target_nodes, edges, is_retained)


def find_strongest_targets(weights: np.ndarray) -> Int[np.ndarray, " sources"]:
    """Return the column of each row's maximum, with ties broken at random from a fixed seed.

    Counts of synapses often tie, and the first maximum would favour one end of the target.
    """
    is_maximum = weights == weights.max(1, keepdims=True)
    ranks = np.random.default_rng(0).integers(is_maximum.sum(1))
    return (is_maximum.cumsum(1) > ranks[:, None]).argmax(1)


def find_collapse_point(weights: Any, sources: Any, targets: Any, bin_count: int = 50) -> float:
    """Return the first position along a source axis at which a double map is single.

    In each bin of source cells, 2-means divides the target positions of the connected pairs. The
    bin is double if the means differ by more than 1.5 times the sum of the standard deviations, and
    the smaller cluster has more than 5% of the larger's size. One noisy bin can set the result, so
    also measure the distance between the two maps.

    Args:
        weights: Non-negative connection strengths, of shape (sources, targets). Each pair with a
            positive weight counts once.
        sources: The source cells' positions along the axis, of shape (sources,).
        targets: The target cells' positions along the matching axis, of shape (targets,).
        bin_count: The number of equal bins between the extremes of `sources`.

    Returns:
        The centre of the first single bin, or infinity if every bin with connections is double.

    Raises:
        InputError: If the arrays are not finite or their shapes disagree, or there is no
            connection.
    """
    weights, sources, targets = _validate_projection(weights, sources, targets, ())
    edges = np.histogram_bin_edges(sources, validate_integer("bin_count", bin_count))
    source_indices, target_indices = np.nonzero(weights)
    bins = np.digitize(sources[source_indices], edges[1:-1])
    for index in np.unique(bins):
        if not _is_bimodal(np.sort(targets[target_indices[bins == index]])):
            return float(edges[index : index + 2].mean())
    return np.inf


def _is_bimodal(values: np.ndarray) -> bool:
    """Apply the criterion of `find_collapse_point` to the optimal split of sorted `values`."""
    if values[0] == values[-1]:
        return False
    sizes = np.arange(1, len(values))
    between_variance = np.cumsum(values - values.mean())[:-1] ** 2 / (sizes * sizes[::-1])
    lower, upper = np.split(values, [1 + between_variance.argmax()])
    is_separated = upper.mean() - lower.mean() > MIN_SEPARATION * (lower.std() + upper.std())
    smaller, larger = sorted([len(lower), len(upper)])
    return bool(is_separated and smaller > MIN_CLUSTER_RATIO * larger)


def _group_sources(sources: np.ndarray, node_count: int, radius: float) -> np.ndarray:
    """Return the membership (nodes, sources) of discs centred by farthest-point sampling."""
    nearest_distance, groups = np.full(len(sources), np.inf), []
    for _ in range(min(node_count, len(sources))):
        distance = np.linalg.norm(sources - sources[nearest_distance.argmax()], axis=1)
        nearest_distance = np.minimum(nearest_distance, distance)
        groups.append(distance <= radius)
    return np.unique(groups, axis=0)


def _triangulate_nodes(nodes: np.ndarray) -> np.ndarray:
    """Return the edges of the Delaunay triangles that are not nearly flat."""
    from scipy.spatial import Delaunay, QhullError

    message = f"The {len(nodes)} nodes form no triangle; give more cells, or a smaller `radius`."
    try:
        triangles = Delaunay(nodes).simplices
    except QhullError as error:
        raise InputError(message) from error
    corners = nodes[triangles] @ [1, 1j]
    angles = abs(np.angle((np.roll(corners, 1, 1) - corners) / (np.roll(corners, 2, 1) - corners)))
    triangles = triangles[angles.max(1) <= MAX_TRIANGLE_ANGLE]
    if not len(triangles):
        raise InputError(message)
    return np.unique(np.sort(triangles[:, [[0, 1], [1, 2], [0, 2]]]).reshape(-1, 2), axis=0)


def _find_crossings(nodes: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Return whether each pair of edges without a common node crosses or touches."""
    ends = nodes[edges]
    start, end = (ends @ [1, 1j]).T
    sides = [np.imag((end - start).conj()[:, None] * (x - start[:, None])) for x in (start, end)]
    straddles = sides[0] * sides[1] <= 0
    # Collinear edges straddle each other's line, and meet only if their bounding boxes overlap.
    is_in_box = (ends.min(1)[:, None] <= ends.max(1)).all(-1)
    is_adjacent = (edges[:, None, :, None] == edges[:, None]).any((2, 3))
    return straddles & straddles.T & is_in_box & is_in_box.T & ~is_adjacent


def _validate_projection(
    weights: Any, sources: Any, targets: Any, point_shape: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    weights, sources, targets = (
        np.asarray(weights),
        *(np.array(x, float) for x in (sources, targets)),
    )
    expected = [(side, *point_shape) for side in weights.shape]
    if [sources.shape, targets.shape] != expected:
        axes = ", 2" if point_shape else ","
        raise InputError(
            f"weights, sources and targets have shapes {weights.shape}, {sources.shape} and "
            f"{targets.shape}; they must be (m, n), (m{axes}) and (n{axes})."
        )
    if not all(np.isfinite(x).all() for x in (weights, sources, targets)):
        raise InputError("weights, sources and targets must be finite.")
    if (weights < 0).any() or not weights.any():
        raise InputError("weights must be non-negative, with at least one above 0.")
    return weights, sources, targets
