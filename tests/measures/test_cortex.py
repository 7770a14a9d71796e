import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxorg as jo
from jaxorg import measures
from jaxorg.theory.columns import random_pinwheel_density

ROWS, COLUMNS = np.indices((48, 64))


def test_a_single_pinwheel_is_detected_with_its_sign():
    z = (COLUMNS - 20.5) + 1j * (ROWS - 7.5)
    assert measures.pinwheels(z).positions.tolist() == [[7.5, 20.5]]
    assert [measures.pinwheels(field).charges.item() for field in (z, z.conj())] == [1, -1]
    assert not len(measures.pinwheels(np.where(COLUMNS > 20, z, np.nan)).charges)


@given(st.integers(0, 1000))
def test_charges_cancel_on_a_torus(seed):
    z = measures.random_field((12, 17), measures.make_band_pass_spectrum(5, 0.3), seed)
    assert measures.pinwheels(z, wrap=True).charges.sum() == 0


@pytest.mark.parametrize("bandwidth", [0.05, 0.2, 0.4])
def test_random_fields_have_the_predicted_density(bandwidth):
    k = measures.compute_wavenumbers((256, 256))
    power = measures.make_band_pass_spectrum(16, bandwidth)(k)
    spacing = 2 * np.pi / np.average(k, weights=power)
    fields = [measures.random_field(k.shape, power, seed) for seed in range(8)]
    density = np.mean([measures.pinwheel_density(z, True, spacing) for z in fields])
    assert density == pytest.approx(random_pinwheel_density(k, power), abs=0.1)


def test_spacing_ignores_harmonics_and_a_uniform_map_has_none():
    assert measures.column_spacing(COLUMNS % 16 < 8) == pytest.approx(16)
    drifting = (COLUMNS % 16 < 8) + np.cos(2 * np.pi * ROWS / 48)
    assert [measures.column_spacing(drifting, n) for n in (99, 24)] == pytest.approx([48, 16])
    assert np.isnan(measures.column_spacing(np.ones((8, 8))))


def test_crossing_angles_of_plane_waves():
    z = np.exp(2j * np.pi * COLUMNS / 16)
    for phase, angle in [(ROWS, 90), (COLUMNS, 0), (ROWS + COLUMNS, 45)]:
        ocularity = np.sin(2 * np.pi * phase / 16 + 0.1)
        angles = measures.crossing_angles(z, ocularity, wrap=True)
        np.testing.assert_allclose(angles[measures.eye_borders(ocularity, True)], angle, atol=1e-6)


def test_a_real_array_is_rejected_as_an_orientation_map():
    with pytest.raises(jo.InputError, match="exp"):
        measures.pinwheels(np.zeros((4, 4)))
