"""Three-valued logic: what the data show of a condition, in each stratum of a block."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce

import numpy as np

from fairpolicy._arrays import Floats, Ints, Mask
from fairpolicy.inference.means import HIGH, LOW
from fairpolicy.judge.bounds import Bounds
from fairpolicy.judge.controls import too_few_matched
from fairpolicy.judge.evaluator import Evaluator
from fairpolicy.judge.pairing import paired_difference
from fairpolicy.judge.risk import Risk, needs_every_part, risk_per_part, risk_per_place
from fairpolicy.language.expressions import (
    TOLERANCE,
    Condition,
    Expression,
    Inequality,
    Junction,
    excuse_of,
    required_part,
)
from fairpolicy.measures.values import joint_applies

FAILS, UNSETTLED, HOLDS = range(3)  # These codes are indexes of VERDICTS.


class Logic:
    """Shows a condition to be true, or to be false, or neither.

    Without `bounds`, values are taken as they stand. With them, each claim is wrong with a chance
    of at most its share of the `risk`. `strata` counts the rule's strata at all its cut-offs, since
    a fail in any of them fails the rule.
    """

    def __init__(
        self, evaluator: Evaluator, bounds: Bounds | None = None, risk: float = 1, strata: int = 1
    ) -> None:
        self.evaluator = evaluator
        self.bounds = bounds
        self.strata = strata
        self.risk = risk
        self.fail_risk = risk_per_place(risk, strata, truth=False)
        self._applies: dict[Condition, Mask] = {}

    @property
    def stratum_risk(self) -> Risk:
        return Risk(self.risk, self.fail_risk)

    def verdicts(self, condition: Condition) -> Ints:
        """The code of the whole condition in each stratum."""
        return _codes(self.shown(condition, True), self.shown(condition, False))

    def verdicts_by_value(self, condition: Condition, risk: Risk) -> Ints:
        """The code of the condition for each group or pair, where `risk` is that of one of them."""
        holds = self.each(condition, True, risk.wrong_pass)
        fails = self.each(condition, False, risk.wrong_fail)
        return _codes(holds, fails)

    def shown(self, condition: Condition, truth: bool, risk: float | None = None) -> Mask:
        """For each stratum, whether the whole condition is shown to be `truth`."""
        if risk is None:
            risk = self.risk if truth else self.fail_risk
        if isinstance(condition, Junction) and condition.operator == "and":
            return _joined(self.shown, condition, truth, risk)
        if truth and excuse_of(condition):
            return self.shown(required_part(condition), truth, risk)
        logic = self.narrowed(condition)
        count = int(logic.applies(condition).sum())
        if not count:
            return np.zeros(self.evaluator.depth, dtype=bool)
        by_value = logic.each(condition, truth, risk_per_place(risk, count, truth))
        return np.asarray(by_value.all(axis=1) if truth else by_value.any(axis=1))

    def each(self, condition: Condition, truth: bool, risk: float) -> Mask:
        """For each value, whether the condition is shown to be `truth` there."""
        if excuse := excuse_of(condition):
            return self._unless_excused(required_part(condition), excuse, truth, risk)
        if isinstance(condition, Junction):
            return _joined(self.each, condition, truth, risk)
        assert isinstance(condition, Inequality)
        excess = self.excess(condition, truth, risk)
        slack = -TOLERANCE if condition.is_strict else TOLERANCE
        if truth:
            holds = (excess <= slack) & ~self._is_unmeasured(condition)
            return np.asarray(holds | ~self.applies(condition))
        return np.asarray((excess > slack) & self.applies(condition))

    def narrowed(self, condition: Condition) -> Logic:
        """Leaves out the pairs that cannot decide a plain limit on each pair."""
        if self.bounds or not isinstance(condition, Inequality):
            return self
        smaller, larger = condition.sides
        if smaller.shape is not larger.shape:
            for side, extreme in ((smaller, "max"), (larger, "min")):
                if self.evaluator.can_narrow(side, extreme):
                    return Logic(self.evaluator.narrowed(side, extreme))
        return self

    def applies(self, condition: Condition) -> Mask:
        """Which values are held to the condition. That is all of them but a reference group's.

        A reference group is still held to the parts of an `and` that do not refer to it.
        """
        if condition not in self._applies:
            mask: Mask | None
            everywhere = np.ones(self.evaluator.length(condition.shape), dtype=bool)
            if excuse_of(condition):
                mask = self.applies(required_part(condition))
            elif isinstance(condition, Junction):
                join = np.logical_or if condition.operator == "and" else np.logical_and
                mask = reduce(join, map(self.applies, condition.parts))
            else:
                assert isinstance(condition, Inequality)
                mask = joint_applies([self.evaluator.of(side) for side in condition.sides])
            self._applies[condition] = everywhere if mask is None else everywhere & mask
        return self._applies[condition]

    def end(self, node: Expression, risk: float, side: int) -> Floats:
        """The least or the most that each value can be."""
        if self.bounds:
            return self.bounds.limit(node, risk, side)
        return self.evaluator.of(node).end(side)

    def excess(self, condition: Inequality, truth: bool, risk: float) -> Floats:
        """The smaller side less the larger: at its most to show a pass, its least for a fail."""
        smaller, larger = condition.sides
        side = HIGH if truth else LOW
        with np.errstate(invalid="ignore", over="ignore"):
            if self.bounds:
                if difference := paired_difference(smaller, larger):
                    return self.bounds.limit(difference, risk, side)
                risk = risk_per_part(risk, condition, truth)
            return self.end(smaller, risk, side) - self.end(larger, risk, 1 - side)

    def _is_unmeasured(self, condition: Inequality) -> Mask:
        """Where a side is undefined or rests on too few matched people, so that nothing passes."""
        smaller, larger = (self.evaluator.of(side).value for side in condition.sides)
        unmeasured = np.isnan(smaller) | np.isnan(larger)
        if condition.controlled:
            unmeasured = unmeasured | too_few_matched(self.evaluator, condition)
        return np.asarray(unmeasured)

    def _unless_excused(
        self, required: Condition, excuse: Condition, truth: bool, risk: float
    ) -> Mask:
        """A miss is a fail only where the excuse is shown not to hold, and never a pass."""
        shown = self.each(required, truth, risk)
        if truth:  # The excuse may have a value for each group where the required part has one.
            return shown & np.ones(self.applies(excuse).shape, dtype=bool)
        is_refuted = self.each(excuse, False, risk)
        if required.shape is excuse.shape:  # A reference group has no excuse.
            is_refuted = is_refuted | ~self.applies(excuse)
        return shown & is_refuted


def _codes(holds: Mask, fails: Mask) -> Ints:
    return np.where(holds, HOLDS, np.where(fails, FAILS, UNSETTLED))


def _joined(
    show: Callable[[Condition, bool, float], Mask], junction: Junction, truth: bool, risk: float
) -> Mask:
    """Joins what `show` gives for each part of an `and` or an `or`."""
    part_risk = risk_per_part(risk, junction, truth)
    shown = [show(part, truth, part_risk) for part in junction.parts]
    join = np.logical_and if needs_every_part(junction, truth) else np.logical_or
    return np.asarray(reduce(join, shown))
