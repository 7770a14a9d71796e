"""Which devices a call runs on."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import jax
import numpy as np

from jaxorg.backend.compilation import is_traced
from jaxorg.backend.profiles import get_platform
from jaxorg.errors import InputError

T = TypeVar("T")

DeviceLike = str | Any | Sequence[Any] | None
"""A platform such as "gpu", one of its devices such as "gpu:1", a `jax.Device`, or a list."""

MIN_ACCELERATOR_WORK = 2**16
"""Elements in a step below which an accelerator's kernel launches take longer than a CPU's step."""
INSTALL_COMMANDS = {"gpu": 'pip install "jax[cuda13]"', "tpu": 'pip install "jax[tpu]"'}
NVIDIA_DEVICE_FILE = Path("/dev/nvidiactl")


def select_devices(device: DeviceLike, parallel_work: float, inputs: Any = None) -> list[Any]:
    """Return the local devices for a call. The choice depends on shapes, never on timing.

    Args:
        device: The caller's request. Without one, JAX's `default_device` applies, then the device
            to which `inputs` are committed, then the default platform.
        parallel_work: The elements that one step of all runs processes. If it is small, the CPU
            replaces the default platform.
        inputs: The call's arrays.
    """
    if device is not None:
        return find_devices(device)
    if jax.default_device.value is not None:
        return find_devices(jax.default_device.value)
    for leaf in jax.tree.leaves(inputs):
        if _is_committed(leaf):
            return sorted(leaf.devices(), key=lambda device: device.id)
    if parallel_work < MIN_ACCELERATOR_WORK:
        with contextlib.suppress(InputError):  # JAX_PLATFORMS can exclude the CPU
            return find_devices("cpu")
    return jax.local_devices()


def find_devices(device: DeviceLike) -> list[Any]:
    """Return the local devices that `device` names, or raise `InputError`."""
    if isinstance(device, jax.Device):
        return [device]
    if isinstance(device, list | tuple) and device:
        return [match for name in device for match in find_devices(name)]
    parsed = isinstance(device, str) and re.fullmatch(r"(cpu|gpu|cuda|tpu)(?::(\d+))?", device)
    if not parsed:
        raise InputError(
            f"device is {device!r}; it must be 'cpu', 'gpu', 'tpu', one with an index such as "
            "'gpu:0', or a jax.Device."
        )
    platform, index = parsed[1].replace("cuda", "gpu"), parsed[2]
    try:
        devices = jax.local_devices(backend=platform)
    except RuntimeError as error:
        advice = INSTALL_COMMANDS.get(platform, "add it to JAX_PLATFORMS")
        raise InputError(
            f"device is {device!r}, but JAX finds no {platform.upper()}. If there is one: {advice}"
        ) from error
    if index is not None and int(index) >= len(devices):
        raise InputError(f"device is {device!r}, but the highest index is {len(devices) - 1}.")
    return devices if index is None else [devices[int(index)]]


@contextlib.contextmanager
def use_device(device: Any) -> Iterator[None]:
    """Compute on this `jax.Device`, with its platform's profile. None changes nothing.

    Results are not committed to it, so they combine freely with arrays on other devices.
    """
    # Selecting the only device would change nothing but the key of JAX's caches.
    is_only_device = (
        jax.local_device_count() == 1 and get_platform() == jax.default_backend() == "cpu"
    )
    with (
        contextlib.nullcontext() if device is None or is_only_device else jax.default_device(device)
    ):
        yield


def release_arrays(tree: T, device: Any) -> T:
    """Return `tree` with uncommitted copies of the arrays that are committed to another device."""

    def release(leaf: Any) -> Any:
        if device is None or not _is_committed(leaf) or leaf.devices() == {device}:
            return leaf
        if jax.numpy.issubdtype(leaf.dtype, jax.dtypes.prng_key):
            data: Any = np.asarray(jax.random.key_data(leaf))
            return jax.random.wrap_key_data(data, impl=jax.random.key_impl(leaf))
        return np.asarray(leaf)

    return jax.tree.map(release, tree)


def list_workers(devices: list[Any]) -> list[Any]:
    """Return the device of each worker thread.

    One `vmap` uses one CPU core, so each core gets a thread. An accelerator gets two, so that one
    group is queued while the host collects the results of another.
    """
    if devices[0].platform != "cpu":
        return devices * 2
    return devices if len(devices) > 1 else devices * count_cores()


def count_cores() -> int:
    """Return the CPU cores that this process may use, given its affinity and container quota."""
    import joblib

    return joblib.cpu_count()


def describe_device(device: Any = None) -> str:
    """Return the name of `device`, by default the current one, such as "NVIDIA H100"."""
    device = device or select_devices(None, MIN_ACCELERATOR_WORK)[0]
    return f"CPU, {count_cores()} cores" if device.platform == "cpu" else device.device_kind


def describe_unused_gpu() -> str | None:
    """Return one line of advice if this machine has an NVIDIA GPU that JAX does not use."""
    is_requested = get_requested_platforms() or jax.default_device.value
    if is_requested or not NVIDIA_DEVICE_FILE.exists() or get_platform() != "cpu":
        return None
    return f"This machine has a GPU that JAX cannot use. To use it: {INSTALL_COMMANDS['gpu']}"


def get_requested_platforms() -> str | None:
    """Return the value of JAX_PLATFORMS."""
    return jax.config.values["jax_platforms"]


def _is_committed(leaf: Any) -> bool:
    return isinstance(leaf, jax.Array) and not is_traced(leaf) and leaf.committed
