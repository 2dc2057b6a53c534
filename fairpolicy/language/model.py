"""The typed policy."""

import datetime
from dataclasses import dataclass, field
from functools import cached_property

from fairpolicy.language.expressions import (
    Comparison,
    Condition,
    Expression,
    Metric,
    Node,
    is_mean,
    walk,
)
from fairpolicy.language.names import grouping_key, match_key
from fairpolicy.language.rows import EachClass, Rank, RowCondition, When
from fairpolicy.syntax.source import Span
from fairpolicy.syntax.tree import Document

Grouping = tuple[str, ...]


@dataclass(frozen=True)
class Split:
    """`in_upper[i]` says that `boundaries[i]` itself belongs to `labels[i + 1]`.

    Bands with one label, which then has one spelling, are one group. People in a band whose
    label is empty are unknown.
    """

    attribute: str
    labels: tuple[str, ...]
    boundaries: tuple[float, ...]
    in_upper: tuple[bool, ...]
    span: Span = field(compare=False)

    @property
    def groups(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, self.labels)))

    @property
    def key(self) -> object:
        """Equal for splits that put every number in the same group."""
        return tuple(map(match_key, self.labels)), self.boundaries, self.in_upper


@dataclass(frozen=True)
class Period:
    """`split … by`. `unit` is `year`, `quarter`, `month`, `week` or `day`."""

    attribute: str
    unit: str
    span: Span = field(compare=False)


@dataclass(frozen=True)
class Monitor:
    """It covers each whole period from that of `start` to that of `until`."""

    column: str
    unit: str
    start: datetime.date
    until: datetime.date
    span: Span = field(compare=False)


@dataclass(frozen=True)
class Merge:
    """`into` is None for `unknown`."""

    attribute: str
    values: tuple[str, ...]
    into: str | None
    span: Span = field(compare=False)


@dataclass(frozen=True)
class Exclusion:
    """`share` is the cap, and `text` the condition as `fmt` writes it."""

    condition: RowCondition
    share: float
    because: str
    text: str = field(compare=False)
    span: Span = field(compare=False)


@dataclass(frozen=True)
class Positive:
    """`words` follow "people who". `text` is the whole statement, for errors to quote."""

    words: str | None
    when: When | None
    text: str = field(compare=False)
    span: Span = field(compare=False)


@dataclass(frozen=True)
class EstimatedAttribute:
    """`columns` hold each row's chance of being in each of `groups`."""

    attribute: str
    groups: tuple[str, ...]
    columns: tuple[str, ...]
    because: str
    span: Span = field(compare=False)

    @property
    def key(self) -> object:
        pairs = zip(map(match_key, self.groups), map(match_key, self.columns), strict=True)
        return match_key(self.attribute), frozenset(pairs)


@dataclass(frozen=True)
class Expect:
    attribute: str
    values: tuple[str, ...]
    span: Span = field(compare=False)


@dataclass(frozen=True)
class Ignore:
    condition: Condition
    because: str


@dataclass(frozen=True)
class IgnoreUnknown:
    """`share` is 1 when the statement has no `up to`."""

    share: float
    because: str
    span: Span = field(compare=False)


@dataclass(frozen=True)
class Rule:
    """`level` is `require` or `warn`. An unnamed rule's `name` is its condition's text."""

    name: str
    level: str
    condition: Condition
    across: tuple[Grouping, ...]
    because: str | None
    is_named: bool
    span: Span = field(compare=False)


@dataclass(frozen=True)
class Objective:
    """`direction` is `minimize` or `maximize`."""

    direction: str
    expression: Expression
    across: tuple[Grouping, ...]


@dataclass(frozen=True)
class Waiver:
    rule: str
    across: tuple[Grouping, ...]
    until: datetime.date
    because: str
    span: Span = field(compare=False)

    def covers(self, rule: Rule, grouping: Grouping) -> bool:
        """Whether it is for this rule on this grouping. It may have run out all the same."""
        keys = map(grouping_key, self.across)
        return rule.name == self.rule and (not self.across or grouping_key(grouping) in keys)


@dataclass(frozen=True)
class Allowance:
    """`allow`: the data really are as the obstacle of this `kind` finds them."""

    kind: str
    because: str
    span: Span = field(compare=False)


@dataclass(frozen=True)
class Direction:
    """`higher is …`. `way` is HIGHER if more of each subject serves a group better, or LOWER."""

    way: int
    subjects: tuple[Expression, ...]
    span: Span = field(compare=False)


@dataclass(frozen=True)
class Example:
    """`expected` pairs each named rule with its verdict: `pass`, `fail` or `inconclusive`."""

    title: str
    attributes: dict[str, tuple[str, ...]]
    values: dict[Metric, tuple[float, ...]]
    expected: tuple[tuple[Rule, str], ...]
    span: Span = field(default=Span(0, 0), compare=False)
    deviations: dict[Metric, tuple[float, ...]] = field(default_factory=dict)

    @property
    def controls(self) -> set[str]:
        """The attributes that make layers, and no groups."""
        return {name for rule, _ in self.expected for name in rule.condition.controlled}


@dataclass(frozen=True)
class TypedPolicy:
    """Each attribute has one spelling throughout: that of the first statement to compile.

    A field's default is what a policy without that statement means.
    """

    document: Document = field(compare=False, repr=False)
    name: str | None = None
    version: str | None = None
    owner: str | None = None
    review_by: datetime.date | None = None
    confidence: float | None = None
    groupings: tuple[Grouping, ...] = ()
    within: tuple[str, ...] = ()
    splits: tuple[Split, ...] = ()
    expects: tuple[Expect, ...] = ()
    ignore_groups: tuple[Ignore, ...] = ()
    ignore_strata: tuple[Ignore, ...] = ()
    ignore_unknown: IgnoreUnknown | None = None
    own_metrics: tuple[Metric, ...] = ()
    definitions: dict[str, Expression] = field(default_factory=dict)
    rules: tuple[Rule, ...] = ()
    objective: Objective | None = None
    waivers: tuple[Waiver, ...] = ()
    examples: tuple[Example, ...] = ()
    syntax: int | None = field(default=None, compare=False)
    exclusions: tuple[Exclusion, ...] = ()
    merges: tuple[Merge, ...] = ()
    periods: tuple[Period, ...] = ()
    monitor: Monitor | None = None
    outcome: Positive | None = None
    decision: Positive | None = None
    weight: str | None = None
    baseline: Positive | None = None
    cluster: str | None = None
    pair: str | None = None
    estimate: EstimatedAttribute | None = None
    allowances: tuple[Allowance, ...] = ()
    directions: tuple[Direction, ...] = ()
    row_noun: str | None = None

    @property
    def whens(self) -> dict[str, When]:
        """What the policy says is positive, for each role that has a `when`."""
        roles = {"y_true": self.outcome, "y_pred": self.decision, "y_baseline": self.baseline}
        return {role: stated.when for role, stated in roles.items() if stated and stated.when}

    @property
    def lists(self) -> str | None:
        """The column that makes the lists, if the decision is the top of each."""
        when = self.whens.get("y_pred")
        return when.per if isinstance(when, Rank) else None

    @property
    def classes(self) -> tuple[str, ...]:
        """Those through which the outcome and the decision turn together."""
        outcome = self.whens.get("y_true")
        return outcome.classes if isinstance(outcome, EachClass) else ()

    @property
    def has_sums_by_grouping(self) -> bool:
        """Whether some of its sums hold only for the groupings that they were taken for."""
        return bool(self.cluster or self.pair or self.estimate)

    @property
    def reads_chances(self) -> bool:
        """Whether it judges the scores as probabilities."""
        return any(metric.kind.needs_probabilities for metric in self.metrics)

    def varies_by_cutoff(self, node: Node) -> bool:
        """Whether it is judged at each cut-off or class, and not only once."""
        turning = {"y_pred", "y_true"} if self.classes else {"y_pred"}
        kinds = (metric.kind for metric in node.metrics)
        return any(not kind.classes and turning.intersection(kind.inputs) for kind in kinds)

    @cached_property
    def flipping(self) -> set[Metric]:
        """The metrics whose `flips` a check reads."""
        comparisons = (node for node in walk(*self.checked) if isinstance(node, Comparison))
        return {node.metrics[0] for node in comparisons if node.mode == "flips"}

    @property
    def grouped(self) -> tuple[str, ...]:
        """Each attribute of a grouping that the policy names."""
        across = [grouping for rule in self.rules for grouping in rule.across]
        if self.objective:
            across += self.objective.across
        return tuple(
            dict.fromkeys(name for grouping in (*self.groupings, *across) for name in grouping)
        )

    @property
    def requirements(self) -> list[Rule]:
        return [rule for rule in self.rules if rule.level == "require"]

    @property
    def checked(self) -> tuple[Node, ...]:
        """All that a check evaluates. The objective is no part of it."""
        return (
            *self.definitions.values(),
            *(rule.condition for rule in self.rules),
            *(ignore.condition for ignore in self.ignore_groups + self.ignore_strata),
        )

    @cached_property
    def metrics(self) -> tuple[Metric, ...]:
        """Each metric that a check reads."""
        return tuple(node for node in walk(*self.checked) if isinstance(node, Metric))

    @cached_property
    def controls(self) -> tuple[str, ...]:
        """Each attribute that a check controls for."""
        return tuple(dict.fromkeys(name for node in self.checked for name in node.controlled))

    @cached_property
    def reads_spread(self) -> bool:
        """Whether a check needs second moments."""
        comparisons = (node for node in walk(*self.checked) if isinstance(node, Comparison))
        return (
            self.confidence is not None
            or bool(self.pair)
            or any(
                node.reads_spread or (node.controls and is_mean(node.operand))
                for node in comparisons
            )
        )

    @property
    def all_metrics(self) -> tuple[Metric, ...]:
        """Each metric that a check or training reads."""
        trained = self.objective.expression.metrics if self.objective else ()
        return tuple(dict.fromkeys((*self.metrics, *trained)))

    @property
    def allowed(self) -> set[str]:
        """The kinds of obstacle that stop no pass."""
        return {allowance.kind for allowance in self.allowances}

    def allowance_of(self, kind: str) -> Allowance | None:
        return next((allowance for allowance in self.allowances if allowance.kind == kind), None)

    def is_estimated(self, attribute: str) -> bool:
        return bool(self.estimate and match_key(self.estimate.attribute) == match_key(attribute))

    def split_of(self, attribute: str) -> Split | None:
        key = match_key(attribute)
        return next((split for split in self.splits if match_key(split.attribute) == key), None)

    def period_of(self, attribute: str) -> Period | None:
        key = match_key(attribute)
        return next((period for period in self.periods if match_key(period.attribute) == key), None)

    def merges_of(self, attribute: str) -> list[Merge]:
        return self._merges.get(match_key(attribute), [])

    @cached_property
    def _merges(self) -> dict[str, list[Merge]]:
        by_attribute: dict[str, list[Merge]] = {}
        for merge in self.merges:
            by_attribute.setdefault(match_key(merge.attribute), []).append(merge)
        return by_attribute

    def merged(self, attribute: str) -> dict[str, str | None]:
        """What each merged value becomes, by the value's `match_key`. None is unknown."""
        merges = self.merges_of(attribute)
        return {match_key(value): merge.into for merge in merges for value in merge.values}

    def expect_of(self, attribute: str) -> Expect | None:
        key = match_key(attribute)
        return next((expect for expect in self.expects if match_key(expect.attribute) == key), None)
