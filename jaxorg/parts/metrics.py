"""Dissimilarities between an input and each unit's prototype."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxorg.backend import sum_last_axis
from jaxorg.parts.competition import wrap_difference
from jaxorg.parts.constraints import unit_length

MetricName = Literal["euclidean", "manhattan", "chebyshev", "cosine", "dot"]
Metric = MetricName | Callable[[Array, Array], Array]
"""A name, or a JAX function of a prototype and an input, of shape (features,), to a scalar."""

TRANSLATION_INVARIANT = ("euclidean", "manhattan", "chebyshev")
"""The metrics that are known to depend only on the difference of their arguments."""


class Masked(NamedTuple):
    """An input with missing values.

    Attributes:
        values: Shape (..., features), with a finite placeholder for each missing value.
        present: A mask in the same shape; false where a value is missing.
    """

    values: Array
    present: Array


def mask_missing_values(rows: Array) -> Masked:
    """Convert rows in which NaN marks a missing value to `Masked`."""
    return Masked(jnp.where(jnp.isnan(rows), 0, rows), ~jnp.isnan(rows))


def get_values(x: Array | Masked) -> Array:
    """Return the values of a `Masked` input, or an array unchanged."""
    return x.values if isinstance(x, Masked) else x


def apply_mask(array: Array, x: Array | Masked) -> Array:
    """Return `array` with zeros for the features that are missing from `x`."""
    return array * x.present if isinstance(x, Masked) else array


def compute_squared_length(offsets: Float[Array, "*batch axes"]) -> Float[Array, "*batch"]:
    """Return the squared Euclidean norm of vectors with few components.

    The sum is unrolled, because a CPU does not vectorise a reduction over so short an axis.

    Args:
        offsets: Vectors of shape (*batch, axes).

    Returns:
        Shape (*batch,).
    """
    first, *others = (component**2 for component in jnp.unstack(offsets, axis=-1))
    return sum(others, first)


def compute_dissimilarity(
    metric: Metric,
    weights: Float[Array, "*units features"],
    x: Array | Masked,
    period: Array | None = None,
) -> Float[Array, "*units"]:
    """Return the dissimilarity of an input to each prototype. The Euclidean one is squared.

    Args:
        metric: "euclidean", "manhattan", "chebyshev", "cosine" (1 − cos), "dot" (−w·x), or a
            function of one prototype and one input.
        weights: Prototypes of shape (*units, features).
        x: An input of shape (features,), or one that broadcasts against `weights`. The missing
            features of a `Masked` input are ignored; a function gets the prototype's for them.
        period: Each feature's period, or 0 if it is not periodic. Only the first three metrics
            use it.

    Returns:
        Shape (*units,).
    """
    if not isinstance(metric, str):
        values = jnp.where(x.present, x.values, weights) if isinstance(x, Masked) else x
        return jnp.vectorize(metric, signature="(n),(n)->()")(weights, values).astype(weights.dtype)
    if metric == "dot":
        return -jnp.sum(weights * apply_mask(get_values(x), x), -1)
    if metric == "cosine":
        return 1 - jnp.sum(
            unit_length(apply_mask(weights, x)) * unit_length(apply_mask(get_values(x), x)), -1
        )
    difference = apply_mask(wrap_difference(get_values(x) - weights, period), x)
    if metric == "euclidean":
        return sum_last_axis(difference**2, min_size=256)  # under vmap, shorter rows are slower
    return abs(difference).sum(-1) if metric == "manhattan" else abs(difference).max(-1)


def distance(metric: Metric, weights: Array, x: Array | Masked) -> Array:
    """Return `compute_dissimilarity`, with the Euclidean distance not squared.

    Args:
        metric: A name or a function, as for `compute_dissimilarity`.
        weights: Prototypes of shape (*units, features).
        x: An input of shape (features,), or one that broadcasts against `weights`. The missing
            features of a `Masked` input are ignored.

    Returns:
        Shape (*units,).
    """
    value = compute_dissimilarity(metric, weights, x)
    if metric == "euclidean":
        return jnp.sqrt(jnp.where(value == 0, 1, value)) * (value != 0)
    return jnp.maximum(value, 0) if metric == "cosine" else value
