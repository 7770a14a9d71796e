"""Parameters fitted to measurements, with their standard errors."""

import dataclasses
import warnings
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr
from jaxtyping import Array

from jaxorg.analysis.coordinates import Coordinates, Fit
from jaxorg.analysis.least_squares import LeastSquares, Linearisation, estimate_covariances
from jaxorg.engine import Model, validate_types
from jaxorg.errors import ConvergenceError, InputError
from jaxorg.validation import make_key, validate_integer

MAX_RELATIVE_ERROR = 0.2
"""An entry is identified if two standard errors are less than this fraction of its parameter."""
EQUAL_FIT_COST = 4.0
"""Starts whose χ² is within this of the best one's fit equally well."""


@dataclasses.dataclass(frozen=True)
class Estimate:
    """A fitted model and the uncertainty of its parameters.

    Attributes:
        model: The model with the best values.
        table: `estimate`, `standard_error` and `is_identified` over `parameter`; `covariance` over
            (`parameter`, `other_parameter`); each start's `fitted` values, `mean_square` residual
            and `has_converged`.
        mean_square: The mean squared residual of the best start.
    """

    model: Any
    table: xr.Dataset
    mean_square: float


@jax.enable_x64(True)
def fit_measurements(
    predict: Callable[[Any], Array],
    model: Model,
    *,
    observed: Any,
    standard_error: Any,
    fit: Fit,
    starts: int = 8,
    iterations: int = 200,
    key: Any = 0,
) -> Estimate:
    """Fit parameters to measurements with known errors, by weighted least squares in float64.

    Standard errors come from the curvature at the optimum. They are enlarged if the model fits
    worse than the errors allow, or if starts that fit equally well disagree. They do not describe
    a value that lies on its bound.

    Args:
        predict: A differentiable function from the model to the values that were measured.
        model: The model.
        observed: The measurements, in the shape that `predict` returns. NaN is missing.
        standard_error: Their standard errors, which broadcast to that shape.
        fit: Parameter names, or a mapping from names to `(low, high)`.
        starts: The number of initial points, which run as one population. The first is the model
            as given; the others are drawn within the bounds, or around the given values.
        iterations: The most steps from each start.
        key: A key or seed for the starts.

    Returns:
        The estimate. Its `mean_square` is the mean of ((predicted − observed) / standard error)².

    Raises:
        InputError: If the shapes differ, an error is not positive, or `fit` is invalid.
        ConvergenceError: If the prediction is not finite from any start.

    Examples:
        >>> import jaxorg as jo
        >>> spikes = jo.stimuli.merge_spike_trains(pre=[33.7], post=[0.0])
        >>> estimate = jo.analysis.fit_measurements(
        ...     lambda rule: jo.run(rule, spikes, steps=2, key=0).state.weight_change,
        ...     jo.models.TripletSTDP(), fit=["pair_depression"],
        ...     observed=-0.1, standard_error=0.01,
        ... )
        >>> estimate.table["estimate"].round(3).item()  # e / 10
        0.272
    """
    coordinates = Coordinates(validate_types(model, None), fit)
    observed, errors = np.asarray(observed, float), np.asarray(standard_error, float)
    shape = jax.eval_shape(predict, model).shape
    if observed.shape != shape or errors.shape not in ((), shape):
        raise InputError(
            f"predict returns shape {shape}, but observed has shape {observed.shape} and "
            f"standard_error {errors.shape}."
        )
    is_observed = ~np.isnan(observed)
    if not is_observed.any() or np.isinf(observed).any():
        raise InputError("observed must hold at least one number, and no infinite value.")
    if not np.all(errors > 0, where=is_observed if errors.ndim else True):
        raise InputError("Every standard_error must be a positive number.")

    def compute_residuals(point: Array, _: Array, data: tuple[Array, Array]) -> Array:
        candidate = coordinates.build_setup(point).model
        return jnp.ravel((predict(candidate) - data[0]) * data[1])

    data = np.nan_to_num(observed)[None], np.where(is_observed, 1 / errors, 0)[None]
    starts = validate_integer("starts", starts)
    initial = np.asarray(coordinates.sample_starts(starts, make_key(key), None))
    optimum, has_converged = LeastSquares(compute_residuals).minimise(
        initial, np.zeros((starts, 1, 0)), data, validate_integer("iterations", iterations)
    )
    return summarize_fit(coordinates, optimum, has_converged, int(is_observed.sum()), 1.0)


def summarize_fit(
    coordinates: Coordinates,
    optimum: Linearisation,
    has_converged: np.ndarray,
    residual_count: int,
    min_variance: float,
    labels: list[str] | None = None,
) -> Estimate:
    """Return the estimate from the best start. Residuals have at least `min_variance`."""
    costs, vector = optimum.cost, coordinates.parameter_vector
    best = int(costs.argmin())
    if np.isinf(costs[best]):
        raise ConvergenceError("The prediction or its derivative was not finite from any start.")
    degrees_of_freedom = residual_count - optimum.shared[best].size - optimum.own[best].size
    variance = max(min_variance, costs[best] / max(degrees_of_freedom, 1))
    points = jnp.asarray(optimum.shared)
    fitted, slopes = map(
        np.array, jax.jvp(coordinates.convert_to_values, (points,), (jnp.ones_like(points),))
    )
    fitted[np.isinf(costs)] = np.nan
    covariance, sandwich = estimate_covariances(optimum, best, variance)
    inflation = np.sqrt(np.maximum(np.diag(sandwich) / np.diag(covariance), 1))
    scale = slopes[best] * (inflation if optimum.own.shape[1] > 1 else 1)
    covariance = covariance * np.outer(scale, scale)
    # Another optimum of equal cost is invisible to the curvature at this one.
    rivals = fitted[costs <= costs[best] + EQUAL_FIT_COST * variance]
    errors = np.maximum(np.sqrt(np.diag(covariance)), abs(rivals - fitted[best]).max(0) / 2)
    errors[slopes[best] == 0] = np.nan  # on a bound
    lower_sizes = vector.split_vector(abs(fitted[best]) - 2 * errors)
    sizes = np.concatenate([np.full(size.size, size.max()) for size in lower_sizes.values()])
    labels = labels or vector.labels
    table = xr.Dataset(
        {
            "estimate": ("parameter", fitted[best]),
            "standard_error": ("parameter", errors),
            "is_identified": ("parameter", 2 * errors < MAX_RELATIVE_ERROR * sizes),
            "covariance": (("parameter", "other_parameter"), covariance),
            "fitted": (("start", "parameter"), fitted),
            "mean_square": ("start", costs / residual_count),
            "has_converged": ("start", has_converged),
        },
        {"parameter": labels, "other_parameter": labels},
    )
    if not has_converged[best]:
        message = "The best start has not converged, so its errors are unreliable. Add iterations."
        warnings.warn(message, RuntimeWarning, stacklevel=4)
    return Estimate(vector.build_setup(fitted[best]).model, table, costs[best] / residual_count)
