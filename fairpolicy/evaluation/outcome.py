"""All that a check found, as plain data for the reports. Undefined is None, or NaN in arrays."""

from __future__ import annotations

import datetime
from dataclasses import dataclass, field
from typing import Any

from fairpolicy.data.cells import Floats
from fairpolicy.data.panel import Panel
from fairpolicy.evaluation.limits import Range
from fairpolicy.language.expressions import Condition
from fairpolicy.language.model import Grouping, Rule, TypedPolicy, Waiver

Stratum = dict[str, str]
Interval = tuple[float | None, float | None]


@dataclass(frozen=True)
class Reading:
    """A metric in one group; for a proportion, `events` of `among`."""

    metric: str
    value: float | None
    events: float | None = None
    among: float | None = None


@dataclass(frozen=True)
class Witness:
    """A group that decides a condition. `group` is None for a pool, which `label` describes."""

    label: str
    group: tuple[str, ...] | None
    size: int | None
    readings: tuple[Reading, ...]


@dataclass(frozen=True)
class Finding:
    """A condition at its worst group or pair. A compound one has only `parts` and `witnesses`.

    `proven` is what the defined groups show of an undefined value. `failing` of `values` counts
    the groups or pairs of a condition that is judged value by value.
    """

    condition: Condition
    verdict: str
    value: float | None = None
    limit: float | None = None
    unweighted: float | None = None
    proven: float | None = None
    interval: Interval | None = None
    witnesses: tuple[Witness, ...] = ()
    failing: int | None = None
    values: int | None = None
    parts: tuple[Finding, ...] = ()


@dataclass(frozen=True)
class RuleResult:
    """A rule on one grouping in one stratum. `unwaived` is the verdict before any waiver.

    `remarks` are the sentences that explain a verdict beyond its figures; `reason` has both.
    """

    rule: Rule
    grouping: Grouping
    stratum: Stratum
    verdict: str
    unwaived: str
    finding: Finding
    reason: str
    remarks: tuple[str, ...] = ()
    waiver: Waiver | None = None
    more_rows: int | None = None


@dataclass(frozen=True)
class Score:
    name: str
    grouping: Grouping
    stratum: Stratum
    value: float | None
    unweighted: float | None = None
    reason: str | None = None


@dataclass(frozen=True)
class GroupTable:
    """The groups of one panel, by column. `ignored` holds each ignored group's `because`.

    `metrics` has each metric that the policy reads and each definition with a value a group.
    `intervals` are two-sided, at the policy's confidence.
    """

    panel: Panel
    sizes: list[int | None]
    ignored: list[str | None]
    metrics: dict[str, Floats]
    counts: dict[str, tuple[Floats, Floats]]
    intervals: dict[str, Range]
    overall: dict[str, float | None]
    absent: list[tuple[str, ...]]
    absent_count: int
    stratum_ignored: str | None

    def ignored_by_reason(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for at, because in enumerate(self.ignored):
            if because:
                found.setdefault(because, []).append(at)
        return found


@dataclass(frozen=True)
class Unknown:
    """The people who are in no group of a grouping. `allowed` says that rules may still pass.

    `rows` includes the `dropped` ones.
    """

    grouping: Grouping
    rows: int
    dropped: int
    share: float
    allowed: bool


@dataclass(frozen=True)
class Outcome:
    """`digest`, `evidence` and `approval` are filled in by the Policy that ran the check."""

    policy: TypedPolicy
    as_of: datetime.date
    verdict: str
    people: int | None
    scores: tuple[Score, ...]
    rules: tuple[RuleResult, ...]
    tables: tuple[GroupTable, ...]
    unknown: tuple[Unknown, ...]
    notes: tuple[str, ...]
    digest: str = ""
    evidence: dict[str, Any] = field(default_factory=dict)
    approval: dict[str, Any] | None = None
