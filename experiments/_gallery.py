"""Runs several experiments, and writes the gallery's index."""

import json
import multiprocessing
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from jaxorg.cli.support import run_with_error_handling

from ._catalogue import read_descriptions, run_experiment
from ._claims import format_markdown_table

MAX_PROCESS_COUNT = 4
"""Each may need a few gigabytes, and spreads its own sweeps over the cores."""
INTRODUCTION = """`python -m experiments --all` writes this page and its pictures. Each time is that
of the simulation, with other experiments running beside it. Memory is the whole process's peak.
[Findings](findings.md) discusses the results.

| Provenance | The prediction |
|---|---|
| published | Is printed in the source, which was read |
| derived | Follows from theory |
| qualitative | Is a phenomenon that the source describes; the number is this project's |
| regression | Comes from this project's own runs |
| unclassified | Has not been traced to its source |

A claim marked "not reproduced" is one of the source's that does not hold here. A table without
a provenance column may be out of date; the experiment's command prints its current claims."""


def reproduce_experiments(names: list[str], gallery_directory: Path, arguments: list[str]) -> int:
    """Run the experiments in `names`. Return 0 if all of their claims hold, else 1."""

    def run_into_gallery(name: str) -> int:
        return run_isolated_experiment(
            name, [*arguments, "--out", str(gallery_directory / name.split(".")[0])]
        )

    # Tracing and drawing use one core, so several processes finish sooner than one.
    with ThreadPoolExecutor(_run_in_subprocess(_exit_with_process_count)) as pool:
        statuses = zip(names, pool.map(run_into_gallery, names), strict=True)
        failed = [name for name, status in statuses if status]
    print(f"Failed: {', '.join(failed)}" if failed else "No experiment failed.")
    return 1 if failed else 0


def run_isolated_experiment(name: str, arguments: list[str]) -> int:
    """Run experiment `name` in a subprocess, which isolates its memory and any crash."""
    return _run_in_subprocess(_exit_with_experiment_status, name, arguments)


def _run_in_subprocess(target: Any, *arguments: Any) -> int:
    """Return the exit status of `target` in a new process, with libraries preloaded on Unix."""
    context: Any = multiprocessing.get_context("spawn" if sys.platform == "win32" else "forkserver")
    context.set_forkserver_preload(
        [f"{__package__}._runner", "jaxorg.serialization", "jaxorg.plots", "h5netcdf", "xarray"]
    )
    process = context.Process(target=target, args=arguments)
    process.start()
    process.join()
    return process.exitcode


def _exit_with_experiment_status(name: str, arguments: list[str]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # the parent reports the interruption
    sys.exit(run_with_error_handling(lambda: run_experiment(name, arguments)))


def _exit_with_process_count() -> None:
    """Runs in a subprocess, because querying the backend allocates a GPU's memory."""
    from jaxorg.backend import count_cores, get_profile

    sys.exit(min(count_cores(), MAX_PROCESS_COUNT) if get_profile().name == "cpu" else 1)


def write_index(gallery_directory: Path) -> None:
    """Write README.md with the figure, command and claims of each experiment that has a report.

    Any other experiment keeps the section that it has, because reports are not committed.
    """
    index_path, sections = gallery_directory / "README.md", ["# Gallery", INTRODUCTION]
    earlier_text = index_path.read_text(encoding="utf-8") if index_path.exists() else ""
    earlier = {
        section.split("\n")[0]: section.strip() for section in earlier_text.split("\n## ")[1:]
    }
    for name, description in read_descriptions().items():
        path = name.replace(".", "/")
        if (gallery_directory / f"{path}.json").exists():
            report = json.loads((gallery_directory / f"{path}.json").read_text(encoding="utf-8"))
            cost = "{seconds} s ({device}), of which {compiling_seconds} s compiling; {peak_gb} GB."
            sections += [f"## {name}", description, f"![{name}]({path}.png)"]
            sections += [
                f"`python -m experiments.{name}`: {cost.format(**{'device': 'CPU'} | report)}"
            ]
            sections += [format_markdown_table(report["claims"])]
        elif name in earlier:
            sections += [f"## {earlier[name]}"]
    index_path.write_text("\n\n".join(sections) + "\n", encoding="utf-8")
