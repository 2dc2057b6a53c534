"""One-sided confidence limits for a metric in each pool of rows.

All rest on one device: add one imagined row at the far end of the metric's range, then take a
quantile of the Beta distribution that has the resulting mean and variance. For an unweighted
proportion this is exactly the Clopper-Pearson limit.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fairpolicy.data.cells import CALIBRATION_BINS, Floats
from fairpolicy.data.population import Population
from fairpolicy.language.expressions import Metric
from fairpolicy.language.metrics import Formula

# A mean with no known range gets no interval from fewer rows.
LEAST_ROWS_FOR_OPEN_MEAN = 30


class Range(NamedTuple):
    low: Floats
    high: Floats


@dataclass(frozen=True)
class Moments:
    """Sums of w, w x, w², w² x and w² x² over a pool's rows."""

    weight: Floats
    total: Floats
    w2_weight: Floats
    w2_total: Floats
    squares: Floats


def mean_limits(
    moments: Moments,
    risk: float,
    support: tuple[float, float] = (0.0, 1.0),
    largest_weight: float = 1.0,
    growth: Floats | float = 1.0,
) -> Range:
    """Each limit is wrong with a chance of at most `risk`. `growth` multiplies the rows."""
    from scipy.special import betaincinv

    least, width = support[0], support[1] - support[0]
    with np.errstate(all="ignore"):
        once, twice = growth / largest_weight, growth / largest_weight / largest_weight
        weight, w2_weight = moments.weight * once, moments.w2_weight * twice
        total = (moments.total * once - least * weight) / width
        w2_total = (moments.w2_total * twice - least * w2_weight) / width
        squares = (moments.squares * twice - least**2 * w2_weight) / width**2
        squares = squares - 2 * least * w2_total / width
        limits = []
        for end in (0.0, 1.0):
            mean = np.clip((total + end) / (weight + 1), 0, 1)
            spread = squares - 2 * mean * w2_total + mean**2 * w2_weight + (end - mean) ** 2
            variance = np.maximum(spread, 0) / ((weight + 1) ** 2 + w2_weight + 1)
            rows = np.maximum(mean * (1 - mean) / variance - 1, 1e-9)
            # Both ends are found as lower tails, which stay accurate for a tiny risk.
            near = np.abs(end - mean)
            tail = np.where(near > 1e-15, betaincinv(near * rows, (1 - near) * rows, risk), 0)
            limits.append(np.abs(end - np.nan_to_num(tail)))
        point = total / weight
    low, high = np.fmin(limits[0], point), np.fmax(limits[1], point)
    return Range(least + width * low, least + width * high)


def metric_limits(
    population: Population, metric: Metric, risk: float, growth: Floats | float = 1.0
) -> Range | None:
    """None when the data lack what an interval needs."""
    point = population.derived(metric)
    if point is None or metric.kind.formula is Formula.COUNT:
        return None if point is None else Range(point, point)
    limiter = _Limiter(population, metric, point, risk, growth)
    try:
        if metric.kind.formula is Formula.PROPORTION:
            return limiter.proportion(metric.kind.events, metric.kind.others)
        if metric.kind.formula is Formula.MEAN:
            return limiter.mean()
        found: Range = getattr(limiter, metric.kind.name)()
    except KeyError:
        return None
    return found


def combined(point: Floats, parts: Iterable[tuple[Floats, Range]], scale: float = 1.0) -> Range:
    """Limits of a sum of independent parts, from each part's own (the MOVER method)."""
    below, above = np.zeros_like(point), np.zeros_like(point)
    for center, (low, high) in parts:
        below, above = np.hypot(below, center - low), np.hypot(above, high - center)
    return Range(point - scale * below, point + scale * above)


@dataclass(frozen=True)
class _Limiter:
    population: Population
    metric: Metric
    point: Floats
    risk: float
    growth: Floats | float

    def proportion(self, events: Iterable[str], others: Iterable[str]) -> Range:
        return self._valued({**dict.fromkeys(events, 1.0), **dict.fromkeys(others, 0.0)})

    def cost(self) -> Range:
        fp, fn = self.metric.costs
        if not (fp or fn):
            return Range(self.point, self.point)
        return self._valued({"fp": fp, "fn": fn, "tp": 0.0, "tn": 0.0})

    def f1(self) -> Range:
        low, high = self.proportion(["tp"], ["fp", "fn"])
        return Range(2 * low / (1 + low), 2 * high / (1 + high))

    def balanced_accuracy(self) -> Range:
        tally = self.population.tally
        with np.errstate(all="ignore"):
            parts = [
                (tally([right]) / tally([right, wrong]), self.proportion([right], [wrong]))
                for right, wrong in (("tp", "fn"), ("tn", "fp"))
            ]
        return combined(self.point, parts, scale=0.5)

    def mean(self) -> Range:
        name, sums = self.metric.name, self.population.sums
        least, greatest = (0, 1) if name == "brier" else self.population.cells.ranges[name]
        moments = Moments(
            sums["weight"],
            sums[f"sum_{name}"],
            self._squared("weight"),
            self._squared(f"sum_{name}"),
            sums[f"squares_{name}"],
        )
        if name in {"brier", "mean_score"} and least >= 0 and greatest <= 1:
            return self._limits(moments)
        # The range is not known, so the range seen in all rows is stretched by its own width.
        width = greatest - least
        floor = max(least - width, self.metric.kind.bounds[0])
        low, high = self._limits(moments, (floor, greatest + width))
        enough = (sums["size"] * self.growth >= LEAST_ROWS_FOR_OPEN_MEAN) & (width > 0)
        return Range(np.where(enough, low, -np.inf), np.where(enough, high, np.inf))

    def auc(self) -> Range:
        self._squared("weight")  # without it, the scores' squared weights were not summed either
        ranked = self.population.ranked
        parts = []
        for side in ("positive", "negative"):
            weight = ranked[f"{side}_weight"]
            second = (ranked[f"{side}_{name}"] for name in ("w2_weight", "w2_sum", "squares"))
            parts.append((self.point, self._limits(Moments(weight, weight * self.point, *second))))
        low, high = combined(self.point, parts)
        return Range(np.maximum(low, 0), np.minimum(high, 1))

    def calibration_error(self) -> Range:
        """The error is the largest mean of ±(score - label) over all ways to sign the bins."""
        weight, w2_weight = self.population.sums["weight"], self._squared("weight")
        squares = self._squared("sum_brier")
        moments = Moments(weight, weight * self.point, w2_weight, w2_weight * self.point, squares)
        high = self._limits(moments, (-1.0, 1.0)).high
        low = replace(self, risk=self.risk / 2**CALIBRATION_BINS)._limits(moments, (-1.0, 1.0)).low
        return Range(np.maximum(low, 0), high)

    def _valued(self, worth: dict[str, float]) -> Range:
        """The mean of a number that is `worth[T]` in each row of tally T."""
        once = {tally: self.population.sums[f"n_{tally}"] for tally in worth}
        twice = {tally: self._squared(f"n_{tally}") for tally in worth}

        def total(weights: dict[str, Floats], power: int) -> Floats:
            return np.asarray(sum(weights[tally] * x**power for tally, x in worth.items()))

        moments = Moments(
            *(total(w, p) for w, p in ((once, 0), (once, 1), (twice, 0), (twice, 1), (twice, 2)))
        )
        return self._limits(moments, (0.0, max(worth.values())))

    def _squared(self, name: str) -> Floats:
        return self.population.sums[f"w2_{name}" if self.population.cells.weighted else name]

    def _limits(self, moments: Moments, support: tuple[float, float] = (0.0, 1.0)) -> Range:
        largest = self.population.cells.largest_weight
        return mean_limits(moments, self.risk, support, largest, self.growth)
