"""Fisher's exact test."""

import math

import numpy as np

from fairpolicy._arrays import Floats
from fairpolicy.errors import DataError

MAX_TESTS = 50_000
_TIE = 1e-9  # tables that are equally likely may differ by rounding


def fisher(events: Floats, among: Floats, other_events: Floats, other_among: Floats) -> Floats:
    """Two-sided p-values, which are NaN where either side has nobody.

    The arrays may need MAX_TESTS distinct tests for each of their rows.
    """
    columns = np.broadcast_arrays(events, among - events, other_events, other_among - other_events)
    rows = np.stack(columns, axis=-1).reshape(-1, 4).round()
    tables, index = np.unique(rows, axis=0, return_inverse=True)
    if len(tables) > MAX_TESTS * len(np.atleast_2d(columns[0])):
        raise DataError(
            f"p_value would need {len(tables):,} exact tests, and the limit is {MAX_TESTS:,}",
            "test each group once with one_vs_rest(m, p_value), or use coarser groups",
        )
    values = [_p_value(*table) for table in tables.astype(np.int64).tolist()]
    return np.array(values, dtype=float)[index].reshape(columns[0].shape)


def _p_value(a: int, b: int, c: int, d: int) -> float:
    """The chance of the tables with these margins that are no likelier than this one.

    SciPy's takes milliseconds a table, too long for a test of each pair.
    """
    first, second = a + b, c + d  # the sizes of the two sides
    events = a + c
    if not (first and second):
        return np.nan
    total = first + second
    mean = events * first / total
    # Further from the mean than this, no table has a chance that a float can hold.
    reach = int(40 * math.sqrt(mean * (second / total) * (1 - events / total)) + 200)
    least = max(0, events - second, int(mean) - reach)
    most = min(first, events, int(mean) + reach)
    if not least <= a <= most:
        return 0.0
    k = np.arange(least, most, dtype=float)
    steps = np.log((first - k) * (events - k) / ((k + 1) * (second - events + k + 1)))
    logs = np.concatenate([[0.0], np.cumsum(steps)])
    chances = np.exp(logs - logs.max())
    return float(chances[logs <= logs[a - least] + _TIE].sum() / chances.sum())
