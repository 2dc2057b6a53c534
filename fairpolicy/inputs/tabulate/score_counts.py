"""Counts scores inside the table's engine: exactly, or in bins where too much would come back.

An eager frame, or a table of up to 200,000 rows, is counted exactly. Any other gets 64 to 16,384
bins of equal width. The median stays exact, since the bin that holds it is divided until it is one
score.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from operator import or_

import narwhals as nw
import numpy as np

from fairpolicy._arrays import Ints, Mask, add_up, combinations
from fairpolicy.inputs.buckets import FINITE, Buckets, state_of
from fairpolicy.inputs.tabulate.query import Query
from fairpolicy.inputs.tabulate.terms import both_ends, people_of_row, row_weights, score_of_row
from fairpolicy.measures.ranks import ScoreCounts

MAX_EXACT_ROWS = 200_000
_MOST_BINS = 1 << 14
_LEAST_BINS = 64
_MOST_RANGES = 50  # in one query

# Gives the buckets that are measured, their cells, and whether label and baseline are positive.
Classify = Callable[[Buckets], tuple[Buckets, Ints, Mask, Mask]]
# Gives the entries whose bins must be divided until each is one score.
Exact = Callable[[ScoreCounts], Iterable[int]]


def count_scores(
    query: Query, measured: Buckets, rows: float, classify: Classify, exact: Exact
) -> ScoreCounts:
    """`rows` is the number of all the table's rows, measured or not."""
    low = measured.floats("min_y_score").min()
    high = measured.floats("max_y_score").max()
    if query.plan.roles.low_is_good:
        low, high = -high, -low
    bins = int(np.clip(MAX_EXACT_ROWS // len(measured), _LEAST_BINS, _MOST_BINS))
    counts = _count(query, classify, [(low, high)], rows, bins)
    while ranges := _bins_to_divide(counts, exact)[:_MOST_RANGES]:
        inside = np.isin(counts.low, [low for low, _ in ranges])
        if counts.rows[inside].sum() > MAX_EXACT_ROWS:
            ranges = ranges[:1]
            inside = counts.low == ranges[0][0]
        finer = _count(query, classify, ranges, counts.rows[inside].sum(), bins)
        counts = counts.take(~inside).merged(finer)
    return counts


def _bins_to_divide(counts: ScoreCounts, exact: Exact) -> list[tuple[float, float]]:
    ranges = {(counts.low[entry], counts.high[entry]) for entry in exact(counts)}
    return sorted((low, high) for low, high in ranges if low < high)


def _count(
    query: Query, classify: Classify, ranges: Sequence[tuple[float, float]], rows: float, bins: int
) -> ScoreCounts:
    """Counts the scores within the ranges, which hold that many rows."""
    key = score = score_of_row(query.plan)
    low, high = float(ranges[0][0]), float(ranges[-1][1])
    if isinstance(query.frame, nw.LazyFrame) and rows > MAX_EXACT_ROWS and high > low:
        scale = max(abs(low), abs(high))  # It keeps the width finite and above zero.
        width = high / scale - low / scale
        key = ((score / scale - low / scale) / width * bins).cast(nw.Int64)
    within = reduce(
        or_, ((score >= float(least)) & (score <= float(most)) for least, most in ranges)
    )
    weights = row_weights(query.plan, people_of_row(query.plan))
    where = (state_of("y_score") == FINITE) & within
    by_score = query.run({"score_key": key}, weights, both_ends({"y_score": score}), where)
    buckets, cell, positive, baseline = classify(by_score)
    keys, level = np.unique(buckets.floats("score_key"), return_inverse=True)
    lows, highs = np.full(len(keys), np.inf), np.full(len(keys), -np.inf)
    np.minimum.at(lows, level, buckets.floats("min_y_score"))
    np.maximum.at(highs, level, buckets.floats("max_y_score"))
    entries, index = combinations(np.column_stack([level, cell, positive, baseline]))
    totals = (buckets.rows, *map(buckets.weighed, range(3)))
    counted, people, weight, w2_weight = (add_up(index, sums, len(entries)) for sums in totals)
    return ScoreCounts(
        entries[:, 1],
        entries[:, 2] == 1,
        lows[entries[:, 0]],
        highs[entries[:, 0]],
        counted,
        people,
        weight,
        w2_weight,
        entries[:, 3] == 1,
    )
