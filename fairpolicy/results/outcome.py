"""The one typed result. Its fields are the keys of the JSON, and every format renders from it.

Keys may be added; none is ever removed or changed. One that an earlier release did not write
has a default. Undefined is None.
"""

from __future__ import annotations

import math
from functools import cached_property
from typing import Annotated, Any, Literal, Protocol

from msgspec import UNSET, Meta, Struct, UnsetType, field
from msgspec.structs import replace

from fairpolicy.cells.dataset import Cutoff
from fairpolicy.errors import printable
from fairpolicy.governance.approval import ApprovalRecord
from fairpolicy.inputs.settings import Recorded
from fairpolicy.judge.verdicts import FAIL as FAIL
from fairpolicy.judge.verdicts import INCONCLUSIVE as INCONCLUSIVE
from fairpolicy.judge.verdicts import PASS as PASS
from fairpolicy.judge.verdicts import WAIVED as WAIVED
from fairpolicy.judge.verdicts import FinalVerdict
from fairpolicy.judge.verdicts import RuleVerdict as RuleVerdict
from fairpolicy.judge.verdicts import Verdict as Verdict
from fairpolicy.judge.verdicts import overall_verdict as overall_verdict
from fairpolicy.language.model import Rule
from fairpolicy.language.units import Unit

SCHEMA = 1
PEOPLE = "people"
Level = Literal["require", "warn"]
Stratum = dict[str, str]
_PAIR = Meta(min_length=2, max_length=2)
Pair = Annotated[list[float], _PAIR]
Interval = Annotated[list[float | None], _PAIR]
# A key that is UNSET is left out. Beside `estimates`, a value is the linear estimate's.
Estimates = dict[str, float | None]


class AtCutoff(Struct, gc=False, kw_only=True):
    """`cutoff` is set where the policy states one, and what is given depends on it."""

    cutoff: Cutoff = None


class Placed(AtCutoff):
    grouping: list[str]
    stratum: Stratum

    @property
    def place(self) -> tuple[tuple[str, ...], tuple[str, ...], Cutoff]:
        return tuple(self.grouping), tuple(self.stratum.values()), self.cutoff


class Claim(Struct, gc=False):
    """The parts of a finding's sentence. `operator` is that of an inequality or a junction.

    `each` is what the condition is judged for, value by value, and `failing` of `values` counts
    those. `proven` is what the defined groups show of an undefined value.
    """

    operator: Literal["<", "<=", ">", ">=", "and", "or", "else"]
    each: Literal["group", "pair"] | None = None
    failing: int | None = None
    values: int | None = None
    subject: str = ""
    english: str = ""
    bound: str = ""
    proven: float | None = None


class Finding(Struct, gc=False, kw_only=True):
    """A condition at its worst group or pair. A compound one has `parts`, and no figures.

    One with `else inconclusive if` has its two `parts`, and the figures of the first.
    """

    verdict: RuleVerdict
    value: float | None
    limit: float | None
    interval: Interval | None
    unweighted: float | None
    condition: str
    decided_by: list[list[str]]
    parts: list[Finding]
    claim: Claim | None = None
    estimates: Estimates | UnsetType = UNSET


class Waived(Struct):
    until: str
    because: str
    would_be: Verdict


class ComparedSides(Struct):
    """On each side, `people` out `of` its denominator are in the `layers` that hold both sides.

    `rates` are at the same mix of layers. `against` is None for everyone outside the group.
    """

    metric: str
    controls: list[str]
    group: list[str]
    against: list[str] | None
    layers: int
    people: Annotated[list[int], _PAIR]
    of: Annotated[list[int], _PAIR]
    rates: Interval


class Subgroup(Struct):
    """`value` is the group's `measure`. `verdict` is None if the rule has no limit for one group.

    `copies` counts the failing groups that are folded into it.
    """

    group: dict[str, str]
    size: int
    measure: str
    unit: Unit
    value: float | None
    interval: Interval | None
    verdict: RuleVerdict | None
    copies: int


class Searched(Struct):
    """The subgroups of `any … of`. Of those `judged`, some are `failing` or `unsettled`."""

    judged: int
    ignored: int
    failing: int
    unsettled: int
    worst: list[Subgroup]


class RuleResult(Finding):
    """A rule, by its `number` in the policy, on one grouping in one stratum.

    `reason` is the finding's sentence, the `witnesses` that it rests on, and the `remarks`.
    `obstacles` has the kind of each that keeps it from passing.
    """

    name: str
    level: Level
    grouping: list[str]
    stratum: Stratum
    reason: str
    because: str | None
    more_rows: int | None
    waiver: Waived | None
    cutoff: Cutoff = None
    number: int = 0
    witnesses: list[str] = []
    remarks: list[str] = []
    compared: list[ComparedSides] = []
    subgroups: Searched | None = None
    obstacles: list[str] = []

    @property
    def rule(self) -> tuple[int, str, str]:
        return self.number, self.level, self.name


class Score(AtCutoff):
    """A definition that is one number. `reason` says why it has no value, if it has none."""

    name: str
    grouping: list[str]
    stratum: Stratum
    value: float | None
    unweighted: float | None
    reason: str | None
    estimates: Estimates | UnsetType = UNSET


class Group(Placed):
    """`metrics` has each metric that is read, and each definition with a value a group."""

    group: list[str]
    size: int | None
    ignored: bool
    because: str | None
    metrics: dict[str, float | None]
    counts: dict[str, Pair]
    intervals: dict[str, Interval]
    clusters: int | UnsetType = UNSET
    estimates: dict[str, dict[str, float | None]] | UnsetType = UNSET


class Everyone(Placed):
    """The metrics of all the groups together."""

    metrics: dict[str, float | None]


class Absent(Struct):
    """So many groups have no rows in the stratum. The first of them are listed."""

    grouping: list[str]
    stratum: Stratum
    count: int
    groups: list[list[str]]


class Unknown(Struct):
    """The `rows` that no group of the grouping holds."""

    grouping: list[str]
    rows: int


class Share(Struct):
    """The `rows` that a group lost, `of` all its rows. The unknown group is None."""

    grouping: list[str]
    group: list[str] | None
    rows: int
    of: int


class Excluded(Struct):
    """One `exclude`. A row counts against each that it matches."""

    condition: str
    because: str
    cap: float
    rows: int
    groups: list[Share]


class Account(Struct):
    """The rows `read` are the sum of the other four."""

    grouping: list[str]
    read: int
    excluded: int
    unknown: int
    ignored: int
    judged: int


class Caution(Struct):
    """An obstacle or a remark, in words. Its `text` is among the notes too."""

    kind: str
    text: str


class Identity(Struct):
    name: str | None
    version: str | None
    digest: str


class ConfidenceLevel(Struct):
    level: float
    method: str


class Evidence(Struct):
    as_of: str
    data: dict[str, Any]
    settings: dict[str, Recorded]
    software: dict[str, str]


class Evidenced(Protocol):
    """A result of any kind."""

    policy: Identity
    evidence: Evidence


class Column(Struct):
    """A metric or a definition, for a reader. `events` heads a proportion's counts."""

    kind: Literal["count", "metric", "definition"]
    title: str
    meaning: str = ""
    events: str = "Events"
    names_a_group: bool = False
    unit: Unit = Unit.PLAIN


class About(Struct):
    """The policy in words, and what else a report says.

    `unknown_allowed` says of each entry of `unknown` whether rules may still pass, and `dropped`
    is part of each. `labels` orders the values of the attributes of an intersection.
    `no_pass_mark` has the numbers of the rules that any defined value meets, and `overlapping`
    the groupings that are an `any … of`. `rows` is the policy's noun for them, and `classes`
    are those that are judged in turn. If it is `paired`, a group's size counts matched sets.
    """

    title: str = ""
    text: str = ""
    rules: list[str] = []
    columns: dict[str, Column] = {}
    terms: list[str] = []
    waivers: list[str] = []
    on_unknown: str = ""
    unknown_because: str = ""
    unknown_allowed: list[bool] = []
    dropped: int = 0
    weighted: bool = False
    labels: dict[str, list[str]] = {}
    syntax: int = 1
    no_pass_mark: list[int] = []
    overlapping: list[list[str]] = []
    rows: str = PEOPLE
    review_by: str | None = None
    classes: list[str] = []
    paired: bool = False


class Reading(Struct):
    """The value of one `group`, or of a pool if that is None. `who` names it in a sentence.

    `counts` are the events and the denominator of a rate, where those are people.
    """

    who: str
    group: dict[str, str] | None
    value: float
    counts: Pair | None = None


class Disparity(Struct, kw_only=True):
    """What one or two `sides` have of a `measure`, which is a formula, and has a `title`.

    `value`, `limit` and `interval` are those of the rule for these very sides. They are None if the
    rule judges a score, in which these sides only count most. `worse_off` is an index of `sides`.
    `people` is how many more events the first side would have had at the rate of the second, or
    at the limit if it stands alone.
    """

    measure: str
    title: str
    unit: Unit
    better: Literal["higher", "lower"] | None
    sides: list[Reading]
    worse_off: int | None = None
    value: float | None = None
    limit: float | None = None
    interval: Interval | None = None
    people: int | None = None


class Story(Struct):
    """The entry `result` of `rules`, in people's terms. `worse_off` is None if that is unknown.

    `sentences` say who and by how much, `missing` what keeps it from being settled, and `details`
    the rest. The sentences are made of the `disparities`.
    """

    result: int
    worse_off: str | None
    sentences: list[str]
    missing: list[str]
    details: list[str]
    disparities: list[Disparity] = []


class Mark(Struct):
    """One group in a gauge. An open end of the `allowed` range is None.

    Beyond the range, a group is "outside" where that counts against it, and otherwise "apart".
    """

    name: str
    size: int | None
    value: float | None
    interval: Pair | None
    allowed: Interval | None
    state: Literal["outside", "apart", "ignored", "undefined", ""]

    @property
    def ends(self) -> tuple[float, float] | None:
        return ends_of(self.allowed)


class Gauge(Placed):
    """For the entry `result` of `rules`. `marks` are those of the `groups` that matter most.

    `extra_digits` are needed to show on which side of the range each lies.
    """

    result: int | None
    title: str
    marks: list[Mark]
    groups: int
    outside: int
    limit: str | None
    unit: Unit = Unit.PLAIN
    extra_digits: int = 0

    @property
    def selection(self) -> str | None:
        if len(self.marks) == self.groups:
            return None
        outside = f" In all, {self.outside:,} are beyond the range." if self.limit else ""
        return f"Shown: the {len(self.marks)} most extreme of {self.groups:,} groups.{outside}"


class Band(Struct):
    """The people whose scores lie in one tenth of the scale. `weight` is their share."""

    predicted: float
    observed: float
    people: int
    weight: float


class Curve(Struct, omit_defaults=True):
    """The `readings` are true positive rates at a few false positive rates.

    It has `bands` where the policy judges the scores as chances.
    """

    name: str
    auc: float
    points: list[Pair]
    readings: list[float]
    bands: list[Band] = []


class Curves(Placed):
    curves: list[Curve]
    notes: list[str]


class Spread(Placed):
    """Each group's 95% interval where the policy has no `confidence`. It decides nothing."""

    intervals: dict[str, list[Pair | None]]


class Charts(Struct):
    gauges: list[Gauge] = []
    curves: list[Curves] = []
    spreads: list[Spread] = []
    no_curves: str | None = None


class GroupTable(Placed):
    """The groups of one grouping in one stratum."""

    groups: list[Group]
    overall: dict[str, float | None]

    @property
    def names(self) -> list[str]:
        """The names of the metrics and definitions."""
        return list(self.groups[0].metrics if self.groups else self.overall)

    def ignored_by_reason(self) -> dict[str, list[Group]]:
        by_reason: dict[str, list[Group]] = {}
        for group in self.groups:
            if group.ignored:
                by_reason.setdefault(group.because or "", []).append(group)
        return by_reason


class Outcome(Struct, dict=True):
    schema: int
    verdict: Verdict
    policy: Identity
    confidence: ConfidenceLevel | None
    scores: list[Score]
    rules: list[RuleResult]
    groups: list[Group]
    absent: list[Absent]
    unknown: list[Unknown]
    notes: list[str]
    approval: ApprovalRecord | None
    evidence: Evidence
    cautions: list[Caution] = []
    excluded: list[Excluded] = []
    accounts: list[Account] = []
    overall: list[Everyone] = []
    about: About = field(default_factory=About)
    charts: Charts = field(default_factory=Charts)
    stories: list[Story] = []

    @property
    def people(self) -> int | None:
        """The number of rows that are not excluded."""
        rows = self.evidence.data.get("rows")
        return rows - self.excluded_rows if isinstance(rows, int) else None

    @property
    def excluded_rows(self) -> int:
        return self.accounts[0].excluded if self.accounts else 0

    @property
    def plain_notes(self) -> list[str]:
        """The notes that are not cautions too. In the JSON only their text tells them apart."""
        cautions = {caution.text for caution in self.cautions}
        return [note for note in self.notes if note not in cautions]

    @property
    def title(self) -> str:
        named = filter(None, [self.policy.name or "The policy", self.policy.version])
        return self.about.title or printable(" ".join(named))

    @cached_property
    def tables(self) -> list[GroupTable]:
        """There are none for subgroups, which are too many. Each rule lists its worst."""
        tables = {
            pool.place: GroupTable(
                pool.grouping, pool.stratum, [], pool.metrics, cutoff=pool.cutoff
            )
            for pool in self.overall
        }
        for group in self.groups:
            if group.place not in tables:
                tables[group.place] = GroupTable(
                    group.grouping, group.stratum, [], {}, cutoff=group.cutoff
                )
            tables[group.place].groups.append(group)
        return [table for table in tables.values() if table.grouping not in self.about.overlapping]

    def with_caution(self, caution: Caution) -> Outcome:
        return replace(self, notes=[*self.notes, caution.text], cautions=[*self.cautions, caution])

    def shown_in(self, table: GroupTable) -> list[str]:
        """Its names, but for the definitions that name a group and have no value in it."""
        return [
            name
            for name in table.names
            if not self.column(name).names_a_group
            or any(group.metrics.get(name) is not None for group in table.groups)
        ]

    def column(self, name: str) -> Column:
        return self.about.columns.get(name) or Column("metric", name)


def ends_of(interval: Interval | None) -> tuple[float, float] | None:
    if interval is None:
        return None
    low, high = interval
    return -math.inf if low is None else low, math.inf if high is None else high


def level_of(rule: Rule) -> Level:
    return "require" if rule.level == "require" else "warn"


def waived_record(final: FinalVerdict) -> Waived | None:
    if final.waiver is None:
        return None
    return Waived(str(final.waiver.until), final.waiver.because, final.unwaived)
