"""Linear cells under Hebb's rule."""

from jaxorg.models.hebbian.columns import LinskerColumns
from jaxorg.models.hebbian.components import Sanger, Subspace
from jaxorg.models.hebbian.foldiak import Foldiak
from jaxorg.models.hebbian.informon import Informon
from jaxorg.models.hebbian.linsker import Linsker
from jaxorg.models.hebbian.linsker_online import LinskerOnline
from jaxorg.models.hebbian.network import LinskerLayer, develop_layers, linsker_layers
from jaxorg.models.hebbian.oja import Oja
from jaxorg.models.hebbian.rule_families import LocalRule, NetworkRule, PolynomialRule, list_terms
from jaxorg.models.hebbian.sparse import SparseCoding
from jaxorg.models.hebbian.variance import ConstrainedHebb, QuarticHebb

__all__ = [
    "ConstrainedHebb",
    "Foldiak",
    "Informon",
    "Linsker",
    "LinskerColumns",
    "LinskerLayer",
    "LinskerOnline",
    "LocalRule",
    "NetworkRule",
    "Oja",
    "PolynomialRule",
    "QuarticHebb",
    "Sanger",
    "SparseCoding",
    "Subspace",
    "develop_layers",
    "linsker_layers",
    "list_terms",
]
