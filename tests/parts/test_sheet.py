import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxorg as jo
from jaxorg import parts


@st.composite
def draw_sheet(draw):
    lattice = draw(st.sampled_from(["rectangular", "hexagonal"]))
    rows, columns = draw(st.integers(1, 6)), draw(st.integers(1, 6))
    wrap = draw(st.booleans()) and (lattice == "rectangular" or rows % 2 == 0), draw(st.booleans())
    return jo.Sheet((rows, columns), lattice, wrap)


def compute_minimum_image_distances(sheet):
    """Return the minimum distance to any periodic image of each unit."""
    size = np.multiply(sheet.shape, [0.75**0.5 if sheet.hexagonal else 1, 1]) * sheet.wrapped
    images = sheet.positions[:, None] + size * (np.indices((3, 3)).reshape(2, -1).T - 1)
    return np.linalg.norm(sheet.positions[:, None, None] - images, axis=-1).min(-1)


@given(draw_sheet())
def test_distances_and_edges_agree_with_the_geometry(sheet):
    units, distances = np.arange(sheet.units), compute_minimum_image_distances(sheet)
    np.testing.assert_allclose(
        sheet.compute_squared_distance(units[:, None], units), distances**2, atol=1e-9
    )
    assert sheet.edges().tolist() == np.argwhere(np.triu(np.isclose(distances, 1))).tolist()


@given(draw_sheet(), st.sampled_from(["gaussian", "box"]), st.sampled_from([0, 1, 1.6]))
def test_apply_neighbourhood_equals_the_kernel_matrix(sheet, kernel, radius):
    distances = compute_minimum_image_distances(sheet)
    matrix = distances <= radius + 1e-9
    if kernel == "gaussian" and radius:
        matrix = np.exp(-(distances**2) / (2 * radius**2))
    actual = parts.apply_neighbourhood(sheet, kernel, radius, np.eye(sheet.units, dtype="f4"))
    np.testing.assert_allclose(actual, matrix, atol=1e-6)


@pytest.mark.parametrize(("shape", "wrap"), [((5, 5), False), ((6, 7), False), ((6, 5), True)])
def test_a_hexagonal_box_of_radius_one_covers_seven_units(shape, wrap):
    sheet = jo.Sheet(shape, "hexagonal", wrap)
    covered = parts.apply_neighbourhood(sheet, "box", 1, np.ones(sheet.units, "f4")).reshape(shape)
    assert ((covered if wrap else covered[1:-1, 1:-1]) == 7).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (((5, 4), "hexagonal", True), "even number of rows"),
        (((0, 4),), "is 0"),
        (((2.5, 4),), "whole number"),
        (((10**6, 10**6),), "number of units"),
        (((4, 4), "rectangular", (True,) * 3), "one for each axis"),
    ],
)
def test_invalid_sheets_are_rejected(arguments, message):
    with pytest.raises(jo.InputError, match=message):
        jo.Sheet(*arguments)
