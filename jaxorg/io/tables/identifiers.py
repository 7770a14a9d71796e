"""Recognise numeric columns that are not measurements: row numbers, identifiers and dates."""

import re

import numpy as np
import pandas as pd

# These patterns match a name that `_split_words` has normalised.
_ENTITY = (
    "(account|case|client|customer|employee|invoice|order|participant|patient|phone|record|sample"
    "|serial|subject)"
)
_IDENTIFIER_NAME = re.compile(rf"(.* )?id|(.* )?{_ENTITY} ?(id|number|num|no|nr|code|#)")
_KEY_NAME = re.compile(rf"index|idx|key|no|nr|#|row|unnamed 0|{_ENTITY}")
"""A measurement can also have such a name, so the values must be unique too."""
_POSTCODE_NAME = re.compile(r"(.* )?(zip|(zip|post|postal) ?code|plz)")
_DATE_NAME = re.compile(r"(?!.* to date)(.* )?(date|datetime|timestamp)|date of .*")
_FIVE_DIGITS = 10_000


def classify_identifier(name: str, values: np.ndarray, is_unnamed_index: bool) -> str | None:
    """Return why the column is not a measurement, or None if it could be one."""
    words, values = _split_words(name), values[np.isfinite(values)]
    if len(values) < 3:
        return None
    # Spreadsheet serial dates and Unix timestamps have at least five digits.
    if _DATE_NAME.fullmatch(words) and values.min() >= _FIVE_DIGITS:
        return "it holds dates"
    if (values != np.floor(values)).any():
        return None
    if _is_compact_date(values):
        return "it holds dates"
    if _POSTCODE_NAME.fullmatch(words):
        return "it holds postcodes"
    strides = np.diff(values)
    if strides[0] > 0 and (strides == strides[0]).all():
        if values[0] in (0, 1) and strides[0] == 1:
            return "it numbers the rows"
        # Years have four digits, and the levels of a controlled variable are round numbers.
        if values[0] >= _FIVE_DIGITS and len(values) >= 5 and (values % 10).any():
            return "it holds serial numbers"
    is_key = is_unnamed_index or _KEY_NAME.fullmatch(words)
    if _IDENTIFIER_NAME.fullmatch(words) or (is_key and len(np.unique(values)) == len(values)):
        return "it holds identifiers"
    return None


def _split_words(name: str) -> str:
    """Return the words of `name` in lower case: customerID and Customer_Id give "customer id"."""
    return " ".join(re.findall(r"[^\W_]+|[#%]", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def _is_compact_date(values: np.ndarray) -> bool:
    """Return whether all values are dates as YYYYMMDD, with an optional hh, hhmm or hhmmss."""
    for time_digits in (0, 2, 4, 6):
        scale = 10**time_digits
        if values.min() >= 1900_00_00 * scale and values.max() < 2100_00_00 * scale:
            dates = np.unique(values // scale).astype(int).astype(str)
            return not pd.to_datetime(dates, format="%Y%m%d", errors="coerce").hasnans
    return False
