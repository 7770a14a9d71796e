"""Checks of a traced program, for properties that only an accelerator would reveal."""

import jax
import jax.numpy as jnp

from jaxorg.backend import iterate_equations, use_profile


def list_portability_faults(function, *arguments):
    """Return the operations that would be imprecise or irreproducible on an accelerator."""
    with use_profile("accelerator"), jax.enable_x64(False):
        jaxpr = jax.make_jaxpr(lambda *inputs: function(*inputs))(*arguments)
    faults = []
    for equation in iterate_equations(jaxpr):
        name, parameters = equation.primitive.name, equation.params
        is_product = name in ("dot_general", "conv_general_dilated")
        is_scatter_add = name in ("scatter-add", "scatter-sub", "scatter_add", "scatter_sub")
        if (is_product or is_scatter_add) and jnp.issubdtype(
            equation.outvars[0].aval.dtype, jnp.inexact
        ):
            is_precise = is_product and "HIGHEST" in str(parameters["precision"])
            if not (is_precise or parameters.get("unique_indices")):
                frames = (
                    equation.source_info.traceback.frames if equation.source_info.traceback else []
                )
                sources = [
                    f"{f.file_name}:{f.line_num}" for f in frames if "/jax/" not in f.file_name
                ]
                faults.append(f"{name} at {sources[:1]}")
    return faults


def export_for_accelerators(function, *arguments):
    """Return the StableHLO text of `function` for CUDA and TPU, under their profile."""
    leaves, structure = jax.tree.flatten(arguments)
    flat = jax.jit(lambda *leaves: jax.tree.leaves(function(*structure.unflatten(leaves))))
    with use_profile("accelerator"), jax.enable_x64(False):
        return jax.export.export(flat, platforms=["cuda", "tpu"])(*leaves).mlir_module()
