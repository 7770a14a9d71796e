import jax
import numpy as np
import pytest

import jaxorg as jo
from jaxorg import stimuli

KEY = jax.random.key(0)


def draw_samples(stimulus, count):
    return np.asarray(jax.jit(lambda: stimulus.samples(KEY, count))())


def test_binocular_stacks_images_and_divides_the_gain_between_the_eyes():
    scene = stimuli.OrientedGaussians(9, 1, reach=0)
    pairs = draw_samples(stimuli.Binocular(scene, noise=0, imbalance=0.7), 300)
    assert pairs.shape == (300, 2, 9, 9)
    left, right = pairs[:, :, 4, 4].T
    np.testing.assert_allclose(left + right, 2, 1e-5)
    np.testing.assert_allclose([left.min(), left.max()], [0.3, 1.7], atol=0.03)


def test_gaussians_move_across_their_long_axis_in_both_directions():
    stimulus = stimuli.MovingGaussians(33, 1, 3, reach=0, orientation=0.5, variety=0, frames=3)
    clips = draw_samples(stimulus, 20)
    centroids = np.tensordot(clips, np.indices((33, 33)), ((2, 3), (1, 2)))
    rows, columns = np.diff(centroids / clips.sum((2, 3))[..., None], axis=1).T
    along, across = stimuli.visual.rotate_coordinates(rows, columns, 0.5)
    np.testing.assert_allclose([along, abs(across) - 2], 0, atol=1e-3)
    assert across.min() < 0 < across.max()


def test_rotated_patches_of_a_ramp_are_ramps_in_every_direction():
    patches = draw_samples(stimuli.RotatedPatches.of([np.indices((30, 30))[0]], 10), 400)
    slopes = np.diff(patches, axis=1)[..., 1:] + 1j * np.diff(patches, axis=2)[:, 1:]
    np.testing.assert_allclose(abs(slopes), 1, atol=1e-4)
    assert max(abs(np.mean(slopes**harmonic)) for harmonic in (1, 2, 4)) < 0.15
    with pytest.raises(jo.InputError, match="at least 15"):
        stimuli.RotatedPatches(stimuli.ImagePatches.of([np.ones((30, 30))], 14), 10)


def test_noisy_discs_have_the_stated_profile():
    mean = draw_samples(stimuli.NoisyDiscs(21, radius=4, smoothing=2, reach=0), 500).mean(0)
    expected = (np.array([1, 1, np.exp(-0.5), 0]) + 0.25) / 1.5
    np.testing.assert_allclose(mean[10, [10, 14, 16, 20]], expected, atol=0.02)
