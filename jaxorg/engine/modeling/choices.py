"""Discrete choices, through which autodiff gives a biased or silently zero gradient."""

from contextlib import AbstractContextManager
from functools import partial
from typing import Any, TypeVar

import jax

from jaxorg.backend import make_context
from jaxorg.errors import HardChoiceError

T = TypeVar("T")

_held = make_context(False)


def choices_held() -> AbstractContextManager:
    """Within this block, gradients treat every hard choice as fixed instead of raising.

    That is right for the Jacobian of one step. Over a run it leaves out the effect of choices
    that change, which can be most of the derivative.

    Returns:
        A context manager.
    """
    return _held(True)


def hard(evidence: T, choice: str, smooth: str | None = None) -> T:
    """Pass on the numbers from which a discrete choice is about to be made.

    Args:
        evidence: The scores, probabilities or thresholds that decide it.
        choice: What is chosen, for the error message.
        smooth: The setting that makes the choice smooth, if there is one.

    Returns:
        `evidence`, unchanged.

    Raises:
        HardChoiceError: When a gradient is taken through it, outside `choices_held`.
    """
    if _held.value:
        return jax.lax.stop_gradient(evidence)
    setting = f"Use {smooth} for a smooth model, or take" if smooth else "Take"
    return _refuse_gradient(
        f"A gradient through {choice} would be wrong, because that is a hard choice. "
        f"{setting} finite differences: sweep the parameter with the same seeds. "
        "To hold the choices fixed on purpose, differentiate inside `with jo.choices_held():`.",
        evidence,
    )


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def _refuse_gradient(message: str, evidence: Any) -> Any:
    return evidence


@_refuse_gradient.defjvp
def _raise_error(message: str, primals: Any, tangents: Any) -> Any:
    raise HardChoiceError(message)
