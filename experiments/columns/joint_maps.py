"""GCAL has no border on a torus, and grows eye and direction maps beside its orientation map.

With two eyes, each image is brighter in one of them at random; the left eye is then closed for as
long again. With four lags, the Gaussians move. Each has a control: open edges, equal eyes, and
stationary Gaussians. No published numbers exist for these variants.
"""

from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import jaxorg as jo
from jaxorg import measures

from .._runner import BaseSettings, Claim, Source, main
from ._gcal import GRATING_FREQUENCY, compute_smoothness, measure_orientation_map

SOURCE = Source.regression()


@dataclass(frozen=True)
class Settings(BaseSettings):
    density: int = 48
    retinal_density: int = 24
    steps: int = 10_000


QUICK = {"density": 24, "retinal_density": 12, "steps": 4000}


@jax.jit
def measure_motion(model: Any, state: Any) -> jo.analysis.MotionMaps:
    frequency, afferent = GRATING_FREQUENCY / model.retinal_density, type(model).feedforward
    return jo.analysis.measure_motion_maps(
        model, state, model.input_shape, frequency, model.retinal_density / 12, respond=afferent
    )


def simulate(settings: Settings) -> xr.Dataset:
    def train(model: Any, changes: dict[str, Any], state: Any = None) -> Any:
        stimulus = jo.replace(model.make_gaussians(), changes)
        return jo.run(model, stimulus, steps=settings.steps, key=settings.key, state=state).state

    base_model = jo.models.GCAL(settings.density, retinal_density=settings.retinal_density)
    torus, binocular, lagged = (
        jo.replace(base_model, option) for option in ({"wrap": True}, {"eyes": 2}, {"frames": 4})
    )
    measure_map = jax.jit(measure_orientation_map)
    normal, balanced = train(binocular, {}), train(binocular, {"imbalance": 0})
    moving, stationary = (measure_motion(lagged, train(lagged, c)) for c in ({}, {"speed": 0}))
    maps = {
        "torus": measure_map(torus, train(torus, {})),
        "open": measure_map(binocular, balanced),
        "binocular": measure_map(binocular, normal),
        "ocularity": binocular.ocularity(normal),
        "balanced": binocular.ocularity(balanced),
        "deprived": binocular.ocularity(train(binocular, {"left": 0}, normal)),
        "lagged": moving.orientation,
        "direction": moving.direction,
        "stationary": stationary.direction,
    }
    return xr.Dataset({name: (("row", "column"), np.array(z)) for name, z in maps.items()})


def compute_seam_score(z: np.ndarray) -> float:
    """Return the z-score of the similarity across the edges, among all parallel cuts of the map."""
    lines = np.stack([z, z.T], 1)
    seam, *others = map(measures.map_similarity, lines, np.roll(lines, 1, 0))
    return float((seam - np.mean(others)) / np.std(others))


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    torus, open_map, ocularity, direction = (
        data[name].data for name in ("torus", "open", "ocularity", "direction")
    )
    min_smoothness = 1 - 16 / settings.density
    correlation = np.corrcoef(ocularity[1:].ravel(), ocularity[:-1].ravel())[0, 1]
    perpendicular = measures.map_similarity(-(direction**2), data.lagged)
    return [
        Claim.near(
            "torus: z-score of the similarity across the edges",
            Source.derived("symmetry"),
            0,
            compute_seam_score(torus),
            3,
        ),
        Claim(
            "control: the same with open edges", SOURCE, None, compute_seam_score(open_map), high=-3
        ),
        Claim("two eyes: deviation of ocularity", SOURCE, None, ocularity.std(), low=0.1),
        Claim("control: the same with equal eyes", SOURCE, None, data.balanced.std(), high=0.02),
        Claim("two eyes: correlation of neighbours' ocularity", SOURCE, None, correlation, low=0.5),
        Claim(
            "two eyes: smoothness of the orientation map",
            SOURCE,
            None,
            compute_smoothness(data.binocular),
            low=min_smoothness,
        ),
        Claim(
            "left eye closed: cells that prefer the right",
            SOURCE,
            None,
            (data.deprived > 0).mean(),
            low=0.9,
        ),
        Claim.near("control: the same before", SOURCE, 0.5, (ocularity > 0).mean(), 0.2),
        Claim("lags: direction selectivity", SOURCE, None, abs(direction).mean(), low=0.02),
        Claim(
            "control: the same with stationary Gaussians",
            SOURCE,
            None,
            abs(data.stationary).mean(),
            high=0.005,
        ),
        Claim(
            "lags: smoothness of the direction map",
            SOURCE,
            None,
            compute_smoothness(direction),
            low=min_smoothness,
        ),
        Claim(
            "lags: direction is perpendicular to orientation", SOURCE, None, perpendicular, low=0.5
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abc;def", (10.5, 6.4))
    shifted = np.roll(data.torus.data, settings.density // 2, (0, 1))
    for panel, title, z in (
        ("a", "Torus, with its seams in the centre", shifted),
        ("b", "Two eyes, with eye borders", data.binocular),
        ("c", "Four lags, with directions", data.lagged),
    ):
        jo.plots.plot_orientation_map(axes[panel], z).set_title(title)
    jo.plots.plot_orientation_key(axes["c"])
    axes["b"].contour(data.ocularity, [0], colors="black", linewidths=1)
    spacing = max(1, settings.density // 16)
    cells = np.arange(spacing // 2, settings.density, spacing)
    arrows = data.direction.data[np.ix_(cells, cells)]
    axes["c"].quiver(cells, cells, arrows.real, arrows.imag, pivot="middle")
    jo.plots.plot_ocular_dominance(axes["d"], data.ocularity).set_title("Ocularity")
    for name, label in (("ocularity", "both eyes open"), ("deprived", "left eye closed")):
        axes["e"].hist(data[name].data.ravel(), np.linspace(-1, 1.001, 21).tolist(), label=label)
    axes["e"].set(xlabel="right − left weight", ylabel="cells")
    for name, label in (("direction", "moving"), ("stationary", "stationary")):
        bins = np.linspace(0, float(abs(data.direction).max()), 21).tolist()
        axes["f"].hist(abs(data[name].data).ravel(), bins, label=f"trained {label}")
    axes["f"].set(xlabel="direction selectivity", ylabel="cells")
    for panel in "ef":
        axes[panel].legend()
    return figure


if __name__ == "__main__":
    main()
