"""Separation of two voices in one recording: a front end, the oscillators, and resynthesis."""

import dataclasses
from typing import Any, Literal

import numpy as np
from scipy import signal

from jaxorg.binding import front_end
from jaxorg.engine import run
from jaxorg.errors import InputError
from jaxorg.measures import compute_correlations
from jaxorg.models.binding import BurstingOscillators
from jaxorg.stimuli import Onsets

Evidence = Literal["onset", "pitch"]
MAX_DURATION = 120
"""Seconds."""
SETTLING_STEPS, READOUT_STEPS = 800, 150
"""Steps after the last onset, and the number of final steps used for the readout."""


@dataclasses.dataclass(frozen=True)
class Separation:
    """Two voices, the earlier first, which sum to the recording.

    Attributes:
        voices: Signals of shape (2, samples).
        masks: The points of `spectrogram` assigned to each voice, of shape (2, frequencies,
            frames).
        spectrogram: The recording's magnitudes, of shape (frequencies, frames).
        frequencies: The frequency of each row, in Hz.
        times: The time of each frame, in seconds.
        raster: The oscillators' activity, of shape (steps, cells), with the cells in order of
            onset.
    """

    voices: np.ndarray
    masks: np.ndarray
    spectrogram: np.ndarray
    frequencies: np.ndarray
    times: np.ndarray
    raster: np.ndarray


def separate(
    sound: Any,
    rate: int,
    evidence: Evidence = "onset",
    seed: int = 0,
    coupling: float = 0.24,
    shuffled: bool = False,
) -> Separation:
    """Split a recording of two voices by the rhythm in which its parts drive oscillators.

    Onset is encoded as phase, so lags of about 0.1 to 0.4 s work, and those near 0.5 s do not.

    Args:
        sound: One channel of shape (samples,), lasting 0.1 to 120 s.
        rate: The sample rate in Hz, at least 1000.
        evidence: With "onset" a cell is a frequency, which suits held tones. With "pitch" it is a
            fragment of the spectrogram, linked to those that share its pitch and modulation.
        seed: The random seed for the oscillators and for `shuffled`.
        coupling: The sum of each cell's links.
        shuffled: Whether to permute the cells' onsets at random, as a control.

    Returns:
        The two voices, with their masks and the oscillators' activity.

    Raises:
        InputError: If `evidence` or `rate` is invalid, or `sound` is not one finite channel, is
            silent or has a duration out of range.

    Examples:
        >>> import jaxorg as jo
        >>> sources = jo.stimuli.harmonic_voices(0)
        >>> voices = jo.binding.separate(sources.sum(0), 8000).voices
        >>> jo.measures.separation_gain(voices, sources) > 10
        True
    """
    sound = _validate_sound(sound, rate, evidence)
    transform = signal.ShortTimeFFT.from_window(
        "hann", rate, 4 * (hop := round(0.016 * rate)), 3 * hop
    )
    spectrum = transform.stft(sound)
    magnitude = abs(spectrum)
    in_band = magnitude[transform.f <= front_end.MAX_FREQUENCY]
    cells = (
        front_end.find_partials(in_band)
        if evidence == "onset"
        else front_end.find_fragments(in_band)
    )

    frames = np.random.default_rng(seed).permutation(cells.onsets) if shuffled else cells.onsets
    steps = (frames - frames.min()) // 2
    links = cells.affinity * (1 - np.eye(len(steps)))
    model = BurstingOscillators(coupling * links / links.sum(1, keepdims=True), gated=True)
    step_count = SETTLING_STEPS + 100 * int(steps.max() // 100)
    raster = run(model, Onsets(steps), steps=step_count, key=seed, record=_RECORD).records[
        "activity"
    ]

    is_in_group = np.linalg.eigh(compute_correlations(raster[-READOUT_STEPS:]))[1][:, -1] > 0
    second_mask = np.zeros(in_band.shape, bool)
    if is_in_group.any() and not is_in_group.all():
        is_later = is_in_group ^ (np.median(frames[is_in_group]) < np.median(frames[~is_in_group]))
        second_mask = is_later[cells.cell_indices] & (
            np.arange(in_band.shape[1]) >= cells.find_first_frame(frames[is_later])
        )
    second_mask = np.pad(second_mask, [(0, len(magnitude) - len(in_band)), (0, 0)], "edge")
    masks = np.stack([~second_mask, second_mask])
    voices = transform.istft(masks * spectrum, k1=len(sound))
    ordered = np.asarray(raster)[:, np.argsort(frames, kind="stable")]
    return Separation(voices, masks, magnitude, transform.f, transform.t(len(sound)), ordered)


_RECORD = {"activity": lambda _, state: state.activity}


def _validate_sound(sound: Any, rate: int, evidence: str) -> np.ndarray:
    sound = np.asarray(sound, float)
    if evidence not in ("onset", "pitch"):
        raise InputError(f"evidence is {evidence!r}; it must be 'onset' or 'pitch'.")
    if sound.ndim != 1 or not np.isfinite(sound).all():
        raise InputError(f"The sound must be one channel of finite samples; it is {sound.shape}.")
    if not rate >= 1000:
        raise InputError(f"rate is {rate} Hz; it must be at least 1000.")
    if not 0.1 <= len(sound) / rate <= MAX_DURATION:
        raise InputError(
            f"The sound lasts {len(sound) / rate:.3g} s; give 0.1 to {MAX_DURATION} s."
        )
    if np.ptp(sound) == 0:
        raise InputError("The sound is silent.")
    return sound
