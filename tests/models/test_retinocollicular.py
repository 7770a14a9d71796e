"""Koulakov's and Gierer's models, each beside a loop that takes one proposal at a time."""

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist

import jaxorg as jo
from jaxorg.models import Gierer, Koulakov, MouseAnatomy
from jaxorg.parts import Mosaic, draw_uniform_noise

MOUSE = MouseAnatomy(Mosaic(14), Mosaic(43, 0.733, 1), extra_epha=0.93)


def compute_affinities(mouse, is_isl2):
    """Return R_A L_A and R_B L_B for each pair of cells."""
    (nt, dv), (ap, ml) = mouse.retina.positions.T, mouse.colliculus.positions.T
    epha = 1.05 + 0.85 * np.exp(1.8 * (nt - 1)) + 1.64 * np.exp(2.9 * (nt - 1)) + 0.93 * is_isl2
    ephrin_a2 = np.maximum(0.35 * np.exp(-2 * abs(ap - 0.8)) - 0.06, 0)
    ephrin_a = ephrin_a2 + 0.05 + np.maximum(0.9 * np.exp(3 * (ap - 1)) - 0.1, 0)
    return np.outer(epha / 3.54, ephrin_a), np.outer(np.exp(dv - 1), np.exp(-ml / 0.733))


def run_koulakov_sequentially(model, state, key):
    """Return W after one step, and the number of removals. ΔE is a difference of total energies."""
    retina, colliculus = model.anatomy.retina.positions, model.anatomy.colliculus.positions
    repulsion, attraction = compute_affinities(model.anatomy, np.asarray(state.is_isl2))
    c, distance = np.exp(-cdist(retina, retina) / 0.11), cdist(colliculus, colliculus)
    u = 1e4 / len(colliculus) * np.exp(-(distance**2) / (2 * 0.1**2)) * (distance <= 0.25)
    np.fill_diagonal(u, 1)

    def compute_energy(w):
        n, m = w.sum(1), w.sum(0)
        # The last two terms make a synapse's interaction with its own pair of cells 2W + 1.
        activity = (np.sum(w * (c @ w @ u)) + np.sum(w**2)) / 2
        competition = np.sum(n**2 - 500 * np.sqrt(n)) + np.sum(m**2)
        return np.sum(w * (90 * repulsion - 135 * attraction)) + competition - 0.00625 * activity

    w, removal_count = np.array(state.weights), 0
    synapses = [(*pair, object()) for pair in np.ndindex(w.shape) for _ in range(int(w[pair]))]
    for batch_key in jax.random.split(key, model.iteration_count // model.batch_size):
        candidates = list(synapses)
        draws = np.asarray(draw_uniform_noise(batch_key, (3, 2 * model.batch_size)))
        for index, (first, second, acceptance) in enumerate(draws.T):
            if index % 2 == 0:
                sign, synapse = 1, (int(first * len(w)), int(second * len(w.T)), object())
            elif candidates and candidates[int(first * len(candidates))] in synapses:
                sign, synapse = -1, candidates[int(first * len(candidates))]
            else:
                continue
            changed = w.copy()
            changed[synapse[:2]] += sign
            difference = compute_energy(changed) - compute_energy(w)
            if acceptance < 1 / (1 + np.exp(min(4 * difference, 500))):
                w, removal_count = changed, removal_count + (sign < 0)
                if sign > 0:
                    synapses.append(synapse)
                else:
                    synapses[synapses.index(synapse)] = synapses[-1]
                    synapses.pop()
    return w, removal_count


@pytest.mark.slow
def test_koulakov_equals_the_sequential_chain(x64):
    model = Koulakov(
        MOUSE, interaction_width=0.1, interaction_radius=0.25, iteration_count=2000, batch_size=50
    )
    step, state = jax.jit(Koulakov.step), model.init(jax.random.key(0), None)
    for key in jax.random.split(jax.random.key(1)):
        expected, removal_count = run_koulakov_sequentially(model, state, key)
        state = step(model, state, None, key)
        np.testing.assert_array_equal(state.weights, expected)
        assert removal_count > 100


@pytest.mark.slow
def test_koulakov_reports_a_full_synapse_list():
    model = Koulakov(MOUSE, iteration_count=250, max_synapses_per_cell=1)
    with pytest.raises(jo.DivergenceError):
        jo.run(model, steps=1, key=0)


def test_gierer_equals_the_numpy_transcription(x64):
    model, key = Gierer(MOUSE, terminal_count=5, growth_rate=0.1), jax.random.key(1)
    state, step = model.init(jax.random.key(0), None), jax.jit(Gierer.step)
    targets, c = np.array(state.targets), np.zeros(43)
    potential = np.subtract(*compute_affinities(MOUSE, np.asarray(state.is_isl2)))
    neighbours = MOUSE.colliculus.list_voronoi_neighbours()
    for epoch_key in jax.random.split(key, 10):
        for samples in np.asarray(5 * draw_uniform_noise(epoch_key, (5, 14))).astype(int):
            for axon, terminal in enumerate(samples):
                options = neighbours[targets[terminal, axon]]
                targets[terminal, axon] = options[np.argmin(potential[axon, options] + c[options])]
            c += (0.1 * np.bincount(targets.ravel(), minlength=43) - 0.1 * c) / 5
        state = step(model, state, None, epoch_key)
    np.testing.assert_array_equal(state.targets, targets)
    np.testing.assert_allclose(state.compensation, c - c.mean(), atol=1e-12)
    expected = [np.bincount(column, minlength=43) for column in targets.T]
    np.testing.assert_array_equal(model.count_synapses(state), expected)


@given(st.integers(4, 150), st.floats(0.1, 1), st.integers(0, 1000))
def test_a_mosaic_keeps_its_spacing_and_lists_every_neighbour(cell_count, aspect_ratio, seed):
    mosaic = Mosaic(cell_count, aspect_ratio, seed)
    assert (np.linalg.norm(mosaic.relative_positions - 0.5, axis=1) <= 0.5).all()
    assert pdist(mosaic.positions).min() >= np.sqrt(0.386 * aspect_ratio / cell_count)
    distances = cdist(mosaic.positions, mosaic.positions)
    _, squared = mosaic.find_nearby_tiles(0.2)
    np.testing.assert_array_equal((squared <= 0.2**2).sum((1, 2)), (distances <= 0.2).sum(1))


def test_voronoi_neighbours_are_mutual_and_include_the_nearest_cell():
    mosaic = Mosaic(500, 0.733)
    table, is_linked = mosaic.list_voronoi_neighbours(), np.zeros((500, 500), bool)
    np.put_along_axis(is_linked, table, True, 1)
    nearest = np.argsort(cdist(mosaic.positions, mosaic.positions), axis=1)[:, 1]
    assert (table[:, 0] == np.arange(500)).all()
    assert (is_linked == is_linked.T).all()
    assert is_linked[np.arange(500), nearest].all()
    assert 5.5 < is_linked.sum(1).mean() - 1 < 6  # Euler's formula, less the border


def test_genotypes_change_only_their_own_gradient():
    wild_type, _, two_alleles, no_ephrin, no_math5 = (
        MouseAnatomy.from_genotype(name) for name in jo.models.GENOTYPES
    )
    is_isl2 = wild_type.draw_isl2_cells(jax.random.key(0))
    assert is_isl2.mean() == pytest.approx(0.4, abs=0.035)
    extra = two_alleles.compute_receptors(is_isl2) - wild_type.compute_receptors(is_isl2)
    np.testing.assert_allclose(extra, np.outer([1.86 / 3.54, 0], is_isl2), atol=1e-6)
    expected = wild_type.compute_ligands() * np.array([[0], [1]])
    np.testing.assert_array_equal(no_ephrin.compute_ligands(), expected)
    assert (no_math5.retina.cell_count, no_math5.colliculus.cell_count) == (200, 2000)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: MouseAnatomy.from_genotype("wildtype"), "Did you mean 'wild type'"),
        (lambda: Mosaic(10**6), "cell_count"),
        (lambda: Mosaic(aspect_ratio=2), "aspect_ratio is 2"),
        (lambda: Koulakov(iteration_count=1001), "multiple of batch_size"),
        (lambda: Koulakov(interaction_radius=0), "interaction_radius is 0"),
    ],
)
def test_invalid_fields_are_rejected(build, message):
    with pytest.raises(jo.InputError, match=message):
        build()
