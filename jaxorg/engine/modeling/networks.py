"""Equinox modules and functions as fields of a model.

A network such as `equinox.nn.MLP` has functions and Python values among its leaves, which JAX's
transformations refuse. They are made static when the model is built, so that the model is a tree
of arrays like any other.
"""

from typing import Any

import equinox as eqx
import jax

from jaxorg.errors import InputError


class StaticLeaves(eqx.Module):
    """Stands for a function, or for a module with Python values as leaves, and behaves as it does.

    Attributes:
        arrays: The module with None in place of every other leaf.
        static_leaves, static_structure: Those other leaves, flattened so that they are hashable.
    """

    arrays: Any
    static_leaves: tuple[Any, ...] = eqx.field(static=True)
    static_structure: Any = eqx.field(static=True)

    def __init__(self, value: Any) -> None:
        self.arrays, rest = eqx.partition(value, eqx.is_array)
        leaves, self.static_structure = jax.tree.flatten(rest)
        self.static_leaves = tuple(leaves)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return unwrap_leaves(self)(*arguments, **keywords)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name in ("arrays", "static_leaves", "static_structure"):
            raise AttributeError(name)
        return getattr(unwrap_leaves(self), name)


class MissingFunction:
    """Stands for a function of the user's in a loaded object. Files hold no code."""

    def __init__(self, path: str, name: str) -> None:
        self.path, self.__qualname__ = path, name

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        raise InputError(
            f"The file holds only the name of the function {self.__qualname__}. Supply it with "
            f"jo.load(path, functions={{{self.path!r}: function}})."
        )

    def __repr__(self) -> str:
        return f"<missing function {self.__qualname__}>"


def make_leaves_static(tree: Any, native_class: type) -> Any:
    """Return `tree` without function leaves, and without Python leaves in foreign modules.

    Args:
        tree: The value of a field.
        native_class: The base of the modules whose Python numbers remain leaves.
    """

    def has_python_leaves(node: Any) -> bool:
        if not isinstance(node, eqx.Module) or isinstance(node, native_class):
            return False
        children = jax.tree.leaves(node, lambda item: item is not node and callable(item))
        return not all(_is_array_like(child) or callable(child) for child in children)

    def wrap(node: Any) -> Any:
        return StaticLeaves(node) if callable(node) or has_python_leaves(node) else node

    if not any(
        callable(n) or has_python_leaves(n) for n in jax.tree.leaves(tree, has_python_leaves)
    ):
        return tree
    return jax.tree.map(wrap, tree, is_leaf=has_python_leaves)


def unwrap_leaves(value: Any) -> Any:
    """Return the function or module for which a `StaticLeaves` stands, or else `value`."""
    if not isinstance(value, StaticLeaves):
        return value
    return eqx.combine(value.arrays, value.static_structure.unflatten(value.static_leaves))


def _is_array_like(value: Any) -> bool:
    return eqx.is_array(value) or isinstance(value, jax.ShapeDtypeStruct)
