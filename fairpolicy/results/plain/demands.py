"""One inequality of a rule, as sentences: whose values, how far from the limit, how many people."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice

import numpy as np

from fairpolicy.judge.conditions import ConditionFinding
from fairpolicy.judge.deciding import subject_first
from fairpolicy.judge.evaluator import Evaluator
from fairpolicy.language.english import describe_part
from fairpolicy.language.expressions import (
    TOLERANCE,
    Aggregation,
    Inequality,
    Shape,
)
from fairpolicy.language.units import Unit, unit_of
from fairpolicy.language.vocabulary import MODES, WEIGHTS
from fairpolicy.measures.modes import Contrast, mode_of
from fairpolicy.results.figures import Style, gap_style
from fairpolicy.results.outcome import Disparity
from fairpolicy.results.plain.disparities import (
    chance_sentence,
    disparity_of,
    events_gained,
    figures_sentence,
    people_sentence,
    who_is_worse_off,
)
from fairpolicy.results.plain.drivers import Driver, drivers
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
    """`disparities` has the groups on which the inequality rests most, the deciding ones first."""

    def __init__(
        self, evaluator: Evaluator, phrases: Phrases, finding: ConditionFinding, level: str
    ) -> None:
        self._phrases = phrases
        self._level = level
        self._finding = finding = _with_subject_first(finding)
        assert isinstance(finding.condition, Inequality)
        self._inequality = finding.condition
        self._subject = finding.condition.left
        self._value = finding.value if finding.proven is None else finding.proven
        self._limit = finding.limit
        leading = drivers(evaluator, self._subject, finding.decided_by)
        self._drivers = list(islice(leading, _MOST_DRIVERS))
        self._whole = next((driver for driver in self._drivers if driver.is_whole), None)
        self.measures = [driver.subject for driver in self._drivers]
        self.disparities = list(map(self._disparity, self._drivers))

    @property
    def is_measured(self) -> bool:
        return self._value is not None and self._limit is not None

    @property
    def is_met(self) -> bool:
        return self._value is None or self._meets(self._value)

    @property
    def worse_off(self) -> str | None:
        if self.is_met or not self.disparities:
            return None
        return who_is_worse_off(self.disparities[0])

    def sentences(self, confidence: float | None, with_people: bool) -> list[str]:
        measure = list(self._against_limit())
        if confidence and (interval := self._finding.interval):
            measure.append(chance_sentence(self._noun, interval, self._style, confidence))
        people = []
        if (
            with_people
            and not self.is_met
            and self._drivers
            and not _counts_flips(self._drivers[0])
        ):
            subject = self._drivers[0].subject
            people = [*filter(None, [people_sentence(self._phrases, subject, self.disparities[0])])]
        return [*self._readings(), *(measure + people if self._whole else people + measure)]

    def _disparity(self, driver: Driver) -> Disparity:
        is_pair = driver.comparison is not None and driver.comparison.shape is Shape.PAIR
        disparity = disparity_of(self._phrases, driver.subject, driver.sides, is_pair)
        if _counts_flips(driver):
            disparity.worse_off = disparity.people = None
        if not driver.is_whole:
            return disparity
        disparity.value = self._value
        disparity.limit = self._limit
        disparity.interval = self._finding.interval
        if len(driver.sides) == 1 and self._limit is not None and not self.is_met:
            disparity.people = events_gained(driver.sides[0], self._limit)
            if disparity.better == ("lower" if self._inequality.is_upper_limit else "higher"):
                disparity.worse_off = 0
        return disparity

    @property
    def _noun(self) -> str:
        """What the sentence on chance is about."""
        if not self._whole:
            return "that score"
        if self._whole.comparison:
            return f"this {MODES[self._whole.comparison.mode].noun}"
        return "the true figure"

    def _readings(self) -> Iterator[str]:
        for driver, disparity in zip(self._drivers, self.disparities, strict=True):
            style = Style(disparity.unit, self._style.extra_digits)
            controls = driver.comparison.controls if driver.comparison else ()
            yield figures_sentence(self._phrases, driver.subject, disparity, style, controls)

    def _against_limit(self) -> Iterator[str]:
        whole = self._whole
        value = self._value_text()
        asks = self._limit_text()
        if whole and whole.comparison:
            first, second = (side.value for side in whole.sides)
            mode = MODES[whole.comparison.mode]
            if mode.standardizes:  # Few readers know what these are in the metric's own unit.
                yield f"The gap is {gap_style(unit_of(whole.subject))(abs(first - second))}."
            is_lower = whole.comparison.shape is Shape.PAIR or first <= second
            contrast = mode.plain.format(
                value=value,
                first="lower" if is_lower else "higher",
                second="higher" if is_lower else "lower",
            )
            yield f"{contrast}, and {asks}."
        elif whole:
            yield capitalised(f"{asks}.")
        else:
            if self._drivers:
                yield f"{_THESE[len(self._drivers[0].sides)]} most in the policy's score."
            yield capitalised(f"{self._score_text()} is {value}, and {asks}.")
        if self._finding.unweighted is not None:
            yield f"Without weights it is {self._style(self._finding.unweighted)}."
        if self._finding.proven is not None:
            yield "That is among the groups that could be measured."

    def _score_text(self) -> str:
        subject = self._subject
        if isinstance(subject, Aggregation) and subject.weight:
            return f"with {WEIGHTS[subject.weight].phrase}, the score"
        return describe_part(subject)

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


def _with_subject_first(finding: ConditionFinding) -> ConditionFinding:
    assert isinstance(finding.condition, Inequality)
    inequality = subject_first(finding.condition)
    if inequality is finding.condition:
        return finding
    # A finding has an interval and its other figures only for the left side.
    return ConditionFinding(
        inequality,
        finding.verdict,
        value=finding.limit,
        limit=finding.value,
        witnesses=finding.witnesses,
    )


def _counts_flips(driver: Driver) -> bool:
    """Answers may flip in both directions, so the rates do not say who loses by that."""
    return driver.comparison is not None and driver.comparison.mode == "flips"
