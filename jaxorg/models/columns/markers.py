"""Marker induction with two eyes."""

import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from jaxorg.engine import Model, Param, Stimulus, count, param
from jaxorg.errors import InputError
from jaxorg.models.retinotopy import Anatomy, MarkerInduction
from jaxorg.models.retinotopy.markers import LOG_OFFSET, InducedMarkers
from jaxorg.parts import unit_sum


class MarkerStripes(MarkerInduction):
    """`MarkerInduction` in which the eye counts towards similarity, and fibres compete for sites.

    After each step every site's total, then every axon's, is scaled to be equal. Without this
    normalisation, the eyes' projections separate and leave the tectum between them uninnervated.

    A reconstruction of von der Malsburg 1979, Biol Cybern 32:49. Pruning is a hard choice, so
    gradients are refused.

    Args:
        contacts: The initial number of contacts of each fibre. With few, some sites are monocular
            by chance.
        eyes: The number of retinas, which must be 2.
        eye_marker: The log ratio of the eye marker between the eyes. At 0 they are identical.
        eye_weight: The weight of the eye marker in the similarity, relative to a positional marker.
        diffusion: The diffusion coefficient of the markers, in squared cell spacings.

    Raises:
        InputError: If `eyes` is not 2.

    Examples:
        >>> import jaxorg as jo
        >>> model = jo.models.MarkerStripes(jo.models.Anatomy.intact((6, 6), (12, 12)))
        >>> model.ocularity(jo.run(model, steps=10, key=0).state).shape
        (12, 12)
    """

    contacts: int = count(40)
    eyes: int = count(2)
    eye_marker: Param = param(0.5, low=0)
    eye_weight: Param = param(17.0, low=0)
    diffusion: Param = param(0.05, low=0, below=0.5)

    def validate(self) -> None:
        """Raise `InputError` if the fields are invalid."""
        if self.eyes != 2:
            raise InputError(f"MarkerStripes needs two eyes, but eyes={self.eyes}.")

    def compute_similarity(self, markers: Array) -> Float[Array, "sites fibres"]:
        """Return S, with the eye marker weighted by `eye_weight`."""
        site, fibre = (
            jnp.log((c[-1] + LOG_OFFSET) / (c[0] + LOG_OFFSET))
            for c in (markers, self.fibre_markers)
        )
        return super().compute_similarity(markers) - 0.1 * (self.eye_weight - 1) * abs(
            site[:, None] - fibre
        )

    def step(self, state: InducedMarkers, x: None, key: PRNGKeyArray) -> InducedMarkers:
        """Return the state after one step."""
        updated = super().step(state, x, key)
        return InducedMarkers(unit_sum(unit_sum(updated.weights, 1), 0), updated.markers)

    def ocularity(self, state: InducedMarkers) -> Float[Array, "*tectum"]:
        """Return the second eye's fraction of each site's weight minus the first eye's."""
        fractions = unit_sum(state.weights.reshape(*self.anatomy.sites.shape, 2, -1).sum(-1))
        return fractions[..., 1] - fractions[..., 0]

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls(Anatomy.intact((3, 3), (7, 6)), contacts=4, sources=2), None)]
