"""How redundant a code is, and how well it recovers its sources."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float


def compute_word_entropy(words: Any, probabilities: Any = None) -> float:
    """Return the joint entropy of whole rows. The estimate is biased low if rows are few.

    Args:
        words: Discrete code words of shape (rows, columns).
        probabilities: Relative probabilities of shape (rows,); by default equal.

    Returns:
        The entropy, in bits.
    """
    _, word_indices = np.unique(np.reshape(words, (len(words), -1)), axis=0, return_inverse=True)
    frequencies = np.bincount(word_indices.ravel(), probabilities)
    frequencies = frequencies[frequencies > 0] / frequencies.sum()
    return float(-frequencies @ np.log2(frequencies))


def compute_summed_entropy(words: Any, probabilities: Any = None) -> float:
    """Return the sum of the columns' marginal entropies.

    Args:
        words: Discrete code words of shape (rows, columns).
        probabilities: Relative probabilities of shape (rows,); by default equal.

    Returns:
        The sum, in bits.
    """
    return sum(compute_word_entropy(column, probabilities) for column in np.asarray(words).T)


def compute_total_correlation(words: Any, probabilities: Any = None) -> float:
    """Return `compute_summed_entropy` minus `compute_word_entropy`.

    Args:
        words: Discrete code words of shape (rows, columns).
        probabilities: Relative probabilities of shape (rows,); by default equal.

    Returns:
        The total correlation, in bits; 0 only if the columns are independent.
    """
    return compute_summed_entropy(words, probabilities) - compute_word_entropy(words, probabilities)


def compute_amari_error(product: Float[ArrayLike, "sources sources"]) -> Float[Array, ""]:
    """Return the Amari error of a source separation.

    Args:
        product: The unmixing matrix times the mixing matrix, of shape (sources, sources).

    Returns:
        A scalar from 0, if `product` only permutes and rescales the sources, to 1.
    """
    magnitudes = jnp.abs(product)
    crosstalk = [jnp.mean(magnitudes.sum(axis) / magnitudes.max(axis) - 1) for axis in (0, 1)]
    return (crosstalk[0] + crosstalk[1]) / (2 * (len(magnitudes) - 1))
