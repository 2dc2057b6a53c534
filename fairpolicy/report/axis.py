"""The scale that gauges of one subject share."""

from __future__ import annotations

import math
from collections.abc import Iterable

from matplotlib.ticker import MaxNLocator

from fairpolicy.report.gauges import Gauge


class Axis:
    """Covers each value, interval and limit, from one round number to another."""

    def __init__(self, gauges: Iterable[Gauge]) -> None:
        numbers = [
            number
            for gauge in gauges
            for mark in gauge.marks
            for number in (mark.value, *(mark.interval or ()), *(mark.allowed or ()))
            if number is not None and math.isfinite(number)
        ]
        low, high = min(numbers, default=0.0), max(numbers, default=1.0)
        if math.isclose(low, high, abs_tol=1e-9):
            low, high = min(low, 0.0), max(high, 1.0)
        locator = MaxNLocator(4, steps=[1, 2, 5, 10])
        self.ticks = [float(f"{tick:.12g}") + 0.0 for tick in locator.tick_values(low, high)]
        margin = (self.ticks[-1] - self.ticks[0]) * 0.05
        self.low, self.high = self.ticks[0] - margin, self.ticks[-1] + margin

    def clipped(self, value: float) -> float:
        return min(max(value, self.low), self.high)

    def percent(self, value: float) -> float:
        return round(100 * (self.clipped(value) - self.low) / (self.high - self.low), 1)
