"""One inequality of a rule, as sentences: whose values, how far from the limit, how many people."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice

import numpy as np

from fairpolicy.errors import counted
from fairpolicy.judge.evaluator import Evaluator
from fairpolicy.language.english import MIRRORED, describe_part, percent
from fairpolicy.language.expressions import TOLERANCE, Expression, Inequality, Shape
from fairpolicy.language.units import Unit, better_way, unit_of
from fairpolicy.language.vocabulary import MODES, WEIGHTS
from fairpolicy.measures.modes import Contrast, mode_of
from fairpolicy.results.figures import Style
from fairpolicy.results.outcome import Finding
from fairpolicy.results.plain.drivers import Driver, Side, drivers
from fairpolicy.results.plain.phrases import Phrases
from fairpolicy.results.wording import capitalised

_MOST_DRIVERS = 2
_TINY = 0.001
_THESE = {1: "This figure counts", 2: "These two count"}
_ASKS = {
    "require": {
        "<=": "allows",
        "<": "allows less than",
        ">=": "asks for at least",
        ">": "asks for more than",
    },
    "warn": {"<=": "warns above", "<": "warns from", ">=": "warns below", ">": "warns up to"},
}


class Demand:
    """The side that says most about the groups is the subject, whichever way round it stands."""

    def __init__(
        self, evaluator: Evaluator, phrases: Phrases, node: Inequality, finding: Finding, level: str
    ) -> None:
        self._phrases, self._level = phrases, level
        self._subject, self._bound, self._operator = node.left, node.right, node.operator
        proven = finding.claim.proven if finding.claim else None
        self._is_partial = proven is not None
        self._value, self._limit = finding.value if proven is None else proven, finding.limit
        self._interval, self._unweighted = finding.interval, finding.unweighted
        if _generality(node.left) < _generality(node.right):
            self._interval, self._unweighted, self._is_partial = None, None, False
            self._subject, self._bound = node.right, node.left
            self._operator = MIRRORED[node.operator]
            self._value, self._limit = finding.limit, finding.value
        found = drivers(evaluator, self._subject, finding.decided_by)
        self._drivers = [_in_order(own) for own in islice(found, _MOST_DRIVERS)]
        self._whole = next((own for own in self._drivers if own.is_whole), None)

    @property
    def is_measured(self) -> bool:
        return self._value is not None and self._limit is not None

    @property
    def is_met(self) -> bool:
        return self._value is None or self._meets(self._value)

    @property
    def worse_off(self) -> str | None:
        if self.is_met or not self._drivers:
            return None
        own = self._drivers[0]
        if len(own.sides) == 1:
            is_short = better_way(own.subject) == (1 if self._operator[0] == ">" else -1)
            return own.sides[0].who if own.is_whole and is_short and own.sides[0].is_group else None
        worse = _worse(own)
        return worse.who if worse and worse.is_group else None

    def sentences(self, confidence: float | None, with_people: bool) -> list[str]:
        measure = [*self._measure(), *(self._chance(percent(confidence)) if confidence else ())]
        people = [*self._people()] if with_people else []
        return [*self._readings(), *(measure + people if self._whole else people + measure)]

    def _readings(self) -> Iterator[str]:
        for own in self._drivers:
            style = Style(unit_of(own.subject), self._style.extra_digits)
            values = {side.who: style(side.value) for side in own.sides}
            controls = own.comparison.controls if own.comparison else ()
            yield self._phrases.readings(own.subject, values, controls)

    def _measure(self) -> Iterator[str]:
        """The value against its limit."""
        whole, value = self._whole, self._shown()
        if whole and not whole.comparison:
            yield capitalised(f"{self._asks()}.")
        elif whole and whole.comparison:
            first, second = (side.value for side in whole.sides)
            is_lower = whole.comparison.shape is Shape.PAIR or first <= second
            own, other = ("lower", "higher") if is_lower else ("higher", "lower")
            said = MODES[whole.comparison.mode].plain.format(value=value, own=own, other=other)
            yield f"{said}, and {self._asks()}."
        elif weight := getattr(self._subject, "weight", None):
            if self._drivers:
                yield f"{_THESE[len(self._drivers[0].sides)]} most in the policy's score."
            yield f"With {WEIGHTS[weight].phrase}, the score is {value}, and {self._asks()}."
        else:
            if self._drivers:
                yield f"{_THESE[len(self._drivers[0].sides)]} most in what the policy measures."
            yield capitalised(f"{describe_part(self._subject)} is {value}, and {self._asks()}.")
        if (plain := self._unweighted) is not None:
            yield f"Without weights it is {self._style(plain)}."
        if self._is_partial:
            yield "That is among the groups that could be measured."

    def _chance(self, level: str) -> Iterator[str]:
        if self._interval:
            low, high = self._interval
            ends = [
                f"as {way} as {self._style(end)}"
                for way, end in (("low", low), ("high", high))
                if end is not None
            ]
            yield f"Allowing for chance, at {level} confidence, it could be {' or '.join(ends)}."

    def _people(self) -> Iterator[str]:
        """How many would have fared otherwise. With no side to blame, it is said of both."""
        own = self._drivers[0] if self._drivers else None
        if self.is_met or not own or not (rate := self._phrases.rate(own.subject)):
            return
        first, *others = own.sides
        if not others:
            assert self._limit is not None
            if own.is_whole and (people := moved(first, self._limit, rate.sign, "these {}")):
                yield f"At that rate, {people} {rate.affirmed.otherwise}."
            return
        (second,), worse = others, _worse(own)
        is_even = not worse and own.comparison is not None and own.comparison.shape is Shape.PAIR
        whom, other = (second, first) if worse is second and second.is_group else (first, second)
        place = f"the {{}} in the {'first' if whom is first else 'second'} group"
        place = place if is_even or whom is second else "these {}"
        if people := moved(whom, other.value, rate.sign, place):
            way = "higher" if other.value > whom.value else "lower"
            back = (
                moved(second, first.value, rate.sign, "the {} in the second") if is_even else None
            )
            also = f"; at the lower, {back}" if back else ""
            yield f"At the {way} rate, {people} {rate.affirmed.otherwise}{also}."

    def _meets(self, value: float) -> bool:
        if self._limit is None:
            return True
        room = (self._limit - value) * (1 if self._operator[0] == "<" else -1)
        return room > TOLERANCE if len(self._operator) == 1 else room >= -TOLERANCE

    @cached_property
    def _style(self) -> Style:
        """No figure seems to be on the other side of the limit, nor what a reader works out."""
        figures = [own for own in (self._value, *(self._interval or ())) if own is not None]
        style = Style(unit_of(self._subject))
        if self._bound.metrics:
            style = style.telling_apart((own, self._limit) for own in figures)
        style = style.until(
            lambda s: all(self._meets(s.rounded(f)) == self._meets(f) for f in figures)
        )
        whole = self._whole
        if not whole or not whole.comparison:
            return style
        mode, unit = mode_of(whole.comparison), unit_of(whole.subject)

        def agrees(own: Style) -> bool:
            shown = (Style(unit, own.extra_digits).rounded(side.value) for side in whole.sides)
            assert isinstance(mode, Contrast)
            return self._meets(float(mode.value(*map(np.array, shown)))) == self.is_met

        is_worked_out = isinstance(mode, Contrast) and not mode.counts_people
        return style.until(agrees) if is_worked_out else style

    def _shown(self) -> str:
        assert self._value is not None and self._limit is not None
        if self._style.unit is Unit.PLAIN and 0 < self._value < _TINY <= self._limit:
            return f"below {_TINY}"
        return self._style(self._value)

    def _asks(self) -> str:
        assert self._limit is not None
        if self._bound.metrics:
            limit = f"{self._style(self._limit)}, which is {describe_part(self._bound)}"
        else:
            limit = self._style.exactly(self._limit)
            if self._whole and self._whole.comparison:  # the value has just said its unit
                limit = limit.removesuffix(" points").removesuffix(" point")
        return f"the policy {_ASKS[self._level][self._operator]} {limit}"


def _generality(side: Expression) -> int:
    return bool(side.metrics) + (side.shape is not Shape.NUMBER)


def _worse(driver: Driver) -> Side | None:
    way, (first, second) = better_way(driver.subject), driver.sides
    if not way or abs(first.value - second.value) <= TOLERANCE:
        return None
    return first if way * first.value < way * second.value else second


def _in_order(driver: Driver) -> Driver:
    """Of a pair, the worse-off or else the lower comes first."""
    if not driver.comparison or driver.comparison.shape is not Shape.PAIR:
        return driver
    way = better_way(driver.subject) or 1
    return driver._replace(sides=sorted(driver.sides, key=lambda side: way * side.value))


def moved(side: Side, rate: float, sign: int, place: str) -> str | None:
    """Such as: about 15 more of these 88 people."""
    if side.among is None or not 0 <= rate <= 1:
        return None
    change, whom = round((rate - side.value) * side.among), counted(side.among, "person", "people")
    way = "more" if sign * change > 0 else "fewer"
    return f"about {abs(change):,} {way} of {place.format(whom)}" if change else None
