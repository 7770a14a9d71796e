"""The experiments as users run them: each in a subprocess, with the default XLA flags."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import jaxorg as jo
from experiments._catalogue import read_descriptions
from experiments._claims import Claim
from experiments._gallery import run_isolated_experiment, write_index

ROOT = Path(__file__).parents[2]


@pytest.fixture
def run_module(tmp_path):
    def run_subprocess(*arguments):
        environment = os.environ | {
            "XLA_FLAGS": "",
            "JAX_COMPILATION_CACHE_DIR": str(tmp_path / "cache"),
        }
        command = [sys.executable, "-m", *map(str, arguments)]
        return subprocess.run(
            command, cwd=ROOT, env=environment, capture_output=True, text=True, check=False
        )

    return run_subprocess


@pytest.mark.slow
@pytest.mark.parametrize("name", read_descriptions())
def test_every_claim_holds_at_the_quick_size(name, tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XLA_FLAGS", "")
    monkeypatch.setenv("JAX_COMPILATION_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "cache"))
    status = run_isolated_experiment(name, ["--quick", "--out", str(tmp_path)])
    stem = name.split(".")[1]
    report = json.loads((tmp_path / f"{stem}.json").read_text())
    assert report["experiment"] == name
    assert report["claims"]
    assert [claim for claim in report["claims"] if claim["verdict"] == "FAILS"] == []
    assert status == 0
    assert (tmp_path / f"{stem}.png").stat().st_size > 10_000
    assert jo.load(tmp_path / f"{stem}.nc").data_vars


def test_too_few_steps_exit_with_status_1(run_module, tmp_path):
    process = run_module("experiments", "infomax.water_filling", "--steps", 2, "--out", tmp_path)
    assert process.returncode == 1
    assert "FAILS" in process.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["experiments", "hebian.phase_diagram"], "Did you mean 'hebbian.phase_diagram'"),
        (["experiments.hebbian.phase_diagram", "--steps", "-3"], "--steps is -3"),
        (["experiments.hebbian.phase_diagram", "--ratio", "nan"], "--ratio is nan"),
    ],
)
def test_invalid_arguments_exit_with_a_message_and_no_traceback(arguments, message, run_module):
    process = run_module(*arguments)
    assert process.returncode == 2
    assert message in process.stderr
    assert "Traceback" not in process.stderr


def test_the_listing_names_every_experiment(run_module):
    assert [line.split()[0] for line in run_module("experiments").stdout.splitlines()] == [
        *read_descriptions()
    ]


def test_a_claim_with_a_nan_measurement_fails():
    assert not Claim.near("x", "y", 1, float("nan"), 0.1).holds


def test_the_index_keeps_the_sections_of_experiments_without_a_report(tmp_path):
    section = "## hebbian.layers\n\nIts earlier claims."
    (tmp_path / "README.md").write_text(f"# Gallery\n\n{section}\n\n## removed.one\n", "utf-8")
    write_index(tmp_path)
    assert (tmp_path / "README.md").read_text("utf-8").endswith(f"\n\n{section}\n")
