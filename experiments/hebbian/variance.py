"""What Hebb's rule optimises: principal components, inference, constraints and a quartic energy.

Oja's, Sanger's and the subspace rule see Gaussian inputs. A fixed sum saturates the weights that a
fixed sum of squares leaves graded. The quartic rule breaks the symmetry of a round operator.
"""

from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import jaxorg as jo
from jaxorg import theory

from .._runner import BaseSettings, Claim, Source, main

VARIANCES = np.array([4, 2, 1, 0.5, 0.25])
RATES = [0.001, 0.002, 0.004, 0.008]
LINE = np.arange(41) - 20
COVARIANCE = np.exp(-((LINE[:, None] - LINE) ** 2) / (2 * 8**2))
SUM = 15.3
ARBOR = jo.parts.GridArbor(19, 0.33)
RATIO = 3**0.5


@dataclass(frozen=True)
class Settings(BaseSettings):
    seeds: int = 200
    steps: int = 20_000


QUICK = {"seeds": 100, "steps": 12_000}


def simulate_quartic_cells(k2: float, settings: Settings) -> xr.Dataset:
    """Sweep the quartic rule on √a (Q + k2) √a, the symmetric form of Linsker's operator."""
    root, sites = np.sqrt(ARBOR.shares).ravel(), ARBOR.positions.reshape(-1, 2)
    q = jo.parts.GaussianCovariance().at(RATIO * (sites[:, None] - sites))
    measures = {
        "field": lambda _, s: (s.weights / root).reshape(ARBOR.shares.shape),
        "energy": lambda model, s: model.energy(s),
        "dipole": lambda _, s: s.weights @ (root[:, None] * sites) * 2**0.5,
    }
    model = jo.models.QuarticHebb(root[:, None] * (q + k2) * root, dt=0.3)
    return jo.sweep(model, steps=4000, seeds=settings.seed_range(32), measure=measures)


def simulate(settings: Settings) -> xr.Dataset:
    gaussian_stimulus, seeds = jo.stimuli.Gaussian(VARIANCES), settings.seed_range(settings.seeds)
    online = jo.sweep(
        jo.models.Oja(),
        gaussian_stimulus,
        steps=settings.steps,
        seeds=seeds,
        over={"rate": RATES},
        record={"error": lambda _, s: 1 - s.weights[0] ** 2 / jnp.sum(s.weights**2)},
        measure={"weights": lambda _, s: s.weights},
        every=settings.steps // 50,
    )
    multi_cell_weights = [
        jo.run(
            jo.averaged(rule(3, 0.02)),
            gaussian_stimulus.sigma_points(),
            steps=3000,
            key=settings.key,
        ).state.weights
        for rule in (jo.models.Sanger, jo.models.Subspace)
    ]
    variances, axes = np.linalg.eigh(COVARIANCE)
    smooth = jo.stimuli.Gaussian(variances.clip(0), axes=axes).sigma_points()
    constrained = [
        jo.sweep(
            jo.averaged(jo.models.ConstrainedHebb(kind, SUM / len(LINE), 0.05)),
            smooth,
            steps=3000,
            seeds=settings.seed_range(5),
        )["weights"]
        for kind in ("squares", "sum")
    ]
    quartic = xr.concat([simulate_quartic_cells(k2, settings) for k2 in (-3, 0)], "k2").drop_vars(
        "diverged_at"
    )
    return quartic.rename(seed="start").assign(
        error=online["error"].isel(step=slice(30, None)).mean(["seed", "step"]),
        oja=(("cell", "input"), online["weights"].sel(rate=0.002).to_numpy()),
        random=(("other", "input"), np.random.default_rng(settings.seed).normal(size=(1000, 5))),
        several=(("rule", "output", "input"), np.array(multi_cell_weights)),
        constrained=(("constraint", "run", "site"), np.array(constrained)),
    )


def compute_first_eigenvector() -> np.ndarray:
    return abs(np.linalg.eigh(COVARIANCE)[1][:, -1])


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    (sanger, subspace), (graded, saturated) = data.several.to_numpy(), data.constrained.to_numpy()
    learned, random = (
        theory.oja.compute_inference_error(data[name].to_numpy(), np.diag(VARIANCES))
        for name in ("oja", "random")
    )
    min_error, projector = VARIANCES[1:].sum(), np.diag([1, 1, 1, 0, 0])
    dipoles = data.dipole[..., 0].to_numpy() + 1j * data.dipole[..., 1].to_numpy()
    top_eigenvalue = float(theory.linsker.compute_eigenvalue(1, RATIO))
    strength = abs(dipoles) / np.sqrt(
        [[top_eigenvalue], [float(theory.linsker.compute_eigenvalue(0, RATIO))]]
    )
    (y, x), arbor_density = np.moveaxis(np.array(ARBOR.positions), -1, 0), np.asarray(ARBOR.shares)
    mode = theory.linsker.compute_eigenfunctions(y, x, RATIO)["2p"]
    expected_strength = np.sum(arbor_density * mode * x) * np.sqrt(
        2 / np.sum(arbor_density * mode**2)
    )
    unsaturated_counts = ((saturated > 1e-4) & (saturated < 1 - 1e-4)).sum(1)
    constraints, quartic = "Miller & MacKay 1994", "Yuille, Kammen & Cohen 1989"
    return [
        *(
            Claim.relative(
                f"Oja: stationary sin² at rate {rate}",
                Source.derived("first order in the rate"),
                theory.oja.compute_stationary_error(rate, VARIANCES),
                data.error.sel(rate=rate),
                0.1,
            )
            for rate in RATES[:3]
        ),
        Claim.relative(
            "Oja: error of inferring the input",
            Source.derived("tr C − λ₁"),
            min_error,
            learned.mean(),
            0.01,
        ),
        Claim(
            "control: the same for random cells",
            Source.qualitative("Linsker 1990"),
            None,
            random.mean(),
            1.2 * min_error,
        ),
        Claim(
            "Sanger: largest error of the ordered variances",
            Source.derived("Sanger 1989"),
            0,
            abs(sanger**2 @ VARIANCES - VARIANCES[:3]).max(),
            0,
            1e-3,
        ),
        Claim(
            "subspace: largest error of the projector",
            Source.derived("Oja 1989"),
            0,
            abs(subspace.T @ subspace - projector).max(),
            0,
            1e-3,
        ),
        Claim(
            "control: its cells are not those components",
            Source.derived("Oja 1989"),
            None,
            abs(subspace**2 @ VARIANCES - VARIANCES[:3]).max(),
            0.05,
        ),
        Claim(
            "fixed squares: distance from the first eigenvector",
            Source.derived(constraints),
            0,
            abs(graded - compute_first_eigenvector()).max(),
            0,
            1e-3,
        ),
        Claim(
            "fixed sum: most weights off their bounds",
            Source.derived(constraints),
            1,
            unsaturated_counts.max(),
            0,
            1,
        ),
        Claim(
            "fixed sum: largest error of the sum",
            Source.derived(constraints),
            0,
            abs(saturated.sum(1) - SUM).max(),
            0,
            1e-4,
        ),
        Claim.relative(
            "quartic: energy −λ²/4 of the 2p mode",
            Source.derived(quartic),
            -(top_eigenvalue**2) / 4,
            data.energy[0].max(),
            1e-3,
        ),
        Claim.near(
            "quartic: least dipole, as a share of |w|",
            Source.derived("the 2p mode"),
            expected_strength,
            strength[0].min(),
            0.01,
        ),
        Claim(
            "quartic: alignment of the angles",
            Source.derived("Rayleigh, p = 0.001"),
            0,
            abs(np.mean(dipoles[0] / abs(dipoles[0]))),
            0,
            (7 / 32) ** 0.5,
        ),
        Claim(
            "control: largest dipole when the top mode is round",
            Source.derived(quartic),
            0,
            strength[1].max(),
            0,
            0.01,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abc;def", (11, 6.6))
    jo.plots.plot_prediction(
        axes["a"],
        [0, 0.008],
        theory.oja.compute_stationary_error([0, 0.008], VARIANCES),
        label="first-order theory",
    )
    jo.plots.plot_measurements(axes["a"], RATES, data.error, label="online")
    axes["a"].set(
        xlabel="rate",
        ylabel=r"$\sin^2$ of the angle to the first axis",
        title="Oja's stationary error",
        xticks=[0, 0.004, 0.008],
    )
    for weights, label, shift in zip(
        data.several.to_numpy(), ("Sanger", "subspace"), (-0.2, 0.2), strict=True
    ):
        axes["b"].bar(np.arange(1, 4) + shift, weights**2 @ VARIANCES, 0.4, label=label)
    axes["b"].hlines(
        VARIANCES[:3], np.arange(3) + 0.55, np.arange(3) + 1.45, "black", label="eigenvalues"
    )
    axes["b"].set(
        xlabel="cell", ylabel="output variance", xticks=[1, 2, 3], ylim=(0, 5), title="Three cells"
    )
    for name, label in (("oja", "Oja's cells"), ("random", "random cells")):
        errors = theory.oja.compute_inference_error(data[name].to_numpy(), np.diag(VARIANCES))
        axes["c"].hist(errors, 40, range=(3.75, 7.75), density=True, alpha=0.8, label=label)
    axes["c"].axvline(VARIANCES[1:].sum(), color="black", linewidth=1, label="least possible")
    axes["c"].set(
        xlabel="error of the inferred input",
        ylabel="density",
        yscale="log",
        title="Optimal inference",
    )
    jo.plots.plot_measurements(axes["d"], LINE, data.constrained[0, 0], label="fixed squares")
    jo.plots.plot_measurements(axes["d"], LINE, data.constrained[1, 0], label="fixed sum")
    jo.plots.plot_prediction(axes["d"], LINE, compute_first_eigenvector(), label="eigenvector")
    axes["d"].set(xlabel="input", ylabel="weight", title="Two constraints")
    axes["d"].legend(loc="center")
    fields = np.concatenate([data.field[0, :12], data.field[1, :4]])
    jo.plots.plot_field_gallery(
        axes["e"], np.where(np.linalg.norm(ARBOR.positions, axis=-1) < 2.3, fields, np.nan)
    )
    axes["e"].set_title("Quartic rule; last row without inhibition")
    jo.plots.plot_measurements(axes["f"], *data.dipole[0].T, label="$k_2 = -3$")
    jo.plots.plot_measurements(axes["f"], *data.dipole[1].T, label="$k_2 = 0$")
    axes["f"].set(
        xlabel="vertical dipole",
        ylabel="horizontal dipole",
        aspect="equal",
        title="The ring of minima",
    )
    axes["f"].legend(loc=(0.3, 0.6))
    for name in "abc":
        axes[name].legend()
    return figure


if __name__ == "__main__":
    main()
