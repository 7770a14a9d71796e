"""What every exported model must do. A model joins by being exported; see `Model.examples`."""

import dataclasses

import chex
import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxorg as jo
from jaxorg.backend import use_profile
from jaxorg.cli.models import list_model_classes
from jaxorg.engine import Averaged, Block
from jaxorg.engine.modeling.module import iterate_fields
from jaxorg.engine.modeling.schedules import evaluate_schedules, substitute_schedules
from jaxorg.engine.simulation.setup import Setup
from jaxorg.models.defaults import BUILDERS
from tests.portability import export_for_accelerators, list_portability_faults

STEPS = 12
BLOCK_LENGTH = 41
"""A prime, so that every fast path has a remainder."""
QUICK_EXAMPLES = {
    (name, 0)
    for name in [
        "Oja",
        "InfomaxFilter",
        "Kohonen",
        "BCM",
        "SwindaleStripes",
        "Haussler",
        "Ising",
        "ControlUnits",
        "Hopfield",
    ]
}
# The first two have no gradient. The others interpolate or index by their state, inside JAX.
GRADIENT_EXCEPTIONS = (
    jo.models.DynamicLinks,
    jo.models.ArrowModel,
    jo.models.FraserAdhesion,
    jo.models.LinskerColumns,
)
MODELS = list(list_model_classes().values())


def run_setup(setup, seed=1, **options):
    return jo.run(setup.model, setup.stimulus, **{"steps": STEPS, "key": seed} | options)


def assert_same(first, second):
    chex.assert_trees_all_close(first, second, rtol=1e-8, atol=1e-10)


def summarize_state(state):
    """Return a number that depends on every float of the state."""
    floats = [x for x in jax.tree.leaves(state) if jnp.issubdtype(x.dtype, jnp.inexact)]
    flat = jnp.concatenate([part.ravel() for x in floats for part in (x.real, x.imag)])
    return jnp.sum(flat * np.cos(np.arange(len(flat))))


def collect_parameters(setup):
    """Every float leaf by name."""
    return {
        name: np.asarray(value)
        for name, field, value in iterate_fields(setup)
        if "range" in field.metadata and value is not None and not isinstance(value, jo.Schedule)
    }


def perturb_value(setup, name, value):
    """A nearby value that is still allowed."""
    for candidate in (value * 0.99, value * 1.01):
        try:
            jo.replace(setup, {name: candidate})
        except jo.InputError:
            continue
        return candidate
    return value


@pytest.mark.parametrize("cls", MODELS)
def test_model_has_examples(cls):
    examples = [m.rule if isinstance(m, Averaged) else m for m, _ in cls.examples()]
    assert examples
    assert all(type(model) is cls for model in examples)


@pytest.mark.slow
@pytest.mark.parametrize("cls", MODELS)
def test_the_commands_run_the_model_with_its_own_defaults(cls):
    model, stimulus = jo.models.build_default(cls)
    jax.eval_shape(lambda: jo.run(model, stimulus, steps=1, key=0).state)
    model = model.rule if isinstance(model, Averaged) else model
    defaults = {f.name: f.default for f in dataclasses.fields(cls)}
    given = {name: getattr(model, name) for name, d in defaults.items() if d is dataclasses.MISSING}
    given |= {"terms": model.terms} if "terms" in defaults else {}
    assert eqx.tree_equal(model, cls(**given))
    takes_from_example = cls.usual.__func__ is jo.Model.usual.__func__ and (given or stimulus)
    assert cls.__name__ in BUILDERS or not takes_from_example


def has_fast_mean(model):
    return isinstance(model, Averaged) and type(model.rule).mean_change is not jo.Rule.mean_change


def list_examples(is_included=lambda model: True):
    return [
        pytest.param(
            Setup(*example),
            id=f"{cls.__name__}-{number}",
            marks=[] if (cls.__name__, number) in QUICK_EXAMPLES else [pytest.mark.slow],
        )
        for cls in MODELS
        for number, example in enumerate(cls.examples())
        if is_included(example[0])
    ]


def test_the_quick_subset_has_a_model_of_every_family():
    families = {cls.__name__: cls.__module__.split(".")[2] for cls in MODELS}
    assert {families[name] for name, _ in QUICK_EXAMPLES} == set(families.values())


def draw_state_and_samples(setup, key):
    resolved = jo.resolve(setup, 0.0)
    stimulus = resolved.stimulus and resolved.model.view(resolved.stimulus)
    samples = stimulus and stimulus.samples(key, BLOCK_LENGTH)
    return resolved.model, resolved.model.init(key, resolved.stimulus), samples


@pytest.mark.parametrize("setup", list_examples(lambda m: type(m).advance is not jo.Model.advance))
def test_a_fast_block_equals_its_steps(setup, x64):
    @jax.jit
    def compute_both(setup, key):
        model, state, samples = draw_state_and_samples(setup, key)
        scheduled = jax.vmap(lambda p: evaluate_schedules(setup.model, p))(
            jnp.linspace(0, 1, BLOCK_LENGTH)
        )
        keys = jax.random.split(key, BLOCK_LENGTH)
        block = Block(samples, keys, scheduled, lambda v: substitute_schedules(setup.model, v))
        return model.advance(state, block), jo.Model.advance(model, state, block)

    assert_same(*compute_both(setup, jax.random.key(2)))


@pytest.mark.parametrize("setup", list_examples(has_fast_mean))
def test_a_fast_mean_equals_the_mean_of_changes(setup, x64):
    @jax.jit
    def compute_both(setup, key):
        model, state, samples = draw_state_and_samples(setup, key)
        arguments = model.rule, state, jax.tree.map(lambda x: x[0], samples), key
        return type(model.rule).mean_change(*arguments), jo.Rule.mean_change(*arguments)

    assert_same(*compute_both(setup, jax.random.key(2)))


@pytest.fixture(scope="class", params=list_examples())
def setup(request):
    return request.param


@pytest.mark.usefixtures("x64")
class TestContract:
    def test_compiled_equals_eager(self, setup):
        """Also holds the engine's blocks, constants and fast paths to a plain loop over `step`."""
        setup = jax.tree.map(jnp.asarray, setup)
        start_key, stimulus_stream, model_stream = jax.random.split(jax.random.key(1), 3)
        first = jo.resolve(setup, 0.0)
        state = first.model.init(start_key, first.stimulus)
        for step in range(3):
            resolved = jo.resolve(setup, step / STEPS)
            stimulus = resolved.stimulus and resolved.model.view(resolved.stimulus)
            x = stimulus and stimulus.at(stimulus_stream, jnp.int32(step))
            state = resolved.model.step(state, x, jax.random.fold_in(model_stream, step))
        assert_same(run_setup(setup, steps=3, horizon=STEPS).state, state)

    def test_population_equals_loop(self, setup):
        name, value = next((n, v) for n, v in collect_parameters(setup).items() if v.any())
        values = [value, perturb_value(setup, name, value)]
        table = jo.sweep(
            setup.model,
            setup.stimulus,
            steps=STEPS,
            seeds=[1, 7],
            over={name: values},
            measure={"leaves": lambda _, state: dict(enumerate(jax.tree.leaves(state)))},
        )
        for index, seed in [(0, 1), (0, 7), (1, 1), (1, 7)]:
            single_run = run_setup(jo.replace(setup, {name: values[index]}), seed)
            member = table.isel({name: index}).sel(seed=seed)
            for number, leaf in enumerate(jax.tree.leaves(single_run.state)):
                assert_same(member[f"leaves.{number}"].to_numpy(), leaf)

    def test_resumed_equals_uninterrupted_and_saved_equals_loaded(self, setup, tmp_path):
        early = run_setup(setup, steps=3, horizon=STEPS)
        jo.save(tmp_path / "early.nc", early)
        jo.save(tmp_path / "setup.nc", setup)
        loaded, same_setup = jo.load(tmp_path / "early.nc"), jo.load(tmp_path / "setup.nc")
        chex.assert_trees_all_equal((loaded.model, loaded.state), (early.model, early.state))
        chex.assert_trees_all_equal(same_setup, setup)
        for _ in range(3):
            loaded = run_setup(same_setup, None, steps=3, resume=loaded)
        assert_same(loaded.state, run_setup(setup).state)

    @pytest.mark.parametrize("precision", [np.float32, np.float64])
    def test_precision_is_stable(self, setup, precision):
        with jax.enable_x64(precision is np.float64):
            result = run_setup(setup)
        for leaf in jax.tree.leaves(result.state):
            assert np.isfinite(leaf).all()
            if jnp.issubdtype(leaf.dtype, jnp.inexact):
                assert leaf.real.dtype == precision

    def test_the_accelerator_profile_equals_the_cpu_profile(self, setup):
        states = []
        for profile in ("cpu", "accelerator"):
            with use_profile(profile):
                states.append(run_setup(setup).state)
        assert_same(*states)

    def test_lowers_for_accelerators_precisely_and_reproducibly(self, setup):
        def compute_state(setup):
            return run_setup(setup, steps=40).state

        def compute_gradient(values):
            with jo.choices_held():
                return jax.grad(lambda v: summarize_state(compute_state(jo.replace(setup, v))))(
                    values
                )

        assert "stablehlo" in export_for_accelerators(compute_state, setup)
        assert not list_portability_faults(compute_state, setup)
        if not isinstance(setup.model, GRADIENT_EXCEPTIONS):
            assert not list_portability_faults(compute_gradient, collect_parameters(setup))

    def test_changed_numbers_do_not_recompile(self, setup, compilations):
        before = run_setup(setup)
        compilations.clear()
        results = [
            run_setup(jo.replace(setup, {name: perturb_value(setup, name, value)}), seed=2)
            for name, value in collect_parameters(setup).items()
        ]
        assert not compilations
        assert all(result.step == before.step for result in results)

    def test_gradients_match_finite_differences_or_are_refused(self, setup):
        rng = np.random.default_rng(0)

        def compute_outcome(values):
            return summarize_state(run_setup(jo.replace(setup, values)).state)

        def get_refusal_message(values):
            try:
                jax.eval_shape(lambda: jax.jvp(compute_outcome, (values,), (values,)))
            except jo.HardChoiceError as error:
                return str(error)
            return None

        smooth = collect_parameters(setup)
        if get_refusal_message(smooth):
            refused = {name: get_refusal_message({name: value}) for name, value in smooth.items()}
            assert all("finite differences" in text for text in refused.values() if text)
            smooth = {name: value for name, value in smooth.items() if not refused[name]}
        if not smooth:
            return
        gradient = jax.grad(compute_outcome)(smooth)
        assert any(np.any(leaf != 0) for leaf in gradient.values()) or get_refusal_message(
            collect_parameters(setup)
        )
        for name, value in smooth.items():
            # Symmetric and proportional, so that a covariance stays one and a zero stays zero.
            direction = rng.normal(size=value.shape)
            if value.ndim == 2 and value.shape[0] == value.shape[1]:
                direction = direction + direction.T
            direction = direction * value if value.any() else direction
            ends = {}
            for sign in (-1, 0, 1):
                try:
                    ends[sign] = float(compute_outcome({name: value + sign * 1e-6 * direction}))
                except jo.InputError:  # the value lies on a bound of its range
                    continue
            slope = (ends[max(ends)] - ends[min(ends)]) / (1e-6 * (max(ends) - min(ends)))
            assert np.vdot(gradient[name], direction) == pytest.approx(slope, 1e-3, 1e-6), name
