"""The competitive layer model, which binds features by assigning them to one layer."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from jaxorg.engine import Dynamics, Model, Param, State, Stimulus, count, is_known, param
from jaxorg.errors import InputError
from jaxorg.parts import draw_uniform_noise


class LayerActivity(State):
    """The state of `CompetitiveLayers`.

    Attributes:
        activity: x, the activity of each feature in each layer. Shape (features, layers).
    """

    activity: Float[Array, "features layers"]


class CompetitiveLayers(Dynamics[LayerActivity]):
    """Layers compete for each feature, and compatible features support each other within one.

        x_ra' = J (h − Σ_b x_rb) + Σ_s f_rs x_sa − T x_ra,    x ≥ 0

    Wersing, Steil & Ritter 2001. The model is piecewise smooth.

    Args:
        compatibility: f, shape (features, features): symmetric, with a positive diagonal.
        layers: The maximum number of groups.
        competition: J, the strength of the competition between layers. It must exceed the sum of
            the positive entries of every row of f.
        drive: h, the input to each feature.
        temperature: T, a self-inhibition. Annealing it slowly to 0 improves difficult groupings.
        dt: The time step. The energy cannot increase while dt (layers · J + the largest eigenvalue
            of −f) < 2.

    Raises:
        InputError: If `compatibility` is not a symmetric matrix.

    Examples:
        >>> import jaxorg as jo, numpy as np
        >>> side = np.array([1, 1, -1, -1])
        >>> model = jo.models.CompetitiveLayers(np.outer(side, side) / 4)
        >>> layer = jo.run(model, steps=500, key=0).state.activity.argmax(1)
        >>> bool(layer[0] == layer[1] != layer[2] == layer[3])
        True
    """

    compatibility: Param = param(ndim=2, scheduled=False)
    layers: int = count(4)
    competition: Param = param(1.0, above=0)
    drive: Param = param(1.0, above=0)
    temperature: Param = param(0.0, low=0)
    dt: Param = param(0.2, above=0)
    takes_input = False

    def validate(self) -> None:
        """Raise `InputError` if the fields are invalid."""
        f = self.compatibility
        if len(set(np.shape(f))) != 1 or (is_known(f) and not np.allclose(f, np.transpose(f))):
            raise InputError(
                "compatibility must be a symmetric matrix for the energy to exist, but the given "
                f"array of shape {np.shape(f)} is not."
            )

    def init(self, key: PRNGKeyArray, stimulus: None) -> LayerActivity:
        """Return the initial state."""
        noise = draw_uniform_noise(key, (len(self.compatibility), self.layers))
        return LayerActivity(self.drive / self.layers * (1 + 0.02 * (noise - 0.5)))

    def drift(self, state: LayerActivity, x: None) -> LayerActivity:
        """Return the time derivative of the state."""
        residual_drive = self.drive - state.activity.sum(1, keepdims=True)
        support = self.compatibility @ state.activity - self.temperature * state.activity
        return LayerActivity(self.competition * residual_drive + support)

    def constrain(self, state: LayerActivity) -> LayerActivity:
        """Return the state with negative activities set to 0."""
        return LayerActivity(jnp.maximum(state.activity, 0))

    def energy(self, state: LayerActivity) -> Array:
        """Return the energy that the dynamics minimise."""
        x, total = state.activity, state.activity.sum(1)
        lateral = jnp.sum(x * (self.compatibility @ x - self.temperature * x))
        return self.competition * jnp.sum(total**2 / 2 - self.drive * total) - lateral / 2

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls(np.outer([1, 1, -1], [1, 1, -1]) / 4, layers=2, temperature=0.05), None)]
