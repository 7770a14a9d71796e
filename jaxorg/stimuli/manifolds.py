"""Stimuli that lie near a curved surface or on a strange attractor."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from jaxorg.engine import Param, Stimulus, param


class Saddle(Stimulus):
    """Points near the surface z = xy over −1 < x, y < 1.

    Args:
        noise: The standard deviation of the normal noise in z.
    """

    noise: Param = param(0.02, low=0)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one sample."""
        return (3,)

    def sample(self, key: PRNGKeyArray) -> Float[Array, "3"]:
        """Return one point (x, y, z)."""
        position_key, noise_key = jax.random.split(key)
        x, y = jax.random.uniform(position_key, (2,), minval=-1, maxval=1)
        return jnp.stack([x, y, x * y + self.noise * jax.random.normal(noise_key)])


def simulate_mackey_glass(
    length: int, delay: int = 17, start: float = 1.2
) -> Float[np.ndarray, " length"]:
    """Integrate dx/dt = 0.2 x(t−τ) / (1 + x(t−τ)¹⁰) − 0.1 x.

    It is chaotic from a delay τ of 17 (Mackey & Glass 1977). Euler steps are 0.1.

    Args:
        length: The number of samples.
        delay: τ, in time units.
        start: The constant initial history.

    Returns:
        x at integer times after a transient of 500 time units, of shape (length,).
    """
    x = [start] * (10 * delay + 1)
    for _ in range(10 * (length + 500)):
        delayed = x[-10 * delay - 1]
        x.append(x[-1] + 0.1 * (0.2 * delayed / (1 + delayed**10) - 0.1 * x[-1]))
    return np.array(x[-10 * length :: 10])
