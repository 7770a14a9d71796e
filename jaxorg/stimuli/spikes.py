"""The spikes at one synapse. A sample is (interval in ms since the last one, pre, post)."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from jaxorg.engine import Param, Stimulus, hard, param
from jaxorg.errors import InputError
from jaxorg.stimuli.finite import Dataset


class PoissonSpikes(Stimulus):
    """Independent Poisson trains before and after a synapse, one spike at a time.

    Args:
        pre_rate: The presynaptic rate, in Hz.
        post_rate: The postsynaptic rate, in Hz.
    """

    pre_rate: Param = param(10.0, above=0)
    post_rate: Param = param(10.0, low=0)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one sample."""
        return (3,)

    def sample(self, key: PRNGKeyArray) -> Float[Array, " 3"]:
        """Return the next spike of either train."""
        interval_key, train_key = jax.random.split(key)
        rate = self.pre_rate + self.post_rate
        is_pre = jax.random.bernoulli(train_key, hard(self.pre_rate / rate, "which cell spikes"))
        return jnp.array([1000 / rate * jax.random.exponential(interval_key), is_pre, ~is_pre])


def merge_spike_trains(pre: Any, post: Any, length: int | None = None) -> Dataset:
    """Put given presynaptic and postsynaptic spikes in order. Simultaneous ones share a row.

    Args:
        pre: The presynaptic spike times, in ms; shape (spikes,).
        post: The postsynaptic spike times, in ms; shape (spikes,).
        length: Pad to so many rows with rows that change nothing, so that protocols can be stacked.

    Returns:
        An unshuffled `Dataset`. Run it for as many steps as it has rows.

    Raises:
        InputError: If a train is not a list of distinct finite times, or `length` is too short.
    """
    trains = {"pre": np.asarray(pre, float), "post": np.asarray(post, float)}
    for name, train in trains.items():
        if train.ndim != 1 or not np.isfinite(train).all() or len(np.unique(train)) < len(train):
            raise InputError(f"{name} must be a list of distinct, finite spike times.")
    times = np.union1d(*trains.values())
    if length is not None and length < len(times):
        raise InputError(f"length is {length}, but the trains have {len(times)} spike times.")
    columns = np.diff(times, prepend=times[:1]), *(np.isin(times, t) for t in trains.values())
    padding = (0, 0 if length is None else length - len(times)), (0, 0)
    return Dataset(np.pad(np.stack(columns, 1), padding), shuffle=False)
