"""Clusters as the modes of the rows' density, estimated from each unit's mean, variance and hits.

It uses the means of the units' rows and not their weights, because weights stretch across gaps.
"""

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from sklearn.cluster import KMeans
from sklearn.metrics import euclidean_distances

from jaxorg.som.rows import list_slices

BANDWIDTH_FACTOR = 0.55
"""The kernel's σ, as a fraction of the upper quartile of the spanning tree's edge lengths."""
CURVE_BANDWIDTH_FACTOR = 2.5
"""Its least value on data along a curve, in standard deviations of the widest units' rows."""
CELL_BANDWIDTH_FACTOR = 3.0
"""Likewise for one unit, in standard deviations of its own rows."""
MAX_SADDLE_RATIO = 0.5
"""Two modes are separate if the density between them falls below this fraction of the lower."""
MIN_PROMINENCE = 1.4
"""The least √mode − √saddle, in √rows. The sampling error of a √count does not depend on it."""
EDGE_COUNT = 6
"""Nearest neighbours to which a point has an edge, besides those of the spanning tree."""
LINEARITY_SIZES = 5, 9
"""Points in the neighbourhoods whose shape shows whether the data lie along a curve."""
MAX_POINTS = 1600
"""More units are first merged by k-means, because the cost is quadratic in their number."""
CHUNK_SIZE = 2**18


def find_density_clusters(
    centroids: np.ndarray, variances: np.ndarray, counts: np.ndarray, min_count: float
) -> np.ndarray:
    """Return a cluster for each unit, of at least `min_count` rows. One mode gives one cluster.

    Args:
        centroids: The mean of each unit's rows; shape (units, features).
        variances: Their mean squared distance from it; shape (units,).
        counts: Their number, which is positive; shape (units,).
        min_count: The fewest rows of a cluster. A smaller mode joins a neighbour.
    """
    if len(centroids) < 4:
        return np.zeros(len(centroids), int)
    centroids = centroids.astype(float) - centroids.mean(0)
    members = np.arange(len(centroids))
    if len(centroids) > MAX_POINTS:
        members, centroids, variances, counts = _merge_units(centroids, variances, counts)
    squares = np.empty((len(centroids),) * 2, np.float32)
    neighbours = np.empty((len(centroids), min(max(LINEARITY_SIZES), len(centroids))), int)
    for chunk in list_slices(
        *squares.shape, max_size=CHUNK_SIZE if centroids.shape[1] < 256 else 2**22
    ):
        squares[chunk] = euclidean_distances(centroids[chunk], centroids, squared=True)
        neighbours[chunk] = np.argsort(squares[chunk], 1)[:, : neighbours.shape[1]]
    tree = _build_spanning_tree(squares)
    bandwidth, bandwidths = _choose_bandwidths(squares, variances, counts, tree, neighbours)
    if bandwidth == 0:
        return np.zeros(len(members), int)
    nearest = neighbours[:, : EDGE_COUNT + 1]
    neighbour_edges = np.c_[np.indices(nearest.shape)[0].ravel(), nearest.ravel()]
    edges = np.unique(np.sort(np.vstack([tree, neighbour_edges]), 1), axis=0)
    loops = np.arange(len(centroids))[:, None].repeat(2, 1)
    densities = _estimate_midpoint_densities(squares, counts, loops, bandwidths)
    midpoints = _estimate_midpoint_densities(squares, counts, edges, bandwidths)
    saddles = np.minimum(midpoints, densities[edges].min(1))
    # Wide kernels may fill a valley, but must not raise a peak.
    peaks = _estimate_midpoint_densities(squares, counts, loops, bandwidth)
    return _merge_modes(edges, saddles, peaks, counts, min_count)[members]


def _merge_units(
    centroids: np.ndarray, variances: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Return each unit's group, and the means, variances and counts of up to MAX_POINTS groups."""
    start = centroids[np.linspace(0, len(centroids) - 1, MAX_POINTS).astype(int)]
    groups = KMeans(MAX_POINTS, init=start, max_iter=10).fit_predict(centroids, None, counts)  # pyright: ignore
    members = np.unique(groups, return_inverse=True)[1]
    totals = np.bincount(members, counts)
    means = np.zeros((len(totals), centroids.shape[1]))
    np.add.at(means, members, centroids * (counts / totals[members])[:, None])
    squares = variances + np.sum((centroids - means[members]) ** 2, 1)
    return members, means, np.bincount(members, counts * squares) / totals, totals


def _build_spanning_tree(squares: np.ndarray) -> np.ndarray:
    """Return the minimum spanning tree's edges. SciPy's function would copy `squares`."""
    nearest, parents = squares[0].copy(), np.zeros(len(squares), int)
    is_outside = np.arange(len(squares)) > 0
    for _ in range(len(squares) - 1):
        point = np.where(is_outside, nearest, np.inf).argmin()
        is_outside[point] = False
        is_nearer = is_outside & (squares[point] < nearest)
        nearest[is_nearer], parents[is_nearer] = squares[point, is_nearer], point
    return np.c_[np.arange(len(squares)), parents][1:]


def _choose_bandwidths(
    squares: np.ndarray,
    variances: np.ndarray,
    counts: np.ndarray,
    tree: np.ndarray,
    neighbours: np.ndarray,
) -> tuple[float, np.ndarray]:
    """Return the narrowest kernel that hides the quantisation of the rows; and each point's own."""
    lengths = np.sqrt(squares[tree[:, 0], tree[:, 1]])
    spacing = np.quantile(lengths, 0.75, weights=counts[tree].sum(1), method="inverted_cdf")
    # On a small map, the edges between clusters can be more than a quarter of all.
    spacing = min(spacing, 1.5 * np.median(lengths))
    # The variance that all cells share is noise in other directions, not width along the data.
    noise = np.quantile(variances, 0.1, weights=counts, method="inverted_cdf")
    variances = (variances - noise).clip(0)
    # On data along a curve, a sheet has narrow cells beside wide ones, and only the variances show
    # the width of those.
    width = np.quantile(variances, 0.98, weights=counts, method="inverted_cdf") ** 0.5
    # The larger neighbourhood can span two small clusters, and the smaller can align by chance.
    linearity = min(_measure_linearity(squares, neighbours[:, :size]) for size in LINEARITY_SIZES)
    common = float(max(BANDWIDTH_FACTOR * spacing, CURVE_BANDWIDTH_FACTOR * linearity**3 * width))
    # Where the sheet folds on a curved surface, single cells are far wider than the others.
    return common, np.maximum(common, CELL_BANDWIDTH_FACTOR * linearity**2 * np.sqrt(variances))


def _measure_linearity(squares: np.ndarray, neighbours: np.ndarray) -> float:
    """Return the median share of a neighbourhood's variance on its first axis: 1 along a curve."""
    centring = np.eye(neighbours.shape[1]) - 1 / neighbours.shape[1]
    local_squares = squares[neighbours[:, :, None], neighbours[:, None]]
    spectra = np.linalg.eigvalsh(-centring @ local_squares @ centring)
    return float(np.median(spectra[:, -1] / spectra.sum(1).clip(np.finfo(float).tiny)))


def _estimate_midpoint_densities(
    squares: np.ndarray, counts: np.ndarray, edges: np.ndarray, bandwidths: np.ndarray | float
) -> np.ndarray:
    """Return the number of rows at the midpoint of each edge, weighted by Gaussian kernels."""
    densities = np.empty(len(edges))
    for chunk in list_slices(len(edges), len(squares), CHUNK_SIZE):
        first, second = edges[chunk].T
        from_midpoints = (squares[first] + squares[second]) / 2 - squares[first, second, None] / 4
        densities[chunk] = np.exp(from_midpoints.clip(0) * (-0.5 / bandwidths**2)) @ counts
    return densities


def _merge_modes(
    edges: np.ndarray,
    saddles: np.ndarray,
    densities: np.ndarray,
    counts: np.ndarray,
    min_count: float,
) -> np.ndarray:
    """Join points from the densest saddle down, except across a significant valley."""
    clusters, peaks, sizes = DisjointSet(range(len(counts))), densities.copy(), counts.astype(float)
    for index in np.argsort(-saddles, kind="stable"):
        roots, saddle = [clusters[int(point)] for point in edges[index]], saddles[index]
        if roots[0] == roots[1]:
            continue
        peak = peaks[roots].min()
        is_valley = saddle < MAX_SADDLE_RATIO * peak and peak**0.5 - saddle**0.5 > MIN_PROMINENCE
        if not (is_valley and sizes[roots].min() >= min_count):
            clusters.merge(*roots)
            root = clusters[roots[0]]
            peaks[root], sizes[root] = peaks[roots].max(), sizes[roots].sum()
    return np.array([clusters[point] for point in range(len(counts))])
