"""Grow receptive fields from photographs, and draw them."""

from pathlib import Path
from typing import Any

import matplotlib
import xarray as xr
from tyro.conf import Positional

from jaxorg import plots
from jaxorg.backend import use_device
from jaxorg.cli.parsing import run_command
from jaxorg.cli.support import prepare_backend
from jaxorg.engine import load_file, save_file
from jaxorg.errors import InputError
from jaxorg.fields import RULES, grow
from jaxorg.fields.growth import Preparation
from jaxorg.files import resolve_output_path, write_atomically
from jaxorg.io.images import list_image_files


def grow_fields(
    images: Positional[tuple[Path, ...]],
    rule: str = "sparse",
    cells: int | None = None,
    side: int = 12,
    steps: int | None = None,
    rate: float | None = None,
    preparation: Preparation = "whiten",
    longest: int = 512,
    seed: int = 0,
    out: Path | None = None,
    overwrite: bool = False,
    device: str | None = None,
) -> None:
    """Grow receptive fields from photographs, and draw them.

    Args:
        images: Image files or directories.
        rule: The learning rule.
        cells: The number of fields. By default 64, or 16 for rules of one cell.
        side: The side of a patch in pixels.
        steps: The number of updates. By default the rule's own.
        rate: A constant learning rate. By default it follows from the patches' variance.
        preparation: The preprocessing of each image.
        longest: Larger images are shrunk to this many pixels.
        seed: Selects the initial weights and the patches.
        out: A .png, .pdf or .svg figure, by default fields-RULE.png. A .nc file goes beside it.
        overwrite: Replace those files.
        device: cpu, gpu, tpu, or one such as gpu:1. By default small jobs use the CPU.
    """
    figure_path = out or Path(f"fields-{rule}.png")
    if figure_path.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise InputError(f"--out is {figure_path}; it must end in .png, .pdf or .svg.")
    arrays_path = figure_path.with_suffix(".nc")
    resolve_output_path(figure_path)
    # A figure that an earlier call wrote into a directory of photographs is not an input.
    files = [file for file in list_image_files(images) if file in images or not _is_output(file)]
    if figure_path.exists() and any(figure_path.samefile(file) for file in files):
        raise InputError(f"{figure_path} is one of the images. Choose another --out.")
    for path in (figure_path, arrays_path):
        if path.exists() and not overwrite:
            raise InputError(f"{path} exists. Choose another --out, or pass --overwrite.")

    options: dict[str, Any] = {"cells": cells, "side": side, "steps": steps, "rate": rate}
    with use_device(prepare_backend(device)):
        grown = grow(files, rule, preparation=preparation, longest=longest, seed=seed, **options)
    notes = {"preparation": grown.preparation, "learning": grown.learning}
    dataset = xr.Dataset({"fields": (("cell", "row", "column"), grown.fields)}, attrs=notes)
    save_file(arrays_path, dataset)
    with matplotlib.rc_context(plots.STYLE), write_atomically(figure_path) as temporary_path:
        grown.figure().savefig(temporary_path)
    print(*notes.values(), f"wrote {figure_path} and {arrays_path}", sep="\n")


def main(arguments: list[str]) -> int:
    rules = "\n".join(f"  {name:11}{rule.summary}" for name, rule in RULES.items())
    return run_command(grow_fields, "jaxorg fields", arguments, f"{__doc__} Rules:\n\n{rules}")


def _is_output(file: Path) -> bool:
    try:
        return "learning" in getattr(load_file(file.with_suffix(".nc")), "attrs", {})
    except InputError:
        return False
