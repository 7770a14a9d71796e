"""Compile a small loop into one machine function.

On a CPU, XLA launches each operation of a loop's body separately, at some 30 ns a launch, which
is most of a small model's step. It can emit the whole loop as one function instead. Later versions
do so by themselves; jaxlib 0.10, the last for Python 3.11, does only if the call is marked.
"""

import itertools
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import jax
import jax.core
import jax.numpy as jnp
from jax.extend.core import jaxprs_in_params

T = TypeVar("T")

NEEDS_MARKED_CALLS = jax.__version__.startswith("0.10.")
MAX_ARRAY_SIZE = 2**14
"""Beyond this size, separate launches are faster: they are threaded and better vectorised."""

# What that code generator is known to emit. Any other operation leaves the loop as it is.
_SUPPORTED_PRIMITIVES = frozenset(
    """abs add add_any and bitcast_convert_type broadcast_in_dim concatenate convert_element_type
    custom_jvp_call div
    dynamic_slice dynamic_update_slice eq exp floor ge gt integer_pow iota jit le log log1p
    logistic lt max min mul ne neg not or reduce_max reduce_min reduce_sum rem reshape round rsqrt
    scan select_n sign slice sqrt square squeeze stop_gradient sub tanh while""".split()  # noqa: SIM905
)


def call_as_one_kernel(loop: Callable[..., T], *arguments: Any) -> T:
    """`loop(*arguments)`, fused if it is small and supported. Not for use under differentiation."""
    if not NEEDS_MARKED_CALLS:
        return loop(*arguments)
    from jax.experimental.xla_metadata import set_xla_metadata
    from jax.interpreters import partial_eval

    traced, shapes = jax.make_jaxpr(loop, return_shape=True)(*arguments)
    jaxpr, used = partial_eval.dce_jaxpr(traced.jaxpr, [True] * len(traced.out_avals))
    operands = [x for x, needed in zip(jax.tree.leaves(arguments), used, strict=True) if needed]
    is_small = all(0 < leaf.size <= MAX_ARRAY_SIZE for leaf in jax.tree.leaves(shapes))

    @jax.jit
    def call_marked(constants: list[Any], operands: list[Any]) -> Any:
        # XLA aborts the process if it simplifies away every use of an argument of a marked call,
        # so each argument also feeds a result that is never read.
        checksum = sum(jnp.ravel(x)[0].real.astype(jnp.float32) for x in constants + operands)
        return jax.core.eval_jaxpr(jaxpr, constants, *operands), checksum

    inputs = [*traced.consts, *operands]
    is_numeric = all(x.size and not jnp.issubdtype(x.dtype, jax.dtypes.prng_key) for x in inputs)
    if is_small and is_numeric and inputs and all(map(_is_supported, iterate_equations(jaxpr))):
        metadata = {"xla_cpu_small_call": "true", "inlineable": "false"}
        outputs = set_xla_metadata(call_marked(list(traced.consts), operands), **metadata)
        results, _ = jax.lax.optimization_barrier(outputs)
    else:
        results = jax.core.eval_jaxpr(jaxpr, traced.consts, *operands)
    return jax.tree.structure(shapes).unflatten(results)


def drop_unused_inputs(
    step: Callable[[T, Any], T], carry: T, inputs: Any
) -> tuple[Callable[[T, Any], T], Any]:
    """Return `step` as a function of those stacked `inputs` that it reads, and those inputs.

    JAX does this for a scan, but not for a while loop, whose unused keys would prevent fusion.
    """
    if not NEEDS_MARKED_CALLS:
        return step, inputs
    from jax.interpreters import partial_eval

    row = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct(leaf.shape[1:], leaf.dtype), inputs)
    traced, structure = jax.make_jaxpr(step)(carry, row), jax.tree.structure(carry)
    leaves, is_carry = jax.tree.leaves(inputs), [True] * structure.num_leaves
    jaxpr, used = partial_eval.dce_jaxpr(traced.jaxpr, is_carry, is_carry + [False] * len(leaves))

    def run_step(carry: T, row: list[Any]) -> T:
        outputs = jax.core.eval_jaxpr(jaxpr, traced.consts, *jax.tree.leaves(carry), *row)
        return structure.unflatten(outputs)

    return run_step, list(itertools.compress(leaves, used[structure.num_leaves :]))


def iterate_equations(jaxpr: Any) -> Iterator[Any]:
    """Yield every equation of `jaxpr`, those of nested programs included."""
    for equation in jaxpr.eqns:
        yield equation
        for nested in jaxprs_in_params(equation.params):
            yield from iterate_equations(nested)


def _is_supported(equation: Any) -> bool:
    name = equation.primitive.name
    is_vector_product = name == "dot_general" and equation.outvars[0].aval.ndim == 0
    return name in _SUPPORTED_PRIMITIVES or is_vector_product
