import numpy as np
import pytest
from matplotlib.backend_bases import KeyEvent
from matplotlib.figure import Figure
from PIL import Image

import jaxorg as jo
from jaxorg.cli import main
from jaxorg.watch import SCENES, Viewer

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _disable_cache(monkeypatch):
    monkeypatch.setattr("jaxorg.cli.support.enable_compilation_cache", lambda: None)


def test_every_family_has_a_scene():
    def get_family(model):
        return model.__module__.split(".")[2]

    scene_families = {
        get_family(s.model.rule if isinstance(s.model, jo.engine.Averaged) else s.model)
        for s in SCENES.values()
    }
    assert scene_families == {
        get_family(model_class)
        for model_class in vars(jo.models).values()
        if isinstance(model_class, type)
    }


@pytest.mark.parametrize("name", SCENES)
def test_sliders_span_allowed_values_and_recompile_nothing(name, compilations):
    viewer = Viewer(Figure(), SCENES[name])
    viewer.handle_timer()
    compilations.clear()
    for parameter, slider in viewer.sliders.items():
        for value in (slider.valmin, slider.valmax):
            slider.set_val(value)
            viewer.step()
            assert viewer.playback.get_parameter(parameter) == value
    assert int(viewer.playback.result.step) > SCENES[name].steps
    assert not compilations


def test_pause_step_and_reseed():
    viewer = Viewer(Figure(), SCENES["kohonen"])
    initial_weights = viewer.playback.result.state.weights
    for key, steps in ((" ", 0), ("right", 150), (" ", 300)):
        KeyEvent("key_press_event", viewer.figure.canvas, key)._process()
        viewer.handle_timer()
        assert viewer.playback.result.step == steps
    viewer.reseed()
    assert viewer.playback.result.step == 0
    assert not np.allclose(viewer.playback.result.state.weights, initial_weights)


def test_films_contain_every_frame(tmp_path):
    for name in ("film.gif", "film.html"):
        assert main(["watch", "ising", "--save", str(tmp_path / name), "--frames", "3"]) == 0
    assert Image.open(tmp_path / "film.gif").n_frames == 4
    html = (tmp_path / "film.html").read_text("utf-8")
    assert html.count("data:image/png") == 4
    assert "://" not in html


def test_without_a_display_the_error_names_the_flag(capsys):
    assert main(["watch", "kohonen"]) == 2
    assert "--save" in capsys.readouterr().err
