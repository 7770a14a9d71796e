"""A random permutation that is evaluated at one index without being built."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int, PRNGKeyArray

from jaxorg.parts.noise import convert_bits_to_uniform, hash_bits


def permute_index(
    index: Int[Array, ""], size: int | Int[Array, ""], key: PRNGKeyArray, epoch: Int[Array, ""]
) -> Int[Array, ""]:
    """Return the image of `index` under the permutation of `size` items for `key` and `epoch`.

    This is the swap-or-not shuffle. Each round pairs every index with its mirror image about a
    random pivot, and swaps each pair with probability ½, so it is a permutation for any size.
    """
    seed = hash_bits(jax.random.bits(key, (), jnp.uint32) ^ hash_bits(epoch.astype(jnp.uint32)))

    def swap_or_not(round_index: Array, index: Array) -> Array:
        noise = hash_bits(seed + round_index.astype(jnp.uint32) * np.uint32(0x9E3779B9))
        # A product replaces a remainder, which CPUs do not vectorise.
        pivot = jnp.minimum((convert_bits_to_uniform(noise) * size).astype(jnp.int32), size - 1)
        partner = jnp.where(pivot >= index, pivot - index, pivot - index + size)
        random_bits = hash_bits(noise ^ hash_bits(jnp.maximum(index, partner).astype(jnp.uint32)))
        return jnp.where(random_bits >> 31 == 1, partner, index)

    # A round fixes an index with probability ½; for all rounds that must be below 1 / size.
    bit_count = size.bit_length() if isinstance(size, int) else 32 - jax.lax.clz(size)
    return jax.lax.fori_loop(0, bit_count + 8, swap_or_not, index.astype(jnp.int32))
