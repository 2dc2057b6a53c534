"""A rule's condition as forms that must not be above zero."""

import math
from dataclasses import replace
from itertools import product

from fairpolicy.language import expressions as ex
from fairpolicy.language.baselines import reads_baseline
from fairpolicy.measures.comparisons import COMPARERS
from fairpolicy.measures.forms import Form, Pieces, Untrainable, scaled
from fairpolicy.reductions.program.convex import Convex, aligned, is_fixed

# The solver's rounding must not carry a value past the checker's tolerance of 1e-12.
_HEADROOM = 1e-9
# A ratio with nothing below the line is undefined, and so never passes.
_LEAST_DENOMINATOR = 1e-6


def excesses(condition: ex.Condition, convex: Convex) -> Pieces:
    """Raises Untrainable unless the models that meet the condition form a convex set."""
    if is_fixed(condition):
        raise Untrainable("it does not depend on the decisions")
    if not isinstance(condition, ex.Inequality):
        raise Untrainable("`or` is not convex")
    small, large = (_with_baseline(side, convex) for side in condition.sides)
    if (limit := ex.constant_value(large)) is not None:
        forms = _at_most(small, 1, limit, convex)
    elif (limit := ex.constant_value(small)) is not None:
        forms = _at_most(large, -1, -limit, convex)
    else:
        sides = aligned(convex.values(small, 1), convex.values(large, -1))
        forms = [form for a, b in sides for form in convex.add(a, b)]
    # A gap of 0 or a rate of 1 can be met, but leaves no room.
    headroom = 0.0 if limit in (0, 1) and not condition.is_strict else _HEADROOM
    room = Form(headroom, spare=0.0 if condition.is_strict else headroom)
    return [form + room if form.factors else form for form in forms]


def _with_baseline(node: ex.Expression, convex: Convex) -> ex.Expression:
    """A number of the baseline's is known before training, and so is a limit like any other."""
    if not reads_baseline(node):
        return node
    if is_fixed(node) and node.shape is ex.Shape.NUMBER:
        if math.isnan(value := float(convex.scope.block.of(node).value[0, 0])):
            raise Untrainable(f"`{node.text}` is undefined on these rows")
        return ex.Number(value, text=node.text)
    if not isinstance(node, ex.Arithmetic):
        return node
    operands = [_with_baseline(part, convex) if is_fixed(part) else part for part in node.operands]
    return replace(node, operands=tuple(operands))


def _at_most(node: ex.Expression, sign: int, limit: float, convex: Convex) -> Pieces:
    """Translates `sign * node <= limit` from the outside in, so as to multiply out a ratio."""
    if not is_fixed(node):
        match node:
            case ex.Aggregation(weight=None) if node.kind == ("max" if sign > 0 else "min"):
                return [f for part in node.operands for f in _at_most(part, sign, limit, convex)]
            case ex.Absolute() if sign > 0 and _has_ratio(node):
                return [f for way in (1, -1) for f in _at_most(node.operand, way, limit, convex)]
            case ex.Comparison(mode="ratio"):
                return _ratio(node, sign, limit, convex)
            case ex.Arithmetic(operands=(above, below), operators=("/",)) if not is_fixed(below):
                return _quotient(above, below, sign, limit, convex)
            case ex.Arithmetic() if line := _as_line(node):
                inner, slope, offset = line
                way = sign if slope > 0 else -sign
                return _at_most(inner, way, (limit - sign * offset) / abs(slope), convex)
    return [form - Form(limit) for value in convex.values(node, sign) for form in value]


def _has_ratio(node: ex.Node) -> bool:
    return any(getattr(part, "mode", "") == "ratio" for part in ex.walk(node))


def _as_line(node: ex.Arithmetic) -> tuple[ex.Expression, float, float] | None:
    """Writes `node` as `inner * slope + offset`, if all its other operands are numbers."""
    moving = [index for index, part in enumerate(node.operands) if ex.constant_value(part) is None]
    if len(moving) != 1 or ("", *node.operators)[moving[0]] == "/":
        return None
    inner = node.operands[moving[0]]

    def value_at(value: float) -> float | None:
        operands = tuple(ex.Number(value) if part is inner else part for part in node.operands)
        return ex.constant_value(ex.Arithmetic(operands, node.operators))

    zero, one = value_at(0), value_at(1)
    if zero is None or one is None or zero == one:
        return None
    return inner, one - zero, zero


def _ratio(node: ex.Comparison, sign: int, limit: float, convex: Convex) -> Pieces:
    pairs = [pair for a, b in convex.sides(node) for pair in product(a, b)]
    if COMPARERS[node.kind].from_top:
        if sign > 0:
            raise Untrainable(f"a ceiling on `{node.text}` is not convex")
        if node.shape is ex.Shape.PAIR:
            pairs += [(b, a) for a, b in pairs]
        elif -limit <= 1:
            pairs = [(a, b) for a, b in pairs if a is not b]
    denominators = {id(b): b for _, b in pairs}.values()
    floors = [Form(_LEAST_DENOMINATOR) - b for b in denominators]
    return [a * sign - b * limit for a, b in pairs] + floors


def _quotient(
    above: ex.Expression, below: ex.Expression, sign: int, limit: float, convex: Convex
) -> Pieces:
    """Multiplies out a limit such as `min(selection_rate) / max(selection_rate) >= 80%`."""
    denominators = convex.values(below, -1 if limit > 0 else 1)
    sides = aligned(convex.values(above, sign), denominators)
    forms = [form for a, b in sides for form in convex.add(a, scaled(b, abs(limit)))]
    # Under a floor, a positive denominator is one of whose forms is positive: ask it of all.
    way = 1 if limit > 0 else -1
    return forms + [Form(_LEAST_DENOMINATOR) + b * way for value in denominators for b in value]
