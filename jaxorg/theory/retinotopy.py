"""Häussler's equations on two rings, and the stability of Takeuchi and Amari's map."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import optimize, special


def compute_ring_coefficients(cells: int, width: float) -> np.ndarray:
    """Return the Fourier coefficients γₖ of a Gaussian of unit sum on a ring.

    Args:
        cells: The number of cells on the ring.
        width: The Gaussian's σ, in cells.

    Returns:
        Shape (cells,), in FFT order.
    """
    kernel = np.exp(-(np.fft.fftfreq(cells, 1 / cells) ** 2) / (2 * width**2))
    return np.fft.fft(kernel / kernel.sum()).real


def compute_haussler_eigenvalues(
    alpha: float, tectal: np.ndarray, retinal: np.ndarray
) -> np.ndarray:
    """Return the growth rate of each mode (k, l) about w = 1.

    Args:
        alpha: The unspecific growth rate α.
        tectal: The tectal kernel's Fourier coefficients, of shape (tectal cells,).
        retinal: The retinal kernel's Fourier coefficients, of shape (retinal cells,).

    Returns:
        Rates per unit time, of shape (tectal cells, retinal cells).
    """
    rates = np.outer(tectal, retinal)
    rates[0], rates[1:, 0] = (rates[0] - 1) / 2, (rates[1:, 0] - 1) / 2
    rates[0, 0] = -1
    return rates - alpha


def compute_critical_alpha(tectal: np.ndarray, retinal: np.ndarray) -> float:
    """Return the α below which the uniform state is unstable to a diagonal mode.

    Args:
        tectal: The tectal kernel's Fourier coefficients, of shape (tectal cells,).
        retinal: The retinal kernel's Fourier coefficients, of shape (retinal cells,).

    Returns:
        The critical value α_c.
    """
    return float(tectal[1] * retinal[1])


def compute_diagonal_amplitude(alpha: Any, depth: float) -> np.ndarray:
    """Return η = √(1 − α/α_c), which is exact for cosine kernels.

    Args:
        alpha: The unspecific growth rate α.
        depth: The kernels' first Fourier coefficient, so that α_c = depth².

    Returns:
        η in the shape of `alpha`; 0 above α_c.
    """
    return np.sqrt(np.maximum(1 - np.asarray(alpha) / depth**2, 0))


@dataclass(frozen=True)
class AmariBump:
    """The continuous map of an `AmariField` whose output function F is a step.

    Args:
        stimulus_width: The σ of the Gaussian in the learned kernel k, in cells.
        excitation: The σ of the Gaussian in the lateral kernel w, in cells.
        inhibition: The constant subtracted from the Gaussian in w.
        gain: The factor that multiplies k.
        learned_inhibition: The constant subtracted from the Gaussian in k.
        threshold: The firing threshold h.
    """

    stimulus_width: float
    excitation: float = 4.5
    inhibition: float = 0.5
    gain: float = 0.5
    learned_inhibition: float = 0.3
    threshold: float = 2.0

    @property
    def width(self) -> float:
        """The stable bump's width r, where ∫₀ʳ (w + k) = h."""

        def compute_edge_potential(r: Any) -> Any:
            lateral = _integrate_gaussian(r, self.excitation) - self.inhibition * r
            return lateral + self._integrate_learned_kernel(r) - self.threshold

        widths = np.linspace(0, 20 * max(self.excitation, self.stimulus_width), 1000)
        root: Any = optimize.brentq(
            compute_edge_potential, widths[compute_edge_potential(widths).argmax()], widths[-1]
        )
        return float(root)

    @property
    def edge_correlation(self) -> float:
        """k(r). Above 0 the map turns columnar."""
        return self.gain * (
            _evaluate_gaussian(self.width, self.stimulus_width) - self.learned_inhibition
        )

    @property
    def magnification_exponent(self) -> float:
        """d ln(magnification) / d ln p, for a frequency p that varies little and slowly.

        Derived here: U = 0 at both edges of a cell's receptive field fixes how that field and the
        bump widen with p, and the magnification is the bump's width over the field's.
        """
        r, s = self.width, self.stimulus_width
        moment = self.gain * (
            2 * s**2 * (1 - _evaluate_gaussian(r, s)) / r - self.learned_inhibition * r
        )
        bump = (moment - self._integrate_learned_kernel(r)) / (
            _evaluate_gaussian(r, self.excitation) - self.inhibition
        )
        return (bump + moment / self.edge_correlation) / r

    def _integrate_learned_kernel(self, r: Any) -> Any:
        return self.gain * (
            _integrate_gaussian(r, self.stimulus_width) - self.learned_inhibition * r
        )


def _evaluate_gaussian(r: float, width: float) -> float:
    return float(np.exp(-(r**2) / (2 * width**2)))


def _integrate_gaussian(r: Any, width: float) -> Any:
    return width * np.sqrt(np.pi / 2) * special.erf(r / width / np.sqrt(2))
