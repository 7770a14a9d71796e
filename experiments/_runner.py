"""Runs one experiment: parses its settings, simulates, checks the claims, writes the files.

An experiment is a module with a `Settings` dataclass, a dictionary `QUICK` of smaller settings,
a list `ABLATIONS`, and `simulate(settings)`, `claims(data, settings)` and `draw(data, settings)`.
"""

import dataclasses
import json
import math
import sys
from importlib.metadata import version
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

import jax
import matplotlib
import tyro

import jaxorg as jo
from jaxorg.backend import describe_device, get_profile, use_device, use_full_precision
from jaxorg.cli.support import prepare_backend, run_with_error_handling
from jaxorg.files import write_atomically
from jaxorg.validation import MAX_SEED, make_seed_range, validate_integer

from ._ablations import Ablation
from ._claims import Claim, Source, format_aligned_table, format_markdown_table
from ._cost import measure_cost

__all__ = ["Ablation", "BaseSettings", "Claim", "Source", "main"]

GALLERY_DIRECTORY, RESULTS_DIRECTORY = Path("figures"), Path("results")


@dataclasses.dataclass(frozen=True)
class BaseSettings:
    """Each field becomes a flag. Integers other than the seed are counts."""

    seed: int = 0
    """Seeds the random number generators."""

    def __post_init__(self) -> None:
        validate_integer("--seed", self.seed, low=0, high=MAX_SEED)
        for name, value in vars(self).items():
            flag = f"--{name.replace('_', '-')}"
            if type(value) is int and name != "seed":
                validate_integer(flag, value)
            if isinstance(value, float) and not math.isfinite(value):
                raise jo.InputError(f"{flag} is {value}; it must be finite.")

    @property
    def key(self) -> jax.Array:
        return jax.random.key(self.seed)

    def seed_range(self, count: int) -> range:
        """Return `count` seeds for a sweep, disjoint from those of a nearby `--seed`."""
        return make_seed_range(self.seed, count)


@dataclasses.dataclass(frozen=True)
class Flags:
    quick: bool = False
    """Use the smaller settings."""
    out: Path | None = None
    """The output directory; by default figures/<family>, or with --data results/<family>."""
    redraw: bool = False
    """Draw again from the arrays in that directory, without simulating."""
    ablate: bool = False
    """Run each ablation instead, and check that it fails a claim. No file is written."""
    device: str | None = None
    """cpu, gpu, tpu, or one such as gpu:1. By default small jobs use the CPU."""


def main() -> NoReturn:
    """Run the module that was started with `python -m`."""
    sys.exit(
        run_with_error_handling(lambda: execute_experiment(sys.modules["__main__"], sys.argv[1:]))
    )


def execute_experiment(experiment: ModuleType, arguments: list[str]) -> int:
    """Returns 1 if a claim fails, other than one that is known not to reproduce, else 0."""
    assert experiment.__spec__ is not None
    family, name = experiment.__spec__.name.split(".")[-2:]
    settings, flags = _parse_arguments(experiment, f"{family}.{name}", arguments)
    if flags.ablate:
        return _run_ablations(experiment, settings, prepare_backend(flags.device))
    # Figures of a user's data must not replace the gallery's, which are published.
    output_directory = (
        flags.out
        or (RESULTS_DIRECTORY if getattr(settings, "data", None) else GALLERY_DIRECTORY) / family
    )
    output_directory.mkdir(parents=True, exist_ok=True)
    device = prepare_backend(flags.device)

    if flags.redraw:
        data = jo.load(output_directory / f"{name}.nc")
        settings = experiment.Settings(**json.loads(data.attrs["settings"]))
    else:
        with use_device(device), use_full_precision(), measure_cost() as cost:
            data = experiment.simulate(settings)
            hardware = {"device": describe_device(), "profile": get_profile().name}
        data.attrs = {"settings": json.dumps(dataclasses.asdict(settings), default=str)} | cost
        data.attrs |= hardware
        jo.save(output_directory / f"{name}.nc", data)

    with use_full_precision():
        claims = [claim.as_json() for claim in experiment.claims(data, settings)]
    report = {
        "experiment": f"{family}.{name}",
        "settings": json.loads(str(data.attrs["settings"])),
        "versions": {"jaxorg": jo.__version__}
        | {p: version(p) for p in ("jax", "jaxlib", "numpy")},
        **{
            k: v if isinstance(v, str) else float(v)
            for k, v in data.attrs.items()
            if k != "settings"
        },
        "claims": claims,
    }
    with write_atomically(output_directory / f"{name}.json") as temporary_path:
        temporary_path.write_text(json.dumps(report, indent=1) + "\n", encoding="utf-8")
    with (
        matplotlib.rc_context(jo.plots.STYLE),
        write_atomically(output_directory / f"{name}.png") as temporary_path,
    ):
        experiment.draw(data, settings).savefig(temporary_path, metadata={"Software": None})
    if hasattr(experiment, "export"):
        experiment.export(data, settings, output_directory)

    duration = f"{report['seconds']} s on {report.get('device', 'an unknown device')}"
    summary = f"{family}.{name}: {duration}; wrote {output_directory / name}.png, .nc and .json"
    print(f"{format_markdown_table(claims)}\n{summary}", flush=True)
    return 0 if all(claim["verdict"] != "FAILS" for claim in claims) else 1


def _run_ablations(experiment: ModuleType, settings: Any, device: Any) -> int:
    """Returns 0 if every ablation fails a claim about the phenomenon, else 1."""
    if not (ablations := getattr(experiment, "ABLATIONS", ())):
        raise jo.InputError("This experiment declares no ablation.")
    rows, status = [["Ablation", "Claims that fail", "The first", "Verdict"]], 0
    for ablation in ablations:
        with use_device(device), use_full_precision():
            with ablation.apply():
                data = experiment.simulate(settings)
            claims = [
                c
                for c in experiment.claims(data, settings)
                if c.is_reproducible and not c.is_control
            ]
        # A claim that fails only by a NaN may show a broken simulation, not a missing phenomenon.
        failed = [c for c in claims if not c.holds and not math.isnan(c.measured)]
        first = (
            f"{failed[0].statement}: {failed[0].measured:.3g}".replace("|", "∣") if failed else "–"
        )
        verdict = "detected" if failed else "NOT DETECTED"
        rows.append([ablation.name, f"{len(failed)} of {len(claims)}", first, verdict])
        status |= not failed
    print(format_aligned_table(rows), flush=True)
    return status


def _parse_arguments(experiment: ModuleType, name: str, arguments: list[str]) -> tuple[Any, Flags]:
    defaults = experiment.Settings(**(experiment.QUICK if "--quick" in arguments else {}))
    options_class = dataclasses.make_dataclass(
        "Options",
        [],
        bases=(Flags, experiment.Settings),
        frozen=True,
        namespace={"__post_init__": lambda _: None},
    )
    options = vars(
        tyro.cli(
            options_class,
            prog=name,
            description=experiment.__doc__,
            args=arguments,
            default=options_class(**vars(defaults)),
            config=(tyro.conf.FlagCreatePairsOff,),
        )
    )
    flags = Flags(**{name: options.pop(name) for name in vars(Flags())})
    return experiment.Settings(**options), flags
