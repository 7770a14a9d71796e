"""The search in a subspace finds the same units as direct differences."""

import jax
import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.distance import cdist

from jaxorg.parts import find_nearest_units
from jaxorg.parts.pruning import MIN_ROW_COUNT, MIN_SIDE, prune_units
from jaxorg.parts.search import compute_score_margin

pytestmark = pytest.mark.slow


@jax.jit
def search_both_ways(weights, rows):
    pruned = prune_units(weights, rows, lambda *norms: compute_score_margin(*norms, MIN_SIDE), 256)
    return pruned, find_nearest_units(weights, rows)[:, 0]


def make_map(smoothness, rng):
    noise = rng.normal(size=(20, 20, MIN_SIDE))
    weights = ndimage.gaussian_filter(noise, (smoothness, smoothness, 0)).reshape(400, -1)
    return weights / weights.std()


@pytest.mark.parametrize(
    ("case", "min_decided"),
    [("smooth", 0.9), ("rough", 0), ("rank one", 0), ("far groups", 0), ("hidden winner", 0)],
)
def test_pruning_never_discards_the_nearest_unit(case, min_decided):
    rng = np.random.default_rng(0)
    weights = make_map(0 if case == "rough" else 3, rng)
    if case == "rank one":
        weights = np.outer(np.linspace(-1, 1, 400), weights[0])
    elif case == "far groups":
        weights[:200] += 1e4
    elif case == "hidden winner":  # each unit differs from a twin only outside the subspace
        weights[1::2] = weights[::2] + 1e-3 * rng.normal(size=(200, MIN_SIDE))
    rows = weights[rng.integers(400, size=MIN_ROW_COUNT)] + rng.normal(
        size=(MIN_ROW_COUNT, MIN_SIDE)
    )
    weights, rows = np.float32(weights), np.float32(rows)
    pruned, units = map(np.asarray, search_both_ways(weights, rows))
    squared = cdist(rows, weights, "sqeuclidean")
    nearest = squared.min(1)
    np.testing.assert_allclose(squared[np.arange(len(rows)), units], nearest, rtol=2e-6)
    np.testing.assert_array_equal(pruned[pruned >= 0], squared.argmin(1)[pruned >= 0])
    assert np.mean(pruned >= 0) >= min_decided
