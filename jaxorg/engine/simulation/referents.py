"""The Python objects on which a user's function depends: its code, variables and attributes."""

import collections
import inspect
import sys
import types
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

LIBRARY_PACKAGES = {"jaxorg", "jax", "jaxlib", "numpy", "scipy", *sys.stdlib_module_names}
INSTALL_DIRECTORIES = "site-packages", "dist-packages"
ARRAY_TYPES = np.ndarray, np.generic, jax.Array
_JITTED_TYPE = type(jax.jit(abs))


def iterate_referents(value: Any, visited: dict[int, Any] | None = None) -> Iterator[Any]:
    """Yield the arrays, plain values and type names that are reachable from `value`."""
    visited = {} if visited is None else visited
    if value is None or isinstance(
        value, (str, bytes, int, float, complex, np.dtype, *ARRAY_TYPES)
    ):
        yield value
    elif id(value) not in visited:
        # Keeping the object prevents the reuse of its id. Equal tuples may or may not be shared.
        if not isinstance(value, tuple):
            visited[id(value)] = value
        yield type(value).__name__
        for referent in _list_referents(value):
            yield from iterate_referents(referent, visited)


def list_helpers(code: list[Any]) -> list[types.FunctionType]:
    """Return the user's functions that are reachable from `code`, other than it and methods."""
    visited: dict[int, Any] = {}
    collections.deque(iterate_referents(code, visited), maxlen=0)
    return [
        value
        for value in visited.values()
        if isinstance(value, types.FunctionType)
        and not _is_library_code(value)
        and value.__code__.co_varnames[:1] not in (("self",), ("cls",))
        and not any(value is root for root in code)
    ]


def is_jitted(value: Any) -> bool:
    """Whether `value` is a result of `jax.jit`. No attribute of it is read."""
    return type(value) is _JITTED_TYPE


def _is_library_code(value: Any) -> bool:
    """Whether a class, function or module belongs to jaxorg, Python or an installed package."""
    name = value.__name__ if isinstance(value, types.ModuleType) else value.__module__ or ""
    path = getattr(sys.modules.get(name), "__file__", None) or ""
    is_installed = name != "__main__" and any(part in path for part in INSTALL_DIRECTORIES)
    return is_installed or name.partition(".")[0] in LIBRARY_PACKAGES


def _list_referents(value: Any) -> list[Any]:
    """Return the objects that determine the behaviour of `value`."""
    if type(value) in (list, tuple):
        return list(value)
    if isinstance(value, dict):
        return list(value.items())
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if isinstance(value, types.ModuleType):
        return [value.__name__]
    if isinstance(value, types.CodeType):
        return [value.co_code, value.co_names, value.co_consts]
    if isinstance(value, types.FunctionType):
        return _list_function_referents(value)
    if isinstance(value, types.MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, property):
        return [value.fget]
    if isinstance(value, staticmethod | classmethod) or is_jitted(value):
        return [getattr(value, "__wrapped__", None)]
    if isinstance(value, type):
        members = [] if _is_library_code(value) else vars(value).items()
        own = [item for item in members if not item[0].startswith(("__", "_abc"))]
        return [value.__qualname__, value.__bases__, own, vars(value).get("__call__")]
    try:
        value_type: Any = type(value)
        reduced = value_type.__reduce_ex__(value, 2)
    except Exception:  # an open file or a lock has no state that could be described
        return []
    if isinstance(reduced, str):
        return [reduced, inspect.getattr_static(value, "__wrapped__", None)]
    return [list(item) if isinstance(item, Iterator) else item for item in reduced]


def _list_function_referents(function: types.FunctionType) -> list[Any]:
    cells = [cell.cell_contents for cell in function.__closure__ or () if _is_bound(cell)]
    referents = [function.__defaults__, function.__kwdefaults__, cells]
    if _is_library_code(function):
        return [function.__qualname__, *referents]
    names = sorted(_collect_names(function.__code__))
    namespaces = [function.__globals__]
    for namespace in namespaces:  # it grows by each of the user's own modules that is named
        for name in filter(namespace.__contains__, names):
            referents.append(member := namespace[name])
            is_own_module = isinstance(member, types.ModuleType) and not _is_library_code(member)
            if is_own_module and not any(vars(member) is known for known in namespaces):
                namespaces.append(vars(member))
    return [function.__code__, *referents]


def _is_bound(cell: types.CellType) -> bool:
    return not repr(cell).endswith("empty>")


def _collect_names(code: types.CodeType) -> set[str]:
    nested = [_collect_names(item) for item in code.co_consts if isinstance(item, types.CodeType)]
    return set(code.co_names).union(*nested)
