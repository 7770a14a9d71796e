"""Changes to a model under which an experiment's phenomenon must disappear.

An ablation patches the model's class, so it reaches every instance that `simulate` builds, sweeps
or has built already.
"""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import equinox as eqx
import jax

import jaxorg as jo


@dataclasses.dataclass(frozen=True)
class Ablation:
    """A named list of (owner, attribute, replacement), built when it is applied."""

    name: str
    list_patches: Callable[[], list[tuple[Any, str, Any]]]

    @classmethod
    def of_learning(cls, *classes: Any, fields: tuple[str, ...] = ()) -> "Ablation":
        """Keep the state of these classes of model as it began, or only these `fields` of it."""

        def freeze(original: Any) -> Any:
            def keep_state(model: Any, state: Any, *inputs: Any) -> Any:
                if not fields:
                    return state
                return eqx.tree_at(
                    lambda new: [getattr(new, name) for name in fields],
                    original(model, state, *inputs),
                    [getattr(state, name) for name in fields],
                )

            return keep_state

        def list_patches() -> list[tuple[Any, str, Any]]:
            names = {c: "apply" if issubclass(c, jo.Rule) else "step" for c in classes}
            return _list_general_paths(*classes) + [
                (owner, name, freeze(getattr(owner, name)))
                for owner in classes
                for name in {"step", names[owner]}
            ]

        return cls("learning off", list_patches)

    @classmethod
    def of_parameters(cls, name: str, owner: Any, **values: Any) -> "Ablation":
        """Force fields of a model or stimulus class to these values, which need not be in range."""

        def force(field: str, value: Any) -> property:
            return property(
                lambda _: value, lambda module, given: vars(module).update({field: given})
            )

        def list_patches() -> list[tuple[Any, str, Any]]:
            fields = {field.name: field for field in dataclasses.fields(owner)}
            converters = {n: fields[n].metadata.get("converter") or (lambda v: v) for n in values}
            patches = [(owner, n, force(n, converters[n](value))) for n, value in values.items()]
            return [*patches, (jo.Module, "__check_init__", lambda _: None)]

        return cls(name, list_patches)

    @classmethod
    def of_function(cls, name: str, owner: Any, attribute: str, replacement: Any) -> "Ablation":
        """Call `replacement(original, *arguments)` for a class's method or a module's function."""

        def list_patches() -> list[tuple[Any, str, Any]]:
            original = getattr(owner, attribute)

            def call_replacement(*arguments: Any, **keywords: Any) -> Any:
                return replacement(original, *arguments, **keywords)

            is_model = isinstance(owner, type) and issubclass(owner, jo.Model)
            general_paths = _list_general_paths(owner) if is_model else []
            return [*general_paths, (owner, attribute, call_replacement)]

        return cls(name, list_patches)

    @contextlib.contextmanager
    def apply(self) -> Iterator[None]:
        """Patch the classes. Compiled code is discarded before and afterwards."""
        with contextlib.ExitStack() as stack:
            stack.callback(jax.clear_caches)
            for owner, attribute, replacement in self.list_patches():
                stack.enter_context(mock.patch.object(owner, attribute, replacement, create=True))
            jax.clear_caches()
            yield


def _list_general_paths(*classes: Any) -> list[tuple[Any, str, Any]]:
    """Return the patches that turn off the fast paths, which would bypass a patched method."""
    patches = [
        (c, name, getattr(jo.Model, name)) for c in classes for name in ("advance", "get_stride")
    ]
    return patches + [
        (c, "mean_change", jo.Rule.mean_change) for c in classes if issubclass(c, jo.Rule)
    ]
