"""`python -m benchmarks [GROUP …] [--write]` times jaxorg and its peers on the same work."""

import importlib
import pkgutil
import sys
from collections.abc import Iterator
from pathlib import Path

from tyro.conf import Positional

from benchmarks import gpu
from benchmarks._markdown import DOCS, format_row, update_table
from jaxorg.cli.parsing import run_command

HEADER = ["Group", "Work", "jaxorg", "Compiling, s", "Peers", "Speed-up", "Same result?"]


def iterate_peer_rows(groups: list[str]) -> Iterator[tuple[list[str], bool]]:
    """Yield the cells of each row, and whether its result equals the peers'."""
    for group in groups:
        for row in importlib.import_module(f"benchmarks.{group}").rows():
            yield [group, *row.cells()], row.equal


def run_benchmarks(groups: Positional[tuple[str, ...]] = (), write: bool = False) -> int:
    """Time jaxorg and its peers on the same work.

    Args:
        groups: gpu alone, or modules of this package. By default, all but gpu.
        write: Update docs/performance.md.
    """
    modules = pkgutil.iter_modules([str(Path(__file__).parent)])
    known = [m.name for m in modules if not (m.name.startswith("_") or m.ispkg or m.name == "gpu")]
    if groups == ("gpu",):
        header, rows = gpu.HEADER, gpu.iterate_rows()
    elif unknown := set(groups) - set(known):
        sys.exit(f"No group {', '.join(unknown)}. Choose gpu alone, or from {', '.join(known)}.")
    else:
        header, rows = HEADER, iterate_peer_rows(list(groups) or known)
    print(format_row(header))
    lines, are_all_correct = [], True
    for cells, is_correct in rows:
        lines.append(format_row(cells))
        print(lines[-1], flush=True)
        are_all_correct &= is_correct
    if write:
        update_table(DOCS / "performance.md", header, lines)
    return 0 if are_all_correct else 1


if __name__ == "__main__":
    sys.exit(run_command(run_benchmarks, "python -m benchmarks", sys.argv[1:]))
