"""How large a run is, read from its shapes before anything is computed."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp

from jaxorg.backend import get_profile
from jaxorg.engine.modeling.derived import compute_derived_values
from jaxorg.engine.modeling.schedules import resolve
from jaxorg.engine.simulation.setup import Setup, draw_example

MAX_BLOCK_STEPS = 1024
MAX_REPEATED_BATCH_SIZE = 2**16
"""A block holds a copy of its batch for each step, so a larger batch is a block of its own."""
BATCH_EFFICIENCY = 64
"""A matrix product processes about so many samples in the time of one elementwise pass."""


@dataclasses.dataclass(frozen=True)
class RunCost:
    """The shapes of one run.

    Attributes:
        model, state, sample, constants: Shapes of the model without schedules, its state, one
            step's input and the derived values.
        stimulus: The shapes of the stimulus without schedules.
        samples_per_step: The rows in a batch, or 1.
        stride: See `Model.get_stride`.
    """

    model: Any
    state: Any
    sample: Any
    constants: Any
    stimulus: Any
    samples_per_step: int
    stride: int

    @property
    def work(self) -> int:
        """Roughly the operations in a step."""
        per_sample = count_elements(self.state) + 64
        return per_sample * self.samples_per_step + count_elements(self.sample)

    @property
    def parallel_work(self) -> float:
        """The time of a step, as the number of elements in an elementwise pass that is as long."""
        work = estimate_batch_work(count_elements(self.state), self.samples_per_step)
        return work + count_elements((self.sample, self.constants))

    def get_group_work(self, group_size: int) -> int:
        """Return the work in one step of a group, or the equivalent of its kernel launches."""
        return max(self.work * group_size, get_profile().min_step_work)

    def choose_block_length(self, group_size: int) -> int:
        """Return the number of steps in a block, which is a multiple of the stride."""
        profile, sample_size = get_profile(), count_elements(self.sample)
        is_large_batch = self.samples_per_step > 1 and sample_size > MAX_REPEATED_BATCH_SIZE
        if is_large_batch or count_bytes(self.state) > profile.max_replay_bytes:
            return self.stride
        length = min(
            MAX_BLOCK_STEPS,
            profile.max_block_samples // max(sample_size * group_size, 1),
            profile.max_block_work // self.get_group_work(group_size),
        )
        return max(1, length // self.stride) * self.stride

    def estimate_bytes(self, record_bytes: int) -> int:
        """Return the bytes of a state, its finite copy, temporaries, constants and records."""
        return 4 * count_bytes(self.state) + 2 * count_bytes(self.constants) + record_bytes


def estimate_run_cost(setup: Setup) -> RunCost:
    """Return the shapes of a run of `setup`."""
    model, state, sample, constants, stimulus, stride_marker = _trace_run_shapes.eval_shape(setup)
    leaves = jax.tree.leaves(sample)
    is_batch = setup.stimulus is not None and leaves and leaves[0].ndim > len(setup.stimulus.shape)
    samples_per_step = len(leaves[0]) if is_batch else 1
    return RunCost(model, state, sample, constants, stimulus, samples_per_step, len(stride_marker))


def estimate_batch_work(state_size: int, row_count: int) -> float:
    """Return `RunCost.parallel_work` for a state of so many elements and a batch of rows."""
    return state_size * (1 + row_count / BATCH_EFFICIENCY)


def compute_record_capacity(record_size: int) -> int:
    """Return how many records of `record_size` elements one segment of a long run can hold."""
    return max(1, min(2**14, 2**20 // max(record_size, 1)))


def count_elements(shapes: Any) -> int:
    """Return the number of elements in all leaves of `shapes`."""
    return sum(leaf.size for leaf in jax.tree.leaves(shapes))


def count_bytes(shapes: Any) -> int:
    """Return the bytes of all leaves of `shapes`."""
    return sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(shapes))


@jax.jit
def _trace_run_shapes(setup: Setup) -> tuple[Any, ...]:
    model, state, x = draw_example(setup)
    constants, stimulus = compute_derived_values(model), resolve(setup.stimulus, 0.0, 0)
    return model, state, x, constants, stimulus, jnp.zeros(model.get_stride(state, x))
