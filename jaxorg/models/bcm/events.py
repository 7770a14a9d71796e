"""BCM cells fitted to a table: which event each one detects, and how probable that is."""

from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from jaxorg.engine import averaged, run
from jaxorg.errors import InputError
from jaxorg.models.bcm.rule import BCM
from jaxorg.stimuli import Dataset
from jaxorg.validation import make_key

if TYPE_CHECKING:
    import xarray as xr


def find_events(
    rows: Any, cells: int = 16, steps: int = 3000, saturation: float | None = None, key: Any = 0
) -> "xr.Dataset":
    """Fit independent BCM cells to `rows`, each initialised along a randomly selected row.

    The theory holds when the rows fall into clusters with linearly independent centres. Where they
    do not, `probability` departs from `share`. Several cells may find one event, and a rare event
    may be found by none.

    Args:
        rows: The samples, shape (rows, features): an array or a data frame.
        cells: The number of cells.
        steps: The number of full-batch training steps.
        saturation: S in the response S tanh(u/S). None is a linear response.
        key: A JAX random key or an integer seed.

    Returns:
        A dataset with, for each `cell`: its `weights`; the rows in its event (`member`: a response
        above θ/2), their fraction `share` and their mean `event`; and the cell's own estimates,
        `probability` = 1/θ and `surprise` = ln θ. It also has each row's `response`.

    Raises:
        InputError: If `rows` is not a 2-D table, or is all zero.

    Examples:
        >>> import jaxorg as jo
        >>> events = jo.models.find_events(3 * [[2, 0]] + [[1, 1]], cells=4)
        >>> sorted({round(p, 2) for p in events["probability"].values.tolist()})
        [0.25, 0.75]
    """
    import xarray as xr

    x = np.asarray(Dataset(rows).rows, float)
    if x.ndim != 2 or not x.any():
        raise InputError(
            "find_events needs rows to be a 2-D table that is not all zero; rows has shape "
            f"{x.shape} and {np.count_nonzero(x)} non-zero values."
        )
    rms_norm = np.sqrt(np.mean(np.sum(x**2, 1)))
    data = Dataset(x / rms_norm)
    # Dividing by θ makes one rate suitable for common and rare events alike.
    rule = BCM(cells, 0.3, None, "law-cooper", saturation, largest_step=0.5)
    nonzero_rows = data.rows[data.rows.any(1)]
    initial_rows = nonzero_rows[
        np.asarray(jax.random.permutation(make_key(key), max(cells, len(nonzero_rows))))[:cells]
        % len(nonzero_rows)
    ]
    directions = initial_rows - 0.9 * data.rows.mean(0)
    weights = 2 * directions / np.linalg.norm(directions, axis=1, keepdims=True).clip(1e-9)
    state = run(
        averaged(rule),
        data,
        steps=steps,
        key=key,
        state={"weights": weights, "moment": np.zeros(cells)},
    ).state

    response, theta = np.asarray(rule.respond(state, data.rows)), np.asarray(state.moment)
    is_member = response > np.minimum(theta, saturation or np.inf) / 2
    features = list(map(str, rows.columns)) if hasattr(rows, "columns") else np.arange(x.shape[1])
    with np.errstate(divide="ignore", invalid="ignore"):
        # At a fixed point θ equals the response to the event, unless that is capped.
        peak = theta if saturation is None else (response * is_member).sum(0) / is_member.sum(0)
        variables = {
            "weights": (("cell", "feature"), np.asarray(state.weights) / rms_norm),
            "event": (("cell", "feature"), is_member.T @ x / is_member.sum(0)[:, None]),
            "probability": ("cell", 1 / peak),
            "surprise": ("cell", np.log(peak)),
            "share": ("cell", is_member.mean(0)),
            "member": (("row", "cell"), is_member),
            "response": (("row", "cell"), response),
        }
    return xr.Dataset(variables, {"feature": features})
