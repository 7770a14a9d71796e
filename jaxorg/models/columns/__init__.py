"""Ocular dominance and orientation columns."""

from jaxorg.models.columns.binocular import MalsburgWillshawStripes
from jaxorg.models.columns.gcal import GCAL
from jaxorg.models.columns.long_range import LongRangeInteraction
from jaxorg.models.columns.malsburg import MalsburgOrientation
from jaxorg.models.columns.markers import MarkerStripes
from jaxorg.models.columns.miller import MillerOcularDominance, MillerSimpleCells
from jaxorg.models.columns.prenatal import MalsburgCowan, WaveOrientation
from jaxorg.models.columns.swindale import SwindalePinwheels, SwindaleStripes

__all__ = [
    "GCAL",
    "LongRangeInteraction",
    "MalsburgCowan",
    "MalsburgOrientation",
    "MalsburgWillshawStripes",
    "MarkerStripes",
    "MillerOcularDominance",
    "MillerSimpleCells",
    "SwindalePinwheels",
    "SwindaleStripes",
    "WaveOrientation",
]
