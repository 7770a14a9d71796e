"""Each command in a new process, with no compiled code stored."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

import jaxorg as jo
from benchmarks._harness import format_significant, read_peak_memory_gb

HEADER = ["Command", "Size", "From cold, s", "Again, s", "GB"]
MAP_ARGUMENTS = "map.npy --um-per-pixel 40 --out found --overwrite"
CASES: dict[str, tuple[str, str, tuple[int, ...]]] = {
    "--help": ("", "", (0,)),
    "models": ("", "", (0,)),
    "sweep": ("Oja --seeds {} --steps 1000 --out s.nc --overwrite", "runs", (10**4, 10**5, 10**6)),
    "som fit": ("table.csv --out som --overwrite", "rows of 8", (10**3, 10**4, 10**5)),
    "som project": ("map.nc table.csv --out u.csv --overwrite", "rows of 8", (10**4, 10**5, 10**6)),
    "measure": (MAP_ARGUMENTS, "pixels", (64**2, 200**2, 632**2)),
    "compare": (f"{MAP_ARGUMENTS} --models swindale", "pixels", (64**2, 200**2, 632**2)),
    "fields": ("photo.png --steps {} --overwrite", "steps", (100, 1000, 10_000)),
    "watch": ("kohonen --save film.gif --frames {} --overwrite", "frames", (2, 20, 200)),
    "reproduce": ("hebbian.phase_diagram", "", (0,)),
}


def write_inputs(arguments: str, size: int, directory: Path) -> None:
    rng = np.random.default_rng(0)
    if "table.csv" in arguments:
        table = rng.normal(size=(size, 8))
        np.savetxt(
            directory / "table.csv", table, "%.4f", ",", header="a,b,c,d,e,f,g,h", comments=""
        )
    if "map.nc" in arguments:
        jo.SOM.from_weights(rng.normal(size=(20, 20, 8))).save(directory / "map.nc")
    if "map.npy" in arguments:
        side, power = round(size**0.5), jo.measures.make_band_pass_spectrum(20, 0.15)
        np.save(directory / "map.npy", jo.measures.random_field((side, side), power))
    if "photo.png" in arguments:
        Image.fromarray(rng.integers(256, size=(512, 512), dtype=np.uint8)).save(
            directory / "photo.png"
        )


def measure_command(arguments: str, directory: Path) -> tuple[float, float]:
    """Seconds, and peak memory in GB."""
    start_time, peak = time.perf_counter(), 0.0
    with subprocess.Popen(
        [sys.executable, "-m", "jaxorg", *arguments.split()],
        cwd=directory,
        env=os.environ | {"JAX_COMPILATION_CACHE_DIR": str(directory / "cache")},
        stdout=subprocess.DEVNULL,
    ) as process:
        while process.poll() is None:
            peak = max(peak, read_peak_memory_gb(process.pid))
            time.sleep(0.01)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, arguments)
    return time.perf_counter() - start_time, peak


def rows(names: list[str]) -> Iterator[list[str]]:
    for name in names:
        (template, unit, sizes), cold_costs, warm_seconds = CASES[name], [], 0.0
        for size in sizes:
            with tempfile.TemporaryDirectory() as directory:
                arguments = f"{name} {template.format(size)}"
                write_inputs(arguments, size, Path(directory))
                cold_costs.append(measure_command(arguments, Path(directory)))
                if size == sizes[len(sizes) // 2]:
                    warm_seconds = measure_command(arguments, Path(directory))[0]
        yield [
            f"`jaxorg {name}`",
            f"{' / '.join(f'{size:,}' for size in sizes)} {unit}" if unit else "",
            " / ".join(format_significant(seconds, 2) for seconds, _ in cold_costs),
            format_significant(warm_seconds, 2),
            " / ".join(f"{peak:.1f}" for _, peak in cold_costs),
        ]
