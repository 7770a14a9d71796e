"""Sparse matrices, memory-mapped arrays and streams of chunks give the map of the whole table."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs

import jaxorg as jo
from jaxorg.som import inputs, training_config
from jaxorg.som.rows import SparseRows

pytestmark = pytest.mark.slow
ROWS, GROUPS = make_blobs(1600, 6, centers=8, random_state=0)


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(inputs, "MAX_LOADED_SIZE", 0)
    monkeypatch.setattr(training_config, "MAX_START_ROWS", 500)


@pytest.mark.filterwarnings("ignore::jaxorg.som.MissingValuesWarning")
@pytest.mark.parametrize(("init", "missing_fraction"), [("sample", 0), ("principal", 0.1)])
def test_streaming_equals_training_in_memory(tmp_path, small_limits, init, missing_fraction):
    rows = np.where(np.random.default_rng(0).random(ROWS.shape) < missing_fraction, np.nan, ROWS)
    np.save(tmp_path / "rows.npy", rows)
    pd.DataFrame(rows).add_prefix("x").to_parquet(tmp_path / "rows.parquet")
    som = jo.SOM((4, 4), epochs=5, init=init, scaling="standard", random_state=0)
    outputs = []
    for X in (rows, np.load(tmp_path / "rows.npy", mmap_mode="r"), tmp_path / "rows.parquet"):
        som.fit(X, GROUPS)
        outputs.append([som.weights_, som.hits_, som.unit_targets_, som.learning_curve_])
        outputs[-1] += [som.place(X), som.quantization_error(X, relative=True)]
    for streamed in outputs[1:]:
        for actual, expected in zip(streamed, outputs[0], strict=True):
            np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-5)


def test_a_copy_on_write_array_keeps_its_changes(tmp_path, small_limits):
    np.save(tmp_path / "rows.npy", ROWS)
    rows = np.load(tmp_path / "rows.npy", mmap_mode="c")
    rows += 100
    assert jo.SOM.from_weights([[[0] * 6, [100] * 6]]).predict(rows).all()
    np.testing.assert_array_equal(rows, ROWS + 100)


def test_streaming_shows_a_progress_bar_on_a_terminal(tmp_path, small_limits, capsys, monkeypatch):
    np.save(tmp_path / "rows.npy", ROWS)
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    jo.SOM((4, 4), epochs=5, init=ROWS[:16]).fit(np.load(tmp_path / "rows.npy", mmap_mode="r"))
    assert "Epoch 5/5" in capsys.readouterr().err


@pytest.mark.parametrize(("metric", "scaling"), [("euclidean", "standard"), ("cosine", None)])
def test_a_sparse_matrix_gives_the_dense_map_without_being_dense(
    small_limits, monkeypatch, metric, scaling
):
    rng = np.random.default_rng(0)
    rows = ROWS * (rng.random(ROWS.shape) < 0.5)
    rows[:, 0] += 0.5 * ~rows.any(1)  # a row of zeros has no angle
    som = jo.SOM((4, 4), epochs=5, init=ROWS[:16], metric=metric, scaling=scaling)
    names = "predict transform quantization_error topographic_error".split()  # noqa: SIM905
    weights, outputs, dense_counts = rng.random(len(rows)), [], []
    read = SparseRows.read
    monkeypatch.setattr(
        SparseRows, "read", lambda *a: dense_counts.append(len(chunk := read(*a))) or chunk
    )
    monkeypatch.setattr("jaxorg.som.residuals.MAX_DEVIATION_SIZE", 600)
    for X in (rows, sparse.csc_matrix(rows)):
        som.fit(X, sample_weight=weights)
        outputs.append([som.weights_, som.hits_, *(getattr(som, name)(X) for name in names)])
    for actual, expected in zip(*outputs, strict=True):
        np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-4)
    assert sum(dense_counts) < len(rows) / 4


def test_sparse_winners_are_exact_where_products_cancel(small_limits):
    rng = np.random.default_rng(0)
    weights, rows = (rng.normal(size=(n, 6)).astype("f4") for n in (16, 1600))
    weights[::2, 0] += 30_000
    rows[::2, 0] += 30_000
    units = jo.SOM.from_weights(weights.reshape(4, 4, 6)).predict(sparse.csr_array(rows))
    np.testing.assert_array_equal(units, cdist(rows, weights).argmin(1))


@pytest.mark.parametrize("order", [np.arange(1600), np.argsort(GROUPS)], ids=["random", "sorted"])
def test_one_pass_over_eight_chunks_is_as_good_as_fit(order):
    som, chunks = jo.SOM((8, 8)), np.split(order, 8)
    for chunk in chunks:
        som.partial_fit(ROWS[chunk], GROUPS[chunk])
    whole = jo.SOM((8, 8)).fit(ROWS, GROUPS)
    assert som.quantization_error(ROWS) < 1.1 * whole.quantization_error(ROWS)
    assert np.mean(som.classify(ROWS) == GROUPS) > 0.95
    assert som.hits_.sum() == pytest.approx(1600)
    for chunk in [*chunks[:3], chunks[2][::-1]]:
        assert som.partial_fit(ROWS[chunk]).hits_.sum() == pytest.approx(1600)
    assert np.mean(som.classify(ROWS) == GROUPS) > 0.95
