import jax
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import jaxorg as jo


def test_patches_are_complete_squares_at_uniform_positions():
    images = [np.arange(12).reshape(3, 4), 100 + np.arange(10).reshape(5, 2)]
    windows = [np.lib.stride_tricks.sliding_window_view(image, (2, 2)) for image in images]
    sample_patches = jax.jit(lambda patches: patches.samples(jax.random.key(0), 10_000))
    unique_patches, counts = np.unique(
        sample_patches(jo.stimuli.ImagePatches.of(images, 2)), axis=0, return_counts=True
    )
    np.testing.assert_array_equal(
        unique_patches, np.concatenate([w.reshape(-1, 4) for w in windows])
    )
    np.testing.assert_allclose(counts, 1000, rtol=0.12)


def test_statistics_of_noise_blurred_along_the_columns():
    image = ndimage.gaussian_filter1d(np.random.default_rng(0).normal(size=(400, 300)), 2, 0)
    correlations = jo.stimuli.image_covariance([image], 8).at(np.array([[0.0, 0], [3, 0], [0, 3]]))
    np.testing.assert_allclose(correlations, [1, np.exp(-9 / 16), 0], atol=0.03)
    spectrum = jo.stimuli.compute_image_spectrum([image], 32).mean(1)
    assert spectrum[2] / spectrum[0] == pytest.approx(np.exp(-((np.pi / 4) ** 2)), abs=0.06)


def test_patches_take_the_named_images_that_read_images_yields(tmp_path):
    pixels = np.arange(0, 240, 10, dtype=np.uint8).reshape(4, 6)
    Image.fromarray(pixels).save(tmp_path / "ramp.png")
    patches = jo.stimuli.ImagePatches.of(jo.io.images.read_images(tmp_path), 4)
    np.testing.assert_allclose(patches.pixels, pixels.ravel() / 255, atol=1e-6)
    with pytest.raises(jo.InputError, match="ramp.png is 6×4 pixels"):
        jo.stimuli.ImagePatches.of(jo.io.images.read_images(tmp_path), 5)
