"""The warnings of the estimators."""

import inspect
import traceback
import warnings


class MissingValuesWarning(UserWarning):
    """Some values were missing, and were left out of every distance and mean."""


class UnknownCategoryWarning(UserWarning):
    """Some rows hold a category that the map was not fitted on, which is masked as missing."""


class OutlierWarning(UserWarning):
    """Most rows are far outside the training distances, so the map does not describe them."""


def warn_caller(message: str, category: type[Warning]) -> None:
    """Issue a warning at the innermost line outside jaxorg, whose depth differs between methods."""
    modules = (
        f.f_globals.get("__name__", "") for f, _ in traceback.walk_stack(inspect.currentframe())
    )
    levels = (
        i for i, name in enumerate(modules, 1) if not name.startswith(("jaxorg.", "contextlib"))
    )
    warnings.warn(message, category, stacklevel=next(levels, 2))
