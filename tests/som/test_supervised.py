import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

import jaxorg as jo

pytestmark = pytest.mark.slow
RNG = np.random.default_rng(0)
TRAINING, NEW = RNG.normal(size=(2, 500, 10))
ESTIMATORS = [jo.SOMClassifier, jo.SOMRegressor]


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks():
    for estimator in ESTIMATORS:
        results = check_estimator(estimator((10, 10)))  # one shape shares its compilations
        assert {result["status"] for result in results} <= {"passed", "skipped"}


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_target_layer_finds_the_one_relevant_feature(estimator, tmp_path):
    y, expected = (rows[:, 0] for rows in (TRAINING, NEW))
    if estimator is jo.SOMClassifier:
        y, expected = (np.where(values > 0, "high", "low") for values in (y, expected))
    plain, layered = (estimator((4, 4), target_weight=w).fit(TRAINING, y) for w in (0, 1))
    assert 1 - layered.score(NEW, expected) < 0.6 * (1 - plain.score(NEW, expected))
    np.testing.assert_array_equal(plain.som_.weights_, jo.SOM((4, 4)).fit(TRAINING).weights_)

    predictions = layered.predict(NEW)
    with pytest.raises(jo.InputError):
        layered.fit(NEW[:, :3], y[:7])
    jo.save(tmp_path / "map.nc", layered)
    loaded = jo.load(tmp_path / "map.nc")
    assert (type(loaded), loaded.get_params()) == (estimator, layered.get_params())
    np.testing.assert_array_equal(loaded.predict(NEW), predictions)
    np.testing.assert_array_equal(jo.SOM.load(tmp_path / "map.nc").weights_, layered.som_.weights_)


def test_probabilities_are_the_class_frequencies_of_a_region():
    rows = TRAINING + 20 * (np.arange(500) < 250)[:, None]
    y = np.where(np.arange(500) < 250, np.arange(500) % 5 > 0, np.arange(500) % 5 > 3)
    classifier = jo.SOMClassifier((4, 4)).fit(rows, y)
    probabilities = classifier.predict_proba(rows)[:, 1]
    np.testing.assert_allclose(probabilities.reshape(2, -1).mean(1), [0.8, 0.2], atol=0.01)
    np.testing.assert_allclose(classifier.predict_proba([[np.nan] * 10]), [[0.5, 0.5]], atol=0.01)
