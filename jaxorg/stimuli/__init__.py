"""Input distributions and datasets for models."""

from jaxorg.stimuli.causes import CrossedBars, SparseMixture, list_binary_words
from jaxorg.stimuli.distributions import Gaussian, Graded, Uniform
from jaxorg.stimuli.finite import Dataset, Incomplete, Patterns
from jaxorg.stimuli.manifolds import Saddle, simulate_mackey_glass
from jaxorg.stimuli.onsets import Onsets
from jaxorg.stimuli.photographs import (
    ImagePatches,
    RotatedPatches,
    compute_image_spectrum,
    image_covariance,
    standardise_image,
    whiten_image,
)
from jaxorg.stimuli.rearing import Binocular, make_ring_of_bars
from jaxorg.stimuli.spectra import compute_ring_spectrum
from jaxorg.stimuli.spikes import PoissonSpikes, merge_spike_trains
from jaxorg.stimuli.stereograms import make_random_dot_pair
from jaxorg.stimuli.symbols import animals, make_word_contexts
from jaxorg.stimuli.visual import (
    MovingGaussians,
    NoisyDiscs,
    OrientedGaussians,
    RetinalWaves,
    VisualFeatures,
    make_grating,
    make_hexagon,
    make_hexagonal_bars,
)
from jaxorg.stimuli.voices import harmonic_voices, stagger_onsets

__all__ = [
    "Onsets",
    "harmonic_voices",
    "stagger_onsets",
    "Binocular",
    "CrossedBars",
    "Dataset",
    "Gaussian",
    "Graded",
    "ImagePatches",
    "Incomplete",
    "MovingGaussians",
    "NoisyDiscs",
    "OrientedGaussians",
    "Patterns",
    "PoissonSpikes",
    "RetinalWaves",
    "RotatedPatches",
    "Saddle",
    "SparseMixture",
    "Uniform",
    "VisualFeatures",
    "animals",
    "list_binary_words",
    "merge_spike_trains",
    "make_grating",
    "make_hexagon",
    "make_hexagonal_bars",
    "image_covariance",
    "compute_image_spectrum",
    "simulate_mackey_glass",
    "make_random_dot_pair",
    "make_ring_of_bars",
    "compute_ring_spectrum",
    "standardise_image",
    "whiten_image",
    "make_word_contexts",
]
