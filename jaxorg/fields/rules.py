"""The rules that can grow fields from image patches. To add one, add an entry to `RULES`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from jaxorg import models
from jaxorg.engine import Exponential, Model, averaged
from jaxorg.parts import GridArbor

BATCH_SIZE = 100


@dataclass(frozen=True)
class Job:
    """The information from which a rule derives its settings. Pixels have unit variance.

    Attributes:
        side: The side of a patch, in pixels.
        cells: The number of fields.
        covariance: The patches' second moments, of shape (side², side²).
    """

    side: int
    cells: int
    covariance: np.ndarray

    @property
    def top_variance(self) -> float:
        """The largest eigenvalue of the patches' covariance, which limits most rates."""
        return float(np.linalg.eigvalsh(self.covariance)[-1])

    def build_decay_schedule(self, rate: float) -> Exponential:
        """Return a schedule that decays from `rate` / `top_variance` to a tenth of that."""
        return Exponential(rate / self.top_variance, rate / self.top_variance / 10)


def _get_weights(job: Job, weights: np.ndarray) -> np.ndarray:
    return weights


@dataclass(frozen=True)
class FieldRule:
    """An entry of `RULES`.

    Args:
        summary: A short description of the fields that it learns.
        build: Builds the model for a `Job`. If the model takes input, it receives the patches.
        steps: The default length of a run.
        single: Whether the model is one cell, so that each field is a run of its own.
        rate: The name of the parameter that a user's rate replaces.
        read: Extracts the fields from the `Job` and the final state's `weights`.
    """

    summary: str
    build: Callable[[Job], Model]
    steps: int = 2000
    single: bool = False
    rate: str = "rate"
    read: Callable[[Job, np.ndarray], Any] = _get_weights


def _build_linsker(job: Job) -> Model:
    arbor = GridArbor(job.side, 3.5 / job.side)
    return averaged(models.LinskerOnline(0.2, arbor=arbor, rate=0.3), BATCH_SIZE)


def _build_bcm(job: Job) -> Model:
    # Patches are nearly symmetric about zero, so only a rectified cell has a third moment.
    options: dict[str, Any] = {
        "rectified": True,
        "start_low": -1 / job.side,
        "start_high": 1 / job.side,
    }
    return averaged(
        models.BCM(job.cells, job.build_decay_schedule(0.1), 10, "law-cooper", **options),
        2 * BATCH_SIZE,
    )


def _build_foldiak(job: Job) -> Model:
    # A cell's drive grows with the patch, so the lateral and threshold rates scale with it.
    rates: dict[str, Any] = {"lateral_rate": 2.0 * job.side, "threshold_rate": 0.4 * job.side}
    model = models.Foldiak(job.cells, 1 / (job.cells + 4), 0.5, gain=1, warm_up=20, **rates)
    return averaged(model, BATCH_SIZE)


def _build_infomax(job: Job) -> Model:
    # With this much noise the outputs' variances span a factor of 5 at most, and converge quickly.
    noise = job.cells * job.top_variance / 4
    model = models.LocalInfomax(job.cells, noise, scale=1 / (5 * noise), rate=0.1, settling=15)
    return averaged(model, BATCH_SIZE)


def _select_strongest_sources(job: Job, unmixing: np.ndarray) -> np.ndarray:
    mixing = np.linalg.pinv(unmixing).T
    return mixing[np.argsort(-np.linalg.norm(mixing, axis=1))[: job.cells]]


RULES: dict[str, FieldRule] = {
    "oja": FieldRule(
        "the first principal component, from several starts",
        lambda job: averaged(models.Oja(job.build_decay_schedule(0.3)), BATCH_SIZE),
        single=True,
    ),
    "sanger": FieldRule(
        "the principal components in order",
        lambda job: averaged(models.Sanger(job.cells, job.build_decay_schedule(0.1)), BATCH_SIZE),
        steps=8000,
    ),
    "subspace": FieldRule(
        "a basis of the principal subspace",
        lambda job: averaged(models.Subspace(job.cells, job.build_decay_schedule(0.1)), BATCH_SIZE),
        steps=8000,
    ),
    "quartic": FieldRule(
        "minima of the quartic energy",
        lambda job: models.QuarticHebb(job.covariance, dt=0.3 / job.top_variance),
        single=True,
        rate="dt",
    ),
    "fixed-sum": FieldRule(
        "saturated fields of greatest variance",
        lambda job: averaged(
            models.ConstrainedHebb("sum", rate=job.build_decay_schedule(0.1)), BATCH_SIZE
        ),
        steps=1000,
        single=True,
        read=lambda job, weights: weights - 0.5,
    ),
    "linsker": FieldRule("Linsker's bounded cells", _build_linsker, single=True),
    "bcm": FieldRule("features that are rare and strong", _build_bcm, steps=6000),
    "kurtosis": FieldRule(
        "the features of greatest kurtosis",
        lambda job: models.KurtosisAscent(job.cells, rate=Exponential(0.02, 0.002)),
    ),
    "foldiak": FieldRule("features that seldom fire together", _build_foldiak),
    "sparse": FieldRule(
        "the atoms of a sparse code",
        lambda job: averaged(
            models.SparseCoding(job.cells, 1.0, job.build_decay_schedule(4), 30), BATCH_SIZE
        ),
        steps=3000,
    ),
    "infomax": FieldRule("noisy linear cells that keep most information", _build_infomax),
    "ica": FieldRule(
        "the strongest of Bell & Sejnowski's independent sources",
        lambda job: averaged(models.BellSejnowski(Exponential(0.02, 0.005)), 2 * BATCH_SIZE),
        steps=6000,
        read=_select_strongest_sources,
    ),
}
