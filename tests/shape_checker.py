"""A type checker for jaxtyping's import hook that checks shapes only.

Many functions take NumPy and JAX arrays alike, so the array's class is not checked.
Run as a module, it traces every model and runs the quick tests of the array functions under it.
"""

import functools
import importlib
import inspect
import sys
import typing
from typing import Any

import jaxtyping


def check_shapes(function):
    signature = inspect.signature(function)
    annotations = {name: p.annotation for name, p in signature.parameters.items()}
    shapes = {
        name: jaxtyping.Shaped[Any, annotation.dim_str]
        for name, union in (annotations | {"return": signature.return_annotation}).items()
        for annotation in typing.get_args(union)[:1] or [union]
        if inspect.isclass(annotation) and issubclass(annotation, jaxtyping.AbstractArray)
    }

    def check_shape(name, value):
        if name in shapes and hasattr(value, "dtype") and not isinstance(value, shapes[name]):
            raise TypeError(f"{name} has shape {value.shape}, not {shapes[name].dim_str!r}")
        return value

    @functools.wraps(function)
    def call(*arguments, **keywords):
        for name, value in signature.bind(*arguments, **keywords).arguments.items():
            check_shape(name, value)
        return check_shape("return", function(*arguments, **keywords))

    # The fields of a state share aliases, such as Synapses, between arrays of different sizes.
    return call if shapes and function.__name__ != "__init__" else function


def main():
    importlib.import_module("tests.shape_checker")  # the hook finds the checker by this name
    jaxtyping.install_import_hook("jaxorg", "tests.shape_checker.check_shapes")
    import jax
    import numpy as np
    import pytest

    import jaxorg as jo
    from jaxorg.cli.models import list_model_classes

    with pytest.raises(jaxtyping.TypeCheckError):  # the control
        jo.parts.find_nearest_units(np.ones(3), np.ones((2, 3)))
    failure_count = 0
    for cls in list_model_classes().values():
        for example in cls.examples():
            try:
                jax.eval_shape(lambda example=example: jo.run(*example, steps=40, key=0).state)
            except jaxtyping.TypeCheckError as error:
                failure_count += 1
                print(cls.__name__, str(error).splitlines()[0], error.__cause__)
    directories = ["tests/parts", "tests/measures", "tests/stimuli"]
    return (
        pytest.main(["-q", "-m", "not slow", "-p", "no:cacheprovider", *directories])
        or failure_count
    )


if __name__ == "__main__":
    sys.exit(main())
