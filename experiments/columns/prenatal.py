"""Orientation maps before vision: from three classes of fibres, and from retinal waves alone.

Both are reconstructions. Round waves also give a smooth map, but its links do not join like cells.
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

CASES = {
    "waves": {},
    "no patches": {"patchiness": 0},
    "links silent": {"gain": 0},
    "round waves": {},
}


@dataclass(frozen=True)
class Settings(BaseSettings):
    side: int = 48
    waves: int = 4000
    exposure: float = 20.0
    """The rate of learning times the number of waves."""


QUICK = {"side": 36, "waves": 1500, "exposure": 15.0}


def compute_link_similarity(model: Any, state: Any) -> Any:
    """The mean of cos 2Δθ over links, weighted by their strength."""
    doubled = jnp.angle(model.orientation_map(state))
    parts = jnp.cos(doubled), jnp.sin(doubled)
    return sum(jnp.mean(part * model.links.transmit(state.weights, part)) for part in parts)


def measure_band_tuning(model: Any, state: Any) -> jo.analysis.Tuning:
    """The mean response to single bands all over the torus, which a grating would not fit."""
    bands, angles = jo.stimuli.RetinalWaves(model.sheet.shape[0]), jnp.arange(8) * np.pi / 8
    rows, columns = np.indices((12, 12)).reshape(2, -1) / 12

    def compute_mean_response(angle: jax.Array) -> jax.Array:
        images = jax.vmap(bands.wave, (0, 0, None))(rows, columns, angle)
        return jax.vmap(model.respond, (None, 0))(state, images).mean(0)

    return jo.analysis.Tuning(
        angles, jnp.moveaxis(jax.lax.map(compute_mean_response, angles), 0, -1)
    )


def simulate(settings: Settings) -> xr.Dataset:
    data, shape = xr.Dataset(coords={"case": list(CASES)}), (settings.side,) * 2
    fibres = {"three": {}, "two": {"classes": 2}, "inert": {"rate": 0}}
    for name, changes in fibres.items():
        model = jo.replace(jo.models.MalsburgCowan(), changes)
        state = jo.run(model, steps=300, key=settings.key).state
        data[name] = ("y", "x"), np.asarray(model.orientation_map(state))
        data[f"{name}_share"] = float(state.shares.max(0).mean())

    model = jo.models.WaveOrientation(
        jo.Sheet(shape, wrap=True), rate=settings.exposure / settings.waves
    )
    states = []
    for name, changes in CASES.items():
        size = (0, 2 * (240 / np.pi) ** 0.5) if name == "round waves" else (40, 6)
        waves = jo.stimuli.RetinalWaves(settings.side, *size)
        changed = jo.replace(model, changes)
        states.append(jo.run(changed, waves, steps=settings.waves, key=settings.key).state)
    data["z"] = ("case", "row", "column"), np.array([*map(model.orientation_map, states)])
    data["like"] = "case", np.array([compute_link_similarity(model, state) for state in states])
    data["links"] = ("dy", "dx"), np.asarray(model.links.unfold(states[0].weights)[0, 0, 0])
    data["probed"] = ("row", "column"), np.asarray(measure_band_tuning(model, states[0]).z)
    return data


def compute_intermediate_fraction(z: Any, classes: int) -> float:
    """The fraction of cells whose preference is over 15° from that of every class."""
    return float(np.mean(abs(np.angle(z.data**classes)) / (2 * classes) > np.radians(15)))


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    three = compute_intermediate_fraction(data.three, 3)
    agreement = np.cos(np.angle(data.z[0] * data.probed.conj())).mean()
    fibres, waves = "von der Malsburg & Cowan 1982", "Grabska-Barwinska & von der Malsburg 2008"
    return [
        Claim(
            "the leading class's share", Source.qualitative(fibres), 1, data.three_share, low=0.95
        ),
        Claim(
            "control: the same without interaction",
            Source.derived("symmetry"),
            1 / 3,
            data.inert_share,
            high=0.4,
        ),
        Claim(
            "cells with a preference between three classes",
            Source.qualitative(fibres),
            None,
            three,
            low=0.2,
        ),
        Claim(
            "mean elongation of the links, |z|",
            Source.qualitative(waves),
            None,
            abs(data.z[0]).mean(),
            low=0.5,
        ),
        Claim("like-to-like of the links", Source.qualitative(waves), None, data.like[0], low=0.5),
        Claim(
            "mean cos 2Δθ between links and probed preference",
            Source.qualitative(waves),
            1,
            agreement,
            low=0.8,
        ),
        *(
            Claim(
                f"control: like-to-like: {name}",
                Source.regression(),
                0,
                data.like.sel(case=name),
                high=0.25,
            )
            for name in list(CASES)[1:]
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abcd;efgh", (12.5, 6.2))
    maps = {
        "a": ("Three classes of fibres", data.three),
        "b": ("Two orthogonal classes", data.two),
        "e": ("Waves: the links' axis", data.z[0]),
        "f": ("Waves: preference for test bands", data.probed),
        "g": ("Round waves: the links' axis", data.z[-1]),
    }
    for name, (title, z) in maps.items():
        jo.plots.plot_orientation_map(axes[name], z).set_title(title)
    jo.plots.plot_orientation_key([axes["d"], axes["h"]], shrink=0.5)
    for name in ("three", "two"):
        angles = (np.degrees(np.angle(data[name])).ravel() / 2 + 15) % 180 - 15
        axes["c"].hist(
            angles, np.arange(-17.5, 170, 5).tolist(), log=True, alpha=0.7, label=f"{name} classes"
        )
    axes["c"].set(xlabel="preference (°)", ylabel="cells", xticks=range(0, 180, 30), ylim=(10, 1e4))
    axes["c"].legend(ncols=2)
    jo.plots.plot_field(axes["d"], data.links).set_title("Waves: one cell's links")
    axes["h"].barh(data.case, data.like)
    axes["h"].set(xlabel="like-to-like, mean cos 2Δθ")
    return figure


if __name__ == "__main__":
    main()
