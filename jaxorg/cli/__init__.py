"""The `jaxorg` command: parse, call the library, print."""

import importlib
import sys
from collections.abc import Callable

import jaxorg
from jaxorg.cli.parsing import run_command
from jaxorg.cli.support import run_with_error_handling

# Each module has `main(arguments) -> int`, and is imported only when called, so help is instant.
COMMANDS = {
    "watch": ("jaxorg.cli.watch", "watch a model develop, or film it"),
    "measure": ("jaxorg.cli.measure", "measure an imaged cortical map"),
    "compare": ("jaxorg.cli.compare", "ask which models could have grown a map"),
    "models": ("jaxorg.cli.models", "list the models and their parameters"),
    "sweep": ("jaxorg.cli.sweep", "run a model over parameters and seeds"),
    "som": ("jaxorg.cli.som", "put a Kohonen map on a table, or new rows on a map"),
    "reproduce": ("jaxorg.experiments.__main__", "run an experiment, or list them"),
    "fields": ("jaxorg.cli.fields", "grow receptive fields from photographs"),
}


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    if arguments[:1] == ["--version"]:
        print(f"jaxorg {jaxorg.__version__}")
        return 0
    if arguments and arguments[0] in COMMANDS:
        module = COMMANDS[arguments[0]][0]
        return run_with_error_handling(lambda: importlib.import_module(module).main(arguments[1:]))
    placeholders = {name: _make_placeholder(summary) for name, (_, summary) in COMMANDS.items()}
    return run_command(placeholders, "jaxorg", arguments[:1] or ["--help"], jaxorg.__doc__)


def _make_placeholder(summary: str) -> Callable[[], None]:
    """Return a function that lists a command in the help, without importing its module."""

    def placeholder() -> None: ...

    placeholder.__doc__ = summary
    return placeholder
