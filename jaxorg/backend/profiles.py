"""The sizes and algorithms that suit each kind of device."""

import contextlib
import dataclasses
import os
from typing import Literal

import jax

from jaxorg.backend.contexts import make_context
from jaxorg.errors import InputError


@dataclasses.dataclass(frozen=True)
class Profile:
    """Every choice that depends on the platform. None of them changes a result beyond rounding.

    Sizes count array elements unless their names say bytes. Work is counted as by `RunCost.work`.

    Attributes:
        name: "cpu" or "accelerator".
        matmul_precision: What JAX is asked for, so that products have full float32 precision.
        max_block_samples: Elements of the samples that are drawn together, over a whole group.
        max_block_work: Work in one block of steps, which cannot be interrupted.
        max_unsegmented_work: Work of a group above which the host drives it in segments.
        min_step_work: Work that takes as long as the kernel launches of one step.
        max_replay_bytes: The largest state of which a copy is kept to locate a divergence.
        max_group_bytes: The states of the runs that are vectorised together.
        min_group_limit: A group may always hold so many runs, if their states fit.
        unroll_steps: Steps in one iteration of a launch-bound loop.
        fuses_small_loops: Whether a small loop is compiled into one function.
        has_fast_while_loops: Whether a loop is as fast if its count is an argument. An accelerator
            waits for the host to read the condition.
        materializes_operands: Whether `materialize` prevents fusion.
        max_chunk_size: Elements of a temporary array in a sum or map over chunks of rows.
        max_pair_count: (row, unit) pairs in one chunk of a sum over all pairs.
        max_sum_rows: Rows that one matrix product may add up before it loses precision.
        max_score_count: Scores held at once in a search for winners.
        search_rows: Rows in one chunk of that search, for narrow and for wide rows.
        recheck_rows: Undecided rows whose direct differences are computed together.
        max_transfer_size: Elements of the rows that one call scores.
        has_own_memory: Whether a table is uploaded once, instead of being read in place.
        has_fast_variadic_reduce: Whether a reduction with several results is vectorised.
        segment_sum: "float64" accumulates sequentially, "sorted" in a tree.
    """

    name: str
    matmul_precision: str | None
    max_block_samples: int
    max_block_work: int
    max_unsegmented_work: int
    min_step_work: int
    max_replay_bytes: int
    max_group_bytes: int
    min_group_limit: int
    unroll_steps: int
    fuses_small_loops: bool
    has_fast_while_loops: bool
    materializes_operands: bool
    max_chunk_size: int
    max_pair_count: int
    max_sum_rows: int
    max_score_count: int
    search_rows: tuple[int, int]
    recheck_rows: int
    max_transfer_size: int
    has_own_memory: bool
    has_fast_variadic_reduce: bool
    segment_sum: Literal["float64", "sorted"]


CPU_PROFILE = Profile(
    name="cpu",
    # A CPU never rounds the factors, and under jax 0.12 "highest" slows some products tenfold.
    matmul_precision=None,
    max_block_samples=2**19,
    max_block_work=2**28,
    max_unsegmented_work=2**31,
    min_step_work=64,
    max_replay_bytes=2**27,
    max_group_bytes=2**17,
    min_group_limit=64,
    unroll_steps=1,
    fuses_small_loops=True,
    has_fast_while_loops=True,
    materializes_operands=True,
    max_chunk_size=2**22,
    max_pair_count=2**18,
    max_sum_rows=2**10,
    max_score_count=2**24,
    search_rows=(256, 512),
    recheck_rows=8,
    max_transfer_size=2**21,
    has_own_memory=False,
    has_fast_variadic_reduce=False,
    segment_sum="float64",
)
ACCELERATOR_PROFILE = Profile(
    name="accelerator",
    matmul_precision="highest",
    max_block_samples=2**27,
    max_block_work=2**35,
    max_unsegmented_work=2**39,
    min_step_work=2**22,
    max_replay_bytes=2**31,
    max_group_bytes=2**28,
    min_group_limit=2**20,
    unroll_steps=8,
    fuses_small_loops=False,
    has_fast_while_loops=False,
    materializes_operands=False,
    max_chunk_size=2**26,
    max_pair_count=2**26,
    max_sum_rows=2**13,
    max_score_count=2**28,
    search_rows=(2**22, 2**22),
    recheck_rows=1024,
    max_transfer_size=2**26,
    has_own_memory=True,
    has_fast_variadic_reduce=True,
    segment_sum="sorted",
)
PROFILES = {profile.name: profile for profile in (CPU_PROFILE, ACCELERATOR_PROFILE)}

_selected_profile = make_context(os.environ.get("JAXORG_PROFILE") or None)


def get_platform() -> str:
    """Return the platform of the device that JAX computes on now: "cpu", "gpu" or "tpu"."""
    device = jax.default_device.value
    return jax.default_backend() if device is None else getattr(device, "platform", device)


def get_profile() -> Profile:
    """Return the profile set by `use_profile` or JAXORG_PROFILE, or else the platform's."""
    profile = _selected_profile.value or ("cpu" if get_platform() == "cpu" else "accelerator")
    if isinstance(profile, Profile):
        return profile
    if profile not in PROFILES:
        raise InputError(f"The profile is {profile!r}; it must be 'cpu' or 'accelerator'.")
    return PROFILES[profile]


def use_profile(profile: str | Profile) -> contextlib.AbstractContextManager[None]:
    """Compile with this profile on any device, to test it or to export code for another platform.

    Args:
        profile: "cpu", "accelerator" or a `Profile`.

    Returns:
        A context manager.
    """
    return _selected_profile(profile)
