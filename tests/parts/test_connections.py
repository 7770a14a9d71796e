import jax
import numpy as np
import pytest

import jaxorg as jo
from jaxorg.parts import ConnectionFields


@pytest.mark.parametrize("wrap", [False, True, (True, False)])
@pytest.mark.parametrize("target", [(9, 10), (5, 21)])
def test_fields_equal_a_loop_over_cells(wrap, target):
    source = jo.Sheet((9, 10), wrap=wrap)
    fields = ConnectionFields(source, jo.Sheet(target), radius=2, channels=2)
    rng = np.random.default_rng(0)
    pre, post = rng.random((2, 9, 10)), rng.random(target)

    @jax.jit
    def compute_actual():
        weights = fields.random(jax.random.key(0), 2.0)
        products = fields.unfold(fields.hebbian(pre, post))
        return fields.unfold(weights), fields.transmit(weights, pre), products

    images, outputs, products = map(np.asarray, compute_actual())
    padded, disc = pre, np.hypot(*np.indices((5, 5)) - 2) <= 2.5
    for axis, is_periodic in enumerate(source.wrapped, 1):
        margins = [(2 * (axis == other),) * 2 for other in range(3)]
        padded = np.pad(padded, margins, "wrap" if is_periodic else "constant")
    for cell in np.ndindex(target):
        row, column = ((np.add(cell, 0.5) * source.shape) // target).astype(int)
        inputs = padded[:, row : row + 5, column : column + 5] * disc
        assert images[cell].sum() == pytest.approx(1, 1e-5)
        assert np.array_equal(images[cell] > 0, inputs > 0)
        assert outputs[cell] == pytest.approx(np.sum(images[cell] * inputs), 1e-5)
        np.testing.assert_allclose(products[cell], post[cell] * inputs, 1e-5)


@pytest.mark.parametrize("side", [48, 96])
def test_memory_is_in_proportion_to_the_connections(side):
    sheet = jo.Sheet((side, side))
    fields = ConnectionFields(sheet, sheet, radius=11)
    weights = jax.eval_shape(fields.random, jax.random.key(0))
    assert fields.size == 421
    assert weights.size < 1.7 * 421 * sheet.units


def test_a_field_may_not_overlap_itself():
    torus = jo.Sheet((8, 8), wrap=True)
    with pytest.raises(jo.InputError, match="overlaps"):
        ConnectionFields(torus, torus, radius=4)
