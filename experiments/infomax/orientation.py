"""A reconstruction: infomax gives oriented cells and columns, but each needs one ingredient.

A ring of cells shares a patch of isotropic Gaussian activity. Orientation needs the patch's mean
to be removed. Noise makes the cells alike, but only lateral spread puts like cells side by side.
"""

from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import jaxorg as jo

from .._runner import BaseSettings, Claim, Source, main

ARBOR, CELLS = jo.parts.GridArbor(9, 0.45), 24
ROOT = np.sqrt(ARBOR.shares).ravel()
NOISES = [0.01, 0.1, 1.0, 10.0]
CASES = {"mean removed, links": (True, 1.0), "no links": (True, 0.0), "mean kept": (False, 1.0)}


@dataclass(frozen=True)
class Settings(BaseSettings):
    seeds: int = 6
    steps: int = 3000


QUICK = {"seeds": 2, "steps": 1500}


def compute_covariance(is_mean_removed: bool) -> np.ndarray:
    """Return the covariance of layer-B activity weighted by a Gaussian arbor."""
    sites = np.reshape(ARBOR.positions, (-1, 2))
    q = np.asarray(jo.parts.GaussianCovariance().at(3**0.5 * jnp.asarray(sites[:, None] - sites)))
    projector = np.eye(len(ROOT)) - is_mean_removed * np.outer(ROOT, ROOT)
    return projector @ (ROOT[:, None] * q * ROOT) @ projector


def simulate(settings: Settings) -> xr.Dataset:
    tables = [
        jo.sweep(
            jo.models.InfomaxColumns(
                compute_covariance(is_mean_removed),
                cells=CELLS,
                radius=radius,
                rate=jo.Exponential(0.03, 1e-3),
            ),
            steps=settings.steps,
            seeds=settings.seed_range(settings.seeds),
            over={"noise": NOISES},
            measure={"weights": lambda _, state: state.weights},
        )
        for is_mean_removed, radius in CASES.values()
    ]
    return xr.concat(tables, "case")


def compute_summaries(data: xr.Dataset) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """By case and noise: the weight fraction in edge form, and cos² of neighbours and all pairs."""
    w = data.weights.to_numpy()
    y, x = np.reshape(ARBOR.positions, (-1, 2)).T
    radius = np.hypot(x, y).round(4)
    # cos φ and sin φ on each ring of sites: together, every field of the form f(r) cos(φ − θ).
    edges = np.array([(radius == r) * axis for r in np.unique(radius)[1:] for axis in (x, y)])
    edges /= np.linalg.norm(edges, axis=1, keepdims=True)
    similarity = (w @ w.swapaxes(-1, -2)) ** 2
    return (
        np.sum((w @ edges.T) ** 2, -1).mean((2, 3)),
        np.diagonal(similarity, 1, -2, -1).mean((2, 3)),
        similarity[..., ~np.eye(CELLS, dtype=bool)].mean((2, 3)),
    )


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    edge, neighbours, pairs = compute_summaries(data)
    citation = "Linsker 1990"
    return [
        Claim(
            "share of weight in edge form at high noise",
            Source.qualitative(citation),
            1,
            edge[0, -1],
            0.9,
        ),
        Claim(
            "control: the same with the patch's mean kept",
            Source.regression(),
            None,
            edge[2, -1],
            0,
            0.5,
        ),
        Claim(
            "least rise in the likeness of all pairs as noise rises",
            Source.qualitative(citation),
            None,
            np.diff(pairs[1]).min(),
            0,
        ),
        Claim(
            "likeness of neighbours at high noise",
            Source.qualitative(citation),
            None,
            neighbours[0, -1],
            0.9,
        ),
        Claim(
            "its rise from the least noise",
            Source.qualitative(citation),
            None,
            neighbours[0, -1] - neighbours[0, 0],
            0.1,
        ),
        Claim(
            "all angles are still served: likeness of all pairs",
            Source.derived("evenly spread angles"),
            (CELLS / 2 - 1) / (CELLS - 1),
            pairs[0, -1],
            0.4,
            0.6,
        ),
        Claim.near(
            "control: without links, neighbours are like any pair",
            Source.derived("exchange symmetry"),
            pairs[1, -1],
            neighbours[1, -1],
            0.15,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("aa;bb;cc;de", (11, 9), height_ratios=[1, 1, 1, 1.5])
    for name, case, weights in zip("abc", CASES, data.weights.isel(seed=0).to_numpy(), strict=True):
        jo.plots.plot_field_gallery(axes[name], weights.reshape(-1, ARBOR.side, ARBOR.side), CELLS)
        axes[name].set_yticks(5 + 11 * np.arange(len(NOISES)), [f"noise {n:g}" for n in NOISES])
        axes[name].set_title(f"The cells in order round the ring: {case}")
    for index, (case, edge, neighbours, pairs) in enumerate(
        zip(CASES, *compute_summaries(data), strict=True)
    ):
        axes["d"].semilogx(NOISES, edge, "o-", label=case)
        axes["e"].semilogx(NOISES, neighbours, "o-", color=f"C{index}")
        axes["e"].semilogx(NOISES, pairs, "--", color=f"C{index}")
    axes["d"].set(xlabel="noise", ylabel="share of weight in edge form", title="Orientation")
    axes["e"].set(
        xlabel="noise",
        ylabel="mean squared cosine",
        title="Likeness of neighbours (solid) and of all pairs (dashed)",
    )
    axes["d"].legend()
    return figure


if __name__ == "__main__":
    main()
