"""Constants that follow from a model's parameters, such as a covariance matrix."""

import inspect
from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

import jax
import jax.numpy as jnp

from jaxorg.backend import use_full_precision
from jaxorg.engine.modeling.module import Module, get_field_values
from jaxorg.engine.modeling.schedules import evaluate_schedules, substitute_schedules

T = TypeVar("T")
M = TypeVar("M", bound=Module)


class derived(Generic[T]):
    """A property that `run` computes once, or at each step if it depends on a schedule.

    Stored in a field its gradient would be silently zero, and in the state it would go stale.

    Args:
        compute: The method that computes the value from the module's fields.
    """

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self.compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, module: Any, owner: type | None = None) -> T:
        if module is None:
            return self  # pyright: ignore[reportReturnType]
        with use_full_precision():
            return self.compute(module)


def precompute_derived_values(module: M) -> Callable[[list[jax.Array]], M]:
    """Compute the constants; return a function from scheduled values to the module holding them."""
    start = evaluate_schedules(module, 0.0, 0)
    first = substitute_schedules(module, start)
    fixed = {}
    for position, (owner, name) in enumerate(_iterate_declarations(first)):
        if not _depends_on_schedules(module, start, position):
            fixed[position] = vars(owner)[name] = getattr(owner, name)

    def resolve_module(values: list[jax.Array]) -> M:
        copy = substitute_schedules(module, values)
        for position, (owner, name) in enumerate(_iterate_declarations(copy)):
            if position in fixed:
                # An instance's attribute hides the descriptor, and is no part of the pytree.
                vars(owner)[name] = fixed[position]
        return copy

    return resolve_module


def compute_derived_values(module: Module) -> list[Any]:
    """Every derived value of a module without schedules."""
    return [getattr(owner, name) for owner, name in _iterate_declarations(module)]


def _iterate_declarations(module: Module) -> Iterator[tuple[Module, str]]:
    for value in get_field_values(module).values():
        if isinstance(value, Module):
            yield from _iterate_declarations(value)
    for name, member in inspect.getmembers_static(type(module)):
        if isinstance(member, derived):
            yield module, name


def _depends_on_schedules(module: Module, values: list[jax.Array], position: int) -> bool:
    """vmap tracks dependence: it refuses `out_axes=None` for what follows from a mapped input."""

    def compute_value(values: list[jax.Array]) -> Any:
        return getattr(*list(_iterate_declarations(substitute_schedules(module, values)))[position])

    if not values:
        return False
    try:
        jax.eval_shape(jax.vmap(compute_value, out_axes=None), [jnp.stack([v, v]) for v in values])
    except ValueError:
        return True
    return False
