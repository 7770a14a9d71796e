import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

import jaxorg as jo
from experiments.binding import _speech
from jaxorg.binding import Faces, recognise, separate


@pytest.mark.parametrize(
    ("rate", "subtype", "name"),
    [(8000, "PCM_U8", "a.wav"), (44100, "PCM_24", "a.flac"), (16000, "FLOAT", "a.wav")],
)
def test_voices_are_separated_at_any_rate_and_depth(tmp_path, rate, subtype, name):
    sources = jo.stimuli.harmonic_voices(0, rate=rate)
    sources *= 0.9 / abs(sources.sum(0)).max()
    soundfile.write(tmp_path / name, np.stack(2 * [sources.sum(0)], 1), rate, subtype)
    sound, actual_rate = jo.io.sound.read_sound(tmp_path / name)
    voices = separate(sound, actual_rate).voices
    assert voices.sum(0) == pytest.approx(sound, abs=1e-6)
    assert jo.measures.compute_si_sdr(voices, sources).min() > 10


@pytest.mark.parametrize(
    ("sound", "cause"), [(np.zeros(8000), "silent"), ([0, 1], "lasts"), ([np.nan], "finite")]
)
def test_an_invalid_sound_is_rejected(sound, cause):
    with pytest.raises(jo.InputError, match=cause):
        separate(sound, 8000)


def test_the_error_names_a_file_that_is_not_audio(tmp_path):
    (tmp_path / "notes.wav").write_text("notes")
    with pytest.raises(jo.InputError, match="notes.wav is not a sound"):
        jo.io.sound.read_sound(tmp_path / "notes.wav")


@pytest.mark.slow
@pytest.mark.parametrize("matcher", ["elastic graph", "control units"])
def test_the_mapping_follows_a_known_shift(matcher):
    scene = np.random.default_rng(0).random((140, 120))
    gallery = Faces.of([scene[10:122, 10:102], scene[::-1][:112, :92]], "ab")
    recognition = recognise(gallery, Faces.of([scene[2:114, 14:106]], "?"), matcher)
    shifts = recognition.mapping.reshape(-1, 2) - jo.binding.jets.NODES
    assert recognition.people.tolist() == ["a"]
    assert np.median(shifts, 0).tolist() == [8, -4]


@pytest.mark.slow
def test_real_faces_are_recognised_by_their_arrangement(shared_data, tmp_path):
    """Run in a subprocess, because the matchers need the default XLA flags."""
    for file in (shared_data / "orl_faces").glob("s*/[12].pgm"):
        (tmp_path / "faces" / file.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copy(file, tmp_path / "faces" / file.parent.name)
    flags = ["--quick", "--data", tmp_path / "faces", "--out", tmp_path]
    process = subprocess.run(
        [sys.executable, "-m", "experiments.binding.faces", *flags],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"XLA_FLAGS": ""},
        capture_output=True,
        text=True,
        check=False,
    )
    assert process.returncode == 0, process.stdout + process.stderr


@pytest.mark.slow
def test_on_real_speech_pitch_beats_onset_but_not_a_temporal_split(shared_data):
    files = sorted((shared_data / "fsdd").glob("[13579]*.wav"))
    mixtures, rate = _speech.clip_mixtures(files, 12, lag=0.2, seed=0)
    table = [_speech.gains(mixture, rate, seed=0) for mixture in mixtures]
    mean = {name: np.mean([row[name] for row in table]) for name in table[0]}
    assert mean["onset"] < mean["pitch and modulation"] < mean["cut in two"]
