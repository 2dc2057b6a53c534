"""`cluster by`, `pair by` and `estimate`: how much evidence a row is, and for which group."""

from collections.abc import Hashable

from fairpolicy.errors import listing, quoted
from fairpolicy.language import model, rows
from fairpolicy.language.combinations import CLUSTER, ESTIMATE, PAIR, need_confidence, refusals
from fairpolicy.language.context import Context
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import grouping_key, match_key, means_no_answer
from fairpolicy.language.statements.base import Advice, Day, Section, Statement
from fairpolicy.syntax import tree
from fairpolicy.syntax.source import Span

MAX_ESTIMATED_GROUPS = 16  # the query has a sum for each pair of them


class ClusterStatement(Statement[str]):
    rule = "cluster"
    field = "cluster"
    kind = "cluster"
    section = Section.VERDICT
    once = "cluster by"
    on_columns = True
    is_term = True

    def compile(self, written: tree.Clause, context: Context) -> str:
        policy = context.policy
        column = context.attribute(written.first(tree.Name))
        need_confidence(CLUSTER, policy, written.span, context.faults)
        refuse_as_identifier(column, "the clusters", written.span, context)
        for word, span in refusals(CLUSTER, policy, policy.checked):
            context.faults.add(
                span,
                f"`{word}` has no limits that allow for clusters, and the policy has `cluster by`",
                "judge it in a policy of its own, on one row from each cluster",
            )
        return column

    def say(self, column: str, today: Day) -> str:
        return (
            f"Rows with the same {column} count as one piece of evidence, however many they are. "
            "That changes no value, only the allowance for chance."
        )

    def key(self, column: str) -> Hashable:
        return match_key(column)


class PairStatement(Statement[str]):
    rule = "pair"
    field = "pair"
    kind = "pair"
    section = Section.MEASURED
    once = "pair by"
    on_columns = True
    is_term = True

    def compile(self, written: tree.Clause, context: Context) -> str:
        policy = context.policy
        column = context.attribute(written.first(tree.Name))
        refuse_as_identifier(column, "the sets", written.span, context)
        if column in (*policy.grouped, *policy.within):
            problem = f"`{column}` makes groups or strata, so it cannot make the sets"
            hint = "name the column that the rows of one case share, such as its number"
            context.faults.add(written.span, problem, hint)
        for word, span in refusals(PAIR, policy, policy.checked):
            context.faults.add(
                span,
                f"`{word}` has no form for matched sets, and the policy has `pair by`",
                "judge it in a policy of its own; sets take the gap, `signed`, `ratio` and "
                "`flips` of shares and means of all rows",
            )
        return column

    def say(self, column: str, today: Day) -> str:
        return (
            f"Rows with the same {column} are one case, shown with different groups. Each such set "
            "counts once, and one that lacks a group is unknown."
        )

    def key(self, column: str) -> Hashable:
        return match_key(column)


class EstimateStatement(Statement[model.EstimatedAttribute]):
    rule = "estimate"
    field = "estimate"
    kind = "estimate"
    section = Section.WHO
    once = "estimate"
    on_columns = True
    is_term = True

    def compile(self, written: tree.Clause, context: Context) -> model.EstimatedAttribute:
        faults = context.faults
        attribute = context.attribute(written.first(tree.Name))
        chances = written.clauses("chance")
        named = [chance.first(tree.Name) for chance in chances]
        groups = context.values([chance.first(tree.Text) for chance in chances])
        context.refuse_repeats([written.first(tree.Name), *named])
        if not 2 <= len(chances) <= MAX_ESTIMATED_GROUPS:
            problem = f"`estimate` takes from 2 to {MAX_ESTIMATED_GROUPS} groups"
            faults.add(written.span, problem, "list every group, so that the chances sum to 1")
        for chance, group, name in zip(chances, groups, named, strict=True):
            context.read_as(context.attribute(name), "numbers", name.span)
            _refuse_shared(context.attribute(name), "a chance", name.span, context)
            if means_no_answer(group):
                problem = f'"{group}" usually means "no answer", so it is no group'
                faults.add(chance.span, problem, "a row whose chances are all blank is unknown")
        need_confidence(ESTIMATE, context.policy, written.span, faults)
        _refuse_readers(attribute, written.span, context)
        _refuse_combinations(attribute, written.span, context)
        columns = tuple(map(context.attribute, named))
        return model.EstimatedAttribute(
            attribute, groups, columns, context.because(written), written.span
        )

    def say(self, estimate: model.EstimatedAttribute, today: Day) -> str:
        groups, columns = estimate.groups, estimate.columns
        return (
            f"Nobody's {estimate.attribute} is known. Each row has a chance of being "
            f"{quoted(groups, len(groups), last='or')}, in {listing(columns, len(columns))}. Each "
            "group's values are estimated from these in two ways, and a rule passes or fails only "
            "if it does so under both. Both can be wrong, for instance if the chances are not "
            f"calibrated. Reason: {estimate.because}"
        )

    def advise(self, policy: TypedPolicy, today: Day) -> Advice:
        estimate = policy.estimate
        if not (estimate and policy.groupings):
            return
        if match_key(estimate.attribute) not in grouping_key(policy.grouped):
            hint = "add it to `groups`, or delete this"
            yield estimate.span, f"nothing is grouped by `{estimate.attribute}`", hint

    def key(self, estimate: model.EstimatedAttribute) -> Hashable:
        return estimate.key, estimate.because


def _refuse_readers(attribute: str, span: Span, context: Context) -> None:
    """Refuses the statements that would read each row's value of an estimated attribute."""
    policy = context.policy
    tests = [test for exclusion in policy.exclusions for test in rows.tests_in(exclusion.condition)]
    readers = {
        "within": attribute in policy.within,
        "merge": policy.merges_of(attribute),
        "split": policy.split_of(attribute) or policy.period_of(attribute),
        "expect": policy.expect_of(attribute),
        "exclude": any(test.column == attribute for test in tests),
    }
    for word, reads_it in readers.items():
        if reads_it:
            problem = f"`{attribute}` is estimated, so no row has a value for `{word}` to read"
            context.faults.add(span, problem, f"use `{attribute}` only in `groups` and `across`")


def _refuse_combinations(attribute: str, span: Span, context: Context) -> None:
    for word, place in refusals(ESTIMATE, context.policy, context.policy.checked):
        context.faults.add(
            span if word == "cluster by" else place,
            f"`{word}` needs each row's own group, and the policy estimates `{attribute}`",
            "judge it in a policy of its own, on groups that are recorded",
        )


def refuse_as_identifier(column: str, what: str, span: Span, context: Context) -> None:
    """Refuses a column that cannot say which rows belong together."""
    policy = context.policy
    _refuse_shared(column, what, span, context)
    if policy.merges_of(column) or policy.split_of(column) or policy.period_of(column):
        problem = f"`{column}` is merged or split, and this reads its cells as they are"
        context.faults.add(span, problem, f"give {what} a column of their own")


def _refuse_shared(column: str, what: str, span: Span, context: Context) -> None:
    policy = context.policy
    if column in [policy.weight, *(when.column for when in policy.whens.values())]:
        problem = f"`{column}` gives an outcome, a decision or the weight, so it cannot be {what}"
        context.faults.add(span, problem, "name another column")
