"""Oriented bars and binocular input, for rearing experiments."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from jaxorg.engine import Param, Stimulus, param, part, static


def make_ring_of_bars(bars: int, sharpness: float = 4.0) -> Float[np.ndarray, "bars inputs"]:
    """Return patterns ∝ exp(sharpness · cos Δφ), one centred on each input of a ring.

    Args:
        bars: The number of patterns, and of inputs.
        sharpness: The concentration of each pattern.

    Returns:
        Rows of unit length, of shape (bars, bars).
    """
    angles = 2 * np.pi * np.arange(bars) / bars
    patterns = np.exp(sharpness * np.cos(angles[:, None] - angles))
    return patterns / np.linalg.norm(patterns, axis=1, keepdims=True)


class Binocular(Stimulus):
    """The left eye's view of a scene, followed by the right eye's.

    Vectors are concatenated. Images and clips are stacked on a new first axis.

    Args:
        scene: The stimulus that each eye samples.
        noise: The standard deviation of each input's independent normal noise.
        left: The left eye's gain. At 0 the eye is closed and sends only noise.
        right: The right eye's gain.
        squint: Whether the eyes see independent samples.
        imbalance: In each sample the eyes' gains are multiplied by 1 + u and 1 − u, where u is
            uniform within ± this value.
    """

    scene: Stimulus = part()
    noise: Param = param(0.1, low=0)
    left: Param = param(1.0, low=0)
    right: Param = param(1.0, low=0)
    squint: bool = static(False)
    imbalance: Param = param(0.0, low=0, high=1)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one sample."""
        shape = self.scene.shape
        return (2 * shape[0],) if len(shape) == 1 else (2, *shape)

    def sample(self, key: PRNGKeyArray) -> Float[Array, "..."]:
        """Return the left eye's inputs followed by the right eye's."""
        left_key, right_key, noise_key = jax.random.split(key, 3)
        views = (
            self.scene.sample(left_key),
            self.scene.sample(right_key if self.squint else left_key),
        )
        u = self.imbalance * jax.random.uniform(jax.random.fold_in(key, 3), minval=-1)
        inputs = jnp.stack([self.left * (1 + u) * views[0], self.right * (1 - u) * views[1]])
        return inputs.reshape(self.shape) + self.noise * jax.random.normal(noise_key, self.shape)
