"""`SOM.fit` on a sparse matrix and on 50 million rows from disk, with its peak memory.

It writes up to 12 GB of temporary files, and the comparison in memory needs 10 GB.
"""

import multiprocessing
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy import sparse

import jaxorg as jo
from benchmarks._harness import Row, Timing, read_peak_memory_gb

MEMORY_TARGET_GB = 2
SPARSE_SHAPE, SPARSE_DENSITY, SPARSE_SIDE, SPARSE_EPOCHS = (100_000, 20_000), 0.005, 20, 5
DISK_SHAPE, DISK_SIDE, DISK_EPOCHS = (50_000_000, 20), 10, 2
BLOCK_ROWS = 10**6


def call_in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


def generate_documents() -> tuple[Any, np.ndarray]:
    """Return rows whose columns favour one of 50 topics, and initial weights."""
    rng, (row_count, column_count) = np.random.default_rng(0), SPARSE_SHAPE
    lengths = rng.poisson(SPARSE_DENSITY * column_count * 1.01, row_count)  # 1% are duplicates
    topics = rng.integers(50, size=row_count, dtype=np.int32).repeat(lengths)
    columns = rng.integers(column_count, size=len(topics), dtype=np.int32)
    columns = np.where(
        rng.random(len(topics), np.float32) < 0.3, columns // 50 * 50 + topics, columns
    )
    values, bounds = (
        rng.random(len(topics), np.float32),
        np.r_[0, lengths.cumsum()].astype(np.int32),
    )
    matrix: Any = sparse.csr_array((values, columns, bounds), SPARSE_SHAPE)
    matrix.sum_duplicates()
    return matrix, matrix[: SPARSE_SIDE**2].toarray().reshape(SPARSE_SIDE, SPARSE_SIDE, -1)


def train_scipy_baseline(matrix: Any, start: np.ndarray) -> np.ndarray:
    """The batch map with SciPy's sparse products, in float32."""
    weights, row_count = start.reshape(SPARSE_SIDE**2, -1), matrix.shape[0]
    positions = np.indices(start.shape[:2]).reshape(2, -1).T
    squared_distances = np.sum((positions[:, None] - positions) ** 2, -1).astype(np.float32)
    for radius in np.geomspace(SPARSE_SIDE / 2, 1, SPARSE_EPOCHS).tolist():
        scores = matrix @ np.ascontiguousarray(weights.T)
        scores -= np.sum(weights**2, 1) / 2
        entries = np.ones(row_count, np.float32), (scores.argmax(1), np.arange(row_count))
        members = sparse.csr_array(entries, (len(weights), row_count))
        kernel = np.exp(squared_distances / (-2 * radius**2))
        totals = np.maximum(kernel @ members.sum(1), 1e-30)
        weights = kernel @ (members @ matrix).toarray() / totals[:, None]
    return weights.reshape(start.shape)


def time_sparse_fit() -> Row:
    matrix, start = generate_documents()
    som = jo.SOM(epochs=SPARSE_EPOCHS, init=start, radius=(SPARSE_SIDE / 2, 1))
    durations = []
    for _ in range(2):
        start_time = time.perf_counter()
        som.fit(matrix)
        durations.append(time.perf_counter() - start_time)
    memory, start_time = read_peak_memory_gb(), time.perf_counter()
    baseline_weights = train_scipy_baseline(matrix, start)
    baseline_seconds = time.perf_counter() - start_time
    error, expected = (
        m.quantization_error(matrix) for m in (som, som.from_weights(baseline_weights))
    )
    return Row(
        "Sparse batch map, 20×20, 100,000×20,000 at 0.5%",
        "s per epoch",
        Timing(durations[1] / SPARSE_EPOCHS, max(durations[0] - durations[1], 0)),
        {"SciPy": Timing(baseline_seconds / SPARSE_EPOCHS)},
        {"SciPy": 2},
        f"error {error:.4f} and {expected:.4f}; {format_memory(memory)}",
        abs(error / expected - 1) < 1e-3 and memory < MEMORY_TARGET_GB,
    )


def write_tables(array_path: Path, parquet_path: Path) -> None:
    rng, (row_count, column_count) = np.random.default_rng(0), DISK_SHAPE
    centres = 3 * rng.standard_normal((30, column_count), np.float32)
    array = np.lib.format.open_memmap(array_path, "w+", np.float32, DISK_SHAPE)
    schema = pa.schema([(f"x{i}", pa.float32()) for i in range(column_count)])
    with pq.ParquetWriter(parquet_path, schema, use_dictionary=False) as writer:
        for start in range(0, row_count, BLOCK_ROWS):
            block = rng.standard_normal((BLOCK_ROWS, column_count), np.float32)
            block += centres[rng.integers(len(centres), size=BLOCK_ROWS)]
            array[start : start + BLOCK_ROWS] = block
            writer.write_table(pa.table(list(block.T), schema=schema))


def fit_file(path: Path, is_loaded: bool) -> tuple[np.ndarray, float, float]:
    """Return the weights, the seconds and the peak memory in GB."""
    start_time = time.perf_counter()
    X = np.load(path, None if is_loaded else "r") if path.suffix == ".npy" else path
    weights = jo.SOM((DISK_SIDE, DISK_SIDE), epochs=DISK_EPOCHS).fit(X).weights_
    return weights, time.perf_counter() - start_time, read_peak_memory_gb()


def format_memory(memory: float) -> str:
    return f"peak memory {memory:.2f} GB (target {MEMORY_TARGET_GB})"


def rows() -> Iterator[Row]:
    yield call_in_new_process(time_sparse_fit)
    with tempfile.TemporaryDirectory() as directory:
        paths = {"memory-mapped": Path(directory, "t.npy"), "Parquet": Path(directory, "t.parquet")}
        call_in_new_process(write_tables, *paths.values())
        expected, loaded_seconds, _ = call_in_new_process(fit_file, paths["memory-mapped"], True)
        for name, path in paths.items():
            weights, seconds, memory = call_in_new_process(fit_file, path, False)
            difference = abs(weights - expected).max()
            yield Row(
                f"Two streamed epochs, 10×10, 50,000,000×20, {name}, with reading and compiling",
                "s",
                Timing(seconds),
                {"in memory*": Timing(loaded_seconds)},
                {},
                f"weights differ by {difference:.1g}; {format_memory(memory)}",
                difference < 1e-4 and memory < MEMORY_TARGET_GB,
            )
