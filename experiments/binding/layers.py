"""The competitive layer model descends its energy to the exact partition, and groups a photograph.

In the photograph each pixel is a feature, and pixels of like colour are compatible.
"""

from dataclasses import dataclass

import numpy as np
import skimage
import xarray as xr
from matplotlib.figure import Figure

import jaxorg as jo

from .._runner import BaseSettings, Claim, Source, main

SIZES = [12, 10, 8]
GROUP = np.repeat(range(3), SIZES)
AMPLITUDES = jo.theory.binding.compute_group_amplitude(SIZES, 1 / 30)[GROUP]


@dataclass(frozen=True)
class Settings(BaseSettings):
    seeds: int = 20
    rows: int = 32
    """The height to which the photograph is reduced."""


QUICK = {"seeds": 5, "rows": 16}


def simulate(settings: Settings) -> xr.Dataset:
    data = jo.sweep(
        jo.models.CompetitiveLayers(np.where(GROUP[:, None] == GROUP, 1, -1) / 30),
        steps=1000,
        seeds=settings.seed_range(settings.seeds),
        measure={"activity": lambda _, state: state.activity},
        record={"energy": lambda model, state: model.energy(state)},
    )
    photo = np.asarray(
        skimage.transform.resize(skimage.data.coffee(), (settings.rows, settings.rows * 3 // 2))
    )
    colours = photo.reshape(-1, 3)
    similarity = np.exp(-((colours[:, None] - colours) ** 2).sum(-1) / (2 * 0.25**2))
    model = jo.models.CompetitiveLayers(2 * (similarity - 0.5) / len(colours), layers=5)
    layer = jo.run(model, steps=3000, key=settings.key).state.activity.argmax(1)
    data["photo"] = ("row", "column", "colour"), photo
    data["layer"] = ("row", "column"), np.reshape(layer, photo.shape[:2])
    return data


def compute_explained_variance(colours: np.ndarray, layer: np.ndarray) -> float:
    within = sum(colours[layer == k].var(0).sum() * np.mean(layer == k) for k in np.unique(layer))
    return 1 - within / colours.var(0).sum()


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    x, source = data.activity.to_numpy(), "Wersing et al. 2001"
    is_exact = [np.array_equal(k[:, None] == k, GROUP[:, None] == GROUP) for k in x.argmax(2)]
    colours, layer = data.photo.to_numpy().reshape(-1, 3), data.layer.to_numpy().ravel()
    shuffled = np.random.default_rng(settings.seed).permutation(layer)
    return [
        Claim(
            "largest rise of the energy, to rounding",
            Source.qualitative(source),
            0,
            data.energy.diff("step").max(),
            high=2e-5,
        ),
        Claim("share of exact partitions", Source.qualitative(source), 1, np.mean(is_exact), 1),
        Claim(
            "largest activity in a second layer",
            Source.qualitative(source),
            0,
            np.sort(x)[..., -2].max(),
            high=1e-6,
        ),
        Claim(
            "largest error of an amplitude",
            Source.derived("h/(1 − kf/J)"),
            0,
            abs(x.max(2) - AMPLITUDES).max(),
            high=1e-3,
        ),
        Claim(
            "colour variance that the layers explain",
            Source.qualitative(source),
            None,
            compute_explained_variance(colours, layer),
            0.7,
        ),
        Claim(
            "control: the same, shuffled",
            Source.derived("chance"),
            0,
            compute_explained_variance(colours, shuffled),
            high=0.05,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abcd", (12, 2.9))
    axes["a"].semilogx(data.step, data.energy.T, "C0", linewidth=0.6)
    axes["a"].set(xlabel="step", ylabel="energy", title="Descent, for each seed")
    x = data.activity.to_numpy()[0]
    axes["b"].plot(AMPLITUDES, "k", drawstyle="steps-mid", linewidth=1, label="$h/(1 - kf/J)$")
    axes["b"].scatter(range(30), x.max(1), c=[f"C{k}" for k in x.argmax(1)], zorder=3)
    axes["b"].set(xlabel="feature", ylabel="amplitude", title="Features, coloured by layer")
    axes["b"].legend()
    axes["c"].imshow(data.photo)
    axes["d"].imshow(data.layer, cmap="tab10", vmin=0, vmax=9)
    for name, title in (("c", "A photograph"), ("d", "Its layers")):
        axes[name].set(title=title, xticks=[], yticks=[])
    return figure


if __name__ == "__main__":
    main()
