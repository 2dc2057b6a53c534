"""Finds the group or pair at which a condition is worst in each stratum, and the figures there."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from fairpolicy._arrays import Floats, Ints
from fairpolicy.inference.means import HIGH, LOW
from fairpolicy.judge.bounds import is_exact
from fairpolicy.judge.evaluator import Evaluator
from fairpolicy.judge.logic import FAILS, UNSETTLED, Logic
from fairpolicy.judge.numbers import listed
from fairpolicy.judge.pairing import paired_difference
from fairpolicy.judge.risk import Risk
from fairpolicy.judge.verdicts import INCONCLUSIVE, VERDICTS, Verdict
from fairpolicy.judge.witnesses import Witness, witnesses_of
from fairpolicy.language.expressions import (
    Condition,
    Inequality,
    Junction,
    Shape,
    excuse_of,
    required_part,
)


class ConditionFinding(Struct, frozen=True, gc=False):
    """A condition at its worst group or pair. A figure that is undefined is None.

    A junction has a finding for each of its `parts`, and no figures. The exception is
    `else inconclusive if`, which has those of its first part.
    """

    condition: Condition
    verdict: Verdict
    # The left side, the right side, and the left side's confidence limits.
    value: float | None = None
    limit: float | None = None
    interval: list[float | None] | None = None
    # The left side without the weights that the rule gives to groups.
    unweighted: float | None = None
    # What the defined groups show of a left side that is undefined and fails all the same.
    proven: float | None = None
    witnesses: tuple[Witness, ...] = ()
    parts: tuple[ConditionFinding, ...] = ()
    # Whether it is read where the junction around it is worst, which need not be its own worst.
    follows_junction: bool = False
    # How many groups or pairs were judged, and how many of them fail.
    judged: int | None = None
    failing: int | None = None
    # For estimated groups, the value under each estimate.
    estimates: dict[str, float | None] | None = None
    # The share of the risk at which an inequality was judged, if chance was allowed for.
    risk: Risk | None = None

    @property
    def decided_by(self) -> list[tuple[str, ...]]:
        return list(dict.fromkeys(witness.group for witness in self.witnesses if witness.group))

    @property
    def room(self) -> float:
        """How far the value lies inside its limit. It is negative for a miss."""
        if self.parts:
            parts = self.parts[:1] if excuse_of(self.condition) else self.parts
            return min(part.room for part in parts)
        if self.value is None or self.limit is None:
            return math.inf
        assert isinstance(self.condition, Inequality)
        room = self.limit - self.value
        return room if self.condition.is_upper_limit else -room

    def withdrawn(self) -> ConditionFinding:
        """Keeps the figures, and takes back all that they seemed to show."""
        parts = tuple(part.withdrawn() for part in self.parts)
        return replace(self, verdict=INCONCLUSIVE, proven=None, failing=None, parts=parts)


def find_worst(logic: Logic, condition: Condition) -> list[ConditionFinding]:
    """Returns one finding for each stratum of the block."""
    return _find_worst(logic, condition, logic.stratum_risk)


def read_value(logic: Logic, inequality: Inequality, column: int, risk: Risk) -> ConditionFinding:
    """The finding for one group or pair in a block of one stratum, with that value's own limits."""
    (finding,) = _WorstValues(logic, None, np.array([column])).read(inequality, risk)
    return finding


def _find_worst(logic: Logic, condition: Condition, risk: Risk) -> list[ConditionFinding]:
    if isinstance(condition, Junction) and condition.operator == "and":
        parts = [_find_worst(logic, part, risk.per_part(condition)) for part in condition.parts]
        codes = [[VERDICTS.index(finding.verdict) for finding in part] for part in parts]
        return _of_junction(condition, np.min(codes, axis=0), parts)

    narrow = logic.narrowed(condition)
    applies = narrow.applies(condition)
    count = int(applies.sum())
    if not count:
        return _over_nothing(logic.evaluator, condition)

    # The worst value has the worst verdict, and among those the least room.
    risk = risk.per_place(count)
    codes_by_value = narrow.verdicts_by_value(condition, risk)[:, applies]
    rooms = np.broadcast_to(
        _rooms(narrow.evaluator, condition), (len(codes_by_value), len(applies))
    )
    has_worst_code = codes_by_value == codes_by_value.min(axis=1, keepdims=True)
    worst = np.where(has_worst_code, rooms[:, applies], np.inf).argmin(axis=1)
    findings = _WorstValues(narrow, condition, np.flatnonzero(applies)[worst]).read(condition, risk)

    if condition.shape is Shape.NUMBER or narrow is not logic:
        return findings  # There is nothing to count, or not all pairs were judged.
    failing = (codes_by_value == FAILS).sum(axis=1).tolist()
    return [
        replace(finding, judged=count, failing=fails)
        for finding, fails in zip(findings, failing, strict=True)
    ]


def _of_junction(
    junction: Junction, codes: Ints, parts: Sequence[list[ConditionFinding]]
) -> list[ConditionFinding]:
    """Joins the findings of the parts, stratum by stratum."""
    findings = []
    for code, *in_stratum in zip(codes.tolist(), *parts, strict=True):
        witnesses = dict.fromkeys(witness for part in in_stratum for witness in part.witnesses)
        finding = ConditionFinding(
            junction, VERDICTS[code], witnesses=tuple(witnesses), parts=tuple(in_stratum)
        )
        if excuse_of(junction):
            required = in_stratum[0]
            finding = replace(
                finding,
                value=required.value,
                limit=required.limit,
                interval=required.interval,
                unweighted=required.unweighted,
            )
        findings.append(finding)
    return findings


def _over_nothing(evaluator: Evaluator, condition: Condition) -> list[ConditionFinding]:
    """The findings where no group or pair is left to judge. Only a fixed limit is known."""
    if isinstance(condition, Junction):
        parts = [_over_nothing(evaluator, part) for part in condition.parts]
        return _of_junction(condition, np.full(evaluator.depth, UNSETTLED), parts)
    assert isinstance(condition, Inequality)
    limits: list[float | None] = [None] * evaluator.depth
    if condition.right.shape is Shape.NUMBER:
        limits = listed(evaluator.of(condition.right).value[:, 0])
    return [ConditionFinding(condition, INCONCLUSIVE, limit=limit) for limit in limits]


def _rooms(evaluator: Evaluator, condition: Condition) -> Floats:
    """How far each value lies inside its limit. One of which nothing is known has least room."""
    condition = required_part(condition)
    if isinstance(condition, Junction):
        join = np.minimum if condition.operator == "and" else np.maximum
        return np.asarray(reduce(join, (_rooms(evaluator, part) for part in condition.parts)))
    assert isinstance(condition, Inequality)
    smaller, larger = map(evaluator.of, condition.sides)
    with np.errstate(all="ignore"):
        rooms = larger.end(HIGH) - smaller.end(LOW)
    return np.where(np.isfinite(rooms), rooms, -np.inf)


class _WorstValues:
    """Reads a condition and its parts at `columns`, where the `whole` is worst in each stratum."""

    def __init__(self, logic: Logic, whole: Condition | None, columns: Ints) -> None:
        self._logic = logic
        self._whole = whole
        self._columns = columns

    def read(self, condition: Condition, risk: Risk) -> list[ConditionFinding]:
        codes = self._pick(self._logic.verdicts_by_value(condition, risk))
        if isinstance(condition, Junction):
            parts = [self.read(part, risk.per_part(condition)) for part in condition.parts]
            return _of_junction(condition, codes, parts)
        assert isinstance(condition, Inequality)
        return self._read_inequality(condition, codes, risk)

    def _read_inequality(
        self, condition: Inequality, codes: Ints, risk: Risk
    ) -> list[ConditionFinding]:
        evaluator = self._logic.evaluator
        left, right = evaluator.of(condition.left), evaluator.of(condition.right)
        values = self._pick(left.value)
        at_best = self._pick(left.end(LOW if condition.is_upper_limit else HIGH))
        proven = np.where(np.isnan(values) & (codes == FAILS), at_best, np.nan)
        unweighted = np.full(len(values), np.nan)
        if condition.left.weighted and condition.left.shape is not Shape.PAIR:
            unweighted = self._pick(evaluator.unweighted.of(condition.left).value)
        deciding = np.hstack(
            [evaluator.groups_at(condition, self._columns), left.behind, right.behind]
        )
        limits = self._pick(right.value)
        figures = listed(np.column_stack([values, limits, unweighted, proven]))
        intervals = self._intervals(condition, risk)
        witnesses = witnesses_of(evaluator, condition, deciding)
        return [
            ConditionFinding(
                condition,
                VERDICTS[codes[row]],
                value=value,
                limit=limit,
                interval=intervals[row],
                unweighted=without_weights,
                proven=shown,
                witnesses=witnesses[row],
                follows_junction=condition is not self._whole,
                risk=risk if self._logic.bounds else None,
            )
            for row, (value, limit, without_weights, shown) in enumerate(figures)
        ]

    def _pick(self, values: Any) -> Any:
        """The worst column of each row. A number has only one column."""
        return values[np.arange(len(values)), self._columns if values.shape[1] > 1 else 0]

    def _intervals(self, condition: Inequality, risk: Risk) -> list[list[float | None] | None]:
        """The left side's limits: one guards against a wrong pass, and one a wrong fail."""
        if self._logic.bounds is None or is_exact(condition.left):
            return [None] * len(self._columns)
        lows, highs = (self._confidence_limits(condition, risk, side) for side in (LOW, HIGH))
        return [
            None if low is None and high is None else [low, high]
            for low, high in zip(lows, highs, strict=True)
        ]

    def _confidence_limits(
        self, condition: Inequality, risk: Risk, side: int
    ) -> list[float | None]:
        logic = self._logic
        assert logic.bounds is not None
        shows_pass = (side == HIGH) == condition.is_upper_limit
        if difference := paired_difference(condition.left, condition.right):
            # Against a baseline, they are the right side plus the limits of the difference.
            limits = logic.bounds.limit(difference, risk.of_showing(shows_pass), side)
            limits = logic.evaluator.of(condition.right).value + limits
        else:
            side_risk = risk.per_part(condition).of_showing(shows_pass)
            limits = logic.bounds.limit(condition.left, side_risk, side)
        if condition is self._whole and condition.right.shape is Shape.NUMBER:
            # Against one fixed limit, they are those of the worst among all groups or pairs.
            limits = limits[:, logic.applies(condition)]
            return listed(limits.max(axis=1) if condition.is_upper_limit else limits.min(axis=1))
        return listed(self._pick(limits))
