import itertools

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize

import jaxorg as jo
from jaxorg.models.hebbian.linsker_online import build_input_stimulus
from jaxorg.models.hebbian.network import _output_covariance


def test_k1_and_k2_are_the_first_positional_arguments_of_linsker():
    cell = jo.models.Linsker(0.2, -2)
    assert (cell.k1, cell.k2, cell.dt) == (0.2, -2, 0.5)


def test_the_online_rule_averages_to_linskers_drift(x64):
    arbor, key = jo.parts.GridArbor(3, 0.5), jax.random.key(0)
    cell = jo.models.Linsker(arbor=arbor)
    batch = build_input_stimulus(cell).sigma_points().support()
    state = cell.init(key, None)
    mean = jo.models.LinskerOnline(arbor=arbor).mean_change(state, batch, key)
    np.testing.assert_allclose(mean, cell.drift(state, None).weights, atol=1e-12)


def test_a_layers_covariance_equals_the_double_sum(x64):
    arbor = jo.parts.GridArbor(4, 0.5)
    cell = jo.models.Linsker(ratio=1.3, arbor=arbor)
    weights = np.random.default_rng(0).normal(size=(1, 4, 4))
    v, x = np.ravel(arbor.shares * weights[0]), np.reshape(arbor.positions, (-1, 2))
    shifts = np.array([[0, 0], [0.5, -1], [1.5, 0.5]])
    q = np.array([v @ cell.covariance.at(1.3 * (s + x[:, None] - x)) @ v for s in shifts])
    np.testing.assert_allclose(_output_covariance(cell, arbor, weights).at(shifts), q / q[0])


def test_idealised_layers_deepen_as_in_an_independent_calculation():
    constants = [(5**0.5, 0.35), *3 * [(1, 0.32)]]
    means, curves = zip(
        *jo.theory.linsker.ideal_layers(constants, np.arange(0, 4, 0.02)), strict=True
    )
    np.testing.assert_allclose(means, [0.126, 0.122, 0.122, 0.122], atol=0.003)
    np.testing.assert_allclose(np.min(curves, 1), [-0.125, -0.196, -0.241, -0.272], atol=0.01)


@given(st.lists(st.floats(-5, 5), min_size=6, max_size=6), st.floats(0.01, 5.99))
def test_fixed_sum_is_the_nearest_feasible_point(weights, total):
    w = np.array(weights)
    shift = optimize.brentq(lambda s: np.clip(w + s, 0, 1).sum() - total, -6, 6)
    actual = jax.jit(jo.parts.fixed_sum)(w, total, 0.0, 1.0)
    np.testing.assert_allclose(actual, np.clip(w + shift, 0, 1), atol=1e-5)


def test_sparse_codes_equal_the_lasso(x64):
    from sklearn.linear_model import Lasso

    model, x = jo.models.SparseCoding(7, 0.3, settling=3000), np.array([1.0, -2, 0.5, 0, 1])
    state = model.init(jax.random.key(0), jo.stimuli.Uniform(5))
    lasso = Lasso(0.3 / 5, fit_intercept=False, tol=1e-12).fit(np.array(state.weights.T), x)
    np.testing.assert_allclose(model.respond(state, x), lasso.coef_, atol=1e-7)


def test_the_reversible_code_starts_as_the_identity_and_has_the_fewest_impulses():
    words, probabilities = jo.stimuli.list_binary_words(2), np.array([0.1, 0.3, 0.15, 0.45])
    model, source = (
        jo.averaged(jo.models.ReversibleCode(1)),
        jo.stimuli.Patterns(words, probabilities),
    )
    initial_state, final_state = (
        jo.run(model, source, steps=steps, key=0).state for steps in (0, 1)
    )
    np.testing.assert_array_equal(model.respond(initial_state, words), words)
    min_impulses = min(probabilities @ np.sum(code, 1) for code in itertools.permutations(words))
    assert probabilities @ model.respond(final_state, words).sum(1) == pytest.approx(min_impulses)


def test_total_correlation_of_a_parity_bit():
    words = [[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]]
    assert jo.measures.compute_total_correlation(words) == pytest.approx(1)
    assert jo.measures.compute_total_correlation(np.array(words)[:, :2]) == pytest.approx(0)


def test_a_gabor_is_fitted_exactly_and_noise_is_not():
    y, x = np.indices((16, 16))
    position = (x - 9 + 1j * (y - 6)) * np.exp(-2j)
    field = np.exp(-(position.real**2) / 8 - position.imag**2 / 18) * np.cos(
        1.2 * position.real + 1
    )
    fit = jo.measures.fit_gabor(field)
    np.testing.assert_allclose(fit[:7], [9, 6, 2, 0.6 / np.pi, 2, 3, 1], atol=1e-3)
    assert jo.measures.fit_gabor(np.random.default_rng(0).normal(size=(16, 16))).explained < 0.2


@pytest.mark.slow
def test_the_leading_mode_of_layer_g_is_rotationally_symmetric():
    arbor = jo.parts.GridArbor(15, 0.3)
    rules = jo.models.linsker_layers(arbor)
    cell = jo.models.develop_layers(rules, key=jax.random.key(0), cells=8)["G"].model
    sites, root = arbor.positions.reshape(-1, 2), np.sqrt(arbor.shares).ravel()
    q = cell.covariance.at(cell.ratio * (sites[:, None] - sites))
    leading_mode = np.linalg.eigh(root[:, None] * (q + cell.k2) * root)[1][:, -1].reshape(15, 15)
    np.testing.assert_allclose(leading_mode, np.rot90(leading_mode), atol=1e-3)
