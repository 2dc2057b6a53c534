"""Three-valued logic: what the data show of a condition, in each stratum of a block."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce

import numpy as np

from fairpolicy._arrays import Floats, Ints, Mask
from fairpolicy.inference.means import HIGH, LOW
from fairpolicy.judge.bounds import Bounds, is_exact
from fairpolicy.judge.controls import too_few
from fairpolicy.judge.evaluator import Evaluator
from fairpolicy.judge.pairing import paired_difference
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

FAILS, UNSETTLED, HOLDS = range(3)  # indexes of VERDICTS


class Logic:
    """With `bounds`, each claim is wrong with a chance of at most the risk that it is given.

    A rule fails if any of its `strata` does, at any cut-off, so they share a wrong fail's risk.
    """

    def __init__(
        self, evaluator: Evaluator, bounds: Bounds | None = None, risk: float = 1, strata: int = 1
    ) -> None:
        self.evaluator, self.bounds, self.strata = evaluator, bounds, strata
        self.risk, self.fail_risk = risk, risk / strata
        self._applies: dict[Condition, Mask] = {}

    def verdicts(self, condition: Condition) -> Ints:
        holds, fails = self.shown(condition, True), self.shown(condition, False)
        return np.select([holds, fails], [HOLDS, FAILS], UNSETTLED)

    def shown(self, condition: Condition, truth: bool, risk: float | None = None) -> Mask:
        """For each stratum, whether the whole condition is shown to be `truth`."""
        if risk is None:
            risk = self.risk if truth else self.fail_risk
        if isinstance(condition, Junction) and condition.operator == "and":
            return self._joined(self.shown, condition, truth, risk)
        if truth and excuse_of(condition):
            return self.shown(required_part(condition), truth, risk)
        logic = self.narrowed(condition)
        if not (count := int(logic.applies(condition).sum())):
            return np.zeros(self.evaluator.depth, dtype=bool)
        each = logic.each(condition, truth, risk if truth else risk / count)
        return np.asarray(each.all(axis=1) if truth else each.any(axis=1))

    def narrowed(self, condition: Condition) -> Logic:
        """Leaves out pairs that cannot decide a plain limit on each pair."""
        if self.bounds or not isinstance(condition, Inequality):
            return self
        for side, other, extreme in ((*condition.sides, "max"), (*condition.sides[::-1], "min")):
            if other.shape is not side.shape and self.evaluator.can_narrow(side, extreme):
                return Logic(self.evaluator.narrowed(side, extreme))
        return self

    def applies(self, condition: Condition) -> Mask:
        """A reference group is still held to the parts of an `and` that do not refer to it."""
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

    def each(self, condition: Condition, truth: bool, risk: float) -> Mask:
        """For each value, whether the condition is shown to be `truth` there."""
        if excuse := excuse_of(condition):
            return self._unless(required_part(condition), excuse, truth, risk)
        if isinstance(condition, Junction):
            return self._joined(self.each, condition, truth, risk)
        assert isinstance(condition, Inequality)
        (smaller, larger), shared = condition.sides, self.shared(risk, condition)
        slack, side = -TOLERANCE if condition.is_strict else TOLERANCE, HIGH if truth else LOW
        with np.errstate(invalid="ignore", over="ignore"):
            if self.bounds and (difference := paired_difference(smaller, larger)):
                excess = self.bounds.limit(difference, risk, side)
            else:
                excess = self.end(smaller, shared, side) - self.end(larger, shared, 1 - side)
        if not truth:
            return np.asarray((excess > slack) & self.applies(condition))
        undefined = np.isnan(self.evaluator.of(smaller).value) | np.isnan(
            self.evaluator.of(larger).value
        )
        if condition.controlled:
            undefined = undefined | too_few(self.evaluator, condition)
        return np.asarray(((excess <= slack) & ~undefined) | ~self.applies(condition))

    def shared(self, risk: float, condition: Condition) -> float:
        """The risk for each uncertain part, where any one of them could mislead."""
        uncertain = sum(not is_exact(part) for part in condition.children) if self.bounds else 1
        return risk / max(uncertain, 1)

    def end(self, node: Expression, risk: float, side: int) -> Floats:
        return (
            self.bounds.limit(node, risk, side)
            if self.bounds
            else self.evaluator.of(node).end(side)
        )

    def _unless(self, required: Condition, excuse: Condition, truth: bool, risk: float) -> Mask:
        """A miss is a fail only where the excuse is shown not to hold, and never a pass."""
        shown = self.each(required, truth, risk)
        if truth:
            return shown & np.ones(self.applies(excuse).shape, dtype=bool)
        is_refuted = self.each(excuse, False, risk)
        if required.shape is excuse.shape:  # a reference group has no excuse
            is_refuted = is_refuted | ~self.applies(excuse)
        return shown & is_refuted

    def _joined(
        self,
        show: Callable[[Condition, bool, float], Mask],
        node: Junction,
        truth: bool,
        risk: float,
    ) -> Mask:
        needs_all = (node.operator == "and") == truth
        risk = risk if needs_all else self.shared(risk, node)
        shown = [show(part, truth, risk) for part in node.parts]
        return np.asarray(reduce(np.logical_and if needs_all else np.logical_or, shown))
