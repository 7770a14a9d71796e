"""The models of cortical columns against their equations."""

import jax
import numpy as np

import jaxorg as jo
from jaxorg import Sheet, models
from tests.equations.transcription import (
    INITIAL,
    compute_gaussian,
    compute_mexican_hat,
    draw,
    normalise_sum,
    relu,
    shift_to_sum,
    transcribes,
)

TORUS, HAT = Sheet((6, 6), wrap=True), jo.parts.MexicanHat(1, 2)
W = compute_mexican_hat(HAT, 6, 6)


@transcribes(models.SwindaleStripes(TORUS, HAT, bias=0.1), ocularity=draw(6, 6, low=-1, high=1))
def test_swindale_stripes(m, s, x):
    n = s.ocularity.ravel()
    return np.clip(n + m.dt * (W @ n + 0.1) * (1 - n**2), -1, 1)


Z = draw(6, 6) * np.exp(40j * draw(36).reshape(6, 6))


@transcribes(models.SwindalePinwheels(TORUS, HAT), z=Z)
def test_swindale_pinwheels(m, s, x):
    z = s.z.ravel()
    return z + m.dt * (W @ z) * (1 - abs(z))


@transcribes(models.SwindalePinwheels(TORUS, HAT, saturation="cubic", decay=0.1), z=Z)
def test_cubic_pinwheels(m, s, x):
    z = s.z.ravel()
    return z + m.dt * (W @ z - (0.1 + abs(z) ** 2) * z)


@transcribes(models.MalsburgCowan(TORUS, HAT))
def test_malsburg_cowan(m, s, x):
    p = s.shares.reshape(3, 36)
    return normalise_sum(p * np.exp(m.rate * p @ W), 0)


@transcribes(models.MalsburgOrientation(3), draw(19), weights=draw(37, 19, high=0.25))
def test_malsburg_orientation(m, s, x):
    distances = np.linalg.norm(m.positions[:, None] - m.positions, axis=-1)
    first, second, e = abs(distances - 1) < 0.1, abs(distances - 1.85) < 0.2, np.zeros(37)
    for _ in range(20):
        i = relu(0.286 * (e + first @ e) - 1)
        e = relu(s.weights @ x + 0.4 * first @ e - 0.3 * second @ i - 1)
    assert i.any()
    return 2.375 * normalise_sum(s.weights + 0.05 * np.outer(e, x))


@transcribes(models.MalsburgWillshawStripes(Sheet((4, 4)), Sheet((2, 2)), HAT, between=-0.2))
def test_malsburg_willshaw_stripes(m, s, x):
    w = s.weights.reshape(2, 4, 16)
    interaction = normalise_sum(compute_gaussian(1, 4, 4)) - HAT.inhibition * normalise_sum(
        compute_gaussian(2, 4, 4)
    )
    growth = (
        normalise_sum(compute_gaussian(m.correlation, 2, 2)) @ (w - 0.2 * w[::-1]) @ interaction.T
    )
    w = w + m.rate * w * (1 - w / m.ceiling) * growth
    return 8 * normalise_sum(normalise_sum(w), (0, 1))


def compute_millers_growth(m, s):
    cells = np.indices((6, 6)).reshape(2, -1).T
    inputs = np.ravel((cells[:, None] + m.offsets) % 6 @ [6, 1])
    correlation = compute_mexican_hat(m.correlation, 6, 6)[inputs[:, None], inputs]
    operator = np.kron(W, np.ones((len(m.offsets),) * 2)) * correlation
    own = np.moveaxis(s.weights, 2, 0).reshape(2, -1)
    growth = (own + m.between * own[::-1]) @ operator
    return np.moveaxis(growth.reshape(2, 36, -1), 0, 1).reshape(36, -1)


@transcribes(
    models.MillerOcularDominance(TORUS, HAT, radius=1, between=-0.3),
    weights=draw(6, 6, 2, 9, high=1.9),
)
def test_miller_ocular_dominance(m, s, x):
    grown = s.weights.reshape(36, -1) + m.rate * compute_millers_growth(m, s)
    return [shift_to_sum(cell, cell.size, 0, m.ceiling) for cell in grown]


@transcribes(models.MillerSimpleCells(TORUS, HAT, radius=1, constraint="multiplicative"))
def test_miller_simple_cells(m, s, x):
    grown = relu(s.weights.reshape(36, -1) + m.rate * compute_millers_growth(m, s))
    return np.minimum(grown.shape[1] * normalise_sum(grown), m.ceiling)


def unfold_densely(fields, weights, margin=0):
    """Return the weights as a matrix from all source cells to all target cells."""
    windows, side = np.asarray(fields.unfold(weights)), fields.source.shape[0]
    dense = np.zeros((*windows.shape[:3], side, side))
    for row, column in np.ndindex(fields.target.shape):
        rows, columns = (
            np.arange(-fields.radius, fields.radius + 1) + c + margin for c in (row, column)
        )
        np.add.at(
            dense[row, column],
            (slice(None), *np.ix_(rows % side, columns % side)),
            windows[row, column],
        )
    return dense.reshape(fields.target.units, -1)


WAVES = models.WaveOrientation(Sheet((8, 8), wrap=True), HAT, 2, 3, settling=3, noise=0, rate=0.5)


@transcribes(WAVES, 1.0 * (draw(8, 8) > 0.4), weights=INITIAL)
def test_wave_orientation(m, s, x):
    w, wave, y = unfold_densely(m.links, s.weights), x.ravel(), np.zeros(64)
    for _ in range(3):
        v = m.gain * w @ wave + m.patchiness * compute_mexican_hat(HAT, 8, 8) @ y
        y = wave * np.clip(v - v[wave > 0].mean(), 0, 1)
    expected = normalise_sum(w + 0.5 * np.outer(y, y) * (w > 0))
    return {"weights": lambda weights: (unfold_densely(m.links, weights), expected)}


GCAL = models.GCAL(10, retinal_density=10, settling=3, excitatory_width=0.08, afferent_rate=5)


@transcribes(GCAL, draw(*GCAL.retina.shape), afferent=INITIAL, inhibitory=INITIAL, threshold=0.05)
def test_gcal(m, s, x):
    """The LGN has a test of its own."""
    margin, lgn = (len(x) - 10) // 2, np.ravel(jax.jit(m.lgn)(x))
    a, i = unfold_densely(m.afferents, s.afferent, margin), unfold_densely(m.laterals, s.inhibitory)
    drive, e = m.drive * a @ lgn - 0.05, normalise_sum(compute_gaussian(0.8, 10, 10))
    y = relu(drive)
    for _ in range(3):
        y = relu(drive + m.excitation * e @ y - m.inhibition * i @ y)

    def learn(w, rate, pre, channels):
        return normalise_sum(
            w + rate * channels / (w > 0).sum(1).max() * np.outer(y, pre) * (w > 0)
        )

    average = s.average + m.smoothing * (y.reshape(10, 10) - s.average)
    return {
        "afferent": lambda w: (unfold_densely(m.afferents, w, margin), learn(a, 5, lgn, 2)),
        "inhibitory": lambda w: (unfold_densely(m.laterals, w), learn(i, m.inhibitory_rate, y, 1)),
        "average": average,
        "threshold": 0.05 + m.adaptation * (average - m.target),
    }
