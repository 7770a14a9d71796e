"""Patches of grey images, their preparation, and their second-order statistics."""

import math
from collections.abc import Iterable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from jaxorg.engine import Stimulus, count, part
from jaxorg.errors import InputError
from jaxorg.parts import TabulatedCovariance
from jaxorg.stimuli.visual import rotate_coordinates
from jaxorg.validation import validate_integer


def validate_image(image: Any, side: int = 1, name: str = "An image") -> np.ndarray:
    """Return `image` as an array, or raise unless it is finite, grey and `side` pixels each way."""
    pixels = np.asarray(image)
    if pixels.ndim != 2 or pixels.dtype.kind not in "biuf":
        raise InputError(
            f"{name} has shape {pixels.shape} and type {pixels.dtype}. Give a list of grey images, "
            "each a (rows, columns) array of numbers."
        )
    if min(pixels.shape) < side:
        rows, columns = pixels.shape
        raise InputError(f"{name} is {columns}×{rows} pixels, too small for patches of {side}.")
    if not np.isfinite(pixels).all():
        raise InputError(f"{name} holds NaN or infinite pixels.")
    return pixels


def standardise_image(image: Any) -> np.ndarray:
    """Scale an image to zero mean and unit variance. A constant image becomes zeros.

    Args:
        image: A grey image of shape (rows, columns).

    Returns:
        Floats in the shape of `image`.

    Raises:
        InputError: If `image` is not a finite two-dimensional array.
    """
    pixels = validate_image(image).astype(float)
    # Rounding in a blank image must not be amplified into structure.
    is_constant = np.ptp(pixels) <= 1e-6 * abs(pixels).max()
    return 0 * pixels if is_constant else (pixels - pixels.mean()) / pixels.std()


def whiten_image(image: Any, cutoff: float = 0.4) -> np.ndarray:
    """Filter an image by f·exp(−(f/cutoff)⁴), then apply `standardise_image`.

    This is Olshausen & Field's filter. The borders are mirrored, so that no false edge arises.

    Args:
        image: A grey image of shape (rows, columns).
        cutoff: The low-pass cutoff, in cycles per pixel like the frequency f.

    Returns:
        Floats in the shape of `image`.

    Raises:
        InputError: If `image` is not a finite two-dimensional array.
    """
    from scipy import fft

    pixels = standardise_image(image)
    f = np.hypot(*np.ix_(*(np.arange(size) / (2 * size) for size in pixels.shape)))
    return standardise_image(
        fft.idctn(f * np.exp(-((f / cutoff) ** 4)) * np.asarray(fft.dctn(pixels)))
    )


class ImagePatches(Stimulus):
    """Flattened square patches, sampled uniformly over all positions in grey images.

    Construct it with `of`.

    Args:
        pixels: The flattened images, concatenated.
        sizes: Each image's rows and columns, of shape (images, 2).
        side: The side of a patch, in pixels.
    """

    pixels: Any = eqx.field()
    sizes: Any = eqx.field()
    side: int = count(12)

    @classmethod
    def of(cls, images: Iterable[Any], side: int = 12) -> "ImagePatches":
        """Return the patches of `side` × `side` pixels of `images`, without preprocessing."""
        images = _validate_images(images, side)
        pixels = np.concatenate([image.ravel() for image in images], dtype=np.float32)
        validate_integer("The number of pixels", len(pixels))
        return cls(pixels, np.array([image.shape for image in images], np.int32), side)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one sample."""
        return (self.side**2,)

    def sample(self, key: PRNGKeyArray) -> Float[Array, " pixels"]:
        """Return one flattened patch."""
        rows, columns = jnp.asarray(self.sizes).T
        positions_per_row = columns - self.side + 1
        cumulative_counts = jnp.cumulative_sum(
            (rows - self.side + 1) * positions_per_row, include_initial=True
        )
        position = jax.random.randint(key, (), 0, cumulative_counts[-1])
        image = jnp.sum(cumulative_counts[1:] <= position)
        top, left = jnp.divmod(position - cumulative_counts[image], positions_per_row[image])
        image_start = jnp.cumulative_sum(rows * columns, include_initial=True)[image]
        starts = image_start + (top + jnp.arange(self.side)) * columns[image] + left
        slice_lines = jax.vmap(
            lambda start: jax.lax.dynamic_slice_in_dim(self.pixels, start, self.side)
        )
        return slice_lines(starts).ravel().astype(float)


class RotatedPatches(Stimulus):
    """The centres of image patches, each rotated by a uniformly random angle.

    Photographs have more horizontal and vertical edges than oblique ones; rotation removes that
    bias. Interpolation is bilinear.

    Args:
        patches: The source, whose side is at least √2 times `side`.
        side: The rows and columns of a sample, in pixels.

    Raises:
        InputError: If the patches are too small.
    """

    patches: ImagePatches = part()
    side: int = count(64)

    @classmethod
    def of(cls, images: Iterable[Any], side: int = 64) -> "RotatedPatches":
        """Return the rotated patches of `side` × `side` pixels of `images`."""
        return cls(
            ImagePatches.of(images, math.ceil(2**0.5 * validate_integer("side", side))), side
        )

    def validate(self) -> None:
        """Check that a rotated square fits in a patch."""
        if self.patches.side < 2**0.5 * self.side:
            raise InputError(
                f"RotatedPatches.side is {self.side}, so patches.side must be at least "
                f"{math.ceil(2**0.5 * self.side)}, but it is {self.patches.side}."
            )

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one sample."""
        return self.side, self.side

    def sample(self, key: PRNGKeyArray) -> Float[Array, "side side"]:
        """Return one image."""
        patch_key, angle_key = jax.random.split(key)
        patch = self.patches.sample(patch_key).reshape(self.patches.side, -1)
        line = np.arange(self.side) - (self.side - 1) / 2
        angle = jax.random.uniform(angle_key, maxval=2 * np.pi)
        columns, rows = rotate_coordinates(line[:, None], line, angle)
        centre = (len(patch) - 1) / 2
        return jax.scipy.ndimage.map_coordinates(
            patch, [centre + rows, centre + columns], 1, "nearest"
        )


def image_covariance(images: Iterable[Any], reach: int = 32) -> TabulatedCovariance:
    """Estimate the correlation of two pixels as a function of their displacement.

    Args:
        images: Grey images, each of shape (rows, columns). Each passes through `standardise_image`.
        reach: The maximum displacement along each axis, in pixels.

    Returns:
        A table of side 2·reach + 1 and unit spacing, with 1 at its centre.

    Raises:
        InputError: If there are no images, all are constant, or one is invalid or has a side of at
            most `reach`.
    """
    from scipy import signal

    sums = pair_counts = np.zeros((2 * reach + 1, 2 * reach + 1))
    for image in map(standardise_image, _validate_images(images, reach + 1)):
        sums = sums + signal.correlate(np.pad(image, reach), image, "valid", "fft")
        overlaps = [size - abs(np.arange(-reach, reach + 1)) for size in image.shape]
        pair_counts = pair_counts + np.outer(*overlaps)
    if sums[reach, reach] == 0:
        raise InputError("The images are blank.")
    return TabulatedCovariance(sums / pair_counts * pair_counts[reach, reach] / sums[reach, reach])


def compute_image_spectrum(images: Iterable[Any], side: int = 32) -> Float[np.ndarray, "side side"]:
    """Estimate the power spectrum of images by Welch's method with a Hann window.

    Args:
        images: Grey images, each of shape (rows, columns). Each passes through `standardise_image`.
        side: The side of a patch, in pixels.

    Returns:
        Power with mean 1, of shape (side, side), in the order of `numpy.fft.fft2`.

    Raises:
        InputError: If there are no images, all are constant, or one is invalid or smaller than
            `side`.
    """
    window = np.outer(*2 * [np.hanning(side + 2)[1:-1]])
    power = np.zeros((side, side))
    for image in map(standardise_image, _validate_images(images, side)):
        tiles = np.lib.stride_tricks.sliding_window_view(image, (side, side))
        hop = max(side // 2, 1)
        power += np.sum(abs(np.fft.fft2(window * tiles[::hop, ::hop])) ** 2, (0, 1))
    if not power.any():
        raise InputError("The images are blank.")
    return power / power.mean()


def _validate_images(images: Iterable[Any], side: int) -> list[np.ndarray]:
    validate_integer("side", side)
    validated = []
    for index, item in enumerate(images):
        is_named = isinstance(item, tuple) and isinstance(item[0], str)  # as from `read_images`
        name, image = item if is_named else (f"Image {index}", item)
        validated.append(validate_image(image, side, name))
    if not validated:
        raise InputError("There are no images.")
    return validated
