import numpy as np
import pytest
from scipy import ndimage

import jaxorg as jo
from jaxorg.parts import MexicanHat, convolve


@pytest.mark.parametrize("wrap", [True, False, (True, False)])
@pytest.mark.parametrize("unit", [1, 1 + 2j])
def test_convolution_equals_scipy(wrap, unit):
    sheet = jo.Sheet((21, 24), wrap=wrap)
    field = unit * np.random.default_rng(0).normal(size=(2, *sheet.shape))
    modes = ["wrap" if is_periodic else "constant" for is_periodic in sheet.wrapped]
    centre, surround = (
        ndimage.gaussian_filter(field, width, mode=modes, radius=10, axes=(1, 2))
        for width in (1, 2)
    )
    actual = convolve(sheet, MexicanHat(1, 2, 0.5).spectrum(sheet), field)
    np.testing.assert_allclose(actual, centre - 0.5 * surround, atol=1e-5)
