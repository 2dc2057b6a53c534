"""Why a rule is unsettled under `confidence`, and how many more rows would settle it."""

from __future__ import annotations

import math

import numpy as np

from fairpolicy.data.panel import Panel
from fairpolicy.data.population import BUILD_FRAME
from fairpolicy.evaluation.bounds import Bounds, is_exact
from fairpolicy.evaluation.causes import named_groups
from fairpolicy.evaluation.limits import metric_limits
from fairpolicy.evaluation.logic import INCONCLUSIVE, Logic
from fairpolicy.language.expressions import Condition, Overall, walk

_MOST_ROWS = 1e10
_PRECISION = 1.15


def missing_counts(panel: Panel, condition: Condition) -> str | None:
    """A sentence, if a frame lacks what any interval for the condition would need."""
    for metric in condition.metrics:
        if not is_exact(metric) and metric_limits(panel.overall, metric, 0.5) is None:
            return (
                f"`confidence` needs the counts behind {metric.name}, and this frame has none. "
                f"Build it with {BUILD_FRAME}."
            )
    return None


def shortfall(logic: Logic, condition: Condition) -> tuple[str, int | None]:
    """A sentence, and the rows to add if the values stay as they are."""
    evaluator = logic.evaluator
    sizes = evaluator.panel.groups.sums["size"][evaluator.kept]

    def settles(size: float) -> bool:
        grown = Logic(evaluator, Bounds(evaluator, least_size=size), logic.risk)
        grown.fail_risk = logic.fail_risk
        return grown.verdict(condition) != INCONCLUSIVE

    if not len(sizes) or not settles(_MOST_ROWS):
        return (
            "More rows would not settle it: the value is on its limit, or nothing varies.",
            None,
        )
    low, high = float(sizes.min()), _MOST_ROWS
    while high > low * _PRECISION:
        middle = math.sqrt(low * high)
        low, high = (low, middle) if settles(middle) else (middle, high)
    size = _rounded_up(high)
    more = _rounded_up(np.maximum(size - sizes, 0).sum())
    reads_groups = any(node in condition.metrics for node in walk(condition, into=_is_grouped))
    if not reads_groups:
        return f"There are too few rows to tell; about {more:,} more would settle it.", more
    return (
        f"Too small to tell: {named_groups(evaluator, sizes < size)}. If the values hold, about "
        f"{more:,} more rows would settle it, for {size:,} in each group."
    ), more


def _is_grouped(node: object) -> bool:
    return not isinstance(node, Overall)


def _rounded_up(rows: float) -> int:
    """To two significant digits."""
    step = 10 ** max(len(str(math.ceil(rows))) - 2, 0)
    return int(math.ceil(rows / step) * step)
