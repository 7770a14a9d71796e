"""Tracer injections into the retina, and where they were found in the colliculus."""

from pathlib import Path

import numpy as np

from jaxorg.errors import InputError


def read_injections(path: str | Path) -> np.ndarray:
    """Each injection's retinal position, and its lower and higher collicular one, as shares.

    A row of the CSV file, which has no header, holds percentages: the retinal position and then one
    or two termination zones, with NaN or nothing in unused columns. A single zone is given twice.
    """
    import pandas as pd

    try:
        rows = pd.read_csv(path, header=None, dtype=float).dropna(how="all").to_numpy()
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is not a table of numbers without a header: {error}") from error
    zones = np.isfinite(rows[:, 1:]).sum(1)
    if not np.isfinite(rows[:, 0]).all() or not len(rows) or not np.isin(zones, (1, 2)).all():
        raise InputError(f"Each row of {path} needs a retinal position and one or two zones.")
    if np.any((rows < 0) | (rows > 100)):
        raise InputError(f"{path} holds positions outside 0 to 100%.")
    return np.stack([rows[:, 0], np.nanmin(rows[:, 1:], 1), np.nanmax(rows[:, 1:], 1)], 1) / 100
