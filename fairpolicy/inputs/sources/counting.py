"""Counts the rows of a pandas frame by their values, in half the time of its own `groupby`."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd

from fairpolicy._arrays import Ints

_FEW = 1 << 10
_MOST_COMBINATIONS = 1 << 22


def count_rows(frame: pd.DataFrame) -> dict[str, list[Any]] | None:
    """Each combination of values, with its `rows`. None if there can be too many to list."""
    with ThreadPoolExecutor() as pool:  # Arrow hashes text outside the interpreter's lock
        coded = list(pool.map(_coded, [frame[name] for name in frame]))
    shape = [len(values) for _, values in coded]
    if not 0 < np.prod(shape, dtype=float) <= _MOST_COMBINATIONS:
        return None
    index = np.zeros(len(frame), dtype=np.intp)
    for codes, values in coded:
        index *= len(values)
        index += codes
    rows = np.bincount(index)
    found = np.flatnonzero(rows)
    columns = zip(frame, coded, np.unravel_index(found, shape), strict=True)
    counted = {name: values.take(at).tolist() for name, (_, values), at in columns}
    return counted | {"rows": rows[found].tolist()}


def _coded(column: pd.Series) -> tuple[Ints, pd.Index]:
    if column.dtype in (np.int64, np.int32) and 0 <= column.min() <= column.max() < _FEW:
        return column.to_numpy(), pd.RangeIndex(column.max() + 1)
    codes, values = pd.factorize(column)
    if (blank := codes < 0).any():
        codes[blank], values = len(values), pd.Index([*values, None], dtype=object)
    return codes, values
