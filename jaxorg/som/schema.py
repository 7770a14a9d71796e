"""The columns of a user's table, and their encoding as numeric features."""

import dataclasses
import functools
import numbers
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from jaxorg.errors import InputError, suggest_alternatives
from jaxorg.io.tables import cells
from jaxorg.som.warning_types import UnknownCategoryWarning, warn_caller

MAX_CATEGORIES, MAX_INFERRED_CATEGORIES = 1000, 100
BOOLEAN_VALUES = {
    **dict.fromkeys(["no", "n", "false", "f", "0"], 0.0),
    **dict.fromkeys(["yes", "y", "true", "t", "1"], 1.0),
}


@dataclasses.dataclass(frozen=True)
class Schema:
    """The columns of the training table.

    A numeric or yes/no column is one feature. Any other categorical column is one indicator
    feature for each category.

    Attributes:
        column_count: The number of columns.
        column_labels: Their labels, if the table was a DataFrame.
        categories: The categories by column index. A yes/no column has its two, the no first.
    """

    column_count: int
    column_labels: list[Any] | None = None
    categories: dict[int, list[Any]] = dataclasses.field(default_factory=dict)

    @functools.cached_property
    def indicator_groups(self) -> dict[int, slice]:
        """The features of each column that is encoded by indicators, by column index."""
        groups, shift = {}, 0
        for index, categories in sorted(self.categories.items()):
            if not _is_boolean_pair(categories):
                groups[index] = slice(index + shift, index + shift + len(categories))
                shift += len(categories) - 1
        return groups

    @functools.cached_property
    def feature_columns(self) -> np.ndarray:
        """The column index of each feature."""
        widths = np.ones(self.column_count, int)
        for index in self.indicator_groups:
            widths[index] = len(self.categories[index])
        return np.repeat(np.arange(self.column_count), widths)

    @property
    def feature_names(self) -> list[str]:
        """Each feature's name: that of its column, with `=category` for an indicator."""
        labels = self.column_labels or [f"feature {i}" for i in range(self.column_count)]
        names = [str(labels[index]) for index in self.feature_columns]
        for index, group in self.indicator_groups.items():
            names[group] = [f"{labels[index]}={category}" for category in self.categories[index]]
        return names

    def describe_column(self, index: int) -> str:
        """Return a column as error messages name it."""
        label = index if self.column_labels is None else self.column_labels[index]
        return f"column {str(label)!r}" if isinstance(label, str) else f"column {label}"

    def describe_feature(self, index: int) -> str:
        """Return the column of a feature as error messages name it."""
        return self.describe_column(int(self.feature_columns[index]))

    def find_column(self, setting: str, label: Any) -> int:
        """Return the index of the column that `setting` names by its label or its index."""
        labels = self.column_labels or []
        if label in labels:
            return labels.index(label)
        if isinstance(label, numbers.Integral) and 0 <= int(label) < self.column_count:
            return int(label)
        advice = suggest_alternatives(str(label), map(str, labels)) if labels else ""
        raise InputError(f"`{setting}` names {label!r}, which is not a column. {advice}".strip())

    def expand_feature_weights(self, feature_weights: Any) -> np.ndarray:
        """Return the setting `feature_weights` as one factor for each feature."""
        weights = np.ones(self.column_count)
        try:
            if isinstance(feature_weights, Mapping | pd.Series):
                for label, weight in feature_weights.items():
                    weights[self.find_column("feature_weights", label)] = weight
            elif feature_weights is not None:
                weights = np.asarray(feature_weights, float)
        except InputError:
            raise
        except (TypeError, ValueError) as error:
            raise InputError(f"`feature_weights` must hold numbers: {error}.") from error
        if weights.shape != (self.column_count,):
            raise InputError(
                f"`feature_weights` has shape {weights.shape}, but there are {self.column_count} "
                "columns."
            )
        for index in np.flatnonzero(~(np.isfinite(weights) & (weights >= 0))):
            raise InputError(
                f"The weight of {self.describe_column(int(index))} is {weights[index]}; it must be "
                "finite and not negative."
            )
        if not weights.any():
            raise InputError("Every feature weight is zero.")
        return weights[self.feature_columns]

    def encode(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return `frame` with each categorical column replaced by its features."""
        if not self.categories:
            return frame
        columns = []
        for index in range(self.column_count):
            column = frame.iloc[:, index]
            is_categorical = index in self.categories
            columns += list(self._encode_column(index, column).T) if is_categorical else [column]
        return pd.DataFrame({i: getattr(c, "array", c) for i, c in enumerate(columns)})

    def decode_column(self, index: int, features: np.ndarray) -> np.ndarray:
        """Return a column's values for rows of `features`; the likeliest for a categorical one."""
        if index in self.indicator_groups:
            codes = features[:, self.indicator_groups[index]].argmax(1)
            return np.array(self.categories[index], object)[codes]
        values = features[:, np.searchsorted(self.feature_columns, index)]
        if index not in self.categories:
            return values
        return np.array(self.categories[index], object)[(values > 0.5).astype(int)]

    def _encode_column(self, index: int, column: pd.Series) -> np.ndarray:
        """Return shape (rows, features), with NaN for a missing or unknown category."""
        codes, values = column.factorize()
        keys, categories = list(map(_format_key, values)), self.categories[index]
        if index in self.indicator_groups:
            known = {_format_key(category): i for i, category in enumerate(categories)}
            known_codes = np.array([known.get(key, np.nan) for key in keys], float)
        else:
            known_codes = np.array([BOOLEAN_VALUES.get(key.lower(), np.nan) for key in keys], float)
        unknown = [key for key, code in zip(keys, known_codes, strict=True) if np.isnan(code)]
        if unknown:
            message = (
                f"The map was not fitted on {', '.join(map(repr, sorted(unknown)[:5]))} in "
                f"{self.describe_column(index)}; such values are masked as missing."
            )
            warn_caller(message, UnknownCategoryWarning)
        row_codes = np.append(known_codes, np.nan).astype(np.float32)[codes, None]
        if index not in self.indicator_groups:
            return row_codes
        return np.where(np.isnan(row_codes), row_codes, row_codes == np.arange(len(categories)))


def infer_schema(frame: pd.DataFrame, categorical: Any, has_labels: bool) -> Schema:
    """Return the schema of `frame`. Text, booleans and the columns in `categorical` are encoded."""
    schema = Schema(frame.shape[1], list(frame.columns) if has_labels else None)
    if isinstance(categorical, str) or not isinstance(categorical, Iterable | None):
        raise InputError(f"`categorical` is {categorical!r}; it must be a list of columns.")
    labels = [] if categorical is None else list(categorical)
    if any(isinstance(label, bool | np.bool_) for label in labels):
        raise InputError("`categorical` must list column labels or indices, not a boolean mask.")
    declared = {schema.find_column("categorical", label) for label in labels}
    categories = {}
    for index, dtype in enumerate(frame.dtypes):
        if has_labels and dtype.kind == "b":
            categories[index] = [False, True]
        elif index in declared or (has_labels and dtype.kind == "O"):
            name = schema.describe_column(index)
            if values := _infer_categories(frame.iloc[:, index], name, index in declared):
                categories[index] = values
    return dataclasses.replace(schema, categories=categories)


def _infer_categories(column: pd.Series, name: str, is_declared: bool) -> list[Any]:
    """Return the sorted categories of `column`, or an empty list if it is numeric."""
    has_category_dtype = isinstance(column.dtype, pd.CategoricalDtype)
    distinct = column.cat.categories if has_category_dtype else column.dropna().unique()
    values = [value.item() if isinstance(value, np.generic) else value for value in distinct]
    if not is_declared:
        texts = [value for value in values if isinstance(value, str)]
        if not texts or (not has_category_dtype and all(map(_is_float, values))):
            return []
        if not has_category_dtype:
            _validate_text_column(values, len(column), name)
    by_key = {_format_key(value): value for value in reversed(values)}
    if len(by_key) > MAX_CATEGORIES:
        raise InputError(
            f"There are {len(by_key):,} categories in {name}; the limit is {MAX_CATEGORIES:,}."
        )
    by_truth = {BOOLEAN_VALUES.get(key.lower()): value for key, value in by_key.items()}
    if None not in by_truth and by_key and not set(map(str.lower, by_key)) <= {"f", "t", "n", "y"}:
        return [by_truth.get(0, "no"), by_truth.get(1, "yes")]
    if by_truth.keys() == {0, 1}:
        return [by_truth[0], by_truth[1]]
    return [by_key[key] for key in sorted(by_key, key=lambda key: (len(key) * key.isdigit(), key))]


def _validate_text_column(values: list[Any], row_count: int, name: str) -> None:
    """Raise `InputError` if the distinct `values` look like malformed numbers or identifiers."""
    advice = "Convert it to numbers, drop it, or list it in `categorical`."
    if len(values) > min(MAX_INFERRED_CATEGORIES, max(10, row_count // 2)):
        example = next(value for value in values if not _is_float(value))
        raise InputError(
            f"There are {len(values):,} different values in {name}, such as the text {example!r}. "
            + advice
        )
    if any(not isinstance(v, str) or cells.is_number(v) or cells.is_quantity(v) for v in values):
        example = next(value for value in values if not _is_float(value))
        raise InputError(f"The text {example!r} in {name} is not a plain number. {advice}")


def _is_float(value: Any) -> bool:
    try:
        float(value)
    except (TypeError, ValueError):
        return False
    return True


def _format_key(value: Any) -> str:
    """Return the text by which categories are matched, so that 1, 1.0 and "1" are one category."""
    is_whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return str(int(value)) if is_whole else unicodedata.normalize("NFC", str(value).strip())


def _is_boolean_pair(categories: list[Any]) -> bool:
    return [BOOLEAN_VALUES.get(_format_key(category).lower()) for category in categories] == [0, 1]
