import jax.numpy as jnp
import numpy as np
import pytest
from scipy import ndimage

from jaxorg.parts import rings


@pytest.mark.parametrize("side", [7, 12])
@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("max_length", [0, 100], ids=["fft", "matrix"])
def test_both_implementations_equal_a_direct_convolution(side, mirrored, max_length, monkeypatch):
    monkeypatch.setattr(rings, "MAX_MATRIX_LENGTH", max_length)
    field = np.random.default_rng(0).random((2, side, 3))
    kernel = jnp.maximum(3.0 - rings.compute_ring_distances(side * (1 + mirrored)), 0)
    actual = rings.apply_ring_filter(rings.prepare_ring_filter(kernel, mirrored), field, 1)
    expected = ndimage.convolve1d(field, [1, 2, 3, 2, 1], 1, mode="reflect" if mirrored else "wrap")
    np.testing.assert_allclose(actual, expected, rtol=1e-5)
