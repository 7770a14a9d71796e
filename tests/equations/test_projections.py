"""The models of the retinotectal projection against their equations."""

import jax
import numpy as np
from scipy import special

from jaxorg import Sheet, models
from tests.equations.transcription import (
    KEY_SEED,
    compute_gaussian,
    compute_laplacian,
    compute_squared_distances,
    draw,
    normalise_sum,
    relu,
    transcribes,
)

CHAINS = models.Anatomy.intact(5, 7)
ADDRESSES, SITES = (np.arange(5) + 0.5) / 5, (np.arange(7) + 0.5) / 7
BEST_SITES = SITES[abs(ADDRESSES[:, None] - SITES).argmin(1)]


def step_haussler(m, w, cooperation, sheets):
    f = m.alpha + w * cooperation
    return w + m.dt * (f - w * sum(f.mean(axis, keepdims=True) for axis in sheets) / len(sheets))


def make_ring_coupling(width, side):
    return normalise_sum(compute_gaussian(width, side, wrap=True))


@transcribes(models.Haussler(Sheet((5, 6), wrap=True), width=1))
def test_haussler(m, s, x):
    return step_haussler(
        m, s.weights, make_ring_coupling(1, 5) @ s.weights @ make_ring_coupling(1, 6), (0, 1)
    )


@transcribes(models.HausslerProjection(CHAINS, width=1))
def test_haussler_projection(m, s, x):
    mirrored = np.pad(s.weights, [(0, 7), (0, 5)], "symmetric")
    cooperation = make_ring_coupling(1, 14) @ mirrored @ make_ring_coupling(1, 10)
    return step_haussler(m, s.weights, cooperation[:7, :5], (0, 1))


@transcribes(
    models.SelfOrganisingControlUnits(4, width=1, units_compete=True, units_cooperate=True)
)
def test_self_organising_control_units(m, s, x):
    c = make_ring_coupling(1, 4)
    return step_haussler(
        m, s.weights, np.einsum("ai,bj,ck,ijk->abc", c, c, c, s.weights), (0, 1, 2)
    )


@transcribes(models.AmariField(8))
def test_amari_field(m, s, x):
    firing = (1 + np.tanh(s.potential / m.softness)) / 2
    w = compute_gaussian(m.excitation, 8, wrap=True) - m.inhibition
    k = m.gain * (compute_gaussian(m.stimulus_width, 8, wrap=True) - m.learned_inhibition)
    return {
        "potential": s.potential + m.dt * (firing @ w + s.drive - m.threshold - s.potential),
        "drive": s.drive + m.dt * (k @ firing - s.drive) / m.slowness,
    }


@transcribes(models.SperryAddresses(CHAINS))
def test_sperry_addresses(m, s, x):
    return s.places[:, 0] + m.dt * (BEST_SITES - s.places[:, 0])


@transcribes(models.WhitelawCowan(CHAINS))
def test_whitelaw_cowan(m, s, x):
    spots, spread = (normalise_sum(1.0 * (compute_squared_distances(n) <= 1)) for n in (5, 7))
    responses = [spread @ s.weights @ spot for spot in spots]
    hebb = sum(np.outer(t, r) for t, r in zip(responses, spots, strict=True))
    adhesion = 1 + m.gradient * np.outer(SITES, ADDRESSES)
    w = s.weights + m.rate * (adhesion * hebb - m.decay * np.mean(responses, 0)[:, None])
    w /= w.mean(1, keepdims=True)
    return w / w.mean(0)


@transcribes(
    models.WillshawMalsburg(models.Anatomy.intact(2, 7)), weights=draw(7, 2, low=2, high=4.5)
)
def test_willshaw_malsburg(m, s, x):
    """A retina of two cells has one pair, so both are active."""
    lateral, h = np.r_[0, m.lateral, 0, 0, 0][abs(np.c_[:7] - np.arange(7))], np.zeros(7)
    while True:
        previous, h = h, h / 2 + s.weights.sum(1) + lateral @ relu(h - m.threshold)
        if abs(h.sum() - previous.sum()) < 0.005 * previous.sum():
            break
    y = h - m.threshold
    return 2 * 2.5 * normalise_sum(s.weights + m.rate * (y * (y > m.gate))[:, None])


@transcribes(models.ArrowModel(models.Anatomy.intact(6, 6)), fibres=[5, 4, 2, 3, 1, 0])
def test_arrow_model(m, s, x):
    """Either pairing of neighbours is drawn, and each pair is put in order."""
    outcomes = [[4, 5, 2, 3, 0, 1], [5, 2, 4, 1, 3, 0]]
    return {"fibres": lambda fibres: (fibres, outcomes[int(fibres[0] == 5)])}


@transcribes(models.BranchArrow(CHAINS, branches=2, reach=0.4), places=draw(2, 5, 1, low=0, high=1))
def test_branch_arrow(m, s, x):
    places, velocity = s.places[..., 0], np.zeros((2, 5))
    for branch, axon in np.ndindex(2, 5):
        position = places[branch, axon]
        overlap = relu(1 - abs(position - places) / 0.4) * (np.arange(5) != axon)
        sorting = (
            np.sum(overlap * (np.sign(axon - np.arange(5)) + np.sign(position - places)))
            / overlap.sum()
        )
        edges = 0.2 * (relu(1 - 20 * position) - relu(1 - 20 * (1 - position)))
        velocity[branch, axon] = (
            m.sorting * sorting
            + places[:, axon].mean()
            - position
            + m.pull * (BEST_SITES[axon] - position)
            + edges
        )
    return np.clip(places + m.dt * velocity, 0, 1)


@transcribes(models.FraserAdhesion(CHAINS, arbor=0.15, moves=[0.2]))
def test_fraser_adhesion(m, s, x):
    def compute_energy(positions):
        overlap = np.exp(-((positions[:, None] - positions) ** 2) / (2 * 0.15**2))
        pairs = np.triu(
            overlap * (1 - m.affinity * compute_gaussian(5 * m.neighbourhood, 5)), 1
        ).sum()
        contact = (
            0.15
            * (2 * np.pi) ** 0.5
            * (special.ndtr((1 - positions) / 0.15) - special.ndtr(-positions / 0.15))
        )
        return pairs + m.gradient * np.sum((positions - ADDRESSES) ** 2) - 5 * contact.sum()

    places, move_key = s.places[:, 0], jax.random.split(jax.random.key(KEY_SEED))[1]
    for fibre, move in enumerate(np.array(jax.random.normal(move_key, (5,)))):
        proposed = np.clip(places + 0.2 * move * np.eye(5)[fibre], 0, 1)
        places = min(places, proposed, key=compute_energy)
    return places


CONTACTS = draw(7, 5) * (draw(7, 5) > 0.4)


def step_markers(m, s, marker_weights):
    sources = 100 * np.eye(5)[:, [0, 4]]
    profiles = np.linalg.solve(m.decay * np.eye(5) - m.diffusion * compute_laplacian(5), sources).T
    c = np.tile(np.vstack([np.full(5, 0.45 / m.decay), profiles]), m.eyes)
    if m.eyes == 2:
        c = np.vstack([c, c[0] * np.exp(m.eye_marker * np.repeat([0, 1], 5))])
    t = s.markers + m.renewal * (
        m.diffusion * s.markers @ compute_laplacian(7) - m.decay * s.markers + c @ s.weights.T
    )
    similarity = 1 - 0.1 * np.tensordot(
        marker_weights, abs(np.log(t[1:] / t[0])[..., None] - np.log(c[1:] / c[0])[:, None]), 1
    )
    is_contact = s.weights > 0
    w = is_contact * (
        s.weights + m.rate * (similarity - similarity.mean(0, where=is_contact) + m.offset)
    )
    is_beside_strong = (compute_squared_distances(7) == 1) @ (w >= 2 * m.sprout)
    return normalise_sum(np.where(w >= m.prune, w, m.sprout * is_beside_strong), 0), t


@transcribes(models.MarkerInduction(CHAINS, sources=2, contacts=2), weights=CONTACTS)
def test_marker_induction(m, s, x):
    return dict(zip(["weights", "markers"], step_markers(m, s, [1, 1]), strict=True))


@transcribes(
    models.MarkerStripes(CHAINS, sources=2, contacts=2), weights=np.c_[CONTACTS, CONTACTS[::-1]]
)
def test_marker_stripes(m, s, x):
    w, markers = step_markers(m, s, [1, 1, m.eye_weight])
    return {"weights": normalise_sum(normalise_sum(w), 0), "markers": markers}
