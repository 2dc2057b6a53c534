"""`any 3 of (…)`: how many groups it makes, and what a policy may ask of them."""

from collections.abc import Iterator, Sequence

from fairpolicy.language import expressions as typed
from fairpolicy.language.faults import Faults
from fairpolicy.language.limits import CONTRASTS, need_confidence, unserved_word
from fairpolicy.language.model import Grouping, TypedPolicy
from fairpolicy.language.names import AnyOf, grouping_key
from fairpolicy.syntax import tree

MAX_SUBGROUPS = 200_000
MAX_ATTRIBUTES = 100
FEWER = "name fewer attributes, lower the depth, or join values with `merge` or `split`"
_MAY_READ = "a metric a group, `one_vs_rest`, `one_vs_mean`, `max` and `min`"
# Statements whose limits are made for groups that share nobody.
_UNSERVED = {"cluster": "cluster by", "estimate": "estimate", "monitor": "monitor"}


def subgroup_count(values: Sequence[int], depth: int) -> int:
    """The combinations that attributes with so many values can form. Each counts as two or more."""
    by_depth = [1] + [0] * depth
    for count in values:
        for used in range(depth, 0, -1):
            by_depth[used] += by_depth[used - 1] * max(count, 2)
    return sum(by_depth[1:])


def stated_values(policy: TypedPolicy, attribute: str) -> int:
    """How many values the policy itself gives an attribute; 0 if it leaves that to the data."""
    expect, split = policy.expect_of(attribute), policy.split_of(attribute)
    return len(grouping_key(expect.values if expect else split.groups if split else ()))


def too_many(count: int) -> str:
    shown = f"{count:,}" if count < 10**12 else "over a trillion"
    return f"{shown} subgroups, and the limit is {MAX_SUBGROUPS:,}"


def unfit(node: typed.Node) -> Iterator[tuple[typed.Node, str]]:
    """The parts that mean nothing, or have no limits, among groups that overlap."""
    for part in typed.walk(node):
        match part:
            case typed.Comparison() if part.kind not in {"one_vs_rest", "one_vs_mean"}:
                yield part, f"`{part.kind}`"
            case typed.Aggregation() if part.kind not in {"max", "min"}:
                yield part, f"`{part.text.partition('(')[0]}`"
            case typed.Aggregation() if part.weight:
                yield part, "`weighted by`"
            case _ if word := unserved_word(part, CONTRASTS | {"smd", "shortfall"}):
                yield part, word


def unserved(policy: TypedPolicy) -> list[str]:
    return [word for rule, word in _UNSERVED.items() if policy.document.written(rule)]


def check_subgroups(
    policy: TypedPolicy, written: Sequence[tuple[AnyOf, tree.Clause]], faults: Faults
) -> None:
    """Once all statements are compiled."""
    for grouping, clause in written:
        count = subgroup_count([stated_values(policy, name) for name in grouping], grouping.depth)
        if count > MAX_SUBGROUPS:
            faults.add(clause.span, f"this makes at least {too_many(count)}", FEWER)
    for _, clause in written[:1]:
        for word in unserved(policy):
            problem = f"`any … of` makes groups that overlap, and `{word}` has no limits for those"
            faults.add(clause.span, problem, "name the groupings one by one, as in: a, b, a * b")
        problem = "`any … of` needs `confidence`: among so many groups, some differ by chance"
        need_confidence(policy, clause.span, problem, faults)
        if not policy.document.written("ignore_groups"):
            problem = "`any … of` needs `ignore groups`: its smallest groups can never pass"
            hint = 'add a line such as: ignore groups where size < 500 because "Too few to judge."'
            faults.add(clause.span, problem, hint)
    uses: list[tuple[typed.Node, Sequence[Grouping]]]
    uses = [(rule.condition, rule.across) for rule in policy.rules]
    uses += [(policy.objective.expression, policy.objective.across)] if policy.objective else []
    for node, across in uses:
        if any(isinstance(grouping, AnyOf) for grouping in across or policy.groupings):
            for part, what in unfit(node):
                hint = f"on subgroups, read {_MAY_READ}; or name other groupings after `across`"
                faults.add(part.span, f"{what} cannot be judged on `any … of`", hint)
