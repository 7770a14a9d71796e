"""Closed forms. They and the models that they check never import each other."""

from jaxorg.theory import (
    assemblies,
    bcm,
    binding,
    columns,
    cooperative,
    feature_maps,
    infomax,
    ising,
    linsker,
    magnification,
    oja,
    retinotopy,
)

__all__ = [
    "assemblies",
    "cooperative",
    "bcm",
    "binding",
    "columns",
    "feature_maps",
    "infomax",
    "ising",
    "linsker",
    "magnification",
    "oja",
    "retinotopy",
]
