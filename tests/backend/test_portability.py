"""Measures, analysis and the estimator on accelerators. The contract test covers the models."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxorg as jo
from jaxorg.analysis.fixed_points import solve_fixed_point
from jaxorg.analysis.flow import build_steady_setup
from jaxorg.backend import iterate_equations, use_profile
from jaxorg.binding import jets
from jaxorg.parts import rings
from jaxorg.som import assignment
from tests.portability import export_for_accelerators, list_portability_faults

RNG = np.random.default_rng(0)
SHEET, WEIGHTS, ROWS = jo.Sheet((4, 4)), RNG.random((4, 4, 3)), RNG.random((300, 3))
POINTS = jo.stimuli.Gaussian([4.0, 1.0]).sigma_points()
SADDLE = {"weights": np.array([0.0, 1.0])}
FIELDS = jo.parts.ConnectionFields(SHEET, SHEET, 1)


def test_the_check_finds_both_kinds_of_fault():
    def compute(rows):
        return rows @ rows.T, jax.ops.segment_sum(rows, np.zeros(len(rows), int), 1)

    assert len(list_portability_faults(compute, ROWS)) == 2


@pytest.mark.parametrize(
    "function",
    [
        lambda w: jo.measures.quantization_error(w, ROWS),
        jax.grad(lambda w: jo.measures.quantization_error(w, ROWS)),
        lambda w: jo.measures.topographic_error(w, ROWS, SHEET),
        lambda w: jo.measures.centroids(w[0], ROWS[:3]),
        lambda w: jo.parts.blur(SHEET, 1.0, w[..., 0]),
        lambda w: jo.parts.apply_neighbourhood(
            jo.Sheet((4, 4), "hexagonal"), "gaussian", 1, w.reshape(16, 3)
        ),
        lambda w: rings.apply_ring_filter(w[..., 0], w[..., 1], 0),
        lambda w: FIELDS.unfold(FIELDS.normalised(FIELDS.hebbian(w[..., 0], w[..., 1]))),
        lambda w: jo.models.Oja().respond(jo.parts.Weights(w[0, 0]), ROWS),
        lambda w: jo.stimuli.Gaussian([1, 2, 3], axes=w[0, :3]).samples(jax.random.key(0), 2),
        lambda w: jets.compute_cosines(
            jnp.ones((1, np.prod(jets.GRID), 3)), w, np.zeros((1, 2), int)
        ),
        lambda w: (
            jo.analysis.orientation_tuning(None, w, (4, 4), respond=lambda _, s, x: x @ s[0]).z
        ),
        lambda w: jo.analysis.fixed_point(
            jo.models.Oja(0.1), POINTS, near={"weights": w[0, 0, :2]}
        ),
        lambda w: jo.analysis.stability(jo.models.Oja(0.1), POINTS, at={"weights": w[0, 0, :2]}),
        lambda w: assignment._sum_unit_rows(
            w.reshape(16, 3),
            ROWS,
            None,
            assignment.assign_chunk(w.reshape(16, 3), ROWS, "euclidean", 1, True)[0],
            True,
        ),
    ],
)
def test_functions_outside_run_are_precise_and_reproducible(function):
    assert not list_portability_faults(function, WEIGHTS)


def test_a_large_batch_map_lowers_without_atomic_sums():
    def train(rows):
        model = jo.models.BatchKohonen(jo.Sheet((30, 30)), start="principal")
        return jo.run(model, jo.stimuli.Dataset(rows), steps=3, key=0).state

    rows = RNG.random((5000, 4), np.float32)
    assert not list_portability_faults(train, rows)
    assert "stablehlo.sort" in export_for_accelerators(train, rows)


def test_stability_and_continuation_need_no_eig_on_the_device():
    def analyse():
        return jo.analysis.stability(jo.models.Oja(1.0), POINTS, at=SADDLE)

    def follow():
        return jo.analysis.follow(
            jo.models.Oja(1.0), POINTS, parameter="rate", values=[1, 2], near=SADDLE
        )

    with use_profile("accelerator"):
        equations = iterate_equations(jax.make_jaxpr(lambda: analyse().eigenvalues)())
        assert "eig" not in {equation.primitive.name for equation in equations}
        np.testing.assert_allclose(analyse().eigenvalues, [3, -2], atol=1e-5)
        branch = follow()
    np.testing.assert_allclose(branch["growth"], follow()["growth"], atol=1e-5)
    assert export_for_accelerators(
        solve_fixed_point, build_steady_setup(jo.models.Oja(1.0), POINTS), SADDLE
    )
