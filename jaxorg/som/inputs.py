"""From every kind of table that the estimators accept to rows of numeric features."""

import os
import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import check_array, validate_data

from jaxorg.errors import InputError
from jaxorg.io.mapped import find_shared_mapping, read_mapped_rows
from jaxorg.io.tables import DiskTable, open_table
from jaxorg.som.rows import ChunkedRows, SparseRows
from jaxorg.som.schema import Schema, infer_schema
from jaxorg.stimuli.finite import fill_masked, has_finite_floats

MAX_LOADED_SIZE = 2**22
"""A sparse or disk table of up to so many elements is read as one dense array."""
ARRAY_OPTIONS: dict[str, Any] = {"dtype": [np.float64, np.float32], "ensure_all_finite": False}


def read_rows(estimator: Any, X: Any, schema: Schema | None) -> tuple[Any, Schema]:
    """Return the features of `X` as an array or `ChunkedRows`, and its schema.

    Without a `schema` one is inferred, and scikit-learn's `n_features_in_` and `feature_names_in_`
    are set on `estimator`.
    """
    X = open_path(X, schema, estimator.categorical)
    if sparse.issparse(X):
        rows, schema = _read_sparse_matrix(estimator, X, schema)
    elif isinstance(X, DiskTable):
        rows, schema = _read_chunks(estimator, X.read_rows, len(X), schema)
    elif find_shared_mapping(X) is not None and X.size > MAX_LOADED_SIZE and not np.ma.isMA(X):
        if schema is None and estimator.categorical is not None:
            _, schema = _read_in_memory(estimator, X, None)  # categories come from all rows
        rows, schema = _read_chunks(estimator, lambda i: read_mapped_rows(X, i), len(X), schema)
    else:
        return _read_in_memory(estimator, X, schema)
    return rows[:] if rows.shape[0] * rows.shape[1] <= MAX_LOADED_SIZE else rows, schema


def open_path(X: Any, schema: Schema | None, categorical: Any = None) -> Any:
    """Return the table at the path `X`, with the columns of any `schema`; or else `X` itself."""
    if not isinstance(X, str | os.PathLike):
        return X
    if schema is None or schema.column_labels is None:
        return open_table(X, categorical=[] if categorical is None else list(categorical))
    names = [str(label) for label in schema.column_labels]
    return open_table(X, columns=names, categorical=[names[i] for i in schema.categories])


def reorder_columns(X: Any, labels: list[Any] | None) -> Any:
    """Return a DataFrame with the columns `labels` in that order, and anything else unchanged."""
    if labels is None or not isinstance(X, pd.DataFrame) or X.shape[1] != len(labels):
        return X
    given, expected = [str(label) for label in X.columns], [str(label) for label in labels]
    if given == expected:
        return X
    if set(given) == set(expected) and len(set(given)) == len(given):
        return X.iloc[:, [given.index(label) for label in expected]]
    is_unnamed = X.columns.equals(pd.RangeIndex(X.shape[1])) and not set(given) & set(expected)
    # scikit-learn compares the names if they are strings.
    if not is_unnamed and not any(isinstance(label, str) for label in labels):
        raise InputError(f"The columns are {list(X.columns)}, but the map was fitted on {labels}.")
    return X


def _read_in_memory(estimator: Any, X: Any, schema: Schema | None) -> tuple[np.ndarray, Schema]:
    if schema is not None and _needs_no_conversion(X, schema):
        return X, schema
    is_first, is_frame = schema is None, isinstance(X, pd.DataFrame)
    _reject_dates(X)
    X = fill_masked(X)
    has_categories = estimator.categorical is not None if schema is None else schema.categories
    if not (is_frame or has_categories):
        try:
            with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
                rows: Any = validate_data(estimator, X, reset=is_first, **ARRAY_OPTIONS)
        except ValueError:
            if (cells := np.asarray(X, object)).ndim == 2:
                _reject_text(pd.DataFrame(cells), Schema(cells.shape[1]))
            raise
        return rows, schema or Schema(rows.shape[1])
    if not is_frame:
        X = check_array(np.asarray(X, object), dtype=None, ensure_all_finite=False)  # pyright: ignore
    X = X if schema is None else reorder_columns(X, schema.column_labels)
    validate_data(estimator, X, reset=is_first, skip_check_array=True)
    schema = schema or infer_schema(pd.DataFrame(X), estimator.categorical, is_frame)
    return _encode_rows(X, schema), schema


def _needs_no_conversion(X: Any, schema: Schema) -> bool:
    """Return whether scikit-learn's checks would pass `X`. They take longer than one prediction."""
    is_array = type(X) is np.ndarray and X.dtype in ARRAY_OPTIONS["dtype"] and X.size > 0
    is_plain = schema.column_labels is None and not schema.categories
    return is_array and is_plain and X.shape[1:] == (schema.column_count,)


def _encode_rows(X: Any, schema: Schema) -> np.ndarray:
    X = reorder_columns(X, schema.column_labels)
    features = schema.encode(pd.DataFrame(X)) if schema.categories else X
    try:
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            return check_array(features, **ARRAY_OPTIONS)
    except (TypeError, ValueError):
        _reject_text(pd.DataFrame(X), schema)
        raise


def _read_chunks(
    estimator: Any, read: Any, row_count: int, schema: Schema | None
) -> tuple[ChunkedRows, Schema]:
    _, schema = _read_in_memory(estimator, read(slice(0, 1)), schema)

    def read_features(index: Any) -> np.ndarray:
        # Worker threads call this, so it avoids `catch_warnings`, which is not thread-safe.
        chunk = reorder_columns(read(index), schema.column_labels)
        chunk = np.asarray(schema.encode(pd.DataFrame(chunk)) if schema.categories else chunk)
        return chunk if chunk.dtype == np.float32 else chunk.astype(float, copy=False)

    return ChunkedRows(read_features, row_count), schema


def _read_sparse_matrix(estimator: Any, X: Any, schema: Schema | None) -> tuple[Any, Schema]:
    if estimator.categorical is not None if schema is None else schema.categories:
        raise InputError("A sparse matrix cannot have categorical columns. Encode them first.")
    options = ARRAY_OPTIONS | {"accept_sparse": "csr", "reset": schema is None}
    matrix: Any = validate_data(estimator, X, **options)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    rows = SparseRows(matrix)
    is_finite = not matrix.nnz or has_finite_floats(matrix.data)
    rows = rows if is_finite else ChunkedRows(rows.read, len(rows))
    return rows, schema or Schema(matrix.shape[1])


def _reject_dates(X: Any) -> None:
    """Dates would become nanoseconds, and a missing one −9.2·10¹⁸."""
    dtypes = X.dtypes.items() if isinstance(X, pd.DataFrame) else [(0, getattr(X, "dtype", None))]
    for name, dtype in dtypes:
        if getattr(dtype, "kind", None) in ("M", "m"):
            raise InputError(
                f"Column {name!r} holds dates or durations. Convert it to numbers, or drop it."
            )


def _reject_text(frame: pd.DataFrame, schema: Schema) -> None:
    """Raise `InputError` for the first cell of a numeric column that is not a number."""
    for index, dtype in enumerate(frame.dtypes):
        if dtype.kind != "O" or index in schema.categories:
            continue
        column: Any = frame.iloc[:, index].astype(object)
        is_invalid = column.notna() & pd.isna(pd.to_numeric(column, errors="coerce"))
        for row in np.flatnonzero(is_invalid)[:1]:
            raise InputError(
                f"The value {column.iloc[row]!r} in row {row}, {schema.describe_column(index)} is "
                "not a number. Convert the column, or fit with it listed in `categorical`."
            )
