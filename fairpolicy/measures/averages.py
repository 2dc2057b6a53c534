"""Confidence limits for the plain average of a metric over some periods.

A rate's average is the rate of all the periods' rows, once each period is weighted to count the
same. So the metric's own limits for weighted rows serve, and a small period widens them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from fairpolicy._arrays import Floats, divide
from fairpolicy.inference.means import Range, combined
from fairpolicy.measures.metrics import Auc, BalancedAccuracy, Measure, Sampling
from fairpolicy.measures.sums import MAX_WEIGHT, Statistic, Sums

_BINNING = Statistic("binning_error")


class Spans(Protocol):
    """Sets of periods. `folded` joins the sums of the single `periods` for each set."""

    @property
    def periods(self) -> Sums: ...
    @property
    def lengths(self) -> Floats: ...
    def folded(self, name: object, values: Callable[[], Floats], join: np.ufunc) -> Floats: ...


def average(measure: Measure, spans: Spans) -> Floats:
    """The average is undefined if the metric is undefined in any one period."""
    return _mean(spans, measure.metric, lambda: measure.value(spans.periods))


def average_limits(measure: Measure, spans: Spans, risk: float) -> Range:
    if isinstance(measure, BalancedAccuracy):
        parts = [
            (average(half, spans), average_limits(half, spans, risk)) for half in measure.halves
        ]
        return combined(average(measure, spans), parts, scale=0.5)
    if isinstance(measure, Auc):
        low, high = measure.limits(Sampling(_RanksAlike(spans, measure), risk))
        binning = np.sqrt(2) * _mean(spans, "binning", lambda: spans.periods[_BINNING])
        return Range(low - binning, high + binning)
    if measure.denominator(spans.periods) is not None:
        return measure.limits(Sampling(_PeriodsAlike(spans, measure), risk))
    # A metric that is no mean of rows lies within the average of its periods' limits, provided that
    # all of those hold.
    ends = np.full((2, *spans.lengths.shape), np.nan)
    for length in np.unique(spans.lengths).tolist():
        by_period = measure.limits(Sampling(spans.periods, risk / length))
        for side, limit in enumerate(by_period):
            mean = _mean(spans, (measure.metric, risk / length, side), limit.copy)
            ends[side] = np.where(spans.lengths == length, mean, ends[side])
    return Range(*ends)


def _mean(spans: Spans, name: object, values: Callable[[], Floats]) -> Floats:
    return spans.folded(name, values, np.add) / spans.lengths


@dataclass
class _PeriodsAlike:
    """The sums of each span, as if each period's denominator weighed 1."""

    spans: Spans
    measure: Measure

    def __getitem__(self, statistic: Statistic) -> Floats:
        join = np.add if statistic.term.merge == "sum" else np.maximum  # extremes are the table's
        name = self.measure.metric, statistic
        return self.spans.folded(name, lambda: self._scaled(statistic), join)

    def _scaled(self, statistic: Statistic) -> Floats:
        among = self.measure.denominator(self.spans.periods)
        assert among is not None
        return divide(self.spans.periods[statistic], among**statistic.term.power)


class _RanksAlike(_PeriodsAlike):
    """The sums for an AUC, as if each period's positives and its negatives each weighed 1."""

    def __getitem__(self, statistic: Statistic) -> Floats:
        is_value = statistic.name == "auc"
        return average(self.measure, self.spans) if is_value else super().__getitem__(statistic)

    def _scaled(self, statistic: Statistic) -> Floats:
        sums = self.spans.periods
        side, _, moment = statistic.name.partition("_")
        weights = {label: sums[Statistic(f"{label}_weight")] for label in ("positive", "negative")}
        if statistic == MAX_WEIGHT:
            return divide(sums[statistic], np.minimum(*weights.values()))
        power = 1 if moment == "weight" else 2
        return divide(sums[statistic], weights.get(side, np.ones(1)) ** power)
