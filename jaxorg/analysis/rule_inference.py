"""Plasticity rules inferred from the activity or the weights that were recorded during learning."""

import dataclasses
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
import xarray as xr
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, PRNGKeyArray

from jaxorg.analysis.coordinates import Coordinates, Fit
from jaxorg.analysis.descent import run_descent
from jaxorg.analysis.estimates import Estimate, summarize_fit
from jaxorg.analysis.least_squares import LeastSquares
from jaxorg.analysis.recordings import CellData, compute_residuals, split_into_cells, validate_rule
from jaxorg.backend import map_jobs
from jaxorg.engine import Setup, is_network
from jaxorg.errors import ConvergenceError, InputError
from jaxorg.models.hebbian.rule_families import LocalRule, PolynomialRule
from jaxorg.validation import make_key, validate_integer

WINDOW_FRACTIONS = 0.25, 0.5
"""The early parts of the trajectories that are fitted first, because they have fewer optima."""
WINDOW_ITERATIONS = 6
POSTERIOR_SAMPLE_COUNT = 256


@dataclasses.dataclass(frozen=True)
class RuleEstimate(Estimate):
    """A fitted rule and its uncertainty.

    Attributes:
        model: The fitted rule.
        table: As in `Estimate`. That of a network holds each start's `mean_square` and `loss`.
        mean_square: The mean squared residual of `model`.
        samples: Rules that the data cannot tell from `model`, stacked along a first axis. They
            are drawn from the covariance or, for a network, fitted to resampled cells.
    """

    samples: Any

    def compute_plasticity(self, x: Any, y: Any, w: Any, theta: Any = 0.0) -> tuple[Any, Any]:
        """Return the fitted f(x, y, w, θ) and its standard error. The arguments broadcast."""
        arguments = jnp.broadcast_arrays(*(jnp.asarray(value, float) for value in (x, y, w, theta)))
        sampled = jax.vmap(lambda rule: rule.compute_plasticity(*arguments))(self.samples)
        return np.asarray(self.model.compute_plasticity(*arguments)), np.std(sampled, 0, ddof=1)


def fit_rule(
    rule: LocalRule,
    inputs: Any,
    *,
    activity: Any = None,
    weights: Any = None,
    initial_weights: Any = None,
    fit: Fit | None = None,
    starts: int = 8,
    iterations: int | None = None,
    optimiser: optax.GradientTransformation | None = None,
    key: Any = 0,
) -> RuleEstimate:
    """Fit a local rule to a recording by least squares, with derivatives taken through `run`.

    Named parameters are fitted by Levenberg and Marquardt's method in float64. Their standard
    errors are the larger of the curvature's and of a sandwich estimate over cells, which allows
    for noise that is correlated in time. A network is trained with `optimiser`: the first start on
    the data, and each other on a bootstrap sample of the cells.

    The inputs are taken as exact, and all noise as that of the measurement.

    Args:
        rule: A `PolynomialRule`, a `NetworkRule` or another `LocalRule`, with the recording's
            `activation`. Its values are the first start.
        inputs: What the cells were shown. Shape (trajectories, steps, inputs).
        activity: Each response before it changed the weights, and NaN where none was recorded.
            Shape (trajectories, steps, cells).
        weights: In place of `activity`, the weights after each step, and NaN where none was
            recorded. Shape (trajectories, steps, cells, inputs).
        initial_weights: Shape (trajectories, cells, inputs), or (cells, inputs) for all. By
            default they are unknown, and are fitted too.
        fit: Parameter names, or a mapping from names to `(low, high)`. By default a polynomial's
            coefficients, or else the rule's networks.
        starts: The number of initial points, which run as one population.
        iterations: The most steps from each start; by default 100, or 500 for a network.
        optimiser: For a network, any from optax; by default L-BFGS.
        key: A key or seed for the starts and the samples.

    Returns:
        The fitted rule and its uncertainty. A polynomial's parameters are labelled by their terms.

    Raises:
        InputError: If the shapes do not match, there are fewer values than unknowns, or `fit` is
            invalid.
        ConvergenceError: If the rule diverges from every start.

    Examples:
        >>> import numpy as np, jaxorg as jo
        >>> rng = np.random.default_rng(0)
        >>> inputs, start = rng.normal(size=(8, 40, 3)), 0.3 * rng.normal(size=(8, 1, 3))
        >>> oja = jo.models.PolynomialRule.of({"x y": 1, "y^2 w": -1}, rate=0.05)
        >>> activity = jo.analysis.simulate_recording(oja, inputs, start).activity
        >>> family = jo.models.PolynomialRule.of(["x y", "y^2 w", "w"], rate=0.05)
        >>> estimate = jo.analysis.fit_rule(family, inputs, activity=activity)
        >>> (estimate.table["estimate"].round(3) + 0).values.tolist()
        [1.0, -1.0, 0.0]
    """
    validate_rule(rule)
    data = split_into_cells(inputs, activity, weights, initial_weights)
    own_count = data.inputs.shape[2] if initial_weights is None else 0
    if fit is None and isinstance(rule, PolynomialRule):
        fit = ["coefficients"]
    if fit is None and not _list_network_fields(rule):
        raise InputError(f"Name the parameters of {type(rule).__name__} to fit, as fit=[…].")
    if fit is not None and optimiser is not None:
        raise InputError("optimiser trains networks. Named parameters need none; omit it.")
    starts, key = validate_integer("starts", starts, low=2 if fit is None else 1), make_key(key)
    if iterations is None:
        iterations = 500 if fit is None else 100
    iterations = validate_integer("iterations", iterations)
    if fit is None:
        return _train_networks(rule, data, own_count, starts, iterations, optimiser, key)
    with jax.enable_x64(True):
        return _fit_parameters(rule, data, own_count, starts, iterations, fit, key)


def _fit_parameters(
    rule: LocalRule,
    data: CellData,
    own_count: int,
    starts: int,
    iterations: int,
    fit: Fit,
    key: PRNGKeyArray,
) -> RuleEstimate:
    coordinates = Coordinates(Setup(rule, None), fit)
    vector, (cell_count, steps) = coordinates.parameter_vector, data.inputs.shape[:2]
    value_count, unknown_count = data.is_observed.sum(), len(vector.vector) + cell_count * own_count
    if value_count <= unknown_count:
        raise InputError(
            f"The recording holds {value_count} values, but there are {unknown_count} unknowns. "
            "Fit fewer parameters, or pass initial_weights."
        )

    def compute_cell_residuals(point: Array, own: Array, cell: CellData) -> Array:
        candidate: Any = coordinates.build_setup(point).model
        return compute_residuals(candidate, own if own_count else cell.initial_weights, cell)

    problem, (start_key, sample_key) = LeastSquares(compute_cell_residuals), jax.random.split(key)
    drawn = np.asarray(coordinates.sample_starts(starts, start_key, None))
    first = np.broadcast_to(drawn[0], drawn.shape)
    own = np.zeros((starts, cell_count, own_count))
    if own_count:
        own += _regress_initial_weights(rule, data)
    # An unbounded parameter starts so near that all together change the residuals by their size.
    squares = np.diag(problem.linearise(first, own, data).products[0].sum(0))
    radius = np.sqrt(squares[-1] / np.maximum(squares[: drawn.shape[1]] * drawn.shape[1], 1e-200))
    shared = first + (drawn - first) * np.where(coordinates.is_unbounded, np.fmin(radius, 1), 1)
    for fraction in WINDOW_FRACTIONS:
        is_observed = data.is_observed.copy()
        is_observed[:, max(1, int(fraction * steps)) :] = False
        if is_observed.sum() > 2 * unknown_count:
            window = data._replace(is_observed=is_observed)
            shared, own, _ = problem.minimise(shared, own, window, WINDOW_ITERATIONS)[0]
    # A fit to a window can diverge beyond it. Such a start begins again from the given rule.
    has_diverged = np.isinf(problem.linearise(shared, own, data).cost)
    shared = np.where(has_diverged[:, None], first, shared)
    optimum, has_converged = problem.minimise(shared, own, data, iterations)

    terms = getattr(rule, "terms", ())
    by_label = {f"coefficients[{index}]": term for index, term in enumerate(terms)}
    labels = [by_label.get(label, label) for label in vector.labels]
    estimate = summarize_fit(coordinates, optimum, has_converged, value_count, 0.0, labels)
    table = estimate.table
    deviations = np.sqrt(np.diag(table["covariance"])) + 1e-200
    correlation = table["covariance"].to_numpy() / np.outer(deviations, deviations)
    normal = jax.random.multivariate_normal(
        sample_key, 0 * deviations, correlation, (POSTERIOR_SAMPLE_COUNT,), method="svd"
    )
    values = table["estimate"].to_numpy() + np.nan_to_num(table["standard_error"]) * normal
    samples = jax.device_get(jax.vmap(lambda row: vector.build_setup(row).model)(values))
    return RuleEstimate(estimate.model, table, estimate.mean_square, samples)


def _train_networks(
    rule: LocalRule,
    data: CellData,
    own_count: int,
    starts: int,
    iterations: int,
    optimiser: optax.GradientTransformation | None,
    key: PRNGKeyArray,
) -> RuleEstimate:
    names = _list_network_fields(rule)

    def get_networks(model: LocalRule) -> list[Any]:
        return [getattr(model, name) for name in names]

    trained, fixed = eqx.partition(get_networks(rule), eqx.is_inexact_array)
    own = _regress_initial_weights(rule, data) if own_count else None
    first, unflatten = ravel_pytree((trained, own))
    scales = jax.tree.map(lambda leaf: jnp.full_like(leaf, jnp.sqrt(jnp.mean(leaf**2))), trained)
    scale = ravel_pytree((scales, jax.tree.map(np.zeros_like, own)))[0]
    optimiser = optimiser or optax.lbfgs()

    def build_rule(point: Array) -> LocalRule:
        return eqx.tree_at(get_networks, rule, eqx.combine(unflatten(point)[0], fixed))

    def compute_loss(point: Array, multiplicities: Any) -> Array:
        initial_weights = unflatten(point)[1] if own_count else data.initial_weights
        residuals = jax.vmap(compute_residuals, (None, 0, 0))(
            build_rule(point), initial_weights, data
        )
        return jnp.sum(multiplicities * (residuals**2).sum(1)) / data.is_observed.sum()

    def train_start(index: Array) -> tuple[Array, Array, Array]:
        point_key, cell_key = jax.random.split(jax.random.fold_in(key, index))
        point = first + (index > 0) * scale * jax.random.normal(point_key, first.shape)
        # Rubin's Bayesian bootstrap gives every cell some weight, which its own unknowns need.
        drawn = jax.random.exponential(cell_key, (len(data.inputs),))
        multiplicities = jnp.where(index > 0, drawn / drawn.mean(), 1)
        point, _, losses = run_descent(
            lambda point, _: compute_loss(point, multiplicities), point, optimiser, iterations
        )
        return point, compute_loss(point, 1), losses

    size = data.inputs.size
    points, mean_squares, losses = map_jobs(train_start, np.arange(starts), 4 * size, size)
    if not np.isfinite(mean_squares[0]):
        raise ConvergenceError("The rule diverged on the recording's inputs. Lower its rate.")
    table = xr.Dataset(
        {"mean_square": ("start", mean_squares), "loss": (("start", "iteration"), losses)}
    )
    samples = jax.vmap(build_rule)(points[np.isfinite(mean_squares)])
    return RuleEstimate(build_rule(points[0]), table, float(mean_squares[0]), samples)


def _list_network_fields(rule: LocalRule) -> list[str]:
    return [
        field.name
        for field in dataclasses.fields(rule)
        if any(map(is_network, jax.tree.leaves(getattr(rule, field.name), is_network)))
    ]


def _regress_initial_weights(rule: LocalRule, data: CellData) -> np.ndarray:
    """Return a first guess for each cell: the constant weights that fit its early values."""
    step_count, input_count = data.inputs.shape[1:]
    order = np.cumsum(data.is_observed, 1)
    if data.observed.ndim == 3:
        return np.sum(data.observed * (data.is_observed & (order == 1)), 1)
    is_used = data.is_observed & (order <= max(2 * input_count, step_count // 8))
    inputs = data.inputs * is_used[..., None]
    drives = 4 * data.observed - 2 if rule.activation == "sigmoid" else data.observed
    return (np.linalg.pinv(inputs, 1e-2) @ drives[..., None])[..., 0]
