"""Proofs that one condition is true whenever others are.

Every step is sound and none is complete: False means "not proved". A true condition has no
undefined value, so each step also shows that the conclusion reads only what the premises read.
"""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from typing import TypeVar

from fairpolicy.language.baselines import reads_baseline
from fairpolicy.language.expressions import (
    TOLERANCE,
    Absolute,
    Aggregation,
    Arithmetic,
    Comparison,
    Condition,
    Expression,
    Inequality,
    Junction,
    Node,
    Number,
    Transform,
    constant_value,
    required_part,
)
from fairpolicy.language.names import match_key

_N = TypeVar("_N", bound=Node)
_MOST_STEPS = 300_000


class Prover:
    """Remembers its work, and gives up on what is not plain after a fixed number of steps."""

    def __init__(self) -> None:
        self._expressions: dict[Expression, Expression] = {}
        self._implications: dict[tuple[Condition, Condition, bool], bool] = {}
        self._steps_left = _MOST_STEPS

    def condition(self, node: Condition) -> Condition:
        """One spelling: the smaller side on the left, and the parts of a junction in one order."""
        if isinstance(node, Inequality):
            # Limits pair `x` with `baseline(x)` only where the two are spelled alike.
            small, large = (
                side if side.metrics and reads_baseline(node) else self.expression(side)
                for side in node.sides
            )
            return Inequality(small, "<" if node.is_strict else "<=", large)
        assert isinstance(node, Junction)
        parts = [self.condition(part) for part in node.parts]
        if node.operator == "else":
            return Junction(node.operator, tuple(parts))
        # Under `confidence` the parts of an `or` share the risk, so even a repeated one counts.
        return Junction(node.operator, _ordered(set(parts) if node.operator == "and" else parts))

    def expression(self, node: Expression) -> Expression:
        """One spelling: constants worked out, and operands whose order is no matter sorted."""
        if node not in self._expressions:
            self._expressions[node] = self._respelled(node)
        return self._expressions[node]

    def _respelled(self, node: Expression) -> Expression:
        if (value := constant_value(node)) is not None:
            return Number(value)
        if isinstance(node, Arithmetic | Aggregation):
            operands = tuple(map(self.expression, node.operands))
            # Longer sums keep their order, which decides how they round.
            commutes = isinstance(node, Aggregation) or node.operators in {("+",), ("*",)}
            return replace(node, operands=_ordered(operands) if commutes else operands)
        if isinstance(node, Comparison):
            node = replace(node, controls=tuple(sorted(map(match_key, node.controls))))
        if isinstance(node, Absolute | Transform | Comparison):
            return replace(node, operand=self.expression(node.operand))
        return node

    def demands(self, condition: Condition) -> frozenset[Condition]:
        """Conditions that are all true exactly when this one is. `max(a, b) <= c` is `a <= c` and
        `b <= c`, each for every value."""
        demands: set[Condition] = set()
        seen: set[Condition] = set()
        pending = [self.condition(required_part(condition))]
        while pending:
            node = pending.pop()
            if node not in seen:
                seen.add(node)
                parts = _parts(node)
                pending += parts
                if not parts:
                    demands.add(node)
        return frozenset(demands)

    def follows(
        self, goal: Condition, facts: Collection[Condition], limits_only: bool = False
    ) -> bool:
        """`goal` and each of `facts` come from `demands`. See `implies` for `limits_only`."""
        if goal in facts:
            return True
        if not self.has_steps(len(facts) + 1):
            return False
        if any(self.implies(fact, goal, limits_only) for fact in facts):
            return True
        if limits_only:
            return False
        if isinstance(goal, Junction):
            return not goal.reference_lengths and any(
                all(self.follows(demand, facts) for demand in self.demands(part))
                for part in goal.parts
                if part.shape is goal.shape
            )
        assert isinstance(goal, Inequality)
        # An average lies between the smallest value and the largest.
        between = {"mean", "top_mean", "min", "max"}
        parts = _opened(goal, between, between)
        return bool(parts) and all(self.follows(part, facts) for part in parts)

    def has_steps(self, steps: int) -> bool:
        self._steps_left -= steps
        return self._steps_left >= 0

    def implies(self, fact: Condition, goal: Condition, limits_only: bool = False) -> bool:
        """For conditions in their one spelling. With `limits_only`, they may differ in nothing
        but their fixed limits, so they read the same values."""
        if fact.shape is not goal.shape:
            return False
        # `one_vs_group` has no value for its own group, so junctions of it cover different groups.
        if isinstance(fact, Junction) or isinstance(goal, Junction):
            limits_only = limits_only or bool(fact.reference_lengths or goal.reference_lengths)
        return self._at_each(fact, goal, limits_only)

    def _at_each(self, fact: Condition, goal: Condition, limits_only: bool) -> bool:
        """Whether the fact implies the goal value by value, for each group or pair."""
        key = (fact, goal, limits_only)
        if key not in self._implications:
            self._implications[key] = fact == goal or (self.has_steps(1) and self._derives(*key))
        return self._implications[key]

    def _derives(self, fact: Condition, goal: Condition, limits_only: bool) -> bool:
        if isinstance(fact, Inequality) and isinstance(goal, Inequality):
            return _is_within(fact, goal, limits_only)
        if limits_only:
            return _outline(fact) == _outline(goal) and self._part_for_part(fact, goal)
        if isinstance(goal, Junction) and goal.operator == "and":
            return all(self._at_each(fact, part, False) for part in goal.parts)
        if isinstance(fact, Junction) and fact.operator == "or":
            return all(self._at_each(part, goal, False) for part in fact.parts)
        if isinstance(goal, Junction) and any(self._at_each(fact, g, False) for g in goal.parts):
            return True
        return isinstance(fact, Junction) and any(self._at_each(f, goal, False) for f in fact.parts)

    def _part_for_part(self, fact: Condition, goal: Condition) -> bool:
        assert isinstance(fact, Junction) and isinstance(goal, Junction)
        if goal.operator == "and":
            return all(any(self._at_each(f, g, True) for f in fact.parts) for g in goal.parts)
        return all(any(self._at_each(f, g, True) for g in goal.parts) for f in fact.parts)


def _ordered(nodes: Collection[_N]) -> tuple[_N, ...]:
    return tuple(sorted(nodes, key=lambda node: node.key))


def _outline(node: Condition) -> object:
    """A condition without its fixed limits."""
    if isinstance(node, Junction):
        return node.operator, frozenset(Counter(map(_outline, node.parts)).items())
    return tuple(None if isinstance(side, Number) else side for side in node.children)


def _parts(node: Condition) -> list[Condition]:
    if isinstance(node, Inequality):
        return _opened(node, {"max"}, {"min"})
    return list(node.parts) if isinstance(node, Junction) and node.operator == "and" else []


def _opened(test: Inequality, under: set[str], over: set[str]) -> list[Condition]:
    """The same test of each value inside an aggregation that stands under or over a number."""

    def values(side: Expression, limit: Expression, kinds: set[str]) -> tuple[Expression, ...]:
        if isinstance(side, Aggregation) and side.kind in kinds and isinstance(limit, Number):
            # Weights average 1, so a weighted mean is still an average; nothing else is.
            return side.operands if side.weight is None or side.kind == "mean" else ()
        return ()

    small, large = test.sides
    parts: list[Condition] = [replace(test, left=value) for value in values(small, large, under)]
    return parts or [replace(test, right=value) for value in values(large, small, over)]


def _is_within(fact: Inequality, goal: Inequality, limits_only: bool) -> bool:
    """`a <= b` gives `c <= d` when c is at most a, and b at most d."""
    steps = ((goal.left, fact.left), (fact.right, goal.right))
    room = 0.0
    for lower, upper in steps:
        if isinstance(lower, Number) and isinstance(upper, Number) and lower.value <= upper.value:
            room += upper.value - lower.value
        elif lower != upper and (limits_only or not _is_at_most(lower, upper)):
            return False
    # `<=` reaches one tolerance past its limit, and `<` stops one short of it.
    return fact.is_strict or not goal.is_strict or room > 3 * TOLERANCE


def _is_at_most(lower: Expression, upper: Expression) -> bool:
    """For two aggregations of the same values, which are defined together or not at all."""
    if not (isinstance(lower, Aggregation) and isinstance(upper, Aggregation)):
        return False
    if (lower.operands, lower.weight) != (upper.operands, upper.weight):
        return False
    match lower.kind, upper.kind:
        case ("top_mean", "top_mean") | ("share_above", "share_above"):
            return lower.parameters >= upper.parameters
        case ("share_below", "share_below"):
            return lower.parameters <= upper.parameters
        case ("mean", "top_mean") | ("mean" | "top_mean", "max"):
            return True
    return False
