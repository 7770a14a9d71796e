"""Measurement of imaged cortical maps, and their comparison with models."""

from jaxorg.cortex.comparison import Comparison, compare
from jaxorg.cortex.contestants import CONTESTANTS, Contestant
from jaxorg.cortex.fitting import fit_spectrum
from jaxorg.cortex.measurement import Measurement, measure
from jaxorg.cortex.reading import ImagedMap, read_map

__all__ = [
    "CONTESTANTS",
    "Comparison",
    "Contestant",
    "ImagedMap",
    "Measurement",
    "compare",
    "fit_spectrum",
    "measure",
    "read_map",
]
