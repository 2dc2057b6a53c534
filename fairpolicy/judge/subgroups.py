"""A rule on `any … of`: how many subgroups it judged, and the worst by their confidence limits."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from fairpolicy._arrays import Floats, Ints, Mask
from fairpolicy.cells.subgroups import Subgroups
from fairpolicy.inference.means import HIGH, LOW
from fairpolicy.judge.bounds import is_exact
from fairpolicy.judge.conditions import ConditionFinding
from fairpolicy.judge.folding import by_overlap
from fairpolicy.judge.logic import Logic
from fairpolicy.judge.numbers import defined
from fairpolicy.judge.risk import Risk
from fairpolicy.judge.verdicts import FAIL, INCONCLUSIVE, PASS
from fairpolicy.judge.witnesses import Witness
from fairpolicy.language import expressions as typed
from fairpolicy.language.expressions import MIRRORED, Condition, Inequality, Junction, Shape
from fairpolicy.measures.sums import SIZE

MOST_WORST = 8
_MOST_LIMITS = 8
_MOST_RANKED = 200  # Where no subgroup fails, only so many are searched for near copies.


class WorstSubgroup(NamedTuple):
    """The panel's `group`, with a finding whose condition has that group's value on its left.

    Unless it `has_limit`, the rule demands nothing of one group, and the verdict means nothing.
    `copies` counts the failing groups that are folded into it, and `excess` ranks it.
    """

    group: int
    finding: ConditionFinding
    has_limit: bool
    copies: int
    excess: float


class OpenSubgroups(Struct, frozen=True):
    """So many subgroups are not shown to hold. They share rows, so no rows to add are counted."""

    count: int
    largest_size: float


class SubgroupFindings(NamedTuple):
    """Of the subgroups that are `judged` in one stratum, some are `failing` or `unsettled`."""

    judged: int
    ignored: int
    failing: int
    unsettled: int
    worst: list[WorstSubgroup]
    left_open: OpenSubgroups


class _GroupLimit(NamedTuple):
    """An `inequality` with a value a group on its left, and the `risk` for one group.

    `to_meet` is what a group must meet. It is None where the rule sets no limit for one group.
    """

    inequality: Inequality
    to_meet: Condition | None
    risk: Risk


def search_subgroups(
    logic: Logic, condition: Condition, row: int, has_failed: bool
) -> SubgroupFindings:
    """Searches the stratum that is one `row` of a block. No subgroup fails unless it has failed."""
    evaluator = logic.evaluator
    kept = evaluator.kept[row]
    limits = list(islice(_group_limits(condition, logic.stratum_risk, len(kept)), _MOST_LIMITS))
    states = [_holds_and_fails(logic, limit, row) for limit in limits]

    is_failing = np.zeros(len(kept), dtype=bool)
    is_open = np.zeros(len(kept), dtype=bool)
    for holds, fails in states:
        is_failing |= fails & has_failed
        is_open |= ~holds

    worst: list[WorstSubgroup] = []
    for limit, (holds, fails) in zip(limits, states, strict=True):
        if fails.any() or not is_failing.any():
            worst += _worst_against(logic, limit, row, holds, fails & has_failed)
    worst.sort(key=lambda subgroup: -subgroup.excess)

    open_sizes = evaluator.panel.total(SIZE)[kept[is_open]]
    return SubgroupFindings(
        judged=len(kept),
        ignored=len(evaluator.panel.groups_in(evaluator.strata[row])) - len(kept),
        failing=int(is_failing.sum()),
        unsettled=int((is_open & ~is_failing).sum()),
        worst=worst[:MOST_WORST],
        left_open=OpenSubgroups(len(open_sizes), float(open_sizes.max(initial=0))),
    )


def _group_limits(condition: Condition, risk: Risk, groups: int) -> Iterator[_GroupLimit]:
    """What the condition demands of each of so many `groups`."""
    if not groups:
        return
    if isinstance(condition, Inequality):
        yield from _limits_of_inequality(condition, risk, groups)
        return
    assert isinstance(condition, Junction)
    parts = condition.parts[:1] if condition.operator == "else" else condition.parts
    part_risk = risk.per_part(condition)
    limits = (limit for part in parts for limit in _group_limits(part, part_risk, groups))
    if condition.operator == "and" or condition.shape is not Shape.GROUP:
        yield from limits
    elif first := next((limit for limit in limits if limit.to_meet), None):
        # Each group may meet either part, so it is held to the whole and ranked by the first.
        yield _GroupLimit(first.inequality, condition, risk.per_place(groups))


def _limits_of_inequality(condition: Inequality, risk: Risk, groups: int) -> Iterator[_GroupLimit]:
    both_ways = (
        (condition.left, condition.operator, condition.right),
        (condition.right, MIRRORED[condition.operator], condition.left),
    )
    if condition.shape is Shape.GROUP:
        terms = next(terms for terms in both_ways if terms[0].shape is Shape.GROUP)
        yield _GroupLimit(Inequality(*terms), condition, risk.per_place(groups))
        return
    for side, operator, other in both_ways:
        for part in typed.walk(side, into=lambda node: node.shape is Shape.NUMBER):
            if not isinstance(part, typed.Aggregation):
                continue
            vectors = [operand for operand in part.operands if operand.shape is Shape.GROUP]
            value_risk = risk.per_place(len(vectors) * (groups - 1) + len(part.operands))
            limits_each = part is side and (part.kind == "max") == operator.startswith("<")
            for vector in vectors:
                if limits_each:
                    inequality = Inequality(vector, operator, other)
                    yield _GroupLimit(inequality, inequality, value_risk)
                else:  # The groups are only ranked, by their distance from the aggregate.
                    inequality = Inequality(vector, "<=" if part.kind == "max" else ">=", part)
                    yield _GroupLimit(inequality, None, value_risk)


def _holds_and_fails(logic: Logic, limit: _GroupLimit, row: int) -> tuple[Mask, Mask]:
    """For each group, whether it is shown to meet the limit, and whether to miss it."""
    if limit.to_meet is None:
        width = logic.evaluator.width
        return np.ones(width, dtype=bool), np.zeros(width, dtype=bool)
    holds = logic.each(limit.to_meet, True, limit.risk.wrong_pass)
    fails = logic.each(limit.to_meet, False, limit.risk.wrong_fail)
    return holds[row], fails[row]


def _worst_against(
    logic: Logic, limit: _GroupLimit, row: int, holds: Mask, fails: Mask
) -> Iterator[WorstSubgroup]:
    """Ranks the failing groups by how far they are shown to fail, or else all by their worst."""
    evaluator, inequality = logic.evaluator, limit.inequality
    panel = evaluator.panel
    assert isinstance(panel, Subgroups)
    kept = evaluator.kept[row]
    has_limit = limit.to_meet is not None
    any_fails = fails.any()

    bad_side = HIGH if inequality.is_upper_limit else LOW
    sign = 1 if inequality.is_upper_limit else -1  # With this sign, higher is worse.
    risk = limit.risk.per_part(inequality)
    at_best = logic.end(inequality.left, risk.wrong_fail, 1 - bad_side)[row]
    at_worst = logic.end(inequality.left, risk.wrong_pass, bad_side)[row]
    lows, highs = (at_best, at_worst) if inequality.is_upper_limit else (at_worst, at_best)
    values = evaluator.of(inequality.left).value[row]
    bounds = np.broadcast_to(evaluator.of(inequality.right).value[row], values.shape)

    ranked_by = at_best if any_fails or not has_limit else at_worst
    with np.errstate(invalid="ignore"):
        excess: Floats = np.nan_to_num(sign * (ranked_by - bounds), nan=np.inf)
    order: Ints = np.argsort(-excess, kind="stable")
    order = order[fails[order]] if any_fails else order[:_MOST_RANKED]
    shown = sign * at_best[order] if any_fails else np.full(len(order), np.inf)

    for place, copies in by_overlap(panel, kept[order], sign * values[order], shown, MOST_WORST):
        column = order[place]
        group = int(kept[column])
        ends = [defined(lows[column]), defined(highs[column])]
        finding = ConditionFinding(
            inequality,
            FAIL if fails[column] else PASS if holds[column] else INCONCLUSIVE,
            value=defined(values[column]),
            limit=defined(bounds[column]) if has_limit else None,
            interval=None if is_exact(inequality.left) or ends == [None, None] else ends,
            witnesses=(Witness("groups", panel.names[group]),),
        )
        folded = len(copies) if any_fails else 0
        yield WorstSubgroup(group, finding, has_limit, folded, excess[column])
