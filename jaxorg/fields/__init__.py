"""Receptive fields grown from photographs, under any rule in `RULES`."""

from jaxorg.fields.growth import GrownFields, grow, prepare
from jaxorg.fields.rules import RULES, FieldRule, Job

__all__ = ["RULES", "FieldRule", "GrownFields", "Job", "grow", "prepare"]
