import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import jaxorg as jo

KEY = jax.random.key(0)


@given(st.integers(1, 300), st.integers(0, 99))
def test_each_epoch_presents_every_row_once(size, seed):
    rows = jo.stimuli.Dataset(np.arange(size)[:, None])
    epochs = np.reshape(
        jax.jit(lambda key: rows.samples(key, 3 * size))(jax.random.key(seed)), (3, size)
    )
    assert (np.sort(epochs) == np.arange(size)).all()
    assert size < 10 or len(np.unique(epochs, axis=0)) == 3


def test_shuffled_orders_are_equally_likely_and_uncorrelated_with_row_order():
    orders = np.reshape(jo.stimuli.Dataset(np.arange(4)[:, None]).samples(KEY, 48_000), (-1, 4))
    counts = np.unique(orders, axis=0, return_counts=True)[1]
    assert len(counts) == 24
    assert stats.chisquare(counts).pvalue > 1e-3
    order = np.ravel(jo.stimuli.Dataset(np.arange(40_000)[:, None]).samples(KEY, 40_000))
    assert abs(np.corrcoef(order, np.arange(40_000))[0, 1]) < 0.02
    assert abs(np.corrcoef(order[1:], order[:-1])[0, 1]) < 0.02


def test_a_dataset_copies_its_rows():
    rows = np.zeros((2, 2), "f4")
    dataset = jo.stimuli.Dataset(rows)
    rows += 1
    assert not dataset.rows.any()


def test_sigma_points_and_samples_have_the_gaussians_moments():
    axes = np.array([[0.6, -0.8], [0.8, 0.6]])
    gaussian, covariance = jo.stimuli.Gaussian([4, 1], 3, axes), axes @ np.diag([4, 1]) @ axes.T
    np.testing.assert_allclose(
        np.cov(gaussian.sigma_points().rows.T, ddof=0), covariance, atol=1e-5
    )
    np.testing.assert_allclose(np.cov(gaussian.samples(KEY, 40_000).T), covariance, atol=0.1)


def test_patterns_and_graded_follow_their_probabilities():
    assert jo.stimuli.Patterns([[0], [1]], [1, 3]).samples(KEY, 20_000).mean() == pytest.approx(
        0.75, abs=0.01
    )
    assert np.mean(jo.stimuli.Graded([1, 3]).samples(KEY, 20_000) > 0.5) == pytest.approx(
        0.75, abs=0.01
    )


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([[0, 1], [2, np.nan]], "a NaN in row 1, column 1"),
        ([[np.inf, 1]], "infinite value in row 0"),
        (np.zeros((0, 3)), "empty"),
        ([1, 2, 3], "reshape"),
        ([["a", "b"]], "real numbers"),
        ([[1, 2], [3]], "real numbers"),
    ],
)
def test_invalid_rows_are_rejected(rows, message):
    with pytest.raises(jo.InputError, match=message):
        jo.stimuli.Dataset(rows)
