"""The one command-line parser. A command is a function, and its parameters are its flags."""

import contextvars
import dataclasses
import inspect
import re
import typing
from collections.abc import Callable
from typing import Any

import tyro

from jaxorg.errors import InputError

_flag_names: contextvars.ContextVar[frozenset[str]] = contextvars.ContextVar("flag names")


def run_command(
    command: Callable[..., Any] | dict[str, Callable[..., Any]],
    program: str,
    arguments: list[str],
    description: str | None = None,
) -> int:
    """Call `command`, or one of several subcommands, and return its exit status."""
    functions = command.values() if isinstance(command, dict) else [command]
    token = _flag_names.set(frozenset(name for f in functions for name in _list_flag_names(f)))
    parse: Any = tyro.extras.subcommand_cli_from_dict if isinstance(command, dict) else tyro.cli
    options = {"prog": program, "args": arguments, "description": description}
    try:
        return parse(command, config=(tyro.conf.FlagCreatePairsOff,), **options) or 0
    except InputError as error:
        raise InputError(translate_arguments(str(error))) from error
    finally:
        _flag_names.reset(token)


def translate_arguments(message: str) -> str:
    """Replace each `name` or `name=value` in a library's message by the running command's flag."""

    def format_flag(match: re.Match[str]) -> str:
        if match[1] not in _flag_names.get(frozenset()):
            return match[0]
        # Lists lose their brackets, and strings their quotes unless a shell needs them.
        value = re.sub(r"^\[(.*)\]$", r"\1", match[2] or "")
        value = re.sub(r"^'([\w.,=+-]+)'$", r"\1", value)
        value = re.sub(r"(?<=\d), (?=\d)", ",", value)
        return f"--{match[1].replace('_', '-')} {value}".rstrip()

    return re.sub(r"`(\w+)(?:=([^`]*))?`", format_flag, message)


def _list_flag_names(function: Callable[..., Any]) -> list[str]:
    names = list(inspect.signature(function).parameters)
    for annotation in typing.get_type_hints(function).values():
        if dataclasses.is_dataclass(annotation):
            names += [field.name for field in dataclasses.fields(annotation)]
    return names
