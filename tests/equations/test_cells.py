"""The Hebbian, BCM and infomax models against their equations."""

import itertools

import jax
import numpy as np
from scipy import special

import jaxorg as jo
from jaxorg import Sheet, models
from tests.equations.transcription import (
    KEY_SEED,
    compute_gaussian,
    compute_gradient,
    compute_squared_distances,
    draw,
    normalise_length,
    normalise_sum,
    relu,
    shift_to_sum,
    sigmoid,
    transcribes,
)

X, ROWS, BITS = draw(4, low=-1), draw(6, 4, low=-1), 1.0 * (draw(6, 3) > 0.5)
COVARIANCE, ARBOR = np.cov(ROWS.T), jo.parts.GridArbor(3, 0.5)
SHARES = normalise_sum(np.exp(-compute_squared_distances(3, 3)[4] / 4))
SGD = {"optimiser": "sgd", "rate": 0.1}


@transcribes(models.Oja(0.1), X)
def test_oja(m, s, x):
    y = s.weights @ x
    return s.weights + 0.1 * y * (x - y * s.weights)


@transcribes(models.Subspace(3, 0.1), X)
def test_subspace(m, s, x):
    y = s.weights @ x
    return s.weights + 0.1 * (np.outer(y, x) - np.outer(y, y) @ s.weights)


@transcribes(models.Sanger(3, 0.1), X)
def test_sanger(m, s, x):
    y = s.weights @ x
    return [w + 0.1 * y[i] * (x - y[: i + 1] @ s.weights[: i + 1]) for i, w in enumerate(s.weights)]


@transcribes(models.ConstrainedHebb("squares", rate=0.1), X)
def test_hebb_with_fixed_length(m, s, x):
    return normalise_length(s.weights + 0.1 * (s.weights @ x) * x)


@transcribes(models.ConstrainedHebb("sum", 0.6, 2), X)
def test_hebb_with_fixed_sum(m, s, x):
    return shift_to_sum(s.weights + 2 * (s.weights @ x) * x, 0.6 * 4, 0, 1)


@transcribes(models.QuarticHebb(COVARIANCE))
def test_quartic_hebb(m, s, x):
    return s.weights + m.dt * (COVARIANCE @ s.weights - s.weights @ s.weights * s.weights)


@transcribes(models.Informon(0.1), X)
def test_informon(m, s, x):
    return s.weights - 0.1 * (s.weights @ x[:3] + x[3]) * x[:3]


@transcribes(models.Linsker(arbor=ARBOR), weights=draw(3, 3, low=-0.5, high=0.5))
def test_linsker(m, s, x):
    q, w = compute_gaussian(2 / m.ratio, 3, 3), s.weights.ravel()
    return np.clip(w + m.dt * (m.k1 + (q + m.k2) @ (SHARES * w)), -0.5, 0.5)


@transcribes(
    models.LinskerOnline(arbor=ARBOR, rate=0.3), draw(9), weights=draw(3, 3, low=-0.5, high=0.5)
)
def test_linsker_online(m, s, x):
    w = s.weights.ravel()
    return np.clip(w + 0.3 * (m.k1 + (SHARES * w) @ (1 + x) * (x + m.k2)), -0.5, 0.5)


BAR = np.outer([1, 1, 1], [-0.5, 0.5, -0.5])


@transcribes(models.LinskerColumns(models.Linsker(arbor=ARBOR), BAR, 7, 0.5, 2, temperature=0.3))
def test_linsker_columns(m, s, x):
    """At 0° and 90° the rotated fields lie on the grid."""
    field = np.roll(np.pad(SHARES.reshape(3, 3) * BAR, (0, 4)), (-1, -1), (0, 1))
    placed = np.array(
        [[np.roll(f, cell, (0, 1)).ravel() for cell in np.ndindex(7, 7)] for f in (field, field.T)]
    )
    q = np.einsum(
        "axi,ij,byj->axby", placed, compute_gaussian(2 / m.cell.ratio, 7, 7, wrap=True), placed
    )
    strength = np.exp(-compute_squared_distances(7, 7, wrap=True) / 4 / m.reach**2) - np.eye(49)
    links = q * strength[:, None]
    links -= links.mean(0)
    growth = np.linalg.eigvalsh((links - links.mean(2, keepdims=True)).reshape(98, 98))[-1] / 2
    p, preference = s.chances.reshape(2, 49), np.cos(np.c_[[0, np.pi]] - 2 * s.own_angle.ravel())
    drive = m.coupling * np.tensordot(links, p, 2) / growth + m.leaning * preference
    return p + m.rate * (special.softmax(drive / 0.3, 0) - p)


@transcribes(
    models.Foldiak(3), draw(4), age=100, lateral=0.4 * (np.eye(3) - 1), thresholds=[0.1, 0.3, 2]
)
def test_foldiak(m, s, x):
    y = np.zeros(3)
    for _ in range(m.settling):
        y += m.dt * (sigmoid(m.gain * (s.weights @ x + s.lateral @ y - s.thresholds)) - y)
    y, p = y.round(), m.activity
    return {
        "weights": s.weights + m.rate * y[:, None] * (x - s.weights),
        "lateral": np.minimum(s.lateral - m.lateral_rate * (np.outer(y, y) - p**2), 0)
        * (1 - np.eye(3)),
        "thresholds": s.thresholds + m.threshold_rate * (y - p),
    }


@transcribes(models.SparseCoding(3, 0.1, 0.5, settling=2000), X, weights=normalise_length(ROWS[:3]))
def test_sparse_coding(m, s, x):
    code = np.zeros(3)
    for i in list(range(3)) * 300:  # coordinate descent, where the model uses ISTA
        fit = code[i] + s.weights[i] @ (x - code @ s.weights)
        code[i] = np.sign(fit) * relu(abs(fit) - 0.1)
    return normalise_length(s.weights + 0.5 * np.outer(code, x - code @ s.weights))


@transcribes(
    models.PolynomialRule.of({"x y^2": 2, "w theta": -1}, cells=2, activation="sigmoid"), X
)
def test_polynomial_rule(m, s, x):
    y = sigmoid(s.weights @ x)
    return {
        "weights": s.weights + m.rate * (2 * np.outer(y**2, x) - s.weights * s.threshold[:, None]),
        "threshold": s.threshold + (y**2 - s.threshold) / m.memory,
    }


@transcribes(models.NetworkRule.of(0, cells=2, rate=1), X)
def test_network_rule(m, s, x):
    (hidden, output), y = jax.device_get(m.network.layers), s.weights @ x
    features = np.array([[x[j], y[i], s.weights[i, j]] for i, j in np.ndindex(2, 4)])
    return (
        s.weights.ravel()
        + np.tanh(features @ hidden.weight.T + hidden.bias) @ output.weight[0]
        + output.bias
    )


@transcribes(models.BCM(3, 0.1, 20, saturation=2, inhibition=0.2), draw(4))
def test_bcm(m, s, x):
    drive = s.weights @ x
    c = 2 * np.tanh((drive - 0.2 * (drive.sum() - drive)) / 2)
    gain = c * (c - s.moment) * (1 - (c / 2) ** 2)
    return {
        "weights": s.weights + 0.1 * np.outer(gain - 0.2 * (gain.sum() - gain), x),
        "moment": s.moment + (c**2 - s.moment) / 20,
    }


@transcribes(models.KurtosisAscent(2, 6, **SGD), ROWS, batch=True)
def test_kurtosis_ascent(m, s, x):
    def compute_objective(w):
        return np.log(np.mean((x @ w.T) ** 4, 0) / np.mean((x @ w.T) ** 2, 0) ** 2).sum()

    return normalise_length(s.weights + 0.1 * compute_gradient(compute_objective, s.weights))


@transcribes(models.MaximumEntropyCode([0, 1, 2, 4], 1.5))
def test_maximum_entropy_code(m, s, x):
    p, constraints = s.weights - m.rate * (np.log(s.weights) + 1), np.array([np.ones(4), m.levels])
    return p + np.linalg.pinv(constraints) @ ([1, 1.5] - constraints @ p)


def compute_information(w, noise, input_noise):
    background = noise * np.eye(len(w)) + input_noise * w @ w.T
    return np.log(np.linalg.det(background + w @ COVARIANCE @ w.T) / np.linalg.det(background)) / 2


@transcribes(models.InfomaxCells(COVARIANCE, 0.5, 3, 0.2, **SGD))
def test_infomax_cells(m, s, x):
    gradient = compute_gradient(
        lambda w: compute_information(normalise_length(w), 0.5, 0.2), s.weights
    )
    return normalise_length(s.weights + 0.1 * gradient)


@transcribes(models.InfomaxColumns(COVARIANCE, 0.5, 5, 0.2, 0.8, **SGD))
def test_infomax_columns(m, s, x):
    g = normalise_sum(compute_gaussian(0.8, 5, wrap=True))
    gradient = compute_gradient(
        lambda w: compute_information(g @ normalise_length(w), 0.5, 0.2), s.weights
    )
    return normalise_length(s.weights + 0.1 * gradient)


SPECTRUM = np.array([3, 2, 0.5, 0.5, 2])


@transcribes(models.InfomaxFilter(SPECTRUM, 0.5, **SGD))
def test_infomax_filter(m, s, x):
    def compute_objective(c):
        return np.log(1 + SPECTRUM * abs(np.fft.fft(normalise_length(c))) ** 2 / 0.5).sum() / 2

    return normalise_length(s.weights + 0.1 * compute_gradient(compute_objective, s.weights))


@transcribes(models.InfomaxLocalFilter(SPECTRUM, 0.5, 1 / SPECTRUM, 0.3, **SGD))
def test_infomax_local_filter(m, s, x):
    def compute_objective(w):
        c = normalise_length(w / np.sqrt(m.cost))
        power, n = SPECTRUM * abs(np.fft.fft(c)) ** 2, 0.5 * m.cost @ c**2
        return np.log(1 + power / (n + 0.3 * (power.mean() + n))).sum() / 2

    return normalise_length(s.weights + 0.1 * compute_gradient(compute_objective, s.weights))


@transcribes(models.InfomaxMap(Sheet((2, 3)), 0.3, 0.8), draw(2))
def test_infomax_map(m, s, x):
    w, g = s.weights.reshape(6, 2), normalise_sum(compute_gaussian(0.8, 2, 3))
    p1 = special.softmax(-np.sum((x - w) ** 2, 1) / (2 * 0.3**2))
    p = p1 @ g
    return {
        "weights": w + m.rate * (x - w) * (p1 * ((g - p) @ np.log(p / s.usage)))[:, None],
        "usage": s.usage + m.usage_rate * (p - s.usage),
    }


LATERAL = 0.1 * np.array([[[1, 2], [2, -1]], [[3, -1], [-1, 2]]])


@transcribes(models.LocalInfomax(2, noise=0.5, settling=60), X, lateral=LATERAL)
def test_local_infomax(m, s, x):
    noise, change, lateral = np.array(jax.random.normal(jax.random.key(KEY_SEED), (6,))), 0, []
    for signal_input, f, sign in zip([x, 0], LATERAL, [1, -1], strict=True):
        inputs = signal_input + m.input_noise**0.5 * noise[:4]
        y = s.weights @ inputs + 0.5**0.5 * noise[4:]
        change += sign * m.scale * np.outer(np.linalg.solve(np.eye(2) - f, y), inputs)
        lateral.append(f + m.lateral_rate * (np.eye(2) - m.scale * np.outer(y, y) - f))
    return {"weights": normalise_length(s.weights + m.rate * change), "lateral": lateral}


@transcribes(models.BellSejnowski(0.1), X)
def test_bell_sejnowski(m, s, x):
    u = s.weights @ x
    return s.weights + 0.1 * (np.eye(4) + np.outer(1 - 2 * sigmoid(u), u)) @ s.weights


@transcribes(models.GMaximisation(**SGD), BITS, batch=True)
def test_g_maximisation(m, s, x):
    words = np.array(list(itertools.product([0, 1], repeat=3)))
    independent = np.prod(np.where(words, x.mean(0), 1 - x.mean(0)), 1)

    def compute_objective(w):
        p, q = (sigmoid((2 * rows - 1) @ w[:3] + w[3]) for rows in (x, words))
        p, q = p.mean(), independent @ q
        return p * np.log(p / q) + (1 - p) * np.log((1 - p) / (1 - q))

    return s.weights + 0.1 * compute_gradient(compute_objective, s.weights)


@transcribes(models.ReversibleCode(0.1), np.array([1.0, 1.0, 0.0]))
def test_reversible_code(m, s, x):
    return 0.9 * s.frequencies + 0.1 * np.eye(8)[0b011]
