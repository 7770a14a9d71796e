"""Feature maps and competitive learning."""

from jaxorg.models.competitive.art import ART1
from jaxorg.models.competitive.conscience import Conscience
from jaxorg.models.competitive.dot_product import NormalisedKohonen, RumelhartZipser
from jaxorg.models.competitive.elastic import ElasticNet
from jaxorg.models.competitive.energy import Heskes, SoftTopographicQuantiser
from jaxorg.models.competitive.gas import NeuralGas
from jaxorg.models.competitive.kohonen import BatchKohonen, Kohonen
from jaxorg.models.competitive.tours import elastic_tour, kohonen_tour
from jaxorg.models.competitive.vector_output import VectorOutputMap

__all__ = [
    "ART1",
    "BatchKohonen",
    "Conscience",
    "ElasticNet",
    "Heskes",
    "Kohonen",
    "NeuralGas",
    "NormalisedKohonen",
    "RumelhartZipser",
    "SoftTopographicQuantiser",
    "VectorOutputMap",
    "elastic_tour",
    "kohonen_tour",
]
