"""The binding models applied to users' recordings and portraits."""

from jaxorg.binding.faces import Faces, Recognition, recognise
from jaxorg.binding.voices import Separation, separate

__all__ = ["Faces", "Recognition", "Separation", "recognise", "separate"]
