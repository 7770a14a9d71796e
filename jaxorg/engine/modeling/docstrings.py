"""Completes a module's docstring with the parameters that it inherits."""

import inspect
import re

_SECTION = re.compile(r"^Args:\n((?: {4}.*\n?)+)", re.MULTILINE)
_ENTRY = re.compile(r"^ {4}(\w+):.*(?:\n {8}.*)*", re.MULTILINE)


def parse_parameters(cls: type) -> dict[str, str]:
    """Return the entries of the `Args:` section in the docstring of `cls`, by parameter name."""
    section = _SECTION.search(inspect.cleandoc(vars(cls).get("__doc__") or ""))
    return {entry[1]: entry[0] for entry in _ENTRY.finditer(section[1])} if section else {}


def document_inherited_parameters(cls: type) -> None:
    """Add to the docstring of `cls` each field that only a base class describes."""
    own, inherited = parse_parameters(cls), {}
    for base in reversed(cls.__mro__[1:]):
        inherited |= parse_parameters(base)
    fields = {name for base in cls.__mro__ for name in getattr(base, "__dataclass_fields__", ())}
    entries = [text for name, text in inherited.items() if name in fields and name not in own]
    if not entries or not cls.__doc__:
        return
    docstring, lines = inspect.cleandoc(cls.__doc__), "\n".join(entries)
    if section := _SECTION.search(docstring):
        head, tail = docstring[: section.end()].rstrip("\n"), docstring[section.end() :]
        cls.__doc__ = f"{head}\n{lines}\n{tail}"
    else:
        head, separator, tail = docstring.partition("\n\nExamples:")
        cls.__doc__ = f"{head}\n\nArgs:\n{lines}{separator}{tail}"
