"""Marker induction: the tea-trade model."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from jaxorg.backend import gather_rows
from jaxorg.engine import Model, Param, State, Stimulus, count, derived, hard, param
from jaxorg.errors import InputError
from jaxorg.models.retinotopy.anatomy import Anatomy
from jaxorg.models.retinotopy.projection import SynapticProjection
from jaxorg.parts import Sheet
from jaxorg.parts.stencils import compute_laplacian

POINT_SOURCE, REFERENCE_SOURCE = 100.0, 0.45
LOG_OFFSET = 1e-9
"""Added before a logarithm, because the initial tectal concentrations are zero."""


class InducedMarkers(State):
    """The state of `MarkerInduction`.

    Attributes:
        weights: W, the strength of each contact, with the fibres ordered by eye. Shape (sites,
            fibres).
        markers: T, the concentration of each marker in the tectum. Shape (markers, sites).
    """

    weights: Float[Array, "sites fibres"]
    markers: Float[Array, "markers sites"]


class MarkerInduction(SynapticProjection[InducedMarkers]):
    """Fibres transport retinal markers into the tectum, and grow where the markers match their own.

        ΔT = renewal · (−decay T + diffusion ∇²T + Σᵢ Wᵢ Cᵢ)
        Sᵢⱼ = 1 − 0.1 Σₘ |ln(Cᵢₘ/Cᵢ₀) − ln(Tⱼₘ/Tⱼ₀)|,    ΔWᵢⱼ = rate · (Sᵢⱼ − ⟨Sᵢ⟩ + offset)

    Weak contacts are pruned, strong ones sprout onto adjacent sites, and each axon's weights sum to
    1.

    Von der Malsburg & Willshaw 1977; Willshaw & von der Malsburg 1979. On planes it is a
    reconstruction: sources are lines, and tectal diffusion is divided among the axes to keep the
    step stable. Pruning is a hard choice, so gradients are refused.

    Args:
        renewal: The turnover rate of the tectal markers. The map follows a graft only if it is low.
        window: The fraction of the tectum that contains a fibre's initial contacts. It shifts with
            the fibre's retinal position; at 1 there is no initial bias.
        contacts: The initial number of contacts of each fibre.
        sources: The number of retinal markers along each axis, each produced at one position.
        eyes: The number of retinas that project to the tectum.
        eye_marker: The log ratio between successive eyes of an additional marker that identifies
            the eye.
        prune: The minimum weight of a surviving contact.
        sprout: The weight of a new contact, which needs an adjacent contact of at least twice this
            weight.
        decay: The decay rate of the markers.
        diffusion: The diffusion coefficient of the markers, in squared cell spacings.
        rate: The learning rate of the contacts.
        offset: The constant growth term of every contact.

    Raises:
        InputError: If `contacts` exceeds the number of sites.

    Examples:
        >>> import jaxorg as jo
        >>> model = jo.models.MarkerInduction(jo.models.Anatomy.intact(40, 80))
        >>> jo.measures.map_order(model.net(jo.run(model, steps=1000, key=0).state)) > 0.9
        True
    """

    renewal: Param = param(1.0, low=0, high=1)
    window: Param = param(0.5, above=0, high=1)
    contacts: int = count(8)
    sources: int = count(4, low=2)
    eyes: int = count(1)
    eye_marker: Param = param(0.0, low=0)
    prune: Param = param(0.005, above=0)
    sprout: Param = param(0.01, low=0)
    decay: Param = param(0.02, above=0)
    diffusion: Param = param(0.3, low=0, below=0.5)
    rate: Param = param(0.01, low=0)
    offset: Param = param(0.03)

    def validate(self) -> None:
        """Raise `InputError` if the fields are invalid."""
        if self.contacts > self.anatomy.sites.size:
            raise InputError(
                f"contacts={self.contacts} must not exceed the {self.anatomy.sites.size} sites of "
                "anatomy."
            )

    @derived
    def fibre_markers(self) -> Float[Array, "markers fibres"]:
        """C: the steady state of the intact retina. Marker 0 is the reference."""
        shape, fibres = self.anatomy.retina.shape, self.anatomy.fibres.ravel()
        reference = jnp.full((1, self.eyes * len(fibres)), REFERENCE_SOURCE / self.decay)
        markers = [reference]
        for side, cell in zip(shape, jnp.unravel_index(fibres, shape), strict=True):
            identity = jnp.eye(side)
            loss = self.decay * identity - self.diffusion * _compute_mean_laplacian(identity)
            sources = identity[:, np.linspace(0, side - 1, self.sources).round().astype(int)]
            concentrations = gather_rows(jnp.linalg.solve(loss, POINT_SOURCE * sources), cell)
            markers.append(jnp.tile(concentrations.T, self.eyes))
        if self.eyes > 1:
            eye = np.repeat(np.arange(self.eyes), len(fibres))
            markers.append(reference * jnp.exp(self.eye_marker * eye))
        return jnp.concatenate(markers)

    def init(self, key: PRNGKeyArray, stimulus: None) -> InducedMarkers:
        """Return the initial state."""
        origins = jnp.tile(self.anatomy.origins, (self.eyes, 1))
        window = hard(self.window, "the first contacts")
        distance = abs(self.anatomy.labels - (origins * (1 - window) + window / 2)[:, None]).max(-1)
        # Sites outside the window are used only if it has too few, the nearest first.
        cost = jnp.where(
            distance > window / 2, 1 + distance, jax.random.uniform(key, distance.shape)
        )
        contact_mask = jax.nn.one_hot(
            jax.lax.top_k(-cost, self.contacts)[1], distance.shape[1], dtype=float
        )
        return InducedMarkers(
            contact_mask.mean(1).T, jnp.zeros((len(self.fibre_markers), distance.shape[1]))
        )

    def init_regrowth(self, before: InducedMarkers, key: PRNGKeyArray) -> InducedMarkers:
        """Return a state with the tectal markers of `before` and every fibre on every site."""
        sites = self.anatomy.sites.ravel()
        weights = jnp.full((len(sites), self.fibre_markers.shape[1]), 1 / len(sites), float)
        return InducedMarkers(weights, jnp.asarray(before.markers)[:, sites])

    def compute_similarity(self, markers: Array) -> Float[Array, "sites fibres"]:
        """Return S, the similarity of each site's `markers` to each fibre's markers."""
        tectal, retinal = (
            jnp.log((c[1:] + LOG_OFFSET) / (c[0] + LOG_OFFSET))
            for c in (markers, self.fibre_markers)
        )
        differences = [abs(t[:, None] - r) for t, r in zip(tectal, retinal, strict=True)]
        return 1 - 0.1 * jnp.asarray(sum(differences))

    def step(self, state: InducedMarkers, x: None, key: PRNGKeyArray) -> InducedMarkers:
        """Return the state after one step."""
        weights, markers, shape = state.weights, state.markers, self.anatomy.sites.shape
        laplacian = _compute_mean_laplacian(markers.reshape(-1, *shape)).reshape(markers.shape)
        flow = self.diffusion * laplacian - self.decay * markers + self.fibre_markers @ weights.T
        markers = markers + self.renewal * flow

        is_connected, similarity = weights > 0, self.compute_similarity(markers)
        mean = jnp.sum(similarity * is_connected, 0) / is_connected.sum(0)
        weights = is_connected * (weights + self.rate * (similarity - mean + self.offset))
        # An axon never loses its strongest contact.
        pruning_margin = weights - jnp.minimum(self.prune, weights.max(0))
        pruning_margin, sprouting_margin = hard(
            (pruning_margin, weights - 2 * self.sprout), "pruning and sprouting"
        )
        sprouting_input = (
            _compute_mean_laplacian((sprouting_margin.T >= 0).reshape(-1, *shape) * 1.0)
            .reshape(-1, len(weights))
            .T
        )
        weights = jnp.where(pruning_margin >= 0, weights, self.sprout * (sprouting_input > 0))
        return InducedMarkers(weights / weights.sum(0), markers)

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls(Anatomy.intact((4, 3), (5, 4)), sources=2, eyes=2, eye_marker=1), None)]


def _compute_mean_laplacian(fields: Float[Array, "fields *sheet"]) -> Float[Array, "fields *sheet"]:
    """Return the second difference averaged over the sheet's axes, with no-flux boundaries."""
    return compute_laplacian(Sheet(fields.shape[1:]), fields) / (fields.ndim - 1)
