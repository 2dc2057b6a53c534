"""The array types, and the few operations on them that every numeric layer uses."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]

# The relative error that rounding may leave in one subtraction, and in a long sum.
_ROUNDING = 1e-14
_ROUNDING_OF_MANY = 1e-11


def finite(values: Floats) -> Floats:
    """The values with NaN, which means undefined, in place of each infinity."""
    return np.where(np.isfinite(values), values, np.nan)


def divide(above: Floats | float, below: Floats) -> Floats:
    with np.errstate(all="ignore"):
        return finite(np.divide(above, below))


def subtract(a: Floats, b: Floats) -> Floats:
    """a - b, but 0 where they differ only by rounding, so that dividing by it is undefined."""
    with np.errstate(all="ignore"):
        result = finite(a - b)
    return np.where(np.abs(result) <= _ROUNDING * np.abs(a), 0.0, result)


def row_sums(values: NDArray[Any]) -> Floats:
    """The sum of each row, as a column that broadcasts against `values`."""
    return np.asarray(values.sum(axis=-1, keepdims=True))


def net_sums(terms: Floats) -> Floats:
    """As `row_sums`, but what rounding leaves of terms that cancel is 0, as in `subtract`."""
    return without_residue(row_sums(terms), row_sums(np.abs(terms)))


def without_residue(sums: Floats, scale: Floats) -> Floats:
    """0 for each sum that is only what rounding leaves of terms whose sizes add up to `scale`."""
    return np.where(np.abs(sums) < _ROUNDING_OF_MANY * scale, 0.0, sums)


def add_up(index: Ints, values: NDArray[Any], length: int) -> Floats:
    """For each number below `length`, the sum of the values where `index` has that number."""
    return np.bincount(index, values, length).astype(np.float64, copy=False)


def net_totals(index: Ints, values: Floats, length: int) -> Floats:
    """As `add_up`, but what rounding leaves of values that cancel is 0."""
    totals = add_up(index, values, length)
    if not (values < 0).any():
        return totals
    return without_residue(totals, add_up(index, np.abs(values), length))


def combinations(codes: NDArray[Any]) -> tuple[Ints, Ints]:
    """The distinct rows of `codes` in order, and each row's index among them."""
    # Each row becomes one number below `room`, with a digit for each column. A code may be -1.
    index = np.zeros(len(codes), dtype=np.intp)
    room = 1
    for column in codes.T:
        width = int(column.max(initial=0)) + 2
        if room * width > np.iinfo(np.intp).max:
            index = np.unique(index, return_inverse=True)[1]  # renumbered, to make room
            room = len(codes)
        index = index * width + column + 1
        room *= width
    distinct, index = np.unique(index, return_inverse=True)
    samples = np.zeros(len(distinct), dtype=np.intp)
    samples[index] = np.arange(len(codes))
    return codes[samples], index


def positions_by(index: Ints, length: int) -> list[Ints]:
    """For each number below `length`, where `index` has it."""
    ends = np.cumsum(np.bincount(index, minlength=length))
    return np.split(np.argsort(index, kind="stable"), ends[:-1]) if length else []
