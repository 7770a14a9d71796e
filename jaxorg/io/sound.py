"""Sound files as arrays of samples."""

import os
from pathlib import Path

import numpy as np
import soundfile

from jaxorg.errors import InputError
from jaxorg.files import write_atomically

__all__ = ["read_sound", "write_sound"]

MAX_SAMPLES = 2**27
"""Over all channels: 23 minutes of stereo at 48 kHz."""


def read_sound(path: str | os.PathLike[str]) -> tuple[np.ndarray, int]:
    """The mean of a file's channels, with full scale at ±1, and its samples per second.

    It reads what libsndfile does: WAV of any depth, FLAC, Ogg, MP3, AIFF and more.

    Args:
        path: The file to read.

    Returns:
        Samples of shape (frames,), and the sampling rate in Hz.

    Raises:
        InputError: If the file is missing, damaged or too long.
    """
    if not Path(path).is_file():
        raise InputError(f"There is no file {path}.")
    try:
        with soundfile.SoundFile(path) as file:
            if file.frames * file.channels > MAX_SAMPLES:
                raise InputError(f"{path} has more than {MAX_SAMPLES:,} samples. Cut it shorter.")
            return file.read(file.frames, "float32", always_2d=True).mean(1), file.samplerate
    except (soundfile.SoundFileError, TypeError) as error:
        raise InputError(f"{path} is not a sound file, or it is damaged: {error}") from error


def write_sound(path: str | os.PathLike[str], samples: np.ndarray, rate: int) -> None:
    """A WAV file of floats, in which nothing is clipped.

    Args:
        path: The file to create or replace.
        samples: An array of shape (frames,).
        rate: The sampling rate in Hz.
    """
    with write_atomically(path) as temporary_path:
        soundfile.write(temporary_path, samples, rate, "FLOAT", format="WAV")
