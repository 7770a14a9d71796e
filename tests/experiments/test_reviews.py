"""The review pages, the attributions and `--review` agree with the catalogue and the models."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import jaxorg as jo
from experiments import __main__ as command
from experiments import _gallery
from experiments._catalogue import read_descriptions
from experiments._reviews import ATTRIBUTIONS, REVIEW_NAMES, list_review_experiments

ROOT = Path(__file__).parents[2]
EXPERIMENT_NAMES = list(read_descriptions())


def read_page(name):
    return (ROOT / "docs" / f"{name}.md").read_text("utf-8")


def test_every_experiment_has_an_attribution():
    assert list(ATTRIBUTIONS) == EXPERIMENT_NAMES, "Update ATTRIBUTIONS in experiments/_reviews.py."
    assert all(attribution.authors for attribution in ATTRIBUTIONS.values())


@pytest.mark.parametrize("review_name", REVIEW_NAMES)
def test_page_commands_are_the_experiments_of_its_review(review_name):
    page = read_page(f"reviews/{review_name}")
    page_experiments = set(re.findall(r"`python -m experiments\.([^`]+)`", page))
    assert page_experiments
    assert page_experiments == set(list_review_experiments(review_name))
    assert page_experiments <= set(EXPERIMENT_NAMES)
    assert re.findall(r"--review (\w+)", page) == [review_name]


@pytest.mark.parametrize("review_name", REVIEW_NAMES)
def test_page_models_exist(review_name):
    identifiers = set(re.findall(r"`(\w+)`", read_page(f"reviews/{review_name}")))
    assert identifiers
    assert identifiers <= set(jo.models.__all__)


def test_each_correction_names_an_experiment_of_its_review():
    sections = read_page("corrections").split("\n## ")[1:]
    assert len(sections) == len(REVIEW_NAMES)
    for section in sections:
        heading, *lines = section.splitlines()
        (review_name,) = (name for name in REVIEW_NAMES if name in heading.lower())
        rows = [line for line in lines if line.startswith("|")][2:]
        assert rows
        for row in rows:
            assert row.split("|")[-2].strip(" `") in list_review_experiments(review_name)


def test_listing_filters_by_review_and_names_authors_without_importing_jax():
    script = (
        "import sys; from experiments.__main__ import main; "
        "main(['--review', 'Anderson']); assert 'jax' not in sys.modules"
    )
    output = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True)
    lines = {line.split()[0]: line for line in output.splitlines()}
    assert list(lines) == [name for name in EXPERIMENT_NAMES if name.startswith("assemblies.")]
    assert "Kosko" in lines["assemblies.memories"]


@pytest.mark.parametrize(
    ("flags", "expected_names", "is_index_written"),
    [
        ([], EXPERIMENT_NAMES, True),
        (["--ablate"], EXPERIMENT_NAMES, False),
        (["--review", "intrator"], list_review_experiments("intrator"), False),
    ],
)
def test_all_runs_the_selection(flags, expected_names, is_index_written, tmp_path, monkeypatch):
    started_names = []

    def record_experiment(name, arguments):
        started_names.append(name)
        return int(name == "bcm.theorem")

    monkeypatch.setattr(_gallery, "run_isolated_experiment", record_experiment)
    monkeypatch.setattr(_gallery, "_run_in_subprocess", lambda target: 1)  # the process count
    assert command.main(["--all", "--out", str(tmp_path), *flags]) == 1
    assert started_names == expected_names
    assert (tmp_path / "README.md").exists() == is_index_written


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--review", "linkser"], "--review is 'linkser'.*Did you mean 'linsker'"),
        (["--all", "--review", ""], "Choose from: anderson, arbib, intrator, linsker, malsburg"),
        (["--index", "--review", "arbib"], "--index .* cannot be used with --review arbib"),
    ],
)
def test_invalid_review_arguments_are_refused(arguments, message, tmp_path):
    with pytest.raises(jo.InputError, match=message):
        command.main([*arguments, "--out", str(tmp_path)])
