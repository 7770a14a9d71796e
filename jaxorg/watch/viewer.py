"""The window: a plot, sliders, and buttons to pause, step and reseed."""

from functools import partial
from typing import Any

from matplotlib.figure import Figure
from matplotlib.widgets import Button, Slider

from jaxorg.errors import DivergenceError, InputError
from jaxorg.watch.playback import Playback
from jaxorg.watch.scenes import Scene

KEY_HELP = "space pauses, → steps, n reseeds"


class Viewer:
    """An interactive view of a scene, with its controls. A timer calls `handle_timer`.

    Args:
        figure: The empty figure to draw in.
        scene: The scene to run.
        seed: The random seed of the run.
    """

    def __init__(self, figure: Figure, scene: Scene, seed: int = 0) -> None:
        self.figure, self.playback, self.is_paused = figure, Playback(scene, seed), False
        controls_top = 0.12 + 0.045 * len(scene.sliders)
        self.axes = figure.add_axes((0.12, controls_top + 0.07, 0.8, 0.84 - controls_top))
        self.message = figure.text(0.5, 0.012, KEY_HELP, ha="center", fontsize=8, color="0.35")
        self.sliders, self.buttons = {}, {}
        for row, (name, (low, high)) in enumerate(scene.sliders.items(), 1):
            slider_axes = figure.add_axes((0.26, controls_top - 0.045 * row, 0.56, 0.035))
            self.sliders[name] = Slider(
                slider_axes, name, low, high, valinit=self.playback.get_parameter(name)
            )
            self.sliders[name].on_changed(partial(self.playback.set_parameter, name))
        for column, action in enumerate((self.pause, self.step, self.reseed)):
            name = action.__name__.capitalize()
            self.buttons[name] = Button(
                figure.add_axes((0.2 + 0.21 * column, 0.045, 0.18, 0.055)), name
            )
            self.buttons[name].on_clicked(action)
        keys = {" ": self.pause, "right": self.step, "n": self.reseed}
        figure.canvas.mpl_connect("key_press_event", lambda e: keys.get(e.key, lambda: None)())  # pyright: ignore
        self.redraw()

    def handle_timer(self) -> None:
        """Advance one frame unless paused."""
        if not self.is_paused:
            self.advance()

    def pause(self, event: Any = None) -> None:
        """Toggle between paused and playing."""
        self.set_paused(not self.is_paused)

    def step(self, event: Any = None) -> None:
        """Pause, and advance one frame."""
        self.set_paused(True)
        self.advance()

    def reseed(self, event: Any = None) -> None:
        """Restart the run with the next seed."""
        self.playback.restart(self.playback.seed + 1)
        self.message.set_text(KEY_HELP)
        self.redraw()

    def set_paused(self, is_paused: bool) -> None:
        """Set the paused state and the button's label."""
        self.is_paused = is_paused
        self.buttons["Pause"].label.set_text("Play" if is_paused else "Pause")
        self.figure.canvas.draw_idle()

    def advance(self) -> None:
        """Advance one frame and redraw. Pause if the run diverges."""
        try:
            self.playback.advance()
        except DivergenceError:
            self.message.set_text("The run diverged. Move a slider back, and play or reseed.")
            self.set_paused(True)
        self.redraw()

    def redraw(self) -> None:
        """Draw the current state."""
        self.playback.draw(self.axes)
        self.figure.canvas.draw_idle()


def show_viewer(scene: Scene, seed: int = 0) -> None:
    """Open a window, and return when it is closed."""
    from matplotlib import pyplot

    figure = pyplot.figure("jaxorg", (6.4, 7.2))
    if figure.canvas.required_interactive_framework is None:
        pyplot.close(figure)
        raise InputError(
            "There is no display, or no toolkit such as Tk for a window. Write a film with "
            "`save='film.gif'` or `save='film.html'`."
        )
    viewer, timer = Viewer(figure, scene, seed), figure.canvas.new_timer(30)
    timer.add_callback(viewer.handle_timer)
    figure.canvas.mpl_connect("close_event", lambda _: timer.stop())
    timer.start()
    pyplot.show()
