"""Initialisation of a map's prototypes."""

import dataclasses
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from jaxorg.engine import Stimulus
from jaxorg.parts import Sheet
from jaxorg.stimuli.finite import Dataset, Finite

Start = Literal["sample", "random", "principal"]

SAMPLE_COUNT = 2048
"""The number of samples that estimate the range and principal axes of an infinite stimulus."""
MAX_DIRECT_FEATURES = 128


def choose_sample_indices(row_count: int, max_count: int) -> np.ndarray:
    """Return the ascending indices of a fixed random sample of up to `max_count` rows.

    Evenly spaced rows could all fall in one phase of periodic data.
    """
    if row_count <= max_count:
        return np.arange(row_count)
    return np.sort(np.random.default_rng(0).choice(row_count, max_count, replace=False))


def sample_dataset(dataset: Dataset, max_count: int) -> Dataset:
    """Return the rows of `dataset` that `choose_sample_indices` selects."""
    if len(dataset.rows) <= max_count:
        return dataset
    indices, weights = choose_sample_indices(len(dataset.rows), max_count), dataset.weights
    if weights is not None:
        weights = jnp.where(weights[indices].any(), weights[indices], 1)
    return dataclasses.replace(dataset, rows=dataset.rows[indices], weights=weights)


def draw_initial_weights(
    start: Start, sheet: Sheet, stimulus: Stimulus, key: PRNGKeyArray
) -> Float[Array, "units features"]:
    """Return samples, uniform points in their bounding box, or a grid on their principal axes."""
    shape = sheet.units, stimulus.features
    if start == "sample":
        return stimulus.samples(key, sheet.units)
    sample_key, key = jax.random.split(key)
    if isinstance(stimulus, Finite):
        samples, probabilities = stimulus.support()
    else:
        samples, probabilities = (
            stimulus.samples(sample_key, SAMPLE_COUNT),
            jnp.full(SAMPLE_COUNT, 1 / SAMPLE_COUNT),
        )
    if start == "principal":
        return compute_principal_net(sheet, samples, probabilities)
    is_supported = probabilities[:, None] > 0
    low = samples.min(0, initial=jnp.inf, where=is_supported)
    high = samples.max(0, initial=-jnp.inf, where=is_supported)
    return jax.random.uniform(key, shape, minval=low, maxval=high)


def compute_principal_net(
    sheet: Sheet, samples: Float[Array, "samples features"], probabilities: Float[Array, " samples"]
) -> Float[Array, "units features"]:
    """Return a grid with the samples' mean and variances, its longest side on their first axis."""
    mean, axis_count = probabilities @ samples, min(len(sheet.shape), samples.shape[1])
    centred = samples - mean
    scaled_axes = _compute_scaled_axes(centred, probabilities)[:, :axis_count]
    scaled_axes *= _choose_axis_signs(scaled_axes, centred, probabilities)
    positions = sheet.positions - sheet.positions.mean(0)
    positions = positions[:, np.argsort(-positions.std(0), kind="stable")[:axis_count]]
    return mean + (positions / np.maximum(positions.std(0), 1e-30)) @ scaled_axes.T


def _choose_axis_signs(
    scaled_axes: Array, centred: Array, probabilities: Array
) -> Float[Array, " axes"]:
    """Return signs for the axes, which would otherwise depend on rounding or column order.

    The skewness of the samples sets the sign; for symmetric samples a fixed direction does.
    """
    deviations = jnp.linalg.norm(scaled_axes, axis=0)
    axes = scaled_axes / deviations
    skew = probabilities @ jnp.tanh(centred @ axes / deviations)
    return jnp.sign(skew + 1e-4 * jnp.cos(jnp.arange(len(axes))) @ axes)


def _compute_scaled_axes(centred: Array, probabilities: Array) -> Float[Array, "features axes"]:
    """Return the leading principal axes, each scaled by the standard deviation along it."""
    basis = None
    if centred.shape[1] > MAX_DIRECT_FEATURES:
        # Power iteration narrows the search to a subspace, at a cost linear in the features.
        def refine_basis(_: Array, basis: Array) -> Array:
            product = ((centred @ basis).T * probabilities @ centred).T
            # The shift keeps the rank full on data of low rank, and so the derivative finite.
            return jnp.linalg.qr(product + (1e-6 * abs(product).max() + 1e-30) * basis)[0]

        initial_basis = jax.random.normal(jax.random.key(0), (centred.shape[1], 32))
        basis = jax.lax.fori_loop(0, 3, refine_basis, initial_basis)
        centred = centred @ basis
    variances, axes = _decompose_covariance(centred.T * probabilities @ centred)
    scaled_axes = (axes * jnp.sqrt(jnp.maximum(variances, 1e-30)))[:, ::-1]
    return scaled_axes if basis is None else basis @ scaled_axes


@jax.custom_jvp
def _decompose_covariance(covariance: Array) -> tuple[Array, Array]:
    """`eigh`, with a derivative that stays finite where unused axes have equal variances."""
    return tuple(jnp.linalg.eigh(covariance))  # pyright: ignore[reportReturnType]


@_decompose_covariance.defjvp
def _differentiate_decomposition(primals: Any, tangents: Any) -> Any:
    variances, axes = _decompose_covariance(*primals)
    projected = axes.T @ (tangents[0] + tangents[0].T) / 2 @ axes
    eigenvalue_gaps = variances - variances[:, None]
    is_distinct = abs(eigenvalue_gaps) > jnp.finfo(eigenvalue_gaps.dtype).eps * variances[-1]
    rotation = projected * (is_distinct / jnp.where(is_distinct, eigenvalue_gaps, 1))
    return (variances, axes), (jnp.diagonal(projected), axes @ rotation)
