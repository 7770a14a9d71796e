"""A loaded map behaves as the saved one, and tables are read as their owners mean them."""

import tracemalloc
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_iris
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import jaxorg as jo
from jaxorg.som import MissingValuesWarning

FIXTURES = Path(__file__).parents[1] / "fixtures"
IRIS, SPECIES = load_iris(return_X_y=True)


def call_every_method(som, rows):
    names = "predict place transform score quantization_error topographic_error trustworthiness"
    outputs = [getattr(som, name)(rows) for name in f"{names} impute classify regress hits".split()]
    outputs += [som.u_matrix(), som.clusters(), som.clusters(3), list(som.describe().values())]
    outputs += [som.partial_fit(rows).weights_, som.partial_fit(rows[::2]).weights_, som.hits_]
    return [np.asarray(output) for output in outputs]


@pytest.mark.slow
@settings(max_examples=6)
@given(
    st.sampled_from(["batch", "online"]),
    st.sampled_from([None, "standard"]),
    st.sampled_from([None, IRIS[:12]]),
    st.booleans(),
)
def test_a_loaded_map_equals_the_saved_one(tmp_path, method, scaling, init, is_streamed):
    table = pd.DataFrame(IRIS, columns=[3, 1, 4, 2])
    som = jo.SOM((3, 4), method=method, epochs=4, scaling=scaling, init=init, random_state=1)
    som.partial_fit(table[::2], SPECIES[::2])
    if is_streamed:
        som.partial_fit(table[1::2], SPECIES[1::2])
    som.save(tmp_path / "map.nc")
    rows = table[[1, 2, 3, 4]][1::2]
    loaded_outputs = call_every_method(jo.load(tmp_path / "map.nc"), rows)
    for loaded, expected in zip(loaded_outputs, call_every_method(som, rows), strict=True):
        np.testing.assert_array_equal(loaded, expected)


def test_a_saved_map_holds_no_row_even_if_a_unit_has_only_copies_of_one(tmp_path):
    rows = np.random.default_rng(0).normal(size=(12, 3)).repeat(np.arange(1, 13), 0)
    jo.SOM((6, 6)).fit(rows).save(tmp_path / "map.nc")
    with h5py.File(tmp_path / "map.nc") as file:
        centroids, weights = file["centroids"][:], file["weights"][:].reshape(36, 3)
    is_row = abs(centroids[:, None] - rows).max(2).min(1) < 1e-5
    np.testing.assert_array_equal(centroids[is_row], weights[is_row])


def test_settings_changed_after_fit_are_not_saved(tmp_path):
    som = jo.SOM((4, 4)).fit(IRIS).set_params(lattice="hexagonal", metric="cosine")
    som.save(tmp_path / "map.nc")
    loaded = jo.SOM.load(tmp_path / "map.nc")
    assert (loaded.lattice, loaded.metric) == ("rectangular", "euclidean")
    assert som.describe() == loaded.describe()
    with pytest.raises(jo.InputError, match="metric is 'cosine'"):
        som.partial_fit(IRIS)


def test_masked_entries_are_missing():
    masked = np.ma.masked_equal(np.where(np.eye(150, 4), -9999, IRIS), -9999)
    with pytest.warns(MissingValuesWarning, match="4 missing"):
        assert jo.SOM((3, 3)).fit(masked).weights_.min() > 0
    with pytest.raises(jo.InputError, match="NaN in row 0"):
        jo.stimuli.Dataset(masked)


def test_dates_are_refused():
    table = pd.DataFrame({"day": pd.to_datetime(["2020-01-01", None, "2021-01-01"])})
    for rows in (table, table.assign(value=[1, 2, 3]), table.to_numpy()):
        with pytest.raises(jo.InputError, match="dates"):
            jo.SOM().fit(rows)


def test_integer_column_names_are_matched_or_refused():
    table = pd.DataFrame(IRIS)
    som = jo.SOM((3, 3)).fit(table)
    np.testing.assert_array_equal(som.predict(table[[2, 0, 3, 1]]), som.predict(IRIS))
    with pytest.raises(jo.InputError, match=r"fitted on \[0, 1, 2, 3\]"):
        som.predict(table.set_axis([1, 2, 3, 4], axis=1))


def test_a_pipeline_scores_with_metadata_routing():
    with sklearn.config_context(enable_metadata_routing=True):
        assert -1 < make_pipeline(StandardScaler(), jo.SOM((4, 4))).fit(IRIS).score(IRIS) < 0


@pytest.mark.slow
def test_clustering_a_large_map_needs_linear_memory():
    weights = (
        np.random.default_rng(0).normal(size=(80, 80, 2)) + 20 * (np.arange(80) // 40)[:, None]
    )
    som = jo.SOM.from_weights(weights)
    som.hits_ = np.ones((80, 80))
    tracemalloc.start()
    clusters, peak = som.clusters(2), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6400**2  # all pairwise distances would take four times as much
    assert len(np.unique(clusters[:, :40])) == len(np.unique(clusters[:, 40:])) == clusters.max()


@pytest.mark.parametrize(("scaling", "outlier"), [("standard", 1e10), ("range", -1e10)])
def test_an_extreme_outlier_does_not_merge_the_other_rows(scaling, outlier):
    rows = np.random.default_rng(0).normal(size=(300, 3))
    rows[0] = outlier
    som = jo.SOM((4, 4), radius=(2, 0.1), scaling=scaling).fit(rows)
    errors = np.linalg.norm(som.weights_.reshape(16, 3)[som.predict(rows[1:])] - rows[1:], axis=1)
    assert errors.mean() < 1  # the mean distance to the centre is 1.6


def test_format_3_opens_with_its_categories_weights_and_classes():
    classifier = jo.load(FIXTURES / "format-3-som.nc")
    rows = load_iris(as_frame=True).data.iloc[[0, 60, 120]]
    rows = rows.assign(size=["small", None, "large"], wide=[True, False, True])
    som, assigned = classifier.som_, classifier.som_.place(rows)
    assert assigned["unit"].tolist() == [8, 1, 11]
    np.testing.assert_allclose(assigned["distance"], [0.266493, 1.566354, 1.003356], atol=1e-5)
    np.testing.assert_allclose(classifier.predict_proba(rows)[1], [0.0088, 0.87, 0.1211], atol=1e-4)
    assert som.clusters().ravel()[assigned["unit"]].tolist() == [1, 0, 2]
    assert (som.outlier_distance_, len(som.learning_curve_)) == (pytest.approx(3.527589), 30)


@pytest.mark.slow
@pytest.mark.parametrize("version", [1, 2])
def test_earlier_formats_project_by_their_weights_and_recognise_their_rows(version):
    som, table = jo.load(FIXTURES / f"format-{version}-som.nc"), load_iris(as_frame=True).data
    rows = table.mask(np.eye(150, 4, dtype=bool))
    differences = (rows.to_numpy()[:, None] - som.weights_.reshape(12, 4)) / IRIS.std(0)
    expected = np.sqrt(np.nansum(differences**2, -1))
    np.testing.assert_array_equal(som.predict(rows), expected.argmin(1))
    np.testing.assert_allclose(som.place(rows)["distance"], expected.min(1), atol=1e-5)
    assert som.partial_fit(table).hits_.sum() == 150
