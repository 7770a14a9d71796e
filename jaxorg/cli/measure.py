"""`jaxorg measure`."""

from pathlib import Path

import tyro

from jaxorg import cortex
from jaxorg.cli.maps import NO_FLAGS, Flags, write_results
from jaxorg.cli.parsing import run_command
from jaxorg.cli.support import check_targets
from jaxorg.cortex.species import describe_species


def measure(
    map: tyro.conf.Positional[Path],
    um_per_pixel: float,
    out: Path,
    ocular: Path | None = None,
    low_pass_um: float | None = None,
    high_pass_um: float | None = None,
    seed: int = 0,
    overwrite: bool = False,
    flags: Flags = NO_FLAGS,
) -> None:
    """Measure an orientation or ocular dominance map.

    Args:
        map: A .npy, .npz, .mat, TIFF, PNG or JPEG file.
        out: The output directory for measures.json, methods.txt and overlay.png.
        ocular: An ocular dominance map of the same pixels, for crossing angles.
        low_pass_um: The σ of the smoothing; by default a fifteenth of the spacing. It must be
            below both the high-pass and half the spacing.
        high_pass_um: The σ of the trend that is removed; by default 0.6 of the spacing.
        overwrite: Replace the files of an earlier run.
    """
    targets = [out / name for name in ("measures.json", "methods.txt", "overlay.png")]
    check_targets(targets, overwrite, map)
    measurement = cortex.measure(
        flags.read_map(map),
        um_per_pixel,
        ocular=ocular,
        low_pass_um=low_pass_um,
        high_pass_um=high_pass_um,
        seed=seed,
    )
    text = measurement.methods
    if "species" in measurement.measures:
        text += "\n" + describe_species(measurement.measures["density"])
    write_results(targets, measurement.measures, text, measurement)


def main(arguments: list[str]) -> int:
    return run_command(measure, "jaxorg measure", arguments)
