"""The classic models of neural self-organisation as pure JAX functions."""

import lazy_loader

# The names are listed in __init__.pyi and imported on first use, so that commands start at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__version__ = "0.1.0"
