"""Binding: features are grouped by synchrony, by layer or by dynamic links."""

from jaxorg.models.binding.control import ControlUnits, SelfOrganisingControlUnits
from jaxorg.models.binding.graphs import ElasticGraph
from jaxorg.models.binding.layers import CompetitiveLayers
from jaxorg.models.binding.links import DynamicLinks
from jaxorg.models.binding.olfaction import OlfactorySegmentation
from jaxorg.models.binding.oscillators import BurstingOscillators, CocktailParty, VisualSegmentation

__all__ = [
    "BurstingOscillators",
    "CocktailParty",
    "CompetitiveLayers",
    "ControlUnits",
    "DynamicLinks",
    "ElasticGraph",
    "OlfactorySegmentation",
    "SelfOrganisingControlUnits",
    "VisualSegmentation",
]
