"""The modes that grow or decay about a state."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Complex
from scipy.sparse import linalg

from jaxorg.analysis.fixed_points import MAX_DENSE_VARIABLES, convert_to_state
from jaxorg.analysis.flow import Flow, build_steady_setup
from jaxorg.backend import compute_eigenpairs, is_traced, jit_for_platform
from jaxorg.engine import Model, Module, Setup, Stimulus
from jaxorg.errors import ConvergenceError, InputError
from jaxorg.validation import validate_integer


class Spectrum(Module):
    """The leading eigenvalues of the flow's Jacobian, by descending real part, and their modes.

    Attributes:
        eigenvalues: Per unit of time for a drift, and per step for a rule.
        vectors: Each mode as a complex row of unit length, over the state's flattened floats.
        modes: Their real parts, as a state whose arrays have a first axis over the modes.
        stable: Whether no mode grows. Neutral ones, as a symmetry gives, do not count.
    """

    eigenvalues: Complex[Array, " modes"]
    vectors: Complex[Array, "modes variables"]
    modes: Any
    stable: Bool[Array, ""]


def stability(
    model: Model, stimulus: Stimulus | None = None, *, at: Any, modes: int = 6
) -> Spectrum:
    """Linearise a model's drift, gradient or averaged rule about a state.

    A large state is handled without its Jacobian, by Arnoldi's method. That runs on the host, so
    only states of up to 700 numbers can be mapped with `vmap`.

    Args:
        model: The model.
        stimulus: Its input, or None if it takes none.
        at: A `FixedPoint`, a state, or a dictionary of its arrays.
        modes: The maximum number of modes to return.

    Returns:
        The leading eigenvalues and modes, and whether the state is stable.

    Raises:
        InputError: If `modes` is not a positive integer, or a large state is traced.
        ConvergenceError: If Arnoldi's method does not converge.

    Examples:
        >>> import jaxorg as jo
        >>> points = jo.stimuli.Gaussian([4.0, 1.0]).sigma_points()
        >>> saddle = {"weights": [0.0, 1.0]}
        >>> spectrum = jo.analysis.stability(jo.models.Oja(1.0), points, at=saddle)
        >>> [round(float(value.real), 3) for value in spectrum.eigenvalues]
        [3.0, -2.0]
        >>> bool(spectrum.stable)
        False
    """
    return compute_spectrum(
        build_steady_setup(model, stimulus), convert_to_state(at), validate_integer("modes", modes)
    )


def compute_spectrum(setup: Setup, state: Any, modes: int) -> Spectrum:
    """Compute `stability` for a validated setup."""
    start = _ravel_state.eval_shape(setup, state)
    if start.size <= MAX_DENSE_VARIABLES or modes > start.size // 4:
        return _select_leading_modes(setup, state, *_compute_all_modes(setup, state), modes)
    if is_traced(setup, state):
        raise InputError(
            f"A state of {start.size} numbers is too large for stability under jit or vmap."
        )
    setup, state = jax.device_put((setup, state))

    def multiply_jacobian(direction: np.ndarray) -> np.ndarray:
        return np.array(_multiply_jacobian(setup, state, np.ravel(direction).astype(start.dtype)))

    operator: Any = linalg.LinearOperator
    jacobian = operator((start.size, start.size), matvec=multiply_jacobian, dtype=start.dtype)
    initial_vector = np.random.default_rng(0).normal(size=start.size).astype(start.dtype)
    try:
        # Requesting extra eigenvalues recovers every copy of a repeated one.
        requested_count, tolerance = 2 * modes + 4, float(np.finfo(start.dtype).eps) ** 0.8
        values, vectors = linalg.eigs(  # pyright: ignore
            jacobian,
            requested_count,
            which="LR",
            v0=initial_vector,
            ncv=min(start.size, 3 * requested_count + 20),
            tol=tolerance,  # pyright: ignore
            maxiter=2000,
        )
    except linalg.ArpackError as error:
        raise ConvergenceError(f"The leading {modes} modes were not found: {error}") from error
    return _select_leading_modes(setup, state, values, vectors, modes)


@jax.jit
def _ravel_state(setup: Setup, state: Any) -> Array:
    return Flow(setup, state).start


@jit_for_platform()
def _multiply_jacobian(setup: Setup, state: Any, direction: Array) -> Array:
    flow = Flow(setup, state)
    return jax.jvp(flow.compute_velocity, (flow.start,), (direction,))[1]


@jit_for_platform()
def _compute_all_modes(setup: Setup, state: Any) -> tuple[Array, Array]:
    start = _ravel_state(setup, state)
    columns = jax.vmap(partial(_multiply_jacobian, setup, state))(
        jnp.eye(start.size, dtype=start.dtype)
    )
    return compute_eigenpairs(columns.T)


@partial(jax.jit, static_argnames="modes")
def _select_leading_modes(
    setup: Setup, state: Any, values: Array, columns: Array, modes: int
) -> Spectrum:
    order = jnp.argsort(-values.real)[:modes]
    vectors = columns.T[order]
    peaks = jnp.take_along_axis(vectors, abs(vectors).argmax(1, keepdims=True), 1)
    vectors = vectors * abs(peaks) / peaks
    tolerance = jnp.finfo(values.dtype).eps ** 0.6 * abs(values).max()
    as_states = jax.vmap(Flow(setup, state).build_state)(vectors.real)
    return Spectrum(values[order], vectors, as_states, values.real.max() <= tolerance)
