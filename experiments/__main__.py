"""List the experiments, run one by name, or run them all."""

import sys
from pathlib import Path

from jaxorg.cli.parsing import run_command
from jaxorg.cli.support import run_with_error_handling
from jaxorg.errors import InputError

from ._catalogue import read_descriptions, run_experiment
from ._gallery import reproduce_experiments, write_index
from ._reviews import get_attribution, list_review_experiments


def run_experiments(
    all: bool = False,
    index: bool = False,
    review: str | None = None,
    quick: bool = False,
    ablate: bool = False,
    seed: int = 0,
    out: Path = Path("figures"),
    device: str | None = None,
) -> int:
    """List the experiments, or run them all. To run one, give FAMILY.NAME and then its flags.

    Args:
        all: Run all, and write the gallery's index.
        index: Only write the index of those that have run.
        review: List, or with --all run, only the experiments of one review: anderson, arbib,
            intrator, linsker or malsburg. The gallery's index is then not written.
        quick: Use the smaller settings.
        ablate: With --all, run each experiment's ablations instead.
        seed: Selects the random streams.
        out: The gallery's directory.
        device: cpu, gpu, tpu, or one such as gpu:1. By default small jobs use the CPU.
    """
    if index and review is not None:
        raise InputError(f"`index` covers every review, so it cannot be used with `{review=}`.")
    descriptions = read_descriptions()
    names = list(descriptions) if review is None else list_review_experiments(review)
    if all:
        flags = ["--seed", str(seed)] + ["--quick"] * quick + ["--ablate"] * ablate
        status = reproduce_experiments(names, out, flags + (["--device", device] if device else []))
        if review is None and not ablate:
            write_index(out)
        return status
    if index:
        write_index(out)
        return 0
    for name in names:
        print(f"{name:30} {descriptions[name].splitlines()[0]} [{get_attribution(name).authors}]")
    return 0


def main(arguments: list[str]) -> int:
    if arguments and not arguments[0].startswith("-"):
        return run_experiment(arguments[0], arguments[1:])
    return run_command(run_experiments, "jaxorg reproduce", arguments)


if __name__ == "__main__":
    sys.exit(run_with_error_handling(lambda: main(sys.argv[1:])))
