"""Counts the rows of a pandas frame by their values, in half the time of its own `groupby`."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd

from fairpolicy._arrays import Ints

_SMALL_NUMBERS = 1 << 10  # whole numbers below this serve as their own codes
_MOST_COMBINATIONS = 1 << 22


def count_rows(frame: pd.DataFrame) -> dict[str, list[Any]] | None:
    """Each combination of values, with its `rows`. None if there can be too many to list."""
    with ThreadPoolExecutor() as pool:  # Arrow hashes text outside the interpreter's lock
        coded = list(pool.map(_coded, [frame[name] for name in frame]))
    shape = [len(values) for _, values in coded]
    if not 0 < np.prod(shape, dtype=float) <= _MOST_COMBINATIONS:
        return None
    combination = np.zeros(len(frame), dtype=np.intp)
    for codes, values in coded:
        combination *= len(values)
        combination += codes
    rows = np.bincount(combination)
    occurring = np.flatnonzero(rows)
    columns = zip(frame, coded, np.unravel_index(occurring, shape), strict=True)
    counted = {name: values.take(codes).tolist() for name, (_, values), codes in columns}
    return counted | {"rows": rows[occurring].tolist()}


def _coded(column: pd.Series) -> tuple[Ints, pd.Index]:
    """Each row's index among the column's values, and those values. A blank is the value None."""
    if column.dtype in (np.int64, np.int32) and 0 <= column.min() <= column.max() < _SMALL_NUMBERS:
        return column.to_numpy(), pd.RangeIndex(column.max() + 1)
    codes, values = pd.factorize(column)
    if (blank := codes < 0).any():
        codes[blank] = len(values)
        values = pd.Index([*values, None], dtype=object)
    return codes, values
