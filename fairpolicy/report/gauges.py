"""What a chart of one rule shows: each group's value and interval, against its range."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import islice

import numpy as np

from fairpolicy.data.cells import Floats, Mask
from fairpolicy.evaluation.outcome import GroupTable, Outcome, RuleResult
from fairpolicy.evaluation.scope import Scope
from fairpolicy.evaluation.tables import by_group
from fairpolicy.evaluation.wording import defined, group_text
from fairpolicy.language import expressions as typed
from fairpolicy.language.english import describe
from fairpolicy.language.expressions import TOLERANCE, Expression
from fairpolicy.language.model import Grouping, TypedPolicy
from fairpolicy.language.names import grouping_key
from fairpolicy.report.intervals import group_intervals
from fairpolicy.report.ranges import Allowed, allowed_ranges
from fairpolicy.report.table import capitalised

OUTSIDE, IGNORED, UNDEFINED = "outside", "ignored", "undefined"
MOST_MARKS = 20
_MOST_GAUGES = 4  # for one result


@dataclass(frozen=True)
class Mark:
    """One group. `state` is OUTSIDE, IGNORED, UNDEFINED or empty; an open end is infinite."""

    name: str
    size: int | None
    value: float | None
    interval: tuple[float, float] | None
    allowed: tuple[float, float] | None
    state: str


@dataclass(frozen=True)
class Gauge:
    """`marks` are those of the `groups` that matter most, if there are many."""

    subject: Expression
    marks: list[Mark]
    groups: int
    outside: int
    limit: str | None

    @property
    def title(self) -> str:
        return title_of(self.subject)

    @property
    def selection(self) -> str | None:
        if len(self.marks) == self.groups:
            return None
        outside = f" In all, {self.outside:,} are outside the range." if self.limit else ""
        return f"Shown: the {len(self.marks)} most extreme of {self.groups:,} groups.{outside}"


def title_of(subject: Expression) -> str:
    phrase = describe(subject).removeprefix("for each group, ").removeprefix("the ")
    return capitalised(phrase)


class Gauges:
    """The gauges of a check's results."""

    def __init__(self, outcome: Outcome) -> None:
        self._policy = outcome.policy
        self._tables = {_place(t.panel.grouping, t.panel.stratum): t for t in outcome.tables}

    def of(self, results: list[RuleResult]) -> list[list[Gauge]]:
        """One list a result. Values that some rule shows against a limit are not shown again."""
        tables = [self._tables.get(_place(r.grouping, r.stratum)) for r in results]
        found = [
            self._limited(result, table) if table else []
            for result, table in zip(results, tables, strict=True)
        ]
        shown = {(id(t), g.subject) for t, own in zip(tables, found, strict=True) for g in own}
        for result, table, own in zip(results, tables, found, strict=True):
            for metric in result.rule.condition.metrics:
                if table and metric.name in table.metrics and (id(table), metric) not in shown:
                    shown.add((id(table), metric))
                    own.append(self.plain(table, metric))
        return [[gauge for gauge in own if gauge.marks][:_MOST_GAUGES] for own in found]

    def plain(self, table: GroupTable, metric: typed.Metric) -> Gauge:
        return _gauge(self._policy, table, metric, table.metrics[metric.name], None)

    def _limited(self, result: RuleResult, table: GroupTable) -> list[Gauge]:
        scope = Scope(self._policy, table.panel, table.stratum_ignored)
        return [
            _gauge(self._policy, table, subject, by_group(scope, subject), allowed)
            for subject, allowed in islice(allowed_ranges(result, scope), _MOST_GAUGES)
        ]


def _place(grouping: Grouping, stratum: dict[str, str]) -> object:
    return grouping_key(grouping), tuple(stratum.values())


def _gauge(
    policy: TypedPolicy,
    table: GroupTable,
    subject: Expression,
    values: Floats,
    allowed: Allowed | None,
) -> Gauge:
    length, groups = table.panel.length, table.panel.groups
    for metric in filter(groups.has, subject.metrics):  # judged as undefined, and so drawn as that
        values = np.where(groups.doubtful(metric), np.nan, values)
    ignored = np.array([bool(because) for because in table.ignored], dtype=bool)
    ignored &= not subject.reads_only_counts
    bound, outside = np.zeros(length, dtype=bool), np.zeros(length, dtype=bool)
    floor = ceiling = np.full(length, np.nan)
    if allowed:
        floor, ceiling = (np.broadcast_to(end, length) for end in (allowed.floor, allowed.ceiling))
        bound = ~ignored & ~np.isnan(floor) & ~np.isnan(ceiling)
        bound &= np.arange(length) != allowed.exempt
        for excess, strict in zip((floor - values, values - ceiling), allowed.strict, strict=True):
            outside |= bound & (excess >= -TOLERANCE if strict else excess > TOLERANCE)
    states = np.select([ignored, np.isnan(values), outside], [IGNORED, UNDEFINED, OUTSIDE], "")
    limits = group_intervals(policy, table, subject)
    marks = []
    for at in _most_telling(values, ignored):
        value = defined(values[at])
        interval = None
        if limits and value is not None and np.isfinite(limits.high[at] - limits.low[at]):
            interval = float(limits.low[at]), float(limits.high[at])
        name = group_text(table.panel.names[at])
        ends = (float(floor[at]), float(ceiling[at])) if bound[at] else None
        marks.append(Mark(name, table.sizes[at], value, interval, ends, str(states[at])))
    return Gauge(subject, marks, length, int(outside.sum()), allowed.text if allowed else None)


def _most_telling(values: Floats, ignored: Mask) -> list[int]:
    """All of a few groups; of many, some undefined ones, then the lowest and the highest."""
    if len(values) <= MOST_MARKS:
        return list(range(len(values)))
    judged = np.flatnonzero(~ignored if not ignored.all() else ignored)
    undefined = judged[np.isnan(values[judged])]
    ordered = [int(at) for at in judged[np.argsort(values[judged])] if not np.isnan(values[at])]
    chosen: list[int] = undefined[: max(4, MOST_MARKS - len(ordered))].tolist()
    room = MOST_MARKS - len(chosen)
    if len(ordered) > room:
        ordered = ordered[: room - room // 2] + ordered[-(room // 2) :]
    return chosen + ordered
