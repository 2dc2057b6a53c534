"""Definitions, own metrics and the objective: values that no rule need read."""

from collections.abc import Sequence

from fairpolicy.errors import quoted
from fairpolicy.language import model
from fairpolicy.language.context import Context
from fairpolicy.language.english import describe, on_groups, sentence
from fairpolicy.language.expressions import (
    Arithmetic,
    Expression,
    Metric,
    Node,
    Number,
    Shape,
    Transform,
    is_mean,
    walk,
)
from fairpolicy.language.faults import Reported
from fairpolicy.language.implication import Prover
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import match_key
from fairpolicy.language.rows import Among
from fairpolicy.language.statements.base import Advice, Day, Section, Sentences, Statement
from fairpolicy.language.vocabulary import BUILT_IN
from fairpolicy.syntax import tree


class DefinitionStatement(Statement[tuple[str, Expression]]):
    rule = "definition"
    field = "definitions"
    kind = "definition"
    section = Section.SCORES

    def compile(self, written: tree.Clause, context: Context) -> tuple[str, Expression]:
        name = written.first(tree.Name)
        if name.text not in context.definitions:
            raise Reported
        return name.text, context.typer.definition(name)

    def gather(self, parts: Sequence[tuple[str, Expression]]) -> object:
        return dict(parts)

    def parts(self, policy: TypedPolicy) -> Sequence[tuple[str, Expression]]:
        return list(policy.definitions.items())

    def say(self, part: tuple[str, Expression], today: Day) -> str:
        name, expression = part
        return f"{name}: {describe(expression)}."

    def advise(self, policy: TypedPolicy, today: Day) -> Advice:
        return _hidden_built_ins(policy, self.rule)

    def changes(self, old: TypedPolicy, new: TypedPolicy, prover: Prover) -> Sentences:
        for name, before in old.definitions.items():
            after = new.definitions.get(name)
            if after is None:
                yield f"`{name}` is no longer defined or reported."
            elif prover.expression(before) != prover.expression(after):
                yield f"`{name}` is now {describe(after)}; before, {describe(before)}."
        for name, after in new.definitions.items():
            if name not in old.definitions:
                yield f"`{name}` is now defined and reported: {describe(after)}."


class OwnMetricStatement(Statement[Metric]):
    rule = "metric"
    field = "own_metrics"
    kind = "definition"
    section = Section.MEASURED
    is_term = True

    def compile(self, written: tree.Clause, context: Context) -> Metric:
        if metric := context.own_metrics.get(written.first(tree.Name).text):
            _refuse_merges_that_differ(metric, written, context)
            return metric
        raise Reported

    def say(self, metric: Metric, today: Day) -> str:
        title = describe(metric).partition(", the ")[2]
        return sentence(f"{title}: {metric.kind.meaning}")

    def sentences(self, policy: TypedPolicy, today: Day) -> list[str]:
        return [self.say(metric, today) for metric in policy.own_metrics if metric.kind.is_computed]

    def explain(self, policy: TypedPolicy, today: Day) -> Sentences:
        """Explains each metric that is read, whether it is built in or not."""
        metrics = policy.all_metrics
        yield from (self.say(metric, today) for metric in metrics)
        built_in = [metric.kind for metric in metrics if not metric.is_own]
        kinds = [kind for kind in built_in if "positive" in kind.meaning]
        roles = {role for kind in kinds for role in kind.inputs} - {"y_score"}
        if kinds and not (policy.whens and roles <= policy.whens.keys()):
            yield (
                '"Positive" is the class that whoever runs the check names so. It may be a '
                "benefit, such as a loan, or a harm, such as a fraud alert."
            )

    def advise(self, policy: TypedPolicy, today: Day) -> Advice:
        for metric in set(policy.own_metrics).difference(policy.all_metrics):
            yield metric.span, f"nothing reads `{metric.name}`", "use it in a rule, or delete it"
        yield from _hidden_built_ins(policy, self.rule)
        yield from _formulas_on_means(policy)

    def changes(self, old: TypedPolicy, new: TypedPolicy, prover: Prover) -> Sentences:
        for ones, others, verb in ((old, new, "no longer"), (new, old, "now")):
            for metric in ones.own_metrics:
                if metric not in others.own_metrics:
                    how = f", as {metric.kind.meaning}" if metric.kind.is_computed else ""
                    yield f"The policy {verb} declares its own metric `{metric.name}`{how}."


class ObjectiveStatement(Statement[model.Objective]):
    rule = "objective"
    field = "objective"
    kind = "objective"
    section = Section.TRAINING
    once = "minimize` or `maximize"

    def compile(self, written: tree.Clause, context: Context) -> model.Objective:
        direction = written.words[0]
        across = context.across(written)
        value = context.typer.expression(written.parts[0])
        if value.shape is not Shape.NUMBER:
            raise context.faults.add(
                value.span,
                f"an objective is one number, and this is {value.shape.value}",
                f"aggregate it, as in {'max' if direction == 'minimize' else 'min'}({value.text})",
            )
        context.check_references(value, across)
        return model.Objective(direction, value, across)

    def say(self, objective: model.Objective, today: Day) -> str:
        aim = "small" if objective.direction == "minimize" else "large"
        return (
            f"Training makes this as {aim} as the rules allow{on_groups(objective.across)}: "
            f"{describe(objective.expression)}. It plays no part in a check."
        )

    def changes(self, old: TypedPolicy, new: TypedPolicy, prover: Prover) -> Sentences:
        was, now = (
            f"{aim.direction} {describe(aim.expression)}{on_groups(aim.across)}"
            if aim
            else "minimize the error rate for everyone together"
            for aim in (old.objective, new.objective)
        )
        if old.objective != new.objective and was != now:
            yield f"Training now aims to {now}; before, to {was}."


def _refuse_merges_that_differ(metric: Metric, written: tree.Clause, context: Context) -> None:
    """A condition reads cells before they are merged, so it must not count on a merge."""
    recipe = metric.kind.recipe
    tests = recipe.event_tests + recipe.where_tests if recipe else []
    for test in (test for test in tests if isinstance(test, Among)):
        listed = set(map(match_key, test.values))
        for merge in context.policy.merges_of(test.column):
            unlisted = [value for value in merge.values if match_key(value) not in listed]
            if merge.into and match_key(merge.into) in listed and unlisted:
                context.faults.add(
                    written.span,
                    f"`{metric.name}` reads `{test.column}` before it is merged, so "
                    f"{quoted(unlisted)} would not count as {quoted([merge.into])}",
                    "name the merged values in its condition too",
                )


def _formulas_on_means(policy: TypedPolicy) -> Advice:
    """A curved function of a mean may pass where the mean of that function fails."""

    def columns_averaged(node: Node) -> list[str]:
        recipes = (metric.kind.recipe for metric in node.metrics if metric.is_own)
        columns = (recipe.plain_column for recipe in recipes if recipe)
        return [column.name for column in columns if column]

    def is_of_one_group(node: Node) -> bool:
        return all(
            isinstance(part, Metric | Number | Arithmetic | Transform) for part in walk(node)
        )

    for node in walk(*policy.checked, into=lambda inner: not _bends_a_mean(inner)):
        if _bends_a_mean(node) and is_of_one_group(node) and (columns := columns_averaged(node)):
            hint = f"to work it out for each row, declare: metric NAME = mean({node.text})"
            if len(node.children) == 2 == len(columns) and all(
                isinstance(each, Metric) for each in node.children
            ):
                sums = " / ".join(f"sum({column})" for column in columns)
                hint = f"for the ratio of totals, declare: metric NAME = {sums}"
            yield node.span, f"this is worked out on each group's average of `{columns[0]}`", hint


def _bends_a_mean(node: Node) -> bool:
    def reads_a_mean(part: Node) -> bool:
        return any(metric.is_own and is_mean(metric) for metric in part.metrics)

    if isinstance(node, Arithmetic):
        steps = zip(node.operators, node.operands[1:], strict=True)
        return any(symbol == "/" and reads_a_mean(operand) for symbol, operand in steps)
    return isinstance(node, Transform) and reads_a_mean(node)


def _hidden_built_ins(policy: TypedPolicy, rule: str) -> Advice:
    for written in policy.document.written(rule):
        name = written.first(tree.Name)
        if name.text in BUILT_IN:
            problem = f"`{name.text}` is also a built-in name, and here the policy's own wins"
            yield name.span, problem, f"to keep the two apart, rename it, as in `my_{name.text}`"
