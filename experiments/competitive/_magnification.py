"""Stimuli of known density, and the exponent α in: density of units ∝ density of stimuli^α."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from scipy import optimize, special

import jaxorg as jo

MODULATION_DEPTH, DENSITY_RATIO = 1.5, 20.0
_BINS = (np.arange(256) + 0.5) / 256


def make_bump_stimulus(dimensions: int, exponent: float = 1) -> jo.stimuli.Graded:
    """P ∝ exp(1.5 cos 2πx₁) on the unit torus, raised to an exponent."""
    return jo.stimuli.Graded(
        np.exp(exponent * MODULATION_DEPTH * np.cos(2 * np.pi * _BINS)), dimensions
    )


def make_ramp_stimulus(exponent: float = 1) -> jo.stimuli.Graded:
    """P ∝ 20^x on the unit interval, raised to an exponent."""
    return jo.stimuli.Graded(DENSITY_RATIO ** (exponent * _BINS))


def compute_mean_cosine(model: jo.Model, state: Any) -> jax.Array:
    """The measure from which `estimate_bump_exponent` computes α."""
    return jnp.cos(2 * jnp.pi * state.weights[..., 0]).mean()


def estimate_bump_exponent(cosine: Any) -> np.ndarray:
    """Solves I₁(1.5α)/I₀(1.5α) = ⟨cos 2πw₁⟩."""

    def invert_bessel_ratio(target: float) -> Any:
        return optimize.brentq(lambda k: special.i1e(k) / special.i0e(k) - target, -500, 500)

    return np.vectorize(invert_bessel_ratio)(cosine) / MODULATION_DEPTH


def estimate_ramp_exponent(chain: Any) -> float:
    """The slope of −ln(spacing) on ln P, without a fifth of the spacings at each end."""
    chain = np.sort(np.ravel(chain))
    inner = slice((len(chain) - 1) // 5, len(chain) - 1 - (len(chain) - 1) // 5)
    midpoints, spacings = (chain[1:] + chain[:-1])[inner] / 2, np.diff(chain)[inner]
    return np.polyfit(midpoints * np.log(DENSITY_RATIO), -np.log(spacings), 1)[0]


def make_ordered_chain(stimulus: jo.stimuli.Graded, units: int) -> np.ndarray:
    """Units at equal quantiles of a one-dimensional stimulus."""
    edges = np.linspace(0, 1, len(stimulus.density) + 1)
    return np.interp((np.arange(units) + 0.5) / units, stimulus.cumulative, edges)[:, None]
