"""`jaxorg models`, and models as the commands build them."""

import inspect
import typing

from tyro.conf import Positional

import jaxorg as jo
from jaxorg.cli.parsing import run_command
from jaxorg.engine import Module, Setup, format_value, iterate_fields, unwrap_model
from jaxorg.errors import InputError, suggest_alternatives


def list_model_classes() -> dict[str, type[jo.Model]]:
    exported = {name: getattr(jo.models, name) for name in jo.models.__all__}
    classes = {n: c for n, c in exported.items() if isinstance(c, type) and issubclass(c, jo.Model)}
    return {name: cls for name, cls in classes.items() if not inspect.isabstract(cls)}


def build_default_setup(name: str) -> Setup:
    by_lower = {known.lower(): cls for known, cls in list_model_classes().items()}
    if name.lower() not in by_lower:
        raise InputError(
            f"There is no model {name!r}. {suggest_alternatives(name, list_model_classes())}"
        )
    return Setup(*jo.models.build_default(by_lower[name.lower()]))


def describe_model(name: str) -> str:
    setup, lines = build_default_setup(name), []
    for path, field, value in iterate_fields(setup):
        text = type(value).__name__ if isinstance(value, Module) else format_value(value)
        annotations = field.type, *typing.get_args(field.type)  # a Literal, or a union with one
        literals = [a for a in annotations if typing.get_origin(a) is typing.Literal]
        options = [option for literal in literals for option in typing.get_args(literal)]
        allowed = field.metadata.get("range") or " or ".join(map(str, options))
        lines.append(f"  {path:26} {text:22} {allowed}".rstrip())
    cls = type(unwrap_model(setup.model))
    lines.append(f"  Measures: {', '.join(jo.analysis.list_measures(setup.model, setup.stimulus))}")
    return "\n".join([f"{cls.__name__}: {(cls.__doc__ or '').splitlines()[0]}", *lines])


def describe_models(names: Positional[tuple[str, ...]] = ()) -> None:
    """List each model's parameters, with their defaults and ranges, and its measures.

    Args:
        names: The models to list. By default, all.
    """
    print(*map(describe_model, names or list_model_classes()), sep="\n\n")


def main(arguments: list[str]) -> int:
    return run_command(describe_models, "jaxorg models", arguments)
