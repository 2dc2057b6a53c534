"""Looks for a made-up population that passes one policy and not another.

Each trial starts from a population that is treated evenly and makes one thing steadily worse. If
one policy gives way before the other, bisection finds the place. Finding nothing proves nothing.
"""

import datetime
import math
import random
from collections.abc import Callable, Iterator
from itertools import cycle, islice, pairwise, product
from typing import NamedTuple

from fairpolicy.cells.layout import distinct
from fairpolicy.cells.needs import Needs
from fairpolicy.language.expressions import Aggregation, Comparison, Condition, Number, walk
from fairpolicy.language.model import Grouping, TypedPolicy
from fairpolicy.tools.diff.scenarios import (
    Behaviour,
    Case,
    Cell,
    Scenario,
    calibrated,
    combinations_of,
    values_for,
)
from fairpolicy.tools.diff.strictness import unknown_share
from fairpolicy.tools.diff.trials import passes

# Base rate, true positive rate and false positive rate of the models that a trial starts from.
_STARTS = (
    (0.5, 0.8, 0.2),
    (0.5, 0.96, 0.04),
    (0.5, 1.0, 0.0),
    (0.2, 0.8, 0.05),
    (0.8, 0.95, 0.2),
    (0.04, 0.75, 0.0),
    (0.5, 0.4, 0.4),
    (0.5, 0.2, 0.8),
)
_CALLERS_GROUP = "group"


class _Path(NamedTuple):
    """Populations from step 0, the most harmless, to the last."""

    scenario_at: Callable[[int], Scenario]
    steps: int


class CounterexampleSearch:
    """Judges at most `checks` populations."""

    def __init__(self, passing: TypedPolicy, other: TypedPolicy, checks: int) -> None:
        self._passing = passing
        self._other = other
        self._checks = checks
        self._verdicts: dict[tuple[bool, Case], bool | None] = {}
        self._random = random.Random(0)
        self._both = both = (passing, other)
        self._needs = Needs(passing.metrics + other.metrics, spread=False)
        nodes = walk(*passing.checked, *other.checked)
        self._varies = any(isinstance(node, Comparison) and node.reads_spread for node in nodes)
        self._limits = sorted(_numbers(passing) | _numbers(other))
        self._fineness = _fineness(_numbers(passing), _numbers(other))
        self._people = 10 * self._fineness * (100 if passing.confidence else 1)
        waived = [
            grouping for policy in both for waiver in policy.waivers for grouping in waiver.across
        ]
        named = [grouping for policy in both for grouping in _named_groupings(policy)]
        self._features: tuple[str, ...] = ()
        if not (passing.groupings and other.groupings):
            banded = [(split.attribute,) for policy in both for split in policy.splits]
            self._features = next(iter(waived + banded), (_CALLERS_GROUP,))
        self._attributes = distinct(
            [
                *(attribute for grouping in named for attribute in grouping),
                *self._features,
                *(attribute for policy in both for attribute in _dividing(policy)),
                *(expect.attribute for policy in both for expect in policy.expects),
            ]
        )

    def find(self) -> Case | None:
        days = _days(self._passing, self._other)
        if (even := self.even_case()) is None:
            return None
        behaviour = even.scenario.cells[0].behaviour
        starts = cycle(self._starts())
        for trial, make_path in enumerate(islice(cycle(self._kinds_of_path()), self._checks)):
            # The first trials are the plainest, so that a table is as easy to read as it can be.
            is_plain = trial < 6
            day = days[0] if is_plain else self._random.choice([days[0], *days])
            groups = 2 if is_plain else self._random.choice([2, 3, 3, 4])
            start = behaviour if is_plain else self._random.choice([behaviour, next(starts)])
            if make_path == self._growing:
                groups += 1  # While one is too small to be judged, the others must still compare.
            path = make_path(self._even(start, groups), is_plain)
            if case := self._bisect(path, day):
                return case
        return None

    def even_case(self) -> Case | None:
        """A population that is treated evenly, and passes the first policy."""
        day = _days(self._passing, self._other)[0]
        evens = (self._even(start, groups) for start in self._starts() for groups in (2, 3))
        cases = (Case(even, self._features, day) for even in evens)
        return next((case for case in cases if self._passes(self._passing, case)), None)

    def _passes(self, policy: TypedPolicy, case: Case) -> bool | None:
        key = (policy is self._passing, case)
        if key not in self._verdicts:
            if len(self._verdicts) >= self._checks:
                return None
            self._verdicts[key] = passes(policy, case)
        return self._verdicts[key]

    def _bisect(self, path: _Path, day: datetime.date | None) -> Case | None:
        low, high, step = 0, path.steps + 1, 0
        while True:
            case = Case(path.scenario_at(step), self._features, day)
            if self._passes(self._passing, case):
                if self._passes(self._other, case) is False:
                    return case
                low = step
            elif step == 0 or self._passes(self._other, case):
                return None
            else:
                high = step
            if high - low < 2:
                return None
            step = _roundest(low, high)

    def _starts(self) -> Iterator[Behaviour]:
        levels = [1.0]
        if self._needs.own_columns or self._needs.numbers - {"y_score"}:
            levels = [limit * factor for factor in (0.5, 2, 1) for limit in self._limits[:6]]
            levels += [1.0, 0.0]
        return (calibrated(*rates, level) for rates, level in product(_STARTS, levels))

    def _even(self, behaviour: Behaviour, groups: int) -> Scenario:
        # More values for one attribute alone keep the table short.
        wide = self._random.choice(self._attributes)
        values = [
            values_for(name, *self._both, groups if name == wide else 2)
            for name in self._attributes
        ]
        cells = (Cell(names, self._people, behaviour) for names in combinations_of(values))
        return Scenario(self._attributes, tuple(cells), self._varies)

    def _kinds_of_path(self) -> list[Callable[[Scenario, bool], _Path]]:
        passing, other = self._both
        kinds: list[Callable[[Scenario, bool], _Path]] = [self._drifting]
        sizes_matter = (
            any(node.reads_only_counts for node in walk(*other.checked) if node.metrics)
            or passing.confidence != other.confidence
            or passing.within != other.within
            or bool(passing.controls + other.controls)
        )
        if sizes_matter:
            kinds.append(self._shrinking)
        if _ignored(passing) != _ignored(other):
            kinds = [self._growing, self._shrinking, self._drifting]
        if unknown_share(passing) > unknown_share(other):
            kinds.insert(0, self._losing_groups)
        return kinds

    def _drifting(self, start: Scenario, is_plain: bool) -> _Path:
        """The model treats some people ever more differently."""
        chosen = self._some_cells(start)
        way = self._way(is_plain)
        if not is_plain and self._random.random() < 0.6:
            small = self._random.choice([chosen, self._some_cells(start)])
            start = start.resized(small, self._people // self._random.choice([2, 5, 10]))
        return _Path(lambda step: start.drifted(chosen, way, step / self._fineness), self._fineness)

    def _growing(self, start: Scenario, is_plain: bool) -> _Path:
        """A group that is treated badly grows from one person."""
        widths = [
            len({cell.values[index] for cell in start.cells})
            for index in range(len(start.attributes))
        ]
        chosen = (
            self._slice(start, widths.index(max(widths))) if is_plain else self._some_cells(start)
        )
        start = start.drifted(chosen, self._way(is_plain), 0.6)
        return _Path(lambda step: start.resized(chosen, step + 1), self._people)

    def _shrinking(self, start: Scenario, is_plain: bool) -> _Path:
        """Some people become ever fewer. Where strata differ, that alone opens a gap."""
        chosen = self._some_cells(start)
        if strata := [name for policy in self._both for name in _dividing(policy)]:
            index = start.position(self._random.choice(strata))
            if self._random.random() < 0.7:
                start = start.drifted(self._slice(start, index), self._way(is_plain), 0.6)
                chosen = [self._random.randrange(len(start.cells))]
        return _Path(lambda step: start.resized(chosen, self._people - step), self._people - 1)

    def _losing_groups(self, start: Scenario, _: bool) -> _Path:
        """Ever more people are of unknown group."""
        return _Path(start.with_unknown, 100 * self._people * len(start.cells))

    def _some_cells(self, start: Scenario) -> list[int]:
        kind = self._random.random()
        if kind < 0.6:
            return self._slice(start, self._random.randrange(len(start.attributes)))
        everyone = list(range(len(start.cells)))
        return [self._random.choice(everyone)] if kind < 0.85 else everyone

    def _slice(self, start: Scenario, attribute: int) -> list[int]:
        value = self._random.choice(start.cells).values[attribute]
        return [index for index, cell in enumerate(start.cells) if cell.values[attribute] == value]

    def _way(self, is_plain: bool) -> tuple[float, ...]:
        """A direction for `Behaviour.moved`, among those that the policies can notice."""
        ways: list[tuple[float, ...]] = []
        if self._needs.reader_of("y_pred") or self._needs.reader_of("y_score"):
            ways += [(0, -1, 0, 0, 0, 0), (0, 0, 1, 0, 0, 0), (0, -1, -1, 0, 0, 0)]
            if not is_plain:
                ways += [(0, -1, 1, 0, 0, 0), (0, 1, 1, 0, 0, 0)]
        if self._needs.reader_of("y_score"):
            ways += [(0, 0, 0, -1, -1, 0), (0, 0, 0, 1, 1, 0)]
        if self._needs.own_columns or self._needs.numbers - {"y_score"}:
            reach = 10.0 ** math.ceil(math.log10(min(max([1, *map(abs, self._limits)]), 1e12) * 2))
            ways += [(0, 0, 0, 0, 0, reach), (0, 0, 0, 0, 0, -reach)]
        if not (ways and is_plain):
            ways.append((self._random.choice([-1, 1]), 0, 0, 0, 0, 0))
        return self._random.choice(ways)


def _named_groupings(policy: TypedPolicy) -> list[Grouping]:
    return [*policy.groupings, *(grouping for rule in policy.rules for grouping in rule.across)]


def _ignored(policy: TypedPolicy) -> list[Condition]:
    return [ignore.condition for ignore in policy.ignore_groups + policy.ignore_strata]


def _dividing(policy: TypedPolicy) -> tuple[str, ...]:
    """The attributes of the strata and of the layers."""
    return policy.within + policy.controls


def _numbers(policy: TypedPolicy) -> set[float]:
    nodes = list(walk(*(rule.condition for rule in policy.requirements)))
    parameters = {
        value for node in nodes if isinstance(node, Aggregation) for value in node.parameters
    }
    return parameters | {node.value for node in nodes if isinstance(node, Number)}


def _fineness(ones: set[float], others: set[float]) -> int:
    """How many steps a rate needs between 0 and 1, to land between two limits that differ."""
    edges = sorted(ones ^ others)
    gaps = [(high - low) / max(1, abs(low)) for low, high in pairwise(edges)]
    narrowest = max(min([1, *gaps]), 1e-9)
    digits = math.ceil(-math.log10(narrowest / 2))
    return int(10 ** min(max(2, digits), 9))


def _days(passing: TypedPolicy, other: TypedPolicy) -> list[datetime.date | None]:
    """The days on which waivers differ, first that which most favours `passing`."""
    ends = {waiver.until for waiver in passing.waivers + other.waivers}
    if not ends:
        return [None]
    if max(ends) < datetime.date.max:
        ends.add(max(ends) + datetime.timedelta(1))

    def favour(day: datetime.date) -> tuple[int, int]:
        ours, theirs = (
            {(waiver.rule, waiver.across) for waiver in policy.waivers if day <= waiver.until}
            for policy in (passing, other)
        )
        return len(ours - theirs), day.toordinal()

    return [*sorted(ends, key=favour, reverse=True)]


def _roundest(low: int, high: int) -> int:
    """Near the middle of the open interval, with as many final zeros as can be."""
    middle = (low + high) // 2
    rounded = (round(middle, -digits) for digits in range(len(str(middle)), 0, -1))
    for number in rounded:
        if abs(number - middle) * 4 <= high - low and low < number < high:
            return number
    return middle
