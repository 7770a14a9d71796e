import numpy as np
import pytest

import jaxorg as jo
from jaxorg.measures import find_collapse_point, measure_lattice_order
from jaxorg.measures.projections import find_strongest_targets

CELLS = jo.parts.Mosaic(1000).positions
ONE_TO_ONE = np.eye(len(CELLS))


@pytest.mark.parametrize("signs", [(1, 1), (-1, 1), (-1, -1)])
def test_a_linear_map_retains_the_whole_lattice(signs):
    order = measure_lattice_order(ONE_TO_ONE, CELLS, CELLS * signs * [1, 0.7])
    assert (order.node_fraction, order.edge_fraction, len(order.source_nodes)) == (1, 1, 100)
    np.testing.assert_array_equal(order.polarity, signs)


def test_a_fold_or_a_shuffle_removes_nodes():
    folded = np.stack([abs(CELLS[:, 0] - 0.5), CELLS[:, 1]], 1)
    shuffled = np.random.default_rng(0).permutation(CELLS)
    assert 0.3 < measure_lattice_order(ONE_TO_ONE, CELLS, folded).node_fraction < 0.65
    assert measure_lattice_order(ONE_TO_ONE, CELLS, shuffled).node_fraction < 0.25


def test_a_map_onto_one_cell_has_no_order():
    weights = np.zeros_like(ONE_TO_ONE)
    weights[:, 0] = 1
    assert measure_lattice_order(weights, CELLS, CELLS).edge_fraction < 0.02


def test_tied_targets_are_chosen_equally_often():
    counts = np.bincount(find_strongest_targets(np.tile([2, 1, 2, 0, 2], (3000, 1))))
    assert counts == pytest.approx([1000, 0, 1000, 0, 1000], rel=0.1)


def test_cells_without_connections_are_ignored():
    weights = ONE_TO_ONE * (np.arange(len(CELLS)) % 3 > 0)[:, None]
    assert measure_lattice_order(weights, CELLS, CELLS).edge_fraction == 1


@pytest.mark.parametrize(("merge_point", "expected"), [(0, 0.01), (0.6, 0.61), (2, np.inf)])
def test_the_collapse_point_is_the_first_single_bin(merge_point, expected):
    sources, targets = np.linspace(0, 1, 2000), np.linspace(-0.2, 1.6, 901)
    rng = np.random.default_rng(0)
    centres = sources + 0.3 * (np.arange(2000) % 2) * (sources < merge_point)
    synapses = np.searchsorted(targets, centres[:, None] + 0.03 * rng.normal(size=(2000, 20)))
    weights = np.zeros((2000, 901))
    np.put_along_axis(weights, synapses, 1, 1)
    assert find_collapse_point(weights, sources, targets) == pytest.approx(expected)


def test_a_few_stray_connections_are_not_a_second_map():
    targets = np.append(np.linspace(0, 0.01, 100), np.ones(10))
    for stray_count, expected in [(4, 0), (6, np.inf)]:
        weights = [np.arange(110) < 100 + stray_count]
        assert find_collapse_point(weights, [0], targets, bin_count=1) == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((ONE_TO_ONE[:5], CELLS, CELLS), r"must be \(m, n\), \(m, 2\)"),
        ((0 * ONE_TO_ONE, CELLS, CELLS), "at least one above 0"),
        ((np.nan * ONE_TO_ONE, CELLS, CELLS), "finite"),
        ((ONE_TO_ONE, CELLS, CELLS, 100, 5), "no triangle"),
    ],
)
def test_invalid_projections_are_rejected(arguments, message):
    with pytest.raises(jo.InputError, match=message):
        measure_lattice_order(*arguments)
