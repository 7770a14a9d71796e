import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxorg as jo
from jaxorg.models.competitive.tours import extract_tour
from jaxorg.parts import Weights
from jaxorg.parts.competition import MAX_PAIRWISE_UNITS, compute_ranks

KEY = jax.random.key(0)
RNG = np.random.default_rng(0)
POINTS, UNITS = RNG.random((30, 2)), RNG.random((12, 2))


@pytest.mark.parametrize("units", [7, MAX_PAIRWISE_UNITS + 1])
def test_ranks_are_a_stable_sort(units):
    scores = np.random.default_rng(1).integers(5, size=units).astype(float)
    assert np.array_equal(
        compute_ranks(jnp.asarray(scores), None), scores.argsort(stable=True).argsort()
    )


def test_gas_moves_each_unit_by_its_rank():
    gas = jo.models.NeuralGas(jo.Sheet(3), rate=0.5, radius=2)
    actual = gas.step(Weights(jnp.array([[3.0], [1], [2]])), jnp.zeros(1), KEY).weights[:, 0]
    assert np.allclose(actual, [3, 1, 2] * (1 - 0.5 * np.exp(-np.array([2, 0, 1]) / 2)))


def test_dot_product_rules_select_the_longer_unit_and_normalisation_rotates_it():
    state, x = Weights(jnp.array([[1.0, 0], [3, 4]])), jnp.array([1.0, 0])
    with_decay = jo.models.Kohonen(jo.Sheet(2), rate=0.5, radius=0, metric="dot")
    normalised = jo.models.NormalisedKohonen(jo.Sheet(2), rate=1, radius=0)
    assert np.allclose(with_decay.step(state, x, KEY).weights, [[1, 0], [2, 2]])
    assert np.allclose(normalised.step(state, x, KEY).weights, [[1, 0], [0.5**0.5] * 2])


@pytest.mark.parametrize("temperature", [None, 0.1])
def test_heskes_rule_is_minus_the_gradient_of_its_energy(temperature):
    model = jo.models.Heskes(jo.Sheet((3, 4)), temperature=temperature)
    state, x = Weights(jnp.asarray(UNITS.reshape(3, 4, 2))), jnp.asarray(POINTS[0])
    gradient = jax.jit(jax.grad(model.energy))(state, x).weights.reshape(12, 2)
    assert np.allclose(jax.jit(lambda: model.change(state, x, KEY))(), -gradient, atol=1e-6)


def test_soft_quantisation_never_increases_its_free_energy():
    energy = {"energy": lambda m, s: jax.vmap(m.energy, (None, 0))(s, POINTS).mean()}
    model = jo.models.SoftTopographicQuantiser(jo.Sheet(8), temperature=0.02)
    records = jo.run(model, jo.stimuli.Dataset(POINTS), steps=20, key=0, record=energy).records
    assert np.diff(records["energy"]).max() < 1e-7 < records["energy"][0] - records["energy"][-1]


@pytest.mark.parametrize(
    ("sheet", "period"),
    [(jo.Sheet(12, wrap=True), None), (jo.Sheet((4, 3), "hexagonal", (True, False)), [1, 0])],
)
def test_elastic_net_descends_its_energy(sheet, period):
    net = jo.models.ElasticNet(sheet, width=0.2, rate=0.05, period=period)
    state = Weights(jnp.asarray(UNITS.reshape(*sheet.shape, 2)))
    next_state = jo.run(net, jo.stimuli.Dataset(POINTS), steps=1, key=0, state=state).state
    gradient = jax.jit(jax.grad(net.energy))(state, jnp.asarray(POINTS)).weights
    assert np.allclose(next_state.weights - state.weights, -0.05 * 0.2 * gradient, atol=1e-6)


def test_elastic_net_stays_within_the_stimulus_range_at_any_rate():
    net = jo.models.ElasticNet(jo.Sheet((2, 2)), attraction=50, tension=50, rate=100)
    units = jo.run(net, jo.stimuli.Dataset(POINTS), steps=50, key=0).state.weights
    assert 0 <= units.min() < units.max() <= 1


def test_cities_that_share_a_unit_are_ordered_along_the_ring():
    ring = np.array([[0.0, -1], [1, 0], [0, 1], [-1, 0]])
    assert extract_tour(ring, [[0.1, 1], [1, 0.1], [-0.1, 1], [1, -0.1]]).tolist() == [3, 1, 0, 2]


@pytest.mark.slow
@pytest.mark.parametrize("scale", [1e-3, 1e3])
def test_a_locally_linear_map_learns_a_plane_exactly_at_any_scale(scale):
    model = jo.models.VectorOutputMap(jo.models.NeuralGas(jo.Sheet(4)))
    rows = np.column_stack([scale * POINTS, POINTS @ [2, -1]])
    fit = jo.run(model, jo.stimuli.Dataset(rows), steps=5000, key=0)
    assert np.allclose(
        fit.model.predict(fit.state, scale * UNITS)[:, 0], UNITS @ [2, -1], atol=1e-3
    )
    with pytest.raises(jo.InputError, match="2 inputs"):
        fit.model.predict(fit.state, rows)


SEQUENCE = [[int(bit) for bit in row] for row in ("110000", "111000", "000111", "001111")]


def train_art(rows, steps, **options):
    stimulus = jo.stimuli.Dataset(rows, shuffle=False)
    return jo.run(jo.models.ART1(**options), stimulus, steps=steps, key=0).state


@pytest.mark.parametrize(("vigilance", "opened"), [(0.5, 2), (0.7, 3), (0.8, 4)])
def test_art_category_count_on_a_known_sequence(vigilance, opened):
    assert train_art(SEQUENCE, 8, vigilance=vigilance).opened == opened


def test_art_counts_overflow_and_ignores_empty_inputs():
    state = train_art(np.eye(4, k=-1), 4, capacity=2)
    assert (state.opened, state.overflow) == (2, 1)
    assert np.array_equal(state.templates, np.eye(2, 4))


@given(st.integers(0, 999), st.floats(0, 1))
def test_art_templates_only_lose_bits(seed, vigilance):
    rows = np.random.default_rng(seed).integers(2, size=(8, 6))
    early, late = (train_art(rows, steps, vigilance=vigilance) for steps in (4, 8))
    assert np.all(late.templates <= early.templates)
    assert late.opened >= early.opened


def test_regions_connect_diagonally_and_across_a_periodic_boundary():
    assert jo.measures.count_regions(np.eye(3), jo.Sheet((3, 3))) == 1
    assert [jo.measures.count_regions([1, 0, 1], jo.Sheet(3, wrap=w)) for w in (False, True)] == [
        2,
        1,
    ]
