"""Inputs composed of a few independent causes, which a good code recovers."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from jaxorg.engine import Param, Stimulus, count, hard, param
from jaxorg.parts import draw_uniform_noise
from jaxorg.validation import validate_integer

MAX_BITS = 16


def list_binary_words(bits: int) -> Float[np.ndarray, "words bits"]:
    """Return every binary word in ascending order, with the least significant bit first.

    Args:
        bits: The word length, from 1 to 16.

    Returns:
        Floats of shape (2**bits, bits).

    Raises:
        InputError: If `bits` is out of range.
    """
    validate_integer("The number of bits in a message", bits, high=MAX_BITS)
    return (np.arange(2**bits)[:, None] >> np.arange(bits) & 1).astype(np.float32)


class CrossedBars(Stimulus):
    """Földiák's flattened images of independent horizontal and vertical bars.

    Args:
        side: The side of the square image, in pixels.
        probability: The probability that each row or column is set to 1.
    """

    side: int = count(8)
    probability: Param = param(1 / 8, low=0, high=1)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one sample."""
        return (self.side**2,)

    @property
    def bars(self) -> Float[np.ndarray, "bars pixels"]:
        """Each bar alone, rows first."""
        lines = np.eye(self.side)
        return np.concatenate([np.repeat(lines, self.side, 1), np.tile(lines, self.side)])

    def sample(self, key: PRNGKeyArray) -> Float[Array, " pixels"]:
        """Return one flattened binary image."""
        rows, columns = draw_uniform_noise(key, (2, self.side)) < hard(
            self.probability, "the bars presented"
        )
        return (rows[:, None] | columns).ravel().astype(float)


class SparseMixture(Stimulus):
    """Sums of randomly selected atoms, each with a Laplace-distributed amplitude.

    Args:
        atoms: Shape (atoms, features).
        probability: The probability that each atom is present.
    """

    atoms: Param = param(ndim=2, scheduled=False)
    probability: Param = param(0.1, low=0, high=1)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one sample."""
        return self.atoms.shape[1:]

    def sample(self, key: PRNGKeyArray) -> Float[Array, " features"]:
        """Return one mixture of atoms."""
        presence_noise, amplitude_noise, sign_noise = draw_uniform_noise(key, (3, len(self.atoms)))
        is_present = presence_noise < hard(self.probability, "the atoms present")
        return (
            is_present * jnp.where(sign_noise < 0.5, 1, -1) * jnp.log1p(-amplitude_noise)
        ) @ self.atoms
