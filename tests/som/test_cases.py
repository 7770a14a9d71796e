"""Faults that users met in other SOM libraries."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import jaxorg as jo
from jaxorg import SOM
from jaxorg.som import MissingValuesWarning, assignment

ROWS = np.random.default_rng(0).normal(size=(200, 3))
both_methods = pytest.mark.parametrize("method", ["batch", "online"])


def make_som(method="batch", **settings):
    return SOM(**{"shape": (4, 4), "method": method, "epochs": 10, "random_state": 0} | settings)


@both_methods
def test_one_nan_is_masked_and_announced(method):
    rows = ROWS.copy()
    rows[7, 1] = np.nan
    with pytest.warns(MissingValuesWarning, match="1 missing"):
        som = make_som(method).fit(rows)
    assert som.quantization_error(rows) == pytest.approx(
        make_som(method).fit(ROWS).quantization_error(ROWS), rel=0.05
    )
    flat = som.weights_.reshape(16, 3)
    assert som.predict(rows)[7] == cdist(rows[7:8, ::2], flat[:, ::2]).argmin()
    assert som.impute(rows)[7].tolist() == [rows[7, 0], flat[som.predict(rows)[7], 1], rows[7, 2]]
    with pytest.raises(jo.InputError, match="row 7"):
        jo.stimuli.Dataset(rows)


def test_unusable_rows_are_named():
    with pytest.raises(ValueError, match="infinite value in row 1, column 0"):
        make_som().fit([[0, 1], [np.inf, 2]])
    with pytest.raises(ValueError, match="0 sample"):
        make_som().fit(np.zeros((0, 3)))
    with pytest.raises(ValueError, match="2 features, but SOM is expecting 3"):
        make_som().fit(ROWS).predict(ROWS[:, :2])


@pytest.mark.parametrize("model", [jo.models.Kohonen, jo.models.BatchKohonen])
def test_masking_complete_data_changes_nothing(model, x64):
    plain, masked = (
        jo.run(model(jo.Sheet((3, 3))), kind(ROWS), steps=20, key=0).state.weights
        for kind in (jo.stimuli.Dataset, jo.stimuli.Incomplete)
    )
    np.testing.assert_allclose(masked, plain, atol=1e-12)


def test_columns_are_matched_or_refused_by_name():
    frame = pd.DataFrame(ROWS, columns=["a", "b", "c"])
    som = make_som().fit(frame)
    np.testing.assert_array_equal(som.predict(frame[["c", "a", "b"]]), som.predict(frame))
    with pytest.raises(ValueError, match="- z"):
        som.predict(frame.rename(columns={"c": "z"}))


def test_pixels_give_the_map_of_their_float_copy():
    pixels = np.random.default_rng(0).integers(256, size=(200, 3), dtype=np.uint8)
    first, second = make_som().fit(pixels), make_som().fit(pixels.astype(float))
    np.testing.assert_array_equal(first.weights_, second.weights_)
    assert first.quantization_error(pixels) == second.quantization_error(pixels.astype(float))


@both_methods
@pytest.mark.parametrize(
    ("offset", "size", "kind"),
    [(1e3, 1, "f4"), (1e4, 1, "f4"), (1.7e9, 1, "f8"), (0, 1e25, "f8"), (0, 1e-25, "f8")],
)
def test_offsets_and_magnitudes_leave_the_errors_alone(method, offset, size, kind):
    moved = (size * ROWS + offset).astype(kind)
    som, centred = make_som(method).fit(moved), make_som(method).fit(ROWS)
    assert som.quantization_error(moved) / size == pytest.approx(
        centred.quantization_error(ROWS), rel=0.01
    )
    assert som.topographic_error(moved) == pytest.approx(centred.topographic_error(ROWS), abs=0.02)


@pytest.mark.parametrize("scaling", ["standard", "range"])
def test_a_constant_column_is_kept(scaling):
    som = make_som(scaling=scaling).fit(np.c_[ROWS, np.full(200, 0.1)])
    assert np.isfinite(som.weights_).all()
    np.testing.assert_allclose(som.weights_[..., 3], 0.1)


@both_methods
def test_sorted_groups_are_both_on_the_map_after_one_epoch(method):
    weights = (
        make_som(method, epochs=1).fit(np.repeat([0.0, 10], 500)[:, None] + np.zeros(2)).weights_
    )
    assert weights.min() < 0.5 < 9.5 < weights.max()


@both_methods
@pytest.mark.parametrize("shape", [(3, 3), (1, 1), (1, 4), (2, 2)])
def test_tiny_maps_and_tables(method, shape):
    som = make_som(method, shape=shape, epochs=1).fit(ROWS[:5])
    assert np.isfinite(som.weights_).all()
    assert set(som.predict(ROWS)) <= set(range(np.prod(shape)))
    assert 0 <= som.topographic_error(ROWS) <= 1


@pytest.mark.parametrize("features", [3, 150])
def test_the_principal_start_spans_the_top_two_axes(features):
    rows = 1000 + np.c_[ROWS * [1, 100, 10], np.zeros((200, features - 3))]
    start = make_som(shape=(4, 6), epochs=0).fit(rows).weights_.reshape(24, -1)
    np.testing.assert_allclose(start.mean(0), rows.mean(0), atol=1e-2)
    np.testing.assert_allclose(start.std(0)[1:3], rows.std(0)[1:3], rtol=0.01)
    assert start.std(0)[0] < 0.3
    assert np.isfinite(make_som(epochs=0).fit(rows[:, [1, 1, 1]]).weights_).all()


def test_u_matrices():
    sheet = jo.Sheet((5, 4), "hexagonal")
    hexagonal = SOM.from_weights(sheet.positions.reshape(5, 4, 2), lattice="hexagonal")
    np.testing.assert_allclose(hexagonal.u_matrix(full=True), 1, atol=1e-6)
    ramp = SOM.from_weights(np.indices((6, 4))[0][..., None], topology="torus").u_matrix()
    assert ramp[[0, -1]].min() > 2 * ramp[1:-1].max()
    flat = SOM.from_weights(np.ones((6, 4, 2))).u_matrix(full=True)
    np.testing.assert_array_equal(flat, np.zeros((11, 7)))


def test_a_diagonal_runner_up_is_a_neighbour():
    assert SOM.from_weights([[[0], [9]], [[9], [1]]]).topographic_error([[0.1]]) == 0
    assert SOM.from_weights([[[0], [9], [1]]]).topographic_error([[0.1]]) == 1
    assert 0 <= make_som(shape=(11, 7), lattice="hexagonal").fit(ROWS).topographic_error(ROWS) < 0.3


@both_methods
@pytest.mark.parametrize(
    ("metric", "units", "sample"),
    [
        ("cosine", [[10, 0], [1, 1]], [1, 0]),
        ("chebyshev", [[3, 3], [0, 4]], [0, 0]),
        ("manhattan", [[0, 3], [2, 2]], [0, 0]),
    ],
)
def test_the_metric_decides_in_training_prediction_and_scoring(method, metric, units, sample):
    som = SOM.from_weights([units], metric=metric)
    expected = cdist([sample], units, metric.replace("manhattan", "cityblock"))
    assert som.predict([sample]) == [0]
    np.testing.assert_allclose(som.transform([sample]), expected, atol=1e-6)
    assert som.quantization_error([sample]) == pytest.approx(expected.min(), abs=1e-6)
    trained = make_som(method, shape=(1, 2), metric=metric, init=[units], radius=0, epochs=1).fit(
        [sample]
    )
    assert (trained.weights_[0] != units).any(1).tolist() == [True, False]


def test_the_quantisation_error_is_a_distance():
    som = SOM.from_weights([[[0, 0]]])
    assert som.quantization_error([[3, 4]]) == 5
    assert som.quantization_error([[3, 4], [9, 12]], relative=True) == pytest.approx(2)


def test_the_winner_indexes_the_weights():
    som = make_som(shape=(3, 7), scaling=None).fit(ROWS)
    row, column = np.divmod(som.predict(ROWS), 7)
    distances = np.linalg.norm(som.weights_[row, column] - ROWS, axis=1)
    np.testing.assert_allclose(distances, cdist(ROWS, som.weights_.reshape(21, 3)).min(1))


def test_a_given_start_is_left_unchanged():
    start = np.ones((4, 4, 3))
    make_som(init=start).fit(ROWS)
    assert (start == 1).all()


@both_methods
@pytest.mark.parametrize("features", [3, 20])
def test_the_same_seed_and_resuming_give_identical_weights(method, features, tmp_path):
    rows = np.random.default_rng(1).normal(size=(203, features))
    whole = make_som(method, init="sample").fit(rows).weights_
    np.testing.assert_array_equal(make_som(method, init="sample").fit(rows).weights_, whole)
    make_som(method, init="sample").partial_fit(rows, epochs=5).save(tmp_path / "half.nc")
    np.testing.assert_array_equal(
        SOM.load(tmp_path / "half.nc").partial_fit(rows, epochs=5).weights_, whole
    )


@pytest.mark.parametrize("setting", [{"rate": 0.1}, {"shuffle": False}])
def test_no_setting_is_silently_dead(setting):
    with pytest.raises(ValueError, match=f"no use for {next(iter(setting))}"):
        make_som(**setting).fit(ROWS)


def test_each_schedule_is_set_on_its_own():
    described = make_som("online", radius=1.5, rate=(0.4, 0.02)).fit(ROWS).describe()
    assert (described["radius"], described["rate"]) == ("1.5", "0.4 to 0.02")


@pytest.mark.slow
def test_a_saved_map_works_in_a_new_process_without_the_data(tmp_path):
    som = make_som(scaling="standard").fit(
        ROWS * [1, 10, 100], np.where(ROWS[:, 0] > 0, "hi", "lo")
    )
    jo.save(tmp_path / "map.nc", som)
    ask = "print(som.predict([[1, -9, 50], [-1, 0, 0]]), som.classify([[1, 0, 0], [-1, 0, 0]]))"
    program = f"import sys, jaxorg; som = jaxorg.load(sys.argv[1]); {ask}"
    answer = subprocess.run(
        [sys.executable, "-c", program, tmp_path / "map.nc"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert answer.stdout.strip() == f"{som.predict([[1, -9, 50], [-1, 0, 0]])} ['hi' 'lo']"


@pytest.mark.slow
def test_scoring_never_holds_a_table_of_rows_by_units():
    rng = np.random.default_rng(0)
    som, rows = SOM.from_weights(rng.random((100, 100, 2))), rng.random((40_000, 2))
    tracemalloc.start()
    error, peak = som.quantization_error(rows), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    search = assignment._assign_rows.analyse_memory(
        np.zeros((10_000, 2)), np.zeros((10**6, 2)), "euclidean", 2, False, None
    )
    assert error == pytest.approx(0.005, rel=0.1)  # half the mean spacing
    assert max(peak, search.temp_size_in_bytes) < 1e8


@both_methods
@pytest.mark.parametrize("seed", [0, 1])
def test_the_defaults_order_a_square_without_dead_regions(method, seed):
    rows = np.random.default_rng(seed).random((4000, 2))
    som = SOM((20, 20), method=method, random_state=seed).fit(rows)
    assert som.topographic_error(rows) < 0.05
    assert np.mean(som.hits_ == 0) < 0.02
    assert jo.measures.is_fold_free(som.weights_)
