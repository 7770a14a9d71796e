"""Every example in the docstrings, the README and the manual runs."""

import doctest
import importlib
import pkgutil
import re
import sys
import types
from pathlib import Path

import pytest

import jaxorg

ROOT = Path(__file__).parents[1]
NAMES = [m.name for m in pkgutil.walk_packages(jaxorg.__path__, "jaxorg.")]
MODULES = [
    m for m in map(importlib.import_module, NAMES) if ">>>" in Path(m.__file__).read_text("utf-8")
]
PAGES = [
    p
    for p in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    if "```python" in p.read_text("utf-8")
]

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.__name__)
def test_docstring_examples(module):
    outcome = doctest.testmod(module)
    assert outcome.attempted
    assert not outcome.failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_manual_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = types.ModuleType("example")
    monkeypatch.setitem(sys.modules, "example", script)
    blocks = re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)
    assert blocks
    for block in blocks:
        exec(compile(block, str(page), "exec"), vars(script))
