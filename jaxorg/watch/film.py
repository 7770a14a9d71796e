"""A scene as a GIF, or as one HTML file with a player."""

import base64
import io
from importlib.resources import files
from pathlib import Path

import jinja2
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from jaxorg.errors import InputError
from jaxorg.files import PathLike, write_atomically
from jaxorg.validation import validate_integer
from jaxorg.watch.playback import Playback
from jaxorg.watch.scenes import Scene

FRAME_DURATION_MS, MAX_FRAMES = 100, 2000


def save_film(path: PathLike, scene: Scene, seed: int = 0, frames: int | None = None) -> None:
    """Render a scene to a GIF or to a self-contained HTML player.

    Args:
        path: The output file, ending in .gif or .html.
        scene: The scene to run.
        seed: The random seed of the run.
        frames: The number of frames after the initial one, up to 2,000; by default `scene.frames`.

    Raises:
        InputError: If the suffix of `path` is unsupported, or `frames` is out of range.
    """
    suffix = Path(path).suffix.lower()
    frames = validate_integer("frames", scene.frames if frames is None else frames, high=MAX_FRAMES)
    if suffix not in (".gif", ".html"):
        raise InputError(f"A film's name must end in .gif or .html, unlike {path}.")
    with write_atomically(path) as temporary_path:
        first, *others = images = _render_frames(Playback(scene, seed), frames)
        if suffix == ".gif":
            durations = [FRAME_DURATION_MS] * frames + [10 * FRAME_DURATION_MS]
            first.save(
                temporary_path, save_all=True, append_images=others, duration=durations, loop=0
            )
        else:
            player = jinja2.Template(
                files("jaxorg.watch").joinpath("player.html").read_text("utf-8"), autoescape=True
            )
            html = player.render(
                title=scene.title,
                frames=list(map(_encode_data_url, images)),
                delay=FRAME_DURATION_MS,
            )
            temporary_path.write_text(html, encoding="utf-8")


def _render_frames(playback: Playback, frames: int) -> list[Image.Image]:
    canvas = FigureCanvasAgg(Figure((5, 5), dpi=100))
    axes, images = canvas.figure.add_axes((0.12, 0.1, 0.8, 0.79)), []
    for frame in range(frames + 1):
        if frame:
            playback.advance()
        playback.draw(axes)
        canvas.draw()
        images.append(
            Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB").quantize(128)
        )
    return images


def _encode_data_url(image: Image.Image) -> str:
    content = io.BytesIO()
    image.save(content, "png")
    return f"data:image/png;base64,{base64.b64encode(content.getvalue()).decode()}"
