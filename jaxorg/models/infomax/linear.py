"""Linear cells that maximise the information between noisy outputs and Gaussian inputs."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from jaxorg.engine import Ascent, Model, Param, Stimulus, count, is_known, param
from jaxorg.errors import InputError
from jaxorg.parts import Sheet, apply_neighbourhood, evaluate_neighbourhood, unit_length


class InfomaxCells(Ascent):
    """A few cells, each with weights of unit length and its own output noise.

        I = ½ ln det(noise + W (C + input_noise) Wᵀ) − ½ ln det(noise + input_noise · W Wᵀ)

    Linsker 1988, Computer 21(3):105. It is smooth in all its parameters.

    Args:
        covariance: C, the covariance matrix of the inputs, shape (inputs, inputs).
        noise: The variance of each cell's noise.
        cells: The number of rows of W.
        input_noise: The variance of the noise on each input, which all cells share.

    Raises:
        InputError: If `covariance` is not symmetric and positive semidefinite.

    Examples:
        >>> import jaxorg as jo
        >>> model = jo.models.InfomaxCells([[1, 0.5], [0.5, 1]], noise=0.5)
        >>> first, second = jo.run(model, steps=2000, key=0).state.weights
        >>> round(abs(float(first @ second)), 2)
        0.33
    """

    covariance: Param = param(ndim=2, scheduled=False)
    noise: Param = param(1.0, above=0)
    cells: int = count(2)
    input_noise: Param = param(0.0, low=0)
    takes_input = False

    def validate(self) -> None:
        """Raise `InputError` if the fields are invalid."""
        c = self.covariance
        if c.shape[0] != c.shape[1] or (is_known(c) and not _is_covariance(np.asarray(c))):
            raise InputError(
                "InfomaxCells.covariance must be symmetric and positive semidefinite, but the "
                f"given array of shape {c.shape} is not."
            )

    def start(self, key: PRNGKeyArray, stimulus: None) -> Float[Array, "cells inputs"]:
        """Return the initial weights."""
        return jax.random.normal(key, (self.cells, len(self.covariance)))

    def constrain(self, weights: Array) -> Array:
        """Return `weights` with each row at unit length."""
        return unit_length(weights)

    def objective(self, weights: Array, x: None = None) -> Float[Array, ""]:
        """Return the objective that is maximised."""
        w = self.transfer(weights)
        noise_covariance = jnp.eye(self.cells) + self.input_noise / self.noise * w @ w.T
        output_covariance = noise_covariance + w @ self.covariance @ w.T / self.noise
        return (
            jnp.linalg.slogdet(output_covariance)[1] - jnp.linalg.slogdet(noise_covariance)[1]
        ) / 2

    def transfer(self, weights: Array) -> Float[Array, "cells inputs"]:
        """Return the linear map from the inputs to the outputs before output noise."""
        return self.constrain(weights)

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls([[1, 0.5], [0.5, 1]], optimiser="momentum"), None)]


class InfomaxColumns(InfomaxCells):
    """A ring of `InfomaxCells` with common inputs, whose signals spread laterally before noise.

    W is replaced by G W, where G is a Gaussian over the ring with rows that sum to 1.

    A reconstruction of a result that Linsker 1990 only states. It is smooth in all its parameters.

    Args:
        radius: σ of G, in cells. At 0 there are no lateral links, and so no order.

    Examples:
        >>> import jaxorg as jo
        >>> model = jo.models.InfomaxColumns([[1, 0], [0, 1]], noise=1, cells=12, radius=1)
        >>> w = jo.run(model, steps=2000, key=0).state.weights
        >>> bool((w[1:] * w[:-1]).sum(1).mean() > 0.7)  # neighbours are similar
        True
    """

    radius: Param = param(1.0, low=0)

    def transfer(self, weights: Array) -> Float[Array, "cells inputs"]:
        """Return G W, the linear map from the inputs to the outputs before output noise."""
        ring = Sheet((self.cells,), wrap=True)
        total = evaluate_neighbourhood(ring, "gaussian", self.radius, 0).sum()
        return apply_neighbourhood(ring, "gaussian", self.radius, self.constrain(weights)) / total

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls([[1, 0.5], [0.5, 1]], cells=4, input_noise=0.2), None)]


class InfomaxFilter(Ascent):
    """A ring (or torus) of cells that share one filter c of unit length.

        I = ½ Σₖ ln(1 + λₖ zₖ / noise),    zₖ = |FT(c)ₖ|²

    Linsker 1989, NIPS 1:186. Only the gains z are determined; the phases keep their initial values.
    It is smooth in all its parameters.

    Args:
        spectrum: λ, the input power at each frequency, with one or two axes, in the order of
            `numpy.fft.fftn`.
        noise: The variance of each cell's noise.

    Examples:
        >>> import jaxorg as jo
        >>> model = jo.models.InfomaxFilter(jo.stimuli.compute_ring_spectrum(64, width=6))
        >>> round(float(model.objective(jo.run(model, steps=2000, key=0).state.weights)), 2)
        18.57
    """

    spectrum: Param = param(low=0, ndim=(1, 2), scheduled=False)
    noise: Param = param(1.0, above=0)
    takes_input = False

    def start(self, key: PRNGKeyArray, stimulus: None) -> Float[Array, "*cells"]:
        """Return the initial weights."""
        return jax.random.normal(key, self.spectrum.shape)

    def constrain(self, weights: Array) -> Array:
        """Return `weights` at unit length."""
        return unit_length(weights, axis=None)

    def gains(self, weights: Array) -> Float[Array, "*frequencies"]:
        """Return z, the filter's power at each frequency. Its mean is 1."""
        transform = jnp.fft.fftn(self.constrain(weights))
        return transform.real**2 + transform.imag**2

    def objective(self, weights: Array, x: None = None) -> Float[Array, ""]:
        """Return the objective that is maximised."""
        return jnp.sum(jnp.log1p(self.spectrum * self.gains(weights) / self.noise)) / 2

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls([4, 2, 0.5, 0.1, 0.5, 2]), None)]


class InfomaxLocalFilter(InfomaxFilter):
    """A shared filter c whose lines add noise that grows with their length or delay.

        I = ½ Σₖ ln(1 + λₖ zₖ / (n + gain_control · V))
        n = noise · Σₛ cost(s) c(s)²,    V = mean(λ z) + n

    Here `noise` is the noise variance on a line of unit cost. The state holds c·√cost at unit
    length, which is far better conditioned; `filter` gives c.

    Linsker 1989, NIPS 1:186. There are local optima, so keep the best of several seeds. It is
    smooth in all its parameters.

    Args:
        cost: The relative noise variance of the line at each displacement, zero displacement first:
            a scalar, or with the shape of `spectrum`.
        gain_control: The output noise as a fraction of the output variance V.

    Raises:
        InputError: If `cost` is neither a scalar nor of the shape of `spectrum`.

    Examples:
        >>> import jaxorg as jo, numpy as np
        >>> cost = np.exp((np.fft.fftfreq(32, 1 / 32) / 6) ** 2)
        >>> spectrum = jo.stimuli.compute_ring_spectrum(32, 4)
        >>> model = jo.models.InfomaxLocalFilter(spectrum, 0.1, cost=cost)
        >>> c = model.filter(jo.run(model, steps=3000, key=0).state.weights)
        >>> bool(c[0] > 0 > c.min())  # a centre and a surround
        True
    """

    cost: Param = param(1.0, above=0, ndim=(0, 1, 2), scheduled=False)
    gain_control: Param = param(0.0, low=0)

    def validate(self) -> None:
        """Raise `InputError` if the fields are invalid."""
        if self.cost.shape not in ((), self.spectrum.shape):
            raise InputError(
                f"InfomaxLocalFilter.cost has shape {self.cost.shape}, but the spectrum has "
                f"{self.spectrum.shape}."
            )

    def start(self, key: PRNGKeyArray, stimulus: None) -> Float[Array, "*cells"]:
        """Return the initial weights."""
        return super().start(key, stimulus) / jnp.sqrt(self.cost)

    def filter(self, weights: Array) -> Float[Array, "*cells"]:
        """Return c at unit length, with the sign that makes its largest weight positive."""
        c = self.constrain(weights / jnp.sqrt(self.cost))
        return c * jnp.sign(c.max() + c.min())

    def gains(self, weights: Array) -> Float[Array, "*frequencies"]:
        """Return z, the power of the filter c at each frequency. Its mean is 1."""
        return super().gains(weights / jnp.sqrt(self.cost))

    def objective(self, weights: Array, x: None = None) -> Float[Array, ""]:
        """Return the objective that is maximised."""
        signal = self.spectrum * self.gains(weights)
        line_noise = self.noise * jnp.sum(weights**2) / jnp.sum(weights**2 / self.cost)
        noise = line_noise + self.gain_control * (signal.mean() + line_noise)
        return jnp.sum(jnp.log1p(signal / noise)) / 2

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls([4, 2, 0.5, 2], cost=[1, 2, 4, 2], gain_control=0.4), None)]


def _is_covariance(matrix: np.ndarray) -> bool:
    tolerance = 1e-5 * abs(matrix).max()
    return (
        np.allclose(matrix, matrix.T, 0, tolerance) and np.linalg.eigvalsh(matrix)[0] >= -tolerance
    )
