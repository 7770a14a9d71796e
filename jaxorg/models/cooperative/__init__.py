"""Global order from local interactions."""

from jaxorg.models.cooperative.flow import CooperativeFlow
from jaxorg.models.cooperative.ising import Ising
from jaxorg.models.cooperative.selection import Maxselector
from jaxorg.models.cooperative.stereopsis import (
    DevStereopsis,
    MarrPoggio,
    dot_matches,
    patch_matches,
)
from jaxorg.models.cooperative.turing import Schnakenberg, Turing

__all__ = [
    "CooperativeFlow",
    "DevStereopsis",
    "Ising",
    "MarrPoggio",
    "Maxselector",
    "Schnakenberg",
    "Turing",
    "dot_matches",
    "patch_matches",
]
