"""Splits a gap over the values of one feature, as Kitagawa did (1955).

With w a side's shares of the segments and r its rates in them, the gap is the sum of two parts:

    explained = Σ (w₁ - w₂) (r₁ + r₂) / 2        remaining = Σ (w₁ + w₂) (r₁ - r₂) / 2

A side with nobody in a segment is given the other's rate there. The limits are the delta method's.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fairpolicy._arrays import Floats, Ints, Mask, divide
from fairpolicy.cells.dataset import Cells
from fairpolicy.language.expressions import Metric
from fairpolicy.measures.metrics import Cost, Mean, Proportion, RatioOfSums, measure_of
from fairpolicy.measures.sums import WEIGHT, Statistic, squares, total, weight_of
from fairpolicy.results.outcome import Pair
from fairpolicy.tools.why.records import Feature, Segment

Z = 1.959964
BLANK = "(blank)"
LEAST_OVERLAP = 0.8
_LEAST_ROWS = 5  # With fewer of a side in a segment, its rate there is mostly luck.
_MOST_SEGMENTS = 8


def is_average(metric: Metric) -> bool:
    return isinstance(measure_of(metric), Proportion | Mean | Cost | RatioOfSums)


class _Side(NamedTuple):
    """By segment. `rows` is how many the weights are worth, and `variance` that of one row."""

    share: Floats
    rate: Floats
    rows: Floats
    variance: Floats

    @staticmethod
    def of(metric: Metric, sums: dict[Statistic, Floats]) -> "_Side":
        measure = measure_of(metric)
        among, rate = measure.denominator(sums), measure.value(sums)
        assert among is not None
        weight = weight_of(metric.kind)
        w2_weight = sums.get(weight.twice_weighted, sums.get(weight, sums[WEIGHT]))
        if isinstance(measure, RatioOfSums):  # Its rows are the units, with these residuals.
            top, products, bottom = (sums[statistic] for statistic in measure.spread()[:3])
            rows = np.nan_to_num(divide(among**2, bottom))
            variance = divide(top - 2 * rate * products + rate**2 * bottom, bottom)
            return _Side(among / among.sum(), rate, rows, np.nan_to_num(variance).clip(0))
        if isinstance(measure, Mean):
            summed = sums.get(total(metric.kind).twice_weighted, sums[total(metric.kind)])
            variance = divide(sums[squares(metric.kind)] - 2 * rate * summed, w2_weight) + rate**2
        else:
            squared = replace(metric, costs=tuple(cost**2 for cost in metric.costs))
            variance = measure_of(squared).value(sums) - rate**2
        rows = among * np.nan_to_num(divide(sums.get(weight, sums[WEIGHT]), w2_weight))
        return _Side(among / among.sum(), rate, rows, np.nan_to_num(variance).clip(0))

    def variance_of(self, by_segment: Floats, of_residual: Floats) -> float:
        """That of the mean of `by_segment` plus `of_residual` times each row's own residual."""
        centred = by_segment - self.share @ by_segment
        spread = self.share**2 * (centred**2 + of_residual**2 * self.variance)
        return float(np.nansum(divide(spread, self.rows)))


def split_gap(
    cells: Cells, feature: str, sides: tuple[Mask, Mask], metric: Metric, slope: float
) -> Feature:
    """The gap is `slope` times that in the metric."""
    (position,) = cells.positions([feature])
    labels = [*cells.attributes[position].labels, BLANK]
    segment: Ints = cells.codes[:, position] % len(labels)

    def side(members: Mask) -> _Side:
        sums = {
            statistic: statistic.merged(values[members], segment[members], len(labels))
            for statistic, values in cells.sums.items()
        }
        return _Side.of(metric, sums)

    one, other = map(side, sides)
    rates = [
        np.nan_to_num(np.where(own.share > 0, own.rate, theirs.rate))
        for own, theirs in ((one, other), (other, one))
    ]
    mean_rate = (rates[0] + rates[1]) / 2
    # Measured from the rate of all, a segment's part says why it counts. The sum stays the same.
    level = (one.share + other.share) @ mean_rate / 2
    explained = slope * (one.share - other.share) * (mean_rate - level)
    remaining = slope * (one.share + other.share) / 2 * (rates[0] - rates[1])
    is_shared = (one.rows >= _LEAST_ROWS) & (other.rows >= _LEAST_ROWS)
    overlap = float(min(one.share[is_shared].sum(), other.share[is_shared].sum()))

    variances = np.zeros(2)
    for own, theirs, rate in ((one, other, rates[0]), (other, one, rates[1])):
        lean = np.where(
            theirs.share > 0, np.nan_to_num(divide(own.share - theirs.share, 2 * own.share)), 1
        )
        variances += own.variance_of(mean_rate, lean), own.variance_of(rate - mean_rate, 1 - lean)
        # A share of 0 shows no variance, so one imagined row stands for what a small side may hide.
        unseen = (own.share == 0) & (theirs.share > 0)
        reach = np.abs(mean_rate - own.share @ mean_rate)[unseen].max(initial=0)
        variances += (reach / (own.rows.sum() + 1)) ** 2

    def interval(parts: Floats, variance: float) -> Pair | None:
        if overlap < LEAST_OVERLAP or cells.clustered:
            return None
        reach = Z * abs(slope) * variance**0.5
        return [float(parts.sum() - reach), float(parts.sum() + reach)]

    held = np.flatnonzero(one.share + other.share)
    largest = held[np.argsort(-(np.abs(explained) + np.abs(remaining))[held], kind="stable")]
    segments = [
        Segment(
            labels[at],
            [float(one.share[at]), float(other.share[at])],
            [float(each.rate[at]) if each.share[at] else None for each in (one, other)],
            float(explained[at]),
            float(remaining[at]),
        )
        for at in largest[:_MOST_SEGMENTS]
    ]
    return Feature(
        feature=feature,
        explained=float(explained.sum()),
        interval=interval(explained, variances[0]),
        remaining=float(remaining.sum()),
        remaining_interval=interval(remaining, variances[1]),
        overlap=overlap,
        too_little_overlap=overlap < LEAST_OVERLAP,
        segments=segments,
    )
