"""Why a rule is unsettled under `confidence`, and how many more rows would settle it.

The groups that are named as too small are those below the least size at which the rule would be
settled, if every group kept its present values.
"""

import math
from collections.abc import Iterator

import numpy as np

from fairpolicy._arrays import Floats, Ints, Mask
from fairpolicy.cells.panel import Panel
from fairpolicy.cells.pools import BUILD_FRAME, Pools
from fairpolicy.judge.bounds import Bounds, is_exact
from fairpolicy.judge.causes import named_groups
from fairpolicy.judge.logic import Logic
from fairpolicy.language.expressions import Condition, Metric, Overall, walk
from fairpolicy.measures.sums import SIZE

_MOST_ROWS = 1e10
_PRECISION = 1.15
_GROWS = (
    "Chance leaves it open. A shortfall and its limits both grow with the rows, so more of them "
    "need not settle it; they would settle a limit on the gap."
)


def missing_counts(panel: Panel, condition: Condition) -> str | None:
    """A sentence, if a frame lacks what any interval for the condition would need."""
    for metric in condition.metrics if panel.cells.origin == "frame" else ():
        if not is_exact(metric) and Pools(panel, "overall").limits(metric, 0.5) is None:
            return (
                f"`confidence` needs the counts behind {metric.name}, and this frame has none. "
                f"Build it with {BUILD_FRAME}."
            )
    return None


def shortfalls(
    logic: Logic, condition: Condition, rows: Ints, truth: bool
) -> Iterator[tuple[str, int | None]]:
    """A sentence, and the rows to add, for strata whose values as they stand make it `truth`."""
    if any(getattr(node, "mode", "") == "shortfall" for node in walk(condition)):
        yield from [(_GROWS, None)] * len(rows)
        return
    evaluator = logic.evaluator.take(rows)
    sizes = evaluator.pools("groups")[SIZE]

    def settles(size: Floats) -> Mask:
        bounds = Bounds(evaluator, least_size=size[:, None])
        return Logic(evaluator, bounds, logic.risk, logic.strata).shown(condition, truth)

    low, high = sizes.min(axis=1, initial=_MOST_ROWS), np.full(len(rows), _MOST_ROWS)
    can_settle = settles(high) & (evaluator.width > 0)
    while (is_open := can_settle & (high > low * _PRECISION)).any():
        middle = np.sqrt(low * high)
        settled = settles(middle)
        low = np.where(is_open & ~settled, middle, low)
        high = np.where(is_open & settled, middle, high)
    outside = walk(condition, into=lambda node: not isinstance(node, Overall))
    reads_groups = any(isinstance(node, Metric) for node in outside)
    for row, size in enumerate(map(_rounded_up, high.tolist())):
        more = _rounded_up(np.maximum(size - sizes[row], 0).sum())
        who = named_groups(evaluator.panel, evaluator.kept[row][sizes[row] < size])
        if not can_settle[row]:
            said = "More rows would not settle it: the value is on its limit, or nothing varies."
        elif reads_groups:
            said = f"Too small to tell: {who}. If the values hold, about {more:,} more rows would "
            said += f"settle it, for {size:,} in each group."
        else:
            said = f"There are too few rows to tell; about {more:,} more would settle it."
        if can_settle[row] and evaluator.panel.cells.clustered:
            said += " They must be in new clusters: more rows of the same ones add little."
        yield said, more if can_settle[row] else None


def _rounded_up(rows: float) -> int:
    """To two significant digits."""
    step = 10 ** max(len(str(math.ceil(rows))) - 2, 0)
    return int(math.ceil(rows / step) * step)
