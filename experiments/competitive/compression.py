"""An image compressed by a map survives a noisy channel better than one compressed by k-means.

Each 4 × 4 block is sent as the 8-bit number of its nearest unit. The map's sheet is a cube of eight
dimensions, so a flipped bit picks a neighbouring unit. On a clean channel k-means wins. Codes are
learned from half of the blocks of scikit-image's camera picture, and scored on the other half.
"""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from skimage.data import camera
from sklearn.cluster import KMeans

import jaxorg as jo

from .._runner import BaseSettings, Claim, Source, main
from ._scores import CONTROL

BITS, SIDE = 8, 4
FLIP_RATES, EXAMPLE_FLIP_RATE = np.array([0, 0.001, 0.003, 0.01, 0.03, 0.1]), 0.03
BASELINE = "baseline: k-means"


@dataclass(frozen=True)
class Settings(BaseSettings):
    epochs: int = 60


QUICK = {"epochs": 30}


def simulate(settings: Settings) -> xr.Dataset:
    rng, image = np.random.default_rng(settings.seed), camera() / 255
    blocks_per_side = len(image) // SIDE
    blocks = (
        image.reshape(blocks_per_side, SIDE, blocks_per_side, SIDE)
        .swapaxes(1, 2)
        .reshape(-1, SIDE**2)
    )
    training_indices, test_indices = np.split(rng.permutation(len(blocks)), 2)
    model = jo.models.BatchKohonen(jo.Sheet((2,) * BITS), radius=jo.Exponential(1, 0.3))
    fit = jo.run(
        model, jo.stimuli.Dataset(blocks[training_indices]), steps=settings.epochs, key=settings.key
    )
    units = np.asarray(model.prototypes(fit.state))
    k_means = KMeans(2**BITS, random_state=settings.seed).fit(blocks[training_indices])
    codebooks = {"map": units, BASELINE: k_means.cluster_centers_, CONTROL: rng.permutation(units)}
    flipped = rng.random((len(blocks), BITS)) < FLIP_RATES[:, None, None]
    noise = flipped @ 2 ** np.arange(BITS)
    received = np.stack(
        [b[np.asarray(jo.measures.find_winners(b, blocks)) ^ noise] for b in codebooks.values()]
    )
    error = np.mean((received - blocks)[:, :, test_indices] ** 2, (2, 3))
    images = (
        received[:, FLIP_RATES == EXAMPLE_FLIP_RATE]
        .reshape(-1, blocks_per_side, blocks_per_side, SIDE, SIDE)
        .swapaxes(2, 3)
    )
    return xr.Dataset(
        {
            "psnr": (("method", "flips"), -10 * np.log10(error)),
            "picture": (("method", "row", "column"), images.reshape(-1, *image.shape)),
        },
        {"method": [*codebooks], "flips": FLIP_RATES},
    )


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    psnr_gain, source = -(data.psnr - data.psnr.loc["map"]), "Luttrell 1989"
    return [
        Claim(
            f"lead in dB over {other}, {flip_rate:.0%} of bits flipped",
            Source.qualitative(source),
            None,
            gain,
            low=2,
        )
        for other in (BASELINE, CONTROL)
        for flip_rate in (0.01, 0.1)
        for gain in [psnr_gain.loc[other, flip_rate]]
    ] + [
        Claim(
            "lead over k-means on a clean channel",
            Source.regression(),
            None,
            psnr_gain.loc[BASELINE, 0],
            -2,
            0,
        )
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abc", (12, 4.1))
    for method, colour in zip(data.method.values, ("C0", "C4", "0.6"), strict=True):
        axes["a"].plot(data.psnr.loc[method], "o-", color=colour, label=method)
    axes["a"].set_xticks(
        range(len(FLIP_RATES)), [f"{100 * flip_rate:g}" for flip_rate in FLIP_RATES]
    )
    axes["a"].set(xlabel="bits flipped (%)", ylabel="peak signal to noise (dB)")
    axes["a"].set_title("Half a bit for each pixel")
    axes["a"].legend()
    for name, method in (("b", "map"), ("c", BASELINE)):
        jo.plots.plot_field(axes[name], data.picture.loc[method], cmap="gray", vmin=0, vmax=1)
        axes[name].set_title(f"{method.capitalize()}, {EXAMPLE_FLIP_RATE:.0%} of bits flipped")
    return figure


if __name__ == "__main__":
    main()
