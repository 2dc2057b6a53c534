"""Made-up populations, as small tables of counts that the checker can read."""

from __future__ import annotations

import datetime
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, pairwise, product
from math import prod
from typing import NamedTuple

from fairpolicy.cells.layout import distinct
from fairpolicy.cells.needs import Needs
from fairpolicy.language.expressions import Comparison, walk
from fairpolicy.language.model import Split, TypedPolicy
from fairpolicy.language.names import match_key
from fairpolicy.tools.diff.records import Row

COUNT = "number of people"
_MOST_CELLS = 36


class Behaviour(NamedTuple):
    """How a model treats some people. Each decision has one score. `level` is the value of the
    policy's own metrics, and the unit of a regression's outcomes."""

    base_rate: float
    tpr: float
    fpr: float
    low_score: float
    high_score: float
    level: float

    def moved(self, direction: Sequence[float], distance: float) -> Behaviour:
        steps = zip(self, direction, strict=True)
        *rates, level = (start + step * distance for start, step in steps)
        rates = [min(max(rate, 0), 1) for rate in rates]
        return Behaviour._make(round(value, 12) for value in [*rates, level])

    def outcomes(self, people: int) -> Iterator[tuple[int, int, int]]:
        """Each label and decision, with its number of people."""
        positives = round(people * self.base_rate)
        for label, among, rate in ((1, positives, self.tpr), (0, people - positives, self.fpr)):
            yield label, 1, round(among * rate)
            yield label, 0, among - round(among * rate)


def calibrated(base_rate: float, tpr: float, fpr: float, level: float) -> Behaviour:
    selected = base_rate * tpr + (1 - base_rate) * fpr
    scores = base_rate * (1 - tpr) / (1 - selected), base_rate * tpr / selected
    return Behaviour(base_rate, tpr, fpr, round(scores[0], 3), round(scores[1], 3), level)


class Cell(NamedTuple):
    """`values` has one entry an attribute; an empty one is unknown."""

    values: tuple[str, ...]
    people: int
    behaviour: Behaviour


@dataclass(frozen=True)
class Scenario:
    """If it `varies`, an own metric lies around its level, 1 higher where the label is positive."""

    attributes: tuple[str, ...]
    cells: tuple[Cell, ...]
    varies: bool = False

    def position(self, attribute: str) -> int:
        return list(map(match_key, self.attributes)).index(match_key(attribute))

    def column(self, attribute: str) -> list[str]:
        index = self.position(attribute)
        return [cell.values[index] for cell in self.cells]

    def drifted(self, chosen: Collection[int], way: Sequence[float], distance: float) -> Scenario:
        cells = list(self.cells)
        for index in chosen:
            cells[index] = cells[index]._replace(
                behaviour=cells[index].behaviour.moved(way, distance)
            )
        return replace(self, cells=tuple(cells))

    def resized(self, chosen: Collection[int], people: int) -> Scenario:
        cells = list(self.cells)
        for index in chosen:
            cells[index] = cells[index]._replace(people=people)
        return replace(self, cells=tuple(cells))

    def with_unknown(self, people: int) -> Scenario:
        unknown = Cell(("",) * len(self.attributes), people, self.cells[0].behaviour)
        return replace(self, cells=(*self.cells, unknown)) if people else self

    def rows(self, needs: Needs) -> list[Row]:
        """With only the columns that are read. A row stands for COUNT people."""
        people: Counter[tuple[tuple[str, str | float], ...]] = Counter()
        for cell in self.cells:
            behaviour = cell.behaviour
            unit = 1 if needs.classes else behaviour.level
            for label, decision, number in behaviour.outcomes(cell.people):
                score = behaviour.high_score if decision else behaviour.low_score
                inputs = {"y_true": label * unit, "y_pred": decision * unit, "y_score": score}
                row: Row = dict(zip(self.attributes, cell.values, strict=True))
                row |= {role: value for role, value in inputs.items() if needs.reader_of(role)}
                spread = round(behaviour.level + label - behaviour.base_rate, 12)
                level = spread if self.varies else behaviour.level
                for value, count in _around(level, number):
                    # The columns move apart, or a ratio of two would be the same in every row.
                    values = cycle([value, round(2 * level - value, 12)])
                    row |= dict(zip(needs.own_columns, values, strict=False))
                    people[tuple(row.items())] += count
        return [{**dict(row), COUNT: number} for row, number in people.items() if number]


def _around(mean: float, people: int) -> list[tuple[float, int]]:
    """Values with that mean, and their people. One value for everybody would be an obstacle."""
    if people < 2:
        return [(mean, people)]
    step = abs(mean) / 100 or 0.01
    return [(round(mean - step, 12), 1), (round(mean + step, 12), 1), (mean, people - 2)]


class Case(NamedTuple):
    """All that a check needs. `features` is the grouping for a policy that has no `groups`."""

    scenario: Scenario
    features: tuple[str, ...]
    day: datetime.date | None


def values_for(name: str, passing: TypedPolicy, other: TypedPolicy, least: int) -> tuple[str, ...]:
    """Values of one attribute that `passing` accepts and that can tell the two policies apart."""
    if splits := [split for policy in (passing, other) if (split := policy.split_of(name))]:
        return _numbers_in(splits)
    if expect := passing.expect_of(name):
        return expect.values
    expected = expect.values if (expect := other.expect_of(name)) else ()
    named = distinct([*_references(name, passing), *_references(name, other), *expected[:-1]])
    is_date = passing.period_of(name) or other.period_of(name)
    others = [f"{year}-01-15" for year in range(2020, 2028)] if is_date else "ABCDEFGH"
    return distinct([*named, *others])[: max(least, len(named))]


def combinations_of(values: Sequence[Sequence[str]]) -> list[tuple[str, ...]]:
    """Gives all combinations where they are few, and else enough to show each value twice."""
    if prod(map(len, values)) <= _MOST_CELLS:
        return list(product(*values))
    longest = max(map(len, values))
    shifted = (
        tuple(column[(row + turn * index) % len(column)] for index, column in enumerate(values))
        for turn in range(2)
        for row in range(longest)
    )
    return list(dict.fromkeys(shifted))


def _references(name: str, policy: TypedPolicy) -> Iterator[str]:
    """The values of an attribute that `one_vs_group` names."""
    for rule in policy.rules:
        for node in walk(rule.condition):
            if isinstance(node, Comparison) and node.reference:
                for grouping in rule.across or policy.groupings or [(name,)]:
                    pairs = zip(grouping, node.reference.values, strict=False)
                    yield from (value for of, value in pairs if match_key(of) == match_key(name))


def _numbers_in(splits: Sequence[Split]) -> tuple[str, ...]:
    """One number for each way in which the splits together can band it."""
    edges = sorted({edge for split in splits for edge in split.boundaries})
    between = [(low + high) / 2 for low, high in pairwise(edges)]
    found: dict[tuple[int, ...], float] = {}
    for number in [*edges, *(edge + step for edge in edges for step in (-1, 1)), *between]:
        found.setdefault(tuple(_band(number, split) for split in splits), number)
    return tuple(repr(number).removesuffix(".0") for number in sorted(found.values()))


def _band(number: float, split: Split) -> int:
    edges = zip(split.boundaries, split.in_upper, strict=True)
    return sum(number >= edge if in_upper else number > edge for edge, in_upper in edges)
