"""Local rules that climb the information: Linsker's of 1992, and Bell & Sejnowski's.

Each equals its automatic gradient. The first learns as gradient ascent does, from noisy samples.
The second separates Laplace sources as well as FastICA, and fails on uniform ones.
"""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from sklearn.decomposition import FastICA

import jaxorg as jo

from .._runner import BaseSettings, Claim, Source, main

VARIANCES = [4.0, 2.0, 1.0, 0.5, 0.25]
LOCAL = jo.models.LocalInfomax(3, noise=0.5, input_noise=0.2, rate=0.02, settling=60)
GLOBAL = jo.models.InfomaxCells(np.diag(VARIANCES), 0.5, 3, 0.2, rate=0.02, optimiser="sgd")
SOURCES = ("laplace", "uniform")


@dataclass(frozen=True)
class Settings(BaseSettings):
    mixtures: int = 12
    samples: int = 10_000
    steps: int = 1000


QUICK = {"mixtures": 6}


def compute_gradient_errors(key: jax.Array) -> jax.Array:
    """Each rule's mean change against the automatic gradient, relative to its size."""
    # Sigma points over the signal and both noises make the sampled means exact.
    joint, probabilities = jo.stimuli.Gaussian(VARIANCES + [1.0] * 8).sigma_points().support()

    def compute_mean_change(state: Any) -> Any:
        return model.change_under(state, (joint[:, :5], probabilities), joint[:, 5:])

    model = jo.replace(LOCAL, {"settling": 1000})
    state = LOCAL.init(key, jo.stimuli.Gaussian(VARIANCES))
    state = jo.replace(state, {"lateral": compute_mean_change(state)[1]})
    local = compute_mean_change(state)[0]
    _, project_on_tangent = jax.vjp(jo.parts.unit_length, state.weights)

    rule, x = jo.models.BellSejnowski(), jax.random.laplace(key, (200, 3))
    cells = rule.init(key, jo.stimuli.Dataset(x))
    w = cells.weights

    def compute_entropy(w: jax.Array) -> jax.Array:
        slopes = jax.nn.log_sigmoid(x @ w.T) + jax.nn.log_sigmoid(-x @ w.T)
        return jnp.linalg.slogdet(w)[1] + slopes.sum(1).mean()

    pairs = [
        (project_on_tangent(local)[0], jax.grad(GLOBAL.objective)(state.weights)),
        (
            rule.mean_change(cells, jo.stimuli.Dataset(x).support(), key),
            jax.grad(compute_entropy)(w) @ w.T @ w,
        ),
    ]
    return jnp.array([jnp.linalg.norm(a - b) / jnp.linalg.norm(b) for a, b in pairs])


def separate_sources(kind: str, seed: int, settings: Settings) -> xr.Dataset:
    rng, shape = np.random.default_rng(seed), (settings.samples, 3)
    sources = rng.laplace(size=shape) if kind == "laplace" else rng.uniform(-2, 2, shape)
    mixing = np.eye(3) + rng.uniform(0.3, 0.7, (3, 3))
    mixed = (sources - sources.mean(0)) @ mixing.T
    rule = jo.averaged(jo.models.BellSejnowski())
    weights = jo.run(rule, jo.stimuli.Dataset(mixed), steps=settings.steps, key=seed).state.weights
    fastica_weights = FastICA(random_state=seed).fit(mixed).components_
    errors = [jo.measures.compute_amari_error(w @ mixing) for w in (weights, fastica_weights)]
    scatter = [mixed[:1500, :2], mixed[:1500] @ weights[:2].T]
    return xr.Dataset(
        {"error": ("method", errors), "scatter": (("stage", "sample", "axis"), scatter)}
    )


def simulate(settings: Settings) -> xr.Dataset:
    options: Any = {"steps": 1500, "seeds": settings.seed_range(4), "every": 10}
    options["record"] = {"information": lambda _, state: GLOBAL.objective(state.weights)}
    curves = [
        jo.sweep(jo.averaged(LOCAL, 100), jo.stimuli.Gaussian(VARIANCES), **options),
        jo.sweep(GLOBAL, **options),
    ]
    with jax.enable_x64(True):
        errors = np.asarray(jax.jit(compute_gradient_errors)(settings.key))
    seeds = settings.seed_range(settings.mixtures)
    runs = [
        xr.concat([separate_sources(kind, seed, settings) for seed in seeds], "mixture")
        for kind in SOURCES
    ]
    information = xr.concat(curves, "rule")["information"]
    return xr.concat(runs, "source").assign(
        information=information, gradient_error=("rule", errors)
    )


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    final, error = data.information.isel(step=-1).mean("seed"), data.error.mean("mixture")
    citation = "Bell & Sejnowski 1995"
    return [
        Claim(
            "Linsker's rule against the automatic gradient",
            Source.derived("Linsker 1992"),
            0,
            data.gradient_error[0],
            0,
            1e-6,
        ),
        Claim.relative(
            "the information that it reaches",
            Source.derived("gradient ascent"),
            final[1],
            final[0],
            0.01,
        ),
        Claim(
            "Bell & Sejnowski's rule against the natural gradient",
            Source.derived(citation),
            0,
            data.gradient_error[1],
            0,
            1e-6,
        ),
        Claim(
            "Laplace sources: worst Amari error",
            Source.qualitative(citation),
            0,
            data.error[0, :, 0].max(),
            0,
            0.05,
        ),
        Claim(
            "their mean error over FastICA's",
            Source.regression("scikit-learn"),
            1,
            error[0, 0] / error[0, 1],
            0,
            1.2,
        ),
        Claim(
            "uniform sources: least Amari error",
            Source.qualitative(citation),
            None,
            data.error[1, :, 0].min(),
            0.3,
        ),
        Claim(
            "control: FastICA separates those",
            Source.regression("scikit-learn"),
            0,
            error[1, 1],
            0,
            0.05,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abc;def", (11, 6.6))
    for curves, label, style in zip(
        data.information, ("local rule", "automatic gradient"), ("C0-", "k:"), strict=True
    ):
        axes["a"].plot(data.step, curves.T, style)[0].set_label(label)
    axes["a"].set(
        xlabel="step",
        ylabel="information, nats",
        xscale="log",
        title="Linsker's rule from four starts",
    )
    for source, (kind, names) in enumerate(zip(("Laplace", "Uniform"), ("bc", "ef"), strict=True)):
        jo.plots.plot_measurements(
            axes["d"], data.error[source, :, 1], data.error[source, :, 0], label=kind
        )
        for name, points, stage, symbol in zip(
            names, data.scatter[source, 0], ("mixed", "after learning"), "xu", strict=True
        ):
            axes[name].plot(*points.T, ".", color=f"C{source}", markersize=2)
            axes[name].set(
                xlabel=f"${symbol}_1$", ylabel=f"${symbol}_2$", title=f"{kind} sources, {stage}"
            )
    jo.plots.plot_prediction(axes["d"], [1e-3, 1], [1e-3, 1], label="equal")
    axes["d"].set(
        xscale="log",
        yscale="log",
        xlabel="FastICA",
        ylabel="Bell & Sejnowski",
        title="Amari error of each mixture",
    )
    axes["a"].legend()
    axes["d"].legend()
    return figure


if __name__ == "__main__":
    main()
