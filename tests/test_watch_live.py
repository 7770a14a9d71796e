"""The viewer in a real window, and its film in a real browser, where those programs exist."""

import ast
import os
import re
import shutil
import subprocess
import sys

import pytest

from jaxorg.watch import SCENES, save_film

pytestmark = pytest.mark.slow

# Runs `show_viewer` with a timer that prints the status and the controls' screen positions.
REPORTING_PROGRAM = """
import sys
from jaxorg.watch import SCENES, viewer

class Reporting(viewer.Viewer):
    def handle_timer(self):
        super().handle_timer()
        window, run = self.figure.canvas.get_tk_widget(), self.playback
        def get_position(axes):
            x, y = axes.transAxes.transform((0.9, 0.5))
            bottom = window.winfo_rooty() + window.winfo_height()
            return int(window.winfo_rootx() + x), int(bottom - y)
        positions = {name: get_position(w.ax) for name, w in (self.buttons | self.sliders).items()}
        status = dict(paused=self.is_paused, step=int(run.result.step), seed=run.seed)
        print(status | positions | dict(value=run.get_parameter("temperature")), flush=True)

viewer.Viewer = Reporting
viewer.show_viewer(SCENES["ising"])
"""


def require_programs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {' and '.join(missing)}")


@pytest.fixture
def display():
    with subprocess.Popen(
        ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1024x900x24"],
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        yield os.environ | {
            "DISPLAY": f":{server.stdout.readline().strip()}",
            "MPLBACKEND": "tkagg",
        }
        server.terminate()


@require_programs("Xvfb", "xdotool")
def test_the_mouse_operates_every_control_of_a_real_window(display):
    pytest.importorskip("tkinter")
    command = [sys.executable, "-c", REPORTING_PROGRAM]
    with subprocess.Popen(command, env=display, stdout=subprocess.PIPE, text=True) as window:

        def wait_until(predicate):
            reports = (ast.literal_eval(window.stdout.readline()) for _ in range(1000))
            return next(filter(predicate, reports))

        def click_at(position):
            arguments = ["xdotool", "mousemove", *map(str, position), "click", "1"]
            subprocess.run(arguments, env=display, check=True)

        try:
            report = wait_until(lambda status: status["step"] > 20)
            click_at(report["Pause"])
            paused_step = wait_until(lambda status: status["paused"])["step"]
            click_at(report["Step"])
            assert (
                wait_until(lambda status: status["step"] != paused_step)["step"]
                == paused_step + SCENES["ising"].steps
            )
            click_at(report["temperature"])
            assert wait_until(lambda status: status["value"] != 2)["value"] == pytest.approx(
                3.7, abs=0.05
            )
            click_at(report["Reseed"])
            assert wait_until(lambda status: status["seed"] == 1)["step"] == 0
        finally:
            window.kill()


BROWSER_SCRIPT = """<script>
const observed = [];
const after = (delay, act) => setTimeout(() => { act(); observed.push(frame.value); }, delay);
after(250, () => play.click());
after(600, () => {});
after(700, () => step.click());
after(800, () => { frame.value = 5; frame.dispatchEvent(new Event("input")); });
after(1500, () => document.title = [...observed, picture.src == pictures[5], picture.naturalWidth]);
</script>"""


@require_programs("chromium")
def test_the_film_plays_pauses_steps_and_seeks_in_a_real_browser(tmp_path):
    path = tmp_path / "film.html"
    save_film(path, SCENES["ising"], frames=6)
    path.write_text(path.read_text("utf-8") + BROWSER_SCRIPT, "utf-8")
    flags = """--headless --disable-gpu --disable-quic --no-first-run --disable-sync --dump-dom
    --disable-background-networking --disable-component-update --virtual-time-budget=2000"""
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = ["chromium", *flags.split(), f"--user-data-dir={tmp_path / 'profile'}", path.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    assert re.search("<title>(.*)</title>", dom)[1] == "2,2,3,5,true,500"
