"""All models. Each family lists its models in `__all__`; each must pass the contract tests."""

from jaxorg.models import (
    assemblies,
    bcm,
    binding,
    columns,
    competitive,
    cooperative,
    hebbian,
    infomax,
    retinotopy,
)
from jaxorg.models.assemblies import *  # noqa: F403
from jaxorg.models.bcm import *  # noqa: F403
from jaxorg.models.binding import *  # noqa: F403
from jaxorg.models.columns import *  # noqa: F403
from jaxorg.models.competitive import *  # noqa: F403
from jaxorg.models.cooperative import *  # noqa: F403
from jaxorg.models.defaults import build_default
from jaxorg.models.hebbian import *  # noqa: F403
from jaxorg.models.infomax import *  # noqa: F403
from jaxorg.models.retinotopy import *  # noqa: F403

__all__ = ["build_default"]
__all__ += assemblies.__all__
__all__ += bcm.__all__
__all__ += binding.__all__
__all__ += columns.__all__
__all__ += competitive.__all__
__all__ += cooperative.__all__
__all__ += hebbian.__all__
__all__ += infomax.__all__
__all__ += retinotopy.__all__
