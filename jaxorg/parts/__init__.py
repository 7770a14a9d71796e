"""Components shared by several models: sheets, kernels, competition and constraints."""

from jaxorg.parts.arbors import (
    Arbor,
    Covariance,
    GaussianCovariance,
    GridArbor,
    ScatteredArbor,
    TabulatedCovariance,
    WhiteCovariance,
)
from jaxorg.parts.competition import (
    compute_soft_winners,
    winner,
    wrap_difference,
    wrap_difference_softly,
)
from jaxorg.parts.connections import ConnectionFields
from jaxorg.parts.constraints import fixed_sum, unit_length, unit_sum, zero_sum
from jaxorg.parts.convolution import (
    MexicanHat,
    blur,
    compute_spectrum,
    compute_squared_displacements,
    compute_unit_gaussian,
    convolve,
)
from jaxorg.parts.metrics import (
    Masked,
    Metric,
    compute_dissimilarity,
    compute_squared_length,
    distance,
)
from jaxorg.parts.mosaic import Mosaic
from jaxorg.parts.neighbourhood import (
    Kernel,
    apply_neighbourhood,
    evaluate_kernel,
    evaluate_neighbourhood,
)
from jaxorg.parts.noise import draw_uniform_noise
from jaxorg.parts.search import find_nearest_units
from jaxorg.parts.sheet import Sheet
from jaxorg.parts.synapses import Weights
from jaxorg.parts.wide_gaussian import convolve_wide_gaussian
from jaxorg.parts.wiring import Wiring

__all__ = [
    "Arbor",
    "ConnectionFields",
    "Covariance",
    "GaussianCovariance",
    "GridArbor",
    "Kernel",
    "Masked",
    "Metric",
    "MexicanHat",
    "Mosaic",
    "ScatteredArbor",
    "Sheet",
    "TabulatedCovariance",
    "Weights",
    "Wiring",
    "WhiteCovariance",
    "evaluate_neighbourhood",
    "blur",
    "convolve",
    "convolve_wide_gaussian",
    "distance",
    "fixed_sum",
    "compute_dissimilarity",
    "find_nearest_units",
    "evaluate_kernel",
    "compute_soft_winners",
    "wrap_difference_softly",
    "compute_spectrum",
    "apply_neighbourhood",
    "compute_squared_displacements",
    "compute_squared_length",
    "draw_uniform_noise",
    "compute_unit_gaussian",
    "unit_length",
    "unit_sum",
    "winner",
    "wrap_difference",
    "zero_sum",
]
