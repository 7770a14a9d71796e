"""`jaxorg watch`."""

from pathlib import Path

import matplotlib
from tyro.conf import Positional

from jaxorg.backend import use_device
from jaxorg.cli.parsing import run_command
from jaxorg.cli.support import prepare_backend
from jaxorg.errors import InputError, suggest_alternatives
from jaxorg.plots import STYLE
from jaxorg.watch import SCENES, save_film
from jaxorg.watch.viewer import show_viewer


def watch(
    name: Positional[str],
    save: Path | None = None,
    frames: int | None = None,
    seed: int = 0,
    overwrite: bool = False,
    device: str | None = None,
) -> None:
    """Watch a model develop, with sliders for its parameters.

    Args:
        name: The scene.
        save: Write a .gif or .html file instead of opening a window.
        frames: The number of frames in that file.
        seed: Selects the random streams.
        overwrite: Replace an earlier file.
        device: cpu, gpu, tpu, or one such as gpu:1. By default small jobs use the CPU.
    """
    if name not in SCENES:
        raise InputError(f"There is no scene {name!r}. {suggest_alternatives(name, SCENES)}")
    if save and save.exists() and not overwrite:
        raise InputError(f"{save} exists. Choose another name, or pass --overwrite.")
    style = matplotlib.rc_context(STYLE)
    with use_device(prepare_backend(device)), style, matplotlib.rc_context({"toolbar": "none"}):
        if save is None:
            show_viewer(SCENES[name], seed)
        else:
            save_film(save, SCENES[name], seed, frames)
            print(f"Wrote {save}.")


def main(arguments: list[str]) -> int:
    scenes = "\n".join(f"  {name:10} {scene.title}" for name, scene in SCENES.items())
    description = f"Watch a model develop, with sliders for its parameters. Scenes:\n\n{scenes}"
    return run_command(watch, "jaxorg watch", arguments, description)
