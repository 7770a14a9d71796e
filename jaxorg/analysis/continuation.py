"""Continuation of a fixed point along a parameter, and the location of its bifurcations.

Both use float64 regardless of JAX's setting: they depend on small differences of eigenvalues.
"""

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple

import jax
import numpy as np
import xarray as xr
from scipy import linalg

from jaxorg.analysis.fixed_points import convert_to_state, fixed_point, solve_fixed_point
from jaxorg.analysis.flow import build_steady_setup
from jaxorg.analysis.linear_stability import Spectrum, compute_spectrum
from jaxorg.engine import Model, Stimulus, flatten_with_names, replace
from jaxorg.errors import ConvergenceError, InputError


@dataclasses.dataclass(frozen=True)
class Critical:
    """The result of `critical_value`.

    Attributes:
        value: The parameter's critical value.
        kind: "steady" (a real eigenvalue passes zero), "oscillatory" (a complex pair does), "fold"
            (the fixed point ends) or "crossing" (the leading mode changes).
        state: The fixed point just before the event.
        spectrum: Its leading eigenvalues and modes.
    """

    value: float
    kind: Literal["steady", "oscillatory", "fold", "crossing"]
    state: Any
    spectrum: Spectrum


class _Point(NamedTuple):
    value: float
    state: Any
    spectrum: Any  # None where no fixed point was found


class _Branch:
    def __init__(self, model: Model, stimulus: Stimulus | None, parameter: str, modes: int) -> None:
        self.setup, self.parameter, self.modes = (
            build_steady_setup(model, stimulus),
            parameter,
            modes,
        )

    def find_initial_state(self, value: float, near: Any, steps: int, key: Any) -> Any:
        if near is not None:
            return convert_to_state(near)
        setup = replace(self.setup, {self.parameter: value})
        return fixed_point(setup.model, setup.stimulus, steps=steps, key=key).state

    def solve_point(self, value: float, near: Any) -> _Point:
        setup = replace(self.setup, {self.parameter: value})
        solution = solve_fixed_point(setup, near)
        modes = compute_spectrum(setup, solution.state, self.modes) if solution.converged else None
        return _Point(value, *jax.device_get((solution.state, modes)))


@jax.enable_x64(True)
def follow(
    model: Model,
    stimulus: Stimulus | None = None,
    *,
    parameter: str,
    values: Iterable[float],
    near: Any = None,
    steps: int = 1000,
    key: Any = 0,
    modes: int = 6,
) -> xr.Dataset:
    """Find a fixed point at each parameter value, starting from the last one that converged.

    Args:
        model: The model.
        stimulus: Its input, or None if it takes none.
        parameter: The name of the parameter to vary, as in `sweep`'s `over`.
        values: The parameter's values, in order.
        near: The initial guess for the first fixed point, as for `fixed_point`.
        steps: Without `near`, the length of the run that provides the initial guess.
        key: A key or seed for that run.
        modes: The number of leading eigenvalues to report.

    Returns:
        Along `parameter`: the state's arrays, `converged`, `stable`, and the `growth` and
        `frequency` (real and imaginary part) of each leading `mode`. A failure gives NaN.

    Raises:
        InputError: If `values` is empty or not one-dimensional.
        ConvergenceError: If `near` is None and no first fixed point is found.
    """
    values, branch = np.asarray(list(values), float), _Branch(model, stimulus, parameter, modes)
    if values.ndim != 1 or not values.size:
        raise InputError(f"values has shape {values.shape}; give a list of at least one number.")
    near, points = branch.find_initial_state(values[0], near, steps, key), []
    for value in values:
        points.append(branch.solve_point(value, near))
        near = near if points[-1].spectrum is None else points[-1].state
    eigenvalues = np.full((len(values), modes), np.nan + 1j * np.nan)
    for row, point in zip(eigenvalues, points, strict=True):
        if point.spectrum is not None:
            row[: len(point.spectrum.eigenvalues)] = point.spectrum.eigenvalues
    states = flatten_with_names(
        jax.tree.map(lambda *leaves: np.stack(leaves), *(p.state for p in points))
    )
    return xr.Dataset(
        {
            "converged": (parameter, [point.spectrum is not None for point in points]),
            "stable": (parameter, [_is_stable(point) for point in points]),
            "growth": ((parameter, "mode"), np.real(eigenvalues)),
            "frequency": ((parameter, "mode"), np.imag(eigenvalues)),
            **{
                name: ([parameter, *(f"{name}_{axis}" for axis in range(array.ndim - 1))], array)
                for name, array in states.items()
            },
        },
        {parameter: values},
    )


@jax.enable_x64(True)
def critical_value(
    model: Model,
    stimulus: Stimulus | None = None,
    *,
    parameter: str,
    between: tuple[float, float],
    event: Literal["instability", "crossing"] = "instability",
    near: Any = None,
    steps: int = 1000,
    key: Any = 0,
    points: int = 12,
    modes: int = 6,
) -> Critical:
    """Follow a fixed point from `between[0]` towards `between[1]`, up to the first event.

    Args:
        model: The model.
        stimulus: Its input, or None if it takes none.
        parameter: The name of the parameter to vary, as in `sweep`'s `over`.
        between: The parameter's first and last values.
        event: "instability" is any change of stability; "crossing" is a change of leading mode.
        near: The initial guess for the first fixed point, as for `fixed_point`.
        steps: Without `near`, the length of the run that provides the initial guess.
        key: A key or seed for that run.
        points: The number of intervals. The one that contains the event is bisected twenty times.
        modes: The number of eigenvalues to track; more than the leading one's multiplicity.

    Returns:
        The critical value, the kind of event, and the fixed point just before it.

    Raises:
        InputError: If `event` is unknown, or `between` is outside the parameter's range.
        ConvergenceError: If there is no fixed point at `between[0]`, or no event in the interval.

    Examples:
        >>> import jaxorg as jo
        >>> cells = jo.models.InfomaxCells([[1, 0.5], [0.5, 1]])
        >>> critical = jo.analysis.critical_value(cells, parameter="noise", between=(3, 0.5))
        >>> round(critical.value, 3), critical.kind
        (1.5, 'steady')
    """
    if event not in ("instability", "crossing"):
        raise InputError(f"event is {event!r}; choose 'instability' or 'crossing'.")
    is_unchanged = _has_same_leading_mode if event == "crossing" else _has_same_stability
    branch = _Branch(model, stimulus, parameter, modes)
    replace(
        branch.setup, {parameter: between[1]}
    )  # validates the last value before any computation
    before = branch.solve_point(between[0], branch.find_initial_state(between[0], near, steps, key))
    if before.spectrum is None:
        raise ConvergenceError(f"No fixed point was found at {parameter} = {between[0]}.")
    for value in np.linspace(*between, points + 1)[1:]:
        after = branch.solve_point(value, before.state)
        if not is_unchanged(before, after):
            before, after = _bisect_event(branch, before, after, is_unchanged)
            # If points this close agree, a mode only rotated quickly or Newton's method jumped.
            after = branch.solve_point(after.value, before.state)
            if not is_unchanged(before, after):
                midpoint = float(before.value + after.value) / 2
                return Critical(
                    midpoint, _classify_event(event, before, after), before.state, before.spectrum
                )
        before = after
    raise ConvergenceError(
        f"No {event} was found as {parameter} went from {between[0]} to {between[1]}."
    )


def _bisect_event(
    branch: _Branch, before: _Point, after: _Point, is_unchanged: Callable[[_Point, _Point], bool]
) -> tuple[_Point, _Point]:
    for _ in range(20):
        midpoint = branch.solve_point((before.value + after.value) / 2, before.state)
        before, after = (midpoint, after) if is_unchanged(before, midpoint) else (before, midpoint)
    return before, after


def _is_stable(point: _Point) -> bool:
    return point.spectrum is not None and bool(point.spectrum.stable)


def _has_same_stability(before: _Point, after: _Point) -> bool:
    return after.spectrum is not None and _is_stable(before) == _is_stable(after)


def _has_same_leading_mode(before: _Point, after: _Point) -> bool:
    """Return whether the later leading mode lies mostly in the earlier leading eigenspace."""
    if after.spectrum is None:
        return False
    growth = before.spectrum.eigenvalues.real
    is_leading = growth >= growth[0] - 1e-10 * abs(growth).max()
    eigenspace = linalg.orth(before.spectrum.vectors[is_leading].T)
    return bool(np.linalg.norm(eigenspace.conj().T @ after.spectrum.vectors[0]) > 0.95)


def _classify_event(event: str, before: _Point, after: _Point) -> Any:
    if after.spectrum is None:
        return "fold"
    if event == "crossing":
        return "crossing"
    unstable_eigenvalue = (after if _is_stable(before) else before).spectrum.eigenvalues[0]
    return (
        "oscillatory" if abs(unstable_eigenvalue.imag) > abs(unstable_eigenvalue.real) else "steady"
    )
