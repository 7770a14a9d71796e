"""Random numbers for models that draw a whole field of them at every step."""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray, UInt32


def draw_uniform_noise(key: PRNGKeyArray, shape: tuple[int, ...]) -> Array:
    """Draw 24-bit uniform noise; on a CPU, many times faster than `jax.random.uniform`.

    The key is already a well-mixed function of the seed and the step, so an inexpensive hash of
    the key and each position suffices.

    Args:
        key: A JAX random key.
        shape: The shape of the result.

    Returns:
        Floats in [0, 1).
    """
    first, *_, second = jax.random.key_data(key)
    position = jnp.arange(math.prod(shape), dtype=jnp.uint32).reshape(shape)
    return convert_bits_to_uniform(hash_bits(hash_bits(position + first) ^ second)).astype(float)


def convert_bits_to_uniform(bits: UInt32[Array, "*shape"]) -> Array:
    """Return the top 24 bits as a float32 in [0, 1)."""
    return (bits >> 8).astype(jnp.int32).astype(jnp.float32) / 2**24


def hash_bits(bits: UInt32[Array, "*shape"]) -> UInt32[Array, "*shape"]:
    """Apply MurmurHash3's finaliser, in which every input bit affects every output bit."""
    bits = (bits ^ (bits >> 16)) * np.uint32(0x85EBCA6B)
    bits = (bits ^ (bits >> 13)) * np.uint32(0xC2B2AE35)
    return bits ^ (bits >> 16)
