"""Numbers for people: rates as percentages and gaps as points, with digits enough and no more."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from decimal import Decimal

from fairpolicy.language.english import amount
from fairpolicy.language.expressions import TOLERANCE
from fairpolicy.language.units import Unit
from fairpolicy.results.wording import figure

_MOST_EXTRA_DIGITS = 11
_LEAST_WRITTEN_OUT = 1e-9  # A smaller number keeps its exponent.
_SIGNS = {Unit.PLAIN: "", Unit.PERCENT: "%", Unit.POINTS: " points"}


@dataclass(frozen=True)
class Style:
    """One decimal, or four significant digits of a plain number, and `extra_digits` more."""

    unit: Unit = Unit.PLAIN
    extra_digits: int = 0

    def __call__(self, value: float | None) -> str:
        if value is None or not math.isfinite(value):
            return "undefined"
        return self.digits(value) + _SIGNS[self.unit]

    def digits(self, value: float) -> str:
        if self.unit is Unit.PLAIN:
            text = f"{value:,.{4 + self.extra_digits}g}" if self.extra_digits else figure(value)
            is_small = "e-" in text and abs(value) >= _LEAST_WRITTEN_OUT
            return f"{Decimal(text):f}" if is_small else text
        decimals = 1 + self.extra_digits
        hundreds = value * 100
        # A few people are not nobody, and nearly all are not all.
        while decimals < 7 and (near := round(hundreds, decimals)) in (0, 100):
            if abs(hundreds - near) < 1e-7:
                return f"{near + 0.0:.{1 + self.extra_digits}f}"
            decimals += 1
        return f"{hundreds + 0.0:,.{decimals}f}"

    def exactly(self, limit: float) -> str:
        """A policy's own number, which is never rounded."""
        return amount(float(f"{limit:.12g}"), self.unit).replace("percentage ", "")

    def exactly_after_a_gap(self, limit: float) -> str:
        """As `exactly`, but without "points", which the gap before it has just said."""
        number, _, _ = self.exactly(limit).partition(" ")
        return number

    def tick(self, value: float) -> str:
        """A round number on an axis."""
        if self.unit is Unit.PLAIN:
            return figure(value)
        return f"{value * 100 + 0.0:g}" + ("%" if self.unit is Unit.PERCENT else "")

    def rounded(self, value: float) -> float:
        """The number that the reader sees."""
        shown = float(self.digits(value).replace(",", ""))
        return shown if self.unit is Unit.PLAIN else shown / 100

    def until(self, is_clear: Callable[["Style"], bool]) -> "Style":
        """The style with the fewest digits that make it clear, or this one if no digits do."""
        more = range(self.extra_digits, _MOST_EXTRA_DIGITS + 1)
        return next(filter(is_clear, (replace(self, extra_digits=n) for n in more)), self)

    def telling_apart(self, pairs: Iterable[tuple[float | None, float | None]]) -> "Style":
        """A style in which the two numbers of each pair look different, unless they are equal."""
        known = [(a, b) for a, b in pairs if a is not None and b is not None]
        apart = [(a, b) for a, b in known if abs(a - b) > TOLERANCE]
        return self.until(lambda style: all(style.rounded(a) != style.rounded(b) for a, b in apart))


def gap_style(unit: Unit) -> Style:
    """The style of a difference between two values of that unit."""
    return Style(Unit.PLAIN if unit is Unit.PLAIN else Unit.POINTS)
