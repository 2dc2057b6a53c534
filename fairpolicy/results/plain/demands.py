"""One inequality of a rule, as sentences: whose values, how far from the limit, how many people."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice

import numpy as np

from fairpolicy.errors import counted
from fairpolicy.judge.conditions import ConditionFinding
from fairpolicy.judge.evaluator import Evaluator
from fairpolicy.language.english import describe_part, percent
from fairpolicy.language.expressions import (
    MIRRORED,
    TOLERANCE,
    Aggregation,
    Expression,
    Inequality,
    Shape,
)
from fairpolicy.language.units import Unit, better_way, unit_of
from fairpolicy.language.vocabulary import MODES, WEIGHTS
from fairpolicy.measures.modes import Contrast, mode_of
from fairpolicy.results.figures import Style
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
        self, evaluator: Evaluator, phrases: Phrases, finding: ConditionFinding, level: str
    ) -> None:
        inequality = finding.condition
        assert isinstance(inequality, Inequality)
        self._phrases = phrases
        self._level = level
        if _generality(inequality.left) < _generality(inequality.right):
            # A finding has an interval and its other figures only for the left side.
            inequality = Inequality(
                inequality.right, MIRRORED[inequality.operator], inequality.left
            )
            finding = ConditionFinding(
                inequality,
                finding.verdict,
                value=finding.limit,
                limit=finding.value,
                witnesses=finding.witnesses,
            )
        self._inequality = inequality
        self._finding = finding
        self._subject = inequality.left
        self._value = finding.value if finding.proven is None else finding.proven
        self._limit = finding.limit
        leading = islice(drivers(evaluator, self._subject, finding.decided_by), _MOST_DRIVERS)
        self._drivers = list(map(_worse_off_first, leading))
        self._whole = next((driver for driver in self._drivers if driver.is_whole), None)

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
        driver = self._drivers[0]
        if len(driver.sides) == 1:
            wanted_way = -1 if self._inequality.is_upper_limit else 1
            falls_short = driver.is_whole and better_way(driver.subject) == wanted_way
            worse = driver.sides[0] if falls_short else None
        else:
            worse = _worse_side(driver)
        return worse.who if worse and worse.is_group else None

    def sentences(self, confidence: float | None, with_people: bool) -> list[str]:
        measure = list(self._against_limit())
        if confidence:
            measure += self._allowing_for_chance(confidence)
        people = list(self._people_affected()) if with_people else []
        return [*self._readings(), *(measure + people if self._whole else people + measure)]

    def _readings(self) -> Iterator[str]:
        for driver in self._drivers:
            style = Style(unit_of(driver.subject), self._style.extra_digits)
            values = {side.who: style(side.value) for side in driver.sides}
            controls = driver.comparison.controls if driver.comparison else ()
            yield self._phrases.readings(driver.subject, values, controls)

    def _against_limit(self) -> Iterator[str]:
        whole, subject = self._whole, self._subject
        value = self._value_text()
        asks = self._limit_text()
        if whole and whole.comparison:
            first, second = (side.value for side in whole.sides)
            is_lower = whole.comparison.shape is Shape.PAIR or first <= second
            contrast = MODES[whole.comparison.mode].plain.format(
                value=value,
                own="lower" if is_lower else "higher",
                other="higher" if is_lower else "lower",
            )
            yield f"{contrast}, and {asks}."
        elif whole:
            yield capitalised(f"{asks}.")
        elif isinstance(subject, Aggregation) and subject.weight:
            if self._drivers:
                yield f"{_THESE[len(self._drivers[0].sides)]} most in the policy's score."
            yield f"With {WEIGHTS[subject.weight].phrase}, the score is {value}, and {asks}."
        else:
            if self._drivers:
                yield f"{_THESE[len(self._drivers[0].sides)]} most in what the policy measures."
            yield capitalised(f"{describe_part(subject)} is {value}, and {asks}.")
        if self._finding.unweighted is not None:
            yield f"Without weights it is {self._style(self._finding.unweighted)}."
        if self._finding.proven is not None:
            yield "That is among the groups that could be measured."

    def _allowing_for_chance(self, confidence: float) -> Iterator[str]:
        if self._finding.interval:
            low, high = self._finding.interval
            ends = " or ".join(
                f"as {way} as {self._style(end)}"
                for way, end in (("low", low), ("high", high))
                if end is not None
            )
            yield f"Allowing for chance, at {percent(confidence)} confidence, it could be {ends}."

    def _people_affected(self) -> Iterator[str]:
        """How many would have fared otherwise. With no side to blame, it is said of both."""
        if self.is_met or not self._drivers:
            return
        driver = self._drivers[0]
        rate = self._phrases.rate(driver.subject)
        if not rate:
            return
        if len(driver.sides) == 1:
            assert self._limit is not None
            people = people_moved(driver.sides[0], self._limit, rate.sign, "these {}")
            if driver.is_whole and people:
                yield f"At that rate, {people} {rate.affirmed.otherwise}."
            return

        first, second = driver.sides
        worse = _worse_side(driver)
        is_even = not worse and _is_of_a_pair(driver)
        if worse is second and second.is_group:
            whom, other = second, first
            place = "the {} in the second group"
        else:
            whom, other = first, second
            place = "the {} in the first group" if is_even else "these {}"
        if people := people_moved(whom, other.value, rate.sign, place):
            way = "higher" if other.value > whom.value else "lower"
            sentence = f"At the {way} rate, {people} {rate.affirmed.otherwise}"
            back = people_moved(second, first.value, rate.sign, "the {} in the second")
            yield f"{sentence}; at the lower, {back}." if is_even and back else f"{sentence}."

    def _meets(self, value: float) -> bool:
        if self._limit is None:
            return True
        room = self._limit - value if self._inequality.is_upper_limit else value - self._limit
        return room > TOLERANCE if self._inequality.is_strict else room >= -TOLERANCE

    @cached_property
    def _style(self) -> Style:
        """It has digits enough that no figure seems to lie on the other side of the limit.

        The same goes for a gap or a ratio that a reader works out from the two sides.
        """
        candidates = self._value, *(self._finding.interval or ())
        figures = [figure for figure in candidates if figure is not None]
        style = Style(unit_of(self._subject))
        if self._inequality.right.metrics:
            style = style.telling_apart((figure, self._limit) for figure in figures)

        def keeps_sides(tried: Style) -> bool:
            return all(
                self._meets(tried.rounded(figure)) == self._meets(figure) for figure in figures
            )

        style = style.until(keeps_sides)
        whole = self._whole
        if not whole or not whole.comparison:
            return style
        mode = mode_of(whole.comparison)
        if not isinstance(mode, Contrast) or mode.counts_people:
            return style

        def works_out(tried: Style) -> bool:
            of_sides = Style(unit_of(whole.subject), tried.extra_digits)
            shown = (np.array(of_sides.rounded(side.value)) for side in whole.sides)
            return self._meets(float(mode.value(*shown))) == self.is_met

        return style.until(works_out)

    def _value_text(self) -> str:
        assert self._value is not None and self._limit is not None
        if self._style.unit is Unit.PLAIN and 0 < self._value < _TINY <= self._limit:
            return f"below {_TINY}"
        return self._style(self._value)

    def _limit_text(self) -> str:
        assert self._limit is not None
        bound = self._inequality.right
        if bound.metrics:
            limit = f"{self._style(self._limit)}, which is {describe_part(bound)}"
        elif self._whole and self._whole.comparison:
            limit = self._style.exactly_after_a_gap(self._limit)
        else:
            limit = self._style.exactly(self._limit)
        return f"the policy {_ASKS[self._level][self._inequality.operator]} {limit}"


def people_moved(side: Side, rate: float, sign: int, place: str) -> str | None:
    """Says what another `rate` would mean, such as: about 15 more of these 88 people."""
    if side.among is None or not 0 <= rate <= 1:
        return None
    change = round((rate - side.value) * side.among)
    if not change:
        return None
    way = "more" if sign * change > 0 else "fewer"
    return f"about {abs(change):,} {way} of {place.format(counted(side.among, 'person', 'people'))}"


def _generality(side: Expression) -> int:
    """A fixed number says least about the groups, and a value for each of them most."""
    return bool(side.metrics) + (side.shape is not Shape.NUMBER)


def _is_of_a_pair(driver: Driver) -> bool:
    return driver.comparison is not None and driver.comparison.shape is Shape.PAIR


def _worse_side(driver: Driver) -> Side | None:
    first, second = driver.sides
    way = better_way(driver.subject)
    if not way or abs(first.value - second.value) <= TOLERANCE:
        return None
    return first if way * first.value < way * second.value else second


def _worse_off_first(driver: Driver) -> Driver:
    """Orders a pair. Where neither way is better, the lower value comes first."""
    if not _is_of_a_pair(driver):
        return driver
    way = better_way(driver.subject) or 1
    return driver._replace(sides=sorted(driver.sides, key=lambda side: way * side.value))
