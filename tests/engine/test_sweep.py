import itertools

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxorg as jo

SQUARE = jo.stimuli.Uniform(2)
MAP = jo.models.Kohonen(jo.Sheet((4, 4)), rate=jo.Exponential(0.5, 0.01), radius=jo.Linear(2, 0.5))


def compute_variance(model, state):
    return state.weights.var()


def test_each_entry_is_the_run_with_its_values_and_seed(x64):
    over = {"radius.start": [1, 2, 10], "kernel": ["box", "gaussian"], "stimulus.high": [1, 3]}
    table = jo.sweep(
        MAP,
        SQUARE,
        steps=60,
        seeds=25,
        over=over,
        measure={"spread": compute_variance},
        record={"rate": lambda model, _: model.rate},
        every=20,
    )
    assert table["spread"].dims == (*over, "seed")
    assert table["rate"].dims == (*over, "seed", "step")
    assert table["step"].to_numpy().tolist() == [20, 40, 60]
    for radius, kernel, high, seed in [(1, "box", 3, 0), (10, "gaussian", 1, 24), (2, "box", 1, 7)]:
        model = jo.replace(MAP, {"radius.start": radius, "kernel": kernel})
        single_run = jo.run(
            model, jo.stimuli.Uniform(2, 0, high), steps=60, key=jax.random.key(seed)
        )
        entry = table["spread"].loc[radius, kernel, high, seed]
        assert float(entry) == pytest.approx(float(compute_variance(model, single_run.state)))


def test_schedules_and_none_can_be_swept():
    over = {"rate": [0.1, jo.Linear(0.5, 0.2)], "temperature": [None, 0.1]}
    table = jo.sweep(MAP, SQUARE, steps=5, over=over, measure={"final": lambda m, _: m.rate})
    np.testing.assert_allclose(table["final"][..., 0], [[0.1, 0.1], [0.2, 0.2]], rtol=1e-6)


@pytest.mark.filterwarnings("ignore::jaxorg.DivergenceWarning")
def test_a_diverging_run_is_flagged_and_numpy_measures_skip_it():
    def compute_histogram(model, state):
        return np.histogram(np.asarray(state.weights), 3)[0]

    table = jo.sweep(
        jo.models.Oja(),
        jo.stimuli.Gaussian([4, 1]),
        steps=200,
        seeds=3,
        over={"rate": [9, 0.01, 5]},
        measure={"counts": compute_histogram},
    )
    assert (table["diverged_at"] > 0).all("seed").to_numpy().tolist() == [True, False, True]
    assert table["counts"].sel(rate=[9, 5]).isnull().all()
    assert (table["counts"].sel(rate=0.01).sum("counts_0") == 2).all()


def test_names_reach_through_averaged():
    model = jo.averaged(jo.models.Oja(), batch=4)
    table = jo.sweep(
        model, SQUARE, steps=1, over={"rate": [0, 1]}, measure={"r": lambda m, _: m.rate}
    )
    assert table["r"].to_numpy().ravel().tolist() == [0, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"over": {"radius.strat": [1]}}, "Did you mean 'radius.start'"),
        ({"over": {"radius.start": [1, -2, 3]}}, "is -2"),
        ({"over": {"rate": [0.1, np.nan]}}, "is nan"),
        ({"over": {"rate": []}}, "is empty"),
        ({"over": {"rate": 0.1}}, "list of values"),
        ({"over": {"stimulus.low": [0, 2]}}, "lies above"),
        ({"seeds": 0}, "seeds is 0"),
        ({"measure": compute_variance}, "must map names"),
        ({"measure": {"seed": compute_variance}}, "twice"),
        (
            {"record": {"w": compute_variance}, "measure": {"w.final": compute_variance}},
            "'w.final' is reserved",
        ),
        ({"group_size": 0}, "group_size is 0"),
    ],
)
def test_bad_requests_are_refused_before_any_work(options, message):
    with pytest.raises(jo.InputError, match=message):
        jo.sweep(MAP, SQUARE, steps=10**9, **options)


@settings(max_examples=6)
@given(st.integers(1, 9), st.sampled_from(["threefry2x32", "rbg"]))
def test_a_sweep_equals_its_runs_at_any_group_size(group_size, generator):
    model, rates = jo.models.Oja(), [0.01, 0.1]
    with jax.default_prng_impl(generator):
        table = jo.sweep(
            model, SQUARE, steps=9, seeds=4, over={"rate": rates}, group_size=group_size
        )
        for (index, rate), seed in itertools.product(enumerate(rates), range(4)):
            single_run = jo.run(
                jo.replace(model, {"rate": rate}), SQUARE, steps=9, key=jax.random.key(seed)
            )
            np.testing.assert_allclose(
                table["weights"][index, seed], single_run.state.weights, atol=1e-6
            )


def test_values_of_a_diverged_run_are_missing():
    measure = {
        "axis": lambda _, s: abs(s.weights).argmax(),
        "is_large": lambda _, s: s.weights[0] > 9,
    }
    record = {"is_positive": lambda _, state: state.weights[0] > 0}
    with pytest.warns(jo.DivergenceWarning, match="2 of 4 runs"):
        table = jo.sweep(
            jo.models.Oja(),
            jo.stimuli.Gaussian([1, 4]),
            steps=200,
            seeds=2,
            over={"rate": [0.01, 9]},
            measure=measure,
            record=record,
        )
    assert (table["axis"].mean(), table["is_large"].count()) == (1, 2)
    has_diverged = (table["diverged_at"] >= 0) & (table["step"] >= table["diverged_at"])
    assert (table["is_positive"].isnull() == has_diverged).all()


def test_a_numpy_measure_has_a_column_even_if_every_run_diverges():
    measure = {"total": lambda _, state: np.asarray(state.weights).sum()}
    with pytest.warns(jo.DivergenceWarning):
        table = jo.sweep(jo.models.Oja(5), jo.stimuli.Gaussian([2, 1]), steps=200, measure=measure)
    assert table["total"].isnull().all()
