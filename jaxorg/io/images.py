"""Image files as arrays: the luminance that a viewer shows, or the values that they store."""

import dataclasses
import math
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from PIL import Image, ImageOps, ImageSequence
from scipy.sparse.csgraph import minimum_spanning_tree

from jaxorg.errors import InputError

__all__ = ["read_image", "read_images"]

PathLike = str | os.PathLike[str]

SUFFIXES = {
    f".{name}"
    for name in [
        "png",
        "jpg",
        "jpeg",
        "tif",
        "tiff",
        "bmp",
        "gif",
        "webp",
        "pgm",
        "ppm",
        "pbm",
        "pnm",
    ]
}
"""What counts as an image in a directory."""
LUMA = np.array([0.2126, 0.7152, 0.0722], np.float32)
"""Rec. 709's shares of red, green and blue."""
MAX_PAGE_PIXELS = 178_956_970
"""Pillow's limit, applied to TIFF files too."""
MAX_FILE_VALUES = 2**33
TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
MAX_PALETTE_DETOUR = 1.5
"""Limit on the length of a palette's path through RGB space over its minimum spanning tree's."""


@dataclasses.dataclass(frozen=True)
class _Page:
    """One decoded, upright image.

    Attributes:
        samples: Shape (rows, columns) for grey levels or palette indices, else (rows, columns, 3).
        full_scale: The sample value of white, or 1 for measurements, which are never scaled.
        palette: Shape (entries, 3), from 0 to 255.
        alpha: Opacity from 0 to 1.
        is_inverted: Whether sample value 0 is white.
    """

    samples: np.ndarray
    full_scale: int
    palette: np.ndarray | None = None
    alpha: np.ndarray | None = None
    is_inverted: bool = False


def read_image(path: PathLike, colour: bool = False) -> np.ndarray:
    """One image as float32, from 0 for black to 1 for white, upright as a viewer shows it.

    Palettes are looked up, and what is transparent lies over white. Files of floats or of signed
    or 32-bit integers hold measurements, and keep their values. Gamma is left as stored.

    Args:
        path: A TIFF file or one in any format that Pillow reads, of at most 178 million pixels.
        colour: Whether to return (rows, columns, 3) in place of luminance.

    Returns:
        An array of shape (rows, columns), or (rows, columns, 3) with `colour`.

    Raises:
        InputError: If the file is missing, damaged or too large, or holds several images.
    """
    pages = _read_pages(Path(path))
    _, first_page = next(pages)
    if next(pages, None):
        raise InputError(f"{path} holds several images. Read it with read_images.")
    return _render_page(first_page, colour)


def read_images(
    paths: PathLike | Iterable[PathLike], colour: bool = False
) -> Iterator[tuple[str, np.ndarray]]:
    """Read each page of these files and directories, one at a time, as `read_image` does.

    Args:
        paths: Files, or directories that are searched at any depth.
        colour: Whether to keep three channels.

    Returns:
        An iterator of (name, image).
    """
    for path in list_image_files(paths):
        for name, page in _read_pages(path):
            yield name, _render_page(page, colour)


def read_image_values(
    path: PathLike,
    normalise: bool = True,
    channels_as_pages: bool = False,
    max_values: int = MAX_FILE_VALUES,
) -> np.ndarray:
    """Return the scalar that each pixel encodes, with shape (pages, rows, columns).

    A colour lookup table gives its indices, a grey palette its grey levels, and a fully
    transparent pixel NaN. RGB is refused unless it is grey or has only two colours.

    Args:
        path: An image file.
        normalise: Whether to scale unsigned samples of up to 16 bits from 0 for black to 1 for
            white, and indices from 0 to 1 along their lookup table.
        channels_as_pages: Whether the channels of a single-page RGB TIFF are separate pages.
            tifffile tags any array with three or four planes as RGB by default.
        max_values: The limit on the number of values in the file.
    """
    planes: list[np.ndarray] = []
    for name, page in _read_pages(Path(path), channels_as_pages, max_values):
        planes.append(_extract_values(page, name, normalise))
        if planes[-1].shape != planes[0].shape:
            raise InputError(f"The pages of {path} differ in size.")
        _check_size(path, planes[0].size, len(planes) * planes[0].size, max_values)
    return np.stack(planes)


def list_image_files(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    """These files, and the visible images at any depth in these directories, sorted by name."""
    files = []
    for path in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
        if not path.exists():
            raise InputError(f"There is no file or directory {path}.")
        matches = sorted(
            file
            for file in path.rglob("*")
            if file.suffix.lower() in SUFFIXES
            and file.is_file()
            and not any(name.startswith(".") for name in file.relative_to(path).parts)
        )
        if path.is_dir() and not matches:
            raise InputError(f"{path} holds no images ({', '.join(sorted(SUFFIXES))}).")
        files += matches or [path]
    return files


def _render_page(page: _Page, colour: bool) -> np.ndarray:
    """Return float32 luminance, or RGB if `colour`, composited over white."""
    if page.palette is None:
        pixels = page.samples.astype(np.float32) / page.full_scale
    else:
        pixels = page.palette.astype(np.float32)[page.samples] / 255
    if page.is_inverted:
        pixels = 1 - pixels
    if page.alpha is not None:
        alpha = page.alpha.astype(np.float32)
        alpha = alpha[..., None] if pixels.ndim == 3 else alpha
        pixels = alpha * pixels + (1 - alpha)
    if pixels.ndim == 2:
        return np.stack(3 * [pixels], -1) if colour else pixels
    return pixels if colour else pixels @ LUMA


def _extract_values(page: _Page, name: str, normalise: bool) -> np.ndarray:
    """Return one page of `read_image_values`."""
    values, full_scale = page.samples, page.full_scale
    is_visible = np.ones(values.shape[:2], bool) if page.alpha is None else page.alpha > 0
    if page.palette is not None:
        used_indices = np.flatnonzero(np.bincount(values[is_visible]))
        if _is_colour_lookup_table(page.palette[used_indices]):
            # Writers pad a short table with black. Its n entries divide the range into n equal
            # bins, except that a full table is scaled like the grey levels of the same bit depth.
            last_index = max(used_indices[-1], np.flatnonzero(page.palette.any(axis=1))[-1])
            full_scale = min(last_index + 1, full_scale)
        else:
            values, full_scale = page.palette[values], 255
    if values.ndim == 3:
        colours = values[is_visible]
        if np.all(colours == colours[:, :1]):
            values = values[..., 0]
        elif _is_two_colour(colours):
            values = values @ LUMA
        else:
            encoding = "RGB colours" if page.palette is None else "an unordered colour palette"
            raise InputError(
                f"{name} holds {encoding}, from which the values cannot be recovered. Save the "
                "values as an array, a greyscale image or an indexed image with a lookup table."
            )
    if normalise and full_scale != 1:
        values = values / full_scale
    if normalise and page.is_inverted:
        values = 1.0 - values
    return values if page.alpha is None else np.where(is_visible, values, np.nan)


def _is_two_colour(colours: np.ndarray) -> bool:
    others = colours[np.any(colours != colours[0], axis=1)]
    return bool(np.all(others == others[:1]))


def _is_colour_lookup_table(colours: np.ndarray) -> bool:
    """Whether these palette entries are not grey, and follow a continuous path in index order.

    Quantising an RGB image also gives a palette, but its indices are in an arbitrary order.
    """
    if np.all(colours == colours[:, :1]):
        return False
    colours = colours[:: math.ceil(len(colours) / 256)].astype(float)
    path_length = np.linalg.norm(np.diff(colours, axis=0), axis=1).sum()
    distinct = np.unique(colours, axis=0)
    distances = np.linalg.norm(distinct[:, None] - distinct, axis=-1)
    return bool(path_length <= MAX_PALETTE_DETOUR * minimum_spanning_tree(distances).sum())


def _check_size(path: PathLike, page_pixels: int, value_count: int, max_values: int) -> None:
    if page_pixels > MAX_PAGE_PIXELS or value_count > max_values:
        raise InputError(
            f"{path} is too large. The limits are {MAX_PAGE_PIXELS:,} pixels per page and "
            f"{max_values:,} values per file."
        )


def _read_pages(
    path: Path, channels_as_pages: bool = False, max_values: int = MAX_FILE_VALUES
) -> Iterator[tuple[str, _Page]]:
    """Yield each page with a name for messages."""
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    with path.open("rb") as file:
        is_tiff = file.read(4) in TIFF_SIGNATURES
    pages = _decode_tiff(path, channels_as_pages, max_values) if is_tiff else _decode_image(path)
    try:
        for page_number, (page_count, page) in enumerate(pages, 1):
            yield f"{path}, page {page_number}" if page_count > 1 else str(path), page
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise InputError(f"{path} is too large. {error}") from error
    except Exception as error:  # The decoders share no base class for malformed input.
        raise InputError(f"{path} is not an image, or it is damaged: {error}.") from error


def _decode_image(path: Path) -> Iterator[tuple[int, _Page]]:
    """Yield the page count and each page, decoded by Pillow."""
    with Image.open(path) as file:
        # The later frames of a camera's JPEG are previews and depth maps.
        page_count = 1 if file.format == "MPO" else getattr(file, "n_frames", 1)
        for frame in ImageSequence.Iterator(file) if page_count > 1 else [file]:
            image = ImageOps.exif_transpose(frame)
            if image.mode.startswith(("I", "F")):
                is_16_bit = image.mode.startswith("I;16") or (image.mode, file.format) == (
                    "I",
                    "PPM",
                )
                yield page_count, _Page(np.asarray(image), 2**16 - 1 if is_16_bit else 1)
                continue
            rgba = np.asarray(image.convert("RGBA"))
            alpha = rgba[..., 3] / np.float32(255) if image.has_transparency_data else None
            if image.mode == "P":
                palette, entries = np.zeros((256, 3), np.uint8), image.getpalette() or []
                palette.flat[: len(entries)] = entries
                yield page_count, _Page(np.asarray(image), 255, palette, alpha)
            else:
                yield page_count, _Page(rgba[..., :3], 255, alpha=alpha)


def _decode_tiff(
    path: Path, channels_as_pages: bool, max_values: int
) -> Iterator[tuple[int, _Page]]:
    """Yield the page count and each page, including those that only the metadata declare."""
    with tifffile.TiffFile(path) as file:
        # Reduced series are thumbnails, unless the file has no other.
        all_series = [s for s in file.series if not s.keyframe.is_reduced] or file.series
        if not all_series:
            raise ValueError("it has no pages")
        for series in all_series:
            page_pixels = series.keyframe.imagelength * series.keyframe.imagewidth
            _check_size(path, page_pixels, sum(s.size for s in all_series), max_values)
        # Grey, RGB and palette are 0 to 3. Pillow converts the other colour spaces, such as CMYK.
        if any(s.keyframe.photometric > tifffile.PHOTOMETRIC.PALETTE for s in all_series):
            yield from _decode_image(path)
            return
        page_count = sum(s.size // s.keyframe.size for s in all_series)
        declared_count = (file.imagej_metadata or {}).get("images", 0)
        if page_count < declared_count and all_series[0].kind != "imagej":
            raise ValueError(f"it has {page_count} of its {declared_count} pages")
        for series in all_series:
            tags = series.keyframe
            stored = series.asarray(out="memmap" if page_count > 1 else None)
            planar, depth, rows, columns, interleaved = tags.shaped
            for block in stored.reshape(-1, planar, depth, rows, columns, interleaved):
                for samples in np.moveaxis(block, 0, -1).reshape(depth, rows, columns, -1):
                    pages = _split_tiff_page(samples, tags, channels_as_pages and page_count == 1)
                    yield from ((page_count * depth * len(pages), page) for page in pages)


def _split_tiff_page(samples: np.ndarray, tags: Any, channels_as_pages: bool) -> list[_Page]:
    """Interpret `samples`, of shape (rows, columns, channels), by the TIFF page's `tags`."""
    orientation = tags.tags.valueof("Orientation", 1)
    samples = samples.swapaxes(0, 1) if orientation > 4 else samples
    samples = samples[::-1] if orientation in (3, 4, 7, 8) else samples
    samples = samples[:, ::-1] if orientation in (2, 3, 6, 7) else samples

    is_scaled = samples.dtype.kind in "bu" and samples.dtype.itemsize <= 2
    full_scale = 2**tags.bitspersample - 1 if is_scaled else 1
    is_inverted = is_scaled and tags.photometric == tifffile.PHOTOMETRIC.MINISWHITE
    is_rgb = tags.photometric == tifffile.PHOTOMETRIC.RGB
    if is_rgb and channels_as_pages:
        return [_Page(channel, full_scale) for channel in np.moveaxis(samples, -1, 0)]
    alpha = None
    if any(tags.extrasamples):  # 0 marks a data channel; 1 and 2 mark alpha.
        samples, alpha = samples[..., :-1], samples[..., -1] / full_scale
    if is_rgb:
        return [_Page(samples[..., :3], full_scale, alpha=alpha)]
    if tags.photometric == tifffile.PHOTOMETRIC.PALETTE:
        palette = (tags.colormap.T >> 8).astype(np.uint8)
        return [_Page(samples[..., 0].astype(np.uint16), full_scale, palette, alpha)]
    channels = np.moveaxis(samples, -1, 0)
    return [_Page(channel, full_scale, None, alpha, is_inverted) for channel in channels]
