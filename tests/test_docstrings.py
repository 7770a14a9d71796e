"""Every public function and class documents its parameters, its result and its errors."""

import dataclasses
import importlib
import inspect
import pkgutil
import pydoc
import re
import types

import docstring_parser
import pytest

import jaxorg as jo


def collect_public_objects(module):
    """Return the functions and classes that `module` exports, by name, and those of its modules."""
    names = getattr(module, "__all__", None) or [
        name
        for name, value in vars(module).items()
        if getattr(value, "__module__", None) == module.__name__ and not name.startswith("_")
    ]
    objects = {}
    for name in names:
        value = getattr(module, name)
        if isinstance(value, types.ModuleType):
            objects |= collect_public_objects(value)
        elif inspect.isfunction(value) or (inspect.isclass(value) and "jaxorg" in value.__module__):
            objects[f"{value.__module__}.{value.__qualname__}"] = value
    return objects


# Of the backend, users call only what the manual names.
PUBLIC = {
    name: value
    for name, value in collect_public_objects(jo).items()
    if ".backend." not in name or name.endswith(("use_profile", "sum_segments", "gather_rows"))
}
PUBLIC |= {
    f"jaxorg.som.{cls.__name__}.{name}": method
    for cls in (jo.SOM, jo.SOMClassifier, jo.SOMRegressor)
    for name, method in inspect.getmembers(cls, inspect.isroutine)
    if not name.startswith(("_", "set_")) and "jaxorg" in method.__module__
}


def list_parameters(value):
    if dataclasses.is_dataclass(value):
        return [field.name for field in dataclasses.fields(value)]
    if inspect.isclass(value) and issubclass(value, BaseException):
        return []
    return [name for name in inspect.signature(value).parameters if name != "self"]


def raises_directly(value):
    function = vars(value).get("validate") if inspect.isclass(value) else value
    return function and re.search(r"^\s+raise \w", inspect.getsource(function), re.MULTILINE)


@pytest.mark.parametrize("name", PUBLIC)
def test_docstring_is_complete(name):
    value = PUBLIC[name]
    assert value.__doc__
    parsed = docstring_parser.parse(value.__doc__, docstring_parser.DocstringStyle.GOOGLE)
    documented = [parameter.arg_name.lstrip("*") for parameter in parsed.params]
    assert sorted(set(list_parameters(value)) - set(documented)) == []
    assert all(name.isidentifier() for name in documented), "list one parameter in each entry"
    if not inspect.isclass(value):
        assert set(documented) <= set(list_parameters(value))
        returns_nothing = inspect.signature(value).return_annotation in (None, "None")
        assert returns_nothing or parsed.returns, "Returns: is missing"
    assert parsed.raises or not raises_directly(value), "Raises: is missing"


def test_help_lists_inherited_parameters():
    text = pydoc.render_doc(jo.models.Kohonen, renderer=pydoc.plaintext)
    assert re.search(r"radius: The neighbourhood", text)


def test_no_module_is_shadowed_by_a_function_of_the_same_name():
    for module in pkgutil.walk_packages(jo.__path__, "jaxorg."):
        package, _, name = module.name.rpartition(".")
        if name != "__main__":
            imported = importlib.import_module(module.name)
            assert getattr(importlib.import_module(package), name) is imported, module.name
