"""The base classes of the models of the projection from retina to tectum."""

import abc
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from jaxorg.engine import Model, State, part
from jaxorg.measures import centroids
from jaxorg.models.retinotopy.anatomy import Anatomy

S = TypeVar("S")


class Terminals(State):
    """The state of the models that represent fibre terminals as points.

    Attributes:
        places: The positions on the tectum, in fractions of its intact sides. Shape (..., axes).
    """

    places: Float[Array, "... axes"]


class RetinotectalModel(Model[S]):
    """A model on an `Anatomy`, so that every surgery and measure applies to it.

    Args:
        anatomy: The retina and the tectum, after any surgery.
    """

    anatomy: Anatomy = part()
    takes_input = False

    @abc.abstractmethod
    def terminals(self, state: S) -> Float[Array, "fibres axes"]:
        """Return the centre of each fibre's terminals, in fractions of the intact tectum."""

    def net(self, state: S, eye: int = 0) -> Float[Array, "*retina axes"]:
        """Return the terminals of `eye` in the shape of its retina, as the map measures expect."""
        shape = self.anatomy.fibres.shape
        return self.terminals(state).reshape(-1, *shape, len(shape))[eye]

    def init_regrowth(self, before: S, key: PRNGKeyArray) -> S:
        """Return the state from which the optic nerve regrows after surgery.

        `before` is the state of the intact animal. By default the tectum retains nothing of it, so
        the result is a new initial state.
        """
        return self.init(key, None)

    def draw_terminals(self, key: PRNGKeyArray, *shape: int) -> Terminals:
        """Return terminals drawn uniformly on the tectum, with leading dimensions `shape`."""
        extent = self.anatomy.extent
        return Terminals(jax.random.uniform(key, (*shape, len(extent))) * extent)


class SynapticProjection(RetinotectalModel[S]):
    """A model whose state has `weights`, with the tectum's axes first and the retina's last."""

    def connections(self, state: Any) -> Float[Array, "sites fibres"]:
        """Return the weights as a matrix of sites by fibres."""
        return state.weights.reshape(self.anatomy.sites.size, -1)

    def terminals(self, state: S) -> Float[Array, "fibres axes"]:
        """Return the centre of each fibre's terminals, in fractions of the intact tectum."""
        return centroids(self.connections(state).T, jnp.asarray(self.anatomy.places))
