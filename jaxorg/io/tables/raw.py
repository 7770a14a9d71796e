"""The intermediate result that every file format is read into."""

import dataclasses

import numpy as np
import pandas as pd


@dataclasses.dataclass(frozen=True)
class RawTable:
    """A block of data rows under their column names, indexed by their position in the table.

    Attributes:
        frame: Each cell is NaN if it is empty, a number that is final, or text still to be parsed.
        decimal: The decimal mark of the text cells.
        notes: The decisions made so far, for the user.
        has_unnamed_index: Whether the header omits the first column's name, as R and pandas do.
        label: The label column, if the format defines one.
        weights: One sample weight per row, if the format defines them.
        is_last: Whether no further block follows.
    """

    frame: pd.DataFrame
    decimal: str
    notes: list[str]
    has_unnamed_index: bool = False
    label: str | None = None
    weights: np.ndarray | None = None
    is_last: bool = True
