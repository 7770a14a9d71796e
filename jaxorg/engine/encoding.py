"""Trees of modules and arrays as JSON and named arrays. Decoding imports and executes nothing."""

import collections
import dataclasses
import functools
import inspect
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from jaxorg.engine.modeling.module import REGISTRY, Module, get_field_values, get_registered_name
from jaxorg.engine.modeling.networks import MissingFunction, unwrap_leaves
from jaxorg.errors import InputError

ELEMENTWISE_FUNCTIONS = "abs arctan cos exp expm1 log log1p negative sign sin sqrt square tanh"


class Encoder:
    """Describes values for JSON.

    Attributes:
        arrays: The arrays met so far, by their escaped paths.
        has_unknown_functions: Whether a function was met that cannot be restored by its name.
    """

    def __init__(self) -> None:
        self.arrays: dict[str, np.ndarray] = {}
        self.has_unknown_functions = False

    def encode(self, value: Any, path: str = "") -> Any:
        """Return the description of `value`, which is at `path` in the whole tree."""

        def encode_children(items: Any) -> dict[str, Any]:
            return {str(k): self.encode(v, f"{path}.{k}".lstrip(".")) for k, v in items}

        value = unwrap_leaves(value)
        if isinstance(value, eqx.Module):
            kind = "class" if isinstance(value, Module) else "network"
            fields = encode_children(get_field_values(value).items())
            return {kind: get_registered_name(type(value)), "fields": fields}
        if eqx.is_array(value):
            return self._encode_array(value, escape_name(path))
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            return {"named": encode_children(zip(value._fields, value, strict=True))}  # pyright: ignore
        if isinstance(value, tuple | list):
            kind = "tuple" if isinstance(value, tuple) else "list"
            return {kind: encode_children(enumerate(value))}
        if isinstance(value, dict):
            return {"dict": encode_children(value.items())}
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, np.dtype) or (isinstance(value, type) and hasattr(value, "dtype")):
            return {"type": np.dtype(value).name}
        if callable(value):
            known = (
                name for name, function in _list_known_functions().items() if function is value
            )
            name = next(known, None)
            self.has_unknown_functions |= name is None
            return {"function": name or getattr(value, "__qualname__", "?"), "path": path}
        raise InputError(
            f"Cannot save {path}: it is a {type(value).__name__}, not an array or module."
        )

    def _encode_array(self, value: Any, name: str) -> dict[str, str]:
        if is_half_precision(value):
            self.arrays[name] = np.asarray(value, np.float32)
            return {"array": name, "dtype": value.dtype.name}
        is_key = jnp.issubdtype(value.dtype, jax.dtypes.prng_key)
        self.arrays[name] = np.asarray(jax.random.key_data(value) if is_key else value)
        return {"array": name} | ({"key": str(jax.random.key_impl(value))} if is_key else {})


@dataclasses.dataclass(frozen=True)
class Decoder:
    """Rebuilds values from their descriptions.

    Attributes:
        arrays: The arrays by their escaped paths.
        functions: The user's functions by their paths.
        checks_fields: Whether to build modules through their constructors.
    """

    arrays: Mapping[str, np.ndarray]
    functions: Mapping[str, Callable]
    checks_fields: bool = True

    def decode_tree(self, structure: Any) -> Any:
        """Rebuild a value. Of a batched one, as `vmap` returns, one member is checked."""
        try:
            return self._decode(structure)
        except InputError:
            leading_shapes = {array.shape[:1] for array in self.arrays.values()}
            if len(leading_shapes) != 1 or leading_shapes <= {(), (0,)}:
                raise
        first = {name: array[0, ...] for name, array in self.arrays.items()}
        Decoder(first, self.functions).decode_tree(structure)
        return Decoder(self.arrays, self.functions, checks_fields=False)._decode(structure)

    def _decode(self, node: Any) -> Any:
        if not isinstance(node, dict):
            return node
        if "array" in node:
            array: Any = self.arrays[node["array"]]
            if "key" in node:
                return jax.random.wrap_key_data(array, impl=node["key"])
            return array.astype(jnp.dtype(node["dtype"])) if "dtype" in node else array
        if "type" in node:
            return jnp.dtype(node["type"])
        if "function" in node:
            function = self.functions.get(
                node["path"], _list_known_functions().get(node["function"])
            )
            return function or MissingFunction(node["path"], node["function"])
        kind = "fields" if "fields" in node else next(iter(node))
        children = {name: self._decode(child) for name, child in node[kind].items()}
        if kind == "fields":
            return self._build_module(node, children)
        if kind == "named":
            return collections.namedtuple("State", children)(**children)  # pyright: ignore
        if kind == "dict":
            return children
        return {"tuple": tuple, "list": list}[kind](children.values())

    def _build_module(self, node: dict[str, Any], fields: dict[str, Any]) -> eqx.Module:
        classes: Any = REGISTRY
        if "network" in node:
            classes = {get_registered_name(cls): cls for cls in _iterate_subclasses(eqx.Module)}
            fields = jax.tree.map(lambda x: jnp.asarray(x) if eqx.is_array(x) else x, fields)
        name = node.get("class") or node["network"]
        if name not in classes:
            raise InputError(
                f"The file holds a {name}. Import or define that class before loading."
            )
        if "class" in node and self.checks_fields:
            return classes[name](**fields)
        # A network's constructor takes sizes and a key, not its fields.
        module = object.__new__(classes[name])
        for field in dataclasses.fields(module):
            object.__setattr__(module, field.name, fields.get(field.name, field.default))
        return module


def encode_as_json(value: Any, max_elements: int) -> dict[str, Any] | None:
    """Return `value` with its arrays inline, or None if it is too large or holds users' code."""
    if sum(np.size(leaf) for leaf in jax.tree.leaves(value)) > max_elements:
        return None
    encoder = Encoder()
    try:
        structure = encoder.encode(value)
    except InputError:
        return None
    if encoder.has_unknown_functions:
        return None
    arrays = {
        name: [array.dtype.str, array.shape, array.tobytes().hex()]
        for name, array in encoder.arrays.items()
    }
    return {"structure": structure, "arrays": arrays}


def decode_from_json(content: dict[str, Any]) -> Any:
    """Return the value that `encode_as_json` described."""
    arrays = {
        name: np.frombuffer(bytes.fromhex(digits), dtype).reshape(shape)
        for name, (dtype, shape, digits) in content["arrays"].items()
    }
    return Decoder(arrays, {}).decode_tree(content["structure"])


def escape_name(name: str) -> str:
    """Return `name` without the slash, which netCDF reserves."""
    return name.replace("%", "%25").replace("/", "%2F")


def unescape_name(name: str) -> str:
    """Undo `escape_name`."""
    return name.replace("%2F", "/").replace("%25", "%")


def is_half_precision(array: Any) -> bool:
    """Return whether `array` has a 16-bit float type, which netCDF lacks."""
    return array.dtype.name in ("float16", "bfloat16")


@functools.cache
def _list_known_functions() -> dict[str, Callable]:
    """Return the only functions that a file can name: pure functions of arrays."""
    identity = inspect.signature(eqx.nn.MLP.__init__).parameters["final_activation"].default
    activations = {f"jax.nn.{n}": f for n, f in vars(jax.nn).items() if callable(f) and n[0] != "_"}
    elementwise = {f"jax.numpy.{n}": getattr(jnp, n) for n in ELEMENTWISE_FUNCTIONS.split()}
    return {"equinox.identity": identity} | elementwise | activations


def _iterate_subclasses(cls: type) -> Iterator[type]:
    for subclass in cls.__subclasses__():
        yield subclass
        yield from _iterate_subclasses(subclass)
