"""Kohonen maps for tables: the estimators and their report."""

from typing import TYPE_CHECKING

import lazy_loader

if TYPE_CHECKING:
    from jaxorg.som.estimator import SOM
    from jaxorg.som.supervised import SOMClassifier, SOMRegressor
    from jaxorg.som.warning_types import (
        MissingValuesWarning,
        OutlierWarning,
        UnknownCategoryWarning,
    )

    __all__ = [
        "SOM",
        "MissingValuesWarning",
        "OutlierWarning",
        "SOMClassifier",
        "SOMRegressor",
        "UnknownCategoryWarning",
    ]
else:
    # scikit-learn takes a second to import, and `load` needs only the class of saved maps.
    __getattr__, __dir__, __all__ = lazy_loader.attach(
        __name__,
        submod_attrs={
            "estimator": ["SOM"],
            "supervised": ["SOMClassifier", "SOMRegressor"],
            "warning_types": ["MissingValuesWarning", "OutlierWarning", "UnknownCategoryWarning"],
        },
    )
