"""Other libraries' online Kohonen rule, with jaxorg's initial weights and schedule."""

import dataclasses
import shutil
import subprocess
import tempfile
import warnings
from pathlib import Path
from typing import Any

import equinox as eqx
import jax
import numpy as np

from benchmarks._harness import Timing, import_optional, time_call

RATE = 0.5, 0.01


@dataclasses.dataclass(frozen=True)
class Job:
    """One pass over `rows`, with rate and radius falling linearly, as every peer can do."""

    rows: np.ndarray
    start: np.ndarray

    @property
    def side(self) -> int:
        return len(self.start)

    @property
    def radius(self) -> tuple[float, float]:
        return self.side / 2, 1.0

    def interpolate_schedule(self, endpoints: tuple[float, float], step: Any) -> Any:
        return endpoints[0] + (endpoints[1] - endpoints[0]) * step / len(self.rows)


def generate_clustered_rows(row_count: int, feature_count: int, seed: int = 0) -> np.ndarray:
    """Clusters on a curved five-dimensional surface, with noise, scaled into [0, 1]."""
    rng = np.random.default_rng(seed)
    latent = rng.normal(size=(12, 5))[rng.integers(12, size=row_count)] + rng.normal(
        0, 0.5, (row_count, 5)
    )
    table = np.tanh(latent @ rng.normal(0, 0.5, (5, feature_count))) + rng.normal(
        0, 0.1, (row_count, feature_count)
    )
    return ((table - table.min()) / np.ptp(table)).astype(np.float32)


def build_online_job(side: int, feature_count: int, sample_count: int) -> Job:
    rows = generate_clustered_rows(sample_count, feature_count)
    return Job(rows, rows[-side * side :].reshape(side, side, feature_count))


def time_minisom(job: Job) -> Timing | None:
    if not (library := import_optional("minisom")):
        return None

    def train_map() -> np.ndarray:
        som = library.MiniSom(job.side, job.side, job.rows.shape[1])
        som._weights = job.start.astype(float)
        som._learning_rate_decay_function = lambda _, step, __: job.interpolate_schedule(RATE, step)
        som._sigma_decay_function = lambda _, step, __: job.interpolate_schedule(job.radius, step)
        som.train(job.rows, len(job.rows))
        return som.get_weights()

    return time_call(train_map, len(job.rows))


def time_somap(job: Job) -> Timing | None:
    setattr(jax, "tree_map", jax.tree.map)  # noqa: B010  somap still uses the old name
    if not (library := import_optional("somap")):
        return None
    diagonal = np.sqrt(2) * (job.side - 1)  # its distances are fractions of this

    def evaluate_neighbourhood(distance: Any, step: Any, _: Any) -> Any:
        return jax.numpy.exp(
            -((distance * diagonal / job.interpolate_schedule(job.radius, step)) ** 2) / 2
        )

    rule = library.SomParams(
        library.EuclidianDist(),
        evaluate_neighbourhood,
        lambda step, _: job.interpolate_schedule(RATE, step),
        library.SomUpdate(),
    )
    with warnings.catch_warnings(action="ignore"):
        som = library.Som(job.start.shape[:2], "square", False, job.start.shape[2:], rule, False)
    som = eqx.tree_at(lambda s: s.w_bu, som, jax.numpy.asarray(job.start))
    return time_call(lambda: library.make_steps(som, {"bu_v": job.rows})[0].w_bu, len(job.rows))


def time_numbasom(job: Job) -> Timing | None:
    """Time numbasom, which truncates its kernel and accepts no initial weights or schedule."""
    if not (library := import_optional("numbasom.core")):
        return None
    rows = job.rows.astype(float)
    return time_call(lambda: library._som_calc(job.start.shape[:2], len(rows), rows), len(rows), 2)


R_SCRIPT = """
library(kohonen)
a <- as.numeric(commandArgs(TRUE)); side <- a[1]; features <- a[2]
table <- function(f) matrix(readBin(f, "double", file.size(f) / 8), ncol = features, byrow = TRUE)
rows <- table("rows"); start <- table("start")
grid <- somgrid(side, side, "rectangular", neighbourhood.fct = "gaussian")
best <- Inf
for (attempt in 1:2) {
  begun <- Sys.time()
  map <- som(rows, grid, rlen = 1, alpha = a[3:4], radius = a[5:6], init = start, keep.data = FALSE)
  best <- min(best, as.numeric(Sys.time() - begun, units = "secs"))
}
writeBin(c(best, t(map$codes[[1]])), "out")
"""


def time_r_kohonen(job: Job) -> Timing | None:
    """Time R's kohonen package, which samples rows with replacement in its own order."""
    if not shutil.which("Rscript"):
        return None
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        job.rows.astype(float).tofile(directory / "rows")
        job.start.astype(float).tofile(directory / "start")
        (directory / "train.R").write_text(R_SCRIPT)
        arguments = map(str, [job.side, job.rows.shape[1], *RATE, *job.radius])
        if subprocess.run(
            ["Rscript", "train.R", *arguments], cwd=directory, check=False
        ).returncode:
            return None
        output = np.fromfile(directory / "out")
    return Timing(output[0] / len(job.rows), output=output[1:].reshape(job.start.shape))
