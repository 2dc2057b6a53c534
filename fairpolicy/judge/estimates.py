"""A rule on estimated groups is judged under the linear estimate and under the weighted one."""

import numpy as np
from msgspec.structs import replace

from fairpolicy._arrays import Ints
from fairpolicy.judge.conditions import ConditionFinding
from fairpolicy.judge.logic import UNSETTLED


def agreed(verdicts: Ints, *others: Ints) -> Ints:
    """The codes on which all estimates agree. Where they differ, it is unsettled."""
    is_agreed = np.all([other == verdicts for other in others], axis=0)
    return np.where(is_agreed, verdicts, UNSETTLED)


def under_both(linear: ConditionFinding, weighted: ConditionFinding) -> ConditionFinding:
    """The linear finding with the values of both, which is withdrawn unless the two agree."""
    finding = _with_both_values(linear, weighted)
    return finding if linear.verdict == weighted.verdict else finding.withdrawn()


def _with_both_values(linear: ConditionFinding, weighted: ConditionFinding) -> ConditionFinding:
    parts = zip(linear.parts, weighted.parts, strict=True)
    return replace(
        linear,
        estimates={"weighted": weighted.value, "linear": linear.value},
        parts=tuple(_with_both_values(*pair) for pair in parts),
    )
