"""Objects encoded by their attributes, and words by their contexts (Ritter & Kohonen 1989)."""

import numpy as np
from jaxtyping import Float

ANIMALS = {
    # small, medium, big | two legs, four legs, hair, hooves, mane, feathers | hunts, runs, flies,
    # swims
    "dove": "100 100001 0010",
    "hen": "100 100001 0000",
    "duck": "100 100001 0001",
    "goose": "100 100001 0011",
    "owl": "100 100001 1010",
    "hawk": "100 100001 1010",
    "eagle": "010 100001 1010",
    "fox": "010 011000 1000",
    "dog": "010 011000 0100",
    "wolf": "010 011010 1100",
    "cat": "100 011000 1000",
    "tiger": "001 011000 1100",
    "lion": "001 011010 1100",
    "horse": "001 011110 0100",
    "zebra": "001 011110 0100",
    "cow": "001 011100 0000",
}


def animals(name_weight: float = 0.2) -> tuple[list[str], Float[np.ndarray, "16 29"]]:
    """Return 16 animals, each encoded by 13 attributes and a one-hot identifier.

    Args:
        name_weight: The value of the identifier, which distinguishes animals with equal attributes.

    Returns:
        The names, and rows of unit length, of shape (16, 29).
    """
    attributes = [[int(bit) for bit in bits.replace(" ", "")] for bits in ANIMALS.values()]
    rows = np.hstack([attributes, name_weight * np.eye(len(ANIMALS))])
    return list(ANIMALS), rows / np.linalg.norm(rows, axis=1, keepdims=True)


def make_word_contexts(text: list[str]) -> tuple[list[str], Float[np.ndarray, "words contexts"]]:
    """Encode each word by the counts of its predecessors and successors.

    A row does not encode the word itself. The table grows as the square of the vocabulary.

    Args:
        text: A sequence of words.

    Returns:
        The sorted vocabulary, and rows of unit length, of shape (words, 2·words).
    """
    words, indices = np.unique(text, return_inverse=True)
    pair_counts = np.zeros((len(words), len(words)))
    np.add.at(pair_counts, (indices[:-1], indices[1:]), 1)
    rows = np.hstack([pair_counts.T, pair_counts])
    return words.tolist(), rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1)
