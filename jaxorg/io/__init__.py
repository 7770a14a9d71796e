"""Users' files, and other programs'."""

import lazy_loader

# Each reader brings in heavy libraries, so it is imported on first use.
_READERS = ["esom", "images", "som_pak", "sound", "tables", "tsplib"]
__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submodules=_READERS)
