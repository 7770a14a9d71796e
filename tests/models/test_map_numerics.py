"""Feature maps in float32, on data for which the naive formulas lose precision."""

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import jaxorg as jo
from jaxorg.backend import get_profile
from jaxorg.parts import find_nearest_units
from jaxorg.parts.metrics import mask_missing_values

search_units = jax.jit(find_nearest_units, static_argnames="number")


def make_rows(kind, row_count, feature_count, seed=0):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(row_count, feature_count))
    if kind == "far groups":
        rows[::2, 0] += 1e4
    elif kind == "outlier":
        rows[0, 0] = 99_999
    elif kind == "heavy tails":
        rows = np.exp(4 * rows)
    return rows.astype(np.float32)


def assert_are_nearest(units, weights, rows):
    """Distances are compared, because two units can tie within the rounding of a difference."""
    differences = rows[:, None].astype(float) - weights
    distances = np.nansum(differences**2, -1)
    expected = np.sort(distances, 1)[:, : units.shape[1]]
    np.testing.assert_allclose(
        np.take_along_axis(distances, np.asarray(units), 1), expected, rtol=3e-6
    )


@pytest.mark.usefixtures("profile")
@settings(max_examples=12)
@given(
    st.sampled_from(["normal", "far groups", "outlier", "heavy tails"]),
    st.sampled_from([3, 40]),
    st.integers(0, 999),
)
def test_the_search_finds_the_nearest_units(kind, feature_count, seed):
    rows = make_rows(kind, 1500, feature_count, seed)
    weights = np.vstack([rows[:60], rows[5:9]]) * np.float32(1.00001)  # with duplicates
    assert_are_nearest(search_units(weights, rows, number=2), weights, rows)
    assert_are_nearest(search_units(weights, rows), weights, rows)
    rows[::3, 1] = np.nan
    assert_are_nearest(search_units(weights, mask_missing_values(rows)), weights, rows)


@pytest.mark.usefixtures("profile")
def test_members_of_a_population_are_rechecked_independently():
    tables = np.stack([make_rows(kind, 300, 3) for kind in ("far groups", "normal")])
    units = jax.jit(jax.vmap(lambda rows: find_nearest_units(rows[:50] + 0.1, rows)))(tables)
    for member_units, rows in zip(units, tables, strict=True):
        assert_are_nearest(member_units, rows[:50] + np.float32(0.1), rows)


@pytest.mark.usefixtures("profile")
@pytest.mark.parametrize("kind", ["far groups", "outlier"])
def test_prediction_and_batch_training_use_the_nearest_unit(kind):
    rows = make_rows(kind, 2000, 3)
    initial_weights = rows[:64].reshape(8, 8, 3)
    winners = cdist(rows, rows[:64]).argmin(1)
    np.testing.assert_array_equal(jo.SOM.from_weights(initial_weights).predict(rows), winners)
    trained = jo.SOM(init=initial_weights, radius=0, epochs=1).fit(rows).weights_.reshape(64, 3)
    means = [rows[winners == unit].mean(0, float) for unit in range(64)]
    np.testing.assert_allclose(trained, means, rtol=1e-6, atol=1e-6)


class SteppedKohonen(jo.models.Kohonen):
    """A subclass has no fast path, so every winner comes from direct differences."""


@pytest.mark.usefixtures("profile")
@pytest.mark.parametrize("kind", ["far groups", "outlier"])
def test_blocked_online_training_uses_the_nearest_unit(kind):
    rows = make_rows(kind, 64, 16)
    options = {"steps": 64, "key": 0, "state": {"weights": rows[:25].reshape(5, 5, 16) + 1}}
    blocked, stepped = (
        jo.run(cls(jo.Sheet((5, 5)), rate=0.5, radius=0), jo.stimuli.Dataset(rows), **options)
        for cls in (jo.models.Kohonen, SteppedKohonen)
    )
    np.testing.assert_allclose(blocked.state.weights, stepped.state.weights, rtol=1e-6, atol=1e-5)


@pytest.mark.usefixtures("profile")
@pytest.mark.parametrize("row_count", [99_999, 1_999_998])
def test_a_batch_mean_is_accurate_at_any_row_count(row_count):
    rows = (np.arange(row_count) % 9 == 0).astype(np.float32)[:, None]
    som = jo.SOM((1, 1), epochs=1, init=[[[0.7]]]).fit(rows)
    assert som.weights_.item() == pytest.approx(1 / 9, rel=1e-6)
    assert som.hits_.item() == row_count


@pytest.mark.usefixtures("profile")
@pytest.mark.parametrize("temperature", [None, 1.0])
def test_an_averaged_rule_is_accurate_on_a_million_rows(temperature):
    rows = jo.stimuli.Dataset((np.arange(999_999) % 9 == 0).astype(np.float32)[:, None])
    rule = jo.models.Kohonen(jo.Sheet(1), rate=1, temperature=temperature)
    result = jo.run(
        jo.averaged(rule), rows, steps=1, key=0, state={"weights": [[0.0]] * np.ones(1)}
    )
    # A soft winner's sums are matrix products, whose worst error is set by the rows in a chunk.
    tolerance = 1e-5 if temperature is None else get_profile().max_sum_rows * 2**-25
    assert result.state.weights.item() == pytest.approx(1 / 9, rel=tolerance)


def test_batch_weights_stay_within_the_range_of_sparse_data():
    rng = np.random.default_rng(0)
    rows = rng.random((200_000, 3), np.float32) * (rng.random((200_000, 3)) < 0.2)
    weights = jo.SOM((6, 6)).fit(rows).weights_
    assert 0 <= weights.min() < weights.max() <= 1


@pytest.mark.parametrize(("offset", "scale"), [(1e9, 1), (0, 1e-19), (0, 1e19)])
def test_a_state_that_float32_cannot_represent_is_rejected(offset, scale):
    rows = offset + scale * make_rows("normal", 200, 3).astype(float)
    model = jo.models.Kohonen(jo.Sheet((3, 3)))
    for stimulus in (jo.stimuli.Dataset(rows), jo.stimuli.Uniform(3, offset, offset + scale)):
        with pytest.raises(jo.InputError, match="float32 cannot hold the state"):
            jo.run(model, stimulus, steps=1, key=0)
        with jax.enable_x64(True):
            assert (
                np.ptp(np.asarray(jo.run(model, stimulus, steps=1, key=0).state.weights))
                > scale / 10
            )


def test_rows_of_zero_weight_are_never_presented():
    rng = np.random.default_rng(0)
    weights = rng.random(10**6) * (rng.random(10**6) < 0.5)
    weights[[0, -1]] = 0
    stimulus = jo.stimuli.Dataset(np.zeros((10**6, 1)), shuffle=False, weights=weights)
    compute_row_indices = jax.jit(
        lambda s: jax.vmap(s.row_at, (None, 0))(jax.random.key(0), np.arange(10**6))
    )
    counts = np.bincount(compute_row_indices(stimulus), minlength=10**6)
    assert not counts[weights == 0].any()
    assert abs(counts - weights / weights.mean()).max() < 1.001


@pytest.mark.parametrize(
    ("every", "profile"), [(100, "cpu"), (7, "cpu"), (100, "accelerator")], indirect=["profile"]
)
def test_recording_leaves_a_wide_map_unchanged(every, profile):
    model = jo.models.Kohonen(
        jo.Sheet((6, 6)), rate=jo.Exponential(0.5, 0.01), radius=jo.Exponential(3, 1)
    )
    options = {"steps": 2100, "seeds": 4, "measure": {"final": lambda _, state: state.weights}}
    record = {"weights": lambda _, state: state.weights}
    unrecorded = jo.sweep(model, jo.stimuli.Uniform(50), **options)
    recorded = jo.sweep(model, jo.stimuli.Uniform(50), record=record, every=every, **options)
    np.testing.assert_array_equal(recorded["final"], unrecorded["final"])
    np.testing.assert_allclose(recorded["weights"].isel(step=-1), unrecorded["final"], atol=1e-6)
    early = jo.run(model, jo.stimuli.Uniform(50), steps=3 * every, horizon=2100, key=1)
    np.testing.assert_allclose(recorded["weights"][1, 2], early.state.weights, atol=1e-5)


@pytest.mark.parametrize("constant_columns", [2, 140])
def test_the_principal_start_is_differentiable_with_constant_columns(constant_columns, x64):
    varying = make_rows("heavy tails", 50, 3).astype(float) ** 0.1 * [3, 2, 1]
    rows = np.c_[varying, np.ones((50, constant_columns))]
    model = jo.models.BatchKohonen(jo.Sheet((3, 2)), temperature=1.0, start="principal")

    def compute_outcome(shear):
        sheared = rows + shear * np.outer(rows[:, 0], np.eye(rows.shape[1])[1])
        weights = jo.run(model, jo.stimuli.Dataset(sheared), steps=1, key=0).state.weights
        return (weights[0] ** 2).sum()

    expected = (compute_outcome(0.1 + 1e-6) - compute_outcome(0.1 - 1e-6)) / 2e-6
    assert jax.jit(jax.grad(compute_outcome))(0.1) == pytest.approx(float(expected), rel=1e-5)
