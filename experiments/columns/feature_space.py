"""Position, orientation and eye in one sheet: Kohonen's map and Durbin & Mitchison's elastic net.

Both start retinotopic, with no orientation and no eye. The control slides and turns the map of
the eyes against that of orientations, which keeps each one's statistics and breaks their relation.
"""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from scipy import ndimage

import jaxorg as jo
from jaxorg import measures
from jaxorg.theory.feature_maps import compute_conflict_threshold

from .._runner import BaseSettings, Claim, Source, main

RADIUS = 2.5
CITATIONS = {"Kohonen": "Obermayer, Blasdel & Schulten 1992", "elastic": "Durbin & Mitchison 1990"}


@dataclass(frozen=True)
class Settings(BaseSettings):
    side: int = 72
    samples: int = 22
    """Stimuli for each unit of Kohonen's map."""
    steps: int = 600
    """The number of steps of the elastic net."""


QUICK = {"side": 48}


def simulate(settings: Settings) -> xr.Dataset:
    side, z = settings.side, 1.5 * compute_conflict_threshold(RADIUS)
    sheet, period = jo.Sheet((side, side), wrap=True), [side, side, 0, 0, 0]
    features = jo.stimuli.VisualFeatures(side, 2**0.5 * z, z)
    kohonen = jo.models.Kohonen(
        sheet, radius=RADIUS, rate=jo.Exponential(0.05, 0.01), period=period
    )
    elastic = jo.models.ElasticNet(
        sheet,
        width=jo.Exponential(3, 1.5),
        attraction=4,
        tension=1,
        rate=jo.Exponential(0.5, 0.025),
        batch=side**2 // 4,
        period=period,
    )
    start = {"weights": features.retinotopic(sheet)}
    maps = [
        jo.run(model, features, steps=steps, key=settings.key, state=start).state.weights
        for model, steps in ((kohonen, settings.samples * side**2), (elastic, settings.steps))
    ]
    weights = ("model", "row", "column", "feature"), np.array(maps)
    return xr.Dataset({"weights": weights}, {"model": list(CITATIONS)})


def extract_maps(data: xr.Dataset, name: str) -> tuple[np.ndarray, np.ndarray]:
    weights = data.weights.sel(model=name).data
    return weights[..., 2] + 1j * weights[..., 3], weights[..., 4]


def compute_map_relation(z: np.ndarray, ocularity: np.ndarray) -> tuple[np.ndarray, float]:
    """The crossing angles on the eyes' borders, and |ocularity| at pinwheels over its mean."""
    angles = measures.crossing_angles(z, ocularity, wrap=True)[
        measures.eye_borders(ocularity, wrap=True)
    ]
    centres = measures.pinwheels(z, wrap=True).positions.T
    pinwheel_ocularity = np.asarray(
        ndimage.map_coordinates(ocularity, centres, order=1, mode="grid-wrap")
    )
    return angles, float(abs(pinwheel_ocularity).mean() / abs(ocularity).mean())


def compute_shuffled_relation(z: np.ndarray, ocularity: np.ndarray) -> tuple[np.ndarray, float]:
    shifts = np.indices((4, 4)).reshape(2, -1).T[1:] * len(z) // 4
    # Translation alone would preserve the relation between the two maps' anisotropies.
    shifted_maps = [
        np.roll(np.rot90(ocularity, turns), s, (0, 1)) for s in shifts for turns in range(4)
    ]
    angles, ratios = zip(*(compute_map_relation(z, other) for other in shifted_maps), strict=True)
    return np.concatenate(angles), float(np.mean(ratios))


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    claim_list = []
    for name, citation in CITATIONS.items():
        maps = extract_maps(data, name)
        (angles, ratio), (control_angles, control_ratio) = (
            compute_map_relation(*maps),
            compute_shuffled_relation(*maps),
        )
        claim_list += [
            Claim(
                f"{name}: mean crossing angle, °",
                Source.qualitative(citation),
                None,
                angles.mean(),
                low=57,
            ),
            Claim.near(
                f"control: {name}: the same, shuffled",
                Source.derived("symmetry"),
                45,
                control_angles.mean(),
                4,
            ),
            Claim(
                f"{name}: ocularity at pinwheels over its mean",
                Source.qualitative(citation),
                None,
                ratio,
                low=1.2,
            ),
            Claim.near(
                f"control: {name}: the same, shuffled",
                Source.derived("symmetry"),
                1,
                control_ratio,
                0.12,
            ),
        ]
    return claim_list


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abcd;efgh", (12.5, 6.2))
    for name, panels in zip(CITATIONS, ("abcd", "efgh"), strict=True):
        orientation_panel, ocularity_panel, net, histogram = (axes[panel] for panel in panels)
        z, ocularity = extract_maps(data, name)
        jo.plots.plot_orientation_map(orientation_panel, z).set_title(
            f"{name.capitalize()}: orientation, eye borders"
        )
        orientation_panel.contour(ocularity, [0], colors="black", linewidths=1)
        jo.plots.plot_orientation_key(orientation_panel)
        jo.plots.plot_ocular_dominance(ocularity_panel, ocularity).set_title("Eye, and pinwheels")
        jo.plots.plot_pinwheels(ocularity_panel, z, s=14)
        positions = data.weights.sel(model=name).data[8:40, 8:40, 1::-1]
        jo.plots.plot_net(net, jo.Sheet((32, 32)), positions, linewidth=0.4)
        net.set(title="Position, in part", xlabel="visual x", ylabel="visual y")
        for label, measure in (
            ("model", compute_map_relation),
            ("shuffled", compute_shuffled_relation),
        ):
            style = {"density": True, "histtype": "step", "linewidth": 1.5, "label": label}
            histogram.hist(measure(z, ocularity)[0], np.arange(0, 91, 10).tolist(), **style)
        histogram.set(xlabel="crossing angle (°)", ylabel="density", xticks=range(0, 91, 30))
        histogram.legend(loc="upper left")
    return figure


if __name__ == "__main__":
    main()
