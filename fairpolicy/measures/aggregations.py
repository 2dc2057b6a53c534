"""The aggregations: many defined values to one number."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairpolicy._arrays import Floats, net_sums, row_sums
from fairpolicy.errors import DataError
from fairpolicy.inference.means import HIGH, LOW
from fairpolicy.language.expressions import TOLERANCE, Aggregation
from fairpolicy.measures.forms import Pieces, Untrainable, Variables, not_convex, single, total

# The power of a group's size that each weight is.
WEIGHT_POWERS = {"size": 1.0, "inverse_size": -1.0}
Weights = Floats | float
# It gives the limits of the values, at a risk and on a side.
Ends = Callable[[float, int], Floats]


class Aggregator(ABC):
    """`worst` is the side on which a value does most to decide the number.

    It `is_extreme` if the number is that very value. `of_magnitudes` drops the values' signs.
    """

    worst = HIGH
    is_extreme = False
    of_magnitudes = False

    def __init__(self, node: Aggregation) -> None:
        self.node = node

    @abstractmethod
    def fold(self, values: Floats, weights: Weights) -> Floats: ...

    @abstractmethod
    def limit(self, ends: Ends, weights: Weights, count: int, risk: float, side: int) -> Floats: ...

    def check_count(self, count: int, place: str) -> None:  # noqa: B027
        """Refuses a number of values that it cannot fold."""

    def blame(self, values: Floats, weights: Weights) -> Floats:
        """A score for each value, which is greatest for the one that a report should name."""
        return values * weights if self.worst == HIGH else -values

    def check_trainable(self, sign: int) -> None:  # noqa: B027
        """Refuses what is not convex however many values there are."""

    def convex(self, values: list[Pieces], sign: int, program: Variables) -> Pieces:
        """`sign` times the number, from `sign` times each of the weighted values."""
        raise not_convex(self.node)


class Rising(Aggregator):
    """Never falls when a value rises, so the values' limits on one side give its own."""

    def limit(self, ends: Ends, weights: Weights, count: int, risk: float, side: int) -> Floats:
        # An extreme's outer limit fails only if that of one particular value does.
        spent = risk if self.is_extreme and side == self.worst else risk / count
        return self.fold(ends(spent, side), weights)

    def convex(self, values: list[Pieces], sign: int, program: Variables) -> Pieces:
        if len(values) < 2 or (self.is_extreme and (sign > 0) == (self.worst == HIGH)):
            return [form for value in values for form in value]
        return self.of_many(values, sign, program)

    def of_many(self, values: list[Pieces], sign: int, program: Variables) -> Pieces:
        raise not_convex(self.node)


class Maximum(Rising):
    is_extreme = True

    def fold(self, values: Floats, weights: Weights) -> Floats:
        return np.asarray((values * weights).max(axis=1, keepdims=True))


class Minimum(Rising):
    worst = LOW
    is_extreme = True

    def fold(self, values: Floats, weights: Weights) -> Floats:
        return np.asarray(values.min(axis=1, keepdims=True))


class Average(Rising):
    def fold(self, values: Floats, weights: Weights) -> Floats:
        return np.asarray(net_sums(values * weights) / values.shape[1])

    def of_many(self, values: list[Pieces], sign: int, program: Variables) -> Pieces:
        return [total(single(value, program) for value in values) * (1 / len(values))]


class LqNorm(Rising):
    of_magnitudes = True

    def fold(self, values: Floats, weights: Weights) -> Floats:
        magnitudes = np.abs(values * weights)
        power = np.float64(self.node.parameters[0])
        largest = magnitudes.max(axis=1, keepdims=True)
        # Scaled, so that a high power neither overflows nor rounds to 0.
        norm = largest * row_sums((magnitudes / largest) ** power) ** (1 / power)
        return np.asarray(np.where((largest > 0) & (largest < np.inf), norm, largest))

    def check_trainable(self, sign: int) -> None:
        if sign < 0 or self.node.parameters[0] < 1:
            raise not_convex(self.node)

    def of_many(self, values: list[Pieces], sign: int, program: Variables) -> Pieces:
        if self.node.parameters == (1,):
            return [total(single(value, program) for value in values)]
        return [program.norm(list(map(program.largest, values)), self.node.parameters[0])]


class RankWeighted(Rising):
    def fold(self, values: Floats, weights: Weights) -> Floats:
        by_rank = np.array(self.node.parameters) / max(self.node.parameters)
        counted = (np.sort(values * weights) * by_rank).compress(by_rank > 0, axis=1)
        return np.asarray(net_sums(counted) / by_rank.sum())

    def check_count(self, count: int, place: str) -> None:
        if count != (weights := len(self.node.parameters)):
            raise DataError(
                f"`{self.node.text}` has {weights:,} weights for {count:,} values {place}",
                "give one weight for each value, or use top_mean, which fits any count",
            )

    def of_many(self, values: list[Pieces], sign: int, program: Variables) -> Pieces:
        weights = self.node.parameters
        inputs = list(map(program.largest, values))
        if len(weights) != len(inputs):
            raise Untrainable(f"`owa` has {len(weights)} weights for {len(inputs)} values")
        rises = np.diff(weights[::sign], prepend=0) / sum(weights)
        if (rises < 0).any():
            raise not_convex(self.node)
        tops = [(len(inputs) - rank, rise) for rank, rise in enumerate(rises) if rise]
        return [total(program.top_sum(inputs, count) * rise for count, rise in tops)]


class TopMean(Rising):
    def fold(self, values: Floats, weights: Weights) -> Floats:
        count = self.node.parameters[0] * values.shape[1]
        largest = np.sort(values * weights)[:, ::-1][:, : int(np.ceil(count))]
        return net_sums(largest * (np.minimum(count - np.arange(largest.shape[1]), 1) / count))

    def of_many(self, values: list[Pieces], sign: int, program: Variables) -> Pieces:
        if sign < 0:
            raise not_convex(self.node)
        count = self.node.parameters[0] * len(values)
        return [program.top_sum(list(map(program.largest, values)), count) * (1 / count)]


class ShareAbove(Aggregator):
    """A weight says how much a value counts, and leaves the value alone."""

    def fold(self, values: Floats, weights: Weights) -> Floats:
        return _mean((values > self.node.parameters[0] + TOLERANCE) * weights)

    def limit(self, ends: Ends, weights: Weights, count: int, risk: float, side: int) -> Floats:
        return self.fold(ends(risk / count, side if self.worst == HIGH else 1 - side), weights)

    def blame(self, values: Floats, weights: Weights) -> Floats:
        return super().blame(values, 1.0)

    def check_trainable(self, sign: int) -> None:
        raise Untrainable(f"`{self.node.kind}` counts values, which is not convex")


class ShareBelow(ShareAbove):
    worst = LOW

    def fold(self, values: Floats, weights: Weights) -> Floats:
        return _mean((values < self.node.parameters[0] - TOLERANCE) * weights)


AGGREGATORS: dict[str, type[Aggregator]] = {
    "max": Maximum,
    "min": Minimum,
    "mean": Average,
    "lq": LqNorm,
    "owa": RankWeighted,
    "top_mean": TopMean,
    "share_above": ShareAbove,
    "share_below": ShareBelow,
}


def aggregator_of(node: Aggregation) -> Aggregator:
    return AGGREGATORS[node.kind](node)


def _mean(values: NDArray[Any]) -> Floats:
    return np.asarray(values.mean(axis=1, keepdims=True))
