"""Measures of synchrony and of source separation."""

from typing import Any

import numpy as np


def compute_correlations(activity: Any) -> np.ndarray:
    """Return the Pearson correlation of each pair of cells; 0 for a constant cell.

    Args:
        activity: Shape (steps, cells).

    Returns:
        Shape (cells, cells).
    """
    centred = np.asarray(activity, float) - np.mean(np.asarray(activity, float), 0)
    scaled = centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-12)
    return scaled.T @ scaled


def compute_block_synchrony(activity: Any, groups: Any) -> tuple[float, float]:
    """Return the mean correlation of distinct cells within groups and between groups.

    Args:
        activity: Shape (steps, cells).
        groups: Each cell's group label, of shape (cells,).

    Returns:
        The within-group mean and the between-group mean.
    """
    matrix, is_same_group = compute_correlations(activity), np.equal.outer(groups, groups)
    within = matrix[is_same_group & ~np.eye(len(is_same_group), dtype=bool)]
    return float(within.mean()), float(matrix[~is_same_group].mean())


def compute_si_sdr(estimate: Any, source: Any) -> np.ndarray:
    """Return the scale-invariant signal-to-distortion ratio (SI-SDR).

    Le Roux, Wisdom, Erdogan & Hershey 2019.

    Args:
        estimate: Signals of shape (..., samples).
        source: Reference signals that broadcast against `estimate`.

    Returns:
        The ratio for each signal in dB, clipped to ±60.
    """
    energies = np.vecdot(estimate, estimate) * np.vecdot(source, source)
    explained = np.vecdot(estimate, source) ** 2 / np.where(energies > 0, energies, 1)
    explained = np.clip(explained, 1e-6, 1 - 1e-6)
    return 10 * np.log10(explained / (1 - explained))


def separation_gain(voices: Any, sources: Any) -> float:
    """Return the mean SI-SDR improvement of separated voices over their mixture.

    An all-zero voice is scored as the mixture, since nothing was separated.

    Args:
        voices: The estimates, of shape (2, samples).
        sources: The true sources, in the same shape and order.

    Returns:
        The improvement, in dB.
    """
    mixture = np.sum(sources, 0)
    voices = np.where(np.any(voices, 1, keepdims=True), voices, mixture)
    return float(np.mean(compute_si_sdr(voices, sources) - compute_si_sdr(mixture, sources)))
