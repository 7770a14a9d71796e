"""Clusters are found where the density has valleys, and nowhere else."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine
from sklearn.metrics import adjusted_rand_score

import jaxorg as jo

pytestmark = pytest.mark.slow


def compute_agreement(som, rows, truth, number=None):
    return adjusted_rand_score(truth, som.clusters(number).ravel()[som.predict(rows)])


def draw_three_groups(rng):
    """Two bars and a blob of different densities, separated by narrow gaps."""
    bars = rng.random((200, 2)) * [4, 1], rng.random((100, 2)) * [1, 3.5] + [0, 1.7]
    return np.vstack([*bars, rng.normal([2.8, 2.7], 0.3, (100, 2))]), np.repeat([0, 0, 1, 2], 100)


@pytest.mark.parametrize("scaling", [None, "standard", "range"])
def test_narrow_gaps_give_clusters_and_noise_none(scaling):
    rng = np.random.default_rng(0)
    rows, truth = draw_three_groups(rng)
    som = jo.SOM(scaling=scaling).fit(rows)
    assert compute_agreement(som, rows, truth) > 0.95
    assert compute_agreement(som, rows, truth, 3) > 0.95  # k-means alone would cut the bars
    line = rng.random((400, 1)) * [1, 2]
    for noise in (rng.random((400, 2)), rng.normal(size=(400, 2)), line):
        assert not jo.SOM(scaling=scaling).fit(noise).clusters().any()


@pytest.mark.parametrize("lattice", ["rectangular", "hexagonal"])
def test_the_reported_table_has_three_groups(shared_data, lattice):
    table = pd.read_csv(shared_data.parent / "failing-tables" / "three_groups.csv")
    for scaling in (None, "standard", "range"):
        som = jo.SOM(lattice=lattice, scaling=scaling).fit(table[["x", "y"]])
        assert som.clusters().max() == 2
        assert compute_agreement(som, table[["x", "y"]], table["group"]) > 0.95


def test_a_small_map_separates_distant_groups_in_many_dimensions():
    rng = np.random.default_rng(0)
    truth = rng.integers(5, size=1000)
    rows = rng.normal(size=(1000, 20)) + 4 * rng.normal(size=(5, 20))[truth]
    assert compute_agreement(jo.SOM((5, 5), scaling="standard").fit(rows), rows, truth) > 0.99


def test_three_clusters_of_wine_are_its_cultivars():
    rows, cultivars = load_wine(return_X_y=True)
    som = jo.SOM(lattice="hexagonal", scaling="standard", n_clusters=3).fit(rows)
    assert compute_agreement(som, rows, cultivars) > 0.75


def test_the_minimum_size_decides_whether_a_small_group_is_a_cluster():
    rows = np.random.default_rng(0).normal(size=(400, 2)) + 30 * (np.arange(400) < 20)[:, None]
    for size, expected in [(None, 2), (20, 2), (21, 1), (0.04, 2), (0.06, 1)]:
        assert jo.SOM(min_cluster_size=size).fit(rows).clusters().max() + 1 == expected
    assert jo.SOM(n_clusters=2).fit(rows).profile_clusters()["rows"].tolist() == [380, 20]
    assert (
        jo.SOM(n_clusters=2, min_cluster_size=50).fit(rows).profile_clusters()["rows"].min() >= 50
    )
    with pytest.raises(jo.InputError, match="No 2 clusters of at least 300 rows"):
        jo.SOM(n_clusters=2, min_cluster_size=300).fit(rows)


def test_the_scale_of_sample_weights_changes_no_cluster():
    rows, truth = draw_three_groups(np.random.default_rng(0))
    for weight in (1 / 400, 1000):
        som = jo.SOM().fit(rows, sample_weight=np.full(400, weight))
        assert compute_agreement(som, rows, truth) > 0.95
