"""The modes of Linsker's rule, against the closed form and MacKay & Miller's figure.

The operator is the Jacobian of the simulated cell's own drift. The published ratios belong to a
disc of 12.5 grid steps with √A = 6.15, and include that truncation.
"""

from dataclasses import dataclass

import jax
import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import jaxorg as jo
from jaxorg.theory import linsker as theory

from .._runner import BaseSettings, Claim, Source, main

RATIO = 3**0.5
NAMES = ["1s", "2p", "2p", "3d", "3d", "2s"]
# Eigenvalues relative to 2p, by k2 and mode: MacKay & Miller, NIPS 2, figure 1.
PUBLISHED = {(0, "1s"): 2.26, (0, "2s"): 0.41, (-3, "2s"): 0.66, (-3, "1s"): -17.8}


@dataclass(frozen=True)
class Settings(BaseSettings):
    k2_values: int = 15


QUICK = {"k2_values": 4}


def compute_modes(
    arbor: jo.parts.GridArbor, k2: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Eigenvalues in descending order, their eigenfunctions, and which of those are round."""
    cell = jo.models.Linsker(k2=k2, ratio=RATIO, arbor=arbor)
    arbor_density = np.asarray(arbor.shares)
    jacobian = jax.jacfwd(lambda w: cell.drift(jo.parts.Weights(w), None).weights)(
        0 * arbor_density
    )
    inside, root = arbor_density > 0, np.sqrt(arbor_density[arbor_density > 0])
    values, vectors = np.linalg.eigh(root[:, None] * np.asarray(jacobian)[inside][:, inside] / root)
    functions = np.full((len(values), *arbor_density.shape), np.nan)
    functions[:, inside] = vectors.T / root
    # Only a round mode differs from zero at the centre.
    is_round = abs(functions[:, arbor.side // 2, arbor.side // 2]) > 0.1
    return values[::-1], functions[::-1], is_round[::-1]


def simulate(settings: Settings) -> xr.Dataset:
    with jax.enable_x64(True):
        wide_arbor = jo.parts.GridArbor(35, 0.3 * theory.A**0.5, disc=True)
        values, functions, _ = compute_modes(wide_arbor, 0.0)
        # 2s is degenerate with the two 3d, so the solver may mix them; k2 ≠ 0 separates them.
        functions = compute_modes(wide_arbor, -1e-3)[1]
        k2 = np.linspace(-3, 0.5, settings.k2_values)
        spectra = [compute_modes(wide_arbor, value) for value in k2]
        ratios = []
        for value, name in PUBLISHED:
            eigenvalues, _, is_round = compute_modes(
                jo.parts.GridArbor(25, theory.A**0.5 / 6.15, True), value
            )
            rank = {(0, "1s"): 0, (0, "2s"): 1, (-3, "2s"): 0}.get((value, name))
            ratios.append(
                (eigenvalues[-1] if rank is None else eigenvalues[is_round][rank])
                / eigenvalues[~is_round][0]
            )
        line, arbor_density = np.asarray(wide_arbor.line), np.asarray(wide_arbor.shares)
    return xr.Dataset(
        {
            "eigenvalue": ("rank", values[:10]),
            "eigenfunction": (("mode", "y", "x"), functions[:6]),
            "shares": (("y", "x"), arbor_density),
            "round": ("k2", [eigenvalues[is_round][0] for eigenvalues, _, is_round in spectra]),
            "dipole": ("k2", [eigenvalues[~is_round][0] for eigenvalues, _, is_round in spectra]),
            "ratio": ("published", ratios),
        },
        {"k2": k2, "y": line, "x": line},
    )


def _compute_misfit(data: xr.Dataset, name: str) -> float:
    """Return 1 − the fraction of closed-form eigenfunction `name` in the measured modes."""
    y, x = np.meshgrid(data.y, data.x, indexing="ij")
    exact, arbor_density = theory.compute_eigenfunctions(y, x, RATIO)[name], data.shares.to_numpy()
    measured = data.eigenfunction.fillna(0).to_numpy()[np.array(NAMES) == name]
    return abs(
        1
        - np.sum(np.sum(arbor_density * exact * measured, (1, 2)) ** 2)
        / np.sum(arbor_density * exact**2)
    )


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    source, exact = "closed form, MacKay & Miller 1990", theory.compute_eigenvalues(10, RATIO)
    round_eigenvalues = [
        theory.compute_leading_round_eigenvalue(float(k2), RATIO) for k2 in data.k2
    ]
    return [
        *(
            Claim.near(
                f"eigenvalue of {NAMES[i]}",
                Source.derived(source),
                exact[i],
                data.eigenvalue[i],
                1e-5,
            )
            for i in (0, 1, 5)
        ),
        Claim(
            "largest error of the first ten eigenvalues",
            Source.derived(source),
            0,
            abs(data.eigenvalue - exact).max(),
            0,
            1e-5,
        ),
        Claim(
            "largest error of the top round eigenvalue over k2",
            Source.derived("secular equation"),
            0,
            abs(data["round"] - round_eigenvalues).max(),
            0,
            1e-5,
        ),
        *(
            Claim(
                f"misfit of eigenfunction {n}",
                Source.derived(source),
                0,
                _compute_misfit(data, n),
                0,
                1e-5,
            )
            for n in ("1s", "2p", "2s")
        ),
        *(
            Claim.relative(
                f"{name}/2p at k2 = {k2}",
                Source.published("MacKay & Miller, NIPS 2, fig. 1"),
                value,
                ratio,
                0.01,
            )
            for ((k2, name), value), ratio in zip(PUBLISHED.items(), data.ratio, strict=True)
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("012345;aabbcc", (10.5, 5.2), height_ratios=[1, 1.7])
    for index, name in enumerate(NAMES):
        mode = data.eigenfunction[index].to_numpy()
        jo.plots.plot_field(axes[str(index)], mode * np.sign(mode.flat[np.nanargmax(abs(mode))]))
        axes[str(index)].set_title(f"{name}, λ = {float(data.eigenvalue[index]):.4f}")

    jo.plots.plot_prediction(
        axes["a"],
        range(1, 11),
        theory.compute_eigenvalues(10, RATIO),
        drawstyle="steps-mid",
        label="closed form",
    )
    jo.plots.plot_measurements(axes["a"], range(1, 11), data.eigenvalue, label="simulated cell")
    axes["a"].set(
        xlabel="rank", ylabel="eigenvalue λ", ylim=(0, None), title="Spectrum at $k_2$ = 0"
    )

    exact = theory.compute_eigenfunctions(0 * data.x.to_numpy(), data.x.to_numpy(), RATIO)
    for index in (0, 5):
        profile = data.eigenfunction[index].sel(y=0, method="nearest")
        jo.plots.plot_prediction(axes["b"], data.x, exact[NAMES[index]])
        jo.plots.plot_measurements(
            axes["b"], data.x, profile / profile.sel(x=0, method="nearest"), label=NAMES[index]
        )
    axes["b"].set(
        xlabel="position (arbor radii)",
        ylabel="weight",
        title="Round modes; lines are the closed form",
    )

    k2 = np.linspace(-3, 0.5, 100)
    jo.plots.plot_prediction(
        axes["c"], k2, [theory.compute_leading_round_eigenvalue(k, RATIO) for k in k2]
    )
    jo.plots.plot_prediction(axes["c"], k2, 0 * k2 + theory.compute_eigenvalue(1, RATIO))
    jo.plots.plot_measurements(axes["c"], data.k2, data["round"], label="top round mode")
    jo.plots.plot_measurements(axes["c"], data.k2, data.dipole, label="2p")
    axes["c"].set(
        xlabel="$k_2$",
        ylabel="eigenvalue λ",
        title=f"2p leads below $k_2$ = {theory.compute_crossing_k2(RATIO):.3f}",
    )
    for name in "abc":
        axes[name].legend()
    return figure


if __name__ == "__main__":
    main()
