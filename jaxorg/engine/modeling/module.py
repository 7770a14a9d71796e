"""The base of models, stimuli, schedules and states, and access to their fields by name."""

import dataclasses
import inspect
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, TypeVar

import equinox as eqx
import jax
import numpy as np

from jaxorg.backend import is_traced, use_full_precision
from jaxorg.engine.modeling.docstrings import document_inherited_parameters
from jaxorg.engine.modeling.networks import make_leaves_static, unwrap_leaves
from jaxorg.errors import InputError, suggest_alternatives

REGISTRY: dict[str, type["Module"]] = {}
M = TypeVar("M", bound="Module")


def get_registered_name(cls: type) -> str:
    """The name in saved files. Library classes have no module path, so they can move."""
    is_library = cls.__module__.startswith("jaxorg.")
    return cls.__name__ if is_library else f"{cls.__module__}.{cls.__qualname__}"


class Module(eqx.Module):
    """An immutable pytree whose fields are checked when it is built, and which can be saved."""

    wraps: ClassVar[str | None] = None
    """A field whose own fields may be named as if they were this module's."""

    accepts_networks: ClassVar[bool] = False
    """Whether fields may hold equinox modules and functions. It is set for every user's class."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls.accepts_networks |= not cls.__module__.startswith("jaxorg.")
        REGISTRY[get_registered_name(cls)] = cls
        document_inherited_parameters(cls)
        # A keyword-only field that gets a new default would otherwise become the first argument.
        for name, inherited in getattr(cls, "__dataclass_fields__", {}).items():
            if inherited.kw_only and isinstance(vars(cls).get(name), dataclasses.Field):
                vars(cls)[name].kw_only = True

    def __check_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if check := field.metadata.get("check"):
                if isinstance(value, type) and issubclass(value, eqx.Module):
                    raise InputError(
                        f"{type(self).__name__}.{field.name} is a class. Pass an instance of it: "
                        f"{value.__name__}(…)."
                    )
                check(f"{type(self).__name__}.{field.name}", value, field.type)
            if self.accepts_networks and not field.metadata.get("static"):
                object.__setattr__(self, field.name, make_leaves_static(value, Module))
        for cls in reversed(type(self).__mro__):
            if validate := vars(cls).get("validate"):
                validate(self)

    def validate(self) -> None:
        """Raise `InputError` if the fields conflict. The method of every base class runs too."""

    def __repr__(self) -> str:
        fields = ", ".join(
            f"{name}={format_value(value)}" for name, value in get_field_values(self).items()
        )
        return f"{type(self).__name__}({fields})"


class FullPrecisionModule(Module):
    """A module whose public methods use full matrix precision, also when called outside `run`."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        for name, member in list(vars(cls).items()):
            if inspect.isfunction(member) and not name.startswith("_") and name != "validate":
                setattr(cls, name, use_full_precision()(member))
        super().__init_subclass__(**kwargs)


class State(Module):
    """What a model carries from one step to the next: a few named arrays."""


def get_field_values(module: eqx.Module) -> dict[str, Any]:
    """A module's fields by name."""
    return {field.name: getattr(module, field.name) for field in dataclasses.fields(module)}


def iterate_fields(
    module: Module, prefix: str = ""
) -> Iterator[tuple[str, dataclasses.Field, Any]]:
    """The dotted name, declaration and value of every field, at any depth."""
    for field in dataclasses.fields(module):
        value = getattr(module, field.name)
        if field.metadata.get("internal"):
            continue
        if field.name == module.wraps:
            yield from iterate_fields(value, prefix)
            continue
        yield prefix + field.name, field, value
        if isinstance(value, Module):
            yield from iterate_fields(value, f"{prefix}{field.name}.")


def get_field(module: Module, name: str) -> tuple[dataclasses.Field, Any]:
    """The declaration and value of the field with this dotted name."""
    fields = {path: (field, value) for path, field, value in iterate_fields(module)}
    if name not in fields:
        raise InputError(
            f"There is no parameter {name!r}. {suggest_alternatives(str(name), fields)}"
        )
    return fields[name]


def copy_unchecked(module: M, **changes: Any) -> M:
    """Return a copy of `module` with some fields changed, at less cost than its constructor."""
    copy = object.__new__(type(module))
    vars(copy).update(vars(module), **changes)
    return copy


def unwrap_model(model: Any) -> Any:
    """Return the rule inside an averaged model, and any other model itself."""
    return getattr(model, model.wraps) if getattr(model, "wraps", None) else model


def replace(module: M, changes: Mapping[str, Any]) -> M:
    """A copy of `module` with the named fields changed, and checked as a new one would be.

    Args:
        module: A model, stimulus, schedule or state.
        changes: New values by dotted name, such as `"rate.start"`.

    Returns:
        The copy, of the same class.

    Raises:
        InputError: If a name is unknown or a value is not allowed.

    Examples:
        >>> import jaxorg as jo
        >>> model = jo.models.Oja(rate=jo.Exponential(0.1, 0.01))
        >>> jo.replace(model, {"rate.end": 0.001}).rate
        Exponential(start=0.1, end=0.001)
    """
    if not isinstance(module, Module):
        raise InputError(f"replace needs a model, stimulus or state, not {type(module).__name__}.")
    # Shallow names go first: they may bring in the schedule that a deeper name refers to.
    for depth in sorted({str(name).count(".") for name in changes}):
        level = {name: value for name, value in changes.items() if str(name).count(".") == depth}
        for name in level:
            get_field(module, name)
        module = _rebuild(module, level)
    return module


def _rebuild(module: M, changes: Mapping[str, Any]) -> M:
    fields = get_field_values(module)
    inner: dict[str, dict[str, Any]] = defaultdict(dict)
    for name, value in changes.items():
        head, _, rest = name.partition(".")
        if head not in fields:
            inner[str(module.wraps)][name] = value
        elif rest:
            inner[head][rest] = value
        else:
            fields[head] = value
    for head, nested in inner.items():
        fields[head] = _rebuild(fields[head], nested)
    rebuilt = type(module)(**fields)
    # Converters copy. `run` recognises the parameters of a result's model by their identity.
    for name in fields.keys() - changes.keys() - inner.keys():
        object.__setattr__(rebuilt, name, fields[name])
    return rebuilt


def flatten_with_names(tree: Any) -> dict[str, Any]:
    """Return the arrays of `tree` by their dotted names."""
    leaves = jax.tree.leaves_with_path(tree)
    return {jax.tree_util.keystr(path, simple=True, separator="."): leaf for path, leaf in leaves}


def is_network(value: Any) -> bool:
    """Return whether `value` is an equinox module that is not one of jaxorg's."""
    return isinstance(value, eqx.Module) and not isinstance(value, Module)


def format_value(value: Any) -> str:
    """A number as itself, and an array by its shape."""
    if is_network(value):
        size = sum(np.size(leaf) for leaf in jax.tree.leaves(value))
        return f"{type(unwrap_leaves(value)).__name__}({size:,} parameters)"
    if not eqx.is_inexact_array(value) or np.iscomplexobj(value) or is_traced(value):
        return eqx.tree_pformat(value) if eqx.is_array(value) else repr(value)
    return eqx.tree_pformat(value) if value.ndim else f"{float(value):.6g}"
