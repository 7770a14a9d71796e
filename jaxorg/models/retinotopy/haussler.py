"""Häussler and von der Malsburg's cooperation and competition among links."""

import abc
from dataclasses import KW_ONLY
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from jaxorg.engine import Dynamics, Model, Param, Stimulus, derived, param, part, static
from jaxorg.errors import InputError
from jaxorg.models.retinotopy.anatomy import Anatomy
from jaxorg.models.retinotopy.projection import SynapticProjection
from jaxorg.parts import Sheet, Weights, draw_uniform_noise, evaluate_kernel, unit_sum
from jaxorg.parts.rings import apply_ring_filter, compute_ring_distances, prepare_ring_filter


class HausslerDynamics(Dynamics[Weights]):
    """Häussler's equations, for links that join one cell from each of several sheets.

    Args:
        alpha: α, the unspecific growth rate. Order appears below
            `theory.retinotopy.compute_critical_alpha`.
        width: The σ of the Gaussian kernel, in cells.
        kernel: C along each axis: "gaussian", or "cosine" for (1 + 2 `depth` cos θ)/N.
        depth: The modulation depth of the cosine kernel.
        noise: The half-width of the uniform initial weights around w = 1.
    """

    _: KW_ONLY
    alpha: Param = param(0.5, low=0)
    width: Param = param(3.0, above=0)
    kernel: Literal["gaussian", "cosine"] = static("gaussian")
    depth: Param = param(0.4, low=0, high=0.5)
    noise: Param = param(0.01, low=0, below=1)
    takes_input = False

    @property
    @abc.abstractmethod
    def lattice(self) -> Sheet:
        """The concatenated axes of all sheets."""

    @property
    @abc.abstractmethod
    def sheet_axes(self) -> list[tuple[int, ...]]:
        """The axes of `lattice` that belong to each sheet."""

    @derived
    def couplings(self) -> list[Array]:
        """C along each axis. An open edge is reflecting, so w = 1 remains a fixed point."""
        filters = []
        for side, is_wrapped in zip(self.lattice.shape, self.lattice.wrapped, strict=True):
            distance = compute_ring_distances(side if is_wrapped else 2 * side)
            if self.kernel == "cosine":
                kernel = 1 + 2 * self.depth * jnp.cos(2 * np.pi * distance / len(distance))
            else:
                kernel = evaluate_kernel("gaussian", distance**2, self.width)
            filters.append(prepare_ring_filter(unit_sum(kernel), mirrored=not is_wrapped))
        return filters

    def init(self, key: PRNGKeyArray, stimulus: None) -> Weights:
        """Return the initial state."""
        return Weights(1 + self.noise * (2 * draw_uniform_noise(key, self.lattice.shape) - 1))

    def compute_cooperation(self, weights: Array) -> Array:
        """Return C w, the support that each link receives from its neighbours."""
        for axis, coupling in enumerate(self.couplings):
            weights = apply_ring_filter(coupling, weights, axis)
        return weights

    def drift(self, state: Weights, x: None) -> Weights:
        """Return the time derivative of the state."""
        growth = self.alpha + state.weights * self.compute_cooperation(state.weights)
        competition = sum(growth.mean(axes, keepdims=True) for axes in self.sheet_axes)
        return Weights(growth - state.weights * (competition / len(self.sheet_axes)))


class Haussler(HausslerDynamics):
    """Links between sheets cooperate with their neighbours and compete for cells.

        f = α + w · (C w),    dw/dt = f − w · (the mean over sheets of f's mean over that sheet)

    Häussler & von der Malsburg 1983, which treats two rings. The model is smooth. Small α makes
    weights large, and then needs a smaller `dt`.

    Args:
        sheet: The concatenated axes of all sheets: (32, 32) is two rings if wrapped, and otherwise
            two chains.
        axes: The number of axes of each sheet: (2, 2) for two planes, (1, 1, 1) for three rings.
            None is one axis per sheet.

    Raises:
        InputError: If `sheet` is hexagonal, or `axes` does not partition its axes.

    Examples:
        >>> import jaxorg as jo
        >>> model = jo.models.Haussler(jo.Sheet((32, 32), wrap=True), alpha=0.6)
        >>> bool(jo.run(model, steps=3000, key=0).state.weights.max() > 2)
        True
    """

    sheet: Sheet = part()
    axes: Any = static(None, converter=lambda value: value and tuple(value))

    def validate(self) -> None:
        """Raise `InputError` if the fields are invalid."""
        axis_counts = self.axes or (1,) * len(self.sheet.shape)
        if (
            self.sheet.hexagonal
            or min(axis_counts) < 1
            or sum(axis_counts) != len(self.sheet.shape)
        ):
            raise InputError(
                f"axes={axis_counts} must partition the axes of a rectangular sheet, but sheet is "
                f"{self.sheet}."
            )

    @property
    def lattice(self) -> Sheet:
        """The concatenated axes of all sheets."""
        return self.sheet

    @property
    def sheet_axes(self) -> list[tuple[int, ...]]:
        """The axes of `lattice` that belong to each sheet."""
        axis_counts = self.axes or (1,) * len(self.sheet.shape)
        return [
            tuple(range(end - n, end))
            for n, end in zip(axis_counts, np.cumsum(axis_counts), strict=True)
        ]

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        sheet = Sheet((4, 3, 5, 3), wrap=(True, False, True, True))
        return [(cls(sheet, (1, 2, 1), width=1, noise=0.3), None)]


class HausslerProjection(HausslerDynamics, SynapticProjection[Weights]):
    """`Haussler`'s equations between a retina and a tectum that can be operated on.

    The open edges and the initial bias `sketch` are not in the paper. The model is smooth.

    Args:
        sketch: The initial weight added to links whose labels match. This bias sets the map's
            polarity; at 0 the polarity is random.
        anatomy: The retina and the tectum, after any surgery.

    Examples:
        >>> import jaxorg as jo
        >>> model = jo.models.HausslerProjection(jo.models.Anatomy.intact(20, 20))
        >>> jo.measures.map_folds(model.terminals(jo.run(model, steps=1000, key=0).state))
        0.0
    """

    sketch: Param = param(0.01, low=0)

    @property
    def lattice(self) -> Sheet:
        """The concatenated axes of all sheets."""
        return Sheet(self.anatomy.sites.shape + self.anatomy.fibres.shape)

    @property
    def sheet_axes(self) -> list[tuple[int, ...]]:
        """The axes of `lattice` that belong to each sheet."""
        axes = self.anatomy.sites.ndim
        return [tuple(range(axes)), tuple(range(axes, 2 * axes))]

    def init(self, key: PRNGKeyArray, stimulus: None) -> Weights:
        """Return the initial state."""
        match = jnp.exp(-self.anatomy.compute_mismatch(self.anatomy.addresses).T)
        initial_state = super().init(key, None)
        return jax.tree.map(lambda w: w + self.sketch * match.reshape(w.shape), initial_state)

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls(Anatomy.intact(6, 8).half_retina(), kernel="cosine"), None)]
