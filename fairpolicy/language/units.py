"""What kind of quantity an expression is, so that its numbers can be said as people say them."""

import math
from enum import Enum

from fairpolicy.language import expressions as typed
from fairpolicy.language.baselines import changed
from fairpolicy.language.expressions import Expression
from fairpolicy.language.metrics import Formula, complement_of
from fairpolicy.language.vocabulary import AGGREGATIONS, MODES

# A plain number is always right, so the search may stop early on a huge expression.
_DEEPEST = 4
_WIDEST = 6

# For the proportions whose complement is no metric.
_COMPLEMENTS = {
    "selection_rate": "rate of negative decisions",
    "base_rate": "rate of negative outcomes",
}


class Unit(Enum):
    PLAIN = "plain"
    PERCENT = "percent"
    POINTS = "points"


def unit_of(node: Expression, depth: int = _DEEPEST) -> Unit:
    if typed.proportion_in(node) or (isinstance(node, typed.Metric) and node.name == "share"):
        return Unit.PERCENT
    if isinstance(node, typed.Metric) and node.kind.classes:
        return unit_of(typed.metric_named(node.kind.of_each_class))
    if new := changed(node):
        return Unit.PLAIN if unit_of(new, depth) is Unit.PLAIN else Unit.POINTS
    if depth == 0:
        return Unit.PLAIN
    match node:
        case typed.Comparison(mode="ratio" | "flips"):
            return Unit.PERCENT
        case typed.Aggregation() if AGGREGATIONS[node.kind].unit == "share":
            return Unit.PERCENT
        case typed.Comparison() if MODES[node.mode].is_distance:
            is_rate = unit_of(node.operand, depth - 1) is not Unit.PLAIN
            return Unit.POINTS if is_rate else Unit.PLAIN
        case typed.Overall() | typed.Absolute():
            return unit_of(node.operand, depth - 1)
        case typed.Aggregation() | typed.Arithmetic() if len(node.operands) <= _WIDEST:
            return _joint_unit(node, {unit_of(operand, depth - 1) for operand in node.operands})
    return Unit.PLAIN


def _joint_unit(node: typed.Aggregation | typed.Arithmetic, units: set[Unit]) -> Unit:
    """A total, a difference or a weighted value of rates is in points, and is no rate itself."""
    if isinstance(node, typed.Arithmetic):
        return Unit.POINTS if node.operators[0] in "+-" and Unit.PLAIN not in units else Unit.PLAIN
    if len(units) > 1 or Unit.PLAIN in units:
        return Unit.PLAIN
    is_same = AGGREGATIONS[node.kind].unit == "same" and not node.weight
    return units.pop() if is_same else Unit.POINTS


def sets_no_mark(node: typed.Condition) -> bool:
    """Whether every defined value meets the condition, as with `ratio >= 0`. False if in doubt."""
    node = typed.required_part(node)
    if isinstance(node, typed.Junction):
        parts = map(sets_no_mark, node.parts)
        return all(parts) if node.operator == "and" else any(parts)
    assert isinstance(node, typed.Inequality)
    smaller, larger = node.sides
    most, least = range_of(smaller)[1], range_of(larger)[0]
    return most < least if node.is_strict else most <= least


def range_of(node: Expression, depth: int = _DEEPEST) -> tuple[float, float]:
    """The least and the most that the expression can be. Where in doubt, the range is wider."""
    if (constant := typed.constant_value(node)) is not None:
        return constant, constant
    metric = node if isinstance(node, typed.Metric) else typed.proportion_in(node)
    if metric:
        return metric.kind.bounds
    low, high = -math.inf, math.inf
    if depth and 0 < len(node.children) <= _WIDEST:
        parts = (
            range_of(child, depth - 1) for child in node.children if isinstance(child, Expression)
        )
        lows, highs = zip(*parts, strict=True)
        low, high = min(lows), max(highs)
    match node:
        case typed.Overall():
            return low, high
        case typed.Comparison(mode="gap" | "signed"):
            return 0.0 if node.mode == "gap" else low - high, high - low
        case typed.Comparison(mode="p_value"):
            return 0.0, 1.0
        case typed.Aggregation() if AGGREGATIONS[node.kind].unit == "share":
            return 0.0, 1.0
        case typed.Aggregation() if AGGREGATIONS[node.kind].unit == "same" and not node.weight:
            return low, high
        case typed.Comparison(mode="ratio") | typed.Aggregation() if low >= 0:
            return 0.0, math.inf
        case typed.Comparison(mode="z" | "smd") | typed.Absolute() | typed.Dependence():
            return 0.0, math.inf
    return -math.inf, math.inf


def is_never_negative(node: Expression) -> bool:
    return range_of(node)[0] >= 0


def complement_title(node: Expression) -> str | None:
    """The name of `1 - p`: `1 - tpr` is the false negative rate."""
    match node:
        case typed.Arithmetic(
            operands=(typed.Number(value=1.0), typed.Metric(kind=kind)), operators=("-",)
        ) if kind.formula is Formula.PROPORTION:
            twin = complement_of(kind)
            return twin.title if twin else _COMPLEMENTS.get(kind.name)
    return None
