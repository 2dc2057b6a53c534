"""The scale that gauges of one subject share."""

import math
from collections.abc import Iterable

from fairpolicy.results.outcome import Gauge


class Axis:
    """Covers each value, interval and limit, from one round number to another."""

    def __init__(self, gauges: Iterable[Gauge] = (), others: Iterable[float | None] = ()) -> None:
        marks = (mark for gauge in gauges for mark in gauge.marks)
        marked = (
            n for own in marks for n in (own.value, *(own.interval or ()), *(own.allowed or ()))
        )
        numbers = [n for n in (*marked, *others) if n is not None and math.isfinite(n)]
        low, high = min(numbers, default=0.0), max(numbers, default=1.0)
        if math.isclose(low, high, abs_tol=1e-9):
            low, high = min(low, 0.0), max(high, 1.0)
        # matplotlib has a locator for this, but a page should not wait for its import.
        least = (high - low) / 4
        step = min(s for k in (1, 2, 5, 10) if (s := k * _power_below(least)) >= least * 0.999)
        steps = range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)
        self.ticks = [float(f"{at * step:.12g}") for at in steps]
        margin = (self.ticks[-1] - self.ticks[0]) * 0.05
        self.low, self.high = self.ticks[0] - margin, self.ticks[-1] + margin

    def clipped(self, value: float) -> float:
        return min(max(value, self.low), self.high)

    def percent(self, value: float) -> float:
        return round(100 * (self.clipped(value) - self.low) / (self.high - self.low), 1)


def _power_below(number: float) -> float:
    return 10.0 ** math.floor(math.log10(number))
