"""Stripes and topography form together, from activity and from markers, if the eyes differ.

Both are reconstructions, and both start from a coarse sketch of the map. Fraser's two eyes are in
`retinotopy.mechanisms`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import jaxorg as jo
from jaxorg import measures

from .._runner import BaseSettings, Claim, Source, main

CITATIONS = {"activity": "von der Malsburg & Willshaw 1976", "markers": "von der Malsburg 1979"}
RECORD_COUNT = 25
Measure = Callable[[Any, Any], Any]


@dataclass(frozen=True)
class Settings(BaseSettings):
    side: int = 32
    """The side of the cortex, in cells."""


QUICK = {"side": 24}


def compute_scatter(links: Any, retina: int, cortex: int) -> Any:
    """The rms distance of synapses from their topographic positions, relative to uniform links."""
    cells, fibres = ((jo.Sheet((n, n)).positions + 0.5) / n for n in (cortex, retina))
    squared = np.sum((cells[:, None, None] - fibres) ** 2, -1)
    links = links.reshape(len(cells), 2, len(fibres))
    return jnp.sqrt(jnp.mean(links * squared) / links.mean() / squared.mean())


def record_development(
    model: Any, steps: int, scatter: Measure, net: Measure, **options: Any
) -> xr.Dataset:
    """Return ocularity and scatter from step 0, and the final net."""
    recorders = {"eyes": type(model).ocularity, "scatter": scatter}
    initial = jo.sweep(model, steps=0, measure=recorders, **options)
    recorded = jo.sweep(
        model,
        steps=steps,
        record=recorders,
        measure={"net": net},
        every=steps // RECORD_COUNT,
        **options,
    )
    trajectories = {
        name: (axes, np.hstack([initial[name], recorded[name][:, 0]]))
        for name, axes in (
            ("eyes", ("case", "time", "row", "column")),
            ("scatter", ("case", "time")),
        )
    }
    return xr.Dataset(trajectories | {"net": (("y", "x", "axis"), recorded.net.data[0, 0])})


def simulate(settings: Settings) -> xr.Dataset:
    side, seeds = settings.side, settings.seed_range(1)
    activity = record_development(
        jo.models.MalsburgWillshawStripes(jo.Sheet((side, side))),
        150,
        lambda _, state: compute_scatter(jnp.moveaxis(state.weights, (3, 4), (0, 1)), 8, side),
        lambda model, state: model.field_centres(state),
        seeds=seeds,
        over={"between": [-0.1, 1]},
    )
    markers = record_development(
        jo.models.MarkerStripes(jo.models.Anatomy.intact((side // 2,) * 2, (side, side))),
        1500,
        lambda _, state: compute_scatter(state.weights, side // 2, side),
        lambda model, state: model.net(state),
        seeds=seeds,
        over={"eye_marker": [0.5, 0]},
    )
    data = xr.concat([activity.drop_vars("net"), markers.drop_vars("net")], "model")
    data = data.assign(activity=activity.net.rename(y="row", x="column"), markers=markers.net)
    return data.assign_coords(model=list(CITATIONS), case=["distinct eyes", "identical eyes"])


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    claim_list = []
    for name, citation in CITATIONS.items():
        eyes, scatter = data.eyes.sel(model=name)[:, -1], data.scatter.sel(model=name)[0]
        periods = settings.side / measures.column_spacing(eyes[0])
        claim_list += [
            Claim(
                f"{name}: mean absolute ocularity",
                Source.qualitative(citation),
                1,
                abs(eyes[0]).mean(),
                low=0.8,
            ),
            Claim(
                f"{name}: periods across the sheet",
                Source.qualitative(citation),
                None,
                periods,
                low=1.5,
            ),
            Claim(
                f"{name}: last scatter over first",
                Source.qualitative(citation),
                None,
                scatter[-1] / scatter[0],
                high=0.6,
            ),
            Claim(
                f"control: {name}: ocularity, identical eyes",
                Source.derived("symmetry"),
                0,
                abs(eyes[1]).mean(),
                high=0.1,
            ),
        ]
    return claim_list


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abcd;efgh", (12.5, 6.2))
    titles = "Centres of receptive fields", "One eye's terminals"
    for name, panels, title in zip(CITATIONS, ("abcd", "efgh"), titles, strict=True):
        *maps, net, trajectory_panel = (axes[panel] for panel in panels)
        run, time = data.sel(model=name), np.linspace(0, 1, RECORD_COUNT + 1)
        for panel, eyes in zip(maps, run.eyes[:, -1], strict=True):
            jo.plots.plot_ocular_dominance(panel, eyes, limit=1)
            panel.set_title(f"{name.capitalize()}, {eyes.case.item()}")
        jo.plots.plot_net(
            net, jo.Sheet(data[name].shape[:2]), data[name].data[..., ::-1], linewidth=0.4
        )
        net.set(title=title, xlabel="x", ylabel="y", xlim=(0, 1), ylim=(1, 0))
        trajectory_panel.plot(
            time, abs(run.eyes[0]).mean(("row", "column")), label="mean |ocularity|"
        )
        trajectory_panel.plot(time, run.scatter[0], label="topographic scatter")
        trajectory_panel.set(xlabel="share of development", ylabel="value", ylim=(0, 1))
        trajectory_panel.legend(loc="center right")
    return figure


if __name__ == "__main__":
    main()
