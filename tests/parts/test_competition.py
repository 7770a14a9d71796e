import jax
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from jaxorg import parts


@given(st.lists(st.integers(-3, 3), min_size=9, max_size=9))
def test_the_winner_is_the_first_minimum(scores):
    assert parts.winner(np.float32(scores)) == np.argmin(scores)


def test_nearest_units_are_correct_far_from_zero_and_across_chunks():
    rng = np.random.default_rng(0)
    weights, rows = (np.float32(1e4 + rng.normal(size=(n, 5))) for n in (500, 1001))
    expected = np.argsort(cdist(rows, weights), 1)[:, :2]
    np.testing.assert_array_equal(parts.find_nearest_units(weights, rows, 2), expected)


def test_noise_is_uniform_and_uncorrelated_across_sites_and_keys():
    keys = jax.random.split(jax.random.key(0), 500)
    noise = np.asarray(jax.vmap(lambda key: parts.draw_uniform_noise(key, (2000,)))(keys), float)
    counts = np.histogram(noise, 100, (0, 1))[0]
    assert abs(counts / 10_000 - 1).max() < 0.05
    for axis, lag in [(0, 1), (1, 1), (1, 2), (1, 64)]:
        assert abs(np.corrcoef(noise.ravel(), np.roll(noise, lag, axis).ravel())[0, 1]) < 0.005
