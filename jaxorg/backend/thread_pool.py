"""Many independent jobs, in vectorised groups, on every core or device."""

import itertools
import math
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import jax
import numpy as np

from jaxorg.backend.compilation import jit_for_platform
from jaxorg.backend.contexts import capture_contexts
from jaxorg.backend.devices import list_workers, release_arrays, select_devices, use_device
from jaxorg.backend.profiles import get_profile

T = TypeVar("T")


def choose_group_size(
    job_count: int, bytes_per_job: int, devices: list[Any], max_size: int | None = None
) -> int:
    """Return how many jobs to vectorise together, so that groups are even and use every device."""
    with use_device(devices[0]):
        profile = get_profile()
    # Very many small runs are bound by the cost of a call, not by the cache.
    limit = max(profile.min_group_limit, job_count // 256)
    limit = min(limit, profile.max_group_bytes // max(bytes_per_job, 1), max_size or limit)
    processor_count = len(list_workers(devices) if devices[0].platform == "cpu" else devices)
    round_count = math.ceil(job_count / (processor_count * max(limit, 1)))
    return math.ceil(job_count / (processor_count * round_count))


def split_into_batches(indices: np.ndarray, size: int) -> Iterable[np.ndarray]:
    """Return consecutive batches of `size` indices. The last may be shorter."""
    return (indices[start : start + size] for start in range(0, len(indices), size))


def map_batches(
    function: Callable[[Any, np.ndarray], T],
    shared: Any,
    batches: Iterable[np.ndarray],
    size: int,
    workers: list[Any],
    stop_event: threading.Event | None = None,
) -> Generator[tuple[np.ndarray, T], None, None]:
    """Yield (batch, `function(shared, padded_batch)`) in order, computed by worker threads.

    Args:
        function: Takes `shared` and `size` indices; a short batch repeats its last index, so that
            one compilation serves all batches.
        shared: Arrays that are uploaded once to each device.
        batches: Arrays of job indices.
        size: The length of a full batch.
        workers: The device of each thread.
        stop_event: Set if the caller stops early, for long calls of `function` to poll.
    """
    restore_contexts, copies = capture_contexts(), {}

    def run_batch(device: Any, batch: np.ndarray) -> tuple[np.ndarray, T]:
        padded = batch if len(batch) == size else np.pad(batch, (0, size - len(batch)), "edge")
        with restore_contexts(), use_device(device):
            return batch, jax.block_until_ready(function(copies[device], padded))

    for device in set(workers):
        with use_device(device):
            copies[device] = jax.device_put(release_arrays(shared, device))
    batches = iter(batches)
    first_batches = list(itertools.islice(batches, 2))
    if len(first_batches) == 1:
        yield run_batch(workers[0], first_batches[0])
        return
    pool, pending = ThreadPoolExecutor(len(workers)), deque()
    try:
        for device, batch in zip(itertools.cycle(workers), itertools.chain(first_batches, batches)):
            pending.append(pool.submit(run_batch, device, batch))
            # Few batches are queued at a time, so memory does not grow with their number.
            if len(pending) > 2 * len(workers):
                yield pending[0].result()
                pending.popleft()
        while pending:
            yield pending[0].result()
            pending.popleft()
    finally:
        if stop_event is not None and pending:
            stop_event.set()
        pool.shutdown(cancel_futures=True)


def map_jobs(
    function: Callable[[Any], T], inputs: Any, bytes_per_job: int, work_per_job: float
) -> T:
    """Return `vmap(function)(inputs)` as NumPy arrays, computed in groups on all workers."""
    devices = select_devices(None, work_per_job * len(inputs))
    size = choose_group_size(len(inputs), bytes_per_job, devices)
    inputs = np.asarray(inputs)
    run_group = jit_for_platform()(lambda group: vectorize(function, group))
    batches = split_into_batches(np.arange(len(inputs)), size)
    results = map_batches(
        lambda _, batch: run_group(inputs[batch]), None, batches, size, list_workers(devices)
    )
    outputs = [output for _, output in results]
    return jax.tree.map(lambda *leaves: np.concatenate(leaves)[: len(inputs)], *outputs)


def vectorize(function: Callable[..., T], *stacked: Any) -> T:
    """Return `vmap(function)(*stacked)`. A group of one compiles as a plain call."""
    if len(jax.tree.leaves(stacked)[0]) > 1:
        return jax.vmap(function)(*stacked)
    single = function(*jax.tree.map(lambda leaf: leaf[0], stacked))
    return jax.tree.map(lambda leaf: jax.numpy.asarray(leaf)[None], single)
