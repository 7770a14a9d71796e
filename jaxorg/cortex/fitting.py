"""A map's spectrum fitted by gradient descent through the model's development."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from scipy import ndimage

from jaxorg import analysis, models
from jaxorg.cortex.reading import read_map
from jaxorg.cortex.view import View
from jaxorg.measures.cortex import compute_wavenumbers
from jaxorg.parts import MexicanHat, Sheet

LATTICE_SPACING, MAX_SIDE = 8, 96
BOUNDS = {"interaction.width": (0.6, 2.0), "interaction.surround": (2.0, 5.0)}


def fit_spectrum(
    source: Any, um_per_pixel: float, *, starts: int = 4, iterations: int = 60, seed: int = 0
) -> tuple[dict[str, float], analysis.Calibration]:
    """Fit Swindale's two interaction widths to a map's radially averaged spectrum.

    The map's mask is applied to the simulations. The spectrum determines the wavelength that the
    two widths select much better than their ratio; the calibration's table shows by how much.

    Args:
        source: A complex map, a file, or an `ImagedMap` from `read_map`.
        um_per_pixel: The side of a pixel, in µm.
        starts: The number of initial points for the optimiser.
        iterations: The number of optimiser steps from each start.
        seed: The random seed for the starts and the simulations.

    Returns:
        A dictionary of `width_um` and `surround_um`, and the calibration in lattice steps.

    Raises:
        InputError: If the map cannot be read or has no column spacing.
    """
    imaged = read_map(source)
    view = View.from_map(imaged, um_per_pixel)
    stride = view.compute_statistics()["spacing"] / LATTICE_SPACING
    side = min(MAX_SIDE, 2 * int(max(view.field.shape) / stride / 2 + 4))
    coordinates = (
        stride * (np.indices((side, side)) - side / 2) + np.reshape(view.field.shape, (2, 1, 1)) / 2
    )
    resampled = ndimage.map_coordinates(
        view.window.smooth_field(view.window.detrend_field(view.field, view.high_pass), stride / 3),
        coordinates,
        order=1,
        cval=np.nan,
    )
    is_inside, k = (
        np.isfinite(resampled),
        compute_wavenumbers((side, side)).ravel() * LATTICE_SPACING / (2 * np.pi),
    )
    rings = np.exp(-0.5 * ((k - np.linspace(0.4, 1.8, 15)[:, None]) / 0.1) ** 2)

    def compute_ring_spectrum(field: Any) -> Any:
        transform = jnp.fft.fft2(jnp.where(is_inside, field, 0)).ravel()
        power = rings @ (transform.real**2 + transform.imag**2)
        return power / power.sum()

    model_class = models.SwindalePinwheels if imaged.is_orientation else models.SwindaleStripes
    fitted = analysis.calibrate(
        model_class(Sheet((side, side), wrap=True), MexicanHat(1.1, 3.0), noise=0.01),
        steps=120,
        fit=BOUNDS,
        measure=lambda _, state: compute_ring_spectrum(
            state.z if imaged.is_orientation else state.ocularity
        ),
        target=compute_ring_spectrum(resampled),
        seeds=2,
        starts=starts,
        iterations=iterations,
        key=seed,
    )
    um_per_step = stride * view.um_per_pixel
    return {
        f"{name.split('.')[1]}_um": float(um_per_step * value)
        for name, value in fitted.values.items()
    }, fitted
