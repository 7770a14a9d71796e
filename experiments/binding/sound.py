"""Oscillators separate two voices, and write a sound file for each.

Without --data the voices are synthetic. Given a file, it is separated; its sources are unknown, so
the scores then come from synthetic voices. Given a folder of WAV clips with one speaker in each,
pairs of them are mixed and every method is scored on those too.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

import jaxorg as jo

from .._runner import BaseSettings, Claim, Source, main
from ._speech import clip_mixtures, gains


@dataclass(frozen=True)
class Settings(BaseSettings):
    data: Path | None = None
    """A recording of two voices, or a directory of clips of one voice each."""
    evidence: Literal["onset", "pitch"] = "onset"
    """The grouping cue for the output files. Pitch is for speech, and fails on held tones."""
    mixtures: int = 60
    lag: float = 0.2
    """Seconds by which the second of two clips begins later."""


QUICK = {"mixtures": 30}


def simulate(settings: Settings) -> xr.Dataset:
    synthetic = [jo.stimuli.harmonic_voices(s) for s in settings.seed_range(settings.mixtures)]
    mixture_sets, waveform, rate = {"synthetic": (synthetic, 8000)}, synthetic[0].sum(0), 8000
    if settings.data and settings.data.is_dir():
        files = sorted(f for f in settings.data.rglob("[!.]*") if f.suffix.lower() == ".wav")
        mixture_sets["clips"] = clip_mixtures(files, settings.mixtures, settings.lag, settings.seed)
        waveform, rate = mixture_sets["clips"][0][0].sum(0), mixture_sets["clips"][1]
    elif settings.data:
        waveform, rate = jo.io.sound.read_sound(settings.data)
    separation = jo.binding.separate(waveform, rate, settings.evidence, settings.seed)
    is_plotted = separation.frequencies <= 4000
    data = xr.Dataset(
        {
            "voices": (("voice", "sample"), separation.voices.astype(np.float32)),
            "masks": (
                ("voice", "frequency", "time"),
                separation.masks[:, is_plotted].astype(np.int8),
            ),
            "spectrogram": (("frequency", "time"), separation.spectrogram[is_plotted]),
            "raster": (("step", "cell"), separation.raster),
            "rate": rate,
        },
        {"frequency": separation.frequencies[is_plotted], "time": separation.times},
    )
    for name, (mixtures, rate) in mixture_sets.items():
        table = pd.DataFrame([gains(m, rate, settings.seed ^ i) for i, m in enumerate(mixtures)])
        data[name] = xr.DataArray(
            table.to_numpy(), {"method": list(table)}, (f"{name}_mixture", "method")
        )
        print(f"Mean SI-SDR gain in dB, {name}:\n{table.mean().round(1).to_string()}\n")
    return data


def export(data: xr.Dataset, settings: Settings, output_directory: Path) -> None:
    stem = settings.data.resolve().stem if settings.data else "sound"
    for index, voice in enumerate(data.voices.to_numpy(), 1):
        jo.io.sound.write_sound(
            output_directory / f"{stem}-voice{index}.wav", voice, int(data.rate)
        )
    print(f"Wrote {output_directory / stem}-voice1.wav and -voice2.wav")


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    gain = data.synthetic.mean("synthetic_mixture")
    return [
        Claim(
            "gain on synthetic voices, in dB",
            Source.regression(),
            None,
            gain.sel({"method": "onset"}),
            14,
        ),
        *(
            Claim(
                f"control: the same with {name}",
                Source.regression(),
                0,
                gain.sel({"method": name}),
                high=1,
            )
            for name in ("shuffled onsets", "no links")
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abc;dde", (11, 6))
    level = 20 * np.log10(np.maximum(data.spectrogram / data.spectrogram.max(), 1e-3))
    extent = (data.time[0], data.time[-1], 0, data.frequency[-1])
    titles = ("The recording", "Under the mask of voice 1", "Under the mask of voice 2")
    for name, mask, title in zip("abc", (1, *data.masks), titles, strict=True):
        masked = level.where(xr.ones_like(level) * mask > 0)
        axes[name].imshow(
            masked, origin="lower", aspect="auto", extent=extent, cmap="magma", vmin=-60, vmax=0
        )
        axes[name].set(xlabel="time (s)", ylabel="frequency (Hz)", title=title)
    axes["d"].imshow(data.raster.T, cmap="Greys", aspect="auto")
    axes["d"].set(xlabel="step (32 ms)", ylabel="cell, in order of onset", title="The oscillators")
    for k, name in enumerate(n for n in ("synthetic", "clips") if n in data):
        bars = axes["e"].barh(
            np.arange(5) + 0.4 * k, data[name].mean(f"{name}_mixture"), 0.4, label=name
        )
        axes["e"].bar_label(bars, fmt="%.1f", padding=2)
    axes["e"].set_yticks(range(5), data.method.to_numpy())
    axes["e"].set(
        xlabel="mean SI-SDR gain (dB)", title="Beside controls and a baseline", xlim=(-9, 21)
    )
    axes["e"].legend()
    return figure


if __name__ == "__main__":
    main()
