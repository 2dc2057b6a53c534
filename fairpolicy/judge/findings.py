"""Finds the group or pair at which a condition is worst in each stratum, and the figures there."""

from functools import reduce
from typing import Any, Literal, NamedTuple

import numpy as np

from fairpolicy._arrays import Floats, Ints
from fairpolicy.inference.means import HIGH, LOW
from fairpolicy.judge.bounds import is_exact
from fairpolicy.judge.evaluator import Evaluator
from fairpolicy.judge.logic import FAILS, HOLDS, UNSETTLED, Logic
from fairpolicy.judge.pairing import paired_difference
from fairpolicy.judge.witnesses import Witness, witnesses
from fairpolicy.language.english import describe, describe_part
from fairpolicy.language.expressions import (
    Condition,
    Inequality,
    Junction,
    Number,
    Shape,
    excuse_of,
    required_part,
)
from fairpolicy.results.outcome import INCONCLUSIVE, VERDICTS, Claim, Finding, Interval
from fairpolicy.results.wording import figure, listed

_FIGURES = ("value", "limit", "interval", "unweighted")
_EACH: dict[Shape, Literal["group", "pair"]] = {Shape.GROUP: "group", Shape.PAIR: "pair"}


class Found(NamedTuple):
    finding: Finding
    witnesses: list[Witness]


def find(logic: Logic, condition: Condition, fail_risk: float | None = None) -> list[Found]:
    """One for each stratum of the block."""
    fail_risk = logic.fail_risk if fail_risk is None else fail_risk
    if isinstance(condition, Junction) and condition.operator == "and":
        parts = [find(logic, part, logic.shared(fail_risk, condition)) for part in condition.parts]
        codes = [[VERDICTS.index(own.finding.verdict) for own in part] for part in parts]
        return _compound(condition, np.min(codes, axis=0), parts)
    narrow = logic.narrowed(condition)
    applies = narrow.applies(condition)
    if not (count := int(applies.sum())):
        return _over_nothing(logic.evaluator, condition)
    status = _status(narrow, condition, logic.risk, fail_risk / count)[:, applies]
    margins = np.broadcast_to(_margin(narrow.evaluator, condition), (len(status), len(applies)))
    worst = np.where(status == status.min(axis=1, keepdims=True), margins[:, applies], np.inf)
    spot = _Spot(narrow, condition, np.flatnonzero(applies)[worst.argmin(axis=1)])
    found = spot.findings(condition, logic.risk, fail_risk / count)
    if condition.shape is not Shape.NUMBER and narrow is logic:
        for (finding, _), failing in zip(
            found, (status == FAILS).sum(axis=1).tolist(), strict=True
        ):
            assert finding.claim is not None
            finding.claim.failing, finding.claim.values = failing, count
    return found


def _found(
    condition: Condition, verdict: int, claim: Claim, seen: list[Witness], **figures: Any
) -> Found:
    seen = list(dict.fromkeys(seen))
    figures = dict.fromkeys(_FIGURES) | {"parts": []} | figures
    decided_by = [list(group) for group in dict.fromkeys(own.group for own in seen) if group]
    finding = Finding(
        verdict=VERDICTS[verdict],
        condition=condition.text,
        decided_by=decided_by,
        claim=claim,
        **figures,
    )
    return Found(finding, seen)


def _claim(condition: Condition, **parts: Any) -> Claim:
    assert isinstance(condition, Inequality | Junction)
    operator: Any = condition.operator
    return Claim(operator, _EACH.get(condition.shape), **parts)


def _compound(condition: Condition, verdicts: Ints, parts: list[list[Found]]) -> list[Found]:
    found = []
    for verdict, *each in zip(verdicts.tolist(), *parts, strict=True):
        seen = [witness for part in each for witness in part.witnesses]
        figures = {"parts": [part.finding for part in each]}
        if excuse_of(condition):
            figures |= {name: getattr(each[0].finding, name) for name in _FIGURES}
        found.append(_found(condition, verdict, _claim(condition), seen, **figures))
    return found


def _bound(condition: Inequality, limit: float | None, value: float | None) -> str:
    if isinstance(condition.right, Number) and limit is not None:
        return f"{limit:.15g}" if "%" in condition.right.text else condition.right.text
    return f"{condition.right.text} ({figure(limit, value)})"


def _over_nothing(evaluator: Evaluator, condition: Condition) -> list[Found]:
    if isinstance(condition, Junction):
        parts = [_over_nothing(evaluator, part) for part in condition.parts]
        return _compound(condition, np.full(evaluator.depth, UNSETTLED), parts)
    assert isinstance(condition, Inequality)
    if condition.right.shape is not Shape.NUMBER:
        return [unjudged(condition) for _ in range(evaluator.depth)]
    return [unjudged(condition, own) for own in listed(evaluator.of(condition.right).value[:, 0])]


def unjudged(condition: Condition, limit: float | None = None) -> Found:
    if not isinstance(condition, Inequality):
        return _found(condition, UNSETTLED, _claim(condition), [])
    left, bound = condition.left, _bound(condition, limit, None)
    claim = _claim(condition, subject=left.text, english=describe(left), bound=bound)
    return _found(condition, UNSETTLED, claim, [], limit=limit)


def withdraw(finding: Finding) -> None:
    """Keeps the figures, and takes back all that they seemed to show."""
    assert finding.claim is not None
    finding.verdict, finding.claim.proven, finding.claim.failing = INCONCLUSIVE, None, None
    for part in finding.parts:
        withdraw(part)


def note_estimates(linear: Finding, weighted: Finding) -> None:
    linear.estimates = {"weighted": weighted.value, "linear": linear.value}
    for parts in zip(linear.parts, weighted.parts, strict=True):
        note_estimates(*parts)


def _status(logic: Logic, condition: Condition, risk: float, fail_risk: float) -> Ints:
    holds, fails = logic.each(condition, True, risk), logic.each(condition, False, fail_risk)
    return np.select([holds, fails], [HOLDS, FAILS], UNSETTLED)


def _margin(evaluator: Evaluator, condition: Condition) -> Floats:
    """How much room each value has; least where nothing is known of it."""
    condition = required_part(condition)
    if isinstance(condition, Junction):
        margins = (_margin(evaluator, part) for part in condition.parts)
        return np.asarray(
            reduce(np.minimum if condition.operator == "and" else np.maximum, margins)
        )
    assert isinstance(condition, Inequality)
    smaller, larger = map(evaluator.of, condition.sides)
    with np.errstate(all="ignore"):
        room = larger.end(HIGH) - smaller.end(LOW)
    return np.where(np.isfinite(room), room, -np.inf)


class _Spot:
    """The column `at` of each stratum's values of the `whole` condition."""

    def __init__(self, logic: Logic, whole: Condition, at: Ints) -> None:
        self._logic, self._whole, self._at = logic, whole, at

    def findings(self, condition: Condition, risk: float, fail_risk: float) -> list[Found]:
        logic, evaluator = self._logic, self._logic.evaluator
        verdicts = self._entry(_status(logic, condition, risk, fail_risk))
        if isinstance(condition, Junction):
            if condition.operator == "or":
                risk = logic.shared(risk, condition)
            elif condition.operator == "and":
                fail_risk = logic.shared(fail_risk, condition)
            parts = [self.findings(part, risk, fail_risk) for part in condition.parts]
            return _compound(condition, verdicts, parts)
        assert isinstance(condition, Inequality)
        left, right = evaluator.of(condition.left), evaluator.of(condition.right)
        values, limits = self._entry(left.value), self._entry(right.value)
        inner = self._entry(left.end(LOW if condition.is_upper_limit else HIGH))
        proven = np.where(np.isnan(values) & (verdicts == FAILS), inner, np.nan)
        plain = values * np.nan
        if condition.left.weighted and condition.left.shape is not Shape.PAIR:
            plain = self._entry(evaluator.unweighted.of(condition.left).value)
        who = np.hstack([evaluator.groups_at(condition, self._at), left.behind, right.behind])
        # All parts of an `or` are read at one group, so they do not speak of each.
        english = (describe if condition is self._whole else describe_part)(condition.left)
        rows = zip(
            verdicts.tolist(),
            *map(listed, (values, limits, plain, proven)),
            self._intervals(condition, risk, fail_risk),
            witnesses(evaluator, condition, who),
            strict=True,
        )
        found = []
        for verdict, value, limit, unweighted, shown, interval, seen in rows:
            bound, subject = _bound(condition, limit, value), condition.left.text
            claim = _claim(condition, subject=subject, english=english, bound=bound, proven=shown)
            figures = {"value": value, "limit": limit, "unweighted": unweighted}
            found.append(_found(condition, verdict, claim, seen, interval=interval, **figures))
        return found

    def _entry(self, values: Any) -> Any:
        return values[np.arange(len(values)), self._at if values.shape[1] > 1 else 0]

    def _intervals(
        self, condition: Inequality, risk: float, fail_risk: float
    ) -> list[Interval | None]:
        """The left side's limits that decide: one against a wrong pass, one against a wrong fail.

        Against one fixed limit, they are those of the worst value among all groups or pairs.
        Against a baseline, they are the right side's value plus the limits of the difference.
        """
        logic, upper, ends = self._logic, condition.is_upper_limit, []
        if logic.bounds is None or is_exact(condition.left):
            return [None] * len(self._at)
        for side, at_risk in enumerate((fail_risk, risk) if upper else (risk, fail_risk)):
            limits = logic.bounds.limit(condition.left, logic.shared(at_risk, condition), side)
            if difference := paired_difference(condition.left, condition.right):
                right = logic.evaluator.of(condition.right).value
                limits = right + logic.bounds.limit(difference, at_risk, side)
            if condition is self._whole and condition.right.shape is Shape.NUMBER:
                among = limits[:, logic.applies(condition)]
                ends.append(listed(among.max(axis=1) if upper else among.min(axis=1)))
            else:
                ends.append(listed(self._entry(limits)))
        return [None if own == (None, None) else list(own) for own in zip(*ends, strict=True)]
