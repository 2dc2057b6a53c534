"""Each difference between the rules of two policies, in one sentence."""

from collections.abc import Callable, Hashable, Iterator

from fairpolicy.language.english import describe, describe_groupings, on_groups
from fairpolicy.language.expressions import (
    Aggregation,
    Condition,
    Inequality,
    Number,
    excuse_of,
    walk,
)
from fairpolicy.language.implication import Prover
from fairpolicy.language.model import Rule, TypedPolicy
from fairpolicy.language.names import ordered_key
from fairpolicy.language.statements.base import reworded

_Pair = tuple[Rule | None, Rule | None]
_NOUNS = {"require": "requirement", "warn": "warning"}


def rule_changes(old: TypedPolicy, new: TypedPolicy, prover: Prover) -> Iterator[str]:
    for before, after in paired(old, new, prover):
        if before and after:
            yield from _level_and_name(before, after)
            yield from _condition(before, after, prover)
            yield from _across(before, after, old, new)
            yield from reworded(f"The reason for `{after.name}`", before.because, after.because)
        elif rule := before or after:
            name = f" `{rule.name}`" if rule.is_named else ""
            subject = f"{_NOUNS[rule.level]}{name}"
            opening = f"The {subject} is gone, which asked" if before else f"A new {subject} asks"
            yield f"{opening} that {describe(rule.condition)}{on_groups(rule.across)}."


def paired(old: TypedPolicy, new: TypedPolicy, prover: Prover) -> list[_Pair]:
    """Pairs each old rule with its new counterpart. A rule that went or came has None.

    The counterpart is the rule of the same name, or else of the same meaning, or else the one
    that measures the same thing.
    """

    def measured(rule: Rule) -> Hashable:
        condition = prover.condition(rule.condition)
        sides = condition.children if isinstance(condition, Inequality) else (condition,)
        return tuple(None if isinstance(side, Number) else side for side in sides)

    likenesses: list[Callable[[Rule], Hashable]] = [
        lambda rule: rule.name if rule.is_named else id(rule),
        lambda rule: (prover.condition(rule.condition), rule.level, rule.across),
        lambda rule: prover.condition(rule.condition),
        measured,
    ]
    partners: dict[int, Rule] = {}
    unpaired = dict(enumerate(new.rules))
    for likeness in likenesses:
        alike: dict[Hashable, list[int]] = {}
        for index, rule in reversed(unpaired.items()):
            alike.setdefault(likeness(rule), []).append(index)
        for index, rule in enumerate(old.rules):
            if index not in partners and (candidates := alike.get(likeness(rule))):
                partners[index] = unpaired.pop(candidates.pop())
    kept: list[_Pair] = [(rule, partners.get(index)) for index, rule in enumerate(old.rules)]
    return kept + [(None, rule) for rule in unpaired.values()]


def _level_and_name(before: Rule, after: Rule) -> Iterator[str]:
    if before.name != after.name and (before.is_named or after.is_named):
        yield f"The rule `{before.name}` is now known as `{after.name}`."
    if (before.level, after.level) == ("require", "warn"):
        yield f"`{after.name}` is now only a warning, so a model that breaks it no longer fails."
    if (before.level, after.level) == ("warn", "require"):
        yield f"`{after.name}` is now required; before, it was only a warning."


def _condition(before: Rule, after: Rule, prover: Prover) -> Iterator[str]:
    old, new = prover.demands(before.condition), prover.demands(after.condition)
    if old == new:
        yield from _excuse(before, after, prover)
        return
    asks_no_more = all(prover.follows(demand, old) for demand in new)
    asks_no_less = all(prover.follows(demand, new) for demand in old)
    if _aggregations(before.condition, "weight") != _aggregations(after.condition, "weight"):
        verb = "weights the groups in a new way"
    elif _aggregations(before.condition, "kind") != _aggregations(after.condition, "kind"):
        verb = "sums up the groups in a new way"
    elif asks_no_more != asks_no_less:
        verb = "is eased" if asks_no_more else "is tightened"
    else:
        verb = "has changed"
    subject = f"`{after.name}`" if after.is_named else f"A {_NOUNS[after.level]}"
    was, now = describe(before.condition), describe(after.condition)
    if was == now:  # They are too long to be put into words whole.
        was, now = f"`{before.condition.text}`", f"`{after.condition.text}`"
    yield f"{subject} {verb}: it now asks that {now}; before, {_short(was, now)}."


def _excuse(before: Rule, after: Rule, prover: Prover) -> Iterator[str]:
    """For two rules that pass the same models, and may differ in which of the others fail."""
    old, new = excuse_of(before.condition), excuse_of(after.condition)
    if (old and prover.condition(old)) != (new and prover.condition(new)):
        was, now = (
            f"is inconclusive if {describe(excuse)}" if excuse else "always fails"
            for excuse in (old, new)
        )
        yield f"Under `{after.name}`, a miss now {now}; before, it {was}."


def _aggregations(condition: Condition, feature: str) -> set[str]:
    """The weights or the kinds, as `feature` says, of the condition's aggregations."""
    values = {getattr(node, feature) for node in walk(condition) if isinstance(node, Aggregation)}
    return values - {None}


def _short(was: str, now: str) -> str:
    """Only the old limit, where the rest of the clause is the same."""
    subject, _, limit = was.rpartition(" is ")
    return limit if subject and subject == now.rpartition(" is ")[0] else f"that {was}"


def _across(before: Rule, after: Rule, old: TypedPolicy, new: TypedPolicy) -> Iterator[str]:
    if not (before.across or after.across):
        return
    sides = before.across or old.groupings, after.across or new.groupings
    keys = [{ordered_key(grouping) for grouping in side} for side in sides]
    if keys[0] != keys[1]:
        was, now = (describe_groupings(side) or "that the caller chooses" for side in sides)
        yield f"`{after.name}` is now judged on groups {now}; before, on groups {was}."
