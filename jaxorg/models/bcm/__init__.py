"""BCM neurons, and the codes that they learn."""

from jaxorg.models.bcm.coincidence import Coincidences, detect_coincidences
from jaxorg.models.bcm.entropy import MaximumEntropyCode
from jaxorg.models.bcm.events import find_events
from jaxorg.models.bcm.kurtosis import KurtosisAscent
from jaxorg.models.bcm.rule import BCM
from jaxorg.models.bcm.triplet import TripletSTDP

__all__ = [
    "BCM",
    "Coincidences",
    "KurtosisAscent",
    "MaximumEntropyCode",
    "TripletSTDP",
    "detect_coincidences",
    "find_events",
]
