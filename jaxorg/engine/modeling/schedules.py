"""Schedules, which may stand for any parameter of a model or stimulus."""

import abc
from collections.abc import Callable
from typing import Any, Literal, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int

from jaxorg.engine.modeling.choices import hard
from jaxorg.engine.modeling.module import Module, iterate_fields
from jaxorg.engine.modeling.networks import MissingFunction
from jaxorg.engine.modeling.parameters import Param, is_known, param, static
from jaxorg.errors import InputError

T = TypeVar("T")

CHECKED_STEP_COUNT = 4096
"""The evenly spaced steps at which the range of a function of the step count is checked."""


class Schedule(Module):
    """A value that changes as a run goes from progress 0 to progress 1."""

    @abc.abstractmethod
    def at(self, progress: Float[ArrayLike, ""]) -> Array:
        """The value at this fraction of the horizon."""

    @abc.abstractmethod
    def extremes(self) -> list[Any]:
        """Values that bound all others; these are checked against the parameter's range."""

    def evaluate(self, progress: Float[ArrayLike, ""], step: Int[ArrayLike, ""] | None) -> Array:
        """Return the value at a point of a run, given as a fraction and as a step count."""
        return self.at(progress)


class Ramp(Schedule):
    """A schedule that moves steadily from `start` to `end`.

    Args:
        start: The value at the first step: a number or a vector.
        end: The value from the horizon on.
    """

    start: Param = param(ndim=(0, 1), scheduled=False)
    end: Param = param(ndim=(0, 1), scheduled=False)

    def extremes(self) -> list[Any]:
        return [self.start, self.end]


class Linear(Ramp):
    """Changes by equal amounts."""

    def at(self, progress: Float[ArrayLike, ""]) -> Array:
        return jnp.asarray((1 - progress) * self.start + progress * self.end)


class OneSignedRamp(Ramp):
    """A ramp whose ends have the same sign, and are not zero.

    Raises:
        InputError: If an end is zero, or the ends differ in sign.
    """

    def validate(self) -> None:
        if is_known(self.start, self.end) and np.any(np.sign(self.start) * np.sign(self.end) <= 0):
            raise InputError(
                f"{self} cannot reach or cross zero: give both ends one sign, or use Linear."
            )


class Exponential(OneSignedRamp):
    """Changes by equal factors. Both ends have the same sign, and neither is zero.

    Raises:
        InputError: If an end is zero, or the ends differ in sign.
    """

    def at(self, progress: Float[ArrayLike, ""]) -> Array:
        value = self.start * jnp.exp(progress * jnp.log(self.end / self.start))
        return jnp.where(jnp.less(progress, 1), value, self.end)


class InverseTime(OneSignedRamp):
    """Decays as start / (1 + t/τ), with the τ at which it reaches `end` at the horizon.

    This is the schedule of stochastic approximation: the reciprocal changes by equal amounts.

    Raises:
        InputError: If an end is zero, or the ends differ in sign.
    """

    def at(self, progress: Float[ArrayLike, ""]) -> Array:
        return jnp.asarray(1 / ((1 - progress) / self.start + progress / self.end))


class Piecewise(Schedule):
    """Passes through `values` at given `times`, and is constant outside them.

    Args:
        times: Increasing fractions of the horizon, from 0 to 1; shape (knots,).
        values: The value at each time; shape (knots,).
        between: "linear" or "exponential" interpolation, or "hold" to keep each value until
            the next.

    Raises:
        InputError: If the lengths differ, `times` do not increase, or an exponential value
            is not positive.
    """

    times: Param = param(low=0, high=1, ndim=1, scheduled=False)
    values: Param = param(ndim=1, scheduled=False)
    between: Literal["linear", "exponential", "hold"] = static("linear")

    def validate(self) -> None:
        if len(self.times) != len(self.values):
            raise InputError(
                f"Piecewise has {len(self.times)} times but {len(self.values)} values."
            )
        if is_known(self.times) and np.any(np.diff(self.times) <= 0):
            raise InputError(f"Piecewise.times must increase, but they are {self.times}.")
        if self.between == "exponential" and is_known(self.values) and np.any(self.values <= 0):
            raise InputError("Piecewise.values must be positive to be joined exponentially.")

    def extremes(self) -> list[Any]:
        return [self.values.min(), self.values.max()]

    def at(self, progress: Float[ArrayLike, ""]) -> Array:
        if self.between == "hold":
            times = hard(self.times, "the step at which a schedule jumps", "between='linear'")
            return jnp.asarray(self.values)[jnp.maximum(jnp.sum(times <= progress) - 1, 0)]
        if self.between == "exponential":
            return jnp.exp(jnp.interp(progress, self.times, jnp.log(self.values)))
        return jnp.interp(progress, self.times, self.values)


class StepFunction(Schedule):
    """A function of the step count, such as an optax schedule. A parameter wraps one itself.

    Args:
        function: Maps the steps since the start of the phase to a value. It is written with
            `jax.numpy`, and does not stop at the horizon.
    """

    function: Callable[[Any], Any] = static()

    def at(self, progress: Float[ArrayLike, ""]) -> Array:
        return self.evaluate(progress, None)

    def evaluate(self, progress: Float[ArrayLike, ""], step: Int[ArrayLike, ""] | None) -> Array:
        if step is None:
            raise InputError(
                "A function of the step count has no value at a fraction of the horizon. Pass "
                "the step to jo.resolve, or use a number or a schedule such as jo.Exponential."
            )
        return jnp.asarray(self.function(jnp.asarray(step, jnp.int32)), float)

    def extremes(self) -> list[Any]:
        return [] if isinstance(self.function, MissingFunction) else [self.tabulate([0])[0]]

    def tabulate(self, steps: Any) -> Array:
        """Return the values at `steps`, stacked."""
        try:
            with jax.ensure_compile_time_eval():
                return jax.vmap(self.evaluate, (None, 0))(0.0, jnp.asarray(steps))
        except TypeError as error:
            raise InputError(
                f"{self.function!r} cannot serve as a schedule. It must map one step count to a "
                "value, with jax.numpy and jnp.where in place of math, NumPy and `if`."
            ) from error


def validate_step_functions(module: Module, last_step: int) -> None:
    """Raise `InputError` if a `StepFunction` leaves its parameter's range up to `last_step`."""
    for name, field, value in iterate_fields(module):
        if isinstance(value, StepFunction):
            steps = np.linspace(0, last_step, CHECKED_STEP_COUNT).round().astype(np.int32)
            values, allowed = value.tabulate(steps), field.metadata["range"]
            for index in (
                np.argwhere(~allowed.contains(np.asarray(values))) if is_known(values) else ()
            ):
                raise InputError(
                    f"{name} is {values[*index]:g} at step {steps[index[0]]}; it must lie in "
                    f"{allowed}."
                )


def evaluate_schedules(
    tree: Any, progress: Float[ArrayLike, ""], step: Int[ArrayLike, ""] | None = None
) -> list[Array]:
    """The value of each schedule in `tree`, in the order that `substitute_schedules` expects."""
    leaves = jax.tree.leaves(tree, is_leaf=_is_schedule)
    return [leaf.evaluate(progress, step) for leaf in leaves if _is_schedule(leaf)]


def substitute_schedules(tree: T, values: list[Array]) -> T:
    """A copy of `tree` with these values in place of its schedules."""
    remaining = iter(values)
    return jax.tree.map(
        lambda leaf: next(remaining) if _is_schedule(leaf) else leaf, tree, is_leaf=_is_schedule
    )


def resolve(tree: T, progress: Float[ArrayLike, ""], step: Int[ArrayLike, ""] | None = None) -> T:
    """Replace every schedule by its value at one point of a run.

    Args:
        tree: A model, a stimulus or a schedule.
        progress: The fraction of the horizon that has passed, from 0 to 1.
        step: The steps that have passed. Only a function of the step count needs it.

    Returns:
        A copy of `tree` with plain numbers.
    """
    return substitute_schedules(tree, evaluate_schedules(tree, progress, step))


def _is_schedule(leaf: Any) -> bool:
    return isinstance(leaf, Schedule)
