"""The intervals that reports show beside each group's value."""

from __future__ import annotations

from fairpolicy.evaluation.limits import Range, metric_limits
from fairpolicy.evaluation.outcome import GroupTable
from fairpolicy.language.english import amount
from fairpolicy.language.expressions import Arithmetic, Expression, Metric, proportion_in
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.units import Unit

_PLAIN_LEVEL = 0.95


def group_intervals(policy: TypedPolicy, table: GroupTable, subject: Expression) -> Range | None:
    """For a metric or `1 - p`, where the data hold what an interval needs."""
    if isinstance(subject, Arithmetic) and proportion_in(subject):
        inner = group_intervals(policy, table, subject.operands[1])
        return inner and Range(1 - inner.high, 1 - inner.low)
    if not isinstance(subject, Metric) or subject.reads_only_counts:
        return None
    if policy.confidence:
        return table.intervals.get(subject.name)
    return metric_limits(table.panel.groups, subject, (1 - _PLAIN_LEVEL) / 2)


def interval_title(policy: TypedPolicy) -> str:
    return f"{amount(policy.confidence or _PLAIN_LEVEL, Unit.PERCENT)} interval"


def interval_caveat(policy: TypedPolicy) -> str:
    if policy.confidence:
        return (
            f"A group's {interval_title(policy)} is for that group alone. "
            "Each verdict rests on its rule's own interval."
        )
    return (
        f"A group's {interval_title(policy)} shows how far chance could move its value. "
        "These intervals do not decide any verdict."
    )
