"""Tables as delimited text in which a spreadsheet evaluates nothing."""

import re
from typing import Any

import numpy as np
import pandas as pd

_FORMULA = re.compile(r"\s*[=@]|\s*[-+](?![\d.,]+([eE][-+]?\d+)?$)|[\t\r]")


def write_csv(table: pd.DataFrame, target: Any, **options: Any) -> None:
    """Write the columns of `table`, with an apostrophe before text that begins like a formula."""
    escaped = table.copy(deep=False)
    for index, dtype in enumerate(table.dtypes):
        if dtype.kind == "O":
            codes, values = table.iloc[:, index].factorize()
            escaped.isetitem(index, np.array([*map(escape_formula, values), ""], object)[codes])
    escaped.columns = pd.Index(map(escape_formula, table.columns))
    escaped.to_csv(target, index=False, **options)


def escape_formula(value: Any) -> str:
    """Return `value` as text, with an apostrophe if a spreadsheet would evaluate it."""
    return f"'{value}" if _FORMULA.match(str(value)) else str(value)
