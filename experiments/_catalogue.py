"""The experiments by name."""

import ast
import importlib
from importlib.resources import files

from jaxorg.errors import InputError, suggest_alternatives


def read_descriptions() -> dict[str, str]:
    """Each experiment's docstring by `family.name`, read without importing it."""
    docstrings = {}
    for family in files(str(__package__)).iterdir():
        if family.is_dir() and not family.name.startswith("_"):
            for source in family.iterdir():
                if source.name.endswith(".py") and not source.name.startswith("_"):
                    docstring = ast.get_docstring(ast.parse(source.read_text(encoding="utf-8")))
                    docstrings[f"{family.name}.{source.name.removesuffix('.py')}"] = docstring
    return dict(sorted(docstrings.items()))


def run_experiment(name: str, arguments: list[str]) -> int:
    if name not in read_descriptions():
        raise InputError(
            f"There is no experiment {name!r}. {suggest_alternatives(name, read_descriptions())}"
        )
    from ._runner import execute_experiment

    return execute_experiment(importlib.import_module(f".{name}", __package__), arguments)
