"""A model developing live in a window, or as a film."""

from jaxorg.watch.film import save_film
from jaxorg.watch.scenes import SCENES, Scene
from jaxorg.watch.viewer import Viewer

__all__ = ["SCENES", "Scene", "Viewer", "save_film"]
