"""Training, cueing and measuring a Network of Networks."""

from collections.abc import Iterable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import jaxorg as jo
from jaxorg.models.assemblies.network import compute_rms

CITATION = "Anderson 2005"
CUE_SCHEDULE = jo.Piecewise([0, 0.2], [1, 0], "hold")


def sample_signs(rng: np.random.Generator, *shape: int) -> np.ndarray:
    return rng.choice([-1.0, 1.0], shape)


def mask_patterns(patterns: np.ndarray, modules: Iterable[int]) -> np.ndarray:
    """Return `patterns` on `modules`, and zero elsewhere."""
    return patterns * np.isin(np.arange(len(patterns)), list(modules))[:, None]


def train_links(wiring: jo.parts.Wiring, training_patterns: Any) -> Any:
    """Return the state, with zero activity, after clamping each of `training_patterns`."""
    network = jo.models.NetworkOfNetworks(
        wiring, gain=0, leak=0, feedback=0, clamp=True, rate=1, rule="gated"
    )
    state = jo.run(
        network,
        jo.stimuli.Dataset(training_patterns, shuffle=False),
        steps=3 * len(training_patterns),
        key=0,
    ).state
    return jo.replace(state, {"activity": jnp.zeros_like(state.activity)})


def make_cue(patterns: np.ndarray, modules: Iterable[int]) -> jo.stimuli.Dataset:
    return jo.stimuli.Dataset([mask_patterns(patterns, modules)])


def compute_activity_levels(model: jo.Model, state: Any) -> jax.Array:
    return compute_rms(state.activity)[:, 0]
