import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxorg as jo
from jaxorg import analysis, theory

pytestmark = pytest.mark.usefixtures("x64")


class Point(jo.State):
    z: jax.Array


class Fold(jo.Dynamics):
    """z' = level − z², with fixed points ±√level."""

    level: jo.Param = jo.param(1.0)
    size: int = jo.count(1)
    takes_input = False

    def init(self, key, stimulus):
        return Point(jnp.ones(self.size))

    def drift(self, state, x):
        return Point(self.level - state.z**2)


class Hopf(Fold):
    def init(self, key, stimulus):
        return Point(jnp.zeros(1, complex))

    def drift(self, state, x):
        return Point((self.level - 0.3 + 2j - (state.z * state.z.conj()).real) * state.z)


@pytest.mark.parametrize("size", [1, 1000])
@pytest.mark.parametrize("derivative", [jax.jacfwd, jax.jacrev])
def test_a_fixed_point_is_differentiated_implicitly(size, derivative):
    def find_root(level):
        return analysis.fixed_point(Fold(level, size), steps=3).state.z.mean()

    assert find_root(4.0) == pytest.approx(2)
    assert float(derivative(find_root)(4.0)) == pytest.approx(0.25)


def test_one_failing_member_does_not_affect_other_values_and_gradients():
    def find_root(level):
        result = analysis.fixed_point(Fold(level), near={"z": [1.0]})
        return result.state.z[0], result.converged

    (roots, converged), gradients = jax.vmap(jax.value_and_grad(find_root, has_aux=True))(
        jnp.array([4.0, -1.0, 1.0])
    )
    assert converged.tolist() == [True, False, True]
    np.testing.assert_allclose([roots, gradients], [[2, np.nan, 1], [0.25, np.nan, 0.5]])
    with pytest.raises(jo.ConvergenceError, match="No fixed point"):
        analysis.fixed_point(Fold(-1), near={"z": [1.0]})


def test_the_matrix_free_spectrum_has_the_closed_forms_repeated_eigenvalues():
    cell = jo.models.Linsker(k1=0, k2=0, arbor=jo.parts.GridArbor(35, 0.2))
    result = analysis.stability(cell, at={"weights": np.zeros((35, 35))})
    np.testing.assert_allclose(
        result.eigenvalues, theory.linsker.compute_eigenvalues(6, 3**0.5), atol=1e-6
    )
    assert result.modes.weights.shape == (6, 35, 35)
    assert (result.modes.weights[0] > -1e-9).all()


def test_only_ojas_first_component_is_stable():
    points = jo.stimuli.Gaussian([4, 2, 1]).sigma_points()
    result = jax.vmap(lambda w: analysis.stability(jo.models.Oja(1), points, at={"weights": w}))(
        jnp.eye(3)
    )
    assert result.stable.tolist() == [True, False, False]
    np.testing.assert_allclose(result.eigenvalues[0], [-2, -3, -8], atol=1e-9)


@pytest.mark.parametrize(
    ("model", "between", "value", "kind"),
    [
        (Fold(), (1, -1.1), 0, "fold"),
        (Hopf(), (-1, 1), 0.3, "oscillatory"),
        (Hopf(), (1, -1), 0.3, "oscillatory"),
    ],
)
def test_normal_forms_bifurcate_at_the_predicted_value(model, between, value, kind):
    result = analysis.critical_value(model, parameter="level", between=between)
    assert (result.value, result.kind) == (pytest.approx(value, abs=1e-5), kind)


def test_continuation_continues_after_a_failure_and_no_event_is_an_error():
    table = analysis.follow(Fold(), parameter="level", values=[1, -1, 4], modes=1)
    np.testing.assert_allclose(table["growth"][:, 0], [-2, np.nan, -4])
    with pytest.raises(jo.ConvergenceError, match="No instability"):
        analysis.critical_value(Fold(), parameter="level", between=(1, 2))
