"""The six statistics of pinwheel layout that several species share: the "common design"."""

from typing import Any, NamedTuple

import numpy as np

from jaxorg.errors import InputError
from jaxorg.measures.cortex import Pinwheels, column_spacing, pinwheels

MIN_RESOLUTION = 32
"""Pixels per spacing at which pinwheels are located."""
DISC_AREAS = np.geomspace(1, 30, 8)
"""In squared spacings."""
CENTRES_PER_SIDE = 48


class CommonDesign(NamedTuple):
    """The layout of a map's pinwheels, with lengths in column spacings.

    A statistic for which there are too few pinwheels is NaN.

    Attributes:
        density: ρ, the number of pinwheels per unit area.
        any_charge_distance: The mean distance to the nearest pinwheel.
        same_charge_distance: The mean distance to the nearest pinwheel of the same charge.
        opposite_charge_distance: The mean distance to the nearest one of the opposite charge.
        variability_exponent: γ, where c (ρ/A)^γ is fitted to the standard deviation of the density
            in discs of area A from 1 to 30. A Poisson process has γ = 0.5.
        variability_coefficient: c, which is 1 for a Poisson process.
    """

    density: float
    any_charge_distance: float
    same_charge_distance: float
    opposite_charge_distance: float
    variability_exponent: float
    variability_coefficient: float


def measure_common_design(z: Any, spacing: float | None = None) -> CommonDesign:
    """Return the pinwheel statistics of Kaschube et al. 2010 for a periodic orientation map.

    A coarse map is first interpolated by its Fourier series to at least 32 pixels per spacing.

    Args:
        z: A complex map on a torus, of shape (rows, columns).
        spacing: The column spacing in pixels; by default `column_spacing(z)`.

    Returns:
        The six statistics. Those of variability are NaN unless the largest disc, of diameter 6.2
        spacings, fits in the map.

    Raises:
        InputError: If `z` is not a finite complex image, or the spacing is below 2 pixels.
    """
    if not np.iscomplexobj(z) or np.ndim(z) != 2 or not np.isfinite(z).all():
        raise InputError("z must be a complex image of a whole torus, without NaN or infinity.")
    spacing = column_spacing(z) if spacing is None else spacing
    if not 2 <= spacing < np.inf:
        raise InputError(f"The column spacing is {spacing:g} pixels; it must be at least 2.")
    factor, sides = int(np.ceil(MIN_RESOLUTION / spacing)), np.array(np.shape(z))
    positions, charges = pinwheels(interpolate_periodic_map(z, factor), wrap=True)
    return summarize_pinwheels(Pinwheels(positions / (factor * spacing), charges), sides / spacing)


def interpolate_periodic_map(z: Any, factor: int) -> np.ndarray:
    """Evaluate the Fourier series of the complex map `z` on a grid that is `factor` times finer."""
    from scipy import fft

    shape = factor * np.array(np.shape(z))
    modes = np.zeros(shape, np.asarray(z).dtype)
    indices = [np.fft.fftfreq(side, 1 / side).round().astype(int) for side in np.shape(z)]
    modes[np.ix_(*indices)] = fft.fft2(np.asarray(z), norm="forward")
    return np.asarray(fft.ifft2(modes, norm="forward"))


def summarize_pinwheels(points: Pinwheels, sides: np.ndarray) -> CommonDesign:
    """Return the statistics of `points` on a torus with `sides`, both in column spacings."""
    from scipy.spatial import KDTree

    groups = [points.positions[points.charges * sign > 0] for sign in (1, -1)]
    density = len(points.charges) / float(np.prod(sides))
    if min(map(len, groups)) < 2:
        return CommonDesign(density, *[np.nan] * 5)
    trees: list[Any] = [KDTree(group, boxsize=sides) for group in groups]
    same = np.concatenate([trees[i].query(groups[i], 2)[0][:, 1] for i in (0, 1)])
    opposite = np.concatenate([trees[1 - i].query(groups[i])[0] for i in (0, 1)])
    distances = [float(d.mean()) for d in (np.minimum(same, opposite), same, opposite)]

    radii = np.sqrt(DISC_AREAS / np.pi)
    if 2 * radii[-1] > min(sides):
        return CommonDesign._make([density, *distances, np.nan, np.nan])
    centres = np.indices((CENTRES_PER_SIDE,) * 2).reshape(2, -1).T * sides / CENTRES_PER_SIDE
    deviations = [
        np.std(sum(tree.query_ball_point(centres, radius, return_length=True) for tree in trees))
        for radius in radii
    ]
    exponent, intercept = np.polyfit(
        np.log(density / DISC_AREAS), np.log(deviations / DISC_AREAS), 1
    )
    return CommonDesign._make([density, *distances, float(exponent), float(np.exp(intercept))])
