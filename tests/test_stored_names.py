"""Saved files name classes and their fields, so a rename needs a migration."""

import dataclasses
import json
from pathlib import Path

import jaxorg as jo
from jaxorg.engine.modeling.module import REGISTRY

SNAPSHOT = Path(__file__).parent / "fixtures" / "stored-classes.json"


def test_every_released_class_keeps_its_name_and_fields():
    for name in jo.__all__:
        getattr(jo, name)  # the import registers the classes
    for name, released_fields in json.loads(SNAPSHOT.read_text("utf-8")).items():
        fields = {field.name: field for field in dataclasses.fields(REGISTRY[name])}
        assert set(released_fields) <= fields.keys(), name
        for added in fields.keys() - set(released_fields):
            assert fields[added].default is not dataclasses.MISSING, f"{name}.{added}"
