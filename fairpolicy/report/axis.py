"""What charts share: the scale of an axis, and the styles of lines."""

import math
from collections.abc import Iterable

from fairpolicy.results.outcome import Gauge

# Okabe and Ito's colours. Each has a dash pattern too, so that no line is told by colour alone.
LINE_STYLES = (
    ("#0072b2", "none"),
    ("#d55e00", "7 3"),
    ("#009e73", "2 2.5"),
    ("#222222", "9 3 2 3"),
    ("#cc79a7", "4 4"),
    ("#e69f00", "13 3"),
)


class Axis:
    """A scale that covers some values, from one round number to another."""

    def __init__(self, values: Iterable[float | None]) -> None:
        numbers = [value for value in values if value is not None and math.isfinite(value)]
        low, high = min(numbers, default=0.0), max(numbers, default=1.0)
        if math.isclose(low, high, abs_tol=1e-9):
            low, high = min(low, 0.0), max(high, 1.0)
        # matplotlib has a locator for this, but a page should not wait for its import.
        step = _round_step(at_least=(high - low) / 4)
        multiples = range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)
        self.ticks = [float(f"{multiple * step:.12g}") for multiple in multiples]
        margin = (self.ticks[-1] - self.ticks[0]) * 0.05
        self.low, self.high = self.ticks[0] - margin, self.ticks[-1] + margin

    def clipped(self, value: float) -> float:
        return min(max(value, self.low), self.high)

    def percent(self, value: float) -> float:
        return round(100 * (self.clipped(value) - self.low) / (self.high - self.low), 1)


def axes_by_title(gauges: Iterable[Gauge]) -> dict[str, Axis]:
    """Gauges of one subject share an axis, which covers each value, interval and limit."""
    values: dict[str, list[float | None]] = {}
    for gauge in gauges:
        covered = values.setdefault(gauge.title, [])
        for mark in gauge.marks:
            covered += [mark.value, *(mark.interval or ()), *(mark.allowed or ())]
    return {title: Axis(covered) for title, covered in values.items()}


def _round_step(at_least: float) -> float:
    power = 10.0 ** math.floor(math.log10(at_least))
    return min(factor * power for factor in (1, 2, 5, 10) if factor * power >= at_least * 0.999)
