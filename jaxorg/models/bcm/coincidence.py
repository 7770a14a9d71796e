"""Two layers of BCM cells that find suspicious coincidences between two senses."""

import dataclasses
from typing import Any

import jax
import numpy as np

from jaxorg.engine import averaged, run
from jaxorg.errors import ConvergenceError, InputError
from jaxorg.models.bcm.rule import BCM
from jaxorg.stimuli import Patterns
from jaxorg.validation import make_key

MAX_RELATIVE_RESPONSE = 0.05
"""A selective cell responds to every other pattern with less than this fraction of its peak."""


@dataclasses.dataclass(frozen=True)
class Coincidences:
    """The network's output for each pair of events, in arrays with the shape of `joint`.

    Attributes:
        expected: The first layer's summed log code, −ln P(A) − ln P(A′), in nats.
        surprise: The log of the second layer's response, −ln P(A and A′), in nats; NaN where no
            cell is selective for the pair.
        cells: The number of second-layer cells that respond only to this pair.
    """

    expected: np.ndarray
    surprise: np.ndarray
    cells: np.ndarray

    @property
    def suspicion(self) -> np.ndarray:
        """ln [P(A and A′) / P(A) P(A′)]: zero for independent events."""
        return self.expected - self.surprise


def detect_coincidences(
    joint: Any, cells: int = 200, steps: int = 12_000, linear: bool = False, key: Any = 0
) -> Coincidences:
    """Train both layers, from random weights, on pairs of events with these joint probabilities.

    This is a corrected form of the network in Intrator's "Neuronal goals". Its linear second layer
    cannot respond to one pair alone, so this one adds a rectifier, a learned bias and a logarithm.

    Args:
        joint: Counts or probabilities, shape (events of the first sense, events of the second).
        cells: The number of cells in each layer.
        steps: The number of training steps of the second layer.
        linear: Whether to use the paper's linear second layer.
        key: A JAX random key or an integer seed.

    Returns:
        The expected and the measured surprise of each pair of events.

    Raises:
        InputError: If `joint` is not a 2-D table of finite, non-negative values with a positive sum
            in every row and column.
        ConvergenceError: If no first-layer cell learns one of the events.
    """
    joint = np.asarray(joint, float)
    if joint.ndim != 2 or not (
        np.isfinite(joint).all() and joint.min() >= 0 and joint.sum(0).all() and joint.sum(1).all()
    ):
        raise InputError(
            "joint must be a 2-D table of counts, finite and non-negative, in which every row and "
            f"column has a positive sum; the given array of shape {joint.shape} is not."
        )
    keys = jax.random.split(make_key(key), 3)
    first, second = (_learn_log_code(joint.sum(1 - axis), cells, keys[axis]) for axis in (0, 1))
    row_indices, column_indices = np.indices(joint.shape).reshape(2, -1)
    codes = np.hstack([first[row_indices], second[column_indices]])

    inputs = codes if linear else np.hstack([codes, np.ones((len(codes), 1))])
    low = np.where(np.arange(inputs.shape[1]) == codes.shape[1], -1.0, 0.0)
    rule = BCM(
        cells, 0.01, None, rectified=not linear, largest_step=0.1, start_low=low, start_high=low + 1
    )
    state = run(averaged(rule), Patterns(inputs, joint.ravel()), steps=steps, key=keys[2]).state
    peaks, cell_counts = _summarise_selective_cells(
        np.asarray(rule.respond(state, inputs)) * (joint.reshape(-1, 1) > 0)
    )
    return Coincidences(
        *(array.reshape(joint.shape) for array in (codes.sum(1), np.log(peaks), cell_counts))
    )


def _learn_log_code(probabilities: np.ndarray, cells: int, key: Any) -> np.ndarray:
    """Return each event's log code in a layer with one learned detector per event."""
    events = np.eye(len(probabilities))
    # Large initial weights favour rare events, so that every event is learned by a cell.
    rule = BCM(cells, 0.2, None, "law-cooper", largest_step=0.5, start_high=6)
    state = run(averaged(rule), Patterns(events, probabilities), steps=6000, key=key).state
    responses = np.asarray(rule.respond(state, events))
    peaks, cell_counts = _summarise_selective_cells(responses)
    if not cell_counts.all():
        raise ConvergenceError(
            f"No cell learned event {cell_counts.argmin()}; it is too rare for cells={cells}."
        )
    detectors = np.nanargmin(abs(responses - peaks[:, None]), 1)
    return np.asarray(rule.surprise(state, events))[:, detectors]


def _summarise_selective_cells(responses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return, for each pattern, the median response and the count of the cells selective for it."""
    sorted_responses = np.sort(abs(responses), 0)
    is_selective = (
        (responses == sorted_responses[-1])
        & (sorted_responses[:-1].max(0, initial=0) < MAX_RELATIVE_RESPONSE * sorted_responses[-1])
        & (responses > 0.5)
    )
    medians = np.ma.median(np.ma.masked_array(responses, ~is_selective), 1)
    return np.ma.filled(medians, np.nan), is_selective.sum(1)
