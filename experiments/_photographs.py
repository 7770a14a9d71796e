"""Photographs for the experiments that learn from them."""

from pathlib import Path
from typing import Any

import numpy as np
from skimage import color, data

BUNDLED_IMAGE_NAMES = ("grass", "gravel", "camera", "chelsea", "coffee", "astronaut", "rocket")
"""Those of scikit-image's that are CC0 or in the public domain, and need no download."""


def load_photographs(path: Path | None) -> Any:
    """Return `path`, or the bundled images if it is None, for `jaxorg.fields.prepare`."""
    if path is not None:
        return path
    images: list[np.ndarray] = [getattr(data, name)() for name in BUNDLED_IMAGE_NAMES]
    return [color.rgb2gray(image) if image.ndim == 3 else image for image in images]
