"""BCM cells among linearly independent patterns, and codes of greatest entropy."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, special


def compute_response(probability: ArrayLike, saturation: float = np.inf) -> np.ndarray:
    """Return a stable cell's response to the one pattern to which it is selective.

    Args:
        probability: The probability of the pattern to which the cell is selective.
        saturation: The maximum response.

    Returns:
        min(1/probability, saturation), in the shape of `probability`.
    """
    return np.minimum(1 / np.asarray(probability), saturation)


def compute_risk(probability: ArrayLike) -> np.ndarray:
    """Return the objective −⟨c³⟩/3 + ⟨c²⟩²/4 at a selective fixed point.

    Args:
        probability: The probability of the pattern to which the cell is selective.

    Returns:
        −1/(12·probability²), in the shape of `probability`.
    """
    return -1 / (12 * np.asarray(probability) ** 2)


def predict_winner(probabilities: ArrayLike, first_responses: np.ndarray) -> np.ndarray:
    """Predict the orthonormal pattern that a cell with small positive weights selects.

    It is the one for which dc/dt ≈ P c² diverges first.

    Args:
        probabilities: Each pattern's probability P, of shape (patterns,).
        first_responses: The initial responses c, of shape (..., patterns).

    Returns:
        The pattern's index, for each cell.
    """
    return np.argmax(np.asarray(probabilities) * first_responses, -1)


def compute_closed_eye_decay(
    rate: float, noise: float, theta: float, mean_response: float
) -> float:
    """Return the decay rate of a closed eye's weights.

    Args:
        rate: The learning rate per step.
        noise: The standard deviation of the closed eye's input.
        theta: The modification threshold.
        mean_response: The cell's mean response.

    Returns:
        The fractional decrease per step.
    """
    return rate * noise**2 * (theta - 2 * mean_response)


def compute_optimal_code(levels: np.ndarray, mean: float) -> tuple[np.ndarray, float, float]:
    """Return the maximum-entropy distribution p = exp(−μ f)/Z for a mean activity.

    Args:
        levels: The possible activities f, of shape (levels,).
        mean: The required mean activity.

    Returns:
        p of shape (levels,), μ, and ln Z.
    """

    def compute_mean_error(mu: float) -> float:
        return special.softmax(-mu * levels) @ levels - mean

    mu = optimize.root_scalar(compute_mean_error, bracket=(-200, 200)).root
    return special.softmax(-mu * levels), mu, np.logaddexp.reduce(-mu * levels)


def compute_max_entropy(levels: np.ndarray, mean: float) -> float:
    """Return the entropy μ·mean + ln Z of `compute_optimal_code`.

    Args:
        levels: The possible activities f, of shape (levels,).
        mean: The required mean activity.

    Returns:
        The entropy, in nats.
    """
    _, mu, log_z = compute_optimal_code(levels, mean)
    return mu * mean + log_z


def compute_triplet_drift(
    pre_rate: ArrayLike, post_rate: ArrayLike, amplitudes: ArrayLike, time_constants: ArrayLike
) -> np.ndarray:
    """Return the mean change per second of the all-to-all triplet rule under Poisson spikes.

        x y (A₂⁺τ₊ − A₂⁻τ₋ + A₃⁺τ₊τy y − A₃⁻τ₋τx x)

    Without A₂⁺ and A₃⁻ this is BCM's x y (y − θ), with θ = A₂⁻τ₋ / (A₃⁺τ₊τy).

    Args:
        pre_rate: x, in Hz.
        post_rate: y, in Hz.
        amplitudes: A₂⁺, A₃⁺, A₂⁻ and A₃⁻.
        time_constants: τ₊, τ₋, τx and τy, in ms.

    Returns:
        The drift, in the shape to which the rates broadcast.
    """
    x, y, (pair_plus, triplet_plus, pair_minus, triplet_minus) = map(
        np.asarray, (pre_rate, post_rate, amplitudes)
    )
    tau_plus, tau_minus, tau_x, tau_y = np.asarray(time_constants) / 1000
    potentiation = tau_plus * (pair_plus + triplet_plus * tau_y * y)
    return x * y * (potentiation - tau_minus * (pair_minus + triplet_minus * tau_x * x))
