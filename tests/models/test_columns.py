import jax
import numpy as np
import pytest
from scipy import signal

import jaxorg as jo
from jaxorg.theory import columns as theory


def test_a_weak_mode_grows_at_the_predicted_rate():
    model, k = jo.models.SwindaleStripes(jo.Sheet((48, 48), wrap=True)), 2 * np.pi / 12
    wave = 1e-3 * np.cos(k * np.indices((48, 48))[1])
    actual = jo.run(model, steps=10, key=0, state={"ocularity": wave}).state.ocularity
    np.testing.assert_allclose(
        actual, wave * (1 + 0.2 * theory.compute_growth_rate(k, 2, 4)) ** 10, 0, 1e-7
    )


def test_millers_growth_equals_the_double_sum():
    sheet = jo.Sheet((6, 7), wrap=True)
    model = jo.models.MillerOcularDominance(sheet, radius=1, between=-0.4, deprivation=0.75)
    strengths = np.random.default_rng(0).random((6, 7, 2, 9))
    cells = np.repeat(sheet.positions.astype(int), 9, 0)
    sites = cells + np.tile(model.offsets, (42, 1))
    interaction, correlation = (
        np.asarray(kernel.on(sheet))[tuple(((positions[:, None] - positions) % sheet.shape).T)]
        for kernel, positions in ((model.interaction, cells), (model.correlation, sites))
    )
    by_eye = np.moveaxis(strengths, 2, 0).reshape(2, -1) @ (interaction * correlation)
    expected = np.array([[0.25, -0.2], [-0.2, 1]]) @ by_eye
    actual = np.moveaxis(jax.jit(lambda: model.growth(strengths))(), 2, 0).reshape(2, -1)
    np.testing.assert_allclose(actual, expected, atol=1e-6)


def test_miller_rule_conserves_the_total_and_respects_the_bounds():
    model = jo.models.MillerOcularDominance(jo.Sheet((10, 10), wrap=True), radius=2, rate=1)
    weights = np.asarray(jo.run(model, steps=150, key=0).state.weights)
    np.testing.assert_allclose(weights.sum((2, 3)), 50, 1e-4)
    np.testing.assert_allclose([weights.min(), weights.max()], [0, 8], atol=1e-4)


def test_gcals_cropped_lgn_equals_direct_filtering_of_a_larger_retina():
    def filter_image(image, width, radius):
        distance = np.hypot(*np.indices((2 * radius + 1,) * 2) - radius)
        kernel = np.exp(-((distance / (24 * width)) ** 2) / 2) * (distance <= radius + 0.5)
        return signal.convolve2d(image, kernel / kernel.sum(), "same")

    image = np.random.default_rng(0).random((78, 78))
    on_activity = np.maximum(
        13.98 * (filter_image(image, 0.037, 8) - filter_image(image, 0.148, 8)), 0
    )
    expected = on_activity / (0.11 + 0.6 * filter_image(on_activity / 0.11, 0.125, 5))
    actual = jax.jit(lambda: jo.models.GCAL().lgn(image[7:-7, 7:-7]))()[0]
    np.testing.assert_allclose(actual[14:50, 14:50], expected[21:57, 21:57], atol=1e-4)


def test_shape_errors_name_the_invalid_input():
    with pytest.raises(jo.InputError, match=r"\(64, 64\)"):
        jo.run(jo.models.GCAL(8), jo.stimuli.OrientedGaussians(32), steps=1, key=0)
    with pytest.raises(jo.InputError, match="outline"):
        jo.models.SwindaleStripes(outline=np.ones((5, 5)))
