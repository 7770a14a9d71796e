"""The mouse's retina and superior colliculus, with the gradients of five genotypes."""

from typing import Any, Self, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from jaxorg.engine import Model, Module, Param, hard, param, part
from jaxorg.errors import InputError, suggest_alternatives
from jaxorg.parts import Mosaic
from jaxorg.validation import validate_integer

S = TypeVar("S")

GENOTYPES: dict[str, dict[str, float]] = {
    "wild type": {},
    "Isl2-EphA3 ki/+": {"extra_epha": 0.93},
    "Isl2-EphA3 ki/ki": {"extra_epha": 1.86},
    "ephrin-A knock-out": {"ephrin_a_scale": 0},
    "Math5 knock-out": {},
}
"""The fields of `MouseAnatomy` that each genotype changes. Math5 changes only the cell count."""
MATH5_SURVIVAL, COLLICULAR_ASPECT_RATIO = 0.1, 0.733

# Each row (C₀, C₁, C₂, C₃) is one subtype's profile, max(0, C₀ + C₁ exp(−C₂|x − C₃|)).
EPHA = [(1.05, 0, 0, 1), (0, 0.85, 1.8, 1), (0, 1.64, 2.9, 1)]
EPHRIN_A = [(-0.06, 0.35, 2, 0.8), (0.05, 0, 0, 1), (-0.1, 0.9, 3, 1)]
EPHB, EPHRIN_B = [(0, 1, 1, 1)], [(0, 1, 1, 0)]
PEAK_EPHA = 3.54


class MouseAnatomy(Module):
    """Two mosaics of cells, with EphA and EphB on the retina and their ligands on the colliculus.

    The retina's axes run from nasal to temporal and from dorsal to ventral, and the colliculus's
    from anterior to posterior and from medial to lateral. A normal map reverses both.

    The gradients are those of Hjorth, Sterratt, Cutts, Willshaw & Eglen 2015, Dev Neurobiol 75:641.
    An ellipse replaces their outline of the colliculus.

    Args:
        retina: The ganglion cells.
        colliculus: The collicular cells.
        extra_epha: The EphA3 that Isl2-positive cells add to a wild-type level of at most 3.54.
        ephrin_a_scale: A factor on all ephrin-A; 0 is the triple knock-out.
        isl2_fraction: The probability that a ganglion cell is Isl2-positive. Each run draws its own
            cells.

    Examples:
        >>> import jaxorg as jo
        >>> jo.models.MouseAnatomy.from_genotype("Math5 knock-out").retina.cell_count
        200
    """

    retina: Mosaic = part(Mosaic())
    colliculus: Mosaic = part(Mosaic(aspect_ratio=COLLICULAR_ASPECT_RATIO, seed=1))
    extra_epha: Param = param(0.0, low=0)
    ephrin_a_scale: Param = param(1.0, low=0)
    isl2_fraction: Param = param(0.4, low=0, high=1, scheduled=False)

    @classmethod
    def from_genotype(cls, genotype: str, cell_count: int = 2000) -> Self:
        """Return the anatomy of a genotype.

        Args:
            genotype: A key of `GENOTYPES`.
            cell_count: The number of cells in each structure. The Math5 knock-out keeps a tenth of
                the retina's, and at least four.

        Returns:
            The anatomy.

        Raises:
            InputError: If `genotype` is unknown, or `cell_count` is out of range.
        """
        if genotype not in GENOTYPES:
            raise InputError(
                f"There is no genotype {genotype!r}. {suggest_alternatives(genotype, GENOTYPES)}"
            )
        survival = MATH5_SURVIVAL if genotype == "Math5 knock-out" else 1
        validate_integer("cell_count", cell_count, 4)
        return cls(
            Mosaic(max(4, round(survival * cell_count))),
            Mosaic(cell_count, COLLICULAR_ASPECT_RATIO, seed=1),
            **GENOTYPES[genotype],
        )

    def draw_isl2_cells(self, key: PRNGKeyArray) -> Bool[Array, " axons"]:
        """Return whether each ganglion cell is Isl2-positive."""
        fraction = hard(self.isl2_fraction, "which cells express Isl2")
        return jax.random.uniform(key, (self.retina.cell_count,), jnp.float32) < fraction

    def compute_receptors(self, is_isl2: Bool[Any, " axons"]) -> Float[Array, "2 axons"]:
        """Return each ganglion cell's EphA and EphB, of which the wild type has at most 1."""
        x, y = self.retina.relative_positions.T
        epha = (_evaluate_profiles(EPHA, x) + is_isl2 * self.extra_epha) / PEAK_EPHA
        return jnp.stack([epha, _evaluate_profiles(EPHB, y)])

    def compute_ligands(self) -> Float[Array, "2 targets"]:
        """Return each collicular cell's ephrin-A and ephrin-B."""
        x, y = self.colliculus.relative_positions.T
        ephrin_a = self.ephrin_a_scale * _evaluate_profiles(EPHRIN_A, x)
        return jnp.stack([ephrin_a, _evaluate_profiles(EPHRIN_B, y)])


class RetinocollicularModel(Model[S]):
    """A model on a `MouseAnatomy`.

    Args:
        anatomy: The retina and the colliculus.
    """

    anatomy: MouseAnatomy = part(MouseAnatomy())
    takes_input = False


def _evaluate_profiles(profiles: list[Any], x: np.ndarray) -> Array:
    terms = [base + peak * np.exp(-rate * abs(x - at)) for base, peak, rate, at in profiles]
    return jnp.asarray(np.maximum(terms, 0).sum(0))
