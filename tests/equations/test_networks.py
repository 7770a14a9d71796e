"""The cooperative, binding and assembly models against their equations."""

import itertools

import numpy as np

import jaxorg as jo
from jaxorg import Sheet, models
from tests.equations.transcription import (
    compute_gaussian,
    compute_laplacian,
    compute_squared_distances,
    draw,
    normalise_length,
    normalise_sum,
    relu,
    sigmoid,
    transcribes,
)

MATRIX, SIGNS = draw(4, 4, low=-1, high=1), np.sign(draw(3, 7) - 0.5)
TORUS = Sheet((4, 6), wrap=True)


@transcribes(models.BrainStateInABox(MATRIX, 2))
def test_brain_state_in_a_box(m, s, x):
    return np.clip(s.activity[0] + 2 * MATRIX @ s.activity[0], -1, 1)


@transcribes(
    models.BidirectionalMemory(SIGNS, SIGNS[::-1, :5]), first=SIGNS[0] * SIGNS[1], second=1
)
def test_bidirectional_memory(m, s, x):
    w = sum(np.outer(b, a) for a, b in zip(m.first, m.second, strict=True))
    second = np.sign(w @ s.first[0])
    return {"second": second, "first": np.sign(w.T @ second)}


@transcribes(
    models.NetworkOfNetworks(jo.parts.Wiring(2, [(0, 1)]), threshold=0.3, inhibition=0.1, rate=0.5),
    draw(2, 3, low=-2),
)
def test_network_of_networks(m, s, x):
    def compute_rms(rows):
        return np.sqrt(np.mean(rows**2, 1, keepdims=True))

    a, link = s.activity, s.links[0]
    u = (
        m.leak * a
        + m.feedback * np.einsum("mij,mj->mi", s.within, a)
        + m.gain * np.array([link.T @ a[1], link @ a[0]])
        + x
    )
    a = np.clip(u * relu(1 - (0.3 + 0.1 * compute_rms(a).sum()) / compute_rms(u)), -1, 1)
    return {
        "activity": a,
        "links": link + 0.5 * np.outer(a[1], a[0]) / 3,
        "within": s.within + 0.5 * a[..., None] * a[:, None] / 3,
    }


@transcribes(models.Ising(TORUS, 1.5, 0.2, mean_field=True))
def test_mean_field_ising(m, s, x):
    """The stochastic form is tested against Boltzmann's distribution."""
    spins, adjacency = s.spins.ravel().copy(), compute_squared_distances(4, 6, wrap=True) == 1
    for site in np.argsort(np.indices((4, 6)).sum(0).ravel() % 2):
        spins[site] = 2 * sigmoid(2 * (adjacency[site] @ spins + 0.2) / 1.5) - 1
    return spins


def step_competition(m, s, firing, support):
    u, v = s.competitors, s.inhibitor
    return {
        "competitors": u
        + m.dt * (-u + m.excitation * support - m.inhibition * relu(v) - m.rest + m.inputs),
        "inhibitor": v + m.dt * (-v + firing.sum(0) - m.inhibitor_rest) / m.lag,
    }


@transcribes(models.Maxselector(draw(5), threshold=0.5))
def test_maxselector(m, s, x):
    return step_competition(m, s, s.competitors > 0.5, s.competitors > 0.5)


def sum_within(radius, layers):
    squared = compute_squared_distances(6, 6, wrap=True)
    return (layers.reshape(-1, 36) @ ((squared > 0) & (squared <= radius**2))).reshape(layers.shape)


@transcribes(models.DevStereopsis(draw(3, 6, 6), reach=2))
def test_dev_stereopsis(m, s, x):
    firing = sigmoid((s.competitors - m.threshold) / m.temperature)
    return step_competition(m, s, firing, sum_within(2, firing) / 12)


@transcribes(models.MarrPoggio(draw(3, 6, 6).round()), active=draw(3, 6, 6, high=1.0)[::-1].round())
def test_marr_poggio(m, s, x):
    c, rivals = s.active, np.zeros((3, 6, 6))
    for d, other in itertools.permutations(range(3), 2):
        rivals[d] += c[other] + np.roll(c[other], d - other, 1)
    return sum_within(2, c) - m.inhibition * rivals + m.evidence >= m.threshold


@transcribes(models.CooperativeFlow(draw(5, 2), draw(6, 2), 3, 0.5, 0.3))
def test_cooperative_flow(m, s, x):
    offsets = m.after - m.before[:, None]
    moves = np.take_along_axis(offsets, np.linalg.norm(offsets, axis=-1).argsort(1)[:, :3, None], 1)
    proximity = np.exp(-np.sum((m.before[:, None] - m.before) ** 2, -1) / (2 * 0.5**2)) - np.eye(5)
    agreement = np.exp(-np.sum((moves[:, :, None, None] - moves) ** 2, -1) / (2 * 0.3**2))
    return normalise_sum(
        s.weights
        * (0.001 + np.einsum("ij,icjd,jd->ic", normalise_sum(proximity), agreement, s.weights))
    )


@transcribes(models.Turing(Sheet(6, wrap=True)))
def test_turing(m, s, x):
    u, v, laplacian, c = (
        s.first,
        s.second,
        compute_laplacian(6, wrap=True),
        55 * (1 + m.catalyst) / 32,
    )
    return {
        "first": u + m.dt * ((2 - 7 * u**2 - 50 * u * v) / 32 + c + laplacian @ u / 2),
        "second": v + m.dt * ((7 * u**2 + 50 * u * v - 2 * v) / 32 - c + laplacian @ v / 4),
    }


@transcribes(models.Schnakenberg(Sheet((3, 4))))
def test_schnakenberg(m, s, x):
    u, v, laplacian = s.first.ravel(), s.second.ravel(), compute_laplacian(3, 4)
    return {
        "first": u + m.dt * (m.source - u + u**2 * v + laplacian @ u),
        "second": v + m.dt * (m.feed - u**2 * v + m.diffusion * laplacian @ v),
    }


@transcribes(models.CompetitiveLayers(MATRIX @ MATRIX.T / 20, 3, 2, temperature=0.1))
def test_competitive_layers(m, s, x):
    a = s.activity
    return relu(
        a + m.dt * (2 * (m.drive - a.sum(1, keepdims=True)) + m.compatibility @ a - 0.1 * a)
    )


@transcribes(models.ControlUnits(draw(6, 3, 2), Sheet((2, 3)), 2, 1))
def test_control_units(m, s, x):
    neighbours = normalise_sum(compute_gaussian(1, 2, 3) - np.eye(6))
    drive = m.similarity + 2 * np.tensordot(neighbours, s.activity, 1)
    return normalise_length(s.activity**m.sharpness * drive + 1e-6, 1)


@transcribes(
    models.ElasticGraph(draw(1, 4, 3, 3), Sheet((2, 2)), 0.1, 1, 1),
    shift=[[1, 0], [0, 1], [-1, 0], [0, 0]],
    rigid=0,
)
def test_elastic_graph(m, s, x):
    shifts, candidates = s.shift[0].copy(), np.array(list(np.ndindex(3, 3))) - 1
    for node in (0, 3):
        distortion = np.sum((candidates[:, None] - shifts[1:3]) ** 2, (1, 2))
        shifts[node] = candidates[np.argmax(m.similarity[0, node].ravel() - 0.1 * distortion)]
    return {"shift": shifts, "turn": 1}


@transcribes(
    models.DynamicLinks(draw(2, 6, 4), Sheet((2, 2)), Sheet((2, 3)), period=1),
    recognition=[0.9, 0.7],
)
def test_dynamic_links(m, s, x):
    image, stored, r = (
        np.sqrt(s.image_potential / 2),
        np.sqrt(s.stored_potential / 2),
        s.recognition,
    )
    drives = {
        "image": (compute_gaussian(1, 2, 3) - m.inhibition) @ image
        + m.coupling * (s.weights * stored[:, None]).max((0, 2)),
        "stored": (compute_gaussian(1, 2, 2) - m.inhibition) @ stored.max(0)
        + m.coupling * (s.weights * image[:, None]).max(1),
    }
    expected = {
        "recognition": r + m.dt * m.rivalry * r * (stored.sum(1) - np.max(r * stored.sum(1)))
    }
    for name, drive in drives.items():
        h, fatigue = vars(s)[f"{name}_potential"], vars(s)[f"{name}_fatigue"]
        expected[f"{name}.potential"] = h + m.dt * (drive - h - m.self_inhibition * fatigue)
        expected[f"{name}.fatigue"] = fatigue + m.dt * np.where(
            h > fatigue, m.tiring, m.recovery
        ) * (h - fatigue)
    grown = s.weights * (1 + m.rate * (s.coincidence + m.dt * stored[:, None] * image[:, None]))
    return expected | {
        "weights": grown / np.maximum(1, (grown / m.similarity).max(1, keepdims=True))
    }


@transcribes(
    models.OlfactorySegmentation(MATRIX, draw(4), noise=0),
    activity=draw(4) / 4,
    inhibition=draw(4)[::-1] / 5,
)
def test_olfactory_segmentation(m, s, x):
    a, y = s.activity, s.inhibition / 0.2
    drive = a / 0.2 - 1.9 * (0.6 * y + 0.4 * y**2) + MATRIX @ a + m.odour - s.fatigue - 0.4
    return {
        "activity": a + m.dt * (sigmoid(drive / 0.05) - a) / 0.9,
        "inhibition": s.inhibition
        + m.dt * (sigmoid((1.3 * a / 0.2 - m.self_inhibition * y - 0.6) / 0.05) - s.inhibition),
        "fatigue": s.fatigue + m.dt * (m.tiring * a - m.recovery * s.fatigue),
    }


CELLS = {"ready": [1, 1, 0, 0], "average": [0.1, 0.39, 0.3, 0.01], "activity": [0.2, 0.7, 0.1, 0]}


def step_bursts(s, x, links):
    e = s.ready * np.clip(
        0.1 * x + 0.89 * s.activity + links @ s.activity - 0.22 * s.inhibition, 0, 1
    )
    g = 0.65 * s.average + 0.35 * e
    h = min(0.63 * s.inhibition + 0.72 * s.activity.mean(), 1)
    return {
        "activity": e,
        "inhibition": h,
        "average": g,
        "ready": np.where(s.ready, g <= 0.4, g <= 0.01),
    }


@transcribes(models.BurstingOscillators(draw(4, 4) / 10, noise=0), draw(4), **CELLS)
def test_bursting_oscillators(m, s, x):
    return step_bursts(s, x, m.links)


@transcribes(models.VisualSegmentation([[0, 0], [0, 1]], 0.05, 0.1, noise=0), draw(4), **CELLS)
def test_visual_segmentation(m, s, x):
    links = np.array([[0, 0.1, 0.05, 0], [0.1, 0, 0, 0], [0.05, 0, 0, 0.1], [0, 0, 0.1, 0]])
    return step_bursts(s, x, links)


@transcribes(
    models.CocktailParty(noise=0),
    draw(4),
    **CELLS,
    since_burst=[1, 9, 6, 40],
    weights=draw(4, 4, low=0.04, high=0.08) * (1 - np.eye(4)),
)
def test_cocktail_party(m, s, x):
    """Cell 1 ends a burst. Coactivity is a quarter cosine to a lag of 3, and another to 7.5."""
    expected, w, rest = step_bursts(s, x, s.weights), s.weights.copy(), 5 * m.rest
    lags = s.since_burst + 1 - (expected["average"][1] - 0.4) / (expected["average"][1] - 0.39)
    for other in (0, 2):
        coactivity = np.cos(np.interp(lags[other], [0, 3, 7.5], [0, np.pi / 2, np.pi]))
        w[1, other] += (
            5 * m.modulation * (1 - ((w[1, other] - rest) / (0.8 * rest)) ** 2) * coactivity
        )
    return expected | {"weights": w}
