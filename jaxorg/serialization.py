"""`save` and `load`, with every class that our files can name already registered."""

from collections.abc import Callable, Mapping
from typing import Any

import jaxorg.models  # noqa: F401
from jaxorg.engine import load_file, save_file
from jaxorg.files import PathLike
from jaxorg.som.saved import SavedSOM


def save(path: PathLike, value: Any) -> None:
    """Write a result, a model, a stimulus, a sweep's table or a fitted `SOM`, atomically.

    Args:
        path: The netCDF file to create or replace.
        value: What to write.

    Raises:
        InputError: If `value` cannot be saved, or `path` cannot be created.
    """
    if hasattr(type(value), "as_saved"):  # an estimator, whose format follows the suffix
        value.save(path)
    else:
        save_file(path, value)


def load(path: PathLike, functions: Mapping[str, Callable] | None = None) -> Any:
    """Read what `save` wrote. Nothing in the file is executed.

    Args:
        path: A file of any format version up to the current one.
        functions: Your own functions in the saved object, by the dotted path of their field. Files
            hold no code, so one that is not supplied raises an error with its path when it is
            called. Those of `jax.nn` are restored by name.

    Returns:
        The saved object, with NumPy arrays.

    Raises:
        InputError: If the file is missing, damaged, newer, or names a class that is not
            imported.
    """
    value = load_file(path, functions)
    if not isinstance(value, SavedSOM):
        return value
    kind = (value.supervision or {}).get("estimator")
    classes = {"SOMClassifier": jaxorg.SOMClassifier, "SOMRegressor": jaxorg.SOMRegressor}
    return classes.get(str(kind), jaxorg.SOM).from_saved(value, (functions or {}).get("metric"))
