"""Compiles and describes what is said of single rows: conditions, and a metric's recipe."""

import datetime
from collections.abc import Sequence
from typing import Protocol

from fairpolicy.errors import quoted
from fairpolicy.language import rows
from fairpolicy.language.english import LIMITS, amount
from fairpolicy.language.faults import Faults
from fairpolicy.language.metrics import MetricKind, own_metric
from fairpolicy.language.recipes import (
    FUNCTIONS,
    Applied,
    Recipe,
    RowNumber,
    column_named,
    columns_in,
)
from fairpolicy.syntax import tree
from fairpolicy.syntax.formatter import format_span
from fairpolicy.syntax.source import Span

MAX_STEPS = 40  # Each step is guarded inside the table's engine, so a query grows with them.
_ON_DATES = {"<": "before", "<=": "on or before", ">": "after", ">=": "on or after"}
_FORMS = "write mean(a), share(a > 0) or sum(a) / sum(b)"


class Names(Protocol):
    """The part of a policy's context that these clauses need."""

    faults: Faults

    def attribute(self, name: tree.Name) -> str: ...

    def values(self, values: Sequence[tree.Text], if_blank: str = "") -> tuple[str, ...]: ...

    def read_as(self, column: str, what: str, span: Span) -> None: ...


def condition_of(node: tree.Node, context: Names) -> rows.RowCondition:
    if isinstance(node, tree.Parenthesized):
        return condition_of(node.inner, context)
    if isinstance(node, tree.Chain):
        parts = [condition_of(operand, context) for operand in node.operands]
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
    limit = numbers[0].value if numbers else datetime.date.fromisoformat(node.words[1])
    return rows.Compared(column, node.words[0], limit)


def describe_condition(condition: rows.RowCondition) -> str:
    if isinstance(condition, rows.Joined):
        parts = [
            f"({describe_condition(part)})"
            if isinstance(part, rows.Joined)
            else describe_condition(part)
            for part in condition.parts
        ]
        return f", {condition.operator} ".join(parts)
    if isinstance(condition, rows.Blank):
        test = "not blank" if condition.negated else "blank"
    elif isinstance(condition, rows.Among):
        values = quoted(condition.values, len(condition.values), last="or")
        test = f"given and is not {values}" if condition.negated else values
    elif isinstance(condition.limit, datetime.date):
        test = f"{_ON_DATES[condition.operator]} {condition.limit}"
    else:
        test = f"{LIMITS[condition.operator]} {amount(condition.limit)}"
    return f"{condition.column} is {test}"


def computed_metric(statement: tree.Clause, document: tree.Document, context: Names) -> MetricKind:
    """What `metric NAME = …` declares."""
    faults, folds = context.faults, statement.clauses("over_rows")
    words = tuple(fold.first(tree.Name).text for fold in folds)
    arguments = [fold.parts[1] for fold in folds]
    span = Span(folds[0].span.start, folds[-1].span.end)
    if words not in (("mean",), ("share",), ("sum", "sum")):
        raise faults.add(span, "this is no mean, share or ratio of two sums", _FORMS)
    for argument in arguments:
        if _is_condition(argument) != (words == ("share",)):
            what = "a condition on rows" if words == ("share",) else "a number for each row"
            raise faults.add(argument.span, f"`{words[0]}` takes {what}", _FORMS)
    where = _on_rows(statement.parts[-1], context) if "where" in statement.words else None
    text = format_span(document, Span(span.start, statement.span.end))
    among = f", among the rows where {describe_condition(where)}" if where else ""
    name = statement.first(tree.Name).text
    if words == ("share",):
        event = _on_rows(arguments[0], context)
        meaning = f"the share of the rows where {describe_condition(event)}{among}"
        return own_metric(name, Recipe("share", (), event, where, text), meaning)
    numbers = tuple(_Formula(context).number(argument) for argument in arguments)
    if not any(column for number in numbers for column in columns_in(number)):
        raise faults.add(span, "this reads no column", _FORMS)
    written = [format_span(document, argument.span) for argument in arguments]
    if words == ("mean",):
        meaning = f"the average of {written[0]}, which is worked out for each row{among}"
        return own_metric(name, Recipe("mean", numbers, None, where, text), meaning)
    meaning = f"the total of {written[0]}, divided by the total of {written[1]}{among}"
    return own_metric(name, Recipe("ratio", numbers, None, where, text), meaning)


def _is_condition(node: tree.Node) -> bool:
    while isinstance(node, tree.Parenthesized):
        node = node.inner
    is_joined = isinstance(node, tree.Chain) and node.operators[0] in ("and", "or")
    return is_joined or isinstance(node, tree.Clause)


def _on_rows(node: tree.Node, context: Names) -> rows.RowCondition:
    condition = condition_of(node, context)
    tests = rows.tests_in(condition)
    if any(
        isinstance(test, rows.Compared) and isinstance(test.limit, datetime.date) for test in tests
    ):
        hint = "leave the other days out with `exclude`, or judge each period with `split … by`"
        raise context.faults.add(node.span, "a metric compares no dates", hint)
    if len(tests) > MAX_STEPS:
        raise context.faults.add(
            node.span, f"this has over {MAX_STEPS} tests", "list values after `in`"
        )
    return condition


class _Formula:
    def __init__(self, context: Names) -> None:
        self._context = context
        self._steps = 0

    def number(self, node: tree.Node) -> RowNumber:
        faults = self._context.faults
        self._steps += 1
        if self._steps > MAX_STEPS:
            problem = f"this formula has over {MAX_STEPS} parts"
            raise faults.add(node.span, problem, "work some of it out in a column of the table")
        match node:
            case tree.Number():
                return float(node.value)
            case tree.Name():
                column = self._context.attribute(node)
                self._context.read_as(column, "numbers", node.span)
                return column_named(column)
            case tree.Parenthesized():
                return self.number(node.inner)
            case tree.Negation():
                return Applied("-", (0.0, self.number(node.operand)))
            case tree.Chain():
                total, *others = map(self.number, node.operands)
                for operator, operand in zip(node.operators, others, strict=True):
                    total = Applied(operator, (total, operand))
                return total
            case tree.Call(name=name, arguments=(argument,)) if name.text in FUNCTIONS:
                if not (node.weight or node.controls):
                    return Applied(name.text, (self.number(argument),))
        raise faults.add(
            node.span,
            "this cannot be worked out for one row",
            "use columns, numbers, + - * /, and abs, sqrt, log or exp of one of those",
        )
