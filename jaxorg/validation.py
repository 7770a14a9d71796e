"""Checks of arguments that several packages take."""

import numbers
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import PRNGKeyArray

from jaxorg.errors import InputError

GENERATOR = "threefry2x32"
MAX_SEED = 2**32 - 1


def validate_integer(name: str, value: Any, low: int = 1, high: int = 2**31 - 1) -> int:
    """Return `value` as an int, or raise an `InputError` that names the argument `name`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise InputError(f"{name} is {value!r}; it must be a whole number (an int).")
    if not low <= int(value) <= high:
        raise InputError(f"{name} is {value}; it must lie between {low} and {high:,}.")
    return int(value)


def make_seed_range(seed: int, count: int) -> range:
    """Return `count` seeds for a sweep, disjoint from those of a nearby `seed`."""
    first = validate_integer("seed", seed, 0, MAX_SEED) * count % (MAX_SEED - count)
    return range(first, first + count)


def make_key(key: Any) -> PRNGKeyArray:
    """Return a Threefry key for a typed key, a raw uint32 key or an integer seed.

    JAX's other generators draw different numbers under `vmap`, so a sweep would not equal its runs.
    """
    dtype = getattr(key, "dtype", None)
    if dtype is not None and jnp.issubdtype(dtype, jax.dtypes.prng_key) and key.shape == ():
        if str(jax.random.key_impl(key)) == GENERATOR:
            return key
        return make_key(jax.random.key_data(key))
    if dtype == np.uint32 and key.shape in ((2,), (4,)):
        return jax.random.wrap_key_data(key[:2], impl=GENERATOR)
    if isinstance(key, numbers.Integral):
        return jax.random.key(validate_integer("The seed", key, 0, MAX_SEED), impl=GENERATOR)
    if dtype is not None and jnp.issubdtype(dtype, jnp.integer) and key.shape == ():
        return jax.random.key(key, impl=GENERATOR)
    raise InputError("key must be one key, such as jax.random.key(0), or an integer seed.")
