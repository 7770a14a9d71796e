"""Helpers for the GCAL experiments."""

from pathlib import Path
from typing import Any

import jax
import numpy as np

import jaxorg as jo
from jaxorg.fields.growth import prepare

from .._photographs import load_photographs

CITATION = "Stevens, Law, Antolík & Bednar 2013"
NO_GAIN_CONTROL = {"k": 1, "gain_control": 0}
GRATING_FREQUENCY = 2.4
"""In cycles per unit of visual space."""
EYE_OPENING_STEP = 6000
"""The number of noisy discs that precede the photographs."""


def load_scenes(path: Path | None) -> list[np.ndarray]:
    """Return photographs of at most 256 pixels a side, like the paper's, with a deviation of ¼."""
    return [image / 4 for image in prepare(load_photographs(path), 64, "standardise", 256)]


def compute_smoothness(z: Any) -> float:
    """Return the `map_similarity` of vertical neighbours: 1 in a smooth map, and 0 in noise."""
    return jo.measures.map_similarity(z[1:], z[:-1])


def measure_orientation_map(model: Any, state: Any) -> jax.Array:
    """Measure the map from afferent responses to gratings."""
    frequency, afferent = GRATING_FREQUENCY / model.retinal_density, type(model).feedforward
    return jo.analysis.orientation_tuning(
        model, state, model.retina.shape, frequency, respond=afferent
    ).z


def measure_central_map(model: Any, state: Any) -> jax.Array:
    """Measure the central unit square of the map, which is 99² cells at the published size."""
    side = model.cortex.shape[0]
    margin = max(side - model.density, 0) // 2
    return measure_orientation_map(model, state)[margin : side - margin, margin : side - margin]
