"""Families of local plasticity rules, whose members can be fitted to recordings."""

import abc
import collections
import itertools
import re
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY
from typing import Any, Literal

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from jaxorg.engine import Model, Param, Rule, State, Stimulus, averaged, count, param, static
from jaxorg.errors import InputError
from jaxorg.stimuli import Gaussian
from jaxorg.validation import make_key

VARIABLES = "x", "y", "w", "theta"


class LocalRuleState(State):
    """The state of a `LocalRule`.

    Attributes:
        weights: The synaptic weights. Shape (cells, inputs).
        threshold: θ, each cell's running mean of y². Shape (cells,).
    """

    weights: Float[Array, "cells inputs"]
    threshold: Float[Array, " cells"]


class LocalRule(Rule[LocalRuleState]):
    """Independent cells in which each synapse changes by a function of what it can observe.

        yᵢ = σ(Σⱼ wᵢⱼ xⱼ),    Δwᵢⱼ = rate · f(xⱼ, yᵢ, wᵢⱼ, θᵢ),    Δθᵢ = (yᵢ² − θᵢ) / memory

    A subclass gives f as `compute_plasticity`. `jo.analysis.fit_rule` fits its parameters.

    Args:
        cells: The number of cells.
        rate: The learning rate, which multiplies f.
        activation: σ: "linear" or "sigmoid".
        memory: The time constant of θ, in steps.
        initial_scale: The standard deviation of the initial weights.
        initial_threshold: θ at the first step.
    """

    _: KW_ONLY
    cells: int = count(1)
    rate: Param = param(0.01, low=0)
    activation: Literal["linear", "sigmoid"] = static("linear")
    memory: Param = param(10.0, low=1)
    initial_scale: Param = param(0.3, low=0, scheduled=False)
    initial_threshold: Param = param(0.5, low=0, scheduled=False)

    @abc.abstractmethod
    def compute_plasticity(self, x: Array, y: Array, w: Array, theta: Array) -> Array:
        """Return f for each element of the arguments, which broadcast together."""

    def init(self, key: PRNGKeyArray, stimulus: Stimulus) -> LocalRuleState:
        """Return the initial state."""
        weights = self.initial_scale * jax.random.normal(key, (self.cells, stimulus.features))
        return LocalRuleState(weights, jnp.full(self.cells, self.initial_threshold))

    def respond(self, state: LocalRuleState, x: Float[Array, "*batch inputs"]) -> Array:
        """Return each cell's activity for the input, of shape (*batch, cells)."""
        drive = jnp.sum(x[..., None, :] * state.weights, -1)
        return jax.nn.sigmoid(drive) if self.activation == "sigmoid" else drive

    def change(
        self, state: LocalRuleState, x: Float[Array, " inputs"], key: PRNGKeyArray
    ) -> tuple[Array, Array]:
        """Return f for each synapse, and y² for each cell."""
        y, theta = self.respond(state, x)[:, None], state.threshold[:, None]
        plasticity = self.compute_plasticity(x, y, state.weights, theta)
        return jnp.broadcast_to(plasticity, state.weights.shape), y[:, 0] ** 2

    def apply(self, state: LocalRuleState, change: tuple[Array, Array]) -> LocalRuleState:
        """Return the state after the update `change`."""
        threshold = state.threshold + (change[1] - state.threshold) / self.memory
        return LocalRuleState(state.weights + self.rate * change[0], threshold)


def list_terms(x: int = 2, y: int = 2, w: int = 2, theta: int = 0) -> tuple[str, ...]:
    """List the monomials of a `PolynomialRule` up to given powers.

    Args:
        x: The highest power of the input.
        y: The highest power of the output.
        w: The highest power of the weight.
        theta: The highest power of the sliding threshold.

    Returns:
        Names such as "1", "x y" and "y^2 w".
    """
    all_powers = itertools.product(*(range(power + 1) for power in (x, y, w, theta)))
    return tuple(map(_format_term, all_powers))


def _format_term(powers: Iterable[int]) -> str:
    factors = zip(VARIABLES, powers, strict=True)
    return " ".join(name + f"^{p}" * (p > 1) for name, p in factors if p) or "1"


def _parse_term(term: str) -> tuple[int, ...]:
    powers = collections.Counter()
    for factor in str(term).replace("**", "^").replace("*", " ").split():
        if match := re.fullmatch(r"(x|y|w|theta)(?:\^(\d))?", factor):
            powers[match[1]] += int(match[2] or 1)
        elif factor != "1":
            raise InputError(
                f"The term {term!r} has the factor {factor!r}. Write powers of x, y, w and theta, "
                "such as 'y^2 w', or '1'."
            )
    return tuple(powers[name] for name in VARIABLES)


def _normalise_terms(terms: Iterable[str]) -> tuple[str, ...]:
    if isinstance(terms, str):
        raise InputError(f"terms is {terms!r}; it must be a list of terms.")
    return tuple(_format_term(_parse_term(term)) for term in terms)


class PolynomialRule(LocalRule):
    """A local rule that is a polynomial in the input, the output, the weight and the threshold.

        f = Σₖ cₖ xᵃ yᵇ wᶜ θᵈ

    Oja's rule is `{"x y": 1, "y^2 w": -1}`, and BCM is `{"x y^2": 1, "x y theta": -1}`. The family
    without θ is that of Confavreux et al. 2020 and Mehta et al. 2024. It is smooth in all its
    parameters.

    Args:
        coefficients: c, of shape (terms,).
        terms: The monomials, such as "x y" or "y^2 w"; see `list_terms`.

    Raises:
        InputError: If a term is malformed or repeated, or the lengths differ.

    Examples:
        >>> import jaxorg as jo
        >>> oja = jo.models.PolynomialRule.of({"x y": 1, "y^2 w": -1}, rate=0.05)
        >>> ellipse = jo.stimuli.Gaussian([4.0, 1.0]).sigma_points()
        >>> cell = jo.run(jo.averaged(oja), ellipse, steps=500, key=0).state
        >>> abs(cell.weights).round(3).tolist()
        [[1.0, 0.0]]
    """

    coefficients: Param = param(ndim=1, scheduled=False)
    terms: tuple[str, ...] = static(list_terms(), converter=_normalise_terms)

    @classmethod
    def of(cls, terms: Mapping[str, float] | Iterable[str], **options: Any) -> "PolynomialRule":
        """Return the rule with these coefficients by term, or with zero for each listed term."""
        coefficients = list(terms.values()) if isinstance(terms, Mapping) else None
        terms = _normalise_terms(terms)
        return cls(coefficients or np.zeros(len(terms)), terms, **options)

    def validate(self) -> None:
        """Check that each term is distinct and has one coefficient."""
        for term, term_count in collections.Counter(self.terms).items():
            if term_count > 1:
                raise InputError(f"PolynomialRule.terms holds {term!r} {term_count} times.")
        if len(self.coefficients) != len(self.terms):
            raise InputError(
                f"PolynomialRule has {len(self.terms)} terms but {len(self.coefficients)} "
                "coefficients."
            )

    def compute_plasticity(self, x: Array, y: Array, w: Array, theta: Array) -> Array:
        """Return f for each element of the arguments, which broadcast together."""
        # Factors that belong to a cell are summed first, because cells are fewer than synapses.
        cell_factors: Any = collections.defaultdict(int)
        for index, (a, b, c, d) in enumerate(map(_parse_term, self.terms)):
            cell_factors[a, c] += self.coefficients[index] * y**b * theta**d
        return jnp.asarray(sum(f * x**a * w**c for (a, c), f in cell_factors.items()))

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        rule = cls.of({"x y": 1, "y^2 w": -1, "x y theta": -0.1}, cells=2)
        return [(averaged(rule, 4), Gaussian([2.0, 1.0, 0.5]))]


class NetworkRule(LocalRule):
    """A local rule whose plasticity is computed by a neural network.

        f = network([x, y, w, θ])

    Mehta et al. 2024 use the first three inputs. It is as smooth as the network.

    Args:
        network: Any equinox module that maps a vector of `input_count` numbers to one number.
        input_count: 3 for (x, y, w), or 4 to add θ.

    Raises:
        InputError: If `input_count` is not 3 or 4, or `network` is not callable.

    Examples:
        >>> import jaxorg as jo
        >>> rule = jo.models.NetworkRule.of(key=0, cells=2)
        >>> jo.run(rule, jo.stimuli.Uniform(3), steps=10, key=0).state.weights.shape
        (2, 3)
    """

    network: Any
    input_count: Literal[3, 4] = static(3)
    accepts_networks = True

    @classmethod
    def of(
        cls,
        key: Any,
        width: int = 16,
        depth: int = 1,
        input_count: Literal[3, 4] = 3,
        **options: Any,
    ) -> "NetworkRule":
        """Return a rule with a random perceptron of `depth` hidden tanh layers and small output."""
        network = eqx.nn.MLP(input_count, "scalar", width, depth, jnp.tanh, key=make_key(key))
        last = jax.tree.map(lambda leaf: leaf / 10, network.layers[-1])
        return cls(eqx.tree_at(lambda mlp: mlp.layers[-1], network, last), input_count, **options)

    def validate(self) -> None:
        """Check that `network` can be called."""
        if not callable(self.network) or isinstance(self.network, type):
            raise InputError(f"NetworkRule.network is {self.network!r}; it must be an instance.")

    def compute_plasticity(self, x: Array, y: Array, w: Array, theta: Array) -> Array:
        """Return f for each element of the arguments, which broadcast together."""
        features = jnp.stack(jnp.broadcast_arrays(x, y, w, theta)[: self.input_count], -1)
        values = jax.vmap(self.network)(features.reshape(-1, self.input_count))
        return values.reshape(features.shape[:-1])

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls.of(0, width=3, input_count=4, cells=2), Gaussian([2.0, 1.0, 0.5]))]
