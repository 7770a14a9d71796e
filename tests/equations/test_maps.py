"""The competitive models against their equations."""

import numpy as np
from scipy import special

from jaxorg import Sheet, models
from tests.equations.transcription import (
    compute_gaussian,
    compute_laplacian,
    draw,
    normalise_length,
    normalise_sum,
    transcribes,
)

SHEET, X, ROWS = Sheet((2, 3)), draw(3), draw(7, 3)
H = compute_gaussian(0.8, 2, 3)


def compute_errors(s, x):
    return np.sum((x[..., None, :] - s.weights.reshape(6, -1)) ** 2, -1)


def move_units(s, x, gains):
    w = s.weights.reshape(6, -1)
    return w + gains[:, None] * (x - w)


@transcribes(models.Kohonen(SHEET, radius=0.8, rate=0.3), X)
def test_kohonen(m, s, x):
    return move_units(s, x, 0.3 * H[compute_errors(s, x).argmin()])


@transcribes(models.BatchKohonen(SHEET, radius=0.8), ROWS, batch=True)
def test_batch_kohonen(m, s, x):
    return normalise_sum(H[compute_errors(s, x).argmin(1)].T) @ x


@transcribes(models.Conscience(SHEET, rate=0.3, bias=2, win_rate=0.1), X)
def test_conscience(m, s, x):
    won = np.eye(6)[np.argmin(compute_errors(s, x) - 2 * (1 / 6 - s.wins))]
    return {"weights": move_units(s, x, 0.3 * won), "wins": s.wins + 0.1 * (won - s.wins)}


@transcribes(models.NeuralGas(SHEET, radius=1.5, rate=0.3), X)
def test_neural_gas(m, s, x):
    return move_units(s, x, 0.3 * np.exp(-compute_errors(s, x).argsort().argsort() / 1.5))


@transcribes(models.Heskes(SHEET, radius=0.8, rate=0.3), X)
def test_heskes(m, s, x):
    h = normalise_sum(H)
    return move_units(s, x, 0.3 * h[np.argmin(h @ compute_errors(s, x))])


@transcribes(models.SoftTopographicQuantiser(SHEET, radius=0.8, temperature=0.1), ROWS, batch=True)
def test_soft_topographic_quantiser(m, s, x):
    h = normalise_sum(H)
    return normalise_sum((special.softmax(-compute_errors(s, x) @ h.T / 0.1, 1) @ h).T) @ x


@transcribes(models.NormalisedKohonen(SHEET, radius=0.8, rate=0.3), X)
def test_normalised_kohonen(m, s, x):
    w = s.weights.reshape(6, 3)
    return normalise_length(w + 0.3 * np.outer(H[np.argmax(w @ x)], x))


@transcribes(models.RumelhartZipser(SHEET, rate=0.3), X)
def test_rumelhart_zipser(m, s, x):
    return move_units(s, x / x.sum(), 0.3 * np.eye(6)[np.argmax(s.weights @ x)])


@transcribes(models.ElasticNet(SHEET, width=0.3, rate=0.1), ROWS, batch=True)
def test_elastic_net(m, s, x):
    w, p = s.weights.reshape(6, 3), special.softmax(-compute_errors(s, x) / (2 * 0.3**2), 1)
    attraction = np.einsum("ij,ijk->jk", p, x[:, None] - w)
    return w + 0.1 * (m.attraction * attraction + m.tension * 0.3 * compute_laplacian(2, 3) @ w)


@transcribes(models.VectorOutputMap(models.Kohonen(SHEET, radius=0.8), 1, 0.3), X)
def test_vector_output_map(m, s, x):
    d, slopes = x[:2] - s.map_weights.reshape(6, 2), s.slopes[:, 0]
    squared = np.sum(d**2, 1)
    h = H[squared.argmin()]
    gain = 0.3 * h * (x[2] - s.values[:, 0] - np.sum(slopes * d, 1)) / (s.variances + squared)
    moves = m.map.rate * h[:, None] * d
    return {
        "map.weights": s.map_weights.reshape(6, 2) + moves,
        "values": s.values[:, 0] + gain * s.variances + np.sum(slopes * moves, 1),
        "slopes": slopes + gain[:, None] * d,
        "variances": s.variances + 0.3 * h * (squared - s.variances),
    }


TEMPLATES = np.array([[1, 0, 0, 0, 0], [1, 1, 1, 1, 1], [1, 1, 0, 0, 1], [1, 1, 1, 1, 1]])


@transcribes(models.ART1(4, 0.6), np.array([1.0, 1, 1, 0, 0]), templates=TEMPLATES, opened=3)
def test_art(m, s, x):
    overlaps = TEMPLATES[:3] @ x
    search = np.argsort(-overlaps / (1 + TEMPLATES[:3].sum(1)), kind="stable")
    category = next(index for index in search if overlaps[index] >= 0.6 * x.sum())
    return {
        "templates": np.where(np.c_[np.arange(4)] == category, TEMPLATES * x, TEMPLATES),
        "opened": 3,
    }
