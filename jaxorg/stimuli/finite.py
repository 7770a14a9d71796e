"""Stimuli with finitely many samples: a user's rows, or a few patterns."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxorg.backend import gather_rows
from jaxorg.engine import OptionalParam, Stimulus, Weighted, derived, hard, is_known, param, static
from jaxorg.errors import InputError
from jaxorg.parts.metrics import Masked, mask_missing_values
from jaxorg.stimuli.resolution import find_resolution_fault, validate_resolution
from jaxorg.stimuli.shuffle import permute_index

MAX_OFFSET_DEVIATIONS = 16
"""In standard deviations. At a smaller offset from zero, float32 still resolves a column well."""

_OWNED_MEMORY_DTYPE = np.dtype("V1")
"""Marks memory from `allocate_read_only_rows`, which has no writable alias."""


def validate_rows(data: Any, missing: bool = False) -> Any:
    """Return a read-only floating-point copy of `data`, or raise for the first invalid row."""
    if not is_known(data):
        return jnp.asarray(data, float)
    if isinstance(data, jax.Array) and data.ndim > 1 and data.size and has_finite_floats(data):
        return data  # it is immutable, and a copy would leave its device
    try:
        rows = np.asarray(fill_masked(data))
        if rows.dtype.kind not in "biufO":
            raise TypeError(f"they hold {rows.dtype.name}")
        rows = _copy_aligned(rows.astype(float) if rows.dtype == object else rows)
    except (TypeError, ValueError) as error:
        raise InputError(f"The data must be a table of real numbers: {error}.") from error
    if rows.size == 0:
        raise InputError(f"The data are empty: their shape is {rows.shape}.")
    if rows.ndim < 2:
        raise InputError(
            f"The data have shape {rows.shape}, not (rows, features). For a single feature, "
            "use reshape(-1, 1)."
        )
    if has_finite_floats(rows):
        return rows
    is_invalid = np.isinf(rows) if missing else ~np.isfinite(rows)
    if is_invalid.any():
        row, column = divmod(int(is_invalid.argmax()), rows[0].size)
        kind = "a NaN" if np.isnan(rows[row].flat[column]) else "an infinite value"
        raise InputError(f"The data hold {kind} in row {row}, column {column} (counting from 0).")
    return rows


def fill_masked(data: Any) -> Any:
    """Return a masked array with NaN for its masked entries, and anything else unchanged."""
    if not np.ma.is_masked(data):
        return data
    return data.astype(np.result_type(data, np.float32)).filled(np.nan)


def has_finite_floats(rows: Any) -> bool:
    """Return whether `rows` are finite float32 or float64 values, without a temporary array."""
    if rows.dtype not in (np.float32, np.float64):
        return False
    return bool(np.isfinite(jax.device_get([rows.min(), rows.max()])).all())


def _copy_aligned(rows: np.ndarray) -> np.ndarray:
    if getattr(rows.base, "dtype", None) == _OWNED_MEMORY_DTYPE and not rows.flags.writeable:
        return rows
    dtype = np.float32 if np.can_cast(rows.dtype, np.float32) else np.float64
    return allocate_read_only_rows(rows.shape, dtype, lambda copy: np.copyto(copy, rows))


def allocate_read_only_rows(
    shape: tuple[int, ...], dtype: Any, write: Callable[[np.ndarray], Any]
) -> np.ndarray:
    """Return a read-only array filled by `write`, which neither a stimulus nor JAX must copy.

    JAX reads an array in place only if it starts on a multiple of 64 bytes.
    """
    memory = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + 64, _OWNED_MEMORY_DTYPE)
    rows = np.ndarray(shape, dtype, memory, -memory.ctypes.data % 64)
    write(rows)
    rows.flags.writeable = False
    return rows


def sample_rows(rows: Any) -> Any:
    """Return about 64 evenly spaced rows; on the host, unless they are traced."""
    sampled = rows[:: max(1, len(rows) // 64)]
    return np.asarray(sampled, float) if is_known(rows) else jax.lax.stop_gradient(sampled)


def estimate_origin(samples: Any) -> Any:
    """Return the mean of each column that is far from zero, and zero for the others."""
    xp = np if is_known(samples) else jnp
    counts = xp.maximum((~xp.isnan(samples)).sum(0), 1)
    mean = xp.nansum(samples, 0) / counts
    is_offset = abs(mean) > MAX_OFFSET_DEVIATIONS * xp.sqrt(
        xp.nansum((samples - mean) ** 2, 0) / counts
    )
    return xp.where(is_offset, mean, 0)


class Finite(Stimulus):
    """A stimulus whose samples are the rows of an array.

    Args:
        rows: Real samples of shape (rows, ...), with at least two axes. A NumPy array is copied.
    """

    rows: Any = eqx.field(converter=validate_rows)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one row."""
        return self.rows.shape[1:]

    def recentred(self) -> tuple[Self, Array | None]:
        """Return the stimulus with `estimate_origin` subtracted from its rows, and that origin."""
        sampled = sample_rows(self.rows)
        # The origin is added back in float32, so it must be a float32 number.
        origin = estimate_origin(sampled).astype(np.float32)
        if is_known(sampled):
            # A few rows can miss the spread of sparse data, so a failure is confirmed on all.
            if find_resolution_fault(np.fmin.reduce(sampled), np.fmax.reduce(sampled)):
                rows = np.asarray(self.rows)
                validate_resolution(np.fmin.reduce(rows), np.fmax.reduce(rows))
            if not origin.any():
                return self, origin
        return self.translate(-origin), origin

    def translate(self, offset: Any) -> Self:
        """Return the stimulus with `offset` added to each row."""
        return eqx.tree_at(lambda stimulus: stimulus.rows, self, self.rows + offset)


class Dataset(Finite):
    """A user's rows, presented in whole epochs.

    Args:
        shuffle: Whether each epoch has a new random order.
        weights: Non-negative weights of shape (rows,). An epoch of as many steps as rows presents
            each row in proportion to its weight.

    Raises:
        InputError: If the rows are empty or not finite, or `weights` has the wrong length or is all
            zero.
    """

    shuffle: bool = static(True)
    weights: OptionalParam = param(None, low=0, ndim=1, scheduled=False)

    def validate(self) -> None:
        """Check the length and sum of `weights`."""
        _validate_row_weights(self, "weights", self.weights)

    def support(self) -> Weighted:
        """Return the rows and their probabilities."""
        return jnp.asarray(self.rows), _compute_probabilities(self, self.weights)

    def sample(self, key: PRNGKeyArray) -> Any:
        """Return the first row of the stream `key`."""
        return self.at(key, jnp.zeros((), jnp.int32))

    def at(self, stream: PRNGKeyArray, step: Int[Array, ""]) -> Any:
        """Return the row presented at `step` of `stream`."""
        return gather_rows(self.rows, self.row_at(stream, step))

    def row_at(self, stream: PRNGKeyArray, step: Int[Array, ""]) -> Int[Array, ""]:
        """Return the index of the row presented at `step`."""
        epoch, index = jnp.divmod(step, self._epoch_steps)
        if self.shuffle:
            index = permute_index(index, self._epoch_steps, stream, epoch)
        if self.weights is None:
            return index
        # Systematic resampling: evenly spaced positions in the cumulative weights, with a random
        # offset for each epoch.
        shift = jax.random.uniform(jax.random.fold_in(stream, epoch), minval=0.01, maxval=0.99)
        return _find_weighted_row(
            self._interval_ends, index, (shift * 2**24).astype(jnp.uint32) << 8
        )

    @property
    def _epoch_steps(self) -> Any:
        return len(self.rows)

    @derived
    def _interval_ends(self) -> Any:
        """The end of each row's interval, in steps, as integer parts and 32-bit fractions.

        A float32 running sum has rounding errors that give rows of zero weight a width.
        """
        if self.weights is None:
            return None
        weights = hard(jnp.asarray(self.weights), "which row is presented", "jo.averaged(rule)")
        fractions, integer_parts = jnp.modf(weights / (weights.sum() / self._epoch_steps))
        fractions = jnp.minimum(fractions * 2.0**32, 2.0**32 - 256).astype(jnp.uint32)
        end_fractions = jnp.cumsum(fractions, dtype=jnp.uint32)
        has_carry = end_fractions < fractions
        return jnp.cumsum(
            integer_parts.astype(jnp.int32) + has_carry, dtype=jnp.int32
        ), end_fractions


class Incomplete(Dataset):
    """A `Dataset` in which NaN marks a missing value. Feature maps ignore those features.

    Args:
        rows: Real samples of shape (rows, features), with NaN for missing values.

    Raises:
        InputError: If the rows are empty or contain an infinite value.
    """

    rows: Any = eqx.field(converter=partial(validate_rows, missing=True))

    @property
    def features(self) -> int:
        """Raise `InputError`: models that read this property need complete rows."""
        raise InputError("Only feature maps can learn from rows with missing values.")

    def filled(self) -> Dataset:
        """Return a `Dataset` with each missing value replaced by its column's mean."""
        means = jnp.nan_to_num(jnp.nanmean(self.rows, 0))
        return Dataset(
            jnp.where(jnp.isnan(self.rows), means, self.rows), self.shuffle, self.weights
        )

    def support(self) -> Weighted:
        """Return the `Masked` rows and their probabilities."""
        rows, probabilities = super().support()
        return mask_missing_values(rows), probabilities

    def at(self, stream: PRNGKeyArray, step: Int[Array, ""]) -> Masked:
        """Return the `Masked` row presented at `step` of `stream`."""
        return mask_missing_values(super().at(stream, step))


class Patterns(Finite):
    """Rows sampled independently, with replacement.

    Args:
        probabilities: Relative probabilities of shape (rows,); by default equal.

    Raises:
        InputError: If the rows are empty or not finite, or `probabilities` has the wrong length or
            is all zero.
    """

    probabilities: OptionalParam = param(None, low=0, ndim=1)

    def validate(self) -> None:
        """Check the length and sum of `probabilities`."""
        _validate_row_weights(self, "probabilities", self.probabilities)

    def support(self) -> Weighted:
        """Return the rows and their probabilities."""
        return jnp.asarray(self.rows), _compute_probabilities(self, self.probabilities)

    def sample(self, key: PRNGKeyArray) -> Float[Array, "*shape"]:
        """Return one row, drawn according to `probabilities`."""
        rows, probabilities = self.support()
        probabilities = hard(probabilities, "which pattern is drawn", "jo.averaged(rule)")
        return jax.random.choice(key, rows, p=probabilities)


def _find_weighted_row(ends: tuple[Array, Array], integer_part: Array, fraction: Array) -> Array:
    """Return the first row that ends at or after the position `integer_part` + `fraction` / 2³²."""
    (integer_parts, fractions), row_count = ends, len(ends[0])

    def bisect_bounds(_: Array, bounds: tuple[Array, Array]) -> tuple[Array, Array]:
        low, high = bounds
        midpoint = low + (high - low) // 2
        end, end_fraction = integer_parts[midpoint], fractions[midpoint]
        is_after = (end > integer_part) | ((end == integer_part) & (end_fraction >= fraction))
        # Rounding can put the last position past the end; assign it to the last non-empty row.
        is_after |= (end == integer_parts[-1]) & (end_fraction == fractions[-1])
        return jnp.where(is_after, low, midpoint + 1), jnp.where(is_after, midpoint, high)

    bounds = jnp.int32(0), jnp.int32(row_count - 1)
    return jax.lax.fori_loop(0, row_count.bit_length(), bisect_bounds, bounds)[0]


def _validate_row_weights(stimulus: Finite, name: str, weights: Any) -> None:
    if weights is None or not is_known(weights):
        return
    if len(weights) != len(stimulus.rows):
        raise InputError(f"There are {len(stimulus.rows)} rows but {len(weights)} {name}.")
    if weights.sum() == 0:
        raise InputError(f"The {name} are all zero.")


def _compute_probabilities(stimulus: Finite, weights: Array | None) -> Float[Array, " rows"]:
    if weights is None:
        return jnp.full(len(stimulus.rows), 1 / len(stimulus.rows), float)
    return jnp.asarray(weights / weights.sum())
