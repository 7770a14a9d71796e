"""`units.csv`: the rows of a table with their units, written block by block."""

import dataclasses
from typing import Any, TextIO

import numpy as np
import pandas as pd

from jaxorg.io.tables import ParsedTable
from jaxorg.som import SOM
from jaxorg.som.csv_output import write_csv
from jaxorg.som.summaries import join_columns


@dataclasses.dataclass
class UnitsWriter:
    """Writes consecutive blocks of a table to `file`, and counts their rows.

    Attributes:
        som: The map.
        file: The open output, which translates newlines.
        row_count: The rows written.
        assigned_count: Those that have a unit.
        outlier_count: Those that are far outside the training distances.
        distance_sum: The sum of their distances.
    """

    som: SOM
    file: TextIO
    row_count: int = 0
    assigned_count: int = 0
    outlier_count: int = 0
    distance_sum: float = 0.0

    def write_block(self, block: ParsedTable) -> None:
        """Append one row for each of `block`, with its kept columns first."""
        units: Any = self._assign_block(block).set_axis(block.numbers.index)
        table = join_columns(units, block.kept)
        table = table[[*table.columns[units.shape[1] :], *units.columns]]
        write_csv(pd.DataFrame(table), self.file, header=not self.row_count, lineterminator="\n")
        self.row_count += len(units)
        self.assigned_count += int((units["unit"] >= 0).sum())
        self.outlier_count += int(np.sum(units.get("outlier", 0)))
        self.distance_sum += float(np.nansum(units["distance"]))

    def _assign_block(self, block: ParsedTable) -> pd.DataFrame:
        som = self.som
        rows = block.numbers if hasattr(som, "feature_names_in_") else block.numbers.to_numpy()
        units: Any = som.place(rows)
        if som.hits_.any():
            units["cluster"] = np.append(som.clusters(), -1)[units["unit"]]
        if som.unit_labels_ is not None:
            units["unit_label"] = som._look_up_values(
                som.unit_labels_, units["unit"].to_numpy(), None
            )
        if block.labels is not None:
            units["label"] = block.labels.to_numpy()
        if som.outlier_distance_ is not None:
            units["outlier"] = units["distance"] > som.outlier_distance_
        return units
