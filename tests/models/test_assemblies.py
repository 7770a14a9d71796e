import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxorg as jo
from jaxorg.parts import Wiring

KEY = jax.random.key(0)


@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=5, max_size=5), st.booleans()
)
def test_a_linear_network_is_its_dense_block_matrix(links, reciprocal):
    network = jo.models.NetworkOfNetworks(
        Wiring(4, links), reciprocal, transfer="linear", start=1, leak=0
    )
    x = np.random.default_rng(0).normal(size=(4, 3))
    state = jo.replace(
        network.init(KEY, jo.stimuli.Dataset([x])), {"activity": jax.numpy.asarray(x)}
    )
    dense = np.zeros((4, 3, 4, 3))
    for (source, target), matrix in zip(links, np.asarray(state.links), strict=True):
        dense[target, :, source] += matrix
        dense[source, :, target] += reciprocal * matrix.T
    np.testing.assert_allclose(
        network.respond(state, 0 * x), 0.4 * np.tensordot(dense, x), atol=1e-5
    )


def test_hopfield_sweep_equals_the_explicit_weight_matrix_update(x64):
    patterns = np.random.default_rng(0).integers(2, size=(15, 60))
    memory = jo.models.Hopfield(patterns, corruption=0.3)
    initial_state = memory.init(KEY, None)
    spins, stored = 2 * np.array(initial_state.activity[0]) - 1, 2 * patterns - 1
    weights = stored.T @ stored - len(stored) * np.eye(60)
    for unit in np.asarray(jax.random.permutation(KEY, 60)):
        spins[unit] = 1 if weights[unit] @ spins > 0 else -1
    np.testing.assert_array_equal(2 * memory.step(initial_state, None, KEY).activity[0] - 1, spins)


@pytest.mark.parametrize(
    ("links", "message"), [([(0, 4)], "node 4"), ([(0.5, 1)], "whole numbers"), ([], "pairs")]
)
def test_invalid_graphs_are_rejected(links, message):
    with pytest.raises(jo.InputError, match=message):
        Wiring(4, links)


def test_diffusion_conserves_mass_with_open_boundaries():
    from jaxorg.parts.stencils import compute_laplacian

    field = jax.random.uniform(KEY, (5, 7))
    assert abs(compute_laplacian(jo.Sheet((5, 7), wrap=(False, True)), field).sum()) < 1e-5


def test_turings_second_morphogen_is_exhausted_but_never_negative():
    final = jo.run(jo.models.Turing(jo.Sheet(20, wrap=True)), steps=40_000, key=0).state
    assert final.second.min() == pytest.approx(0, abs=1e-6)
    assert final.first.max() < 2  # clipping at zero would create mass, and overshoot this
