"""The predefined scenes: a model of each family, its sliders, and its drawing function."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from jaxorg import models, plots, stimuli
from jaxorg.engine import Exponential, Model, Stimulus, averaged
from jaxorg.parts import GridArbor, Sheet


@dataclasses.dataclass(frozen=True)
class Scene:
    """A model with the settings to animate it.

    Args:
        title: The title above the plot.
        model: The model.
        stimulus: Its input, or None if it takes none.
        steps: The number of model steps per frame.
        sliders: A mapping from parameter names, as in `sweep`'s `over`, to `(low, high)`.
        draw: A function that draws one frame, given `(axes, model, state)`.
        frames: The number of frames that schedules span, and the default length of a film.
    """

    title: str
    model: Model
    stimulus: Stimulus | None
    steps: int
    sliders: dict[str, tuple[float, float]]
    draw: Callable[[Axes, Any, Any], Any]
    frames: int = 60


def _draw_net(axes: Axes, model: Any, state: Any) -> None:
    plots.plot_net(axes, model.sheet, state.weights)
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="first input", ylabel="second input")


def _draw_gains(axes: Axes, model: Any, state: Any) -> None:
    plots.plot_measurements(axes, range(16), model.gains(state.weights)[:16], linestyle="-")
    axes.set(xlabel="frequency", ylabel="gain", ylim=(0, 12))


def _draw_tuning(axes: Axes, model: Any, state: Any) -> None:
    axes.plot(np.arange(8) * 22.5, model.respond(state, stimuli.make_ring_of_bars(8)), "o-")
    axes.set(xlabel="orientation (degrees)", ylabel="response", ylim=(-1, 9))


def _draw_links(axes: Axes, model: Any, state: Any) -> None:
    plots.plot_field(axes, state.weights, cmap="Greys", vmin=0).set(
        xlabel="retina", ylabel="tectum"
    )


def _draw_synapses(axes: Axes, model: Any, state: Any) -> None:
    plots.plot_field(axes, state.weights / model.rest - 1, 1).set(
        xlabel="from cell", ylabel="to cell"
    )


def _draw_recall(axes: Axes, model: Any, state: Any) -> None:
    plots.plot_field(axes, state.activity.reshape(24, 24), 1)


def _build_box_model() -> Model:
    """Return a Brain-State-in-a-Box that stores a ring, a cross and stripes."""
    y, x = np.indices((24, 24)) - 11.5
    shapes = [abs(np.hypot(y, x) - 8) < 3.5, np.minimum(abs(y), abs(x)) < 3.5, (y + x) // 6 % 2]
    patterns = 2.0 * np.reshape(shapes, (3, -1)) - 1
    return models.BrainStateInABox(np.linalg.pinv(patterns) @ patterns, 0.15)


def _create_torus(side: int) -> Sheet:
    return Sheet((side, side), wrap=True)


SCENES = {
    "kohonen": Scene(
        "Kohonen's map unfolds over a square",
        models.Kohonen(Sheet((20, 20)), rate=Exponential(0.3, 0.03), radius=Exponential(7, 1)),
        stimuli.Uniform(2),
        150,
        {"radius.end": (0.1, 7), "rate.end": (0.001, 0.5), "stimulus.high": (0.3, 1)},
        _draw_net,
    ),
    "linsker": Scene(
        "Linsker's cell grows a receptive field",
        models.Linsker(arbor=GridArbor(41, 0.1)),
        None,
        6,
        {"k1": (-2, 2), "k2": (-3.5, 0.5), "ratio": (0.5, 4)},
        lambda axes, _, state: plots.plot_field(axes, state.weights, 0.7),
    ),
    "infomax": Scene(
        "A filter climbs to the most informative gains",
        models.InfomaxFilter(stimuli.compute_ring_spectrum(64, 6), rate=0.003),
        None,
        2,
        {"noise": (0.01, 50), "rate": (0, 0.02)},
        _draw_gains,
    ),
    "bcm": Scene(
        "Four BCM cells become selective",
        averaged(models.BCM(4, 0.1, None, inhibition=0.1)),
        stimuli.Patterns(stimuli.make_ring_of_bars(8)),
        15,
        {"rate": (0, 0.15), "inhibition": (0, 0.3)},
        _draw_tuning,
    ),
    "haussler": Scene(
        "A retinotopic map condenses",
        models.Haussler(_create_torus(48)),
        None,
        40,
        {"alpha": (0.1, 0.9)},
        _draw_links,
    ),
    "stripes": Scene(
        "Ocular dominance stripes segregate",
        models.SwindaleStripes(),
        None,
        4,
        {"bias": (-0.2, 0.2), "interaction.width": (1, 3.5)},
        lambda axes, _, state: plots.plot_ocular_dominance(axes, state.ocularity, limit=1),
    ),
    "pinwheels": Scene(
        "Pinwheels form, and annihilate in pairs",
        models.SwindalePinwheels(_create_torus(96), saturation="cubic"),
        None,
        12,
        {"decay": (0, 0.45), "interaction.width": (1, 3)},
        lambda axes, _, state: plots.plot_orientation_map(axes, state.z),
    ),
    "cocktail": Scene(
        "Fast synapses bind the cells of each voice",
        models.CocktailParty(),
        stimuli.Onsets([0] * 10 + [3] * 10),
        8,
        {"modulation": (0, 0.01), "noise": (0, 0.05)},
        _draw_synapses,
    ),
    "box": Scene(
        "Brain-State-in-a-Box settles on a memory",
        _build_box_model(),
        None,
        1,
        {"feedback": (0, 0.5)},
        _draw_recall,
    ),
    "ising": Scene(
        "Domains grow in a magnet",
        models.Ising(_create_torus(200)),
        None,
        4,
        {"temperature": (1, 4), "field": (-0.3, 0.3)},
        lambda axes, _, state: plots.plot_field(axes, state.spins, 1.4),
    ),
    "turing": Scene(
        "Reaction and diffusion make spots or stripes",
        models.Schnakenberg(_create_torus(96), source=0, feed=2, diffusion=60, dt=0.004),
        None,
        400,
        {"feed": (1.5, 3.3), "diffusion": (1, 60)},
        lambda axes, _, state: plots.plot_field(axes, state.first, cmap="viridis", vmin=0, vmax=6),
    ),
}
