import numpy as np
import pytest

import jaxorg as jo
from jaxorg import measures


def test_the_fitted_spacing_is_low_by_less_than_half_a_cycle():
    spectrum = measures.make_band_pass_spectrum(99 / 4.5, 0.15)
    maps = [measures.random_field((99, 99), spectrum, seed) for seed in range(20)]
    assert 4.0 < np.mean([measures.fit_hypercolumn_count(z) for z in maps]) < 4.5
    assert np.mean([measures.pinwheel_density(z) for z in maps]) == pytest.approx(np.pi, 0.08)
    assert 3.3 < np.mean([measures.fit_pinwheel_density(z) for z in maps]) < 4


def test_stability_includes_the_last_map():
    z = measures.random_field((12, 12), np.ones((12, 12)))
    # The preferences differ from the last by 90°, 22.5° and 0°.
    maps = [-z, z * np.exp(0.25j * np.pi), z]
    assert measures.compute_map_stability(maps) == pytest.approx((-1 + 0.5 + 1) / 3)


@pytest.mark.parametrize("z", [np.ones((12, 12)), np.ones((12, 13), complex), np.ones(12, complex)])
def test_the_fit_refuses_other_arrays(z):
    with pytest.raises(jo.InputError, match="square, complex"):
        measures.fit_hypercolumn_count(z)
