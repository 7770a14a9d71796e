"""Julesz's random-dot stereograms."""

import numpy as np


def make_random_dot_pair(
    side: int, disparity: int = 2, redrawn: float = 0.0, seed: int = 0
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return a stereogram of a central square in front of a background.

    Args:
        side: The side of each image, in pixels.
        disparity: The square's horizontal shift, in pixels.
        redrawn: The fraction of the right image that is resampled. It does not affect the other
            dots.
        seed: The random seed.

    Returns:
        The binary left and right images and each left pixel's disparity, all of shape (side, side).
    """
    dots, replacement_dots, resampling_noise = np.random.default_rng(seed).random((3, side, side))
    depth = np.zeros((side, side), int)
    depth[side // 4 : -(side // 4), side // 4 : -(side // 4)] = disparity
    rows, columns = np.indices(depth.shape)
    left = dots[rows, (columns - depth) % side] < 0.5
    return (
        1.0 * left,
        1.0 * (np.where(resampling_noise < redrawn, replacement_dots, dots) < 0.5),
        depth,
    )
