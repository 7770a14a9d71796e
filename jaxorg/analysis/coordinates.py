"""Unbounded coordinates for bounded parameters, so that no step of a fit can leave the range."""

from collections.abc import Iterable, Mapping

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray
from scipy.special import logit

from jaxorg.analysis.parameter_vector import ParameterVector
from jaxorg.engine import Setup
from jaxorg.errors import InputError

Fit = Iterable[str] | Mapping[str, tuple[float, float]]

MAX_COORDINATE = 14.0
"""Beyond this logit, float32 would round a value on to a bound that it may not reach."""


class Coordinates:
    """A logit between two bounds, the logarithm of the distance from one, or else a scale."""

    def __init__(self, setup: Setup, fit: Fit) -> None:
        self.parameter_vector = parameter_vector = ParameterVector(setup, fit)
        bounds, self.has_explicit_bounds = [], isinstance(fit, Mapping)
        for name, value in parameter_vector.values.items():
            valid_range = parameter_vector.get_range(name)
            low, high = (
                fit[name] if isinstance(fit, Mapping) else (valid_range.low, valid_range.high)
            )
            if not valid_range.low <= low < high <= valid_range.high:
                raise InputError(
                    f"The bounds ({low}, {high}) of {name} must be increasing and within "
                    f"{valid_range}."
                )
            bounds += [(low, high)] * value.size
        low, high = np.array(bounds, float).T
        self.has_two_bounds = np.isfinite(low) & np.isfinite(high)
        self.is_unbounded = np.isinf(low) & np.isinf(high)
        self.origin = np.where(np.isfinite(low), low, np.where(np.isfinite(high), high, 0))
        distance = np.where(
            np.isfinite(high),
            self.origin - parameter_vector.vector,
            parameter_vector.vector - self.origin,
        )
        size = np.where(self.is_unbounded, abs(parameter_vector.vector), distance)
        self.scale = np.where(size > 0, size, 1) * np.where(np.isfinite(high), -1, 1)
        self.scale[self.has_two_bounds] = (high - low)[self.has_two_bounds]

    def convert_to_values(self, point: Float[Array, "*starts parameters"]) -> Array:
        """Convert unbounded coordinates to parameter values."""
        clipped = jnp.clip(point, -MAX_COORDINATE, MAX_COORDINATE)
        transformed = jnp.where(self.has_two_bounds, jax.nn.sigmoid(clipped), jnp.exp(clipped))
        return jnp.where(self.is_unbounded, point, transformed) * self.scale + self.origin

    def build_setup(self, point: Float[Array, " parameters"]) -> Setup:
        """Return the setup with the parameter values at `point`."""
        return self.parameter_vector.build_setup(self.convert_to_values(point))

    def sample_starts(
        self, count: int, key: PRNGKeyArray, scatter: float | None
    ) -> Float[Array, "starts parameters"]:
        """Return the given values, moved just inside any bound they touch, then random ones."""
        fraction = (self.parameter_vector.vector - self.origin) / self.scale
        interior = np.where(
            fraction <= 0, 0.01, np.where(self.has_two_bounds & (fraction >= 1), 0.99, fraction)
        )
        first = np.where(self.has_two_bounds, logit(interior.clip(0, 1)), np.log(interior))
        first = np.where(self.is_unbounded, fraction, first)
        uniform = np.asarray(jax.random.uniform(key, (count - 1, len(first))))
        is_global = self.has_two_bounds & self.has_explicit_bounds & (scatter is None)
        perturbed = first + (1 if scatter is None else scatter) * (2 * uniform - 1)
        others = np.where(is_global, logit(0.05 + 0.9 * uniform), perturbed)
        return jnp.asarray(np.vstack([first, others]), float)
