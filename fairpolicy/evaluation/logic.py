"""Three-valued logic: what the data show of a condition."""

from __future__ import annotations

from functools import reduce

import numpy as np

from fairpolicy.data.cells import Mask
from fairpolicy.evaluation.bounds import Bounds
from fairpolicy.evaluation.evaluator import Evaluator
from fairpolicy.evaluation.limits import Range
from fairpolicy.evaluation.values import joint_applies
from fairpolicy.language.expressions import TOLERANCE, Condition, Inequality, Junction

PASS, FAIL, INCONCLUSIVE, WAIVED = "pass", "fail", "inconclusive", "waived"


class Logic:
    """With `bounds`, each claim is wrong with a chance of at most the risk that it is given.

    A rule fails if any of its `strata` does, so they share the risk of a wrong fail.
    """

    def __init__(
        self, evaluator: Evaluator, bounds: Bounds | None = None, risk: float = 1, strata: int = 1
    ) -> None:
        self.evaluator, self.bounds = evaluator, bounds
        self.risk, self.fail_risk = risk, risk / strata
        self._applies: dict[Condition, Mask] = {}

    def verdict(self, condition: Condition) -> str:
        if self._shown(condition, True, self.risk):
            return PASS
        return FAIL if self._shown(condition, False, self.fail_risk) else INCONCLUSIVE

    def narrowed(self, condition: Condition) -> Logic:
        """Leaves out pairs that cannot decide a plain limit on each pair."""
        if self.bounds or not isinstance(condition, Inequality):
            return self
        for side, other, extreme in ((*condition.sides, "max"), (*condition.sides[::-1], "min")):
            if other.shape is not side.shape:
                narrow = self.evaluator.narrowed(side, extreme)
                if narrow is not self.evaluator:
                    return Logic(narrow)
        return self

    def applies(self, condition: Condition) -> Mask:
        """A reference group is still held to the parts of an `and` that do not refer to it."""
        if condition not in self._applies:
            self._applies[condition] = self._find_applies(condition)
        return self._applies[condition]

    def _find_applies(self, condition: Condition) -> Mask:
        everywhere = np.ones(self.evaluator.length(condition.shape), dtype=bool)
        if isinstance(condition, Inequality):
            mask = joint_applies([self.evaluator.of(side) for side in condition.sides])
            return everywhere if mask is None else mask
        assert isinstance(condition, Junction)
        join = np.logical_or if condition.operator == "and" else np.logical_and
        return everywhere & reduce(join, map(self.applies, condition.parts))

    def each(self, condition: Condition, truth: bool, risk: float) -> Mask:
        """For each value, whether the condition is shown to be `truth` there."""
        if isinstance(condition, Junction):
            needs_all = (condition.operator == "and") == truth
            risk = risk if needs_all else self.shared(risk, condition)
            shown = [self.each(part, truth, risk) for part in condition.parts]
            return np.asarray(reduce(np.logical_and if needs_all else np.logical_or, shown))
        assert isinstance(condition, Inequality)
        smaller, larger = self.ranges(condition, risk)
        slack = -TOLERANCE if condition.is_strict else TOLERANCE
        with np.errstate(invalid="ignore", over="ignore"):
            if not truth:
                return np.asarray((smaller.low - larger.high > slack) & self.applies(condition))
            holds = smaller.high - larger.low <= slack
        for side in condition.sides:
            holds = holds & ~np.isnan(self.evaluator.of(side).value)
        return np.asarray(holds | ~self.applies(condition))

    def ranges(self, condition: Inequality, risk: float) -> list[Range]:
        """Of the side that must be the smaller, then of the other."""
        if self.bounds:
            return [self.bounds.of(side, self.shared(risk, condition)) for side in condition.sides]
        return [Range(v.low, v.high) for v in map(self.evaluator.of, condition.sides)]

    def shared(self, risk: float, condition: Condition) -> float:
        """The risk for each uncertain part, where any one of them could mislead."""
        bounds = self.bounds
        uncertain = sum(not bounds.is_exact(part) for part in condition.children) if bounds else 1
        return risk / max(uncertain, 1)

    def _shown(self, condition: Condition, truth: bool, risk: float) -> bool:
        if isinstance(condition, Junction) and condition.operator == "and":
            if truth:
                return all(self._shown(part, True, risk) for part in condition.parts)
            risk = self.shared(risk, condition)
            return any(self._shown(part, False, risk) for part in condition.parts)
        logic = self.narrowed(condition)
        applies = logic.applies(condition)
        if not applies.any():
            return False
        if truth:
            return bool(logic.each(condition, True, risk).all())
        return bool(logic.each(condition, False, risk / int(applies.sum())).any())
