"""Every decision that depends on the platform. No other package asks JAX for the backend."""

from jaxorg.backend.chunks import (
    map_in_chunks,
    scan_in_chunks,
    slice_rows,
    split_into_chunks,
    sum_in_chunks,
)
from jaxorg.backend.compilation import (
    call_if,
    is_eager,
    is_traced,
    jit_for_platform,
    materialize,
    scan_steps,
    use_full_precision,
)
from jaxorg.backend.contexts import make_context
from jaxorg.backend.devices import (
    DeviceLike,
    count_cores,
    describe_device,
    describe_unused_gpu,
    find_devices,
    list_workers,
    release_arrays,
    select_devices,
    use_device,
)
from jaxorg.backend.fusion import iterate_equations
from jaxorg.backend.hosts import gather_bytes
from jaxorg.backend.linalg import compute_eigenpairs
from jaxorg.backend.memory import check_memory, count_concurrent_calls, is_out_of_memory
from jaxorg.backend.profiles import Profile, get_profile, use_profile
from jaxorg.backend.reductions import (
    argmin,
    find_two_lowest,
    find_unique_minimum,
    max_over_population,
    sum_last_axis,
)
from jaxorg.backend.segments import gather_rows, sum_segments
from jaxorg.backend.thread_pool import (
    choose_group_size,
    map_batches,
    map_jobs,
    split_into_batches,
    vectorize,
)

__all__ = [
    "DeviceLike",
    "Profile",
    "argmin",
    "call_if",
    "check_memory",
    "choose_group_size",
    "compute_eigenpairs",
    "count_concurrent_calls",
    "count_cores",
    "describe_device",
    "describe_unused_gpu",
    "find_devices",
    "find_two_lowest",
    "find_unique_minimum",
    "gather_bytes",
    "gather_rows",
    "get_profile",
    "is_eager",
    "is_out_of_memory",
    "is_traced",
    "iterate_equations",
    "jit_for_platform",
    "list_workers",
    "make_context",
    "map_batches",
    "map_in_chunks",
    "map_jobs",
    "materialize",
    "max_over_population",
    "release_arrays",
    "scan_in_chunks",
    "scan_steps",
    "select_devices",
    "slice_rows",
    "split_into_batches",
    "split_into_chunks",
    "sum_in_chunks",
    "sum_last_axis",
    "sum_segments",
    "use_device",
    "use_full_precision",
    "use_profile",
    "vectorize",
]
