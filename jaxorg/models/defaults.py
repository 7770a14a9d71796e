"""A model of each class at the size of its experiments, with a stimulus that suits it."""

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from jaxorg import models, stimuli
from jaxorg.engine import Model, Stimulus, averaged
from jaxorg.parts import Sheet, Wiring

Default = tuple[Model, Stimulus | None]


def build_default(cls: type[Model]) -> Default:
    """Build the model and stimulus from which `jaxorg sweep` starts.

    Every parameter that has a default keeps it. Random data are the same in every call.

    Args:
        cls: A class from `jaxorg.models`.

    Returns:
        The model, and its stimulus or None.

    Examples:
        >>> import jaxorg as jo
        >>> model, stimulus = jo.models.build_default(jo.models.Kohonen)
        >>> model.sheet.shape, stimulus.shape
        ((20, 20), (2,))
    """
    builder = BUILDERS.get(cls.__name__)
    return cls.usual() if builder is None else builder(cls)


def _draw_uniform(*shape: int) -> np.ndarray:
    return np.random.default_rng(shape).random(shape)


def _draw_signs(*shape: int) -> np.ndarray:
    return np.sign(_draw_uniform(*shape) - 0.5)


def _make_covariance(side: int = 8) -> np.ndarray:
    """Return that of a square patch of smooth noise, with a total variance of `side`."""
    positions = Sheet((side, side)).positions
    return np.exp(-np.linalg.norm(positions[:, None] - positions, axis=-1) / 2) / side


def _make_patches(mean: float = 0.0) -> Stimulus:
    variances, axes = np.linalg.eigh(_make_covariance())
    return stimuli.Gaussian(variances, mean, axes)


def _make_groups(size: int) -> np.ndarray:
    """Return whether two of 3·`size` cells belong to the same of three groups."""
    return np.kron(np.eye(3), np.ones((size, size)))


def _make_dot_matches() -> np.ndarray:
    left, right, _ = stimuli.make_random_dot_pair(64)
    return models.dot_matches(left, right, range(-3, 4))


def _make_similarities(shift_count: int) -> np.ndarray:
    """Return those of 100 nodes at each shift with 4 patterns. The first matches unshifted."""
    similarities = _draw_uniform(100, shift_count, 4) * 0.7
    similarities[:, shift_count // 2, 0] += 0.3
    return similarities


def _bind(*make_arguments: Callable[[], Any], stimulus: Any = None, batch: Any = False) -> Any:
    """Return a builder that calls these functions for the required fields and the stimulus."""

    def build(cls: Any) -> Default:
        names = [f.name for f in dataclasses.fields(cls) if f.default is dataclasses.MISSING]
        model = cls(**{name: make() for name, make in zip(names, make_arguments, strict=True)})
        return model if batch is False else averaged(model, batch), stimulus and stimulus()

    return build


def _build_dynamic_links(cls: Any) -> Default:
    similarity = 0.5 * _draw_uniform(4, 100, 100)
    similarity[0] += 0.5 * np.eye(100)
    return cls(similarity, Sheet((10, 10)), Sheet((10, 10))), None


def _build_linsker_columns(cls: Any) -> Default:
    cell = models.Linsker()
    return cls(cell, (abs(cell.arbor.positions[..., 0]) < 0.7) - 0.5), None


def _build_olfaction(cls: Any) -> Default:
    groups = _make_groups(7)
    return cls(2.5 * (groups - np.eye(21)) / 6 - 0.3 * (1 - groups), np.full(21, 0.2)), None


def _make_box_matrix() -> np.ndarray:
    patterns = _draw_signs(10, 100)
    return np.linalg.pinv(patterns) @ patterns


def _make_sine_table() -> Stimulus:
    points = _draw_uniform(2000, 2)
    return stimuli.Dataset(np.c_[points, np.sin(2 * np.pi * points).prod(1)])


_square, _bars = partial(stimuli.Uniform, 2), stimuli.CrossedBars
_sheet, _torus = partial(Sheet, (20, 20)), partial(Sheet, (64, 64), wrap=True)
_feature_map = _bind(_sheet, stimulus=_square)
_batch_map = _bind(_sheet, stimulus=lambda: stimuli.Dataset(_draw_uniform(2000, 2)))
_cell, _layer = _bind(stimulus=_make_patches), _bind(stimulus=_make_patches, batch=100)
_chain = _bind(lambda: models.Anatomy.intact(40, 40))
_mixture = _bind(stimulus=lambda: stimuli.SparseMixture(_draw_uniform(8, 8) - 0.5, 0.3), batch=100)
_words = _bind(stimulus=lambda: stimuli.Patterns(_draw_uniform(40, 8) < 0.3))
_spectrum = _bind(lambda: stimuli.compute_ring_spectrum(64, 6))
_covariance = _bind(_make_covariance)

BUILDERS: dict[str, Callable[[Any], Default]] = {
    "ART1": _bind(stimulus=_bars),
    "ArrowModel": _chain,
    "BatchKohonen": _batch_map,
    "BCM": _bind(stimulus=lambda: stimuli.Patterns(stimuli.make_ring_of_bars(8))),
    "BellSejnowski": _mixture,
    "BidirectionalMemory": _bind(partial(_draw_signs, 10, 200), partial(_draw_signs, 10, 150)),
    "BrainStateInABox": _bind(_make_box_matrix),
    "BranchArrow": _chain,
    "BurstingOscillators": _bind(
        lambda: 0.2 / 9 * (_make_groups(10) - np.eye(30)),
        stimulus=lambda: stimuli.Onsets(np.repeat([0, 3, 6], 10)),
    ),
    "CocktailParty": _bind(stimulus=lambda: stimuli.Onsets(np.repeat([0, 3], 10))),
    "CompetitiveLayers": _bind(lambda: (2 * _make_groups(10) - 1) / 30),
    "Conscience": _feature_map,
    "ConstrainedHebb": _cell,
    "ControlUnits": _bind(partial(_make_similarities, 25), partial(Sheet, (10, 10))),
    "CooperativeFlow": _bind(
        lambda: 20 * _draw_uniform(60, 2), lambda: 20 * _draw_uniform(60, 2) + [1.5, 0.5]
    ),
    "DevStereopsis": _bind(_make_dot_matches),
    "DynamicLinks": _build_dynamic_links,
    "ElasticGraph": _bind(
        lambda: _make_similarities(121).transpose(2, 0, 1).reshape(4, 100, 11, 11),
        partial(Sheet, (10, 10)),
    ),
    "ElasticNet": _bind(
        partial(Sheet, 75, wrap=True), stimulus=lambda: stimuli.Dataset(_draw_uniform(30, 2))
    ),
    "Foldiak": _bind(stimulus=_bars),
    "FraserAdhesion": _chain,
    "GMaximisation": _words,
    "Haussler": _bind(partial(Sheet, (48, 48), wrap=True)),
    "HausslerProjection": _chain,
    "Heskes": _feature_map,
    "Hopfield": _bind(lambda: _draw_uniform(25, 500) < 0.5),
    "InfomaxCells": _covariance,
    "InfomaxColumns": _covariance,
    "InfomaxFilter": _spectrum,
    "InfomaxLocalFilter": _spectrum,
    "InfomaxMap": _bind(partial(Sheet, (10, 10)), stimulus=_square),
    "Informon": _bind(stimulus=partial(_make_patches, 0.2)),
    "Ising": _bind(_torus),
    "Kohonen": _feature_map,
    "KurtosisAscent": _bind(stimulus=lambda: _mixture(models.BellSejnowski)[1]),
    "LinskerColumns": _build_linsker_columns,
    "LocalInfomax": _layer,
    "MalsburgOrientation": _bind(
        stimulus=lambda: stimuli.Dataset(stimuli.make_hexagonal_bars(np.arange(9) * np.pi / 9))
    ),
    "MarkerInduction": _bind(lambda: models.Anatomy.intact((12, 12), (16, 16))),
    "MarkerStripes": _bind(lambda: models.Anatomy.intact((12, 12), (24, 24))),
    "MarrPoggio": _bind(_make_dot_matches),
    "MaximumEntropyCode": _bind(partial(np.arange, 8)),
    "Maxselector": _bind(partial(_draw_uniform, 10)),
    "NetworkOfNetworks": _bind(
        lambda: Wiring.loops(12, [range(12)]),
        stimulus=lambda: stimuli.Dataset(_draw_signs(4, 12, 32)),
    ),
    "NetworkRule": lambda cls: (cls.of(0), _make_patches()),
    "NeuralGas": _bind(partial(Sheet, 200), stimulus=_square),
    "NormalisedKohonen": _bind(_sheet, stimulus=lambda: stimuli.Gaussian(np.ones(3), [0, 0, 2])),
    "Oja": _cell,
    "OlfactorySegmentation": _build_olfaction,
    "PolynomialRule": lambda cls: (cls.of({"x y": 1, "y^2 w": -1}), _make_patches()),
    "QuarticHebb": _covariance,
    "ReversibleCode": _words,
    "RumelhartZipser": _bind(partial(Sheet, 16), stimulus=_bars),
    "Sanger": _layer,
    "Schnakenberg": _bind(_torus),
    "SoftTopographicQuantiser": _batch_map,
    "SparseCoding": _bind(lambda: 24, stimulus=_bars, batch=100),
    "SperryAddresses": _chain,
    "Subspace": _layer,
    "Turing": _bind(partial(Sheet, 20, wrap=True)),
    "VectorOutputMap": _bind(lambda: models.Kohonen(Sheet((10, 10))), stimulus=_make_sine_table),
    "VisualSegmentation": _bind(
        lambda: np.tile((np.arange(64) % 8 < 4)[:, None], 3),
        stimulus=lambda: stimuli.Onsets(np.arange(192) % 4),
    ),
    "WhitelawCowan": _chain,
    "WillshawMalsburg": _bind(lambda: models.Anatomy.intact((6, 6), (6, 6))),
}
"""By class name. Any other class gives its own through `usual`."""
