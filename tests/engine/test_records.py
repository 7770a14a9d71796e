"""What measures receive, when they are taken, and when a run stops."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import jaxorg as jo

ROWS = np.random.default_rng(0).normal(size=(50, 16)).astype(np.float32)
STRIDED_MAP = jo.models.Kohonen(jo.Sheet((3, 3)), rate=jo.Exponential(0.5, 0.1), radius=1)


class Decay(jo.Model):
    """x ← (1 − rate)·x from 1, so that every value has a closed form."""

    rate: jo.Param = jo.param(0.1, low=-1e30, high=1)
    takes_input = False

    def init(self, key, stimulus):
        return jnp.ones(())

    def step(self, state, x, key):
        return (1 - self.rate) * state


def get_state(model, state):
    return state


def is_small(model, state):
    return state < 0.01


def count_steps_to_stop(rate, every):
    return every * np.ceil(np.log(0.01) / np.log(1 - np.asarray(rate)) / every)


def test_measures_receive_the_stimulus_and_samples_in_the_frame_of_the_data():
    rows = ROWS[:, :2] + 1000
    model, stimulus = STRIDED_MAP, jo.stimuli.Dataset(rows, shuffle=False)
    record = {
        "sample": lambda model, state, sample: sample,
        "next": lambda model, state, *, next_sample: next_sample,
        "first": lambda model, state, stimulus: stimulus.rows[0],
    }
    records = jo.run(model, stimulus, steps=12, key=0, record=record, every=3).records
    np.testing.assert_array_equal(records["sample"], rows[2:12:3])
    np.testing.assert_array_equal(records["next"], rows[3:13:3])
    np.testing.assert_array_equal(records["first"][-1], rows[0])

    measure = {
        "traced": lambda model, state, stimulus: stimulus.rows[0],
        "numpy": lambda model, state, stimulus: (
            np.array(stimulus.rows[0]) + np.sum(state.weights) * 0
        ),
        "default": lambda model, state, stimulus=7.0: stimulus,
    }
    table = jo.sweep(model, stimulus, steps=1, measure=measure)
    np.testing.assert_array_equal(table["traced"], rows[:1])
    np.testing.assert_array_equal(table["numpy"], rows[:1])
    assert table["default"].item() == 7


def test_a_measure_receives_its_own_members_stimulus():
    measure = {
        "traced": lambda model, state, stimulus: stimulus.high,
        "numpy": lambda model, state, stimulus: float(stimulus.high),
    }
    stimulus = jo.stimuli.Uniform(2, high=jo.Linear(1, 2))
    over = {"stimulus.high.end": [3, 5]}
    table = jo.sweep(STRIDED_MAP, stimulus, steps=1, horizon=2, over=over, measure=measure)
    assert table["traced"][:, 0].values.tolist() == table["numpy"][:, 0].values.tolist() == [2, 3]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"record": {"a": lambda model, state, data: state}}, "stimulus or sample"),
        ({"record": {"a": lambda state: state}}, r"must take \(model, state\)"),
        ({"record_at": [1]}, "needs the measures"),
        ({"record": {"a": get_state}, "record_at": [11]}, "between 0 and steps=10"),
        ({"record": {"a": get_state}, "record_at": [0.25, 1]}, "fraction"),
        ({"record": {"a": get_state}, "record_at": [1], "every": 2}, "one of them"),
        ({"record": {"a": lambda m, s, sample: s}, "record_at": [0]}, "cannot hold 0"),
        ({"stop_when": get_state}, "one boolean"),
        ({"stop_when": lambda model, state: bool(state < 1)}, "jax.numpy"),
        ({"stop_when": is_small, "every": 11}, "Nothing would be checked"),
    ],
)
def test_invalid_observations_are_refused(options, message):
    with pytest.raises(jo.InputError, match=message):
        jo.run(Decay(), steps=10, key=0, **options)


def test_records_at_given_steps_and_their_gradient_match_the_closed_form(profile):
    def record_decay(rate):
        options = {"record": {"x": get_state}, "record_at": [0, *np.geomspace(1, 300, 9)]}
        return jo.run(Decay(rate), steps=310, key=0, **options)

    result = record_decay(0.01)
    steps = np.asarray(result.recorded_steps)
    assert steps.tolist() == [0, 1, 2, 4, 8, 17, 35, 72, 147, 300]
    np.testing.assert_allclose(result.records["x"], 0.99**steps, rtol=1e-4)
    np.testing.assert_allclose(result.state, 0.99**310, rtol=1e-4)
    slope = jax.grad(lambda rate: record_decay(rate).records["x"].sum())(0.01)
    np.testing.assert_allclose(slope, -np.sum(steps * 0.99 ** (steps - 1.0)), rtol=1e-4)


@pytest.mark.slow
def test_records_at_given_steps_do_not_change_a_strided_run(tmp_path):
    stimulus, record = jo.stimuli.Dataset(ROWS), {"w": lambda model, state: state.weights}
    options = {"steps": 101, "key": 0, "record": record}
    dense = jo.run(STRIDED_MAP, stimulus, **options)
    record_at = np.array([1, 5, 16, 17, 50, 99])
    for checkpoint in (None, tmp_path / "c.nc"):
        sparse = jo.run(
            STRIDED_MAP, stimulus, record_at=record_at, checkpoint=checkpoint, **options
        )
        np.testing.assert_array_equal(sparse.state.weights, dense.state.weights)
        np.testing.assert_allclose(
            sparse.records["w"], dense.records["w"][record_at - 1], atol=1e-6
        )
    table = jo.sweep(STRIDED_MAP, stimulus, steps=101, record=record, record_at=record_at)
    np.testing.assert_allclose(table["w"].sel(seed=0, step=50), dense.records["w"][49], atol=1e-5)


@pytest.mark.parametrize("is_checkpointed", [False, True])
def test_a_run_stops_at_the_first_check_that_holds(is_checkpointed, tmp_path):
    options = {"record": {"x": get_state}, "every": 5, "stop_when": is_small}
    checkpoint = tmp_path / "c.nc" if is_checkpointed else None
    result = jo.run(Decay(), steps=10_003, key=0, checkpoint=checkpoint, **options)
    assert result.stopped_at == result.step == count_steps_to_stop(0.1, 5) == 45
    assert result.recorded_steps.tolist() == list(range(5, 46, 5))
    np.testing.assert_allclose(result.records["x"], 0.9**result.recorded_steps, rtol=1e-5)
    assert result.state == result.records["x"][-1]
    assert "stopped" in repr(result)
    unfinished = jo.run(Decay(), steps=23, key=0, **options)
    assert (unfinished.stopped_at, unfinished.step) == (-1, 23)


def test_a_stopping_condition_can_compare_with_the_previous_check():
    def has_converged(model, state, previous_state):
        return previous_state - state < 1e-3

    steps = np.arange(10, 200, 10)
    expected = steps[0.9 ** (steps - 10) - 0.9**steps < 1e-3][0]
    assert jo.run(Decay(), steps=200, key=0, every=10, stop_when=has_converged).step == expected


@pytest.mark.parametrize("steps", [203, pytest.param(10**9, marks=pytest.mark.slow)])
def test_each_member_of_a_sweep_stops_on_its_own(steps):
    rates, options = [0.5, 0.1, 0.05], {"stop_when": is_small, "every": 5, "keep_state": True}
    record = {"x": get_state} if steps == 203 else None
    with pytest.warns(jo.DivergenceWarning, match="1 of 4"):
        table = jo.sweep(
            Decay(), steps=steps, over={"rate": [*rates, -1e10]}, record=record, **options
        )
    table, expected = table.isel(seed=0), count_steps_to_stop(rates, 5)
    assert table["stopped_at"].values.tolist() == [*expected, -1]
    assert table["diverged_at"].values.tolist() == [-1, -1, -1, 4]
    np.testing.assert_allclose(table["state"][:3], (1 - np.array(rates)) ** expected, rtol=1e-5)
    if record:
        assert table["x"].count("step").values.tolist() == [*expected // 5, 0]


def test_a_stopped_member_keeps_its_gradient_although_it_would_diverge_later():
    def get_final_state(rate):
        options = {"stop_when": lambda model, state: state > 100, "record": {"x": get_state}}
        result = jo.run(Decay(rate), steps=100, key=0, **options)
        return result.state, result

    slopes, results = jax.vmap(jax.grad(get_final_state, has_aux=True))(jnp.array([-9.0, -0.01]))
    assert results.stopped_at.tolist() == [3, -1] and not results.diverged.any()
    np.testing.assert_allclose(slopes, [-3 * 10**2, -100 * 1.01**99], rtol=1e-4)
    assert (results.records["x"][0, -1], results.recorded_steps[0, -1]) == (1000, 3)


def test_diverged_members_can_be_left_out_of_a_gradient():
    def compute_loss(shared, exclude_diverged):
        def run_member(factor):
            return jo.run(
                Decay(shared * factor), steps=20, key=0, exclude_diverged=exclude_diverged
            )

        results = jax.vmap(run_member)(jnp.array([1, -1e10, 2]))
        return jnp.sum(results.state**2, where=~results.diverged)

    expected = -40 * 0.9**39 - 80 * 0.8**39
    np.testing.assert_allclose(jax.grad(compute_loss)(0.1, True), expected, rtol=1e-4)
    assert np.isnan(jax.grad(compute_loss)(0.1, False))
    plain = jo.run(Decay(-1e10), steps=20, key=0, exclude_diverged=True)
    assert (plain.diverged_at, plain.state) == (4, 1)


def test_an_inverse_time_schedule_is_a_hyperbola():
    values = [jo.resolve(jo.InverseTime(1, 0.1), progress) for progress in (0.0, 0.5, 1.0)]
    np.testing.assert_allclose(values, [1, 1 / 5.5, 0.1], rtol=1e-6)


def test_an_optax_schedule_counts_steps_and_resumes(tmp_path):
    schedule = optax.cosine_decay_schedule(0.2, 30)
    expected = np.prod(1 - 0.1 * (1 + np.cos(np.pi * np.arange(20) / 30)))
    half = jo.run(Decay(schedule), steps=10, key=0)
    np.testing.assert_allclose(jo.run(half.model, steps=10, resume=half).state, expected, rtol=1e-5)
    table = jo.sweep(Decay(), steps=20, over={"rate": {"cosine": schedule, "zero": lambda t: 0.0}})
    np.testing.assert_allclose(table["state"][:, 0], [expected, 1], rtol=1e-5)

    jo.save(tmp_path / "half.nc", half)
    loaded = jo.load(tmp_path / "half.nc")
    with pytest.raises(jo.InputError, match="functions={'schedules.rate.function'"):
        jo.run(loaded.model, steps=10, resume=loaded)
    whole = jo.run(Decay(schedule), steps=10, resume=loaded)
    np.testing.assert_allclose(whole.state, expected, rtol=1e-5)


def test_a_function_of_the_step_is_checked_before_the_run():
    with pytest.raises(jo.InputError, match="rate is 1.5 at step 3"):
        jo.run(Decay(lambda step: step / 2), steps=10, key=0)
    with pytest.raises(jo.InputError, match="jnp.where"):
        Decay(lambda step: 0.1 if step < 5 else 0.2)
    with pytest.raises(jo.InputError, match="is a class"):
        Decay(jo.Exponential)


@pytest.mark.parametrize("features", [2, 16])
def test_another_step_count_needs_no_compilation(features, compilations):
    stimulus, record = jo.stimuli.Dataset(ROWS[:, :features]), {"w": lambda m, s: s.weights.sum()}
    for options in ({}, {"record": record, "every": 50}):
        jo.run(STRIDED_MAP, stimulus, steps=100, key=0, **options)
        compilations.clear()
        assert jo.run(STRIDED_MAP, stimulus, steps=1250, key=0, **options).step == 1250
        assert not compilations


def test_a_results_repr_is_short():
    result = jo.run(Decay(), steps=1200, key=0, record={"x": get_state}, every=100)
    assert repr(result).splitlines() == [
        "Result of Decay: step 1,200, not diverged",
        "  state: f32[]",
        "  records: x f32[12]",
    ]
    results = jax.vmap(lambda rate: jo.run(Decay(rate), steps=9, key=0))(jnp.array([0, -1e10]))
    assert "2 runs at step 9, 1 diverged" in repr(results)
