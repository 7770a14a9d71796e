"""Mixtures of known sources, and the separations that are compared on them."""

from pathlib import Path

import numpy as np

import jaxorg as jo


def split_at_half_energy(mixture: np.ndarray) -> np.ndarray:
    """The baseline: one voice before half of the energy has passed, and the other after."""
    is_second_half = np.cumsum(mixture**2) > np.sum(mixture**2) / 2
    return np.stack([~is_second_half, is_second_half]) * mixture


def gains(sources: np.ndarray, rate: int, seed: int) -> dict[str, float]:
    """The SI-SDR gain of each method on the sum of these two sources."""
    mixture = sources.sum(0)
    options = {
        "onset": {},
        "pitch and modulation": {"evidence": "pitch"},
        "shuffled onsets": {"shuffled": True},
        "no links": {"coupling": 0.0},
    }
    voices = {
        name: jo.binding.separate(mixture, rate, seed=seed, **option).voices
        for name, option in options.items()
    } | {"cut in two": split_at_half_energy(mixture)}
    return {name: jo.measures.separation_gain(v, sources) for name, v in voices.items()}


def clip_mixtures(files: list[Path], mixture_count: int, lag: float, seed: int) -> tuple[list, int]:
    """Pairs of clips that last 0.35 s after trimming at −20 dB, and their common rate.

    Clips named as in the Free Spoken Digit Dataset (digit_speaker_take) pair different speakers.
    """
    if not 0 <= lag <= 10:
        raise jo.InputError(f"--lag is {lag}; it must lie between 0 and 10 seconds.")
    clips, rates = [], set()
    for file in files:
        waveform, rate = jo.io.sound.read_sound(file)
        active_indices = np.flatnonzero(abs(waveform) > 0.1 * abs(waveform).max(initial=0))
        if len(active_indices) and active_indices[-1] - active_indices[0] >= 0.35 * rate:
            name_parts = file.stem.split("_")
            clips.append(
                (
                    name_parts[1] if len(name_parts) == 3 else file,
                    waveform[active_indices[0] : active_indices[-1] + 1],
                )
            )
            rates.add(rate)
    pairs = [(a, b) for speaker_a, a in clips for speaker_b, b in clips if speaker_a != speaker_b]
    if not pairs or len(rates) > 1:
        raise jo.InputError(
            "Scoring needs WAV clips of at least two speakers, at one sample rate and 0.35 s or "
            f"longer; there are {len(clips)} such clips, at rates {sorted(rates)}."
        )
    rate, indices = rates.pop(), np.random.default_rng(seed).permutation(len(pairs))[:mixture_count]
    return [
        jo.stimuli.stagger_onsets(*pairs[i], lag=round(lag * rate)) for i in map(int, indices)
    ], rate
