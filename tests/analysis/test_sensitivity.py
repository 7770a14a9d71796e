import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxorg as jo
from jaxorg import analysis


class Value(jo.State):
    x: jax.Array


class Logistic(jo.Model):
    growth: jo.Param = jo.param(2.5, low=0, high=4)
    unused: jo.Param = jo.param(0.0)
    takes_input = False

    def init(self, key, stimulus):
        return Value(jax.random.uniform(key, minval=0.1, maxval=0.9))

    def step(self, state, x, key):
        return Value(self.growth * state.x * (1 - state.x))


class Latch(Logistic):
    """Saturates at a bound. The fraction at 1 depends on `growth`; each run's gradient is 0."""

    def step(self, state, x, key):
        return Value(jnp.clip(2 * state.x - self.growth / 5, 0, 1))


MEASURES = {"x": lambda _, state: state.x}


@pytest.mark.parametrize("method", ["forward", "reverse", "differences"])
def test_every_method_computes_the_derivative_of_a_fixed_point(method):
    table = analysis.sensitivity(
        Logistic(), steps=50, measure=MEASURES, parameters=["growth", "unused"], method=method
    )
    np.testing.assert_allclose(table["derivative"].sel(measure="x"), [1 / 2.5**2, 0], rtol=0.01)
    assert (table["verdict"] == "reliable").all()


@pytest.mark.parametrize("cross_check", [True, False])
@pytest.mark.parametrize(
    ("model", "verdict"), [(Logistic(3.9), "exploding"), (Latch(), "vanishing")]
)
def test_unreliable_gradients_are_withheld(model, verdict, cross_check):
    with pytest.warns(analysis.UnreliableGradientWarning, match=verdict):
        table = analysis.sensitivity(
            model,
            steps=100,
            seeds=128,
            measure=MEASURES,
            parameters="growth",
            cross_check=cross_check,
        )
    assert np.isnan(table["derivative"].item())


def test_hard_models_get_finite_differences_with_labelled_entries():
    table = analysis.sensitivity(
        jo.models.Kohonen(jo.Sheet(1), rate=0.02),
        jo.stimuli.Uniform(2, high=[1, 2]),
        steps=500,
        measure={"w": lambda _, state: np.asarray(state.weights)[0]},
        parameters="stimulus.high",
    )
    assert table.attrs["method"] == "differences"
    assert table["parameter"].to_numpy().tolist() == ["stimulus.high[0]", "stimulus.high[1]"]
    np.testing.assert_allclose(table["derivative"], np.eye(2) / 2, atol=0.02)
    assert 0 < table["standard_error"].loc["w[0]", "stimulus.high[0]"] < 0.01


def test_a_schedule_must_be_named_by_its_endpoints():
    with pytest.raises(jo.InputError, match="growth.start or growth.end"):
        analysis.sensitivity(
            Logistic(jo.Linear(1, 2)), steps=5, measure=MEASURES, parameters="growth"
        )


@pytest.mark.parametrize("optimiser", ["default", "lbfgs"])
def test_calibration_finds_the_value_from_every_start(optimiser):
    import optax

    fitted = analysis.calibrate(
        Logistic(),
        steps=30,
        measure=MEASURES["x"],
        target=0.5,
        fit={"growth": (1.5, 2.9)},
        optimiser=optax.lbfgs() if optimiser == "lbfgs" else None,
    )
    np.testing.assert_allclose(fitted.table["fitted"], 2, atol=2e-3)
    assert fitted.model.growth == fitted.values["growth"]


def test_a_fit_stays_within_the_range_of_a_scheduled_parameter():
    model = jo.models.Kohonen(jo.Sheet(2), rate=jo.Exponential(0.5, 0.1))
    fitted = analysis.minimise(
        lambda model, *_: model.rate.end - model.rate.start,
        model,
        jo.stimuli.Uniform(1),
        fit=["rate.start", "rate.end"],
    )
    assert 0.99 < fitted.values["rate.start"] <= 1
    assert 0 < fitted.values["rate.end"] < 0.01


def test_a_start_that_diverges_is_reported_and_does_not_affect_the_others():
    def compute_loss(model, stimulus, key):
        return jnp.where(model.growth > 3, jnp.nan, (model.growth - 1) ** 2)

    table = analysis.minimise(compute_loss, Logistic(3.5), fit={"growth": (0, 4)}, starts=6).table
    assert np.isnan(table["fitted"][0]).all()
    np.testing.assert_allclose(table["fitted"].dropna("start"), 1, atol=0.01)
