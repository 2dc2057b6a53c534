"""How one more row moves a value under the model and under its baseline, and the limits from it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fairpolicy._arrays import Floats, Ints
from fairpolicy.inference.contrasts import Estimate
from fairpolicy.inference.linear import reach
from fairpolicy.inference.means import HIGH, Range, widened
from fairpolicy.judge.evaluator import combine
from fairpolicy.language import expressions as typed
from fairpolicy.language.expressions import Expression
from fairpolicy.language.metrics import TALLIES
from fairpolicy.measures.metrics import measure_of
from fairpolicy.measures.sums import Statistic, Sums

Factor = Floats | float
_STEADY = 0.5  # the least that a divisor's low limit must be of it, for a ratio to be near linear


class Linear(NamedTuple):
    """A value under the model and under the baseline, and how one more row moves each.

    The slopes have a first axis for the kinds of row, and so has `rows`, which sums the squared
    weights of each kind. `largest` is the largest weight. `moves` says how far the model's value
    moves at each end of the range of a cut-off that is an estimate.
    """

    new: Floats
    old: Floats
    new_slopes: Floats
    old_slopes: Floats
    rows: Floats
    largest: Floats
    moves: Floats

    def take(self, columns: Ints) -> Linear:
        return Linear(*(part.take(columns, axis=-1) for part in self))

    def reach(self, new: Factor, old: Factor, risk: float, side: int) -> Floats:
        """The distance to a limit of `new` times the one value less `old` times the other."""
        worth = (new * self.new_slopes - old * self.old_slopes) * (1 if side == HIGH else -1)
        step = worth.max(axis=0, initial=0) * self.largest
        distance = reach((self.rows * worth**2).sum(axis=0), step, risk)
        return widened(Range(distance, distance), new * self.moves, risk).high


def contrast(
    a: Linear, b: Linear, divisors: list[Estimate], factor: Floats, risk: float, side: int
) -> Floats:
    """A limit of the change in a - b, or in a / b if both models' `divisors` are given."""
    if divisors:
        new, old = a.new / b.new, a.old / b.old
        reach_a = a.reach(1 / b.new, factor / b.old, risk, side)
        reach_b = b.reach(new / b.new, factor * old / b.old, risk, 1 - side)
        for below, above in zip(divisors, (a.new, a.old), strict=True):
            is_steady = (below.low > _STEADY * below.point) & (above >= 0)
            reach_a = np.where(is_steady, reach_a, np.nan)
    else:
        new, old = a.new - b.new, a.old - b.old
        reach_a = a.reach(1.0, factor, risk, side)
        reach_b = b.reach(1.0, factor, risk, 1 - side)
    distance = np.hypot(reach_a, reach_b)
    return np.asarray(new - factor * old + (distance if side == HIGH else -distance))


class Nudged:
    """The sums with `step` more rows of one kind."""

    def __init__(self, sums: Sums, kind: Statistic, step: Floats) -> None:
        self._sums = sums
        self._step = step
        facts = dict(TALLIES[kind.tally or ""].facts)
        if "label" in facts:
            facts["correct"] = facts["decision"] == facts["label"]
            facts["baseline_correct"] = facts["baseline_decision"] == facts["label"]
        self._facts = {fact: np.bool_(truth) for fact, truth in facts.items()}

    def __getitem__(self, statistic: Statistic) -> Floats:
        grows = bool(statistic.tally and statistic.holds(self._facts))
        return self._sums[statistic] + self._step * grows


def value_of(root: Expression, sums: Sums) -> Floats:
    """Evaluates arithmetic on metrics from any sums."""
    known: dict[typed.Node, Floats] = {}

    def value(node: typed.Node) -> Floats:
        if isinstance(node, typed.Number):
            return np.array(node.value)
        if node in known:
            return known[node]
        if isinstance(node, typed.Metric):
            known[node] = measure_of(node).value(sums)
        else:
            assert isinstance(node, Expression)
            known[node] = combine(node, [*map(value, node.children)])
        return known[node]

    return value(root)
