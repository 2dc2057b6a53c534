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
from fairpolicy.judge.conditions import ConditionFinding
from fairpolicy.judge.scope import EVERYONE, Scope
from fairpolicy.language import expressions as typed
from fairpolicy.language.directions import better_way
from fairpolicy.language.english import LIMITS, percent
from fairpolicy.language.expressions import MIRRORED, Expression, Inequality, Shape
from fairpolicy.language.metrics import HIGHER, LOWER
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.units import sets_no_mark, unit_of
from fairpolicy.language.vocabulary import MODES
from fairpolicy.measures.comparisons import Comparer, comparer_of
from fairpolicy.measures.modes import Contrast, beyond
from fairpolicy.results.figures import Style


class AllowedRange(NamedTuple):
    """The `ends` of each group's range, and words for their `relation` to the rule's limit."""

    ends: Range
    relation: str
    # For the low end and the high, whether a value on it is already beyond the range.
    strict: tuple[bool, bool]
    # For each end, whether to be beyond it counts against a group.
    blames: tuple[bool, bool] = (True, True)
    # A reference group is not held to the range.
    exempt: int | None = None
    # Whether the ends are the same for all groups, and are still to be said beside the relation.
    has_figures: bool = False

    def text(self, style: Style) -> str:
        if not self.has_figures:
            return self.relation
        low, high = (float(np.ravel(end)[0]) for end in self.ends)
        if math.isfinite(high - low):
            return f"{style(low)} to {style(high)}, {self.relation}"
        operator = (">" if math.isfinite(low) else "<") + ("" if any(self.strict) else "=")
        return f"{LIMITS[operator]} {style(low if math.isfinite(low) else high)}, {self.relation}"


class _LimitOnEach(NamedTuple):
    """Every value of the `vector` is held to one number. Inside an `or`, that `is_optional`."""

    vector: Expression
    operator: str
    number: float
    is_optional: bool

    @property
    def is_upper(self) -> bool:
        return self.operator in ("<", "<=")

    @property
    def is_strict(self) -> bool:
        return self.operator in ("<", ">")


def allowed_ranges(
    policy: TypedPolicy, finding: ConditionFinding, scope: Scope, stratum: int
) -> Iterator[tuple[Expression, AllowedRange]]:
    """Each expression with a value a group that the finding's condition holds to a range."""
    for limit in _limits_on_each(finding):
        subject, allowed = _range_of(policy, limit, scope, stratum)
        if allowed is None:
            continue
        if allowed.has_figures and typed.proportion_in(subject):
            allowed = _as_a_rate(allowed)
        if limit.is_optional:
            relation = f"{allowed.relation}, unless another part of the rule holds"
            allowed = allowed._replace(relation=relation)
        yield subject, allowed


def is_plain(operand: Expression) -> bool:
    """Whether each group's value follows from its own rows alone."""
    kinds = typed.Metric | typed.Number | typed.Arithmetic | typed.Absolute | typed.Transform
    return all(isinstance(node, kinds) for node in typed.walk(operand))


def _limits_on_each(finding: ConditionFinding, is_optional: bool = False) -> Iterator[_LimitOnEach]:
    condition = finding.condition
    if isinstance(condition, typed.Junction):
        parts = finding.parts[:1] if condition.operator == "else" else finding.parts
        for part in parts:
            yield from _limits_on_each(part, is_optional or condition.operator == "or")
        return
    assert isinstance(condition, Inequality)
    if condition.left.metrics:
        side, other = condition.left, condition.right
        operator = condition.operator
        number = finding.limit
    else:
        side, other = condition.right, condition.left
        operator = MIRRORED[condition.operator]
        number = finding.value
    if number is None or other.shape is not Shape.NUMBER or sets_no_mark(condition):
        return
    vectors: tuple[Expression, ...] = (side,)
    worst = "max" if operator in ("<", "<=") else "min"
    if isinstance(side, typed.Aggregation) and side.kind == worst and not side.weight:
        vectors = side.operands
    for vector in vectors:
        yield _LimitOnEach(vector, operator, number, is_optional)


def _range_of(
    policy: TypedPolicy, limit: _LimitOnEach, scope: Scope, stratum: int
) -> tuple[Expression, AllowedRange | None]:
    """Returns what is drawn for the limit, and its range if it has one."""
    vector = limit.vector
    is_drawn_itself = vector.shape is Shape.GROUP and _has_no_band(vector)
    if isinstance(vector, typed.Comparison) and is_plain(vector.operand) and not is_drawn_itself:
        way = better_way(policy, vector.operand)
        return vector.operand, _around_anchor(vector, way, limit, scope, stratum)
    if is_drawn_itself or (vector.shape is Shape.GROUP and not vector.reference_lengths):
        ends = beyond(np.array(limit.number), limit.is_upper)
        relation = f"{LIMITS[limit.operator]} {Style(unit_of(vector)).exactly(limit.number)}"
        return vector, AllowedRange(ends, relation, (limit.is_strict, limit.is_strict))
    return vector, None


def _has_no_band(node: Expression) -> bool:
    """Whether no range of a group's own value could show a limit on this comparison.

    A p-value is left out, as its scale would show nothing near its limit.
    """
    return isinstance(node, typed.Comparison) and bool(node.on_people) and node.mode != "p_value"


def _as_a_rate(allowed: AllowedRange) -> AllowedRange:
    """A closed range stops at 0% and 100%."""
    low, high = allowed.ends
    if not np.isfinite(high - low).all():
        return allowed
    strict_low, strict_high = allowed.strict
    strict = strict_low and bool(low[0] >= 0), strict_high and bool(high[0] <= 1)
    return allowed._replace(ends=Range(np.maximum(low, 0), np.minimum(high, 1)), strict=strict)


def _around_anchor(
    node: typed.Comparison, way: int, limit: _LimitOnEach, scope: Scope, stratum: int
) -> AllowedRange | None:
    """The range around what the comparison sets each group against."""
    if node.controls:
        return None  # The groups' own values are not what is compared.
    evaluator = scope.evaluator(node, stratum, strict=scope.panel.cells.stated.is_on_trust)
    comparer = comparer_of(node, evaluator)
    mode = comparer.mode
    if not isinstance(mode, Contrast) or (comparer.pool == "groups" and evaluator.width < 2):
        return None
    if comparer.pool == "groups":
        values = evaluator.pooled(node.operand, "groups")
        anchor = comparer.anchor(values, values)[0, :1]
    else:
        anchor = scope.evaluator(EVERYONE, stratum).pooled(node.operand, comparer.pool)[0]
    if np.isnan(anchor).all() or not (ends := mode.band(anchor, limit.number, limit.is_upper)):
        return None
    if comparer.from_top and (closeness := mode.closeness(limit.number, limit.is_upper)):
        return _close_together(comparer, way, values, *closeness, limit.is_strict)

    amount = Style(unit_of(node)).exactly(limit.number)
    relation = f"{MODES[node.mode].relation.format(limit=amount)} {comparer.title}"
    is_closed = bool(np.isfinite(ends.high - ends.low).any())
    if comparer.pool != "rest":
        relation = f"which is {relation}"
    elif not is_closed:
        relation = f"{LIMITS[limit.operator]} its own line, which is {relation}"
    reference = evaluator.reference(node)
    return AllowedRange(
        ends,
        relation,
        strict=(limit.is_strict, limit.is_strict),
        blames=(way == HIGHER, way == LOWER),
        exempt=None if reference is None else evaluator.kept[0, reference],
        has_figures=comparer.pool != "rest",
    )


def _close_together(
    comparer: Comparer, way: int, values: Floats, share: float, gap: float, is_strict: bool
) -> AllowedRange:
    """The range of groups whose lowest must reach a `share` of the highest, less a `gap`.

    It starts from the best-off group, or else from the one that the policy names. With neither, it
    lies midway between the highest and the lowest, and blames no side.
    """
    node = comparer.node
    lowest, highest = np.nanmin(values), np.nanmax(values)
    start = "from the best-off group"
    blames = way == HIGHER, way == LOWER
    if not way and node.shape is not Shape.PAIR:
        way = HIGHER
        start = f"from {comparer.title}"
    if way == LOWER and not (share < 1 and lowest < 0):
        low, high = lowest, (lowest + gap) / share
    elif way:
        way = HIGHER
        low, high = share * highest - gap, highest
    else:
        high = (lowest + highest + gap) / (1 + share)
        low = lowest + highest - high
        start = "set midway, as no side is known to be worse off"
    apart = f"a ratio of {percent(share)}"
    if MODES[node.mode].is_distance:
        apart = f"a gap of {Style(unit_of(node)).exactly(gap)}"
    return AllowedRange(
        Range(np.array([low]), np.array([high])),
        f"which is {apart}, {start}",
        strict=(is_strict and way != LOWER, is_strict and way != HIGHER),
        blames=blames,
        has_figures=True,
    )
