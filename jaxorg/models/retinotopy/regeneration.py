"""Regeneration of the projection after surgery."""

from typing import Any

import jax

from jaxorg.engine import Result, replace, run
from jaxorg.errors import InputError
from jaxorg.models.retinotopy.anatomy import Anatomy
from jaxorg.models.retinotopy.projection import RetinotectalModel
from jaxorg.validation import make_key


def regenerate(
    model: RetinotectalModel, anatomy: Anatomy, *, steps: int, key: Any, before: Any = None
) -> Result:
    """Grow a model's fibres on an operated anatomy. Like `run`, it is pure.

    Args:
        model: The retinotectal model.
        anatomy: The anatomy after surgery, which replaces `model.anatomy`.
        steps: The number of steps to run.
        key: A JAX random key or an integer seed.
        before: The state of the intact animal, for a surgery on an adult whose nerve is then cut.
            With None, the surgery precedes all fibre growth.

    Returns:
        The `Result` of the run. Its `model` has the operated anatomy.

    Raises:
        InputError: If the intact tectum of `anatomy` differs in shape from that of `model`.

    Examples:
        >>> import jaxorg as jo
        >>> model = jo.models.MarkerInduction(jo.models.Anatomy.intact(40, 80))
        >>> adult = jo.run(model, steps=1000, key=0).state
        >>> halved = model.anatomy.half_retina()
        >>> result = jo.models.regenerate(model, halved, steps=3000, key=1, before=adult)
        >>> jo.measures.map_coverage(result.model.net(result.state)) > 0.9
        True
    """
    if anatomy.tectum.shape != model.anatomy.tectum.shape:
        raise InputError(
            f"The model's tectum is {model.anatomy.tectum}, but anatomy.tectum is "
            f"{anatomy.tectum}; their shapes must be equal."
        )
    operated_model = replace(model, {"anatomy": anatomy})
    (start_key, run_key) = jax.random.split(make_key(key))
    state = None if before is None else operated_model.init_regrowth(before, start_key)
    return run(operated_model, steps=steps, key=run_key, state=state)
