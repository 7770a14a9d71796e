"""Sweeps over samples, stimuli and states, and sweeps that continue earlier ones."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import jaxorg as jo

CELL, GAUSSIAN = jo.models.Oja(jo.Exponential(0.05, 0.01)), jo.stimuli.Gaussian([2.0, 1.0])
OTHER = jo.stimuli.Gaussian([0.5, 2.0])
RATES = {"rate.start": [0.02, 0.05]}


def run_weights(changes, seed=0, stimulus=GAUSSIAN, **options):
    result = jo.run(jo.replace(CELL, changes), stimulus, key=seed, **{"steps": 20} | options)
    return result.state.weights


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=2e-6)


@pytest.fixture(scope="module")
def half(tmp_path_factory):
    """The first half of a sweep, after a round trip through a file."""
    path = tmp_path_factory.mktemp("sweep") / "half.nc"
    jo.save(path, jo.sweep(CELL, GAUSSIAN, steps=20, horizon=40, seeds=[3, 5], over=RATES))
    return jo.load(path)


def test_each_row_of_a_data_frame_is_one_sample():
    samples = pd.DataFrame({"rate.start": [0.02, 0.05, 0.03], "rate.end": [0.01, 0.001, 0.02]})
    table = jo.sweep(CELL, GAUSSIAN, steps=20, seeds=2, over=samples.set_axis([7, 8, 9]))
    assert table["weights"].dims == ("sample", "seed", "weights_0")
    assert table["rate.end"].dims == ("sample",)
    assert_close(table["weights"].sel(sample=8, seed=1), run_weights(dict(samples.iloc[1]), 1))


@pytest.mark.slow
def test_samples_may_hold_structural_values_and_seeds():
    samples = pd.DataFrame(
        {"kernel": ["box", "gaussian", "box"], "radius": [1, 2, 3], "seed": [4, 4, 9]}
    )
    model, square = jo.models.Kohonen(jo.Sheet(5)), jo.stimuli.Uniform(2)
    table = jo.sweep(model, square, steps=20, over=samples)
    assert table["diverged_at"].dims == ("sample",)
    for index, (kernel, radius, seed) in samples.iterrows():
        changed = jo.replace(model, {"kernel": kernel, "radius": radius})
        assert_close(
            table["weights"][index], jo.run(changed, square, steps=20, key=seed).state.weights
        )


def test_data_arrays_that_share_a_dimension_are_paired():
    labels = {"condition": ["a", "b", "c"]}
    variances = [[1.0, 2.0], [2.0, 1.0], [3.0, 3.0]]
    over = {
        "rate.start": xr.DataArray([0.02, 0.05, 0.03], labels),
        "stimulus.variances": xr.DataArray(variances, dims=["condition", "axis"]),
        "rate.end": [0.01, 0.02],
    }
    table = jo.sweep(CELL, GAUSSIAN, steps=20, over=over)
    assert table["diverged_at"].dims == ("condition", "rate.end", "seed")
    expected = run_weights({"rate.start": 0.03, "rate.end": 0.02}, 0, jo.stimuli.Gaussian([3, 3]))
    assert_close(table["weights"].sel({"condition": "c", "rate.end": 0.02, "seed": 0}), expected)


def test_paired_values_are_checked_as_pairs():
    def sweep_boxes(lows, highs):
        samples = pd.DataFrame({"stimulus.low": lows, "stimulus.high": highs})
        return jo.sweep(CELL, jo.stimuli.Uniform(2), steps=0, seeds=2, over=samples)

    assert sweep_boxes([0, 2, 4], [1, 3, 5]).sizes["sample"] == 3
    with pytest.raises(jo.InputError, match="low"):
        sweep_boxes([0, 3, 4], [1, 2, 5])


@pytest.mark.parametrize(
    ("over", "message"),
    [
        (pd.DataFrame({"rat": [0.1]}), "no parameter 'rat'"),
        (pd.DataFrame({"rate": [0.1, np.nan]}), "is nan"),
        (pd.DataFrame({"rate": []}), "at least one row"),
        ({"rate.start": xr.DataArray([1, 2]), "rate.end": xr.DataArray([1])}, "are paired"),
        (
            {
                "rate.start": xr.DataArray([1], {"s": [0]}),
                "rate.end": xr.DataArray([1], {"s": [1]}),
            },
            "labels differ",
        ),
        ({"stimulus": {"rows": np.ones((3, 2))}}, "Dataset"),
        ({"state": [np.ones(2), np.ones(3)]}, "differ"),
    ],
)
def test_invalid_axes_are_refused(over, message):
    with pytest.raises(jo.InputError, match=message):
        jo.sweep(CELL, GAUSSIAN, steps=1, over=over)


def test_named_stimuli_form_an_axis_that_resumes(tmp_path):
    over = {"stimulus": {"first": GAUSSIAN, "second": OTHER}}
    jo.save(tmp_path / "t.nc", jo.sweep(CELL, steps=20, horizon=40, over=over))
    table = jo.load(tmp_path / "t.nc")
    own = jo.sweep(CELL, steps=20, resume=table)["weights"].sel(stimulus="second", seed=0)
    assert_close(own, run_weights({}, 0, OTHER, steps=40))
    swapped = jo.sweep(CELL, GAUSSIAN, steps=20, resume=table)
    first = jo.run(CELL, OTHER, steps=20, horizon=40, key=0)
    expected = jo.run(CELL, GAUSSIAN, steps=20, resume=first).state.weights
    assert_close(swapped["weights"].sel(stimulus="second", seed=0), expected)


def test_initial_states_form_an_axis():
    states = {"x": np.array([1.0, 0.0]), "y": np.array([0.0, 1.0])}
    table = jo.sweep(CELL, GAUSSIAN, steps=20, over={"state": states})
    assert_close(table["weights"].sel(state="y", seed=0), run_weights({}, state=[0.0, 1.0]))


def test_a_resumed_sweep_equals_the_uninterrupted_one(half):
    record = {"w": lambda model, state: state.weights}
    options = {"record": record, "every": 10, "keep_state": True}
    whole = jo.sweep(CELL, GAUSSIAN, steps=40, seeds=[3, 5], over=RATES, **options)
    resumed = jo.sweep(CELL, GAUSSIAN, steps=20, resume=half.transpose(), **options)
    xr.testing.assert_allclose(resumed, whole.sel(step=[30, 40]), atol=2e-6)
    repeated = jo.sweep(CELL, GAUSSIAN, steps=20, resume=half, seeds=[3, 5], over=RATES, **options)
    xr.testing.assert_equal(repeated, resumed)


def test_a_resumed_sweep_takes_another_stimulus_and_further_axes(half):
    over = {"rate.end": [0.01, 0.002, 0.003]}
    table = jo.sweep(CELL, OTHER, steps=20, resume=half, over=over, new_phase=True)
    assert table["diverged_at"].dims == ("rate.start", "rate.end", "seed")
    first = jo.run(jo.replace(CELL, {"rate.start": 0.02}), GAUSSIAN, steps=20, horizon=40, key=5)
    expected = run_weights(
        {"rate.start": 0.02, "rate.end": 0.003}, None, OTHER, resume=first, new_phase=True
    )
    assert_close(table["weights"][0, 2, 1], expected)


def test_one_member_continues_in_run_and_in_sweep(half):
    member, expected = (
        half.sel({"rate.start": 0.02, "seed": 5}),
        run_weights({"rate.start": 0.02}, 5, steps=40),
    )
    assert_close(jo.run(CELL, GAUSSIAN, steps=20, resume=member).state.weights, expected)
    assert_close(jo.sweep(CELL, GAUSSIAN, steps=20, resume=member)["weights"], expected)
    assert_close(run_weights({}, steps=0, state=member), member["weights"])
    with pytest.raises(jo.InputError, match="several along"):
        jo.run(CELL, GAUSSIAN, steps=1, resume=half)


def test_a_member_is_the_initial_state_of_a_sweep(half):
    member = half.isel({"rate.start": 1, "seed": 0})
    table = jo.sweep(CELL, GAUSSIAN, steps=0, state=member)
    assert_close(table["weights"].sel(seed=0), member["weights"])


def test_a_selection_without_its_swept_value_is_refused(half):
    member = half.isel({"rate.start": 1}, drop=True).isel(seed=0)
    for function in (jo.run, jo.sweep):
        with pytest.raises(jo.InputError, match="drop=True"):
            function(CELL, GAUSSIAN, steps=20, resume=member)
    renamed = half.rename({"rate.start": "earlier_rate.start"}).isel(seed=0)
    first = jo.run(jo.replace(CELL, {"rate.start": 0.02}), GAUSSIAN, steps=20, horizon=40, key=3)
    resumed = jo.sweep(CELL, GAUSSIAN, steps=20, resume=renamed)
    assert_close(resumed["weights"][0], run_weights({}, None, resume=first))


def test_concatenated_tables_keep_their_own_clocks(half):
    shorter = jo.sweep(CELL, GAUSSIAN, steps=10, horizon=40, seeds=[7], over=RATES)
    resumed = jo.sweep(CELL, GAUSSIAN, steps=20, resume=xr.concat([half, shorter], "seed"))
    expected = jo.sweep(CELL, GAUSSIAN, steps=20, resume=shorter)
    xr.testing.assert_allclose(resumed.sel(seed=[7]), expected, atol=2e-6)
    other_horizon = jo.sweep(CELL, GAUSSIAN, steps=10, seeds=[7], over=RATES)
    with pytest.raises(jo.InputError, match=r"horizons \[10, 40\]"):
        jo.sweep(CELL, GAUSSIAN, steps=20, resume=xr.concat([half, other_horizon], "seed"))


def test_an_ambiguous_or_impossible_continuation_is_refused(half):
    changed = jo.replace(CELL, {"rate.start": 0.3})
    with pytest.raises(jo.InputError, match="has its own 'rate.start'"):
        jo.sweep(changed, GAUSSIAN, steps=20, resume=half)
    renamed = jo.sweep(changed, GAUSSIAN, steps=20, resume=half.rename({"rate.start": "earlier"}))
    start = half.isel({"rate.start": 0, "seed": 0}).drop_vars("rate.start")
    assert_close(
        renamed["weights"][0, 0], jo.run(changed, GAUSSIAN, steps=20, resume=start).state.weights
    )
    with pytest.raises(jo.InputError, match="other values"):
        jo.sweep(CELL, GAUSSIAN, steps=1, resume=half, over={"rate.start": [0.1]})
    with pytest.raises(jo.InputError, match="other seeds"):
        jo.sweep(CELL, GAUSSIAN, steps=1, resume=half, seeds=2)
    with pytest.raises(jo.InputError, match="lacks seed"):
        jo.sweep(CELL, GAUSSIAN, steps=1, resume=half.mean("seed", keep_attrs=True))
    measured = jo.sweep(CELL, GAUSSIAN, steps=0, measure={"weights": lambda m, s: 2 * s.weights})
    with pytest.raises(jo.InputError, match="keep_state=True"):
        jo.sweep(CELL, GAUSSIAN, steps=1, resume=measured)


@pytest.mark.slow
def test_structural_values_offsets_and_divergences_survive_a_file(tmp_path):
    rows = jo.stimuli.Dataset(np.random.default_rng(0).normal(size=(30, 2)) + 1e6)
    model = jo.models.Kohonen(jo.Sheet(4))
    over = {"rate": [jo.Linear(0.3, 0.1), 0.2], "sheet": [jo.Sheet(4), jo.Sheet(4, wrap=True)]}
    jo.save(tmp_path / "t.nc", jo.sweep(model, rows, steps=20, horizon=40, over=over))
    resumed = jo.sweep(model, rows, steps=20, resume=jo.load(tmp_path / "t.nc"))
    xr.testing.assert_allclose(
        resumed, jo.sweep(model, rows, steps=40, over=over), rtol=0, atol=1e-5
    )

    with pytest.warns(jo.DivergenceWarning):
        first = jo.sweep(jo.models.Oja(), GAUSSIAN, steps=20, over={"rate": [0.01, 1e4]})
        second = jo.sweep(jo.models.Oja(), GAUSSIAN, steps=20, resume=first)
    xr.testing.assert_equal(second["diverged_at"], first["diverged_at"])
    assert second["weights"].isnull().all("weights_0")[:, 0].values.tolist() == [False, True]


@pytest.mark.slow
def test_members_that_stopped_at_different_steps_continue_from_their_own():
    def is_aligned(model, state):
        return abs(state.weights[0]) > 0.9

    first = jo.sweep(CELL, GAUSSIAN, steps=200, seeds=4, stop_when=is_aligned)
    assert len(np.unique(first["final_step"])) > 1
    second = jo.sweep(CELL, GAUSSIAN, steps=20, resume=first)
    for seed in range(4):
        steps = int(first["final_step"][seed]) + 20
        assert second["final_step"][seed] == steps
        assert_close(second["weights"][seed], run_weights({}, seed, steps=steps, horizon=200))
