"""Field declarations. Each carries the check that runs when its module is built."""

import dataclasses
import math
import typing
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, Protocol, runtime_checkable

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Array

from jaxorg.backend import is_traced
from jaxorg.engine.modeling.networks import unwrap_leaves
from jaxorg.errors import InputError
from jaxorg.validation import validate_integer


@runtime_checkable
class Varying(Protocol):
    """A schedule, as far as a parameter's check needs to know."""

    def extremes(self) -> list[Any]: ...


if TYPE_CHECKING:

    class Param:
        """Takes a number, an array or a schedule, and reads as an array."""

        def __get__(self, module: object, owner: Any) -> Array: ...
        def __set__(self, module: object, value: Any) -> None: ...

    class OptionalParam:
        """A `Param` that may be None, which is a structural choice."""

        def __get__(self, module: object, owner: Any) -> Array | None: ...
        def __set__(self, module: object, value: Any) -> None: ...

else:
    Param, OptionalParam = Array, Array | None


def is_known(*values: Any) -> bool:
    """Whether these parameters are plain numbers, which a constructor can compare."""
    return not is_traced(values) and not any(isinstance(value, Varying) for value in values)


@dataclasses.dataclass(frozen=True)
class Range:
    """The values that a parameter may take. They are always finite."""

    low: float = -math.inf
    high: float = math.inf
    open_low: bool = False
    open_high: bool = False

    def contains(self, value: np.ndarray) -> np.ndarray:
        above = value > self.low if self.open_low else value >= self.low
        below = value < self.high if self.open_high else value <= self.high
        return np.isfinite(value) & above & below

    def __str__(self) -> str:
        left = "(" if self.open_low or math.isinf(self.low) else "["
        right = ")" if self.open_high or math.isinf(self.high) else "]"
        return f"{left}{self.low:g}, {self.high:g}{right}"


def param(
    default: Any = dataclasses.MISSING,
    *,
    low: float = -math.inf,
    high: float = math.inf,
    above: float | None = None,
    below: float | None = None,
    ndim: int | tuple[int, ...] = 0,
    scheduled: bool = True,
    optional: bool = False,
) -> Any:
    """Declare a number that can be swept, scheduled and differentiated.

    Args:
        default: Its value when none is given. A default of None makes None an allowed
            value.
        low: The inclusive lower bound.
        high: The inclusive upper bound.
        above: The exclusive lower bound.
        below: The exclusive upper bound.
        ndim: The number of axes that it has, or the choices for that number.
        scheduled: Whether a schedule may stand for it.
        optional: Whether None is allowed, although it is not the default.

    Returns:
        A dataclass field.

    Raises:
        InputError: When a module is built with a value that is not allowed.
    """
    allowed = Range(
        low if above is None else above,
        high if below is None else below,
        above is not None,
        below is not None,
    )
    ranks = (ndim,) if isinstance(ndim, int) else ndim

    def check_value(name: str, value: Any, annotation: Any) -> None:
        if value is None and (optional or default is None):
            return
        if isinstance(value, Varying):
            if not scheduled:
                raise InputError(f"{name} cannot follow a schedule.")
            for extreme in value.extremes():
                _validate_number(f"{name}'s schedule", extreme, allowed, ranks)
        else:
            _validate_number(name, value, allowed, ranks)

    return _make_field(default, check_value, converter=_convert_to_float, range=allowed)


def static(default: Any = dataclasses.MISSING, *, converter: Callable | None = None) -> Any:
    """Declare a structural choice; changing it recompiles. `Literal` and `bool` are checked.

    Args:
        default: Its value when none is given.
        converter: A function that normalises the given value.

    Returns:
        A dataclass field.

    Raises:
        InputError: When a module is built with a value outside the annotation.
    """

    def check_value(name: str, value: Any, annotation: Any) -> None:
        if annotation is bool:
            annotation = Literal[True, False]
        if typing.get_origin(annotation) is Literal:
            options = typing.get_args(annotation)
            if not np.isscalar(value) or value not in options:
                listed = ", ".join(map(repr, options))
                raise InputError(f"{name} is {value!r}; it must be one of {listed}.")

    return _make_field(
        default, check_value, converter=converter or _convert_to_builtin, static=True
    )


def count(default: Any = dataclasses.MISSING, *, low: int = 1) -> Any:
    """Declare an integer that sets a shape; changing it recompiles.

    Args:
        default: Its value when none is given. A default of None makes None an allowed
            value.
        low: The smallest allowed value.

    Returns:
        A dataclass field.
    """

    def check_value(name: str, value: Any, annotation: Any) -> None:
        if not (value is None and default is None):
            validate_integer(name, value, low)

    return _make_field(default, check_value, converter=_convert_to_builtin, static=True)


def array(converter: Callable) -> Any:
    """Declare an array that is data, not a parameter: indices, say. `validate` checks it."""
    return eqx.field(converter=converter)


def part(default: Any = dataclasses.MISSING) -> Any:
    """Declare a field that holds another module, of the annotated class.

    Args:
        default: The module to use when none is given.

    Returns:
        A dataclass field.

    Raises:
        InputError: When a module is built with a value of another class.
    """

    def check_value(name: str, value: Any, annotation: Any) -> None:
        if not isinstance(unwrap_leaves(value), annotation):
            expected = getattr(annotation, "__name__", annotation)
            raise InputError(f"{name} must be a {expected}, not {type(value).__name__}.")

    return _make_field(default, check_value)


def _make_field(
    default: Any,
    check: Callable[[str, Any, Any], None],
    converter: Callable | None = None,
    static: bool = False,
    **metadata: Any,
) -> Any:
    metadata["check"] = check
    return eqx.field(default=default, converter=converter, static=static, metadata=metadata)


def _convert_to_builtin(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _convert_to_float(value: Any) -> Any:
    """One type for every spelling of a number. What is no number is left for the check to name."""
    if value is None or isinstance(value, Varying):
        return value
    if callable(value) and not isinstance(value, type):
        from jaxorg.engine.modeling.schedules import StepFunction  # it declares parameters itself

        return StepFunction(value)
    if is_traced(value):
        return jax.numpy.asarray(value, float)
    try:
        return np.asarray(value).astype(np.float64, casting="safe")[()]
    except (TypeError, ValueError):
        return value


def _validate_number(name: str, value: Any, allowed: Range, ranks: tuple[int, ...]) -> None:
    if not eqx.is_inexact_array(value) or np.issubdtype(value.dtype, np.complexfloating):
        raise InputError(f"{name} is {value!r}; it must be a real number.")
    if value.ndim not in ranks:
        expected = "be one number" if ranks == (0,) else f"have {' or '.join(map(str, ranks))} axes"
        raise InputError(f"{name} has shape {value.shape}; it must {expected}.")
    if value.size == 0:
        raise InputError(f"{name} is empty.")
    if not is_traced(value):
        values = np.ravel(np.asarray(value))
        outside = values[~allowed.contains(values)]
        if outside.size:
            verb = "holds" if value.ndim else "is"
            raise InputError(f"{name} {verb} {outside[0]:g}; it must lie in {allowed}.")
