"""Rules fitted to recordings, against transcriptions, linear least squares and known noise."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import optimize

import jaxorg as jo
from experiments.bcm import _protocols as protocols
from experiments.bcm.triplets import predict_changes

RNG = np.random.default_rng(0)
INPUTS, START = RNG.normal(size=(12, 30, 3)), 0.4 * RNG.normal(size=(12, 2, 3))
TERMS = {"x y": 1.0, "y^2 w": -1.0, "w": 0.0}
OJA, FAMILY = (jo.models.PolynomialRule.of(terms, rate=0.05) for terms in (TERMS, list(TERMS)))


@pytest.fixture(scope="module")
def recording():
    return jax.device_get(jo.analysis.simulate_recording(OJA, INPUTS, START))


def test_a_polynomial_rule_equals_its_equation():
    rule = jo.models.PolynomialRule.of(
        {"y**2*x": 1, "x y theta": -1, "1": 0.1}, rate=0.02, memory=4
    )
    simulated = jo.analysis.simulate_recording(rule, INPUTS[:1], START[0])
    w, theta = START[0], np.full(2, 0.5)
    for step, x in enumerate(INPUTS[0]):
        y = w @ x
        w, theta = w + 0.02 * (np.outer(y * (y - theta), x) + 0.1), theta + (y**2 - theta) / 4
        np.testing.assert_allclose(simulated.activity[0, step], y, atol=1e-5)
    np.testing.assert_allclose(simulated.weights[0, -1], w, atol=1e-5)


@pytest.mark.slow
def test_standard_errors_match_the_scatter_of_repeated_fits(recording):
    """Each group of trajectories is an experiment of its own, with noise that drifts in time."""
    rng, scores = np.random.default_rng(1), []
    for _ in range(6):
        noise = 0.02 * rng.normal(size=recording.activity.shape)
        activity = recording.activity + noise + 0.5 * np.roll(noise, 1, 1)
        table = jo.analysis.fit_rule(FAMILY, INPUTS, activity=activity, starts=1).table
        scores += list((table["estimate"] - list(TERMS.values())) / table["standard_error"])
    assert 0.5 < np.sqrt(np.mean(np.square(scores))) < 1.6


@pytest.mark.slow
def test_sparse_weights_determine_the_rule_and_collinear_terms_are_flagged(recording):
    weights = recording.weights + 0.002 * np.random.default_rng(2).normal(
        size=recording.weights.shape
    )
    weights[:, np.arange(30) % 5 > 0] = np.nan
    estimate = jo.analysis.fit_rule(FAMILY, INPUTS, weights=weights, starts=2)
    np.testing.assert_allclose(estimate.table["estimate"], list(TERMS.values()), atol=0.03)
    assert estimate.table["is_identified"].all()
    value, error = estimate.compute_plasticity(1.0, 2.0, 0.25)
    assert abs(value - 1) < 4 * error < 0.1

    signs = np.sign(INPUTS)  # x² = 1, so the data cannot tell "x^2 w" from "w"
    activity = (
        jo.analysis.simulate_recording(OJA, signs, START).activity + weights[:, :1, :, 0] / 1e3
    )
    family = jo.models.PolynomialRule.of([*TERMS, "x^2 w"], rate=0.05)
    table = jo.analysis.fit_rule(
        family, signs, activity=activity, initial_weights=START, starts=2
    ).table
    assert table["is_identified"].values.tolist() == [True, True, False, False]


@pytest.mark.parametrize(
    ("rule", "arguments", "message"),
    [
        (jo.models.Oja(), {}, "LocalRule"),
        (jo.models.PolynomialRule, {}, "an instance"),
        (FAMILY, {}, "either activity or weights"),
        (FAMILY, {"activity": np.ones((12, 29, 2))}, r"\(12, 30, any\)"),
        (FAMILY, {"activity": np.full((12, 30, 2), np.nan)}, "Every recorded value"),
        (FAMILY, {"activity": np.ones((12, 30, 1)), "initial_weights": START}, "initial_weights"),
        (FAMILY, {"activity": np.where(INPUTS > 2, 1, np.nan)}, "unknowns"),
    ],
)
def test_an_invalid_recording_is_refused(rule, arguments, message):
    with pytest.raises(jo.InputError, match=message):
        jo.analysis.fit_rule(rule, INPUTS, **arguments)


@pytest.mark.parametrize("interaction", ["all", "nearest"])
def test_the_triplet_rule_equals_its_sums_over_spikes(interaction):
    pre, post = np.array([0, 12, 30, 55.0]), np.array([5, 12, 41, 50.0])

    def sum_trace(times, now, tau):
        terms = np.exp((times[times < now] - now) / tau)
        return terms.sum() if interaction == "all" else terms[-1:].sum()

    expected = sum(sum_trace(pre, t, 16.8) * (1 + 2 * sum_trace(post, t, 114)) for t in post)
    expected -= sum(sum_trace(post, t, 33.7) * (3 + 4 * sum_trace(pre, t, 101)) for t in pre)
    spikes = jo.stimuli.merge_spike_trains(pre, post, length=10)
    rule = jo.models.TripletSTDP(1, 2, 3, 4, interaction=interaction)
    assert jo.run(rule, spikes, steps=10, key=0).state.weight_change == pytest.approx(
        expected, 1e-5
    )


@pytest.mark.slow
def test_fitted_amplitudes_and_errors_equal_linear_least_squares():
    spikes, names = (
        protocols.stack_spikes(protocols.list_pairing_protocols()),
        ["pair_potentiation", "triplet_potentiation", "pair_depression"],
    )
    design = np.stack(
        [predict_changes(jo.models.TripletSTDP(*row), spikes) for row in np.eye(3)], 1
    )
    observed = design @ [2e-3, 6e-3, 7e-3] + 0.01 * np.cos(np.arange(10))
    table = jo.analysis.fit_measurements(
        lambda rule: predict_changes(rule, spikes),
        jo.models.TripletSTDP(1e-3, 1e-3, 1e-3),
        observed=observed,
        standard_error=0.02,
        fit=names,
        starts=2,
    ).table
    np.testing.assert_allclose(table["estimate"], optimize.nnls(design, observed)[0], rtol=1e-3)
    errors = 0.02 * np.sqrt(np.diag(np.linalg.inv(design.T @ design)))
    np.testing.assert_allclose(table["standard_error"], errors, rtol=1e-2)


def test_two_equally_good_optima_are_not_reported_as_identified():
    estimate = jo.analysis.fit_measurements(
        lambda cell: jnp.stack([cell.k1**2, cell.k2]),
        jo.models.Linsker(),
        observed=[1, -2],
        standard_error=0.01,
        fit={"k1": (-2, 2), "k2": (-4, 0)},
    )
    assert estimate.table["is_identified"].values.tolist() == [False, True]
