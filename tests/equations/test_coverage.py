"""Every model has a transcription, and the transcriptions notice a changed equation."""

from pathlib import Path

import pytest

import jaxorg as jo
from experiments._ablations import Ablation
from jaxorg.cli.models import list_model_classes
from tests.equations import test_cells, test_columns, test_maps, test_networks, test_projections

ELSEWHERE = {
    "Gierer": "models/test_retinocollicular.py::test_gierer_equals_the_numpy_transcription",
    "Koulakov": "models/test_retinocollicular.py::test_koulakov_equals_the_sequential_chain",
    "LongRangeInteraction": "models/test_long_range.py::test_steps_equal_the_numpy_transcription",
    "Hopfield": "models/test_assemblies.py::test_hopfield_sweep_equals_the_explicit_weight",
    "TripletSTDP": "analysis/test_inference.py::test_the_triplet_rule_equals_its_sums",
}


def test_every_model_has_a_transcription():
    modules = test_cells, test_columns, test_maps, test_networks, test_projections
    tests = [
        test for module in modules for test in vars(module).values() if hasattr(test, "model_class")
    ]
    assert {test.model_class.__name__ for test in tests} | ELSEWHERE.keys() == {
        *list_model_classes()
    }
    for path, name in (reference.split("::") for reference in ELSEWHERE.values()):
        assert f"def {name}" in (Path(__file__).parents[1] / path).read_text("utf-8")


def drop_saturation(drift, model, state, x):
    return type(state)(drift(model, state, x).ocularity / (1 - state.ocularity**2))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mutation", "test"),
    [
        (
            Ablation.of_function("", jo.models.SwindaleStripes, "drift", drop_saturation),
            test_columns.test_swindale_stripes,
        ),
        (
            Ablation.of_parameters("", jo.models.MalsburgOrientation, inhibition=0.15),
            test_columns.test_malsburg_orientation,
        ),
    ],
)
def test_a_mutant_fails_its_transcription(mutation, test):
    with mutation.apply(), pytest.raises(AssertionError, match="Not equal"):
        test()
