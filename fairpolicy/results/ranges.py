"""A rule's limit, turned into the range in which each group's own value has to lie.

A limit on gaps or ratios becomes a range around what the groups are set against. A limit on a
sum, a share or a weighted value has no such range.

For gaps between the groups, the range starts from the best-off group. If none is known, it starts
from the highest under `one_vs_highest`, and otherwise lies midway.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fairpolicy._arrays import Floats
from fairpolicy.inference.means import Range
from fairpolicy.judge.ruling import Ruling
from fairpolicy.judge.scope import EVERYONE, Scope
from fairpolicy.language import expressions as typed
from fairpolicy.language.english import LIMITS, MIRRORED, percent
from fairpolicy.language.expressions import Expression, Inequality, Shape
from fairpolicy.language.metrics import HIGHER, LOWER
from fairpolicy.language.units import better_way, sets_no_mark, unit_of
from fairpolicy.language.vocabulary import MODES
from fairpolicy.measures.comparisons import Comparer, comparer_of
from fairpolicy.measures.modes import Contrast, beyond
from fairpolicy.results.figures import Style
from fairpolicy.results.outcome import Finding


class Allowed(NamedTuple):
    """Of each end, `strict` says whether it is itself beyond the range, and `blames` whether to be
    beyond it counts against a group. `exempt` is a reference group.
    """

    ends: Range
    relation: str
    strict: tuple[bool, bool]
    blames: tuple[bool, bool] = (True, True)
    exempt: int | None = None
    has_figures: bool = False  # whether the ends are the same for all, and not in `relation`

    def said(self, style: Style) -> str:
        if not self.has_figures:
            return self.relation
        low, high = (float(np.ravel(end)[0]) for end in self.ends)
        if math.isfinite(high - low):
            return f"{style(low)} to {style(high)}, {self.relation}"
        operator = (">" if math.isfinite(low) else "<") + ("" if any(self.strict) else "=")
        return f"{LIMITS[operator]} {style(low if math.isfinite(low) else high)}, {self.relation}"


def allowed_ranges(
    ruling: Ruling, stratum: int, finding: Finding
) -> Iterator[tuple[Expression, Allowed]]:
    """Each expression with a value a group that the rule holds to a range."""
    for vector, operator, limit, optional in _demands(ruling.rule.condition, finding):
        # No range of a group's own value says these, so they are drawn themselves.
        is_own_subject = vector.shape is Shape.GROUP and _has_no_band(vector)
        if isinstance(vector, typed.Comparison) and is_plain(vector.operand) and not is_own_subject:
            subject, allowed = (
                vector.operand,
                _around_anchor(vector, operator, limit, ruling.scope, stratum),
            )
        elif is_own_subject or (vector.shape is Shape.GROUP and not vector.reference_lengths):
            ends, strict = beyond(np.array(limit), operator[0] == "<"), len(operator) == 1
            said = f"{LIMITS[operator]} {Style(unit_of(vector)).exactly(limit)}"
            subject, allowed = vector, Allowed(ends, said, (strict, strict))
        else:
            continue
        if allowed:
            unless = ", unless another part of the rule holds" if optional else ""
            is_rate = typed.proportion_in(subject)
            allowed = _as_a_rate(allowed) if is_rate and allowed.has_figures else allowed
            yield subject, allowed._replace(relation=allowed.relation + unless)


def _as_a_rate(allowed: Allowed) -> Allowed:
    """A closed range stops at 0% and 100%."""
    (low, high), (strict_low, strict_high) = allowed.ends, allowed.strict
    if not np.isfinite(high - low).all():
        return allowed
    strict = strict_low and bool(low[0] >= 0), strict_high and bool(high[0] <= 1)
    return allowed._replace(ends=Range(np.maximum(low, 0), np.minimum(high, 1)), strict=strict)


def _demands(
    condition: typed.Condition, finding: Finding, optional: bool = False
) -> Iterator[tuple[Expression, str, float, bool]]:
    """Each vector whose every value is held to one number. `optional` is true inside an `or`."""
    if isinstance(condition, typed.Junction):
        parts = condition.parts[:1] if condition.operator == "else" else condition.parts
        for part, found in zip(parts, finding.parts, strict=False):
            yield from _demands(part, found, optional or condition.operator == "or")
        return
    assert isinstance(condition, Inequality)
    side, other = condition.left, condition.right
    operator, limit = condition.operator, finding.limit
    if not side.metrics:
        side, other, limit = other, side, finding.value
        operator = MIRRORED[operator]
    if limit is None or other.shape is not Shape.NUMBER or sets_no_mark(condition):
        return
    vectors: tuple[Expression, ...] = (side,)
    worst = "max" if operator[0] == "<" else "min"
    if isinstance(side, typed.Aggregation) and side.kind == worst and not side.weight:
        vectors = side.operands
    yield from ((vector, operator, limit, optional) for vector in vectors)


def _has_no_band(node: Expression) -> bool:
    """A p-value is left out, as its scale would show nothing near its limit."""
    return isinstance(node, typed.Comparison) and bool(node.on_people) and node.mode != "p_value"


def is_plain(operand: Expression) -> bool:
    """Whether each group's value follows from its own rows alone."""
    kinds = typed.Metric | typed.Number | typed.Arithmetic | typed.Absolute | typed.Transform
    return all(isinstance(node, kinds) for node in typed.walk(operand))


def _around_anchor(
    node: typed.Comparison, operator: str, limit: float, scope: Scope, stratum: int
) -> Allowed | None:
    if node.controls:
        return None  # the groups' own values are not what is compared
    block = scope.evaluator(node, stratum)
    comparer, upper, strict = comparer_of(node, block), operator[0] == "<", len(operator) == 1
    if not isinstance(comparer.mode, Contrast) or (comparer.pool == "groups" and block.width < 2):
        return None
    if comparer.pool == "groups":
        values = block.pooled(node.operand, "groups")
        anchor = comparer.anchor(values, values)[0, :1]
    else:
        anchor = scope.evaluator(EVERYONE, stratum).pooled(node.operand, comparer.pool)[0]
    if np.isnan(anchor).all() or not (ends := comparer.mode.band(anchor, limit, upper)):
        return None
    if comparer.from_top and (closeness := comparer.mode.closeness(limit, upper)):
        return _together(comparer, values, *closeness, strict)
    amount = Style(unit_of(node)).exactly(limit)
    relation = f"{MODES[node.mode].relation.format(limit=amount)} {comparer.title}"
    is_closed, way = bool(np.isfinite(ends.high - ends.low).any()), better_way(node.operand)
    if comparer.pool != "rest":
        relation = f"which is {relation}"
    elif not is_closed:
        relation = f"{LIMITS[operator]} its own line, which is {relation}"
    named = block.reference(node)
    exempt = None if named is None else block.kept[0, named]
    blames = (way == HIGHER, way == LOWER) if is_closed else (way != LOWER, way != HIGHER)
    return Allowed(ends, relation, (strict, strict), blames, exempt, comparer.pool != "rest")


def _together(
    comparer: Comparer, values: Floats, share: float, gap: float, strict: bool
) -> Allowed:
    """The range starts from the best-off group, or else from the one that the policy names.

    With neither, it lies midway between the highest and the lowest, and blames no side.
    """
    node, lowest, highest = comparer.node, np.nanmin(values), np.nanmax(values)
    way, start = better_way(node.operand), "the best-off group"
    if not way and node.shape is not Shape.PAIR:
        way, start = HIGHER, comparer.title
    if way == LOWER and not (share < 1 and lowest < 0):
        low, high = lowest, (lowest + gap) / share
    elif way:
        way, low, high = HIGHER, share * highest - gap, highest
    else:
        high = (lowest + highest + gap) / (1 + share)
        low, start = lowest + highest - high, "midway, as no side is known to be worse off"
    apart = f"a ratio of {percent(share)}"
    if MODES[node.mode].is_distance:
        apart = f"a gap of {Style(unit_of(node)).exactly(gap)}"
    relation = f"which is {apart}, {'from' if way else 'set'} {start}"
    ends, strictness = Range(np.array([low]), np.array([high])), (way != LOWER, way != HIGHER)
    blames = way == HIGHER, way == LOWER
    return Allowed(
        ends, relation, (strict and strictness[0], strict and strictness[1]), blames, None, True
    )
