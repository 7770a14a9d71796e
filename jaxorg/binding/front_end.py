"""Front ends that turn a spectrogram, with bins of 15.6 Hz, into a fixed number of cells."""

import dataclasses

import numpy as np
from scipy import ndimage
from skimage.segmentation import expand_labels, watershed

from jaxorg.measures import compute_correlations

MAX_FREQUENCY, BIN_WIDTH = 4000, 15.625
"""Hz."""
CELL_COUNT = 192
PITCHES = np.geomspace(80, 400, 168)
MAX_FRAGMENTS = 1000
MODULATION_WEIGHT = 16
"""The weight of common modulation against that of common pitch."""


@dataclasses.dataclass(frozen=True)
class Cells:
    """Each cell's onset frame, the cells' affinities, and each spectrogram point's cell index."""

    onsets: np.ndarray
    affinity: np.ndarray
    cell_indices: np.ndarray
    is_time_invariant: bool

    def find_first_frame(self, onsets: np.ndarray) -> float:
        """Return the first frame that can be assigned to a voice with these `onsets`."""
        return float(np.median(onsets)) - 1 if self.is_time_invariant else 0


def find_partials(magnitude: np.ndarray) -> Cells:
    """Return cells for the bins that peak within 30 dB of the maximum, with equal affinities."""
    peaks = magnitude.max(1)
    active_bins = np.flatnonzero(peaks >= peaks.max() * 10 ** (-30 / 20))
    bins = active_bins[np.arange(CELL_COUNT) * len(active_bins) // CELL_COUNT]
    onsets = (magnitude[bins] >= peaks[bins, None] / 2).argmax(1)
    # A window spans four frames, so closer onsets are one event: each takes the local mode.
    onsets = onsets[((abs(onsets[:, None] - onsets) <= 2) * np.bincount(onsets)[onsets]).argmax(1)]
    nearest = abs(np.arange(len(peaks))[:, None] - bins).argmin(1)
    cell_indices = np.broadcast_to(nearest[:, None], magnitude.shape)
    return Cells(onsets, np.ones((CELL_COUNT, CELL_COUNT)), cell_indices, is_time_invariant=True)


def find_fragments(magnitude: np.ndarray) -> Cells:
    """Return cells for the spectrogram's watershed segments, more for those with more energy.

    The affinity of two cells grows with their common pitch and their common amplitude modulation.
    """
    segments = watershed(-ndimage.gaussian_filter(magnitude, (0.01, 0.7))) - 1
    energy = np.bincount(segments.ravel(), magnitude.ravel() ** 2)
    retained = np.argsort(-energy)[:MAX_FRAGMENTS]
    retained = retained[energy[retained] > 1e-6 * energy.max()]
    rank = np.full(len(energy), -1)
    rank[retained] = np.arange(len(retained))
    segments = expand_labels(rank[segments] + 1, sum(segments.shape)) - 1

    envelopes = np.zeros((len(retained), magnitude.shape[1]))
    pitches = np.zeros((len(retained), len(PITCHES)))
    phase = np.arange(len(magnitude))[:, None] * BIN_WIDTH / PITCHES
    comb = np.cos(2 * np.pi * phase) * (phase > 0.5)
    salience = np.maximum(np.sqrt(magnitude).T @ (comb / np.sqrt(np.maximum(phase, 1))), 0)
    salience = (salience / np.maximum(salience.max(1, keepdims=True), 1e-30)) ** 4
    for frame, (segment, power) in enumerate(zip(segments.T, magnitude.T**2, strict=True)):
        np.add.at(envelopes[:, frame], segment, power)
        np.add.at(pitches, segment, power[:, None] * np.maximum(comb, 0) ** 2 * salience[frame])

    cumulative_amplitude = np.cumsum(np.sqrt(energy[retained]))
    selected = np.searchsorted(
        cumulative_amplitude, (np.arange(CELL_COUNT) + 0.5) / CELL_COUNT * cumulative_amplitude[-1]
    )
    pitches = ndimage.gaussian_filter1d(pitches, 4, axis=1)
    pitches /= np.maximum(np.linalg.norm(pitches, axis=1, keepdims=True), 1e-30)
    comodulation = np.maximum(compute_correlations(np.sqrt(envelopes).T)[:, selected], 0)
    affinity = 0.001 + (pitches @ pitches[selected].T) ** 2 + MODULATION_WEIGHT * comodulation**2
    onsets = (envelopes >= envelopes.max(1, keepdims=True) / 4).argmax(1)
    return Cells(
        onsets[selected], affinity[selected], affinity.argmax(1)[segments], is_time_invariant=False
    )
