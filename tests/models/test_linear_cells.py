import jax
import numpy as np
import pytest

import jaxorg as jo
from jaxorg import theory

VARIANCES = [4, 2, 1, 0.5, 0.25]


def test_online_oja_has_the_predicted_stationary_error():
    def compute_error(model, state):
        return 1 - state.weights[0] ** 2 / (state.weights**2).sum()

    stimulus = jo.stimuli.Gaussian(VARIANCES)
    table = jo.sweep(
        jo.models.Oja(0.002),
        stimulus,
        steps=12_000,
        seeds=64,
        record={"error": compute_error},
        every=200,
    )
    measured = float(table["error"].sel(step=slice(4000, None)).mean())
    assert measured == pytest.approx(theory.oja.compute_stationary_error(0.002, VARIANCES), rel=0.1)


def test_averaged_oja_finds_the_first_component_exactly(x64):
    points = jo.stimuli.Gaussian(VARIANCES).sigma_points()
    cell = jo.run(jo.averaged(jo.models.Oja(0.02)), points, steps=3000, key=0).state
    np.testing.assert_allclose(abs(cell.weights), [1, 0, 0, 0, 0], atol=1e-12)


def test_linskers_separable_drift_equals_the_dense_equation(x64):
    cell = jo.models.Linsker(k1=0.2, arbor=jo.parts.GridArbor(9, 0.4))
    state = cell.init(jax.random.key(0), None)
    sites, a = np.reshape(cell.arbor.positions, (-1, 2)), np.ravel(cell.arbor.shares)
    q = np.exp(-3 * np.sum((sites[:, None] - sites) ** 2, -1) / 2)
    expected = 0.2 + (q - 3) @ (a * np.ravel(state.weights))
    np.testing.assert_allclose(np.ravel(cell.drift(state, None).weights), expected, atol=1e-12)


def test_linskers_energy_never_increases_and_scattered_synapses_form_a_centre(x64):
    def compute_energy(cell, state):
        weighted = cell.arbor.shares * state.weights
        g = weighted.sum()
        return -cell.k1 * g - (weighted @ cell.correlate(weighted) + cell.k2 * g**2) / 2

    cell = jo.models.Linsker(arbor=jo.parts.ScatteredArbor.drawn(600, jax.random.key(0)))
    result = jo.run(cell, steps=2500, key=0, record={"energy": compute_energy}, every=5)
    assert np.diff(result.records["energy"]).max() < 1e-14
    assert jo.measures.mean_weight(result.state.weights, cell.arbor) == pytest.approx(
        0.166, abs=0.003
    )


def test_two_infomax_cells_become_redundant_with_noise():
    noise = np.array([0.2, 0.5, 2])
    table = jo.sweep(
        jo.models.InfomaxCells([[1, 0.5], [0.5, 1]], rate=jo.Exponential(0.05, 1e-4)),
        steps=4000,
        over={"noise": noise},
        measure={"cosine": lambda _, state: abs(state.weights[0] @ state.weights[1])},
    )
    np.testing.assert_allclose(
        table["cosine"][:, 0], theory.infomax.compute_two_cell_cosine(0.5, noise), atol=1e-3
    )
