"""`positive` and `weigh`: which columns give the outcomes, the decisions and the weights."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TypeGuard

from fairpolicy.errors import quoted
from fairpolicy.language import model, rows
from fairpolicy.language.combinations import WEIGH, refused_words
from fairpolicy.language.context import Context
from fairpolicy.language.english import LIMITS, amount, percent
from fairpolicy.language.expressions import Comparison
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import grouping_key, match_key
from fairpolicy.language.statements.base import Advice, Day, Section, Statement
from fairpolicy.language.statements.sampling import refuse_as_identifier
from fairpolicy.syntax import tree
from fairpolicy.syntax.formatter import format_span
from fairpolicy.syntax.literals import string_literal
from fairpolicy.syntax.parser import name_literal
from fairpolicy.syntax.source import Span


class OutcomeStatement(Statement[model.Positive]):
    rule = "outcome"
    field = "outcome"
    kind = "positive"
    section = Section.MEASURED
    once = "positive outcome"
    on_columns = True
    is_term = True
    role = "y_true"

    def compile(self, written: tree.Clause, context: Context) -> model.Positive:
        if not written.parts:
            raise context.faults.add(
                written.span,
                f"this says nothing of the positive {self.rule}",
                'add the words that follow "people who", in quotes, or `when` and its rows',
            )
        words = context.values(written.all(tree.Text), 'write the words that follow "people who"')
        when = None
        if clauses := written.all(tree.Clause):
            when = _when(clauses[0], context)
            self._check(when, clauses[0].span, context)
        text = format_span(context.policy.document, written.span)
        return model.Positive(words[0] if words else None, when, text, written.span)

    def _check(self, when: rows.When, span: Span, context: Context) -> None:
        policy = context.policy
        has_one_meaning = isinstance(when, rows.Classes) or (
            isinstance(when, rows.Cutoffs) and len(when.values) == 1
        )
        if self.role == "y_true" and isinstance(when, rows.EachClass):
            _check_classes(when, span, context)
        elif self.role == "y_true" and not has_one_meaning:
            hint = 'an outcome takes one cut-off, or classes: repaid in "1" against "0"'
            context.faults.add(span, "this form of `when` is for decisions only", hint)
        if self.role == "y_baseline" and not has_one_meaning:
            hint = 'a baseline takes one cut-off, or classes: old in "1" against "0"'
            context.faults.add(span, "this form of `when` is for the model's decisions only", hint)
        for role, earlier in policy.whens.items():
            if earlier.column == when.column:
                other = "outcome" if role == "y_true" else "decision"
                problem = f"`{when.column}` cannot give both the {other} and the {self.rule}"
                context.faults.add(span, problem, "name the column of what the model decided")
        _refuse_merged(when.column, span, context)
        if isinstance(when, rows.Rank) and when.per:
            _check_lists(when, span, context)
        if isinstance(when, rows.Cutoffs | rows.Rank):
            context.read_as(when.column, "numbers", span)
        elif policy.split_of(when.column) or policy.period_of(when.column):
            problem = f"`{when.column}` is split, and this reads its cells as they are"
            context.faults.add(span, problem, "delete the split, or write a cut-off: pd <= 0.05")
        for metric in policy.all_metrics:
            if (
                isinstance(when, rows.Rank)
                and not when.per
                and metric.kind.takes_either
                and "y_pred" in metric.kind.inputs
            ):
                problem = (
                    f"`{metric.name}` reads `y_pred`, and a decision by rank is no cell of a row"
                )
                context.faults.add(span, problem, "give the decisions a column, or use a cut-off")
            if metric.kind.is_regression and self.role in metric.kind.inputs:
                problem = (
                    f"`{metric.name}` reads numbers, and this makes each {self.rule} yes or no"
                )
                context.faults.add(span, problem, f"judge `{metric.name}` in a policy of its own")

    def say(self, positive: model.Positive, today: Day) -> str:
        lead = f"The {self.rule} is positive for people"
        if positive.when is None:
            return f"{lead} who {positive.words}. Whoever runs the check says which rows those are."
        who = f" who {positive.words}: those" if positive.words else ""
        rows_text = f"{lead}{who} whose {positive.when.column} is {_describe(positive.when)}."
        if self._is_score(positive.when):
            end = "low" if positive.when.low_is_good else "high"
            return f"{rows_text} That column is the score, and a {end} score is the positive one."
        return rows_text

    def advise(self, policy: TypedPolicy, today: Day) -> Advice:
        when = policy.whens.get(self.role)
        read = {role for metric in policy.all_metrics for role in metric.kind.inputs}
        if when and self.role not in read and not (self._is_score(when) and "y_score" in read):
            hint = f"add a rule on a metric that needs the {self.rule}, or delete this"
            yield self.parts(policy)[0].span, f"no metric reads the {self.rule}", hint

    def _is_score(self, when: rows.When) -> TypeGuard[rows.Cutoffs | rows.Rank]:
        return self.role == "y_pred" and isinstance(when, rows.Cutoffs | rows.Rank)

    def key(self, positive: model.Positive) -> Hashable:
        return positive.words, positive.when and positive.when.key


class DecisionStatement(OutcomeStatement):
    rule = "decision"
    field = "decision"
    once = "positive decision"
    role = "y_pred"


class BaselineStatement(OutcomeStatement):
    rule = "baseline"
    field = "baseline"
    once = "positive baseline"
    role = "y_baseline"

    def say(self, positive: model.Positive, today: Day) -> str:
        assert positive.when is not None
        who = f"people whose {positive.when.column} is {_describe(positive.when)}"
        return f"The baseline model's decision is positive for {who}."


class WeighStatement(Statement[str]):
    rule = "weigh"
    field = "weight"
    kind = "weigh"
    section = Section.MEASURED
    once = "weigh rows by"
    on_columns = True
    is_term = True

    def compile(self, written: tree.Clause, context: Context) -> str:
        column = context.attribute(written.first(tree.Name))
        if any(when.column == column for when in context.policy.whens.values()):
            problem = f"`{column}` gives the outcome or the decision, so it cannot be the weight"
            context.faults.add(written.span, problem, "name the column of the sample weights")
        _refuse_merged(column, written.span, context)
        context.read_as(column, "numbers", written.span)
        for node, word in refused_words(WEIGH, context.policy.checked):
            if word == "p_value" and isinstance(node, Comparison) and not node.reads_spread:
                problem = "`p_value` is an exact test on people, so it takes no sample weights"
                hint = "use `confidence`, which allows for weights, or delete `weigh rows by`"
            else:
                problem = f"`{word}` counts people, so it takes no sample weights"
                hint = "use a gap or a ratio with `confidence`, or delete `weigh rows by`"
            context.faults.add(node.span, problem, hint)
        return column

    def say(self, column: str, today: Day) -> str:
        return f"Each row is weighted by its {column}, except in counts of people."

    def key(self, column: str) -> Hashable:
        return match_key(column)


def _check_classes(outcome: rows.EachClass, span: Span, context: Context) -> None:
    """The outcome turns only together with the decision, and a score or a baseline does not."""
    policy = context.policy
    decisions = policy.document.written("decision")
    lists = [each for decision in decisions for each in decision.clauses("each_class")]
    listed = [value.text for each in lists for value in each.first(tree.Clause).all(tree.Text)]
    if grouping_key(listed) != grouping_key(outcome.classes):
        classes = ", ".join(map(string_literal, outcome.classes))
        context.faults.add(
            span,
            "an outcome takes `each of` only with a decision that lists the same classes",
            f"write: positive decision when y_pred in each of {classes}; another answer, such as "
            "a refusal, goes after `against`",
        )
    if outcome.against:
        problem = "every class of outcomes is judged, so none can stand after `against`"
        context.faults.add(span, problem, "list it with the others, or `exclude` its rows")
    for metric in policy.all_metrics:
        if "y_true" in metric.kind.inputs and {"y_score", "y_baseline"} & set(metric.kind.inputs):
            problem = f"`{metric.name}` reads a column that is the same for every class"
            hint = 'judge it in a policy for one class: … in "a" against "b", "c"'
            context.faults.add(span, problem, hint)
    for ignore in policy.ignore_groups + policy.ignore_strata:
        if any("y_true" in metric.kind.inputs for metric in ignore.condition.metrics):
            problem = "this would ignore other groups for each class"
            context.faults.add(ignore.condition.span, problem, "ignore by `size` or `share`")


def _check_lists(rank: rows.Rank, span: Span, context: Context) -> None:
    assert rank.per
    document = context.policy.document
    refuse_as_identifier(rank.per, "the lists", span, context)
    if rank.per == rank.column:
        problem = f"`{rank.per}` cannot give both the scores and the lists"
        context.faults.add(span, problem, "name the column that the rows of one list share")
    joining = [*document.written("cluster"), *document.written("pair")]
    joined = grouping_key(statement.first(tree.Name).text for statement in joining)
    if document.written("confidence") and match_key(rank.per) not in joined:
        context.faults.add(
            span,
            "the rows of one list compete, so `confidence` cannot take them as separate evidence",
            f"add the line: cluster by {name_literal(rank.per)}",
        )


def _refuse_merged(column: str, span: Span, context: Context) -> None:
    if any(merge.into for merge in context.policy.merges_of(column)):
        context.faults.add(
            span,
            f"`{column}` is merged into groups, and this reads its cells as they are",
            "delete the merge; `when` can list several values, and `exclude` can remove rows",
        )


def _when(clause: tree.Clause, context: Context) -> rows.When:
    column = context.attribute(clause.first(tree.Name))
    numbers = clause.all(tree.Number)
    if clause.kind == "cutoffs":
        cutoffs = tuple(number.value + 0.0 for number in numbers)  # This turns -0 into 0.
        if len(set(cutoffs)) < len(cutoffs):
            context.faults.add(clause.span, "a cut-off is listed twice", "delete one")
        return rows.Cutoffs(column, clause.words[0], cutoffs)
    if clause.kind == "rank":
        size = numbers[0].value
        if "per" in clause.words:
            is_percent = format_span(context.policy.document, numbers[0].span).endswith("%")
            if not (0 < size < 1 or (size >= 1 and size.is_integer() and not is_percent)):
                problem = "this is neither a share below 100% nor a whole number"
                context.faults.add(numbers[0].span, problem, "write, for example, 10% or 3")
            per = context.attribute(clause.all(tree.Name)[1])
            return rows.Rank(column, "bottom" in clause.words, size, per)
        if not (0 < size < 1 or (size >= 2 and size.is_integer())):
            context.faults.add(
                numbers[0].span,
                "this is neither a share below 100% nor a whole number from 2",
                "write, for example, 10% or 50; 1 and 100% are one number, so neither is allowed",
            )
        return rows.Rank(column, "bottom" in clause.words, size)
    sides = [side.all(tree.Text) for side in clause.clauses("values")]
    hint = "a row with a blank cell is neither positive nor negative"
    values = context.values([value for side in sides for value in side], hint)
    if clause.kind == "classes":
        return rows.Classes(column, values[: len(sides[0])], values[len(sides[0]) :])
    if len(sides[0]) < 2:
        hint = "list every class that the column holds"
        context.faults.add(clause.span, "`each of` needs at least two classes", hint)
    return rows.EachClass(column, values[: len(sides[0])], values[len(sides[0]) :])


def _describe(when: rows.When) -> str:
    if isinstance(when, rows.Classes):
        yes, no = (quoted(side, len(side), last="or") for side in (when.positive, when.negative))
        return f"{yes}. It is negative for {no}, and any other value stops the check"
    if isinstance(when, rows.EachClass):
        never = f", and never {quoted(when.against, len(when.against), last='or')}"
        return (
            f"each of {quoted(when.classes, len(when.classes))} in turn"
            f"{never if when.against else ''}. A rule must hold for "
            "each, and any other value stops the check"
        )
    if isinstance(when, rows.Cutoffs):
        limits = [f"{LIMITS[when.operator]} {amount(value)}" for value in when.values]
        several = ". A rule must hold at each of these cut-offs" if len(limits) > 1 else ""
        return ", and then ".join(limits) + several
    size = percent(when.amount) if when.is_share else amount(when.amount)
    among = f"the rows with the same {when.per}" if when.per else "their stratum"
    return (
        f"among the {'lowest' if when.low_is_good else 'highest'} {size} of {among}. Where a "
        "tie crosses that edge, a rule must hold both with and without the tied rows"
    )
