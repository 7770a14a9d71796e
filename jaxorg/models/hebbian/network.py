"""Linsker's layered network: each layer matures on the activity of the learned layer below."""

from collections.abc import Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.signal import fftconvolve
from jaxtyping import Array, Float, PRNGKeyArray

from jaxorg.engine import replace, run
from jaxorg.errors import InputError
from jaxorg.models.hebbian.linsker import Linsker
from jaxorg.parts import Covariance, GridArbor, TabulatedCovariance, WhiteCovariance
from jaxorg.validation import validate_integer


class LinskerLayer(NamedTuple):
    """A mature layer of Linsker's network.

    Attributes:
        model: The layer's rule, with the input covariance on which it developed.
        weights: The mature weights of each cell. Shape (cells, side, side).
        covariance: The covariance of the layer's output.
    """

    model: Linsker
    weights: Float[Array, "cells side side"]
    covariance: TabulatedCovariance


def linsker_layers(arbor: GridArbor | None = None) -> dict[str, Linsker]:
    """Return the rules of layers B to G, for `develop_layers`.

    Args:
        arbor: The arbor of every layer. None selects `GridArbor(29, 0.16)`.

    Returns:
        A `Linsker` rule for each layer name, lowest layer first.
    """
    arbor = arbor or GridArbor(29, 0.16)
    constants = {"B": (1.0, 2.0), "C": (5**0.5, 0.35)}
    constants |= dict.fromkeys("DEF", (1.0, 0.32)) | {"G": (1.8, 0.6)}
    return {name: Linsker(k1, ratio=ratio, arbor=arbor) for name, (ratio, k1) in constants.items()}


def develop_layers(
    layers: Mapping[str, Linsker],
    covariance: Covariance | None = None,
    *,
    key: PRNGKeyArray,
    cells: int = 16,
    steps: int = 2500,
) -> dict[str, LinskerLayer]:
    """Develop the layers in order, each on the output covariance of the previous one.

    White noise is isotropic, so a layer contains each learned cell at every angle, and its
    covariance is averaged over them; the random anisotropy of a few cells would otherwise align
    layer G. A given covariance keeps its anisotropy, and needs more cells for that reason.

    Args:
        layers: A rule on a `GridArbor` for each layer, lowest first. Their covariances are ignored.
        covariance: The covariance of the input; None is white noise. `stimuli.image_covariance`
            gives that of photographs, in pixels; the first layer's `ratio` is then its radius in
            pixels.
        key: The JAX random key for the initial weights.
        cells: The number of cells to develop in each layer.
        steps: The number of integration steps for each layer.

    Returns:
        A `LinskerLayer` for each name in `layers`, in the same order.

    Raises:
        InputError: If `cells` is not a positive integer, or a layer's arbor is not a `GridArbor`.

    Examples:
        >>> import jax, jaxorg as jo
        >>> rules = jo.models.linsker_layers(jo.parts.GridArbor(15, 0.3))
        >>> network = jo.models.develop_layers(rules, key=jax.random.key(0), cells=4, steps=500)
        >>> bool(network["F"].covariance.table.min() < network["C"].covariance.table.min() < 0)
        True
    """
    input_covariance, network = covariance or WhiteCovariance(), {}
    keys = jax.random.split(key, (len(layers), validate_integer("cells", cells)))
    for (name, rule), cell_keys in zip(layers.items(), keys, strict=True):
        model = replace(rule, {"covariance": input_covariance})
        if not isinstance(model.arbor, GridArbor):
            raise InputError(
                f"layers[{name!r}] needs a GridArbor to compute its output covariance, but its "
                f"arbor is a {type(model.arbor).__name__}."
            )
        result = jax.vmap(lambda key, model=model: run(model, steps=steps, key=key))(cell_keys)
        input_covariance = _output_covariance(model, model.arbor, result.state.weights)
        if covariance is None:
            input_covariance = _average_over_angles(input_covariance)
        network[name] = LinskerLayer(model, result.state.weights, input_covariance)
    return network


@jax.jit
def _output_covariance(model: Linsker, arbor: GridArbor, weights: Array) -> TabulatedCovariance:
    """Q(s) = Σᵢⱼ vᵢ vⱼ Q_below(s + xᵢ − xⱼ), out to twice the arbor's width, scaled to Q(0) = 1.

    Two cells of a layer grow independently, so their mean covariance is that of the mean field v.
    """
    field, max_offset = arbor.shares * weights.mean(0), 2 * (arbor.side - 1)
    displacements = GridArbor(2 * (max_offset + arbor.side) - 1, arbor.spacing).positions
    input_covariance = model.covariance.at(model.ratio * displacements)
    table = fftconvolve(input_covariance, fftconvolve(field, field[::-1, ::-1]), mode="valid")
    return TabulatedCovariance(table / table[max_offset, max_offset], arbor.spacing)


@jax.jit
def _average_over_angles(covariance: TabulatedCovariance) -> TabulatedCovariance:
    distances = jnp.linalg.norm(GridArbor(len(covariance.table), 1).positions, axis=-1)
    rotated = (
        covariance.spacing * distances * jnp.exp(1j * jnp.pi * jnp.arange(32) / 32)[:, None, None]
    )
    table = covariance.at(jnp.stack([rotated.imag, rotated.real], -1)).mean(0)
    return TabulatedCovariance(table, covariance.spacing)
