from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from minisom import MiniSom
from sklearn.datasets import load_iris, make_blobs
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import jaxorg as jo
from jaxorg import SOM
from jaxorg.io import esom, som_pak

RNG = np.random.default_rng(0)
IRIS, SPECIES = load_iris(return_X_y=True)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks():
    assert {result["status"] for result in check_estimator(SOM())} <= {"passed", "skipped"}


def test_it_feeds_a_pipeline():
    pipeline = make_pipeline(SOM((3, 3), scaling="standard"), LogisticRegression(max_iter=500))
    assert pipeline.fit(IRIS, SPECIES).score(IRIS, SPECIES) > 0.9


@pytest.mark.parametrize("method", ["online", "batch"])
def test_weights_equal_minisoms(method, x64):
    rows = RNG.random((90, 4))
    start = RNG.random((4, 5, 4))
    radius = jo.Linear(2, 1)
    rate = jo.Linear(0.5, 0.1)
    peer = MiniSom(4, 5, 4)
    peer._weights = start.copy()
    peer._sigma_decay_function = lambda _, step, steps: 2 - step / steps
    if method == "online":
        peer._learning_rate_decay_function = lambda _, step, steps: 0.5 - 0.4 * step / steps
        peer.train(rows, 3 * len(rows))
        som = SOM(method="online", epochs=3, init=start, radius=radius, rate=rate, shuffle=False)
    else:
        peer._learning_rate_decay_function = lambda *_: 1.0
        peer.train_batch_offline(rows, 3)
        som = SOM(epochs=3, init=start, radius=radius)
    np.testing.assert_allclose(som.fit(rows).weights_, peer.get_weights(), rtol=0, atol=1e-9)


def test_whole_weights_are_repeated_rows(x64):
    times = RNG.integers(0, 4, len(IRIS))
    weighted = SOM((4, 4), scaling="standard").fit(IRIS, SPECIES, times)
    repeated = SOM((4, 4), scaling="standard").fit(IRIS.repeat(times, 0), SPECIES.repeat(times))
    np.testing.assert_allclose(weighted.weights_, repeated.weights_, atol=1e-9)
    np.testing.assert_array_equal(weighted.unit_labels_, repeated.unit_labels_)


def test_online_training_shows_rows_in_proportion_to_their_weights():
    som = SOM((1, 1), method="online", epochs=2000, rate=(0.1, 0.001), random_state=0)
    assert som.fit([[0], [1], [99]], sample_weight=[1, 3, 0]).weights_.item() == pytest.approx(
        0.75, abs=0.02
    )


def test_a_stream_of_sorted_chunks_forgets_none():
    som = SOM((4, 4), epochs=6)
    for _ in range(3):
        for centre in (0, 10, 20):
            som.partial_fit(RNG.normal(centre, 0.3, (100, 2)))
    assert som.transform([[0, 0], [10, 10], [20, 20]]).min(1).max() < 1.5


def test_labels_and_targets_reach_units_that_had_none():
    labels = np.where(np.arange(150) % 5 == 0, SPECIES.astype(str), None)
    assert np.mean(SOM().fit(IRIS, labels).classify(IRIS) == SPECIES.astype(str)) > 0.85
    guesses = SOM().fit(IRIS[::2, :3], IRIS[::2, 3]).regress(IRIS[1::2, :3])
    assert np.corrcoef(guesses, IRIS[1::2, 3])[0, 1] > 0.9


def test_a_row_without_values_has_no_unit():
    som, rows = SOM((3, 3)).fit(IRIS, SPECIES), [[np.nan] * 4, IRIS[0]]
    assert som.predict(rows)[0] == -1
    assert som.classify(rows).tolist() == [None, 0]
    assert som.quantization_error(rows) == pytest.approx(som.quantization_error(rows[1:]))


def test_search_keeps_the_best_run_and_reports_all():
    som = SOM((4, 4), random_state=5).search(IRIS, seeds=3, over={"radius": [0.1, (2, 0.7)]})
    best = som.runs_[som.runs_["best"]].iloc[0]
    assert len(som.runs_) == 6
    assert (som.radius, som.random_state) == ((2, 0.7), best["seed"])
    assert som.quantization_error(IRIS) == pytest.approx(best["quantization_error"])
    assert som.topographic_error(IRIS) == pytest.approx(best["topographic_error"])


def test_trustworthiness_tells_order_from_disorder():
    som = SOM((8, 8)).fit(rows := RNG.random((500, 2)))
    scrambled = SOM.from_weights(RNG.permutation(som.weights_.reshape(64, 2)).reshape(8, 8, 2))
    assert som.trustworthiness(rows, 20) > 0.97 > 0.9 > scrambled.trustworthiness(rows, 20)


@pytest.mark.parametrize("seed", range(3))
def test_gaps_give_clusters_and_their_absence_none(seed):
    rng = np.random.default_rng(seed)
    rows, truth = make_blobs(600, centers=10 * np.eye(5), random_state=seed)
    som = SOM().fit(rows)
    assert adjusted_rand_score(truth, som.clusters().ravel()[som.predict(rows)]) > 0.99
    assert som.clusters(3).max() == 2
    for blob in (rng.normal(size=(600, 5)), rng.random((600, 2)), rng.exponential(size=(600, 2))):
        assert not SOM().fit(blob).clusters().any()


def test_the_clustering_benchmarks(shared_data):
    counts = {
        n: SOM().fit(esom.read_lrn(shared_data / "fcps" / f"{n}.lrn")).clusters().max() + 1
        for n in ("Hepta", "GolfBall", "Chainlink")
    }
    assert counts == {"Hepta": 7, "GolfBall": 1, "Chainlink": 2}


def test_som_paks_recipe_reaches_its_published_error(shared_data):
    rows, _ = som_pak.read_dat(shared_data / "som_pak" / "ex.dat")
    model = jo.models.Kohonen(
        jo.Sheet((8, 12), "hexagonal"),
        kernel="box",
        start="random",
        rate=jo.Linear(0.05, 0),
        radius=jo.Linear(10, 1),
    )
    ordered = jo.run(model, jo.stimuli.Dataset(rows), steps=1000, key=0)
    fine = jo.replace(model, {"rate.start": 0.02, "radius.start": 3})
    tuned = jo.run(fine, jo.stimuli.Dataset(rows), steps=10_000, resume=ordered, new_phase=True)
    assert SOM.from_weights(tuned.state.weights).quantization_error(rows) == pytest.approx(
        3.57, rel=0.04
    )


def test_som_paks_own_codebook_scores_as_it_should(shared_data):
    som = SOM.load(shared_data / "som_pak" / "animal2v.cod")
    (rows, names) = som_pak.read_dat(shared_data / "som_pak" / "animal.dat")
    assert (som.weights_.shape, som.lattice) == ((10, 12, 16), "hexagonal")
    assert som.quantization_error(rows) == pytest.approx(0.2949, abs=1e-4)
    assert np.mean(som.classify(rows) == names) > 0.8


@pytest.mark.parametrize("suffix", [".cod", ".wts"])
def test_other_programs_maps_come_back(suffix, tmp_path):
    som = SOM((3, 4)).fit(IRIS, SPECIES)
    som.save(tmp_path / f"map{suffix}")
    np.testing.assert_array_equal(SOM.load(tmp_path / f"map{suffix}").weights_, som.weights_)
    with pytest.raises(jo.InputError, match="no scaling"):
        SOM(scaling="range").fit(IRIS).save(tmp_path / f"map{suffix}")


def test_other_programs_tables_come_back(tmp_path):
    frame = pd.DataFrame({"a b": [0.1, np.nan], "c": [1 / 3, 2]})
    som_pak.write_dat(tmp_path / "t.dat", frame, ["big cat", None])
    esom.write_lrn(tmp_path / "t.lrn", frame)
    np.testing.assert_equal(
        som_pak.read_dat(tmp_path / "t.dat"), (frame.to_numpy(), np.array(["big cat", None]))
    )
    pd.testing.assert_frame_equal(esom.read_lrn(tmp_path / "t.lrn").reset_index(drop=True), frame)


def test_a_format_1_map_still_opens():
    som = SOM.load(Path(__file__).parents[1] / "fixtures" / "format-1-som.nc")
    frame = load_iris(as_frame=True).data
    assert (som.scaling, som.weights_.shape) == ("standard", (3, 4, 4))
    assert np.mean(som.classify(frame[frame.columns[::-1]]) == SPECIES) > 0.8


def test_the_order_of_columns_does_not_mirror_the_map():
    rows = load_iris().data
    units = [SOM((4, 5)).fit_predict(rows[:, order]) for order in ([0, 1, 2, 3], [3, 2, 1, 0])]
    np.testing.assert_array_equal(*units)
