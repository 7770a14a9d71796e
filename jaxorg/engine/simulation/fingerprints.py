"""Digests of users' code, so that no cache or checkpoint returns the result of other code.

`jit` identifies a function by its address, and freezes the variables that it reads. A traced
program identifies it by what it computes, the values of those variables included.
"""

import dataclasses
import gc
import hashlib
import re
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np

from jaxorg.backend import is_traced, use_full_precision, use_profile
from jaxorg.engine.simulation.referents import ARRAY_TYPES, iterate_referents, list_helpers
from jaxorg.errors import InputError

PURITY_TRACE_COUNT = 2
"""A new program is traced so many more times, to detect random numbers drawn outside JAX."""
WIDE_DTYPES = "int64", "uint64", "float64", "complex128"

_pure_digests: set[str] = set()
_nested_fingerprints: Any = weakref.WeakKeyDictionary()
_helper_digests: Any = weakref.WeakKeyDictionary()


@dataclasses.dataclass(frozen=True)
class Fingerprint:
    """Identifies a program. Equal fingerprints share a compilation.

    Attributes:
        digest: A hash that is the same in every process.
        handles: What the hash cannot capture: callbacks, and a token for each closed-over tracer.
        constant_shapes: The shapes of the arrays that the program holds.
    """

    digest: str
    handles: tuple[Any, ...] = ()
    constant_shapes: frozenset[tuple[int, ...]] = frozenset()

    @property
    def has_tracers(self) -> bool:
        return any(type(handle) is object for handle in self.handles)


class ImpureProgramError(Exception):
    """Two traces of one function differ."""


def trace_program(
    function: Callable[..., Any], arguments: tuple, code: Any
) -> tuple[Fingerprint, Any]:
    """Return the fingerprint of `function` for the shapes of `arguments`, and its result's shapes.

    `code` holds the user's functions and classes that `function` calls.

    Raises:
        ImpureProgramError: If the function draws random numbers or keeps state outside JAX.
    """

    def trace() -> tuple[Fingerprint, Any]:
        # One profile on every device, and a new lambda, which bypasses JAX's cache of traces.
        with use_profile("accelerator"), use_full_precision():
            make_jaxpr = jax.make_jaxpr(lambda *inputs: function(*inputs), return_shape=True)
            jaxpr, shapes = make_jaxpr(*arguments)
        names = [jax.tree_util.keystr(path) for path, _ in jax.tree.leaves_with_path(shapes)]
        return _hash_parts(_iterate_parameter_parts((names, jaxpr))), shapes

    discard_stale_traces(code)
    fingerprint, shapes = trace()
    if fingerprint.constant_shapes and discard_stale_constants(code, fingerprint.constant_shapes):
        fingerprint, shapes = trace()
    if fingerprint.digest not in _pure_digests:
        if any(trace()[0].digest != fingerprint.digest for _ in range(PURITY_TRACE_COUNT)):
            raise ImpureProgramError
        _pure_digests.add(fingerprint.digest)
    return fingerprint, shapes


def hash_python_object(value: Any) -> str:
    """Return a digest of code that JAX cannot trace: its bytecode, and all that it refers to."""
    parts = (
        _hash_parts(_iterate_array_parts(item)) if isinstance(item, ARRAY_TYPES) else repr(item)
        for item in iterate_referents(value)
    )
    return _hash_parts(parts).digest


def _hash_parts(parts: Iterator[Any]) -> Fingerprint:
    digest, handles, shapes = hashlib.sha256(), [], frozenset()
    for part in parts:
        if isinstance(part, Fingerprint):
            handles, shapes = [*handles, *part.handles], shapes | part.constant_shapes
            part = part.digest
        digest.update(
            part if isinstance(part, memoryview) else f"{part}\0".encode(errors="replace")
        )
    return Fingerprint(digest.hexdigest()[:16], tuple(handles), shapes)


def _iterate_array_parts(array: Any) -> Iterator[Any]:
    yield Fingerprint(
        f"{array.dtype}{array.shape}", (), frozenset([array.shape] * bool(array.ndim))
    )
    if is_traced(array):
        yield Fingerprint("tracer", (object(),))
        return
    is_key = jax.numpy.issubdtype(array.dtype, jax.dtypes.prng_key)
    values = np.ravel(np.asarray(jax.random.key_data(array) if is_key else array))
    yield values.tolist() if values.dtype == object else values.view(np.uint8).data


def _iterate_parameter_parts(value: Any) -> Iterator[Any]:
    if hasattr(value, "eqns"):
        if value not in _nested_fingerprints:
            _nested_fingerprints[value] = _hash_parts(_iterate_jaxpr_parts(value))
        yield _nested_fingerprints[value]
    elif isinstance(value, tuple | list):
        yield len(value)
        for item in value:
            yield from _iterate_parameter_parts(item)
    elif isinstance(value, ARRAY_TYPES) or hasattr(value, "__array__"):
        yield from _iterate_array_parts(value)
    elif not (callable(value) or hasattr(value, "call_wrapped")):  # those are derivative rules
        yield re.sub(r"0x[0-9a-f]+", "", repr(value))


def _iterate_jaxpr_parts(closed: Any) -> Iterator[Any]:
    jaxpr = closed if hasattr(closed, "constvars") else closed.jaxpr
    numbers: dict[Any, int] = {}

    def iterate_variable_parts(variables: Any) -> Iterator[Any]:
        for variable in variables:
            if hasattr(variable, "val"):
                yield from _iterate_parameter_parts(variable.val)
            else:
                yield numbers.setdefault(variable, len(numbers))
            yield getattr(variable.aval, "shape", None), getattr(variable.aval, "dtype", None)

    yield from _iterate_parameter_parts(list(getattr(closed, "consts", ())))
    yield from iterate_variable_parts([*jaxpr.constvars, *jaxpr.invars])
    for equation in jaxpr.eqns:
        yield equation.primitive.name
        yield from iterate_variable_parts([*equation.invars, *equation.outvars])
        yield from _iterate_parameter_parts(sorted(equation.params.items()))
        if callback := equation.params.get("callback"):
            yield Fingerprint(hash_python_object(callback), (callback,))
    yield from iterate_variable_parts(jaxpr.outvars)


def discard_stale_constants(code: Any, shapes: frozenset | None = None) -> bool:
    """Clear JAX's caches if an array in `code`, of one of any given `shapes`, was modified.

    JAX remembers the 32-bit copy of a 64-bit NumPy array for as long as any program holds it.
    """
    arrays = [
        array
        for array in iterate_referents(code)
        if type(array) is np.ndarray
        and array.dtype.name in WIDE_DTYPES
        and (shapes is None or array.shape in shapes)
    ]
    if not any(map(_has_stale_copy, arrays)):
        return False
    jax.clear_caches()
    gc.collect()
    if any(map(_has_stale_copy, arrays)):
        raise InputError(
            "A 64-bit NumPy array was modified in place, but a compiled program still holds its "
            "earlier values. Assign a new array instead."
        )
    return True


def _has_stale_copy(array: np.ndarray) -> bool:
    with jax.ensure_compile_time_eval():
        copy = np.array(jax.lax.stop_gradient(array) + np.zeros((), bool))
    return not np.array_equal(copy, array.astype(copy.dtype), equal_nan=True)


def discard_stale_traces(code: list[Any]) -> None:
    """Clear JAX's caches if a function that `code` calls has changed since it was last seen.

    `jit`, `scan`, `cond` and the like remember the trace of a named function by its address.
    """
    has_changed = False
    for helper in list_helpers(code):
        digest = hash_python_object(helper)
        has_changed |= _helper_digests.get(helper, digest) != digest
        _helper_digests[helper] = digest
    if has_changed:
        jax.clear_caches()
