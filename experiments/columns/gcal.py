"""GCAL grows an orientation map with Topographica's statistics, and follows what it is shown.

Rearing narrows the blobs to within 45° of horizontal for the second half of development. It
runs at density 24. `columns.eye_opening` trains on photographs.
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
from ._gcal import CITATION, measure_orientation_map

BLOBS = jo.stimuli.OrientedGaussians()
PRESENTATIONS = 10_000


@dataclass(frozen=True)
class Settings(BaseSettings):
    density: int = 48


QUICK = {"density": 24}


def select_example_fields(model: Any, state: Any) -> np.ndarray:
    stride = model.density // 6
    return np.asarray(model.orientation_fields(state))[
        stride // 2 :: stride, stride // 2 :: stride
    ][:6, :6]


def simulate(settings: Settings) -> xr.Dataset:
    model, small_model, key = jo.models.GCAL(settings.density), jo.models.GCAL(24), settings.key
    start = jo.run(model, BLOBS, steps=0, key=key).state
    trained = jo.run(
        model,
        BLOBS,
        steps=PRESENTATIONS,
        key=key,
        record={"z": measure_orientation_map},
        every=1000,
    )
    test_inputs = BLOBS.samples(jax.random.fold_in(key, 1), 400)
    activity = jax.lax.map(lambda image: model.respond(trained.state, image), test_inputs)

    half_trained = jo.run(small_model, BLOBS, steps=PRESENTATIONS // 2, key=key)
    narrowed = jo.replace(BLOBS, {"variety": 0.5})
    reared = jo.run(small_model, narrowed, steps=PRESENTATIONS // 2, resume=half_trained)

    maps = np.concatenate([measure_orientation_map(model, start)[None], trained.records["z"]])
    variants = {"young": half_trained, "reared": reared}
    fields = select_example_fields(model, trained.state)
    return xr.Dataset(
        {
            "z": (("step", "row", "column"), maps),
            "fields": (("cell_row", "cell_column", "dy", "dx"), fields),
            "activity": float(activity.mean()),
            "active": float((activity > 0).mean()),
            "threshold": float(trained.state.threshold.mean()),
            **{
                n: (("y", "x"), np.array(measure_orientation_map(small_model, r.state)))
                for n, r in variants.items()
            },
        },
        {"step": np.arange(0, PRESENTATIONS + 1, 1000)},
    )


def compute_horizontal_fraction(z: Any) -> float:
    return float(np.mean(abs(np.angle(z)) < np.pi / 3))


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    z, peer = data.z[-1].data, "Topographica"
    spacing = measures.column_spacing(z) * 48 / settings.density
    return [
        Claim.relative("mean activity", Source.regression(peer), 0.0239, data.activity, 0.1),
        Claim.near("share of cells active", Source.regression(peer), 0.09, data.active, 0.015),
        Claim.near("mean threshold", Source.regression(peer), 0.2, data.threshold, 0.02),
        Claim.relative(
            "column spacing, in 48ths of the side", Source.regression(peer), 11.4, spacing, 0.1
        ),
        Claim.near(
            "pinwheel density", Source.regression(peer), 3.0, measures.pinwheel_density(z), 0.8
        ),
        Claim.relative("afferent selectivity", Source.regression(peer), 0.076, abs(z).mean(), 0.1),
        Claim.near(
            "the same, untrained", Source.regression(peer), 0.009, abs(data.z[0]).mean(), 0.002
        ),
        Claim(
            "reared: cells within 30° of horizontal",
            Source.qualitative(CITATION),
            None,
            compute_horizontal_fraction(data.reared),
            0.5,
        ),
        Claim.near(
            "control: the same before rearing",
            Source.derived("symmetry"),
            1 / 3,
            compute_horizontal_fraction(data.young),
            0.08,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abcd;fgej", (12, 5.8))
    maps = {
        name: (f"Step {n:,}", data.z.sel(step=n))
        for name, n in zip("abc", (0, 2000, 10_000), strict=True)
    }
    maps |= {"f": ("Reared", data.reared)}
    for name, (title, z) in maps.items():
        jo.plots.plot_orientation_map(axes[name], z).set_title(title)
    jo.plots.plot_pinwheels(axes["c"], data.z[-1].data)
    jo.plots.plot_orientation_key([axes["a"], axes["f"]], location="left", shrink=0.5)
    fields = data.fields.data.reshape(36, 13, 13)
    jo.plots.plot_field_gallery(axes["d"], fields).set_title("ON − OFF weights")
    jo.plots.plot_measurements(
        axes["e"], data.step, abs(data.z).mean(("row", "column")), label="jaxorg"
    )
    axes["e"].plot([0, 10_000], [0.009, 0.076], "ks", fillstyle="none", ms=8, label="Topographica")
    axes["e"].set(xlabel="step", ylabel="afferent selectivity")
    for name, label in (("young", "before rearing"), ("reared", "after")):
        angles = np.degrees(np.angle(data[name])).ravel() / 2
        axes["g"].hist(
            angles, np.arange(-90, 91, 15).tolist(), histtype="step", linewidth=1.5, label=label
        )
    axes["g"].set(xlabel="preference (°)", ylabel="cells", xticks=range(-90, 91, 45), ymargin=0.3)
    stability = [measures.map_similarity(z, data.z[-1]) for z in data.z]
    jo.plots.plot_measurements(axes["j"], data.step, stability, linestyle="-")
    axes["j"].set(xlabel="step", ylabel="similarity to the final map")
    for name in "eg":
        axes[name].legend()
    return figure


if __name__ == "__main__":
    main()
