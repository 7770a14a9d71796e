"""Data sets whose length is a value, so that small ones of any length share a compilation."""

from functools import partial
from typing import Any, Self

import equinox as eqx
import jax.numpy as jnp
import numpy as np

from jaxorg.engine import Weighted
from jaxorg.stimuli.finite import Dataset, Incomplete, validate_rows


class PaddedDataset(Dataset):
    """A `Dataset` that presents only its leading rows.

    Args:
        row_count: The number of those rows; the others are padding, of weight 0.
    """

    row_count: Any = 1

    @classmethod
    def of(cls, rows: Any, shuffle: bool, weights: Any, length: int) -> Self:
        """Return the data set of these arguments, with its rows repeated up to `length`."""
        padding = 0, length - len(rows)
        weights = None if weights is None else np.pad(weights, padding)
        return cls(np.pad(rows, [padding, (0, 0)], "wrap"), shuffle, weights, np.int32(len(rows)))

    def support(self) -> Weighted:
        """Return the rows and their probabilities, which are zero for the padding."""
        rows, probabilities = super().support()
        if self.weights is None:
            probabilities = (jnp.arange(len(self.rows)) < self.row_count) / self.row_count
        return rows, probabilities

    @property
    def _epoch_steps(self) -> Any:
        return self.row_count


class PaddedIncomplete(PaddedDataset, Incomplete):
    """A `PaddedDataset` in which NaN marks a missing value."""

    rows: Any = eqx.field(converter=partial(validate_rows, missing=True))

    def filled(self) -> Dataset:
        """Return a `PaddedDataset` with each missing value replaced by its column's mean."""
        is_presented = (jnp.arange(len(self.rows)) < self.row_count)[:, None]
        means = jnp.nan_to_num(jnp.nanmean(self.rows, 0, where=is_presented))
        rows = jnp.where(jnp.isnan(self.rows), means, self.rows)
        return PaddedDataset(rows, self.shuffle, self.weights, self.row_count)
