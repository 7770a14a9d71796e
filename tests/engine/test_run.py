import subprocess
import sys
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from jax.extend.core import jaxprs_in_params

import jaxorg as jo
from jaxorg.backend import split_into_chunks

SQUARE = jo.stimuli.Uniform(2)
MAP = jo.models.Kohonen(jo.Sheet((4, 4)), rate=jo.Exponential(0.5, 0.01), radius=jo.Linear(2, 0.5))
ROWS = np.random.default_rng(0).normal(size=(200, 3))


class Total(NamedTuple):
    value: jax.Array


class Accumulate(jo.Model):
    """Multiplies by `factor` and adds `term`."""

    term: jo.Param = jo.param(1.0)
    factor: jo.Param = jo.param(1.0)
    takes_input = False

    def init(self, key, stimulus):
        return Total(0.0)

    def step(self, state, x, key):
        return Total(self.factor * state.value + self.term)


def compute_variance(model, state):
    return state.weights.var()


@given(st.integers(0, 5000), st.integers(0, 300))
def test_divide_accounts_for_every_step(compute_total, max_length):
    parts, length, rest = split_into_chunks(compute_total, max_length)
    assert parts * length + rest == compute_total
    assert rest < length <= max(max_length, 1)


def test_schedule_spans_the_horizon_then_holds():
    record = {"term": lambda model, _: model.term}
    result = jo.run(Accumulate(jo.Linear(0, 4)), steps=6, horizon=4, key=0, record=record)
    assert result.state.value == 0 + 1 + 2 + 3 + 4 + 4
    np.testing.assert_allclose(result.records["term"], [1, 2, 3, 4, 4, 4])
    assert result.model.term == 4


def test_new_phase_restarts_schedules_and_plain_resuming_does_not():
    model = Accumulate(jo.Linear(0, 4))
    first = jo.run(model, steps=4, key=0)
    assert jo.run(model, steps=4, resume=first).state.value == 6 + 16
    again = jo.run(model, steps=4, resume=first, new_phase=True)
    assert (again.state.value, again.step) == (12, 8)


def test_random_streams_keep_counting_in_a_new_phase():
    model = jo.replace(MAP, {"rate": 0.1, "radius": 1})
    first = jo.run(model, SQUARE, steps=50, key=0)
    second = jo.run(model, SQUARE, steps=50, resume=first, new_phase=True)
    whole = jo.run(model, SQUARE, steps=100, key=0)
    np.testing.assert_allclose(second.state.weights, whole.state.weights, atol=1e-6)


def test_resuming_takes_a_lesion_and_another_stimulus():
    first = jo.run(MAP, SQUARE, steps=50, key=0)
    lesioned = jo.replace(first.state, {"weights": first.state.weights.at[0].set(-9)})
    after = jo.run(MAP, jo.stimuli.Uniform(2, 5, 6), steps=0, resume=first, state=lesioned)
    assert after.step == 50
    assert (after.state.weights[0] == -9).all()


@pytest.mark.parametrize("every", [7, 1500])
def test_recording_does_not_change_the_run(every, x64):
    plain = jo.run(MAP, SQUARE, steps=2503, key=0)
    recorded = jo.run(
        MAP, SQUARE, steps=2503, key=0, record={"spread": compute_variance}, every=every
    )
    np.testing.assert_allclose(recorded.state.weights, plain.state.weights, atol=1e-12)
    np.testing.assert_array_equal(recorded.recorded_steps, np.arange(every, 2504, every))
    early = jo.run(MAP, SQUARE, steps=every, horizon=2503, key=0)
    assert recorded.records["spread"][0] == pytest.approx(
        float(compute_variance(None, early.state))
    )


def test_a_stimulus_follows_its_schedule():
    drifting = jo.stimuli.Uniform(1, jo.Linear(0, 10), jo.Linear(0, 10))
    follower = jo.models.Kohonen(jo.Sheet(1), rate=1)
    assert jo.run(follower, drifting, steps=10, key=0).state.weights.item() == pytest.approx(9)


def test_divergence_raises_or_is_flagged_at_the_exact_step():
    # 2^n − 1 first overflows float32 at n = 128.
    with pytest.raises(jo.DivergenceError, match="at step 128"):
        jo.run(Accumulate(factor=2), steps=3000, key=0)
    flagged = jax.vmap(lambda f: jo.run(Accumulate(factor=f), steps=3000, key=0).diverged_at)
    assert flagged(jnp.array([2.0, 0.5])).tolist() == [128, -1]


def test_divergence_names_the_rate():
    with pytest.raises(jo.DivergenceError, match=r"Oja diverged .* lower rate \(5"):
        jo.run(jo.models.Oja(5), jo.stimuli.Gaussian([4, 1]), steps=100, key=0)


@pytest.mark.parametrize("options", [{}, {"record": {"value": lambda _, s: s.value}, "every": 3}])
def test_checkpointed_gradient_equals_the_closed_form(options, x64):
    def compute_total(factor):
        return jo.run(Accumulate(factor=factor), steps=1009, key=0, **options).state.value

    exact = jax.grad(lambda f: (1 - f**1009) / (1 - f))(0.999)
    assert jax.jit(jax.grad(compute_total))(0.999) == pytest.approx(float(exact))
    assert jax.jvp(compute_total, (0.999,), (1.0,))[1] == pytest.approx(float(exact))


def test_gradient_memory_grows_as_the_root_of_the_steps():
    def measure_memory(steps):
        def compute_weight(rate):
            cloud = jo.stimuli.Gaussian(np.ones(200))
            return jo.run(jo.models.Oja(rate), cloud, steps=steps, key=0).state.weights[0]

        return (
            jax.jit(jax.grad(compute_weight))
            .lower(1e-3)
            .compile()
            .memory_analysis()
            .temp_size_in_bytes
        )

    assert measure_memory(250_000) < 15 * measure_memory(2_500)


def test_hard_winner_refuses_a_gradient_unless_choices_are_held():
    @jax.jit
    def final_spread(rate):
        result = jo.run(jo.replace(MAP, {"rate.start": rate}), SQUARE, steps=50, key=0)
        return compute_variance(None, result.state)

    with jo.choices_held():
        assert jax.grad(final_spread)(0.5) != 0
    with pytest.raises(jo.HardChoiceError, match="temperature.*finite differences"):
        jax.grad(final_spread)(0.5)


@pytest.mark.parametrize(
    ("model", "stimulus", "name"),
    [
        (jo.models.Linsker(dt=0.1), None, "k1"),
        (jo.models.Linsker(dt=0.1), None, "ratio"),
        (jo.models.Oja(), jo.stimuli.Gaussian([2, 1]), "rate"),
        (jo.models.InfomaxFilter([4, 2, 1, 2]), None, "noise"),
        (jo.replace(MAP, {"temperature": 0.01}), SQUARE, "radius.start"),
    ],
)
def test_smooth_models_give_gradients_that_are_not_zero(model, stimulus, name):
    def compute_outcome(value):
        return compute_variance(
            None, jo.run(jo.replace(model, {name: value}), stimulus, steps=9, key=0).state
        )

    assert 0 < abs(jax.grad(compute_outcome)(0.2)) < np.inf


def test_derived_constants_leave_the_loop_unless_they_follow_a_schedule():
    class Cached(Accumulate):
        @jo.derived
        def cosine(self):
            return jnp.cos(self.term)

        def step(self, state, x, key):
            return Total(self.factor * state.value + self.cosine)

    def iterate_loops(jaxpr):
        for equation in jaxpr.eqns:
            for inner in jaxprs_in_params(equation.params):
                yield from [inner] if equation.primitive.name == "scan" else iterate_loops(inner)

    def cosines_in_loop(model):
        traced = jax.make_jaxpr(lambda m: jo.run(m, steps=4, key=0).state)(model)
        return any(" cos " in str(loop) for loop in iterate_loops(traced.jaxpr))

    assert not cosines_in_loop(Cached(factor=jo.Linear(1, 2)))
    assert cosines_in_loop(Cached(jo.Linear(0, 4)))
    compute_total = jo.run(Cached(jo.Linear(0, 4)), steps=4, key=0).state.value
    assert compute_total == pytest.approx(np.cos(np.arange(4)).sum(), abs=1e-6)


def test_a_parameter_that_the_compiler_proves_idle_does_no_harm():
    class Idle(Accumulate):
        def step(self, state, x, key):
            always = jax.lax.iota(int, 4) >= 0
            return Total(
                state.value
                + jax.lax.select(always, jnp.full(4, self.term), jnp.full(4, self.factor))[0]
            )

    assert jo.run(Idle(), steps=5000, key=0).state.value == 5000


def test_averaging_applies_bounds_once():
    class Clipped(jo.Rule):
        def init(self, key, stimulus):
            return Total(0.0)

        def change(self, state, x, key):
            return x[0]

        def apply(self, state, change):
            return Total(jnp.clip(state.value + change, -0.5, 0.5))

    pushes = jo.stimuli.Patterns([[1.0], [-1.0]], [0.7, 0.3])
    assert jo.run(jo.averaged(Clipped()), pushes, steps=20, key=0).state.value == 0.5


def test_a_subclass_with_its_own_rule_loses_the_fast_paths():
    class Frozen(jo.models.Kohonen):
        def change(self, state, x, key):
            return 0.0

    wide, model = jo.stimuli.Uniform(40), Frozen(jo.Sheet(3))
    before = jo.run(model, wide, steps=0, key=0).state.weights
    for variant in (model, jo.averaged(model, 4)):
        np.testing.assert_array_equal(jo.run(variant, wide, steps=64, key=0).state.weights, before)


def test_rk4_is_fourth_order(x64):
    class Decay(jo.Dynamics):
        takes_input = False

        def init(self, key, stimulus):
            return Total(1.0)

        def drift(self, state, x):
            return Total(-state.value)

    def compute_error(steps):
        return (
            jo.run(Decay(dt=1 / steps, integrator="rk4"), steps=steps, key=0).state.value - 1 / np.e
        )

    assert np.log2(compute_error(10) / compute_error(20)) == pytest.approx(4, abs=0.1)


def test_every_spelling_of_a_number_shares_one_compilation(compilations):
    spellings = [1, 1.0, np.float64(1), np.int8(1), np.float32(1), jnp.array(1.0)]
    jo.run(Accumulate(2.0), steps=5, key=0)
    compilations.clear()
    assert {float(jo.run(Accumulate(one), steps=5, key=0).state.value) for one in spellings} == {5}
    assert not compilations


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (
            lambda: jo.replace(MAP, {"radius": -1}),
            r"Kohonen.radius is -1; it must lie in \[0, inf\)",
        ),
        (lambda: jo.replace(MAP, {"radius.end": -1}), "radius's schedule is -1"),
        (lambda: jo.replace(MAP, {"rate": np.nan}), "rate is nan"),
        (lambda: jo.replace(MAP, {"rate": "fast"}), "must be a real number"),
        (lambda: jo.replace(MAP, {"rate": [0.1, 0.2]}), "one number"),
        (lambda: jo.replace(MAP, {"kernel": "cone"}), "one of 'gaussian'"),
        (lambda: jo.replace(MAP, {"raduis": 1}), "Did you mean 'radius'"),
        (lambda: jo.models.Kohonen((4, 4)), "must be a Sheet"),
        (lambda: jo.Exponential(1, 0), "cannot reach or cross zero"),
        (lambda: jo.Piecewise([0.5, 0.1], [1, 2]), "must increase"),
        (lambda: jo.run(MAP, steps=1, key=0), "needs a stimulus"),
        (lambda: jo.run(MAP, ROWS, steps=1, key=0), "Dataset"),
        (lambda: jo.run(MAP, SQUARE, steps=-1, key=0), "steps is -1"),
        (lambda: jo.run(MAP, SQUARE, steps=1), "needs a key"),
        (lambda: jo.run(jo.models.Linsker(), SQUARE, steps=1, key=0), "takes no stimulus"),
        (lambda: jo.run(jo.averaged(MAP), SQUARE, steps=1, key=0), "batch"),
        (
            lambda: jo.run(MAP, SQUARE, steps=1, key=0, state={"weights": np.zeros((4, 4, 3))}),
            "wrong width",
        ),
        (
            lambda: jo.run(
                MAP, SQUARE, steps=1, key=0, record={"m": lambda _, s: np.sort(s.weights)}
            ),
            "jax.numpy",
        ),
    ],
)
def test_bad_input_names_its_cause(attempt, message):
    with pytest.raises(jo.InputError, match=message):
        attempt()


def test_importing_changes_no_setting_and_starts_no_backend():
    program = """
import jax
before = dict(jax.config.values)
import jaxorg as jo
[getattr(jo, name) for name in jo.__all__]
jo.models.Kohonen(jo.Sheet((3, 3)), rate=jo.Exponential(0.5, 0.1))
assert before.items() <= dict(jax.config.values).items()
jax.config.update("jax_num_cpu_devices", 3)  # raises once a backend has started
"""
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
