"""Builds the site from the repository's own pages, and one API page for each public module."""

import importlib
import inspect
from pathlib import Path
from typing import Any

import griffe
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[2]
PAGE_PATTERNS = "README.md", "CHANGELOG.md", "docs/**/*.md", "figures/*.md"
ASSET_PATTERNS = "figures/**/*.png", "figures/**/*.gif"


class RuntimeDocstrings(griffe.Extension):
    """Uses a class's docstring as `help` shows it, with the parameters that it inherits."""

    def on_class_instance(self, *, cls: griffe.Class, **kwargs: Any) -> None:
        if cls.docstring and isinstance(cls.parent, griffe.Module):
            value = getattr(importlib.import_module(cls.parent.path), cls.name, None)
            if value is not None and value.__doc__:
                cls.docstring.value = inspect.cleandoc(value.__doc__)


def on_files(files: Files, config: Any) -> Files:
    """Keep the repository's layout, so that every relative link works in both."""
    site_files = [file for file in files if file.src_dir != config.docs_dir]
    for pattern in PAGE_PATTERNS + ASSET_PATTERNS:
        for path in sorted(ROOT.glob(pattern)):
            name = path.relative_to(ROOT).as_posix()
            site_files.append(File.generated(config, name, abs_src_path=str(path)))
    documented_paths: set[str] = set()
    for section in config.nav:
        for entry in section.get("API reference", []):
            ((module_name, page),) = entry.items()
            blocks = _list_directives(importlib.import_module(module_name), 1, documented_paths)
            site_files.append(File.generated(config, page, content="\n\n".join(blocks)))
    return Files(site_files)


def _list_directives(module: Any, level: int, documented_paths: set[str]) -> list[str]:
    """Return the Markdown for `module`, with a mkdocstrings directive for each public object.

    An object in `documented_paths` gets a link instead, and the others are added to that set.
    """
    own_names = [n for n, v in vars(module).items() if inspect.getmodule(v) is module]
    blocks = [f"{'#' * level} {module.__name__}", inspect.cleandoc(module.__doc__ or "")]
    for name in sorted(getattr(module, "__all__", own_names), key=str.lower):
        value = getattr(module, name)
        if name.startswith("_"):
            continue
        if inspect.ismodule(value) and module.__name__ != "jaxorg":
            blocks += _list_directives(value, level + 1, documented_paths)
        elif inspect.isroutine(value) or inspect.isclass(value):
            path = f"{value.__module__}.{value.__qualname__}"
            options = f"heading: {name}, toc_label: {name}, heading_level: {level + 1}"
            # The estimators inherit methods from classes that are not public.
            options += ", inherited_members: true" * path.startswith("jaxorg.som.")
            if path in documented_paths:
                blocks.append(f"{'#' * (level + 1)} {name}\n\nSee [`{name}`][{path}].")
            elif path.startswith("jaxorg."):
                blocks.append(f"::: {path}\n    options: {{{options}}}")
                documented_paths.add(path)
    return blocks
