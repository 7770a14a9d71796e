"""Missing values filled from each row's unit."""

from typing import Any

import numpy as np
import pandas as pd

from jaxorg.som.inputs import reorder_columns
from jaxorg.som.state import FittedState


def impute_rows(state: FittedState, X: Any, rows: np.ndarray, units: np.ndarray) -> Any:
    """Return `X`, whose features are `rows`, with its missing values taken from `units`."""
    schema, weights = state.schema, state.weights.reshape(state.sheet.units, -1)[units]
    filled = np.where(np.isnan(rows) & (units >= 0)[:, None], weights, rows)
    is_frame = isinstance(X, pd.DataFrame)
    if not (is_frame or schema.categories):
        return filled
    source = (
        reorder_columns(X, schema.column_labels)
        if is_frame
        else pd.DataFrame(np.asarray(X, object))
    )
    columns = {}
    for index in range(schema.column_count):
        columns[index] = schema.decode_column(index, filled)
        if index in schema.categories:
            original = source.iloc[:, index]
            is_replaced = original.isna().to_numpy() & (units >= 0)
            values = np.where(is_replaced, columns[index], original.to_numpy(object))
            columns[index] = (
                pd.Series(values, dtype=object).astype(_extend_dtype(original.dtype, values)).array
            )
    table = pd.DataFrame(columns).set_axis(source.index).set_axis(source.columns, axis=1)
    if not is_frame:
        return table.to_numpy()
    return table if source is X else table[X.columns]


def _extend_dtype(dtype: Any, values: np.ndarray) -> Any:
    """Return `dtype` if it can hold `values`, and otherwise the nearest one that can."""
    if isinstance(dtype, pd.CategoricalDtype):
        categories = dtype.categories.append(pd.Index(values).dropna()).unique()
        return pd.CategoricalDtype(categories, bool(dtype.ordered))
    return object if dtype.kind == "f" and any(isinstance(v, str) for v in values) else dtype
