"""Helpers for the BCM experiments."""

from typing import Any

import numpy as np

import jaxorg as jo

CITATION = "Intrator, Neuronal goals"


def build_averaged_bcm(cells: int, rate: float = 0.1, **parameters: Any) -> Any:
    """The averaged rule, with the threshold at its mean."""
    return jo.averaged(jo.models.BCM(cells, rate, None, **parameters))


def compute_responses(
    model: Any, patterns: jo.stimuli.Patterns, steps: int, key: Any
) -> np.ndarray:
    """Return each trained cell's response to each pattern, with shape (cells, patterns)."""
    return np.asarray(
        model.respond(jo.run(model, patterns, steps=steps, key=key).state, patterns.rows)
    ).T
