"""`example`."""

from dataclasses import replace

from fairpolicy.errors import counted
from fairpolicy.language import model
from fairpolicy.language.context import Context
from fairpolicy.language.expressions import Comparison, Condition, Metric, is_mean, walk
from fairpolicy.language.faults import Faults, Reported
from fairpolicy.language.implication import Prover
from fairpolicy.language.metrics import FROM_SIZE, Formula
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import match_key
from fairpolicy.language.statements.base import Day, Section, Sentences, Statement
from fairpolicy.syntax import tree

_VERDICTS = {"passes": "pass", "fails": "fail", "inconclusive": "inconclusive"}
_VERBS = {"pass": "passes", "fail": "fails", "inconclusive": "is inconclusive under"}
_Names = dict[str, tuple[str, ...]]
_Numbers = dict[Metric, tuple[float, ...]]


class ExampleStatement(Statement[model.Example]):
    rule = "example"
    field = "examples"
    kind = "example"
    section = Section.EXAMPLES

    def compile(self, written: tree.Clause, context: Context) -> model.Example:
        names, values, deviations = _givens(written, context)
        ignores = [ignore.condition for ignore in context.policy.ignore_groups]
        expected = []
        for expectation in written.clauses("expectation"):
            for name in expectation.all(tree.Name):
                with context.faults.recovering():
                    rule = context.rule_named(name)
                    expected.append((rule, _VERDICTS[expectation.words[0]]))
                    _require_metrics(name, [rule.condition, *ignores], values, context.faults)
                    _require_layers_and_spread(name, rule, names, deviations, context.faults)
        title = written.first(tree.Text).text
        example = model.Example(title, names, values, tuple(expected), written.span, deviations)
        if names and example.controls >= names.keys():
            hint = 'name each entry\'s group too, as in: group = ["a", "b", "a", "b"]'
            context.faults.add(written.parts[0].span, "this names layers, and no groups", hint)
        return example

    def say(self, example: model.Example, today: Day) -> str:
        verdicts = [f"{_VERBS[verdict]} {rule.name}" for rule, verdict in example.expected]
        return f'"{example.title}" {", ".join(verdicts)}.'

    def changes(self, old: TypedPolicy, new: TypedPolicy, prover: Prover) -> Sentences:
        before, after = _by_title(old), _by_title(new)
        for title in {**before, **after}:
            if title not in before:
                yield f'The example "{title}" is new.'
            elif title not in after:
                yield f'The example "{title}" is gone.'
            elif before[title] != after[title]:
                yield f'The example "{title}" changed.'


def _by_title(policy: TypedPolicy) -> dict[str, list[object]]:
    cases: dict[str, list[object]] = {}
    for example in policy.examples:
        expected = {(rule.name, verdict) for rule, verdict in example.expected}
        given = example.attributes, example.values, example.deviations
        cases.setdefault(example.title, []).append((given, expected))
    return cases


def _not_given(rule_name: tree.Name, lack: str, hint: str, faults: Faults) -> Reported:
    problem = f"judging `{rule_name.text}` needs `{lack}`, which is not given"
    return faults.add(rule_name.span, problem, hint)


def _require_metrics(
    rule_name: tree.Name, conditions: list[Condition], values: _Numbers, faults: Faults
) -> None:
    for condition in conditions:
        for metric in condition.metrics:
            if metric not in values and metric.name not in FROM_SIZE:
                hint = f"add it to the example: {metric.name} = […]"
                raise _not_given(rule_name, metric.name, hint, faults)


def _require_layers_and_spread(
    rule_name: tree.Name, rule: model.Rule, names: _Names, deviations: _Numbers, faults: Faults
) -> None:
    for control in rule.condition.controlled:
        if control not in names:
            hint = f'give an entry for each group in each layer, with {control} = ["…", …]'
            raise _not_given(rule_name, control, hint, faults)
    for node in walk(rule.condition):
        if isinstance(node, Comparison) and node.reads_spread and node.operand not in deviations:
            lack = f"sd({node.metrics[0].name})"
            hint = f"add each group's standard deviation: {lack} = […]"
            raise _not_given(rule_name, lack, hint, faults)


def _givens(written: tree.Clause, context: Context) -> tuple[_Names, _Numbers, _Numbers]:
    """The attributes, the metrics, and the standard deviations of means."""
    names: _Names = {}
    values: _Numbers = {}
    deviations: _Numbers = {}
    faults = context.faults
    givens = written.clauses("given")
    groups = len(givens[0].first(tree.List).items)
    for given in givens:
        subject = given.parts[0]
        listed = given.first(tree.List)
        if not listed.items or len(listed.items) != groups:
            problem = f"this list has {counted(len(listed.items), 'value')}"
            raise faults.add(listed.span, problem, "give each list one value a group")
        texts = tuple(item.text.strip() for item in listed.items if isinstance(item, tree.Text))
        if not texts and isinstance(subject, tree.Call) and subject.name.text == "sd":
            metric = _spread_metric(subject, context)
            repeated = metric in deviations
            as_distance = Metric(replace(metric.kind, name=f"sd({metric.name})", bounds=(0, 1e100)))
            deviations[metric] = _given_numbers(as_distance, listed, faults)
        elif not texts:
            metric = _given_metric(subject, context)
            repeated = metric in values
            values[metric] = _given_numbers(metric, listed, faults)
        elif len(texts) == groups and all(texts) and isinstance(subject, tree.Name):
            repeated = context.attribute(subject) in names
            names[context.attribute(subject)] = texts
        else:
            hint = "give numbers for a metric, or a name for each group"
            raise faults.add(listed.span, "these are not all numbers or all names", hint)
        if repeated:
            raise faults.add(subject.span, "this is given twice", "delete one")
    distinct = {tuple(map(match_key, group)) for group in zip(*names.values(), strict=True)}
    if names and len(distinct) < groups:
        raise faults.add(written.parts[0].span, "two groups have one name", "rename one of them")
    return names, values, deviations


def _spread_metric(call: tree.Call, context: Context) -> Metric:
    metrics = [_given_metric(argument, context) for argument in call.arguments]
    if len(metrics) != 1 or not is_mean(metrics[0]):
        raise context.faults.add(call.span, "`sd` takes one mean", "for example: sd(mean_score)")
    return metrics[0]


def _given_metric(subject: tree.Node, context: Context) -> Metric:
    metric = context.typer.expression(subject)
    if not isinstance(metric, Metric):
        hint = "give the metrics that it is computed from"
        raise context.faults.add(subject.span, f"`{metric.text}` is not a metric", hint)
    if metric.name in FROM_SIZE - {"size"}:
        hint = "give the sizes instead: size = […]"
        raise context.faults.add(subject.span, f"`{metric.name}` follows from the sizes", hint)
    return metric


def _given_numbers(metric: Metric, listed: tree.List, faults: Faults) -> tuple[float, ...]:
    numbers = [item for item in listed.items if isinstance(item, tree.Number)]
    low, high = metric.kind.bounds
    is_count = metric.kind.formula is Formula.COUNT
    if is_count:
        low = 1.0 if metric.name == "size" else 0.0
        high = 1e12
    noun = "whole number" if is_count else "number"
    for number in numbers:
        if not low <= number.value <= high or (is_count and not number.value.is_integer()):
            raise faults.add(
                number.span,
                f"`{metric.name}` cannot be {number.value:g}",
                f"give a {noun} from {low:g} to {high:g}",
            )
    return tuple(number.value for number in numbers)
