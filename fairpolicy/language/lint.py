"""Advice on policies that compile but may not do what their authors meant."""

from __future__ import annotations

import datetime
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from fairpolicy.errors import Diagnostic
from fairpolicy.language import expressions as typed
from fairpolicy.language.model import Expect, Rule, Split, TypedPolicy
from fairpolicy.language.names import grouping_key
from fairpolicy.syntax import tree
from fairpolicy.syntax.source import Span

_Advice = Iterator[tuple[Span, str, str]]


class _Reach(NamedTuple):
    across: frozenset[frozenset[str]]
    metrics: frozenset[str]


def advise(policy: TypedPolicy, today: datetime.date) -> list[Diagnostic]:
    found = [*_on_rules(policy), *_on_unused(policy), *_on_exceptions(policy, today)]
    return [policy.document.source.diagnostic(*advice, "advice") for advice in sorted(found)]


def _on_rules(policy: TypedPolicy) -> _Advice:
    if not any(rule.level == "require" for rule in policy.rules):
        statements = policy.document.statements
        yield (
            statements[0].span if statements else Span(0, 0),
            "with no `require`, every check is inconclusive",
            "add a rule, such as: require max(one_vs_all(tpr)) <= 0.05",
        )
    unweighted = {_reach(rule) for rule in policy.rules if not rule.condition.weighted}

    @cache
    def is_backed(reach: _Reach) -> bool:
        return any(_backs(other, reach) for other in unweighted)

    for rule in policy.rules:
        if rule.condition.weighted and not is_backed(_reach(rule)):
            yield (
                rule.condition.span,
                "weights can hide a wide gap, and no unweighted rule stands beside this one",
                "add a rule on the same metric without `weighted by`",
            )
        if not rule.condition.metrics:
            hint = "compare a metric with a limit"
            yield rule.condition.span, "this rule reads nothing about the model", hint
        yield from empty_limits(rule)


def empty_limits(rule: Rule) -> _Advice:
    """Limits that hold nobody to anything, which is rarely what their author meant."""
    for node in typed.walk(rule.condition, into=lambda n: isinstance(n, typed.Junction)):
        if isinstance(node, typed.Inequality):
            yield from _on_limit(node)


def _reach(rule: Rule) -> _Reach:
    metrics = frozenset(metric.key for metric in rule.condition.metrics)
    return _Reach(frozenset(map(grouping_key, rule.across)), metrics)


def _backs(other: _Reach, rule: _Reach) -> bool:
    covers = not other.across or (bool(rule.across) and other.across >= rule.across)
    return covers and rule.metrics <= other.metrics


def _on_limit(node: typed.Inequality) -> _Advice:
    smaller, larger = node.sides
    limit = typed.constant_value(larger)
    if limit is not None and limit > 1 and _is_at_most_one(smaller):
        hint = f"for a percentage write {limit:g}%"
        yield larger.span, f"`{smaller.text}` is never above 1, so this limit always holds", hint
    match larger:
        case typed.Aggregation(kind="max", operands=(typed.Comparison(mode="ratio"),)):
            yield (
                larger.span,
                "a lower limit on the largest ratio holds as soon as one group does well",
                "use `min` to hold every group to it",
            )


def _is_at_most_one(node: typed.Expression) -> bool:
    match node:
        case typed.Aggregation(kind="max" | "min" | "mean", weight=None, operands=(operand,)):
            return _is_at_most_one(operand)
        case typed.Comparison(mode="gap") | typed.Overall():
            return _is_at_most_one(node.operand)
    return isinstance(node, typed.Metric) and node.kind.bounds == (0, 1)


def _on_unused(policy: TypedPolicy) -> _Advice:
    objective = policy.objective
    read = {*policy.metrics, *(objective.expression.metrics if objective else ())}
    for metric in policy.own_metrics:
        if metric not in read:
            yield metric.span, f"nothing reads `{metric.name}`", "use it in a rule, or delete it"
    across = [grouping for rule in policy.rules for grouping in rule.across]
    across += objective.across if objective else ()
    used = {*policy.within, *(a for grouping in (*policy.groupings, *across) for a in grouping)}
    statements: list[Split | Expect] = [*policy.splits, *policy.expects]
    for statement in statements:
        if policy.groupings and statement.attribute not in used:
            problem = f"`{statement.attribute}` is in no grouping and no stratum"
            yield statement.span, problem, "add it to `groups`, or correct its spelling"


def _on_exceptions(policy: TypedPolicy, today: datetime.date) -> _Advice:
    for waiver in policy.waivers:
        if waiver.until < today:
            yield waiver.span, f"this waiver ran out on {waiver.until}", "delete it"
    if policy.ignore_unknown and policy.ignore_unknown.share == 1:
        yield (
            policy.ignore_unknown.span,
            "any number of people may go unmeasured",
            "set a limit: ignore unknown up to 5%",
        )
    if policy.review_by and policy.review_by < today:
        for statement in policy.document.statements:
            if isinstance(statement, tree.Setting) and statement.keyword == "review by":
                yield statement.span, "the review is overdue", "review it and set a new date"
