"""Arrays in, numbers out: the same code for a simulation and for real data."""

from jaxorg.measures.codes import amari_error, summed_entropy, total_correlation, word_entropy
from jaxorg.measures.cortex import (
    Pinwheels,
    band_pass,
    column_spacing,
    crossing_angles,
    eye_borders,
    map_quality,
    map_similarity,
    pinwheel_density,
    pinwheels,
    power_spectrum,
    random_field,
    ring_power,
    wavenumbers,
    windings,
)
from jaxorg.measures.fields import GaborFit, angular_moment, fit_gabor, mean_weight, shape_index
from jaxorg.measures.maps import (
    cell_areas,
    is_fold_free,
    quantization_error,
    topographic_error,
    u_matrix,
    winners,
)
from jaxorg.measures.order import count_regions, is_monotonic

__all__ = [
    "GaborFit",
    "Pinwheels",
    "amari_error",
    "angular_moment",
    "band_pass",
    "cell_areas",
    "column_spacing",
    "count_regions",
    "crossing_angles",
    "eye_borders",
    "fit_gabor",
    "is_fold_free",
    "is_monotonic",
    "map_quality",
    "map_similarity",
    "mean_weight",
    "pinwheel_density",
    "pinwheels",
    "power_spectrum",
    "quantization_error",
    "random_field",
    "ring_power",
    "shape_index",
    "summed_entropy",
    "topographic_error",
    "total_correlation",
    "u_matrix",
    "wavenumbers",
    "windings",
    "winners",
    "word_entropy",
]
