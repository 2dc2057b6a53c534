"""How many more rows would settle a rule that chance leaves open under `confidence`.

It looks for the least size of a group at which the rule would be settled, if every group kept its
present values and each smaller one that is in doubt grew to that size.
"""

import math

import numpy as np
from msgspec import Struct

from fairpolicy._arrays import Floats, Ints, Mask
from fairpolicy.judge.bounds import Bounds
from fairpolicy.judge.deciding import groups_in_doubt
from fairpolicy.judge.logic import Logic
from fairpolicy.language.expressions import Comparison, Condition, Metric, Overall, walk
from fairpolicy.measures.sums import SIZE

_MOST_ROWS = 1e10
_PRECISION = 1.15  # The search ends once it knows the size to within this factor.


class RowsNeeded(Struct, frozen=True):
    """About so many `more` rows would settle it, by bringing the `small_groups` up to `size`.

    `small_groups` is None for a rule that reads only the pooled rows. The rows would show a pass
    if it `would_hold`, and otherwise a fail.
    """

    more: int
    size: int
    small_groups: tuple[int, ...] | None
    in_new_clusters: bool
    would_hold: bool


class NoRowsWouldSettle(Struct, frozen=True):
    """The value lies on its limit, or nothing varies."""


class GrowsWithRows(Struct, frozen=True):
    """The rule limits a `shortfall` of people, which grows with the rows as its limits do."""


Shortfall = RowsNeeded | NoRowsWouldSettle | GrowsWithRows


def find_shortfalls(logic: Logic, condition: Condition, rows: Ints, truth: bool) -> list[Shortfall]:
    """Returns one for each of the block's `rows`, whose values as they stand make it `truth`."""
    if any(isinstance(node, Comparison) and node.mode == "shortfall" for node in walk(condition)):
        return [GrowsWithRows() for _ in rows]
    evaluator = logic.evaluator.take(rows)
    sizes = evaluator.pools("groups")[SIZE]

    # To show a fail, it is the groups that miss the limit as they stand which must grow.
    as_now = Logic(evaluator, Bounds(evaluator) if truth else None)
    grows = groups_in_doubt(as_now, condition, logic.risk)
    grows |= evaluator.panel.cells.paired  # A new set has a row of every group.

    def is_settled_at(size: Floats) -> Mask:
        bounds = Bounds(evaluator, least_size=size[:, None] * grows)
        return Logic(evaluator, bounds, logic.risk, logic.strata).shown(condition, truth)

    # All strata are bisected at once, on a logarithmic scale.
    high = np.full(len(rows), _MOST_ROWS)
    grows[~is_settled_at(high)] = True  # The pool that they are set against is too small too.
    low = sizes.min(axis=1, initial=_MOST_ROWS, where=grows).clip(min=1)
    can_settle = is_settled_at(high) & (evaluator.width > 0)
    while (is_open := can_settle & (high > low * _PRECISION)).any():
        middle = np.sqrt(low * high)
        is_settled = is_settled_at(middle)
        low = np.where(is_open & ~is_settled, middle, low)
        high = np.where(is_open & is_settled, middle, high)

    outside_overall = walk(condition, into=lambda node: not isinstance(node, Overall))
    reads_groups = any(isinstance(node, Metric) for node in outside_overall)
    shortfalls: list[Shortfall] = []
    for row, size in enumerate(map(_rounded_up, high.tolist())):
        if not can_settle[row]:
            shortfalls.append(NoRowsWouldSettle())
            continue
        is_small = grows[row] & (sizes[row] < size)
        more = _rounded_up((size - sizes[row][is_small]).sum())
        small = tuple(evaluator.kept[row][is_small].tolist()) if reads_groups else None
        shortfalls.append(RowsNeeded(more, size, small, evaluator.panel.cells.clustered, truth))
    return shortfalls


def _rounded_up(rows: float) -> int:
    """Rounds up to two significant digits."""
    step = 10 ** max(len(str(math.ceil(rows))) - 2, 0)
    return int(math.ceil(rows / step) * step)
