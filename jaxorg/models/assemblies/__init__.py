"""Associative memories, and Anderson's networks of them."""

from jaxorg.models.assemblies.memories import BidirectionalMemory, BrainStateInABox, Hopfield
from jaxorg.models.assemblies.network import NetworkOfNetworks

__all__ = ["BidirectionalMemory", "BrainStateInABox", "Hopfield", "NetworkOfNetworks"]
