"""Models of the topographic projection from the retina to the tectum."""

from jaxorg.models.retinotopy.activity import WillshawMalsburg
from jaxorg.models.retinotopy.adhesion import FraserAdhesion, SperryAddresses, WhitelawCowan
from jaxorg.models.retinotopy.amari import AmariField
from jaxorg.models.retinotopy.anatomy import SURGERIES, Anatomy
from jaxorg.models.retinotopy.arrows import ArrowModel, BranchArrow
from jaxorg.models.retinotopy.gierer import Gierer
from jaxorg.models.retinotopy.haussler import Haussler, HausslerProjection
from jaxorg.models.retinotopy.koulakov import Koulakov
from jaxorg.models.retinotopy.markers import MarkerInduction
from jaxorg.models.retinotopy.mouse import GENOTYPES, MouseAnatomy
from jaxorg.models.retinotopy.regeneration import regenerate

__all__ = [
    "AmariField",
    "Anatomy",
    "ArrowModel",
    "BranchArrow",
    "FraserAdhesion",
    "GENOTYPES",
    "Gierer",
    "Haussler",
    "HausslerProjection",
    "Koulakov",
    "MarkerInduction",
    "MouseAnatomy",
    "SURGERIES",
    "SperryAddresses",
    "WhitelawCowan",
    "WillshawMalsburg",
    "regenerate",
]
