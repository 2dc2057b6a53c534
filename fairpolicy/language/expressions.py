"""Typed expressions and conditions.

Definitions and aliases are already resolved, so a policy is a graph with shared nodes. Walk it
with `walk`, or remember results by node: a plain recursion can take exponential time.
"""

from __future__ import annotations

import copy
import hashlib
import math
import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, fields
from enum import Enum
from functools import cache, cached_property
from typing import Self

from fairpolicy.language.metrics import METRICS, Formula, MetricKind
from fairpolicy.language.names import match_key
from fairpolicy.language.vocabulary import COMPARISONS, MODES
from fairpolicy.syntax.source import Span

TOLERANCE = 1e-12
ROUNDING = 1e-14  # that of `_arrays.subtract`, which needs numpy
# The operator that says the same when the two sides of an inequality change places.
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


class Shape(Enum):
    NUMBER = "one number"
    GROUP = "a value a group"
    PAIR = "a value a pair"
    MIXED = "values for both groups and pairs"  # only conditions joined by `and`


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    """Nodes are equal when they mean the same, however and wherever they were written."""

    text: str = field(default="", kw_only=True)
    span: Span = field(default=Span(0, 0), kw_only=True)
    key: str = field(init=False, repr=False)

    def __post_init__(self) -> None:
        key = hashlib.sha256(repr((type(self).__name__, _plain(self._meaning()))).encode())
        object.__setattr__(self, "key", key.hexdigest())
        # These are cached now, while the leaves are built first, so that none of them recurses.
        _ = self.shape, self.metrics, self.weighted, self.reference_lengths, self.controlled

    def _meaning(self) -> tuple[object, ...]:
        """The values of the fields that a subclass adds to `text`, `span` and `key`."""
        return tuple(getattr(self, added.name) for added in fields(self)[3:])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.text}>"

    def written_as(self, text: str, span: Span) -> Self:
        """Unlike `replace`, this does not go through a large definition again at each use."""
        node = copy.copy(self)
        vars(node).update(text=text, span=span)
        return node

    @cached_property
    def children(self) -> tuple[Node, ...]:
        parts: list[object] = []
        for value in self._meaning():
            parts += value if isinstance(value, tuple) else [value]
        return tuple(part for part in parts if isinstance(part, Node))

    @cached_property
    def shape(self) -> Shape:
        shapes = {child.shape for child in self.children} - {Shape.NUMBER}
        if len(shapes) > 1:
            return Shape.MIXED
        return shapes.pop() if shapes else Shape.NUMBER

    @cached_property
    def metrics(self) -> tuple[Metric, ...]:
        """Each metric that this reads, once, in order of appearance."""
        reading = [child.metrics for child in dict.fromkeys(self.children) if child.metrics]
        if len(reading) == 1:
            return reading[0]
        return tuple(dict.fromkeys(metric for metrics in reading for metric in metrics))

    @cached_property
    def weighted(self) -> bool:
        return bool(getattr(self, "weight", None)) or any(c.weighted for c in self.children)

    @cached_property
    def reference_lengths(self) -> frozenset[int]:
        """How many attributes each reference group in this names."""
        reference = getattr(self, "reference", None)
        lengths = frozenset([len(reference.values)] if reference else [])
        return lengths.union(*(child.reference_lengths for child in self.children))

    @cached_property
    def controlled(self) -> tuple[str, ...]:
        """Each attribute that a comparison in this controls for."""
        inner = (name for child in self.children for name in child.controlled)
        return tuple(dict.fromkeys([*getattr(self, "controls", ()), *inner]))

    @cached_property
    def reads_only_counts(self) -> bool:
        return all(metric.kind.formula is Formula.COUNT for metric in self.metrics)


def _plain(value: object) -> object:
    if isinstance(value, Node):
        return value.key
    if isinstance(value, MetricKind):
        if value.is_own and value.recipe:
            return value.name, value.recipe.key
        return value.name
    if isinstance(value, Reference):
        return value.keys
    if isinstance(value, int | float):
        return value + 0.0
    return [_plain(item) for item in value] if isinstance(value, tuple) else value


class Expression(Node):
    pass


@dataclass(frozen=True, eq=False, repr=False)
class Number(Expression):
    value: float


@dataclass(frozen=True, eq=False, repr=False)
class Metric(Expression):
    """`costs` holds the costs of a false positive and a false negative, for `cost` alone."""

    kind: MetricKind
    costs: tuple[float, ...] = ()

    shape = Shape.GROUP

    @property
    def metrics(self) -> tuple[Metric, ...]:
        return (self,)

    @property
    def name(self) -> str:
        """The name in results and in a frame's columns, whichever alias was written."""
        if self.costs:
            call = f"cost(fp = {self.costs[0]:.15g}, fn = {self.costs[1]:.15g})"
            return self.kind.name.replace("cost", call)
        return self.kind.name

    @property
    def is_own(self) -> bool:
        return self.kind.is_own


def metric_named(name: str) -> Metric:
    return Metric(METRICS[name], text=name)


@dataclass(frozen=True, eq=False, repr=False)
class Arithmetic(Expression):
    """Left to right. The operators are all from `+ -` or all from `* /`; `-x` is `0 - x`."""

    operands: tuple[Expression, ...]
    operators: tuple[str, ...]


@dataclass(frozen=True, eq=False, repr=False)
class _Unary(Expression):
    operand: Expression


class Absolute(_Unary):
    pass


@dataclass(frozen=True, eq=False, repr=False)
class Transform(_Unary):
    """`sqrt` or `log`, value by value. Both rise, and are undefined outside their domain."""

    kind: str


class Overall(_Unary):
    shape = Shape.NUMBER


@dataclass(frozen=True)
class Reference:
    """The group that `one_vs_group` names: one value for each attribute of the grouping."""

    values: tuple[str, ...]

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(map(match_key, self.values))


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(_Unary):
    """`kind` is a key of COMPARISONS and `mode` a key of MODES. `controls` make the layers."""

    kind: str
    mode: str = "gap"
    reference: Reference | None = None
    controls: tuple[str, ...] = ()

    @property
    def reads_spread(self) -> bool:
        """Whether it needs the variance of a mean in each group."""
        return MODES[self.mode].standardizes and is_mean(self.operand)

    @property
    def on_people(self) -> str | None:
        """The word for which it takes no sample weights, if there is one."""
        if self.controls:
            return "controlling for"
        return self.mode if MODES[self.mode].takes else None

    @cached_property
    def shape(self) -> Shape:
        return Shape.GROUP if COMPARISONS[self.kind].phrase else Shape.PAIR


@dataclass(frozen=True, eq=False, repr=False)
class Dependence(_Unary):
    """`all_in_one`: mutual information, or HSIC."""

    hsic: bool = False

    shape = Shape.NUMBER


@dataclass(frozen=True, eq=False, repr=False)
class Aggregation(Expression):
    """`kind` is a key of AGGREGATIONS, but `l1` and `l2` are `lq` with their power."""

    kind: str
    operands: tuple[Expression, ...]
    parameters: tuple[float, ...] = ()
    weight: str | None = None

    shape = Shape.NUMBER


class Condition(Node):
    pass


@dataclass(frozen=True, eq=False, repr=False)
class Inequality(Condition):
    left: Expression
    operator: str
    right: Expression

    @property
    def is_upper_limit(self) -> bool:
        return self.operator[0] == "<"

    @property
    def is_strict(self) -> bool:
        return len(self.operator) == 1

    @property
    def subject(self) -> Expression:
        """The side whose value is reported: the left one, unless that is a bare number."""
        return self.right if isinstance(self.left, Number) else self.left

    @property
    def sides(self) -> tuple[Expression, Expression]:
        """The side that must be the smaller, then the other."""
        return (self.left, self.right) if self.is_upper_limit else (self.right, self.left)


@dataclass(frozen=True, eq=False, repr=False)
class Junction(Condition):
    """`operator` is `and`, `or` or `else`.

    `A else inconclusive if B` is always a rule's whole condition. It holds where A does, and it
    fails where both parts do.
    """

    operator: str
    parts: tuple[Condition, ...]


def required_part(condition: Condition) -> Condition:
    """What must hold for a pass: the condition without its `else inconclusive if`."""
    if isinstance(condition, Junction) and condition.operator == "else":
        return condition.parts[0]
    return condition


def excuse_of(condition: Condition) -> Condition | None:
    """What follows `else inconclusive if`."""
    if isinstance(condition, Junction) and condition.operator == "else":
        return condition.parts[1]
    return None


def conjuncts(condition: Condition) -> list[Condition]:
    """The parts that must all hold for a pass."""

    def is_and(node: Node) -> bool:
        return isinstance(node, Junction) and node.operator == "and"

    parts = walk(required_part(condition), into=is_and)
    return [part for part in parts if isinstance(part, Condition) and not is_and(part)]


def walk(*roots: Node, into: Callable[[Node], bool] = lambda _: True) -> Iterator[Node]:
    """Each distinct node once, parents first. Skips the children of nodes that `into` refuses."""
    seen: set[Node] = set()
    pending = list(reversed(roots))
    while pending:
        node = pending.pop()
        if node not in seen:
            seen.add(node)
            yield node
            if into(node):
                pending.extend(reversed(node.children))


def constant_value(expression: Expression, rounding: float = ROUNDING) -> float | None:
    """The value of arithmetic on plain numbers; None for anything else, or if it is undefined.

    As in a check, two numbers that differ by no more than `rounding` of their size cancel.
    """

    def minus(a: float, b: float) -> float:
        return 0.0 if abs(a - b) <= rounding * abs(a) else a - b

    @cache
    def value(node: Expression) -> float:
        if isinstance(node, Absolute):
            return abs(value(node.operand))
        if isinstance(node, Transform):
            inner = value(node.operand)
            try:
                return {"sqrt": math.sqrt, "log": math.log}[node.kind](
                    inner if minus(inner, 1) else 1
                )
            except ValueError:
                return math.nan
        if not isinstance(node, Arithmetic):
            return node.value if isinstance(node, Number) else math.nan
        total = value(node.operands[0])
        for symbol, other in zip(node.operators, map(value, node.operands[1:]), strict=True):
            if symbol in "+-":
                total = minus(total, other if symbol == "-" else -other)
            else:
                total = OPERATORS[symbol](total, other) if other or symbol == "*" else math.nan
            total = total if math.isfinite(total) else math.nan
        return total

    result = math.nan if expression.metrics else value(expression)
    return None if math.isnan(result) else result


def is_complement(proportion: Expression) -> bool:
    """Whether it is `1 - p`, and so counts the people that `p` does not."""
    return isinstance(proportion, Arithmetic) and not is_complement(proportion.operands[1])


def has_test(node: Node) -> bool:
    """Whether it reads a significance test."""
    return any(
        isinstance(part, Comparison) and part.mode in {"p_value", "z"} for part in walk(node)
    )


def is_mean(expression: Expression) -> bool:
    return isinstance(expression, Metric) and expression.kind.formula is Formula.MEAN


def is_over_all_rows(metric: Metric) -> bool:
    """Whether it is the mean of a number that every row has by itself, as a matched set needs."""
    kind = metric.kind
    if kind.is_own or kind.formula is Formula.MEAN:
        return kind.formula is not Formula.RATIO and not kind.among
    return kind.name in {"selection_rate", "base_rate", "accuracy", "error_rate"}


def proportion_in(expression: Expression) -> Metric | None:
    """The proportion `p` when the expression is `p` or `1 - p`, which share their counts."""
    match expression:
        case Metric() if expression.kind.formula is Formula.PROPORTION:
            return expression
        case Arithmetic(operands=(Number(value=1.0), inner), operators=("-",)):
            return proportion_in(inner)
    return None


def own_columns(metrics: Iterable[Metric]) -> tuple[str, ...]:
    """The columns, other than the roles, that a policy's own metrics read."""
    recipes = (metric.kind.recipe for metric in metrics if metric.kind.recipe)
    columns = (column for recipe in recipes for column in recipe.columns if not column.is_role)
    return tuple(dict.fromkeys(column.name for column in columns))
