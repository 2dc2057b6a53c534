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

    `slopes` and `rows`, which holds squared weights, have a first axis for the kinds of row, and
    `moves` one for the ends of the range of a cut-off that is an estimate.
    """

    new: Floats
    old: Floats
    new_slopes: Floats
    old_slopes: Floats
    rows: Floats
    largest: Floats
    moves: Floats

    def take(self, columns: Ints) -> Linear:
        return Linear(*(own.take(columns, axis=-1) for own in self))

    def reach(self, new: Factor, old: Factor, risk: float, side: int) -> Floats:
        """The distance to a limit of `new` times the one value less `old` times the other."""
        worth = (new * self.new_slopes - old * self.old_slopes) * (1 if side == HIGH else -1)
        step = worth.max(axis=0, initial=0) * self.largest
        distance = reach((self.rows * worth**2).sum(axis=0), step, risk)
        return widened(Range(distance, distance), new * self.moves, risk).high


def contrast(
    a: Linear, b: Linear, divisors: list[Estimate], factor: Floats, risk: float, side: int
) -> Floats:
    """For a - b, or with the `divisors` of both models for a / b."""
    if divisors:
        new, old = a.new / b.new, a.old / b.old
        own = a.reach(1 / b.new, factor / b.old, risk, side)
        other = b.reach(new / b.new, factor * old / b.old, risk, 1 - side)
        for below, above in zip(divisors, (a.new, a.old), strict=True):
            own = np.where((below.low > _STEADY * below.point) & (above >= 0), own, np.nan)
    else:
        new, old = a.new - b.new, a.old - b.old
        own, other = a.reach(1.0, factor, risk, side), b.reach(1.0, factor, risk, 1 - side)
    return np.asarray(new - factor * old + np.hypot(own, other) * (1 if side == HIGH else -1))


class Nudged:
    """The sums with `step` more rows of one kind."""

    def __init__(self, sums: Sums, kind: Statistic, step: Floats) -> None:
        self._sums, self._step, facts = sums, step, dict(TALLIES[kind.tally or ""].facts)
        for model in ("", "baseline_") if "label" in facts else ():
            facts[f"{model}correct"] = facts[f"{model}decision"] == facts["label"]
        self._facts = {fact: np.bool_(truth) for fact, truth in facts.items()}

    def __getitem__(self, statistic: Statistic) -> Floats:
        grows = bool(statistic.tally and statistic.holds(self._facts))
        return self._sums[statistic] + self._step * grows


def value_of(root: Expression, sums: Sums) -> Floats:
    known: dict[typed.Node, Floats] = {}

    def value(node: typed.Node) -> Floats:
        if isinstance(node, typed.Number):
            return np.array(node.value)
        if node not in known and isinstance(node, typed.Metric):
            known[node] = measure_of(node).value(sums)
        elif node not in known:
            assert isinstance(node, Expression)
            known[node] = combine(node, [*map(value, node.children)])
        return known[node]

    return value(root)
