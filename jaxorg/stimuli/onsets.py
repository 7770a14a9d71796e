"""Inputs that differ only in when they begin."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int, PRNGKeyArray

from jaxorg.engine import Param, Stimulus, hard, param


class Onsets(Stimulus):
    """Input i is 0 until step `lag` × `times[i]`, and 1 from then on.

    Args:
        times: The onset of each input in units of `lag`, of shape (inputs,).
        lag: The number of steps per unit of `times`.
        pause_at: The step at which all inputs drop to 0.
        pause: The length of that pause in steps, after which the inputs resume together.
    """

    times: Param = param(ndim=1, low=0, scheduled=False)
    lag: Param = param(1.0, low=0)
    pause_at: Param = param(300.0, low=0)
    pause: Param = param(0.0, low=0)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one sample."""
        return np.shape(self.times)

    def sample(self, key: PRNGKeyArray) -> Array:
        """Return the input after every onset: all ones."""
        return jnp.ones(self.shape)

    def at(self, stream: PRNGKeyArray, step: Int[Array, ""]) -> Array:
        """Return 1 for each input that is active at `step`, and 0 for the others."""
        start, stop, pause = hard((self.lag * self.times, self.pause_at, self.pause), "an onset")
        return jnp.asarray((step >= start) & ((step < stop) | (step >= stop + pause)), float)
