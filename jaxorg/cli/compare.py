"""`jaxorg compare`."""

import json
from pathlib import Path

import tyro

from jaxorg import cortex
from jaxorg.backend import use_device
from jaxorg.cli.maps import NO_FLAGS, Flags, write_results
from jaxorg.cli.parsing import run_command
from jaxorg.cli.support import check_targets, prepare_backend
from jaxorg.cortex.species import describe_species


def compare(
    map: tyro.conf.Positional[Path],
    um_per_pixel: float,
    out: Path = Path("comparison"),
    models: tuple[str, ...] = (),
    seeds: int = 16,
    seed: int = 0,
    fit: bool = False,
    angles_only: bool = False,
    even_illumination: bool = False,
    overwrite: bool = False,
    device: str | None = None,
    flags: Flags = NO_FLAGS,
) -> None:
    """Ask which models could have grown a map. A random field always takes part.

    Args:
        map: A file, as for `jaxorg measure`.
        out: The output directory for comparison.json, verdict.txt and comparison.png.
        models: For orientation: swindale, swindale-cubic, kohonen, long-range, and only if named,
            gcal. For ocular dominance: swindale-stripes, kohonen-eyes.
        seeds: Simulations for each setting.
        fit: Also fit Swindale's interaction widths to the spectrum, by gradient.
        angles_only: Ignore the strength of tuning altogether.
        even_illumination: Assume that dye and light are even. The test has more power, but can rule
            out the true model if they are not.
        overwrite: Replace the files of an earlier run.
        device: cpu, gpu, tpu, or one such as gpu:1. By default small jobs use the CPU.
    """
    targets = [out / name for name in ("comparison.json", "verdict.txt", "comparison.png")]
    check_targets(targets, overwrite, map)
    imaged, model_names = (
        flags.read_map(map),
        [name for group in models for name in group.split(",")],
    )
    imaged = imaged.angles_only() if angles_only else imaged
    with use_device(prepare_backend(device)):
        comparison = cortex.compare(
            imaged,
            um_per_pixel,
            model_names or None,
            seeds=seeds,
            seed=seed,
            even_illumination=even_illumination,
            progress=True,
        )
        widths = cortex.fit_spectrum(imaged, um_per_pixel, seed=seed)[0] if fit else None
    summary = {
        "verdict": comparison.verdict,
        "survivors": comparison.survivors,
        "compatible": comparison.ranges(),
        "observed": comparison.observed,
        "species": comparison.species,
        "settings": json.loads(str(comparison.settings.to_json(orient="records"))),
        "notes": comparison.notes,
    }
    lines = [
        *comparison.notes[len(imaged.notes) :],
        comparison.settings.to_string(index=False, na_rep="", float_format="{:.3g}".format),
    ]
    if comparison.species:
        lines.append(describe_species(comparison.observed["density"]))
    if widths is not None:
        summary["fitted"] = widths
        lines.append(
            "By gradient: width {width_um:.0f} µm, surround {surround_um:.0f} µm.".format(**widths)
        )
    write_results(targets, summary, "\n".join([*lines, comparison.verdict]), comparison)


def main(arguments: list[str]) -> int:
    return run_command(compare, "jaxorg compare", arguments)
