"""Bursting cells that signal grouping by synchronous firing."""

import abc
from dataclasses import KW_ONLY

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from jaxorg.backend import gather_rows, sum_segments
from jaxorg.engine import Model, Param, State, Stimulus, count, derived, hard, param, static
from jaxorg.errors import InputError
from jaxorg.parts import draw_uniform_noise
from jaxorg.stimuli.onsets import Onsets

BURST_END_THRESHOLD, RECOVERY_THRESHOLD = 0.4, 0.01
"""The moving averages at which a burst ends, and at which the next may begin."""
NO_BURST_INTERVAL = 1e4
"""The time since the last burst of a cell that has had none."""


class Bursts(State):
    """The state of the models of bursting cells.

    Attributes:
        activity: E, the activity of each excitatory cell. Shape (cells,).
        inhibition: H, the activity of the inhibitory cell, a scalar.
        average: G, the moving average of each cell's activity. Shape (cells,).
        ready: N, whether each cell is outside its refractory period. Shape (cells,).
        since_burst: The time since each cell's last burst ended, in steps. Shape (cells,).
        weights: s, the plastic links, shape (cells, cells); None if the links are fixed. Shape
            (cells, cells).
    """

    activity: Float[Array, " cells"]
    inhibition: Float[Array, ""]
    average: Float[Array, " cells"]
    ready: Bool[Array, " cells"]
    since_burst: Float[Array, " cells"]
    weights: Float[Array, "cells cells"] | None


class BurstingCells(Model[Bursts]):
    """Excitatory cells with a refractory period, and one inhibitory cell common to all.

    Args:
        drive: A, the gain of the stimulus.
        persistence: The fraction of a cell's activity E that carries over to the next step.
        inhibition: The weight of the inhibitory cell's activity H on each excitatory cell.
        pooling: The weight of the mean activity on the inhibitory cell.
        noise: The upper bound of the noise z, which is uniform from 0.
        gated: Whether a cell without input is forced to be inactive.
    """

    _: KW_ONLY
    drive: Param = param(0.1, low=0)
    persistence: Param = param(0.89, low=0)
    inhibition: Param = param(0.22, low=0)
    pooling: Param = param(0.72, low=0)
    noise: Param = param(0.01, low=0)
    gated: bool = static(False)

    @abc.abstractmethod
    def excitation(self, state: Bursts) -> Float[Array, " cells"]:
        """Return s E, the input to each cell from the other cells."""

    def build_resting_state(
        self, stimulus: Stimulus, cells: int, weights: Array | None = None
    ) -> Bursts:
        """Return the inactive state of `cells` cells, after checking the stimulus's width."""
        if stimulus.features != cells:
            raise InputError(
                f"The model has {cells} cells, but the stimulus has {stimulus.features} inputs; "
                "the counts must be equal."
            )
        zeros = jnp.zeros(cells)
        return Bursts(
            zeros, jnp.zeros(()), zeros, jnp.ones(cells, bool), zeros + NO_BURST_INTERVAL, weights
        )

    def step(self, state: Bursts, x: Array, key: PRNGKeyArray) -> Bursts:
        """Return the state after one step."""
        excitation = self.persistence * state.activity + self.excitation(state)
        external_input = self.drive * x + self.noise * draw_uniform_noise(key, x.shape)
        activity = jnp.clip(external_input + excitation - self.inhibition * state.inhibition, 0, 1)
        activity = jnp.where(state.ready & (x > 0) if self.gated else state.ready, activity, 0)
        inhibition = jnp.clip(0.63 * state.inhibition + self.pooling * state.activity.mean(), 0, 1)

        average = hard(0.65 * state.average + 0.35 * activity, "the end of a burst")
        is_burst_end = state.ready & (average > BURST_END_THRESHOLD)
        is_ready = jnp.where(state.ready, ~is_burst_end, average <= RECOVERY_THRESHOLD)
        overshoot = (average - BURST_END_THRESHOLD) / jnp.where(
            is_burst_end, average - state.average, 1
        )
        since_burst = jnp.where(is_burst_end, overshoot, state.since_burst + 1)
        return Bursts(activity, inhibition, average, is_ready, since_burst, state.weights)


class BurstingOscillators(BurstingCells):
    """Von der Malsburg and Schneider's bursting cells, with fixed links.

        E ← N clip(A x + 0.89 E + s E − 0.22 H + z),    H ← clip(0.63 H + 0.72 mean E),
        G ← 0.65 G + 0.35 E;    N falls to 0 when G > 0.4, and returns to 1 when G ≤ 0.01.

    The constants 0.89, 0.22 and 0.72 are the defaults of `persistence`, `inhibition` and `pooling`.
    A burst ends at a threshold, so gradients are refused.

    Args:
        links: s, shape (cells, cells), with a row for each receiving cell. Rows should sum to about
            0.2.

    Raises:
        InputError: If `links` is not square.

    Examples:
        >>> import jaxorg as jo
        >>> model = jo.models.BurstingOscillators([[0, 0.2], [0.2, 0]])
        >>> state = jo.run(model, jo.stimuli.Onsets([0, 50]), steps=3, key=0).state
        >>> bool(state.activity[0] > 2 * state.activity[1])
        True
    """

    links: Param = param(ndim=2, scheduled=False)

    def validate(self) -> None:
        """Raise `InputError` if the fields are invalid."""
        if len(set(np.shape(self.links))) != 1:
            raise InputError(f"links has shape {np.shape(self.links)}; it must be square.")

    def init(self, key: PRNGKeyArray, stimulus: Stimulus) -> Bursts:
        """Return the initial state."""
        return self.build_resting_state(stimulus, len(self.links))

    def excitation(self, state: Bursts) -> Array:
        """Return s E for the fixed `links`."""
        return self.links @ state.activity

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls(0.1 * (1 - np.eye(3)), gated=True), Onsets([0, 1, 3]))]


class VisualSegmentation(BurstingCells):
    """Bursting cells that excite those with which they share a position or a feature.

    There is a cell for the feature that each modality shows at each position, ordered by position
    and then by modality. The dynamics are those of `BurstingOscillators`.

    The wiring is that of von der Malsburg & Buhmann 1992. The cells are the cocktail-party
    processor's, so this is a reconstruction. Gradients are refused.

    Args:
        features: The integer label of the colour, texture or motion at each position, shape
            (positions, modalities).
        feature_link: The weight between cells that represent the same feature.
        position_link: The weight between cells at the same position.

    Examples:
        >>> import jaxorg as jo
        >>> model = jo.models.VisualSegmentation([[0, 0], [0, 0], [1, 1]])
        >>> jo.run(model, jo.stimuli.Onsets(list(range(6))), steps=50, key=0).state.activity.shape
        (6,)
    """

    features: Param = param(ndim=2, scheduled=False)
    feature_link: Param = param(0.15 / 32, low=0)
    position_link: Param = param(0.025, low=0)

    @derived
    def feature_ids(self) -> Int[Array, " cells"]:
        """Each cell's identifier, equal only for cells of the same modality and feature."""
        columns = hard(jnp.asarray(self.features), "the equality of features").T
        ranks = jax.vmap(jnp.searchsorted)(jnp.sort(columns), columns)
        return jnp.ravel(ranks.T * len(columns) + np.arange(len(columns)))

    def init(self, key: PRNGKeyArray, stimulus: Stimulus) -> Bursts:
        """Return the initial state."""
        return self.build_resting_state(stimulus, np.size(self.features))

    def excitation(self, state: Bursts) -> Array:
        """Return the input from the cells with the same feature or the same position."""
        activity, by_position = state.activity, state.activity.reshape(np.shape(self.features))
        totals = sum_segments(activity, self.feature_ids, len(activity), has_short_segments=True)
        same_feature = gather_rows(totals, self.feature_ids) - activity
        same_position = jnp.ravel(by_position.sum(1, keepdims=True) - by_position)
        return self.feature_link * same_feature + self.position_link * same_position

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls([[1, 1], [1, 2], [2, 2]]), Onsets([0, 1, 3, 2, 0, 1]))]


class CocktailParty(BurstingCells):
    """Bursting cells whose synapses grow with synchrony and shrink with alternation.

    The cells are those of `BurstingOscillators`. When cell i ends a burst,

        s_ij += q₀ [1 − ((s_ij − s₀)/(0.8 s₀))²] Co(t_i − t_j)

    Von der Malsburg & Schneider 1986, from a transcription of its equations. The shape of Co is a
    reconstruction, and q₀ is a fifth of the paper's. Gradients are refused.

    Args:
        modulation: q₀, the learning rate for twenty cells. It is scaled by 20/cells.
        rest: s₀, the resting weight for twenty cells. It is scaled by 20/cells.
        period: The cycle length that Co assumes, in steps. Co is 1 in synchrony, 0 where bursts
            overlap by half, and −1 in anti-phase.
        burst: The burst length that Co assumes, in steps.
        listeners: The number of trailing cells that are higher-level units, which excite no other
            cell.

    Raises:
        InputError: If `listeners` is not less than the number of cells, at initialisation.

    Examples:
        >>> import jaxorg as jo
        >>> voices = jo.stimuli.Onsets([0] * 10 + [3] * 10)
        >>> weights = jo.run(jo.models.CocktailParty(), voices, steps=1000, key=0).state.weights
        >>> bool(weights[0, 1] > 5 * weights[0, 10])
        True
    """

    modulation: Param = param(0.002, low=0)
    rest: Param = param(0.012, above=0)
    period: Param = param(15.0, above=0)
    burst: Param = param(6.0, above=0)
    listeners: int = count(0, low=0)

    def init(self, key: PRNGKeyArray, stimulus: Stimulus) -> Bursts:
        """Return the initial state."""
        cell_count = stimulus.features
        if self.listeners >= cell_count:
            raise InputError(
                f"listeners={self.listeners} must be less than the stimulus's {cell_count} cells."
            )
        return self.build_resting_state(
            stimulus,
            cell_count,
            self._build_connection_mask(cell_count) * self.rest * 20 / cell_count,
        )

    def _build_connection_mask(self, cell_count: int) -> Array:
        return jnp.asarray(
            ~np.eye(cell_count, dtype=bool) & (np.arange(cell_count) < cell_count - self.listeners)
        )

    def excitation(self, state: Bursts) -> Array:
        """Return s E for the plastic links in `state`."""
        assert state.weights is not None
        return state.weights @ state.activity

    def compute_coactivity(self, lag: Array) -> Array:
        """Return Co for bursts that end `lag` steps apart."""
        half_period, overlap = self.period / 2, self.burst / 2
        distance = abs((lag + half_period) % self.period - half_period)
        quarters = jnp.where(
            distance < overlap,
            distance / overlap,
            1 + (distance - overlap) / (half_period - overlap),
        )
        return jnp.cos(quarters * np.pi / 2)

    def step(self, state: Bursts, x: Array, key: PRNGKeyArray) -> Bursts:
        """Return the state after one step."""
        assert state.weights is not None
        next_state, weights, scale = super().step(state, x, key), state.weights, 20 / len(x)
        resting_weight, since_burst = self.rest * scale, next_state.since_burst
        is_compared = (state.ready & ~next_state.ready)[:, None] & (since_burst < 1.5 * self.period)
        saturation = 1 - ((weights - resting_weight) / (0.8 * resting_weight)) ** 2
        change = (
            self.modulation
            * scale
            * saturation
            * self.compute_coactivity(since_burst - since_burst[:, None])
        )
        updated = jnp.clip(weights + change, 0.2 * resting_weight, 1.8 * resting_weight)
        weights = jnp.where(is_compared & self._build_connection_mask(len(x)), updated, weights)
        return Bursts(
            next_state.activity,
            next_state.inhibition,
            next_state.average,
            next_state.ready,
            since_burst,
            weights,
        )

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls(listeners=1), Onsets([0, 0, 3, 3, 1]))]
