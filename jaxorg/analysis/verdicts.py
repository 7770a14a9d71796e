"""Whether the gradients of single runs estimate the gradient of the mean outcome."""

import numpy as np

TRUSTED_VERDICTS = ("reliable", "noisy")


def compute_standard_error(samples: np.ndarray) -> np.ndarray:
    """Return the standard error of the mean along axis 0; NaN for a single sample."""
    if len(samples) < 2:
        return np.full(samples.shape[1:], np.nan)
    return samples.std(0, ddof=1) / np.sqrt(len(samples))


@np.errstate(all="ignore")
def classify_gradient(
    autodiff: np.ndarray | None, coarse: np.ndarray | None, fine: np.ndarray | None
) -> np.ndarray:
    """Return a verdict from each seed's automatic gradient and finite differences at two steps."""
    samples = coarse if autodiff is None else autodiff
    assert samples is not None
    faults = {"diverged": ~np.isfinite(samples if coarse is None else coarse).all(0)}
    if autodiff is not None:
        magnitude = abs(autodiff).mean(0)
        # The mean of a heavy tail is set by its rare members, which a sample mostly lacks.
        faults["exploding"] = ~np.isfinite(magnitude) | (
            magnitude > 10 * np.median(abs(autodiff), 0)
        )
        faults["vanishing"] = np.mean(abs(autodiff) <= 1e-6 * magnitude, 0) > 0.1
        if coarse is not None and fine is not None:
            is_constant = (magnitude == 0) & ~coarse.any(
                0
            )  # the measure does not depend on the parameter
            faults["vanishing"] = (
                faults["vanishing"] | (magnitude < 0.01 * abs(coarse).mean(0))
            ) & ~is_constant
            faults["exploding"] |= (
                magnitude > 10 * np.maximum(abs(coarse).mean(0), abs(fine).mean(0))
            ) & coarse.any(0)
            faults["scattered"] = _is_scattered(autodiff, coarse)
            faults["biased"] = _is_biased(autodiff, coarse, fine) & coarse.any(0)
        faults["exploding"] &= ~faults["vanishing"]
    faults["noisy"] = 2 * compute_standard_error(samples) > abs(samples.mean(0))
    return np.select(list(faults.values()), list(faults), "reliable")


def _is_scattered(autodiff: np.ndarray, coarse: np.ndarray) -> np.ndarray:
    """Return whether runs vary on a scale finer than the step, so their slopes miss the trend."""
    return autodiff.std(0) > 3 * coarse.std(0) + 0.1 * abs(coarse.mean(0))


def _is_biased(autodiff: np.ndarray, coarse: np.ndarray, fine: np.ndarray) -> np.ndarray:
    discrepancy = abs((autodiff - coarse).mean(0))
    tolerance = 0.05 * abs(coarse.mean(0)) + 4 * np.nan_to_num(
        compute_standard_error(autodiff - coarse)
    )
    # A discrepancy that shrinks with the step is only curvature.
    return (discrepancy > tolerance) & (abs((autodiff - fine).mean(0)) > discrepancy / 2)
