"""Recognition by correspondence: the stored face that maps best on to a probe is the answer."""

import dataclasses
import functools
import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Literal, get_args

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from jaxorg.binding import jets
from jaxorg.engine import Model, replace, run
from jaxorg.errors import InputError
from jaxorg.models.binding import ControlUnits, DynamicLinks, ElasticGraph
from jaxorg.parts import Sheet

Matcher = Literal["elastic graph", "control units", "dynamic links", "rigid grid"]
SHEET = Sheet(jets.GRID)


@dataclasses.dataclass(frozen=True)
class Faces:
    """Labelled portraits with their Gabor jets. Indexing selects a subset.

    Attributes:
        people: Each portrait's label, of shape (faces,).
        portraits: Grey images of shape (faces, 112, 92).
        jets: Unit-length Gabor magnitudes on a lattice, of shape (faces, rows, columns, 40).
    """

    people: np.ndarray
    portraits: np.ndarray
    jets: np.ndarray

    @classmethod
    def of(cls, images: Iterable[Any], people: Iterable[Any]) -> "Faces":
        """Build from grey images of any size, scaled and cropped about the centre to 112 by 92."""
        portraits = [_crop_portrait(image) for image in images]
        names = np.array(list(people))
        if not portraits or len(names) != len(portraits):
            raise InputError(f"There are {len(portraits)} images and {len(names)} names.")
        return cls(
            names, np.stack(portraits), np.stack([jets.compute_gabor_jets(p) for p in portraits])
        )

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> "Faces":
        """Read an image or a directory. Labels are subdirectory names, or else file names."""
        from jaxorg.io.images import list_image_files, read_image

        files = list_image_files(path)
        # Shorter names first, so that 2 precedes 10.
        files.sort(key=lambda file: (file.parent, len(file.name), file.name))
        relative_parts = [file.relative_to(path).parts for file in files]
        people = [
            p[0] if len(p) > 1 else f.stem for p, f in zip(relative_parts, files, strict=True)
        ]
        return cls.of((_crop_portrait(read_image(file), Path(file)) for file in files), people)

    def __getitem__(self, selection: Any) -> "Faces":
        index = np.atleast_1d(np.arange(len(self))[selection])
        return Faces(self.people[index], self.portraits[index], self.jets[index])

    def __len__(self) -> int:
        return len(self.people)


@dataclasses.dataclass(frozen=True)
class Recognition:
    """The result of `recognise` for each probe.

    Attributes:
        people: The predicted label, of shape (probes,).
        scores: (probes, stored faces); the highest wins.
        mapping: (probes, 11, 9, 2): the (row, column) in the probe of each node of the winner.
    """

    people: np.ndarray
    scores: np.ndarray
    mapping: np.ndarray


def recognise(
    gallery: Faces, probes: Faces, matcher: Matcher = "elastic graph", **parameters: float
) -> Recognition:
    """Match every probe to every stored face.

    Args:
        gallery: The stored faces.
        probes: The faces to identify. Their labels are ignored.
        matcher: "elastic graph", "control units", "dynamic links" or "rigid grid".
        **parameters: Replacements for the parameters of the matcher's model.

    Returns:
        Each probe's predicted label, scores and node correspondence.

    Raises:
        InputError: If `matcher` or a parameter is invalid, either set is empty, or the matcher
            diverges.

    Examples:
        >>> import jaxorg as jo, skimage
        >>> photo = skimage.data.camera()
        >>> parts = [photo[90:202, 170:262], photo[:112, :92]]
        >>> gallery = jo.binding.Faces.of(parts, ["man", "sky"])
        >>> probe = jo.binding.Faces.of([photo[98:210, 166:258]], ["?"])
        >>> jo.binding.recognise(gallery, probe).people.tolist()
        ['man']
    """
    if matcher not in get_args(Matcher):
        raise InputError(f"There is no matcher {matcher!r}. Choose from {get_args(Matcher)}.")
    if not len(gallery) or not len(probes):
        raise InputError(
            f"gallery has {len(gallery)} faces and probes has {len(probes)}; each needs at least "
            "one face."
        )
    stored = jnp.asarray(jets.select_node_jets(jnp.asarray(gallery.jets)))
    # Inside the compiled match the values could no longer be checked.
    if parameters:
        replace(_build_model(matcher, stored, jnp.asarray(probes.jets[0])), parameters)

    def match_probe(probe: np.ndarray) -> Any:
        return jax.device_get(_match_probe(matcher, stored, probe, parameters))

    first = match_probe(probes.jets[0])
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        scores, shifts = map(
            np.stack, zip(first, *pool.map(match_probe, probes.jets[1:]), strict=True)
        )
    if not np.isfinite(scores).all():
        raise InputError(f"The {matcher} diverged with {parameters}.")
    mapping = (jets.NODES + jets.STRIDE * shifts).reshape(-1, *jets.GRID, 2)
    return Recognition(gallery.people[scores.argmax(1)], scores, mapping)


def _list_square_shifts(radius: int, stride: int = 1) -> np.ndarray:
    return stride * (np.indices((2 * radius + 1,) * 2).reshape(2, -1).T - radius)


CONTROL_SHIFTS, LINK_SHIFTS = _list_square_shifts(3), _list_square_shifts(2, jets.SPACING)


def _build_model(matcher: Matcher, stored: Array, probe: Array) -> Model:
    # The networks take fourth powers, because the cosines of magnitudes are all rather high.
    if matcher == "control units":
        return ControlUnits(jets.compute_cosines(stored, probe, CONTROL_SHIFTS) ** 4, SHEET)
    if matcher == "dynamic links":
        similarity = jnp.maximum(jets.compute_cosines(stored, probe, LINK_SHIFTS).T ** 4, 0.1)
        return DynamicLinks(similarity, SHEET, Sheet(np.add(jets.GRID, 4)), patch=(5, 5))
    similarity = jnp.moveaxis(
        jets.compute_cosines(stored, probe, _list_square_shifts(jets.MARGIN)), -1, 0
    )
    return ElasticGraph(similarity.reshape(*similarity.shape[:2], 2 * jets.MARGIN + 1, -1), SHEET)


@functools.partial(jax.jit, static_argnums=0)
def _match_probe(
    matcher: Matcher, stored: Array, probe: Array, parameters: dict
) -> tuple[Array, Array]:
    """Return each face's score, and the shift of each of the winner's nodes."""
    model: Any = replace(_build_model(matcher, stored, probe), parameters)
    if matcher == "control units":
        soft_state = run(model, steps=15, key=0).state
        state = run(replace(model, {"sharpness": 1.0}), steps=5, key=0, state=soft_state).state
        scores = model.score(state)
        return scores, jnp.asarray(CONTROL_SHIFTS)[state.activity[..., scores.argmax()].argmax(1)]
    if matcher == "dynamic links":
        state = run(model, steps=800, key=0).state
        links = state.weights[state.recognition.argmax()]
        return state.recognition, jnp.asarray(LINK_SHIFTS)[links.argmax(0)]
    if matcher == "rigid grid":
        state = model.init(jax.random.key(0), None)
    else:
        state = run(model, steps=8, key=0).state
    scores = model.score(state)
    return scores, state.shift[scores.argmax()]


def _crop_portrait(image: Any, name: Any = "An image") -> np.ndarray:
    from PIL import Image, ImageOps

    grey = np.asarray(image, np.float32)
    if grey.ndim != 2 or min(grey.shape) < 8 or not np.isfinite(grey).all():
        raise InputError(f"{name} must be grey, finite and at least 8 by 8; it is {grey.shape}.")
    if grey.min() == grey.max():
        raise InputError(f"{name} is blank.")
    return np.asarray(ImageOps.fit(Image.fromarray(grey), (jets.SIZE[1], jets.SIZE[0])))
