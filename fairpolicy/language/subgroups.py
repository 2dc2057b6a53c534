"""`any 3 of (…)`: how many groups it makes, and what a policy may ask of them."""

from collections.abc import Iterator, Sequence

from fairpolicy.language import expressions as typed
from fairpolicy.language.combinations import (
    ANY_OF,
    need_confidence,
    refused_statements,
    refused_words,
)
from fairpolicy.language.faults import Faults
from fairpolicy.language.model import Grouping, TypedPolicy
from fairpolicy.language.names import AnyOf, grouping_key
from fairpolicy.syntax import tree
from fairpolicy.syntax.source import Span

MAX_SUBGROUPS = 200_000
MAX_ATTRIBUTES = 100
FEWER = "name fewer attributes, lower the depth, or join values with `merge` or `split`"
_MAY_READ = "a metric a group, `one_vs_rest`, `one_vs_mean`, `max` and `min`"


def subgroup_count(values: Sequence[int], depth: int) -> int:
    """How many subgroups there are, if the attributes have this many values, and at least two."""
    by_depth = [1] + [0] * depth
    for count in values:
        for used in range(depth, 0, -1):
            by_depth[used] += by_depth[used - 1] * max(count, 2)
    return sum(by_depth[1:])


def stated_values(policy: TypedPolicy, attribute: str) -> int:
    """How many values the policy itself gives an attribute; 0 if it leaves that to the data."""
    if expect := policy.expect_of(attribute):
        return len(grouping_key(expect.values))
    if split := policy.split_of(attribute):
        return len(grouping_key(split.groups))
    return 0


def too_many(count: int) -> str:
    shown = f"{count:,}" if count < 10**12 else "over a trillion"
    return f"{shown} subgroups, and the limit is {MAX_SUBGROUPS:,}"


def unfit(node: typed.Node) -> Iterator[tuple[typed.Node, str]]:
    """The parts that mean nothing, or have no limits, among groups that overlap."""
    return refused_words(ANY_OF, [node])


def check_subgroups(
    policy: TypedPolicy, written: Sequence[tuple[AnyOf, tree.Clause]], faults: Faults
) -> None:
    """Checks each `any … of` against the whole policy, once all statements are compiled."""
    if not written:
        return
    for grouping, clause in written:
        count = subgroup_count([stated_values(policy, name) for name in grouping], grouping.depth)
        if count > MAX_SUBGROUPS:
            faults.add(clause.span, f"this makes at least {too_many(count)}", FEWER)
    _, first_clause = written[0]
    _check_statements(policy, first_clause.span, faults)
    for rule in policy.rules:
        _check_words(rule.condition, rule.across or policy.groupings, faults)
    if objective := policy.objective:
        _check_words(objective.expression, objective.across or policy.groupings, faults)


def _check_statements(policy: TypedPolicy, span: Span, faults: Faults) -> None:
    for word, _ in refused_statements(ANY_OF, policy):
        problem = f"`any … of` makes groups that overlap, and `{word}` has no limits for those"
        faults.add(span, problem, "name the groupings one by one, as in: a, b, a * b")
    need_confidence(ANY_OF, policy, span, faults)
    if not policy.document.written("ignore_groups"):
        problem = "`any … of` needs `ignore groups`: its smallest groups can never pass"
        hint = 'add a line such as: ignore groups where size < 500 because "Too few to judge."'
        faults.add(span, problem, hint)


def _check_words(node: typed.Node, groupings: Sequence[Grouping], faults: Faults) -> None:
    if any(isinstance(grouping, AnyOf) for grouping in groupings):
        for part, word in unfit(node):
            hint = f"on subgroups, read {_MAY_READ}; or name other groupings after `across`"
            faults.add(part.span, f"`{word}` cannot be judged on `any … of`", hint)
