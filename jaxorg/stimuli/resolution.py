"""Whether the floating-point type can hold weights on the scale of the data."""

from typing import Any

import jax
import numpy as np

from jaxorg.errors import InputError

MIN_LEVELS = 32
"""The fewest representable values that the range of the widest feature must span."""


def find_resolution_fault(low: Any, high: Any) -> str | None:
    """Return why weights between `low` and `high`, feature by feature, would be wrong, or None."""
    precision = np.finfo(jax.dtypes.canonicalize_dtype(float))
    low, high = (np.nan_to_num(np.ravel(bound).astype(float)) for bound in (low, high))
    extent, magnitudes = np.max(high - low), np.maximum(abs(low), abs(high))
    if extent == 0:
        return None
    # Differences of a thousandth of the extent must have squares, and so must the extent.
    if not 1e3 * float(precision.tiny) ** 0.5 < extent < 1e-3 * float(precision.max) ** 0.5:
        return f"the data span {extent:.3g}, and {precision.dtype} cannot hold their squares"
    magnitude = np.max(magnitudes * (high > low))
    if magnitude * float(precision.eps) * MIN_LEVELS > extent:
        return f"the data span {extent:.3g} near {magnitude:.3g}, which is too fine a range"
    return None


def validate_resolution(low: Any, high: Any) -> None:
    """Raise `InputError` if weights between `low` and `high` cannot be represented."""
    if fault := find_resolution_fault(low, high):
        raise InputError(
            f"{jax.dtypes.canonicalize_dtype(float)} cannot hold the state: {fault}. Standardise "
            "the data, use jo.SOM, which does so itself, or enable JAX's x64 mode."
        )
