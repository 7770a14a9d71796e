"""Small tables share their compiled code, and padding does not change what is presented."""

import jax
import numpy as np
import pytest

import jaxorg as jo
from jaxorg.stimuli.padded import PaddedDataset

ROWS = np.random.default_rng(0).random((400, 3))


@pytest.mark.parametrize("method", ["batch", "online"])
def test_a_new_row_count_needs_no_compilation(method, compilations):
    jo.SOM((4, 4), method=method).fit(ROWS[:101])
    compilations.clear()
    assert jo.SOM((4, 4), method=method).fit(ROWS).hits_.sum() == 400
    assert not compilations


@pytest.mark.parametrize("weights", [None, np.arange(37) % 4])
def test_a_padded_data_set_presents_the_rows_of_the_plain_one(weights):
    plain, padded = (
        jo.stimuli.Dataset(ROWS[:37], True, weights),
        PaddedDataset.of(ROWS[:37], True, weights, 64),
    )
    key = jax.random.key(0)
    np.testing.assert_array_equal(padded.samples(key, 100), plain.samples(key, 100))
    np.testing.assert_allclose(padded.support()[1], np.r_[plain.support()[1], np.zeros(27)])
