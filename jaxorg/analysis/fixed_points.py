"""Fixed points, found by Newton's method and differentiated implicitly."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax.scipy.sparse.linalg import gmres
from jaxtyping import Array, Bool, Float

from jaxorg.analysis.flow import Flow, Vector, build_steady_setup
from jaxorg.backend import is_traced, jit_for_platform
from jaxorg.engine import Model, Module, Setup, Stimulus, run
from jaxorg.errors import ConvergenceError

MAX_DENSE_VARIABLES = 700
"""Up to this size the Jacobian is built; beyond it, only its products with vectors are."""

MAX_NEWTON_STEPS = 50
Field = Callable[[Vector], Vector]


class FixedPoint(Module):
    """The result of `fixed_point`.

    Attributes:
        state: The state at which the velocity vanishes, or NaN if the search failed.
        residual: The norm of the velocity at the last iterate.
        converged: Whether the residual is within the tolerance.
    """

    state: Any
    residual: Float[Array, ""]
    converged: Bool[Array, ""]


def fixed_point(
    model: Model,
    stimulus: Stimulus | None = None,
    *,
    near: Any = None,
    steps: int = 1000,
    key: Any = 0,
) -> FixedPoint:
    """Find a fixed point, stable or not, of a model's drift, gradient or averaged rule.

    The function is pure. Its derivative with respect to parameters is implicit, so it costs one
    linear solve however the point was reached.

    Args:
        model: The model.
        stimulus: Its input, or None if it takes none.
        near: The initial guess: a `FixedPoint`, a state, or a dictionary of its arrays.
        steps: Without `near`, the length of the run that provides the initial guess.
        key: A key or seed for that run.

    Returns:
        The state, the residual, and whether the search converged.

    Raises:
        ConvergenceError: If none is found. Under a transformation `converged` is false instead.

    Examples:
        >>> import jaxorg as jo
        >>> points = jo.stimuli.Gaussian([4.0, 1.0]).sigma_points()
        >>> guess = {"weights": [0.1, 0.9]}
        >>> saddle = jo.analysis.fixed_point(jo.models.Oja(0.1), points, near=guess)
        >>> abs(saddle.state.weights).round(3).tolist()
        [0.0, 1.0]
    """
    setup = build_steady_setup(model, stimulus)
    if near is None:
        constant_setup = jax.lax.stop_gradient(setup) if is_traced(setup) else setup
        near = run(constant_setup.model, constant_setup.stimulus, steps=steps, key=key).state
    solution = solve_fixed_point(setup, convert_to_state(near))
    if not is_traced(setup, near, solution) and not solution.converged:
        raise ConvergenceError(
            f"No fixed point was found: the residual is {float(solution.residual):.3g}. "
            "Give a closer state as `near`, or more `steps`."
        )
    return solution


def convert_to_state(source: Any) -> Any:
    """Return the state of a fixed point, a state, or a dictionary that may contain lists."""
    if isinstance(source, dict):
        return {name: jnp.asarray(value) for name, value in source.items()}
    return source.state if isinstance(source, FixedPoint) else source


@jit_for_platform()
def solve_fixed_point(setup: Setup, near: Any) -> FixedPoint:
    """Compute `fixed_point` for a validated setup, without raising if it does not converge."""
    flow = Flow(setup, jax.lax.stop_gradient(near))
    vector, (residual, relative_residual) = jax.lax.custom_root(
        flow.compute_velocity, flow.start, _solve_newton, _solve_linear, has_aux=True
    )
    converged = relative_residual <= 1
    return FixedPoint(
        flow.build_state(vector * jnp.where(converged, 1, jnp.nan)), residual, converged
    )


def _solve_newton(velocity: Field, start: Vector) -> tuple[Vector, tuple[Array, Array]]:
    """Return the root, the residual norm there, and that norm divided by the tolerance."""
    epsilon, fractions = jnp.finfo(start.dtype).eps, 0.5 ** jnp.arange(12.0)

    def compute_residual(vector: Vector) -> Array:
        return jnp.nan_to_num(jnp.linalg.norm(velocity(vector)), nan=jnp.inf, posinf=jnp.inf)

    def take_newton_step(
        carry: tuple[Vector, Array, Array, Array],
    ) -> tuple[Vector, Array, Array, Array]:
        vector, previous_residual, _, iteration = carry
        value, linear = jax.linearize(velocity, vector)
        trials = vector - fractions[:, None] * _solve_linear(linear, value)
        residuals = jax.lax.map(compute_residual, trials)
        has_improved = residuals.min() < previous_residual
        best = jnp.where(has_improved, trials[residuals.argmin()], vector)
        return best, jnp.minimum(residuals.min(), previous_residual), has_improved, iteration + 1

    def should_continue(carry: tuple[Vector, Array, Array, Array]) -> Array:
        return carry[2] & (carry[1] > epsilon**2) & (carry[3] < MAX_NEWTON_STEPS)

    initial = start, compute_residual(start), jnp.array(True), jnp.array(0)
    root, residual, _, _ = jax.lax.while_loop(should_continue, take_newton_step, initial)
    # The tolerance is relative to the velocity that a small perturbation of the state causes.
    shift = (1 + abs(root)) * jax.random.normal(jax.random.key(0), root.shape, root.dtype)
    velocity_scale = jnp.linalg.norm(jax.jvp(velocity, (root,), (shift,))[1])
    tolerance = epsilon**0.6 * velocity_scale + 4 * epsilon * jnp.linalg.norm(root) + epsilon**2
    return root, (residual, residual / tolerance)


def _solve_linear(linear: Field, target: Vector) -> Vector:
    if target.size <= MAX_DENSE_VARIABLES:
        # The pseudo-inverse ignores the neutral directions that a symmetry creates.
        return jnp.linalg.pinv(jax.jacfwd(linear)(jnp.zeros_like(target))) @ target

    def solve_krylov(product: Field, vector: Vector) -> Vector:
        tolerance = float(jnp.finfo(vector.dtype).eps) ** 0.6
        options = {"restart": 40, "maxiter": 20, "solve_method": "incremental"}
        return gmres(product, vector, tol=tolerance, **options)[0]

    return jax.lax.custom_linear_solve(linear, target, solve_krylov, solve_krylov)
