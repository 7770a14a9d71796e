"""Categories, feature weights, custom distances, new rows, and the errors that name a column."""

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import jaxorg as jo
from jaxorg.som import MissingValuesWarning, OutlierWarning, UnknownCategoryWarning

RNG = np.random.default_rng(0)
ROWS = RNG.normal(size=(200, 3))
TABLE = pd.DataFrame(
    {
        "size": 10 * ROWS[:, 0],
        "colour": RNG.choice(["red", "green", "blue"], 200, p=[0.6, 0.3, 0.1]),
        "member": RNG.choice(["yes", "No"], 200),
    }
)


def make_som(**settings):
    return jo.SOM(**{"shape": (4, 4), "epochs": 10, "random_state": 0} | settings)


@pytest.mark.slow
@pytest.mark.parametrize("scaling", [None, "standard"])
def test_categories_equal_their_encoding_by_hand(scaling, tmp_path):
    indicators = pd.get_dummies(TABLE["colour"], dtype=float)
    encoded = np.c_[TABLE["size"], indicators, TABLE["member"] == "yes"]
    scale = np.array([1, *[2**0.5] * 3, 1])
    if scaling:
        scale = encoded.std(0)
        scale[1:4] = np.sqrt(indicators.var(ddof=0).sum())
    som = make_som(scaling=scaling).fit(TABLE)
    assert som.categories_ == {"colour": ["blue", "green", "red"], "member": ["No", "yes"]}
    expected = cdist(encoded / scale, som.weights_.reshape(16, 5) / scale)
    np.testing.assert_allclose(som.transform(TABLE), expected, atol=1e-4)
    som.save(tmp_path / "map.nc")
    respelled = TABLE.assign(member=TABLE["member"] == "yes").astype({"colour": "category"})
    units = jo.load(tmp_path / "map.nc").predict(respelled.iloc[:, ::-1])
    np.testing.assert_array_equal(units, expected.argmin(1))


@pytest.mark.slow
def test_missing_and_unknown_categories_are_masked_and_imputed():
    som = make_som().fit(TABLE.assign(colour=np.where(TABLE["size"] > 0, "red", "blue")))
    new = pd.DataFrame({"size": [15, -15, 15], "colour": [None, None, "pink"], "member": "yes"})
    with pytest.warns(UnknownCategoryWarning, match="'pink' in column 'colour'"):
        units, filled = som.predict(new), som.impute(new)
    assert units[2] == units[0]
    assert filled["colour"].tolist() == ["red", "blue", "pink"]


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (["1.5"] * 199 + ["n/a"], "'n/a' in column 'colour' is not a plain number"),
        (["12 kg", "13 kg"] * 100, "'12 kg' in column 'colour'"),
        ([f"id{i}" for i in range(200)], "200 different values in column 'colour'"),
        ([np.inf] * 200, "infinite value in row 0, column 'colour'"),
        ([np.nan] * 200, "no value in column 'colour'"),
        ([0, 1e300, *[0] * 198], "too large .* in column 'colour'"),
    ],
)
def test_errors_name_the_column(column, message):
    with pytest.raises(jo.InputError, match=message):
        make_som().fit(TABLE.assign(colour=column))


def test_errors_in_new_rows_and_settings_name_the_column():
    som = jo.SOM.from_weights(np.zeros((1, 2, 2)))
    for rows in ([[1, 2], [3, "x"]], pd.DataFrame([[1, 2], [3, "x"]])):
        with pytest.raises(jo.InputError, match="'x' in row 1, column 1"):
            som.predict(rows)
    for setting in ({"categorical": ["color"]}, {"feature_weights": {"color": 2}}):
        with pytest.raises(jo.InputError, match="Did you mean 'colour'"):
            make_som(**setting).fit(TABLE)


@pytest.mark.parametrize("method", ["batch", "online"])
def test_feature_weights_scale_columns_and_zero_only_averages_one(method, tmp_path):
    settings = {"method": method, "feature_weights": {1: 4, 2: 0}}
    rows = np.c_[ROWS[:, :2], 3 * ROWS[:, 0]]
    settings["init"] = rows[:16]
    make_som(**settings).fit(rows).save(tmp_path / "map.nc")
    som, scaled = jo.load(tmp_path / "map.nc"), rows * [1, 4, 0]
    expected = make_som(method=method, init=scaled[:16]).fit(scaled)
    np.testing.assert_allclose(som.weights_ * [1, 4, 0], expected.weights_, atol=1e-5)
    np.testing.assert_allclose(som.weights_[..., 2], 3 * som.weights_[..., 0], atol=1e-4)
    np.testing.assert_allclose(som.transform(rows), expected.transform(scaled), atol=1e-5)
    with pytest.raises(jo.InputError, match="feature weights"):
        som.save(tmp_path / "map.cod")
    with pytest.raises(jo.InputError, match="cannot change feature_weights"):
        som.set_params(feature_weights=None).partial_fit(rows)


@pytest.mark.slow
def test_a_custom_distance_trains_scores_and_must_be_given_to_load(tmp_path):
    options = {"power": 1}

    def compute_minkowski(prototype, row):
        return jnp.sum(abs(prototype - row) ** options["power"]) ** (1 / options["power"])

    som = make_som(metric=compute_minkowski).fit(ROWS)
    np.testing.assert_allclose(som.weights_, make_som(metric="manhattan").fit(ROWS).weights_, 1e-4)
    som.save(tmp_path / "map.nc")
    with pytest.raises(jo.InputError, match="custom .compute_minkowski.*metric=function"):
        jo.load(tmp_path / "map.nc")
    loaded = jo.load(tmp_path / "map.nc", functions={"metric": compute_minkowski})
    for options["power"] in (1, 3):  # a compiled search must not keep the earlier power
        expected = cdist(ROWS, som.weights_.reshape(16, 3), "minkowski", p=options["power"])
        np.testing.assert_allclose(loaded.place(ROWS)["distance"], expected.min(1), 1e-5)
    with pytest.raises(jo.InputError, match="other distances"):
        jo.SOM.load(tmp_path / "map.nc", metric=compute_minkowski)
    for metric, message in [(jnp.subtract, "a scalar"), (lambda w, x: float(w[0]), "JAX function")]:
        with pytest.raises(jo.InputError, match=message):
            make_som(metric=metric).fit(ROWS)


@pytest.mark.slow
def test_distances_are_comparable_with_and_without_missing_values():
    rng = np.random.default_rng(1)
    training, new = rng.normal(size=(2, 500, 10)) * np.linspace(1, 3, 10)
    som, incomplete = make_som().fit(training), np.where(rng.random(new.shape) < 0.4, np.nan, new)
    expected = som.quantization_error(new)
    assert som.quantization_error(incomplete) == pytest.approx(expected, rel=0.1)
    assert jo.SOM.from_weights(som.weights_).quantization_error(incomplete) < 0.8 * expected
    np.testing.assert_allclose(
        som.transform(incomplete).min(1), som.place(incomplete).distance, 1e-5
    )
    assert som.flag_outliers(new).mean() < 0.01
    assert som.flag_outliers(incomplete).mean() < 0.01
    with pytest.warns(OutlierWarning, match="far outside"):
        assert (som.flag_outliers(incomplete + 100) == ~np.isnan(incomplete).all(1)).all()
    with pytest.warns(MissingValuesWarning) as caught:
        threshold = make_som().fit(incomplete).outlier_distance_
    assert caught[0].filename == __file__
    assert threshold == pytest.approx(som.outlier_distance_, rel=0.15)


def test_a_diagonal_runner_up_is_an_error_with_4_neighbours():
    weights, rows = np.array([[[0], [9]], [[9], [1.0]]]), np.array([[0.1]])
    som = jo.SOM.from_weights(weights)
    assert [som.topographic_error(rows, neighbours) for neighbours in (4, 8)] == [1, 0]
    assert jo.measures.topographic_error(weights, rows, som.sheet_, neighbours=4) == 1
    with pytest.raises(jo.InputError, match="4 or 8"):
        som.topographic_error(rows, 5)


def test_composed_and_decomposed_accents_are_one_category():
    som = make_som().fit(TABLE.assign(colour=["\u00cele", "I\u0302le", "b", "c"] * 50))
    assert len(som.categories_["colour"]) == 3


@pytest.mark.parametrize("order", [1, -1])
def test_the_outlier_distance_of_a_stream_is_that_of_all_its_rows(order):
    rows = np.random.default_rng(0).normal(size=(800, 3))
    rows[:100] *= 10
    som = jo.SOM((5, 5))
    for chunk in np.split(rows[::order], 8):
        som.partial_fit(chunk)
    distances = som.transform(rows).min(axis=1)
    assert som.outlier_distance_ == pytest.approx(1.5 * np.quantile(distances, 0.99), rel=0.3)
    assert som.flag_outliers(rows).mean() <= 0.01
