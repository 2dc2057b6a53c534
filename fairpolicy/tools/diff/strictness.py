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
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace

from fairpolicy.language.expressions import Condition
from fairpolicy.language.implication import Prover
from fairpolicy.language.model import Grouping, Split, TypedPolicy
from fairpolicy.language.names import grouping_key, match_key, seems_no_answer, similar_names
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


def unknown_share(policy: TypedPolicy) -> float:
    return policy.ignore_unknown.share if policy.ignore_unknown else 0.0


def is_as_strict(policy: TypedPolicy, other: TypedPolicy) -> bool:
    """True only when whatever passes `policy` is proved to pass `other`.

    A policy with no `require` passes nothing. That is not called strict: such a policy stands only
    beside one that reports the same things.
    """
    if unproved(policy) or unproved(other):
        # Nobody has said how such a part bears on the rest, so nothing but the labels may differ.
        one, two = (
            (unproved(p), replace(p, name=None, version=None, owner=None, review_by=None))
            for p in (policy, other)
        )
        return one == two
    prover = Prover()
    if not (policy.requirements and other.requirements):
        return _reports(policy, prover) == _reports(other, prover)
    same_strata = grouping_key(policy.within) == grouping_key(other.within)
    # Without `groups`, the caller also chooses the strata.
    if not same_strata or bool(policy.groupings) != bool(other.groupings):
        return False
    if not policy.groupings and grouping_key(policy.controls) != grouping_key(other.controls):
        return False  # the caller's grouping is what the controls leave of the features
    if unknown_share(policy) > unknown_share(other) or not _expected(other) <= _expected(policy):
        return False
    if not policy.allowed <= other.allowed or _rows(policy) != _rows(other):
        return False
    caps = _caps(other)
    if any(share > caps[condition] for condition, share in _caps(policy).items()):
        return False
    if caps and _expected(policy) != _expected(other):
        return False  # excluded rows that are not expected join the blank ones under the cap
    if not _vouched_for(policy) <= _vouched_for(other):
        return False
    waived = [grouping for w in policy.waivers + other.waivers for grouping in w.across]
    facts: dict[object, list[_Duty]] = {}
    for duty in _duties(policy, waived, prover):
        facts.setdefault(duty.scope, []).append(duty)
    known = {duty for duties in facts.values() for duty in duties}
    return all(
        goal in known or _is_met(goal, facts.get(goal.scope, []), prover)
        for goal in _duties(other, waived, prover)
    )


def _is_met(goal: _Duty, duties: list[_Duty], prover: Prover) -> bool:
    if not prover.has_steps(len(duties)):
        return False
    serving = [duty for duty in duties if duty.can_serve(goal)]
    facts = {demand for duty in serving for demand in duty.demands}
    # The width of an interval depends on all that its condition reads, and on how it reads it.
    limits_only = goal.confidence is not None
    return all(prover.follows(demand, facts, limits_only) for demand in goal.demands)


def _duties(policy: TypedPolicy, waived: list[Grouping], prover: Prover) -> Iterator[_Duty]:
    ignored = _ignored(policy, prover)
    for rule in policy.requirements:
        demands, counts_only = prover.demands(rule.condition), rule.condition.reads_only_counts
        inputs = frozenset(role for metric in rule.condition.metrics for role in metric.kind.inputs)
        waivers = [waiver for waiver in policy.waivers if waiver.rule == rule.name]
        stated = rule.across or policy.groupings
        # The caller's grouping is one that a waiver names, or any other.
        for grouping in stated or [*dict.fromkeys(waived), ()]:
            read = grouping_key(grouping + policy.within + rule.condition.controlled)
            splits = [s for s in policy.splits if not stated or match_key(s.attribute) in read]
            bands = frozenset(_bands(split) for split in splits)
            yield _Duty(
                (
                    bool(stated),
                    grouping_key(grouping),
                    bands,
                    # Blanks in any of a rule's controls count together against the cap.
                    grouping_key(rule.condition.controlled),
                    # The caps on lost rows hold of each group that is not ignored.
                    ignored,
                    # A rule on counts alone judges the ignored groups too.
                    bool(ignored) and counts_only,
                ),
                tuple(map(match_key, grouping)) if rule.condition.reference_lengths else None,
                demands,
                max((w.until for w in waivers if w.covers(rule, grouping)), default=None),
                None if counts_only else policy.confidence,
                inputs - {"y_true"},
            )


def _bands(split: Split) -> object:
    return match_key(split.attribute), split.key


def _expected(policy: TypedPolicy) -> set[object]:
    return {
        (match_key(e.attribute), grouping_key(e.values), split and _bands(split))
        for e in policy.expects
        for split in [policy.split_of(e.attribute)]
    }


def _vouched_for(policy: TypedPolicy) -> set[tuple[str, str]]:
    """The groups that would block a pass if they were not expected, so that `expect` loosens."""
    found = set()
    for expect in policy.expects:
        doubtful = [value for value in expect.values if seems_no_answer(value)]
        doubtful += [name for names in similar_names(expect.values) for name in names]
        found |= {(match_key(expect.attribute), match_key(value)) for value in doubtful}
    return found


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
        policy.estimate and policy.estimate.key,
    )


def _caps(policy: TypedPolicy) -> dict[Hashable, float]:
    """The lowest for each condition of `exclude`."""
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
