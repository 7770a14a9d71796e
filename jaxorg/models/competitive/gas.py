"""Neural gas: a map whose neighbourhood is taken in input space."""

from dataclasses import KW_ONLY

from jaxtyping import Array, Float

from jaxorg.engine import Model, Stimulus, static
from jaxorg.models.competitive.kohonen import Kohonen
from jaxorg.parts import Kernel, Sheet, evaluate_kernel
from jaxorg.parts.competition import compute_ranks
from jaxorg.stimuli import Uniform


class NeuralGas(Kohonen):
    """Units learn by their rank k in distance from the input, the winner's being 0.

        Δw_r = rate · exp(−k_r / radius) · (x − w_r)

    The units are not constrained to a lattice, so they fit data of any shape; `sheet` only sets
    their number.

    Martinetz, Berkovich & Schulten 1993, IEEE Trans Neural Netw 4:558. Gradients need a
    `temperature`, which softens each comparison of two units.

    Args:
        kernel: The neighbourhood function, evaluated on ranks.
        radius: The paper's λ, in ranks. The magnification exponent d/(d+2) needs it to end well
            below 1.

    Examples:
        >>> import jaxorg as jo
        >>> gas = jo.models.NeuralGas(jo.Sheet(2), rate=0.01, radius=jo.Exponential(1, 0.01))
        >>> units = jo.run(gas, jo.stimuli.Dataset([[0], [4]]), steps=4000, key=0).state.weights
        >>> sorted(units.round().ravel().tolist())
        [0.0, 4.0]
    """

    _: KW_ONLY
    kernel: Kernel = static("exponential")
    inherits_fast_paths = True

    def neighbourhood(self, scores: Float[Array, " units"]) -> Float[Array, " units"]:
        """Return the kernel evaluated at each unit's rank in `scores`."""
        return evaluate_kernel(
            self.kernel, compute_ranks(scores, self.temperature) ** 2, self.radius
        )

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls(Sheet(5)), Uniform(2)), (cls(Sheet(5), temperature=0.1), Uniform(2))]
