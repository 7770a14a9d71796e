"""Detect numbers that look like codes for a missing value, such as -999 or an isolated 0."""

import re
from collections.abc import Collection, Iterator, Mapping

import numpy as np

from jaxorg.errors import InputError


def check_missing_codes(
    columns: Mapping[str, np.ndarray], real_values: Collection[float]
) -> list[str]:
    """Raise an InputError for a probable code, and return a note per column of isolated zeros.

    Isolated zeros are often measurements, as in rainfall or spending, so they raise no error.
    """
    notes, columns_by_code = [], {}
    for name, values in columns.items():
        for extreme, others in _find_isolated_extremes(values):
            count = int(np.sum(values == extreme))
            if extreme in real_values:
                continue
            if extreme == 0:
                option = repr(f"{name}=0") if re.search(r"\W", name) else f"{name}=0"
                notes.append(
                    f"Column {name} has {count} isolated zeros; its other values range from "
                    f"{others.min():.12g} to {others.max():.12g}. They are used as measurements. "
                    f"If they mean a missing value, pass `missing=[{option!r}]`."
                )
            elif _is_probable_code(extreme, others, count):
                columns_by_code.setdefault(extreme, []).append(name)
    for code, names in columns_by_code.items():
        raise InputError(
            f"{code:.12g} lies far from every other value in {', '.join(names)}, and looks like a "
            f"code for missing data. Pass `missing=['{code:.12g}']` to mask it, or "
            f"`real=[{code:.12g}]` if it is a measurement."
        )
    return notes


def _find_isolated_extremes(values: np.ndarray) -> Iterator[tuple[float, np.ndarray]]:
    """Yield the minimum and maximum, if isolated, with the other distinct values, nearest first."""
    distinct = np.unique(values[~np.isnan(values)])
    for ordered in (distinct, distinct[::-1]) if len(distinct) > 3 else ():
        extreme, others = ordered[0], ordered[1:]
        gap = abs(others[0] - extreme)
        if gap > np.ptp(others) / 10 and gap > 5 * np.median(abs(np.diff(others))):
            yield extreme, others


def _is_probable_code(extreme: float, others: np.ndarray, count: int) -> bool:
    if extreme < 0 <= others.min() and extreme % 100 == 0 and count > 1:
        return True
    is_all_nines = bool(re.fullmatch(r"-9+(\.9+)?|9{3,}(\.9+)?", f"{extreme:.12g}"))
    return is_all_nines and abs(others[0] - extreme) > np.ptp(others) / (4 if count > 1 else 1)
