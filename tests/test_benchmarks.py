from benchmarks.survey.cases import CASES
from jaxorg.cli.models import list_model_classes


def test_the_survey_has_a_case_for_every_model():
    assert CASES.keys() == list_model_classes().keys()
