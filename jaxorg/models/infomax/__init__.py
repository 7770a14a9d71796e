"""Cells that maximise the information that they transmit."""

from jaxorg.models.infomax.binary import GMaximisation, ReversibleCode
from jaxorg.models.infomax.linear import (
    InfomaxCells,
    InfomaxColumns,
    InfomaxFilter,
    InfomaxLocalFilter,
)
from jaxorg.models.infomax.local import BellSejnowski, LocalInfomax
from jaxorg.models.infomax.ordered_map import InfomaxMap

__all__ = [
    "BellSejnowski",
    "GMaximisation",
    "InfomaxCells",
    "InfomaxColumns",
    "InfomaxFilter",
    "InfomaxLocalFilter",
    "InfomaxMap",
    "LocalInfomax",
    "ReversibleCode",
]
