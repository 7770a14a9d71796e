"""A local rule, trained through its own learning, becomes Oja's.

The rule is Δwᵢ = Σ c_abc xᵢᵃ yᵇ wᵢᶜ with powers up to two. Its 27 coefficients start near zero and
descend on the distance from the first principal component of random data sets, with a small
penalty on their sizes. It is then tried on unseen data sets of another dimension.
"""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
import xarray as xr
from jaxtyping import Array, PRNGKeyArray
from matplotlib.figure import Figure

import jaxorg as jo

from .._runner import BaseSettings, Claim, Source, main

HEBB, DECAY = (1, 1, 0), (0, 2, 1)
STEPS = 60


@dataclass(frozen=True)
class Settings(BaseSettings):
    iterations: int = 1500
    data_sets: int = 16
    """The number of data sets per iteration."""
    starts: int = 4


QUICK = {"iterations": 1000, "starts": 2}


class PolynomialRule(jo.Rule[jo.parts.Weights]):
    """Each update depends only on its input, the cell's output and its own weight."""

    coefficients: jo.Param = jo.param(ndim=3)
    rate: jo.Param = jo.param(0.3, low=0)

    def init(self, key: PRNGKeyArray, stimulus: jo.Stimulus) -> jo.parts.Weights:
        return jo.parts.Weights(0.2 * jax.random.normal(key, stimulus.shape))

    def change(self, state: jo.parts.Weights, x: Array, key: PRNGKeyArray) -> Array:
        xs, ys, ws = ([1, v, v * v] for v in (x, x @ state.weights, state.weights))
        terms = [
            self.coefficients[a, b, c] * xs[a] * ys[b] * ws[c] for a, b, c in np.ndindex(3, 3, 3)
        ]
        return sum(terms[1:], terms[0])

    def apply(self, state: jo.parts.Weights, change: Array) -> jo.parts.Weights:
        # Most polynomials diverge; clipping keeps their loss finite.
        return jo.parts.Weights(jnp.clip(state.weights + self.rate * change, -2, 2))


def run_trial(rule: jo.Rule, dimensions: int, key: PRNGKeyArray) -> tuple[Array, Array]:
    """The weights learned on a random data set, and its first principal component."""
    axes_key, scale_key, run_key = jax.random.split(key, 3)
    axes = jax.random.orthogonal(axes_key, dimensions)
    variances = jax.random.uniform(scale_key, minval=0.6, maxval=1.4) * 0.4 ** jnp.arange(
        dimensions
    )
    points = jo.stimuli.Gaussian(variances, axes=axes).sigma_points()
    return jo.run(jo.averaged(rule), points, steps=STEPS, key=run_key).state.weights, axes[:, 0]


def simulate(settings: Settings) -> xr.Dataset:
    def compute_loss(rule: Any, _: Any, key: PRNGKeyArray) -> Array:
        w, axis = jax.vmap(lambda key: run_trial(rule, 3, key))(
            jax.random.split(key, settings.data_sets)
        )
        squared_error = jnp.minimum(jnp.sum((w - axis) ** 2, 1), jnp.sum((w + axis) ** 2, 1))
        return jnp.sqrt(squared_error + 1e-4).mean() + 0.01 * abs(rule.coefficients).sum()

    rng = np.random.default_rng(settings.seed)
    untrained = PolynomialRule(rng.normal(0, 0.02, (3, 3, 3)))
    adam = optax.adam(optax.cosine_decay_schedule(0.02, settings.iterations))
    optimiser = optax.chain(optax.clip_by_global_norm(1), adam)
    fitted = jo.analysis.minimise(
        compute_loss,
        untrained,
        jo.stimuli.Uniform(3),
        fit={"coefficients": (-2, 2)},
        scatter=0.05,
        starts=settings.starts,
        iterations=settings.iterations,
        optimiser=optimiser,
        key=settings.key,
        fresh_keys=True,
    )
    test_keys = jax.random.split(jax.random.fold_in(settings.key, 99), 200)
    test_results = [
        jax.vmap(lambda key, r=rule: run_trial(r, 6, key))(test_keys)
        for rule in (untrained, fitted.model)
    ]
    return xr.Dataset(
        {
            "loss": fitted.table.loss,
            "coefficients": (("a", "b", "c"), fitted.values["coefficients"]),
            "cosine": (
                ("rule", "data_set"),
                [abs((jo.parts.unit_length(w) * axis).sum(1)) for w, axis in test_results],
            ),
        },
        {"rule": ["untrained", "learned"]},
    )


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    c = data.coefficients.to_numpy() / data.coefficients.to_numpy()[HEBB]
    other_coefficients = c.copy()
    other_coefficients[HEBB] = other_coefficients[DECAY] = 0
    return [
        Claim.near(
            "coefficient of y²w over that of xy", Source.derived("Oja's rule"), -1, c[DECAY], 0.05
        ),
        Claim(
            "largest of the other 25, over that of xy",
            Source.derived("Oja's rule"),
            0,
            abs(other_coefficients).max(),
            0,
            0.05,
        ),
        Claim(
            "mean |cosine| with the first component of unseen data",
            Source.qualitative("Oja 1982"),
            1,
            data.cosine[1].mean(),
            0.97,
            1,
        ),
        Claim(
            "control: the same before training",
            Source.derived("a random direction in six dimensions"),
            16 / (15 * np.pi),
            data.cosine[0].mean(),
            0,
            0.6,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("ab;cc", (9, 5.6))
    axes["a"].semilogy(data.loss.rolling(iteration=20).mean().T, color="C0", linewidth=0.8)
    axes["a"].set(xlabel="iteration", ylabel="loss (running mean)", title="Each start's descent")
    axes["b"].hist(
        list(data.cosine.to_numpy()),
        20,
        range=(0, 1),
        label=list(data.rule.to_numpy()),
        color=["0.6", "C0"],
    )
    axes["b"].set(
        xlabel="|cosine| with the first component",
        ylabel="data sets",
        title="Unseen six-dimensional data",
    )
    c = data.coefficients.to_numpy()
    names = [
        "".join(f"{v}{'²' * (p - 1)}" * (p > 0) for v, p in zip("xyw", powers, strict=True)) or "1"
        for powers in np.ndindex(c.shape)
    ]
    oja = np.zeros_like(c)
    oja[HEBB], oja[DECAY] = c[HEBB], -c[HEBB]
    axes["c"].bar(names, c.ravel(), label="learned")
    axes["c"].plot(names, oja.ravel(), "k_", markersize=12, label="Oja's rule at the same rate")
    axes["c"].tick_params("x", labelsize=7, rotation=45)
    axes["c"].set(xlabel="term", ylabel="coefficient")
    axes["b"].legend()
    axes["c"].legend()
    return figure


if __name__ == "__main__":
    main()
