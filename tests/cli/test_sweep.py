"""`jaxorg sweep` with a table of samples and with built-in measures."""

import numpy as np
import pytest

import jaxorg as jo
from jaxorg.cli import main

SAMPLES = "sample;rate.start;kernel;sheet.shape;seed;\na;0,5;box;4x4;3;\nb;0,25;gaussian;5x3;7;\n"


@pytest.fixture(autouse=True)
def _work_in_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("jaxorg.cli.sweep.prepare_backend", lambda device: None)


@pytest.mark.slow
def test_samples_and_measures_equal_the_python_call(tmp_path, capsys):
    (tmp_path / "samples.csv").write_text(SAMPLES, encoding="utf-8-sig")
    command = "sweep Kohonen --samples samples.csv --measure spread,quantization_error radius=1,2"
    command = [*command.split(), "--steps", "20", "--out", "out.nc"]
    assert main(command) == 0
    table = jo.load("out.nc")
    assert set(table) == {"spread", "quantization_error", "diverged_at"}
    model = jo.models.Kohonen(jo.Sheet((5, 3)), radius=2, rate=jo.Exponential(0.25, 0.1))
    weights = jo.run(model, jo.stimuli.Uniform(2), steps=20, key=7).state.weights
    np.testing.assert_allclose(table["spread"].sel(sample="b", radius=2), weights.std(), rtol=1e-5)

    assert main(command) == 0
    (tmp_path / "samples.csv").write_text(SAMPLES.replace("0,25", "0,3"), encoding="utf-8")
    assert main(command) == 2
    assert "over rate.start was" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("content", "flags", "cause"),
    [
        ("rate,radius\n0.1,1\n0.2,\n", [], "no value in data row 2"),
        ("rat,radius\n0.1,1\n0.2,2\n", [], "Did you mean 'rate'"),
        ("rate,radius\n0.1,1\n0.2,2\n", ["rate=0.3"], "and an assignment"),
        ("rate,radius\n0.1,1\n0.2,2\n", ["--measure", "error"], "no measure 'error'"),
        ("rate,radius\n0.1,1\nfast,2\n", [], "'fast'"),
    ],
)
def test_a_bad_sample_table_is_named(content, flags, cause, tmp_path, capsys):
    (tmp_path / "s.csv").write_text(content, encoding="utf-8")
    assert main(["sweep", "Kohonen", "--samples", "s.csv", "--out", "out.nc", *flags]) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out.nc").exists()
