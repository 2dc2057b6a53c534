"""`exclude`, and the conditions on rows that it takes."""

from __future__ import annotations

from collections.abc import Hashable

from fairpolicy.errors import quoted
from fairpolicy.language import model, rows
from fairpolicy.language.context import Context
from fairpolicy.language.english import LIMITS, amount, percent
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import match_key
from fairpolicy.language.statements.base import Advice, Day, Section, Statement
from fairpolicy.syntax import tree
from fairpolicy.syntax.formatter import format_span

_ON_DATES = {"<": "before", "<=": "on or before", ">": "after", ">=": "on or after"}
_ROLES = {
    "y_true": "the outcome",
    "y_pred": "the decision",
    "y_score": "the score",
    "y_baseline": "the baseline's decision",
}


class ExcludeStatement(Statement[model.Exclusion]):
    rule = "exclude"
    field = "exclusions"
    kind = "exclude"
    section = Section.LEFT_OUT
    on_columns = True
    is_term = True

    def compile(self, written: tree.Clause, context: Context) -> model.Exclusion:
        stated = written.parts[0]
        return model.Exclusion(
            _condition(stated, context),
            context.share(written),
            context.because(written),
            format_span(context.policy.document, stated.span),
            written.span,
        )

    def say(self, exclusion: model.Exclusion, today: Day) -> str:
        limit = "There is no limit on how many."
        if exclusion.share < 1:
            limit = (
                f"If they are over {percent(exclusion.share)} of all rows, or of a group that "
                "would otherwise count, no rule on those groups can pass."
            )
        return (
            f"Rows where {_describe(exclusion.condition)} take no part in anything. {limit} "
            f"Reason: {exclusion.because}"
        )

    def key(self, exclusion: model.Exclusion) -> Hashable:
        return exclusion.condition.key, exclusion.share, exclusion.because

    def advise(self, policy: TypedPolicy, today: Day) -> Advice:
        judged = _ROLES | {match_key(name): "a grouped attribute" for name in policy.grouped}
        judged |= {match_key(metric.name): "a metric" for metric in policy.own_metrics}
        judged |= {match_key(when.column): _ROLES[role] for role, when in policy.whens.items()}
        chances = policy.estimate.columns if policy.estimate else ()
        judged |= {match_key(name): "the chance of a group" for name in chances}
        judged |= {match_key(policy.weight or ""): "the weight"}
        for exclusion in policy.exclusions:
            for column in dict.fromkeys(test.column for test in rows.tests_in(exclusion.condition)):
                if what := judged.get(match_key(column)):
                    yield (
                        exclusion.span,
                        f"this reads `{column}`, which is {what}, so it can hide a gap",
                        "go by a column that is settled before the model decides, and is no "
                        "group; or keep the cap low",
                    )
            if exclusion.share == 1:
                hint = "set a lower limit, such as: up to 30%"
                yield exclusion.span, "any number of rows may be excluded", hint


def _condition(node: tree.Node, context: Context) -> rows.RowCondition:
    if isinstance(node, tree.Parenthesized):
        return _condition(node.inner, context)
    if isinstance(node, tree.Chain):
        parts = [_condition(operand, context) for operand in node.operands]
        return rows.Joined(node.operators[0], tuple(parts))
    assert isinstance(node, tree.Clause)
    column = context.attribute(node.first(tree.Name))
    negated = "not" in node.words
    if node.kind == "blank":
        return rows.Blank(column, negated)
    if node.kind == "among":
        listed = node.first(tree.Clause).all(tree.Text)
        return rows.Among(column, context.values(listed, "write `is blank`"), negated)
    numbers = node.all(tree.Number)
    context.read_as(column, "numbers" if numbers else "dates", node.span)
    limit = numbers[0].value if numbers else Day.fromisoformat(node.words[1])
    return rows.Compared(column, node.words[0], limit)


def _describe(condition: rows.RowCondition) -> str:
    if isinstance(condition, rows.Joined):
        parts = [
            f"({_describe(part)})" if isinstance(part, rows.Joined) else _describe(part)
            for part in condition.parts
        ]
        return f", {condition.operator} ".join(parts)
    if isinstance(condition, rows.Blank):
        test = "not blank" if condition.negated else "blank"
    elif isinstance(condition, rows.Among):
        values = quoted(condition.values, len(condition.values), last="or")
        test = f"given and is not {values}" if condition.negated else values
    elif isinstance(condition.limit, Day):
        test = f"{_ON_DATES[condition.operator]} {condition.limit}"
    else:
        test = f"{LIMITS[condition.operator]} {amount(condition.limit)}"
    return f"{condition.column} is {test}"
