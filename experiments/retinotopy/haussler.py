"""Häussler's equations: spectrum, onset and amplitude, and why order must come coarse to fine.

All start from uniform weights with noise. Nothing favours a polarity or an offset.
"""

from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import jaxorg as jo
from jaxorg.theory import retinotopy as theory

from .._runner import BaseSettings, Claim, Source, main

RINGS = jo.Sheet((32, 32), wrap=True)
SOURCE = "Häussler & von der Malsburg 1983"
ALPHAS = [0.06, 0.08, 0.1, 0.12, 0.14, 0.15, 0.17, 0.2]


@dataclass(frozen=True)
class Settings(BaseSettings):
    seeds: int = 24
    side: int = 32
    """The side of the square retina and tectum, in cells."""


QUICK = {"side": 12}


def compute_onset(cells: int, width: float) -> float:
    return theory.compute_critical_alpha(*2 * [theory.compute_ring_coefficients(cells, width)])


def compute_spectra() -> dict[str, Any]:
    """The Jacobian's eigenvalues beside the closed form, on two rings and on two tori."""
    variables = {}
    for name, shape, axes in (("rings", (10, 8), (1, 1)), ("tori", (5, 4, 4, 3), (2, 2))):
        model = jo.models.Haussler(jo.Sheet(shape, wrap=True), axes, alpha=0.3, width=0.8)
        with jax.enable_x64():
            fixed_point = {"weights": np.ones(shape)}
            rates = np.array(
                jo.analysis.stability(model, at=fixed_point, modes=model.sheet.units).eigenvalues
            )
        gammas = [theory.compute_ring_coefficients(side, 0.8) for side in shape]
        if name == "tori":
            gammas = [np.kron(*gammas[:2]), np.kron(*gammas[2:])]
        exact = np.sort(theory.compute_haussler_eigenvalues(0.3, *gammas), None)[::-1]
        variables[name] = (("kind", f"mode of {name}"), [np.real(rates), exact])
    return variables


def simulate(settings: Settings) -> xr.Dataset:
    model = jo.models.Haussler(RINGS, dt=0.25)
    small = jo.replace(model, {"sheet": jo.Sheet((16, 16), wrap=True), "width": 1.5})
    critical = jo.analysis.critical_value(
        small, parameter="alpha", between=(0.9, 0.5), near={"weights": np.ones((16, 16))}, points=3
    )
    seeds = settings.seed_range(settings.seeds)
    edge = jo.sweep(
        model, steps=6000, seeds=seeds, over={"alpha": compute_onset(32, 3) * np.r_[0.97, 1.03]}
    )
    cosine = jo.replace(model, {"kernel": "cosine"})
    cosine = jo.sweep(cosine, steps=20_000, seeds=seeds[:1], over={"alpha": ALPHAS})

    high, low = compute_onset(32, 1.5) * np.r_[0.97, 0.1]
    dt = jo.Piecewise([0, 0.4], [0.25, 0.05], "hold")
    lowered = jo.replace(
        model, {"width": 1.5, "alpha": jo.Piecewise([0.4, 0.8], [high, low]), "dt": dt}
    )
    jump = jo.replace(model, {"width": 1.5, "alpha": low, "dt": 0.05})
    paths = [jo.sweep(m, steps=5000, seeds=seeds).weights for m in (lowered, jump)]

    square = jo.models.Anatomy.intact(*2 * [(settings.side,) * 2])
    planes = jo.models.HausslerProjection(square, 0, alpha=0.8, width=settings.side / 8)
    net = planes.net(jo.run(planes, steps=3000, key=settings.key).state)
    return xr.Dataset(
        compute_spectra()
        | {
            "critical": critical.value,
            "edge": (
                ("side", "seed", "diagonal"),
                jo.measures.compute_diagonal_amplitudes(edge.weights),
            ),
            "amplitude": (
                "alpha",
                jo.measures.compute_diagonal_amplitudes(cosine.weights).max((1, 2)),
            ),
            "paths": (("path", "seed", "tectum", "retina"), np.array(paths)),
            "net": (("row", "column", "axis"), np.asarray(net)),
        }
    )


def compute_orders(data: xr.Dataset) -> np.ndarray:
    peaks = data.paths.to_numpy().argmax(2)[..., None] / 32
    return np.array(
        [[jo.measures.map_order(positions, wrap=True) for positions in path] for path in peaks]
    )


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    below, above = np.sort(data.edge, -1)
    lowered, jump = (compute_orders(data) > 0.95).mean(1)
    error = abs(data.amplitude - theory.compute_diagonal_amplitude(ALPHAS, 0.4)).max()
    single_diagonal_fraction = np.mean((below[:, 1] > 0.1) & (below[:, 0] < 0.01))
    return [
        *(
            Claim(
                f"largest error of an eigenvalue on {name}",
                Source.derived(SOURCE),
                0,
                max_error,
                high=1e-6,
            )
            for name in ("rings", "tori")
            for max_error in [abs(data[name].diff("kind")).max()]
        ),
        Claim.near(
            "critical α", Source.derived(SOURCE), compute_onset(16, 1.5), data.critical, 1e-4
        ),
        Claim(
            "share with exactly one diagonal at 0.97 α_c",
            Source.qualitative(SOURCE),
            1,
            single_diagonal_fraction,
            low=0.9,
        ),
        Claim(
            "control: largest diagonal at 1.03 α_c",
            Source.derived("symmetry"),
            0,
            above.max(),
            high=1e-5,
        ),
        Claim(
            "largest error of the amplitude √(1 − α/α_c)",
            Source.derived(SOURCE),
            0,
            error,
            high=1e-4,
        ),
        Claim(
            "share ordered when α is lowered slowly",
            Source.qualitative(SOURCE),
            1,
            lowered,
            low=0.9,
        ),
        Claim(
            "control: share ordered after a jump to 0.1 α_c",
            Source.regression(),
            None,
            jump,
            high=0.7,
        ),
        Claim(
            "order between planes",
            Source.qualitative(SOURCE),
            1,
            jo.measures.map_order(data.net),
            low=0.9,
        ),
        Claim(
            "folds between planes",
            Source.qualitative(SOURCE),
            0,
            jo.measures.map_folds(data.net),
            high=0.01,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abc;def", (10.5, 6.8))
    for panel, name in (("a", "rings"), ("b", "tori")):
        measured, exact = data[name].to_numpy()
        jo.plots.plot_measurements(
            axes[panel], range(len(measured)), measured, markersize=3, zorder=1, label="Jacobian"
        )
        jo.plots.plot_prediction(axes[panel], range(len(exact)), exact, label="closed form")
        axes[panel].legend()
        axes[panel].set(
            xlabel="mode, by rank", ylabel="growth rate", title=f"Spectrum on two {name}"
        )
    dense_grid = np.linspace(0.05, 0.2, 301)
    jo.plots.plot_prediction(
        axes["c"],
        dense_grid,
        theory.compute_diagonal_amplitude(dense_grid, 0.4),
        label=r"$\sqrt{1 - \alpha/\alpha_c}$",
    )
    jo.plots.plot_measurements(axes["c"], ALPHAS, data.amplitude, label="simulated")
    axes["c"].set(xlabel="α", ylabel="amplitude η", title="The surviving diagonal")
    axes["c"].legend()
    for panel, title, weights, order in zip(
        "de", ["α lowered slowly", "A jump"], data.paths, compute_orders(data), strict=True
    ):
        axes[panel].imshow(weights[order.argmin()], cmap="Greys", origin="lower")
        title += f": {np.mean(order > 0.95):.0%} order; the worst seed"
        axes[panel].set(xlabel="retinal cell", ylabel="tectal cell", title=title)
    jo.plots.plot_net(axes["f"], jo.Sheet(data.net.shape[:2]), data.net.to_numpy())
    axes["f"].set(xlabel="tectal x", ylabel="tectal y", title="A square retina on a square tectum")
    return figure


if __name__ == "__main__":
    main()
