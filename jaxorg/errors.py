"""The errors that jaxorg raises on purpose. Commands print them without a traceback."""

import difflib
from collections.abc import Iterable


class JaxorgError(Exception):
    """Base of every error whose message is meant for the user."""


class InputError(JaxorgError, ValueError):
    """A parameter, array or file that cannot be used."""


class DivergenceError(JaxorgError, FloatingPointError):
    """A run whose state became infinite or NaN."""


class ConvergenceError(JaxorgError, ArithmeticError):
    """A search that did not find what it sought."""


class HardChoiceError(JaxorgError, TypeError):
    """A gradient was asked for through a discrete choice, where it would be wrong."""


class DivergenceWarning(RuntimeWarning):
    """Some runs of a sweep diverged, so their values in the table are missing."""


def suggest_alternatives(name: str, known: Iterable[str]) -> str:
    """A sentence that helps with a misspelt name."""
    known = list(known)
    close = difflib.get_close_matches(name, known, n=1)
    guess = f"Did you mean {close[0]!r}? " if close else ""
    return f"{guess}Choose from: {', '.join(known)}."
