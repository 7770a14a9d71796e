"""Where Linsker's layer G becomes oriented, and how weak lateral links arrange it in columns.

The phase diagram is grown on the learned layer F. One learned cell is then copied over a torus,
and the angles of the copies are annealed with and without the links.
"""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import jaxorg as jo

from .._runner import BaseSettings, Claim, Source, main

RULES = jo.models.linsker_layers()
ARBOR: Any = RULES["G"].arbor
RATIOS = [1.0, 1.4, 1.8, 2.2, 2.6]
K1 = [0.0, 0.3, 0.6, 0.9, 1.2, 1.5]


@dataclass(frozen=True)
class Settings(BaseSettings):
    seeds: int = 12
    steps: int = 2500
    annealing: int = 80
    """Steps of cooling. Several hundred make the bands periodic."""
    side: int = 64
    """The side of the torus, in cells."""


QUICK = {"seeds": 4}


def simulate(settings: Settings) -> xr.Dataset:
    layer_g = jo.models.develop_layers(RULES, key=settings.key, steps=settings.steps)["G"]

    def compute_elongation(weights: Any) -> Any:
        return jo.measures.compute_shape_index(weights, ARBOR, 2)

    measures = {
        "weights": lambda _, s: s.weights,
        "elongation": lambda _, s: compute_elongation(s.weights),
    }
    # One sweep for each ratio, so that its cells share their covariance matrix.
    rows = [
        jo.sweep(
            jo.replace(layer_g.model, {"ratio": ratio}),
            steps=settings.steps,
            seeds=settings.seed_range(settings.seeds),
            over={"k1": K1},
            measure=measures,
        )
        for ratio in RATIOS
    ]
    median_weights = layer_g.weights[
        jnp.argsort(jax.vmap(compute_elongation)(layer_g.weights))[len(layer_g.weights) // 2]
    ]
    sheet = jo.models.LinskerColumns(layer_g.model, median_weights, settings.side)
    maps = [
        sheet.orientation(
            jo.run(
                jo.replace(sheet, {"coupling": c}), steps=settings.annealing, key=settings.key
            ).state
        )
        for c in (1, 0)
    ]
    template_phase = np.angle(jo.measures.compute_angular_moment(median_weights, ARBOR, 2))
    return xr.concat(rows, xr.DataArray(RATIOS, dims="ratio", name="ratio")).assign(
        angle=(("links", "y", "x"), (np.angle(maps) + template_phase) / 2 % np.pi),
        template=(("row", "column"), np.asarray(median_weights)),
    )


def compute_spectrum(angle: xr.DataArray) -> tuple[np.ndarray, np.ndarray]:
    """Each frequency's magnitude and power."""
    line = np.fft.fftfreq(len(angle))
    return np.hypot(*np.ix_(line, line)), abs(np.fft.fft2(np.exp(2j * angle.to_numpy()))) ** 2


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    z, d2, citation = (
        np.exp(2j * data.angle.to_numpy()),
        data.elongation.mean("seed"),
        "Linsker 1986",
    )
    similarity = np.mean([(z * np.roll(z, 1, axis).conj()).real for axis in (1, 2)], (0, 2, 3))
    frequency, power = compute_spectrum(data.angle[0])
    period = 1 / np.average(frequency, weights=power**2)
    return [
        Claim(
            "largest D2 over k1 at radius ratio 1.8",
            Source.qualitative(citation),
            None,
            d2.sel(ratio=1.8).max(),
            0.12,
        ),
        Claim(
            "control: the same at ratio 1",
            Source.qualitative(citation),
            0,
            d2.sel(ratio=1).max(),
            0,
            0.05,
        ),
        Claim(
            "correlation of neighbours' angles",
            Source.qualitative(citation),
            None,
            similarity[0],
            0.8,
        ),
        Claim(
            "control: the same without links",
            Source.qualitative(citation),
            0,
            similarity[1],
            -0.05,
            0.05,
        ),
        Claim(
            "no angle takes over: |mean exp(2iθ)|",
            Source.qualitative(citation),
            0,
            abs(z[0].mean()),
            0,
            0.2,
        ),
        Claim.relative(
            "period of the bands, in cells",
            Source.regression("a simulation of idealised cells"),
            16,
            period,
            0.25,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("aaabbb;ccddee", (11, 8), height_ratios=[1.25, 1])
    inside = np.linalg.norm(ARBOR.positions, axis=-1) < 2.1
    extent = -0.15, 1.65, 0.8, 2.8
    median = data.elongation.argsort().isel(seed=settings.seeds // 2, drop=True)
    fields = np.where(inside, data.weights.isel(seed=median), np.nan)
    jo.plots.plot_mosaic(axes["a"], fields, limit=0.7, extent=extent, origin="lower", aspect=0.75)
    d2 = data.elongation.mean("seed")
    image = axes["b"].imshow(d2, "Oranges", vmin=0, extent=extent, origin="lower", aspect=0.75)
    figure.colorbar(image, label="orientation index $D_2$")
    for name, title in zip(
        "ab", ("The cell of median $D_2$ (red +, blue −)", "Mean over seeds"), strict=True
    ):
        axes[name].set(xlabel="$k_1$", ylabel="radius ratio", xticks=K1, yticks=RATIOS, title=title)
    for name, angle, title in zip(
        "dc", data.angle, ("With weak lateral links", "Without lateral links"), strict=True
    ):
        image = axes[name].imshow(np.degrees(angle), "hsv", vmin=0, vmax=180, origin="lower")
        axes[name].set(xlabel="cell", ylabel="cell", title=title)
    figure.colorbar(
        axes["d"].images[0], label="angle, degrees", ticks=[0, 45, 90, 135, 180], shrink=0.85
    )
    frequency, power = compute_spectrum(data.angle[0])
    rings = np.rint(frequency * settings.side).astype(int).ravel()
    for angle, label in zip(data.angle, ("with links", "without"), strict=True):
        mean = (
            np.bincount(rings, compute_spectrum(angle)[1].ravel()) / np.bincount(rings) / power.size
        )
        axes["e"].semilogy(np.arange(len(mean)) / settings.side, mean, "o-", label=label)
    axes["e"].axvline(1 / 16, color="black", linewidth=1, label="idealised cells")
    axes["e"].set(
        xlabel="cycles per cell",
        ylabel="power",
        xlim=(0, 0.4),
        ylim=(1e-2, None),
        title="Spectrum of the map",
    )
    axes["e"].legend()
    return figure


if __name__ == "__main__":
    main()
