"""Finds the group or pair at which a condition is worst, and the figures there."""

from __future__ import annotations

from functools import reduce
from typing import Any

import numpy as np

from fairpolicy.data.cells import Floats
from fairpolicy.evaluation.evaluator import Evaluator
from fairpolicy.evaluation.logic import FAIL, INCONCLUSIVE, PASS, Logic
from fairpolicy.evaluation.outcome import Finding, Interval, Reading, Witness
from fairpolicy.evaluation.wording import defined, group_text
from fairpolicy.language import expressions as typed
from fairpolicy.language.expressions import Condition, Inequality, Junction, Shape
from fairpolicy.language.metrics import Formula

_VERDICTS = (FAIL, INCONCLUSIVE, PASS)
_MOST_READINGS = 6


def find(logic: Logic, condition: Condition, fail_risk: float | None = None) -> Finding:
    fail_risk = logic.fail_risk if fail_risk is None else fail_risk
    if isinstance(condition, Junction) and condition.operator == "and":
        shared = logic.shared(fail_risk, condition)
        parts = tuple(find(logic, part, shared) for part in condition.parts)
        verdict = min((part.verdict for part in parts), key=_VERDICTS.index)
        return Finding(condition, verdict, parts=parts)
    narrow = logic.narrowed(condition)
    applies = narrow.applies(condition)
    if not applies.any():
        return _over_nothing(logic, condition)
    fail_risk /= int(applies.sum())
    status = _status(narrow, condition, logic.risk, fail_risk)
    candidates = np.flatnonzero(applies & (status == status[applies].min()))
    margins = np.broadcast_to(_margin(narrow.evaluator, condition), applies.shape)
    at = int(candidates[np.argmin(margins[candidates])])
    worst = _Spot(narrow, at, narrow.evaluator.groups_at(condition, at), applies)
    counted = condition.shape is not Shape.NUMBER and narrow is logic
    return worst.finding(
        condition,
        logic.risk,
        fail_risk,
        {"failing": int((status[applies] == 0).sum()), "values": int(applies.sum())}
        if counted
        else {},
        whole=True,
    )


def _over_nothing(logic: Logic, condition: Condition) -> Finding:
    if isinstance(condition, Junction):
        parts = tuple(_over_nothing(logic, part) for part in condition.parts)
        return Finding(condition, INCONCLUSIVE, parts=parts)
    assert isinstance(condition, Inequality)
    is_number = condition.right.shape is Shape.NUMBER
    limit = defined(logic.evaluator.of(condition.right).value) if is_number else None
    return Finding(condition, INCONCLUSIVE, limit=limit)


def _status(logic: Logic, condition: Condition, risk: float, fail_risk: float) -> Any:
    """Each value's index in _VERDICTS."""
    holds, fails = logic.each(condition, True, risk), logic.each(condition, False, fail_risk)
    return np.atleast_1d(np.where(holds, 2, np.where(fails, 0, 1)))


def _margin(evaluator: Evaluator, condition: Condition) -> Floats:
    """How much room each value has; least where nothing is known of it."""
    if isinstance(condition, Junction):
        margins = (_margin(evaluator, part) for part in condition.parts)
        return np.asarray(
            reduce(np.minimum if condition.operator == "and" else np.maximum, margins)
        )
    assert isinstance(condition, Inequality)
    smaller, larger = map(evaluator.of, condition.sides)
    with np.errstate(all="ignore"):
        room = larger.high - smaller.low
    return np.where(np.isfinite(room), room, -np.inf)


class _Spot:
    """One entry of a condition's values, and the groups that it belongs to."""

    def __init__(self, logic: Logic, at: int, groups: tuple[int, ...], applies: Any) -> None:
        self._logic, self._at, self._groups, self._applies = logic, at, groups, applies

    def finding(
        self,
        condition: Condition,
        risk: float,
        fail_risk: float,
        counts: dict[str, Any],
        whole: bool = False,
    ) -> Finding:
        logic, evaluator = self._logic, self._logic.evaluator
        verdict = _VERDICTS[self._entry(_status(logic, condition, risk, fail_risk))]
        if isinstance(condition, Junction):
            if condition.operator == "or":
                risk = logic.shared(risk, condition)
            else:
                fail_risk = logic.shared(fail_risk, condition)
            parts = tuple(self.finding(part, risk, fail_risk, {}) for part in condition.parts)
            return Finding(condition, verdict, parts=parts, **counts)
        assert isinstance(condition, Inequality)
        left, right = evaluator.of(condition.left), evaluator.of(condition.right)
        value = defined(self._entry(left.value))
        proven = defined(self._entry(left.low if condition.is_upper_limit else left.high))
        unweighted = None
        if condition.left.weighted and condition.left.shape is not Shape.PAIR:
            unweighted = defined(self._entry(evaluator.unweighted.of(condition.left).value))
        own = self._groups if condition.shape is not Shape.NUMBER else ()
        return Finding(
            condition,
            verdict,
            value,
            defined(self._entry(right.value)),
            unweighted,
            proven if value is None and verdict == FAIL else None,
            self._interval(condition, risk, fail_risk, whole),
            witnesses(evaluator, condition, (*own, *left.who, *right.who)),
            **counts,
        )

    def _entry(self, values: Any) -> Any:
        return np.broadcast_to(values, self._applies.shape)[self._at]

    def _interval(
        self, condition: Inequality, risk: float, fail_risk: float, whole: bool
    ) -> Interval | None:
        """The left side's limits that decide: one against a wrong pass, one against a wrong fail.

        Against one fixed limit, they are those of the worst value among all groups or pairs.
        """
        bounds = self._logic.bounds
        if bounds is None or bounds.is_exact(condition.left):
            return None
        upper = condition.is_upper_limit
        risks = (fail_risk, risk) if upper else (risk, fail_risk)
        ends = []
        for side, at_risk in enumerate(risks):
            limits = bounds.of(condition.left, self._logic.shared(at_risk, condition))[side]
            if whole and condition.right.shape is Shape.NUMBER:
                among = np.broadcast_to(limits, self._applies.shape)[self._applies]
                ends.append(defined(among.max() if upper else among.min()))
            else:
                ends.append(defined(self._entry(limits)))
        return None if ends == [None, None] else (ends[0], ends[1])


def witnesses(evaluator: Evaluator, node: typed.Node, kept: tuple[int, ...]) -> tuple[Witness, ...]:
    """The given groups with their counts, and the pools that `node` sets them against."""
    panel = evaluator.panel
    groups = [int(evaluator.kept[at]) for at in dict.fromkeys(kept)]
    found = [
        _witness(evaluator, node, "groups", at, group_text(panel.names[at]), panel.names[at])
        for at in groups
    ]
    for part in typed.walk(node):
        if isinstance(part, typed.Overall) or getattr(part, "kind", "") == "one_vs_mean":
            found.append(_witness(evaluator, part, "overall", 0, "everyone"))
        elif getattr(part, "kind", "") == "one_vs_rest" and groups:
            found.append(_witness(evaluator, part, "rest", groups[0], "everyone else"))
    return tuple(dict.fromkeys(found))


def _witness(
    evaluator: Evaluator,
    node: typed.Node,
    which: str,
    at: int,
    label: str,
    group: tuple[str, ...] | None = None,
) -> Witness:
    population = evaluator.population(which)
    readings = []
    for metric in node.metrics[:_MOST_READINGS]:
        if metric.name != "size" and population.has(metric):
            is_proportion = metric.kind.formula is Formula.PROPORTION
            counts = population.counts(metric) if is_proportion else None
            numbers = [float(count[at]) for count in counts] if counts else []
            readings.append(Reading(metric.name, defined(population.metric(metric)[at]), *numbers))
    sizes = population.sums.get("size")
    return Witness(label, group, None if sizes is None else round(sizes[at]), tuple(readings))
