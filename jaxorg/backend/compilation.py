"""Compiler options, matrix precision and loop forms for the current platform."""

import contextlib
import functools
import weakref
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import jax
import jax.ad_checkpoint
import jax.core
import jax.numpy as jnp
import numpy as np

from jaxorg.backend.fusion import call_as_one_kernel, drop_unused_inputs, iterate_equations
from jaxorg.backend.profiles import get_platform, get_profile

T = TypeVar("T")

COMPILER_OPTIONS: dict[str, dict[str, Any]] = {
    # XLA stops at 256 bits by default. A processor without wider vectors is not affected.
    "cpu": {"xla_cpu_prefer_vector_width": 512},
    "gpu": {
        # Autotuning selects kernels by timing them, so two processes could round differently.
        "xla_gpu_autotune_level": 0,
        "xla_gpu_enable_triton_gemm": False,
        "xla_gpu_graph_min_graph_size": 1,
    },
}
MAX_UNROLLED_EQUATIONS = 400
"""A longer loop body hides the cost of an iteration, and would be slow to compile unrolled."""


def is_traced(*trees: Any) -> bool:
    """Whether any leaf of `trees` belongs to a JAX transformation, so that it has no value."""
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(trees))


def is_eager() -> bool:
    """Whether the caller is outside `jit`, inside which even a constant is traced."""
    # Outside `jit` this primitive returns its argument, without the cost of a dispatch.
    return not is_traced(jax.ad_checkpoint.checkpoint_name(np.False_, "probe"))


@contextlib.contextmanager
def use_full_precision() -> Iterator[None]:
    """Compute matrix products in full float32; by default accelerators round their factors.

    It is a context manager and, called, a decorator.
    """
    precision = get_profile().matmul_precision if get_platform() == "cpu" else "highest"
    with jax.default_matmul_precision(precision):
        yield


class PlatformJit:
    """A function compiled at full precision, with the current platform's compiler options."""

    def __init__(self, function: Callable[..., Any], static_argnames: tuple[str, ...]) -> None:
        self.function, self.static_argnames = function, static_argnames
        self._variants: dict[str | None, Any] = {}
        self._memory_usage: Any = weakref.WeakKeyDictionary()

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        # JAX accepts compiler options only on the outermost call.
        is_outermost = not is_traced(arguments, keywords) and is_eager()
        return self.get_variant(is_outermost)(*arguments, **keywords)

    def analyse_memory(self, *arguments: Any) -> Any:
        """Compile without running, and return the executable's `memory_analysis()`."""
        traced = self.get_variant(True).trace(*arguments)
        if traced.jaxpr not in self._memory_usage:  # the analysis takes tens of milliseconds
            self._memory_usage[traced.jaxpr] = traced.lower().compile().memory_analysis()
        return self._memory_usage[traced.jaxpr]

    def get_variant(self, is_outermost: bool) -> Any:
        """Return the `jax.jit` of the function, with the compiler options if `is_outermost`."""
        platform = get_platform() if is_outermost else None
        if platform not in self._variants:
            self._variants[platform] = jax.jit(
                use_full_precision()(self.function),
                static_argnames=self.static_argnames,
                compiler_options=COMPILER_OPTIONS.get(platform or ""),
            )
        return self._variants[platform]


def jit_for_platform(*static_argnames: str) -> Callable[[Callable[..., Any]], PlatformJit]:
    """Return a decorator that compiles a function as a `PlatformJit`."""
    return functools.partial(PlatformJit, static_argnames=static_argnames)


def materialize(operands: T) -> T:
    """Store `operands` before they are read, on platforms where fusing them is slower."""
    if get_profile().materializes_operands:
        return jax.lax.optimization_barrier(operands)
    return operands


def call_if(condition: Any, function: Callable[[T], T], operand: T) -> T:
    """Return `function(operand)` if `condition` holds, and otherwise `operand`.

    Reverse mode recomputes the call, because in a loop it would store the constants of a branch
    once for each iteration.
    """

    def branch(condition: Any, operand: T) -> T:
        return jax.lax.cond(condition, function, lambda same: same, operand)

    return jax.checkpoint(branch, prevent_cse=False)(condition, operand)


def scan_steps(
    step: Callable[[T, Any], T], carry: T, inputs: Any, is_differentiable: bool, count: Any = None
) -> T:
    """Apply `step(carry, input)` along the first axis of `inputs`, and return the last carry.

    With a `count`, which may be traced, only so many of the inputs are used.
    """
    if count is not None:
        return _scan_first_steps(step, carry, inputs, is_differentiable, count)
    profile = get_profile()
    first_input = jax.tree.map(lambda leaf: leaf[0], inputs)
    if len(jax.tree.leaves(inputs)[0]) == 1:
        return step(carry, first_input)  # a loop would copy its input, which may be a data set

    def run_loop(carry: T, inputs: Any) -> T:
        return jax.lax.scan(lambda carry, x: (step(carry, x), None), carry, inputs)[0]

    if is_differentiable:
        return run_loop(carry, inputs)
    if profile.fuses_small_loops and get_platform() == "cpu":
        return call_as_one_kernel(run_loop, carry, inputs)
    if profile.unroll_steps == 1:
        return run_loop(carry, inputs)
    traced_step = jax.jit(step, inline=True)
    is_short = count_equations(traced_step.trace(carry, first_input).jaxpr) < MAX_UNROLLED_EQUATIONS

    def run_step(carry: T, x: Any) -> tuple[T, None]:
        # Fused across steps, the rounding would depend on a step's position in the block.
        return jax.lax.optimization_barrier(traced_step(carry, x)), None

    return jax.lax.scan(run_step, carry, inputs, unroll=profile.unroll_steps if is_short else 1)[0]


def _scan_first_steps(
    step: Callable[[T, Any], T], carry: T, inputs: Any, is_differentiable: bool, count: Any
) -> T:
    def run_step_if_due(carry: T, item: tuple[Any, Any]) -> tuple[T, None]:
        return call_if(item[0] < count, lambda carry: step(carry, item[1]), carry), None

    def run_loop(step: Callable[[T, Any], T], carry: T, inputs: Any, count: Any) -> T:
        def run_step(index: Any, carry: T) -> T:
            get_row = functools.partial(
                jax.lax.dynamic_index_in_dim,
                index=index,
                keepdims=False,
                allow_negative_indices=False,
            )
            return step(carry, jax.tree.map(get_row, inputs))

        return jax.lax.fori_loop(jnp.zeros_like(count), count, run_step, carry)

    if is_differentiable:
        indices = jnp.arange(len(jax.tree.leaves(inputs)[0]))
        return jax.lax.scan(run_step_if_due, carry, (indices, inputs))[0]
    if get_profile().fuses_small_loops and get_platform() == "cpu":
        step, inputs = drop_unused_inputs(step, carry, inputs)
        return call_as_one_kernel(functools.partial(run_loop, step), carry, inputs, count)
    return run_loop(step, carry, inputs, count)


def count_equations(jaxpr: Any) -> int:
    """Return the number of operations in `jaxpr`, those of nested programs included."""
    return sum(1 for _ in iterate_equations(jaxpr))
