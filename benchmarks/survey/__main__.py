"""`python -m benchmarks.survey [NAME …] [--write]` times models and commands at three sizes."""

import sys

from tyro.conf import Positional

from benchmarks._markdown import DOCS, format_row, update_table
from benchmarks.survey import commands, models
from jaxorg.cli.parsing import run_command


def run_survey(cases: Positional[tuple[str, ...]] = (), write: bool = False) -> None:
    """Time models and commands at three sizes.

    Args:
        cases: Models, commands, all-models or all-commands. By default, all.
        write: Update docs/timings.md.
    """
    tables = {"all-models": models, "all-commands": commands}
    names = set(cases or tables)
    if unknown := names - {*tables, *models.CASES, *commands.CASES}:
        sys.exit(f"There is no model or command {', '.join(unknown)}")
    for kind, table in tables.items():
        for cells in table.rows([name for name in table.CASES if names & {kind, name}]):
            print(format_row(cells), flush=True)
            if write:
                update_table(DOCS / "timings.md", table.HEADER, [format_row(cells)])


if __name__ == "__main__":
    run_command(run_survey, "python -m benchmarks.survey", sys.argv[1:])
