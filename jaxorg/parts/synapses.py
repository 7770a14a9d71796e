"""The state of a model that learns nothing but its weights."""

from jaxtyping import Array

from jaxorg.engine import State


class Weights(State):
    """A state that consists of synaptic weights.

    Attributes:
        weights: Shape (..., inputs).
    """

    weights: Array
