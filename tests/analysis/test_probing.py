import jax.numpy as jnp
import numpy as np
import pytest

from jaxorg.analysis import Tuning, eye_dominance, orientation_tuning

ROWS, COLUMNS = np.indices((31, 31)) - 15
ENVELOPE = np.exp(-(ROWS**2 + COLUMNS**2) / 32)


def respond_linearly(model, fields, image):
    return jnp.tensordot(fields, image - image.mean(), image.ndim)


def test_gabor_cells_yield_their_orientation_and_frequency():
    # Stripes at 0°, 45° and 90°, anticlockwise from horizontal with row 0 on top.
    across = np.array([0.1 * ROWS, 0.2 * (ROWS + COLUMNS) / 2**0.5, 0.15 * COLUMNS])
    fields = np.concatenate([ENVELOPE * np.sin(2 * np.pi * across), ENVELOPE[None]])
    tuning = orientation_tuning(None, fields, (31, 31), [0.1, 0.15, 0.2], respond=respond_linearly)
    np.testing.assert_allclose(np.exp(2j * tuning.preference[:3]), [1, 1j, -1], atol=0.05)
    np.testing.assert_allclose(tuning.frequency[:3], [0.1, 0.2, 0.15])
    assert tuning.selectivity[:3].min() > 0.6 > 0.1 > tuning.selectivity[3]


def test_eye_dominance_is_the_contrast_between_the_eyes_weights():
    gabor = ENVELOPE * np.sin(0.2 * np.pi * ROWS)
    fields = np.array([[1, 0], [1, 3], [0, 0]])[..., None, None] * gabor
    dominance = eye_dominance(None, fields, (31, 31), 0.1, respond=respond_linearly)
    assert dominance.tolist() == pytest.approx([-1, 0.5, 0], abs=1e-4)


def test_peaks_are_counted_periodically():
    curves = jnp.array([[0, 0, 0, 0], [1, 0, 0, 1], [1, 1, 1, 1], [1, 0, 1, 0]])
    assert Tuning(jnp.arange(4) * np.pi / 4, curves).peaks.tolist() == [0, 1, 1, 2]
