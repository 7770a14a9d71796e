"""No cache or checkpoint returns the result of other code or other values."""

import dataclasses
import functools
import shutil
import sys
import types
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxorg as jo

FIXTURES = Path(__file__).parents[1] / "fixtures"
GLOBALS = types.SimpleNamespace(value=0.0)
GLOBAL_VALUE, GLOBAL_ARRAY = 0.0, np.zeros(20)


@dataclasses.dataclass
class CallableObject:
    value: float = 0.0

    def __call__(self):
        return self.value


def make_variable(kind):
    """Return (read, write) for a number that is held in this way. `read` keeps its identity."""
    cell, instance, parts = [0.0], CallableObject(), functools.partial(dict, value=0.0)

    def read_default(value=0.0):
        return value

    return {
        "global": (lambda: GLOBAL_VALUE, lambda v: globals().update(GLOBAL_VALUE=v)),
        "attribute": (lambda: GLOBALS.value, lambda v: setattr(GLOBALS, "value", v)),
        "array": (lambda: jnp.max(GLOBAL_ARRAY), lambda v: GLOBAL_ARRAY.put(17, v)),
        "closure": (lambda: cell[0], lambda v: cell.__setitem__(0, v)),
        "default": (read_default, lambda v: setattr(read_default, "__defaults__", (v,))),
        "partial": (lambda: parts()["value"], lambda v: parts.keywords.update(value=v)),
        "object": (instance, lambda v: setattr(instance, "value", v)),
    }[kind]


KINDS = ["global", "attribute", "array", "closure", "default", "partial", "object"]
SITES = ["model", "stimulus", "record", "measure", "jitted measure", "NumPy measure"]


def make_job(site, read):
    """Return a sweep whose only value is `read()`, which is called at this `site`."""

    def read_at(*names):
        return read() if site in names else 1.0

    class Constant(jo.Stimulus):
        shape = (1,)

        def sample(self, key):
            return jnp.full(1, read_at("stimulus"))

    class Copy(jo.Model):
        def init(self, key, stimulus):
            return jo.parts.Weights(jnp.zeros(1))

        def step(self, state, x, key):
            return jo.parts.Weights(x * read_at("model"))

    def measure(model, state):
        weights = np.asarray(state.weights) if site == "NumPy measure" else state.weights
        return weights[0] * read_at(*SITES[2:])

    function = jax.jit(measure) if site == "jitted measure" else measure
    options = {"record" if site == "record" else "measure": {"value": function}}
    return lambda **more: jo.sweep(Copy(), Constant(), steps=1, **options, **more)["value"].item()


@settings(max_examples=15)
@given(
    st.sampled_from(SITES),
    st.sampled_from(KINDS),
    st.lists(st.sampled_from([2.0, 3.0]), min_size=3, max_size=3),
)
def test_a_call_is_independent_of_earlier_calls(site, kind, values):
    read, write = make_variable(kind)
    run_job = make_job(site, read)
    for value in [5.0, *values]:
        write(value)
        assert run_job() == value


@pytest.mark.parametrize(
    ("site", "kind"),
    [("NumPy measure", kind) for kind in KINDS] + list(zip(SITES[:-1], KINDS, strict=False)),
)
def test_a_checkpoint_is_reused_for_the_same_code_only(site, kind, tmp_path):
    read, write = make_variable(kind)
    run_job = functools.partial(make_job(site, read), checkpoint=tmp_path / "c.nc")
    write(2.0)
    assert run_job() == run_job() == 2
    write(3.0)
    with pytest.raises(jo.InputError, match="the code of"):
        run_job()


OJA, CLOUD = jo.models.Oja(jo.Exponential(0.001, 0.0001)), jo.stimuli.Gaussian([2, 1])
MAP = jo.models.Kohonen(jo.Sheet((2, 3)), radius=jo.Exponential(3, 0.5))
ARGUMENTS = {"model": MAP, "stimulus": CLOUD, "steps": 4, "over": {"temperature": [0.1]}}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({}, {"over": {"temperature": [None, 0.1]}}),
        ({"over": {"sheet": [MAP.sheet]}}, {"over": {"sheet": [jo.Sheet((2, 3), wrap=True)]}}),
        ({"over": {"rate": [jo.Linear(1, 0.1)]}}, {"over": {"rate": [jo.Exponential(1, 0.1)]}}),
        ({"model": jo.averaged(MAP, 2)}, {"model": jo.averaged(jo.models.Heskes(**vars(MAP)), 2)}),
        ({}, {"stimulus": jo.stimuli.Gaussian([2, 2])}),
        ({}, {"seeds": [1]}),
        ({}, {"horizon": 9}),
        ({}, {"state": {"weights": np.ones((2, 3, 2))}}),
        (
            {"measure": {"m": lambda _, s: s.weights.astype("int32")}},
            {"measure": {"m": lambda _, s: s.weights.astype("bool")}},
        ),
    ],
)
def test_a_checkpoint_of_other_arguments_is_refused(first, second, tmp_path):
    jo.sweep(**ARGUMENTS | first, checkpoint=tmp_path / "c.nc")
    with pytest.raises(jo.InputError, match="other settings: .* was .*, and is now"):
        jo.sweep(**ARGUMENTS | second, checkpoint=tmp_path / "c.nc")


def test_a_patched_library_model_is_recompiled(monkeypatch):
    before = jo.run(OJA, CLOUD, steps=3, key=0).state.weights
    with monkeypatch.context() as patch:
        patch.setattr(jo.models.Oja, "apply", lambda _, state, change: jo.parts.Weights(0 * change))
        assert not jo.run(OJA, CLOUD, steps=3, key=0).state.weights.any()
    np.testing.assert_array_equal(jo.run(OJA, CLOUD, steps=3, key=0).state.weights, before)


def test_analysis_notices_an_edited_model():
    read, write = make_variable("closure")

    class Decay(jo.Dynamics):
        takes_input = False

        def init(self, key, stimulus):
            return jo.parts.Weights(jnp.zeros(1))

        def drift(self, state, x):
            return jo.parts.Weights(read() - state.weights)

    for value in (2.0, 3.0):
        write(value)
        assert jo.analysis.fixed_point(Decay(), near={"weights": [0.0]}).state.weights == value


def test_an_unchanged_program_is_not_recompiled(compilations):
    for repetition in range(2):
        compilations.clear()
        jo.run(OJA, CLOUD, steps=3, key=repetition, record={"norm": lambda _, s: s.weights.sum()})
        jo.sweep(OJA, CLOUD, steps=3, measure={"norm": lambda _, state: state.weights.sum()})
    assert not compilations


def test_numpy_random_numbers_are_drawn_for_each_run_or_refused():
    rng = np.random.default_rng(0)
    noisy = {"noisy": lambda _, state: 0 * state.weights[0] + rng.random()}
    assert len(np.unique(jo.sweep(OJA, CLOUD, steps=1, seeds=6, measure=noisy)["noisy"])) == 6
    with pytest.raises(jo.InputError, match="something different each time"):
        jo.run(OJA, CLOUD, steps=2, key=0, record=noisy)

    class NoisyOja(jo.models.Oja):
        def init(self, key, stimulus):
            return jo.parts.Weights(jnp.asarray(rng.random(2)))

    with pytest.raises(jo.InputError, match="jax.random"):
        jo.sweep(NoisyOja(), CLOUD, steps=1, seeds=2)


def test_a_record_may_close_over_a_traced_argument():
    def compute_total(factor):
        record = {"scaled": lambda _, state: factor * state.weights[0]}
        return jo.run(OJA, CLOUD, steps=3, key=0, record=record).records["scaled"].sum()

    assert jax.grad(compute_total)(2.0) == pytest.approx(float(compute_total(1.0)))
    np.testing.assert_allclose(jax.vmap(compute_total)(jnp.arange(2.0)), [0, compute_total(1.0)])


def test_a_loaded_model_resumes_along_its_schedules(tmp_path):
    jo.save(tmp_path / "half.nc", jo.run(MAP, CLOUD, steps=10, horizon=20, key=0))
    loaded, whole = jo.load(tmp_path / "half.nc"), jo.run(MAP, CLOUD, steps=20, key=0)
    resumed = jo.run(loaded.model, CLOUD, steps=10, resume=loaded)
    np.testing.assert_array_equal(resumed.state.weights, whole.state.weights)
    slower = jo.run(jo.replace(loaded.model, {"rate": 0.01}), CLOUD, steps=10, resume=loaded)
    assert (slower.model.radius, slower.model.rate) == pytest.approx((0.5, 0.01))
    held = jo.run(loaded.model, CLOUD, steps=10, resume=loaded, new_phase=True)
    assert held.model.radius == loaded.model.radius
    with pytest.raises(jo.InputError, match="radius equals the value"):
        jo.run(jo.load(tmp_path / "half.nc").model, CLOUD, steps=10, resume=loaded)


class FrozenMixin:
    def change(self, state, x, key):
        return 0.0


class FrozenByMixin(FrozenMixin, jo.models.Kohonen):
    pass


class Rounded(jo.models.Kohonen):
    """Each small step is rounded away."""

    def state_of(self, prototypes):
        return super().state_of(jnp.round(prototypes))


class FrozenSubspace(jo.models.Subspace):
    def change(self, state, x, key):
        return 0.0


@pytest.mark.parametrize(
    "model", [FrozenByMixin(jo.Sheet(3)), Rounded(jo.Sheet(3), rate=0.05), FrozenSubspace()]
)
def test_a_subclass_runs_its_own_rule(model):
    before, after = (jo.run(model, jo.stimuli.Uniform(40, -4, 4), steps=n, key=0) for n in (0, 64))
    np.testing.assert_array_equal(after.state.weights, before.state.weights)


def test_a_subclass_can_opt_in_to_fast_paths():
    class OptedIn(jo.models.Kohonen):
        inherits_fast_paths = True

    class Grandchild(OptedIn):
        pass

    assert OptedIn.advance is jo.models.Kohonen.advance
    assert (Grandchild.advance, Grandchild.mean_change) == (jo.Model.advance, jo.Rule.mean_change)


def test_every_validate_method_runs():
    class Lenient(jo.models.Kohonen):
        def validate(self):
            pass

    with pytest.raises(jo.InputError, match="periodic"):
        Lenient(jo.Sheet(3), metric="cosine", period=1)


def test_format_1_checkpoints_resume(tmp_path):
    for path in FIXTURES.glob("format-1-*-checkpoint.nc*"):
        shutil.copy(path, tmp_path)
    options = {"steps": 3000, "over": {"stimulus": [CLOUD, jo.stimuli.Gaussian([1, 2])]}}
    resumed = jo.sweep(OJA, CLOUD, checkpoint=tmp_path / "format-1-sweep-checkpoint.nc", **options)
    xr.testing.assert_allclose(resumed, jo.sweep(OJA, CLOUD, **options), atol=1e-5)


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="it holds a hash of 3.11's bytecode")
def test_a_format_1_checkpoint_with_records_resumes(tmp_path):
    path = shutil.copy(FIXTURES / "format-1-run-checkpoint.nc", tmp_path)
    record = {"weights": lambda _, state: state.weights}
    options = {"steps": 500, "key": 0, "record": record, "every": 100}
    resumed, plain = jo.run(OJA, CLOUD, checkpoint=path, **options), jo.run(OJA, CLOUD, **options)
    np.testing.assert_allclose(resumed.records["weights"], plain.records["weights"], atol=1e-5)


@pytest.mark.parametrize(
    "wrap", [jax.jit, jax.checkpoint, lambda f: lambda x: jax.lax.cond(True, f, f, x)]
)
def test_an_edit_takes_effect_inside_a_function_that_jax_caches(wrap):
    cell = [2.0]

    def scale(x):
        return x * cell[0]

    wrapped = wrap(scale)
    for cell[0] in (2.0, 3.0):
        table = jo.sweep(OJA, CLOUD, steps=0, measure={"value": lambda _, state: wrapped(1.0)})
        assert table["value"].item() == cell[0]


def test_a_checkpoint_is_refused_after_an_edit_to_a_method_that_a_numpy_measure_calls(tmp_path):
    class Scored(jo.models.Oja):
        def score(self, state):
            return np.asarray(state.weights).sum()

    options = {"measure": {"score": lambda m, s: m.score(s)}, "checkpoint": tmp_path / "c.nc"}
    for _ in range(2):
        jo.sweep(Scored(), CLOUD, steps=1, **options)
    Scored.score = lambda self, state: -np.asarray(state.weights).sum()
    with pytest.raises(jo.InputError, match="the code of measure 'score'"):
        jo.sweep(Scored(), CLOUD, steps=1, **options)


def test_a_subclass_is_not_trained_on_centred_data():
    class Decaying(jo.models.Kohonen):
        def change(self, state, x, key):
            return super().change(state, x, key) - self.prototypes(state)

    result = jo.run(Decaying(jo.Sheet(1)), jo.stimuli.Dataset([[10.0]] * 4), steps=200, key=0)
    assert result.state.weights.item() == pytest.approx(5)
