"""Finds the groups that decide a condition.

A limit on the largest of many values is a limit on each. Under `confidence` the one that proves a
fail is often not the largest, which may be a small group's luck.
"""

from collections.abc import Iterator
from functools import reduce

import numpy as np

from fairpolicy._arrays import Mask
from fairpolicy.judge.bounds import Bounds, is_exact
from fairpolicy.judge.conditions import ConditionFinding, read_value
from fairpolicy.judge.evaluator import Evaluator
from fairpolicy.judge.logic import FAILS, Logic
from fairpolicy.judge.risk import Risk, risk_per_part
from fairpolicy.language import expressions as typed
from fairpolicy.language.expressions import MIRRORED, Condition, Inequality, Junction, Shape
from fairpolicy.measures.pairs import FEW_GROUPS, pair_count
from fairpolicy.measures.values import NOBODY


def subject_first(inequality: Inequality) -> Inequality:
    """Puts the side that says most about the groups on the left."""

    def generality(side: typed.Expression) -> int:
        return bool(side.metrics) + (side.shape is not Shape.NUMBER)

    if generality(inequality.left) >= generality(inequality.right):
        return inequality
    return Inequality(inequality.right, MIRRORED[inequality.operator], inequality.left)


def deciding_value(evaluator: Evaluator, finding: ConditionFinding) -> ConditionFinding | None:
    """The finding of the one group or pair that decides an inequality, with its own limits.

    That is the one that is shown to miss by the most, or else the worst of those left open.
    `evaluator` has one stratum. None is returned where the finding needs no closer look.
    """
    assert isinstance(finding.condition, Inequality)
    inequality = subject_first(finding.condition)
    is_fixed_by_junction = finding.follows_junction and inequality.shape is not Shape.NUMBER
    if finding.risk is None or is_exact(inequality.left) or is_fixed_by_junction:
        return None
    best = None
    for limit, risk in _limits_on_each(evaluator, inequality, finding.risk):
        logic = _logic_for(evaluator, limit, risk)
        codes = logic.verdicts_by_value(limit, risk)[0]
        at_face_value = Logic(logic.evaluator).excess(limit, False, 1)[0]
        excess = np.where(
            codes == FAILS, logic.excess(limit, False, risk.wrong_fail)[0], at_face_value
        )
        columns = np.flatnonzero(logic.applies(limit) & np.isfinite(at_face_value))
        if len(columns):
            column = int(columns[np.lexsort([-excess[columns], codes[columns]])[0]])
            rank = codes[column], -excess[column]
            if best is None or rank < best[0]:
                best = rank, read_value(logic, limit, column, risk)
    return best[1] if best else None


def groups_in_doubt(logic: Logic, condition: Condition, risk: float) -> Mask:
    """For each stratum and kept group, whether it is part of a value that is not shown to hold."""
    evaluator = logic.evaluator
    condition = typed.required_part(condition)
    is_open = ~logic.shown(condition, True, risk)[:, None]
    if isinstance(condition, Junction):
        if condition.operator == "or" and condition.shape is not Shape.NUMBER:
            return _groups_of_open_values(logic, condition, risk)
        part_risk = risk_per_part(risk, condition, truth=True)
        parts = [groups_in_doubt(logic, part, part_risk) for part in condition.parts]
    else:
        assert isinstance(condition, Inequality)
        limits = _limits_on_each(evaluator, subject_first(condition), Risk(risk, risk))
        parts = [_groups_of_open_values(logic, limit, risk) for limit, _ in limits]
    return np.asarray(is_open & reduce(np.logical_or, parts))


def _limits_on_each(
    evaluator: Evaluator, inequality: Inequality, risk: Risk
) -> Iterator[tuple[Inequality, Risk]]:
    """Takes `max(a, b) <= x` apart into `a <= x` and `b <= x`, with the risk for one value."""
    left = inequality.left
    is_worst_of_many = (
        isinstance(left, typed.Aggregation)
        and left.kind == _worst_kind(inequality)
        and not left.weight
        and inequality.shape is Shape.NUMBER
        and not any(metric.kind.of_model for metric in inequality.metrics)
    )
    if not is_worst_of_many:
        yield inequality, risk
        return
    assert isinstance(left, typed.Aggregation)
    count = sum(
        pair_count(evaluator.width)
        if operand.shape is Shape.PAIR
        else len(evaluator.of(operand).columns)
        for operand in left.operands
    )
    for operand in left.operands:
        on_operand = Inequality(operand, inequality.operator, inequality.right)
        yield from _limits_on_each(evaluator, on_operand, risk.per_place(count))


def _worst_kind(inequality: Inequality) -> str:
    return "max" if inequality.is_upper_limit else "min"


def _logic_for(evaluator: Evaluator, limit: Inequality, risk: Risk) -> Logic:
    """Of very many pairs, it keeps only those that can decide."""
    bounds = Bounds(evaluator)
    left = limit.left
    if limit.right.shape is Shape.NUMBER and evaluator.can_narrow(left, _worst_kind(limit)):
        assert isinstance(left, typed.Comparison)
        bounds = bounds.outermost(left, risk.wrong_fail)
    return Logic(bounds.evaluator, bounds)


def _groups_of_open_values(logic: Logic, condition: Condition, risk: float) -> Mask:
    """A number rests on all groups. So, to save time, do the pairs of very many."""
    evaluator = logic.evaluator
    groups = np.zeros((evaluator.depth, evaluator.width), dtype=bool)
    if condition.shape is Shape.PAIR and evaluator.width > FEW_GROUPS:
        return ~groups
    is_open = ~logic.each(condition, True, risk)
    if condition.shape is Shape.NUMBER:
        return groups | is_open
    rows, columns = np.nonzero(is_open)
    for side in evaluator.groups_at(condition, columns).T:
        groups[rows, side] = True
    for node in typed.walk(condition, into=lambda part: part.shape is Shape.GROUP):
        if isinstance(node, typed.Comparison) and node.shape is Shape.GROUP:
            opponents = evaluator.of(node).behind[rows, 0]
            groups[rows[opponents != NOBODY], opponents[opponents != NOBODY]] = True
    return groups
