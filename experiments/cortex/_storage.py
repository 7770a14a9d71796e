"""One periodic map, sampled at any resolution and stored in any form that `read_map` accepts."""

from pathlib import Path

import numpy as np
import tifffile
from matplotlib import colormaps
from PIL import Image

from jaxorg.cortex import ImagedMap, read_map

FORMS = ("complex", "stack", "angle", "palette")
"""The last two store no selectivity."""


def resample_map(periodic_map: np.ndarray, stride: float, side: int) -> np.ndarray:
    """Evaluate the Fourier series of a square map at `side`² points, `stride` pixels apart."""
    frequencies = np.fft.fftfreq(len(periodic_map))
    basis = np.exp(2j * np.pi * np.outer(stride * (np.arange(side) + 0.5), frequencies))
    return basis @ np.fft.fft2(periodic_map, norm="forward") @ basis.T


def save_and_read_map(z: np.ndarray, form: str, directory: Path) -> ImagedMap:
    """Write `z` to a file in `directory`, in one of `FORMS`, and read it back."""
    cycle = np.angle(z) / (2 * np.pi) % 1
    if form == "complex":
        np.save(directory / "complex.npy", z)
        return read_map(directory / "complex.npy")
    if form == "stack":
        angles = np.arange(8) * 22.5
        responses = 3 + np.real(z * np.exp(-2j * np.radians(angles))[:, None, None])
        tifffile.imwrite(directory / "stack.tif", responses.astype(np.float32), imagej=True)
        return read_map(directory / "stack.tif", angles=angles)
    if form == "angle":
        tifffile.imwrite(directory / "angle.tif", 180 * cycle)
        return read_map(directory / "angle.tif", values="degrees")
    image = Image.fromarray(np.rint(255 * cycle).astype(np.uint8))
    image.putpalette(colormaps["hsv"](np.arange(256), bytes=True)[:, :3].tobytes())
    image.save(directory / "palette.png")
    return read_map(directory / "palette.png", values="cycle")
