"""Gabor jets: local image descriptors at each point of a lattice."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxorg.backend import use_full_precision
from jaxorg.parts import unit_length

SIZE, GRID = (112, 92), (11, 9)
"""A portrait in pixels, and the stored grid in nodes."""
STRIDE, SPACING, MARGIN = 4, 2, 4
"""Pixels between jets; then, in jets, the distance between nodes and the largest shift."""
LATTICE = tuple(SPACING * (nodes - 1) + 1 + 2 * MARGIN for nodes in GRID)
FIRST_NODE = (np.array(SIZE) - STRIDE * SPACING * (np.array(GRID) - 1)) // 2
NODES = FIRST_NODE + STRIDE * SPACING * np.indices(GRID).reshape(2, -1).T
"""The stored grid's (row, column) in pixels."""
_PADDED_SHAPE, _BORDER_JETS = (176, 160), 8


@functools.cache
def _build_filters() -> np.ndarray:
    """Return Lades et al.'s 40 kernel spectra: five scales, eight orientations, σ = 2π, no mean."""
    rows, columns = np.meshgrid(
        *(2 * np.pi * np.fft.fftfreq(n) for n in _PADDED_SHAPE), indexing="ij"
    )
    frequency = columns + 1j * rows
    waves = np.outer(np.pi / 2 * 2 ** (-np.arange(5) / 2), np.exp(1j * np.pi * np.arange(8) / 8))
    k = waves.reshape(-1, 1, 1)
    precision = 2 * np.pi**2 / abs(k) ** 2
    kernels = np.exp(-precision * abs(frequency - k) ** 2)
    kernels -= np.exp(-precision * (abs(frequency) ** 2 + abs(k) ** 2))
    return np.where(abs(kernels) > 1e-12, kernels, 0).astype(np.float32)


@jax.jit
def compute_gabor_jets(portrait: Float[Array, "112 92"]) -> Float[Array, "rows columns 40"]:
    """Return unit-length magnitudes at every lattice position to which a node can shift."""
    leading_padding = STRIDE * (_BORDER_JETS + MARGIN) - FIRST_NODE
    widths = np.stack([leading_padding, np.subtract(_PADDED_SHAPE, SIZE) - leading_padding], 1)
    spectrum = jnp.fft.fft2(jnp.pad(portrait - portrait.mean(), widths, "reflect"))
    # Folding a spectrum samples the image, so the inverse transforms are 16 times smaller.
    bands = (spectrum * _build_filters()).reshape(
        40, STRIDE, _PADDED_SHAPE[0] // STRIDE, STRIDE, -1
    )
    folded = sum(bands[:, i, :, j] for i, j in np.ndindex(STRIDE, STRIDE))
    jets = abs(jnp.fft.ifft2(folded))[:, _BORDER_JETS:, _BORDER_JETS:][
        :, : LATTICE[0], : LATTICE[1]
    ]
    return unit_length(jnp.moveaxis(jets, 0, -1))


def select_node_jets(jets: Array) -> Float[Array, "*faces nodes 40"]:
    """Return the jets of the unshifted grid."""
    grid = jets[..., MARGIN:-MARGIN:SPACING, MARGIN:-MARGIN:SPACING, :]
    return grid.reshape(*jets.shape[:-3], -1, 40)


@use_full_precision()
def compute_cosines(
    stored: Array, jets: Array, shifts: np.ndarray
) -> Float[Array, "nodes shifts faces"]:
    """Return each stored jet's cosine with the probe's `jets` at `shifts` from its node."""
    indices = MARGIN + SPACING * np.indices(GRID).reshape(2, -1, 1) + shifts.T[:, None]
    return jnp.einsum("nsj,fnj->nsf", jets[indices[0], indices[1]], stored)
