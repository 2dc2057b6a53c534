"""The proof that whatever passes one policy passes another, on any data and any day.

It sees through definitions, aliases, flipped comparisons, the order of `and` and `or`, and rules
that are split or merged. It knows that a mean lies between the smallest value and the largest, and
does no other algebra.

A wider `ignore` has no direction: it hides a failing group, but can leave too few groups for a
pass. Moved bands and a new weighting usually have none either. A policy with no `require` passes
nothing, so losing the last one or gaining the first is `unknown`.
"""

from __future__ import annotations

import datetime
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, replace

from fairpolicy.language.expressions import (
    Aggregation,
    Condition,
    Inequality,
    Junction,
    Node,
    Number,
    own_columns,
    walk,
)
from fairpolicy.language.implication import Prover
from fairpolicy.language.model import Grouping, Rule, Split, TypedPolicy
from fairpolicy.language.names import grouping_key, match_key, seems_no_answer, similar_names
from fairpolicy.language.statements import without_labels
from fairpolicy.tools.diff.coverage import unproved


@dataclass(frozen=True)
class _Duty:
    """One `require` on one grouping. Duties with equal `scope` look at the same groups.

    `order` is the order of the grouping's attributes, where a named group depends on it. `varied`
    are the inputs that must not be the same in every row.
    """

    scope: object
    order: tuple[str, ...] | None
    demands: frozenset[Condition]
    waived_until: datetime.date | None
    confidence: float | None
    varied: frozenset[str]

    def can_serve(self, goal: _Duty) -> bool:
        """Whether it binds on each day on which the goal does, and is held to as much evidence."""
        binds = self.waived_until is None or (
            goal.waived_until is not None and self.waived_until <= goal.waived_until
        )
        same_order = None in (self.order, goal.order) or self.order == goal.order
        as_sure = (self.confidence or 0) >= (goal.confidence or 0)
        return binds and same_order and as_sure and self.varied >= goal.varied


class _Facts:
    """What some duties demand, indexed so that a proof seldom has to try all of it.

    The index only chooses what the prover is shown first. It proves nothing itself.
    """

    def __init__(self, duties: Iterable[_Duty]) -> None:
        self._demands = {demand for duty in duties for demand in duty.demands}
        # For each thing that is measured, this holds the tightest demand of each form.
        self._tightest: dict[Node, dict[Hashable, Condition]] = {}
        for demand in sorted(self._demands, key=lambda demand: (_slack(demand), demand.key)):
            form = _form(demand)
            for subject in _measured(demand):
                self._tightest.setdefault(subject, {}).setdefault(form, demand)

    def prove(self, goal: Condition, prover: Prover, limits_only: bool) -> bool:
        if goal in self._demands:
            return True
        likely: set[Condition] = set()
        for subject in _measured(goal):
            likely.update(self._tightest.get(subject, {}).values())
        return any(prover.follows(goal, facts, limits_only) for facts in (likely, self._demands))


def unknown_share(policy: TypedPolicy) -> float:
    return policy.ignore_unknown.share if policy.ignore_unknown else 0.0


def is_as_strict(policy: TypedPolicy, other: TypedPolicy) -> bool:
    """True only when whatever passes `policy` is proved to pass `other`.

    A policy with no `require` passes nothing. That is not called strict: such a policy stands only
    beside one that reports the same things.
    """
    if unproved(policy) or unproved(other):
        # Nobody has said how such a part bears on the rest, so nothing but the labels may differ.
        return unproved(policy) == unproved(other) and without_labels(policy) == without_labels(
            other
        )
    prover = Prover()
    if not (policy.requirements and other.requirements):
        return _reports(policy, prover) == _reports(other, prover)
    return _reads_data_as_strictly(policy, other) and _meets_all_duties(policy, other, prover)


def _reads_data_as_strictly(policy: TypedPolicy, other: TypedPolicy) -> bool:
    """Whether it makes the same strata of the same rows, and tolerates no more in the data."""
    same_strata = grouping_key(policy.within) == grouping_key(other.within)
    # Without `groups`, the caller also chooses the strata.
    if not same_strata or bool(policy.groupings) != bool(other.groupings):
        return False
    if not policy.groupings and grouping_key(policy.controls) != grouping_key(other.controls):
        return False  # The caller's grouping is what the controls leave of the features.
    if unknown_share(policy) > unknown_share(other) or not _expected(other) <= _expected(policy):
        return False
    if not policy.allowed <= other.allowed or _rows(policy) != _rows(other):
        return False
    caps = _caps(other)
    if any(share > caps[condition] for condition, share in _caps(policy).items()):
        return False
    if caps and _expected(policy) != _expected(other):
        return False  # Excluded rows that are not expected join the blank ones under the cap.
    return _vouched_for(policy) <= _vouched_for(other)


def _meets_all_duties(policy: TypedPolicy, other: TypedPolicy, prover: Prover) -> bool:
    """Whether each duty of `other` follows from those of `policy` that can serve it."""
    waived = [grouping for waiver in policy.waivers + other.waivers for grouping in waiver.across]
    duties = set(_duties(policy, waived, prover))
    duties_by_scope: dict[object, list[_Duty]] = {}
    for duty in duties:
        duties_by_scope.setdefault(duty.scope, []).append(duty)
    # Goals that differ only in their demands are served by the same facts.
    facts_by_terms: dict[_Duty, _Facts] = {}
    for goal in _duties(other, waived, prover):
        if goal in duties:
            continue
        terms = replace(goal, demands=frozenset())
        if terms not in facts_by_terms:
            candidates = duties_by_scope.get(goal.scope, [])
            if not prover.has_steps(len(candidates)):
                return False
            facts_by_terms[terms] = _Facts(duty for duty in candidates if duty.can_serve(goal))
        facts = facts_by_terms[terms]
        # The width of an interval depends on all that its condition reads, and on how it reads it.
        limits_only = goal.confidence is not None
        if not all(facts.prove(demand, prover, limits_only) for demand in goal.demands):
            return False
    return True


def _duties(policy: TypedPolicy, waived: list[Grouping], prover: Prover) -> Iterator[_Duty]:
    ignored = _ignored(policy, prover)
    for rule in policy.requirements:
        condition = rule.condition
        demands = prover.demands(condition)
        inputs = frozenset(role for metric in condition.metrics for role in metric.kind.inputs)
        waivers = [waiver for waiver in policy.waivers if waiver.rule == rule.name]
        # The caller's grouping is one that a waiver names, or any other.
        for grouping in rule.across or policy.groupings or [*dict.fromkeys(waived), ()]:
            waiver_ends = [waiver.until for waiver in waivers if waiver.covers(rule, grouping)]
            yield _Duty(
                scope=_scope(policy, rule, grouping, ignored),
                order=tuple(map(match_key, grouping)) if condition.reference_lengths else None,
                demands=demands,
                waived_until=max(waiver_ends, default=None),
                confidence=None if condition.reads_only_counts else policy.confidence,
                varied=inputs - {"y_true"},
            )


def _scope(
    policy: TypedPolicy, rule: Rule, grouping: Grouping, ignored: frozenset[object]
) -> object:
    """Equal for two rules that look at the same groups."""
    is_stated = bool(rule.across or policy.groupings)
    read = grouping_key(grouping + policy.within + rule.condition.controlled)
    splits = [
        split for split in policy.splits if not is_stated or match_key(split.attribute) in read
    ]
    return (
        is_stated,
        grouping_key(grouping),
        frozenset(map(_bands, splits)),
        # Blanks in any of a rule's controls count together against the cap.
        grouping_key(rule.condition.controlled),
        # The caps on lost rows hold of each group that is not ignored.
        ignored,
        # A rule on counts alone judges the ignored groups too.
        bool(ignored) and rule.condition.reads_only_counts,
    )


def _measured(demand: Condition) -> Iterator[Node]:
    """The values that a demand limits, from inside any aggregations."""
    outer = Junction | Inequality | Aggregation
    for node in walk(demand, into=lambda node: isinstance(node, outer)):
        if not isinstance(node, outer | Number):
            yield node


def _form(demand: Condition) -> Hashable:
    """A demand's inequalities without their limits."""
    return frozenset(
        (node.operator, *(None if isinstance(side, Number) else side for side in node.sides))
        for node in walk(demand)
        if isinstance(node, Inequality)
    )


def _slack(demand: Condition) -> float:
    """Of two demands of one form, the tighter has less."""
    slack = 0.0
    for node in walk(demand):
        if isinstance(node, Inequality):
            smaller, larger = node.sides
            if isinstance(larger, Number):
                slack += larger.value
            if isinstance(smaller, Number):
                slack -= smaller.value
    return slack


def _bands(split: Split) -> object:
    return match_key(split.attribute), split.key


def _expected(policy: TypedPolicy) -> set[object]:
    expected: set[object] = set()
    for expect in policy.expects:
        split = policy.split_of(expect.attribute)
        bands = _bands(split) if split else None
        expected.add((match_key(expect.attribute), grouping_key(expect.values), bands))
    return expected


def _vouched_for(policy: TypedPolicy) -> set[tuple[str, str]]:
    """The values that would block a pass if they were not expected, so that `expect` loosens."""
    vouched = set()
    tested = grouping_key(own_columns(policy.all_metrics))
    for expect in policy.expects:
        doubtful = [value for value in expect.values if seems_no_answer(value)]
        doubtful += [name for names in similar_names(expect.values) for name in names]
        if match_key(expect.attribute) in tested:  # Any word may look like one that it lists.
            doubtful += expect.values
        vouched |= {(match_key(expect.attribute), match_key(value)) for value in doubtful}
    return vouched


def _rows(policy: TypedPolicy) -> object:
    """Equal for policies that make the same groups, outcomes and decisions of the same rows."""
    return (
        _caps(policy).keys(),
        {
            (match_key(merge.attribute), match_key(value), match_key(merge.into or ""))
            for merge in policy.merges
            for value in merge.values
        },
        {(match_key(period.attribute), period.unit) for period in policy.periods},
        {role: when.key for role, when in policy.whens.items()},
        match_key(policy.weight or ""),
        match_key(policy.cluster or ""),
        match_key(policy.pair or ""),
        policy.estimate and policy.estimate.key,
    )


def _caps(policy: TypedPolicy) -> dict[Hashable, float]:
    """The lowest cap for each condition of `exclude`."""
    falling = sorted(policy.exclusions, key=lambda exclusion: -exclusion.share)
    return {exclusion.condition.key: exclusion.share for exclusion in falling}


def _ignored(policy: TypedPolicy, prover: Prover) -> frozenset[object]:
    """Leaving out more is not simply looser: too few groups may remain for a pass."""
    return frozenset(
        (target, prover.condition(ignore.condition))
        for target, ignores in (("groups", policy.ignore_groups), ("strata", policy.ignore_strata))
        for ignore in ignores
    )


def _reports(policy: TypedPolicy, prover: Prover) -> object:
    """Equal for policies that report the same things."""
    return (
        {prover.expression(value) for value in policy.definitions.values()},
        {
            (
                rule.level,
                prover.condition(rule.condition),
                frozenset(map(grouping_key, rule.across)),
            )
            for rule in policy.rules
        },
        set(map(grouping_key, policy.groupings)),
        grouping_key(policy.within),
        set(map(_bands, policy.splits)),
        _ignored(policy, prover),
        (_rows(policy), _caps(policy)),
    )
