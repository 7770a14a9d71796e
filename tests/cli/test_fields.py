from pathlib import Path

import numpy as np
import pytest
import skimage.data
from PIL import Image

import jaxorg as jo
from jaxorg.cli import main

SMALL = ["--cells", "3", "--side", "4", "--steps", "30"]


@pytest.fixture(autouse=True)
def photographs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("jaxorg.cli.support.enable_compilation_cache", lambda: None)
    Image.fromarray(skimage.data.camera()[100:200, 200:280]).save("a.png")


@pytest.mark.slow
def test_the_command_equals_the_function_and_keeps_what_exists(capsys):
    command = ["fields", ".", "--rule", "sanger", *SMALL]
    assert main(command) == 0
    grown = jo.fields.grow("a.png", "sanger", cells=3, side=4, steps=30)
    np.testing.assert_array_equal(jo.load("fields-sanger.nc")["fields"], grown.fields)
    before = Path("fields-sanger.png").read_bytes()
    assert main([*command, "--seed", "1"]) == 2
    assert Path("fields-sanger.png").read_bytes() == before
    assert main([*command, "--seed", "1", "--overwrite"]) == 0
    assert Path("fields-sanger.png").read_bytes() != before
    assert capsys.readouterr().out.count("1 image:") == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing"], "no file or directory missing"),
        (["a.png", "--rule", "sangre"], "Did you mean 'sanger'"),
        (["a.png", "--out", "a.png", "--overwrite"], "one of the images"),
        (["a.png", "--out", "no/b.png"], "no directory"),
        (["a.png", "--rate", "nan"], "rate is nan"),
        (["a.png", "--side", "1000"], "side is 1000"),
        (["cut.png"], "cut.png is not an image, or it is damaged"),
        (["tiny.png"], "tiny.png is 3×2 pixels"),
        (["blank.png"], "blank"),
        pytest.param(
            ["a.png", "--rule", "sanger", "--rate", "50"], "with rate 50", marks=pytest.mark.slow
        ),
    ],
)
def test_mistakes_get_one_line_and_write_nothing(arguments, message, capsys):
    Path("cut.png").write_bytes(Path("a.png").read_bytes()[:2000])
    Image.new("L", (3, 2)).save("tiny.png")
    Image.new("RGB", (700, 611), "teal").save("blank.png")
    assert main(["fields", *SMALL, *arguments]) == 2
    assert message in capsys.readouterr().err
    assert len(list(Path().iterdir())) == 4


@pytest.mark.slow
@pytest.mark.parametrize("rule", jo.fields.RULES)
def test_every_rule_finds_the_direction_of_stripes(rule):
    rng = np.random.default_rng(0)
    stripes = rng.laplace(size=400) + 0.2 * rng.normal(size=(40, 400))
    fields = jo.fields.grow(
        stripes, rule, cells=2, side=4, steps=1000, preparation="standardise"
    ).fields
    assert fields.shape == (2, 4, 4)
    assert fields.var(1).mean() < 0.3 * fields.var(2).mean()
