"""Oja's rule on Gaussian inputs."""

import numpy as np
from numpy.typing import ArrayLike


def compute_stationary_error(rate: ArrayLike, variances: ArrayLike) -> np.ndarray:
    """Return the mean sin² of the angle to the first principal axis, to first order in `rate`.

    Args:
        rate: The learning rate per step.
        variances: The input's principal variances, of shape (inputs,).

    Returns:
        Values in the shape of `rate`.
    """
    *others, first = np.sort(variances)
    return np.asarray(rate) / 2 * sum(first * other / (first - other) for other in others)


def compute_inference_error(weights: ArrayLike, covariance: ArrayLike) -> np.ndarray:
    """Return the mean squared error of the best linear estimate of the input from one output.

    Args:
        weights: Shape (..., inputs).
        covariance: The input covariance, of shape (inputs, inputs).

    Returns:
        The error summed over inputs, for each weight vector.
    """
    c = np.asarray(covariance)
    cross_covariance = np.asarray(weights) @ c
    return np.trace(c) - np.sum(cross_covariance**2, -1) / np.sum(cross_covariance * weights, -1)
