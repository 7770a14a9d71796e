"""Conversion of an experimenter's files to one image with NaN outside the map."""

import dataclasses
import os
import re
import textwrap
from typing import Any, Literal

import numpy as np
from scipy import ndimage, sparse

from jaxorg.errors import InputError
from jaxorg.io.arrays import read_arrays

Values = Literal["degrees", "radians", "doubled-degrees", "doubled-radians", "cycle", "ocular"]
HALF_TURN = {
    "degrees": 180,
    "radians": np.pi,
    "doubled-degrees": 360,
    "doubled-radians": 2 * np.pi,
    "cycle": 1,
}
"""The value that stands for an orientation of 180°."""
MAX_PIXELS = 2**25


@dataclasses.dataclass(frozen=True)
class ImagedMap:
    """A map as `read_map` returns it.

    Attributes:
        field: A complex orientation map or a real ocular dominance map, of shape (rows, columns),
            with NaN outside the map.
        notes: Messages on how the source was interpreted.
    """

    field: np.ndarray
    notes: tuple[str, ...] = ()

    @property
    def is_orientation(self) -> bool:
        """Whether the map is an orientation map."""
        return np.iscomplexobj(self.field)

    @property
    def has_selectivity(self) -> bool:
        """Whether it holds more than an angle, or an eye, for each pixel."""
        if not self.is_orientation:
            return not _is_two_level(self.field[np.isfinite(self.field)], 0.7)
        return bool(np.nanstd(abs(self.field)) > 1e-3 * np.nanmean(abs(self.field)))

    def angles_only(self) -> "ImagedMap":
        """Return the orientation map at unit magnitude. Raise `InputError` for any other map."""
        if not self.is_orientation:
            raise InputError("An ocular dominance map has no angles.")
        return ImagedMap(np.exp(1j * np.angle(self.field)), self.notes)


def threshold_blurred_levels(imaged: ImagedMap) -> ImagedMap:
    """Return a two-level map without the grey values at its borders, and any other unchanged.

    Those values come from resampling or compression, so no model can be expected to match them.
    """
    if imaged.is_orientation or not _is_two_level(imaged.field[np.isfinite(imaged.field)]):
        return imaged
    midpoint = np.mean(np.nanquantile(imaged.field, [0.01, 0.99]))
    return ImagedMap(np.sign(imaged.field - midpoint), imaged.notes)


def read_map(
    source: Any,
    array: str | None = None,
    values: Values | None = None,
    angles: Any = None,
    mask: Any = None,
) -> ImagedMap:
    """Read a map from a file or an array.

    Args:
        source: A .npy, .npz, .mat or image file, or an array, with NaN outside the map. An
            `ImagedMap` is returned unchanged.
        array: Which of a file's arrays is the map, if several could be.
        values: What a real image holds: orientations over 180 "degrees" or π "radians", the same
            doubled, a "cycle" from 0 to 1 (an image file's black to white, or the whole of its
            colour lookup table), or "ocular" dominance.
        angles: For a stack of responses, the stimulus angles in degrees (radians if `values` says
            so), or the name of the array that holds them. Directions of motion serve as well.
        mask: Non-zero inside the map: an array, a file, or the name of an array in `source`. By
            default an array whose name contains "mask" or "roi".

    Returns:
        The map, with notes on how it was interpreted.

    Raises:
        InputError: If the source is unreadable, ambiguous, empty or larger than 2²⁵ pixels, or does
            not match `values`, `angles` or `mask`.
    """
    if isinstance(source, ImagedMap):
        return source
    if values not in (None, "ocular", *HALF_TURN):
        raise InputError(f"values is {values!r}; choose from {', '.join(HALF_TURN)} or ocular.")
    variables: dict[str, np.ndarray | None]
    if isinstance(source, str | os.PathLike):
        has_angle_units = values in HALF_TURN and values != "cycle"
        variables = read_arrays(source, not has_angle_units, channels_as_pages=angles is not None)
    else:
        variables = {"array": np.squeeze(_convert_to_array(source))}
    arrays = {name: value for name, value in variables.items() if value is not None}
    notes: list[str] = []
    if mask is None and len(variables) > 1:
        mask = _find_mask_name(variables, array, notes)
    mask_name = mask if isinstance(mask, str) else None
    image_names = [
        name
        for name, value in arrays.items()
        if value.ndim in (2, 3) and sorted(value.shape)[-2] >= 8 and name != mask_name
    ]
    name = _select_array(arrays, image_names if array is None else [array], "array")
    data = arrays[name]
    if data.ndim not in (2, 3) or data.dtype.kind not in "biufc":
        raise InputError(
            f"{name} has shape {data.shape}; a map needs numbers along two or three axes."
        )
    if np.prod(sorted(data.shape)[-2:]) > MAX_PIXELS:
        raise InputError(f"The map has more than {MAX_PIXELS:,} pixels.")
    data = np.where(np.isfinite(data), data, np.nan) * np.float64(1)
    if sum(value.ndim > 0 for value in arrays.values()) > 1:
        mask_clause = f", with the mask {mask_name}" if mask_name else ""
        notes.append(f"The map is the array {name}{mask_clause}.")

    if data.ndim == 3:
        data = _fit_orientation(data, _read_angles(arrays, angles, values, data.shape), notes)
    outside = ~np.isfinite(data) | (
        _detect_background(data, notes) if mask is None else ~_read_mask(arrays, mask, data.shape)
    )
    field = np.where(outside, np.nan, data)
    if np.sum(~outside) < 64 or np.ptp(field[~outside]) == 0:
        raise InputError(
            "The map is empty: it has under 64 pixels inside its mask, or all are equal."
        )
    if arrays[name].ndim == 2:
        field = _convert_image(field, values, notes)
    return ImagedMap(field, tuple(notes))


def _convert_to_array(source: Any) -> np.ndarray:
    """Return a dense array, with NaN for the masked elements of a masked array."""
    if np.ma.isMaskedArray(source):
        return np.where(np.ma.getmaskarray(source), np.nan, source.data)
    return source.toarray() if sparse.issparse(source) else np.asarray(source)


def _select_array(arrays: dict[str, np.ndarray], names: list[str], argument: str) -> str:
    """Return the only one of `names`. Elements of cell and struct arrays have lower priority."""
    names = [name for name in names if not re.search(r"\.\d+(\.|$)", name)] or names
    if len(names) != 1 or names[0] not in arrays:
        listing = ", ".join(f"{name} {array.shape}" for name, array in arrays.items() if array.ndim)
        raise InputError(
            f"Name one array with `{argument}`. The arrays are: "
            f"{textwrap.shorten(listing, 1000) or 'none'}."
        )
    return names[0]


def _find_mask_name(
    variables: dict[str, np.ndarray | None], map_name: str | None, notes: list[str]
) -> str | None:
    """Return the name of the default mask. Append a note if only unusable variables match."""
    matches = {
        name: value
        for name, value in variables.items()
        if re.search("mask|roi", name, re.IGNORECASE) and name != map_name
    }
    masks = {
        name: value for name, value in matches.items() if value is not None and value.ndim == 2
    }
    if masks:
        return _select_array(masks, list(masks), "mask")
    if matches:
        notes.append(
            "Not used as a mask, which must be a numeric array with two axes: "
            f"{textwrap.shorten(', '.join(matches), 200)}."
        )
    return None


def _read_mask(arrays: dict[str, np.ndarray], mask: Any, shape: tuple[int, ...]) -> np.ndarray:
    """Return a boolean array from `mask`: a name in `arrays`, a path or an array."""
    if isinstance(mask, str) and (mask in arrays or "." not in mask):
        mask = arrays[_select_array(arrays, [mask], "mask")]
    elif isinstance(mask, str | os.PathLike):
        candidates = {
            name: value
            for name, value in read_arrays(mask).items()
            if value is not None and value.ndim
        }
        if len(candidates) != 1:
            names = ", ".join(candidates) or "none"
            raise InputError(f"The mask's file must hold one array, but it holds {names}.")
        (mask,) = candidates.values()
    mask = np.nan_to_num(_convert_to_array(mask).astype(float))
    if mask.shape != shape:
        raise InputError(f"The mask has shape {mask.shape}, but the map {shape}.")
    # A few levels are labels. Many come from compression or a soft edge, and are thresholded.
    return mask > (0 if len(np.unique(mask)) <= 16 else mask.max() / 2)


def _detect_background(data: np.ndarray, notes: list[str]) -> np.ndarray:
    """Return a mask of the constant regions whose value lines the border and is no eye's level."""
    empty_mask, margin = np.zeros(data.shape, bool), min(3, min(data.shape) // 20)
    inner = data[margin : len(data) - margin, margin : data.shape[1] - margin]  # within any frame
    levels, counts = np.unique(
        np.r_[inner[0], inner[-1], inner[:, 0], inner[:, -1]], return_counts=True
    )
    background = levels[counts.argmax()]
    foreground = data[np.isfinite(data) & (data != background)]
    if counts.max() < counts.sum() / 4 or np.isnan(background) or not foreground.size:
        return empty_mask
    tolerance = 0
    if not np.iscomplexobj(data):
        low, high = np.quantile(foreground, [0.05, 0.95])
        is_between = abs(background - (low + high) / 2) < 0.4 * (high - low)
        if not is_between and _is_two_level(
            np.r_[foreground, np.full(len(foreground), background)], 0.7
        ):
            return empty_mask
        tolerance = 0.02 * (high - low) * is_between  # allows for JPEG ringing
    square = np.ones((2 * margin + 1,) * 2)
    is_flat = ndimage.binary_opening(abs(data - background) <= tolerance, np.ones((3, 3)))
    inside = np.logical_not(ndimage.binary_opening(is_flat, square))
    outside = np.logical_not(ndimage.binary_opening(inside, square))
    if not tolerance:  # An exact value can be propagated into regions one pixel wide.
        outside = ndimage.binary_propagation(outside, np.ones((3, 3)), data == background)
    notes.append(
        f"Flat patches of value {abs(background):.3g} ({outside.mean():.0%} of the image) "
        f"are taken as outside."
    )
    return outside


def _is_two_level(values: np.ndarray, fraction: float = 0.3) -> bool:
    """Return whether over `fraction` lie in their range's outer sixteenths. Of angles, 1/8 do."""
    low, high = np.quantile(values, [0.01, 0.99])
    return bool(np.mean(abs(values - (low + high) / 2) > 7 / 16 * (high - low)) > fraction)


def _read_angles(
    arrays: dict[str, np.ndarray], angles: Any, values: Any, shape: tuple[int, ...]
) -> np.ndarray:
    """Return the stimulus angles of a response stack, in radians."""
    if angles is None:
        candidates = [
            n for n, a in arrays.items() if a.ndim == 1 and len(a) in (shape[0], shape[2])
        ]
        if not candidates:
            raise InputError(
                f"A stack of shape {shape} needs its angles, such as `angles=[0, 45, 90, 135]`."
            )
        angles = _select_array(arrays, candidates, "angles")
    angle_values = np.ravel(
        arrays[_select_array(arrays, [angles], "angles")] if isinstance(angles, str) else angles
    ).astype(float)
    if values not in (None, "degrees", "radians") or not np.isfinite(angle_values).all():
        raise InputError("A stack's angles must be finite, and its `values` degrees or radians.")
    if values is None and abs(angle_values).max() <= 8:
        raise InputError(
            f"Are the angles {angle_values.round(2)} in radians? Pass `values='radians'`."
        )
    return angle_values if values == "radians" else np.radians(angle_values)


def _fit_orientation(stack: np.ndarray, angles: np.ndarray, notes: list[str]) -> np.ndarray:
    """Return z from a least-squares fit of a + Re(z̄ exp(2iθ)); for even angles, the vector sum."""
    axes = [axis for axis in (2, 0) if stack.shape[axis] == len(angles)]
    design = np.c_[np.cos(2 * angles), np.sin(2 * angles), np.ones(len(angles))]
    if not axes or np.iscomplexobj(stack):
        raise InputError(
            f"There are {len(angles)} angles, but the responses have shape {stack.shape}."
        )
    if np.linalg.cond(design) > 20 or len(angles) < 3:
        raise InputError("The angles must hold three or more orientations spread over 180°.")
    notes.append(f"Orientation is fitted to the responses at {len(angles)} angles.")
    return np.moveaxis(stack, axes[0], -1) @ ([1, 1j, 0] @ np.linalg.pinv(design))


def _convert_image(field: np.ndarray, values: Values | None, notes: list[str]) -> np.ndarray:
    inside = field[np.isfinite(field)]
    if np.iscomplexobj(field):
        if values is not None:
            raise InputError("The map is complex, so it needs no `values`.")
        hint = "A complex map is exp(2iθ): were the angles never doubled?"
    elif values == "ocular" or (values is None and _is_two_level(inside)):
        notes.append("The image is taken as ocular dominance.")
        return field - (inside.min() + inside.max()) / 2
    elif values is None:
        raise InputError(
            f"The map holds real values from {inside.min():.3g} to {inside.max():.3g}. Say what "
            f"they are with `values`: {', '.join(HALF_TURN)} or ocular."
        )
    elif np.ptp(inside) > 1.02 * HALF_TURN[values]:
        raise InputError(
            f"The angles span {np.ptp(inside):.3g}, more than an orientation can in {values}. "
            f"Choose `values` from {', '.join(HALF_TURN)}."
        )
    else:
        field = np.exp(2j * np.pi * field / HALF_TURN[values])
        hint = f"Are they really in {values}, and never doubled?"
    phases = np.sort(np.angle(field[np.isfinite(field) & (field != 0)]))
    # Ignore 1% of the pixels, to allow for noise and outliers.
    outlier_count = len(phases) // 100 + 1
    if (
        np.max(np.r_[phases, phases + 2 * np.pi][outlier_count:][: len(phases)] - phases)
        > 0.75 * np.pi
    ):
        raise InputError(
            f"The map's phases miss half of the circle, so it can have no pinwheel. {hint}"
        )
    return field
