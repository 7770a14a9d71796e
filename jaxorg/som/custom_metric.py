"""A user's distance function, identified by what it computes."""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jaxorg.engine import trace_program
from jaxorg.errors import InputError
from jaxorg.parts import Metric, distance


@dataclasses.dataclass(frozen=True)
class FingerprintedMetric:
    """A static argument of `jit` that changes when a variable read by `function` does."""

    function: Callable[..., Any]
    fingerprint: Any

    def __call__(self, prototype: Any, row: Any) -> Any:
        return self.function(prototype, row)


def identify_metric(metric: Any, prototypes: np.ndarray) -> Any:
    """Return a metric's name unchanged, and a function validated and with its fingerprint."""
    if isinstance(metric, str | FingerprintedMetric):
        return metric
    vector = np.zeros(prototypes.shape[1], prototypes.dtype)
    try:
        fingerprint, result = trace_program(metric, (vector, vector), [metric])
    except Exception as error:
        raise InputError(
            "`metric` must be a pure JAX function of a prototype and a row, each of shape "
            f"{vector.shape}. Tracing it raised {type(error).__name__}: "
            + str(error).partition("\n")[0]
        ) from error
    if getattr(result, "shape", None) != ():
        raise InputError(f"`metric` must return a scalar, not {jax.tree.map(np.shape, result)}.")
    return FingerprintedMetric(metric, fingerprint)


def format_metric(metric: Metric) -> str:
    """Return the name of a built-in metric, or that of a function."""
    if isinstance(metric, str):
        return metric
    return f"custom ({getattr(metric, '__name__', type(metric).__name__)})"


def compute_reference_distances(metric: Any, prototypes: Any) -> np.ndarray:
    """Return distances between a few prototypes, by which a saved map recognises its metric."""
    sample = prototypes[:: -(-len(prototypes) // 8)]
    return np.asarray(distance(identify_metric(metric, prototypes), sample[:, None], sample), float)
