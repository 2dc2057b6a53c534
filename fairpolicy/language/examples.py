"""Compiles `example` statements."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from fairpolicy.errors import counted
from fairpolicy.language import model
from fairpolicy.language.attributes import Attributes
from fairpolicy.language.expressions import Metric
from fairpolicy.language.faults import Faults
from fairpolicy.language.metrics import FROM_SIZE, Formula
from fairpolicy.language.names import match_key
from fairpolicy.language.typer import Typer
from fairpolicy.syntax import tree


def compile_example(
    statement: tree.Example,
    rule_named: Callable[[tree.Name], model.Rule],
    ignores: Sequence[model.Ignore],
    typer: Typer,
    attributes: Attributes,
    faults: Faults,
) -> model.Example:
    names: dict[str, tuple[str, ...]] = {}
    values: dict[Metric, tuple[float, ...]] = {}
    groups = len(statement.givens[0].values.items)
    for given in statement.givens:
        items = given.values.items
        if not items or len(items) != groups:
            problem = f"this list has {counted(len(items), 'value')}"
            raise faults.add(given.values.span, problem, "give each list one value a group")
        texts = tuple(item.text.strip() for item in items if isinstance(item, tree.Text))
        if not texts:
            metric = _given_metric(given, typer, faults)
            repeated = metric in values
            values[metric] = _given_numbers(metric, given, faults)
        elif len(texts) == groups and all(texts) and isinstance(given.subject, tree.Name):
            repeated = attributes.name(given.subject) in names
            names[attributes.name(given.subject)] = texts
        else:
            hint = "give numbers for a metric, or a name for each group"
            raise faults.add(given.values.span, "these are not all numbers or all names", hint)
        if repeated:
            raise faults.add(given.subject.span, "this is given twice", "delete one")
    distinct = {tuple(map(match_key, group)) for group in zip(*names.values(), strict=True)}
    if names and len(distinct) < groups:
        raise faults.add(statement.title.span, "two groups have one name", "rename one of them")

    expected = []
    for expectation in statement.expectations:
        for name in expectation.rules:
            with faults.recovering():
                rule = rule_named(name)
                expected.append((rule, expectation.passes))
                conditions = [rule.condition, *(ignore.condition for ignore in ignores)]
                for metric in (m for condition in conditions for m in condition.metrics):
                    if metric not in values and metric.name not in FROM_SIZE:
                        raise faults.add(
                            name.span,
                            f"judging `{name.text}` needs `{metric.name}`, which is not given",
                            f"add it to the example: {metric.name} = […]",
                        )
    return model.Example(statement.title.text, names, values, tuple(expected), statement.span)


def _given_metric(given: tree.Given, typer: Typer, faults: Faults) -> Metric:
    metric = typer.expression(given.subject)
    if not isinstance(metric, Metric):
        hint = "give the metrics that it is computed from"
        raise faults.add(given.subject.span, f"`{metric.text}` is not a metric", hint)
    if metric.name in FROM_SIZE - {"size"}:
        hint = "give the sizes instead: size = […]"
        raise faults.add(given.subject.span, f"`{metric.name}` follows from the sizes", hint)
    return metric


def _given_numbers(metric: Metric, given: tree.Given, faults: Faults) -> tuple[float, ...]:
    numbers = [item for item in given.values.items if isinstance(item, tree.Number)]
    low, high = metric.kind.bounds
    is_count = metric.kind.formula is Formula.COUNT
    if is_count:
        low, high = float(metric.name == "size"), 1e12
    for number in numbers:
        if not low <= number.value <= high or (is_count and not number.value.is_integer()):
            raise faults.add(
                number.span,
                f"`{metric.name}` cannot be {number.value:g}",
                f"give a {'whole ' * is_count}number from {low:g} to {high:g}",
            )
    return tuple(number.value for number in numbers)
