"""Updates of an estimator that take effect completely or not at all."""

import contextlib
import copy
from collections.abc import Iterator
from typing import TypeVar

T = TypeVar("T")


@contextlib.contextmanager
def update_atomically(estimator: T, reset: bool) -> Iterator[T]:
    """Yield a shallow copy, whose attributes replace those of `estimator` if the block succeeds.

    The block must rebind attributes and not mutate their values, which both objects share. With
    `reset`, the copy has no fitted attributes.
    """
    draft = copy.copy(estimator)
    if reset:
        for name in ("_state", "runs_"):
            vars(draft).pop(name, None)
    yield draft
    estimator.__dict__ = vars(draft)  # one assignment, which an interrupt cannot split
