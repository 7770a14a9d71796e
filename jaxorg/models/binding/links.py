"""Dynamic link matching: moving blobs of activity establish the correspondence between nodes."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxorg.engine import Model, Param, State, Stimulus, count, hard, param, part, static
from jaxorg.errors import InputError
from jaxorg.parts import Sheet, apply_neighbourhood, draw_uniform_noise


class Layer(State):
    """The state of a layer of nodes in `DynamicLinks`.

    Attributes:
        potential: h, shape (nodes,) for the image or (patterns, nodes) for the stored patterns.
        fatigue: s, the delayed self-inhibition, with the shape of `potential`.
    """

    potential: Array
    fatigue: Array

    @property
    def activity(self) -> Array:
        """σ(h), the output of each node."""
        return jnp.sqrt(jnp.clip(self.potential / 2, 0, 1))


class Linked(State):
    """The state of `DynamicLinks`.

    Attributes:
        image: The image layer.
        stored: The layers of the stored patterns.
        weights: W, the link strengths. Shape (patterns, links, nodes).
        coincidence: ∫σ_i σ_j dt for each link since the last weight update. Shape (patterns, links,
            nodes).
        recognition: r, the recognition variable of each pattern. Shape (patterns,).
        phase: The number of steps since the last weight update.
    """

    image: Layer
    stored: Layer
    weights: Float[Array, "patterns links nodes"]
    coincidence: Float[Array, "patterns links nodes"]
    recognition: Float[Array, " patterns"]
    phase: Int[Array, ""]


class DynamicLinks(Model[Linked]):
    """A blob of activity moves over an image layer, and another over the stored patterns.

        h' = −h + (g − β) σ(h) − κ_s s + κ_h max_j W_ij σ(h_j of the other layer)
        s' = λ± (h − s),    σ(h) = √clip(h/2, 0, 1),    r_p' = λ_r r_p (F_p − max_q r_q F_q)

    Links align the two blobs, grow between nodes that fire together, and let the best pattern
    suppress the others. Every `period` steps W is multiplied by 1 + λ_W ∫σ_i σ_j dt, and each
    stored node's links are scaled so that none exceeds its initial value. F_p is a pattern's summed
    activity. Patterns share their lateral input through a maximum, and drop out at r < 0.5.

    Wiskott & von der Malsburg 1996, reconstructed, with one set of links for both directions and
    without the attention blob. Gradients are refused.

    Args:
        similarity: The initial W for each link of each stored node, shape (patterns, links, nodes).
        sheet: The lattice of nodes of each stored pattern.
        image: The lattice of nodes of the image.
        patch: None links all to all. (rows, columns) links stored node (i, j) to the patch of the
            image whose first corner is (i, j).
        inhibition: β, the global inhibition within a layer.
        self_inhibition: κ_s, the strength of the delayed self-inhibition.
        coupling: κ_h, the strength of the input from the other layer.
        tiring: λ₊, the rate at which s increases while h > s.
        recovery: λ₋, the rate at which s decays otherwise.
        rate: λ_W, the learning rate of the links.
        rivalry: λ_r, the rate of the competition between patterns.
        period: The number of steps between weight updates.
        dt: The time step, in time constants of h.

    Raises:
        InputError: If the patches extend past `image`, or the shape of `similarity` does not match
            the links and nodes.

    Examples:
        >>> import jaxorg as jo, numpy as np
        >>> sheet = jo.Sheet((6, 6))
        >>> similarity = np.stack([np.eye(36) + 0.1, np.full((36, 36), 0.1)])
        >>> result = jo.run(jo.models.DynamicLinks(similarity, sheet, sheet), steps=400, key=0)
        >>> int(result.state.recognition.argmax())
        0
    """

    similarity: Param = param(ndim=3, above=0, scheduled=False)
    sheet: Sheet = part()
    image: Sheet = part()
    patch: Any = static(None, converter=lambda value: value and tuple(value))
    inhibition: Param = param(0.2, low=0)
    self_inhibition: Param = param(1.0, low=0)
    coupling: Param = param(1.2, low=0)
    tiring: Param = param(0.2, low=0)
    recovery: Param = param(0.004, low=0)
    rate: Param = param(0.05, low=0)
    rivalry: Param = param(0.02, low=0)
    period: int = count(200)
    dt: Param = param(0.5, above=0)
    takes_input = False

    def validate(self) -> None:
        """Raise `InputError` if the fields are invalid."""
        if self.patch and (np.add(self.sheet.shape, self.patch) - 1 > self.image.shape).any():
            raise InputError(
                f"With patch={self.patch} and a sheet of shape {self.sheet.shape}, the patches "
                f"reach past an image of shape {self.image.shape}."
            )
        if np.shape(self.similarity)[1:] != self.targets.shape:
            raise InputError(
                f"similarity has shape {np.shape(self.similarity)}, but each pattern needs "
                f"{self.targets.shape}: links by nodes."
            )

    @property
    def targets(self) -> Int[np.ndarray, "links nodes"]:
        """The image node at the end of each link."""
        if self.patch is None:
            return np.indices((self.image.units, self.sheet.units))[0]
        offset, node = (np.indices(s).reshape(len(s), -1) for s in (self.patch, self.sheet.shape))
        indices = np.arange(self.image.units).reshape(self.image.shape)
        return indices[tuple(offset[..., None] + node[:, None])]

    @property
    def _incoming_links(self) -> Int[np.ndarray, "max_links image"]:
        """The indices of the links that end on each image node, padded with -1."""
        links = np.argsort(self.targets.ravel(), kind="stable")
        target_indices = self.targets.ravel()[links]
        rank = np.arange(len(links)) - np.searchsorted(target_indices, target_indices)
        link_indices = np.full((rank.max() + 1, self.image.units), -1)
        link_indices[rank, target_indices] = links
        return link_indices

    def lateral(self, sheet: Sheet, activity: Array) -> Array:
        """Return the lateral input (g − β) σ(h) on `sheet`."""
        return (
            apply_neighbourhood(sheet, "gaussian", 1.0, activity) - self.inhibition * activity.sum()
        )

    def init(self, key: PRNGKeyArray, stimulus: None) -> Linked:
        """Return the initial state."""
        weights, (image_key, stored_key) = jnp.asarray(self.similarity), jax.random.split(key)
        image = 0.1 * draw_uniform_noise(image_key, (self.image.units,))
        stored = jnp.tile(
            0.1 * draw_uniform_noise(stored_key, (self.sheet.units,)), (len(weights), 1)
        )
        layers = Layer(image, 0 * image), Layer(stored, 0 * stored)
        return Linked(*layers, weights, 0 * weights, jnp.ones(len(weights)), jnp.int32(0))

    def _advance_activity(self, state: Linked) -> Linked:
        state = hard(state, "the edge of a blob")
        image_activity = state.image.activity
        stored = jnp.where(state.recognition[:, None] > 0.5, state.stored.activity, 0)
        # Computed once here, and not again for every link.
        stored, target_activity = jax.lax.optimization_barrier(
            (stored, image_activity[self.targets])
        )
        input_to_stored = _compute_maximum(
            lambda k: state.weights[:, k] * target_activity[k], len(target_activity)
        )
        input_to_image = _compute_maximum(lambda p: state.weights[p] * stored[p], len(stored))
        input_to_image = jax.lax.optimization_barrier(input_to_image).ravel()
        input_to_image = jnp.append(input_to_image, 0)[self._incoming_links]
        input_to_image, max_stored_activity = (
            _compute_maximum(a.__getitem__, len(a))
            for a in jax.lax.optimization_barrier((input_to_image, stored))
        )

        layers = (
            self._advance_layer(
                state.image,
                self.lateral(self.image, image_activity) + self.coupling * input_to_image,
            ),
            self._advance_layer(
                state.stored,
                self.lateral(self.sheet, max_stored_activity) + self.coupling * input_to_stored,
            ),
        )
        r, fitness = state.recognition, stored.sum(1)
        recognition = r + self.dt * self.rivalry * r * (fitness - jnp.max(r * fitness))

        coincidence = state.coincidence + self.dt * stored[:, None] * target_activity
        return Linked(*layers, state.weights, coincidence, recognition, state.phase + 1)

    def step(self, state: Linked, x: None, key: PRNGKeyArray) -> Linked:
        """Return the state after one step."""
        # A loop of zero or one iterations updates in place, whereas a branch would copy the links.
        return jax.lax.while_loop(
            lambda current: current.phase >= self.period,
            lambda current: self._update_weights(current),
            self._advance_activity(state),
        )

    def _advance_layer(self, layer: Layer, drive: Array) -> Layer:
        h, s = layer.potential, layer.fatigue
        return Layer(
            h + self.dt * (drive - h - self.self_inhibition * s),
            s + self.dt * jnp.where(h > s, self.tiring, self.recovery) * (h - s),
        )

    def _update_weights(self, state: Linked) -> Linked:
        unnormalised = state.weights * (1 + self.rate * state.coincidence)
        weights = unnormalised / jnp.maximum(
            jnp.max(unnormalised / self.similarity, 1, keepdims=True), 1
        )
        reset_fields = jnp.zeros_like(weights), state.recognition, jnp.int32(0)
        return Linked(state.image, state.stored, weights, *reset_fields)

    def correspondence(self, state: Linked) -> Int[Array, "patterns nodes"]:
        """Return the image node at the end of each stored node's strongest link."""
        return jnp.asarray(self.targets)[state.weights.argmax(1), np.arange(self.sheet.units)]

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        similarity = np.random.default_rng(0).uniform(0.1, 1, (2, 12, 6))
        sheets = Sheet((2, 3)), Sheet((3, 4))
        return [
            (cls(similarity, *sheets, period=2), None),
            (cls(similarity[:, :4], *sheets, (2, 2), period=2), None),
        ]


def _compute_maximum(compute_term: Callable[[Any], Array], term_count: int) -> Array:
    """Return the maximum of the terms. Unrolled, it vectorises on a CPU but compiles slowly."""
    if term_count > 64:
        return jax.vmap(compute_term)(jnp.arange(term_count)).max(0)
    return functools.reduce(
        lambda a, b: jnp.where(a > b, a, b), map(compute_term, range(term_count))
    )
