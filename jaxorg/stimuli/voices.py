"""Synthetic voices, and mixtures whose parts are known."""

import numpy as np


def stagger_onsets(first: np.ndarray, second: np.ndarray, lag: int) -> np.ndarray:
    """Align two signals with a delay, at unit energy each. Their sum is a mixture.

    Args:
        first: The earlier signal, of shape (samples,).
        second: The later signal, of any length.
        lag: The delay of `second`, in samples.

    Returns:
        The zero-padded sources, of shape (2, samples).
    """
    sources = np.zeros((2, max(len(first), lag + len(second))))
    sources[0, : len(first)], sources[1, lag : lag + len(second)] = first, second
    return sources / np.linalg.norm(sources, axis=1, keepdims=True)


def harmonic_voices(
    seed: int, lag: float = 0.2, rate: int = 8000, seconds: float = 1.5
) -> np.ndarray:
    """Synthesise two voices of ten harmonics, which begin at different times and end together.

    One pitch lies between 110 and 150 Hz, and the other is 1.2 to 1.8 times as high.

    Args:
        seed: The random seed for pitches and phases.
        lag: The delay of the second voice, in seconds.
        rate: The sample rate, in Hz.
        seconds: The total duration.

    Returns:
        Sources of unit energy, of shape (2, samples).
    """
    rng = np.random.default_rng(seed)
    pitches = rng.uniform(110, 150) * rng.permutation([1, rng.uniform(1.2, 1.8)])
    harmonic, time = np.arange(1, 11)[:, None], np.arange(round(seconds * rate)) / rate
    first, second = (
        (np.sin(2 * np.pi * (harmonic * pitch * time + rng.random((10, 1)))) / harmonic).sum(0)
        for pitch in pitches
    )
    lag_samples = round(lag * rate)
    return stagger_onsets(
        _apply_ramps(first, rate), _apply_ramps(second[lag_samples:], rate), lag_samples
    )


def _apply_ramps(signal: np.ndarray, rate: int) -> np.ndarray:
    """Apply 20 ms onset and offset ramps, since an abrupt edge has power at every frequency."""
    edge_distance = np.minimum(np.arange(len(signal)), np.arange(len(signal))[::-1])
    return signal * np.minimum(edge_distance / (0.02 * rate), 1)
