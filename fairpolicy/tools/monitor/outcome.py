"""The typed result of monitoring. Its fields are the keys of the JSON, and all renders from it.

Keys may be added, with a default; none is ever removed or changed. Undefined is None.
"""

import datetime
from typing import Literal

from msgspec import Struct

from fairpolicy.governance.approval import ApprovalRecord
from fairpolicy.language.units import Unit
from fairpolicy.results.outcome import (
    FAIL,
    INCONCLUSIVE,
    PASS,
    PEOPLE,
    Caution,
    Column,
    ConfidenceLevel,
    Disparity,
    Evidence,
    Identity,
    Interval,
    Level,
    Placed,
    RuleVerdict,
    Verdict,
    Waived,
    overall_verdict,
)

SCHEMA = 1
Cause = Literal[
    "no_rows",
    "outcomes_pending",
    "group_missing",
    "not_covered",
    "undefined",
    "outside_limit",
    "too_few",
]
# Each note on rows that are left out starts with one of these. Reports put such notes beside the
# verdict, and a stored result has nothing but their text to tell them by.
OUTSIDE, UNDATED, WAITING, DROPPED, EXCLUDED, UNKNOWN = LEFT_OUT = (
    "Not judged, as they lie in no finished",
    "With no date, and so unknown in every",
    "With no outcome yet, and so unknown to the rules that read one",
    "Dropped for a blank value or a weight of 0",
    "Excluded by the policy",
    "Not judged, as their group is unknown or their row incomplete, by",
)


class MonitoredSpan(Struct):
    """The time that is monitored. Its `windows` share the risk of a false alarm."""

    column: str
    unit: str
    start: datetime.date
    until: datetime.date
    periods: int
    windows: int


class PartFigures(Struct, gc=False):
    """One inequality of a rule, at its worst group or pair."""

    value: float | None
    limit: float | None
    interval: Interval | None = None


class Window(Struct, gc=False):
    """The shortest window that shows a verdict, with the `parts` of the rule on its averages."""

    first: str
    last: str
    periods: int
    parts: list[PartFigures]


class Watched(Placed):
    """A rule in one period. `parts` are the period's own values, and so is a lone part's `value`.

    `causes` say why it is inconclusive, and `reason` says all of it in words.
    """

    name: str
    number: int
    level: Level
    verdict: RuleVerdict
    value: float | None
    limit: float | None
    parts: list[PartFigures]
    window: Window | None
    causes: list[Cause]
    reason: str
    waiver: Waived | None


class Rates(Placed):
    """A group in one period. `because` says why it is ignored there, if it is."""

    group: list[str]
    size: int
    because: str | None
    metrics: dict[str, float | None]


class JudgedPeriod(Struct):
    """Of the `people` who are not excluded, some are `waiting` for an outcome."""

    period: str
    first_day: datetime.date
    last_day: datetime.date
    verdict: Verdict
    people: int
    waiting: int
    rules: list[Watched]
    groups: list[Rates]


class RulePart(Struct):
    """What an inequality holds to a limit."""

    subject: str
    operator: str
    unit: Unit


class MonitoredRule(Struct):
    """What is monitored of the policy's rule of that `number`.

    With `no_pass_mark`, any defined value meets it.
    """

    name: str
    number: int
    level: Level
    english: str
    because: str | None
    parts: list[RulePart]
    metrics: list[str]
    no_pass_mark: bool = False


class Unwatched(Struct):
    """A rule, or one part of it, that reads counts or a test."""

    name: str
    level: Level
    condition: str


class PeriodStory(Struct):
    """The entry `result` of a period's `rules`, in people's terms."""

    period: str
    result: int
    worse_off: str | None
    sentences: list[str]


class Shift(Struct):
    """The value of the `group` that moved most as an episode began, `before` it and `during` it."""

    group: list[str]
    before: float
    during: float


class Episode(Placed, kw_only=True):
    """A stretch of periods in which a rule was broken, and for which an `alarm` was raised.

    `began` and `ended` are estimates of its first and its last period. `ended` is None unless the
    figures have since been within the limit. `alarms` has every period whose alarm rests on it.
    `value` is the rule's figure on average within the episode, and `disparities` are those of its
    `groups` there.
    """

    rule: str
    number: int
    level: Level
    groups: list[list[str]]
    began: str
    alarm: str
    ended: str | None
    alarms: list[str]
    value: float | None
    limit: float | None
    worse_off: str | None
    shift: Shift | None
    disparities: list[Disparity]
    sentences: list[str]


class Monitored(Struct, kw_only=True):
    schema: int
    kind: Literal["monitoring"]
    verdict: Verdict
    first_alarm: str | None
    as_of: datetime.date
    policy: Identity
    title: str
    confidence: ConfidenceLevel
    span: MonitoredSpan
    monitored: list[MonitoredRule]
    not_monitored: list[Unwatched]
    periods: list[JudgedPeriod]
    stories: list[PeriodStory]
    columns: dict[str, Column]
    terms: list[str]
    notes: list[str]
    cautions: list[Caution]
    approval: ApprovalRecord | None
    evidence: Evidence
    episodes: list[Episode] = []
    rows: str = PEOPLE

    @property
    def has_ended(self) -> bool:
        return self.as_of > self.span.until

    @property
    def alarms(self) -> list[JudgedPeriod]:
        return [period for period in self.periods if period.verdict == FAIL]

    @property
    def has_mark(self) -> bool:
        return any(rule.level == "require" and not rule.no_pass_mark for rule in self.monitored)

    def is_formality(self, result: Watched) -> bool:
        """Whether its pass says only that there was a value."""
        is_open = any(rule.no_pass_mark for rule in self.monitored if rule.number == result.number)
        return is_open and result.verdict == PASS


def is_alarm(result: Watched) -> bool:
    """Whether its window shows the rule to be broken, even if that is waived."""
    return (result.waiver.would_be if result.waiver else result.verdict) == FAIL


def required_verdicts(rules: list[Watched]) -> set[RuleVerdict]:
    return {rule.verdict for rule in rules if rule.level == "require"}


def verdict_of_period(rules: list[Watched]) -> Verdict:
    return overall_verdict(required_verdicts(rules))


def verdict_of_span(
    periods: list[JudgedPeriod], span: MonitoredSpan, day: datetime.date
) -> Verdict:
    return periods[-1].verdict if periods and day <= span.until else INCONCLUSIVE
