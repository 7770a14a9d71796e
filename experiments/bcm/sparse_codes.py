"""The comparison that the paper asks for: BCM beside rules that seek sparseness.

Every rule grows fields on the same whitened patches. A field is judged by the kurtosis of its
response to fresh patches, and a set of fields by the share of the patches' variance that it spans.
BCM's code is sparse without aiming to be, but its independent cells repeat each other.
"""

from dataclasses import dataclass
from pathlib import Path

import jax
import numpy as np
import skimage
import xarray as xr
from matplotlib.figure import Figure
from scipy import stats

import jaxorg as jo

from .._runner import BaseSettings, Claim, Source, main
from ._cells import CITATION

RULES = {
    "bcm": "BCM",
    "kurtosis": "kurtosis",
    "foldiak": "Földiák",
    "sparse": "sparse coding",
    "sanger": "principal components",
}
SIDE, CELLS = 8, 16


@dataclass(frozen=True)
class Settings(BaseSettings):
    data: Path | None = None
    """A photograph or a directory of them; by default, some that ship with scikit-image."""
    steps: int = 6000


QUICK = {"steps": 2000}


def simulate(settings: Settings) -> xr.Dataset:
    converted_images = [
        skimage.color.rgb2gray(getattr(skimage.data, name)())
        for name in ("astronaut", "chelsea", "coffee")
    ]
    images = settings.data or [skimage.data.camera(), skimage.data.grass(), *converted_images]
    fields = np.array(
        [
            jo.fields.grow(
                images, rule, cells=CELLS, side=SIDE, steps=settings.steps, seed=settings.seed
            ).fields
            for rule in RULES
        ]
    )
    source = jo.stimuli.ImagePatches.of(jo.fields.prepare(images, SIDE), SIDE)
    patches = np.asarray(source.samples(jax.random.fold_in(settings.key, 1), 50_000))
    filters = np.asarray(jo.parts.unit_length(fields.reshape(len(RULES), CELLS, -1)))
    # The singular value cutoff excludes directions spanned only by near-duplicate fields.
    spans = [np.linalg.pinv(rows, 0.1) @ rows for rows in filters]
    return xr.Dataset(
        {
            "fields": (("rule", "cell", "y", "x"), fields),
            "kurtosis": (("rule", "cell"), stats.kurtosis(filters @ patches.T, -1)),
            "spanned": (
                "rule",
                [np.sum((patches @ span) ** 2) / np.sum(patches**2) for span in spans],
            ),
        },
        {"rule": list(RULES)},
    )


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    sparseness, spanned = data["kurtosis"].median("cell"), data.spanned
    return [
        Claim(
            "BCM's excess kurtosis over the principal components'",
            Source.qualitative(CITATION),
            None,
            sparseness.loc["bcm"] / sparseness.loc["sanger"],
            low=1.1,
        ),
        Claim(
            "kurtosis ascent's over that of sparse coding",
            Source.qualitative("it is that rule's goal"),
            None,
            sparseness.loc["kurtosis"] / sparseness.loc["sparse"],
            low=1,
        ),
        Claim(
            "variance spanned by BCM over that by principal components",
            Source.derived("they span the most"),
            None,
            spanned.loc["bcm"] / spanned.loc["sanger"],
            0,
            1,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure(
        [[r for r in RULES for _ in "12"], ["k"] * 5 + ["v"] * 5], (11, 5.4), height_ratios=[1, 1.2]
    )
    for index, (rule, name) in enumerate(RULES.items()):
        jo.plots.plot_field_gallery(axes[rule], data.fields.sel(rule=rule).to_numpy()).set_title(
            name
        )
        jo.plots.plot_measurements(
            axes["k"],
            index + np.linspace(-0.2, 0.2, CELLS),
            data["kurtosis"].sel(rule=rule),
            markersize=3,
        )
        axes["v"].bar(index, data.spanned.sel(rule=rule))
    names = [name.replace(" ", "\n") for name in RULES.values()]
    axes["k"].set(
        xticks=range(5), xticklabels=names, ylabel="excess kurtosis of each field", ylim=(0, None)
    )
    axes["v"].set(xticks=range(5), xticklabels=names, ylabel="share of variance spanned")
    return figure


if __name__ == "__main__":
    main()
