"""Power spectra of stationary inputs."""

import numpy as np
from jaxtyping import Float


def compute_ring_spectrum(cells: int, width: float) -> Float[np.ndarray, " frequencies"]:
    """Return the spectrum of inputs on a ring with covariance exp(−(s/width)²) at distance s.

    Args:
        cells: The number of inputs.
        width: The correlation length, in cells.

    Returns:
        Non-negative power of shape (cells,), in FFT order.
    """
    distance = np.fft.fftfreq(cells, 1 / cells)
    return np.fft.fft(np.exp(-((distance / width) ** 2))).real.clip(0)
