"""`require` and `warn`."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from fairpolicy.language import expressions as typed
from fairpolicy.language import model
from fairpolicy.language.context import Context
from fairpolicy.language.english import describe, describe_rule, sentence
from fairpolicy.language.implication import Prover
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import grouping_key
from fairpolicy.language.statements.base import Advice, Day, Section, Sentences, Statement
from fairpolicy.language.statements.rule_changes import rule_changes
from fairpolicy.language.units import range_of, sets_no_mark
from fairpolicy.syntax import tree
from fairpolicy.syntax.formatter import format_span
from fairpolicy.syntax.source import Span

# A weighted or a controlled rule should have a plain one beside it. Each key is that property of
# a condition, and each value is the advice for a rule that stands alone.
_NEED_BACKING = {
    "weighted": (
        "weights can hide a wide gap, and no unweighted rule stands beside this one",
        "add a rule on the same metric without `weighted by`",
    ),
    "controlled": (
        "a control can carry the bias, and no uncontrolled rule stands beside this one",
        "add a rule or a warning on the same metric without `controlling for`",
    ),
}


class RuleStatement(Statement[model.Rule]):
    rule = "rule"
    field = "rules"
    kind = "rule"
    section = Section.RULES

    def compile(self, written: tree.Clause, context: Context) -> model.Rule:
        is_named = ":" in written.words
        stated = written.parts[1 if is_named else 0]
        if is_named:
            name = written.first(tree.Name).text
        else:
            name = format_span(context.policy.document, stated.span)
        if is_named and name in context.rules:
            context.faults.add(written.parts[0].span, f"two rules are named `{name}`", "rename one")
        context.rules[name] = None
        across = context.across(written)
        because = context.because(written) if written.all(tree.Text) else None
        condition = context.typer.condition(stated)
        context.check_references(condition, across)
        rule = model.Rule(
            name, written.words[0], condition, across, because, is_named, written.span
        )
        context.rules[name] = rule
        return rule

    def say(self, rule: model.Rule, today: Day) -> str:
        return sentence(describe(rule.condition))

    def hover(self, policy: TypedPolicy, index: int, today: Day) -> str:
        return describe_rule(policy, policy.rules[index])

    def advise(self, policy: TypedPolicy, today: Day) -> Advice:
        if not policy.requirements:
            statements = policy.document.statements
            yield (
                statements[0].span if statements else Span(0, 0),
                "with no `require`, every check is inconclusive",
                "add a rule, such as: require max(one_vs_all(tpr)) <= 0.05",
            )
        for feature, (problem, hint) in _NEED_BACKING.items():
            for rule in _unbacked(policy.rules, feature):
                yield rule.condition.span, problem, hint
        for rule in policy.rules:
            if not rule.condition.metrics:
                hint = "compare a metric with a limit"
                yield rule.condition.span, "this rule reads nothing about the model", hint
            yield from empty_limits(rule)
        for rule in policy.requirements:
            yield from _passes_on_a_test(rule)

    def changes(self, old: TypedPolicy, new: TypedPolicy, prover: Prover) -> Sentences:
        yield from rule_changes(old, new, prover)
        if old.requirements and not new.requirements:
            yield (
                "Nothing is required any more, so no model can fail the policy, "
                "and none can pass it."
            )
        if new.requirements and not old.requirements:
            yield "The policy can now pass or fail a model; before, it required nothing."


class _Reach(NamedTuple):
    """The groupings that a rule names, and the metrics that it reads."""

    across: frozenset[frozenset[str]]
    metrics: frozenset[str]


def empty_limits(rule: model.Rule) -> Advice:
    """Limits that hold nobody to anything, which is rarely what their author meant."""
    required = typed.required_part(rule.condition)
    for node in typed.walk(required, into=lambda n: isinstance(n, typed.Junction)):
        if isinstance(node, typed.Inequality):
            yield from _on_limit(node)


def _passes_on_a_test(rule: model.Rule) -> Advice:
    """A test that finds nothing has not shown that there is nothing to find."""
    for node in typed.conjuncts(rule.condition):
        if isinstance(node, typed.Junction):
            tests = " or ".join(part.text for part in node.parts if typed.has_test(part))
            limits = " or ".join(part.text for part in node.parts if not typed.has_test(part))
            if tests and limits:
                problem = "with few people the test finds nothing, and then any gap passes"
                yield node.span, problem, f"write: {limits} else inconclusive if {tests}"


def _unbacked(rules: Sequence[model.Rule], feature: str) -> list[model.Rule]:
    plain = {_reach(rule) for rule in rules if not getattr(rule.condition, feature)}
    is_backed = cache(lambda reach: any(_backs(other, reach) for other in plain))
    return [
        rule for rule in rules if getattr(rule.condition, feature) and not is_backed(_reach(rule))
    ]


def _reach(rule: model.Rule) -> _Reach:
    metrics = frozenset(metric.key for metric in rule.condition.metrics)
    return _Reach(frozenset(map(grouping_key, rule.across)), metrics)


def _backs(other: _Reach, rule: _Reach) -> bool:
    covers = not other.across or (bool(rule.across) and other.across >= rule.across)
    return covers and rule.metrics <= other.metrics


def _on_limit(node: typed.Inequality) -> Advice:
    smaller, larger = node.sides
    # `x >= 0` is the usual way to ask only that x be defined.
    if node.metrics and sets_no_mark(node) and (node.is_strict or smaller != typed.Number(0)):
        if smaller.metrics:
            value, limit, never = smaller, larger, f"above {range_of(smaller)[1]:g}"
        else:
            value, limit, never = larger, smaller, f"below {range_of(larger)[0]:g}"
        hint = "set a limit that a model can miss"
        number = typed.constant_value(limit) or 0
        least, most = range_of(value)
        if (number >= 1 and most == 1) or (number <= -1 and least == -1):
            hint = f"for a percentage write {number:g}%"
        yield limit.span, f"`{value.text}` is never {never}, so this limit always holds", hint
    match larger:
        case typed.Aggregation(kind="max", operands=(typed.Comparison(mode="ratio"),)):
            yield (
                larger.span,
                "a lower limit on the largest ratio holds as soon as one group does well",
                "use `min` to hold every group to it",
            )
