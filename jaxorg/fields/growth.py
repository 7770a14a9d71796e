"""From image files or arrays to receptive fields, with one preparation for every rule."""

import math
import os
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import jax
import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from jaxorg import plots
from jaxorg.engine import Model, get_field, replace, sweep
from jaxorg.errors import DivergenceError, DivergenceWarning, InputError, suggest_alternatives
from jaxorg.fields.rules import RULES, Job
from jaxorg.io.images import read_images
from jaxorg.stimuli import ImagePatches, standardise_image, whiten_image
from jaxorg.stimuli.photographs import validate_image
from jaxorg.validation import MAX_SEED, make_seed_range, validate_integer

Preparation = Literal["whiten", "standardise"]
PREPARATIONS = {"whiten": whiten_image, "standardise": standardise_image}
MAX_SIDE, MAX_CELLS = 64, 4096


@dataclass(frozen=True)
class GrownFields:
    """The result of `grow`.

    Attributes:
        fields: The receptive fields, of shape (cells, side, side).
        model: The model that was trained.
        original: The first image, after downscaling.
        prepared: That image after preprocessing.
        patches: Example inputs, of shape (25, side, side).
        preparation: A one-line description of the preprocessing.
        learning: A one-line description of the rule and its settings.
    """

    fields: np.ndarray
    model: Model
    original: np.ndarray
    prepared: np.ndarray
    patches: np.ndarray
    preparation: str
    learning: str

    def figure(self) -> Figure:
        """Plot the preprocessing beside the fields. Each field has its own colour scale."""
        figure, axes = plots.create_figure("ad;bd;cd", (9, 7), width_ratios=[1, 2.8])
        plots.plot_field(axes["a"], self.original, cmap="gray", vmin=self.original.min())
        plots.plot_field(axes["b"], self.prepared, 3, cmap="gray")
        plots.plot_field_gallery(axes["c"], self.patches, cmap="gray")
        plots.plot_field_gallery(axes["d"], self.fields)
        titles = "The first image", "Prepared", "Some patches", "Fields (red +, blue −)"
        for name, title in zip("abcd", titles, strict=True):
            axes[name].set_title(title)
        figure.suptitle(f"{self.preparation}\n{self.learning}", fontsize=9)
        return figure


def prepare(
    images: Any, side: int = 12, preparation: Preparation = "whiten", longest: int = 512
) -> list[np.ndarray]:
    """Read and preprocess images as `grow` does.

    Args:
        images: A file, a directory or a grey array, or a list of them.
        side: The side of a patch in pixels, from 2 to 64.
        preparation: "standardise" gives each image zero mean and unit variance; "whiten" also
            flattens its spectrum.
        longest: A larger image is first downscaled to this many pixels on its longer side.

    Returns:
        One float32 array of shape (rows, columns) for each image.

    Raises:
        InputError: If an argument is invalid, there are no images, or one is unreadable or smaller
            than `side`.
    """
    return [prepared for _, prepared in _prepare_images(images, side, preparation, longest)]


def grow(
    images: Any,
    rule: str = "sparse",
    *,
    cells: int | None = None,
    side: int = 12,
    steps: int | None = None,
    rate: float | None = None,
    preparation: Preparation = "whiten",
    longest: int = 512,
    seed: int = 0,
) -> GrownFields:
    """Grow receptive fields on patches of photographs.

    Args:
        images: A file, a directory or a grey array, or a list of them.
        rule: A name in `RULES`.
        cells: The number of fields, up to 4,096; by default min(64, side²), or 16 if each field is
            a separate run.
        side: The side of a patch in pixels, up to 64.
        steps: The number of updates; by default the rule's own.
        rate: A constant learning rate; by default one derived from the patches' variance.
        preparation: Every image gets zero mean and unit variance. "whiten" flattens its spectrum.
        longest: A larger image is first shrunk to this many pixels on its longer side.
        seed: The random seed for the initial weights and the patches.

    Returns:
        The fields, with the model and a description of the preprocessing.

    Raises:
        InputError: If an argument is invalid, or the images are missing, unreadable, too small or
            constant.
        DivergenceError: If the weights become non-finite.

    Examples:
        >>> import jaxorg as jo, skimage.data
        >>> jo.fields.grow(skimage.data.grass(), "sanger", cells=4, side=6, steps=50).fields.shape
        (4, 6, 6)
    """
    if rule not in RULES:
        raise InputError(f"There is no rule {rule!r}. {suggest_alternatives(rule, RULES)}")
    field_rule = RULES[rule]
    default_cells = (
        16 if field_rule.single else min(64, validate_integer("side", side, 2, MAX_SIDE) ** 2)
    )
    cells = validate_integer("cells", default_cells if cells is None else cells, high=MAX_CELLS)
    validate_integer("seed", seed, low=0, high=MAX_SEED)
    steps = validate_integer("steps", field_rule.steps if steps is None else steps)
    if rate is not None and not 0 < rate < math.inf:
        raise InputError(f"rate is {rate}; it must be a finite number above 0.")

    pairs = _prepare_images(images, side, preparation, longest)
    original, first = next(pairs)
    patches = ImagePatches.of([first, *(prepared for _, prepared in pairs)], side)
    if not patches.pixels.any():
        raise InputError("The images are blank: each has constant luminance.")
    samples = np.asarray(_sample_patches(patches, jax.random.key(seed), 20_000))
    job = Job(side, cells, samples.T @ samples / len(samples))

    model = (
        field_rule.build(job)
        if rate is None
        else replace(field_rule.build(job), {field_rule.rate: rate})
    )
    run_count, effective_rate = (
        cells if field_rule.single else 1,
        get_field(model, field_rule.rate)[1],
    )
    seeds = make_seed_range(seed, run_count)
    with warnings.catch_warnings(action="ignore", category=DivergenceWarning):  # it raises below
        table = sweep(model, patches if model.takes_input else None, steps=steps, seeds=seeds)
    rates = "→".join(
        f"{value:.3g}" for value in getattr(effective_rate, "extremes", lambda: [effective_rate])()
    )
    if (diverged_at := int(table["diverged_at"].max())) >= 0:
        raise DivergenceError(
            f"The rule {rule} diverged at step {diverged_at} with rate {rates}. Try a lower rate."
        )
    weights = table["weights"].to_numpy()
    fields = np.reshape(
        field_rule.read(job, weights if field_rule.single else weights[0]), (-1, side, side)
    )
    image_count = len(patches.sizes)
    return GrownFields(
        fields,
        model,
        original,
        first,
        samples[:25].reshape(-1, side, side),
        f"{image_count} image{'s' * (image_count > 1)}: luminance, at most {longest} pixels long, "
        f"{'whitened, ' * (preparation == 'whiten')}mean 0, variance 1; {side}×{side} patches",
        f"{rule}: {field_rule.summary}; {len(fields)} fields, {steps} steps, "
        f"rate {rates}, seed {seed}",
    )


_sample_patches = jax.jit(ImagePatches.samples, static_argnums=2)


def _prepare_images(
    images: Any, side: int, preparation: str, longest: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield each image after downscaling, paired with its preprocessed version."""
    validate_integer("side", side, 2, MAX_SIDE)
    validate_integer("longest", longest, side)
    if preparation not in PREPARATIONS:
        hint = suggest_alternatives(preparation, PREPARATIONS)
        raise InputError(f"There is no preparation {preparation!r}. {hint}")
    shape = getattr(images, "shape", ())
    if len(shape) == 3 and shape[-1] in (3, 4):
        raise InputError(
            f"images has shape {shape}, which looks like a colour image. Give its luminance, "
            "or its file."
        )
    sources = [images] if isinstance(images, str | os.PathLike) or len(shape) == 2 else list(images)
    if not sources:
        raise InputError("There are no images.")
    for index, source in enumerate(sources):
        is_path = isinstance(source, str | os.PathLike)
        for name, image in read_images(source) if is_path else [(f"Image {index}", source)]:
            pixels = validate_image(image, side, name)
            if max(pixels.shape) > longest:
                resized = Image.fromarray(pixels.astype(np.float32))
                resized.thumbnail((longest, longest), Image.Resampling.LANCZOS, None)
                pixels = validate_image(
                    resized, side, f"{name}, downscaled to a length of {longest},"
                )
            yield pixels, PREPARATIONS[preparation](pixels).astype(np.float32)
