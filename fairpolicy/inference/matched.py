"""Confidence limits for groups that are measured on the same sets.

Each set's difference between two groups is split into a gain and a loss, and each of those gets the
limit of a mean. Normal limits with the covariance would collapse where no set disagrees.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from fairpolicy._arrays import Floats, Ints, divide
from fairpolicy.inference.means import HIGH, LOW, Moments, Range, mean_limits

_HALVINGS = 40


class Part(NamedTuple):
    """The sum over the sets of a number that is never negative, and the sum of its square."""

    total: Floats
    squares: Floats


@dataclass(frozen=True)
class Sets:
    """The evidence in some strata. Each array has a row for each of them.

    With x a group's mean in a set, `totals` sums each x, `products` each two, and `gains` how far
    the one lies above the other. An x lies between `least` and `most`. `growth` multiplies the
    sets, and there are no limits from fewer than `fewest`.
    """

    count: Floats
    totals: Floats
    products: Floats
    gains: Part
    least: float
    most: float
    fewest: float
    growth: Floats | float

    def limits(self, weights: Floats, risk: float) -> Range:
        """For a sum of the groups' values. `weights` has a last axis with one for each group."""
        ends = np.array([weights * self.least, weights * self.most])
        support = ends.min(axis=0).sum(axis=-1), ends.max(axis=0).sum(axis=-1)
        total = np.einsum("rcg,rg->rc", weights, self.totals)
        squares = between(weights, self.products, weights)
        return self._if_enough(self._of_mean(total, squares, support, risk))

    def net(self, gain: Part, loss: Part, most: tuple[float, float], risk: float) -> Range:
        """For the mean gain less the mean loss. `most` has the largest that each can be."""
        parts = gain, loss
        u, v = means = [divide(part.total, self.count) for part in parts]
        of_u, of_v = (
            self._of_mean(*part, (0.0, top), risk) for part, top in zip(parts, most, strict=True)
        )
        variances = [
            np.maximum(divide(part.squares, self.count) - mean**2, 0)
            for part, mean in zip(parts, means, strict=True)
        ]
        # A set with a gain has no loss, so the two errors push the difference the same way.
        tie = np.nan_to_num(divide(u * v, np.sqrt(variances[0] * variances[1]))).clip(0, 1)

        def reach(s: Floats, t: Floats) -> Floats:
            return np.asarray(np.sqrt(s * s + t * t + 2 * tie * s * t))

        below, above = reach(u - of_u.low, of_v.high - v), reach(of_u.high - u, v - of_v.low)
        return self._if_enough(Range(u - v - below, u - v + above))

    def _of_mean(
        self,
        total: Floats,
        squares: Floats,
        support: tuple[Floats | float, Floats | float],
        risk: float,
    ) -> Range:
        moments = Moments(self.count, total, self.count, total, squares)
        return mean_limits(moments, risk, support, growth=self.growth)

    def _if_enough(self, limits: Range) -> Range:
        is_enough = self.count * self.growth >= self.fewest
        low, high = (np.where(is_enough, end, np.nan) for end in limits)
        return Range(low, high)


@dataclass(frozen=True)
class Matched:
    """Values that are each a weighted mean of groups in the same `sets`, with limits at `risk`."""

    sets: Sets
    weights: Floats
    risk: float

    def take(self, columns: Ints) -> Self:
        return replace(self, weights=self.weights.take(columns, axis=1))

    def minus(self, other: Self, side: int) -> Floats:
        """Where a side blends several groups, the squares of their own gains bound the blend's."""
        sets, width = self.sets, self.sets.most - self.sets.least
        gain, loss = (
            Part(*(between(one.weights, sums, two.weights) for sums in sets.gains))
            for one, two in ((self, other), (other, self))
        )
        return sets.net(gain, loss, (width, width), self.risk)[side]

    def over(self, other: Self) -> Floats:
        """The low limit of a ratio: the largest r at which that of a - r b is still above 0."""
        a, b = (np.einsum("rcg,rg->rc", side.weights, self.sets.totals) for side in (self, other))
        # The search is over r / (1 + r), so that it reaches every ratio.
        ends = [np.zeros(a.shape), np.nan_to_num(divide(a, a + b))]
        for _ in range(_HALVINGS):
            share = (ends[LOW] + ends[HIGH]) / 2
            weights = (1 - share[..., None]) * self.weights - share[..., None] * other.weights
            is_above = self.sets.limits(weights, self.risk).low > 0
            ends = [np.where(is_above, share, ends[LOW]), np.where(is_above, ends[HIGH], share)]
        return np.asarray(ends[LOW] / (1 - ends[LOW]))


def between(one: Floats, sums: Floats, other: Floats) -> Floats:
    """Weighs `sums`, which has an entry for each two groups, by the weights of both sides."""
    return np.asarray(((one @ sums) * other).sum(axis=-1))
