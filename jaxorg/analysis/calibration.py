"""Parameters fitted by gradient descent through development."""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
import xarray as xr
from jaxtyping import Array, PRNGKeyArray

from jaxorg.analysis.coordinates import Coordinates, Fit
from jaxorg.analysis.descent import run_descent
from jaxorg.backend import map_jobs, vectorize
from jaxorg.engine import (
    Measure,
    Model,
    Stimulus,
    call_measure,
    estimate_run_cost,
    run,
    validate_setup,
)
from jaxorg.errors import ConvergenceError, InputError
from jaxorg.validation import make_key, validate_integer

Loss = Callable[[Any, Any, PRNGKeyArray], Array]
"""`loss(model, stimulus, key)`."""


@dataclasses.dataclass(frozen=True)
class Calibration:
    """The best fit, and the history of every start.

    Attributes:
        model: The model with the best values.
        stimulus: The stimulus with the best values.
        values: Those values by name.
        table: `loss` over (`start`, `iteration`); `initial` and `fitted` over (`start`,
            `parameter`); each start's `final_loss`; and the fits' standard deviation, `spread`.
    """

    model: Any
    stimulus: Any
    values: dict[str, np.ndarray]
    table: xr.Dataset


def calibrate(
    model: Model,
    stimulus: Stimulus | None = None,
    *,
    steps: int,
    measure: Measure,
    target: Any,
    fit: Fit,
    seeds: int = 1,
    starts: int = 4,
    iterations: int = 200,
    optimiser: optax.GradientTransformation | None = None,
    key: Any = 0,
    state: Any = None,
) -> Calibration:
    """Fit parameters so that the mean of a measure over `seeds` runs matches `target`.

    The loss is the mean squared error. Every iteration uses the same runs, so it is a smooth
    function that line searches can use.

    Args:
        model: The model.
        stimulus: Its input, or None if it takes none.
        steps: The length of each run.
        measure: A differentiable function of the final `(model, state)`.
        target: A scalar, or an array in the shape of the measure.
        fit: Parameter names, or a mapping from names to `(low, high)`. Every value stays within
            those bounds and its declared range.
        seeds: The number of runs that are averaged.
        starts: The number of initial points. The first is the model as given; the others are drawn
            within the bounds, or around the given values where there are none.
        iterations: The number of optimiser steps from each start.
        optimiser: An optax optimiser; see `minimise`.
        key: A key or seed for the starts and the runs.
        state: An initial state for every run, as in `run`.

    Returns:
        The best fit, and the history of every start.

    Raises:
        InputError: If `target` is not finite or has the wrong shape, or `fit` or a count is
            invalid.
        ConvergenceError: If the loss or its gradient is not finite from any start.

    Examples:
        >>> import jaxorg as jo
        >>> fitted = jo.analysis.calibrate(
        ...     jo.models.Linsker(k1=0.2, arbor=jo.parts.GridArbor(9, 0.5)), steps=8, fit=["k1"],
        ...     measure=lambda m, s: jo.measures.mean_weight(s.weights, m.arbor), target=0.1,
        ... )
        >>> bool(fitted.table["final_loss"].min() < 1e-8)
        True
    """
    target, seeds = np.asarray(target, float), validate_integer("seeds", seeds)
    if not np.isfinite(target).all():
        raise InputError("target contains NaN or infinite values.")

    def compute_loss(model: Model, stimulus: Stimulus | None, key: PRNGKeyArray) -> Array:
        def measure_run(key: PRNGKeyArray) -> Array:
            result = run(model, stimulus, steps=steps, key=key, state=state)
            return jnp.asarray(call_measure(measure, result, stimulus))

        mean = vectorize(measure_run, jax.random.split(key, seeds)).mean(0)
        if target.shape not in ((), mean.shape):
            raise InputError(f"The target has shape {target.shape}, but the measure {mean.shape}.")
        return jnp.mean((mean - target) ** 2)

    return minimise(
        compute_loss,
        model,
        stimulus,
        fit=fit,
        starts=starts,
        iterations=iterations,
        optimiser=optimiser,
        key=key,
    )


def minimise(
    loss: Loss,
    model: Model,
    stimulus: Stimulus | None = None,
    *,
    fit: Fit,
    starts: int = 4,
    iterations: int = 200,
    optimiser: optax.GradientTransformation | None = None,
    key: Any = 0,
    fresh_keys: bool = False,
    scatter: float | None = None,
) -> Calibration:
    """Minimise any `loss(model, stimulus, key)` over named parameters, from many starts at once.

    A step to a non-finite loss is reverted, and a start that diverges does not affect the others.

    Args:
        loss: A differentiable function from `(model, stimulus, key)` to a scalar.
        model: The model.
        stimulus: Its input, or None if it takes none.
        fit: Names, or a mapping from names to `(low, high)`. Every value stays within those bounds
            and its declared range.
        starts: The first is the model as given; the others are drawn within the bounds, or around
            the given values where there are none.
        iterations: The number of optimiser steps from each start.
        optimiser: Any from optax; by default Adam with a cosine decay. It moves in coordinates in
            which one unit is a factor e, a logit, or the size of an unbounded value.
        key: A key or seed for the starts and the loss.
        fresh_keys: Whether the loss gets a new key at each iteration, as in stochastic descent.
        scatter: Draw the starts within this many units of the given values instead.

    Returns:
        The best fit, and the history of every start.

    Raises:
        InputError: If `fit` or a count is invalid.
        ConvergenceError: If the loss or its gradient is not finite from any start.
    """
    starts, iterations = (
        validate_integer("starts", starts),
        validate_integer("iterations", iterations),
    )
    coordinates = Coordinates(validate_setup(model, stimulus), fit)
    parameter_vector = coordinates.parameter_vector
    optimiser = optimiser or optax.adam(optax.cosine_decay_schedule(0.1, iterations), b2=0.9)
    start_key, loss_key = jax.random.split(make_key(key))

    def evaluate_loss(point: Array, iteration: Array) -> Array:
        setup = coordinates.build_setup(point)
        return loss(
            setup.model, setup.stimulus, jax.random.fold_in(loss_key, iteration * fresh_keys)
        )

    def run_start(point: Array) -> tuple[Array, Array, Array]:
        point, *losses = run_descent(evaluate_loss, point, optimiser, iterations, fresh_keys)
        return coordinates.convert_to_values(point), losses[0], losses[1]

    initial = coordinates.sample_starts(starts, start_key, scatter)
    outputs = map_jobs(
        run_start, initial, 2**14, estimate_run_cost(parameter_vector.setup).parallel_work
    )
    fitted, final_losses, loss_curves = (np.array(output, float) for output in outputs)
    if not np.isfinite(final_losses).any():
        raise ConvergenceError("The loss or its gradient was not finite from any start.")
    fitted[~np.isfinite(final_losses)] = np.nan
    table = xr.Dataset(
        {
            "loss": (("start", "iteration"), loss_curves),
            "initial": (("start", "parameter"), np.asarray(coordinates.convert_to_values(initial))),
            "fitted": (("start", "parameter"), fitted),
            "final_loss": ("start", final_losses),
            "spread": ("parameter", np.nanstd(fitted, 0)),
        },
        {"parameter": parameter_vector.labels},
    )
    best = parameter_vector.build_setup(fitted[final_losses.argmin()])
    return Calibration(
        best.model,
        best.stimulus,
        parameter_vector.split_vector(fitted[final_losses.argmin()]),
        table,
    )
