import numpy as np
import pytest

import jaxorg as jo

GRID = np.moveaxis(np.indices((4, 4)), 0, -1).astype(float)


def test_quantization_error_is_a_distance():
    assert jo.measures.quantization_error(np.zeros((1, 2)), [[3, 4]]) == 5
    assert jo.measures.quantization_error(np.full((1, 2), 1.7e9), [[1.7e9 + 3, 1.7e9 + 4]]) == 5


def test_a_regular_net_is_ordered_and_a_scrambled_one_is_not():
    rng = np.random.default_rng(0)
    rows = 3 * rng.random((500, 2))
    scrambled = rng.permutation(GRID.reshape(-1, 2)).reshape(4, 4, 2)
    assert jo.measures.topographic_error(GRID, rows, jo.Sheet((4, 4))) == 0
    assert jo.measures.topographic_error(scrambled, rows, jo.Sheet((4, 4))) > 0.3
    assert jo.measures.is_fold_free(GRID)
    assert not jo.measures.is_fold_free(GRID[[0, 2, 1, 3]])


def test_rows_of_the_wrong_width_are_rejected():
    with pytest.raises(jo.InputError, match="2 features"):
        jo.measures.find_winners(GRID, np.zeros((5, 3)))
