import numpy as np
import pytest
from minisom import MiniSom
from sklearn.cluster import KMeans

import jaxorg as jo

RNG = np.random.default_rng(0)
RATE, RADIUS = jo.Linear(0.5, 0.05), jo.Linear(2, 0.7)
ONLINE = jo.models.Kohonen(jo.Sheet((4, 5)), rate=RATE, radius=RADIUS)
BATCH = jo.models.BatchKohonen(jo.Sheet((4, 5)), radius=RADIUS)


def train_weights(model, rows, steps, **options):
    return np.asarray(
        jo.run(model, jo.stimuli.Dataset(rows), steps=steps, key=0, **options).state.weights
    )


@pytest.mark.parametrize("features", [3, 40, 300])
def test_online_weights_equal_minisoms(features, x64):
    rows, initial_weights = RNG.random((1100, features)), RNG.random((4, 5, features))
    som = MiniSom(4, 5, features)
    som._weights = initial_weights.copy()
    som._learning_rate_decay_function = lambda _, step, steps: float(RATE.at(step / steps))
    som._sigma_decay_function = lambda _, step, steps: float(RADIUS.at(step / steps))
    som.train(rows, len(rows))
    ordered_stimulus = jo.stimuli.Dataset(rows, shuffle=False)
    actual = jo.run(
        ONLINE, ordered_stimulus, steps=len(rows), key=0, state={"weights": initial_weights}
    )
    np.testing.assert_allclose(actual.state.weights, som.get_weights(), atol=1e-9)


def test_batch_without_a_neighbourhood_is_k_means(x64):
    rows = RNG.normal(size=(300, 3))
    means = KMeans(6, init=rows[:6], n_init=1, max_iter=50, tol=0).fit(rows).cluster_centers_
    actual = train_weights(
        jo.models.BatchKohonen(jo.Sheet(6), radius=0), rows, 50, state={"weights": rows[:6]}
    )
    np.testing.assert_allclose(actual, means, atol=1e-9)


@pytest.mark.parametrize(("model", "steps"), [(ONLINE, 600), (BATCH, 10)])
@pytest.mark.parametrize("features", [3, 20])
def test_offset_and_integer_data_give_the_same_map(model, steps, features):
    rows = RNG.normal(size=(200, features))
    shifted = train_weights(model, rows + 1e4, steps) - 1e4
    np.testing.assert_allclose(shifted, train_weights(model, rows, steps), atol=2e-3)
    pixels = RNG.integers(256, size=(200, features))
    for dtype in (np.uint8, np.int64):
        np.testing.assert_array_equal(
            train_weights(model, pixels.astype(dtype), steps),
            train_weights(model, 1.0 * pixels, steps),
        )


def test_resuming_far_from_zero_loses_no_precision():
    rows = jo.stimuli.Dataset(1e6 + RNG.normal(size=(200, 3)))
    first_half = jo.run(ONLINE, rows, steps=300, horizon=600, key=0)
    resumed = jo.run(ONLINE, rows, steps=300, resume=first_half)
    uninterrupted = jo.run(ONLINE, rows, steps=600, key=0)
    np.testing.assert_array_equal(resumed.state.weights, uninterrupted.state.weights)


@pytest.mark.parametrize("model", [jo.models.Kohonen, jo.models.BatchKohonen])
def test_periodic_inputs_are_averaged_along_the_shorter_arc(model):
    weight = train_weights(model(jo.Sheet(1), period=360), [[350], [20]], 400).item()
    assert weight == pytest.approx(5, abs=3)


def test_soft_winner_equals_hard_winner_at_low_temperature(x64):
    rows, soft_model = RNG.random((50, 2)), jo.replace(ONLINE, {"temperature": 1e-12})
    np.testing.assert_allclose(
        train_weights(soft_model, rows, 200), train_weights(ONLINE, rows, 200), atol=1e-9
    )


def test_only_a_large_initial_radius_orders_the_map():
    model = jo.models.Kohonen(
        jo.Sheet((20, 20)), rate=jo.Exponential(0.5, 0.02), radius=jo.Exponential(10, 1)
    )
    table = jo.sweep(
        model,
        jo.stimuli.Uniform(2),
        steps=10_000,
        seeds=4,
        over={"radius.start": [1, 10]},
        measure={"ordered": lambda _, state: jo.measures.is_fold_free(state.weights)},
    )
    assert table["ordered"].mean("seed").to_numpy().tolist() == [0, 1]
