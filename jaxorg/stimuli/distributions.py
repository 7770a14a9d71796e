"""Stimuli drawn from a probability density."""

from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from jaxorg.engine import OptionalParam, Param, Stimulus, count, derived, is_known, param, resolve
from jaxorg.errors import InputError
from jaxorg.stimuli.finite import Patterns
from jaxorg.stimuli.resolution import validate_resolution


def _validate_lengths(stimulus: Stimulus, **vectors: Any) -> None:
    for name, value in vectors.items():
        if is_known(value) and np.shape(value) not in ((), stimulus.shape):
            raise InputError(
                f"{type(stimulus).__name__}.{name} has {len(value)} entries, but samples have "
                f"{stimulus.features}."
            )


class Uniform(Stimulus):
    """The uniform distribution on a box.

    Args:
        dimensions: The number of features in a sample.
        low: The lower bound: a scalar, or shape (dimensions,).
        high: The upper bound: a scalar, or shape (dimensions,).

    Raises:
        InputError: If a bound has the wrong length, or `low` exceeds `high`.
    """

    dimensions: int = count()
    low: Param = param(0.0, ndim=(0, 1))
    high: Param = param(1.0, ndim=(0, 1))

    def validate(self) -> None:
        """Check the length and order of `low` and `high`."""
        _validate_lengths(self, low=self.low, high=self.high)
        if is_known(self.low, self.high) and np.any(self.low > self.high):
            raise InputError(f"Uniform.low ({self.low}) lies above Uniform.high ({self.high}).")

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one sample."""
        return (self.dimensions,)

    def sample(self, key: PRNGKeyArray) -> Float[Array, " dimensions"]:
        """Return one point in the box."""
        return self.low + (self.high - self.low) * jax.random.uniform(key, self.shape)

    def recentred(self) -> tuple[Self, None]:
        """Check that the float type resolves the box; return the stimulus with no origin."""
        if is_known(self.low, self.high):
            validate_resolution(self.low, self.high)
        return self, None


class Gaussian(Stimulus):
    """A multivariate normal distribution.

    Args:
        variances: The variance along each principal axis, of shape (dimensions,).
        mean: A scalar, or shape (dimensions,).
        axes: The principal axes as the columns of a (dimensions, dimensions) matrix; by default the
            coordinate axes.

    Raises:
        InputError: If the shape of `mean` or `axes` does not match `variances`.
    """

    variances: Param = param(low=0, ndim=1)
    mean: Param = param(0.0, ndim=(0, 1))
    axes: OptionalParam = param(None, ndim=2)

    def validate(self) -> None:
        """Check the shapes of `mean` and `axes`."""
        _validate_lengths(self, mean=self.mean)
        if self.axes is not None and self.axes.shape != 2 * self.shape:
            raise InputError(f"Gaussian.axes has shape {self.axes.shape}, not {2 * self.shape}.")

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one sample."""
        return jax.eval_shape(lambda: resolve(self.variances, 0.0, 0)).shape

    @derived
    def deviations(self) -> Float[Array, " dimensions"]:
        """The standard deviation along each principal axis."""
        is_positive = self.variances > 0
        return jnp.sqrt(jnp.where(is_positive, self.variances, 1)) * is_positive

    def sample(self, key: PRNGKeyArray) -> Float[Array, " dimensions"]:
        """Return one normally distributed point."""
        return self._transform_standard(jax.random.normal(key, self.shape))

    def recentred(self) -> tuple[Self, None]:
        """Check that the float type resolves the samples; return the stimulus with no origin."""
        if is_known(self.mean, self.variances):
            extent = 3 * np.sqrt(self.variances)
            validate_resolution(self.mean - extent, self.mean + extent)
        return self, None

    def sigma_points(self) -> Patterns:
        """Return two points on each principal axis, with exactly this mean and covariance.

        A rule that is at most cubic in its input has the same mean change on them.
        """
        corners = np.sqrt(self.features) * np.eye(self.features)
        return Patterns(self._transform_standard(jnp.concatenate([corners, -corners])))

    def _transform_standard(self, standard: Array) -> Array:
        scaled = standard * self.deviations
        return self.mean + (scaled if self.axes is None else scaled @ self.axes.T)


class Graded(Stimulus):
    """The unit cube, with a density that is piecewise constant along the first axis.

    Args:
        density: The positive relative densities of equal bins, of shape (bins,).
        dimensions: The number of features in a sample.
    """

    density: Param = param(above=0, ndim=1, scheduled=False)
    dimensions: int = count(1)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one sample."""
        return (self.dimensions,)

    @derived
    def cumulative(self) -> Float[Array, " edges"]:
        """The cumulative probability at each bin edge."""
        return jnp.cumulative_sum(self.density / jnp.sum(self.density), include_initial=True)

    def sample(self, key: PRNGKeyArray) -> Float[Array, " dimensions"]:
        """Return one point, by inverse transform sampling along the first axis."""
        point = jax.random.uniform(key, self.shape)
        edges = jnp.linspace(0, 1, len(self.density) + 1)
        return point.at[0].set(jnp.interp(point[0], self.cumulative, edges))
